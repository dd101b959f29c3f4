//! Batches as Avro messages.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, RecordBatch, StructArray};
use arrow_avro::schema::{FingerprintStrategy, SCHEMA_METADATA_KEY};
use arrow_avro::writer::format::AvroSoeFormat;
use arrow_avro::writer::{Encoder, WriterBuilder};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Fields, Schema, SchemaRef};
use twoport_core::SPARSE;

use super::schema::record;
use crate::{CellText, Lines, VERSION};

/// Writes batches of one schema. Making it takes longer than writing a batch, so keep it.
pub struct AvroWriter {
    given: SchemaRef,
    /// What the columns are converted to.
    fields: Fields,
    name: String,
    schema: String,
    /// With the schema's id that it writes.
    encoder: Option<(u32, Encoder)>,
}

impl AvroWriter {
    /// For rows of `given`, as records called `Row` in `namespace`. Every field may be null, and is so
    /// by default: a later schema may then add or drop columns.
    pub fn new(given: SchemaRef, namespace: &str) -> Result<Self, ArrowError> {
        let (fields, mut schema) = record(given.fields(), namespace)?;
        if given.metadata().contains_key(SPARSE) {
            schema[SPARSE] = true.into();
        }
        schema[VERSION.0] = VERSION.1.into();
        let (name, schema) = (format!("{namespace}.Row"), schema.to_string());
        Ok(Self { given, fields, name, schema, encoder: None })
    }

    /// Whether it was made for these.
    pub fn is_for(&self, given: &SchemaRef, namespace: &str) -> bool {
        self.name.strip_suffix(".Row") == Some(namespace) && self.given == *given
    }

    /// The record's full name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// As JSON.
    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// A message for each row: a zero byte, `id`, and the record.
    pub fn messages(&mut self, batch: &RecordBatch, id: u32) -> Result<Lines, ArrowError> {
        // One that has failed may hold part of a batch, and is not put back.
        let mut encoder = match self.encoder.take() {
            Some((own, encoder)) if own == id => encoder,
            _ => {
                let metadata = [(SCHEMA_METADATA_KEY.to_owned(), self.schema.clone())];
                WriterBuilder::new(Schema::new(self.fields.clone()).with_metadata(metadata))
                    .with_fingerprint_strategy(FingerprintStrategy::Id(id))
                    .build_encoder::<AvroSoeFormat>()?
            }
        };
        encoder.encode(&members(&batch.clone().into(), &self.fields)?.into())?;
        let rows = encoder.flush();
        self.encoder = Some((id, encoder));
        let mut lines = Lines::with_capacity(rows.bytes().len() + batch.num_rows());
        rows.offsets().windows(2).for_each(|ends| lines.push(&rows.bytes()[ends[0]..ends[1]]));
        Ok(lines)
    }
}

fn members(rows: &StructArray, fields: &Fields) -> Result<StructArray, ArrowError> {
    let columns = rows.columns().iter().zip(fields);
    let columns = columns.map(|(column, field)| converted(column, field.data_type()));
    let (columns, nulls) = (columns.collect::<Result<_, _>>()?, rows.nulls().cloned());
    StructArray::try_new_with_length(fields.clone(), columns, nulls, rows.len())
}

/// `to` is the type that the schema has for that of `array`.
fn converted(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    use DataType as T;
    let options = CastOptions { safe: false, ..Default::default() };
    let strictly = |to: &T| cast_with_options(array, to, &options);
    let entries = || Arc::new(array.as_map().entries().clone()) as ArrayRef;
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), to) {
        (from, to) if from == to => array.clone(),
        (T::Dictionary(_, values), _) => converted(&strictly(values)?, to)?,
        (T::LargeList(item) | T::FixedSizeList(item, _), _) => {
            converted(&strictly(&T::List(item.clone()))?, to)?
        }
        (T::Struct(_), T::Struct(fields)) => Arc::new(members(array.as_struct(), fields)?),
        (T::List(_), T::List(item)) => {
            let lists = array.as_list::<i32>();
            let items = converted(lists.values(), item.data_type())?;
            Arc::new(ListArray::try_new(item.clone(), lists.offsets().clone(), items, nulls)?)
        }
        (T::Map(..), T::List(pair)) => {
            let (offsets, pairs) =
                (array.as_map().offsets(), converted(&entries(), pair.data_type())?);
            Arc::new(ListArray::try_new(pair.clone(), offsets.clone(), pairs, nulls)?)
        }
        (T::Map(..), T::Map(pair, _)) => {
            let (offsets, pairs) =
                (array.as_map().offsets(), converted(&entries(), pair.data_type())?);
            let pairs = pairs.as_struct().clone();
            Arc::new(MapArray::try_new(pair.clone(), offsets.clone(), pairs, nulls, false)?)
        }
        (_, T::Utf8) => Arc::new(CellText::column(array)?),
        _ => strictly(to)?,
    })
}
