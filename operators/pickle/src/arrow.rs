//! PyArrow's arrays, which are pickled as their buffers. Only those of the rows at hand are read.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, ListArray, MapArray, NullArray, StructArray,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, TimeUnit};

use crate::cells::Cells;
use crate::column::{Column, fixed_width, joined};
use crate::heap::{Bytes, Heap, Value};
use crate::kernel::rebase;
use crate::trouble::{OrDamaged, Result, deeper, unsupported};

/// A chunked array, or a plain one.
pub(crate) fn column(cells: &mut Cells, value: Value) -> Result<Column> {
    let (class, arguments, _) = cells.heap.parts(value);
    let arrays = match class {
        "chunked_array" => cells.heap.items(cells.heap.item(arguments, 0)).to_vec(),
        _ => vec![value],
    };
    let (mut chunks, mut len) = (Vec::new(), 0_usize);
    for array in arrays {
        let chunk = node(cells, cells.heap.item(cells.heap.parts(array).1, 0), 0)?;
        let start = len;
        len = len.checked_add(chunk.len).or_damaged("a length")?;
        chunks.push((start..len, chunk));
    }
    let weight = chunks.iter().map(|(_, chunk)| chunk.weight).max().unwrap_or(0);
    Ok(Column::new(len, weight, move |heap, rows| {
        let mut parts = Vec::new();
        let first = chunks.partition_point(|(own, _)| own.end <= rows.start);
        for (own, chunk) in &chunks[first.min(chunks.len().saturating_sub(1))..] {
            parts.push(chunk.rows(
                heap,
                rows.start.max(own.start) - own.start..rows.end.min(own.end) - own.start,
            )?);
            if own.end >= rows.end {
                break;
            }
        }
        joined(&parts)
    }))
}

/// What all of an array's kinds have.
struct Layout {
    len: usize,
    /// The first row's place in the buffers.
    offset: usize,
    /// The validity bits, and then the type's own.
    buffers: Vec<Option<Bytes>>,
}

impl Layout {
    fn read(&self, heap: &Heap, buffer: usize, bytes: Range<usize>) -> Result<Buffer> {
        match self.buffers.get(buffer) {
            Some(Some(all)) if !bytes.is_empty() => heap.read(all, bytes),
            _ => bytes.is_empty().then(Default::default).or_damaged("a buffer"),
        }
    }

    fn bits(&self, heap: &Heap, buffer: usize, rows: &Range<usize>) -> Result<BooleanBuffer> {
        let bytes = self.read(heap, buffer, rows.start / 8..rows.end.div_ceil(8))?;
        Ok(BooleanBuffer::new(bytes, rows.start % 8, rows.len()))
    }

    /// The rows' offsets from 0, and the range of items that they span.
    fn offsets(
        &self,
        heap: &Heap,
        rows: &Range<usize>,
        is_large: bool,
    ) -> Result<(OffsetBuffer<i32>, Range<usize>)> {
        if rows.is_empty() {
            return Ok((OffsetBuffer::new_empty(), 0..0));
        }
        let width = if is_large { 8 } else { 4 };
        let bytes = self.read(heap, 1, rows.start * width..(rows.end + 1) * width)?;
        if is_large { rebase::<i64>(bytes.typed_data()) } else { rebase::<i32>(bytes.typed_data()) }
    }

    /// `make` gets the rows' places in the buffers, and their nulls.
    fn column(
        self,
        children: &[usize],
        make: impl Fn(&Self, &Heap, Range<usize>, Option<NullBuffer>) -> Result<ArrayRef>
        + Sync
        + 'static,
    ) -> Column {
        let own = self.buffers.iter().flatten().map(Bytes::len);
        let bytes = own.chain(children.iter().copied()).fold(0, usize::saturating_add);
        Column::new(self.len, bytes / self.len.max(1) + 8, move |heap, rows| {
            (rows.end <= self.len).then_some(()).or_damaged("an offset")?;
            heap.has_room(rows.len())?;
            let rows = self.offset + rows.start..self.offset + rows.end;
            let has_nulls = matches!(self.buffers.first(), Some(Some(_)));
            let nulls = has_nulls.then(|| self.bits(heap, 0, &rows)).transpose()?;
            make(&self, heap, rows, nulls.map(NullBuffer::new))
        })
    }
}

