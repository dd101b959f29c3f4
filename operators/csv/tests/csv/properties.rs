//! Random files, against csv-async where they are well-formed and a byte-by-byte model where they are not.

use futures::{FutureExt, StreamExt};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::read;

const NAMES: [&str; 3] = ["a", "b", "c"];

fn row(cells: &[impl AsRef<str>]) -> Value {
    let cell = |cell: &str| if cell.is_empty() { Value::Null } else { cell.into() };
    NAMES.iter().zip(cells).map(|(name, each)| (name.to_string(), cell(each.as_ref()))).collect()
}

fn is_blank(cells: &[impl AsRef<str>]) -> bool {
    cells.iter().all(|cell| cell.as_ref().trim_ascii().is_empty())
}

/// The fields of the record at the start of `text` and its length, if it keeps the rules of quoting.
fn record(text: &str, separator: &str, escape: bool) -> Option<(Vec<String>, usize)> {
    let (mut fields, mut rest) = (Vec::new(), text);
    loop {
        let (mut field, mut quoted) = (String::new(), rest.starts_with('"'));
        let was_quoted = quoted;
        rest = &rest[usize::from(quoted)..];
        while quoted
            || !(rest.is_empty() || rest.starts_with(separator) || rest.starts_with(['\r', '\n']))
        {
            let mut characters = rest.chars();
            match characters.next()? {
                _ if was_quoted && !quoted => return None,
                '\\' if escape => field.push(characters.next()?),
                '"' if quoted && rest.starts_with("\"\"") => field.push(characters.next()?),
                '"' if quoted => quoted = false,
                other => field.push(other),
            }
            rest = characters.as_str();
        }
        fields.push(field);
        match rest.strip_prefix(separator) {
            Some(next) => rest = next,
            None => return Some((fields, text.len() - rest.len())),
        }
    }
}

fn after_break(text: &str, end: usize) -> usize {
    (end + 1 + usize::from(text[end..].starts_with("\r\n"))).min(text.len())
}

/// The rows, and each invalid tuple's line, offset and text.
fn model(text: &str, separator: &str, escape: bool) -> (Vec<Value>, Vec<(u64, u64, String)>) {
    let (mut rows, mut invalid, mut at) = (Vec::new(), Vec::new(), 0);
    while at < text.len() {
        let rest = &text[at..];
        let first_line = rest.find(['\r', '\n']).unwrap_or(rest.len());
        let (fields, end) = record(rest, separator, escape).unwrap_or((Vec::new(), first_line));
        let second = &rest[after_break(rest, first_line)..];
        let second = format!("{}\n", &second[..second.find(['\r', '\n']).unwrap_or(second.len())]);
        let ran_away = end > first_line
            && end >= after_break(rest, first_line)
            && record(&second, separator, escape)
                .is_some_and(|(fields, end)| fields.len() == 3 && end < second.len());
        let is_trailing = fields.len() == 4
            && rest[..end].trim_end_matches(' ').ends_with(separator)
            && is_blank(&fields[3..]);
        let mut taken = end;
        if !fields.is_empty() && is_blank(&fields) && !rest[..end].contains('\\') {
        } else if fields.len() == 3 || is_trailing {
            rows.push(row(&fields));
        } else {
            taken = if ran_away { first_line } else { end };
            let line = 1 + text[..at].replace("\r\n", "\n").matches(['\r', '\n']).count();
            invalid.push((line as u64, at as u64, rest[..taken].to_owned()));
        }
        at += after_break(rest, taken);
    }
    (rows, invalid)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn well_formed_input_reads_as_csv_async_reads_it(
        cells in prop::collection::vec(["[a-c0-9]{0,40}|[,;\t\"'\\\\\r\n é温x]{0,12}"; 3], 1..12),
        separator in prop::sample::select(&b",;\t"[..]),
        quote in prop::sample::select(&b"\"'"[..]),
        quote_all: bool,
        crlf: bool,
        // A small limit makes blocks small, so that records meet their edges.
        limit in prop::sample::select(&[140, 1 << 20][..]),
    ) {
        let mut text = Vec::new();
        let expected = async {
            let mut writer = csv_async::AsyncWriterBuilder::new()
                .delimiter(separator)
                .quote(quote)
                .quote_style(if quote_all { csv_async::QuoteStyle::Always } else { csv_async::QuoteStyle::Necessary })
                .terminator(if crlf { csv_async::Terminator::CRLF } else { csv_async::Terminator::Any(b'\n') })
                .create_writer(&mut text);
            for record in &cells {
                writer.write_record(record).await.unwrap();
            }
            writer.flush().await.unwrap();
            drop(writer);
            let reference = csv_async::AsyncReaderBuilder::new().delimiter(separator).quote(quote).has_headers(false).create_reader(&text[..]);
            reference.into_records().map(|record| record.unwrap().iter().map(str::to_owned).collect::<Vec<_>>()).collect::<Vec<_>>().await
        }.now_or_never().unwrap();
        let options = json!({
            "column_names": NAMES, "infer_types": false, "skip_empty_files": true, "max_record_size": limit,
            "separator": char::from(separator), "quote": char::from(quote),
        });
        let expected: Value = expected.iter().filter(|cells| !is_blank(cells)).map(|cells| row(cells)).collect();
        prop_assert_eq!(read(options, &text).clean(), expected);
    }

    #[test]
    fn any_input_reads_as_the_model_reads_it(
        text in "([xy]{1,9}|,|,|,|,|\"|,\"|\",|\"\"|\n|\n|\r\n|\r|é|\\\\|\\\\x){0,150}",
        separator in prop::sample::select(&[",", ",,", "é"][..]),
        escape: bool,
    ) {
        let text = format!("x\n{text}");
        let options = json!({"column_names": NAMES, "infer_types": false, "separator": separator, "escape": if escape { "\\" } else { "" }});
        let read = read(options, &text);
        let invalid = read.invalid.into_iter().map(|(_, each)| (each.line.unwrap(), each.offset.unwrap(), each.raw)).collect();
        prop_assert_eq!((read.rows, invalid), model(&text, separator, escape), "{:?}", text);
    }
}
