//! Some whole records of a file, and the way from their index to a grid of cells.

use std::ops::Range;

use twoport_core::{ReadError, Source};
use twoport_table::{Grid, Span};

use crate::dialect::{Dialect, Punctuation};
use crate::fault::Fault;
use crate::index::Index;
use crate::kernel::as_text;
use crate::unescape::Unescaped;

/// A well-formed record: `fields` entries of the index's `ends`, from `first`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row {
    pub start: u32,
    pub first: u32,
    pub fields: u32,
}

impl Row {
    /// Field `column` with its quotes, or nothing if the row is too short to have it.
    #[inline(always)]
    pub fn field(self, punctuation: Punctuation, ends: &[u32], column: usize) -> Span {
        let at = self.first as usize + column;
        match column {
            0 => Span::new(self.start, ends[at]),
            _ if column < self.fields as usize => {
                Span::new(ends[at - 1] + punctuation.separator_len, ends[at])
            }
            _ => Span::new(self.end(ends), self.end(ends)),
        }
    }

    /// The position of its line break.
    #[inline(always)]
    pub fn end(self, ends: &[u32]) -> u32 {
        ends[(self.first + self.fields - 1) as usize]
    }

    pub fn bytes(self, ends: &[u32]) -> Range<usize> {
        self.start as usize..self.end(ends) as usize
    }

    /// Its text and the first byte of its line break.
    pub fn line<'a>(self, text: &'a [u8], ends: &[u32]) -> &'a [u8] {
        &text[self.start as usize..=self.end(ends) as usize]
    }

    /// Field `column` without its quotes.
    #[inline(always)]
    pub fn cell<'a>(
        self,
        punctuation: Punctuation,
        text: &'a [u8],
        ends: &[u32],
        column: usize,
    ) -> &'a [u8] {
        &text[unquoted(self.field(punctuation, ends, column), punctuation.quote, text).range()]
    }

    /// Whether every field is empty or white space.
    #[inline(always)]
    pub fn is_blank(self, punctuation: Punctuation, text: &[u8], ends: &[u32]) -> bool {
        (0..self.fields as usize).all(|column| {
            self.cell(punctuation, text, ends, column).iter().all(u8::is_ascii_whitespace)
        })
    }
}

/// A well-formed field that starts with a quote also ends with one.
#[inline(always)]
fn unquoted(field: Span, quote: Option<u8>, text: &[u8]) -> Span {
    let quoted = u32::from(Some(text[field.start as usize]) == quote);
    Span::new(field.start + quoted, field.end - quoted)
}

/// A record that is malformed, or is left out.
#[derive(Debug)]
pub(crate) struct Bad {
    /// Without its line break.
    pub bytes: Range<usize>,
    pub fault: Fault,
}

/// Filled by the splitter, again and again, so that its memory stays in the processor's cache.
pub(crate) struct Block {
    pub text: Vec<u8>,
    /// That of `text` in the source.
    pub offset: u64,
    pub index: Index,
    pub rows: Vec<Row>,
    pub bad: Vec<Bad>,
    pub blank: u64,
    /// How many records have just the header's text.
    pub like_header: u64,
    /// Its records might read differently if the file grew.
    pub unfinished: bool,
    /// [`with_cells`](Self::with_cells) has found bytes that are not text.
    pub has_non_text: bool,
    /// The length that `text` had, if it is no longer what the file has.
    altered_from: Option<usize>,
    unescaped: Unescaped,
}

impl Block {
    pub fn new() -> Self {
        Self {
            text: Vec::new(),
            offset: 0,
            index: Index::default(),
            rows: Vec::new(),
            bad: Vec::new(),
            blank: 0,
            like_header: 0,
            unfinished: false,
            has_non_text: false,
            altered_from: None,
            unescaped: Unescaped::default(),
        }
    }

    /// Forgets all but the text.
    pub fn clear(&mut self) {
        self.index.ends.clear();
        self.index.drops.0.clear();
        self.rows.clear();
        self.bad.clear();
        (self.has_non_text, self.like_header) = (false, 0);
        (self.blank, self.index.quoted, self.altered_from) = (0, false, None);
    }

