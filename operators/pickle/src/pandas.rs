//! The arrays and indexes of pandas, as columns.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array as _, Int64Array, make_array};
use arrow_schema::DataType;

use crate::arrow::{self, UTC};
use crate::cells::Cells;
use crate::column::{Column, spelled, text_array};
use crate::heap::{Heap, Value};
use crate::numpy::Array;
use crate::period;
use crate::trouble::{OrDamaged, Result, deeper, unsupported};

/// The columns of one block.
pub(crate) fn columns(cells: &mut Cells, array: Value, depth: usize) -> Result<Vec<Column>> {
    let (depth, (class, arguments, state)) = (deeper(depth)?, cells.heap.parts(array));
    let member = |cells: &Cells, key| cells.heap.get(state, key);
    cells.count_columns(1)?;
    let column = match class {
        "__pyx_unpickle_NDArrayBacked" => {
            return backed(cells, cells.heap.item(arguments, 0), state, depth);
        }
        "BooleanArray" | "IntegerArray" | "FloatingArray" => {
            let mut part =
                |key| only(Array::new(cells.heap, member(cells, key))?.columns(cells, false)?);
            part("_data")?.zip(part("_mask")?, |values, mask| {
                Ok(arrow_select::nullif::nullif(
                    &values,
                    mask.as_boolean_opt().or_damaged("a mask")?,
                )?)
            })?
        }
        "ArrowExtensionArray" | "ArrowStringArray" | "ArrowStringArrayNumpySemantics" => {
            let found = ["_pa_array", "_data"].map(|key| member(cells, key));
            let found = found.into_iter().find(|&array| array != Value::Null);
            arrow::column(cells, found.or_damaged("an Arrow array")?)?
        }
        "__pyx_unpickle_IntervalMixin" => {
            let member = |cells: &Cells, key| cells.heap.get(cells.heap.item(state, 0), key);
            let dtype = cells.heap.parts(member(cells, "_dtype")).2;
            let closed = ["closed", "_closed"].map(|key| cells.heap.get(dtype, key));
            let [left, right] = ["_left", "_right"].map(|key| member(cells, key));
            let left = only(columns(cells, left, depth)?)?;
            let right = only(columns(cells, right, depth)?)?;
            intervals(left, right, closed.into_iter().find_map(|text| cells.heap.text(text)))?
        }
        _ => return Array::new(cells.heap, array)?.columns(cells, true),
    };
    Ok(vec![column])
}

/// An array that is a NumPy array and a type which says what its numbers mean.
fn backed(cells: &mut Cells, class: Value, state: Value, depth: usize) -> Result<Vec<Column>> {
    let (dtype, data) = (cells.heap.item(state, 0), cells.heap.item(state, 1));
    let plain = Array::new(cells.heap, data)?.columns(cells, true)?.into_iter();
    let (dtype_class, _, dtype_state) = cells.heap.parts(dtype);
    match (class, dtype_class) {
        (Value::Global(&"Categorical"), _) => {
            let categories = index(cells, cells.heap.get(dtype_state, "categories"), depth)?;
            let categories = only(categories.into_iter().map(|level| level.values).collect())?;
            plain.map(|codes| codes.look_up(cells.heap, &categories)).collect()
        }
        // The numbers are in UTC, whatever the zone.
        (_, "DatetimeTZDtype") => Ok(plain.map(in_utc).collect()),
        (Value::Global(&"PeriodArray"), _) => {
            let frequency = period::of_dtype(cells.heap, dtype);
            let frequency = frequency.ok_or_else(|| unsupported("periods of a rare frequency"))?;
            Ok(plain.map(|ordinals| periods(ordinals, frequency)).collect())
        }
        _ => Ok(plain.collect()),
    }
}

fn in_utc(column: Column) -> Column {
    column.map(|times| {
        let &DataType::Timestamp(unit, _) = times.data_type() else {
            return None.or_damaged("a column of times");
        };
        let zoned = DataType::Timestamp(unit, Some(UTC.into()));
        Ok(make_array(times.to_data().into_builder().data_type(zoned).build()?))
    })
}

