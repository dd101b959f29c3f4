//! The attachment reader through its public interface.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use twoport_attachment::AttachmentReader;
use twoport_core::{
    Data, Earlier, FileInfo, Origin, ReadError, ReaderType, Report, Source, conformance,
    parse_options, read_file,
};

const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn reader(options: Value, folder: impl AsRef<Path>) -> AttachmentReader {
    AttachmentReader::configure(parse_options(options).unwrap(), folder.as_ref()).unwrap()
}

fn file(name: &str, bytes: &[u8], seconds: i64) -> Source {
    let modified = chrono::DateTime::from_timestamp_secs(seconds);
    let info = FileInfo { size: bytes.len() as u64, modified, ..FileInfo::new(name) };
    Source::new(Origin::new(info, Default::default()), std::sync::Arc::new(bytes.to_vec()))
}

/// The record, or null.
fn read(reader: &AttachmentReader, source: &Source) -> Result<(Value, Report), ReadError> {
    let mut record = Value::Null;
    let (report, result) = read_file(reader, source, |data, _| {
        let Data::Parsed(parsed) = data else { panic!("an attachment is never invalid") };
        record = serde_json::from_slice(twoport_encode::records(&parsed, None).unwrap().as_bytes())
            .unwrap();
        Ok(())
    });
    result.map(|()| (record, report))
}

#[test]
fn conforms() {
    conformance::check(reader(json!({}), ""), b"%PDF-1.7\n");
    let folder = tempfile::tempdir().unwrap();
    conformance::check(reader(json!({"max_content_size": 6}), &folder), b"%PDF-1.7\n");
}

#[test]
fn a_small_file_travels_in_its_record() {
    let (record, _) =
        read(&reader(json!({"max_content_size": 3}), ""), &file("a.txt", b"abc", 60)).unwrap();
    let expected = json!({
        "name": "a.txt", "size": 3, "media_type": "text/plain", "sha256": ABC,
        "modified": "1970-01-01T00:01:00Z", "content": "YWJj", "reference": null,
    });
    assert_eq!(record, expected);
}

#[test]
fn a_large_file_is_kept_under_its_hash() {
    let (folder, source) = (tempfile::tempdir().unwrap(), file("/in/a.txt", b"abc", 0));
    for (options, store) in [
        (json!({"max_content_size": 2}), ".attachments"),
        (json!({"max_content_size": 0, "store": "a/b"}), "a/b"),
    ] {
        let copy = folder.path().join(store).join(format!("{ABC}.txt"));
        for _ in 0..2 {
            let (record, _) = read(&reader(options.clone(), &folder), &source).unwrap();
            assert_eq!((&record["content"], &record["reference"]), (&Value::Null, &json!(copy)));
            assert_eq!(fs::read(&copy).unwrap(), b"abc");
            // A copy that has been cut is made anew.
            fs::write(&copy, "a").unwrap();
        }
        assert_eq!(fs::read_dir(folder.path().join(store)).unwrap().count(), 1);
    }
    // Without a configuration's folder, nothing is written.
    assert_eq!(
        read(&reader(json!({"max_content_size": 2}), ""), &source).unwrap().0["reference"],
        "/in/a.txt"
    );

    fs::write(folder.path().join("taken"), "").unwrap();
    let blocked = reader(json!({"max_content_size": 2, "store": "taken"}), &folder);
    assert!(matches!(read(&blocked, &source), Err(ReadError::Outage(_))));
}

#[test]
fn the_same_bytes_give_the_same_record_after_a_touch_or_a_rename() {
    let reader = reader(json!({}), "");
    let (first, report) = read(&reader, &file("a.txt", b"abc", 0)).unwrap();
    let again = |bytes| {
        let mut source = file("a.txt.1", bytes, 60);
        source.earlier =
            Some(Earlier { detected: report.detected.clone().unwrap(), may_widen: false });
        read(&reader, &source).unwrap().0
    };
    assert_eq!(again(b"abc"), first);
    assert_eq!(again(b"abd")["modified"], "1970-01-01T00:01:00Z");
}

#[test]
fn an_empty_or_growing_file_has_no_record() {
    let (plain, mut growing) = (reader(json!({}), ""), file("a.txt", b"ab", 0));
    growing.growing = true;
    assert_eq!(read(&plain, &growing).unwrap().0, Value::Null);
    assert_eq!(read(&plain, &file("a.txt", b"", 0)).unwrap_err().into_failure().code, "empty");
    assert!(
        read(&reader(json!({"skip_empty_files": true}), ""), &file("a.txt", b"", 0))
            .unwrap()
            .1
            .skipped
    );
}

#[test]
fn the_media_type_goes_by_the_content_and_then_by_the_name() {
    let png = b"\x89PNG\r\n\x1a\n\0\0";
    for (name, bytes, expected) in [
        ("photo.jpg", &png[..], "image/png"),
        ("photo", png, "image/png"),
        ("PLAN.PDF", b"\0\0", "application/pdf"),
        ("certificate", b"%PDF-1.7\n", "application/pdf"),
        ("cars.csv", b"BMW,3\n", "text/csv"),
        ("cars", b"BMW,3\n", "text/plain"),
        ("tool.epub", b"PK\x03\x04\0\0", "application/epub+zip"),
        ("trace", b"\x01\0\x02", "application/octet-stream"),
    ] {
        assert_eq!(
            read(&reader(json!({}), ""), &file(name, bytes, 0)).unwrap().0["media_type"],
            expected,
            "{name}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_bytes_come_back_either_way(seed in prop::collection::vec(any::<u8>(), 1..999), times in 1..4000_usize) {
        let (bytes, folder) = (seed.repeat(times), tempfile::tempdir()?);
        let (record, _) = read(&reader(json!({"max_content_size": 1_200_000}), &folder), &file("a.bin", &bytes, 0))?;
        let back = match record["reference"].as_str() {
            Some(path) => fs::read(path)?,
            None => BASE64_STANDARD.decode(record["content"].as_str().unwrap())?,
        };
        prop_assert!(back == bytes && record["content"].is_null() == (bytes.len() > 1_200_000));
    }
}
