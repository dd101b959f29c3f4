//! A file's settled columns, and the conversion of its rows.

use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;

use crate::guess::Guess;
use crate::{ColumnType, Grid, column};

/// A cell's text is cut at this many characters in a message.
const QUOTED_CHARACTERS: usize = 60;

/// The outcome of a [`Survey`](crate::Survey).
#[derive(Debug, Clone)]
pub struct Table {
    schema: SchemaRef,
    /// One for each field of the schema.
    columns: Vec<Column>,
    types: Vec<ColumnType>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Column {
    /// Its place in a grid.
    pub index: usize,
    pub kind: ColumnType,
    /// Its type is an earlier guess, under which `007` must not pass for 7.
    pub is_pinned: bool,
}

/// A row with a cell that does not fit its column's type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Misfit {
    /// The row in its grid.
    pub row: usize,
    /// The first column at fault.
    pub column: String,
    /// The column, the cell and what was expected.
    pub message: String,
}

/// A grid's rows, each in one of two places.
#[derive(Debug)]
pub struct Converted {
    /// The rows that fit.
    pub batch: RecordBatch,
    /// The others, in order.
    pub misfits: Vec<Misfit>,
}

impl Table {
    pub(crate) fn new(columns: Vec<(String, Column)>, types: Vec<ColumnType>) -> Self {
        let (fields, columns): (Vec<_>, _) = columns
            .into_iter()
            .map(|(name, column)| (Field::new(name, column.kind.arrow(), true), column))
            .unzip();
        Self { schema: Arc::new(Schema::new(fields)), columns, types }
    }

    /// The schema of every batch.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The type of each column of a grid, for [`Survey::start_from`](crate::Survey::start_from).
    pub fn types(&self) -> &[ColumnType] {
        &self.types
    }

    /// Converts `grid`, one column at a time.
    pub fn convert(&self, grid: &impl Grid) -> Converted {
        let text = grid.text();
        let (mut cells, mut rows, mut misfits) = (Vec::new(), Vec::new(), Vec::new());
        let mut fits = Vec::new();
        let mut arrays = Vec::with_capacity(self.columns.len());
        for (&Column { index, kind, is_pinned }, field) in
            self.columns.iter().zip(self.schema.fields())
        {
            cells.clear();
            grid.column(index, &mut cells);
            arrays.push(column::convert(kind, text, &cells, &mut rows));
            if is_pinned && !Guess::allows(kind, text, &cells) {
                rows.extend(
                    (0..cells.len()).filter(|&row| !Guess::allows(kind, text, &cells[row..=row])),
                );
            }
            for row in rows.drain(..) {
                fits.resize(cells.len(), true);
                if std::mem::take(&mut fits[row]) {
                    misfits.push(Misfit::new(row, field.name(), &text[cells[row].range()], kind));
                }
            }
        }
        let options = RecordBatchOptions::new().with_row_count(Some(cells.len()));
        let mut batch = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
            .expect("each array has its field's type and a value a row");
        if !misfits.is_empty() {
            misfits.sort_unstable_by_key(|misfit| misfit.row);
            batch = filter_record_batch(&batch, &BooleanArray::from(fits))
                .expect("the mask has a bit a row");
        }
        Converted { batch, misfits }
    }
}

impl Misfit {
    fn new(row: usize, column: &str, cell: &str, kind: ColumnType) -> Self {
        let shown: String = cell.chars().take(QUOTED_CHARACTERS).collect();
        let more = if shown.len() < cell.len() { "…" } else { "" };
        let message = format!("column `{column}`: {shown:?}{more} is not {}", kind.expectation());
        Self { row, column: column.to_owned(), message }
    }
}
