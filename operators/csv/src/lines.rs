//! Physical lines, which take no notice of quotes.

use std::io::{BufRead, Seek, SeekFrom};

use memchr::{memchr_iter, memchr2, memrchr2};
use twoport_core::{ReadError, Source};

/// The start of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Position {
    pub offset: u64,
    /// From 1.
    pub line: u64,
}

/// The line breaks in `text`.
pub(crate) fn count(text: &[u8]) -> u64 {
    let lone_crs = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n')).count();
    (memchr_iter(b'\n', text).count() + lone_crs) as u64
}

/// The start of the line after the break at `end`.
#[inline]
pub(crate) fn after(text: &[u8], end: usize) -> usize {
    end + 1 + usize::from(text[end..].starts_with(b"\r\n"))
}

/// The break that ends the line on which `from` lies.
pub(crate) fn end(text: &[u8], from: usize) -> Option<usize> {
    memchr2(b'\n', b'\r', &text[from..]).map(|length| from + length)
}

/// The length of `text` up to its last break that follows an even number of quotes.
pub(crate) fn likely_records(text: &[u8], quote: Option<u8>) -> Option<usize> {
    let is_odd = |text| quote.is_some_and(|quote| memchr_iter(quote, text).count() % 2 == 1);
    let (mut end, mut is_open) = (text.len(), is_odd(text));
    loop {
        let last = memrchr2(b'\n', b'\r', &text[..end])?;
        (is_open, end) = (is_open ^ is_odd(&text[last..end]), last);
        if !is_open {
            return Some(last + 1);
        }
    }
}

/// Passes over `count` lines of any length. Also returns the offset of the last one's break, if it has one.
pub(crate) fn skip(
    source: &Source,
    mut at: Position,
    count: u64,
) -> Result<(Position, Option<u64>), ReadError> {
    if count == 0 {
        return Ok((at, None));
    }
    let mut cursor = source.cursor();
    cursor.seek(SeekFrom::Start(at.offset))?;
    let (last_line, mut last_break) = (at.line.saturating_add(count), None);
    while at.line < last_line {
        let buffer = cursor.fill_buf()?;
        if buffer.is_empty() {
            return Ok((at, None));
        }
        let found = end(buffer, 0).map(|length| (length, buffer[length]));
        let taken = found.map_or(buffer.len(), |(length, _)| length + 1);
        cursor.consume(taken);
        at.offset += taken as u64;
        if let Some((_, byte)) = found {
            (last_break, at.line) = (Some(at.offset - 1), at.line + 1);
            if byte == b'\r' && cursor.fill_buf()?.starts_with(b"\n") {
                cursor.consume(1);
                at.offset += 1;
            }
        }
    }
    Ok((at, last_break))
}

/// Where the last `count` lines start.
pub(crate) fn start_of_last(source: &Source, mut count: u64) -> Result<u64, ReadError> {
    let (mut end, mut following) = (source.len(), None);
    let mut piece = vec![0; 16 << 10];
    while count > 0 && end > 0 {
        let start = end.saturating_sub(piece.len() as u64);
        let piece = &mut piece[..(end - start) as usize];
        source.read_at(piece, start)?;
        for (at, &byte) in piece.iter().enumerate().rev() {
            // A line starts after each break that is not the file's last byte.
            let is_break = byte == b'\n' || (byte == b'\r' && following != Some(b'\n'));
            count -= u64::from(following.replace(byte).is_some() && is_break);
            if count == 0 {
                return Ok(start + at as u64 + 1);
            }
        }
        end = start;
    }
    Ok(end)
}
