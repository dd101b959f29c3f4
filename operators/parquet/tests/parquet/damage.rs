//! Files that lie about their sizes.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StringArray};
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnChunkMetaDataBuilder, ParquetMetaDataReader, ParquetMetaDataWriter,
    RowGroupMetaData, RowGroupMetaDataBuilder,
};
use parquet::file::properties::WriterProperties;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{fixture, read, written};

#[track_caller]
fn fails(bytes: Vec<u8>, code: &str, words: &str) {
    let failure = read(json!({}), bytes).unwrap_err();
    assert!(failure.code == code && failure.message.contains(words), "{failure:?}");
}

fn with_footer(footer: &[u8]) -> Vec<u8> {
    [b"PAR1", footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

/// Overwrites what follows the `nth` place that has `mark`.
fn patched(mut bytes: Vec<u8>, mark: &[u8], nth: usize, with: &[u8]) -> Vec<u8> {
    let mut places = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(mark));
    let at = places.nth(nth).unwrap() + mark.len();
    bytes[at..at + with.len()].copy_from_slice(with);
    bytes
}

#[test]
fn the_footer_is_not_believed() {
    fails(b"a,b\n1,2\n".to_vec(), "damaged", "not Parquet at all");
    fails(b"PAR1\xff\xff\xff\x7fPAR1".to_vec(), "damaged", "longer than the file");
    fails(b"PARE\0\0\0\0PARE".to_vec(), "unsupported", "encrypted");
    // A schema of two thousand million elements.
    fails(with_footer(b"\x29\xfc\xff\xff\xff\xff\x07\0"), "damaged", "malformed");
    // A hundred thousand groups, each with one child, and as many structs within each other.
    let groups = b"\x35\x00\x18\x01a\x15\x02\0".repeat(100_000);
    fails(with_footer(&[b"\x29\xfc\xa0\x8d\x06", &groups[..], b"\0"].concat()), "too_deep", "64");
    fails(with_footer(&b"\xfc".repeat(100_000)), "damaged", "malformed");
}

#[test]
fn a_page_is_not_believed() {
    let zeros = || vec![("n", Arc::new(Int64Array::from(vec![0; 10_000])) as ArrayRef)];
    let plain =
        |codec| WriterProperties::builder().set_dictionary_enabled(false).set_compression(codec);
    // The first page's header has its type, and then the size that it unpacks to.
    let size = b"PAR1\x15\x00\x15";
    let bytes = written(zeros(), plain(Compression::SNAPPY));
    fails(patched(bytes, size, 0, b"\xfe\xff\xff\xff\x0f\x15\x02\0"), "too_large", "column \"n\"");
    for codec in [Compression::GZIP(Default::default()), Compression::BROTLI(Default::default())] {
        fails(
            patched(written(zeros(), plain(codec)), size, 0, b"\x80\x80\x01"),
            "damaged",
            "wrong size",
        );
    }
    for (encoding, run) in [
        (Encoding::DELTA_LENGTH_BYTE_ARRAY, 0),
        (Encoding::DELTA_BYTE_ARRAY, 0),
        (Encoding::DELTA_BYTE_ARRAY, 1),
    ] {
        let words = Arc::new(StringArray::from(vec!["stroke", "strike", "press"]));
        let bytes =
            written(vec![("word", words)], plain(Compression::UNCOMPRESSED).set_encoding(encoding));
        // After the sizes of its blocks, a run of lengths says how many it has.
        fails(
            patched(bytes, b"\x80\x01\x04", run, b"\xff\xff\xff\xff\xff\xff\x01"),
            "damaged",
            "malformed",
        );
    }
}

#[test]
fn a_dictionary_of_text_is_not_believed() {
    let words = Arc::new(StringArray::from(vec!["stroke", "strike", "press", "stroke"]));
    let bytes = written(vec![("word", words)], WriterProperties::builder());
    fails(patched(bytes.clone(), b"\x06\0\0\0str", 0, b"\xff"), "damaged", "UTF");
    // The first entry ends within a character, and the second has the rest of it.
    fails(patched(bytes.clone(), b"\x06\0\0\0strok", 0, b"\xc3\x06\0\0\0\xa9"), "damaged", "UTF");
    fails(patched(bytes, b"\x06\0\0\0strike", 0, b"\xff\xff\xff\x7f"), "damaged", "malformed");
}

#[test]
fn a_checksum_is_checked() {
    fails(patched(fixture("strokes-none"), b"0001", 0, b"9"), "damaged", "checksum");
}

/// A file whose footer says what `change` makes of its first row group.
fn restated(change: impl Fn(RowGroupMetaData) -> RowGroupMetaDataBuilder) -> Vec<u8> {
    let mut bytes = fixture("strokes-snappy");
    let metadata =
        ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(bytes.clone()));
    let mut metadata = metadata.unwrap().into_builder();
    let mut groups = metadata.take_row_groups();
    groups[0] = change(groups[0].clone()).build().unwrap();
    ParquetMetaDataWriter::new(&mut bytes, &metadata.set_row_groups(groups).build())
        .finish()
        .unwrap();
    bytes
}

#[test]
fn rows_are_counted() {
    for stated in [0, 59, 61] {
        let bytes = restated(|group| group.into_builder().set_num_rows(stated));
        fails(bytes, "damaged", &format!("row group 0 does not have its {stated} rows"));
    }
}

#[test]
fn the_slips_of_old_writers_cost_nothing() {
    let slips: [fn(&ColumnChunkMetaData) -> ColumnChunkMetaDataBuilder; 3] = [
        |chunk| {
            chunk.clone().into_builder().set_total_compressed_size(chunk.compressed_size() - 15)
        },
        |chunk| chunk.clone().into_builder().set_num_values(chunk.num_values() + 5),
        |chunk| {
            let start = chunk.dictionary_page_offset().unwrap();
            chunk
                .clone()
                .into_builder()
                .set_data_page_offset(start)
                .set_dictionary_page_offset(Some(0))
        },
    ];
    for slip in slips {
        let bytes = restated(|group| {
            let chunks = group.columns().iter().map(|chunk| slip(chunk).build().unwrap()).collect();
            group.into_builder().set_column_metadata(chunks)
        });
        assert_eq!(read(json!({}), bytes), read(json!({}), fixture("strokes-snappy")));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_damage_ends_in_order(
        name in prop::sample::select(&["types", "int96", "duckdb", "strokes-brotli"]),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut bytes = fixture(name);
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        if let Err(failure) = read(json!({}), bytes) {
            prop_assert!(["damaged", "too_large", "unsupported"].contains(&&*failure.code), "{failure:?}");
        }
    }
}
