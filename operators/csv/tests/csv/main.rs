//! The CSV reader through its public interface.

mod bad_rows;
mod encodings;
mod kinds;
mod layout;
mod model;
mod options;
mod properties;
mod spelling;

use std::num::NonZeroUsize;

use serde_json::{Value, json};
use twoport_core::conformance::{self, Reading};
use twoport_core::{Invalid, Parsed, Report, Source, parse_options};
use twoport_csv::CsvReader;

fn reader(options: Value) -> CsvReader {
    CsvReader::new(parse_options(options).unwrap()).unwrap()
}

/// What is wrong with `options`.
fn mistake(options: Value) -> String {
    parse_options(options).and_then(CsvReader::new).err().unwrap().to_string()
}

#[derive(Debug)]
struct Read {
    rows: Vec<Value>,
    /// Each row's record number.
    numbers: Vec<u64>,
    invalid: Vec<(u64, Invalid)>,
    unfinished: Vec<u64>,
    report: Report,
    failure: Option<twoport_core::Failure>,
}

impl Read {
    fn bad(&self) -> Vec<(&str, u64, &str)> {
        self.invalid
            .iter()
            .map(|(_, each)| (&*each.code, each.line.unwrap(), each.raw.as_str()))
            .collect()
    }

    /// The rows of a file that must have no fault.
    #[track_caller]
    fn clean(self) -> Value {
        assert_eq!((&self.failure, &self.invalid), (&None, &vec![]));
        self.rows.into()
    }
}

fn read_source(options: Value, source: &Source) -> Read {
    let Reading { parsed, rejected, report, failure } = conformance::read(&reader(options), source);
    let numbers = |rows: &Parsed| rows.records.values().to_vec();
    let mut unfinished: Vec<_> =
        parsed.iter().filter(|rows| rows.unfinished).flat_map(numbers).collect();
    unfinished.extend(rejected.iter().filter(|each| each.unfinished).map(|each| each.record));
    unfinished.sort_unstable();
    Read {
        rows: parsed
            .iter()
            .flat_map(|rows| twoport_encode::records(rows, None).unwrap().parse::<Value>().unwrap())
            .collect(),
        numbers: parsed.iter().flat_map(numbers).collect(),
        invalid: rejected.into_iter().map(|each| (each.record, each.invalid)).collect(),
        unfinished,
        report,
        failure,
    }
}

fn read(options: Value, text: impl AsRef<[u8]>) -> Read {
    read_source(options, &Source::from_bytes("test.csv", text.as_ref()))
}

#[test]
fn conforms() {
    let sample = "Shift log\n\nid,at,note,price\r\n1,2026-01-31 10:00:00,\"a \"\"b\"\",\nc\",1.50\n2,,5\" Maß,x\n\n3\n4,,\"open,2\n5,,é,3";
    conformance::check(reader(json!({})), sample.as_bytes());
    let declared = json!([{"column_name": "price", "data_type": "decimal"}, {"column_name": "at", "data_type": "timestamp"}]);
    conformance::check(
        reader(json!({"column_data_types": declared, "escape": "\\", "short_rows": "pad"})),
        sample.as_bytes(),
    );
    let utf16: Vec<u8> =
        format!("\u{feff}{sample}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    conformance::check(reader(json!({})), &utf16);
}

#[test]
fn a_large_file_keeps_its_order_and_its_last_row_counts_for_the_guess() {
    let mut text = String::from("n,value,code,note\n");
    for n in 0..60_000 {
        text += &if n % 1000 == 999 {
            "short\n".into()
        } else {
            format!("{n},{n},{n},\"line\n{n} \"\"q\"\"\"\n")
        };
    }
    text += "60000,0.5,007,end\n";
    for threads in [1, 4] {
        let mut source = Source::from_bytes("large.csv", text.clone());
        source.threads = NonZeroUsize::new(threads).unwrap();
        let read = read_source(json!({}), &source);
        assert_eq!(
            read.rows[1],
            json!({"n": 1, "value": 1.0, "code": "1", "note": "line\n1 \"q\""})
        );
        assert_eq!((read.rows.len(), read.invalid.len()), (59_941, 60));
        assert!(read.rows.iter().zip(&read.numbers).all(|(row, number)| row["n"] == *number));
        for (count, (_, invalid)) in (1..).zip(&read.invalid) {
            assert_eq!(invalid.line, Some(1 + count * 1999));
            assert!(text[invalid.offset.unwrap() as usize..].starts_with("short\n"));
        }
    }
}

#[test]
fn records_that_ran_into_the_end_are_unfinished_and_can_be_held_back() {
    assert_eq!(read(json!({}), "a,b\n1,2\n3,4\n").unfinished, [0; 0]);
    assert_eq!(read(json!({}), "a,b\n1,2\n3,4").unfinished, [1]);
    assert_eq!(read(json!({}), "a,b\n1,2\n3,\"x\ny\n").unfinished, [1, 2]);

    let mut source = Source::from_bytes("log.csv", "n,day\n1,2026-01-31\n2,2026-0");
    source.growing = true;
    let held = read_source(json!({}), &source);
    assert_eq!(held.report.detected.as_ref().unwrap()["types"], json!(["integer", "date"]));
    assert_eq!(held.clean(), json!([{"n": 1, "day": "2026-01-31"}]));
}
