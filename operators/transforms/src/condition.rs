//! Conditions on columns, for `filter` and for branches.

use std::collections::BTreeMap;

use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::ArrowError;
use regex::Regex;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use twoport_core::{Failure, TransformError, parse_options};

use crate::columns::{Misfit, as_text, find_column};
use crate::compare::Comparison;

/// For each of some columns, what it must be. All must hold.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Conditions(BTreeMap<String, Condition>);

/// A value, a list of values, or a table of `not`, `min`, `max`, `above`, `below`, `matches` and `null`.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "Value")]
pub struct Condition(Vec<Test>);

#[derive(Debug, Clone)]
enum Test {
    OneOf(Vec<Value>),
    NoneOf(Vec<Value>),
    Bound(Comparison, Value),
    Matches(Regex),
    IsNull(bool),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    not: Option<Value>,
    min: Option<Value>,
    max: Option<Value>,
    above: Option<Value>,
    below: Option<Value>,
    matches: Option<String>,
    null: Option<bool>,
}

impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let simple = |value: Value| match value {
            Value::Null | Value::Array(_) | Value::Object(_) => {
                Err(D::Error::custom("expected a number, text, true or false"))
            }
            value => Ok(value),
        };
        let values = |value: Value| match value {
            Value::Array(values) => values.into_iter().map(simple).collect(),
            value => simple(value).map(|value| vec![value]),
        };
        let keys: Keys = match Value::deserialize(deserializer)? {
            table @ Value::Object(_) => parse_options(table).map_err(D::Error::custom)?,
            other => return Ok(Self(vec![Test::OneOf(values(other)?)])),
        };
        let bounds: [(Comparison, _); 4] = [
            (Comparison::MIN, keys.min),
            (Comparison::MAX, keys.max),
            (Comparison::ABOVE, keys.above),
            (Comparison::BELOW, keys.below),
        ];
        let bounds = bounds.into_iter().filter_map(|(compare, bound)| {
            Some(simple(bound?).map(|bound| Test::Bound(compare, bound)))
        });
        let mut tests = bounds.collect::<Result<Vec<_>, _>>()?;
        tests.extend(keys.not.map(values).transpose()?.map(Test::NoneOf));
        tests.extend(
            keys.matches
                .map(|pattern| crate::parse::regex(&pattern))
                .transpose()
                .map_err(D::Error::custom)?
                .map(Test::Matches),
        );
        tests.extend(keys.null.map(Test::IsNull));
        if tests.is_empty() {
            Err(D::Error::custom("a condition cannot be empty"))
        } else {
            Ok(Self(tests))
        }
    }
}

impl Conditions {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The rows that meet them. A row that could only be judged by ordering text that is no number or time
    /// against one is not among them, and is added to `misfits`.
    pub(crate) fn met_by(
        &self,
        batch: &RecordBatch,
        misfits: &mut Vec<Misfit>,
    ) -> Result<BooleanBuffer, TransformError> {
        let (mut met, mut doubts) = (BooleanBuffer::new_set(batch.num_rows()), Vec::new());
        for (name, Condition(tests)) in &self.0 {
            let column = find_column(batch, name)?;
            for test in tests {
                let passed = test.passed(&column).map_err(|error| {
                    Failure::new(
                        "transform",
                        format!("the condition on `{name}` cannot be applied: {error}"),
                    )
                })?;
                let is_true = is_true(&passed);
                let undecided = &is_valid(&column) & &!&is_valid(&passed);
                met = &met & &(&is_true | &undecided);
                if undecided.count_set_bits() > 0 {
                    let text = as_text(&column)?;
                    doubts.extend(undecided.set_indices().map(|row| {
                        Misfit::new(row, name, text.value(row), "a number or a time to compare")
                    }));
                }
            }
        }
        doubts.retain(|doubt| met.value(doubt.row));
        if !doubts.is_empty() {
            let mut is_met: Vec<_> = met.iter().collect();
            doubts.iter().for_each(|doubt| is_met[doubt.row] = false);
            met = is_met.into();
        }
        misfits.extend(doubts);
        Ok(met)
    }
}

fn is_valid(array: &dyn Array) -> BooleanBuffer {
    array
        .logical_nulls()
        .map_or_else(|| BooleanBuffer::new_set(array.len()), |nulls| nulls.into_inner())
}

fn is_true(flags: &BooleanArray) -> BooleanBuffer {
    flags.values() & &is_valid(flags)
}

impl Test {
    /// Null where it cannot be said.
    fn passed(&self, column: &ArrayRef) -> Result<BooleanArray, ArrowError> {
        let equals_any = |values: &[Value]| {
            values.iter().try_fold(BooleanBuffer::new_unset(column.len()), |any, value| {
                Ok::<_, ArrowError>(
                    Comparison::EQUAL
                        .apply(column, value)?
                        .map_or(any.clone(), |equal| &any | &is_true(&equal)),
                )
            })
        };
        Ok(match self {
            Self::OneOf(values) => equals_any(values)?.into(),
            Self::NoneOf(values) => (!&equals_any(values)?).into(),
            Self::IsNull(true) => (!&is_valid(column)).into(),
            Self::IsNull(false) => is_valid(column).into(),
            Self::Matches(regex) => as_text(column)?
                .iter()
                .map(|text| text.is_some_and(|text| regex.is_match(text)))
                .collect::<BooleanBuffer>()
                .into(),
            Self::Bound(order, bound) => order.apply(column, bound)?.ok_or_else(|| {
                let kind = column.data_type();
                let form =
                    if kind.is_temporal() { "; write it as in 2026-01-31 13:45:00" } else { "" };
                ArrowError::CastError(format!("{bound} is not a value of the type {kind}{form}"))
            })?,
        })
    }
}
