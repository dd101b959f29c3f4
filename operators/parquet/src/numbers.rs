//! Flat columns of numbers with a dictionary, as most writers store most numbers.
//!
//! This is the one kind of column that is decoded here. A wide table of them takes the `parquet`
//! crate twice as long, most of it spent waiting for dictionaries that have left the cache.

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, MutableBuffer, NullBufferBuilder};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytes::{Buf, Bytes};
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;

use crate::levels;
use crate::pages::Pages;
use crate::runs::{Runs, WIDEST};
use crate::thrift::malformed;

const CACHE_LINE: usize = 64;

enum Values {
    Indices(Runs),
    /// A writer goes on without its dictionary once that is full.
    Plain(Bytes),
}

pub(crate) struct Numbers {
    pages: Pages,
    kind: DataType,
    dictionary: Bytes,
    /// The open page: how many rows it has left, which of them have a value, and the values.
    left: usize,
    presence: Option<Runs>,
    values: Values,
}

impl Numbers {
    /// Whether a top-level column of the type `kind` is for this decoder.
    pub fn takes(kind: &DataType, chunk: &ColumnChunkMetaData, pages: &Pages) -> bool {
        use Encoding::*;
        let width = match chunk.column_type() {
            Type::INT32 | Type::FLOAT => 4,
            Type::INT64 | Type::DOUBLE => 8,
            _ => return false,
        };
        let is_required = chunk.column_descr().max_def_level() == 0;
        let begins_well = match (pages.ahead.front(), pages.ahead.get(1)) {
            (Some(Page::DictionaryPage { encoding: PLAIN | PLAIN_DICTIONARY, .. }), Some(next)) => {
                is_required
                    || matches!(
                        next,
                        Page::DataPage { def_level_encoding: RLE, .. } | Page::DataPageV2 { .. }
                    )
            }
            _ => false,
        };
        begins_well
            && kind.primitive_width() == Some(width)
            && !chunk
                .encodings()
                .any(|used| matches!(used, DELTA_BINARY_PACKED | BYTE_STREAM_SPLIT))
    }

    pub fn new(kind: DataType, pages: Pages) -> Self {
        let (dictionary, values) = (Bytes::new(), Values::Plain(Bytes::new()));
        Self { pages, kind, dictionary, left: 0, presence: None, values }
    }

    /// The next `rows` rows, or as many as there are.
    pub fn take(&mut self, rows: usize) -> Result<ArrayRef> {
        if self.kind.primitive_width() == Some(4) {
            self.take_of::<4>(rows)
        } else {
            self.take_of::<8>(rows)
        }
    }

    fn take_of<const N: usize>(&mut self, rows: usize) -> Result<ArrayRef> {
        let (mut buffer, mut nulls) =
            (MutableBuffer::from_len_zeroed(rows * N), NullBufferBuilder::new(rows));
        // The dictionary comes back into the cache much sooner if it is read in order than by leaps.
        if self.dictionary.len() / CACHE_LINE < rows {
            std::hint::black_box(
                self.dictionary.iter().step_by(CACHE_LINE).fold(0, |all, byte| all ^ byte),
            );
        }
        while nulls.len() < rows && self.open(N)? {
            let out = &mut buffer.as_chunks_mut::<N>().0[nulls.len()..];
            let count = self.left.min(out.len());
            self.left -= count;
            self.fill(&mut out[..count], &mut nulls).ok_or_else(malformed)?;
        }
        let data = ArrayData::builder(self.kind.clone()).len(nulls.len()).add_buffer(buffer.into());
        Ok(make_array(data.nulls(nulls.finish()).build()?))
    }

    fn fill<const N: usize>(
        &mut self,
        out: &mut [[u8; N]],
        nulls: &mut NullBufferBuilder,
    ) -> Option<()> {
        let mut present = Vec::new();
        if let Some(presence) = &mut self.presence
            && !presence.skip_if_all(1, out.len())?
        {
            present.resize(out.len(), false);
            presence.look_up(&[false, true], &mut present)?;
        }
        let mut count = out.len() - present.iter().filter(|&&is_there| !is_there).count();
        match &mut self.values {
            Values::Indices(runs) => {
                runs.look_up(self.dictionary.as_chunks().0, &mut out[..count])?
            }
            Values::Plain(bytes) => {
                bytes.try_copy_to_slice(out[..count].as_flattened_mut()).ok()?
            }
        }
        if count == out.len() {
            nulls.append_n_non_nulls(count);
            return Some(());
        }
        // Each value moves to its row, from the last. A null's place may keep any value.
        for (row, &is_there) in present.iter().enumerate().rev() {
            count -= usize::from(is_there);
            out[row] = out[count];
        }
        nulls.append_buffer(&BooleanBuffer::collect_bool(out.len(), |row| present[row]).into());
        Some(())
    }

    /// False after the last row.
    fn open(&mut self, width: usize) -> Result<bool> {
        while self.left == 0 {
            let Some(page) = self.pages.get_next_page()? else { return Ok(false) };
            let (buffer, count) = (page.buffer(), page.num_values() as usize);
            if page.is_dictionary_page() {
                self.dictionary = buffer.slice(..buffer.len().min(count * width));
                continue;
            }
            let (presence, values) =
                levels::split(&page, &self.pages.column).ok_or_else(malformed)?;
            let is_optional = self.pages.column.max_def_level() > 0;
            (self.left, self.presence) =
                (count, is_optional.then(|| Runs::new(buffer.slice_ref(presence), 1)));
            self.values = match (page.encoding(), values) {
                // A page of nulls alone may have nothing after its levels.
                (Encoding::PLAIN, _) | (_, []) => Values::Plain(buffer.slice_ref(values)),
                (
                    Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY,
                    [width @ 0..=WIDEST, runs @ ..],
                ) => Values::Indices(Runs::new(buffer.slice_ref(runs), *width)),
                _ => return Err(malformed().into()),
            };
        }
        Ok(true)
    }
}
