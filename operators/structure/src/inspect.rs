//! Each record's fields, with their offsets and their bytes.

use std::io::Write;

use twoport_core::{Invalid, ReadError};
use twoport_encode::CellText;

use crate::cutter::{Sink, Taken};
use crate::field::Field;
use crate::layout::Layout;
use crate::walk::Walker;

const MOST_SHOWN_BYTES: usize = 16;

pub(crate) struct Listing<'a> {
    layout: &'a Layout,
    out: &'a mut dyn Write,
    pub has_invalid: bool,
}

impl<'a> Listing<'a> {
    pub fn new(layout: &'a Layout, out: &'a mut dyn Write) -> Result<Self, ReadError> {
        let mut listing = Self { layout, out, has_invalid: false };
        listing.line("offset", "bytes", "field").map(|()| listing)
    }

    fn line(
        &mut self,
        offset: impl std::fmt::Display,
        hex: &str,
        text: &str,
    ) -> Result<(), ReadError> {
        Ok(writeln!(
            self.out,
            "{offset:>10}  {hex:width$}  {text}",
            width = 2 * MOST_SHOWN_BYTES + 1
        )?)
    }

    fn value(&mut self, field: &Field, bytes: &[u8]) -> Result<String, ReadError> {
        if !field.fits(bytes) {
            self.has_invalid = true;
            return Ok(format!("invalid: {}", field.misfit(bytes)));
        }
        let (cell, mut scratch) = (CellText::new(&field.array_of(bytes))?, Vec::new());
        Ok(match String::from_utf8_lossy(cell.get(0, &mut scratch)?) {
            _ if field.is_null(bytes) => format!("{} = null", field.path),
            text if cell.is_text() => format!("{} = {text:?}", field.path),
            text => format!("{} = {text}", field.path),
        })
    }
}

fn shortened(mut hex: String) -> String {
    if hex.len() > 2 * MOST_SHOWN_BYTES {
        hex.replace_range(2 * MOST_SHOWN_BYTES.., "…");
    }
    hex
}

impl Sink for Listing<'_> {
    fn rows(&self) -> usize {
        0
    }

    fn is_full(&self) -> bool {
        false
    }

    fn record(
        &mut self,
        Taken { structure, data, span, place }: Taken,
        walker: &mut Walker,
    ) -> Result<(), ReadError> {
        let (layout, structure) = (self.layout, &self.layout.structures[structure]);
        let silent = if structure.is_emitted { "" } else { ", not emitted" };
        self.line(place.offset, "", &format!("{}: {} bytes{silent}", structure.name, span.len()))?;
        let fields = layout.fields[structure.fields.clone()].iter();
        let mut values: Vec<_> = fields
            .flat_map(|field| walker.cells[field.run].iter().map(move |&cell| (field, cell)))
            .collect();
        values.sort_by_key(|(field, cell)| cell.start as usize + field.offset);
        for (field, cell) in values {
            let (bytes, offset) = (
                field.bytes(data, cell),
                place.offset + (cell.start as usize + field.offset - span.start) as u64,
            );
            let text = self.value(field, bytes)?;
            self.line(offset, &shortened(hex::encode(bytes)), &format!("  {text}"))?;
        }
        walker.take_back();
        Ok(())
    }

    fn store(&mut self, _: usize, _: Option<(usize, &[u8])>) {}

    fn invalid(&mut self, invalid: Invalid) -> Result<(), ReadError> {
        self.has_invalid = true;
        let hex = shortened(invalid.raw_hex.unwrap_or_default());
        self.line(
            invalid.offset.unwrap_or(0),
            &hex,
            &format!("invalid: {} [{}]", invalid.message, invalid.code),
        )
    }

    fn flush(&mut self, _: &[u8], _: u64, _: &mut Walker) -> Result<(), ReadError> {
        Ok(())
    }

    fn unfinished(&mut self) {}
}
