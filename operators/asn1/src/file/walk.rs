//! The elements of each level in turn: records, parts of the envelope, fill and damage.

use std::ops::Range;

use twoport_core::{Emit, ReadError, Source};

use super::Piece;
use super::carry::{self, Gatherer};
use super::envelope::Envelope;
use super::records::Records;
use super::recover::Recovery;
use super::route::{Inside, Level, Route};
use crate::decode::{Fault, Why};
use crate::header::{Flaw, Header};
use crate::plan::{NodeId, Plan};
use crate::reader::Format;

pub(super) struct Walk<'a, 'e> {
    pub records: Records<'a, 'e>,
    pub envelope: Envelope<'a>,
    /// Values of the file in which `record_path` led to nothing.
    pub without_records: u64,
    format: &'a Format,
    recovery: Recovery<'a>,
    gatherer: Gatherer<'a>,
    is_growing: bool,
    /// Of the file, without its footer.
    end: u64,
    /// Where the last invalid tuple's bytes end.
    rejected_to: Option<u64>,
}

/// Why an element is invalid.
struct Trouble {
    code: &'static str,
    message: String,
    path: String,
    /// Nothing before this offset was found to be wrong.
    at: u64,
}

type Taken = Result<Result<u64, Trouble>, ReadError>;

impl Trouble {
    fn new(code: &'static str, message: impl Into<String>, at: u64) -> Self {
        Self { code, message: message.into(), path: String::new(), at }
    }

    /// In a value of `top`, where the fault's place is counted from `base`.
    fn of(fault: &Fault, plan: &Plan, top: NodeId, base: u64) -> Self {
        let (code, message, path) = fault.describe(plan, top, base);
        Self { code, message, path, at: base + fault.at as u64 }
    }
}

impl<'a, 'e> Walk<'a, 'e> {
    pub fn new(format: &'a Format, source: &'a Source, end: u64, emit: &'a mut Emit<'e>) -> Self {
        Self {
            records: Records::new(format, source, emit),
            envelope: Envelope::new(format),
            without_records: 0,
            format,
            recovery: Recovery::new(format, source),
            gatherer: Gatherer::new(format),
            is_growing: source.growing,
            end,
            rejected_to: None,
        }
    }

    pub fn take(&mut self, piece: Piece) -> Result<(), ReadError> {
        match piece {
            Piece::Framing(span) => self.records.tally.bytes.framing += span.end - span.start,
            Piece::Fill(span) => self.records.tally.bytes.fill += span.end - span.start,
            Piece::Values { span, is_block } => {
                self.elements(&mut Level::file(span.end), span.start, is_block)?;
            }
            Piece::Damaged { span, code, message } => {
                self.reject(span.clone(), Trouble::new(code, message, span.start))?
            }
        }
        Ok(())
    }

    /// Gives where the level ends, or `None` if its mark is missing.
    fn elements(
        &mut self,
        level: &mut Level,
        mut at: u64,
        is_block: bool,
    ) -> Result<Option<u64>, ReadError> {
        loop {
            if level.repeats() == Some(self.format.path.record) {
                at = self.records.take_run(at, level.limit)?;
            }
            if at == level.limit {
                return Ok((!level.is_indefinite).then_some(at));
            }
            if level.is_indefinite && self.recovery.scout.is_end_of_contents(at, level.limit)? {
                if level.repeats() == Some(self.format.path.record)
                    && let Some(next) = self.recovery.after_false_end(level, at)?
                {
                    let message = format!(
                        "zeros that would end the list of records, though another follows at byte {next}"
                    );
                    self.reject(at..next, Trouble::new("malformed", message, at))?;
                    at = next;
                    continue;
                }
                self.records.tally.bytes.envelope += 2;
                return Ok(Some(at + 2));
            }
            let after_fill = self.recovery.after_fill(level, at)?;
            if after_fill == at {
                at = self.element(level, at)?;
                continue;
            }
            self.records.tally.bytes.fill += after_fill - at;
            at = after_fill;
            // A buffer that was not cleared has records of an earlier block here.
            if is_block && at < level.limit {
                self.reject(
                    at..level.limit,
                    Trouble::new("malformed", "these bytes follow the padding of their block", at),
                )?;
                at = level.limit;
            }
        }
    }

