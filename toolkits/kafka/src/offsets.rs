//! Which announcements of a partition are finished, as a committed offset can say it.
//!
//! Committing an offset commits all before it, and files finish in any order. So the offset is the
//! lowest unfinished one, and its metadata lists the finished ranges beyond it: `1 5-9 12-13`, the
//! first number being the format's version.

use std::collections::BTreeSet;
use std::ops::Range;

use twoport_chain::Ticket;

const VERSION: &str = "1";
/// Under the broker's default limit of 4096. A range that does not fit is delivered again after a
/// crash, and the ledger then finds nothing new in its files.
const METADATA_LIMIT: usize = 4000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Finished {
    /// All below this are.
    pub offset: Ticket,
    beyond: Vec<Range<Ticket>>,
}

impl Finished {
    /// Metadata that somebody else wrote counts as none.
    pub fn parse(offset: Ticket, metadata: &str) -> Self {
        let range = |word: &str| {
            word.split_once('-')
                .and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?))
        };
        let mut words = metadata.split(' ');
        let beyond = (words.next() == Some(VERSION)).then(|| words.map(range).collect()).flatten();
        Self { offset, beyond: beyond.unwrap_or_default() }
    }

    pub fn metadata(&self) -> String {
        let mut text = VERSION.to_owned();
        for Range { start, end } in &self.beyond {
            if text.len() >= METADATA_LIMIT {
                break;
            }
            text += &format!(" {start}-{end}");
        }
        text
    }

    pub fn contains(&self, ticket: Ticket) -> bool {
        let after = self.beyond.partition_point(|range| range.end <= ticket);
        ticket < self.offset || self.beyond.get(after).is_some_and(|range| range.contains(&ticket))
    }
}

/// What has been received from one partition since it was assigned.
#[derive(Debug, Default)]
pub(crate) struct Received {
    unfinished: BTreeSet<Ticket>,
    next: Ticket,
}

impl Received {
    pub fn add(&mut self, ticket: Ticket) {
        self.unfinished.insert(ticket);
        self.next = ticket + 1;
    }

    /// Forgets what is known to be committed.
    pub fn remove(&mut self, committed: &Finished) {
        self.unfinished.retain(|&ticket| !committed.contains(ticket));
    }

    /// `earlier`, and also `tickets`. Offsets that were passed without a message, such as markers, are finished too.
    pub fn finished_with(&self, earlier: &Finished, tickets: &[Ticket]) -> Finished {
        let tickets: BTreeSet<_> = tickets.iter().collect();
        let open = self
            .unfinished
            .iter()
            .filter(|&ticket| !tickets.contains(ticket) && !earlier.contains(*ticket));
        let mut from = 0;
        let between = open
            .chain([&self.next])
            .map(|&ticket| std::mem::replace(&mut from, ticket + 1)..ticket);
        let mut ranges: Vec<_> = between
            .chain(std::iter::once(0..earlier.offset))
            .chain(earlier.beyond.iter().cloned())
            .collect();
        ranges.retain(|range| !range.is_empty());
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|later, kept| {
            let touches = later.start <= kept.end;
            if touches {
                kept.end = kept.end.max(later.end);
            }
            touches
        });
        let offset =
            ranges.extract_if(.., |range| range.start == 0).next().map_or(0, |range| range.end);
        Finished { offset, beyond: ranges }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_finished_stays_so_through_any_order_and_any_handover() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut stored, mut done) = (Finished::default(), BTreeSet::new());
            for _owner in 0..4 {
                let mut received = Received::default();
                for ticket in stored.offset..random.i64(0..40) {
                    received.add(ticket);
                    let finishing: Vec<_> = received
                        .unfinished
                        .iter()
                        .copied()
                        .filter(|_| random.u8(..4) == 0)
                        .collect();
                    let finished = received.finished_with(&stored, &finishing);
                    stored = Finished::parse(finished.offset, &finished.metadata());
                    received.remove(&stored);
                    done.extend(finishing);
                    assert!(
                        (0..41).all(|ticket| stored.contains(ticket) == done.contains(&ticket)),
                        "seed {seed}"
                    );
                    assert!(!done.contains(&stored.offset), "seed {seed}");
                }
            }
        }
    }
}
