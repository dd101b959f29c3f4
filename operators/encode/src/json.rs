//! Records and invalid tuples as JSON messages.

use arrow_schema::ArrowError;
use serde::Serialize;
use serde_json::{Map, Value};
use twoport_core::{Invalid, Parsed, SPARSE};

use crate::members::Members;
use crate::provenance::SOURCE;
use crate::value::{Encoder, Literal, integer};
use crate::{Lines, Provenance};

/// One object for each of `parsed`'s records, with `_source` if there is a `provenance`.
pub fn records(parsed: &Parsed, provenance: Option<Provenance>) -> Result<Lines, ArrowError> {
    let (schema, mut columns) = (parsed.batch.schema_ref(), Vec::new());
    let sparse = schema.metadata().contains_key(SPARSE);
    let sparse =
        sparse.then(|| Members::new(schema.fields(), parsed.batch.columns())).transpose()?;
    for (field, array) in
        schema.fields().iter().zip(parsed.batch.columns()).filter(|_| sparse.is_none())
    {
        let lead = if columns.is_empty() { '{' } else { ',' };
        columns.push((
            Literal::new(format!("{lead}{}:", Value::from(field.name().as_str()))),
            Encoder::new(array)?,
        ));
    }
    let source = provenance.map(|provenance| {
        let (before, after) = provenance.fields(Some(parsed));
        let (before, after) = (Value::from(before).to_string(), Value::from(after).to_string());
        // Both are objects, and `record` goes where their braces meet.
        (
            format!("\"{SOURCE}\":{},\"record\":", &before[..before.len() - 1]),
            format!(",{}}}", &after[1..]),
        )
    });

    let mut lines = Lines::default();
    for (row, &record) in parsed.records.values().iter().enumerate() {
        let out = &mut lines.bytes;
        match &sparse {
            Some(members) => members.write_open(row, out)?,
            None if columns.is_empty() => out.push(b'{'),
            None => {
                for (key, encoder) in &columns {
                    key.write(out);
                    encoder.write(row, out)?;
                }
            }
        }
        match &source {
            Some((before, after)) => {
                if out.last() != Some(&b'{') {
                    out.push(b',');
                }
                out.extend_from_slice(before.as_bytes());
                integer(record, out);
                out.extend_from_slice(after.as_bytes());
            }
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
