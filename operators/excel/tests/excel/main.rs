//! The Excel reader through its public interface.

mod formats;
mod large;
mod sheets;
mod values;

use rust_xlsxwriter::{Workbook, Worksheet};
use serde_json::Value;
use twoport_core::{Data, Failure, Invalid, Report, Source, parse_options, read_file};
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
    let mut read = Read::default();
    let (report, result) = read_file(&reader(options), source, |data, _| {
        match data {
            Data::Parsed(parsed) => {
                let lines = twoport_encode::records(&parsed, None).unwrap();
                read.rows.extend(
                    lines.iter().map(|line| serde_json::from_slice::<Value>(line).unwrap()),
                );
                let kind = parsed.kind.as_deref().unwrap_or_default();
                read.places
                    .extend(parsed.records.values().iter().map(|&record| (kind.into(), record)));
            }
            Data::Invalid(rejected) => read.invalid.push((rejected.record, rejected.invalid)),
            Data::End { .. } => unreachable!(),
        }
        Ok(())
    });
    Read { report, failure: result.err().map(|error| error.into_failure()), ..read }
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
