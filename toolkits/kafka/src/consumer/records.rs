//! Consumed tuples, and the forms that they can be had in.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use twoport_core::Parsed;
use twoport_encode::{Lines, SOURCE};

use super::ConsumeError;

/// Some tuples, as their encoding has them.
#[derive(Debug, Clone)]
pub enum Records {
    /// JSON messages.
    Json(Lines),
    /// Arrow or Avro messages, with the names that their columns had and with `_source`.
    Batch(RecordBatch),
    /// The messages of a branch that has a `value`.
    Values {
        /// That column's values.
        values: Lines,
        /// The `_source` of each, as JSON.
        sources: Lines,
    },
}

/// Which file a tuple is of.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Source<'a> {
    #[serde(borrow)]
    pub file: Cow<'a, str>,
    #[serde(borrow)]
    pub file_id: Cow<'a, str>,
    #[serde(borrow, default)]
    pub branch: Cow<'a, str>,
    #[serde(default)]
    pub supersedes: bool,
}

impl<'a> Source<'a> {
    /// That of a record or an invalid tuple. A metrics tuple names its file in another way.
    fn of(message: &'a [u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Tuple<'a> {
            #[serde(borrow)]
            _source: Option<Source<'a>>,
        }
        if let Tuple { _source: Some(source) } = serde_json::from_slice(message)? {
            return Ok(source);
        }
        let closing: serde_json::Value = serde_json::from_slice(message)?;
        let text = |at| closing.pointer(at).and_then(|text| text.as_str()).unwrap_or("").to_owned();
        Ok(Self {
            file: text("/file/name").into(),
            file_id: text("/fileId").into(),
            ..Self::default()
        })
    }
}

impl Records {
    /// How many tuples they are.
    pub fn len(&self) -> usize {
        match self {
            Self::Json(values) | Self::Values { values, .. } => values.len(),
            Self::Batch(batch) => batch.num_rows(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// As the JSON encoding has them. The messages of a branch that has a `value` stay as they are.
    pub fn into_lines(self) -> Result<Lines, ConsumeError> {
        match self {
            Self::Json(values) | Self::Values { values, .. } => Ok(values),
            Self::Batch(batch) => Ok(twoport_encode::records(&Parsed::new(batch), None)?),
        }
    }

    /// By way of their JSON, so that one type serves every encoding.
    pub fn into_rows<T: DeserializeOwned>(self) -> Result<Vec<T>, ConsumeError> {
        Ok(self.into_lines()?.parse()?)
    }

    pub(super) fn each_source(&self, mut take: impl FnMut(Source)) -> Result<(), ConsumeError> {
        match self {
            Self::Json(lines) => {
                lines.iter().try_for_each(|line| Source::of(line).map(&mut take))?
            }
            Self::Values { sources, .. } => sources
                .iter()
                .try_for_each(|source| serde_json::from_slice(source).map(&mut take))?,
            Self::Batch(batch) => {
                let source = batch.column_by_name(SOURCE).and_then(|source| source.as_struct_opt());
                let source = source
                    .ok_or_else(|| ConsumeError::Message("a message has no `_source`".into()))?;
                let [file, file_id, branch] =
                    ["file", "fileId", "branch"].map(|key| source[key].as_string::<i32>());
                let supersedes = &source["supersedes"];
                (0..source.len()).for_each(|row| {
                    let [file, file_id, branch] =
                        [file, file_id, branch].map(|text| text.value(row).into());
                    take(Source { file, file_id, branch, supersedes: supersedes.is_valid(row) })
                })
            }
        }
        Ok(())
    }
}

pub(super) fn only_values() -> ConsumeError {
    ConsumeError::Message("these messages are one column's values, which make no table".into())
}
