//! Sheets and cells, and those of the Excel formats through calamine.

use std::collections::HashSet;
use std::io::{BufRead, Seek};

use calamine::{
    Data, DataRef, Error, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, XlsOptions, Xlsb,
    Xlsx, XlsxError,
};
use twoport_core::{ReadError, nearest};

use crate::package::{Format, damaged};

/// Calamine holds an xls file as rectangles, whatever is in them. This is two full sheets.
const MOST_XLS_CELLS: usize = 2 * 65_536 * 256;
const MOST_SHEETS: usize = 10_000;
pub(crate) const ALL_SHEETS: &str = "*";

pub(crate) fn within_sheets(count: usize) -> Result<(), ReadError> {
    if count <= MOST_SHEETS {
        return Ok(());
    }
    Err(ReadError::file("too_large", format!("the workbook has more than {MOST_SHEETS} sheets")))
}

/// An open workbook.
pub(crate) trait Cells {
    /// Those with cells, as opposed to charts and macros.
    fn sheet_names(&self) -> Vec<String>;

    fn hidden_sheets(&self) -> HashSet<String>;

    fn counts_from_1904(&self) -> bool;

    /// Hands over each cell with its row and column. A formula that was never calculated is `None`.
    fn each_cell(
        &mut self,
        sheet: &str,
        take: impl FnMut((u32, u32), Option<&DataRef>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError>;
}

/// Whether the `value` that was saved with a formula is its result. Libraries that do not calculate save
/// none, or 0, and have the workbook ask to be calculated when it is opened.
pub(crate) fn is_result(value: &DataRef, awaits_calculation: bool) -> bool {
    match value {
        DataRef::Empty => false,
        DataRef::Float(0.0) | DataRef::Int(0) => !awaits_calculation,
        DataRef::DateTime(serial) => !awaits_calculation || serial.as_f64() != 0.0,
        _ => true,
    }
}

pub(crate) struct Workbook<R> {
    pub sheets: Sheets<R>,
    pub awaits_calculation: bool,
}

impl<R: BufRead + Seek> Workbook<R> {
    /// For any `format` but ods.
    pub fn open(format: Format, file: R, awaits_calculation: bool) -> Result<Self, ReadError> {
        let opened = match format {
            Format::Xlsx => Xlsx::new(file).map(Sheets::Xlsx).map_err(Error::Xlsx),
            Format::Xlsb => Xlsb::new(file).map(Sheets::Xlsb).map_err(Error::Xlsb),
            _ => {
                let mut options = XlsOptions::default();
                options.max_cells = MOST_XLS_CELLS;
                Xls::new_with_options(file, options).map(Sheets::Xls).map_err(Error::Xls)
            }
        };
        opened.map(|sheets| Self { sheets, awaits_calculation }).map_err(|error| match error {
            Error::Xls(XlsError::CellLimitExceeded { .. }) => ReadError::file(
                "expansion",
                "a sheet spans too many cells for this format, perhaps for one that is far from the others; \
                 delete that, or save the workbook as xlsx",
            ),
            error => damaged(error),
        })
    }
}

impl<R: BufRead + Seek> Cells for Workbook<R> {
    fn sheet_names(&self) -> Vec<String> {
        let sheets =
            self.sheets.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| sheet.name.clone()).collect()
    }

    fn hidden_sheets(&self) -> HashSet<String> {
        let sheets = self.sheets.sheets_metadata().iter();
        let hidden = sheets.filter(|sheet| sheet.visible != SheetVisible::Visible);
        hidden.map(|sheet| sheet.name.clone()).collect()
    }

    fn counts_from_1904(&self) -> bool {
        match &self.sheets {
            Sheets::Xlsx(workbook) => workbook.has_1904_epoch(),
            Sheets::Xlsb(workbook) => workbook.has_1904_epoch(),
            Sheets::Xls(workbook) => workbook.has_1904_epoch(),
            Sheets::Ods(_) => false,
        }
    }

    fn each_cell(
        &mut self,
        sheet: &str,
        mut take: impl FnMut((u32, u32), Option<&DataRef>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        match &mut self.sheets {
            Sheets::Xlsx(workbook) => {
                let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
                while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
                    let has_value =
                        cell.formula.is_none() || is_result(&cell.value, self.awaits_calculation);
                    take(cell.pos, has_value.then_some(&cell.value))?;
                }
                // Reading on to the end of the part has the zip library compare its checksum.
                loop {
                    match cells.next_cell() {
                        Ok(_) => {}
                        Err(XlsxError::XmlEof(_)) => break,
                        Err(error) => return Err(damaged(error)),
                    }
                }
            }
            Sheets::Xlsb(workbook) => {
                let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
                while let Some(cell) = cells.next_cell().map_err(damaged)? {
                    take(cell.get_position(), Some(cell.get_value()))?;
                }
            }
            whole => {
                let range = whole.worksheet_range(sheet).map_err(damaged)?;
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, value) in range.used_cells() {
                    take((top + row as u32, left + column as u32), Some(&borrowed(value)))?;
                }
            }
        }
        Ok(())
    }
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::String(text) => DataRef::SharedString(text),
        Data::Bool(truth) => DataRef::Bool(*truth),
        Data::DateTime(serial) => DataRef::DateTime(*serial),
        Data::DateTimeIso(text) => DataRef::DateTimeIso(text.clone()),
        Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}

/// Those of the workbook's `sheets` that `wanted` asks for, each once, or all if it names none. A spreadsheet does not tell
/// names apart by letter case.
pub(crate) fn chosen<'a>(
    sheets: &'a [String],
    wanted: &[String],
) -> Result<Vec<&'a String>, ReadError> {
    within_sheets(sheets.len())?;
    let mut chosen: Vec<_> = sheets.iter().filter(|_| wanted.is_empty()).collect();
    for name in wanted {
        let loosely = |sheet: &&String| sheet.trim().to_lowercase() == name.trim().to_lowercase();
        let found = match sheets
            .iter()
            .find(|sheet| *sheet == name)
            .or_else(|| sheets.iter().find(loosely))
        {
            Some(sheet) => std::slice::from_ref(sheet),
            None if name == ALL_SHEETS => sheets,
            None => {
                let hint = match nearest(name, sheets.iter().map(String::as_str)) {
                    Some(meant) => format!("did you mean `{meant}`? It has"),
                    None => "it has".into(),
                };
                let message = format!(
                    "the workbook has no sheet `{name}`; {hint} {:?}",
                    &sheets[..sheets.len().min(20)]
                );
                return Err(ReadError::file("sheet", message));
            }
        };
        for sheet in found {
            if !chosen.contains(&sheet) {
                chosen.push(sheet);
            }
        }
    }
    Ok(chosen)
}
