//! Parsed tuples as payloads that are sure to fit the output.

use std::sync::{Mutex, MutexGuard, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use twoport_core::{Invalid, Parsed, ReadError};
use twoport_encode::avro::{AvroWriter, exact_name};
use twoport_encode::{CellText, EncodeError, Lines, Provenance, ipc};
use twoport_transforms::{as_text, find_column};

use super::messages;
use crate::{Encoding, Messages, Output, Payload};

/// The Avro writers that no chain is using, the latest last.
#[derive(Default)]
pub(super) struct AvroWriters(Mutex<Vec<AvroWriter>>);

impl AvroWriters {
    const MOST: usize = 32;

    fn take(&self, batch: &RecordBatch, namespace: &str) -> Result<AvroWriter, EncodeError> {
        let is_fit = |writer: &mut AvroWriter| writer.is_for(batch.schema_ref(), namespace);
        let kept = self.idle().extract_if(.., is_fit).next();
        kept.map_or_else(|| AvroWriter::new(batch.schema(), namespace), Ok)
    }

    fn put_back(&self, writer: AvroWriter) {
        let mut idle = self.idle();
        if idle.len() == Self::MOST {
            idle.remove(0);
        }
        idle.push(writer);
    }

    fn idle(&self) -> MutexGuard<'_, Vec<AvroWriter>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a branch makes of each row.
#[derive(Clone, Copy)]
pub(super) struct Form<'a> {
    pub output: &'a dyn Output,
    pub provenance: Provenance<'a>,
    pub encoding: Encoding,
    pub avro: &'a AvroWriters,
    /// The parser's name in Avro.
    pub namespace: &'a str,
    /// The columns of its key. Without any, it has none.
    pub key: &'a [String],
    /// The one column that is its message.
    pub value: Option<&'a str>,
}

impl Form<'_> {
    /// Adds the payloads for `parsed`. Gives how many of its rows the output cannot take, which have
    /// become invalid tuples.
    pub fn encode(self, parsed: &Parsed, payloads: &mut Vec<Payload>) -> Result<u64, ReadError> {
        let value = self.value.map(|name| find_column(&parsed.batch, name)).transpose()?;
        if !self.output.has_messages() {
            return self.for_a_file(parsed, value, payloads).map(|()| 0).map_err(cannot_encode);
        }
        let values = match (&value, self.encoding) {
            (Some(column), _) => cells(column).map_err(cannot_encode)?,
            (None, Encoding::Json) => self.json(parsed).map_err(cannot_encode)?,
            (None, Encoding::Avro) => self.avro(parsed)?,
            (None, Encoding::Arrow) => return self.arrow(parsed, payloads).map_err(cannot_encode),
        };
        let messages = Messages {
            keys: keys(&parsed.batch, self.key)?,
            sources: value.as_ref().map(|_| twoport_encode::sources(parsed, self.provenance)),
            ..Messages::of(parsed, values)
        };
        self.fit(parsed, messages, value, payloads).map_err(cannot_encode)
    }

    fn for_a_file(
        self,
        parsed: &Parsed,
        value: Option<ArrayRef>,
        payloads: &mut Vec<Payload>,
    ) -> Result<(), EncodeError> {
        let mut parsed = parsed.clone();
        if let Some((name, column)) = self.value.zip(value) {
            parsed.batch = RecordBatch::try_from_iter_with_nullable([(name, column, true)])?;
        }
        payloads.push(match self.output.takes_batches() {
            true => Payload::Batch(parsed.branch.clone(), self.provenance.attach(&parsed)?),
            false => Payload::Records(Messages::of(&parsed, self.json(&parsed)?)),
        });
        Ok(())
    }

    fn json(self, parsed: &Parsed) -> Result<Lines, EncodeError> {
        twoport_encode::records(parsed, Some(self.provenance))
    }

    fn avro(self, parsed: &Parsed) -> Result<Lines, ReadError> {
        let kind = parsed.kind.as_deref().map(|kind| format!(".{}", exact_name(kind)));
        let namespace = format!("{}{}", self.namespace, kind.unwrap_or_default());
        let batch = self.provenance.attach(parsed).map_err(cannot_encode)?;
        let mut writer = self.avro.take(&batch, &namespace).map_err(cannot_encode)?;
        let id = self.output.schema_id(parsed.branch.as_deref(), writer.name(), writer.schema())?;
        let messages = writer.messages(&batch, id);
        self.avro.put_back(writer);
        messages.map_err(cannot_encode)
    }

    /// One message or, if that is too large, one for each of some equal parts.
    fn arrow(self, parsed: &Parsed, payloads: &mut Vec<Payload>) -> Result<u64, EncodeError> {
        let message = ipc::message(&self.provenance.attach_compact(parsed)?)?;
        let (bytes, limit) = (message.longest(), self.limit(parsed));
        if bytes <= limit {
            payloads.push(Payload::Records(Messages::of(parsed, message)));
            return Ok(0);
        } else if parsed.len() == 1 {
            payloads.push(self.refusal(parsed, 0, "too_large", too_large(bytes, limit))?);
            return Ok(1);
        }
        let rows = parsed.len().div_ceil(bytes / limit + 1);
        let part = |first: usize| parsed.slice(first..parsed.len().min(first + rows));
        (0..parsed.len()).step_by(rows).map(|first| self.arrow(&part(first), payloads)).sum()
    }

    fn limit(self, parsed: &Parsed) -> usize {
        self.output.record_limit(parsed.branch.as_deref())
    }

    /// `messages` has one for each row.
    fn fit(
        self,
        parsed: &Parsed,
        messages: Messages,
        value: Option<ArrayRef>,
        payloads: &mut Vec<Payload>,
    ) -> Result<u64, EncodeError> {
        let limit = self.limit(parsed);
        let nulls =
            value.and_then(|column| column.logical_nulls()).filter(|nulls| nulls.null_count() > 0);
        if nulls.is_none()
            && (messages.bytes() <= limit || messages.iter().all(|each| each.bytes() <= limit))
        {
            payloads.push(Payload::Records(messages));
            return Ok(0);
        }

        let (mut values, mut keys, mut sources) = (Lines::default(), Vec::new(), Lines::default());
        for (row, message) in messages.iter().enumerate() {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                let why = "the column that is the whole message is null".into();
                payloads.push(self.refusal(parsed, row, "no_value", why)?);
            } else if message.bytes() > limit {
                let why = too_large(message.bytes(), limit);
                payloads.push(self.refusal(parsed, row, "too_large", why)?);
            } else {
                values.push(message.value);
                keys.push(message.key);
                message.source.into_iter().for_each(|source| sources.push(source));
            }
        }
        let (rows, keys) = (values.len(), Some(keys.into()));
        let sources = (!sources.is_empty()).then_some(sources);
        payloads.push(Payload::Records(Messages {
            rows,
            keys,
            sources,
            ..Messages::of(parsed, values)
        }));
        Ok((parsed.len() - rows) as u64)
    }

    /// The invalid tuple for a row, which it has as JSON.
    fn refusal(
        self,
        parsed: &Parsed,
        row: usize,
        code: &'static str,
        why: String,
    ) -> Result<Payload, EncodeError> {
        let raw = twoport_encode::records(&parsed.slice(row..row + 1), None)?;
        let invalid = Invalid::new(code, why, raw.as_bytes().trim_ascii_end());
        let (member, branch) = (parsed.member.as_deref(), parsed.branch.as_deref());
        let provenance = Provenance { member, branch, ..self.provenance };
        Ok(messages::invalid(self.output, invalid, parsed.records.value(row), provenance))
    }
}