    /// Takes the element at `at`, good or bad, and gives where the next begins.
    fn element(&mut self, level: &mut Level, at: u64) -> Result<u64, ReadError> {
        if self.recovery.is_stray(level, at)? {
            self.reject(
                at..at,
                Trouble::new("misplaced", "records go on here, though their list has ended", at),
            )?;
            return self.strays(level, at);
        }
        let header = self.recovery.scout.header(at, level.limit)?;
        let route = header.map_or(Route::Unknown, |header| level.route(self.format, header));
        let (parts, tuples) = (self.envelope.len(), self.records.count);
        let taken = match (header, route, level.inside) {
            (Err(flaw), ..) => Err(self.flawed(level, at, flaw, at)),
            (Ok(header), Route::Open(inside), _) => Ok(self.open(level, inside, at, header)?),
            (_, Route::Record, _) => self.record(level, at)?,
            (_, Route::Beside(node), _) => self.part(level, node, true, at)?,
            (_, Route::Unknown, Inside::Members(node)) => self.part(level, node, false, at)?,
            (Ok(header), Route::Unknown, _) => {
                let message = format!("the grammar has no record with the tag {}", header.tag);
                Err(Trouble::new("unknown_record", message, level.limit))
            }
        };
        let end = match taken {
            Ok(end) => end,
            Err(trouble) => return self.recover(level, at, trouble, route != Route::Unknown),
        };
        if level.repeats().is_some() && route != Route::Record {
            let (found, is_sound) =
                (self.records.count - tuples, self.rejected_to.is_none_or(|to| to <= at));
            if let Some(stated) = self.envelope.stated_count().filter(|&stated| {
                level.inside == Inside::File && is_sound && stated != found.into()
            }) {
                let message =
                    format!("`record_count` says {stated}, and {found} records were found");
                self.reject(end..end, Trouble::new("count", message, at))?;
            }
            self.envelope.close_from(parts, &mut self.records.tally)?;
            self.without_records +=
                u64::from(level.inside == Inside::File && found == 0 && is_sound);
        }
        Ok(end)
    }

    fn open(
        &mut self,
        outer: &Level,
        inside: Inside,
        at: u64,
        header: Header,
    ) -> Result<u64, ReadError> {
        let ((mut level, may_be_cut), start) =
            (outer.open(inside, at, header), at + u64::from(header.size));
        if let Some(top) = outer.repeats().filter(|_| !self.format.path.carried.is_empty()) {
            let (values, is_whole) =
                self.gatherer.gather(&mut self.recovery.scout, top, level, start)?;
            self.records.carry(values);
            if !is_whole && self.is_growing {
                self.records.unfinished()?;
            }
        }
        self.records.tally.bytes.envelope += start - at;
        let end =
            self.elements(&mut level, start, false)?.filter(|_| level.is_indefinite || !may_be_cut);
        // A file that was cut between two records would otherwise pass for a whole one.
        if end.is_none() && self.rejected_to != Some(level.limit) {
            let message = format!(
                "the value that begins at byte {at} is not complete where {} ends",
                self.holder(&level)
            );
            self.reject(level.limit..level.limit, Trouble::new("truncated", message, at))?;
        }
        if let Some(missing) =
            self.missing_way(&level).filter(|_| self.rejected_to.is_none_or(|to| to <= at))
        {
            let (end, fault) =
                (end.unwrap_or(level.limit), Fault { node: missing, at: 0, why: Why::Missing });
            self.reject(end..end, Trouble::of(&fault, &self.format.plan, Plan::ROOT, at))?;
        }
        Ok(end.unwrap_or(level.limit))
    }

    /// The member of `level` that leads to the records, if it is required and has not come.
    fn missing_way(&self, level: &Level) -> Option<NodeId> {
        let Format { plan, path, allows_missing, .. } = self.format;
        let (Inside::Members(node), false) = (level.inside, level.has_led_on || *allows_missing)
        else {
            return None;
        };
        let leads_on = |member: &NodeId| *member == path.record || path.envelope.contains(member);
        plan.members(node)?
            .required()
            .find(leads_on)
            .filter(|&member| !plan.nodes[member].tags.is_empty())
    }

    /// Reads the records from `at` that damage has put outside their list, and gives where they end.
    fn strays(&mut self, level: &Level, at: u64) -> Result<u64, ReadError> {
        let Some(mut records) = Level::of_records(self.format, level.limit) else { return Ok(at) };
        // Whose they are is no longer known.
        if level.inside == Inside::File {
            self.records.carry(carry::nulls(self.format));
        }
        Ok(self.elements(&mut records, at, false)?.unwrap_or(level.limit))
    }

    fn record(&mut self, level: &Level, at: u64) -> Taken {
        let end = match self.extent(level, at, self.format.record_limit)? {
            Ok(end) => end,
            trouble => return Ok(trouble),
        };
        if self.recovery.holds_next(level, at..end)? {
            return Ok(Err(Trouble::new(
                "length",
                "the record's length takes in the record that follows it",
                end,
            )));
        }
        let Format { plan, path, .. } = self.format;
        Ok(self
            .records
            .take_one(at..end)?
            .map(|()| end)
            .map_err(|fault| Trouble::of(&fault, plan, path.record, at)))
    }

