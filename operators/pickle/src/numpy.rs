//! NumPy's types and arrays.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer};
use arrow_schema::{DataType, TimeUnit};

use crate::cells::Cells;
use crate::column::{Column, fixed_width};
use crate::heap::{Bytes, Heap, Value};
use crate::parallel::MOST_THREADS;
use crate::scalars::{self, TOO_FAR};
use crate::trouble::{OrDamaged, Result, unsupported};

/// NumPy's `NaT`.
const NO_TIME: i64 = i64::MIN;

#[derive(Clone)]
pub(crate) struct Dtype {
    /// NumPy's letter for the kind.
    kind: char,
    width: usize,
    is_big_endian: bool,
    /// For a time: a unit, and how many of it one tick is.
    tick: (TimeUnit, i64),
}

impl Dtype {
    pub fn new(heap: &Heap, dtype: Value) -> Result<Self> {
        let (_, arguments, state) = heap.parts(dtype);
        let code = heap.text(heap.item(arguments, 0)).or_damaged("a NumPy type")?;
        let rare = || unsupported(format!("values of the NumPy type `{code:.20}`"));
        let mut letters = code.chars();
        let (kind, count) =
            letters.next().zip(letters.as_str().parse::<u32>().ok()).ok_or_else(rare)?;
        let mut tick = (TimeUnit::Second, 1);
        let width = match (kind, count) {
            ('b', 1) | ('i' | 'u', 1 | 2 | 4 | 8) | ('f', 2 | 4 | 8) | ('O' | 'S', _) => {
                count as usize
            }
            ('U', _) => count as usize * 4,
            ('M' | 'm', 8) => {
                let unit = heap.item(heap.item(state, 8), 1);
                tick = match (&*heap.bytes(heap.item(unit, 0))?, heap.item(unit, 1)) {
                    (_, step) if step != Value::Int(1) => return Err(rare()),
                    (b"ns", _) => (TimeUnit::Nanosecond, 1),
                    (b"us", _) => (TimeUnit::Microsecond, 1),
                    (b"ms", _) => (TimeUnit::Millisecond, 1),
                    // Only `NaT` has no unit.
                    (b"s" | b"generic", _) => (TimeUnit::Second, 1),
                    (b"m", _) => (TimeUnit::Second, 60),
                    (b"h", _) => (TimeUnit::Second, 3600),
                    (b"D", _) => (TimeUnit::Second, 86_400),
                    _ => return Err(rare()),
                };
                8
            }
            _ => return Err(rare()),
        };
        Ok(Self { kind, width, is_big_endian: heap.text(heap.item(state, 1)) == Some(">"), tick })
    }

