//! `cast`, on Arrow's kernels. They round and cut without a word, so each result is checked.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use schemars::JsonSchema;
use serde::Deserialize;
use twoport_core::{ConfigError, TransformError};

use crate::columns::{Misfit, as_text};
use crate::exact::Exact;

const DECIMAL_DIGITS: u8 = arrow_schema::DECIMAL128_MAX_PRECISION;

/// The type that a column is cast to. In a configuration, a table or just its `type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CastTo {
    /// What each value must be.
    pub r#type: Target,
    /// For a decimal, the digits after the point.
    pub scale: Option<u8>,
}

/// The `type` of a cast.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The value as JSON spells it.
    String,
    /// A whole number of 64 bits.
    Integer,
    /// A binary floating-point number of 64 bits.
    Float,
    /// An exact number of up to 38 digits.
    Decimal,
    /// True or false.
    Boolean,
    /// A day.
    Date,
    /// A day and a time without a zone.
    Timestamp,
    /// A day and a time with a zone, as UTC.
    TimestampUtc,
}

impl CastTo {
    pub(super) fn checked(self) -> Result<Self, ConfigError> {
        match (self.r#type, self.scale) {
            (Target::Decimal, Some(..=DECIMAL_DIGITS)) => Ok(self),
            (Target::Decimal, _) => Err(ConfigError::new(
                "a decimal needs a scale of up to 38, as in { type = \"decimal\", scale = 2 }",
            )),
            (_, Some(_)) => Err(ConfigError::new("only a decimal has a `scale`")),
            (_, None) => Ok(self),
        }
    }

    fn data_type(self) -> (DataType, String) {
        let scale = self.scale.unwrap_or(0);
        match self.r#type {
            Target::String => (DataType::Utf8, "text".into()),
            Target::Integer => (DataType::Int64, "an integer of 64 bits".into()),
            Target::Float => {
                (DataType::Float64, "a number of the form 1234.5 that a float can hold".into())
            }
            Target::Decimal => (
                DataType::Decimal128(DECIMAL_DIGITS, scale as i8),
                format!("a decimal with up to {scale} digits after the point"),
            ),
            Target::Boolean => (DataType::Boolean, "true or false".into()),
            Target::Date => (DataType::Date32, "a date of the form 2026-01-31".into()),
            Target::Timestamp => (
                DataType::Timestamp(TimeUnit::Microsecond, None),
                "a time of the form 2026-01-31 13:45:00, without a zone".into(),
            ),
            Target::TimestampUtc => {
                (in_zone("+00:00"), "a time of the form 2026-01-31 13:45:00+01:00".into())
            }
        }
    }

    /// Every value goes by way of its text, so that a column casts alike whatever type a file gave it.
    pub(super) fn apply(
        self,
        name: &str,
        column: &ArrayRef,
        misfits: &mut Vec<Misfit>,
    ) -> Result<ArrayRef, TransformError> {
        let (data_type, expected) = self.data_type();
        if *column.data_type() == data_type {
            return Ok(column.clone());
        }
        let spelt = as_text(column)?;
        if self.r#type == Target::String {
            return Ok(Arc::new(spelt));
        }
        let tidy = spelt
            .iter()
            .map(|text| text.map(|text| self.tidied(text.trim())).filter(|text| !text.is_empty()));
        let text: StringArray = tidy.collect();
        let values = cast(&text, &data_type)?;
        let is_exact = self.exactness(&text, &values)?;
        let unfit = (0..text.len()).filter(|&row| {
            text.is_valid(row) && !(values.is_valid(row) && is_exact(row, text.value(row)))
        });
        misfits.extend(unfit.map(|row| Misfit::new(row, name, spelt.value(row), &expected)));
        Ok(values)
    }

    /// As Arrow would have it written: `12.0` and `1e3` are integers, and logs put a comma before milliseconds.
    fn tidied(self, text: &str) -> Cow<'_, str> {
        match self.r#type {
            Target::Integer | Target::Decimal
                if !text.bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                Exact::parse(text).and_then(|number| number.plain()).map_or(text.into(), Cow::Owned)
            }
            Target::Timestamp | Target::TimestampUtc if text.contains([',', 'U']) => {
                text.replace(',', ".").replace(" UTC", "Z").into()
            }
            _ => text.into(),
        }
    }

    /// Tells whether a row's value, which was cast, is all that its text said.
    #[expect(clippy::type_complexity, reason = "it is named nowhere else")]
    fn exactness(
        self,
        text: &StringArray,
        values: &ArrayRef,
    ) -> Result<Box<dyn Fn(usize, &str) -> bool>, ArrowError> {
        fn fraction(text: &str) -> &str {
            let digits = text.split_once('.').map_or("", |(_, rest)| rest);
            digits[..digits.find(|each: char| !each.is_ascii_digit()).unwrap_or(digits.len())]
                .trim_end_matches('0')
        }
        Ok(match self.r#type {
            Target::Decimal => Box::new(move |_, text| {
                Exact::parse(text)
                    .is_some_and(|number| number.scale() <= self.scale.unwrap_or(0).into())
            }),
            Target::Float => {
                let floats = values.as_primitive::<Float64Type>().clone();
                // A number may pass for infinity or for zero, and a long whole one for its neighbour.
                Box::new(move |row, text| match floats.value(row) {
                    float if float != 0.0 && float.abs() < 1e15 => true,
                    float => Exact::parse(text).is_none_or(|number| {
                        let whole = number.plain().and_then(|plain| plain.parse::<i128>().ok());
                        let is_whole_kept = text.contains(['e', 'E'])
                            || whole.is_none_or(|whole| float as i128 == whole);
                        float.is_finite() && (float == 0.0) == number.is_zero() && is_whole_kept
                    }),
                })
            }
            // Arrow takes any beginning of a word too.
            Target::Boolean => Box::new(|_, text| {
                let words =
                    ["true", "t", "yes", "y", "on", "1", "false", "f", "no", "n", "off", "0"];
                words.iter().any(|word| word.eq_ignore_ascii_case(text))
            }),
            Target::Date => Box::new(|_, text| text.len() <= "2026-01-31".len()),
            Target::Timestamp | Target::TimestampUtc => {
                // A time that has a zone is the same moment in whichever zone it is read.
                let moments = |zone| cast(&cast(text, &in_zone(zone))?, &DataType::Int64);
                let has_zone = arrow_ord::cmp::eq(&moments("+00:00")?, &moments("+01:00")?)?;
                Box::new(move |row, text| {
                    has_zone.value(row) == (self.r#type == Target::TimestampUtc)
                        && fraction(text).len() <= 6
                        && text.split(':').skip(1).all(|sixtieths| sixtieths < "6")
                })
            }
            Target::String | Target::Integer => Box::new(|_, _| true),
        })
    }
}

fn in_zone(zone: &str) -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some(zone.into()))
}
