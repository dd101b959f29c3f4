//! Cuts a file into blocks of whole records, and decides which records are malformed.
//!
//! After a record that breaks the rules of quoting, only its first physical line is given up, so a
//! stray quote cannot swallow the rows below it.

use std::cmp::Ordering;

use twoport_core::{ReadError, Source};

use crate::block::{Bad, Block, Row};
use crate::dialect::Dialect;
use crate::fault::Fault;
use crate::index::Index;
use crate::kinds::Kinds;
use crate::lines::{self, Position};

/// How many fields a row must have.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Shape {
    pub columns: usize,
    /// A row with this many fields or more, but fewer than `columns`, is padded.
    pub fewest: usize,
    /// Rows end in a separator, so a short row that does too has lost a field.
    pub is_terminated: bool,
    /// A row that is just like the header is no row.
    pub drops_header: bool,
    /// A short row that has an escaped separator is not padded.
    pub doubts_escapes: bool,
}

#[derive(Clone)]
pub(crate) struct Splitter<'a> {
    source: &'a Source,
    dialect: &'a Dialect,
    /// Without one, every well-formed record is a row, blank ones too.
    shape: Option<Shape>,
    /// Where there are kinds, each has a shape of its own.
    kinds: Option<&'a Kinds>,
    /// The header's text, if there is one.
    header: &'a [u8],
    block_size: usize,
    next: Position,
    /// Up to this offset, a quote that is open at the end of a line is known not to close. This
    /// keeps a file full of such lines from being searched once for each.
    doomed: u64,
    /// Some record has run into the end of the file.
    unfinished: bool,
}

/// One block's share of a [`Splitter`], so that another thread can split it.
pub(crate) struct Cut<'a> {
    /// Its lines count from the block's start.
    splitter: Splitter<'a>,
    /// Where the block was guessed to end. `None` if it is split already.
    guess: Option<u64>,
}

impl Cut<'_> {
    pub fn split(&mut self, block: &mut Block) -> Result<(), ReadError> {
        self.guess.map_or(Ok(()), |_| self.splitter.split_loaded(block))
    }
}

/// How much of a block's text its records cover.
#[derive(Default)]
struct Covered {
    bytes: usize,
    lines: u64,
}

impl<'a> Splitter<'a> {
    pub fn new(
        source: &'a Source,
        dialect: &'a Dialect,
        shape: Option<Shape>,
        from: Position,
        block_size: usize,
    ) -> Self {
        Self {
            source,
            dialect,
            shape,
            kinds: None,
            header: &[],
            block_size,
            next: from,
            doomed: 0,
            unfinished: false,
        }
    }

    pub fn with_kinds(self, kinds: Option<&'a Kinds>) -> Self {
        Self { kinds, ..self }
    }

    pub fn with_header(self, header: &'a [u8]) -> Self {
        Self { header, ..self }
    }

    /// The start of what no block has covered yet.
    pub fn position(&self) -> Position {
        self.next
    }

    /// Whether what is left would fit `count` blocks.
    pub fn is_within(&self, count: usize) -> bool {
        self.left() <= (count * self.block_size) as u64
    }

    /// Fills `block` with the next records, at least one. False at the end of the file.
    pub fn next(&mut self, block: &mut Block) -> Result<bool, ReadError> {
        let has_more = self.left() > 0;
        if has_more {
            self.load(block, self.block_size)?;
            self.split_loaded(block)?;
        }
        Ok(has_more)
    }

