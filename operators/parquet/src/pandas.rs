//! What pandas stores as notes: a named index of evenly spaced numbers, and that numbers are periods.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, StringArray};
use arrow_schema::{ArrowError, Field};
use parquet::file::metadata::FileMetaData;
use serde::Deserialize;
use serde_json::Value;
use twoport_table::Frequency;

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

/// The frequency that `field` names, if it holds periods.
pub(crate) fn frequency(field: &Field) -> Option<String> {
    let note = field
        .extension_type_metadata()
        .filter(|_| field.extension_type_name() == Some("pandas.period"))?;
    Some(serde_json::from_str::<Value>(note).ok()?["freq"].as_str()?.to_owned())
}

/// The periods with these `ordinals`, as pandas shows them.
pub(crate) fn periods(ordinals: &ArrayRef, frequency: &str) -> Result<ArrayRef, ArrowError> {
    let rare = || {
        ArrowError::CastError(format!(
            "its periods of the frequency `{frequency}` have no form here"
        ))
    };
    let (frequency, ordinals) = Frequency::parse(frequency)
        .zip(ordinals.as_primitive_opt::<Int64Type>())
        .ok_or_else(rare)?;
    let spell = |ordinal: Option<i64>| {
        ordinal.map(|ordinal| frequency.spell(ordinal).ok_or_else(rare)).transpose()
    };
    Ok(Arc::new(ordinals.iter().map(spell).collect::<Result<StringArray, _>>()?))
}