    /// One value, from its bytes.
    pub fn value(&self, heap: &mut Heap, bytes: &[u8]) -> Result<Value> {
        let bytes = self.little_endian(bytes.get(..self.width).or_damaged("a NumPy value")?.into());
        Ok(match self.kind {
            'b' => Value::Bool(bytes[0] != 0),
            'i' => scalars::integer(heap, &bytes)?,
            'u' if self.width == 8 && bytes[7] >= 0x80 => {
                scalars::integer(heap, &[&bytes[..], &[0]].concat())?
            }
            'u' => Value::Int(bytes.iter().rfold(0, |sum, &byte| sum << 8 | i64::from(byte))),
            'f' if self.width == 8 => Value::Float(bytes.typed_data()[0]),
            'f' => {
                let wide = arrow_cast::cast(&self.array(bytes, false)?, &DataType::Float64)?;
                Value::Float(wide.as_primitive::<Float64Type>().value(0))
            }
            'M' | 'm' => match (bytes.typed_data::<i64>()[0], self.kind, self.tick) {
                (NO_TIME, ..) => Value::Null,
                (days, 'M', (_, 86_400)) => days.try_into().map_or(TOO_FAR, Value::Date),
                (ticks, kind, (unit, each)) => match ticks.checked_mul(each) {
                    Some(ticks) if kind == 'M' => Value::Timestamp(ticks, unit, false),
                    Some(ticks) => Value::Duration(ticks, unit),
                    None => TOO_FAR,
                },
            },
            // Both kinds of string are padded with zeros.
            'U' => {
                let text = bytes.typed_data().iter().map(|&code| char::from_u32(code));
                match text.collect::<Option<String>>() {
                    Some(text) => heap.add_text(text.trim_end_matches('\0'))?,
                    None => Value::Unreadable(&"text that is not Unicode"),
                }
            }
            _ => heap.add_bytes(
                &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)],
            )?,
        })
    }

    fn little_endian(&self, bytes: Buffer) -> Buffer {
        if !self.is_big_endian || self.kind == 'S' {
            return bytes;
        }
        let mut swapped = bytes.to_vec();
        swapped
            .chunks_mut(if self.kind == 'U' { 4 } else { self.width.max(1) })
            .for_each(<[u8]>::reverse);
        swapped[..].into()
    }

    /// `None` for a type whose values Arrow holds in another way than NumPy.
    fn in_arrow(&self) -> Option<DataType> {
        use DataType as T;
        let by_width = |types: [T; 4]| types.into_iter().nth(self.width.ilog2() as usize);
        match (self.kind, self.tick) {
            ('b', _) => Some(T::Boolean),
            ('i', _) => by_width([T::Int8, T::Int16, T::Int32, T::Int64]),
            ('u', _) => by_width([T::UInt8, T::UInt16, T::UInt32, T::UInt64]),
            ('f', _) => by_width([T::Null, T::Float16, T::Float32, T::Float64]),
            ('M', (unit, 1)) => Some(T::Timestamp(unit, None)),
            ('m', (unit, 1)) => Some(T::Duration(unit)),
            _ => None,
        }
    }

    /// In a column of NumPy's own, pandas writes `NaN` for a value that is missing.
    fn array(&self, bytes: Buffer, nan_is_null: bool) -> Result<ArrayRef> {
        fn present<T: Copy>(values: &[T], is_there: impl Fn(T) -> bool) -> Option<NullBuffer> {
            // Looking for a gap is several times as fast as noting where they are.
            let is_full = values.iter().fold(true, |all, &value| all & is_there(value));
            (!is_full).then(|| {
                BooleanBuffer::collect_bool(values.len(), |at| is_there(values[at])).into()
            })
        }
        let (kind, len) = (self.in_arrow().or_damaged("a NumPy type")?, bytes.len() / self.width);
        let nulls = match kind {
            DataType::Boolean => {
                let bits = BooleanBuffer::collect_bool(len, |row| bytes[row] != 0);
                return Ok(Arc::new(BooleanArray::from(bits)));
            }
            DataType::Timestamp(..) | DataType::Duration(_) => {
                present(bytes.typed_data(), |ticks: i64| ticks != NO_TIME)
            }
            _ if !nan_is_null => None,
            DataType::Float64 => present(bytes.typed_data(), |value: f64| !value.is_nan()),
            DataType::Float32 => present(bytes.typed_data(), |value: f32| !value.is_nan()),
            DataType::Float16 => present(bytes.typed_data(), |bits: u16| bits & 0x7fff <= 0x7c00),
            _ => None,
        };
        fixed_width(&kind, len, bytes, nulls)
    }
}

/// An array of one dimension, or of two, in which each line is a column of a table.
pub(crate) struct Array {
    dtype: Dtype,
    pub is_flat: bool,
    lines: usize,
    len: usize,
    /// The lines' values come by turns, as they do in a table that was made from rows.
    by_turns: bool,
    data: Value,
}

