//! Records within one file-long value.

use serde_json::{Value, json};
use twoport_core::Source;

use crate::{bytes, indefinite, read, read_source, reader, refused, tlv};

const BATCH: &str = "
    File ::= CHOICE { batch Batch, notice [APPLICATION 2] SEQUENCE { sender Sender } }
    Batch ::= [APPLICATION 1] SEQUENCE {
        head [APPLICATION 4] SEQUENCE { sender Sender, id [1] INTEGER OPTIONAL } OPTIONAL,
        calls [APPLICATION 3] SEQUENCE OF Call OPTIONAL,
        audit [APPLICATION 15] SEQUENCE { count [0] INTEGER } OPTIONAL }
    Sender ::= [APPLICATION 196] IA5String
    Call ::= [APPLICATION 9] SEQUENCE { id [0] INTEGER, seconds [1] INTEGER OPTIONAL }";

type Encode = fn(&str, &[u8]) -> Vec<u8>;

fn call(id: u16) -> Vec<u8> {
    tlv("69", &[tlv("80", &id.to_be_bytes()), bytes("81013c")].concat())
}

fn batch(encode: Encode, sender: &str, calls: &[u8]) -> Vec<u8> {
    let head = encode("64", &tlv("5f8144", sender.as_bytes()));
    encode("61", &[head, encode("63", calls), encode("6f", &bytes("800102"))].concat())
}

fn options(carry: Value) -> Value {
    json!({"record_path": "batch.calls", "carry": carry})
}

#[test]
fn header_and_trailer_fields_are_carried_and_the_envelope_is_in_the_metrics() {
    let reader = reader(
        BATCH,
        options(json!({"from": "batch.head.sender", "number": "head.id", "count": "count"})),
    );
    let many: Vec<_> = (0..30_000).flat_map(call).collect();
    let file =
        [batch(tlv, "A", &[call(1), call(2)].concat()), batch(indefinite, "B", &many)].concat();
    let found = read(&reader, &file);
    assert_eq!(found.records.len(), 30_002);
    assert_eq!(found.records[1], json!({"count": 2, "from": "A", "id": 2, "seconds": 60}));
    assert!(found.records[2..].iter().all(|record| record["from"] == "B" && record["count"] == 2));
    let envelope = |sender| json!({"batch": {"head": {"sender": sender}, "audit": {"count": 2}}});
    assert_eq!(found.report.details["envelopes"], json!([envelope("A"), envelope("B")]));
    twoport_core::conformance::check(reader, &batch(indefinite, "A", &[call(1), call(2)].concat()));
}

#[test]
fn a_value_without_records_is_no_failure() {
    let found = read(&reader(BATCH, options(json!([]))), &bytes("6205 5f81440141"));
    assert!(found.records.is_empty() && found.invalid.is_empty());
    assert_eq!(found.report.details["envelopes"], json!([{"notice": {"sender": "A"}}]));
    assert!(found.report.messages[0].contains("no records at `batch.calls`"));
}

#[test]
fn paths_lead_through_lists_explicit_tags_and_members_of_one_tag() {
    let grammar = "M DEFINITIONS EXPLICIT TAGS ::= BEGIN
        File ::= SEQUENCE { head Head, blocks [0] SEQUENCE OF SEQUENCE { own Head, numbers SEQUENCE OF INTEGER } }
        Head ::= SEQUENCE { id INTEGER } END";
    let block = |id: &str, numbers: &str| {
        tlv("30", &[bytes(&format!("3003 0201{id}")), tlv("30", &bytes(numbers))].concat())
    };
    let blocks = tlv("30", &[block("0a", "020101 020102"), block("0b", "020103")].concat());
    let file = tlv("30", &[bytes("3003 020109"), tlv("a0", &blocks)].concat());
    let options = json!({"record_path": "File.blocks.numbers", "carry": {"file": "head.id", "block": "own.id"}});
    let found = read(&reader(grammar, options), &file);
    let rows = (found.pick("/value"), found.pick("/block"), found.pick("/file"));
    assert_eq!(rows, (json!([1, 2, 3]), json!([10, 10, 11]), json!([9, 9, 9])));
    assert_eq!(found.report.details["envelopes"][1]["blocks"], json!([{"own": {"id": 11}}]));
}

