//! A file cut into records, each with its structure or with the reason why it is invalid.

mod examine;
mod recover;
mod start;

use std::ops::Range;

use twoport_core::framing::{ByteCounts, Frames, Window};
use twoport_core::{Invalid, ReadError, Source};

use self::examine::{Examiner, Found, Record, Trouble};
pub(crate) use self::start::Start;
use crate::field::Value;
use crate::layout::Layout;
use crate::state::State;
use crate::walk::Walker;

/// A batch is what the window holds. It and its columns fit a core's second-level cache.
const STEP: usize = 256 << 10;
const SEARCH_STEP: usize = 32 << 10;
/// Searches may note this many cells for each byte of a file.
const MOST_PASSES: u64 = 16;
const FREE_WORK: u64 = 1 << 22;
/// A record is first looked for in this many bytes.
const AHEAD: usize = 1 << 10;

/// Where a record or an invalid tuple begins.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place {
    pub offset: u64,
    /// From 1, in a file of lines.
    pub line: Option<u64>,
}

/// A record whose cells have just been noted.
pub(crate) struct Taken<'t> {
    pub structure: usize,
    /// All that the window holds, and the record within it.
    pub data: &'t [u8],
    pub span: Range<usize>,
    pub place: Place,
}

/// What is done with a file's records.
pub(crate) trait Sink {
    /// The row of the next record.
    fn rows(&self) -> usize;
    fn is_full(&self) -> bool;
    /// Unless it keeps the record as a row, it takes its cells back.
    fn record(&mut self, taken: Taken, walker: &mut Walker) -> Result<(), ReadError>;
    /// Takes up to `count` records of the only structure, which begin at `start` in the window and have
    /// `size` bytes each. Gives how many it took.
    fn alike(&mut self, _start: usize, _size: usize, _count: usize, _walker: &mut Walker) -> usize {
        0
    }
    /// `variable` now has the value of `field` in these bytes, or none.
    fn store(&mut self, variable: usize, value: Option<(usize, &[u8])>);
    fn invalid(&mut self, invalid: Invalid) -> Result<(), ReadError>;
    /// The window is about to move, so that the cells will point to nothing. `start` is its offset.
    fn flush(&mut self, data: &[u8], start: u64, walker: &mut Walker) -> Result<(), ReadError>;
    /// What follows might read differently if the file grew.
    fn unfinished(&mut self);
}

/// What there is to say of a whole file.
pub(crate) struct Totals<'a> {
    /// Records that the sink finds to be invalid are among the `records`.
    pub bytes: ByteCounts,
    pub blank: u64,
    pub state: State<'a>,
}

struct Cutter<'a, S> {
    layout: &'a Layout,
    sink: &'a mut S,
    window: Window<'a>,
    examiner: Examiner<'a>,
    /// For looking ahead, without disturbing the window.
    scout: (Window<'a>, Examiner<'a>),
    body: Range<u64>,
    line: Option<u64>,
    is_growing: bool,
    /// Where the last invalid tuple's bytes end.
    rejected_to: Option<u64>,
    /// How many more cells the searches may note.
    work_left: u64,
    totals: Totals<'a>,
}

pub(crate) fn cut<'a>(
    layout: &'a Layout,
    source: &'a Source,
    start: &Start,
    sink: &'a mut impl Sink,
) -> Result<Totals<'a>, ReadError> {
    let mut body = layout.framing.body(source.len())?;
    body.start += start.mark;
    let bytes =
        ByteCounts { framing: source.len() - (body.end - body.start), ..ByteCounts::default() };
    let mut cutter = Cutter {
        layout,
        sink,
        window: Window::new(source, STEP),
        examiner: Examiner::new(layout, body.clone(), start.is_ragged),
        scout: (
            Window::new(source, SEARCH_STEP),
            Examiner::new(layout, body.clone(), start.is_ragged),
        ),
        line: (layout.frames == Frames::Lines).then_some(1),
        is_growing: source.growing,
        rejected_to: None,
        work_left: source.len().saturating_mul(MOST_PASSES).saturating_add(FREE_WORK),
        totals: Totals { bytes, blank: 0, state: State::new(layout) },
        body,
    };
    let mut at = cutter.body.start;
    while at < cutter.body.end {
        at = cutter.take_alike(at);
        if at < cutter.body.end {
            at = cutter.step(at)?;
        }
    }
    cutter.check_end()?;
    cutter.flush()?;
    Ok(cutter.totals)
}

