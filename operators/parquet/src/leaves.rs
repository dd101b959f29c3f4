//! The last step for each of the file's innermost columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, ListArray, MapArray, StringArray, StructArray, TimestampMicrosecondArray,
    TimestampNanosecondArray,
};
use arrow_schema::{ArrowError, DataType, Field, FieldRef};
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::schema::types::ColumnDescriptor;

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const NANOS_A_DAY: i128 = 86_400_000_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Leaf {
    Plain,
    /// An INT96 timestamp. `is_far` if nanoseconds cannot count as far as some value lies.
    Int96 {
        is_far: bool,
    },
    Interval,
    Uuid,
}

impl Leaf {
    pub fn of(column: &ColumnDescriptor) -> Self {
        match (column.physical_type(), column.converted_type(), column.logical_type_ref()) {
            (Type::INT96, ..) => Self::Int96 { is_far: false },
            (_, ConvertedType::INTERVAL, _) => Self::Interval,
            (.., Some(LogicalType::Uuid)) => Self::Uuid,
            _ => Self::Plain,
        }
    }

    /// Takes note of what `array` needs.
    pub fn survey(&mut self, array: &ArrayRef) {
        if let Self::Int96 { is_far } = self {
            *is_far |= nanos(array).flatten().any(|nanos| i64::try_from(nanos).is_err());
        }
    }

    pub fn convert(self, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let text = |spell: fn(&[u8]) -> String| {
            let values = array.as_fixed_size_binary().iter();
            Arc::new(values.map(|bytes| bytes.map(spell)).collect::<StringArray>())
        };
        Ok(match self {
            Self::Plain => twoport_encode::portable(array)?,
            Self::Interval => text(interval),
            Self::Uuid => text(|bytes| {
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-")
            }),
            Self::Int96 { is_far: false } => {
                let ticks = nanos(array).map(|nanos| nanos.map(|nanos| nanos as i64));
                Arc::new(ticks.collect::<TimestampNanosecondArray>())
            }
            Self::Int96 { is_far: true } => {
                let micros = |nanos: i128| {
                    i64::try_from(nanos / 1000).ok().filter(|_| nanos % 1000 == 0).ok_or_else(|| {
                        let why = "no one type holds its timestamps, which are too far apart and too fine";
                        ArrowError::CastError(why.into())
                    })
                };
                let ticks = nanos(array).map(|nanos| nanos.map(micros).transpose());
                Arc::new(ticks.collect::<Result<TimestampMicrosecondArray, _>>()?)
            }
        })
    }
}

/// INT96 values as nanoseconds since 1970.
fn nanos(array: &ArrayRef) -> impl Iterator<Item = Option<i128>> {
    array.as_fixed_size_binary().iter().map(|bytes| {
        let (time, day) = (bytes?.first_chunk()?, bytes?.last_chunk()?);
        let days = i128::from(i32::from_le_bytes(*day)) - JULIAN_DAY_OF_1970;
        Some(days * NANOS_A_DAY + i128::from(i64::from_le_bytes(*time)))
    })
}

/// In ISO 8601. Months and days have no fixed length, so this is no duration.
fn interval(bytes: &[u8]) -> String {
    let [months, days, millis] =
        [0, 1, 2].map(|part| u32::from_le_bytes(bytes.as_chunks().0[part]));
    match (millis / 1000, millis % 1000) {
        (seconds, 0) => format!("P{months}M{days}DT{seconds}S"),
        (seconds, millis) => format!("P{months}M{days}DT{seconds}.{millis:03}S"),
    }
}

type Visit<'a> = dyn FnMut(&ArrayRef) -> Result<ArrayRef, ArrowError> + 'a;

/// `array` with each of its innermost columns replaced, in the order that the file has them.
pub(crate) fn replace(array: &ArrayRef, visit: &mut Visit) -> Result<ArrayRef, ArrowError> {
    let holding = |field: &FieldRef, values: &ArrayRef| {
        Arc::new(Field::new(field.name(), values.data_type().clone(), field.is_nullable()))
    };
    let nulls = array.nulls().cloned();
    Ok(match array.data_type() {
        DataType::Struct(fields) => {
            let members = array.as_struct().columns().iter().map(|member| replace(member, visit));
            let members = members.collect::<Result<Vec<_>, _>>()?;
            let fields = fields.iter().zip(&members).map(|(field, member)| holding(field, member));
            Arc::new(StructArray::try_new(fields.collect(), members, nulls)?)
        }
        DataType::List(item) => {
            let lists = array.as_list::<i32>();
            let items = replace(lists.values(), visit)?;
            Arc::new(ListArray::try_new(
                holding(item, &items),
                lists.offsets().clone(),
                items,
                nulls,
            )?)
        }
        DataType::Map(entry, _) => {
            let maps = array.as_map();
            let entries = replace(&(Arc::new(maps.entries().clone()) as ArrayRef), visit)?;
            let (entry, offsets) = (holding(entry, &entries), maps.offsets().clone());
            Arc::new(MapArray::try_new(entry, offsets, entries.as_struct().clone(), nulls, false)?)
        }
        _ => visit(array)?,
    })
}
