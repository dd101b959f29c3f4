//! Flat columns of numbers or text that begin with a dictionary, as most writers store most columns.
//!
//! These alone are decoded here. The `parquet` crate takes longer for them: it waits for
//! dictionaries that have left the cache, and makes a call to copy each short text.

mod numbers;
mod runs;
mod texts;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, NullBufferBuilder};
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{Page, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;

use self::runs::{Runs, WIDEST};
use self::texts::Texts;
use crate::levels;
use crate::pages::Pages;
use crate::thrift::malformed;

pub(crate) struct Flat {
    rows: Rows,
    dictionary: Dictionary,
}

enum Dictionary {
    Numbers(DataType, Bytes),
    Texts(Texts),
}

impl Flat {
    /// Whether a top-level column of the type `kind` is for this decoder.
    pub fn takes(kind: &DataType, chunk: &ColumnChunkMetaData, pages: &Pages) -> bool {
        use Encoding::*;
        let is_as_stored = match chunk.column_type() {
            Type::INT32 | Type::FLOAT => kind.primitive_width() == Some(4),
            Type::INT64 | Type::DOUBLE => kind.primitive_width() == Some(8),
            Type::BYTE_ARRAY => *kind == DataType::Utf8,
            _ => false,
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
        #[expect(deprecated)]
        let is_known =
            |used| matches!(used, PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE | BIT_PACKED);
        is_as_stored && begins_well && chunk.encodings().all(is_known)
    }

    /// For a column that it [`takes`](Self::takes).
    pub fn new(kind: &DataType, mut pages: Pages) -> Self {
        let page = pages.ahead.pop_front().expect("the column begins with a dictionary");
        let (entries, count) = (page.buffer(), page.num_values() as usize);
        let dictionary = match kind.primitive_width() {
            Some(width) => {
                Dictionary::Numbers(kind.clone(), entries.slice(..entries.len().min(count * width)))
            }
            None => Dictionary::Texts(Texts::new(entries, count)),
        };
        let values = Values::Plain(Bytes::new());
        Self { rows: Rows { pages, left: 0, presence: None, values }, dictionary }
    }

    /// The next `count` rows, or as many as there are.
    pub fn take(&mut self, count: usize) -> Result<ArrayRef> {
        match &mut self.dictionary {
            Dictionary::Numbers(kind, entries) if kind.primitive_width() == Some(4) => {
                numbers::take::<4>(&mut self.rows, count, kind, entries)
            }
            Dictionary::Numbers(kind, entries) => {
                numbers::take::<8>(&mut self.rows, count, kind, entries)
            }
            Dictionary::Texts(texts) => texts.take(&mut self.rows, count),
        }
    }
}

enum Values {
    Indices(Runs),
    /// A writer goes on without its dictionary once that is full.
    Plain(Bytes),
}

/// The pages after the dictionary.
struct Rows {
    pages: Pages,
    /// The open page: how many rows it has left, which of them have a value, and the values.
    left: usize,
    presence: Option<Runs>,
    values: Values,
}

impl Rows {
    /// Gives each place in `out` its row's value, or `null`, while there are rows. `read` fills a slice
    /// with the next values, which leave the nulls out. The result has a bit for each row.
    fn fill<T: Copy>(
        &mut self,
        out: &mut [T],
        null: T,
        mut read: impl FnMut(&mut Values, &mut [T]) -> Option<()>,
    ) -> Result<NullBufferBuilder> {
        let mut nulls = NullBufferBuilder::new(out.len());
        while nulls.len() < out.len() && self.open()? {
            let rows = self.left.min(out.len() - nulls.len());
            let (out, present) = (&mut out[nulls.len()..][..rows], self.present(rows));
            let present = present.ok_or_else(malformed)?;
            let mut count = rows - present.iter().filter(|&&is_there| !is_there).count();
            self.left -= rows;
            read(&mut self.values, &mut out[..count]).ok_or_else(malformed)?;
            if count == rows {
                nulls.append_n_non_nulls(rows);
                continue;
            }
            // Each value moves to its row, from the last.
            for (row, &is_there) in present.iter().enumerate().rev() {
                count -= usize::from(is_there);
                out[row] = std::hint::select_unpredictable(is_there, out[count], null);
            }
            nulls.append_buffer(&BooleanBuffer::collect_bool(rows, |row| present[row]).into());
        }
        Ok(nulls)
    }

    /// Which of the next `rows` rows have a value. It may be empty if all have.
    fn present(&mut self, rows: usize) -> Option<Vec<bool>> {
        let mut present = Vec::new();
        if let Some(presence) = &mut self.presence
            && !presence.skip_if_all(1, rows)?
        {
            present.resize(rows, false);
            presence.look_up(&[false, true], &mut present)?;
        }
        Some(present)
    }

    /// False after the last row.
    fn open(&mut self) -> Result<bool> {
        while self.left == 0 {
            let Some(page) = self.pages.get_next_page()? else { return Ok(false) };
            let (buffer, count) = (page.buffer(), page.num_values() as usize);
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