impl<S: Sink> Cutter<'_, S> {
    /// Where all records are alike, takes those that the window holds from `at` without looking at
    /// them, and gives where they end.
    #[inline]
    fn take_alike(&mut self, at: u64) -> u64 {
        let (Some(size), held) = (self.examiner.only_size, self.window.range()) else { return at };
        if !held.contains(&at) {
            return at;
        }
        let (start, count) =
            ((at - held.start) as usize, (held.end.min(self.body.end) - at) as usize / size);
        let count = self.sink.alike(
            start,
            size,
            self.examiner.unbroken(&self.window.bytes()[start..][..count * size]) / size,
            &mut self.examiner.walker,
        );
        self.totals.state.see(0, count as u64);
        self.totals.bytes.records += (count * size) as u64;
        at + (count * size) as u64
    }

    /// Takes what begins at `at`, and gives where it ends.
    #[inline]
    fn step(&mut self, at: u64) -> Result<u64, ReadError> {
        let (mut wanted, mut is_flushed) = (AHEAD, false);
        loop {
            if self.sink.is_full() || !self.window.holds(at, wanted) {
                self.flush()?;
                self.window.at(at, wanted)?;
            }
            let found = self.examiner.examine(
                &self.window,
                at,
                self.sink.rows(),
                &self.totals.state.variables,
                false,
            );
            let end = match found {
                Found::More(needed) => {
                    wanted = needed;
                    continue;
                }
                // What came before it is finished, and goes first.
                Found::Record(record) if record.is_unfinished && !is_flushed => {
                    self.examiner.walker.take_back();
                    self.flush()?;
                    is_flushed = true;
                    continue;
                }
                Found::Record(record) => self.take(at, record)?,
                Found::Trouble(trouble) => self.recover(at, *trouble)?,
                Found::Blank(len) => {
                    self.totals.blank += 1;
                    self.totals.bytes.fill += len as u64;
                    at + len as u64
                }
            };
            self.line = self.line.map(|line| line + 1);
            return Ok(end);
        }
    }

    #[inline]
    fn take(&mut self, at: u64, record: Record) -> Result<u64, ReadError> {
        let Record { structure: index, ref span, len, is_unfinished } = record;
        let structure = &self.layout.structures[index];
        if self.examiner.is_checked_at_once[index] {
            let stated = self.examiner.check(self.window.bytes(), &record);
            let counted = stated.and_then(|stated| self.check_count(&record, stated));
            if let Err(trouble) = counted {
                self.examiner.walker.take_back();
                return self.recover(at, *trouble);
            }
        } else {
            self.totals.state.see(index, 1);
        }
        if is_unfinished {
            self.sink.unfinished();
        }
        let (data, bytes) = (self.window.bytes(), &mut self.totals.bytes);
        *if structure.is_emitted { &mut bytes.records } else { &mut bytes.envelope } +=
            span.len() as u64;
        bytes.framing += (len - span.len()) as u64;
        for &(variable, field) in &structure.stores {
            let found = self.examiner.last_bytes(data, field);
            self.totals.state.variables[variable] = self.layout.fields[field].value(found);
            self.sink.store(variable, Some((field, found)));
        }
        let place =
            Place { offset: self.window.range().start + span.start as u64, line: self.line };
        self.sink.record(
            Taken { structure: index, data, span: span.clone(), place },
            &mut self.examiner.walker,
        )?;
        Ok(at + len as u64)
    }

    /// Counts a record whose fields are sound. `stated` is its count, if it is a trailer.
    fn check_count(&mut self, record: &Record, stated: Option<Value>) -> Result<(), Box<Trouble>> {
        let state = &mut self.totals.state;
        state.see(record.structure, 1);
        let Some((stated, (field, _))) =
            stated.zip(self.layout.structures[record.structure].count.as_ref())
        else {
            return Ok(());
        };
        let (found, path) = (state.close_count(record.structure), &self.layout.fields[*field].path);
        let stated = match stated {
            Value::Number(stated) if stated == i128::from(found) => return Ok(()),
            Value::Number(stated) => stated.to_string(),
            _ => "empty".into(),
        };
        let message = format!("`{path}` is {stated}, and {found} records were found");
        Err(Trouble { structure: None, ..*Trouble::in_record(record, "count", message, path) }
            .into())
    }

    /// A file that was cut between two records would otherwise pass for a whole one.
    fn check_end(&mut self) -> Result<(), ReadError> {
        let missing =
            self.totals.state.missing_trailer().filter(|_| self.rejected_to != Some(self.body.end));
        if let Some((name, count)) = missing {
            let message =
                format!("the file ends without its `{name}`, {count} records after the last");
            self.reject(self.body.end..self.body.end, "truncated", message, String::new())?;
        }
        Ok(())
    }

    fn reject(
        &mut self,
        span: Range<u64>,
        code: &'static str,
        message: String,
        column: String,
    ) -> Result<(), ReadError> {
        if span.end == self.body.end && code != "count" {
            self.flush()?;
            self.sink.unfinished();
        }
        self.rejected_to = Some(span.end);
        self.totals.bytes.invalid += span.end - span.start;
        let invalid = self.scout.0.invalid(span, code, message)?;
        self.sink.invalid(Invalid {
            line: self.line,
            column: Some(column).filter(|column| !column.is_empty()),
            ..invalid
        })
    }

    fn flush(&mut self) -> Result<(), ReadError> {
        self.sink.flush(self.window.bytes(), self.window.range().start, &mut self.examiner.walker)
    }
}
