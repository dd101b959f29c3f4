//! The first byte picks one of three checks, and the next two its options.
#![no_main]

#[path = "../../operators/csv/tests/csv/model.rs"]
mod model;

use std::path::Path;

use csv_async::{AsyncWriterBuilder, QuoteStyle, Terminator};
use futures::FutureExt;
use serde_json::{Value, json};
use twoport_csv::CsvReader;
use twoport_fuzz::Read;

use crate::model::{NAMES, is_blank, model, row};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [check, low, high, bytes @ ..] = input else { return };
    let choice = usize::from(u16::from_le_bytes([*low, *high]));
    match check % 4 {
        0 => reads_as_the_model_does(choice, bytes),
        1 => reads_what_csv_async_writes(choice, bytes),
        _ => reads_anything(choice, bytes),
    }
});

fn read(options: Value, bytes: &[u8]) -> Read {
    let reader: CsvReader = twoport_fuzz::configure(options, Path::new("")).unwrap();
    twoport_fuzz::read(&reader, bytes)
}

fn rows(read: &Read) -> Vec<Value> {
    read.records.iter().map(|(_, line)| serde_json::from_str(line).unwrap()).collect()
}

/// The vector index against plain code, on text that is mostly malformed.
fn reads_as_the_model_does(choice: usize, bytes: &[u8]) {
    const LETTERS: [char; 8] = ['x', ',', '"', '\n', '\r', '\\', 'é', 'y'];
    let letters = bytes.iter().map(|&byte| LETTERS[usize::from(byte) % LETTERS.len()]);
    let text: String = "x\n".chars().chain(letters).collect();
    let (separator, escape) = ([",", ",,", "é"][choice % 3], ["", "\\"][choice / 3 % 2]);
    let options = json!({"column_names": NAMES, "infer_types": false, "separator": separator, "escape": escape});
    let read = read(options, text.as_bytes());
    let rows = rows(&read);
    let invalid = read.invalid.into_iter();
    let invalid = invalid.map(|(_, each)| (each.line.unwrap(), each.offset.unwrap(), each.raw));
    let expected = model(&text, separator, !escape.is_empty());
    assert_eq!((rows, invalid.collect()), expected, "{text:?} {separator} {escape}");
}

/// Cells of any text come back as they were. A small limit makes blocks small, so that records meet their edges.
fn reads_what_csv_async_writes(choice: usize, bytes: &[u8]) {
    let cells = bytes.split(|&byte| byte == 0).map(String::from_utf8_lossy);
    let cells: Vec<_> = ["x", "y", "z"].map(Into::into).into_iter().chain(cells).collect();
    let records = cells.as_chunks::<3>().0;
    let (separator, quote) = (b",;\t|"[choice & 3], b"\"'"[choice >> 2 & 1]);
    let mut text = Vec::new();
    let mut writer = AsyncWriterBuilder::new()
        .delimiter(separator)
        .quote(quote)
        .quote_style([QuoteStyle::Necessary, QuoteStyle::Always][choice >> 3 & 1])
        .terminator([Terminator::Any(b'\n'), Terminator::CRLF][choice >> 4 & 1])
        .create_writer(&mut text);
    for record in records {
        let cells = record.iter().map(|cell| cell.as_bytes());
        writer.write_record(cells).now_or_never().unwrap().unwrap();
    }
    writer.flush().now_or_never().unwrap().unwrap();
    drop(writer);
    let longest = records.iter().map(|record| 2 * record.concat().len() + 10).max();
    let options = json!({
        "column_names": NAMES, "infer_types": false, "max_record_size": longest,
        "separator": char::from(separator), "quote": char::from(quote),
    });
    let read = read(options, &text);
    let expected: Vec<_> =
        records.iter().filter(|cells| !is_blank(*cells)).map(|cells| row(cells)).collect();
    assert_eq!((rows(&read), read.invalid, read.failure), (expected, vec![], None));
}

/// Detection, encodings and types, with an option for each bit of `choice`. Threads must change nothing.
fn reads_anything(choice: usize, bytes: &[u8]) {
    let declared =
        ["integer", "decimal", "timestamp", "float", "date", "boolean"].iter().zip('a'..);
    let declared: Value =
        declared.map(|(kind, name)| json!({"column_name": name, "data_type": kind})).collect();
    let each = [
        ("separator", json!("||")),
        ("quote", json!("")),
        ("escape", json!("\\")),
        ("comment", json!("#")),
        ("skip_rows", json!(1)),
        ("header_row_number", json!(1)),
        ("header", json!(false)),
        ("short_rows", json!("pad")),
        ("max_record_size", json!(70)),
        ("chunk_size", json!(2)),
        ("null_values", json!(["n/a", -999])),
        ("decimal", json!(",")),
        ("dayfirst", json!(true)),
        ("advanced", json!({"skipfooter": 1, "nrows": 20, "usecols": [0, 2]})),
        ("column_data_types", declared),
        ("escape_only_punctuation", json!(true)),
    ];
    let chosen = each.into_iter().enumerate().filter(|(bit, _)| choice >> bit & 1 == 1);
    let options = chosen.map(|(_, option)| option).collect();
    if let Ok(reader) = twoport_fuzz::configure::<CsvReader>(options, Path::new("")) {
        assert_eq!(twoport_fuzz::read(&reader, bytes), twoport_fuzz::read_on(3, &reader, bytes));
    }
}
