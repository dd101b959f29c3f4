//! After an element that cannot be decoded: where the next one begins.
//!
//! Trusting a damaged length loses good records, and distrusting a good one can make records out
//! of the parts of a bad one. So a length holds if something else bears it out, and a search accepts
//! only what decodes.

use std::ops::Range;

use twoport_core::{ReadError, Source};

use super::route::{Level, Route};
use super::scout::Scout;
use crate::decode::Decoder;
use crate::header::{END_OF_CONTENTS, Header, end_of};
use crate::plan::NodeId;
use crate::reader::Format;

/// So many values of the grammar do not decode by chance.
const CONVINCING: usize = 4;
/// Searches may look at each byte of a file this often.
const MOST_PASSES: u64 = 64;
const FREE_WORK: u64 = 16 << 20;

pub(super) struct Recovery<'a> {
    pub scout: Scout<'a>,
    format: &'a Format,
    trial: Decoder<'a>,
    most_work: u64,
}

impl<'a> Recovery<'a> {
    pub fn new(format: &'a Format, source: &'a Source) -> Self {
        let most_work = source.len().saturating_mul(MOST_PASSES).saturating_add(FREE_WORK);
        Self { scout: Scout::new(source), format, trial: format.decoder(), most_work }
    }

    /// Where the element at `at` ends, if that is known without passing the largest record's size.
    pub fn stated_end(&mut self, at: u64, limit: u64) -> Result<Option<u64>, ReadError> {
        let is_stated = self.scout.header(at, limit)?.is_ok_and(|header| header.total().is_some());
        let limit = if is_stated { limit } else { limit.min(at + self.format.record_limit as u64) };
        Ok(self.scout.end(at, limit)?.ok())
    }

    /// The end of the fill at `at`. Its first byte may be a tag, where the grammar has such a one.
    pub fn after_fill(&mut self, level: &Level, at: u64) -> Result<u64, ReadError> {
        let fill = &self.format.fill;
        let is_fill = |byte: u8| fill.contains(&byte) && !(level.is_indefinite && byte == 0);
        if level.repeats().is_none()
            || !self.scout.bytes(at..level.limit.min(at + 1))?.iter().any(|&byte| is_fill(byte))
        {
            return Ok(at);
        }
        let end = self.scout.window.find(at..level.limit, |byte| !is_fill(byte))?;
        Ok(if self.is_known(level, end - 1)? {
            end - 1
        } else if self.is_known(level, at)? {
            at
        } else {
            end
        })
    }

    /// Where what is wrong at `at` ends. No fault was found before `fault_at`.
    pub fn next(
        &mut self,
        level: &Level,
        at: u64,
        fault_at: u64,
        was_known: bool,
    ) -> Result<u64, ReadError> {
        let stated = self.stated_end(at, level.limit)?;
        // Under an indefinite length, a header that has run on into the records nests as well as any.
        let may_run_on = was_known
            && level.repeats().is_none()
            && self.scout.header(at, level.limit)?.is_ok_and(|header| header.total().is_none());
        if let Some(end) = stated
            && ((was_known && self.is_boundary(level, end)?)
                || (!may_run_on && self.nests(at..end)?))
        {
            return Ok(self.swallowed(level, at..end, fault_at)?.unwrap_or(end));
        }
        for next in at + 1..level.limit {
            if self.begins(level, next)? || self.is_stray(level, next)? {
                return Ok(next);
            }
        }
        // Two zeros are common within values, so they are believed last.
        Ok(match stated {
            Some(end)
                if level.is_indefinite && self.scout.is_end_of_contents(end, level.limit)? =>
            {
                end
            }
            _ => level.limit,
        })
    }

