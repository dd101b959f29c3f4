//! Parquet files, whose columns are encoded side by side.

use std::io::Write;
use std::num::NonZeroUsize;

use arrow_array::{Array, RecordBatch};
use arrow_schema::{FieldRef, SchemaRef};
use arrow_select::concat::concat;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use twoport_core::side_by_side;

/// A row group is held in memory until it is closed.
const ROW_GROUP_BYTES: usize = 12 << 20;
/// Batches are gathered up to this, since a write has a fixed cost for each column and for each thread.
const GATHERED_BYTES: usize = 4 << 20;
/// Batches of fewer rows are joined.
const WORTH_A_WRITE: usize = 1000;
/// One column is one thread's work. Where it is most of a table, threads take whole row groups, with this much each.
const SHARE_BYTES: usize = 8 << 20;
const SHARES: usize = 2;
/// A column whose distinct values take more than this gains little from a dictionary, and pays for it in time.
const DICTIONARY_BYTES: usize = 32 << 10;
/// Even an empty dictionary takes much memory, so a table with more columns than this gets none.
const MOST_DICTIONARIES: usize = 256;

pub(crate) struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    /// Each field, with how many of Parquet's columns it takes.
    fields: Vec<(FieldRef, usize)>,
    /// Those of the open row group, if there is one.
    columns: Vec<ArrowColumnWriter>,
    gathered: Vec<RecordBatch>,
    /// For each field.
    gathered_bytes: Vec<usize>,
    pub threads: NonZeroUsize,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W, schema: &SchemaRef) -> Result<Self> {
        let leaves = ArrowSchemaConverter::new().convert(schema)?;
        let mut fields: Vec<_> = schema.fields().iter().map(|field| (field.clone(), 0)).collect();
        (0..leaves.num_columns()).for_each(|leaf| fields[leaves.get_column_root_idx(leaf)].1 += 1);
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_dictionary_enabled(leaves.num_columns() <= MOST_DICTIONARIES)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .build();
        let writer = ArrowWriter::try_new(out, schema.clone(), Some(properties))?;
        let (file, factory) = writer.into_serialized_writer()?;
        let (columns, gathered) = Default::default();
        Ok(Self {
            file,
            factory,
            fields,
            columns,
            gathered,
            gathered_bytes: vec![0; schema.fields().len()],
            threads: NonZeroUsize::MIN,
        })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        for (sum, column) in self.gathered_bytes.iter_mut().zip(batch.columns()) {
            *sum += column.to_data().get_slice_memory_size().unwrap_or(0)
                + size_of::<arrow_array::StringArray>();
        }
        self.gathered.push(batch.clone());
        let bytes: usize = self.gathered_bytes.iter().sum();
        if self.gathered_bytes.iter().any(|&own| own > bytes / 3 * 2) {
            return if bytes < SHARES * SHARE_BYTES { Ok(()) } else { self.encode_shares() };
        } else if bytes >= GATHERED_BYTES {
            self.encode()?;
            if self.columns.iter().map(ArrowColumnWriter::memory_size).sum::<usize>()
                > ROW_GROUP_BYTES
            {
                self.close_row_group()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        if self.gathered_bytes.iter().sum::<usize>() > GATHERED_BYTES {
            self.encode_shares()?;
        }
        self.encode()?;
        self.close_row_group()?;
        self.file.into_inner()
    }

    /// The batches, and their size.
    fn take_gathered(&mut self) -> (Vec<RecordBatch>, usize) {
        let bytes = self.gathered_bytes.iter_mut().map(std::mem::take).sum();
        (std::mem::take(&mut self.gathered), bytes)
    }

    /// Adds what is gathered to the open row group.
    fn encode(&mut self) -> Result<()> {
        let (batches, bytes) = self.take_gathered();
        if batches.is_empty() {
            return Ok(());
        } else if self.columns.is_empty() {
            self.columns =
                self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        let threads = if bytes < GATHERED_BYTES / 8 { 1 } else { self.threads.get() };
        fill(&mut self.columns, &self.fields, &batches, threads)
    }

    /// Makes up to [`SHARES`] row groups of what is gathered.
    fn encode_shares(&mut self) -> Result<()> {
        self.close_row_group()?;
        let (batches, _) = self.take_gathered();
        let shares = batches.chunks(batches.len().div_ceil(SHARES));
        let jobs = shares
            .zip(self.file.flushed_row_groups().len()..)
            .map(|(batches, number)| Ok((batches, self.factory.create_column_writers(number)?)));
        let (jobs, fields) = (jobs.collect::<Result<_>>()?, &self.fields);
        let groups = side_by_side(jobs, self.threads.get(), |(batches, mut columns)| {
            fill(&mut columns, fields, batches, 1)?;
            columns.into_iter().map(ArrowColumnWriter::close).collect()
        })
        .collect::<Result<Vec<_>>>()?;
        groups.into_iter().try_for_each(|chunks| self.append(chunks))
    }

    fn close_row_group(&mut self) -> Result<()> {
        let columns = std::mem::take(&mut self.columns);
        if columns.is_empty() {
            return Ok(());
        }
        self.append(
            side_by_side(columns, self.threads.get(), ArrowColumnWriter::close)
                .collect::<Result<_>>()?,
        )
    }

    fn append(&mut self, chunks: Vec<ArrowColumnChunk>) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        group.close().map(drop)
    }
}

/// Writes `batches` to the `columns` of a row group.
fn fill(
    mut columns: &mut [ArrowColumnWriter],
    fields: &[(FieldRef, usize)],
    batches: &[RecordBatch],
    threads: usize,
) -> Result<()> {
    let jobs = fields.iter().enumerate().map(|(index, (field, leaves))| {
        (index, field, columns.split_off_mut(..*leaves).expect("each leaf has a writer"))
    });
    let written = side_by_side(jobs.collect(), threads, |(index, field, writers)| {
        let mut pieces: Vec<_> = batches.iter().map(|batch| batch.column(index).clone()).collect();
        if batches[0].num_rows() < WORTH_A_WRITE {
            // Dictionaries may have too many values to be joined.
            let joined = concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>());
            pieces = joined.map_or(pieces, |column| vec![column]);
        }
        pieces.iter().try_for_each(|piece| {
            let leaves = compute_leaves(field, piece)?;
            writers.iter_mut().zip(leaves).try_for_each(|(writer, leaf)| writer.write(&leaf))
        })
    });
    written.collect()
}
