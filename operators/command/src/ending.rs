//! The last record, which may be of a line that was cut short, or a sum of the others.

use arrow_array::RecordBatch;
use twoport_core::{Emit, Invalid, ReadError};

/// Marks the last of a file's records as unfinished. If the file grows and only that record differs,
/// it is superseded, where otherwise the whole file would be sent again.
pub(crate) struct Ending<'a, 'e> {
    pub emit: &'a mut Emit<'e>,
    /// How many records are still to come.
    pub left: usize,
}

impl Ending<'_, '_> {
    /// As [`Emit::mixed`].
    pub fn mixed(
        &mut self,
        batch: RecordBatch,
        mut invalid: Vec<(usize, Invalid)>,
    ) -> Result<(), ReadError> {
        let rows = batch.num_rows();
        self.left -= rows + invalid.len();
        if self.left > 0 || rows + invalid.len() == 0 {
            return self.emit.mixed(batch, invalid);
        }
        let last = invalid.pop_if(|(before, _)| *before == rows);
        let finished = rows - usize::from(last.is_none());
        self.emit.mixed(batch.slice(0, finished), invalid)?;
        self.emit.unfinished();
        self.emit
            .mixed(batch.slice(finished, rows - finished), last.map(|(_, invalid)| (0, invalid)))
    }
}