    /// Whether the record in `span` decodes only by taking in the start of the next.
    pub fn holds_next(&mut self, level: &Level, span: Range<u64>) -> Result<bool, ReadError> {
        self.trial.clear();
        let data = self.scout.bytes(span.clone())?;
        let is_decoded = self.trial.decode(self.format.path.record, data, 0, 0).is_ok();
        let suspects = self
            .trial
            .opaque_from(data, 0)
            .filter(|place| may_hide_record(self.format, data, place.clone()));
        let Some(first) =
            suspects.map(|place| span.start + place.start as u64).min().filter(|_| is_decoded)
        else {
            return Ok(false);
        };
        let Some(next) = self.swallowed(level, span.clone(), first)?.filter(|&next| next >= first)
        else {
            return Ok(false);
        };
        // Within a stated length, something small that reads as a record is more likely a vendor's own
        // field, unless it has the very tag that the vendor gave this record.
        let (own, inner) =
            (self.scout.header(span.start, span.end)?, self.scout.header(next, span.end)?);
        let may_be_field = own.is_ok_and(|own| {
            own.total().is_some()
                && (own.tag.is_universal() || inner.is_ok_and(|inner| inner.tag != own.tag))
        });
        Ok(!may_be_field
            || self
                .weigh(self.format.path.record, next, span.end)?
                .is_some_and(|(_, weight)| weight >= CONVINCING))
    }

    /// A length that is too long makes the following elements members of this one. Gives where the
    /// first of them begins.
    fn swallowed(
        &mut self,
        level: &Level,
        span: Range<u64>,
        fault_at: u64,
    ) -> Result<Option<u64>, ReadError> {
        let Ok(header) = self.scout.header(span.start, span.end)? else { return Ok(None) };
        let mut next = span.start + u64::from(header.size);
        while header.is_constructed && next < span.end && next <= fault_at {
            let after_fill = self.after_fill(level, next)?;
            if after_fill < span.end && self.begins(level, after_fill)? {
                return Ok(Some(next));
            }
            next = self.stated_end(next, span.end)?.unwrap_or(span.end);
        }
        // The mark that ends an indefinite length may itself have been taken in by a member.
        let is_record = level.peek(self.format, header) == Route::Record;
        if is_record && header.total().is_none() && !self.format.plan.is_recursive {
            for next in span.start + 4..span.end {
                if self.scout.is_end_of_contents(next - 2, next)?
                    && self.begins(level, next)?
                    && let Some(end) = self.stated_end(next, level.limit)?
                    && (end >= span.end || self.is_boundary(level, end)?)
                {
                    return Ok(Some(next));
                }
            }
        }
        Ok(None)
    }

