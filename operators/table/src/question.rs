//! What is known of one column's type, and what is still to be found out.

use crate::guess::Guess;
use crate::number::{self, Written};
use crate::time::Moment;
use crate::types::DECIMAL_DIGITS;
use crate::{ColumnType, DataType, DeclaredType, Span};

/// A decimal cell with more digits after the point does not set its column's scale: one stray
/// `1e-37` would leave no room for any other row's whole part.
const MOST_GUESSED_SCALE: i64 = 24;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Question {
    Settled(ColumnType),
    /// Guessed on an earlier pass. Only cells that allow the same guess fit.
    Pinned(ColumnType),
    /// Not declared.
    Type(Guess),
    /// Text, if it has any value at all.
    AnyValue,
    /// A declared decimal: the most digits after the point so far.
    Scale(u8),
    /// A declared timestamp, whose first values say whether it has a zone and how fine it is.
    TimestampForm,
}

impl Question {
    pub fn declared(declared: &DeclaredType) -> Self {
        match (declared.data_type, declared.scale) {
            (DataType::String, _) => Self::Settled(ColumnType::String),
            (DataType::Integer, _) => Self::Settled(ColumnType::Integer),
            (DataType::Float, _) => Self::Settled(ColumnType::Float),
            (DataType::Decimal, Some(scale)) => {
                Self::Settled(ColumnType::Decimal(scale.min(DECIMAL_DIGITS)))
            }
            (DataType::Decimal, None) => Self::Scale(0),
            (DataType::Boolean, _) => Self::Settled(ColumnType::Boolean),
            (DataType::Date, _) => Self::Settled(ColumnType::Date),
            (DataType::Timestamp, _) => Self::TimestampForm,
        }
    }

    /// See [`Survey::start_from`](crate::Survey::start_from).
    pub fn after(self, earlier: ColumnType, may_widen: bool) -> Self {
        match (self, earlier) {
            (Self::Settled(_), _) | (Self::TimestampForm, ColumnType::Empty) => self,
            (Self::Type(_), _) if may_widen => Self::Type(Guess::at_least(earlier)),
            (Self::Type(_), _) => Self::Pinned(earlier),
            (Self::AnyValue, ColumnType::Empty) if may_widen => self,
            (Self::Scale(_), ColumnType::Decimal(scale)) if may_widen => Self::Scale(scale),
            _ => Self::Settled(earlier),
        }
    }

    /// Takes in what a copy found in the rows that follow.
    pub fn merge(&mut self, later: Self) {
        match (&mut *self, later) {
            (Self::Settled(_) | Self::Pinned(_), _) => {}
            (Self::Type(guess), Self::Type(later)) => guess.merge(later),
            (Self::Scale(scale), Self::Scale(later)) => *scale = later.max(*scale),
            (_, later) => *self = later,
        }
    }

    pub fn is_open(self) -> bool {
        match self {
            Self::Settled(_) | Self::Pinned(_) => false,
            Self::Type(guess) => !guess.is_text(),
            Self::AnyValue | Self::Scale(_) | Self::TimestampForm => true,
        }
    }

    /// Returns the cell that made a guessed column text, if one did.
    pub fn look_at(&mut self, text: &str, cells: &[Span]) -> Option<Span> {
        let mut values = cells.iter().map(|cell| text[cell.range()].trim_ascii());
        match self {
            Self::Settled(_) | Self::Pinned(_) => {}
            Self::Type(guess) => return guess.look_at(text, cells),
            Self::AnyValue => {
                if values.any(|value| !value.is_empty()) {
                    *self = Self::Settled(ColumnType::String);
                }
            }
            Self::Scale(most) => {
                let scales = cells.iter().filter_map(|&cell| scale(text, cell));
                *most = scales
                    .filter(|&scale| scale <= MOST_GUESSED_SCALE)
                    .fold((*most).into(), i64::max) as u8;
            }
            Self::TimestampForm => {
                let moments: Vec<_> =
                    values.filter_map(|value| Moment::parse(value.as_bytes())).collect();
                if !moments.is_empty() {
                    let zoned = 2 * moments.iter().filter(|moment| moment.offset.is_some()).count()
                        > moments.len();
                    let nanos = moments.iter().any(|moment| moment.needs_nanos());
                    *self = Self::Settled(ColumnType::timestamp(zoned, nanos));
                }
            }
        }
        None
    }

    pub fn answer(self) -> ColumnType {
        match self {
            Self::Settled(kind) | Self::Pinned(kind) => kind,
            Self::Type(guess) => guess.finish(),
            Self::AnyValue | Self::TimestampForm => ColumnType::Empty,
            Self::Scale(scale) => ColumnType::Decimal(scale),
        }
    }
}

#[inline]
fn scale(text: &str, cell: Span) -> Option<i64> {
    let (_, digits) = number::unsigned(text.as_bytes(), cell);
    match number::quick_unsigned_decimal(text.as_bytes(), digits) {
        Some((_, scale)) => Some(scale as i64),
        None => Some(Written::parse(text[cell.range()].trim_ascii())?.scale()),
    }
}
