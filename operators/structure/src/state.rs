//! What a file's records leave behind for those that follow: variables, and counts for its trailers.

use serde_json::{Map, Value as Json};

use crate::field::Value;
use crate::layout::{Compiled, Layout};

pub(crate) struct State<'a> {
    layout: &'a Layout,
    /// `None` until a record has stored one, and after a record that should have.
    pub variables: Vec<Option<Value>>,
    /// For each structure, the records that matched it, good or bad.
    seen: Vec<u64>,
    /// For each structure that counts, the sum of `seen` over those it counts, at its last record.
    counted: Vec<u64>,
    /// The last structure that stored variables, and whether a trailer has come since.
    header: Option<(usize, bool)>,
}

impl<'a> State<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let zeros = vec![0; layout.structures.len()];
        Self {
            layout,
            variables: vec![None; layout.variables.len()],
            seen: zeros.clone(),
            counted: zeros,
            header: None,
        }
    }

    #[inline]
    pub fn see(&mut self, structure: usize, records: u64) {
        self.seen[structure] += records;
        let Compiled { stores, count, .. } = &self.layout.structures[structure];
        if count.is_some() {
            self.header = self.header.map(|(header, _)| (header, true));
        } else if !stores.is_empty() {
            self.header = Some((structure, false));
        }
    }

    /// The last header, if a trailer has ended its records.
    pub fn closed_header(&self) -> Option<usize> {
        self.header.filter(|(_, is_closed)| *is_closed).map(|(header, _)| header)
    }

    /// The records that `trailer` counts, since its last.
    fn open_count(&self, trailer: usize) -> u64 {
        let counted = self.layout.structures[trailer].count.iter().flat_map(|(_, counted)| counted);
        counted.map(|&structure| self.seen[structure]).sum::<u64>() - self.counted[trailer]
    }

    /// As [`open_count`](Self::open_count), and starts the next.
    pub fn close_count(&mut self, trailer: usize) -> u64 {
        let count = self.open_count(trailer);
        self.counted[trailer] += count;
        count
    }

    /// A trailer that the last header or the last records lack, and how many they are. Of several that count the same
    /// records, as each version's may, one will do.
    pub fn missing_trailer(&self) -> Option<(&str, u64)> {
        let trailers = || {
            self.layout
                .structures
                .iter()
                .enumerate()
                .filter_map(|(index, each)| Some((index, each, &each.count.as_ref()?.1)))
        };
        let is_open = self.header.is_some_and(|(header, is_closed)| {
            !is_closed && !self.layout.structures[header].is_emitted
        });
        let is_closed = |structure: &usize| {
            self.seen[*structure] == 0
                || trailers().any(|(index, _, counted)| {
                    counted.contains(structure) && self.open_count(index) == 0
                })
        };
        let (index, trailer, _) =
            trailers().find(|(_, _, counted)| is_open || !counted.iter().all(is_closed))?;
        Some((&trailer.name, self.open_count(index)))
    }

    pub fn seen_by_name(&self) -> Map<String, Json> {
        self.layout
            .structures
            .iter()
            .zip(&self.seen)
            .map(|(structure, &count)| (structure.name.clone(), count.into()))
            .collect()
    }
}
