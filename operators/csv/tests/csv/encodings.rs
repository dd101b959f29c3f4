//! Encodings, named and detected.

use std::num::NonZeroUsize;

use serde_json::json;
use twoport_core::{Earlier, Source};

use crate::{read, read_source};

#[test]
fn python_names_are_known() {
    // The bytes are what Python's `str.encode` gives.
    let cases: [(&str, &[u8], &str); 12] = [
        ("latin_1", b"\xe9", "é"),
        ("Windows-1251", b"\xc6", "Ж"),
        ("iso8859_15", b"\xa4", "€"),
        ("iso-8859-2", b"\xa3", "Ł"),
        ("cp850", b"\x81\x9d", "üØ"),
        ("IBM437", b"\xe6", "µ"),
        ("mac_roman", b"\x8e", "é"),
        ("cp932", b"\x89\xb7", "温"),
        ("euc_kr", b"\xc7\xd1", "한"),
        ("gb2312", b"\xce\xc2", "温"),
        ("koi8_r", b"\xf6", "Ж"),
        ("utf_8_sig", b"\xc3\xa9", "é"),
    ];
    for (name, bytes, expected) in cases {
        let read = read(json!({"file_encoding": name}), [b"a,b\n1,", bytes, b"\nbad\n"].concat());
        assert_eq!(read.rows[0]["b"], expected, "{name}");
        assert_eq!(read.invalid[0].1.offset, Some(7 + bytes.len() as u64), "{name}");
    }
    let wide = |text: &str, bytes: fn(u32) -> [u8; 4]| {
        text.chars().flat_map(|each| bytes(each.into())).collect::<Vec<_>>()
    };
    assert_eq!(
        read(json!({}), wide("\u{feff}a\n温\n", u32::to_le_bytes)).clean(),
        json!([{"a": "温"}])
    );
    let unmarked = wide("a\n温\n", u32::to_be_bytes);
    assert_eq!(read(json!({"file_encoding": "utf_32_be"}), unmarked).clean(), json!([{"a": "温"}]));
}

#[test]
fn other_encodings_are_detected_and_reported() {
    let western =
        ["Süd", "°C", "µm", "±0,1", "£5", "5 €", "Ø12", "Größe in µm", "São Paulo", "it’s"];
    let others = [
        (encoding_rs::WINDOWS_1251, "Температура печи выше нормы"),
        (encoding_rs::WINDOWS_1250, "Příliš žluťoučký kůň úpěl ďábelské ódy"),
        (encoding_rs::SHIFT_JIS, "プレス機の温度が高すぎます"),
    ];
    for (encoding, text) in
        western.map(|text| (encoding_rs::WINDOWS_1252, text)).into_iter().chain(others)
    {
        let read = read(json!({}), encoding.encode(&format!("a;b\n{text};1\n")).0);
        assert_eq!(read.rows[0]["a"], text);
        assert_eq!(read.report.detected.unwrap()["encoding"], encoding.name());
        assert!(read.report.messages[0].contains("`file_encoding`"));
    }
}

#[test]
fn the_first_accent_may_come_late_in_the_file() {
    let ascii: String = (0..150_000).map(|n| format!("{n},plain\n")).collect();
    let text = [b"n,name\n", ascii.as_bytes(), b"0.5,M\xfcller\nbad\n"].concat();
    for options in [json!({}), json!({"infer_types": false})] {
        for threads in [1, 3] {
            let mut source = Source::from_bytes("late.csv", text.clone());
            source.threads = NonZeroUsize::new(threads).unwrap();
            // An earlier pass that had not come so far does not hold it to UTF-8.
            let detected = json!({"encoding": "UTF-8", "encodingIsGuessed": true, "separator": ",", "types": ["integer", "string"]});
            source.earlier = (threads == 3).then_some(Earlier { detected, may_widen: true });
            let read = read_source(options.clone(), &source);
            assert_eq!((read.rows.len(), &read.rows[150_000]["name"]), (150_001, &json!("Müller")));
            assert_eq!(read.bad(), [("field_count", 150_003, "bad")]);
            assert_eq!(read.invalid[0].1.offset, Some(text.len() as u64 - 4));
            assert_eq!(read.report.detected.unwrap()["encoding"], "windows-1252");
        }
    }
}

#[test]
fn a_bad_byte_does_not_turn_utf8_into_something_else() {
    let (good, bad) = ("1,Müller\n".as_bytes(), &b"2,M\xfcller\n"[..]);
    for rows in [[good, bad, bad], [bad, good, good]] {
        let read = read(json!({}), [b"n,name\n", &*rows.concat()].concat());
        assert!(read.rows.iter().all(|row| row["name"] == "Müller"));
        assert_eq!(read.invalid.len(), rows.iter().filter(|row| **row == bad).count());
    }
}
