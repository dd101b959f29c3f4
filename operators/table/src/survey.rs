//! The look at a whole file that settles its columns' types before the first row is emitted.

use std::sync::Arc;

use twoport_core::{Failure, nearest};

use crate::guess::Guess;
use crate::number::{self, Written};
use crate::table::Column;
use crate::time::Moment;
use crate::types::DECIMAL_DIGITS;
use crate::{ColumnType, DataType, DeclaredType, Grid, Span, Table};

/// A decimal cell with more digits after the point does not set its column's scale: one stray
/// `1e-37` would leave no room for any other row's whole part.
const MOST_GUESSED_SCALE: i64 = 24;

#[derive(Debug, Clone, Copy)]
enum Question {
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

/// What is known of each column, and what is still to be found out.
#[derive(Debug, Clone)]
pub struct Survey {
    names: Arc<[String]>,
    questions: Vec<Question>,
    /// Columns from here on are left out if they are empty throughout.
    optional_from: usize,
}

impl Survey {
    /// Starts on the columns `names`. Those without a declared type are guessed if `infer`, else text.
    pub fn new(
        names: Vec<String>,
        declared: &[DeclaredType],
        infer: bool,
    ) -> Result<Self, Failure> {
        let undeclared =
            if infer { Question::Type(Guess::OPEN) } else { Question::Settled(ColumnType::String) };
        let mut questions = vec![undeclared; names.len()];
        for each in declared {
            questions[position(&names, &each.column_name)?] = match (each.data_type, each.scale) {
                (DataType::String, _) => Question::Settled(ColumnType::String),
                (DataType::Integer, _) => Question::Settled(ColumnType::Integer),
                (DataType::Float, _) => Question::Settled(ColumnType::Float),
                (DataType::Decimal, Some(scale)) => {
                    Question::Settled(ColumnType::Decimal(scale.min(DECIMAL_DIGITS)))
                }
                (DataType::Decimal, None) => Question::Scale(0),
                (DataType::Boolean, _) => Question::Settled(ColumnType::Boolean),
                (DataType::Date, _) => Question::Settled(ColumnType::Date),
                (DataType::Timestamp, _) => Question::TimestampForm,
            };
        }
        Ok(Self { optional_from: names.len(), names: names.into(), questions })
    }

    /// Leaves out those of the columns from `first` on that turn out to be empty. A separator at the
    /// end of the header makes such a column.
    pub fn drop_if_empty(&mut self, first: usize) {
        self.optional_from = first;
        for question in &mut self.questions[first..] {
            if matches!(question, Question::Settled(ColumnType::String)) {
                *question = Question::AnyValue;
            }
        }
    }

    /// Starts from the [types](Table::types) of an earlier pass, to keep them or, if `may_widen`, to
    /// change them only where the file now needs it.
    pub fn start_from(&mut self, earlier: &[ColumnType], may_widen: bool) {
        for (question, &earlier) in self.questions.iter_mut().zip(earlier) {
            *question = match (*question, earlier) {
                (Question::Settled(_), _) | (Question::TimestampForm, ColumnType::Empty) => {
                    continue;
                }
                (Question::Type(_), _) if may_widen => Question::Type(Guess::at_least(earlier)),
                (Question::Type(_), _) => Question::Pinned(earlier),
                (Question::AnyValue, ColumnType::Empty) if may_widen => continue,
                (Question::Scale(_), ColumnType::Decimal(scale)) if may_widen => {
                    Question::Scale(scale)
                }
                _ => Question::Settled(earlier),
            };
        }
    }

    /// Whether more rows could change the answer.
    pub fn is_open(&self) -> bool {
        self.questions.iter().any(|question| question.is_open())
    }

    /// Takes in some more rows.
    pub fn look_at(&mut self, grid: &impl Grid) {
        let text = grid.text();
        let mut cells = Vec::new();
        for (index, question) in self.questions.iter_mut().enumerate() {
            if question.is_open() {
                cells.clear();
                grid.column(index, &mut cells);
                question.look_at(text, &cells);
            }
        }
    }