fn node(cells: &mut Cells, tuple: Value, depth: usize) -> Result<Column> {
    cells.count_columns(1)?;
    let [kind, len, _, offset, buffers, children, dictionary] =
        <[Value; 7]>::try_from(cells.heap.items(tuple)).ok().or_damaged("an Arrow array")?;
    // Far beyond any file, and small enough that no sum or product below can overflow.
    let sane = |count: Value| count.count().filter(|&count| count < 1 << 40).or_damaged("a length");
    let buffers = cells.heap.items(buffers).iter().take(3).map(|&buffer| cells.heap.place(buffer));
    let layout = Layout { len: sane(len)?, offset: sane(offset)?, buffers: buffers.collect() };
    let children = cells.heap.items(children).to_vec();
    let children = children.into_iter().map(|child| node(cells, child, deeper(depth)?));
    let mut children = children.collect::<Result<Vec<_>>>()?;
    let sizes: Vec<_> =
        children.iter().map(|child| child.weight.saturating_mul(child.len)).collect();

    let (heap, (class, arguments, _)) = (&*cells.heap, cells.heap.parts(kind));
    let (first, second) = (heap.item(arguments, 0), heap.item(arguments, 1));
    Ok(match class {
        "dictionary" => {
            let codes = leaf(layout, leaf_type(heap, first)?);
            let values = node(cells, dictionary, deeper(depth)?)?;
            codes.look_up(cells.heap, &values)?
        }
        "struct" => {
            let name =
                |&field: &Value| heap.text(heap.item(heap.parts(field).1, 0)).map(str::to_owned);
            let names: Option<Vec<_>> = heap.items(first).iter().map(name).collect();
            let names =
                names.filter(|names| names.len() == children.len()).or_damaged("a struct")?;
            layout.column(&sizes, move |_, heap, rows, nulls| {
                if children.is_empty() {
                    return Ok(Arc::new(NullArray::new(rows.len())));
                }
                let members = children.iter().map(|child| child.rows(heap, rows.clone()));
                let members = members.collect::<Result<Vec<_>>>()?;
                let field = |(name, member): (_, &ArrayRef)| {
                    Field::new(name, member.data_type().clone(), true)
                };
                let fields = names.iter().zip(&members).map(field).collect();
                Ok(Arc::new(StructArray::try_new(fields, members, nulls)?))
            })
        }
        "list_" | "large_list" | "map_" => {
            let items = children.pop().or_damaged("a list")?;
            let fixed = second.count().filter(|&size| class == "list_" && size < 1 << 20);
            layout.column(&sizes, move |layout, heap, rows, nulls| {
                let (offsets, used) = match fixed {
                    Some(size) => {
                        i32::try_from(rows.len() * size).ok().or_damaged("a list's size")?;
                        (
                            OffsetBuffer::from_repeated_length(size, rows.len()),
                            rows.start * size..rows.end * size,
                        )
                    }
                    None => layout.offsets(heap, &rows, class == "large_list")?,
                };
                let items = items.rows(heap, used)?;
                if class == "map_" {
                    let entries =
                        items.as_struct_opt().filter(|entries| entries.num_columns() == 2);
                    let entries = entries.or_damaged("a map")?.columns();
                    return map(offsets, entries[0].clone(), entries[1].clone(), nulls);
                }
                list(offsets, items, nulls)
            })
        }
        _ => leaf(layout, leaf_type(heap, kind)?),
    })
}

pub(crate) fn list(
    offsets: OffsetBuffer<i32>,
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let item = Field::new_list_field(items.data_type().clone(), true);
    Ok(Arc::new(ListArray::try_new(item.into(), offsets, items, nulls)?))
}

pub(crate) fn map(
    offsets: OffsetBuffer<i32>,
    keys: ArrayRef,
    values: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let fields = vec![
        Field::new("key", keys.data_type().clone(), false),
        Field::new("value", values.data_type().clone(), true),
    ];
    let entries = StructArray::try_new(fields.into(), vec![keys, values], None)?;
    let entry = Field::new("entries", entries.data_type().clone(), false);
    Ok(Arc::new(MapArray::try_new(entry.into(), offsets, entries, nulls, false)?))
}

