//! Python objects as an Arrow array of their [`Shape`].

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, BinaryArray, BooleanArray, Decimal128Array, NullArray, StructArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, TimeUnit};

use crate::arrow::{UTC, list, map};
use crate::column::{fixed_width, spelled};
use crate::heap::{Heap, Value};
use crate::shape::{MOST_DIGITS, Members, Shape, decimal, nanos_in};
use crate::trouble::{Result, too_large};

/// A struct has a place for each of its members in every row, however few a dict has.
const MOST_PLACES: usize = 32 << 20;

pub(crate) fn array(heap: &Heap, shape: &Shape, values: &[Value]) -> Result<ArrayRef> {
    Builder { heap, places: 0 }.array(shape, values)
}

/// A value as text: a list or a dict in JSON, anything else as the outputs spell it.
pub(crate) fn spell(heap: &Heap, value: Value, out: &mut String) -> Result<()> {
    write(heap, value, false, out)
}

pub(crate) fn json(heap: &Heap, value: Value, out: &mut String) -> Result<()> {
    write(heap, value, true, out)
}

fn write(heap: &Heap, value: Value, as_json: bool, out: &mut String) -> Result<()> {
    let (text, is_bare) = match value {
        Value::List(items) | Value::Dict(items) => {
            let is_dict = matches!(value, Value::Dict(_));
            out.push(if is_dict { '{' } else { '[' });
            for (index, &item) in heap.list(items).iter().enumerate() {
                out.extend((index > 0).then_some(if is_dict && index % 2 == 1 {
                    ':'
                } else {
                    ','
                }));
                write(heap, item, true, out)?;
            }
            out.push(if is_dict { '}' } else { ']' });
            return Ok(());
        }
        Value::Int(number) => (number.to_string().into(), true),
        Value::Bool(truth) => (truth.to_string().into(), true),
        Value::Text(..) | Value::Number(..) => {
            let text = heap.text(value).unwrap_or_default();
            (text.into(), matches!(value, Value::Number(..)) && decimal(text).is_some())
        }
        _ => {
            let mut shape = Shape::Null;
            shape.add(heap, value);
            let text = match shape {
                Shape::Null | Shape::Text => None,
                _ => spelled(&array(heap, &shape, &[value])?)?.remove(0),
            };
            let is_bare =
                text.is_none() || matches!(value, Value::Float(number) if number.is_finite());
            (text.map_or(std::borrow::Cow::from("null"), Into::into), is_bare)
        }
    };
    if as_json && !is_bare {
        write!(out, "{}", serde_json::Value::from(text)).expect("a string takes any text");
    } else {
        out.push_str(&text);
    }
    Ok(())
}

struct Builder<'a, 'b> {
    heap: &'a Heap<'b>,
    places: usize,
}

