//! How blocks find what they belong to.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{entry, feed, house, read, reading, tags, within};

fn block(links: &str) -> String {
    entry(links, "IntervalBlock", &reading(0, "value 5"))
}

fn kind(links: &str, power: i8) -> String {
    entry(links, "ReadingType", &tags(&format!("powerOfTenMultiplier {power}, uom 72")))
}

#[test]
fn links_are_followed_however_a_utility_spells_them() {
    let root = "https://example.org/espi/1_1/resource";
    for (meter, own) in [
        ("related=blocks/7", "up=blocks/7/".to_owned()),
        ("related=urn:block", "self=urn:block".to_owned()),
        ("related=blocks", "self=blocks/7".to_owned()),
        ("self=/MeterReading/1", format!("self={root}/MeterReading/1/IntervalBlock/9")),
        ("self=urn:meter", "related=urn:meter".to_owned()),
        ("", "related=ReadingType/1".to_owned()),
    ] {
        let meters = [
            format!("{meter} related=ReadingType/1"),
            "self=MeterReading/11 related=ReadingType/11".into(),
        ];
        let [meter, other] = meters.map(|links| entry(&links, "MeterReading", ""));
        let entries = [
            other,
            kind("self=ReadingType/11", 0),
            block(&own),
            meter,
            kind(&format!("self={root}/ReadingType/1"), 3),
        ];
        assert_eq!(read(feed(&entries)).pick("value"), json!([[5000.0]]), "{own}");
    }
}

#[test]
fn a_reading_type_is_never_guessed_among_several() {
    let meter = |links| entry(links, "MeterReading", "");
    let (first, own) = (
        meter("self=MeterReading/1 related=ReadingType/9"),
        block("up=MeterReading/1/IntervalBlock"),
    );
    let other = [meter("self=MeterReading/2 related=ReadingType/1"), kind("self=ReadingType/1", 3)]
        .concat();
    let point = entry("", "UsagePoint", "");
    for entries in [
        [
            own.clone(),
            meter("self=MeterReading/1 related=ReadingType/1 related=ReadingType/9"),
            kind("self=ReadingType/9", 6),
            other.clone(),
        ],
        [
            kind("self=ReadingType/9", 6) + &point,
            first.clone(),
            own.clone(),
            kind("self=ReadingType/9", 3) + &point,
        ],
        [block(""), first.clone(), kind("self=ReadingType/9", 6), other.clone()],
        [own.clone(), first.clone(), other.clone(), String::new()],
        [own.clone(), first.clone(), kind("self=ReadingType/9", 3), kind("self=ReadingType/9", 6)],
        [
            own.clone(),
            entry("up=MeterReading/2/IntervalBlock", "IntervalBlock", ""),
            other.clone(),
            String::new(),
        ],
    ] {
        let read = read(feed(&entries));
        assert_eq!(read.pick("raw_value value multiplier unit"), json!([[5.0, null, null, null]]));
        assert!(read.messages[0].contains("`value` is null"));
    }
    assert_eq!(read(feed(&[block("")])).pick("value"), json!([[5.0]]));
    // There is no other that it could be, or the link goes the other way.
    for entries in [
        vec![block(""), kind("", 3)],
        vec![own.clone(), first, kind("self=ReadingType/09", 3)],
        vec![own, meter("self=MeterReading/1"), kind("related=MeterReading/1", 3), kind("", 6)],
    ] {
        assert_eq!(read(feed(&entries)).pick("value"), json!([[5000.0]]));
    }
}

#[test]
fn blocks_alone_still_name_their_usage_point() {
    let read =
        read(feed(&[block("up=Subscription/5/UsagePoint/7/MeterReading/a==/IntervalBlock")]));
    let expected =
        json!([["Subscription/5/UsagePoint/7", "Subscription/5/UsagePoint/7/MeterReading/a=="]]);
    assert_eq!(read.pick("usage_point meter_reading"), expected);
}

#[test]
fn joined_files_may_use_one_address_twice() {
    let part = |point: u8, power| {
        let meter = format!("UsagePoint/{point}/MeterReading/1");
        [
            entry(&format!("self=UsagePoint/{point}"), "UsagePoint", ""),
            entry(&format!("self={meter} related=ReadingType/07"), "MeterReading", ""),
            block(&format!("up={meter}/IntervalBlock")),
            kind("self=ReadingType/07", power),
        ]
    };
    let read = read(feed(&[part(1, 3), part(2, -1)].concat()));
    assert_eq!(
        read.pick("usage_point value"),
        json!([["UsagePoint/1", 5000.0], ["UsagePoint/2", 0.5]])
    );
}

#[test]
fn nesting_stands_for_links() {
    let meter = |power| {
        let kind = tags(&format!("ReadingType/powerOfTenMultiplier {power}"));
        within("MeterReading", &(within("IntervalBlock", &reading(0, "value 5")) + &kind))
    };
    let point =
        within("UsagePoint", &[tags("ServiceCategory/kind 2"), meter(1), meter(2)].concat());
    assert_eq!(read(point).pick("service_kind value"), json!([["water", 50.0], ["water", 500.0]]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_order_of_the_entries_does_not_count(entries in Just(house()).prop_shuffle()) {
        let sorted = |entries: &[String]| {
            let mut rows = read(feed(entries)).rows;
            rows.sort_by_key(Value::to_string);
            rows
        };
        prop_assert_eq!(sorted(&entries), sorted(&house()));
    }
}

#[test]
fn a_block_under_another_address_is_not_given_to_the_only_usage_point() {
    for (own, expected) in
        [("up=Points/1/Blocks", json!("Points/1")), ("up=Points/2/Blocks", json!(null))]
    {
        let entries = [entry("self=Points/1", "UsagePoint", ""), block(own)];
        assert_eq!(read(feed(&entries)).pick("usage_point"), json!([[expected]]), "{own}");
    }
}
