//! Rows that were sent after transforms and might be others once their file has grown: those made of
//! an unfinished record, and those that a transform held back until the end of the file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::ArrowError;
use serde::{Deserialize, Serialize};
use twoport_core::{Data, Parsed, Rejected};
use twoport_transforms::FlowCounts;

use super::Mark;
use super::state::is_zero;

/// A file's progress has to fit one message.
const MOST_RUNS: usize = 256;

/// What came of a file's records after its parser's transforms and branches.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Flowed {
    pub counts: FlowCounts,
    /// For each branch, the rows that the output could not take.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub refused: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tentative: Vec<Run>,
    /// Records numbered below this may have tentative rows that are not listed.
    #[serde(skip_serializing_if = "is_zero")]
    pub unlisted_below: u64,
}

impl Flowed {
    /// With the refused rows as invalid tuples.
    pub fn committed(&self) -> FlowCounts {
        let mut counts = self.counts.clone();
        for (branch, &refused) in &self.refused {
            if let Some(rows) = counts.branches.get_mut(branch) {
                counts.rejected += refused.min(*rows);
                *rows = rows.saturating_sub(refused);
            }
        }
        counts
    }
}

/// Neighbouring rows of one record in one branch or, without parts, one invalid tuple.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<Arc<str>>,
    pub record: u64,
    pub parts: Range<u32>,
    digest: u64,
}

/// How a tuple stands to those of earlier passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    New,
    /// It was sent as it is.
    Sent,
    /// It was sent in another form.
    Supersedes,
}

/// Compares one pass's tuples with the tentative ones of the passes before.
pub(crate) struct Tentative {
    /// Those that this pass has not come to.
    earlier: Vec<Run>,
    /// Those of this pass.
    now: Vec<Run>,
    unlisted_below: u64,
}

impl Tentative {
    pub fn new(flowed: &Flowed) -> Self {
        Self {
            earlier: flowed.tentative.clone(),
            now: Vec::new(),
            unlisted_below: flowed.unlisted_below,
        }
    }

    /// Puts what the next pass needs into `flowed`.
    pub fn store(&mut self, flowed: &mut Flowed) {
        let excess = self.now.len().saturating_sub(MOST_RUNS);
        let unlisted = self.now.drain(..excess).map(|run| run.record + 1);
        flowed.unlisted_below = unlisted.fold(flowed.unlisted_below, u64::max);
        flowed.tentative = [&self.earlier[..], &self.now].concat();
    }

    /// At the end of the file: the rows that were sent and are no more.
    pub fn vanished(&mut self) -> Vec<Run> {
        self.earlier.drain(..).filter(|run| !run.parts.is_empty()).collect()
    }

    /// Adds `data` to `out`, cut into pieces of one standing each.
    pub fn sort(&mut self, data: Data, out: &mut Vec<(Data, Standing)>) -> Result<(), ArrowError> {
        match data {
            Data::Parsed(parsed) => return self.sort_rows(&parsed, out),
            Data::Invalid(rejected) => {
                let standing = self.standing_of_invalid(&rejected);
                out.push((Data::Invalid(rejected), standing));
            }
            Data::End { .. } => {}
        }
        Ok(())
    }

    fn unmatched(&self, record: u64) -> Standing {
        if record < self.unlisted_below { Standing::Supersedes } else { Standing::New }
    }

    fn standing_of_invalid(&mut self, rejected: &Rejected) -> Standing {
        let mut mark = Mark::default();
        mark.add_invalid(rejected);
        let run = Run {
            branch: rejected.branch.clone(),
            record: rejected.record,
            parts: 0..0,
            digest: mark.digest,
        };
        let is_alike = |old: &Run| {
            old.parts.is_empty() && (&old.branch, old.record) == (&run.branch, run.record)
        };
        let standing =
            match self.earlier.iter().position(|old| is_alike(old) && old.digest == run.digest) {
                Some(index) => {
                    self.earlier.remove(index);
                    Standing::Sent
                }
                None if self.earlier.iter().any(is_alike) => Standing::Supersedes,
                None => self.unmatched(run.record),
            };
        self.now.extend(rejected.unfinished.then_some(run));
        standing
    }

    fn sort_rows(
        &mut self,
        parsed: &Parsed,
        out: &mut Vec<(Data, Standing)>,
    ) -> Result<(), ArrowError> {
        let records = parsed.records.values();
        let below =
            self.earlier.iter().map(|run| run.record + 1).fold(self.unlisted_below, u64::max);
        let in_doubt = records.partition_point(|&record| parsed.unfinished || record < below);
        let mut row = 0;
        while row < in_doubt {
            let (record, part) =
                (records[row], parsed.parts.as_ref().map_or(0, |parts| parts.value(row)));
            let is_own = |run: &Run| (&run.branch, run.record) == (&parsed.branch, record);
            let is_old = |run: &Run| is_own(run) && run.parts.contains(&part);
            let old = self.earlier.iter().position(is_old).map(|index| self.earlier.remove(index));
            // A piece ends with its earlier run, or where one begins.
            let starts = self.earlier.iter().filter(|run| is_own(run)).map(|run| run.parts.start);
            let end = old
                .as_ref()
                .map(|old| old.parts.end)
                .or(starts.filter(|&start| start > part).min());
            let most = end.map_or(usize::MAX, |end| (end - part) as usize);
            let count = records[row..].partition_point(|&other| other == record).min(most);
            let (rows, mut mark) = (parsed.slice(row..row + count), Mark::default());
            mark.add_parsed(&rows)?;
            let run = Run {
                branch: parsed.branch.clone(),
                record,
                parts: part..part + count as u32,
                digest: mark.digest,
            };
            let standing = match old {
                None => self.unmatched(record),
                Some(old) if (&old.parts, old.digest) == (&run.parts, run.digest) => Standing::Sent,
                Some(old) => {
                    let rest = Run { parts: run.parts.end..old.parts.end, ..old };
                    self.earlier.extend((!rest.parts.is_empty()).then_some(rest));
                    Standing::Supersedes
                }
            };
            self.now.extend(parsed.unfinished.then_some(run));
            out.push((Data::Parsed(rows), standing));
            row += count;
        }
        if row < parsed.len() {
            out.push((Data::Parsed(parsed.slice(row..parsed.len())), Standing::New));
        }
        Ok(())
    }
}
