//! Avro and Arrow messages come back as the JSON that their batch has, whatever its types and names.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::builder::{Int64Builder, MapBuilder, StringBuilder};
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{Field, Schema};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use twoport_core::{FileInfo, Origin, Parsed, SPARSE};
use twoport_encode::avro::{AvroReader, AvroWriter, names};
use twoport_encode::{Provenance, ipc, records};

type Cells = Vec<Option<i64>>;

fn leaf(kind: u8, cells: &Cells) -> ArrayRef {
    let each = || cells.iter().copied();
    let small = || each().map(|cell| cell.map(|cell| cell % 86_400));
    match kind {
        0 => Arc::new(Int64Array::from_iter(each())),
        1 => Arc::new(UInt64Array::from_iter(each().map(|cell| cell.map(i64::cast_unsigned)))),
        2 => Arc::new(Float64Array::from_iter(
            each().map(|cell| cell.map(|cell| f64::from_bits(cell as u64))),
        )),
        3 => Arc::new(StringArray::from_iter(
            each().map(|cell| cell.map(|cell| format!("\"{cell}é"))),
        )),
        4 => Arc::new(LargeBinaryArray::from_iter(each().map(|cell| cell.map(i64::to_le_bytes)))),
        5 => Arc::new(TimestampNanosecondArray::from_iter(each()).with_timezone("+02:00")),
        6 => Arc::new(TimestampSecondArray::from_iter(small())),
        7 => Arc::new(DurationMicrosecondArray::from_iter(each())),
        8 => Arc::new(Time64NanosecondArray::from_iter(small())),
        9 => Arc::new(Date32Array::from_iter(small().map(|cell| cell.map(|cell| cell as i32)))),
        10 => Arc::new(UInt8Array::from_iter(each().map(|cell| cell.map(|cell| cell as u8)))),
        11 => Arc::new(Decimal128Array::from_iter(each().map(|cell| cell.map(i128::from)))),
        12 => Arc::new(DictionaryArray::<Int8Type>::from_iter(
            each().map(|cell| cell.map(|_| "word")),
        )),
        13 => Arc::new(NullArray::new(cells.len())),
        14 => {
            let mut map = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
            for cell in each() {
                map.keys().append_value("a key");
                map.values().append_option(cell);
                map.append(true).unwrap();
            }
            Arc::new(map.finish())
        }
        _ => Arc::new(BooleanArray::from_iter(each().map(|cell| cell.map(|cell| cell > 0)))),
    }
}

/// `inner` within a list or a struct, which is null in some rows.
fn nested(inner: ArrayRef, (is_list, name, seed): &(bool, String, u8)) -> ArrayRef {
    let nulls =
        Some((0..inner.len()).map(|row| (seed >> (row % 8)) & 3 != 0).collect::<NullBuffer>());
    let field = Arc::new(Field::new(name, inner.data_type().clone(), true));
    if !is_list {
        return Arc::new(StructArray::new([field].into(), vec![inner], nulls));
    }
    let lengths = (0..inner.len()).map(|row| if row % 2 == 1 { 2 } else { 0 });
    Arc::new(ListArray::new(field, OffsetBuffer::from_lengths(lengths), inner, nulls))
}

fn json(batch: RecordBatch) -> Vec<Value> {
    let lines = records(&Parsed::new(batch), None).unwrap();
    lines.iter().map(|line| serde_json::from_slice(line).unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_batch_comes_back_from_either_encoding(
        cells in prop::collection::vec(any::<Option<i64>>(), 2..12),
        columns in prop::collection::btree_map(
            "[a1 _é.-]{0,3}",
            (0..16_u8, prop::collection::vec((any::<bool>(), "[a ]{1,2}|long", any::<u8>()), 0..3)),
            0..6,
        ),
        is_sparse in any::<bool>(),
    ) {
        let column = |(name, (kind, layers)): (String, (u8, Vec<_>))| {
            let column = layers.iter().fold(leaf(kind, &cells), nested);
            (Field::new(name, column.data_type().clone(), true), column)
        };
        let (fields, columns): (Vec<_>, _) = columns.into_iter().map(column).unzip();
        let schema = Schema::new(fields);
        let schema = if is_sparse { schema.with_metadata([(SPARSE.to_owned(), "true".to_owned())]) } else { schema };
        let options = RecordBatchOptions::new().with_row_count(Some(cells.len()));
        let batch = RecordBatch::try_new_with_options(schema.into(), columns, &options).unwrap();
        let parsed = Parsed::new(batch).slice(1..cells.len());
        let origin = Origin::new(FileInfo::new("a.csv"), Default::default());
        let provenance = Provenance::new(&origin);
        let lines = records(&parsed, Some(provenance)).unwrap();
        let expected: Vec<Value> = lines.iter().map(|line| serde_json::from_slice(line).unwrap()).collect();

        let attached = provenance.attach(&parsed).unwrap();
        let mut rows = AvroWriter::new(attached.schema(), "parser").unwrap();
        // What it has written before must make no difference.
        rows.messages(&attached.slice(0, 0), 1).unwrap();
        let messages = rows.messages(&attached, 7).unwrap();
        prop_assert!(messages.iter().all(|message| AvroReader::id_of(message) == Some(7)));
        prop_assert_eq!(&json(AvroReader::new(rows.schema()).unwrap().read(&messages).unwrap()), &expected);

        let message = ipc::message(&provenance.attach_compact(&parsed).unwrap()).unwrap();
        prop_assert_eq!(&json(ipc::read(message.iter().next().unwrap()).unwrap().remove(0)), &expected);
    }

    #[test]
    fn names_are_legal_and_distinct(given in prop::collection::vec("[a2 _x0é-]{0,4}", 0..12)) {
        let made = names(given.iter().map(String::as_str));
        prop_assert_eq!(made.iter().collect::<HashSet<_>>().len(), given.len());
        for name in made {
            prop_assert!(name.starts_with(|first: char| !first.is_ascii_digit()));
            prop_assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));
        }
    }
}

#[test]
fn names_follow_the_stated_rule_in_any_order() {
    assert_eq!(names(["Force kN", "1st", "°C", ""]), ["Force_kN", "_1st", "_xB0_C", "_"]);
    assert_eq!(names(["a b", "a_b", "a-b"]), ["a_x20_b", "a_b", "a_x2D_b"]);
    assert_eq!(names(["a-b", "a b", "a_b"]), ["a_x2D_b", "a_x20_b", "a_b"]);
}

#[test]
fn stored_messages_of_version_1_open() {
    let stored = |name: &str| {
        std::fs::read(format!("{}/../../tests/stored/v1/{name}", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
    };
    let expected: Value = serde_json::from_slice(&stored("message.json")).unwrap();
    assert_eq!(json(ipc::read(&stored("message.arrow")).unwrap().remove(0))[0], expected);
    let mut reader = AvroReader::new(str::from_utf8(&stored("message.avsc")).unwrap()).unwrap();
    assert_eq!(
        json(reader.read(&[&*stored("message.avro")].into_iter().collect()).unwrap()),
        [expected]
    );
}
