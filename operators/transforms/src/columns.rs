//! Finding a batch's columns by name, and what all transforms do with them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow_schema::{ArrowError, Field, FieldRef, Fields, Schema};
use arrow_select::nullif::nullif;
use twoport_core::{Context, Failure, Invalid, Parsed, Rows, SOURCE, nearest};
use twoport_encode::CellText;

/// The column `path`, or the nested field that its dots lead to. A column that the file lacks fails
/// it, since a typo would otherwise pass for a column of nulls.
pub fn find_column(batch: &RecordBatch, path: &str) -> Result<ArrayRef, Failure> {
    within(batch.schema_ref().fields(), batch.columns(), path)
        .ok_or_else(|| missing(batch.schema_ref().fields(), path))
}

/// The index of the top-level column `name`. Letter case counts only if it has to.
pub(crate) fn position(fields: &Fields, name: &str) -> Option<usize> {
    let loosely =
        || fields.iter().position(|field| field.name().to_lowercase() == name.to_lowercase());
    fields.find(name).map(|(index, _)| index).or_else(loosely)
}

fn within(fields: &Fields, columns: &[ArrayRef], path: &str) -> Option<ArrayRef> {
    position(fields, path).map(|index| columns[index].clone()).or_else(|| {
        path.match_indices('.').find_map(|(dot, _)| {
            let parent = columns[position(fields, &path[..dot])?].as_struct_opt()?;
            let child = within(parent.fields(), parent.columns(), &path[dot + 1..])?;
            under(parent, &child).ok()
        })
    })
}

/// A member of `parent`, null where that is.
pub(crate) fn under(parent: &dyn Array, child: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match parent.nulls() {
        Some(nulls) if child.null_count() < child.len() => {
            nullif(child, &BooleanArray::new(!nulls.inner(), None))
        }
        _ => Ok(child.clone()),
    }
}

pub(crate) fn missing(fields: &Fields, name: &str) -> Failure {
    let names = || fields.iter().map(|field| field.name().as_str());
    let hint = match nearest(name, names()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("its columns begin {:?}", names().take(8).collect::<Vec<_>>()),
    };
    Failure::new("transform", format!("the file has no column `{name}`; {hint}"))
}

/// The values as they are spelled in JSON, without quotes.
pub fn as_text(array: &ArrayRef) -> Result<StringArray, ArrowError> {
    // `7` is the same key and the same text whether or not its file also has a `7.5`.
    let is_floating = array.data_type().is_floating();
    CellText::column_with(array, |cell| {
        cell.strip_suffix(b".0").filter(|_| is_floating).unwrap_or(cell)
    })
}

pub(crate) fn field(name: &str, array: &ArrayRef) -> FieldRef {
    Arc::new(Field::new(name, array.data_type().clone(), true))
}

/// A batch of `rows` rows with the metadata of `like`.
pub(crate) fn batch_of(
    columns: Vec<(FieldRef, ArrayRef)>,
    rows: usize,
    like: &Schema,
) -> Result<RecordBatch, Failure> {
    let is_taken = |(index, (one, _)): &(usize, &(FieldRef, ArrayRef))| {
        one.name() == SOURCE
            || columns[..*index].iter().any(|(other, _)| other.name() == one.name())
    };
    if let Some((_, (field, _))) = columns.iter().enumerate().find(is_taken) {
        return Err(Failure::new(
            "transform",
            format!("there would be two columns called `{}`", field.name()),
        ));
    }
    let (fields, arrays): (Vec<_>, _) = columns.into_iter().unzip();
    let schema = Arc::new(Schema::new_with_metadata(fields, like.metadata().clone()));
    RecordBatch::try_new_with_options(
        schema,
        arrays,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )
    .map_err(|error| Failure::new("transform", error.to_string()))
}

pub(crate) fn columns_of(batch: &RecordBatch) -> Vec<(FieldRef, ArrayRef)> {
    batch.schema_ref().fields().iter().cloned().zip(batch.columns().iter().cloned()).collect()
}

/// A row that cannot go on.
pub(crate) struct Misfit {
    pub row: usize,
    pub column: String,
    pub message: String,
}

impl Misfit {
    /// `value` in `row` of `column` is not what is `expected`.
    pub fn new(row: usize, column: &str, value: &str, expected: &str) -> Self {
        Self {
            row,
            column: column.to_owned(),
            message: format!("column `{column}`: {:?} is not {expected}", format!("{value:.60}")),
        }
    }
}

/// Sends the rows of `misfits` to the invalid port, as the JSON that they are in `rows`. Gives which rows are left.
pub(crate) fn reject(
    rows: &Rows,
    mut misfits: Vec<Misfit>,
    context: &mut Context,
) -> Result<BooleanArray, ArrowError> {
    let mut keeps = vec![true; rows.records.len()];
    misfits.sort_by_key(|misfit| misfit.row);
    misfits.retain(|misfit| std::mem::take(&mut keeps[misfit.row]));
    let rejected = rows.take(&misfits.iter().map(|misfit| misfit.row as u32).collect())?;
    let lines = twoport_encode::records(&Parsed::new(rejected.batch), None)?;
    for ((misfit, line), &record) in
        misfits.into_iter().zip(lines.iter()).zip(rejected.records.values())
    {
        context
            .rejected
            .push((record, Invalid::new("type", misfit.message, line).in_column(misfit.column)));
    }
    Ok(keeps.into())
}
