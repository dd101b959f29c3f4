//! The reader's way out.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::RecordBatch;
use serde_json::{Map, Value, json};

use crate::{Counts, Data, Invalid, Parsed, ReadError, Rejected, Source};

/// A batch is cut where its rows' names and `_source`, of about `SOURCE_BYTES`, would pass this.
const MOST_REPEATED_BYTES: usize = 2 << 20;
const SOURCE_BYTES: usize = 128;

/// A sink's answer when it wants no more tuples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stopped;

/// What a reader has said about its file so far, apart from the tuples.
#[derive(Debug, Clone, Default)]
pub struct Report {
    /// The tuples that were emitted.
    pub counts: Counts,
    /// See [`Emit::detected`].
    pub detected: Option<Value>,
    /// See [`Emit::detail`].
    pub details: Map<String, Value>,
    /// See [`Emit::message`].
    pub messages: Vec<String>,
    /// See [`Emit::skip_file`].
    pub skipped: bool,
}

pub(crate) type Sink<'a> = dyn FnMut(Data, &Report) -> Result<(), Stopped> + 'a;

/// Takes a reader's records, numbers and counts them, and blocks while the consumer is behind.
///
/// Pass its errors on with `?`: they mean that the file changed or that nobody is listening.
pub struct Emit<'a> {
    source: &'a Source,
    sink: &'a mut Sink<'a>,
    pub(crate) report: Report,
    kind: Option<Arc<str>>,
    unfinished: bool,
    most_rows: usize,
    /// The name and number of the archive's member that is being read.
    member: Option<(Arc<str>, u64)>,
}

impl<'a> Emit<'a> {
    pub(crate) fn new(source: &'a Source, sink: &'a mut Sink<'a>) -> Self {
        Self {
            source,
            sink,
            report: Report::default(),
            kind: None,
            unfinished: false,
            most_rows: usize::MAX,
            member: None,
        }
    }

    /// Emits the next records of the file.
    pub fn batch(&mut self, batch: RecordBatch) -> Result<(), ReadError> {
        self.mixed(batch, [])
    }

    /// Emits the next record of the file as invalid.
    pub fn invalid(&mut self, invalid: Invalid) -> Result<(), ReadError> {
        if self.may_send()? {
            self.send_invalid(self.next_record(), invalid)?;
        }
        Ok(())
    }

    /// Emits good and bad records that alternate, without cutting the batch at each bad one. Each
    /// invalid record comes with the number of `batch`'s rows that precede it, in rising order.
    pub fn mixed(
        &mut self,
        batch: RecordBatch,
        invalid: impl IntoIterator<Item = (usize, Invalid)>,
    ) -> Result<(), ReadError> {
        if !self.may_send()? {
            return Ok(());
        }
        let rows = batch.num_rows();
        let mut next = self.next_record();
        let mut records = Vec::with_capacity(rows);
        for (rows_before, invalid) in invalid {
            assert!((records.len()..=rows).contains(&rows_before), "invalid records out of order");
            let record = next + (rows_before - records.len()) as u64;
            records.extend(next..record);
            self.send_invalid(record, invalid)?;
            next = record + 1;
        }
        records.extend(next..next + (rows - records.len()) as u64);
        let (kind, unfinished) = (self.kind.clone(), self.unfinished);
        let parsed = Parsed {
            batch,
            records: records.into(),
            parts: None,
            kind,
            member: self.member_name(),
            branch: None,
            unfinished,
        };
        // A message repeats every column's name, so a small batch can still be large as JSON.
        let names: usize =
            parsed.batch.schema_ref().fields().iter().map(|field| field.name().len() + 8).sum();
        let most = (MOST_REPEATED_BYTES / (names + SOURCE_BYTES)).clamp(1, self.most_rows);
        if rows <= most {
            return self.send_parsed(parsed);
        }
        (0..rows)
            .step_by(most)
            .try_for_each(|first| self.send_parsed(parsed.slice(first..rows.min(first + most))))
    }

    /// Names the schema of the batches that follow, in a file that has several.
    pub fn kind(&mut self, kind: &str) {
        self.kind = Some(kind.into());
    }

    /// Has the batches that follow cut, so that none has more than `rows` rows.
    pub fn most_rows(&mut self, rows: NonZeroUsize) {
        self.most_rows = rows.get();
    }

