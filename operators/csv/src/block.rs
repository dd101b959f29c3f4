//! Some whole records of a file, and the way from their index to a grid of cells.

use std::ops::Range;

use memchr::memchr;
use twoport_core::{ReadError, Source};
use twoport_table::{Grid, Span};

use crate::dialect::Dialect;
use crate::fault::Fault;
use crate::index::Index;
use crate::lines::Position;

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
    pub fn field(self, dialect: &Dialect, ends: &[u32], column: usize) -> Span {
        let at = self.first as usize + column;
        match column {
            0 => Span::new(self.start, ends[at]),
            _ if column < self.fields as usize => {
                Span::new(ends[at - 1] + dialect.separator.len() as u32, ends[at])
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

    /// Whether every field is empty or white space.
    #[inline(always)]
    pub fn is_blank(self, dialect: &Dialect, text: &[u8], ends: &[u32]) -> bool {
        (0..self.fields as usize).all(|column| {
            let cell = unquoted(self.field(dialect, ends, column), dialect.quote, text);
            text[cell.range()].iter().all(u8::is_ascii_whitespace)
        })
    }
}

/// A well-formed field that starts with a quote also ends with one.
#[inline(always)]
fn unquoted(field: Span, quote: Option<u8>, text: &[u8]) -> Span {
    let quoted = u32::from(Some(text[field.start as usize]) == quote);
    Span::new(field.start + quoted, field.end - quoted)
}

/// A malformed record.
#[derive(Debug)]
pub(crate) struct Bad {
    /// Without its line break.
    pub bytes: Range<usize>,
    pub fault: Fault,
}

/// Filled by the splitter, again and again, so that its memory stays in the processor's cache.
pub(crate) struct Block {
    pub text: Vec<u8>,
    pub start: Position,
    pub index: Index,
    pub rows: Vec<Row>,
    pub bad: Vec<Bad>,
    pub blank: u64,
    /// Its records might read differently if the file grew.
    pub unfinished: bool,
    /// `text` is no longer what the file has.
    altered: bool,
    /// For each column, the cells that got shorter by losing their escapes, by row number.
    shortened: Vec<Vec<(usize, Span)>>,
}

impl Block {
    pub fn new() -> Self {
        Self {
            text: Vec::new(),
            start: Position { offset: 0, line: 1 },
            index: Index::default(),
            rows: Vec::new(),
            bad: Vec::new(),
            blank: 0,
            unfinished: false,
            altered: false,
            shortened: Vec::new(),
        }
    }

    /// Forgets all but the text.
    pub fn clear(&mut self) {
        self.index.ends.clear();
        self.index.drops.clear();
        self.rows.clear();
        self.bad.clear();
        self.shortened.iter_mut().for_each(Vec::clear);
        (self.blank, self.index.quoted, self.altered) = (0, false, false);
    }

    /// Hands the rows to `use_cells`, after moving those that are not text to `bad`. Call it once.
    pub fn with_cells<T>(&mut self, dialect: &Dialect, use_cells: impl FnOnce(&Cells) -> T) -> T {
        // Taking an escape out could join two broken halves of a character, so then look first.
        if dialect.escape.is_some() && as_text(&self.text).is_none() {
            self.reject_non_text();
        }
        self.unescape(dialect);
        if let Some(text) = as_text(&self.text) {
            return use_cells(&Cells { block: self, dialect, text });
        }
        self.reject_non_text();
        let text = as_text(&self.text).expect("what is not text was overwritten");
        use_cells(&Cells { block: self, dialect, text })
    }

    /// Makes the text the file's own again, after [`with_cells`](Self::with_cells).
    pub fn restore(&mut self, source: &Source) -> Result<(), ReadError> {
        if std::mem::take(&mut self.altered) {
            source.read_at(&mut self.text, self.start.offset)?;
        }
        Ok(())
    }

    /// Closes the gaps that `drops` leave, in place. The freed bytes become spaces.
    fn unescape(&mut self, dialect: &Dialect) {
        let (ends, mut drops) = (&*self.index.ends, &*self.index.drops);
        for (number, &row) in self.rows.iter().enumerate() {
            // Those of rows that are bad or blank.
            while let [first, rest @ ..] = drops
                && *first < row.start
            {
                drops = rest;
            }
            let (row_end, mut column) = (row.end(ends), 0);
            while let Some(&first) = drops.first().filter(|&&first| first < row_end) {
                while ends[row.first as usize + column] < first {
                    column += 1;
                }
                let Span { start, end } =
                    unquoted(row.field(dialect, ends, column), dialect.quote, &self.text);
                let mut to = first as usize;
                while let [dropped, rest @ ..] = drops
                    && *dropped < end
                {
                    let kept = *dropped as usize + 1
                        ..rest.first().map_or(end, |&next| next.min(end)) as usize;
                    self.text.copy_within(kept.clone(), to);
                    (to, drops) = (to + kept.len(), rest);
                }
                self.text[to..end as usize].fill(b' ');
                if self.shortened.len() <= column {
                    self.shortened.resize(column + 1, Vec::new());
                }
                self.shortened[column].push((number, Span::new(start, to as u32)));
                self.altered = true;
            }
            if drops.is_empty() {
                break;
            }
        }
    }

    #[cold]
    fn reject_non_text(&mut self) {
        let Self { text, index, rows, bad, shortened, .. } = self;
        // A line that is not text has no meaningful count of fields or quotes.
        let is_text = |bytes: &Range<usize>| as_text(&text[bytes.clone()]).is_some();
        for each in bad
            .iter_mut()
            .filter(|each| !matches!(each.fault, Fault::TooLarge { .. }) && !is_text(&each.bytes))
        {
            each.fault = Fault::NotText;
        }
        let starts: Vec<u32> = rows.iter().map(|row| row.start).collect();
        let rejected = rows.extract_if(.., |row| !is_text(&row.bytes(&index.ends)));
        bad.extend(
            rejected.map(|row| Bad { bytes: row.bytes(&index.ends), fault: Fault::NotText }),
        );
        for cells in shortened {
            cells.retain_mut(|(number, _)| {
                rows.binary_search_by_key(&starts[*number], |row| row.start)
                    .map(|now| *number = now)
                    .is_ok()
            });
        }
        for each in bad {
            text[each.bytes.clone()].fill(b' ');
        }
        self.altered = true;
    }
}

/// NUL is valid UTF-8, but in a table it means damage or UTF-16.
fn as_text(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok().filter(|_| memchr(0, bytes).is_none())
}

/// A block's rows as a grid.
pub(crate) struct Cells<'a> {
    pub block: &'a Block,
    dialect: &'a Dialect,
    text: &'a str,
}

impl Cells<'_> {
    /// One cell, for a look at a few rows.
    pub fn span(&self, row: usize, column: usize) -> Span {
        let Block { text, rows, index, shortened, .. } = self.block;
        let shortened = shortened.get(column).map_or(&[][..], Vec::as_slice);
        match shortened.binary_search_by_key(&row, |(row, _)| *row) {
            Ok(found) => shortened[found].1,
            Err(_) => unquoted(
                rows[row].field(self.dialect, &index.ends, column),
                self.dialect.quote,
                text,
            ),
        }
    }
}

impl Grid for Cells<'_> {
    fn text(&self) -> &str {
        self.text
    }

    fn column(&self, column: usize, spans: &mut Vec<Span>) {
        let Block { text, rows, index, shortened, .. } = self.block;
        let (dialect, ends, first) = (self.dialect, &*index.ends, spans.len());
        let fields = rows.iter().map(|row| row.field(dialect, ends, column));
        if index.quoted {
            spans.extend(fields.map(|field| unquoted(field, dialect.quote, text)));
        } else {
            spans.extend(fields);
        }
        for &(row, cell) in shortened.get(column).into_iter().flatten() {
            spans[first + row] = cell;
        }
    }
}
