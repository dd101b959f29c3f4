//! Where records end.

use serde_json::{Value, json};
use twoport_core::Source;

use crate::{bytes, failure, layout, read, read_source};

fn word() -> Value {
    json!([{"name": "n", "type": "u8"}, {"name": "word", "type": "text", "size": "rest"}])
}

#[test]
fn each_framing_gives_the_same_records() {
    for (framing, file) in [
        (json!("rdw"), "00070000 014142 00060000 0243"),
        (json!({"type": "rdw", "counts_itself": false}), "00030000 014142 00020000 0243"),
        (json!({"type": "rdw", "byte_order": "little"}), "00000300 014142 00000200 0243"),
        (
            json!({"type": "length", "size": 2, "counts_itself": true, "byte_order": "little"}),
            "0500 014142 0400 0243",
        ),
        (
            json!({"type": "length", "size": 1, "counts_itself": false, "adjust": 1}),
            "02 014142 01 0243",
        ),
        (json!({"type": "fixed", "size": 3, "header": 2, "footer": 1}), "ffff 014142 024320 ff"),
        (json!("lines"), "014142 0d0a 0a 0243 0d"),
    ] {
        let found = read(&layout(word(), json!({"framing": framing})), bytes(file));
        assert_eq!((found.pick("word"), found.codes()), (json!(["AB", "C"]), vec![]), "{framing}");
    }
}

#[test]
fn a_length_within_the_record_is_one_of_its_fields() {
    let fields = json!([{"name": "kind", "type": "u8"}, {"name": "length", "type": "u8"}, {"name": "values", "type": "u16", "count": "rest"}]);
    let reader = layout(
        fields,
        json!({"framing": {"type": "length", "offset": 1, "size": 1, "counts_itself": true}}),
    );
    let found = read(&reader, bytes("0706 00010002  0703 00  0702"));
    assert_eq!((found.pick("values"), found.codes()), (json!([[1, 2], []]), vec!["length"]));
}

#[test]
fn a_frame_and_its_fields_must_agree() {
    let reader = layout(json!([{"name": "n", "type": "u16"}]), json!({"framing": "rdw"}));
    let found = read(
        &reader,
        bytes("00050000 01  00070000 000207  00080000 00032020  00060100 0004  00060000 0005"),
    );
    assert_eq!((found.pick("n"), found.codes()), (json!([3]), vec!["length"; 3]));
    assert!(found.invalid[2].message.contains("the rest of the file is skipped"));
}

#[test]
fn bytes_left_at_the_end_are_invalid_or_wait() {
    let reader = layout(json!([{"name": "n", "type": "u16"}]), json!({}));
    let mut source = Source::from_bytes("test.bin", [0, 1, 0]);
    let found = read_source(&reader, &source);
    assert_eq!(
        (found.pick("n"), found.codes(), found.invalid[0].offset),
        (json!([1]), vec!["truncated"], Some(2))
    );
    source.growing = true;
    assert!(read_source(&reader, &source).invalid.is_empty());
}

fn person() -> Value {
    json!([{"name": "name", "type": "text", "size": 6}, {"name": "qty", "type": "integer", "size": 3}, {"name": "note", "type": "text", "size": 4}])
}

#[test]
fn lines_as_editors_save_them_give_the_same_records() {
    let reader = layout(person(), json!({"framing": "lines"}));
    let expected = [
        json!({"name": "Ann", "qty": 12, "note": "ok"}),
        json!({"name": "Bo", "qty": null, "note": null}),
    ];
    for text in [
        "Ann    12ok  \nBo           \n",
        "Ann    12ok  \nBo           ",
        "\u{feff}Ann    12ok  \r\n\r\n   \r\nBo           \r\n\x1a",
        "Ann    12ok\rBo\r",
        "Ann    12ok\n\x0c\n\u{feff}Bo",
        "Ann    12ok       \nBo     \n",
    ] {
        let found = read(&reader, text);
        assert_eq!((&found.records[..], found.codes()), (&expected[..], vec![]), "{text:?}");
    }
    twoport_core::conformance::check(
        reader,
        "Ann    12ok  \r\nÉva     3    \n\nbad   x\nBo\n".as_bytes(),
    );
}

