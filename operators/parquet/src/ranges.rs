//! Column chunks fetched in ranges: few and large ones where each is a request to a store.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::{Buf, Bytes};
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};
use twoport_core::{ReadError, Source};

use crate::trouble::{Trouble, damaged};

const LARGEST_REQUEST: u64 = 8 << 20;
const SMALLEST_WINDOW: u64 = 256 << 10;
/// What all columns together hold of the file, unless they are very many.
const ALL_WINDOWS: u64 = 64 << 20;
/// Fetching this many bytes that nobody wants is cheaper than another request.
const WIDEST_GAP: u64 = 256 << 10;

/// Neighbouring small chunks, fetched at once, or one large chunk, fetched a window at a time.
pub(crate) struct Span {
    source: Source,
    range: Range<u64>,
    window: u64,
    /// Where the bytes start, and the bytes.
    held: Mutex<(u64, Bytes)>,
}

/// A span for each of `chunks`, of which `at_once` are read side by side. Its bytes are fetched when
/// they are first needed, and freed with its last chunk.
pub(crate) fn plan(source: &Source, chunks: &[Range<u64>], at_once: usize) -> Vec<Arc<Span>> {
    // Small buffers are used again while they are still in the cache.
    let largest = if source.is_near() { SMALLEST_WINDOW } else { LARGEST_REQUEST };
    let window = (ALL_WINDOWS / at_once.max(1) as u64).clamp(SMALLEST_WINDOW, largest);
    let is_small = |chunk: &Range<u64>| chunk.end - chunk.start <= window;
    let mut order: Vec<usize> = (0..chunks.len()).collect();
    order.sort_by_key(|&index| chunks[index].start);
    let (mut spans, mut span_of) = (Vec::<(Range<u64>, bool)>::new(), vec![0; chunks.len()]);
    for index in order {
        let chunk = &chunks[index];
        match spans.last_mut() {
            Some((last, true))
                if is_small(chunk)
                    && chunk.start <= last.end + WIDEST_GAP
                    && chunk.end - last.start <= largest =>
            {
                last.end = last.end.max(chunk.end);
            }
            _ => spans.push((chunk.clone(), is_small(chunk))),
        }
        span_of[index] = spans.len() - 1;
    }
    let span = |(range, is_whole): (Range<u64>, bool)| {
        let window = if is_whole { largest } else { window };
        Arc::new(Span { source: source.clone(), range, window, held: Mutex::default() })
    };
    let spans: Vec<_> = spans.into_iter().map(span).collect();
    span_of.into_iter().map(|index| spans[index].clone()).collect()
}

impl Span {
    /// At least `length` bytes from `start`.
    fn at_least(&self, start: u64, length: u64) -> Result<Bytes, ReadError> {
        let end = start.saturating_add(length);
        if start < self.range.start || end > self.range.end {
            return Err(damaged("a page lies outside its column"));
        }
        let (at, held) = &mut *self.held.lock().unwrap_or_else(PoisonError::into_inner);
        if start < *at || end > *at + held.len() as u64 {
            let is_whole = self.range.end - self.range.start <= self.window;
            let first = if is_whole { self.range.start } else { start };
            let kept = first.checked_sub(*at).and_then(|skip| held.get(skip as usize..));
            let kept = kept.unwrap_or_default();
            let last = (first + self.window).clamp(end, self.range.end);
            let mut bytes = vec![0; (last - first) as usize];
            bytes[..kept.len()].copy_from_slice(kept);
            self.source.read_at(&mut bytes[kept.len()..], first + kept.len() as u64)?;
            (*at, *held) = (first, bytes.into());
        }
        Ok(held.slice((start - *at) as usize..))
    }
}

/// A span as the `parquet` crate reads it.
#[derive(Clone)]
pub(crate) struct Fetcher {
    pub span: Arc<Span>,
    pub trouble: Trouble,
}

impl Fetcher {
    fn at_least(&self, start: u64, length: u64) -> Result<Bytes> {
        self.span.at_least(start, length).map_err(|error| self.trouble.keep(error))
    }
}

impl Length for Fetcher {
    fn len(&self) -> u64 {
        self.span.source.len()
    }
}

impl ChunkReader for Fetcher {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor> {
        Ok(Cursor { fetcher: self.clone(), position: start, ahead: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.at_least(start, length as u64)?.slice(..length))
    }
}

pub(crate) struct Cursor {
    fetcher: Fetcher,
    pub position: u64,
    ahead: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ahead.is_empty() {
            self.ahead = self.fetcher.at_least(self.position, 1)?;
        }
        let count = buffer.len().min(self.ahead.len());
        self.ahead.copy_to_slice(&mut buffer[..count]);
        self.position += count as u64;
        Ok(count)
    }
}
