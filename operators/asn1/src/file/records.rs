//! Filling batches with records, and sending them on with the invalid tuples between them.

use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch};
use twoport_core::columns::Runs;
use twoport_core::framing::Window;
use twoport_core::{Emit, Invalid, ReadError, Source};

use super::carry;
use super::recover::may_hide_record;
use super::tally::Tally;
use crate::decode::{Decoder, Fault, Why};
use crate::reader::Format;

/// A batch is what the window holds. It and its cells fit a core's second-level cache, unless the
/// grammar is so large that the fixed cost of a batch matters more.
const STEP: Range<usize> = 128 << 10..1 << 20;
const STEP_BYTES_A_NODE: usize = 512;
/// The window moves on when it has less than this left, so that few records are cut by its end.
const AHEAD: usize = 2 << 10;
const MOST_ROWS: usize = 8192;
/// Each column that any record uses is as long as the batch.
const MOST_CELLS: usize = 1 << 20;
const MOST_INVALID: usize = 256;

pub(super) struct Records<'a, 'e> {
    pub emit: &'a mut Emit<'e>,
    pub tally: Tally,
    carried: Vec<Runs>,
    format: &'a Format,
    window: Window<'a>,
    decoder: Decoder<'a>,
    rows: usize,
    invalid: Vec<(usize, Invalid)>,
    /// Parsed records, in this batch and those before.
    pub count: u64,
}

impl<'a, 'e> Records<'a, 'e> {
    pub fn new(format: &'a Format, source: &'a Source, emit: &'a mut Emit<'e>) -> Self {
        let step = (format.plan.nodes.len() * STEP_BYTES_A_NODE).clamp(STEP.start, STEP.end);
        let (window, decoder) = (Window::new(source, step), format.decoder());
        let (tally, carried) = (Tally::default(), carry::columns(format));
        Self {
            emit,
            tally,
            carried,
            format,
            window,
            decoder,
            rows: 0,
            invalid: Vec::new(),
            count: 0,
        }
    }

    /// Takes records from `at` for as long as there is nothing to say about them, and gives where it stopped.
    pub fn take_run(&mut self, mut at: u64, limit: u64) -> Result<u64, ReadError> {
        let Format { path, fill, record_limit, .. } = self.format;
        while at < limit {
            self.make_room(at, AHEAD)?;
            let held = self.window.range();
            let data = &self.window.bytes()[..(held.end.min(limit) - held.start) as usize];
            let last =
                if held.end < limit { data.len().saturating_sub(AHEAD) } else { data.len() - 1 };
            let (first, rows) = ((at - held.start) as usize, self.rows);
            let (mut next, mut is_plain) = (first, true);
            while is_plain && next <= last && !self.is_full() {
                if data[next] == 0 || fill.contains(&data[next]) {
                    is_plain = false;
                    break;
                }
                let is_whole = |decoder: &Decoder| {
                    !decoder
                        .opaque_from(data, next)
                        .any(|place| may_hide_record(self.format, data, place))
                };
                match self.decoder.decode(path.record, data, next, self.rows as u32) {
                    Ok(end) if end - next <= *record_limit && is_whole(&self.decoder) => {
                        (next, self.rows) = (end, self.rows + 1)
                    }
                    _ => {
                        self.decoder.forget_from(next);
                        is_plain = false;
                    }
                }
            }
            self.count += (self.rows - rows) as u64;
            self.tally.bytes.records += (next - first) as u64;
            at = held.start + next as u64;
            if !is_plain {
                break;
            }
        }
        Ok(at)
    }

    /// Takes the record that is `span`. A fault's place is counted from the span's start.
    pub fn take_one(&mut self, span: Range<u64>) -> Result<Result<(), Box<Fault>>, ReadError> {
        let len = (span.end - span.start) as usize;
        self.make_room(span.start, len)?;
        let at = (span.start - self.window.range().start) as usize;
        if let Err(mut fault) = self.decoder.decode(
            self.format.path.record,
            &self.window.bytes()[..at + len],
            at,
            self.rows as u32,
        ) {
            self.decoder.forget_from(at);
            // The columns of its neighbours must not count against it.
            if matches!(fault.why, Why::Unfolds) && self.rows > 0 {
                self.flush()?;
                return self.take_one(span);
            }
            fault.at -= at;
            return Ok(Err(fault));
        }
        (self.rows, self.count) = (self.rows + 1, self.count + 1);
        self.tally.bytes.records += len as u64;
        Ok(Ok(()))
    }

    /// Gives the records that follow these values of the carried fields, by their columns.
    pub fn carry(&mut self, values: Vec<(usize, ArrayRef)>) {
        values.into_iter().for_each(|(column, value)| self.carried[column].set(self.rows, value));
    }

    /// `span` is the tuple's bytes.
    pub fn reject(&mut self, span: Range<u64>, invalid: Invalid) -> Result<(), ReadError> {
        self.tally.bytes.invalid += span.end - span.start;
        self.invalid.push((self.rows, invalid));
        if self.invalid.len() == MOST_INVALID { self.flush() } else { Ok(()) }
    }

    /// All that follows might read differently if the file grew.
    pub fn unfinished(&mut self) -> Result<(), ReadError> {
        self.flush()?;
        self.emit.unfinished();
        Ok(())
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.rows == MOST_ROWS || self.decoder.weight(self.rows) > MOST_CELLS
    }

    /// Cells point into the window, so it cannot move under them.
    #[inline]
    fn make_room(&mut self, at: u64, wanted: usize) -> Result<(), ReadError> {
        if self.is_full() || !self.window.holds(at, wanted) {
            self.flush()?;
            self.window.at(at, wanted)?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<(), ReadError> {
        let (Format { plan, path, schema, .. }, rows) =
            (self.format, std::mem::take(&mut self.rows));
        if rows == 0 {
            self.decoder.clear();
            return self.invalid.drain(..).try_for_each(|(_, invalid)| self.emit.invalid(invalid));
        }
        let (mut columns, mut arrays) = (
            self.carried.iter_mut().map(|runs| runs.finish(rows)).collect::<Result<Vec<_>, _>>()?,
            self.decoder.arrays(self.window.bytes()),
        );
        columns.extend(
            plan.top_columns(path.record).into_iter().map(|(_, node)| arrays.array(node, rows)),
        );
        columns.push(self.tally.count(arrays.unknown(path.record, rows, 0)));
        self.decoder.clear();
        self.emit.mixed(RecordBatch::try_new(schema.clone(), columns)?, self.invalid.drain(..))
    }
}
