//! A mistake in a layout is found before any file is read.

use serde_json::{Value, json};
use twoport_core::parse_options;
use twoport_structure::StructureReader;

#[track_caller]
fn refused(options: Value, saying: &str) {
    let message = parse_options(options)
        .and_then(StructureReader::new)
        .err()
        .expect("it must be refused")
        .to_string();
    assert!(message.contains(saying), "{message}");
}

#[test]
fn in_a_field() {
    for (field, saying) in [
        (json!({"name": "v", "type": "pakced", "size": 2}), "did you mean `packed`?"),
        (json!({"name": "v", "type": "text", "sise": 2}), "did you mean `size`?"),
        (json!({"name": "v", "type": "text"}), "structure `s`: `v`: missing key `size`"),
        (json!({"name": "v", "type": "text", "size": 0}), "`size` is at least 1"),
        (json!({"name": "v", "type": "u16", "size": 4}), "`size` has no meaning"),
        (json!({"name": "v", "type": "text", "size": 2, "scale": 1}), "`scale` has no meaning"),
        (json!({"name": "v", "type": "text", "size": "cont"}), "did you mean `count`?"),
        (json!({"name": "v", "type": "u8", "count": "label"}), "`label` is not a whole number"),
        (json!({"name": "v", "type": "text", "size": "rest"}), "`rest` needs a `framing`"),
        (
            json!({"name": "v", "type": "text", "size": 2, "text_encoding": "ebcdic"}),
            "cp037 and cp500",
        ),
        (json!({"name": "v", "type": "u8", "bits": 3}), "these fields have 3 bits"),
        (json!({"name": "v", "type": "u16", "fill": 65535}), "0 to 255"),
        (json!({"name": "v", "type": "packed", "size": 2, "scale": 39}), "`scale` is at most 38"),
        (json!({"name": "v", "type": "bcd_time", "format": "YYMMDD"}), "is not a whole date"),
        (json!({"name": "v", "type": "bcd_time", "format": "%m%d"}), "is not a whole date"),
        (json!({"name": "v", "type": "bcd_time", "format": "%y-%m-%d"}), "digits only"),
        (json!({"name": "v", "type": "u64", "count": 4_000_000}), "more than `max_record_size`"),
        (json!({"name": "v", "type": "u8", "count": 2, "capacity": 3}), "`capacity` needs"),
        (json!({"name": "v", "fields": []}), "a group needs `fields`"),
        (json!({"name": "count", "type": "u8"}), "already a field of this name"),
        (json!({"name": "_source", "type": "u8"}), "this name is taken"),
        (json!({"type": "u8"}), "field 3: missing key `name`"),
    ] {
        let fields = json!([{"name": "count", "type": "u8"}, {"name": "label", "type": "text", "size": 1}, field]);
        refused(json!({"structures": [{"name": "s", "fields": fields}]}), saying);
    }
}

#[test]
fn in_a_structure() {
    let fields =
        json!([{"name": "kind", "type": "u8"}, {"name": "label", "type": "text", "size": 1}]);
    for (mut structure, saying) in [
        (json!({"when": {"kynd": 1}}), "did you mean `kind`?"),
        (json!({"when": {"kind": "1"}}), "without quotes"),
        (json!({"when": {"label": 1}}), "in quotes"),
        (json!({"when": {"kind": 256}}), "256 does not fit"),
        (json!({"when": {"label": "AB"}}), "the field has 1 bytes"),
        (json!({"when": {"kind": {"least": 1}}}), "expected a value"),
        (json!({"store": "labl"}), "did you mean `label`?"),
        (json!({"count": "label"}), "not a whole number"),
        (json!({"count": {"field": "kind", "of": "calls"}}), "no structure `calls`"),
        (json!({"sync": true}), "needs a `when`"),
        (json!({"emit": false}), "needs a structure that is emitted"),
    ] {
        structure["fields"] = fields.clone();
        refused(json!({"structures": [structure]}), saying);
    }
    let chosen = |name: &str| json!({"name": name, "when": {"kind": 1}, "fields": fields});
    refused(
        json!({"structures": [chosen("a"), chosen("b")]}),
        "`b` has the `when` of one before it",
    );
    let named = |name: &str| json!({"name": name, "fields": fields});
    refused(
        json!({"structures": [named("a"), named("b")]}),
        "`a` has no `when` and takes every record",
    );
    refused(json!({"structures": [named("a"), named("a")]}), "two are called `a`");
    refused(
        json!({"structures": [named("a")], "carry": "kind"}),
        "carry: there is no variable `kind`",
    );
    refused(
        json!({"structures": [named("a")], "framing": {"type": "fixed", "size": 1}}),
        "they have 2 bytes",
    );
    refused(json!({"structures": [named("a")], "framing": "3gpp"}), "this reader has");
}