    /// Hands the rows to `use_cells`, after moving those that are not text to `bad`. Call it once.
    pub fn with_cells<T>(
        &mut self,
        source: &Source,
        dialect: &Dialect,
        use_cells: impl FnOnce(&Cells) -> T,
    ) -> Result<T, ReadError> {
        // Taking an escape out could join two broken halves of a character, so then look first.
        if dialect.escape.is_none() || as_text(&self.text).is_some() {
            self.unescape();
            if let Some(text) = as_text(&self.text) {
                return Ok(use_cells(&self.cells(dialect, text)));
            }
            self.restore(source)?;
        }
        self.reject_non_text();
        self.unescape();
        // All that was not text has been overwritten, unless the file is no longer what was split.
        Ok(use_cells(&self.cells(dialect, as_text(&self.text).ok_or(ReadError::Changed)?)))
    }

    /// Makes the text the file's own again, after [`with_cells`](Self::with_cells).
    pub fn restore(&mut self, source: &Source) -> Result<(), ReadError> {
        if let Some(len) = self.altered_from.take() {
            // A line break that the file lacks at its end stays.
            self.text.clear();
            self.text.resize(len, b'\n');
            source.read_at(&mut self.text, self.offset)?;
        }
        Ok(())
    }

    fn unescape(&mut self) {
        if !self.index.drops.0.is_empty() {
            self.altered_from.get_or_insert(self.text.len());
            self.unescaped.sweep(&mut self.text, &self.index, &self.rows);
        }
    }

    fn cells<'a>(&'a self, dialect: &Dialect, text: &'a str) -> Cells<'a> {
        let (rows, ends) = match self.index.drops.0.is_empty() {
            true => (&self.rows, &*self.index.ends),
            false => (&self.unescaped.rows, self.unescaped.ends.as_slice()),
        };
        Cells {
            rows,
            ends,
            is_bare: !self.index.quoted && dialect.escape.is_none(),
            punctuation: dialect.punctuation(),
            text,
        }
    }

    #[cold]
    fn reject_non_text(&mut self) {
        let Self { text, index, rows, bad, .. } = self;
        // A line that is not text has no meaningful count of fields or quotes.
        let is_text = |bytes: &Range<usize>| as_text(&text[bytes.clone()]).is_some();
        for each in bad.iter_mut().filter(|each| {
            !(matches!(each.fault, Fault::TooLarge { .. })
                || each.fault.is_wanted()
                || is_text(&each.bytes))
        }) {
            each.fault = Fault::NotText;
        }
        let rejected = rows.extract_if(.., |row| !is_text(&row.bytes(&index.ends)));
        bad.extend(
            rejected.map(|row| Bad { bytes: row.bytes(&index.ends), fault: Fault::NotText }),
        );
        for each in bad {
            text[each.bytes.clone()].fill(b' ');
        }
        (self.altered_from, self.has_non_text) = (Some(self.text.len()), true);
    }
}

/// A block's rows as a grid.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    pub rows: &'a [Row],
    ends: &'a [u32],
    /// No field has quotes or starts with an escape.
    is_bare: bool,
    punctuation: Punctuation,
    text: &'a str,
}

impl Cells<'_> {
    /// One cell, without its quotes and escapes.
    #[inline(always)]
    pub fn span(&self, row: Row, column: usize) -> Span {
        let (field, text) = (row.field(self.punctuation, self.ends, column), self.text.as_bytes());
        let Span { start, end } = unquoted(field, self.punctuation.quote, text);
        Span::new(start + u32::from(self.punctuation.escapes_at(text, field.start as usize)), end)
    }
}

impl Grid for Cells<'_> {
    fn text(&self) -> &str {
        self.text
    }

    fn column(&self, column: usize, spans: &mut Vec<Span>) {
        // A copy, whose fields stay in registers.
        let cells = *self;
        if self.is_bare {
            spans.extend(
                self.rows.iter().map(move |row| row.field(cells.punctuation, cells.ends, column)),
            );
        } else {
            spans.extend(self.rows.iter().map(move |&row| cells.span(row, column)));
        }
    }
}
