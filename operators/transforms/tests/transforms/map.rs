//! `map` and `filter`.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, ListArray, StringArray, StructArray};
use arrow_schema::Field;
use serde_json::{Value, json};

use crate::{Batches, refused, run, through};

#[test]
fn columns_are_renamed_added_and_picked() {
    let map = json!({"type": "map", "rename": {"Qty": "count"}, "constants": {"site": "north", "version": 2},
        "file_name": "^press(?<press>\\d+)_", "cast": {"press": "integer"}, "select": ["press", "count", "site", "version", "lot"], "drop": "version"});
    assert_eq!(
        run("lot,qty,note\n007,5,x\n", map).rows[0].to_string(),
        r#"{"press":7,"count":5,"site":"north","lot":"007"}"#
    );
    assert!(
        run("a\n1\n", json!({"type": "map", "file_name": "^gauge(?<n>.)"}))
            .failure()
            .contains("does not match `file_name`")
    );
    assert!(
        run("a,b\n1,2\n", json!({"type": "map", "rename": {"a": "b"}}))
            .failure()
            .contains("two columns called `b`")
    );
}

#[test]
fn a_cast_changes_no_value() {
    for (to, good, expected, bad) in [
        (
            json!("integer"),
            &["007", "12.0", " -3 ", "1e3"][..],
            json!([7, 12, -3, 1000]),
            &["1.5", "9223372036854775808", "1x"][..],
        ),
        (
            json!("float"),
            &["1e3", "0.1"],
            json!([1000.0, 0.1]),
            &["1e999", "1e-400", "9007199254740993", "9007199254740993.0"],
        ),
        (
            json!({"type": "decimal", "scale": 2}),
            &["1.5", "2.250", "100", "100e-3", "-.00"],
            json!([1.5, 2.25, 100.0, 0.1, 0.0]),
            &["1.005", "1e-3", "x"],
        ),
        (json!("boolean"), &["TRUE", "0"], json!([true, false]), &["2", "of", "tr"]),
        (
            json!("date"),
            &["2026-01-31"],
            json!(["2026-01-31"]),
            &["2026-02-30", "2026-01-31T10:00:00"],
        ),
        (
            json!("timestamp"),
            &["2026-01-31 10:15:00.5", "2026-01-31 10:15:00,123"],
            json!(["2026-01-31T10:15:00.500", "2026-01-31T10:15:00.123"]),
            &["2026-01-31T10:15:00Z", "2026-01-31 23:59:60", "2026-01-31 10:15:00.1234567"],
        ),
        (
            json!("timestamp_utc"),
            &["2026-01-31T10:15:00+01:00", "2026-01-31 10:15:00 UTC"],
            json!(["2026-01-31T09:15:00Z", "2026-01-31T10:15:00Z"]),
            &["2026-01-31 10:15:00", "2026-01-31T10:15:00+01:99"],
        ),
    ] {
        let column: ArrayRef = Arc::new(StringArray::from([good, bad].concat()));
        let out = through(
            Batches(vec![("", vec![("v", column)])]),
            "",
            &json!({"transforms": [{"type": "map", "cast": {"v": to}}]}),
        );
        assert_eq!(out.pick("v"), expected, "{to}");
        let raws: Vec<_> = out
            .invalid
            .iter()
            .map(|each| each["raw"].as_str().unwrap().parse::<Value>().unwrap()["v"].clone())
            .collect();
        assert_eq!(raws, bad, "{to}");
    }
    assert_eq!(
        run("v\n1.0\n2.5\n", json!({"type": "map", "cast": {"v": "integer"}})).invalid[0]["message"],
        "column `v`: \"2.5\" is not an integer of 64 bits"
    );
    refused(
        json!({"transforms": [{"type": "map", "cast": {"v": "decimal"}}]}),
        "cast.v: a decimal needs a scale",
    );
}