fn leaf(layout: Layout, kind: DataType) -> Column {
    use DataType as T;
    layout.column(&[], move |layout, heap, rows, nulls| {
        let width = match kind {
            T::Null => return Ok(Arc::new(NullArray::new(rows.len()))),
            T::Boolean => {
                return Ok(Arc::new(BooleanArray::new(layout.bits(heap, 1, &rows)?, nulls)));
            }
            T::FixedSizeBinary(width) => Some(width as usize),
            _ => kind.primitive_width(),
        };
        if let Some(width) = width {
            let bytes = layout.read(heap, 1, rows.start * width..rows.end * width)?;
            return fixed_width(&kind, rows.len(), bytes, nulls);
        }
        let (offsets, used) =
            layout.offsets(heap, &rows, matches!(kind, T::LargeUtf8 | T::LargeBinary))?;
        let bytes = layout.read(heap, 2, used)?;
        Ok(match kind {
            T::Utf8 | T::LargeUtf8 => Arc::new(twoport_core::columns::text(offsets, bytes, nulls)?),
            _ => Arc::new(BinaryArray::try_new(offsets, bytes, nulls)?),
        })
    })
}

fn leaf_type(heap: &Heap, kind: Value) -> Result<DataType> {
    use DataType as T;
    let (class, arguments, _) = heap.parts(kind);
    let (first, second) = (heap.item(arguments, 0), heap.item(arguments, 1));
    let name = heap.text(first).unwrap_or(class);
    let unit = |name: &str| match name {
        "s" => Some(TimeUnit::Second),
        "ms" => Some(TimeUnit::Millisecond),
        "us" => Some(TimeUnit::Microsecond),
        "ns" => Some(TimeUnit::Nanosecond),
        _ => None,
    };
    let digits = |most: u8| {
        let precision =
            u8::try_from(first.int()?).ok().filter(|digits| (1..=most).contains(digits))?;
        Some((
            precision,
            i8::try_from(second.int()?).ok().filter(|&scale| scale <= precision as i8)?,
        ))
    };
    let found = match (class, name.trim_end_matches(']').split_once('[')) {
        ("timestamp", _) => {
            unit(name).map(|unit| T::Timestamp(unit, (second != Value::Null).then(|| UTC.into())))
        }
        ("decimal128", _) => digits(38).map(|(precision, scale)| T::Decimal128(precision, scale)),
        ("decimal256", _) => digits(76).map(|(precision, scale)| T::Decimal256(precision, scale)),
        ("binary", _) => first
            .int()
            .filter(|width| (1..1 << 20).contains(width))
            .map(|width| T::FixedSizeBinary(width as i32)),
        (_, Some(("date32", _))) => Some(T::Date32),
        (_, Some(("date64", _))) => Some(T::Date64),
        (_, Some(("time32", name @ ("s" | "ms")))) => unit(name).map(T::Time32),
        (_, Some(("time64", name @ ("us" | "ns")))) => unit(name).map(T::Time64),
        (_, Some(("duration", name))) => unit(name).map(T::Duration),
        _ => PLAIN.iter().find(|(alias, _)| *alias == name).map(|(_, kind)| kind.clone()),
    };
    found.ok_or_else(|| unsupported(format!("values of the Arrow type `{name:.40}`")))
}

pub(crate) const UTC: &str = "+00:00";

/// PyArrow's names for the types that have no parameters.
static PLAIN: [(&str, DataType); 17] = [
    ("null", DataType::Null),
    ("bool", DataType::Boolean),
    ("int8", DataType::Int8),
    ("int16", DataType::Int16),
    ("int32", DataType::Int32),
    ("int64", DataType::Int64),
    ("uint8", DataType::UInt8),
    ("uint16", DataType::UInt16),
    ("uint32", DataType::UInt32),
    ("uint64", DataType::UInt64),
    ("halffloat", DataType::Float16),
    ("float", DataType::Float32),
    ("double", DataType::Float64),
    ("string", DataType::Utf8),
    ("large_string", DataType::LargeUtf8),
    ("binary", DataType::Binary),
    ("large_binary", DataType::LargeBinary),
];
