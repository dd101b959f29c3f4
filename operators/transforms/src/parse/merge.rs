//! `flatten` and `join`, which make one row of several and hold it until it is complete.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{Array, ArrayRef, RecordBatch};
use twoport_core::{Context, Failure, Rows, TransformError};

use super::{Found, Variable};
use crate::expansion::Expansion;

const LARGEST_JOIN: usize = 8 << 20;

/// A row of text that is being put together.
#[derive(Clone)]
struct Pending {
    names: Arc<[String]>,
    values: Vec<Option<String>>,
    /// The first record that it has something of.
    record: Option<u64>,
}

/// Rows that are complete.
struct Done {
    builders: Vec<StringBuilder>,
    records: Vec<u64>,
}

impl Pending {
    fn new(names: impl Iterator<Item = String>) -> Self {
        let names: Arc<[_]> = names.collect();
        Self { values: vec![None; names.len()], names, record: None }
    }

    fn start(&self) -> Done {
        Done {
            builders: self.names.iter().map(|_| StringBuilder::new()).collect(),
            records: Vec::new(),
        }
    }

    fn complete(&mut self, done: &mut Done) {
        if let Some(record) = self.record.take() {
            done.records.push(record);
            done.builders
                .iter_mut()
                .zip(&mut self.values)
                .for_each(|(builder, value)| builder.append_option(value.take()));
        }
    }

    fn rows(&self, done: Done) -> Result<Rows, TransformError> {
        let arrays =
            done.builders.into_iter().map(|mut builder| Arc::new(builder.finish()) as ArrayRef);
        let batch = RecordBatch::try_from_iter_with_nullable(
            self.names.iter().zip(arrays).map(|(name, array)| (name, array, true)),
        )?;
        Ok(Rows { batch, records: done.records.into() })
    }

    fn finish(&mut self) -> Result<Option<Rows>, TransformError> {
        let mut done = self.start();
        self.complete(&mut done);
        (!done.records.is_empty()).then(|| self.rows(done)).transpose()
    }
}

fn group_names(variable: &Variable) -> impl Iterator<Item = String> {
    variable.groups.iter().map(|(name, _)| name.clone())
}

#[derive(Clone)]
pub(super) struct Flatten(Pending);

impl Flatten {
    pub fn new(variables: &[Variable]) -> Self {
        Self(Pending::new(variables.iter().flat_map(group_names)))
    }

    /// A row in which nothing matches adds nothing, and counts as dropped.
    pub fn apply(
        &mut self,
        found: &Found,
        rows: &Rows,
        context: &mut Context,
    ) -> Result<Rows, TransformError> {
        let (pending, mut expansion) = (&mut self.0, Expansion::default());
        let mut done = pending.start();
        for (row, &record) in rows.records.values().iter().enumerate() {
            let (count, mut has_added) = (found.count(row), false);
            // Only the fields are repeated, and with one variable not even those.
            expansion.add(Some(&rows.batch).filter(|_| found.0.len() > 1), row, count)?;
            for number in 0..count {
                if found
                    .fields(row, number, count)
                    .zip(&pending.values)
                    .any(|(new, old)| new.is_some() && old.is_some())
                {
                    pending.complete(&mut done);
                }
                for (new, old) in found
                    .fields(row, number, count)
                    .zip(&mut pending.values)
                    .filter_map(|(new, old)| Some((new?, old)))
                {
                    (*old, has_added) = (Some(new.to_owned()), true);
                    pending.record.get_or_insert(record);
                }
            }
            context.dropped += u64::from(!has_added);
        }
        pending.rows(done)
    }

    pub fn finish(&mut self) -> Result<Option<Rows>, TransformError> {
        self.0.finish()
    }
}

#[derive(Clone)]
pub(super) struct Join {
    pending: Pending,
    separator: String,
    bytes: usize,
}

impl Join {
    pub fn new(variables: &[Variable], separator: String) -> Self {
        let names = variables.iter().flat_map(|variable| {
            [variable.column.clone()].into_iter().chain(group_names(variable))
        });
        Self { pending: Pending::new(names), separator, bytes: 0 }
    }

    /// A column's text goes in once for each row, and a group's once for each match. Nulls are left out.
    pub fn apply(&mut self, found: &Found, rows: &Rows) -> Result<Rows, TransformError> {
        for (row, &record) in rows.records.values().iter().enumerate() {
            self.pending.record.get_or_insert(record);
            let mut first = 0;
            for matches in &found.0 {
                let texts = &matches.texts;
                self.add(first, texts.is_valid(row).then(|| texts.value(row)))?;
                for number in matches.of(row) {
                    matches
                        .groups(number)
                        .zip(first + 1..)
                        .try_for_each(|(value, index)| self.add(index, value))?;
                }
                first += 1 + matches.variable.groups.len();
            }
        }
        self.pending.rows(self.pending.start())
    }

    fn add(&mut self, index: usize, value: Option<&str>) -> Result<(), Failure> {
        let Some(value) = value else { return Ok(()) };
        self.bytes += self.separator.len() + value.len();
        if self.bytes > LARGEST_JOIN {
            return Err(Failure::new(
                "too_large",
                format!(
                    "the row that `join` makes of this file has more than {LARGEST_JOIN} bytes"
                ),
            ));
        }
        match &mut self.pending.values[index] {
            Some(joined) => joined.extend([&*self.separator, value]),
            empty => *empty = Some(value.to_owned()),
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Option<Rows>, TransformError> {
        self.pending.finish()
    }
}
