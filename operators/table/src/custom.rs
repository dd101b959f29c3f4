//! The file's own custom, which settles the columns whose cells can be read in two ways.

use crate::guess::Guess;
use crate::inquiry::{Inquiry, Spelt};
use crate::question::Question;
use crate::readings::{Readings, Vote};
use crate::spelling::trace::{FRACTION, NO_CODE, ODD_SIGN, SHORT_YEAR, THOUSANDS};
use crate::{ColumnType, Notation, Spelling};

/// How well some column shows that a mark is the decimal one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Proof {
    #[default]
    None,
    /// A column of text has a cell such as `2,5`.
    Hint,
    /// `2,5`, which might be a list, or `2.1`, which might be a version.
    Fraction,
    /// `1.234,5`.
    Thousands,
}

/// What the columns that settle themselves have shown.
#[derive(Default)]
pub(crate) struct Custom {
    point: Proof,
    comma: Proof,
    /// Some column has commas that could be either mark.
    has_open_commas: bool,
    day_first: bool,
    month_first: bool,
    usual_decimal: Option<char>,
}

impl Custom {
    pub fn of(columns: &[Inquiry], notation: &Notation) -> Self {
        let mut custom = Self { usual_decimal: notation.usual_decimal, ..Self::default() };
        for column in columns {
            let has_comma = matches!(column.question, Question::Type(guess) if guess.has_comma);
            match (column.spelt, column.readings()) {
                (_, Some(readings)) => match readings.settled() {
                    Some(spelling) => custom.note(spelling, readings.under(spelling).1),
                    None => custom.has_open_commas |= has_comma,
                },
                (Spelt::Voted(Vote { outcome: Some(Spelling::Plain), trace, .. }), _) => {
                    custom.note(Spelling::DecimalPoint, trace & FRACTION);
                }
                (Spelt::Voted(Vote { outcome: Some(spelling), trace, .. }), _) => {
                    custom.note(spelling, trace)
                }
                (Spelt::Known(spelling), _) => custom.note(spelling, FRACTION),
                _ if has_comma => custom.comma = custom.comma.max(Proof::Hint),
                _ => {
                    if column
                        .plain_guess()
                        .is_some_and(|guess| !guess.is_text() && guess.has_decimal_point)
                    {
                        custom.note(Spelling::DecimalPoint, FRACTION);
                    }
                }
            }
        }
        custom
    }

    fn note(&mut self, spelling: Spelling, trace: u8) {
        let proof = match trace {
            _ if trace & THOUSANDS != 0 && trace & NO_CODE != 0 => Proof::Thousands,
            _ if trace & FRACTION != 0 => Proof::Fraction,
            _ => Proof::None,
        };
        match spelling {
            Spelling::DecimalPoint => self.point = self.point.max(proof),
            Spelling::DecimalComma => self.comma = self.comma.max(proof),
            Spelling::DayFirst => self.day_first |= trace & SHORT_YEAR == 0,
            Spelling::MonthFirst => self.month_first |= trace & SHORT_YEAR == 0,
            _ => {}
        }
    }

    /// The one of `either`'s pair that the file keeps to. It takes more to go against the separator.
    fn spelling(&self, either: Spelling) -> Option<Spelling> {
        let shows = |mark, proof, against| {
            let is_unusual = self.usual_decimal.is_some_and(|usual| usual != mark);
            against == Proof::None
                && proof >= if is_unusual { Proof::Thousands } else { Proof::Fraction }
        };
        match either {
            Spelling::EitherMark if shows('.', self.point, self.comma) => {
                Some(Spelling::DecimalPoint)
            }
            Spelling::EitherMark if shows(',', self.comma, self.point) => {
                Some(Spelling::DecimalComma)
            }
            Spelling::EitherOrder if self.day_first && !self.month_first => {
                Some(Spelling::DayFirst)
            }
            Spelling::EitherOrder if self.month_first && !self.day_first => {
                Some(Spelling::MonthFirst)
            }
            _ => None,
        }
    }

    /// Whether a plain guess of floats may be wrong, since its points may not be decimal.
    pub fn doubts(&self, guess: Guess, notation: &Notation) -> bool {
        let is_doubtful = guess.has_doubtful_point && !guess.has_decimal_point;
        !guess.is_text()
            && match notation.decimal {
                Some(',') => is_doubtful || guess.has_decimal_point,
                Some(_) => false,
                None => {
                    // A program that writes `1.200` for 1.2 writes `950.000` too.
                    let is_uneven = guess.has_whole
                        && self
                            .usual_decimal
                            .map_or(self.point == Proof::None, |usual| usual == ',');
                    is_doubtful
                        && (is_uneven
                            || self.comma > Proof::None
                            || (self.point == Proof::None
                                && (self.has_open_commas || self.usual_decimal == Some(','))))
                }
            }
    }