    /// As [`next`](Self::next), but with `guesses` it goes on from where the block's last record is
    /// likely to end, and leaves the splitting to the cut.
    pub fn cut(&mut self, block: &mut Block, guesses: bool) -> Result<Option<Cut<'a>>, ReadError> {
        if self.left() == 0 {
            return Ok(None);
        }
        self.next.line = 0;
        self.load(block, self.block_size)?;
        let length = guesses.then(|| lines::likely_records(&block.text, self.dialect.quote));
        let guess = length.flatten().map(|length| self.next.offset + length as u64);
        if guess.is_none() {
            self.split_loaded(block)?;
        }
        let splitter = self.clone();
        self.next.offset = guess.unwrap_or(self.next.offset);
        Ok(Some(Cut { splitter, guess }))
    }

    /// Goes on behind the block of `cut`, which began where this is and has been split. False if the
    /// next cut began elsewhere, or lacked something that this block has shown.
    pub fn pass(&mut self, Cut { mut splitter, guess }: Cut<'a>) -> bool {
        splitter.next.line += self.next.line;
        *self = splitter;
        guess.is_none_or(|end| self.next.offset == end && self.doomed <= end && !self.unfinished)
    }

    fn left(&self) -> u64 {
        self.source.len() - self.next.offset
    }

    fn largest_block(&self) -> usize {
        self.dialect.record_limit + "\r\n".len()
    }

    fn load(&self, block: &mut Block, size: usize) -> Result<(), ReadError> {
        let size = size.min(self.largest_block()) as u64;
        block.text.resize(self.left().min(size) as usize, 0);
        self.source.read_at(&mut block.text, self.next.offset)?;
        // A CR at the edge may be half of a CRLF.
        if self.left() > size && block.text.ends_with(b"\r") {
            block.text.pop();
        }
        Ok(())
    }

    /// It loads more if no record ends within the block's text.
    fn split_loaded(&mut self, block: &mut Block) -> Result<(), ReadError> {
        let (left, largest) = (self.left(), self.largest_block());
        let mut size = self.block_size.min(largest);
        let covered = loop {
            let covered = self.split(block, false);
            if covered.bytes > 0 {
                break covered;
            } else if left <= size as u64 {
                self.unfinished = true;
                block.text.push(if block.text.ends_with(b"\r") { b'\r' } else { b'\n' });
                break self.split(block, true);
            } else if size == largest {
                break self.give_up(block)?;
            }
            size = (4 * size).min(largest);
            self.load(block, size)?;
        };
        block.text.truncate(covered.bytes);
        block.index.ends.cut_at(covered.bytes);
        block.index.drops.cut_at(covered.bytes);
        (block.offset, block.unfinished) = (self.next.offset, self.unfinished);
        self.next.offset += left.min(covered.bytes as u64);
        self.next.line += covered.lines;
        Ok(())
    }

    /// Lists the whole records at the start of the block's text. If `closed`, the text is the rest
    /// of the file and one line break that is not the file's, and all of it is taken.
    fn split(&mut self, block: &mut Block, closed: bool) -> Covered {
        block.clear();
        let file_end = block.text.len() - usize::from(closed);
        let mut from = 0;
        loop {
            let first = block.index.ends.len();
            let doomed = self.doomed.saturating_sub(self.next.offset) as usize;
            let scanned = block.index.scan(self.dialect, &block.text, from, doomed);
            let is_one_scan = from == 0 && scanned.fault.is_none();
            let runaway = self.take_records(block, first, &mut from, file_end);
            // Quotes mean nothing in a comment, so the scan starts again below one that has any.
            let is_comment = self.dialect.is_comment(&block.text[from..]);
            let is_open = is_comment || (closed && from < file_end);
            let fault_at = runaway.or(scanned.fault).or(is_open.then_some(file_end));
            let Some((fault_at, line_end)) =
                fault_at.and_then(|at| Some((at, lines::end(&block.text, from)?)))
            else {
                let lines = match is_one_scan && self.dialect.escape.is_none() {
                    true => {
                        block.index.records.len() as u64 + scanned.inner_breaks
                            - lines::count(&block.text[from..])
                    }
                    false => lines::count(&block.text[..from]),
                };
                return Covered { bytes: from, lines };
            };

            let fault = match fault_at {
                _ if is_comment => Fault::Comment,
                _ if fault_at < line_end => Fault::StrayQuote,
                _ if line_end == file_end
                    && self.dialect.escape == Some(block.text[file_end - 1]) =>
                {
                    Fault::DanglingEscape
                }
                _ => Fault::UnclosedQuote,
            };
            if runaway.is_none() && !is_comment {
                self.doomed = self.doomed.max(self.next.offset + fault_at as u64);
            }
            block.index.ends.cut_at(from);
            block.index.drops.cut_at(from);
            block.bad.push(Bad { bytes: from..line_end, fault });
            from = lines::after(&block.text, line_end);
            // The text was read further than usual for this one record; the next block starts small again.
            if from >= file_end || block.text.len() > self.block_size + 1 {
                return Covered { bytes: from, lines: lines::count(&block.text[..from]) };
            }
        }
    }

    /// Sorts the records of the latest scan into rows, blank rows and bad rows, moving `from` past
    /// each. Stops at one whose quote has run into the rows below it, and returns where it ends.
    fn take_records(
        &self,
        block: &mut Block,
        mut first: usize,
        from: &mut usize,
        file_end: usize,
    ) -> Option<usize> {
        let Block { text, index, rows, bad, blank, like_header, .. } = block;
        let (ends, text) = (&*index.ends, text.as_slice());
        rows.reserve(index.records.len());
        for &last in index.records.iter() {
            let (start, end) = (*from, ends[last as usize] as usize);
            if start >= file_end {
                break;
            }
            let row =
                Row { start: start as u32, first: first as u32, fields: last + 1 - first as u32 };
            match self.shape {
                _ if self.dialect.is_comment(&text[start..]) => {
                    if lines::end(text, start) != Some(end) {
                        return Some(end);
                    }
                    bad.push(Bad { bytes: start..end, fault: Fault::Comment });
                }
                None => rows.push(row),
                Some(_) if row.is_blank(self.dialect.punctuation(), text, ends) => *blank += 1,
                Some(shape) if self.is_header(&text[start..end]) => {
                    *like_header += 1;
                    match shape.drops_header {
                        true => bad.push(Bad { bytes: start..end, fault: Fault::Header }),
                        false => rows.push(row),
                    }
                }
                Some(shape) if self.kinds.is_none() && self.fits(shape, row, text, ends) => {
                    rows.push(row)
                }
                Some(shape) => match self.fault(shape, row, text, ends) {
                    None => rows.push(row),
                    Some(_) if self.is_runaway(shape, &text[start..=end]) => return Some(end),
                    Some(fault) => bad.push(Bad { bytes: start..end, fault }),
                },
            }
            (*from, first) = (lines::after(text, end), last as usize + 1);
        }
        None
    }

    /// Files that were joined may each have had a byte-order mark.
    #[inline]
    fn is_header(&self, record: &[u8]) -> bool {
        const MARK: &[u8] = "\u{feff}".as_bytes();
        record.len().wrapping_sub(self.header.len()) <= MARK.len()
            && !self.header.is_empty()
            && record.strip_prefix(MARK).unwrap_or(record) == self.header
    }

    /// `C:\lots\,2` may as well be two cells, so such a row is not padded.
    fn escapes_separator(&self, shape: Shape, row: Row, text: &[u8], ends: &[u32]) -> bool {
        let (line, separator) = (&text[row.bytes(ends)], self.dialect.separator.as_bytes());
        let is_escaped = |at: usize| {
            let escapes =
                line[..at].iter().rev().take_while(|&&byte| Some(byte) == self.dialect.escape);
            escapes.count() % 2 == 1
        };
        shape.doubts_escapes && memchr::memmem::find_iter(line, separator).any(is_escaped)
    }

    /// Why a well-formed record is no row of the table, if it is not.
    #[inline(never)]
    fn fault(&self, shape: Shape, row: Row, text: &[u8], ends: &[u32]) -> Option<Fault> {
        let miscount = |shape: Shape, kind: Option<&String>| {
            (!self.fits(shape, row, text, ends)).then(|| Fault::FieldCount {
                found: row.fields as usize,
                expected: shape.columns,
                kind: kind.cloned(),
            })
        };
        let Some(kinds) = self.kinds else {
            let is_ambiguous = (row.fields as usize) < shape.columns
                && self.escapes_separator(shape, row, text, ends);
            return if is_ambiguous {
                Some(Fault::EscapedSeparator)
            } else {
                miscount(shape, None)
            };
        };
        let cell = row.cell(self.dialect.punctuation(), text, ends, kinds.column);
        let Some((number, kind)) = kinds.find(cell) else {
            return Some(Fault::UnknownKind { column: kinds.column });
        };
        let miscounted = kind.shape.and_then(|shape| miscount(shape, Some(&kind.name)));
        miscounted.or((!kind.emit).then_some(Fault::NotEmitted(number)))
    }

    /// An empty field after a trailing separator does not count.
    #[inline]
    fn fits(&self, shape: Shape, row: Row, text: &[u8], ends: &[u32]) -> bool {
        let fields = row.fields as usize;
        let ends_empty = || {
            text[row.field(self.dialect.punctuation(), ends, fields - 1).range()]
                .trim_ascii()
                .is_empty()
        };
        match fields.cmp(&shape.columns) {
            Ordering::Equal => true,
            Ordering::Greater => fields == shape.columns + 1 && ends_empty(),
            Ordering::Less if fields < shape.fewest || (shape.is_terminated && ends_empty()) => {
                false
            }
            Ordering::Less => {
                !self.is_runaway(shape, row.line(text, ends))
                    && !self.escapes_separator(shape, row, text, ends)
            }
        }
    }

    /// A record of the wrong shape whose second line is a whole row by itself was most likely made by
    /// an unclosed quote and an inch mark further down, and not by a field with a line break in it.
    #[cold]
    fn is_runaway(&self, shape: Shape, record: &[u8]) -> bool {
        let second = lines::end(record, 0).map_or(record.len(), |end| lines::after(record, end));
        lines::end(record, second).is_some_and(|end| {
            let mut index = Index::default();
            index.scan(self.dialect, &record[..=end], second, 0);
            let Some(&last) = index.records.first() else { return false };
            let row = Row { start: second as u32, first: 0, fields: last + 1 };
            match self.kinds {
                Some(kinds) => {
                    let punctuation = self.dialect.punctuation();
                    kinds.find(row.cell(punctuation, record, &index.ends, kinds.column)).is_some()
                }
                None => row.fields as usize == shape.columns,
            }
        })
    }

    /// No record ends within the size limit: gives up one physical line, however long.
    fn give_up(&mut self, block: &mut Block) -> Result<Covered, ReadError> {
        let (next, line_break) = lines::skip(self.source, self.next, 1)?;
        let length = line_break.unwrap_or(next.offset) - self.next.offset;
        let limit = self.dialect.record_limit;
        let fault = if length > limit as u64 {
            Fault::TooLarge { length, limit }
        } else {
            Fault::UnclosedQuote
        };
        self.doomed = self.doomed.max(self.next.offset + block.text.len() as u64);
        self.unfinished |= line_break.is_none();
        block.bad.push(Bad { bytes: 0..block.text.len().min(length as usize), fault });
        Ok(Covered { bytes: (next.offset - self.next.offset) as usize, lines: 1 })
    }
}
