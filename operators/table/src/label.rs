//! A first column that says which sheet or kind a row is of.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

/// `table` with the text column `name` before its own.
pub fn labelled_schema(name: &str, table: &Schema) -> Schema {
    let label = Arc::new(Field::new(name, DataType::Utf8, true));
    Schema::new([label].into_iter().chain(table.fields().iter().cloned()).collect::<Vec<_>>())
}

/// `batch` in its [labelled](labelled_schema) `schema`.
///
/// # Panics
///
/// Unless there is one label for each row.
pub fn labelled(labels: StringArray, batch: &RecordBatch, schema: &SchemaRef) -> RecordBatch {
    let columns = [Arc::new(labels) as ArrayRef].into_iter().chain(batch.columns().iter().cloned());
    RecordBatch::try_new(schema.clone(), columns.collect()).expect("a label for each row")
}
