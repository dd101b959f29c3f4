//! Types that every format can hold.

use arrow_array::ArrayRef;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, TimeUnit};

/// The same values, which are not nested, in a type that Parquet has too. For a reader whose format
/// brings Arrow types of its own: Parquet would hold seconds, for one, as bare numbers.
pub fn portable(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    use DataType as T;
    let to = match array.data_type() {
        T::Timestamp(TimeUnit::Second, zone) => T::Timestamp(TimeUnit::Millisecond, zone.clone()),
        T::Time32(TimeUnit::Second) => T::Time32(TimeUnit::Millisecond),
        T::Date64 => T::Date32,
        T::Float16 => T::Float32,
        T::Decimal128(_, ..0) | T::Decimal256(_, ..0) => T::Decimal256(76, 0),
        _ => return Ok(array.clone()),
    };
    cast_with_options(array, &to, &CastOptions { safe: false, ..Default::default() })
}