    /// Takes in what a copy of this survey found in the rows that follow.
    pub fn merge(&mut self, later: &Self) {
        for (question, later) in self.questions.iter_mut().zip(&later.questions) {
            match (&mut *question, *later) {
                (Question::Settled(_) | Question::Pinned(_), _) => {}
                (Question::Type(guess), Question::Type(later)) => guess.merge(later),
                (Question::Scale(scale), Question::Scale(later)) => *scale = later.max(*scale),
                (_, later) => *question = later,
            }
        }
    }

    /// Keeps as text, and names, each guessed column in which every point could be a thousands mark, as
    /// in `1.200`. It applies if some column has numbers with commas, or if `commas_may_be_decimal` and
    /// no other column shows that points are.
    pub fn doubt_points(&mut self, commas_may_be_decimal: bool) -> Vec<String> {
        let any = |is_so: fn(&Guess) -> bool| {
            self.questions
                .iter()
                .any(|question| matches!(question, Question::Type(guess) if is_so(guess)))
        };
        if !(any(|guess| guess.has_comma)
            || (commas_may_be_decimal && !any(|guess| guess.has_decimal_point && !guess.is_text())))
        {
            return Vec::new();
        }
        let is_doubtful = |guess: &Guess| {
            !guess.is_text() && guess.has_doubtful_point && !guess.has_decimal_point
        };
        let stays_text =
            |question: &Question| matches!(question, Question::Type(guess) if is_doubtful(guess));
        let doubted = self
            .questions
            .iter_mut()
            .zip(&*self.names)
            .filter(|(question, _)| stays_text(question));
        let keep_as_text = |(question, name): (&mut Question, &String)| {
            *question = Question::Settled(ColumnType::String);
            name.clone()
        };
        doubted.map(keep_as_text).collect()
    }

    /// The columns, with the types that hold for all the rows that were seen.
    pub fn finish(self) -> Table {
        let types: Vec<_> = self.questions.iter().map(|question| question.answer()).collect();
        let column = |(index, (name, question)): (usize, (&String, &Question))| {
            let kind = match (question, types[index]) {
                (Question::TimestampForm, _) => ColumnType::Timestamp,
                (_, ColumnType::Empty) if index >= self.optional_from => return None,
                (_, kind) => kind,
            };
            Some((
                name.clone(),
                Column { index, kind, is_pinned: matches!(question, Question::Pinned(_)) },
            ))
        };
        let columns =
            self.names.iter().zip(&self.questions).enumerate().filter_map(column).collect();
        Table::new(columns, types)
    }
}

impl Question {
    fn is_open(self) -> bool {
        match self {
            Self::Settled(_) | Self::Pinned(_) => false,
            Self::Type(guess) => !guess.is_text(),
            Self::AnyValue | Self::Scale(_) | Self::TimestampForm => true,
        }
    }

    fn look_at(&mut self, text: &str, cells: &[Span]) {
        let mut values = cells.iter().map(|cell| text[cell.range()].trim_ascii());
        match self {
            Self::Settled(_) | Self::Pinned(_) => {}
            Self::Type(guess) => {
                guess.look_at(text, cells);
            }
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
    }

    fn answer(self) -> ColumnType {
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

/// A declared column that the file lacks fails it: otherwise a typo would switch the check off.
fn position(names: &[String], declared: &str) -> Result<usize, Failure> {
    let wanted = declared.trim();
    let exactly = names.iter().position(|name| name == wanted);
    exactly
        .or_else(|| names.iter().position(|name| name.to_lowercase() == wanted.to_lowercase()))
        .ok_or_else(|| {
            let hint = match nearest(wanted, names.iter().map(String::as_str)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("its columns begin {:?}", &names[..names.len().min(8)]),
            };
            Failure::new(
                "header",
                format!("`column_data_types` names `{declared}`, which the file lacks; {hint}"),
            )
        })
}