fn periods(ordinals: Column, frequency: twoport_table::Frequency) -> Column {
    ordinals.map(move |ordinals| {
        let ordinals = ordinals.as_primitive_opt::<Int64Type>().or_damaged("a period")?.values();
        let spell = |&ordinal: &i64| {
            (ordinal != i64::MIN)
                .then(|| frequency.spell(ordinal).or_damaged("a period"))
                .transpose()
        };
        Ok(text_array(ordinals.iter().map(spell).collect::<Result<Vec<_>>>()?.into_iter()))
    })
}

/// As pandas shows them, and as `cut` labels its bins: `(0, 5]`.
fn intervals(left: Column, right: Column, closed: Option<&str>) -> Result<Column> {
    let closed = closed.or_damaged("an interval")?;
    let open = if matches!(closed, "left" | "both") { '[' } else { '(' };
    let close = if matches!(closed, "right" | "both") { ']' } else { ')' };
    left.zip(right, move |left, right| {
        let ends = spelled(&left)?.into_iter().zip(spelled(&right)?);
        Ok(text_array(
            ends.map(|(left, right)| Some(format!("{open}{}, {}{close}", left?, right?))),
        ))
    })
}

pub(crate) struct Level {
    pub name: Value,
    pub values: Column,
}

/// The levels of an index, of which only a `MultiIndex` has several.
pub(crate) fn index(cells: &mut Cells, index: Value, depth: usize) -> Result<Vec<Level>> {
    let (depth, arguments) = (deeper(depth)?, cells.heap.parts(index).1);
    let members = cells.heap.item(arguments, 1);
    let member = |cells: &Cells, key| cells.heap.get(members, key);
    let flat = |cells: &mut Cells, index: Value| {
        only(self::index(cells, index, depth)?.into_iter().map(|level| level.values).collect())
    };
    cells.count_columns(1)?;
    let values = match cells.heap.item(arguments, 0) {
        Value::Global(&"MultiIndex") => {
            let [levels, codes, names] = ["levels", "codes", "names"].map(|key| member(cells, key));
            let count = Some(cells.heap.items(levels).len()).filter(|&count| count > 0);
            let level = |at| {
                let labels = flat(cells, cells.heap.item(levels, at))?;
                let codes = only(columns(cells, cells.heap.item(codes, at), depth)?)?;
                Ok(Level {
                    name: cells.heap.item(names, at),
                    values: codes.look_up(cells.heap, &labels)?,
                })
            };
            return (0..count.or_damaged("an index")?).map(level).collect();
        }
        Value::Global(&"RangeIndex") => {
            range(["start", "stop", "step"].map(|key| member(cells, key))).or_damaged("a range")?
        }
        Value::Global(&"IntervalIndex") => {
            let left = flat(cells, member(cells, "left"))?;
            let right = flat(cells, member(cells, "right"))?;
            intervals(left, right, cells.heap.text(member(cells, "closed")))?
        }
        Value::Global(_) => only(columns(cells, member(cells, "data"), depth)?)?,
        _ => return None.or_damaged("an index"),
    };
    Ok(vec![Level { name: member(cells, "name"), values }])
}

/// Which columns a block holds: a slice, or an array of their positions.
pub(crate) fn placement(cells: &mut Cells, places: Value) -> Result<Column> {
    let heap: &Heap = cells.heap;
    let ("slice", bounds, _) = heap.parts(places) else { return only(columns(cells, places, 0)?) };
    // A slice that runs down to the first column has no end.
    let stop = Value::Int(heap.item(bounds, 1).int().unwrap_or(-1));
    range([heap.item(bounds, 0), stop, heap.item(bounds, 2)]).or_damaged("a slice")
}

fn range([start, stop, step]: [Value; 3]) -> Option<Column> {
    let (start, stop, step) = (start.int()?, stop.int()?, step.int().filter(|&step| step != 0)?);
    let distance = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
    Some(Column::new(distance.div_ceil(step.unsigned_abs()) as usize, 8, move |_, rows| {
        let value = |row: usize| start.wrapping_add(step.wrapping_mul(row as i64));
        Ok(Arc::new(Int64Array::from_iter_values(rows.map(value))))
    }))
}

fn only(columns: Vec<Column>) -> Result<Column> {
    let [column] =
        columns.try_into().map_err(|_| unsupported("several columns in place of one"))?;
    Ok(column)
}
