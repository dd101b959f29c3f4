//! Looks through the inputs, opening no file, and announces those that have something new.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use twoport_core::ReadError;

use super::archive::Move;
use super::events::{Event, Events};
use super::recall::Recall;
use super::{Shared, Until};
use crate::config::{Order, Place};
use crate::delivery::{Sight, Stage, Stamp};
use crate::listing::{Listed, list};
use crate::{Announcement, OutputError};

/// The least time between the two looks that a file must come through unchanged.
const SECOND_LOOK: Duration = Duration::from_millis(50);
/// The scanner rests at least this many times as long as it has worked.
const REST: u32 = 9;
/// A file that is still not finished after this long is announced again, and then ever more rarely.
const FIRST_REMINDER: Duration = Duration::from_secs(60);

/// Scans until the run stops or, for [`Until::Done`], until the first scan's files are finished.
pub(super) fn scan(shared: &Shared, end: Until, events: &Events, wakes: &Receiver<()>) {
    if end == Until::Drained {
        return events.send(Event::Scanned);
    }
    let mut scanner = Scanner {
        shared,
        once: end == Until::Done,
        listed: HashSet::new(),
        is_whole: false,
        watched: HashMap::new(),
        warned: HashSet::new(),
        recall: Recall::default(),
    };
    loop {
        let started = Instant::now();
        let due = match scanner.scan() {
            Ok(due) => due,
            Err(OutputError::Outage(why)) => {
                tracing::warn!("{why}");
                None
            }
            Err(refused) => return events.send(Event::Fatal(refused)),
        };
        if scanner.once && scanner.is_whole && scanner.watched.values().all(|watch| watch.is_served)
        {
            break;
        }
        let interval = shared.pipeline.scan_interval.max(started.elapsed() * REST).max(SECOND_LOOK);
        let interval = due.map_or(interval, |due| due.clamp(SECOND_LOOK, interval));
        if wakes.recv_timeout(interval) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
        wakes.try_iter().for_each(drop);
    }
    events.send(Event::Scanned);
}

/// What a chain has to do about a file.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Follow,
    Read,
    /// It was committed, but a crash or an error came before its move.
    Move,
}

/// A file that is not finished.
struct Watch {
    stamp: Stamp,
    /// When it was first seen with this stamp.
    since: Instant,
    first_size: u64,
    /// What it was announced for, when to say it again, and how long the wait was.
    announced: Option<(Need, Instant, Duration)>,
    /// A run that ends need not wait for it.
    is_served: bool,
}

struct Scanner<'a> {
    shared: &'a Shared,
    once: bool,
    /// The inputs that have been listed to their end, and whether all were in the last scan.
    listed: HashSet<PathBuf>,
    is_whole: bool,
    watched: HashMap<String, Watch>,
    warned: HashSet<PathBuf>,
    recall: Recall,
}

/// Sorts a scan's announcements.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// A rotated log takes its progress along before its successor is compared with it.
    is_at_home: bool,
    /// `None` where the order is by name.
    modified: Option<i64>,
    name: String,
}

/// What one scan gathers.
#[derive(Default)]
struct Round {
    watched: HashMap<String, Watch>,
    announcements: Vec<(Rank, Announcement)>,
    /// How long until some file will have settled.
    due: Option<Duration>,
    /// The homes of the unfinished deliveries whose files are still there.
    present: HashSet<String>,
    /// The inputs whose listing failed.
    unlisted: HashSet<PathBuf>,
    /// The others. Two inputs may have one folder, so it counts as listed only after the scan.
    listed: Vec<PathBuf>,
    forbidden: u64,
}

