//! A named index of evenly spaced numbers, which pandas stores as a note and not as a column.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use parquet::file::metadata::FileMetaData;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub(crate) struct RangeIndex {
    pub name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    /// `None` also for a note that a later writer copied, and that no longer fits the `rows`.
    pub fn find(file: &FileMetaData, rows: u64) -> Option<Self> {
        let note = file.key_value_metadata()?.iter().find(|note| note.key == "pandas")?;
        let note: Value = serde_json::from_str(note.value.as_ref()?).ok()?;
        let index = Self::deserialize(&note["index_columns"][0]).ok()?;
        let is_ahead = index.step != 0 && (index.stop > index.start) == (index.step > 0);
        let length =
            is_ahead.then(|| index.stop.abs_diff(index.start).div_ceil(index.step.unsigned_abs()));
        (length.unwrap_or(0) == rows).then_some(index)
    }

    pub fn values(&self, first: u64, rows: usize) -> ArrayRef {
        let value = |row: u64| self.start.wrapping_add(self.step.wrapping_mul(row as i64));
        Arc::new(Int64Array::from_iter_values((first..first + rows as u64).map(value)))
    }
}
