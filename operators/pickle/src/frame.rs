//! A `DataFrame` or a `Series` as a table.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::DataType;
use twoport_table::column_names;

use crate::cells::Cells;
use crate::column::{Column, spelled};
use crate::heap::{Heap, Value};
use crate::pandas::{self, Level};
use crate::table::Table;
use crate::trouble::{OrDamaged, Result};

pub(crate) fn is_frame(heap: &Heap, value: Value) -> bool {
    matches!(heap.parts(value).0, "DataFrame" | "Series")
}

pub(crate) fn table(cells: &mut Cells, frame: Value) -> Result<Table> {
    let heap = &*cells.heap;
    let (class, _, state) = heap.parts(frame);
    let (_, arguments, manager_state) = heap.parts(heap.get(state, "_mgr"));
    let (mut names, mut columns, rows) = if class == "Series" {
        let name = ["_name", "name"].map(|key| heap.get(state, key));
        let name = name.into_iter().find(|&name| name != Value::Null).unwrap_or(Value::Int(0));
        let [rows, values] = [0, 1].map(|part| heap.item(heap.item(manager_state, part), 0));
        (vec![cells.label(name)?], pandas::columns(cells, values, 0)?, rows)
    } else {
        let (blocks, axes) = (heap.item(arguments, 0), heap.item(arguments, 1));
        let (labels, rows) = (heap.item(axes, 0), heap.item(axes, 1));
        let names = self::labels(cells, labels)?;
        let columns = placed(cells, blocks, names.len())?;
        (names, columns, rows)
    };
    (names.len() == columns.len()).then_some(()).or_damaged("a column")?;

    let mut levels = pandas::index(cells, rows, 0)?;
    let len = levels[0].values.len;
    if let [Level { name: Value::Null, values }] = &levels[..]
        && (len == 0 || values.rows(cells.heap, 0..0)?.data_type().is_integer())
    {
        // Numbers without a name only count the rows. Times or words are data, named or not.
        levels.clear();
    }
    let count = levels.len();
    for (number, Level { name, values }) in levels.into_iter().enumerate() {
        names.push(match name {
            Value::Null if count == 1 => "index".into(),
            Value::Null => format!("level_{number}"),
            name => cells.label(name)?,
        });
        columns.push(values);
    }
    columns.iter().all(|column| column.len == len).then_some(()).or_damaged("a column's length")?;
    // Named first and moved after, so that it is not the index that keeps a name which both have.
    let mut columns: Vec<_> = column_names(&names)?.into_iter().zip(columns).collect();
    columns.rotate_right(count);
    Table::new(cells, len, columns)
}

/// The columns' names. The levels of a `MultiIndex` are joined by dots.
fn labels(cells: &mut Cells, index: Value) -> Result<Vec<String>> {
    let levels = pandas::index(cells, index, 0)?;
    cells.count_columns(levels[0].values.len)?;
    let mut names = vec![String::new(); levels[0].values.len];
    for level in levels {
        let labels = spelled(&level.values.whole(cells.heap)?)?;
        for (name, label) in names.iter_mut().zip(labels) {
            let label = label.unwrap_or_default();
            name.extend((!name.is_empty() && !label.is_empty()).then_some('.'));
            name.push_str(&label);
        }
    }
    Ok(names)
}

/// The columns of all blocks, in the table's order.
fn placed(cells: &mut Cells, blocks: Value, count: usize) -> Result<Vec<Column>> {
    let mut placed: Vec<Option<Column>> = (0..count).map(|_| None).collect();
    for block in cells.heap.items(blocks).to_vec() {
        let arguments = cells.heap.parts(block).1;
        let columns = pandas::columns(cells, cells.heap.item(arguments, 0), 0)?;
        let places = pandas::placement(cells, cells.heap.item(arguments, 1))?;
        (places.len == columns.len()).then_some(()).or_damaged("a block")?;
        let places = arrow_cast::cast(&places.whole(cells.heap)?, &DataType::Int64)?;
        for (place, column) in places.as_primitive::<Int64Type>().iter().zip(columns) {
            let slot = place.and_then(|place| placed.get_mut(usize::try_from(place).ok()?));
            *slot.filter(|slot| slot.is_none()).or_damaged("a block")? = Some(column);
        }
    }
    placed.into_iter().collect::<Option<_>>().or_damaged("a column")
}
