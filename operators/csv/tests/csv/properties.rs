//! Random files, against csv-async where they are well-formed and a byte-by-byte model where they are not.

use futures::{FutureExt, StreamExt};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::model::{NAMES, is_blank, model, row};
use crate::{read, read_source};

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

    #[test]
    fn threads_change_nothing_even_where_they_guess_a_block_s_end_wrongly(
        text in "(1,2,3\n|1,x,3\r\n|4,\"a\nb\",6\n|7,\"\"\"\",9\n|\n){20,60}([x1]{1,9}|,|,|\"|,\"|\",|\n|\r|é){0,20}(1,2,3\n|4,\"a\nb\",6\n){0,40}1?",
        limit in 16..80_usize,
    ) {
        let outcome = |threads: usize| {
            let mut source = twoport_core::Source::from_bytes("a.csv", text.as_bytes());
            source.threads = threads.try_into().unwrap();
            let read = read_source(json!({"column_names": ["a", "b", "c"], "max_record_size": limit}), &source);
            (read.rows, read.numbers, read.invalid, read.unfinished, read.report.messages, read.report.counts)
        };
        prop_assert_eq!(outcome(1), outcome(3));
    }
}
