//! `carry`: fields of the envelope as columns of the records.

use arrow_array::ArrayRef;
use twoport_core::ReadError;
use twoport_core::columns::Runs;

use super::route::{Inside, Level, Route};
use super::scout::Scout;
use crate::decode::Decoder;
use crate::plan::{NodeId, Nulls};
use crate::reader::Format;

/// A column for each carried field, null until it is found.
pub(super) fn columns(format: &Format) -> Vec<Runs> {
    nulls(format).into_iter().map(|(_, null)| Runs::new(null)).collect()
}

/// A null for each carried column.
pub(super) fn nulls(format: &Format) -> Vec<(usize, ArrayRef)> {
    format.path.carried.iter().map(|&(_, node)| null(format, node)).enumerate().collect()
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
