//! What [`Reader::inspect`](crate::Reader::inspect) shows for a reader that has no view of its own.

use std::io::Write;

use crate::{Data, Emit, ReadError, Report, Source, Stopped};

type Read<'a> = dyn Fn(&Source, &mut Emit) -> Result<(), ReadError> + 'a;

/// Reads as far as the first batch.
pub(crate) fn columns(read: &Read, source: &Source, out: &mut dyn Write) -> Result<(), ReadError> {
    let mut schema = None;
    let mut sink = |data, _: &Report| match data {
        Data::Parsed(parsed) => {
            schema = Some(parsed.batch.schema());
            Err(Stopped)
        }
        _ => Ok(()),
    };
    let mut emit = Emit::new(source, &mut sink);
    match read(source, &mut emit) {
        Ok(()) | Err(ReadError::Stopped) => {}
        Err(error) => return Err(error),
    }
    let Report { detected, messages, .. } = emit.report;
    detected.iter().try_for_each(|detected| writeln!(out, "detected: {detected}"))?;
    messages.iter().try_for_each(|message| writeln!(out, "{message}"))?;
    for field in schema.iter().flat_map(|schema| schema.fields()) {
        writeln!(out, "{}: {}", field.name(), field.data_type())?;
    }
    Ok(())
}
