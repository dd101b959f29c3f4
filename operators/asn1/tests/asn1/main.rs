//! The ASN.1 reader through its public interface. `tests/asn1/agree.py` checks it against another library.

mod damage;
mod envelope;
mod framing;
mod grammars;
mod values;

use serde_json::{Value, json};
use twoport_asn1::Asn1Reader;
use twoport_core::conformance::{self, Reading};
use twoport_core::{ConfigError, Invalid, ReaderType, Report, Source, parse_options};

const CALLS: &str = include_str!("../../../../benches/asn1/calls.asn");

fn configure(grammar: impl AsRef<[u8]>, mut options: Value) -> Result<Asn1Reader, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("g.asn"), grammar).unwrap();
    options["grammar"] = json!("g.asn");
    Asn1Reader::configure(parse_options(options)?, folder.path())
}

#[track_caller]
fn reader(grammar: &str, options: Value) -> Asn1Reader {
    configure(grammar, options).unwrap()
}

#[track_caller]
fn refused(grammar: &str, options: Value, saying: &str) {
    let message = configure(grammar, options).err().expect("it must be refused").to_string();
    assert!(message.contains(saying), "{message}");
}

#[derive(Debug)]
struct Read {
    records: Vec<Value>,
    invalid: Vec<Invalid>,
    report: Report,
}

impl Read {
    fn codes(&self) -> Vec<&str> {
        self.invalid.iter().map(|invalid| &*invalid.code).collect()
    }

    fn pick(&self, at: &str) -> Value {
        self.records.iter().map(|record| record.pointer(at).cloned().unwrap_or_default()).collect()
    }
}

#[track_caller]
fn read_source(reader: &Asn1Reader, source: &Source) -> Read {
    let Reading { parsed, rejected, report, failure } = conformance::read(reader, source);
    assert_eq!(failure, None);
    let records = parsed
        .iter()
        .flat_map(|rows| twoport_encode::records(rows, None).unwrap().parse::<Value>().unwrap())
        .collect();
    let invalid = rejected.into_iter().map(|each| each.invalid).collect();
    let accounted: u64 = report.details["bytes"]
        .as_object()
        .unwrap()
        .values()
        .map(|count| count.as_u64().unwrap())
        .sum();
    assert_eq!(accounted, source.len());
    Read { records, invalid, report }
}

#[track_caller]
fn read(reader: &Asn1Reader, bytes: &[u8]) -> Read {
    read_source(reader, &Source::from_bytes("test.ber", bytes))
}

/// Bytes from hex, in which spaces mean nothing.
fn bytes(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

/// An element whose identifier is `tag` in hex.
fn tlv(tag: &str, contents: &[u8]) -> Vec<u8> {
    let length = match contents.len() {
        short @ ..0x80 => vec![short as u8],
        long @ ..0x1_0000 => [&[0x82][..], &(long as u16).to_be_bytes()].concat(),
        long => [&[0x84][..], &(long as u32).to_be_bytes()].concat(),
    };
    [&bytes(tag), &length, contents].concat()
}

fn indefinite(tag: &str, contents: &[u8]) -> Vec<u8> {
    [&bytes(tag), &[0x80][..], contents, &[0, 0]].concat()
}

/// The contents of a voice record of `CALLS`.
fn voice_fields(number: u32) -> Vec<u8> {
    let rest = "8103 620210 8203 919471 8303 919451 8409 2601311015002b0100 8501 3c 8601 03 a706 800105 810107";
    [tlv("80", &number.to_be_bytes()), bytes(rest)].concat()
}

fn voice(number: u32) -> Vec<u8> {
    tlv("a0", &voice_fields(number))
}

const NUMBER: &str = "/voice/sequenceNumber";

#[test]
fn passes_the_conformance_kit() {
    let sample =
        [voice(1), vec![0, 0], indefinite("a0", &voice_fields(2)), bytes("0102"), voice(3)]
            .concat();
    twoport_core::conformance::check(reader(CALLS, json!({})), &sample);
}

#[test]
fn records_that_cross_batches_keep_their_order() {
    let long =
        |number| tlv("a0", &[voice_fields(number), tlv("88", &vec![b'x'; 300_000])].concat());
    let file: Vec<_> = (0..20_000)
        .flat_map(|number| if number % 7000 == 5 { long(number) } else { voice(number) })
        .collect();
    assert_eq!(read(&reader(CALLS, json!({})), &file).pick(NUMBER), (0..20_000).collect::<Value>());
}
