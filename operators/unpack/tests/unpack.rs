//! Unpacking through its public interface, around a reader of lines.

use std::io::{self, BufRead, Cursor, Write};
use std::sync::Arc;

use serde_json::{Value, json};
use twoport_core::arrow_array::cast::AsArray;
use twoport_core::arrow_array::{ArrayRef, RecordBatch, StringArray};
use twoport_core::{
    Content, Data, Earlier, Emit, Invalid, ReadError, Reader, Report, Source, conformance,
    parse_options, read_file,
};
use twoport_unpack::Unpacking;
use zip::write::SimpleFileOptions;

/// What `printf 'one\ntwo\n'` gives through each of these programs.
const TOOLS: [(&str, &str, &str); 4] = [
    ("gzip", "gz", "1f8b0800000000000003cbcf4be52a29cfe70200e60bba1208000000"),
    (
        "bz2",
        "bz2",
        "425a6839314159265359a7142b77000002c180001002018480200021800c0238f51b8bb9229c2848538a15bb80",
    ),
    (
        "xz",
        "xz",
        "fd377a585a000004e6d6b4460200210116000000742fe5a30100076f6e650a74776f0a0051ab9eaf5775704900012008bb19d9bb1fb6f37d010000000004595a",
    ),
    ("zstd", "zst", "28b52ffd04584100006f6e650a74776f0ae6a60e40"),
];

struct Lines;

impl Reader for Lines {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        if source.is_empty() {
            return emit.empty_file(true);
        }
        emit.detected(source.len().into());
        emit.detail("length", source.len());
        source.earlier.iter().for_each(|earlier| emit.message(earlier.detected.to_string()));
        for line in source.cursor().split(b'\n') {
            match String::from_utf8_lossy(&line?).as_ref() {
                "bad" => emit.invalid(Invalid::new("bad", "it says so", b"bad"))?,
                line => {
                    let column: ArrayRef = Arc::new(StringArray::from(vec![line]));
                    emit.batch(RecordBatch::try_from_iter([("line", column)])?)?;
                }
            }
        }
        Ok(())
    }

    fn inspect(&self, source: &Source, out: &mut dyn Write) -> Result<(), ReadError> {
        Ok(writeln!(out, "{} bytes", source.len())?)
    }

    fn fingerprint(&self) -> Option<u64> {
        Some(7)
    }
}

fn reader(options: Value) -> Unpacking<Lines> {
    Unpacking::new(Lines, parse_options(options).unwrap())
}

/// Each record as `number member:line`, the report, and the failure as `code: message`.
fn read_source(options: Value, source: &Source) -> (Vec<String>, Report, String) {
    let mut records = Vec::new();
    let (report, result) = read_file(&reader(options), source, |data, _| {
        let (number, member, line) = match &data {
            Data::Parsed(parsed) => (
                parsed.records.value(0),
                &parsed.member,
                parsed.batch.column(0).as_string::<i32>().value(0),
            ),
            Data::Invalid(rejected) => (rejected.record, &rejected.member, "!"),
            Data::End { .. } => unreachable!(),
        };
        records.push(format!("{number} {}:{line}", member.as_deref().unwrap_or_default()));
        Ok(())
    });
    let failure = result.err().map(ReadError::into_failure);
    (
        records,
        report,
        failure.map_or(String::new(), |failure| format!("{}: {failure}", failure.code)),
    )
}