impl Array {
    pub fn new(heap: &Heap, value: Value) -> Result<Self> {
        let (class, arguments, state) = heap.parts(value);
        let (shape, dtype, by_turns, data) = match (class, heap.items(arguments), heap.items(state))
        {
            ("_reconstruct", _, &[_, shape, dtype, order, data]) => {
                (shape, dtype, order == Value::Bool(true), data)
            }
            (
                "_frombuffer",
                &[data, dtype, shape, order] | &[data, dtype, shape, order, Value::Null],
                _,
            ) => (shape, dtype, heap.text(order) == Some("F"), data),
            _ => return Err(unsupported(format!("a `{class}` where an array should be"))),
        };
        let (lines, len) = match *heap.items(shape) {
            [len] => (Some(1), len.count()),
            [lines, len] => (lines.count(), len.count()),
            _ => return Err(unsupported("an array of more than two dimensions, or of none")),
        };
        let (dtype, (lines, len)) =
            (Dtype::new(heap, dtype)?, lines.zip(len).or_damaged("a shape")?);
        let (width, size) = match dtype.kind {
            'O' => (1, matches!(data, Value::List(_)).then(|| heap.items(data).len())),
            _ => (dtype.width, heap.place(data).map(|bytes| bytes.len())),
        };
        let stated = lines.checked_mul(len).and_then(|count| count.checked_mul(width));
        stated.filter(|&stated| Some(stated) == size && width > 0).or_damaged("an array's data")?;
        // A list of objects is line by line, whatever the array's order was.
        let by_turns = by_turns && lines > 1 && dtype.kind != 'O';
        Ok(Self { dtype, is_flat: heap.items(shape).len() == 1, lines, len, by_turns, data })
    }

    /// A list of the values, line by line.
    pub fn values(&self, heap: &mut Heap) -> Result<u32> {
        if let Value::List(objects) = self.data {
            return Ok(objects);
        }
        heap.has_room(self.lines * self.len * size_of::<Value>())?;
        let (bytes, width) = (heap.bytes(self.data)?.into_owned(), self.dtype.width);
        let value = |at: usize| {
            let at = if self.by_turns { at % self.len * self.lines + at / self.len } else { at };
            self.dtype.value(heap, &bytes[at * width..])
        };
        let values = (0..self.lines * self.len).map(value).collect::<Result<Vec<_>>>()?;
        heap.add_list(&values)
    }

    pub fn columns(&self, cells: &mut Cells, nan_is_null: bool) -> Result<Vec<Column>> {
        let Self { lines, len, by_turns, .. } = *self;
        cells.count_columns(lines)?;
        let (Some(_), Some(bytes)) = (self.dtype.in_arrow(), cells.heap.place(self.data)) else {
            let list = self.values(cells.heap)?;
            return (0..lines)
                .map(|line| cells.column(list, line * len..(line + 1) * len))
                .collect();
        };
        let (shared, width) = (Arc::new(Mutex::default()), self.dtype.width);
        let column = |line: usize| {
            let (dtype, bytes, shared) = (self.dtype.clone(), bytes.clone(), shared.clone());
            Column::new(len, width, move |heap, rows| {
                let own = match by_turns {
                    true => every_nth(
                        &all_lines(heap, &bytes, &shared, rows, lines * width)?,
                        line,
                        lines,
                        width,
                    ),
                    false => {
                        let start = (line * len + rows.start) * width;
                        heap.read(&bytes, start..start + rows.len() * width)?
                    }
                };
                dtype.array(dtype.little_endian(own), nan_is_null)
            })
        };
        Ok((0..lines).map(column).collect())
    }
}

/// The bytes of `rows`, read once for all of an array's lines. `recent` has room for each thread's.
fn all_lines(
    heap: &Heap,
    bytes: &Bytes,
    recent: &Mutex<VecDeque<(Range<usize>, Buffer)>>,
    rows: Range<usize>,
    row_width: usize,
) -> Result<Buffer> {
    let recent = || recent.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, buffer)) = recent().iter().find(|(held, _)| *held == rows) {
        return Ok(buffer.clone());
    }
    let buffer = heap.read(bytes, rows.start * row_width..rows.end * row_width)?;
    let mut recent = recent();
    recent.truncate(2 * MOST_THREADS);
    recent.push_front((rows, buffer.clone()));
    Ok(buffer)
}

fn every_nth(bytes: &Buffer, first: usize, step: usize, width: usize) -> Buffer {
    fn pick<T: arrow_buffer::ArrowNativeType>(all: &[T], first: usize, step: usize) -> Buffer {
        all.chunks_exact(step).map(|row| row[first]).collect::<Vec<_>>().into()
    }
    match width {
        _ if bytes.is_empty() => MutableBuffer::new(0).into(),
        1 => pick::<u8>(bytes.typed_data(), first, step),
        2 => pick::<u16>(bytes.typed_data(), first, step),
        4 => pick::<u32>(bytes.typed_data(), first, step),
        _ => pick::<u64>(bytes.typed_data(), first, step),
    }
}
