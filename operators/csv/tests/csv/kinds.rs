//! Files that mix kinds of record.

use serde_json::{Value, json};
use twoport_core::conformance;

use crate::{mistake, read, reader};

fn options() -> Value {
    json!({"kind_column": 0, "kinds": [
        {"name": "sms", "when": "SMS", "column_names": ["type", "imsi", "parts"],
         "column_data_types": [{"column_name": "imsi", "data_type": "string"},
                               {"column_name": "parts", "data_type": "integer"}]},
        {"name": "call", "when": ["MOC", 7], "column_names": ["type", "seconds", "imsi", "cell"]},
        {"name": "TRL", "emit": false},
    ]})
}

const FILE: &str = "SMS,26201,2\nMOC,1.5,26202,\"a,b\"\n\nXYZ,1\nSMS,26203\nSMS,26204,x\n\
                    \"7\",60,26205,\nTRL,6,end\n";

#[test]
fn each_kind_has_its_own_columns_in_the_order_of_the_file() {
    for separator in [",", ";", "\t"] {
        let read = read(options(), FILE.replace(',', separator));
        let cell = format!("a{separator}b");
        assert_eq!(
            Value::from(read.rows.clone()),
            json!([
                {"_kind": "sms", "type": "SMS", "imsi": "26201", "parts": 2},
                {"_kind": "call", "type": "MOC", "imsi": "26202", "seconds": 1.5, "cell": cell},
                {"_kind": "call", "type": "7", "imsi": "26205", "seconds": 60.0},
            ])
        );
        let bad: Vec<_> = read.bad().into_iter().map(|(code, line, _)| (code, line)).collect();
        assert_eq!(bad, [("unknown_kind", 4), ("field_count", 5), ("type", 6)]);
        assert_eq!(read.invalid[1].1.message, "2 fields, the kind `sms` has 3");
        assert_eq!(read.numbers, [0, 1, 5]);
        assert_eq!(read.report.details["notEmitted"], json!({"TRL": 1}));
    }
    conformance::check(reader(options()), FILE.as_bytes());
}

#[test]
fn kinds_that_alternate_keep_their_numbers_through_many_blocks() {
    let row = |n| if n % 2 == 0 { format!("SMS,1,{n}\nTRL\n") } else { format!("MOC,{n},2,c\n") };
    let read = read(options(), (0..60_000).map(row).collect::<String>());
    assert_eq!(
        (read.rows.len(), &read.report.details["notEmitted"]["TRL"]),
        (60_000, &json!(30_000))
    );
    for (row, number) in read.rows.iter().zip(&read.numbers) {
        assert_eq!(row[if number % 2 == 0 { "parts" } else { "seconds" }], *number);
    }
}

#[test]
fn an_open_quote_in_a_row_that_is_not_emitted_swallows_no_record() {
    let read = read(options(), "TRL,\"open\nSMS,1,2\nMOC,1,2,5\"\n");
    assert_eq!((read.bad(), read.rows.len()), (vec![("unclosed_quote", 1, "TRL,\"open")], 2));
}

#[test]
fn mistakes_in_kinds_are_refused() {
    let imsi = json!([{"column_name": "imsi", "data_type": "integer"}]);
    for (key, value, expected) in [
        ("column_data_types", imsi, "kind `call`: `imsi` is declared with another type"),
        ("when", json!("SMS"), "already stands for the kind `sms`"),
        ("name", json!("sms"), "two kinds"),
        ("column_names", json!([]), "must name every field"),
    ] {
        let mut options = options();
        options["kinds"][1][key] = value;
        assert!(mistake(options).contains(expected), "{expected}");
    }
    assert!(mistake(json!({"kind_column": 0})).contains("need each other"));
}
