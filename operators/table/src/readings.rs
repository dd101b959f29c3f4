//! Finding out from a column's own cells how it spells its values.

use crate::guess::{Guess, shows_decimal_point};
use crate::spelling::Rewritten;
use crate::spelling::trace::FRACTION;
use crate::time::Moment;
use crate::{ColumnType, Notation, Span, Spelling, column};

/// The two ways to read the cells of a guessed column, as numbers or as dates.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Readings {
    /// [`Spelling::EitherMark`] or [`Spelling::EitherOrder`].
    pub either: Spelling,
    /// For each of the pair, the types that it leaves possible.
    pub guesses: [Guess; 2],
    pub traces: [u8; 2],
    /// Some cell has different values in the two.
    pub differ: bool,
}

fn pair(either: Spelling) -> [Spelling; 2] {
    either.pair().expect("an `Either` spelling")
}

impl Readings {
    /// As numbers and as dates, each starting from `floor`.
    pub fn both(floor: Guess, notation: &Notation) -> [Self; 2] {
        [Spelling::EitherMark, Spelling::EitherOrder].map(|either| Self {
            either,
            guesses: pair(either).map(|one| if notation.allows(one) { floor } else { Guess::TEXT }),
            traces: [0; 2],
            differ: false,
        })
    }

    pub fn is_open(&self) -> bool {
        self.guesses.iter().any(|guess| !guess.is_text())
    }

    pub fn look_at(&mut self, notation: &Notation, cells: (&str, &[Span])) {
        let mut both = [Rewritten::default(), Rewritten::default()];
        for (index, spelling) in pair(self.either).into_iter().enumerate() {
            // The first few cells spare the rest of a block of the other kind.
            for part in [&cells.1[..cells.1.len().min(4)], cells.1] {
                if !self.guesses[index].is_text() {
                    let (text, part) = both[index].fill(spelling, notation, (cells.0, part), true);
                    self.guesses[index].look_at(text, part);
                    self.traces[index] |= both[index].trace;
                }
            }
        }
        self.differ |= both[0].text != both[1].text;
    }

    pub fn merge(&mut self, later: &Self) {
        for index in 0..2 {
            self.guesses[index].merge(later.guesses[index]);
            self.traces[index] |= later.traces[index];
        }
        self.differ |= later.differ;
    }

    /// The spelling that the cells settle, if they do and [any is left](Self::is_open).
    pub fn settled(&self) -> Option<Spelling> {
        match self.guesses.map(Guess::is_text) {
            [false, true] => Some(pair(self.either)[0]),
            [true, false] => Some(pair(self.either)[1]),
            [false, false] if !self.differ => Some(self.either),
            _ => None,
        }
    }

    /// The guess and the trace under `spelling`, which is `either` or one of its pair.
    pub fn under(&self, spelling: Spelling) -> (Guess, u8) {
        let index = usize::from(spelling == pair(self.either)[1]);
        (self.guesses[index], self.traces[index])
    }
}

/// The spelling of a declared column. One bad cell must not decide it, so the cells of the first
/// block that says anything have a vote.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Vote {
    pub either: Spelling,
    pub outcome: Option<Spelling>,
    /// Some cell has different values in the two readings.
    pub differ: bool,
    /// Some cell is of one of the readings and not plain.
    pub is_needed: bool,
    /// The separator speaks against decimal points, so `1.200` is not taken on trust.
    pub is_wary: bool,
    /// Some cell is digits alone. Only a wary vote looks for that.
    pub has_whole: bool,
    pub trace: u8,
    has_looked: bool,
    /// The column takes fractions.
    pub has_fractions: bool,
}

impl Vote {
    pub fn new(either: Spelling, has_fractions: bool) -> Self {
        Self {
            either,
            outcome: None,
            differ: false,
            is_needed: false,
            is_wary: false,
            has_whole: false,
            trace: 0,
            has_looked: false,
            has_fractions,
        }
    }

    /// Unless it is wary, whole numbers or plain ones such as `1.200` are left to the other columns, since
    /// waiting for more could cost a pass over the whole file.
    pub fn is_open(&self) -> bool {
        self.outcome.is_none() && (!self.has_looked || self.is_needed || self.is_wary)
    }

    pub fn look_at(&mut self, notation: &Notation, (text, cells): (&str, &[Span])) {
        let is_date = self.either == Spelling::EitherOrder;
        if is_date && notation.date_format.is_some() {
            let mut formatted = Rewritten::default();
            formatted.fill(Spelling::DateFormat, notation, (text, cells), false);
            if (0..cells.len()).any(|row| formatted.get(row).is_some_and(|cell| !cell.is_empty())) {
                self.outcome = Some(Spelling::DateFormat);
                return;
            }
        }
        let mut unplain = Vec::new();
        if is_date {
            let is_plain =
                |cell: &[u8]| cell.is_empty() || Moment::parse_or_midnight(cell).is_some();
            unplain.extend(
                (0..cells.len())
                    .filter(|&row| !is_plain(text[cells[row].range()].trim_ascii().as_bytes())),
            );
        } else {
            column::convert(ColumnType::Float, text, cells, &mut unplain);
        }
        if unplain.is_empty() && !self.is_needed && is_date {
            if cells.iter().any(|cell| !text[cell.range()].trim_ascii().is_empty()) {
                self.outcome = Some(Spelling::Plain);
            }
            return;
        }
        self.has_looked = true;
        let values = || cells.iter().map(|cell| text[cell.range()].trim_ascii());
        self.has_whole |= self.is_wary && values().any(|cell| cell.parse::<i64>().is_ok());
        // Plain numbers need no rewriting to tell what they show.
        if unplain.is_empty() && !self.is_needed {
            let points = || values().filter(|cell| cell.contains('.'));
            self.differ |= points().next().is_some();
            if points().any(|cell| shows_decimal_point(cell.as_bytes())) {
                (self.outcome, self.trace) = (Some(Spelling::Plain), FRACTION);
            }
            return;
        }

        let mut both = [Rewritten::default(), Rewritten::default()];
        for (rewritten, spelling) in both.iter_mut().zip(pair(self.either)) {
            rewritten.fill(spelling, notation, (text, cells), false);
        }
        let is_allowed = pair(self.either).map(|spelling| notation.allows(spelling));
        let mut only = [0, 0];
        for row in 0..cells.len() {
            let readings = [0, 1].map(|index| both[index].get(row).filter(|_| is_allowed[index]));
            match readings {
                [Some(one), Some(other)] => self.differ |= one != other,
                [Some(""), None] | [None, Some("")] => {}
                [Some(_), None] => only[0] += 1,
                [None, Some(_)] => only[1] += 1,
                [None, None] => {}
            }
            self.is_needed |= readings != [None, None] && unplain.binary_search(&row).is_ok();
        }
        let index = usize::from(only[1] > only[0]);
        self.trace |= both[index].trace;
        self.outcome = match only {
            [0, 0] => None,
            [_, 0] if !self.is_needed => Some(Spelling::Plain),
            [_, 0] | [0, _] => Some(pair(self.either)[index]),
            [points, commas] if !is_date && points >= commas => Some(Spelling::Plain),
            _ => Some(self.either),
        };
    }

    /// Takes in what a copy found in the rows that follow.
    pub fn merge(&mut self, later: &Self) {
        if self.is_open() {
            *self = Self {
                differ: self.differ | later.differ,
                is_needed: self.is_needed | later.is_needed,
                has_whole: self.has_whole | later.has_whole,
                has_looked: self.has_looked | later.has_looked,
                ..*later
            };
        }
    }
}
