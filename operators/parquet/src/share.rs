//! Some of the file's columns, from its first row group to its last: the work of one thread.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use twoport_core::ReadError;

use crate::decode::Decoder;
use crate::flat::Flat;
use crate::pages::Pages;
use crate::ranges::{Fetcher, Span};
use crate::schema::Column;
use crate::trouble::{Trouble, damaged};

/// A batch has fewer rows than `chunk_size` where it might otherwise pass this.
const BATCH_BYTES: u64 = 32 << 20;

/// Where a column chunk is, and what fetches it.
pub(crate) type Chunk = (Range<u64>, Arc<Span>);

pub(crate) struct Share<'a> {
    pub decoder: &'a Decoder<'a>,
    /// In the file's order.
    pub columns: Vec<&'a Column>,
    /// For each row group, a chunk for each of the columns' leaves.
    pub chunks: Vec<Vec<Chunk>>,
}

impl Share<'_> {
    pub fn run(
        self,
        mut deliver: impl FnMut(Vec<ArrayRef>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let (Self { decoder, columns, chunks }, trouble) = (self, Trouble::default());
        for (number, (group, chunks)) in
            decoder.metadata.row_groups().iter().zip(chunks).enumerate()
        {
            let stated = group.num_rows().unsigned_abs();
            let open = |(leaf, (place, span)): (usize, Chunk)| {
                let fetcher = Fetcher { span, trouble: trouble.clone() };
                let together = decoder.spent.clone();
                Ok((leaf, Pages::new(group.column(leaf), stated, place, fetcher, together)?))
            };
            let leaves = columns.iter().flat_map(|column| column.leaves.clone());
            let pages: BTreeMap<_, _> =
                trouble.call(|| leaves.zip(chunks).map(open).collect::<Result<_>>())?;
            let spent: Vec<_> = pages.values().map(|pages| pages.spent.clone()).collect();
            let mut batches = trouble.call(|| Batches::new(decoder, group, &columns, pages))?;

            let miscounted =
                || damaged(format!("row group {number} does not have its {stated} rows"));
            let mut left = stated;
            // The last batch has no rows, which proves that no column has more.
            loop {
                let (arrays, rows) =
                    (trouble.call(|| batches.next())?, left.min(batches.rows as u64));
                if arrays.iter().any(|array| array.len() as u64 != rows) {
                    return Err(miscounted());
                } else if rows == 0 {
                    break;
                }
                spent.iter().for_each(|spent| spent.clear());
                left -= rows;
                deliver(arrays)?;
            }
        }
        Ok(())
    }
}

/// The rows of one row group.
struct Batches {
    /// How many a batch has.
    rows: usize,
    /// For each column, its decoder, unless it is one of the `others`.
    flat: Vec<Option<Flat>>,
    others: Option<ParquetRecordBatchReader>,
}

impl Batches {
    fn new(
        decoder: &Decoder,
        group: &RowGroupMetaData,
        columns: &[&Column],
        mut pages: BTreeMap<usize, Pages>,
    ) -> Result<Self> {
        let Decoder { metadata, schema, chunk_size, .. } = *decoder;
        let stated = group.num_rows().unsigned_abs().max(1);
        let weight = pages.values().fold(0, |sum, pages| pages.weight.saturating_add(sum));
        let rows = (BATCH_BYTES / (weight / stated).max(8)).clamp(1, stated.min(chunk_size as u64))
            as usize;
        let own = |column: &&Column| {
            let (kind, leaf) = (column.field.data_type(), column.leaves.start);
            let is_taken = Flat::takes(kind, group.column(leaf), &pages[&leaf]);
            is_taken.then(|| pages.remove(&leaf))?.map(|pages| Flat::new(kind, pages))
        };
        let (flat, mut others) = (columns.iter().map(own).collect(), None);
        if !pages.is_empty() {
            let mask = ProjectionMask::leaves(&schema.mended, pages.keys().copied());
            let levels = parquet_to_arrow_field_levels(&schema.mended, mask, Some(&schema.fields))?;
            let group = Group { metadata, group, pages: pages.into() };
            others = Some(ParquetRecordBatchReader::try_new_with_row_groups(
                &levels, &group, rows, None,
            )?);
        }
        Ok(Self { rows, flat, others })
    }

    /// At the end, the arrays are empty.
    fn next(&mut self) -> Result<Vec<ArrayRef>> {
        let others = self.others.as_mut().and_then(Iterator::next).transpose()?;
        let mut others = others.iter().flat_map(|batch| batch.columns()).cloned();
        let array = |flat: &mut Option<Flat>| match flat {
            Some(flat) => flat.take(self.rows),
            None => Ok(others.next().unwrap_or_else(|| Arc::new(NullArray::new(0)))),
        };
        self.flat.iter_mut().map(array).collect()
    }
}

/// One row group as the `parquet` crate reads it. Its usual reader goes by the footer's count of
/// rows, which some writers leave at 0.
struct Group<'a> {
    metadata: &'a ParquetMetaData,
    group: &'a RowGroupMetaData,
    pages: RefCell<BTreeMap<usize, Pages>>,
}

impl RowGroups for Group<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let pages = self.pages.borrow_mut().remove(&leaf);
        let pages = pages.ok_or_else(|| ParquetError::General("a column is missing".into()))?;
        Ok(Box::new(OneChunk(Some(pages))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct OneChunk(Option<Pages>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(|pages| Ok(Box::new(pages) as _))
    }
}

impl PageIterator for OneChunk {}
