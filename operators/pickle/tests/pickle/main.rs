//! The pickle reader through its public interface. `../fixtures/make.py` wrote the fixtures.

mod limits;
mod objects;
mod python;

use std::path::PathBuf;

use serde_json::{Value, json};
use twoport_core::conformance::{self, Reading};
use twoport_core::{Failure, Invalid, Source, parse_options, read_file};
use twoport_pickle::PickleReader;

use crate::python::*;

fn reader(options: Value) -> PickleReader {
    PickleReader::new(parse_options(options).unwrap())
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "tests/fixtures", name])).unwrap()
}

#[derive(Debug, Default)]
struct Read {
    rows: Vec<Value>,
    kinds: Vec<Option<String>>,
    invalid: Vec<(u64, Invalid)>,
}

fn read_with(options: Value, bytes: &[u8]) -> Result<Read, Failure> {
    let mut source = Source::from_bytes("test.pkl", bytes);
    source.threads = 3.try_into().unwrap();
    let Reading { parsed, rejected, failure, .. } = conformance::read(&reader(options), &source);
    let kinds =
        parsed.iter().flat_map(|rows| vec![rows.kind.as_deref().map(str::to_owned); rows.len()]);
    failure.map_or(
        Ok(Read {
            rows: parsed
                .iter()
                .flat_map(|rows| {
                    twoport_encode::records(rows, None).unwrap().parse::<Value>().unwrap()
                })
                .collect(),
            kinds: kinds.collect(),
            invalid: rejected.into_iter().map(|each| (each.record, each.invalid)).collect(),
        }),
        Err,
    )
}

/// The rows of a file that must have no fault.
#[track_caller]
fn rows(bytes: &[u8]) -> Value {
    let read = read_with(json!({}), bytes).unwrap();
    assert_eq!(read.invalid, []);
    read.rows.into()
}

/// Python's `1` and `1.0` are one value, and a column of both has floats.
fn is_same(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Number(found), Value::Number(expected)) if found.is_f64() || expected.is_f64() => {
            found.as_f64() == expected.as_f64()
        }
        _ => found == expected,
    }
}

#[test]
fn conforms() {
    conformance::check(reader(json!({})), &fixture("pandas-3.1.2-protocol-5.pkl"));
    let records = [dict(&[("a", int(1))]), int(2), dict(&[("b", text("é"))])];
    conformance::check(reader(json!({})), &dumps(list(&records)));
}

#[test]
fn tables_hold_what_pandas_finds_in_them() {
    let expected: serde_json::Map<_, _> =
        serde_json::from_slice(&fixture("expected.json")).unwrap();
    let expected: Vec<_> = (expected.iter())
        .flat_map(|(kind, rows)| rows.as_array().unwrap().iter().map(move |row| (kind, row)))
        .collect();
    for (version, protocol) in
        [("1.5.3", 2), ("1.5.3", 5), ("2.2.3", 3), ("2.2.3", 4), ("3.1.2", 2), ("3.1.2", 5)]
    {
        let name = format!("pandas-{version}-protocol-{protocol}.pkl");
        let read = read_with(json!({}), &fixture(&name)).expect(&name);
        assert_eq!((read.invalid, read.rows.len()), (vec![], expected.len()), "{name}");
        for ((row, kind), (table, expected)) in read.rows.iter().zip(read.kinds).zip(&expected) {
            let (row, expected) = (row.as_object().unwrap(), expected.as_object().unwrap());
            assert_eq!(kind.as_ref(), Some(*table), "{name}");
            assert!(row.keys().eq(expected.keys()), "{name}: {row:?}");
            for (column, cell) in expected {
                assert!(
                    is_same(&row[column], cell),
                    "{name}, {table}, {column}: {} for {cell}",
                    row[column]
                );
            }
        }
    }
}

#[test]
fn large_buffers_are_read_a_batch_at_a_time() {
    const ROWS: i64 = 70_001;
    let numbers = |order, value: fn(i64) -> i64| {
        let bytes: Vec<u8> = (0..2 * ROWS).flat_map(|at| value(at).to_le_bytes()).collect();
        ndarray("i8", &[2, ROWS], order, &bytes)
    };
    let offsets: Vec<u8> = (0..=ROWS + 3).flat_map(|row| (row * 2).to_le_bytes()).collect();
    let letters: Vec<u8> = (0..ROWS + 3).flat_map(|row| [b'a' + (row % 26) as u8; 2]).collect();
    let buffers =
        [bytes(&vec![0b1111_1110; ROWS as usize / 8 + 2]), bytes(&offsets), bytes(&letters)];
    let blocks = [
        (numbers("C", |at| if at < ROWS { at } else { ROWS - at }), 0..2),
        (numbers("F", |at| at / 2 * (at % 2 + 2)), 2..4),
        (arrow_array("large_string", ROWS, 3, &buffers), 4..5),
    ];
    let expected = (0..ROWS).map(|n| {
        let letters = ((n + 3) % 8 != 0)
            .then(|| char::from(b'a' + ((n + 3) % 26) as u8).to_string().repeat(2));
        json!({"0": n, "1": -n, "2": 2 * n, "3": 3 * n, "4": letters})
    });
    // The file is three times as large as the memory that is allowed.
    let read =
        read_with(json!({"max_memory": 1_000_000}), &dumps(frame(5, ROWS, &blocks))).unwrap();
    assert!(read.rows.into_iter().eq(expected));
}

#[test]
fn appended_pickles_are_all_read() {
    let table = |kind| dumps(frame(1, 1, &[(ndarray(kind, &[1, 1], "C", &[1]), 0..1)]));
    let records = [dumps(dict(&[("a", int(1))])), dumps(list(&[dict(&[("b", int(2))])]))];
    assert_eq!(rows(&records.concat()), json!([{"a": 1, "b": null}, {"a": null, "b": 2}]));
    let read = read_with(json!({}), &[table("i1"), table("i1"), table("b1")].concat()).unwrap();
    assert_eq!(read.rows, [json!({"0": 1}), json!({"0": 1}), json!({"0": true})]);
    assert_eq!(read.kinds, [None, None, Some("table 3".into())]);
    let read = read_with(json!({}), &[table("i1"), dumps(text("the end"))].concat()).unwrap();
    assert_eq!((read.rows.len(), &*read.invalid[0].1.raw), (1, "\"the end\""));
}

#[test]
fn no_bytes_are_empty_but_no_records_are_fine() {
    assert_eq!(read_with(json!({}), b"").unwrap_err().code, "empty");
    let source = Source::from_bytes("empty.pkl", "");
    assert!(
        read_file(&reader(json!({"skip_empty_files": true})), &source, |_, _| Ok(())).0.skipped
    );
    assert_eq!(rows(&dumps(list(&[]))), json!([]));
}
