//! Several structures in one file: conditions, variables, trailers and sync points.

use serde_json::{Value, json};
use twoport_structure::StructureReader;

use crate::{bytes, failure, read, reader};

fn switch() -> StructureReader {
    let kind = json!({"name": "kind", "type": "text", "size": 2});
    let (id, price) = (
        json!({"name": "id", "type": "u8"}),
        json!({"name": "price", "type": "packed", "size": 2}),
    );
    reader(json!({
        "carry": "switch",
        "structures": [
            {"name": "header", "when": {"kind": "HD"}, "emit": false, "store": ["version", "switch"], "sync": true,
             "fields": [kind, {"name": "version", "type": "u8"}, {"name": "switch", "type": "bcd", "size": 1}]},
            {"name": "old", "when": {"kind": "CA", "version": 1}, "sync": true, "fields": [kind, id]},
            {"name": "new", "when": {"kind": "CA", "version": {"min": 2}}, "sync": true, "fields": [kind, id, price]},
            {"name": "trailer", "when": {"kind": ["TR", "ZZ"]}, "emit": false, "count": "calls", "fields": [kind, {"name": "calls", "type": "u8"}]},
            {"name": "padding", "when": {"byte": 0}, "emit": false, "fields": [{"name": "byte", "type": "u8"}]},
        ],
    }))
}

const OLD: &str = "4844 01 07  4341 01  4341 02  5452 02";
const NEW: &str = "4844 02 08  4341 03 012c  0000  4341 04 005d  5a5a 02";

#[test]
fn a_header_picks_the_layout_and_lends_its_fields() {
    let found = read(&switch(), bytes(&[OLD, NEW].concat()));
    assert_eq!(found.records[1], json!({"_kind": "old", "switch": "07", "kind": "CA", "id": 2}));
    assert_eq!(
        found.records[3],
        json!({"_kind": "new", "switch": "08", "kind": "CA", "id": 4, "price": -5})
    );
    assert_eq!((found.codes(), &found.numbers[..]), (vec![], &[0, 1, 2, 3][..]));
    assert_eq!(
        found.report.details["structures"],
        json!({"header": 2, "old": 2, "new": 2, "trailer": 2, "padding": 2})
    );
    twoport_core::conformance::check(switch(), &bytes(&[OLD, "99", NEW].concat()));
}

#[test]
fn a_trailer_that_is_wrong_or_missing_is_reported() {
    let found = read(&switch(), bytes(&["4844 01 07  4341 01  5452 02", NEW].concat()));
    assert_eq!(
        (found.codes(), &*found.invalid[0].message),
        (vec!["count"], "`calls` is 2, and 1 records were found")
    );
    assert_eq!(read(&switch(), bytes(&[OLD, "4844 01 09"].concat())).codes(), ["truncated"]);
    let found = read(&switch(), bytes(&[OLD, "4341 05"].concat()));
    assert_eq!((found.codes(), found.records.len()), (vec!["truncated"], 3));
}

#[test]
fn records_after_a_bad_header_do_not_take_the_one_before() {
    for (header, code) in [("4844 01 0a", "type"), ("6844 01 09", "unknown_kind")] {
        let found = read(&switch(), bytes(&[OLD, header, "4341 09  5452 01", NEW].concat()));
        assert_eq!((found.pick("id"), found.codes()), (json!([1, 2, 3, 4]), vec![code]));
    }
}

#[test]
fn damage_is_one_span_up_to_the_next_sync_point() {
    for (damaged, code, span, ids) in [
        ("999943 4341 05 012c", "unknown_kind", "999943", json!([5, 6])),
        ("4341 05 01", "type", "43410501", json!([6])),
        ("4341 05 0122", "type", "4341050122", json!([6])),
    ] {
        let found = read(&switch(), bytes(&format!("4844 02 08 {damaged} 4341 06 012c 5452 02")));
        assert_eq!(
            (found.pick("id"), found.codes(), found.invalid[0].raw_hex.as_deref()),
            (ids, vec![code], Some(span))
        );
    }
}

#[test]
fn a_damaged_length_costs_one_record() {
    let fields =
        json!([{"name": "mark", "type": "bytes", "size": 2}, {"name": "id", "type": "u8"}]);
    let reader = reader(
        json!({"framing": "rdw", "structures": [{"when": {"mark": "CAFE"}, "sync": true, "fields": fields}]}),
    );
    for length in ["0000", "0006", "000e", "7fff"] {
        let found =
            read(&reader, bytes(&format!("{length}0000 cafe01  00070000 cafe02  00070000 cafe03")));
        assert_eq!((found.pick("id"), found.codes()), (json!([2, 3]), vec!["length"]), "{length}");
    }
}

