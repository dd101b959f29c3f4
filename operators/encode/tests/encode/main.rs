//! The JSON forms of the manual, and each format read back by another library.

mod messages;

use std::io::{Cursor, Seek};
use std::sync::Arc;

use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use twoport_core::{ChainId, FileInfo, Invalid, Origin, Parsed};
use twoport_encode::{Format, Provenance, TableWriter, invalid, records};

fn parsed(name: &str, column: impl Array + 'static) -> Parsed {
    let records = (5..5 + column.len() as u64).collect::<Vec<_>>().into();
    let batch = RecordBatch::try_from_iter([(name, Arc::new(column) as ArrayRef)]).unwrap();
    Parsed { records, ..Parsed::new(batch) }
}

fn spelled(column: impl Array + 'static) -> Vec<String> {
    let lines = records(&parsed("x", column), None).unwrap();
    lines.iter().map(|line| String::from_utf8(line[5..line.len() - 1].to_vec()).unwrap()).collect()
}

fn origin() -> Origin {
    Origin {
        file_id: "9f2c-1".into(),
        ..Origin::new(FileInfo::new("in/a \"b\".tsv"), ChainId::default())
    }
}

#[test]
fn values_have_their_documented_forms() {
    assert_eq!(spelled(Int8Array::from(vec![Some(-1), None])), ["-1", "null"]);
    assert_eq!(spelled(UInt64Array::from(vec![u64::MAX])), ["18446744073709551615"]);
    assert_eq!(spelled(Float32Array::from(vec![0.1, f32::NEG_INFINITY])), ["0.1", "\"-Infinity\""]);
    let decimals = Decimal128Array::from(vec![-50, 123456789012345678901234567890])
        .with_precision_and_scale(38, 3);
    assert_eq!(spelled(decimals.unwrap()), ["-0.050", "123456789012345678901234567.890"]);
    assert_eq!(spelled(BinaryArray::from(vec![&b"\x00\xAB"[..]])), ["\"00ab\""]);
    assert_eq!(
        spelled(Date32Array::from(vec![-1, -1, 0])),
        ["\"1969-12-31\"", "\"1969-12-31\"", "\"1970-01-01\""]
    );
    assert_eq!(spelled(TimestampMillisecondArray::from(vec![-1])), ["\"1969-12-31T23:59:59.999\""]);
    assert_eq!(
        spelled(TimestampSecondArray::from(vec![0]).with_timezone("+01:00")),
        ["\"1970-01-01T00:00:00Z\""]
    );
    assert_eq!(spelled(Time32SecondArray::from(vec![61])), ["\"00:01:01\""]);
    assert_eq!(spelled(DurationSecondArray::from(vec![90])), ["\"PT90S\""]);
    assert_eq!(spelled(NullArray::new(1)), ["null"]);
    assert_eq!(
        spelled(DictionaryArray::<Int32Type>::from_iter([Some("a"), None])),
        ["\"a\"", "null"]
    );
    let lists = ListArray::from_iter_primitive::<Int64Type, _, _>([
        Some(vec![Some(1), None]),
        Some(vec![]),
        None,
    ]);
    let nested = StructArray::try_from(vec![("usage", Arc::new(lists) as ArrayRef)]).unwrap();
    assert_eq!(spelled(nested), ["{\"usage\":[1,null]}", "{\"usage\":[]}", "{}"]);
}

#[test]
fn every_time_has_a_spelling() {
    let durations = DurationMillisecondArray::from(vec![0, -1250, 86_400_001, i64::MIN]);
    let expected = ["PT0S", "-PT1.250S", "PT86400.001S", "-PT9223372036854775.808S"];
    assert_eq!(spelled(durations), expected.map(|text| format!("{text:?}")));
    assert_eq!(spelled(DurationSecondArray::from(vec![i64::MIN])), ["\"-PT9223372036854775808S\""]);
    let times = Time64MicrosecondArray::from(vec![21_674_000_500, 86_400_000_000]);
    assert_eq!(spelled(times), ["\"06:01:14.000500\"", "\"24:00:00\""]);
    let far = TimestampMicrosecondArray::from(vec![i64::MAX, -62_198_755_200_000_000]);
    assert_eq!(spelled(far), ["\"+294247-01-10T04:00:54.775807\"", "\"-0001-01-01T00:00:00\""]);
    assert_eq!(spelled(Date64Array::from(vec![86_400_000])), ["\"1970-01-02\""]);
}

