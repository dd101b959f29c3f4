//! The Excel reader through its public interface.

mod formats;
mod large;
mod sheets;
mod values;

use rust_xlsxwriter::{Workbook, Worksheet};
use serde_json::Value;
use twoport_core::conformance::{self, Reading};
use twoport_core::{Failure, Invalid, Report, Source, parse_options};
use twoport_excel::ExcelReader;

fn reader(options: Value) -> ExcelReader {
    ExcelReader::new(parse_options(options).unwrap()).unwrap()
}

#[derive(Debug, Default)]
struct Read {
    rows: Vec<Value>,
    /// Each row's kind and record number.
    places: Vec<(String, u64)>,
    invalid: Vec<(u64, Invalid)>,
    report: Report,
    failure: Option<Failure>,
}

impl Read {
    /// The rows of a file that must have no fault.
    #[track_caller]
    fn clean(self) -> Value {
        assert_eq!((&self.failure, &self.invalid), (&None, &vec![]));
        self.rows.into()
    }

    fn says(&self, words: &str) -> bool {
        let failure = self.failure.iter().map(|failure| &failure.message);
        self.report.messages.iter().chain(failure).any(|message| message.contains(words))
    }
}

fn read_source(options: Value, source: &Source) -> Read {
    let Reading { parsed, rejected, report, failure } = conformance::read(&reader(options), source);
    let places = parsed.iter().flat_map(|rows| {
        let kind = rows.kind.as_deref().unwrap_or_default();
        rows.records.values().iter().map(move |&record| (kind.into(), record))
    });
    Read {
        rows: parsed
            .iter()
            .flat_map(|rows| twoport_encode::records(rows, None).unwrap().parse::<Value>().unwrap())
            .collect(),
        places: places.collect(),
        invalid: rejected.into_iter().map(|each| (each.record, each.invalid)).collect(),
        report,
        failure,
    }
}

fn read(options: Value, bytes: &[u8]) -> Read {
    read_source(options, &Source::from_bytes("test.xlsx", bytes))
}

/// Writes `rows`, a list of lists, from A1 on.
fn fill<'a>(sheet: &'a mut Worksheet, rows: &Value) -> &'a mut Worksheet {
    for (row, cells) in (0..).zip(rows.as_array().unwrap()) {
        for (column, cell) in (0..).zip(cells.as_array().unwrap()) {
            match cell {
                Value::String(text) => sheet.write(row, column, text),
                Value::Bool(truth) => sheet.write(row, column, *truth),
                other => sheet.write(row, column, other.as_f64()),
            }
            .unwrap();
        }
    }
    sheet
}

/// A workbook of one sheet, which has `rows` and what `more` adds.
fn xlsx_with(rows: Value, more: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    more(fill(workbook.add_worksheet(), &rows));
    workbook.save_to_buffer().unwrap()
}

fn xlsx(rows: Value) -> Vec<u8> {
    xlsx_with(rows, |_| {})
}
