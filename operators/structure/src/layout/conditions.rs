//! `when`.

use std::ops::RangeInclusive;

use arrow_schema::DataType;
use twoport_core::ConfigError;

use crate::field::{Codec, Field, Value};
use crate::{Condition, Literal};

pub(crate) enum Test {
    OneOf(Vec<Value>),
    NoneOf(Vec<Value>),
    Within(RangeInclusive<i128>),
}

impl Test {
    /// A condition that the type of `field` can never meet is a mistake.
    pub(super) fn new(condition: &Condition, field: &Field) -> Result<Self, ConfigError> {
        let values = |literals: &[Literal]| match literals {
            [] => Err(ConfigError::new("needs at least one value")),
            _ => literals.iter().map(|literal| value(literal, field)).collect(),
        };
        match condition {
            Condition::Is(literals) => values(literals).map(Self::OneOf),
            Condition::Not { not } => values(not).map(Self::NoneOf),
            Condition::Within { min: None, max: None } => {
                Err(ConfigError::new("needs `min`, `max` or `not`"))
            }
            Condition::Within { min: Some(min), max: Some(max) } if min > max => {
                Err(ConfigError::new("`min` is above `max`"))
            }
            Condition::Within { min, max } if is_whole(field) => Ok(Self::Within(
                min.map_or(i128::MIN, i128::from)..=max.map_or(i128::MAX, i128::from),
            )),
            Condition::Within { .. } => {
                Err(ConfigError::new("`min` and `max` are for whole numbers"))
            }
        }
    }

    #[inline]
    pub fn passes(&self, value: &Value) -> bool {
        match self {
            Self::OneOf(values) => values.contains(value),
            Self::NoneOf(values) => !values.contains(value),
            Self::Within(range) => matches!(value, Value::Number(number) if range.contains(number)),
        }
    }
}

pub(super) fn is_whole(field: &Field) -> bool {
    matches!(field.data_type, DataType::Int64 | DataType::UInt64 | DataType::Decimal128(_, 0))
}

fn value(literal: &Literal, field: &Field) -> Result<Value, ConfigError> {
    let number = |number: i128| match &field.codec {
        Codec::Integer(binary) if !binary.range().contains(&number) => {
            Err(format!("{number} does not fit the field"))
        }
        _ => Ok(Value::Number(number)),
    };
    let fitting = |bytes: Vec<u8>, len: usize| match field.len {
        Some(size) if len > size || (len < size && matches!(field.codec, Codec::Bytes)) => {
            Err(format!("the field has {size} bytes"))
        }
        _ => Ok(Value::Bytes(bytes)),
    };
    let found = match (literal, &field.codec) {
        (Literal::Boolean(flag), _) if field.data_type == DataType::Boolean => {
            Ok(Value::Number((*flag).into()))
        }
        (Literal::Signed(signed), _) if is_whole(field) => number((*signed).into()),
        (Literal::Unsigned(unsigned), _) if is_whole(field) => number((*unsigned).into()),
        (Literal::Text(text), Codec::Bytes) => {
            match hex::decode(text.trim_start_matches("0x").replace(' ', "")) {
                Ok(bytes) => fitting(bytes.clone(), bytes.len()),
                Err(_) => Err("bytes are written in hex, as in \"cafe\"".into()),
            }
        }
        (Literal::Text(text), Codec::Text { trims, .. }) => {
            match text.trim_matches(|each| *trims && each == ' ') {
                "" => Ok(Value::Null),
                text => fitting(text.into(), text.chars().count()),
            }
        }
        (Literal::Text(text), Codec::Digits(..))
            if text.bytes().all(|byte| b"0123456789*#abc".contains(&byte)) =>
        {
            fitting(text.clone().into(), text.len().div_ceil(2))
        }
        _ => Err(match &field.data_type {
            DataType::Utf8 => "the field is text, so write its value in quotes",
            DataType::Binary => "the field is bytes, so write its value in quotes, in hex",
            DataType::Boolean => "the field is true or false",
            _ if is_whole(field) => "the field is a number, so write its value without quotes",
            _ => "only whole numbers, booleans, text and bytes can be compared",
        }
        .into()),
    };
    found.map_err(ConfigError::new)
}
