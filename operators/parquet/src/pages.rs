//! One column chunk's pages, each checked before the `parquet` crate allocates by what it claims.

use std::collections::VecDeque;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parquet::basic::{Compression, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;
use twoport_core::ReadError;
use twoport_core::columns::Contents;

use crate::delta;
use crate::ranges::Fetcher;
use crate::thrift::{I32, Thrift, malformed};
use crate::trouble::damaged;

/// The bytes that one column's pages may unpack to within one batch.
const MOST_BYTES: u64 = 1 << 30;
/// Those of all columns together, or so many times the file's size if that is more.
const MOST_TOGETHER: u64 = 2 << 30;
const MOST_RATIO: u64 = 200;
/// A stream is first given room for this many times its bytes.
const USUAL_RATIO: u64 = 32;
/// What a value's levels and offset take.
const OVERHEAD: u64 = 8;
/// Early versions of parquet-mr left a dictionary's header out of the chunk's length.
const SLACK: u64 = 100;

/// Where a chunk lies in a file of `length` bytes, or a little more.
pub(crate) fn place(chunk: &ColumnChunkMetaData, length: u64) -> Result<Range<u64>, ReadError> {
    if let Some(path) = chunk.file_path() {
        let message = format!("this file only describes others, such as {path:?}; read those");
        return Err(ReadError::file("unsupported", message));
    }
    // Some writers say 0 for a page that is not there.
    let offsets = [chunk.dictionary_page_offset(), Some(chunk.data_page_offset())];
    let start =
        offsets.into_iter().flatten().filter(|&offset| offset > 0).min().unwrap_or(0) as u64;
    match u64::try_from(chunk.compressed_size()) {
        Ok(size) if start + size <= length => Ok(start..length.min(start + size + SLACK)),
        _ => Err(damaged(format!("column {} lies outside the file", chunk.column_path()))),
    }
}

/// The bytes that a column's pages have taken since the last batch.
pub(crate) struct Spent {
    own: AtomicU64,
    together: Arc<AtomicU64>,
}

impl Drop for Spent {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Spent {
    /// Whoever takes the batches calls this after each.
    pub fn clear(&self) {
        self.together.fetch_sub(self.own.swap(0, Relaxed), Relaxed);
    }
}

pub(crate) struct Pages {
    pages: SerializedPageReader<Fetcher>,
    fetcher: Arc<Fetcher>,
    pub column: ColumnDescPtr,
    codec: Compression,
    /// A codec that the crate would unpack without a bound, and that is therefore done here.
    stream: Option<Compression>,
    /// From the next header to the chunk's stated end. Writers get either that or the count wrong.
    unread: Range<u64>,
    values_left: i64,
    /// Pages that were read ahead: at first the dictionary, if there is one, and the page after it.
    pub ahead: VecDeque<Page>,
    pub spent: Arc<Spent>,
    /// Roughly what the chunk takes once it is decoded.
    pub weight: u64,
}

impl Pages {
    pub fn new(
        chunk: &ColumnChunkMetaData,
        rows: u64,
        place: Range<u64>,
        fetcher: Fetcher,
        together: Arc<AtomicU64>,
    ) -> Result<Self> {
        let stream = Some(chunk.compression())
            .filter(|codec| matches!(codec, Compression::GZIP(_) | Compression::BROTLI(_)));
        let mended = (chunk.clone().into_builder())
            .set_compression(stream.map_or(chunk.compression(), |_| Compression::UNCOMPRESSED))
            .set_dictionary_page_offset(None)
            .set_data_page_offset(place.start as i64)
            .set_total_compressed_size((place.end - place.start) as i64)
            .build()?;
        let fetcher = Arc::new(fetcher);
        let mut pages = Self {
            pages: SerializedPageReader::new(fetcher.clone(), &mended, 0, None)?,
            fetcher,
            column: chunk.column_descr_ptr(),
            codec: chunk.compression(),
            stream,
            unread: place.start..place.start + chunk.compressed_size().unsigned_abs(),
            values_left: chunk.num_values(),
            ahead: VecDeque::new(),
            spent: Arc::new(Spent { own: AtomicU64::new(0), together }),
            weight: 0,
        };
        pages.spend(pages.width())?;
        if pages.read_ahead()?.is_some_and(Page::is_dictionary_page) {
            pages.read_ahead()?;
        }
        let widest = match (pages.ahead.front(), chunk.column_type()) {
            (Some(Page::DictionaryPage { buf, .. }), Type::BYTE_ARRAY) => {
                longest_entry(buf) + OVERHEAD
            }
            _ => pages.width(),
        };
        // Every row has a value or a null, whatever the chunk claims.
        let values = chunk.num_values().unsigned_abs().max(rows).saturating_mul(widest);
        pages.weight = values.max(chunk.uncompressed_size().unsigned_abs());
        Ok(pages)
    }

    /// What a value takes even if it is null.
    fn width(&self) -> u64 {
        match self.column.physical_type() {
            Type::FIXED_LEN_BYTE_ARRAY => self.column.type_length().unsigned_abs().into(),
            _ => 8,
        }
    }

    fn spend(&self, bytes: u64) -> Result<()> {
        let bytes = bytes.min(MOST_BYTES + 1);
        let [own, together] = [&self.spent.own, &self.spent.together]
            .map(|spent| spent.fetch_add(bytes, Relaxed) + bytes);
        let most = MOST_TOGETHER.max(self.fetcher.len().saturating_mul(MOST_RATIO));
        let what = if own > MOST_BYTES {
            format!("column {} unpacks to more than {MOST_BYTES}", self.column.path())
        } else if together > most {
            format!("the columns together unpack to more than {most}")
        } else {
            return Ok(());
        };
        let message = format!(
            "{what} bytes in one batch; unless the file is damaged, a lower `chunk_size` or fewer \
             `column_names` may help"
        );
        Err(self.fetcher.trouble.keep(ReadError::file("too_large", message)))
    }

    fn read_ahead(&mut self) -> Result<Option<&Page>> {
        if self.values_left <= 0 || self.unread.is_empty() {
            return Ok(None);
        }
        let size = self.check_header()?;
        let Some(mut page) = self.pages.get_next_page()? else { return Ok(None) };
        if let Some(codec) = self.stream {
            unpack(&mut page, codec, size)?;
        }
        let values = u64::from(page.num_values());
        // An entry takes a bit at least.
        if page.is_dictionary_page() && values > 8 * page.buffer().len() as u64 + 1 {
            return Err(malformed().into());
        }
        // A batch takes only its own rows of a flat column, but a list may hold any number of values.
        if page.is_dictionary_page() || self.column.max_rep_level() > 0 {
            self.spend(values * (self.width() + OVERHEAD))?;
        }
        if page.is_data_page() {
            self.spend(4 * delta::lengths(&page, &self.column)?)?;
            self.values_left -= values as i64;
        }
        self.ahead.push_back(page);
        Ok(self.ahead.back())
    }

    /// Passes over the page that the crate will give next, and says what it unpacks to.
    fn check_header(&mut self) -> Result<u64> {
        const INDEX_PAGE: u64 = 1;
        loop {
            let mut header = Thrift(self.fetcher.get_read(self.unread.start)?);
            let mut fields = [0; 3];
            header.fields(|header, id, kind| match (id, kind) {
                (1..=3, I32) => header.count().map(|count| fields[id as usize - 1] = count),
                (1..=3, _) => Err(malformed()),
                _ => header.skip(kind),
            })?;
            let [kind, unpacked, packed] = fields;
            self.unread.start = header.0.position.saturating_add(packed);
            if kind != INDEX_PAGE {
                self.spend(unpacked.max(packed))?;
                let is_possible = unpacked <= most_unpacked(self.codec, packed);
                return if is_possible { Ok(unpacked) } else { Err(malformed().into()) };
            }
        }
    }
}

/// More than `packed` bytes can give, for the codecs whose room the crate sets aside at once.
fn most_unpacked(codec: Compression, packed: u64) -> u64 {
    let ratio = match codec {
        Compression::SNAPPY => 32,
        Compression::LZ4 | Compression::LZ4_RAW => 256,
        Compression::ZSTD(_) => 1 << 16,
        _ => return u64::MAX,
    };
    (packed + 1) * ratio
}

fn unpack(page: &mut Page, codec: Compression, size: u64) -> Result<()> {
    let (buffer, levels) = match page {
        Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
        }
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
    };
    let (levels, packed) = buffer.split_at_checked(levels).ok_or_else(malformed)?;
    let mut whole = Vec::with_capacity(size.min(USUAL_RATIO * packed.len() as u64) as usize + 1);
    whole.extend_from_slice(levels);
    if size > levels.len() as u64 {
        let stream: &mut dyn Read = match codec {
            Compression::GZIP(_) => &mut flate2::bufread::MultiGzDecoder::new(packed),
            _ => &mut brotli::Decompressor::new(packed, 64 << 10),
        };
        stream.take(size + 1 - levels.len() as u64).read_to_end(&mut whole)?;
    }
    if whole.len() as u64 != size {
        return Err(parquet::errors::ParquetError::General("a page has the wrong size".into()));
    }
    *buffer = whole.into();
    Ok(())
}

/// Any row may hold the longest of a dictionary's entries, though the file has it only once.
fn longest_entry(mut entries: &[u8]) -> u64 {
    let lengths = std::iter::from_fn(|| next_text(&mut entries)).map(|entry| entry.exact().len());
    lengths.max().unwrap_or(0) as u64
}

/// Takes a length off `rest`, and so many bytes.
#[inline(always)]
pub(crate) fn next_text<'a>(rest: &mut &'a [u8]) -> Option<Contents<'a>> {
    let (length, after) = rest.split_first_chunk()?;
    let length = u32::from_le_bytes(*length) as usize;
    *rest = after.get(length..)?;
    Some(Contents::from(after).part(0, length))
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.peek_next_page()?;
        Ok(self.ahead.pop_front())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        if self.ahead.is_empty() {
            self.read_ahead()?;
        }
        Ok(self.ahead.front().map(|page| PageMetadata {
            // Some writers let a row run on into the next page, whatever its version.
            num_rows: None,
            num_levels: page.is_data_page().then(|| page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
