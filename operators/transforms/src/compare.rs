//! A column against one value of a configuration.
//!
//! A column's type is guessed for each file, so a number or a time may meet text. The answer must
//! not depend on that.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, BooleanArray, Datum, Scalar, StringArray};
use arrow_cast::cast;
use arrow_ord::cmp;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use serde_json::Value;

use crate::columns::as_text;
use crate::exact::Exact;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Comparison {
    kernel: fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>,
    holds: fn(Ordering) -> bool,
    is_order: bool,
}

impl Comparison {
    pub const EQUAL: Self = Self { kernel: cmp::eq, holds: Ordering::is_eq, is_order: false };
    pub const MIN: Self = Self { kernel: cmp::gt_eq, holds: Ordering::is_ge, is_order: true };
    pub const MAX: Self = Self { kernel: cmp::lt_eq, holds: Ordering::is_le, is_order: true };
    pub const ABOVE: Self = Self { kernel: cmp::gt, holds: Ordering::is_gt, is_order: true };
    pub const BELOW: Self = Self { kernel: cmp::lt, holds: Ordering::is_lt, is_order: true };

    /// Null for a cell that is not of `value`'s sort. `None` if no cell of the column's type could be.
    pub fn apply(
        self,
        column: &ArrayRef,
        value: &Value,
    ) -> Result<Option<BooleanArray>, ArrowError> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let (number, spelt) =
            (Exact::parse(&text), Arc::new(StringArray::from(vec![&*text])) as ArrayRef);
        let fits =
            |data_type: &DataType| cast(&spelt, data_type).ok().filter(|value| value.is_valid(0));
        let data_type = match column.data_type() {
            DataType::Dictionary(_, values) => values,
            data_type => data_type,
        };
        let moment = DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into()));
        let common = match (data_type, number) {
            (nested, _) if nested.is_nested() => {
                let why = "it is a list or a struct; name one of its fields, or `explode` it first";
                return Err(ArrowError::CastError(why.into()));
            }
            (DataType::Float64, _) => {
                let (floats, value) =
                    (column.as_primitive_opt::<Float64Type>(), text.trim().parse::<f64>().ok());
                let holds = |cell: f64, value| cell.partial_cmp(&value).is_some_and(self.holds);
                return Ok(floats.zip(value).map(|(floats, value)| {
                    BooleanArray::from_unary(floats, |cell| holds(cell, value))
                }));
            }
            (whole, _) if whole.is_integer() && fits(whole).is_some() => whole,
            (other, Some(number))
                if other.is_numeric()
                    || (other.is_string() && (self.is_order || value.is_number())) =>
            {
                let holds =
                    |cell: &str| Exact::parse(cell).map(|cell| (self.holds)(cell.order(&number)));
                return Ok(Some(as_text(column)?.iter().map(|cell| holds(cell?)).collect()));
            }
            (other, _) if other.is_string() && value.is_boolean() && !self.is_order => {
                let holds = |cell: &str| cell.trim().eq_ignore_ascii_case(&text);
                return Ok(Some(BooleanArray::from_unary(&as_text(column)?, holds)));
            }
            (DataType::Date32 | DataType::Date64, _) => &moment,
            (other, _) if other.is_string() && self.is_order && fits(&moment).is_some() => &moment,
            (other, _) => other,
        };
        let column =
            if common.is_binary() { Arc::new(as_text(column)?) } else { cast(column, common)? };
        fits(column.data_type())
            .map(|value| (self.kernel)(&column, &Scalar::new(value)))
            .transpose()
    }
}
