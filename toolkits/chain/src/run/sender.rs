//! One pass's tuples on their way to the lane: those sent before are passed over, and each of the
//! others travels with the progress that counts it.
//!
//! Progress counts a reader's tuples, before any transform. The transforms get the old ones too, which
//! brings them to the state that they had, and what they make of those is not sent.

use std::sync::Arc;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use twoport_core::{Data, Invalid, Parsed, ReadError, Rejected, Report};
use twoport_encode::{Lines, Provenance};
use twoport_transforms::{FileFlow, Step};

use super::Pass;
use super::chain::Chain;
use super::lane::Write;
use super::messages;
use super::records::{Form, cannot_encode};
use crate::delivery::{HashedFile, Mark, Run, Stage, Standing, Tentative};
use crate::{Delivery, Parser, Payload, Port};

const MOST_UNSENT: usize = 256 << 10;

pub(super) struct Sender<'a> {
    chain: &'a Chain,
    pass: &'a Pass,
    parser: &'a Parser,
    file: &'a HashedFile,
    /// As the lane last got it, or as the ledger has it.
    pub delivery: Delivery,
    /// The tuples up to here are not sent.
    skip: Mark,
    /// The tuples that were passed over or sent. Their digest is made anew, since types may have widened.
    seen: Mark,
    before_unfinished: Vec<Mark>,
    /// New tuples that came before the last old one of the other kind. The progress that counts
    /// them cannot be stated until that has been seen.
    held: Vec<Data>,
    /// Invalid tuples that are counted, and wait for the batch that they lie in: progress costs too much to go with each.
    unsent: Lines,
    /// `None` if the parser has no transforms and no branches.
    flow: Option<FileFlow<'a>>,
    tentative: Tentative,
    /// Other transforms make other rows, which says nothing against those that were sent.
    is_same_parser: bool,
    /// What the reader has detected, also as it is stored.
    detected: Option<(Value, Arc<RawValue>)>,
    pub has_sent: bool,
}

impl<'a> Sender<'a> {
    pub fn new(
        chain: &'a Chain,
        pass: &'a Pass,
        parser: &'a Parser,
        file: &'a HashedFile,
        mut delivery: Delivery,
        skip: Mark,
    ) -> Self {
        if skip != delivery.sent {
            delivery.supersedes_below = delivery.supersedes_below.max(delivery.sent.records());
        }
        Self {
            chain,
            pass,
            parser,
            file,
            skip,
            seen: Mark { too_large: skip.too_large, ..Mark::default() },
            before_unfinished: Vec::new(),
            held: Vec::new(),
            unsent: Lines::default(),
            flow: (!parser.flow.is_plain())
                .then(|| parser.flow.start(&pass.origin.file).threads(chain.threads)),
            tentative: Tentative::new(&delivery.flow.clone().unwrap_or_default()),
            is_same_parser: delivery.parser.as_ref() == Some(&parser.fingerprint),
            detected: None,
            has_sent: false,
            delivery,
        }
    }

    pub fn take(&mut self, data: Data, report: &Report) -> Result<(), ReadError> {
        match data {
            Data::Parsed(parsed) => {
                let old = self.seen.rows_within(self.skip, parsed.len());
                if old > 0 {
                    self.pass_over(parsed.slice(0..old))?;
                }
                if old < parsed.len() {
                    self.held.push(Data::Parsed(if old == 0 {
                        parsed
                    } else {
                        parsed.slice(old..parsed.len())
                    }));
                }
            }
            Data::Invalid(rejected) if self.seen.invalid < self.skip.invalid => {
                self.count_invalid(&rejected)
            }
            data => self.held.push(data),
        }
        if self.seen.has_reached(self.skip) {
            std::mem::take(&mut self.held)
                .into_iter()
                .try_for_each(|data| self.send(data, report))?;
        }
        Ok(())
    }

    /// For a pass that came to the end of the file, whether or not it sent anything.
    pub fn finish(&mut self, report: &Report, growing: bool) -> Result<(), ReadError> {
        if !self.seen.has_reached(self.skip) {
            return Err(ReadError::file(
                "reader",
                "the reader gave fewer records than on its last run over the same bytes",
            ));
        }
        let mut payloads = Vec::new();
        self.note_flow_counts();
        if !growing {
            if let Some(mut flow) = self.flow.take() {
                // After an error, the steps before it are not sent either.
                let counted = self.delivery.flow.clone();
                let finished = flow.finish(&mut |step| self.encode_step(step, &mut payloads));
                finished.inspect_err(|_| self.delivery.flow = counted)?;
            }
            self.withdraw(&mut payloads);
        }
        self.note_progress(report);
        if payloads.is_empty() { Ok(()) } else { self.write(payloads) }
    }