#[test]
fn nested_fields_come_to_the_top() {
    let group = |members: Vec<(&str, ArrayRef)>, present: [bool; 3]| -> ArrayRef {
        let fields: Vec<_> = members
            .iter()
            .map(|(name, array)| Field::new(*name, array.data_type().clone(), true))
            .collect();
        Arc::new(StructArray::new(
            fields.into(),
            members.into_iter().map(|(_, array)| array).collect(),
            Some(present.to_vec().into()),
        ))
    };
    let imsi =
        |values: [&str; 3]| ("imsi", Arc::new(StringArray::from(values.to_vec())) as ArrayRef);
    let usage = ListArray::from_iter_primitive::<Int64Type, _, _>([
        Some(vec![Some(9)]),
        Some(vec![Some(1), Some(2)]),
        Some(vec![]),
    ]);
    let voice = group(vec![imsi(["A", "hidden", "hidden"])], [true, false, false]);
    let data =
        group(vec![imsi(["hidden", "B", "C"]), ("usage", Arc::new(usage))], [false, true, true]);
    let map = json!({"type": "map", "explode": "data.usage", "lift": ["voice", "data.imsi"], "drop": "data"});
    let out = through(
        Batches(vec![("", vec![("voice", voice), ("data", data)])]),
        "",
        &json!({"transforms": [map]}),
    );
    assert_eq!(
        out.rows,
        [
            json!({"usage": null, "imsi": "A"}),
            json!({"usage": 1, "imsi": "B"}),
            json!({"usage": 2, "imsi": "B"}),
            json!({"usage": null, "imsi": "C"})
        ]
    );
    assert_eq!(out.sources, ["0.0", "1.0", "1.1", "2.0"]);
}

#[test]
fn a_filter_counts_what_it_drops() {
    let file =
        "n,result,force,day\n1,PASS,9.5,2026-01-30\n2,FAIL,10,2026-01-31\n3,,100,2026-02-01\n";
    for (keys, kept) in [
        (json!({"keep": {"result": "FAIL"}}), json!([2])),
        (json!({"keep": {"result": {"not": "FAIL"}}}), json!([1, 3])),
        (json!({"keep": {"result": {"null": false}}, "drop": {"n": ["1", 7]}}), json!([2])),
        (json!({"keep": {"force": {"min": 10, "below": 100}}}), json!([2])),
        (json!({"keep": {"n": {"above": 1.5}, "day": {"max": "2026-01-31"}}}), json!([2])),
        (json!({"drop": {"result": {"matches": "/^pa/i"}}}), json!([2, 3])),
        (json!({"keep": {"n": "many"}}), json!([])),
    ] {
        let mut filter = keys.clone();
        filter["type"] = json!("filter");
        let out = run(file, filter);
        assert_eq!(
            (out.pick("n"), &out.metrics.details["dropped"]),
            (kept.clone(), &json!(3 - kept.as_array().unwrap().len())),
            "{keys}"
        );
    }
    refused(
        json!({"transforms": [{"type": "filter", "keep": {"n": {"mins": 1}}}]}),
        "did you mean `min`?",
    );
}

#[test]
fn a_column_that_one_cell_made_text_is_still_compared_as_numbers() {
    let out = run(
        "force,on\n9,true\n100,true\nOVERLOAD,true\nn/a,false\n",
        json!({"type": "filter", "keep": {"force": {"min": 10}, "on": true}}),
    );
    assert_eq!(
        (out.pick("force"), out.invalid.len(), &out.invalid[0]["column"]),
        (json!(["100"]), 1, &json!("force"))
    );
    assert_eq!(
        (&out.metrics.details["dropped"], &out.metrics.details["rejected"]),
        (&json!(2), &json!(1))
    );
}

#[test]
fn a_condition_holds_for_the_same_cells_whatever_type_their_column_gets() {
    for (cells, condition, kept) in [
        ("12345678901234567890\n12345678901234567891", json!("12345678901234567891"), json!([1])),
        (
            "9007199254740993\n9007199254740992",
            json!({"above": 9_007_199_254_740_992_u64}),
            json!([0]),
        ),
        ("1.0\n2.50\n3", json!([1, 2.5]), json!([0, 1])),
        ("TRUE\nfalse", json!(true), json!([0])),
        ("10\n9\n-20\n4", json!({"min": "5"}), json!([0, 1])),
        ("-0.0\nNaN\n-0.5", json!({"min": 0}), json!([0])),
        (
            "2026-03-02T08:15:00+01:00\n2026-03-02T07:17:00Z",
            json!({"min": "2026-03-02T07:16:00Z"}),
            json!([1]),
        ),
        ("2026-01-31\n2026-02-01", json!({"min": "2026-01-31 12:00:00"}), json!([1])),
    ] {
        for more in ["", "\n?"] {
            let rows = (cells.to_owned() + more)
                .lines()
                .enumerate()
                .map(|(n, cell)| format!("{n},{cell}\n"))
                .collect::<String>();
            let out =
                run(&format!("n,v\n{rows}"), json!({"type": "filter", "keep": {"v": condition}}));
            assert_eq!(out.pick("n"), kept, "{rows}");
        }
    }
}

#[test]
fn a_whole_number_is_the_same_text_in_a_column_of_floats() {
    assert_eq!(
        run("v\n100\n2.5\n", json!({"type": "map", "cast": {"v": "string"}})).pick("v"),
        json!(["100", "2.5"])
    );
}
