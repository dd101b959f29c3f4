//! One pass's tuples on their way to the lane: those sent before are passed over, and each of the
//! others travels with the progress that counts it.

use std::sync::Arc;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use twoport_core::{Data, Invalid, Origin, Parsed, ReadError, Rejected, Report};
use twoport_encode::Provenance;

use super::lane::{Lane, Write};
use super::messages;
use crate::delivery::{HashedFile, Mark, Stage};
use crate::{Delivery, Output, Parser, Payload};

pub(super) struct Sender<'a> {
    output: &'a dyn Output,
    lane: &'a Lane,
    origin: &'a Origin,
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
    /// What the reader has detected, also as it is stored.
    detected: Option<(Value, Arc<RawValue>)>,
    pub has_sent: bool,
}

impl<'a> Sender<'a> {
    pub fn new(
        output: &'a dyn Output,
        lane: &'a Lane,
        origin: &'a Origin,
        parser: &'a Parser,
        file: &'a HashedFile,
        mut delivery: Delivery,
        skip: Mark,
    ) -> Self {
        if skip != delivery.sent {
            delivery.supersedes_below = delivery.supersedes_below.max(delivery.sent.records());
        }
        let seen = Mark { too_large: skip.too_large, ..Mark::default() };
        let (before_unfinished, held) = (Vec::new(), Vec::new());
        Self {
            output,
            lane,
            origin,
            parser,
            file,
            delivery,
            skip,
            seen,
            before_unfinished,
            held,
            detected: None,
            has_sent: false,
        }
    }

    pub fn take(&mut self, data: Data, report: &Report) -> Result<(), ReadError> {
        match data {
            Data::Parsed(parsed) => {
                let old = self.seen.rows_within(self.skip, parsed.len());
                if old > 0 {
                    self.count_parsed(&parsed.slice(0..old))?;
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
            for data in std::mem::take(&mut self.held) {
                let payloads = self.encode(data)?;
                self.note_progress(report);
                self.write(payloads)?;
            }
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
        self.note_progress(report);
        let leftover = self.seen.records()..self.delivery.supersedes_below;
        if growing || leftover.is_empty() {
            return Ok(());
        }
        // Lines that seemed to be records of their own have turned out to be part of one.
        let provenance = Provenance { supersedes: true, ..Provenance::new(self.origin) };
        let withdrawn = Invalid::new(
            "withdrawn",
            "this was part of an unfinished record, which has now been sent whole",
            b"",
        );
        self.delivery.supersedes_below = leftover.start;
        let payloads = leftover
            .map(|record| messages::invalid(self.output, withdrawn.clone(), record, provenance))
            .collect();
        self.write(payloads)
    }

    fn write(&mut self, payloads: Vec<Payload>) -> Result<(), ReadError> {
        self.has_sent = true;
        let progress = Some(self.delivery.revised(Stage::Reading));
        Ok(self.lane.write(&self.delivery.home, Write { payloads, progress, metrics: None })?)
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
    }

    fn encode(&mut self, data: Data) -> Result<Vec<Payload>, ReadError> {
        let (origin, below) = (self.origin, self.delivery.supersedes_below);
        let mut payloads = Vec::new();
        match data {
            Data::Parsed(parsed) => {
                let again = parsed.records.values().partition_point(|&record| record < below);
                let mut too_large = 0;
                for (rows, supersedes) in [(0..again, true), (again..parsed.len(), false)] {
                    if !rows.is_empty() {
                        let encoded = messages::records(
                            self.output,
                            &parsed.slice(rows),
                            Provenance { origin, supersedes, member: None },
                        );
                        let (more, refused) = encoded.map_err(cannot_encode)?;
                        payloads.extend(more);
                        too_large += refused;
                    }
                }
                self.count_parsed(&parsed)?;
                self.seen.too_large += too_large;
            }
            Data::Invalid(rejected) => {
                self.count_invalid(&rejected);
                let provenance = Provenance {
                    origin,
                    supersedes: rejected.record < below,
                    member: rejected.member.as_deref(),
                };
                payloads.push(messages::invalid(
                    self.output,
                    rejected.invalid,
                    rejected.record,
                    provenance,
                ));
            }
            Data::End { .. } => {}
        }
        Ok(payloads)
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

fn cannot_encode(error: twoport_encode::EncodeError) -> ReadError {
    ReadError::file("encode", format!("the records cannot be encoded: {error}"))
}
