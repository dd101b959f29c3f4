//! What lies around the records, kept for the metrics tuple.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use serde_json::Value;
use twoport_core::{Emit, Parsed, ReadError};

use super::tally::Tally;
use crate::decode::{Decoder, Fault};
use crate::plan::{NodeId, Plan};
use crate::reader::{Format, schema};

/// Of JSON, for all of a file's envelopes. A metrics tuple has to fit a message.
const MOST_BYTES: usize = 512 << 10;

pub(super) struct Envelope<'a> {
    format: &'a Format,
    decoder: Decoder<'a>,
    /// Its parts, one after the other.
    data: Vec<u8>,
    shown: Vec<Value>,
    shown_bytes: usize,
    left_out: u64,
}

impl<'a> Envelope<'a> {
    pub fn new(format: &'a Format) -> Self {
        Self {
            format,
            decoder: format.decoder(),
            data: Vec::new(),
            shown: Vec::new(),
            shown_bytes: 0,
            left_out: 0,
        }
    }

    /// The bytes of its parts so far.
    pub fn len(&self) -> usize {
        self.data.len()
    }

    /// Adds `element` as the value of `node` or, if not `is_known`, as one that `node` has no member for.
    /// Gives where records could be hiding in it. Places are counted as in [`len`](Self::len).
    pub fn add(
        &mut self,
        node: NodeId,
        is_known: bool,
        element: &[u8],
    ) -> Result<Vec<Range<usize>>, Box<Fault>> {
        let at = self.data.len();
        self.data.extend_from_slice(element);
        self.format
            .plan
            .lineage(node)
            .skip(is_known.into())
            .for_each(|node| self.decoder.open(node, at));
        let decoded = if is_known {
            self.decoder.decode(node, &self.data, at, 0)
        } else {
            self.decoder.keep_unknown(node, &self.data, at)
        };
        decoded.inspect_err(|_| self.forget_from(at))?;
        Ok(self.decoder.opaque_from(&self.data, at).collect())
    }

    /// The value of `record_count`, if there is one.
    pub fn stated_count(&self) -> Option<i128> {
        let array = self.decoder.arrays(&self.data).array(self.format.path.count?, 1);
        array.as_primitive_opt::<Int64Type>()?.iter().next()?.map(i128::from)
    }

    pub fn forget_from(&mut self, at: usize) {
        self.data.truncate(at);
        if at == 0 { self.decoder.clear() } else { self.decoder.forget_from(at) }
    }

    /// Ends a value of the file, or an item on the way to the records, whose parts begin at `at`.
    pub fn close_from(&mut self, at: usize, tally: &mut Tally) -> Result<(), ReadError> {
        if at == self.data.len() {
            return Ok(());
        }
        if self.shown_bytes + self.data.len() <= MOST_BYTES {
            let line = self.json(at, tally)?;
            self.shown_bytes += line.len();
            if self.shown_bytes <= MOST_BYTES {
                self.shown.push(serde_json::from_slice(&line).map_err(std::io::Error::from)?);
            } else {
                self.left_out += 1;
            }
        } else {
            tally.unknown_elements += self
                .decoder
                .unknown()
                .iter()
                .filter(|unknown| unknown.cell.at as usize >= at)
                .count() as u64;
            self.left_out += 1;
        }
        self.forget_from(at);
        Ok(())
    }

    fn json(&self, counted_from: usize, tally: &mut Tally) -> Result<Vec<u8>, ReadError> {
        let (plan, mut arrays) = (&self.format.plan, self.decoder.arrays(&self.data));
        let nodes = plan.top_columns(Plan::ROOT);
        let mut columns: Vec<_> = nodes.iter().map(|&(_, node)| arrays.array(node, 1)).collect();
        columns.push(tally.count(arrays.unknown(Plan::ROOT, 1, counted_from)));
        let batch = RecordBatch::try_new(schema(plan, nodes.into_iter()), columns)?;
        Ok(twoport_encode::records(&Parsed::new(batch), None)?.as_bytes().to_vec())
    }

    pub fn report(self, emit: &mut Emit) {
        if !self.shown.is_empty() {
            emit.detail("envelopes", self.shown);
        }
        if self.left_out > 0 {
            emit.detail("envelopesLeftOut", self.left_out);
            emit.message(format!(
                "{} values around the records do not fit the metrics tuple; `carry` takes fields of them into the records, \
                 and a shorter `record_path` all",
                self.left_out
            ));
        }
    }
}
