//! One column during a survey: the question of its type, together with that of its spelling.

use crate::guess::Guess;
use crate::question::Question;
use crate::readings::{Readings, Vote};
use crate::spelling::Rewritten;
use crate::{ColumnType, DataType, DeclaredType, Notation, Span, Spelling};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Spelt {
    Known(Spelling),
    /// A guessed column whose cells have been plain so far, or are text in any spelling.
    Presumed,
    /// Its plain guess has failed on a cell that another spelling could take.
    Suspected,
    Tried([Readings; 2]),
    Voted(Vote),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Inquiry {
    pub question: Question,
    /// The question before any cell was seen, to be asked again in another spelling.
    pub asked: Question,
    pub spelt: Spelt,
    /// The guess under `date_format`, which comes before any other: `20260131` is a number too.
    pub formatted: Guess,
    /// Every row has been seen.
    pub is_done: bool,
    pub is_used: bool,
    pub is_strict: bool,
}

impl Inquiry {
    pub fn undeclared(infer: bool) -> Self {
        let (question, spelt) = match infer {
            true => (Question::Type(Guess::OPEN), Spelt::Presumed),
            false => (Question::Settled(ColumnType::String), Spelt::Known(Spelling::Plain)),
        };
        let formatted = Guess::TEXT;
        Self {
            question,
            asked: question,
            spelt,
            formatted,
            is_done: false,
            is_used: true,
            is_strict: false,
        }
    }

    pub fn declared(declared: &DeclaredType) -> Self {
        let spelt = match declared.data_type {
            DataType::String | DataType::Boolean => Spelt::Known(Spelling::Plain),
            DataType::Integer => Spelt::Voted(Vote::new(Spelling::EitherMark, false)),
            DataType::Float | DataType::Decimal => {
                Spelt::Voted(Vote::new(Spelling::EitherMark, true))
            }
            DataType::Date | DataType::Timestamp => {
                Spelt::Voted(Vote::new(Spelling::EitherOrder, false))
            }
        };
        let question = Question::declared(declared);
        Self {
            question,
            asked: question,
            spelt,
            is_strict: declared.strict,
            ..Self::undeclared(false)
        }
    }

    /// Has the type found out anew, from cells that are spelt so.
    pub fn ask(&mut self, question: Question, spelling: Spelling) {
        (self.question, self.asked, self.spelt) = (question, question, Spelt::Known(spelling));
        (self.formatted, self.is_done) = (Guess::TEXT, false);
    }

    /// Applies what the options settle.
    pub fn note(&mut self, notation: &Notation) {
        match self.spelt {
            Spelt::Presumed if notation.date_format.is_some() => self.formatted = self.floor(),
            Spelt::Voted(ref mut vote @ Vote { either: Spelling::EitherMark, .. }) => {
                vote.is_wary = vote.has_fractions
                    && (notation.decimal, notation.usual_decimal) == (None, Some(','));
                if notation.decimal == Some(',') {
                    self.spelt = Spelt::Known(Spelling::DecimalComma);
                } else if notation.decimal.is_some() && notation.thousands.flatten().is_some() {
                    self.spelt = Spelt::Known(Spelling::DecimalPoint);
                }
            }
            _ => {}
        }
    }

    pub fn start_from(&mut self, kind: ColumnType, spelling: Spelling, may_widen: bool) {
        let question = self.question.after(kind, may_widen);
        match (self.spelt, question) {
            // New rows may bring the first number or date that is not plain, or that reads two ways.
            (Spelt::Presumed, Question::Type(_))
                if spelling == Spelling::Plain || spelling.pair().is_some() =>
            {
                (self.question, self.asked) = (question, question);
                if kind != ColumnType::Empty {
                    self.formatted = Guess::TEXT;
                }
            }
            _ => self.ask(question, spelling),
        }
    }

    /// What a guess starts from.
    fn floor(&self) -> Guess {
        match self.asked {
            Question::Type(guess) => guess,
            _ => Guess::TEXT,
        }
    }

    /// Has the next pass try the other spellings.
    pub fn try_others(&mut self, notation: &Notation) {
        let mut both = Readings::both(self.floor(), notation);
        // Records that were sent with decimal points have settled that.
        if self.floor().has_decimal_point {
            both[0].guesses[1] = Guess::TEXT;
        }
        (self.spelt, self.is_done) = (Spelt::Tried(both), false);
    }

    pub fn is_open(&self) -> bool {
        !self.is_done
            && (!self.formatted.is_text()
                || match &self.spelt {
                    Spelt::Known(_) | Spelt::Presumed => self.question.is_open(),
                    Spelt::Suspected => false,
                    Spelt::Tried(both) => both.iter().any(Readings::is_open),
                    Spelt::Voted(vote) => vote.is_open() || self.is_plainly_open(vote),
                })
    }

    /// The type is asked of the plain cells along with the vote, which mostly comes out plain.
    fn is_plainly_open(&self, vote: &Vote) -> bool {
        self.question.is_open() && vote.outcome.is_none_or(|outcome| outcome == Spelling::Plain)
    }

    pub fn look_at(&mut self, notation: &Notation, text: &str, cells: &[Span]) {
        let mut rewritten = Rewritten::default();
        if !self.formatted.is_text() {
            let (text, cells) =
                rewritten.fill(Spelling::DateFormat, notation, (text, cells), false);
            self.formatted.look_at(text, cells);
        }
        let floor = self.floor();
        match &mut self.spelt {
            Spelt::Known(Spelling::Plain) => drop(self.question.look_at(text, cells)),
            Spelt::Known(spelling) => {
                let (text, cells) = rewritten.fill(*spelling, notation, (text, cells), false);
                self.question.look_at(text, cells);
            }
            Spelt::Presumed => {
                let could_be_read = |cell: Span| {
                    Readings::both(floor, notation).iter_mut().any(|readings| {
                        readings.look_at(notation, (text, &[cell]));
                        readings.is_open()
                    })
                };
                if self.question.look_at(text, cells).is_some_and(could_be_read) {
                    self.spelt = Spelt::Suspected;
                }
            }
            Spelt::Suspected => {}
            Spelt::Tried(both) => {
                both.iter_mut().for_each(|each| each.look_at(notation, (text, cells)))
            }
            Spelt::Voted(vote) => {
                if vote.is_open() {
                    vote.look_at(notation, (text, cells));
                }
                self.question.look_at(text, cells);
            }
        }
    }

    /// Takes in what a copy found in the rows that follow.
    pub fn merge(&mut self, later: &Self) {
        let were_open = self.question.is_open() && later.question.is_open();
        self.question.merge(later.question);
        self.formatted.merge(later.formatted);
        match (&mut self.spelt, &later.spelt) {
            (Spelt::Presumed, Spelt::Suspected) => self.spelt = Spelt::Suspected,
            // Which thread saw which rows must make no difference.
            (Spelt::Presumed, _) if were_open && !self.question.is_open() => {
                self.spelt = Spelt::Suspected;
            }
            (Spelt::Tried(both), Spelt::Tried(later)) => {
                both.iter_mut().zip(later).for_each(|(each, later)| each.merge(later));
            }
            (Spelt::Voted(vote), Spelt::Voted(later)) => vote.merge(later),
            _ => {}
        }
    }

    /// The plain guess of a column that has no other spelling so far.
    pub fn plain_guess(&self) -> Option<Guess> {
        match (self.spelt, self.question) {
            (Spelt::Presumed, Question::Type(guess)) => Some(guess),
            _ => None,
        }
    }

    /// The numbers or the dates that the column's cells all are, if it was tried for them.
    pub fn readings(&self) -> Option<Readings> {
        match self.spelt {
            Spelt::Tried(both) => both.into_iter().find(Readings::is_open),
            _ => None,
        }
    }

    pub fn spelling(&self) -> Spelling {
        match (self.spelt, self.question.answer()) {
            (_, ColumnType::String) => Spelling::Plain,
            (Spelt::Known(spelling), _) => spelling,
            _ => Spelling::Plain,
        }
    }
}