    /// Takes back what was sent of an unfinished record and is not part of the whole one.
    fn withdraw(&mut self, payloads: &mut Vec<Payload>) {
        let leftover = self.seen.records()..self.delivery.supersedes_below;
        self.delivery.supersedes_below = leftover.start.min(leftover.end);
        let mut add = |record, branch: Option<&str>, part, why: &str| {
            let provenance =
                Provenance { supersedes: true, branch, part, ..Provenance::new(&self.pass.origin) };
            payloads.push(messages::invalid(
                &*self.chain.shared.output,
                Invalid::new("withdrawn", why, b""),
                record,
                provenance,
            ));
        };
        let is_gone = |run: &Run| self.is_same_parser && !leftover.contains(&run.record);
        for Run { branch, record, parts, .. } in
            self.tentative.vanished().into_iter().filter(is_gone)
        {
            let why = "the file has grown, and this record no longer gives these rows";
            add(record, branch.as_deref(), Some(parts.start).filter(|&first| first > 0), why);
        }
        // Lines that seemed to be records of their own have turned out to be part of one.
        for record in leftover {
            add(
                record,
                None,
                None,
                "this was part of an unfinished record, which has now been sent whole",
            );
        }
    }

    fn pass_over(&mut self, parsed: Parsed) -> Result<(), ReadError> {
        self.count_parsed(&parsed)?;
        let Some(flow) = &mut self.flow else { return Ok(()) };
        flow.push(parsed, &mut |step| {
            let sort = |data| self.tentative.sort(data, &mut Vec::new()).map_err(cannot_encode);
            step.tuples.into_iter().try_for_each(sort)
        })
    }

    fn send(&mut self, data: Data, report: &Report) -> Result<(), ReadError> {
        let mut payloads = Vec::new();
        match (data, self.flow.take()) {
            (Data::Parsed(parsed), Some(mut flow)) => {
                // Before a step that may fail half-way, after which no progress must be stored.
                self.flush(report)?;
                let pushed = flow.push(parsed, &mut |step| {
                    let (input, mut payloads) = (step.input, Vec::new());
                    self.encode_step(step, &mut payloads)?;
                    input.map_or(Ok(()), |input| self.count_parsed(input))?;
                    self.note_progress(report);
                    self.write(payloads)
                });
                self.flow = Some(flow);
                return pushed;
            }
            (Data::Parsed(parsed), None) => {
                let refused = self.encode_rows(&parsed, false, &mut payloads)?;
                self.count_parsed(&parsed)?;
                self.seen.too_large += refused;
            }
            (other, flow) => {
                self.flow = flow;
                self.note_flow_counts();
                if let Data::Invalid(rejected) = other {
                    self.count_invalid(&rejected);
                    let supersedes = rejected.record < self.delivery.supersedes_below;
                    let tuple = self.encode_invalid(rejected, supersedes);
                    tuple.iter().for_each(|line| self.unsent.push(line));
                    if self.unsent.as_bytes().len() < MOST_UNSENT {
                        return Ok(());
                    }
                }
            }
        }
        self.note_progress(report);
        self.write(payloads)
    }

