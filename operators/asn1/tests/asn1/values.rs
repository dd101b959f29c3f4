//! Each type's values, and what becomes of those that do not fit.

use serde_json::{Value, json};

use crate::{CALLS, bytes, indefinite, read, reader, refused, tlv, voice_fields};

const STANDARD: &str = "
    TBCD-STRING ::= OCTET STRING
    IMSI ::= TBCD-STRING (SIZE (3..8))
    IMEI ::= OCTET STRING (SIZE (8))
    BCDString ::= OCTET STRING
    Imsi ::= BCDString
    AsciiString ::= OCTET STRING
    PlmnId ::= AsciiString
    AddressString ::= OCTET STRING
    MSISDN ::= AddressString
    BCDDirectoryNumber ::= OCTET STRING
    TimeStamp ::= OCTET STRING (SIZE (9))
    Timestamp ::= OCTET STRING (SIZE (4))
    PLMN-Id ::= OCTET STRING (SIZE (3))
    IPBinV4Address ::= OCTET STRING
    IPBinV6Address ::= OCTET STRING
    GSN-Address ::= OCTET STRING (SIZE (5..17))";

fn one(r#type: &str, element: &[u8], mut options: Value) -> Value {
    options["root_type"] = json!("R");
    let reader = reader(&format!("R ::= SEQUENCE {{ v [0] {type} }}{STANDARD}"), options);
    read(&reader, &tlv("30", element)).records.remove(0)
}

