//! Parsed tuples as payloads that are sure to fit the output.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use twoport_core::{Invalid, Parsed, ReadError};
use twoport_encode::{CellText, EncodeError, Lines, Provenance};
use twoport_transforms::{as_text, find_column};

use super::messages;
use crate::{Messages, Output, Payload};

/// What a branch makes of each row.
#[derive(Clone, Copy)]
pub(super) struct Form<'a> {
    /// The columns of its key. Without any, it has none.
    pub key: &'a [String],
    /// The one column that is its message.
    pub value: Option<&'a str>,
}

/// Adds the payloads for `parsed`. Gives how many of its rows the output cannot take, which have
/// become invalid tuples.
pub(super) fn encode(
    output: &dyn Output,
    parsed: &Parsed,
    form: Form,
    provenance: Provenance,
    payloads: &mut Vec<Payload>,
) -> Result<u64, ReadError> {
    let value = form.value.map(|name| find_column(&parsed.batch, name)).transpose()?;
    if !output.has_messages() {
        let mut parsed = parsed.clone();
        if let Some((name, column)) = form.value.zip(value) {
            parsed.batch = RecordBatch::try_from_iter_with_nullable([(name, column, true)])?;
        }
        if output.takes_batches() {
            let batch = provenance.attach(&parsed).map_err(cannot_encode)?;
            payloads.push(Payload::Batch(parsed.branch, batch));
            return Ok(0);
        }
        return fit(output, &parsed, None, None, provenance, payloads);
    }
    fit(output, parsed, keys(&parsed.batch, form.key)?, value, provenance, payloads)
}

fn fit(
    output: &dyn Output,
    parsed: &Parsed,
    keys: Option<StringArray>,
    value: Option<ArrayRef>,
    provenance: Provenance,
    payloads: &mut Vec<Payload>,
) -> Result<u64, ReadError> {
    let values = match &value {
        Some(column) => cells(column),
        None => twoport_encode::records(parsed, Some(provenance)),
    };
    let messages = Messages {
        branch: parsed.branch.clone(),
        values: values.map_err(cannot_encode)?,
        keys,
        sources: value.as_ref().map(|_| twoport_encode::sources(parsed, provenance)),
    };
    let limit = output.record_limit(parsed.branch.as_deref());
    let nulls =
        value.and_then(|column| column.logical_nulls()).filter(|nulls| nulls.null_count() > 0);
    if nulls.is_none()
        && (messages.bytes() <= limit || messages.iter().all(|each| each.bytes() <= limit))
    {
        payloads.push(Payload::Records(messages));
        return Ok(0);
    }

    let (mut values, mut keys, mut sources) = (Lines::default(), Vec::new(), Lines::default());
    let provenance = Provenance {
        member: parsed.member.as_deref(),
        branch: parsed.branch.as_deref(),
        ..provenance
    };
    for (row, message) in messages.iter().enumerate() {
        let invalid = if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            let whole = twoport_encode::records(&parsed.slice(row..row + 1), None)
                .map_err(cannot_encode)?;
            Invalid::new(
                "no_value",
                "the column that is the whole message is null",
                whole.as_bytes().trim_ascii_end(),
            )
        } else if message.bytes() > limit {
            let why = format!(
                "the record has {} bytes as a message, and the broker takes {limit}",
                message.bytes()
            );
            Invalid::new("too_large", why, message.value)
        } else {
            values.push(message.value);
            keys.push(message.key);
            message.source.into_iter().for_each(|source| sources.push(source));
            continue;
        };
        payloads.push(messages::invalid(output, invalid, parsed.records.value(row), provenance));
    }
    let refused = parsed.len() - values.len();
    let (keys, sources) = (Some(keys.into()), (!sources.is_empty()).then_some(sources));
    payloads.push(Payload::Records(Messages {
        branch: parsed.branch.clone(),
        values,
        keys,
        sources,
    }));
    Ok(refused as u64)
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