impl Builder<'_, '_> {
    fn array(&mut self, shape: &Shape, values: &[Value]) -> Result<ArrayRef> {
        let heap = self.heap;
        let present = BooleanBuffer::collect_bool(values.len(), |row| !values[row].is_missing());
        let nulls = Some(NullBuffer::new(present)).filter(|nulls| nulls.null_count() > 0);
        let whole = |unit: TimeUnit| {
            move |value: Value| match value {
                Value::Int(number) | Value::Time(number) => number,
                Value::Timestamp(ticks, own, _) | Value::Duration(ticks, own) => {
                    ticks * (nanos_in(own) / nanos_in(unit))
                }
                _ => 0,
            }
        };
        let micros = TimeUnit::Microsecond;
        Ok(match shape {
            Shape::Null => Arc::new(NullArray::new(values.len())),
            Shape::Bool => {
                let bits = BooleanBuffer::collect_bool(values.len(), |row| {
                    matches!(values[row], Value::Bool(true))
                });
                Arc::new(BooleanArray::new(bits, nulls))
            }
            Shape::Int(_) => numbers(DataType::Int64, values, nulls, whole(micros))?,
            Shape::Time => numbers(DataType::Time64(micros), values, nulls, whole(micros))?,
            Shape::Duration(unit, _) => {
                numbers(DataType::Duration(*unit), values, nulls, whole(*unit))?
            }
            Shape::Timestamp(unit, _, zoned) => {
                let kind = DataType::Timestamp(*unit, zoned.then(|| UTC.into()));
                numbers(kind, values, nulls, whole(*unit))?
            }
            Shape::Float => numbers(DataType::Float64, values, nulls, |value| match value {
                Value::Float(number) => number,
                other => other.int().unwrap_or(0) as f64,
            })?,
            Shape::Date => numbers(DataType::Date32, values, nulls, |value| match value {
                Value::Date(days) => days,
                _ => 0,
            })?,
            Shape::Decimal(_, scale) => {
                let scaled = |&value: &Value| {
                    let whole = value.int().map(|number| (number.into(), 0));
                    let (number, own) = whole.or_else(|| decimal(heap.text(value)?))?;
                    Some(number * 10_i128.pow(scale - own))
                };
                let numbers: Decimal128Array = values.iter().map(scaled).collect();
                Arc::new(numbers.with_precision_and_scale(MOST_DIGITS as u8, *scale as i8)?)
            }
            Shape::Bytes => {
                let bytes =
                    |&value: &Value| (!value.is_missing()).then(|| heap.bytes(value)).transpose();
                Arc::new(values.iter().map(bytes).collect::<Result<BinaryArray>>()?)
            }
            Shape::Text => self.text(values)?,
            Shape::List(item) => {
                let offsets =
                    OffsetBuffer::from_lengths(values.iter().map(|&list| heap.items(list).len()));
                let items: Vec<_> =
                    values.iter().flat_map(|&list| heap.items(list)).copied().collect();
                list(offsets, self.array(item, &items)?, nulls)?
            }
            Shape::Map(item) => self.map(item, values, nulls)?,
            // Parquet has no struct without members.
            Shape::Struct(members) if members.all.is_empty() => {
                self.map(&Shape::Text, values, nulls)?
            }
            Shape::Struct(members) => {
                let arrays = self.members(members, values)?;
                let field = |((name, _), array): (&(String, _), &ArrayRef)| {
                    Field::new(name, array.data_type().clone(), true)
                };
                let fields = members.all.iter().zip(&arrays).map(field).collect();
                Arc::new(StructArray::try_new(fields, arrays, nulls)?)
            }
        })
    }

    fn text(&self, values: &[Value]) -> Result<ArrayRef> {
        let length =
            |value: &Value| if let Value::Text(_, length) = value { *length as usize } else { 0 };
        let mut text = StringBuilder::with_capacity(values.len(), values.iter().map(length).sum());
        let mut other = String::new();
        for &value in values {
            match self.heap.text(value) {
                Some(own) => text.append_value(own),
                None if value.is_missing() => text.append_null(),
                None => {
                    other.clear();
                    spell(self.heap, value, &mut other)?;
                    text.append_value(&other);
                }
            }
        }
        Ok(Arc::new(text.finish()))
    }

    fn map(
        &mut self,
        item: &Shape,
        dicts: &[Value],
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let heap = self.heap;
        let offsets =
            OffsetBuffer::from_lengths(dicts.iter().map(|&dict| heap.entries(dict).len()));
        let entries = dicts.iter().flat_map(|&dict| heap.entries(dict));
        let (keys, values): (Vec<_>, Vec<_>) = entries.map(|&[key, value]| (key, value)).unzip();
        map(offsets, self.text(&keys)?, self.array(item, &values)?, nulls)
    }

    fn members(&mut self, members: &Members, dicts: &[Value]) -> Result<Vec<ArrayRef>> {
        self.places += members.all.len() * dicts.len();
        if self.places > MOST_PLACES {
            return Err(too_large("the dicts of neighbouring rows have too many different keys"));
        }
        let mut columns = vec![vec![Value::Null; dicts.len()]; members.all.len()];
        for (row, &dict) in dicts.iter().enumerate() {
            for (guess, &[key, value]) in self.heap.entries(dict).iter().enumerate() {
                if let Some(at) = self.heap.text(key).and_then(|key| members.find(key, guess)) {
                    columns[at][row] = value;
                }
            }
        }
        members
            .all
            .iter()
            .zip(columns)
            .map(|((_, shape), values)| self.array(shape, &values))
            .collect()
    }
}

/// An array for each of `members`, with a row for each of `dicts`.
pub(crate) fn members(heap: &Heap, members: &Members, dicts: &[Value]) -> Result<Vec<ArrayRef>> {
    Builder { heap, places: 0 }.members(members, dicts)
}

fn numbers<T: ArrowNativeType>(
    kind: DataType,
    values: &[Value],
    nulls: Option<NullBuffer>,
    number: impl Fn(Value) -> T,
) -> Result<ArrayRef> {
    let numbers: Vec<T> = values.iter().copied().map(number).collect();
    fixed_width(&kind, values.len(), numbers.into(), nulls)
}