    /// A part of the envelope: the value of `node` or, if not `is_known`, one that it has no member for.
    fn part(&mut self, level: &Level, node: NodeId, is_known: bool, at: u64) -> Taken {
        let before = self.envelope.len();
        let end = match self.extent(level, at, self.format.record_limit.saturating_sub(before))? {
            Ok(end) => end,
            trouble => return Ok(trouble),
        };
        let mut opaque =
            match self.envelope.add(node, is_known, self.recovery.scout.bytes(at..end)?) {
                Ok(opaque) => opaque,
                Err(fault) => {
                    return Ok(Err(Trouble::of(
                        &Fault { at: fault.at - before, ..*fault },
                        &self.format.plan,
                        Plan::ROOT,
                        at,
                    )));
                }
            };
        // After damage to a tag or a length, records would otherwise end up in the metrics tuple.
        let in_file = |place: usize| at + (place - before) as u64;
        opaque.sort_by_key(|place| place.start);
        for place in opaque {
            let Some(first) = self
                .recovery
                .first_record(in_file(place.start)..in_file(place.end), level.limit)?
            else {
                continue;
            };
            self.envelope.forget_from(before);
            let trouble = Trouble::new(
                "misplaced",
                "this part of the envelope holds records, outside `record_path`",
                first,
            );
            // Records in something that the grammar does not know may be of another sort, such as reversals.
            if !(is_known && self.recovery.is_stray(level, first)?) {
                return Ok(Err(trouble));
            }
            self.reject(at..first, trouble)?;
            return self.strays(level, first).map(Ok);
        }
        self.records.tally.bytes.envelope += end - at;
        Ok(Ok(end))
    }

    /// Where the element at `at` ends, if it has at most `most` bytes.
    fn extent(&mut self, level: &Level, at: u64, most: usize) -> Taken {
        let (scout, reach) = (&mut self.recovery.scout, at + most as u64);
        let is_stated = scout.header(at, level.limit)?.is_ok_and(|header| header.total().is_some());
        let limit = if is_stated { level.limit } else { level.limit.min(reach) };
        Ok(match scout.end(at, limit)? {
            Ok(end) if end <= reach => Ok(end),
            Err((flaw, place)) if flaw != Flaw::Overrun || limit == level.limit => {
                Err(self.flawed(level, at, flaw, place))
            }
            _ => {
                let path = self
                    .format
                    .plan
                    .likely_record_path()
                    .filter(|_| self.format.path.envelope.is_empty());
                let hint = path.map(|path| {
                    format!("; if the records are within it, set `record_path` to \"{path}\"")
                });
                let message = format!(
                    "a value of more than `max_record_size`, {} bytes{}",
                    self.format.record_limit,
                    hint.unwrap_or_default()
                );
                Err(Trouble::new("too_large", message, level.limit))
            }
        })
    }

    /// The element at `at` has no end, because of a flaw at `place`.
    fn flawed(&self, level: &Level, at: u64, flaw: Flaw, place: u64) -> Trouble {
        match flaw {
            Flaw::Overrun => Trouble::new(
                "truncated",
                format!("the element at byte {at} goes on past the end of {}", self.holder(level)),
                place,
            ),
            _ => Trouble::new(
                "malformed",
                format!("there is no BER tag and length at byte {place}"),
                place,
            ),
        }
    }

    fn holder(&self, level: &Level) -> &'static str {
        if level.limit == self.end { "the file" } else { "what holds it" }
    }

    fn recover(
        &mut self,
        level: &Level,
        at: u64,
        mut trouble: Trouble,
        was_known: bool,
    ) -> Result<u64, ReadError> {
        let is_cut = trouble.code == "truncated";
        let end = match is_cut && self.is_growing && level.limit == self.end {
            true => level.limit,
            false => self.recovery.next(level, at, trouble.at, was_known)?,
        };
        if self.recovery.stated_end(at, level.limit)? != Some(end) && end < level.limit {
            trouble.code = if is_cut { "length" } else { trouble.code };
            trouble.message += &format!("; reading goes on at byte {end}");
        }
        self.reject(at..end, trouble)?;
        if self.recovery.is_stray(level, end)? { self.strays(level, end) } else { Ok(end) }
    }

    fn reject(
        &mut self,
        span: Range<u64>,
        Trouble { code, message, path, .. }: Trouble,
    ) -> Result<(), ReadError> {
        if span.end == self.end && code != "count" {
            self.records.unfinished()?;
        }
        self.rejected_to = Some(span.end);
        let mut invalid = self.recovery.scout.window.invalid(span.clone(), code, message)?;
        invalid.column = Some(path).filter(|path| !path.is_empty());
        self.records.reject(span, invalid)
    }
}