#[test]
fn values_that_fit() {
    let text = |text: &str| hex::encode(text);
    for (r#type, contents, expected) in [
        ("INTEGER", "80", json!(-128)),
        ("INTEGER", "000000000000000000 05", json!(5)),
        ("INTEGER", "7fffffffffffffff", json!(i64::MAX)),
        ("INTEGER (0..18446744073709551615)", "00ffffffffffffffff", json!(u64::MAX)),
        ("ENUMERATED { a, b (0), c, ..., d, e (40), f }", "02", json!("c")),
        ("ENUMERATED { a, b (0), c, ..., d, e (40), f }", "03", json!("d")),
        ("ENUMERATED { a, b (0), c, ..., d, e (40), f }", "29", json!("f")),
        ("ENUMERATED { a }", "ff", json!("-1")),
        ("BIT STRING", "03a8", json!("10101")),
        ("BIT STRING", "00", json!("")),
        ("REAL", "", json!(0.0)),
        ("REAL", "80 00 ffffffffffffffff", json!(u64::MAX as f64)),
        ("REAL", "81 fbce 01", json!(5e-324)),
        ("REAL", "e4 ff 03", json!(-0.375)),
        ("REAL", &format!("02{}", text(" -1,25")), json!(-1.25)),
        ("REAL", "41", json!("-Infinity")),
        ("OBJECT IDENTIFIER", "8837 03", json!("2.999.3")),
        (
            "OBJECT IDENTIFIER",
            "6983f09da7ebcfdee0c7a1a7b2c0948cc8f9d776",
            json!("2.25.329800735698586629295641978511506172918"),
        ),
        ("TeletexString", "e9", json!("é")),
        ("UTCTime", &text("9901311015-0030"), json!("1999-01-31T10:15:00-00:30")),
        ("GeneralizedTime", &text("20260131101500,123456"), json!("2026-01-31T10:15:00.123456")),
        ("GeneralizedTime", &text("2026013110.25Z"), json!("2026-01-31T10:15:00Z")),
        ("DATE", &text("20260131"), json!("2026-01-31")),
        ("DATE-TIME", &text("2026-01-31T10:15:00"), json!("2026-01-31T10:15:00")),
        ("TIME-OF-DAY", &text("101500"), json!("10:15:00")),
        ("DURATION", &text("1DT2H"), json!("P1DT2H")),
        ("IMSI", "62021032547698f0", json!("262001234567890")),
        ("IMEI", "5301234567890100", json!("3510325476981000")),
        ("TBCD-STRING", "1a00fbffff", json!("*100#")),
        ("Imsi", "262092464569171f", json!("262092464569171")),
        ("BCDString", "12af", json!("12a")),
        ("PlmnId", &text("DEUD1"), json!("DEUD1")),
        ("MSISDN", "919471f0", json!({"nature": 1, "plan": 1, "digits": "49170"})),
        (
            "BCDDirectoryNumber",
            "21a3 7110",
            json!({"nature": 2, "plan": 1, "presentation": 1, "screening": 3, "digits": "1701"}),
        ),
        ("TimeStamp", "2602281015002d0330", json!("2026-02-28T10:15:00-03:30")),
        ("Timestamp", "01020304", json!("01020304")),
        ("PLMN-Id", "62f210", json!("26201")),
        ("PLMN-Id", "130062", json!("310260")),
        ("IPBinV4Address", "c0000201", json!("192.0.2.1")),
        ("IPBinV6Address", "20010db8000000000000000000000001", json!("2001:db8::1")),
        ("GSN-Address", "04c0000201", json!("192.0.2.1")),
    ] {
        assert_eq!(
            one(r#type, &tlv("80", &bytes(contents)), json!({})),
            json!({"v": expected}),
            "{type} {contents}"
        );
    }
}

#[test]
fn a_value_that_does_not_fit_is_null_and_keeps_its_bytes() {
    for (r#type, contents) in [
        ("INTEGER", "008000000000000000"),
        ("INTEGER", ""),
        ("INTEGER (0..4294967295)", "f1"),
        ("BOOLEAN", "0000"),
        ("NULL", "01"),
        ("BIT STRING", "08ff"),
        ("REAL", "817fff01"),
        ("UTF8String", "c328"),
        ("BMPString", "d800"),
        ("OBJECT IDENTIFIER", "2a86"),
        ("GeneralizedTime", "3230323630323330313031353030"),
        ("IMSI", "6202a032547698f0"),
        ("IMSI", "62f21032"),
        ("IMSI", "ffffff"),
        ("IMSI", "323632303131323334353637383930"),
        ("Imsi", "26209246456917af"),
        ("AsciiString", "41e9"),
        ("MSISDN", "119471"),
        ("MSISDN", "d0c13010"),
        ("TimeStamp", "2602301015002b0100"),
        ("TimeStamp", "260228101500000100"),
        ("PLMN-Id", "ffffff"),
        ("IPBinV4Address", "c00002"),
    ] {
        let record = one(r#type, &tlv("80", &bytes(contents)), json!({}));
        let entry = &record["_unknown"][0];
        assert_eq!(
            (&record["v"], &entry["path"], &entry["tag"], &entry["bytes"]),
            (&json!(null), &json!("v"), &json!("[0]"), &json!(contents)),
            "{type}"
        );
    }
}

#[test]
fn strings_in_segments_are_joined() {
    let nested =
        indefinite("a0", &[tlv("04", b"\x62\x02"), tlv("24", &tlv("04", b"\x10\xf2"))].concat());
    assert_eq!(one("IMSI", &nested, json!({})), json!({"v": "2620012"}));
    assert_eq!(one("UTF8String", &bytes("a006 0401c3 0c01a9"), json!({})), json!({"v": "é"}));
    assert_eq!(
        one("BIT STRING", &bytes("a008 030200ff 03020680"), json!({})),
        json!({"v": "1111111110"})
    );
}

#[test]
fn open_types_are_kept_whole() {
    assert_eq!(
        one("ANY", &bytes("a080 3080 020101 0000 0000"), json!({})),
        json!({"v": "30800201010000"})
    );
    assert_eq!(
        one("TYPE-IDENTIFIER.&Type", &bytes("a003 020101"), json!({})),
        json!({"v": "020101"})
    );
}

#[test]
fn conversions_are_named_by_type_or_by_field() {
    let element = tlv("80", &bytes("8132"));
    let converted = |r#type, options| one(r#type, &element, options)["v"].clone();
    assert_eq!(converted("IMSI", json!({"octet_strings": "hex"})), "8132");
    assert_eq!(converted("IMSI", json!({"conversions": {"TBCD-STRING": "hex"}})), "8132");
    assert_eq!(converted("IMSI", json!({"conversions": {"IMSI": "hex", "v": "tbcd"}})), "1823");
    assert_eq!(converted("INTEGER", json!({"conversions": {"R": {"v": "unsigned"}}})), 0x8132);
    assert_eq!(
        converted(
            "OCTET STRING",
            json!({"octet_strings": "hex", "conversions": {"R.v": "integer"}})
        ),
        -0x7ece
    );
    refused(CALLS, json!({"conversions": {"voice.imsy": "tbcd"}}), "did you mean `voice.imsi`?");
    refused(CALLS, json!({"conversions": {"imsi": "tbdc"}}), "did you mean `tbcd`?");
}

#[test]
fn absent_fields_get_their_defaults() {
    let grammar = "R ::= SEQUENCE { a [0] INTEGER DEFAULT -129, b [1] BIT STRING { x (0), y (2) } DEFAULT { y },
        c [2] S DEFAULT { p 1 }, d [3] OBJECT IDENTIFIER DEFAULT { base 7 }, e [4] REAL DEFAULT 1.5 }
        S ::= SEQUENCE { p [0] INTEGER, q [1] IA5String DEFAULT \"say \"\"hi\"\"\" }
        base OBJECT IDENTIFIER ::= { iso member-body(2) 840 }";
    let found = read(&reader(grammar, json!({})), &bytes("3000 3005 a003 020101"));
    let defaults = json!({"a": -129, "b": "001", "c": {"p": 1, "q": "say \"hi\""}, "d": "1.2.840.7", "e": 1.5});
    assert_eq!(found.records[0], defaults);
    // The sender gave `a` a value, though in a form that cannot be read.
    assert_eq!(
        (&found.records[1]["a"], &found.records[1]["_unknown"][0]["bytes"]),
        (&json!(null), &json!("020101"))
    );
}

#[test]
fn members_of_one_tag_go_by_their_order() {
    let reader = reader(
        "R ::= SEQUENCE { a INTEGER, b BOOLEAN OPTIONAL, c INTEGER, d INTEGER OPTIONAL }",
        json!({}),
    );
    let found = read(&reader, &bytes("3006 020101 020102 300c 020101 020102 020103 020104"));
    assert_eq!(found.records[0], json!({"a": 1, "c": 2}));
    assert_eq!(
        (&found.records[1]["d"], &found.records[1]["_unknown"][0]["bytes"]),
        (&json!(3), &json!("04"))
    );
}

#[test]
fn unknown_elements_are_kept_with_their_paths_and_counted() {
    let usage = |extra: &str| tlv("30", &bytes(&format!("810101 8c0102 8d0103 8e00 {extra}")));
    let list = [usage(""), bytes("0101ff"), usage("bf8148 80 800101 0000")].concat();
    let data =
        [bytes("860163 850101 8400 830161 820101 8100 800101 df2a02beef"), tlv("bf22", &list)]
            .concat();
    let found = read(
        &reader(CALLS, json!({})),
        &[tlv("a0", &voice_fields(1)), tlv("bf4f", &data)].concat(),
    );
    let entry = |path, tag, bytes| json!({"path": path, "tag": tag, "bytes": bytes, "reason": "not in the grammar"});
    let expected = [
        entry("data", "[PRIVATE 42]", "beef"),
        entry("data.usage", "BOOLEAN", "ff"),
        entry("data.usage[1]", "[200]", "800101"),
    ];
    assert_eq!(found.pick("/_unknown"), json!([null, expected]));
    assert_eq!(found.records[1]["data"]["cause"], "99");
    assert_eq!(found.records[1]["data"]["usage"].as_array().unwrap().len(), 2);
    assert_eq!(found.report.details["unknownElements"], 3);
}

#[test]
fn a_required_choice_may_have_an_unknown_alternative() {
    let reader =
        reader("R ::= SEQUENCE { a [0] C, b C }  C ::= CHOICE { x [1] INTEGER }", json!({}));
    let found = read(&reader, &bytes("3008 a003 890101 880102"));
    assert_eq!(
        (found.pick("/_unknown/0/path"), found.pick("/_unknown/1/tag")),
        (json!(["a"]), json!(["[8]"]))
    );
}

#[test]
fn an_addition_with_an_earlier_members_universal_tag_is_unknown() {
    let found = read(
        &reader("R ::= SEQUENCE { id INTEGER, s IA5String, ... }", json!({})),
        &bytes("3009 020105 160141 020106"),
    );
    assert_eq!((found.pick("/id"), found.pick("/_unknown/0/bytes")), (json!([5]), json!(["06"])));
}

#[test]
fn a_grammars_own_types_win_over_what_their_names_suggest() {
    let grammar = "R ::= SEQUENCE { t [0] TIME, d [1] DURATION, i [2] IMSI }
        TIME ::= OCTET STRING  DURATION ::= INTEGER  IMSI ::= OCTET STRING (SIZE (15))";
    assert_eq!(
        read(&reader(grammar, json!({})), &bytes("300a 800110 810107 82023236")).records,
        [json!({"t": "10", "d": 7, "i": "26"})]
    );
}