impl Scanner<'_> {
    fn scan(&mut self) -> Result<Option<Duration>, OutputError> {
        let Shared { pipeline, output, .. } = self.shared;
        let mut round = Round::default();
        self.recall.look(pipeline, output.ledger());
        for input in pipeline
            .inputs
            .iter()
            .filter(|input| input.scan || input.destinations().next().is_some())
        {
            let shared = self.shared;
            let listed = list(pipeline, input, &|| shared.is_stopping(), |listed| match listed {
                Listed::File(place, sight) => self.look_at(place, &sight, &mut round),
                Listed::Passed(path, why) => self.warn(path, &why),
                Listed::Forbidden(path) => {
                    round.forbidden += 1;
                    self.warn(path, "permission denied");
                }
            });
            match listed {
                Ok(()) => {
                    round.listed.push(input.root.clone());
                    if input.location.is_some() && self.warned.remove(&input.root) {
                        tracing::warn!("{:?} is scanned again", input.root);
                    }
                }
                // The other inputs go on, and the files that this one had are not taken to be gone.
                Err(error) => {
                    self.warn(input.root.clone(), &format!("{error}; waiting"));
                    round.watched.extend(
                        self.watched.extract_if(|name, _| Place::named(input, name).is_some()),
                    );
                    round.unlisted.insert(input.root.clone());
                }
            }
        }

        self.shared.progress.update(|summary| summary.forbidden = round.forbidden);
        round.announcements.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (names, mut announcements): (Vec<_>, Vec<_>) =
            round.announcements.into_iter().map(|(rank, each)| (rank.name, each)).unzip();
        announcements.extend(self.vanished(&round.present, &round.unlisted));
        self.listed.extend(round.listed);
        (self.watched, self.is_whole) = (round.watched, round.unlisted.is_empty());
        output.announce(&announcements).inspect_err(|_| {
            for name in names {
                self.watched
                    .entry(name)
                    .and_modify(|watch| (watch.announced, watch.is_served) = (None, false));
            }
        })?;
        Ok(round.due)
    }

    fn look_at(&mut self, place: Place, sight: &Sight, round: &mut Round) {
        let Shared { pipeline, output, .. } = self.shared;
        let (stamp, identity) = (sight.stamp(), sight.identity());
        let before = output.ledger().find(pipeline, &place, Some(sight));
        let home = before.as_ref().map_or(&place.name, |before| &before.home);
        // A rotated log is read to its end even if its new name does not pass the filter.
        let is_renamed = before.as_ref().is_some_and(|before| {
            *home != place.name && (before.identity == identity || before.name() != place.name)
        });
        let has_parser = pipeline.parser_for(&place, home).is_some();
        let closed =
            before.as_ref().filter(|before| before.is_closed_for(&place.name, stamp, has_parser));
        let has_work = match closed {
            Some(closed) => Move::after(closed, &place).is_some(),
            None => place.input.scan && (is_renamed || place.passes_filter()),
        };
        if !has_work {
            return;
        }
        round.present.extend(
            before.iter().filter(|before| !before.is_closed()).map(|before| before.home.clone()),
        );

        let now = Instant::now();
        let fresh =
            |first_size| Watch { stamp, since: now, first_size, announced: None, is_served: false };
        let mut watch = match self.watched.remove(&place.name) {
            Some(watch) if watch.stamp == stamp => watch,
            Some(watch) => fresh(watch.first_size),
            None if self.once && self.listed.contains(&place.input.root) => return,
            None => fresh(stamp.size),
        };
        // By its own times, or by our watching it where the clocks disagree.
        let unchanged = now - watch.since;
        let left = place
            .input
            .settle
            .saturating_sub(stamp.age().max(unchanged))
            .max(SECOND_LOOK.saturating_sub(unchanged));
        let settled = left.is_zero();
        if !settled {
            round.due = Some(round.due.map_or(left, |due| due.min(left)));
        }

        let need = match closed {
            Some(_) => Some(Need::Move),
            None if settled => Some(Need::Read),
            None => {
                (place.input.follow && stamp.age() < place.input.settle).then_some(Need::Follow)
            }
        };
        let wait = match watch.announced {
            Some((known, at, wait)) if Some(known) == need => (now >= at).then_some(2 * wait),
            _ => Some(FIRST_REMINDER),
        };
        if let Some((need, wait)) = need.zip(wait) {
            watch.announced = Some((need, now + wait, wait));
            let announcement =
                Announcement { settled: settled.then_some(stamp), ..scanned(&place, home) };
            let modified = (pipeline.order == Order::Modified).then_some(stamp.modified);
            round.announcements.push((
                Rank { is_at_home: !is_renamed, modified, name: place.name.clone() },
                announcement,
            ));
        }
        // A followed file that is still growing has been served once it is read as far as it first went.
        let is_followed = !settled
            && stamp.size > watch.first_size
            && before.as_ref().is_some_and(|before| {
                before.stage == Stage::Following
                    && before.stamp.is_some_and(|read| read.size >= watch.first_size)
            });
        watch.is_served = is_followed || closed.is_some();
        round.watched.insert(place.name, watch);
    }

    /// Files that went away before they were finished. A chain closes each with a failure.
    fn vanished(
        &self,
        present: &HashSet<String>,
        unlisted: &HashSet<PathBuf>,
    ) -> Vec<Announcement> {
        let Shared { pipeline, output, .. } = self.shared;
        let unfinished = output
            .ledger()
            .being_read()
            .into_iter()
            .filter(|delivery| !present.contains(&delivery.home));
        let gone = unfinished.filter_map(|delivery| {
            let place = pipeline.place_named(delivery.name()).filter(|place| {
                place.input.scan && !unlisted.contains(&place.input.root) && matches!(Sight::of(place), Err(ReadError::File(why)) if why.code == "missing")
            })?;
            delivery.replay.is_none().then(|| scanned(&place, &delivery.home))
        });
        gone.collect()
    }

    fn warn(&mut self, path: PathBuf, why: &str) {
        if !self.warned.contains(&path) {
            tracing::warn!("{path:?} is not scanned: {why}");
            self.warned.insert(path);
        }
    }
}

fn scanned(place: &Place, home: &str) -> Announcement {
    Announcement {
        path: place.portable_path(),
        home: home.to_owned(),
        scanned: true,
        ..Announcement::default()
    }
}
