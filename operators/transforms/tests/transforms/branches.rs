//! Branches.

use serde_json::json;

use crate::{refused, run_flow};

const FILE: &str = "n,level\n1,ERROR\n2,INFO\nbad\n3,WARN\nx,ERROR\n";

#[test]
fn a_row_goes_to_each_branch_that_takes_it_or_else_to_records() {
    let errors = json!({"name": "errors", "when": {"level": "ERROR"}, "transforms": [{"type": "map", "cast": {"n": "integer"}}]});
    let out = run_flow(
        FILE,
        json!({"branches": [errors, {"name": "loud", "when": {"level": ["ERROR", "WARN"]}}]}),
    );
    assert_eq!(out.sources, ["1", "errors.0", "loud.0", "loud.3", "loud.4"]);
    assert_eq!(out.metrics.details["branches"], json!({"errors": 1, "loud": 3, "records": 1}));
    assert_eq!(
        (&out.invalid[0]["code"], &out.invalid[1]["_source"]["branch"]),
        (&json!("field_count"), &json!("errors"))
    );
}

#[test]
fn with_a_branch_called_records_the_rows_that_none_takes_are_dropped() {
    let out = run_flow(FILE, json!({"branches": [{"name": "records", "when": {"level": "INFO"}}]}));
    assert_eq!((out.pick("n"), &out.metrics.details["dropped"]), (json!(["2"]), &json!(3)));
}

#[test]
fn each_branch_merges_its_own_rows() {
    let join = |name| json!({"name": name, "when": {"level": name}, "transforms": [{"type": "parse", "join": "+", "map": {"n": "/./"}}]});
    assert_eq!(
        run_flow(FILE, json!({"branches": [join("ERROR"), join("WARN"), join("NONE")]})).pick("n"),
        json!(["2", "1+x", "3"])
    );
}

#[test]
fn mistakes_are_explained() {
    refused(
        json!({"branches": [{"name": "../up"}]}),
        "branches[0]: name: names a topic and a folder",
    );
    refused(json!({"branches": [{"name": "Metrics"}]}), "the pipeline's own topics");
    refused(
        json!({"branches": [{"name": "a"}, {"pipeline": "a", "event": "onSubJob"}]}),
        "already a branch `a`",
    );
    refused(json!({"branches": [{"name": "a", "event": "onJob"}]}), "must be `onSubJob`");
}
