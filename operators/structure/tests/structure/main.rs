//! The structure reader through its public interface.

mod fields;
mod framing;
mod kinds;
mod mistakes;

use serde_json::{Value, json};
use twoport_core::conformance::{self, Reading};
use twoport_core::{Invalid, Reader, Report, Source, parse_options, read_file};
use twoport_structure::StructureReader;

#[track_caller]
fn reader(options: Value) -> StructureReader {
    parse_options(options).and_then(StructureReader::new).unwrap()
}

/// A layout of one structure, with these other keys.
#[track_caller]
fn layout(fields: Value, mut options: Value) -> StructureReader {
    options["structures"] = json!([{"fields": fields}]);
    reader(options)
}

#[derive(Debug)]
struct Read {
    lines: Vec<String>,
    records: Vec<Value>,
    numbers: Vec<u64>,
    invalid: Vec<Invalid>,
    report: Report,
}

impl Read {
    fn codes(&self) -> Vec<&str> {
        self.invalid.iter().map(|invalid| &*invalid.code).collect()
    }

    fn pick(&self, name: &str) -> Value {
        self.records.iter().map(|record| record[name].clone()).collect()
    }
}

#[track_caller]
fn read_source(reader: &StructureReader, source: &Source) -> Read {
    let Reading { parsed, rejected, report, failure } = conformance::read(reader, source);
    assert_eq!(failure, None);
    let text: Vec<_> = parsed
        .iter()
        .flat_map(|rows| twoport_encode::records(rows, None).unwrap().as_bytes().to_vec())
        .collect();
    let lines: Vec<_> = str::from_utf8(&text).unwrap().lines().map(str::to_owned).collect();
    let numbers = parsed.iter().flat_map(|rows| rows.records.values().to_vec()).collect();
    let invalid = rejected.into_iter().map(|each| each.invalid).collect();
    let accounted: u64 = report.details["bytes"]
        .as_object()
        .unwrap()
        .values()
        .map(|count| count.as_u64().unwrap())
        .sum();
    assert_eq!(accounted, source.len());
    Read {
        records: lines.iter().map(|line| line.parse().unwrap()).collect(),
        lines,
        numbers,
        invalid,
        report,
    }
}

#[track_caller]
fn read(reader: &StructureReader, bytes: impl AsRef<[u8]>) -> Read {
    read_source(reader, &Source::from_bytes("test.bin", bytes.as_ref()))
}

/// The code with which the file fails.
#[track_caller]
fn failure(reader: &StructureReader, bytes: &[u8]) -> String {
    read_file(reader, &Source::from_bytes("test.bin", bytes), |_, _| Ok(()))
        .1
        .unwrap_err()
        .into_failure()
        .code
        .into()
}

/// Bytes from hex, in which spaces mean nothing.
fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

#[test]
fn bad_records_keep_their_places_across_batches() {
    let reader = layout(
        json!([{"name": "n", "type": "u32"}, {"name": "price", "type": "packed", "size": 1}]),
        json!({}),
    );
    let is_bad = |n: &u32| n % 7 == 3 || (60_000..61_000).contains(n);
    let file: Vec<_> = (0..100_000_u32)
        .flat_map(|n| [&n.to_be_bytes()[..], &[if is_bad(&n) { 0xcc } else { 0x1c }]].concat())
        .collect();
    let found = read(&reader, file);
    let good: Vec<_> = (0..100_000).filter(|n| !is_bad(n)).map(u64::from).collect();
    assert_eq!((found.pick("n"), &found.numbers), (json!(good), &good));
    assert!(
        found
            .invalid
            .iter()
            .map(|invalid| invalid.offset.unwrap())
            .eq((0..100_000).filter(is_bad).map(|n| 5 * u64::from(n)))
    );
}

#[test]
fn inspect_shows_offsets_and_hex_beside_each_field() {
    let fields = json!([{"name": "id", "type": "u16"}, {"name": "imsi", "type": "tbcd", "size": 2}, {"name": "at", "type": "u8", "count": 2}]);
    let mut out = Vec::new();
    let shown = layout(fields, json!({})).inspect(
        &Source::from_bytes("test.bin", bytes("0007 21f3 0102 0008 a1f3 0304 09")),
        &mut out,
    );
    let text = String::from_utf8(out).unwrap();
    let lines: Vec<_> = text
        .lines()
        .skip(1)
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        lines[..5],
        [
            "0 record: 6 bytes",
            "0 0007 id = 7",
            "2 21f3 imsi = \"123\"",
            "4 01 at = 1",
            "5 02 at = 2"
        ]
    );
    assert_eq!(lines[7], "8 a1f3 invalid: `imsi`: a1f3 is not digits in TBCD; see `symbols`");
    assert!(lines[10].starts_with("12 09 invalid: the file ends") && shown.is_err());
}
