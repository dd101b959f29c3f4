//! What lies around and between a file's values, and the tree that `inspect` prints.

use serde_json::json;
use twoport_asn1::{Asn1Options, Asn1Reader};
use twoport_core::{Reader, ReaderType, Source};

use crate::{CALLS, NUMBER, bytes, indefinite, read, reader, refused, voice, voice_fields};

fn three_gpp(records: &[Vec<u8>]) -> Vec<u8> {
    let framed = records.iter().enumerate().flat_map(|(index, record)| {
        let release: &[u8] = if index % 2 == 0 { &[0xe5, 0x27, 6] } else { &[0xa5, 0x27] };
        [&(record.len() as u16).to_be_bytes(), release, record].concat()
    });
    let body: Vec<_> = framed.collect();
    [&(54 + body.len() as u32).to_be_bytes(), &54_u32.to_be_bytes(), &[0xa0; 46][..], &body]
        .concat()
}

#[test]
fn each_framing_gives_the_same_records() {
    let records = [voice(1), indefinite("a0", &voice_fields(2)), voice(3)];
    let each = |frame: fn(&[u8]) -> Vec<u8>| {
        records.iter().flat_map(|record| frame(record)).collect::<Vec<_>>()
    };
    for (framing, file) in [
        (json!({}), each(|record| [&[0, 0, 0xff, 0xff][..], record, &[0xff]].concat())),
        (json!({"header": 3, "footer": 2}), [&[0xa0; 3][..], &records.concat(), b"ZZ"].concat()),
        (
            json!({"type": "blocks", "size": 64, "prefix": 2}),
            each(|record| [&[7, 7], record, &vec![0; 62 - record.len()]].concat()),
        ),
        (json!("rdw"), each(|record| [&[0, record.len() as u8 + 4, 0, 0], record].concat())),
        (
            json!({"type": "length", "size": 4, "byte_order": "little", "counts_itself": false}),
            each(|record| [&[record.len() as u8, 0, 0, 0], record].concat()),
        ),
        (json!("3gpp"), three_gpp(&records)),
        (json!({}), three_gpp(&records)),
        (json!({}), [three_gpp(&records[..1]), three_gpp(&records[1..]), vec![0; 99]].concat()),
    ] {
        let found = read(&reader(CALLS, json!({"framing": framing})), &file);
        assert_eq!((found.pick(NUMBER), found.codes()), (json!([1, 2, 3]), vec![]), "{framing}");
        assert_eq!(found.report.details["bytes"]["records"], records.concat().len());
    }
}

#[test]
fn a_long_private_tag_is_not_taken_for_fill() {
    let reader = reader("R ::= [PRIVATE 200] SEQUENCE { n INTEGER }", json!({}));
    assert_eq!(
        read(&reader, &bytes("ff8148 03 020101 ffff ff8148 03 020102 ff")).pick("/n"),
        json!([1, 2])
    );
}

#[test]
fn stale_records_in_a_blocks_padding_are_not_sent_again() {
    let block = [voice(2), vec![0xff; 4], voice(1)].concat();
    let found =
        read(&reader(CALLS, json!({"framing": {"type": "blocks", "size": block.len()}})), &block);
    assert_eq!((found.pick(NUMBER), found.codes()), (json!([2]), vec!["malformed"]));
}

#[test]
fn damage_to_a_3gpp_record_header_costs_one_record() {
    let (reader, whole) = (reader(CALLS, json!({})), three_gpp(&[voice(1), voice(2), voice(3)]));
    let second = 54 + 5 + voice(1).len();
    for (at, byte) in [(0, 0x7f), (1, 3), (1, 2 * voice(1).len() as u8 + 5), (2, 0xe5), (5, 0x7f)] {
        let mut file = whole.clone();
        file[second + at] = byte;
        let found = read(&reader, &file);
        assert_eq!((found.pick(NUMBER), found.codes()), (json!([1, 3]), vec!["length"]), "{at}");
    }
    let mut zeroed = whole.clone();
    zeroed[18..22].copy_from_slice(&3_u32.to_be_bytes());
    assert!(read(&reader, &zeroed).invalid.is_empty());
    zeroed[second..second + 4 + voice(2).len()].fill(0);
    assert_eq!(read(&reader, &zeroed).codes(), ["count"]);
    for cut in second..whole.len() {
        assert_eq!(read(&reader, &whole[..cut]).codes(), ["truncated"], "{cut}");
    }
}

#[test]
fn mistakes_in_framing_are_explained() {
    refused(CALLS, json!({"framing": "block"}), "did you mean `blocks`?");
    refused(CALLS, json!({"framing": "blocks"}), "missing key `size`");
    refused(CALLS, json!({"framing": {"type": "3gpp", "size": 4}}), "`size` has no meaning");
    refused(
        CALLS,
        json!({"framing": {"type": "length", "size": 2}}),
        "missing key `counts_itself`",
    );
}

#[test]
fn the_tree_has_names_if_there_is_a_grammar() {
    let file = [bytes("a080 800107 8601 03 9f7f 02 4142 0000 ffff"), bytes("0500")].concat();
    let tree = |reader: Asn1Reader| {
        let mut out = Vec::new();
        reader.inspect(&Source::from_bytes("test.ber", file.clone()), &mut out).unwrap();
        let text = String::from_utf8(out).unwrap();
        text.lines()
            .skip(1)
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    let bare = tree(Asn1Reader::configure_to_inspect(Asn1Options::default(), "".as_ref()).unwrap());
    assert_eq!(
        bare,
        [
            "0 15 [0] (indefinite length)",
            "2 3 [0]: 07",
            "5 3 [6]: 03",
            "8 5 [127]: 4142 = \"AB\"",
            "15 2 fill",
            "17 2 NULL:"
        ]
    );
    let named = tree(reader(CALLS, json!({})));
    assert_eq!(
        named[..3],
        [
            "0 15 [0] CallRecord.voice (indefinite length)",
            "2 3 [0] sequenceNumber: 07 = 7",
            "5 3 [6] cause: 03 = \"busy\""
        ]
    );
    assert!(named[3].contains("(not in the grammar)"));
}