    /// The first record that begins in `span`. It may go on to `limit`.
    pub fn first_record(&mut self, span: Range<u64>, limit: u64) -> Result<Option<u64>, ReadError> {
        let Format { plan, path, .. } = self.format;
        for at in span {
            if self
                .scout
                .header(at, limit)?
                .is_ok_and(|header| header.is_constructed && plan.accepts(path.record, header.tag))
                && self.weigh(path.record, at, limit)?.is_some_and(|(_, weight)| weight > 0)
            {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// Whether a record begins at `at`, in a `level` that should have none, and no element of its own.
    pub fn is_stray(&mut self, level: &Level, at: u64) -> Result<bool, ReadError> {
        let is_elsewhere = level.repeats() != Some(self.format.path.record);
        let Some(records) = Level::of_records(self.format, level.limit).filter(|_| is_elsewhere)
        else {
            return Ok(false);
        };
        Ok(self.begins(&records, at)? && !self.begins(level, at)?)
    }

    /// Two zeros at `at` seem to end the list of records. Gives where the next record is, if one comes
    /// before anything of the envelope: the zeros are then damage.
    pub fn after_false_end(&mut self, level: &Level, at: u64) -> Result<Option<u64>, ReadError> {
        let around: Vec<_> = Level::around_records(self.format, level.limit).collect();
        for next in self.scout.window.find(at..level.limit, |byte| byte != 0)?..level.limit {
            for outer in &around {
                if self.begins(outer, next)? {
                    return Ok(None);
                }
            }
            if self.begins(level, next)? {
                return Ok(Some(next));
            }
        }
        Ok(None)
    }

    /// Whether `span` is one constructed element with something in it, in which everything nests.
    fn nests(&mut self, span: Range<u64>) -> Result<bool, ReadError> {
        let len = (span.end - span.start) as usize;
        let has_members = self
            .scout
            .header(span.start, span.end)?
            .is_ok_and(|header| header.is_constructed && header.length > 0);
        Ok(has_members
            && len <= self.format.record_limit
            && end_of(self.scout.bytes(span)?, 0, 0, true) == Ok(len))
    }

    fn is_known(&mut self, level: &Level, at: u64) -> Result<bool, ReadError> {
        let header = self.scout.header(at, level.limit)?;
        Ok(header.is_ok_and(|header| {
            header.is_constructed && level.peek(self.format, header) != Route::Unknown
        }))
    }

    /// Whether the level ends at `at`, or goes on with a tag of its own.
    fn is_boundary(&mut self, level: &Level, at: u64) -> Result<bool, ReadError> {
        let at = self.after_fill(level, at)?;
        let Ok(header) = self.scout.header(at, level.limit)? else { return Ok(at == level.limit) };
        // A record's `[0]` must not be taken for its first field's.
        let is_simple = |node: NodeId| self.format.plan.members(node).is_none();
        Ok(match level.peek(self.format, header) {
            Route::Unknown => false,
            Route::Record => header.is_constructed || is_simple(self.format.path.record),
            Route::Open(_) | Route::Beside(_) => true,
        })
    }

    /// Whether an element of `level` begins at `at`.
    fn begins(&mut self, level: &Level, at: u64) -> Result<bool, ReadError> {
        let Ok(header) = self.scout.header(at, level.limit)? else { return Ok(false) };
        let mut level = *level;
        let node = match level.route(self.format, header) {
            Route::Unknown => return Ok(false),
            Route::Open(inside) => {
                return self.begins(&level.open(inside, at, header).0, at + u64::from(header.size));
            }
            Route::Record => self.format.path.record,
            Route::Beside(node) => node,
        };
        Ok(match self.weigh(node, at, level.limit)? {
            Some((_, CONVINCING..)) => true,
            Some((end, 1..)) => {
                self.is_boundary(&level, end)?
                    || (level.is_indefinite && self.scout.is_end_of_contents(end, level.limit)?)
            }
            _ => false,
        })
    }

    /// If a value of `node` is at `at`: its end, and by how many its known values outnumber the unknown.
    fn weigh(
        &mut self,
        node: NodeId,
        at: u64,
        limit: u64,
    ) -> Result<Option<(u64, usize)>, ReadError> {
        if self.scout.work > self.most_work {
            let message = format!(
                "so much from byte {at} on looks like records, and is none, that the search for the next was given up"
            );
            return Err(ReadError::file("damaged", message));
        }
        let Ok(end) = self.scout.end(at, limit.min(at + self.format.record_limit as u64))? else {
            return Ok(None);
        };
        self.trial.clear();
        let decoded = self.trial.decode(node, self.scout.bytes(at..end)?, 0, 0);
        let (known, unknown) = (self.trial.values(), self.trial.unknown().len());
        self.scout.work += 2 * (known + unknown) as u64;
        Ok(decoded.is_ok().then_some((end, known.saturating_sub(unknown))))
    }
}

/// Whether a record's header is at the start of `place` in `data`, or within it after the end of another.
#[inline]
pub(super) fn may_hide_record(format: &Format, data: &[u8], place: Range<usize>) -> bool {
    let is_record = |at: usize| {
        Header::parse(&data[at..]).is_ok_and(|header| {
            header.is_constructed && format.plan.accepts(format.path.record, header.tag)
        })
    };
    is_record(place.start)
        || (place.start..=place.end)
            .any(|at| data[..at].ends_with(&END_OF_CONTENTS) && is_record(at))
}
