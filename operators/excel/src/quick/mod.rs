//! A short cut through large xlsx sheets.
//!
//! A general XML parser spends most of its time on generality that sheets do not use. This reads
//! the few forms that spreadsheets write, and fails on anything else, whereupon calamine reads the
//! workbook from the start. What names and styles mean is left to calamine either way.

mod scan;
mod xml;

use std::collections::HashSet;
use std::io::{BufRead, Cursor, Read, Seek, Write};

use calamine::{DataRef, ExcelDateTimeType, Reader, Sheets, Xlsx};
use twoport_core::ReadError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use self::scan::{Context, Strings};
use crate::package::{damaged, is_sheet};
use crate::workbook::{Cells, Workbook};

/// Below this many bytes of sheets, there is nothing to gain.
const FEWEST_BYTES: u64 = 256 << 10;
/// These bound the stand-in.
const MOST_SHEETS: usize = 100;
const STYLES: usize = 2048;

pub(crate) struct Quick<R> {
    archive: ZipArchive<R>,
    strings: Strings,
    /// The workbook with a stand-in for each sheet: a cell with the number of the sheet's part, and
    /// then one in each style. That is how calamine can be asked for both.
    stand_in: Workbook<Cursor<Vec<u8>>>,
}

fn unusual() -> ReadError {
    damaged("it is not of the usual form")
}

impl<R: BufRead + Seek> Quick<R> {
    pub fn open(input: R, awaits_calculation: bool) -> Result<Self, ReadError> {
        let mut archive = ZipArchive::new(input).map_err(damaged)?;
        let names = archive.file_names().map(|name| name.map(String::from));
        let names: Vec<_> = names.collect::<Result<_, _>>().map_err(damaged)?;
        let sheets: Vec<_> = (0..names.len()).filter(|&part| is_sheet(&names[part])).collect();
        let sizes =
            sheets.iter().filter_map(|&part| Some(archive.by_index_data(part).ok()?.size()));
        if sheets.len() > MOST_SHEETS || sizes.fold(0, u64::saturating_add) < FEWEST_BYTES {
            return Err(unusual());
        }

        let styled: String =
            (0..STYLES).map(|style| format!(r#"<c s="{style}"><v>1</v></c>"#)).collect();
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let (mut copy, mut strings) = (ZipWriter::new(Cursor::new(Vec::new())), Strings::default());
        for (part, name) in names.iter().enumerate() {
            let lower = name.to_lowercase();
            if is_sheet(name) {
                copy.start_file(name, stored).map_err(damaged)?;
                write!(
                    copy,
                    "<worksheet><sheetData><row><c><v>{part}</v></c>{styled}</row></sheetData></worksheet>"
                )?;
            } else if lower == "xl/sharedstrings.xml" {
                strings =
                    Strings::read(archive.by_index(part).map_err(damaged)?).ok_or_else(unusual)?;
            } else if lower.ends_with(".rels")
                || ["xl/workbook.xml", "xl/styles.xml"].contains(&&*lower)
            {
                copy.raw_copy_file(archive.by_index_raw(part).map_err(damaged)?)
                    .map_err(damaged)?;
            }
        }
        let stand_in = Xlsx::new(copy.finish().map_err(damaged)?).map_err(damaged)?;
        Ok(Self {
            archive,
            strings,
            stand_in: Workbook { sheets: Sheets::Xlsx(stand_in), awaits_calculation },
        })
    }
}

impl<R: Read + Seek> Cells for Quick<R> {
    fn sheet_names(&self) -> Vec<String> {
        self.stand_in.sheet_names()
    }

    fn hidden_sheets(&self) -> HashSet<String> {
        self.stand_in.hidden_sheets()
    }

    fn counts_from_1904(&self) -> bool {
        self.stand_in.counts_from_1904()
    }

    fn each_cell(
        &mut self,
        sheet: &str,
        mut take: impl FnMut((u32, u32), Option<&DataRef>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let (mut part, mut styles) = (None, Vec::new());
        self.stand_in.each_cell(sheet, |(_, column), value| {
            match value {
                Some(DataRef::Float(number)) if column == 0 => part = Some(*number as usize),
                Some(DataRef::DateTime(value)) if value.is_duration() => {
                    styles.push(Some(ExcelDateTimeType::TimeDelta))
                }
                Some(DataRef::DateTime(_)) => styles.push(Some(ExcelDateTimeType::DateTime)),
                _ => styles.push(None),
            }
            Ok(())
        })?;
        let context = Context {
            strings: &self.strings,
            styles: &styles,
            from_1904: self.counts_from_1904(),
            awaits_calculation: self.stand_in.awaits_calculation,
        };
        let part = self.archive.by_index(part.ok_or_else(unusual)?).map_err(damaged)?;
        let mut taken = Ok(());
        let scanned = context.sheet(part, |place, value| {
            take(place, value).map_err(|error| taken = Err(error)).ok()
        });
        taken.and(scanned.ok_or_else(unusual))
    }
}
