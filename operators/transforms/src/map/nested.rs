//! `explode` and `lift`, which bring what is nested to the top.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array, UInt64Array};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::take::take;
use arrow_select::zip::zip;
use twoport_core::{Context, Failure, Rows, TransformError};

use crate::columns::{
    Misfit, as_text, batch_of, columns_of, field, find_column, position, reject, under,
};
use crate::expansion::Expansion;

fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

/// A row whose list is empty or null stays, with a null. The items take the list's place or, if
/// that is nested, a column of its last name.
pub(super) fn explode(rows: &Rows, path: &str) -> Result<Rows, TransformError> {
    let column = find_column(&rows.batch, path)?;
    let (DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _)) =
        column.data_type()
    else {
        return Err(Failure::new(
            "transform",
            format!("`{path}` is not a list, and cannot be exploded"),
        )
        .into());
    };
    let lists = cast(&column, &DataType::LargeList(item.clone()))?;
    let (lists, schema, mut others) =
        (lists.as_list::<i64>(), rows.batch.schema_ref(), rows.clone());
    let own = position(schema.fields(), path);
    let name = own.map_or(last_name(path), |index| schema.field(index).name());
    own.into_iter().for_each(|index| drop(others.batch.remove_column(index)));

    let (mut parents, mut items, mut expansion) = (Vec::new(), Vec::new(), Expansion::default());
    for (row, ends) in lists.offsets().windows(2).enumerate() {
        let range = if lists.is_valid(row) { ends[0] as u64..ends[1] as u64 } else { 0..0 };
        let count = ((range.end - range.start) as usize).max(1);
        expansion.add(Some(&others.batch), row, count)?;
        parents.resize(parents.len() + count, row as u32);
        items.extend(range.map(Some));
        items.resize(parents.len(), None);
    }
    let (parents, items) =
        (UInt32Array::from(parents), take(lists.values(), &UInt64Array::from(items), None)?);
    let repeated = |(own, array): (_, ArrayRef)| Ok((own, take(&array, &parents, None)?));
    let mut columns = columns_of(&others.batch)
        .into_iter()
        .map(repeated)
        .collect::<Result<Vec<_>, TransformError>>()?;
    columns.insert(own.unwrap_or(columns.len()), (field(name, &items), items));
    let records = parents.values().iter().map(|&row| rows.records.value(row as usize)).collect();
    Ok(Rows { batch: batch_of(columns, parents.len(), schema)?, records })
}

/// A struct at the top makes way for its members. A field whose name is taken fills that column's
/// nulls, which is how the alternatives of a CHOICE come to share one.
pub(super) fn lift(rows: Rows, path: &str, context: &mut Context) -> Result<Rows, TransformError> {
    let (found, schema) = (find_column(&rows.batch, path)?, rows.batch.schema_ref());
    let (mut columns, mut misfits) = (columns_of(&rows.batch), Vec::new());
    if let Some(index) = position(schema.fields(), path) {
        columns.remove(index);
    }
    let lifted = match found.as_struct_opt() {
        Some(parent) => parent
            .fields()
            .iter()
            .zip(parent.columns())
            .map(|(own, member)| Ok((own.name().as_str(), under(parent, member)?)))
            .collect(),
        None => Ok::<_, TransformError>(vec![(last_name(path), found.clone())]),
    };
    for (name, array) in lifted? {
        let Some((own, earlier)) = columns.iter_mut().find(|(own, _)| own.name() == name) else {
            columns.push((field(name, &array), array));
            continue;
        };
        if earlier.data_type() != array.data_type() {
            return Err(Failure::new(
                "transform",
                format!("`{path}` cannot be lifted: there is a column `{name}` of another type"),
            )
            .into());
        }
        let both: Vec<_> =
            (0..array.len()).filter(|&row| array.is_valid(row) && earlier.is_valid(row)).collect();
        if !both.is_empty() {
            let (new, old) = (as_text(&array)?, as_text(earlier)?);
            let differing = both.into_iter().filter(|&row| new.value(row) != old.value(row));
            misfits.extend(differing.map(|row| {
                Misfit::new(
                    row,
                    name,
                    new.value(row),
                    &format!("the value that it has beside `{path}`"),
                )
            }));
        }
        let is_new: BooleanArray = (0..array.len()).map(|row| array.is_valid(row)).collect();
        *earlier = zip(&is_new, &array, earlier)?;
        *own = field(name, earlier);
    }
    let lifted = Rows {
        batch: batch_of(columns, rows.records.len(), schema)?,
        records: rows.records.clone(),
    };
    Ok(if misfits.is_empty() {
        lifted
    } else {
        lifted.filter(&reject(&rows, misfits, context)?)?
    })
}