#[test]
fn a_map_is_an_object_if_its_keys_are_text() {
    fn maps(keys: impl Array + 'static) -> MapArray {
        let values = Arc::new(Int64Array::from(vec![Some(1), Some(2), None]));
        let entries =
            StructArray::try_from(vec![("k", Arc::new(keys) as ArrayRef), ("v", values)]).unwrap();
        let entry = arrow_schema::Field::new("entries", entries.data_type().clone(), false);
        let (offsets, nulls) =
            (arrow_buffer::OffsetBuffer::from_lengths([1, 2, 0, 0]), vec![true, true, true, false]);
        MapArray::new(entry.into(), offsets, entries, Some(nulls.into()), false).slice(1, 3)
    }
    let by_text = maps(StringArray::from(vec!["a", "B\"", "c"]));
    assert_eq!(spelled(by_text), [r#"{"B\"":2,"c":null}"#, "{}", "null"]);
    let by_number = maps(Int8Array::from(vec![7, 8, 9]));
    assert_eq!(spelled(by_number), [r#"[{"key":8,"value":2},{"key":9}]"#, "[]", "null"]);
}

#[test]
fn types_that_parquet_lacks_become_ones_that_it_has() {
    let portable = |array: ArrayRef| twoport_encode::portable(&array);
    let seconds = TimestampSecondArray::from(vec![2]).with_timezone("Europe/Berlin");
    let millis = TimestampMillisecondArray::from(vec![2000]).with_timezone("Europe/Berlin");
    assert_eq!(&*portable(Arc::new(seconds)).unwrap(), &millis as &dyn Array);
    assert!(portable(Arc::new(TimestampSecondArray::from(vec![i64::MAX]))).is_err());
    let hundreds = Decimal128Array::from(vec![0, 12]).with_precision_and_scale(5, -2).unwrap();
    assert_eq!(spelled(portable(Arc::new(hundreds)).unwrap()), ["0", "1200"]);
}

#[test]
fn source_names_the_file_the_record_and_the_chain() {
    let mut origin = origin();
    let source = json!({"file": "a \"b\".tsv", "fileId": "9f2c-1", "record": 5, "groupId": "default", "chainId": "0"});
    let lines =
        records(&parsed("x", Int64Array::from(vec![1])), Some(Provenance::new(&origin))).unwrap();
    assert_eq!(lines.as_bytes(), format!("{}\n", json!({"x": 1, "_source": source})).as_bytes());

    origin.file.attributes.insert("order".into(), "A17".into());
    let bad = Invalid::new("field_count", "too few", b"a,b").at_line(7);
    let line = invalid(&bad, 5, Provenance { supersedes: true, ..Provenance::new(&origin) });
    let message: Value = serde_json::from_slice(line.as_bytes()).unwrap();
    assert_eq!((&message["line"], &message["raw"]), (&json!(7), &json!("a,b")));
    assert_eq!(
        (&message["_source"]["supersedes"], &message["_source"]["attributes"]["order"]),
        (&json!(true), &json!("A17"))
    );
}

fn written<W: std::io::Write + Send>(format: Format, batch: &RecordBatch, out: W) -> W {
    let mut writer = TableWriter::new(format, batch.schema(), out).unwrap();
    writer.write(batch).unwrap();
    assert!(writer.write(&parsed("other", NullArray::new(1)).batch).is_err());
    writer.finish().unwrap()
}

#[test]
fn arrow_and_parquet_files_read_back() {
    let batch = Provenance::new(&origin())
        .attach(&parsed("x", Int64Array::from(vec![Some(1), None])))
        .unwrap();
    let arrow = Cursor::new(written(Format::Arrow, &batch, Vec::new()));
    assert_eq!(
        arrow_ipc::reader::FileReader::try_new(arrow, None).unwrap().next().unwrap().unwrap(),
        batch
    );
    let mut file = written(Format::Parquet, &batch, tempfile::tempfile().unwrap());
    file.rewind().unwrap();
    let mut parquet =
        parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(file, 10).unwrap();
    assert_eq!(parquet.next().unwrap().unwrap(), batch);
}

#[test]
fn a_large_parquet_file_is_the_same_on_any_threads() {
    let batch = |first: i64| {
        let numbers = (first..first + 50_000).map(|n| n.wrapping_mul(0x1e37_79b9_7f4a_7c15));
        let lists = numbers.clone().map(|n| (n % 3 != 0).then_some([Some(n), None, Some(!n)]));
        let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists));
        let both = StructArray::try_from(vec![
            ("n", Arc::new(Int64Array::from_iter_values(numbers)) as _),
            ("l", lists.clone()),
        ]);
        RecordBatch::try_from_iter([("both", Arc::new(both.unwrap()) as _), ("lists", lists)])
            .unwrap()
    };
    let batches: Vec<_> = (0..20).map(|number| batch(number * 50_000)).collect();
    is_the_same_on_any_threads(batches.iter().map(|batch| batch.project(&[0]).unwrap()).collect());
    is_the_same_on_any_threads(batches);
}

fn is_the_same_on_any_threads(batches: Vec<RecordBatch>) {
    let mut file = tempfile::tempfile().unwrap();
    let [alone, together] = [1, 3].map(|threads| {
        let writer = TableWriter::new(Format::Parquet, batches[0].schema(), Vec::new()).unwrap();
        let mut writer = writer.threads(threads.try_into().unwrap());
        batches.iter().for_each(|batch| writer.write(batch).unwrap());
        writer.finish().unwrap()
    });
    assert!(alone == together);
    std::io::Write::write_all(&mut file, &together).unwrap();
    let reader =
        parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
    assert!(reader.metadata().num_row_groups() > 1);
    assert!(reader.with_batch_size(50_000).build().unwrap().map(Result::unwrap).eq(batches));
}

#[test]
fn csv_text_never_becomes_a_formula() {
    let cells =
        ["=1+1", " @SUM(A1)", "-2+cmd|' /C calc'!A0", "-71", "+49 (170) 123-4567", "a,\"b\""];
    let text =
        written(Format::Csv, &parsed("=x", StringArray::from(cells.to_vec())).batch, Vec::new());
    let expected =
        "'=x\n'=1+1\n' @SUM(A1)\n'-2+cmd|' /C calc'!A0\n-71\n+49 (170) 123-4567\n\"a,\"\"b\"\"\"\n";
    assert_eq!(String::from_utf8(text).unwrap(), expected);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn text_stays_text(name in "(?s).{0,40}", cells in prop::collection::vec(prop::option::of("(?s).{0,9}|[a-z]{0,50}"), 1..12)) {
        let lines = records(&parsed(&name, StringArray::from(cells.clone())).slice(1..cells.len()), None)?;
        let back: Vec<Value> = lines.iter().map(|line| serde_json::from_slice(line).unwrap()).collect();
        prop_assert_eq!(back, cells[1..].iter().map(|cell| json!({&name: cell})).collect::<Vec<_>>());
    }

    /// A cell that needs quotes sends its batch through csv-async.
    #[test]
    fn csv_is_the_same_with_quotes_elsewhere_or_without(
        rows in prop::collection::vec((prop::option::of("[a =+@\t1é-]{0,40}"), any::<Option<i32>>()), 1..12),
        width in 1..4_usize,
    ) {
        let (mut texts, mut numbers): (Vec<_>, Vec<_>) = rows.iter().cloned().unzip();
        texts.push(Some(",".into()));
        numbers.push(None);
        let columns: [ArrayRef; 3] =
            [Arc::new(StringArray::from(texts)), Arc::new(Date32Array::from(numbers.clone())), Arc::new(Int32Array::from(numbers))];
        let all = RecordBatch::try_from_iter(["a", "b", "c"].into_iter().zip(columns).take(width))?;
        let [plain, quoted] = [all.slice(0, rows.len()), all].map(|batch| written(Format::Csv, &batch, Vec::new()));
        prop_assert_eq!([plain, format!("\",\"{}\n", ",".repeat(width - 1)).into()].concat(), quoted);
    }

    #[test]
    fn text_is_escaped_as_serde_does(text in "[ab\"\\\\\\x00-\\x1f\\x7fé]{0,5}[a-z]{0,40}[a\"\\x08-\\x0e]{0,3}") {
        prop_assert_eq!(spelled(StringArray::from(vec![text.clone()])), [Value::from(text).to_string()]);
    }

    #[test]
    fn dates_are_spelled_as_chrono_does(days in -90_000_000..90_000_000, near: bool) {
        let days = if near { days / 30 } else { days };
        let expected = chrono::NaiveDate::from_epoch_days(days).unwrap();
        prop_assert_eq!(&spelled(Date32Array::from(vec![days]))[0], &format!("\"{expected}\""));
    }

    #[test]
    fn a_slice_of_lists_has_its_own_items(lists in prop::collection::vec(any::<Option<Vec<Option<i64>>>>(), 1..5), first: prop::sample::Index) {
        let first = first.index(lists.len());
        let column = ListArray::from_iter_primitive::<Int64Type, _, _>(lists.clone());
        let expected: Vec<_> = lists[first..].iter().map(|list| json!(list).to_string()).collect();
        prop_assert_eq!(spelled(column.slice(first, lists.len() - first)), expected);
    }

    #[test]
    fn floats_and_timestamps_come_back_the_same(float in prop::num::f64::NORMAL, nanos: i64, coarse in 0..4_u32) {
        prop_assert_eq!(spelled(Float64Array::from(vec![float]))[0].parse::<f64>()?, float);
        let nanos = nanos - nanos % 1000_i64.pow(coarse);
        let expected = chrono::DateTime::from_timestamp_nanos(nanos).naive_utc();
        prop_assert_eq!(&spelled(TimestampNanosecondArray::from(vec![nanos]))[0], &format!("\"{expected:?}\""));
    }
}
