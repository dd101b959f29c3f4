//! The first records of a file, as plain strings, for finding the separator and the header.

use twoport_core::{ReadError, Source};
use twoport_table::{Grid, MOST_COLUMNS, TopRow};

use crate::block::{Block, Cells, Row};
use crate::dialect::Dialect;
use crate::fault::Fault;
use crate::lines::{self, Position};
use crate::splitter::Splitter;

const BLOCK_SIZE: usize = 16 << 10;

pub(crate) struct Line {
    pub start: Position,
    pub next: Position,
    /// A malformed record has its text cut at each separator. Of a record with too many fields for
    /// a table, only one more than the limit are here.
    pub cells: Vec<String>,
    pub fault: Option<Fault>,
}

impl Line {
    /// The number of cells up to the last that holds something.
    pub fn used(&self) -> usize {
        TopRow { cells: &self.cells, follows_gap: false }.used()
    }
}

/// `lines`, from which the blank ones have been taken.
pub(crate) fn top_rows(lines: &[Line]) -> Vec<TopRow<'_>> {
    let ends = [u64::MAX].into_iter().chain(lines.iter().map(|line| line.next.offset));
    let rows = lines.iter().zip(ends);
    rows.map(|(line, end)| TopRow { cells: &line.cells, follows_gap: end < line.start.offset })
        .collect()
}

/// The records from some position on, blank ones included.
pub(crate) struct Preview<'a> {
    source: &'a Source,
    dialect: &'a Dialect,
    splitter: Splitter<'a>,
    ready: std::vec::IntoIter<Line>,
}

impl<'a> Preview<'a> {
    pub fn new(source: &'a Source, dialect: &'a Dialect, from: Position) -> Self {
        let splitter = Splitter::new(source, dialect, None, from, BLOCK_SIZE);
        Self { source, dialect, splitter, ready: Vec::new().into_iter() }
    }

    fn next_block(&mut self) -> Result<Vec<Line>, ReadError> {
        let (mut block, mut start) = (Block::new(), self.splitter.position());
        if !self.splitter.next(&mut block)? {
            return Ok(Vec::new());
        }
        let rows = block.with_cells(self.source, self.dialect, strings)?;
        let mut records: Vec<_> = block
            .rows
            .iter()
            .zip(rows)
            .map(|(row, cells)| (row.start as usize, cells, None))
            .collect();
        block.restore(self.source)?;
        records.extend(block.bad.drain(..).map(|bad| {
            if bad.fault == Fault::Comment {
                return (bad.bytes.start, Vec::new(), None);
            }
            let text = String::from_utf8_lossy(&block.text[bad.bytes.clone()]);
            let cells = match self.dialect.separator.as_str() {
                "" => vec![text.into_owned()],
                separator => {
                    text.split(separator).take(MOST_COLUMNS + 1).map(str::to_owned).collect()
                }
            };
            (bad.bytes.start, cells, Some(bad.fault))
        }));
        records.sort_by_key(|(start, ..)| *start);

        let mut from = 0;
        let ends: Vec<_> =
            records.iter().skip(1).map(|(start, ..)| Some(*start)).chain([None]).collect();
        let lines = records.into_iter().zip(ends).map(|((_, cells, fault), end)| {
            let next = end.map_or(self.splitter.position(), |end| Position {
                offset: block.offset + end as u64,
                line: start.line
                    + lines::count(&block.text[std::mem::replace(&mut from, end)..end]),
            });
            Line { start: std::mem::replace(&mut start, next), next, cells, fault }
        });
        Ok(lines.collect())
    }
}

impl Iterator for Preview<'_> {
    type Item = Result<Line, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.len() == 0 {
            match self.next_block() {
                Ok(lines) => self.ready = lines.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.next().map(Ok)
    }
}

fn strings(cells: &Cells) -> Vec<Vec<String>> {
    let row = |&row: &Row| {
        let columns = 0..(MOST_COLUMNS + 1).min(row.fields as usize);
        columns.map(|column| cells.text()[cells.span(row, column).range()].to_owned()).collect()
    };
    cells.rows.iter().map(row).collect()
}