    /// Has `read` emit the archive's member `name`, the `number`th from 0, and returns what it reported
    /// of that member alone. What it detects is stored as `{ member, number, detected }`.
    pub fn member(
        &mut self,
        name: &str,
        number: u64,
        read: impl FnOnce(&mut Self) -> Result<(), ReadError>,
    ) -> (Report, Result<(), ReadError>) {
        let before = self.report.counts;
        let fresh = Report { counts: before, ..Report::default() };
        let outer = std::mem::replace(&mut self.report, fresh);
        (self.member, self.kind) = (Some((name.into(), number)), None);
        let result = read(self);
        self.member = None;
        let (counts, detected) = (self.report.counts, self.report.detected.take());
        let own_detected = detected.as_ref().map(|stored| stored["detected"].clone());
        let own = std::mem::replace(
            &mut self.report,
            Report { counts, detected: detected.or(outer.detected), ..outer },
        );
        let counts = Counts {
            parsed: counts.parsed - before.parsed,
            invalid: counts.invalid - before.invalid,
            emitted: counts.emitted - before.emitted,
            blank: counts.blank - before.blank,
        };
        (Report { counts, detected: own_detected, ..own }, result)
    }

    /// Counts rows with nothing in them.
    pub fn blank(&mut self, rows: u64) {
        self.report.counts.blank += rows;
    }

    /// Says that the records which follow might read differently if the file grew, as a last line
    /// with no end might. A chain can then send them again, or hold them back.
    pub fn unfinished(&mut self) {
        // A member of an archive cannot grow.
        self.unfinished = self.member.is_none();
    }

    /// Records the choices that the reader made by looking at the file. Call it before the first
    /// record that they apply to: the latest value is stored with the file's progress, and comes back
    /// as [`Source::earlier`].
    pub fn detected(&mut self, detected: Value) {
        self.report.detected = Some(match &self.member {
            Some((name, number)) => json!({"member": name, "number": number, "detected": detected}),
            None => detected,
        });
    }

    /// Sets `details.KEY` in the metrics tuple: a count or a fact that only this format has.
    pub fn detail(&mut self, key: &str, value: impl Into<Value>) {
        self.report.details.insert(key.to_owned(), value.into());
    }

    /// Adds a line for people to the metrics tuple.
    pub fn message(&mut self, message: impl Into<String>) {
        self.report.messages.push(message.into());
    }

    /// Ends the file with the status `skipped` once the reader returns.
    pub fn skip_file(&mut self, reason: impl Into<String>) {
        self.report.skipped = true;
        self.message(reason);
    }

    /// Ends a file that has nothing in it, as the option `skip_empty_files` says.
    pub fn empty_file(&mut self, skip: bool) -> Result<(), ReadError> {
        if !skip {
            return Err(ReadError::file(
                "empty",
                "the file is empty; `skip_empty_files` passes over such files",
            ));
        }
        self.skip_file("the file is empty");
        Ok(())
    }

    fn member_name(&self) -> Option<Arc<str>> {
        self.member.as_ref().map(|(name, _)| name.clone())
    }

    /// The number that the next record gets. In an archive, it counts those of the members before.
    pub fn next_record(&self) -> u64 {
        self.report.counts.parsed + self.report.counts.invalid
    }

    /// The bytes behind a tuple were read before this check, so a tuple that passes is not torn.
    fn may_send(&self) -> Result<bool, ReadError> {
        self.source.check_unchanged()?;
        Ok(!(self.unfinished && self.source.growing))
    }

    fn send_parsed(&mut self, parsed: Parsed) -> Result<(), ReadError> {
        let rows = parsed.len() as u64;
        (self.sink)(Data::Parsed(parsed), &self.report)?;
        self.report.counts.parsed += rows;
        self.report.counts.emitted += rows;
        Ok(())
    }

    fn send_invalid(&mut self, record: u64, invalid: Invalid) -> Result<(), Stopped> {
        tracing::debug!(record, code = %invalid.code, "{}", invalid.message);
        let rejected = Rejected {
            record,
            invalid,
            member: self.member_name(),
            branch: None,
            unfinished: self.unfinished,
        };
        (self.sink)(Data::Invalid(rejected), &self.report)?;
        self.report.counts.invalid += 1;
        Ok(())
    }
}
