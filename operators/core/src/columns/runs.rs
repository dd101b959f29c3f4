//! A column that repeats a value from elsewhere in the file, such as a header's, until it changes.

use arrow_array::{Array, ArrayRef};
use arrow_schema::ArrowError;
use arrow_select::interleave::interleave;

/// The values of the open batch, each an array of one row, with the first row that has it.
pub struct Runs(Vec<(usize, ArrayRef)>);

impl Runs {
    /// `value` holds until another is set.
    pub fn new(value: ArrayRef) -> Self {
        Self(vec![(0, value)])
    }

    /// `value` holds from `row` of the open batch on.
    pub fn set(&mut self, row: usize, value: ArrayRef) {
        self.0.pop_if(|(first, _)| *first == row);
        self.0.push((row, value));
    }

    /// The column for a batch of `rows`. The last value holds for the next.
    pub fn finish(&mut self, rows: usize) -> Result<ArrayRef, ArrowError> {
        let mut picks = Vec::with_capacity(rows);
        for run in 0..self.0.len() {
            picks.resize(self.0.get(run + 1).map_or(rows, |(first, _)| *first), (run, 0));
        }
        let column = interleave(
            &self.0.iter().map(|(_, value)| &**value as &dyn Array).collect::<Vec<_>>(),
            &picks,
        )?;
        self.0.drain(..self.0.len() - 1);
        self.0[0].0 = 0;
        Ok(column)
    }
}