fn read(name: &str, bytes: &[u8]) -> (Vec<String>, Report, String) {
    read_source(json!({}), &Source::from_bytes(name, bytes))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in members {
        archive.start_file(name, options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn each_compression_is_named_or_recognised_and_read_to_its_last_stream() {
    for (compression, extension, packed) in TOOLS {
        let twice = hex::decode(packed).unwrap().repeat(2);
        for (options, name) in [
            (json!({}), format!("a.{extension}")),
            (json!({}), "a.csv".into()),
            (json!({"compression": compression}), "a".into()),
        ] {
            let (records, report, failure) =
                read_source(options, &Source::from_bytes(&name, twice.clone()));
            assert_eq!((records.join(" "), &*failure), ("0 :one 1 :two 2 :one 3 :two".into(), ""));
            assert_eq!(
                (&report.details["compression"], report.detected),
                (&json!(compression), Some(json!(16)))
            );
        }
        conformance::check(reader(json!({"compression": compression})), &twice);
    }
}

#[test]
fn damage_never_gives_other_records() {
    let archive = ("zip", zip(&[("m", b"one\ntwo\n")]));
    for (extension, packed) in TOOLS
        .map(|(_, extension, packed)| (extension, hex::decode(packed).unwrap()))
        .into_iter()
        .chain([archive])
    {
        for at in 1..packed.len() {
            let (records, _, failure) = read(&format!("a.{extension}"), &packed[..at]);
            assert!(records.is_empty() && !failure.is_empty(), "{extension} cut at {at}");
            let mut flipped = packed.clone();
            flipped[at] ^= 0x10;
            let (records, _, failure) = read(&format!("a.{extension}"), &flipped);
            let is_whole =
                records.len() == 2 && records[0].ends_with(":one") && records[1].ends_with(":two");
            let is_refused =
                records.is_empty() && !failure.is_empty() && !failure.starts_with("panic");
            assert!(is_whole || is_refused, "{extension} at {at}: {records:?} {failure}");
        }
    }
}

#[test]
fn binary_records_that_begin_with_magic_bytes_are_left_alone() {
    let mut random = fastrand::Rng::with_seed(6);
    for magic in [
        &b"\x1f\x8b"[..],
        b"\x1f\x8b\x08\0",
        b"BZh9",
        b"PK\x03\x04",
        b"PK\x05\x06",
        b"\x28\xb5\x2f\xfd",
        b"\x50\x2a\x4d\x18",
    ] {
        for round in 0..60 {
            let rest = (0..random.usize(30..2000))
                .map(|_| if random.usize(..3) < round % 3 { 1 } else { random.u8(..) });
            let bytes: Vec<_> = magic.iter().copied().chain(rest).collect();
            let (_, report, failure) = read("calls.bin", &bytes);
            assert_eq!((report.detected, &*failure), (Some(bytes.len().into()), ""), "{magic:?}");
        }
    }
    let packed = Source::from_bytes("a.gz", gzip(b"one\n"));
    assert_eq!(
        read_source(json!({"compression": "none"}), &packed).1.detected,
        Some(packed.len().into())
    );
    assert!(
        read_source(json!({"compression": "xz"}), &packed)
            .2
            .starts_with("compression: the file is not xz")
    );
}

fn archive() -> Vec<u8> {
    let inner = zip(&[("c.gz", &gzip(b"three\n"))]);
    zip(&[
        ("b", b"one\nbad\n"),
        ("dir/", b""),
        ("__MACOSX/._b", b"\0"),
        ("empty", b""),
        ("dir/a", b"two"),
        ("in.zip", &inner),
    ])
}

#[test]
fn every_member_is_read_in_order_as_part_of_one_file() {
    let (records, report, failure) = read("a.zip", &archive());
    assert_eq!(records, ["0 b:one", "1 b:!", "2 dir/a:two", "3 in.zip/c.gz:three"]);
    assert_eq!((&*failure, report.skipped, report.counts.parsed), ("", false, 3));
    assert_eq!(
        (&report.details["memberCount"], &report.details["length"]),
        (&json!(4), &json!(17))
    );
    assert_eq!(
        report.details["members"][0],
        json!({"name": "b", "parsed": 1, "invalid": 1, "detected": 8})
    );
    assert_eq!(report.messages, ["member \"empty\": the file is empty"]);
    assert!(read("a.zip", &zip(&[])).1.skipped && read("a.zip", &zip(&[("a", b"")])).1.skipped);
    conformance::check(reader(json!({"compression": "zip"})), &archive());
}

#[test]
fn what_was_detected_comes_back_to_its_own_member() {
    let mut source = Source::from_bytes("a.zip", zip(&[("a", b"1\n"), ("b", b"22\n")]));
    let detected = read_source(json!({}), &source).1.detected.unwrap();
    source.earlier = Some(Earlier { detected, may_widen: false });
    assert_eq!(read_source(json!({}), &source).1.messages, ["member \"b\": 3"]);
}

#[test]
fn inspection_and_the_fingerprint_pass_through() {
    let (reader, mut shown) = (reader(json!({})), Vec::new());
    reader.inspect(&Source::from_bytes("a", zip(&[("m", b"one\n")])), &mut shown).unwrap();
    assert_eq!(
        (&*shown, reader.fingerprint()),
        (&b"compression: zip\nmember \"m\"\n4 bytes\n"[..], Some(7))
    );
}

#[test]
fn expansion_is_limited() {
    let bomb = gzip(&[0; 1 << 20]).repeat(5000);
    assert!(read("a.gz", &bomb).2.starts_with("expansion"));
    let two = Source::from_bytes("a.zip", zip(&[("a", b"one\n"), ("b", b"two\n")]));
    assert_eq!(read_source(json!({"max_unpacked_size": 8}), &two).2, "");
    assert!(
        read_source(json!({"max_unpacked_size": 7}), &two).2.starts_with("expansion: member \"b\"")
    );
    let onion = (0..5).fold(b"one\n".to_vec(), |bytes, _| gzip(&bytes));
    assert!(read("a.gz", &onion).2.starts_with("expansion"));
}

#[test]
fn what_is_no_archive_of_plain_files_is_named() {
    assert!(read("a", &zip(&[("[Content_Types].xml", b"<x/>")])).2.contains("`excel`"));
    let tar = [&[0; 257][..], b"ustar\x0000", &[0; 247]].concat();
    assert!(read("a.tar.gz", &gzip(&tar)).2.contains("tar archive"));
}

#[test]
fn a_failing_disk_is_not_a_damaged_file() {
    /// Gives the magic bytes, and then an input/output error.
    struct Failing(Vec<u8>);

    impl Content for Failing {
        fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
            if buffer.len() > 10 {
                Err(io::Error::from_raw_os_error(5))
            } else {
                self.0.read_at(buffer, offset)
            }
        }
    }

    for bytes in
        TOOLS.map(|(.., packed)| hex::decode(packed).unwrap()).into_iter().chain([archive()])
    {
        let origin = Source::from_bytes("a", bytes.clone()).origin().as_ref().clone();
        let (_, _, failure) =
            read_source(json!({}), &Source::new(origin, Arc::new(Failing(bytes))));
        assert!(failure.starts_with("outage"), "{failure}");
    }
}

#[test]
fn parquet_that_is_named_for_its_own_compression_is_left_alone() {
    assert_eq!(read("a.parquet.gzip", b"PAR1\n").0, read("a.parquet", b"PAR1\n").0);
    assert_eq!(read("a.parquet.gzip", b"PAR1\n").1.counts.parsed, 1);
}
