//! Values, times, and readings that are bad.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{entry, feed, meter, read, reading, tags, within};

#[test]
fn numbers_are_scaled_without_a_stray_digit_and_repeats_are_kept() {
    let values = ["1.1", "-35", "+7", " 4.35E2\n", "0", ""];
    let readings = values.map(|value| reading(0, &format!("value {value}, cost -1")));
    let read = read(meter("powerOfTenMultiplier 2", &readings.concat()));
    assert_eq!(read.pick("value"), json!([[110.0], [-3500.0], [700.0], [43500.0], [0.0], [null]]));
    assert_eq!(read.pick("raw_value cost")[0], json!([1.1, -0.00001]));
}

#[test]
fn a_start_may_have_a_fraction_a_zone_or_follow_from_the_block() {
    let readings =
        [reading("1772431200.25", "value 1"), reading("2026-03-02T07:00:00+01:00", "value 1")];
    let starts = read(meter("uom 72", &readings.concat())).pick("start");
    assert_eq!(starts, json!([["2026-03-02T06:00:00.250Z"], ["2026-03-02T06:00:00Z"]]));

    let block = tags(
        "interval/start 0, IntervalReading/value 1, IntervalReading/value x, IntervalReading/value 3",
    );
    let expected = json!([["1970-01-01T00:00:00Z", 600], ["1970-01-01T00:20:00Z", 600]]);
    assert_eq!(read(meter("intervalLength 600", &block)).pick("start duration"), expected);
    assert_eq!(
        read(meter("uom 72", &block)).pick("start duration"),
        json!([[null, null], [null, null]])
    );
}

#[test]
fn local_time_follows_the_rules_for_summer() {
    let local = |parameters: &str, times: &[&str]| {
        let readings: String =
            times.iter().map(|time| reading(format!("{time}:00Z"), "value 1")).collect();
        let read = read(feed(&[
            entry("", "LocalTimeParameters", &tags(parameters)),
            entry("", "IntervalBlock", &readings),
        ]));
        read.rows
            .iter()
            .map(|row| row["local_start"].as_str().map_or("none", |time| &time[11..16]).to_owned())
            .collect::<Vec<_>>()
    };
    let new_york = "tzOffset -18000, dstOffset 3600, dstStartRule 360E2000, dstEndRule B40E2000";
    let times = [
        "2026-03-08T06:59",
        "2026-03-08T07:00",
        "2026-11-01T05:59",
        "2026-11-01T06:00",
        "2027-03-13T12:00",
    ];
    assert_eq!(local(new_york, &times), ["01:59", "03:00", "01:59", "01:00", "07:00"]);
    let berlin = "tzOffset 3600, dstOffset 3600, dstStartRule 3E0E2000, dstEndRule AE0E3000";
    let times = ["2026-03-29T00:59", "2026-03-29T01:00", "2026-10-25T00:59", "2026-10-25T01:00"];
    assert_eq!(local(berlin, &times), ["01:59", "03:00", "02:59", "02:00"]);
    let sydney = "tzOffset 36000, dstOffset 3600, dstStartRule A21E2000, dstEndRule 440E3000";
    assert_eq!(
        local(sydney, &["2026-01-01T00:00", "2026-07-01T00:00", "2026-10-03T16:00"]),
        ["11:00", "10:00", "03:00"]
    );
    let phoenix = "tzOffset -25200, dstOffset 3600, dstStartRule FFFFFFFF, dstEndRule FFFFFFFF";
    assert_eq!(local(phoenix, &["2026-07-01T12:00"]), ["05:00"]);
    assert_eq!(
        local(
            "tzOffset 0, dstOffset 3600, dstStartRule 360E, dstEndRule B40E",
            &["2026-07-01T12:00"]
        ),
        ["none"]
    );

    let own = within("IntervalReading", &within("timePeriod", &tags("start 0, timezone -0530")));
    assert_eq!(read(meter("uom 72", &own)).pick("local_start"), json!([["1969-12-31T18:30:00"]]));
}

#[test]
fn a_bad_reading_is_invalid_and_the_others_arrive() {
    let bad = [
        ("value", reading(0, "value 1,5")),
        ("value", reading(0, "value 1-")),
        ("value", reading(0, "value NaN")),
        ("value", reading(0, "value 9007199254740993")),
        ("value", reading(0, "value 1, value 2")),
        ("cost", reading(0, "cost $4")),
        ("start", reading(1_772_431_200_000_i64, "value 1")),
        ("start", reading("02/03/2026", "value 1")),
    ];
    let readings: String = bad.iter().map(|(_, bad)| reading(0, "value 1") + bad).collect();
    let xml = meter("uom 72", &readings);
    let read = read(&xml);
    assert_eq!((read.rows.len(), read.invalid.len()), (bad.len(), bad.len()));
    for (at, ((column, raw), (record, found))) in (0..).zip(bad.iter().zip(&read.invalid)) {
        assert_eq!(
            (*record, found.line, found.column.as_deref()),
            (2 * at + 1, Some(2 * at + 4), Some(*column))
        );
        assert!(found.raw == raw.trim() && xml[found.offset.unwrap() as usize..].starts_with(raw));
    }
    let unscalable = crate::read(meter("powerOfTenMultiplier k", &reading(0, "value 1")));
    assert_eq!(unscalable.invalid[0].1.column.as_deref(), Some("multiplier"));
}

#[test]
fn a_large_file_keeps_its_order() {
    let fields = |n: u32| format!("value {n}{}", if n.is_multiple_of(3) { ", cost 5" } else { "" });
    let readings: String = (0..20_000).map(|n| reading(n * 900, &fields(n))).collect();
    let expected =
        (0..20_000_u32).map(|n| json!([f64::from(n), n.is_multiple_of(3).then_some(0.00005)]));
    assert_eq!(read(meter("uom 72", &readings)).pick("value cost"), expected.collect::<Value>());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// A comment that differs in every reading keeps each from the shortcut past the parser.
    #[test]
    fn the_shortcut_agrees_with_the_parser(
        texts in prop::collection::vec(("value|cost|tou|other|ReadingQuality/quality", "[0-9]{1,3}|[-0-9. x]{0,4}|&#49;2|<!\\[CDATA\\[7\\]\\]>|1<b/>2"), 1..30),
    ) {
        let readings = |apart: bool| {
            let each = texts.iter().enumerate().map(|(at, (name, text))| {
                let comment = if apart { format!("<!--{at}-->") } else { String::new() };
                within("IntervalReading", &(comment + &tags(&format!("{name} {text}"))))
            });
            let read = read(meter("powerOfTenMultiplier -2", &each.collect::<String>()));
            (read.rows, read.invalid.into_iter().map(|(record, bad)| (record, bad.message)).collect::<Vec<_>>())
        };
        prop_assert_eq!(readings(false), readings(true));
    }

    #[test]
    fn a_value_is_the_float_nearest_to_its_decimal(raw in 0..1_i64 << 47, power in -12..=12) {
        let read = read(meter(&format!("powerOfTenMultiplier {power}"), &reading(0, &format!("value {raw}"))));
        prop_assert_eq!(read.rows[0]["value"].as_f64(), format!("{raw}e{power}").parse().ok());
    }
}
