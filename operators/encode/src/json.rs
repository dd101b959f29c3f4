//! Records and invalid tuples as JSON messages.

use arrow_schema::ArrowError;
use serde::Serialize;
use serde_json::{Map, Value};
use twoport_core::{Invalid, Parsed};

use crate::provenance::SOURCE;
use crate::value::{Encoder, Literal, integer};
use crate::{Lines, Provenance};

/// One object for each of `parsed`'s records, with `_source` if there is a `provenance`.
pub fn records(parsed: &Parsed, provenance: Option<Provenance>) -> Result<Lines, ArrowError> {
    let mut columns = Vec::new();
    for (field, array) in parsed.batch.schema_ref().fields().iter().zip(parsed.batch.columns()) {
        let lead = if columns.is_empty() { '{' } else { ',' };
        columns.push((
            Literal::new(format!("{lead}{}:", Value::from(field.name().as_str()))),
            Encoder::new(array)?,
        ));
    }
    let source = provenance.map(|provenance| {
        let (before, after) = provenance.fields(parsed.kind.as_deref());
        let (before, after) = (Value::from(before).to_string(), Value::from(after).to_string());
        let lead = if columns.is_empty() { '{' } else { ',' };
        // Both are objects, and `record` goes where their braces meet.
        (
            format!("{lead}\"{SOURCE}\":{},\"record\":", &before[..before.len() - 1]),
            format!(",{}}}", &after[1..]),
        )
    });

    let mut lines = Lines::default();
    for (row, &record) in parsed.records.values().iter().enumerate() {
        let out = &mut lines.bytes;
        for (key, encoder) in &columns {
            key.write(out);
            encoder.write(row, out)?;
        }
        match &source {
            Some((before, after)) => {
                out.extend_from_slice(before.as_bytes());
                integer(record, out);
                out.extend_from_slice(after.as_bytes());
            }
            None if columns.is_empty() => out.extend_from_slice(b"{}"),
            None => out.push(b'}'),
        }
        if row == 7 {
            // The first rows say roughly how long the rest will be.
            out.reserve((out.len() / 7 * parsed.len()).min(4 << 20));
        }
        lines.end_line();
    }
    Ok(lines)
}

/// The message for the invalid record number `record`.
pub fn invalid(invalid: &Invalid, record: u64, provenance: Provenance) -> Lines {
    #[derive(Serialize)]
    struct Message<'a> {
        #[serde(flatten)]
        invalid: &'a Invalid,
        _source: Map<String, Value>,
    }
    let (mut source, after) = provenance.fields(None);
    source.insert("record".into(), record.into());
    source.extend(after);
    Lines::of(&Message { invalid, _source: source })
}
