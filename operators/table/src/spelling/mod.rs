//! Numbers and dates that are not written the plain way, which is `1234.5` and `2026-01-31`.
//!
//! Such cells are rewritten plainly, and then guessed and converted like any others.

mod date;
mod number;

use serde::{Deserialize, Serialize};

use crate::{Notation, Span};

/// How a column writes its values. It is stored with the file's progress, so its serialised form
/// is part of the state format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spelling {
    /// `1234.5` or `2026-01-31`; also text.
    #[default]
    Plain,
    /// `1,234.5`.
    DecimalPoint,
    /// `1.234,5`.
    DecimalComma,
    /// Numbers that can be read in one way only, such as `1 234`.
    EitherMark,
    /// `31/01/2026`.
    DayFirst,
    /// `01/31/2026`.
    MonthFirst,
    /// Dates that can be read in one way only, such as `31 Jan 2026`.
    EitherOrder,
    /// As `date_format` says.
    DateFormat,
}

/// What rewriting some cells has shown, as bits.
pub(crate) mod trace {
    pub const FRACTION: u8 = 1 << 0;
    pub const THOUSANDS: u8 = 1 << 1;
    /// A value that is not shaped like a telephone number or an IP address.
    pub const NO_CODE: u8 = 1 << 2;
    /// `5-` or `(5)`.
    pub const ODD_SIGN: u8 = 1 << 3;
    /// The century had to be made up, so the value must not be used.
    pub const SHORT_YEAR: u8 = 1 << 4;
}

/// What a cell becomes if it cannot be rewritten. It fits no type.
const UNFIT: char = '?';

impl Spelling {
    /// The two ways to read a cell of an `Either` spelling.
    pub(crate) fn pair(self) -> Option<[Self; 2]> {
        match self {
            Self::EitherMark => Some([Self::DecimalPoint, Self::DecimalComma]),
            Self::EitherOrder => Some([Self::DayFirst, Self::MonthFirst]),
            _ => None,
        }
    }

    /// Appends `cell`, which is trimmed and not empty, written plainly, and returns its [`trace`].
    /// After `None`, `out` may end in anything.
    #[inline]
    pub(crate) fn rewrite(self, cell: &str, notation: &Notation, out: &mut String) -> Option<u8> {
        match self {
            Self::Plain => {
                out.push_str(cell);
                Some(0)
            }
            Self::DecimalPoint => number::rewrite(cell, '.', notation, out),
            Self::DecimalComma => number::rewrite(cell, ',', notation, out),
            Self::DayFirst => date::rewrite(cell, true, out),
            Self::MonthFirst => date::rewrite(cell, false, out),
            Self::DateFormat => date::rewrite_as(cell, notation.date_format.as_ref()?, out),
            Self::EitherMark | Self::EitherOrder => self.rewrite_if_sure(cell, notation, out),
        }
    }

    fn rewrite_if_sure(self, cell: &str, notation: &Notation, out: &mut String) -> Option<u8> {
        let ([one, other], start) = (self.pair()?, out.len());
        let Some(trace) = one.rewrite(cell, notation, out) else {
            out.truncate(start);
            return other.rewrite(cell, notation, out);
        };
        let middle = out.len();
        let differs =
            other.rewrite(cell, notation, out).is_some() && out[start..middle] != out[middle..];
        out.truncate(middle);
        (!differs).then_some(trace)
    }
}

/// A column's cells, rewritten. It keeps its memory from column to column.
#[derive(Default)]
pub(crate) struct Rewritten {
    pub text: String,
    pub cells: Vec<Span>,
    pub trace: u8,
}

impl Rewritten {
    /// A cell with a short year fits only if `to_look`, when no value is taken from it.
    pub fn fill(
        &mut self,
        spelling: Spelling,
        notation: &Notation,
        (text, cells): (&str, &[Span]),
        to_look: bool,
    ) -> (&str, &[Span]) {
        self.cells.clear();
        self.text.clear();
        // The quick kernels read the eight bytes before a cell's end.
        self.text.push_str("        ");
        self.trace = 0;
        for cell in cells {
            let (cell, start) = (text[cell.range()].trim_ascii(), self.text.len());
            if !cell.is_empty() {
                match spelling.rewrite(cell, notation, &mut self.text) {
                    Some(trace) if to_look || trace & trace::SHORT_YEAR == 0 => self.trace |= trace,
                    _ => {
                        self.text.truncate(start);
                        self.text.push(UNFIT);
                    }
                }
            }
            self.cells.push(Span::new(start as u32, self.text.len() as u32));
        }
        (&self.text, &self.cells)
    }

    /// The cell in `row`, if it could be rewritten.
    pub fn get(&self, row: usize) -> Option<&str> {
        Some(&self.text[self.cells[row].range()]).filter(|cell| !cell.starts_with(UNFIT))
    }
}
