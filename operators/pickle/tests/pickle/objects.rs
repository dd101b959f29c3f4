//! Lists of dicts, and the types of columns of Python objects.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::python::*;
use crate::{read_with, rows};

fn records(cells: &[Code]) -> Vec<u8> {
    dumps(list(&cells.iter().map(|cell| dict(&[("x", cell.clone())])).collect::<Vec<_>>()))
}

fn column(cells: &[Code]) -> Value {
    rows(&records(cells)).as_array().unwrap().iter().map(|row| row["x"].clone()).collect()
}

fn new_year(year: u16, zone: Code) -> Code {
    let state = [&year.to_be_bytes()[..], &[1, 1, 0, 0, 0, 0, 0, 0]].concat();
    call("datetime.datetime", &[bytes(&state), zone])
}

#[test]
fn values_that_no_one_type_holds_become_text() {
    let mixed =
        [int(1), text("two"), float(3.5), none(), vec![0x88], list(&[int(1), text("a"), none()])];
    assert_eq!(column(&mixed), json!(["1", "two", "3.5", null, "true", "[1,\"a\",null]"]));
    assert_eq!(column(&[int(1), float(0.5)]), json!([1.0, 0.5]));
    assert_eq!(column(&[int((1_i64 << 53) + 1), float(0.5)]), json!(["9007199254740993", "0.5"]));
    assert_eq!(column(&[int(i128::MIN), int(1)]), json!([i128::MIN.to_string(), "1"]));
    let zones = [new_year(2026, none()), new_year(2026, call("pytz.FixedOffset", &[int(60)]))];
    assert_eq!(column(&zones), json!(["2026-01-01T00:00:00", "2025-12-31T23:00:00Z"]));
    let fine = call(
        "pandas._libs.tslibs.timestamps._unpickle_timestamp",
        &[int(1), none(), none(), int(10)],
    );
    assert_eq!(
        column(&[new_year(9999, none()), fine]),
        json!(["9999-01-01T00:00:00", "1970-01-01T00:00:00.000000001"])
    );
}

#[test]
fn the_second_of_two_equal_times_on_the_clock_is_an_hour_later() {
    let half_past_two = |fold: u8| {
        let berlin = call("zoneinfo.ZoneInfo", &[text("Europe/Berlin")]);
        call(
            "datetime.datetime",
            &[bytes(&[7, 234, 10 | fold << 7, 25, 2, 30, 0, 0, 0, 0]), berlin],
        )
    };
    assert_eq!(
        column(&[0, 1].map(half_past_two)),
        json!(["2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"])
    );
}

#[test]
fn dicts_with_very_many_keys_keep_them_all() {
    let cells: Vec<_> = (0..300).map(|n| dict(&[(&n.to_string(), int(n))])).collect();
    assert_eq!(column(&cells), (0..300).map(|n| json!({n.to_string(): n})).collect::<Value>());
}

#[test]
fn a_bad_record_is_invalid_and_the_others_arrive() {
    let good = |n| dict(&[("n", int(n))]);
    let local = new_year(2026, call("dateutil.tz.tz.tzlocal", &[]));
    let items = [
        good(0),
        text("total"),
        // The same dict twice.
        [dict(&[("n", int(2)), ("note", list(&[text(b"\xed\xa0\x80")]))]), b"\x94h\x00".into()]
            .concat(),
        dict(&[("at", local)]),
        [b"}(", &[int(1), none(), text("1"), none()].concat()[..], b"u"].concat(),
        good(6),
    ];
    let read = read_with(json!({}), &dumps(list(&items))).unwrap();
    assert_eq!(read.rows.iter().map(|row| &row["n"]).collect::<Vec<_>>(), [0, 6]);
    let found: Vec<_> = read
        .invalid
        .iter()
        .map(|(record, bad)| (*record, &*bad.code, bad.column.as_deref()))
        .collect();
    let note = Some("note");
    assert_eq!(
        found,
        [
            (1, "record", None),
            (2, "value", note),
            (3, "value", note),
            (4, "value", Some("at")),
            (5, "record", None)
        ]
    );
    assert_eq!(
        (&*read.invalid[0].1.raw, &*read.invalid[1].1.raw),
        ("\"total\"", r#"{"n":2,"note":null,"at":null}"#)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn records_come_back_whatever_keys_they_have(
        records in prop::collection::vec((prop::option::of(any::<i64>()), prop::option::of("(?s).{0,9}"), any::<i128>(), any::<bool>()), 1..9),
    ) {
        let record = |(number, word, huge, is_reversed): &(Option<i64>, Option<String>, i128, bool)| {
            let entries = [number.map(|n| ("n", int(n))), word.as_ref().map(|word| ("w", text(word))), Some(("h", list(&[int(*huge), text("")])))];
            let mut entries: Vec<_> = entries.into_iter().flatten().collect();
            if *is_reversed {
                entries.reverse();
            }
            dict(&entries)
        };
        let found = rows(&dumps(list(&records.iter().map(record).collect::<Vec<_>>())));
        for (at, (number, word, huge, _)) in records.iter().enumerate() {
            prop_assert_eq!(json!([found[at]["n"], found[at]["w"], found[at]["h"][0]]), json!([number, word, huge.to_string()]));
        }
    }
}
