//! One column of cells to one Arrow array.

use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Decimal128Type, DurationMicrosecondType, Float64Type, Int64Type,
    Time64MicrosecondType, TimestampMicrosecondType, TimestampNanosecondType,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer};

use crate::time::{Clock, Moment};
use crate::{ColumnType, Span, number, text, time};

/// Converts `cells`. The rows of those that do not fit `kind` are added to `misfits`, and are null.
pub(crate) fn convert(
    kind: ColumnType,
    text: &str,
    cells: &[Span],
    misfits: &mut Vec<usize>,
) -> ArrayRef {
    let bytes = text.as_bytes();
    let column = Column { kind, text, cells, misfits };
    let mut clock = Clock::new();
    let timestamp = move |cell: &[u8]| Moment::parse(cell)?.ticks(kind);
    let any_timestamp = move |cell: &str| Moment::parse_or_midnight(cell.as_bytes())?.ticks(kind);
    match kind {
        ColumnType::Empty | ColumnType::String => Arc::new(text::column(text, cells)),
        ColumnType::Integer => column.primitive::<Int64Type>(
            |cell| number::quick_integer(bytes, cell),
            |cell| cell.parse().ok(),
        ),
        ColumnType::Float => {
            column.primitive::<Float64Type>(|cell| number::quick_float(bytes, cell), number::float)
        }
        ColumnType::Decimal(scale) => column.primitive::<Decimal128Type>(
            |cell| number::quick_decimal(bytes, cell, scale),
            |cell| number::decimal(cell, scale),
        ),
        ColumnType::Boolean => {
            let (values, nulls) =
                column.values(|cell| number::quick_boolean(bytes, cell), number::boolean);
            Arc::new(BooleanArray::new(
                BooleanBuffer::collect_bool(values.len(), |row| values[row]),
                nulls,
            ))
        }
        ColumnType::Date => column.primitive::<Date32Type>(
            |cell| time::date(&bytes[cell.range()]),
            |cell| time::date(cell.as_bytes()),
        ),
        ColumnType::Time => column.primitive::<Time64MicrosecondType>(
            |cell| time::time_of_day(&bytes[cell.range()]),
            |_| None,
        ),
        ColumnType::Duration => {
            column.primitive::<DurationMicrosecondType>(|_| None, time::duration)
        }
        ColumnType::Timestamp if cells.first().is_some_and(|cell| cell.len() == 19) => {
            column.primitive::<TimestampMicrosecondType>(
                |cell| Some(clock.seconds(&bytes[cell.range()])? * 1_000_000),
                any_timestamp,
            )
        }
        ColumnType::Timestamp | ColumnType::TimestampUtc => column
            .primitive::<TimestampMicrosecondType>(
                |cell| timestamp(&bytes[cell.range()]),
                any_timestamp,
            ),
        ColumnType::TimestampNs | ColumnType::TimestampNsUtc => column
            .primitive::<TimestampNanosecondType>(
                |cell| timestamp(&bytes[cell.range()]),
                any_timestamp,
            ),
    }
}

struct Column<'a> {
    kind: ColumnType,
    text: &'a str,
    cells: &'a [Span],
    misfits: &'a mut Vec<usize>,
}

impl Column<'_> {
    fn primitive<T: ArrowPrimitiveType>(
        self,
        quick: impl FnMut(Span) -> Option<T::Native>,
        complete: impl Fn(&str) -> Option<T::Native>,
    ) -> ArrayRef {
        let data_type = self.kind.arrow();
        let (values, nulls) = self.values(quick, complete);
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type))
    }

    /// `quick` takes the common form; `complete` gets the rest, trimmed, and has the last word.
    #[inline(never)]
    fn values<V: Copy + Default>(
        mut self,
        mut quick: impl FnMut(Span) -> Option<V>,
        complete: impl Fn(&str) -> Option<V>,
    ) -> (Vec<V>, Option<NullBuffer>) {
        let cells = self.cells;
        let mut valid = None;
        let mut values = Vec::with_capacity(cells.len());
        values.extend(cells.iter().enumerate().map(|(row, &cell)| match quick(cell) {
            Some(value) => value,
            None => self.unusual(row, &complete, &mut valid),
        }));
        (values, valid.map(|mut valid| NullBuffer::new(valid.finish())))
    }

    #[cold]
    fn unusual<V: Default>(
        &mut self,
        row: usize,
        complete: impl Fn(&str) -> Option<V>,
        valid: &mut Option<BooleanBufferBuilder>,
    ) -> V {
        let cell = self.text[self.cells[row].range()].trim_ascii();
        if !cell.is_empty() {
            match complete(cell) {
                Some(value) => return value,
                None => self.misfits.push(row),
            }
        }
        let all_valid = || {
            let mut valid = BooleanBufferBuilder::new(self.cells.len());
            valid.append_n(self.cells.len(), true);
            valid
        };
        valid.get_or_insert_with(all_valid).set_bit(row, false);
        V::default()
    }
}