#[test]
fn the_items_of_a_root_that_is_a_list_are_the_records() {
    let reader = reader("File ::= SEQUENCE OF SEQUENCE { n INTEGER }", json!({}));
    assert_eq!(read(&reader, &bytes("300a 3003020101 3003020102")).pick("/n"), json!([1, 2]));
}

#[test]
fn a_batch_that_is_cut_anywhere_says_so() {
    let reader = reader(BATCH, options(json!(["sender"])));
    for encode in [tlv, indefinite] as [Encode; 2] {
        let file = batch(encode, "A", &[call(1), call(2)].concat());
        for cut in 1..file.len() {
            let mut source = Source::from_bytes("cut.ber", &file[..cut]);
            let found = read_source(&reader, &source);
            assert_eq!(found.invalid.len(), 1, "{cut}: {found:?}");
            source.growing = true;
            let growing = read_source(&reader, &source);
            assert!(
                growing.invalid.is_empty() && growing.records == found.records,
                "{cut}: {growing:?}"
            );
        }
    }
}

#[test]
fn no_change_of_one_byte_loses_a_record_in_silence() {
    let reader = reader(
        BATCH,
        json!({"record_path": "batch.calls", "carry": "sender", "record_count": "count"}),
    );
    for encode in [tlv, indefinite] as [Encode; 2] {
        let mut whole = batch(encode, "A", &(1..=5).flat_map(call).collect::<Vec<_>>());
        let count = whole.iter().rposition(|&byte| byte == 2).unwrap();
        whole[count] = 5;
        assert!(read(&reader, &whole).invalid.is_empty());
        let list = whole.iter().position(|&byte| byte == 0x63).unwrap();
        for (at, byte) in (0..whole.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
            let mut file = whole.clone();
            file[at] = byte;
            let found = read(&reader, &file);
            assert!(
                found.records.len() == 5 || !found.invalid.is_empty(),
                "{}: {found:?}",
                hex::encode(file)
            );
            let is_in_a_record = (list + 2..list + 2 + 5 * call(1).len()).contains(&at);
            assert!(
                !is_in_a_record || (3..=5).contains(&found.records.len()),
                "{}: {found:?}",
                hex::encode(file)
            );
        }
    }
}

#[test]
fn mistakes_in_paths_are_explained() {
    refused(BATCH, json!({"record_path": "calls"}), "did you mean `batch.calls`?");
    refused(BATCH, json!({"record_path": "batch.cals"}), "did you mean `calls`?");
    refused(BATCH, json!({"carry": ["sender"]}), "set `record_path`");
    refused(BATCH, options(json!(["head.id"])), "would be a second column `id`");
    refused(BATCH, options(json!(["batch.calls.seconds"])), "is not a field beside the records");
    let too_large =
        read(&reader(BATCH, json!({"max_record_size": 20})), &batch(tlv, "A", &call(1)));
    assert!(too_large.invalid[0].message.contains("set `record_path` to \"batch.calls\""));
}

#[test]
fn zeros_anywhere_in_a_batch_of_indefinite_lengths_cost_only_the_records_there() {
    let calls: Vec<_> = (1..=30).flat_map(|id| indefinite("69", &call(id)[2..])).collect();
    let (reader, whole) =
        (reader(BATCH, options(json!(["sender"]))), batch(indefinite, "A", &calls));
    for (at, len) in (2..whole.len() - 30).flat_map(|at| [1, 2, 4, 16].map(|len| (at, len))) {
        let mut file = whole.clone();
        file[at..at + len].fill(0);
        let found = read(&reader, &file);
        assert!(
            found.records.len() == 30 || (found.records.len() >= 26 && !found.invalid.is_empty()),
            "{at} {len}: {found:?}"
        );
    }
}

#[test]
fn records_after_the_end_of_their_list_are_not_taken_for_envelopes() {
    let reader = reader(
        "F ::= SEQUENCE { r [1] SEQUENCE OF R }  R ::= SEQUENCE { x [0] INTEGER }",
        json!({"record_path": "r"}),
    );
    for (file, code) in [
        ("3080 a180 3003800101 00000000 3003800103 0000 0000", "malformed"),
        ("3007 a105 3003800101 3003800103", "misplaced"),
    ] {
        let found = read(&reader, &bytes(file));
        assert_eq!((found.pick("/x"), found.codes()), (json!([1, 3]), vec![code]));
    }
    assert_eq!(read(&reader, &bytes("3003 820101")).codes(), ["missing_field"]);
}
