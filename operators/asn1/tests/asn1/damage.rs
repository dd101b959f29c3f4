//! Records that cannot be decoded, and finding the next one.

use serde_json::json;
use twoport_core::{ReadError, Source, read_file};

use crate::{
    CALLS, NUMBER, bytes, indefinite, read, read_source, reader, tlv, voice, voice_fields,
};

#[test]
fn a_bad_record_is_one_invalid_tuple_between_its_neighbours() {
    let fields = voice_fields(2);
    let with_length = |length: &[u8]| [&[0xa0], length, &fields].concat();
    let long = (fields.len() + voice(3).len()) as u8;
    for (bad, code, column) in [
        (tlv("a0", &fields[6..]), "missing_field", Some("voice.sequenceNumber")),
        (
            tlv("a0", &[&fields[..], &bytes("850101")].concat()),
            "repeated_field",
            Some("voice.duration"),
        ),
        (
            tlv("a0", &[&bytes("a003 020101"), &fields[6..]].concat()),
            "wrong_form",
            Some("voice.sequenceNumber"),
        ),
        (tlv("a0", &[&fields[..], &bytes("8805 41")].concat()), "malformed", Some("voice")),
        (tlv("a5", &fields), "unknown_record", None),
        (with_length(&[0x7f]), "length", None),
        (with_length(&[0x84, 0x7f, 0xff, 0xff, 0xff]), "length", None),
        (with_length(&[0xff]), "malformed", None),
        (with_length(&[9]), "malformed", Some("voice")),
        (with_length(&[long]), "length", None),
        (with_length(&[0x80]), "length", None),
        (b"not BER at all".to_vec(), "unknown_record", None),
    ] {
        let found = read(&reader(CALLS, json!({})), &[voice(1), bad.clone(), voice(3)].concat());
        assert_eq!(
            (found.pick(NUMBER), found.codes()),
            (json!([1, 3]), vec![code]),
            "{}",
            hex::encode(&bad)
        );
        let invalid = &found.invalid[0];
        assert_eq!(
            (invalid.offset, invalid.column.as_deref()),
            (Some(voice(1).len() as u64), column)
        );
        assert_eq!(invalid.raw_hex, Some(hex::encode(bad)));
    }
}

#[test]
fn bad_records_in_a_row_are_reported_each() {
    let lacking = tlv("a0", &voice_fields(0)[6..]);
    let file = [lacking.clone(), tlv("a5", &voice_fields(0)), lacking.clone()].concat();
    assert_eq!(
        read(&reader(CALLS, json!({})), &file).codes(),
        ["missing_field", "unknown_record", "missing_field"]
    );
    let lenient = reader(CALLS, json!({"missing_fields": "null"}));
    assert_eq!(read(&lenient, &lacking).pick("/voice/duration"), json!([60]));
}

#[test]
fn the_parts_of_a_bad_record_do_not_become_records() {
    let reader =
        reader("R ::= SEQUENCE { n [0] INTEGER, m [1] INTEGER, next R OPTIONAL }", json!({}));
    let found = read(&reader, &bytes("300b 800101 3006 800102 810102  3006 800103 810103"));
    assert_eq!((found.pick("/n"), found.codes()), (json!([3]), vec!["missing_field"]));
}

#[test]
fn a_last_record_that_is_cut_is_invalid_or_waits_for_its_end() {
    let (reader, file) =
        (reader(CALLS, json!({})), [voice(1), indefinite("a0", &voice_fields(2))].concat());
    for cut in voice(1).len() + 1..file.len() {
        let mut source = Source::from_bytes("cut.ber", &file[..cut]);
        let found = read_source(&reader, &source);
        assert_eq!((found.pick(NUMBER), found.codes()), (json!([1]), vec!["truncated"]), "{cut}");
        source.growing = true;
        assert!(read_source(&reader, &source).invalid.is_empty());
    }
}

#[test]
fn limits_refuse_one_record() {
    let deep = (0..100_000).map(|_| "a980").chain((0..100_000).map(|_| "0000")).collect::<String>();
    let large = [voice_fields(2), tlv("88", &vec![b'x'; 1 << 20])].concat();
    let reader = reader(CALLS, json!({"max_record_size": 1 << 19}));
    for (bad, code) in [
        (tlv("a0", &[voice_fields(2), bytes(&deep)].concat()), "too_deep"),
        (tlv("a0", &large), "too_large"),
        (indefinite("a0", &large), "too_large"),
    ] {
        let found = read(&reader, &[voice(1), bad.clone(), voice(3)].concat());
        assert_eq!((found.pick(NUMBER), found.codes()), (json!([1, 3]), vec![code]));
        assert_eq!(found.invalid[0].raw_length, Some(bad.len() as u64));
    }
}

#[test]
fn a_search_that_would_take_the_square_of_the_file_is_given_up() {
    let source =
        Source::from_bytes("endless.ber", [voice(1), [0xa0, 0x80].repeat(200_000)].concat());
    let (report, result) = read_file(&reader(CALLS, json!({})), &source, |_, _| Ok(()));
    assert!(matches!(result, Err(ReadError::File(failure)) if failure.code == "damaged"));
    assert_eq!(report.counts.parsed, 1);
}

#[test]
fn random_damage_costs_only_the_records_that_it_touches() {
    let (reader, mut random) = (reader(CALLS, json!({})), fastrand::Rng::with_seed(4));
    for _ in 0..5000 {
        let mut records: Vec<_> = (0..8)
            .map(|n| if random.bool() { voice(n) } else { indefinite("a0", &voice_fields(n)) })
            .collect();
        let victim = random.usize(..8);
        let at =
            if random.bool() { random.usize(..3) } else { random.usize(..records[victim].len()) };
        let end = records[victim].len().min(at + random.usize(..4));
        records[victim].splice(at..end, (0..random.usize(..4)).map(|_| random.u8(..)));
        let file = records.concat();
        let found = read(&reader, &file);
        let numbers = found.pick(NUMBER);
        let mut left = numbers.as_array().unwrap().iter();
        // A record that loses its last bytes takes as many of the next, and neither can show it.
        let is_kept = |n: usize| {
            n == victim
                || (n == victim + 1 && !found.invalid.is_empty())
                || left.any(|each| *each == n)
        };
        assert!(
            (0..8).all(is_kept) && found.records.len() <= 8,
            "{victim} of {}: {numbers}",
            hex::encode(file)
        );
        assert!(found.records.len() == 8 || !found.invalid.is_empty());
    }
}

#[test]
fn a_small_extension_that_reads_as_a_record_stays_an_extension() {
    let reader = reader(
        "C ::= CHOICE { call [0] R, sms [7] R }  R ::= SET { t [0] INTEGER, ... }",
        json!({}),
    );
    let found = read(&reader, &bytes("a008 800102 a703800109"));
    assert_eq!(
        (found.pick("/call/t"), found.pick("/_unknown/0/tag")),
        (json!([2]), json!(["[7]"]))
    );
}
