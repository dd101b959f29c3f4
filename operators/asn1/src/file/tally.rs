//! What the metrics tuple says of a file, besides its counts of records.

use arrow_array::ArrayRef;
use twoport_core::framing::ByteCounts;
use twoport_core::{Emit, ReadError};

use crate::decode::UnknownColumn;

#[derive(Default)]
pub(super) struct Tally {
    pub bytes: ByteCounts,
    pub unknown_elements: u64,
    unfit_values: u64,
    example: Option<String>,
}

impl Tally {
    pub fn count(&mut self, unknown: UnknownColumn) -> ArrayRef {
        self.unknown_elements += unknown.elements;
        self.unfit_values += unknown.misfits;
        self.example = self.example.take().or(unknown.example);
        unknown.array
    }

    pub fn close(self, size: u64, emit: &mut Emit) -> Result<(), ReadError> {
        emit.detail("unknownElements", self.unknown_elements);
        emit.detail("unfitValues", self.unfit_values);
        if let Some(example) = self.example {
            let count = self.unknown_elements + self.unfit_values;
            emit.message(format!("kept under `_unknown`: {count}, such as {example}"));
        }
        self.bytes.close(size, emit)
    }
}