    /// Gives a column that was tried or voted on its spelling. Returns what a person should know.
    pub fn decide(&self, column: &mut Inquiry, notation: &Notation) -> Option<String> {
        match (column.spelt, column.readings()) {
            (Spelt::Tried(_), Some(readings)) => {
                let verdict = self.judge(&readings, notation);
                let (kind, spelling) = match verdict {
                    Ok(spelling) => (readings.under(spelling).0.finish(), spelling),
                    Err(_) => (ColumnType::String, Spelling::Plain),
                };
                column.ask(Question::Settled(kind), spelling);
                match verdict {
                    Ok(spelling) if readings.settled().is_none() => Some(borrowed(spelling)),
                    Ok(_) => None,
                    Err(why) => Some(format!("stays text: {why}")),
                }
            }
            (Spelt::Tried(_), None) => {
                column.ask(Question::Settled(ColumnType::String), Spelling::Plain);
                None
            }
            (Spelt::Voted(vote), _) => {
                let spelling = (vote.outcome)
                    .unwrap_or_else(|| self.without_vote(&vote, column.is_strict, notation));
                match spelling {
                    Spelling::Plain => column.spelt = Spelt::Known(spelling),
                    _ => column.ask(column.asked, spelling),
                }
                if spelling == Spelling::Plain && self.doubts_points(&vote) {
                    return Some("is read with decimal points, though the file has semicolons; set `decimal` to say which it has".into());
                }
                let is_borrowed = vote.outcome.is_none() && vote.differ && vote.is_needed;
                (is_borrowed && spelling != vote.either).then(|| borrowed(spelling))
            }
            _ => None,
        }
    }

    fn judge(&self, readings: &Readings, notation: &Notation) -> Result<Spelling, &'static str> {
        let is_date = readings.either == Spelling::EitherOrder;
        let spelling = readings.settled().or(self.spelling(readings.either));
        let trace = readings.under(spelling.unwrap_or(readings.either)).1;
        let may_be_lists = spelling == Some(Spelling::DecimalComma)
            && notation.decimal.is_none()
            && (self.usual_decimal, trace & THOUSANDS) == (Some('.'), 0)
            && self.point > Proof::None;
        match spelling {
            _ if trace & SHORT_YEAR != 0 => {
                Err("its dates have years of two digits; set `date_format`, such as \"%d/%m/%y\"")
            }
            None if is_date => Err(
                "a date such as 01/02/2026 could have its day or its month first; set `dayfirst` or `date_format`",
            ),
            None => Err(
                "the mark in a number such as 1.200 or 1,200 could be a decimal or a thousands mark; set `decimal`",
            ),
            Some(spelling) if is_date => Ok(spelling),
            Some(_) if may_be_lists => Err(
                "it has commas where other columns have decimal points; if they are decimal, declare it a float in `column_data_types`",
            ),
            Some(_) if trace & NO_CODE == 0 => {
                Err("its groups of digits could be codes; if they are numbers, set `thousands`")
            }
            Some(_) if trace & ODD_SIGN != 0 && trace & (FRACTION | THOUSANDS) == 0 => Err(
                "5- and (5) could be codes; if they are negative numbers, declare the column in `column_data_types`",
            ),
            Some(spelling) => Ok(spelling),
        }
    }

    /// Whether a declared column has points that the separator speaks against, and nothing for.
    fn doubts_points(&self, vote: &Vote) -> bool {
        vote.is_wary && vote.differ && vote.outcome.is_none() && self.point == Proof::None
    }

    /// For a declared column whose own cells have not settled its spelling.
    fn without_vote(&self, vote: &Vote, is_strict: bool, notation: &Notation) -> Spelling {
        let by_custom = self.spelling(vote.either);
        match by_custom {
            _ if vote.is_needed => by_custom.unwrap_or(vote.either),
            Some(Spelling::DecimalComma) if notation.decimal.is_none() => {
                // An integer cannot mean 1.2 by `1.200`. A float can, and is not made a thousand
                // times larger on the word of another column.
                if vote.has_fractions { vote.either } else { Spelling::DecimalComma }
            }
            _ if self.doubts_points(vote) && (vote.has_whole || is_strict) => vote.either,
            _ => Spelling::Plain,
        }
    }
}

fn borrowed(spelling: Spelling) -> String {
    let (how, option) = match spelling {
        Spelling::DecimalPoint => ("with decimal points and thousands commas", "decimal"),
        Spelling::DecimalComma => ("with decimal commas and thousands points", "decimal"),
        Spelling::DayFirst => ("with the day first", "dayfirst"),
        _ => ("with the month first", "dayfirst"),
    };
    format!("is read {how}, as other columns are written; if that is wrong, set `{option}`")
}
