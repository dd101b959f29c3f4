//! One announced file: from what the ledger knows of it to its tuples, its metrics and its progress.

use std::fs::{File, Metadata};
use std::sync::Arc;
use std::time::{Duration, Instant};

use twoport_core::{
    Data, Failure, FileInfo, LocalFile, Metrics, Origin, ReadError, Report, Source, Status,
    try_read_file,
};

use super::archive::Move;
use super::chain::Chain;
use super::lane::{Ending, Release, Retry, Write};
use super::messages::{Closing, cut_to};
use super::sender::Sender;
use super::share::ShareGuard;
use super::{Pass, Shared};
use crate::config::Place;
use crate::delivery::{HashedFile, Identity, Mark, Sight, Stage, Stamp, Verdict, judge, rotation};
use crate::{Announcement, Delivery, Parser};

const AFTER_OUTAGE: Duration = Duration::from_secs(2);
/// The shortest wait for a file to settle.
const A_MOMENT: Duration = Duration::from_millis(50);

/// Progress keeps this much of a failure's message.
const REASON_BYTES: usize = 500;

/// One look at an announced file. Its errors are those that call for another try, never a file's own.
pub(super) struct Visit<'a> {
    pub chain: &'a Chain,
    pub place: &'a Place,
    pub announcement: &'a Announcement,
    pub home: &'a str,
    /// How the file looked when the task was last put off.
    pub seen: Option<Stamp>,
    pub started: Instant,
}

/// How a pass ended.
struct Outcome {
    delivery: Delivery,
    report: Report,
    result: Result<(), ReadError>,
    /// It found nothing that was not sent before.
    is_repeat: bool,
    sent_before: u64,
}

impl Outcome {
    fn unread(delivery: Delivery, result: Result<(), ReadError>) -> Self {
        Self {
            sent_before: delivery.sent.records(),
            delivery,
            report: Report::default(),
            result,
            is_repeat: false,
        }
    }

    fn skipped(delivery: Delivery, why: &str) -> Self {
        let report = Report { skipped: true, messages: vec![why.into()], ..Report::default() };
        Self { report, ..Self::unread(delivery, Ok(())) }
    }
}