#[test]
fn records_of_one_size_need_no_sync_point() {
    let structure = |name, when, r#type| json!({"name": name, "when": {"k": when}, "fields": [{"name": "k", "type": "u8"}, {"name": "v", "type": r#type}]});
    let reader = reader(
        json!({"structures": [structure("flag", json!(1), "bool"), structure("number", json!({"not": [1, 9]}), "i8")]}),
    );
    let found = read(&reader, bytes("0101 0900 02ff"));
    assert_eq!((found.pick("v"), found.codes()), (json!([true, -1]), vec!["unknown_kind"]));
}

#[test]
fn random_records_come_back_in_order_whatever_lies_between_them() {
    let mut random = fastrand::Rng::with_seed(3);
    let (mut file, mut expected, mut gaps) = (bytes("4844 02 08"), Vec::new(), 0);
    for _ in 0..60_000 {
        let (id, price) = (random.u8(..), random.u16(..1000));
        if random.u8(..50) == 0 {
            file.extend((0..random.usize(1..2000)).map(|_| random.u8(0x80..)));
            gaps += 1;
        }
        file.extend(bytes(&format!("4341 {id:02x} {price:03}c")));
        expected
            .push(json!({"_kind": "new", "switch": "08", "kind": "CA", "id": id, "price": price}));
    }
    let found = read(&switch(), file);
    assert!(found.records == expected);
    assert_eq!(found.codes(), [vec!["unknown_kind"; gaps], vec!["truncated"]].concat());
}

#[test]
fn random_layouts_account_for_random_bytes() {
    let mut random = fastrand::Rng::with_seed(5);
    let types = ["text", "integer", "tbcd", "packed", "zoned", "bytes", "skip"];
    let framings = [
        json!("plain"),
        json!("lines"),
        json!({"type": "fixed", "size": 40}),
        json!({"type": "length", "size": 1, "counts_itself": false}),
    ];
    let mut records = 0;
    for _ in 0..1500 {
        let mut structure = |name: &str| {
            let mut fields = vec![json!({"name": "n", "type": "u8"})];
            for index in 0..random.usize(..4) {
                let amount = |random: &mut fastrand::Rng| {
                    if random.bool() { json!("n") } else { json!(random.usize(1..3)) }
                };
                let mut field = json!({"name": format!("f{index}"), "type": types[random.usize(..types.len())], "size": amount(&mut random)});
                field["count"] =
                    if random.u8(..3) == 0 { amount(&mut random) } else { Value::Null };
                fields.push(field);
            }
            json!({"name": name, "when": {"n": {"min": name.len() - 1, "max": random.u8(1..5)}}, "sync": random.bool(), "store": "n", "fields": fields})
        };
        let structures = [structure("a"), structure("bb")];
        let options = json!({"structures": structures, "carry": "n", "framing": framings[random.usize(..framings.len())]});
        let file: Vec<_> = (0..random.usize(..200))
            .map(|_| b"\0\x01\x02\x03\x04\n 1\x1c\xc3\xa9"[random.usize(..11)])
            .collect();
        records += read(&reader(options), file).records.len();
    }
    assert!(records > 3000, "{records}");
}

#[test]
fn a_sync_point_is_not_searched_for_where_nothing_has_slipped() {
    let fields = json!([{"name": "k", "type": "u8"}, {"name": "a", "type": "u8"}]);
    let reader = |framing| {
        reader(
            json!({"framing": framing, "structures": [{"when": {"k": 1}, "sync": true, "fields": fields}]}),
        )
    };
    for (framing, file, codes) in [
        (
            json!({"type": "fixed", "size": 4}),
            "01050000 09000107 09000107 01020100",
            vec!["unknown_kind"; 2],
        ),
        (json!({"type": "fixed", "size": 4}), "01050000 01020000 090107", vec!["truncated"]),
        (
            json!("rdw"),
            &format!("00060000 0105 {} 00060000 0102", "00060000 0901".repeat(5)),
            vec!["unknown_kind"; 5],
        ),
    ] {
        let found = read(&reader(framing), bytes(file));
        assert_eq!((found.pick("a"), found.codes()), (json!([5, 2]), codes));
    }
}

#[test]
fn a_search_that_would_take_the_square_of_the_file_is_given_up() {
    let fields = json!([{"name": "k", "type": "u8"}, {"name": "n", "type": "u32"}, {"name": "v", "type": "packed", "size": 2, "count": "n"}]);
    let reader =
        reader(json!({"structures": [{"when": {"k": 0}, "sync": true, "fields": fields}]}));
    assert_eq!(failure(&reader, &bytes(&format!("07{}", "0000101010".repeat(200_000)))), "damaged");
}
