//! The Parquet reader through its public interface. `../fixtures/make.py` wrote the fixtures.

mod damage;
mod fetching;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{ArrayRef, Int32Array, Int64Array, ListArray, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use twoport_core::{Data, Failure, Parsed, Source, conformance, parse_options, read_file};
use twoport_parquet::ParquetReader;

fn reader(options: Value) -> ParquetReader {
    ParquetReader::new(parse_options(options).unwrap()).unwrap()
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{name}.parquet", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn batches(options: Value, source: &Source) -> Result<Vec<Parsed>, Failure> {
    let mut batches = Vec::new();
    let (_, result) = read_file(&reader(options), source, |data, _| {
        let Data::Parsed(parsed) = data else { panic!("Parquet has no bad records") };
        batches.push(parsed);
        Ok(())
    });
    result.map(|()| batches).map_err(|error| error.into_failure())
}

fn json(batches: &[Parsed]) -> Value {
    let lines = batches.iter().map(|parsed| twoport_encode::records(parsed, None).unwrap());
    let text: Vec<u8> = lines.flat_map(|lines| lines.as_bytes().to_vec()).collect();
    serde_json::Deserializer::from_slice(&text).into_iter::<Value>().map(Result::unwrap).collect()
}

fn read(options: Value, bytes: Vec<u8>) -> Result<Value, Failure> {
    batches(options, &Source::from_bytes("test.parquet", bytes)).map(|batches| json(&batches))
}

fn written(columns: Vec<(&str, ArrayRef)>, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn conforms() {
    conformance::check(reader(json!({"chunk_size": 7})), &fixture("strokes-zstd"));
    conformance::check(reader(json!({})), &fixture("int96"));
}

#[test]
fn every_codec_gives_the_same_rows() {
    let row = |n: usize| {
        let serial = (!n.is_multiple_of(7)).then(|| format!("{n:05}"));
        json!({"n": n, "serial": serial, "forces": vec![n as f64 / 2.0; n % 3]})
    };
    for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"] {
        let rows = read(json!({}), fixture(&format!("strokes-{codec}")));
        assert_eq!(rows, Ok((0..100).map(row).collect()), "{codec}");
    }
}

#[test]
fn nested_and_rare_types_keep_their_values() {
    let rows = read(json!({}), fixture("types")).unwrap();
    let expected = json!({
        "category": "PASS", "view": "é", "half": 0.5, "decimal": -1.5, "date": "2026-03-02",
        "time": "06:01:14", "zoned": "2026-03-02T06:01:14Z", "duration": "-PT86400S", "nothing": null,
        "pair": [1, 2], "by_name": {"Bore": {"mm": 12.02}},
        "by_day": [{"key": "2026-03-02", "value": ["ab"]}], "_source.1": "mine",
    });
    assert_eq!(rows[0], expected);
    assert_eq!((&rows[1]["pair"], &rows[1]["by_name"]), (&json!([3, null]), &json!({})));
    let expected = json!([{
        "wait": "P14M3DT1.500S", "id": "00000000-0000-0000-0000-0000000000ab",
        "until": "+5881580-07-11", "closes": "24:00:00",
    }]);
    assert_eq!(read(json!({}), fixture("duckdb")), Ok(expected));
}

#[test]
fn int96_keeps_its_nanoseconds_or_its_distant_years() {
    let expected = json!([
        {"near": "2026-03-02T06:01:14.123456789", "far": ["2026-03-02T06:01:14.000005"]},
        {"near": null, "far": ["9999-12-31T00:00:00", "0001-01-01T00:00:00"]},
    ]);
    assert_eq!(read(json!({"chunk_size": 1}), fixture("int96")), Ok(expected));
}

#[test]
fn an_index_that_pandas_only_noted_is_a_column() {
    let all = read(json!({"chunk_size": 1}), fixture("range-index"));
    assert_eq!(all, Ok(json!([{"qty": 5, "lot": 417}, {"qty": 12, "lot": 415}])));
    let alone = read(json!({"column_names": ["lot"]}), fixture("range-index"));
    assert_eq!(alone, Ok(json!([{"lot": 417}, {"lot": 415}])));
}

#[test]
fn column_names_choose_and_order_the_columns() {
    let chosen = |names: Value| read(json!({"column_names": names}), fixture("strokes-snappy"));
    assert_eq!(
        chosen(json!(["forces", "N"])).unwrap()[2].to_string(),
        r#"{"forces":[1.0,1.0],"n":2}"#
    );
    let failure = chosen(json!(["n", "serail"])).unwrap_err();
    assert!(
        failure.code == "header" && failure.message.ends_with("did you mean `serial`?"),
        "{failure}"
    );
    assert!(chosen(json!(["n", "N"])).unwrap_err().message.contains("twice"));
    for options in [json!({"column_names": []}), json!({"chunk_size": 0})] {
        assert!(ParquetReader::new(parse_options(options).unwrap()).is_err());
    }
}

#[test]
fn a_batch_ends_at_chunk_size_or_before_it_grows_large() {
    let sizes = |options, bytes| {
        let batches = batches(options, &Source::from_bytes("test.parquet", bytes)).unwrap();
        batches.iter().map(Parsed::len).collect::<Vec<_>>()
    };
    assert_eq!(sizes(json!({"chunk_size": 25}), fixture("strokes-none")), [25, 25, 10, 25, 15]);
    // The file has the text once, and is tiny.
    let same = StringArray::new_repeated("x".repeat(500_000), 100);
    let bytes = written(vec![("note", Arc::new(same))], WriterProperties::builder());
    assert_eq!(sizes(json!({}), bytes), [67, 33]);
}

#[test]
fn a_large_dictionary_has_wide_indices() {
    let numbers = Int32Array::from_iter_values((0..200_000).map(|n| n * 7919 % 150_001));
    let bytes = written(vec![("n", Arc::new(numbers.clone()))], WriterProperties::builder());
    let batches =
        batches(json!({"chunk_size": 999}), &Source::from_bytes("test.parquet", bytes)).unwrap();
    let found =
        batches.iter().flat_map(|parsed| parsed.batch.column(0).as_primitive::<Int32Type>());
    assert!(found.eq(&numbers));
}

#[test]
fn no_bytes_are_empty_but_no_rows_are_a_table() {
    assert_eq!(read(json!({}), Vec::new()).unwrap_err().code, "empty");
    let source = Source::from_bytes("empty.parquet", "");
    assert!(
        read_file(&reader(json!({"skip_empty_files": true})), &source, |_, _| Ok(())).0.skipped
    );
    let bytes =
        written(vec![("n", Arc::new(Int64Array::new_null(0)))], WriterProperties::builder());
    let batches = batches(json!({}), &Source::from_bytes("test.parquet", bytes)).unwrap();
    assert_eq!(
        (batches[0].len(), batches[0].batch.schema_ref().field(0).name().as_str()),
        (0, "n")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn pages_and_encodings_do_not_show(
        rows in prop::collection::vec((prop::option::of("[a-cé]{0,9}"), prop::option::of(prop::collection::vec(any::<Option<i64>>(), 0..4))), 1..400),
        encoding in prop::sample::select(&[Encoding::PLAIN, Encoding::DELTA_BYTE_ARRAY, Encoding::DELTA_LENGTH_BYTE_ARRAY]),
        codec in prop::sample::select(vec![Compression::LZ4, Compression::GZIP(Default::default()), Compression::BROTLI(Default::default())]),
        (dictionary, second_version, page, group, chunk_size) in (any::<bool>(), any::<bool>(), 1..300_usize, 20..500_usize, 1..99),
    ) {
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_dictionary_enabled(dictionary)
            .set_column_encoding("text".into(), encoding)
            .set_writer_version(if second_version { WriterVersion::PARQUET_2_0 } else { WriterVersion::PARQUET_1_0 })
            .set_write_batch_size(page)
            .set_data_page_row_count_limit(page)
            .set_max_row_group_row_count(Some(group));
        let text: StringArray = rows.iter().map(|row| row.0.clone()).collect();
        let lists = ListArray::from_iter_primitive::<Int64Type, _, _>(rows.iter().map(|row| row.1.clone()));
        let bytes = written(vec![("text", Arc::new(text)), ("list", Arc::new(lists))], properties);
        let expected = rows.iter().map(|(text, list)| json!({"text": text, "list": list})).collect();
        prop_assert_eq!(read(json!({"chunk_size": chunk_size}), bytes), Ok(expected));
    }

    #[test]
    fn values_come_back_from_a_dictionary(
        runs in prop::collection::vec((prop::option::weighted(0.9, any::<i32>()), prop_oneof![9 => Just(1), 1 => 1..40_usize]), 1..600),
        (bits, page, second_version) in (0..12, 1..3000_usize, any::<bool>()),
        (dictionary_bytes, chunk_size) in (1..6000_usize, 1..2000),
    ) {
        let small: Vec<_> = runs.iter().flat_map(|&(value, times)| vec![value.map(|value| value % (1 << bits)); times]).collect();
        let large: Vec<_> = small.iter().map(|value| i64::from(value.unwrap_or(1)) << 33).collect();
        let spelt = |value: i32| format!("{value}{}", ["", "é"][bits as usize % 2]).repeat(value.unsigned_abs() as usize % 9);
        let text: Vec<_> = small.iter().map(|value| value.map(spelt)).collect();
        let expected = (0..small.len()).map(|row| json!({"small": small[row], "large": large[row], "text": text[row]})).collect();
        let properties = WriterProperties::builder()
            .set_writer_version(if second_version { WriterVersion::PARQUET_2_0 } else { WriterVersion::PARQUET_1_0 })
            .set_write_batch_size(page)
            .set_data_page_row_count_limit(page)
            .set_dictionary_page_size_limit(dictionary_bytes);
        let columns = vec![("small", Arc::new(Int32Array::from(small)) as ArrayRef), ("large", Arc::new(Int64Array::from(large))), ("text", Arc::new(StringArray::from(text)))];
        prop_assert_eq!(read(json!({"chunk_size": chunk_size}), written(columns, properties)), Ok(expected));
    }
}

#[test]
fn periods_of_pandas_are_spelt_as_pandas_shows_them() {
    let file = |frequency: &str| {
        let notes = [
            ("ARROW:extension:name", "pandas.period".to_owned()),
            ("ARROW:extension:metadata", json!({"freq": frequency}).to_string()),
        ];
        let notes =
            std::collections::HashMap::from(notes.map(|(key, value)| (key.to_owned(), value)));
        let field =
            arrow_schema::Field::new("p", arrow_schema::DataType::Int64, true).with_metadata(notes);
        let ordinals = Arc::new(Int64Array::from(vec![Some(672), None]));
        let batch =
            RecordBatch::try_new(arrow_schema::Schema::new(vec![field]).into(), vec![ordinals])
                .unwrap();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    };
    assert_eq!(read(json!({}), file("M")).unwrap(), json!([{"p": "2026-01"}, {"p": null}]));
    assert_eq!(read(json!({}), file("B")).unwrap_err().code, "unsupported");
}

#[test]
fn a_variant_is_refused_unless_it_is_left_out() {
    let schema = "message m { required int32 n; optional group v (VARIANT) { required binary metadata; required binary value; } }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let writer =
        parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default());
    let bytes = writer.unwrap().into_inner().unwrap();
    assert!(read(json!({}), bytes.clone()).unwrap_err().message.contains("VARIANT"));
    assert_eq!(read(json!({"column_names": ["n"]}), bytes).unwrap(), json!([]));
}