impl Visit<'_> {
    pub fn run(&self) -> Ending {
        let sight = Sight::of(self.place);
        let hold = match sight
            .as_ref()
            .ok()
            .and_then(Sight::identity)
            .map(|file| self.chain.shared.holds.take(file))
        {
            Some(None) => return Release::Retry(Retry { after: A_MOMENT, seen: None }).into(),
            hold => hold.flatten(),
        };
        // What a pass has sent is committed even if it ends in an error, so the hold must outlast that too.
        Ending { hold, ..self.decide(sight).unwrap_or_else(|error| self.put_off(&error)) }
    }

    /// For what is logged before the file's generation is known.
    fn span(&self) -> tracing::Span {
        let file = self.place.file_info();
        Origin { file_id: String::new(), ..Origin::new(file, self.chain.id.clone()) }.span()
    }

    fn put_off(&self, error: &ReadError) -> Ending {
        if !matches!(error, ReadError::Stopped) {
            self.span().in_scope(|| tracing::warn!("{error}; waiting"));
        }
        let after = if matches!(error, ReadError::Changed) { A_MOMENT } else { AFTER_OUTAGE };
        Release::Retry(Retry { after, seen: None }).into()
    }

    /// Comes back when the file will have settled, if it still looks like `stamp`.
    fn when_settled(&self, stamp: Option<Stamp>) -> Release {
        Release::Retry(Retry { after: self.place.input.settle.max(A_MOMENT), seen: stamp })
    }

    fn decide(&self, sight: Result<Sight, ReadError>) -> Result<Ending, ReadError> {
        let Shared { pipeline, output, .. } = &*self.chain.shared;
        let (place, announcement) = (self.place, self.announcement);
        let replayed = announcement
            .replay
            .as_ref()
            .and_then(|replay| output.ledger().replay(self.home, replay));
        let before =
            replayed.clone().or_else(|| output.ledger().find(pipeline, place, sight.as_ref().ok()));
        // It was announced as a rotated log, and another file has turned out to be that.
        if announcement.scanned && !place.passes_filter() && before.is_none() {
            return Ok(Release::Finished(None).into());
        }
        let home = before.as_ref().map_or(&place.name, |before| &before.home);
        if home != self.home || output.lane_of(home) != self.chain.lane.opening.lane {
            return Ok(Release::Forward(Announcement {
                home: home.clone(),
                ..announcement.clone()
            })
            .into());
        } else if replayed.as_ref().is_some_and(|replayed| {
            replayed.is_closed() || (replayed.was_complete && replayed.stage == Stage::Reading)
        }) {
            return Ok(Release::Finished(None).into());
        }
        let sight = match sight {
            Ok(sight) => sight,
            Err(ReadError::File(why)) => return self.absent(before.as_deref(), why),
            Err(other) => return Err(other),
        };

        let (stamp, parser) = (sight.stamp(), pipeline.parser_for(place, home));
        if let Some(before) = &before
            && announcement.scanned
            && before.is_closed_for(&place.name, stamp, parser.is_some())
        {
            // It is committed already, so its move waits for no commit, which could be in doubt again.
            Move::after(before, place)
                .map(|file| file.logged_in(self.span()))
                .iter()
                .for_each(|file| file.carry_out(&self.chain.shared.progress));
            return Ok(Release::Finished(None).into());
        }
        let growing = !(stamp.age() >= place.input.settle
            || [announcement.settled, self.seen].contains(&Some(stamp)));
        if growing && !place.input.follow {
            return Ok(self.when_settled(Some(stamp)).into());
        }

        let delivery = match before {
            Some(before) if announcement.replay.is_none() || replayed.is_some() => {
                Delivery::clone(&before)
            }
            before => self.new_generation(before.as_deref()),
        };
        let outcome = match parser {
            Some(parser) => self.read(parser, delivery, &sight, growing),
            None => Outcome::skipped(self.located(delivery, &sight), "no parser takes this file"),
        };
        self.close(outcome, parser, Some(&sight), growing)
    }

    /// A scanner's announcement may be older than the file's move to the archive.
    fn absent(&self, before: Option<&Delivery>, why: Failure) -> Result<Ending, ReadError> {
        let delivery = match before {
            Some(before) if before.is_closed() && self.announcement.scanned => {
                return Ok(Release::Finished(None).into());
            }
            Some(before) if !before.is_closed() => Delivery { stamp: None, ..before.clone() },
            Some(before) => {
                // Reported, but what is known of the file that was there stays as it is.
                let origin = self.origin(before, None, None).into();
                let closing = Closing::new(Metrics::new(
                    origin,
                    Report::default(),
                    Err(why.into()),
                    Duration::ZERO,
                ));
                let write = closing.into_write(&*self.chain.shared.output);
                return Ok(Ending { write, ..Release::Finished(None).into() });
            }
            // Most likely it was renamed, and will be found again.
            None if self.announcement.scanned => {
                self.span().in_scope(|| tracing::warn!("it went away before it was read"));
                return Ok(Release::Finished(None).into());
            }
            None => self.new_generation(None),
        };
        self.close(Outcome::unread(delivery, Err(why.into())), None, None, false)
    }

    fn is_wanted_by_name(&self) -> bool {
        let (place, pipeline) = (self.place, &self.chain.shared.pipeline);
        place.passes_filter() && pipeline.parser_for(place, &place.name).is_some()
    }

    fn new_generation(&self, before: Option<&Delivery>) -> Delivery {
        Delivery {
            home: self.home.to_owned(),
            generation: self.chain.shared.output.ledger().next_generation(self.home),
            replaces: before
                .filter(|before| before.sent.records() > 0)
                .map(|before| before.generation),
            replay: self.announcement.replay.clone(),
            ..Delivery::default()
        }
    }

    /// `delivery`, told where its file is now and what it looks like.
    fn located(&self, delivery: Delivery, sight: &Sight) -> Delivery {
        let renamed_to = (self.place.name != delivery.home).then(|| self.place.name.clone());
        Delivery { renamed_to, stamp: Some(sight.stamp()), identity: sight.identity(), ..delivery }
    }

    fn origin(
        &self,
        delivery: &Delivery,
        parser: Option<&Parser>,
        sight: Option<&Sight>,
    ) -> Origin {
        let file =
            FileInfo { attributes: self.announcement.attributes.clone(), ..self.place.file_info() };
        Origin {
            file: sight.into_iter().fold(file, |file, sight| sight.describe(file)),
            file_id: delivery.file_id(),
            chain: self.chain.id.clone(),
            parser: parser.and_then(|parser| self.chain.shared.pipeline.parser_label(parser)),
            replay: delivery.replay.is_some() && !delivery.was_complete,
        }
    }

    /// Opens the very file that `sight` describes.
    fn open(&self, sight: &Sight) -> Result<Arc<HashedFile>, ReadError> {
        let content = match (sight, &self.place.input.location) {
            (Sight::Stored(object), Some(location)) => location.store.open(object)?,
            (Sight::Local(metadata), _) => Arc::new(self.open_local(metadata)?),
            (Sight::Stored(_), None) => unreachable!("only a store has objects"),
        };
        let (shared, lane) = (self.chain.shared.clone(), self.chain.lane.clone());
        Ok(Arc::new(HashedFile::new(content, move || shared.is_stopping() || lane.is_closed())))
    }

    /// Unless a link takes it out of the inputs.
    fn open_local(&self, metadata: &Metadata) -> Result<LocalFile, ReadError> {
        let target = self.place.path.canonicalize()?;
        if target != self.place.path
            && self.chain.shared.pipeline.place_of(&target, false).is_none()
        {
            return Err(ReadError::file(
                "outside_inputs",
                "this is a link to a file outside the pipeline's inputs",
            ));
        } else if !metadata.is_file() {
            return Err(ReadError::file("unreadable", "this is not a regular file"));
        }
        let file = File::open(target)?;
        if Identity::of(&file.metadata()?) != Identity::of(metadata) {
            return Err(ReadError::Changed);
        }
        Ok(LocalFile::new(file, metadata).may_grow(self.place.input.follow))
    }

    /// The next log that this file may be the compressed form of, if it was taken for that of `tried`.
    fn log_before(&self, tried: &Delivery, stamp: Stamp) -> Option<Delivery> {
        let Shared { pipeline, output, .. } = &*self.chain.shared;
        let logs = rotation::uncompressed(output.ledger(), pipeline, self.place, stamp);
        let own = logs.iter().filter(|log| log.home == tried.home);
        own.skip_while(|log| log.generation != tried.generation).nth(1).map(|log| (**log).clone())
    }

    fn read(&self, parser: &Parser, before: Delivery, sight: &Sight, growing: bool) -> Outcome {
        let stamp = sight.stamp();
        let source = |delivery: &Delivery, file: &Arc<HashedFile>| {
            let mut source =
                Source::new(self.origin(delivery, Some(parser), Some(sight)), file.clone());
            (source.threads, source.growing) = (self.chain.threads, growing);
            source
        };
        let judged = self.open(sight).and_then(|file| {
            let source = source(&before, &file);
            let _span = source.origin().span().entered();
            Ok((judge(&before, parser, &source, &file, sight)?, file))
        });
        if let Ok((Verdict::Replace, _)) = judged
            && let Some(other) = self.log_before(&before, stamp)
        {
            return self.read(parser, other, sight, growing);
        }
        let (delivery, skip, file) = match judged {
            Err(error) => return Outcome::unread(self.located(before, sight), Err(error)),
            Ok((Verdict::Duplicate, _)) => {
                return Outcome {
                    is_repeat: true,
                    ..Outcome::unread(self.located(before, sight), Ok(()))
                };
            }
            Ok((Verdict::Continue(mark), file)) => (before, mark, file),
            // A followed file that has shrunk may be in the middle of being saved anew.
            Ok((Verdict::Replace, _))
                if growing
                    && self.seen.is_none()
                    && before.stamp.is_some_and(|old| stamp.size < old.size) =>
            {
                return Outcome::unread(
                    self.located(before, sight),
                    Err(ReadError::file("changed", "it has shrunk")),
                );
            }
            Ok((Verdict::Replace, file))
                if before.name() == self.place.name || before.identity == sight.identity() =>
            {
                (self.new_generation(Some(&before)), Mark::default(), file)
            }
            // It only seemed to be the other file's compressed form.
            Ok((Verdict::Replace, _)) if !self.is_wanted_by_name() => {
                let delivery = self.located(self.new_generation(None), sight);
                return Outcome::skipped(delivery, "its name is not among those that are read");
            }
            Ok((Verdict::Replace, file)) => (self.new_generation(None), Mark::default(), file),
        };

        let mut source = source(&delivery, &file);
        // An interrupted pass has already looked at all of this very file.
        let was_surveyed = delivery.stage == Stage::Reading
            && delivery.stamp == Some(stamp)
            && !self.place.input.follow;
        source.earlier = delivery.earlier(parser, !was_surveyed);
        self.send(parser, self.located(delivery, sight), skip, &source, &file)
    }

    fn send(
        &self,
        parser: &Parser,
        delivery: Delivery,
        skip: Mark,
        source: &Source,
        file: &HashedFile,
    ) -> Outcome {
        let shared = &self.chain.shared;
        let _span = source.origin().span().entered();
        let had_ended =
            delivery.stage == Stage::Done || (source.growing && delivery.stage == Stage::Following);
        // Another copy can tell a rename only by the ledger, which may not have this file yet.
        let (identity, mut is_first) = (delivery.identity, delivery.revision == 0);
        let has_left = || {
            self.place.input.location.is_none()
                && self.place.path.metadata().ok().is_none_or(|now| Identity::of(&now) != identity)
        };
        let pass = Pass { origin: source.origin().clone(), parser: parser.name.as_str().into() };
        shared.observer.iter().for_each(|observer| observer.reading(&pass, file.position.clone()));
        let mut sender = Sender::new(self.chain, &pass, parser, file, delivery, skip);
        let mut guard = ShareGuard::new(shared.pipeline.max_invalid_share, &*parser.reader, source);
        let (report, result) = try_read_file(&*parser.reader, source, |data, report| {
            if shared.is_stopping() {
                return Err(ReadError::Stopped);
            } else if std::mem::take(&mut is_first) && has_left() {
                return Err(ReadError::Changed);
            }
            // The record that gives a file away is still sent, to show what is wrong.
            let verdict = match &data {
                Data::Invalid(rejected) => guard.check(rejected, report.counts),
                _ => Ok(()),
            };
            sender.take(data, report).and(verdict)
        });
        let result = sender.flush(&report).and(result).and_then(|()| {
            file.prefix_to(source, source.len())?;
            sender.finish(&report, source.growing)
        });
        shared.observer.iter().for_each(|observer| observer.idle(&self.chain.id));
        let is_repeat = had_ended && !sender.has_sent;
        Outcome {
            delivery: sender.delivery,
            report,
            result,
            is_repeat,
            sent_before: skip.records(),
        }
    }

    /// Writes the metrics tuple and the closing progress.
    fn close(
        &self,
        outcome: Outcome,
        parser: Option<&Parser>,
        sight: Option<&Sight>,
        growing: bool,
    ) -> Result<Ending, ReadError> {
        let Outcome { mut delivery, mut report, result, is_repeat, sent_before } = outcome;
        let result = match result {
            // Whatever is wrong with a file that is still being written may not be wrong for long.
            Err(ReadError::File(_)) if growing => {
                return Ok(self.when_settled(delivery.stamp).into());
            }
            Ok(()) | Err(ReadError::File(_)) => result,
            Err(passing) => return Err(passing),
        };
        delivery.count_into(&mut report);
        let origin = self.origin(&delivery, parser, sight).into();
        let mut metrics = Metrics::new(origin, report, result, self.started.elapsed());
        let stage = match metrics.status {
            Status::Failed => Stage::Failed,
            // It was touched, and is reported once it has settled.
            _ if growing && is_repeat && delivery.stage == Stage::Done => {
                return Ok(self.when_settled(delivery.stamp).into());
            }
            _ if growing => Stage::Following,
            Status::Skipped if parser.is_none() => Stage::Unwanted,
            Status::Skipped => Stage::Skipped,
            Status::Done | Status::Duplicate => Stage::Done,
        };
        delivery.was_complete |= metrics.status == Status::Done;
        delivery.error = metrics.error.clone().map(|mut error| {
            cut_to(&mut error.message, REASON_BYTES);
            error.into()
        });
        let is_silent = growing && (is_repeat || metrics.status == Status::Skipped);
        if is_repeat && stage == Stage::Done {
            metrics.status = Status::Duplicate;
        }

        let mut write = Write::default();
        if !is_silent {
            let replaces = delivery.replaces.map(|generation| delivery.file_id_of(generation));
            let closing = Closing {
                metrics,
                replaces,
                sent_before: (sent_before > 0).then_some(sent_before),
                growing,
                parser_name: parser.map_or("", |parser| &parser.name).into(),
            };
            write = closing.into_write(&*self.chain.shared.output);
        }
        write.progress = Some(delivery.revised(stage));
        // Only a scanner announces a growing file again.
        let release = match growing && !self.announcement.scanned {
            true => self.when_settled(delivery.stamp),
            false => Release::Finished(
                Move::after(&delivery, self.place).map(|file| file.logged_in(self.span())),
            ),
        };
        Ok(Ending { write, ..release.into() })
    }
}
