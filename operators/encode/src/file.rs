//! Files of one schema.

use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, SchemaRef};
use parquet::errors::ParquetError;
use serde::Deserialize;

use crate::parquet::ParquetWriter;

/// A format whose files hold one table. JSON Lines needs no writer: see [`records`](crate::records).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// UTF-8 with commas and a header.
    Csv,
    /// The Arrow IPC file format.
    Arrow,
    /// Parquet with Snappy.
    Parquet,
}

impl Format {
    /// The usual extension, without its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Arrow => "arrow",
            Self::Parquet => "parquet",
        }
    }
}

/// A batch with as much of its encoding done as needs no writer, and so can be on any thread.
#[doc(hidden)]
pub enum Prepared {
    /// The rows.
    Batch(RecordBatch),
    /// Their schema, and their lines.
    Csv(SchemaRef, Vec<u8>),
}

impl Prepared {
    /// For a writer of `format`, or for none.
    pub fn new(batch: RecordBatch, format: Option<Format>) -> Result<Self, ArrowError> {
        Ok(match format {
            Some(Format::Csv) => Self::Csv(batch.schema(), crate::csv::rows(&batch, false)?),
            _ => Self::Batch(batch),
        })
    }

    /// That of the rows.
    pub fn schema(&self) -> &SchemaRef {
        match self {
            Self::Batch(batch) => batch.schema_ref(),
            Self::Csv(schema, _) => schema,
        }
    }
}

/// Writes batches of one schema to one file. A failure of `W` is an [`ArrowError::IoError`].
pub struct TableWriter<W: Write + Send> {
    schema: SchemaRef,
    writer: Writer<W>,
}

enum Writer<W: Write + Send> {
    Csv(W),
    Arrow(Box<FileWriter<W>>),
    Parquet(Box<ParquetWriter<W>>),
}

impl<W: Write + Send> TableWriter<W> {
    /// Starts a file in `out`.
    pub fn new(format: Format, schema: SchemaRef, mut out: W) -> Result<Self, ArrowError> {
        let writer = match format {
            Format::Csv => {
                out.write_all(&crate::csv::rows(
                    &RecordBatch::new_empty(Arc::clone(&schema)),
                    true,
                )?)?;
                Writer::Csv(out)
            }
            Format::Arrow => Writer::Arrow(FileWriter::try_new(out, &schema)?.into()),
            Format::Parquet => {
                Writer::Parquet(ParquetWriter::new(out, &schema).map_err(from_parquet)?.into())
            }
        };
        Ok(Self { schema, writer })
    }

    /// Sets how many threads may encode Parquet. By default, the caller's alone does.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        if let Writer::Parquet(writer) = &mut self.writer {
            writer.threads = threads;
        }
        self
    }

    /// The schema that it was started with.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Whether `schema` is that one or, for CSV, has its names.
    pub fn takes(&self, schema: &SchemaRef) -> bool {
        let (own, other) = (self.schema.fields(), schema.fields());
        match self.writer {
            Writer::Csv(_) => {
                own.iter().map(|field| field.name()).eq(other.iter().map(|field| field.name()))
            }
            _ => *schema == self.schema,
        }
    }

    /// Appends `batch`.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        self.write_prepared(&Prepared::Batch(batch.clone()))
    }

    /// The same, with part of the work done.
    #[doc(hidden)]
    pub fn write_prepared(&mut self, prepared: &Prepared) -> Result<(), ArrowError> {
        let misfit = |why: &str| Err(ArrowError::SchemaError(why.into()));
        if !self.takes(prepared.schema()) {
            return misfit("one file cannot hold tables with different columns or types");
        }
        match (&mut self.writer, prepared) {
            (Writer::Csv(out), Prepared::Csv(_, rows)) => Ok(out.write_all(rows)?),
            (_, Prepared::Csv(..)) => misfit("these rows were prepared for CSV"),
            (Writer::Csv(out), Prepared::Batch(batch)) => {
                Ok(out.write_all(&crate::csv::rows(batch, false)?)?)
            }
            (Writer::Arrow(writer), Prepared::Batch(batch)) => writer.write(batch),
            (Writer::Parquet(writer), Prepared::Batch(batch)) => {
                writer.write(batch).map_err(from_parquet)
            }
        }
    }

    /// Passes the rows of a CSV file on. The other formats are of no use before their end.
    pub fn flush(&mut self) -> std::io::Result<()> {
        if let Writer::Csv(out) = &mut self.writer { out.flush() } else { Ok(()) }
    }

    /// Completes the file and gives `out` back, not yet flushed.
    pub fn finish(self) -> Result<W, ArrowError> {
        match self.writer {
            Writer::Csv(out) => Ok(out),
            Writer::Arrow(writer) => writer.into_inner(),
            Writer::Parquet(writer) => writer.finish().map_err(from_parquet),
        }
    }
}

fn from_parquet(error: ParquetError) -> ArrowError {
    match error {
        ParquetError::External(error) => match error.downcast::<std::io::Error>() {
            Ok(error) => (*error).into(),
            Err(error) => ArrowError::ExternalError(error),
        },
        error => error.into(),
    }
}
