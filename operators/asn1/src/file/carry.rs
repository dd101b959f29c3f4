//! `carry`: fields of the envelope as columns of the records.

use arrow_array::{Array, ArrayRef};
use arrow_select::interleave::interleave;
use twoport_core::ReadError;

use super::route::{Inside, Level, Route};
use super::scout::Scout;
use crate::decode::Decoder;
use crate::plan::{NodeId, Nulls};
use crate::reader::Format;

/// For each carried column, its values in the open batch: each with the first row that has it.
pub(super) struct Carried(Vec<Vec<(usize, ArrayRef)>>);

impl Carried {
    pub fn new(format: &Format) -> Self {
        Self(format.path.carried.iter().map(|&(_, node)| vec![(0, null(format, node))]).collect())
    }

    pub fn set(&mut self, row: usize, values: Vec<(usize, ArrayRef)>) {
        for (column, value) in values {
            self.0[column].pop_if(|(first, _)| *first == row);
            self.0[column].push((row, value));
        }
    }

    /// The columns for a batch of `rows`. The last values hold for the next.
    pub fn columns(&mut self, rows: usize) -> Result<Vec<ArrayRef>, ReadError> {
        let column = |runs: &mut Vec<(usize, ArrayRef)>| {
            let mut picks = Vec::with_capacity(rows);
            for run in 0..runs.len() {
                picks.resize(runs.get(run + 1).map_or(rows, |(first, _)| *first), (run, 0));
            }
            let column = interleave(
                &runs.iter().map(|(_, value)| &**value as &dyn Array).collect::<Vec<_>>(),
                &picks,
            )?;
            runs.drain(..runs.len() - 1);
            runs[0].0 = 0;
            Ok(column)
        };
        self.0.iter_mut().map(column).collect()
    }
}

fn null(format: &Format, node: NodeId) -> ArrayRef {
    format.plan.columns.nulls(format.plan.nodes[node].column, 1, &mut Nulls::new())
}

/// Finds the carried fields before the records are read, since a field may also come after them.
pub(super) struct Gatherer<'a> {
    format: &'a Format,
    decoder: Decoder<'a>,
    /// The columns that have not been found yet.
    wanted: Vec<usize>,
    found: Vec<(usize, ArrayRef)>,
}

impl<'a> Gatherer<'a> {
    pub fn new(format: &'a Format) -> Self {
        Self { format, decoder: format.decoder(), wanted: Vec::new(), found: Vec::new() }
    }

    /// The carried values of `top`, a value of the file or an item on the way to the records, whose
    /// contents are `level` and begin at `at`. False if damage or the file's end kept some from it.
    pub fn gather(
        &mut self,
        scout: &mut Scout,
        top: NodeId,
        level: Level,
        at: u64,
    ) -> Result<(Vec<(usize, ArrayRef)>, bool), ReadError> {
        let Format { plan, path, .. } = self.format;
        let is_top = |&node: &NodeId| {
            path.envelope.contains(&node)
                && plan.nodes[node].parent.is_none_or(|parent| plan.item(parent).is_some())
        };
        self.wanted = (0..path.carried.len())
            .filter(|&column| plan.lineage(path.carried[column].1).find(is_top) == Some(top))
            .collect();
        let is_whole = self.search(scout, level, at)?.is_some() || self.wanted.is_empty();
        let absent =
            self.wanted.iter().map(|&column| (column, null(self.format, path.carried[column].1)));
        Ok((self.found.drain(..).chain(absent).collect(), is_whole))
    }

    /// Gives where the level ends, if it got that far.
    fn search(
        &mut self,
        scout: &mut Scout,
        mut level: Level,
        mut at: u64,
    ) -> Result<Option<u64>, ReadError> {
        while !self.wanted.is_empty() {
            if at == level.limit
                || (level.is_indefinite && scout.is_end_of_contents(at, level.limit)?)
            {
                return Ok(if level.is_indefinite {
                    (at < level.limit).then_some(at + 2)
                } else {
                    Some(at)
                });
            }
            let Ok(header) = scout.header(at, level.limit)? else { break };
            let end = match level.route(self.format, header) {
                Route::Open(inside @ (Inside::Members(_) | Inside::Wrapper(..))) => self.search(
                    scout,
                    level.open(inside, at, header).0,
                    at + u64::from(header.size),
                )?,
                route => {
                    let end = scout.end(at, level.limit)?.ok();
                    if let (Route::Beside(node), Some(end)) =
                        (route, end.filter(|end| end - at <= self.format.record_limit as u64))
                    {
                        self.pick(node, scout.bytes(at..end)?);
                    }
                    end
                }
            };
            let Some(end) = end else { break };
            at = end;
        }
        Ok(None)
    }

    /// A part that cannot be decoded gives nothing here. It becomes an invalid tuple when its turn comes.
    fn pick(&mut self, part: NodeId, data: &[u8]) {
        let Format { plan, path, .. } = self.format;
        let is_within =
            |column: &mut usize| plan.lineage(path.carried[*column].1).any(|node| node == part);
        self.decoder.clear();
        if self.wanted.iter_mut().any(is_within) && self.decoder.decode(part, data, 0, 0).is_ok() {
            let mut arrays = self.decoder.arrays(data);
            let values = self
                .wanted
                .extract_if(.., is_within)
                .map(|column| (column, arrays.array(path.carried[column].1, 1)));
            self.found.extend(values);
        }
    }
}