    /// Sends the invalid tuples that are waiting. Call it when a pass has ended, in whatever way.
    pub fn flush(&mut self, report: &Report) -> Result<(), ReadError> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        self.note_progress(report);
        self.write(Vec::new())
    }

    fn write(&mut self, mut payloads: Vec<Payload>) -> Result<(), ReadError> {
        if !self.unsent.is_empty() {
            payloads.insert(0, Payload::Json(Port::Invalid, std::mem::take(&mut self.unsent)));
        }
        self.has_sent = true;
        let progress = Some(self.delivery.revised(Stage::Reading));
        let write = Write { payloads, progress, pass: Some(self.pass.clone()), metrics: None };
        Ok(self.chain.lane.write(&self.delivery.home, write)?)
    }

    /// Old records that were passed over have changed them without a step being encoded.
    fn note_flow_counts(&mut self) {
        if let Some(flow) = &self.flow {
            self.delivery.flow.get_or_insert_default().counts.clone_from(flow.counts());
        }
    }

    fn note_progress(&mut self, report: &Report) {
        if self.detected.as_ref().map(|(value, _)| value) != report.detected.as_ref() {
            self.detected = report
                .detected
                .as_ref()
                .and_then(|detected| Some((detected.clone(), to_raw_value(detected).ok()?.into())));
        }
        let delivery = &mut self.delivery;
        (delivery.sent, delivery.blank) = (self.seen, report.counts.blank);
        delivery.before_unfinished.clone_from(&self.before_unfinished);
        delivery.detected = self.detected.as_ref().map(|(_, stored)| stored.clone());
        delivery.parser = Some(self.parser.fingerprint.clone());
        delivery.content = Some(self.file.prefix());
        delivery.flow.take_if(|_| self.parser.flow.is_plain());
        delivery.flow.iter_mut().for_each(|flowed| self.tentative.store(flowed));
    }

    /// Changes the progress only if all of `step` can be encoded.
    fn encode_step(&mut self, step: Step, payloads: &mut Vec<Payload>) -> Result<(), ReadError> {
        let (mut sorted, mut refusals) = (Vec::new(), Vec::new());
        for data in step.tuples {
            self.tentative.sort(data, &mut sorted).map_err(cannot_encode)?;
        }
        for (data, standing) in
            sorted.into_iter().filter(|(_, standing)| *standing != Standing::Sent)
        {
            let supersedes = standing == Standing::Supersedes;
            match data {
                Data::Parsed(parsed) => {
                    let refused = self.encode_rows(&parsed, supersedes, payloads)?;
                    let route = self.parser.flow.route(parsed.branch.as_deref());
                    refusals.extend(
                        route
                            .filter(|_| refused > 0)
                            .map(|route| (route.name.to_string(), refused)),
                    );
                }
                Data::Invalid(rejected) => payloads
                    .push(Payload::Json(Port::Invalid, self.encode_invalid(rejected, supersedes))),
                Data::End { .. } => {}
            }
        }
        let flowed = self.delivery.flow.get_or_insert_default();
        flowed.counts.clone_from(step.counts);
        refusals
            .into_iter()
            .for_each(|(branch, rows)| *flowed.refused.entry(branch).or_default() += rows);
        Ok(())
    }

    /// Gives how many rows the output cannot take.
    fn encode_rows(
        &self,
        parsed: &Parsed,
        all_supersede: bool,
        payloads: &mut Vec<Payload>,
    ) -> Result<u64, ReadError> {
        let (shared, route) =
            (&self.chain.shared, self.parser.flow.route(parsed.branch.as_deref()));
        let key = route.and_then(|route| route.key.as_ref()).unwrap_or(&shared.pipeline.output.key);
        let (output, value) = (&*shared.output, route.and_then(|route| route.value.as_deref()));
        let (encoding, namespace) = (shared.pipeline.output.encoding, &self.parser.namespace);
        let below = self.delivery.supersedes_below;
        let again =
            parsed.records.values().partition_point(|&record| all_supersede || record < below);
        let mut refused = 0;
        for (rows, supersedes) in [(0..again, true), (again..parsed.len(), false)] {
            if !rows.is_empty() {
                let provenance = Provenance { supersedes, ..Provenance::new(&self.pass.origin) };
                let form = Form {
                    output,
                    provenance,
                    encoding,
                    avro: &shared.avro,
                    namespace,
                    key,
                    value,
                };
                refused += form.encode(&parsed.slice(rows), payloads)?;
            }
        }
        Ok(refused)
    }

    fn encode_invalid(&self, rejected: Rejected, supersedes: bool) -> Lines {
        let (member, branch) = (rejected.member.as_deref(), rejected.branch.as_deref());
        let provenance =
            Provenance { supersedes, member, branch, ..Provenance::new(&self.pass.origin) };
        messages::invalid_line(
            &*self.chain.shared.output,
            rejected.invalid,
            rejected.record,
            provenance,
        )
    }

    fn count_parsed(&mut self, parsed: &Parsed) -> Result<(), ReadError> {
        self.mark_if(parsed.unfinished);
        self.seen.add_parsed(parsed).map_err(cannot_encode)
    }

    fn count_invalid(&mut self, rejected: &Rejected) {
        self.mark_if(rejected.unfinished);
        self.seen.add_invalid(rejected);
    }

    fn mark_if(&mut self, unfinished: bool) {
        if unfinished {
            self.before_unfinished.truncate(1);
            self.before_unfinished
                .push(Mark { too_large: self.seen.too_large.min(self.seen.parsed), ..self.seen });
        }
    }
}