#[test]
fn a_line_that_may_have_lost_more_than_spaces_is_invalid() {
    let found = read(
        &layout(person(), json!({"framing": "lines"})),
        "Ann    1\nBo      2ok  !\n\nCy      x\nDi\t4\n",
    );
    assert_eq!(found.codes(), ["length", "length", "type", "length"]);
    assert_eq!(
        read(&layout(person(), json!({"framing": "lines"})), "Ann    12ok  \nDi      4o").codes(),
        ["truncated"]
    );
    assert_eq!(
        found.invalid.iter().map(|invalid| invalid.line).collect::<Vec<_>>(),
        [1, 2, 4, 5].map(Some)
    );
}

#[test]
fn widths_count_bytes_or_characters_whichever_fits() {
    let fields =
        json!([{"name": "a", "type": "text", "size": 4}, {"name": "b", "type": "text", "size": 4}]);
    let reader = layout(fields.clone(), json!({"framing": "lines"}));
    for file in ["Éva XYZW\nAnn Zoë \n", "ÉvaXYZW\nAnn Zoë\n"] {
        assert_eq!(read(&reader, file).pick("b"), json!(["XYZW", "Zoë"]));
    }
    // Where lines are trimmed, one can have just the right number of bytes by chance.
    let trimmed = "Éva XYZ\nEva XYZ\nAnn Zoë\n";
    let found = read(&reader, trimmed);
    assert_eq!((found.pick("b"), found.codes()), (json!(["XYZ", "Zoë"]), vec!["widths"]));
    let told = layout(fields, json!({"framing": "lines", "widths": "characters"}));
    assert_eq!(read(&told, trimmed).pick("b"), json!(["XYZ", "XYZ", "Zoë"]));
}

#[test]
fn a_byte_order_mark_shifts_no_record() {
    let fields = json!([{"name": "v", "type": "text", "size": 2}]);
    assert_eq!(
        read(&layout(fields.clone(), json!({})), "\u{feff}abcd").pick("v"),
        json!(["ab", "cd"])
    );
    assert_eq!(
        read(&layout(fields.clone(), json!({"text_encoding": "utf-16"})), b"\xff\xfea\0b\0")
            .pick("v"),
        json!(["a", "b"])
    );
    assert_eq!(
        failure(&layout(fields, json!({"framing": "lines"})), b"\xff\xfea\0\n\0"),
        "encoding"
    );
}

#[test]
fn a_block_is_not_taken_for_a_record() {
    assert_eq!(
        failure(
            &layout(word(), json!({"framing": "rdw"})),
            &bytes("00100000 00060000 4142 00060000 4344")
        ),
        "framing"
    );
}

#[test]
fn lines_in_ebcdic_end_with_either_of_its_breaks() {
    let reader = layout(
        json!([{"name": "v", "type": "text", "size": 2}]),
        json!({"framing": "lines", "text_encoding": "cp037"}),
    );
    assert_eq!(read(&reader, bytes("c1c2 15 c3 0d25 c4c5 25")).pick("v"), json!(["AB", "C", "DE"]));
}

#[test]
fn lines_that_are_read_without_their_framing_do_not_slip_in_silence() {
    let found =
        read(&layout(json!([{"name": "v", "type": "text", "size": 3}]), json!({})), "abc\ndef\n");
    assert!(found.invalid[0].message.contains("set `framing` to \"lines\""));
}

#[test]
fn a_long_line_is_refused_and_the_next_is_read() {
    let reader = layout(word(), json!({"framing": "lines", "max_record_size": 400_000}));
    let found = read(&reader, ["1".repeat(300_000), "2".repeat(2_000_000), "3x".into()].join("\n"));
    assert_eq!(
        (found.pick("n"), found.codes(), found.invalid[0].raw_length),
        (json!([49, 51]), vec!["too_large"], Some(2_000_000))
    );
}