fn too_large(bytes: usize, limit: usize) -> String {
    format!("the record has {bytes} bytes as a message, and the broker takes {limit}")
}

/// Bytes as they are, and anything else as its text.
fn cells(column: &ArrayRef) -> Result<Lines, EncodeError> {
    let (text, mut scratch, mut lines) = (CellText::new(column)?, Vec::new(), Lines::default());
    for row in 0..column.len() {
        lines.push(match column.as_binary_opt::<i32>() {
            Some(bytes) => bytes.value(row),
            None => text.get(row, &mut scratch)?,
        });
    }
    Ok(lines)
}

/// One column's text, or a JSON array of the texts of several.
fn keys(batch: &RecordBatch, names: &[String]) -> Result<Option<StringArray>, ReadError> {
    let text = |name: &String| as_text(&find_column(batch, name)?).map_err(cannot_encode);
    let mut columns = names.iter().map(text).collect::<Result<Vec<_>, _>>()?;
    if columns.len() < 2 {
        return Ok(columns.pop());
    }
    let key = |row| {
        let cells = columns.iter().map(|column| column.is_valid(row).then(|| column.value(row)));
        serde_json::Value::from_iter(cells).to_string()
    };
    Ok(Some(StringArray::from_iter_values((0..batch.num_rows()).map(key))))
}

pub(super) fn cannot_encode(error: EncodeError) -> ReadError {
    ReadError::file("encode", format!("the records cannot be encoded: {error}"))
}
