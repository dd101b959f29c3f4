//! Comments, nulls, `chunk_size` and `advanced`, and faults that other readers are known for.

use serde_json::json;
use twoport_core::{Data, Source, conformance, read_file};

use crate::{mistake, read, reader};

#[test]
fn comment_lines_are_left_out_whatever_they_hold() {
    let text = b"# made;by,\"hand\nn,part\n#\n1,bolt #5\n#,\"a\"b\n2,\"x\n# y\"\n# \xff,\"open\n3,5\"\n4\n#end,\"";
    let options = json!({"comment": "#", "file_encoding": "utf-8"});
    let read = read(options.clone(), text);
    let parts: Vec<_> = read.rows.iter().map(|row| row["part"].clone()).collect();
    assert_eq!(parts, ["bolt #5", "x\n# y", "5\""]);
    assert_eq!((read.bad(), &read.numbers[..]), (vec![("field_count", 10, "4")], &[0, 1, 2][..]));
    conformance::check(reader(options), text);

    let long = format!("{}n\n1\n", "// a line of comment\n".repeat(5000));
    assert_eq!(crate::read(json!({"comment": "//"}), long).clean(), json!([{"n": 1}]));
}

#[test]
fn null_values_are_null_in_any_column() {
    let read = read(json!({"null_values": ["n/a", -999]}), "n,note\n n/a ,-999\n2,NA\n");
    assert_eq!(read.clean(), json!([{"n": null, "note": null}, {"n": 2, "note": "NA"}]));
}

#[test]
fn advanced_keys_override_the_named_options() {
    let options = json!({
        "separator": ",", "file_encoding": "utf-8", "decimal": ".", "null_values": "x",
        "column_data_types": [{"column_name": "lot", "data_type": "integer"}],
        "advanced": {
            "sep": "|", "quotechar": "'", "escapechar": "\\", "comment": "%", "encoding": "cp850",
            "decimal": ",", "thousands": ".", "dayfirst": true, "na_values": "-", "skipfooter": 1,
            "dtype": {"lot": "str", "n": "Float64"}, "usecols": ["lot", "kg", "day", "n", "note"],
        },
    });
    let text = b"lot|kg|junk|day|n|note\n%\n17|1.200|?|01/02/2026|1|'\x81|\\''\n18|-|?|-|2|x\nEnd of report";
    assert_eq!(
        read(options, text).clean(),
        json!([{"lot": "17", "kg": 1200, "day": "2026-02-01", "n": 1.0, "note": "ü|'"},
               {"lot": "18", "kg": null, "day": null, "n": 2.0, "note": "x"}])
    );
    let by_number = json!({"advanced": {"usecols": [1], "dtype": "str"}});
    assert_eq!(read(by_number, "a,b\n1,2\n").clean(), json!([{"b": "2"}]));
    let failure = read(json!({"advanced": {"usecols": ["pres"]}}), "press\n1\n").failure.unwrap();
    assert!(failure.message.contains("did you mean `press`?"), "{failure}");
    assert!(
        mistake(json!({"advanced": {"low_memory": false}})).contains("unknown key `low_memory`")
    );
    assert!(mistake(json!({"advanced": {"dtype": {"a": "complex"}}})).contains("unknown type"));
}

#[test]
fn rows_that_are_left_out_have_no_say_in_the_types() {
    let rows: String = (0..40_000).map(|n| format!("{n},\"a\r\nb\"\r\n\r\n")).collect();
    let text = format!("n,x\r\n{rows}Total,1\r\nend\r\n");
    for (advanced, count) in [
        (json!({"nrows": 30_000}), 30_000),
        (json!({"nrows": 1}), 1),
        (json!({"skipfooter": 2}), 40_000),
    ] {
        let rows = read(json!({"advanced": advanced}), &text).clean();
        assert_eq!(
            (rows.as_array().unwrap().len(), &rows[count - 1]["n"]),
            (count, &json!(count - 1))
        );
    }
    assert_eq!(read(json!({"advanced": {"nrows": 0}}), &text).clean(), json!([]));
}

#[test]
fn no_batch_is_larger_than_chunk_size() {
    let (source, mut sizes) = (Source::from_bytes("a.csv", "n\n1\n2\n3\n4\n5\n"), Vec::new());
    let (_, result) = read_file(&reader(json!({"chunk_size": 2})), &source, |data, _| {
        sizes.extend(if let Data::Parsed(parsed) = data { Some(parsed.len()) } else { None });
        Ok(())
    });
    assert_eq!((result.is_ok(), sizes), (true, vec![2, 2, 1]));
    assert!(mistake(json!({"chunk_size": 0})).starts_with("chunk_size"));
}

#[test]
fn units_and_totals_stay_records_and_are_pointed_out() {
    let read = read(json!({}), "part,mass\n,kg\nbolt,2\nnut,3\nTotal,5\n");
    let [units, totals] = &read.report.messages[..] else { panic!("{read:?}") };
    assert!(units.contains("`skip_rows`") && totals.contains("skipfooter") && read.rows.len() == 4);
}

#[test]
fn faults_that_other_readers_have_had() {
    for (options, text, expected) in [
        // A gap turns large integers into floats.
        (
            json!({}),
            "k,n\na,9007199254740995\nb,\n",
            json!([{"k": "a", "n": 9_007_199_254_740_995_u64}, {"k": "b", "n": null}]),
        ),
        // Leading zeros are lost.
        (json!({}), "zip\n01067\n80331\n", json!([{"zip": "01067"}, {"zip": "80331"}])),
        // A trailing separator shifts the columns.
        (json!({}), "a,b\nx,1,\n", json!([{"a": "x", "b": 1}])),
        // A word is taken for null.
        (json!({}), "finish\nNone\nNA\n", json!([{"finish": "None"}, {"finish": "NA"}])),
        // Inch marks join rows.
        (json!({}), "a,b\n1\",x\n2\",y\n", json!([{"a": "1\"", "b": "x"}, {"a": "2\"", "b": "y"}])),
        // A quote in a skipped line swallows the header.
        (json!({"skip_rows": 1}), "\"Kiln\nn\n1\n", json!([{"n": 1}])),
        // Empty last fields count as missing.
        (json!({}), "a;b;c\nx;;\n", json!([{"a": "x", "b": null, "c": null}])),
        // A decimal comma is not found within quotes.
        (
            json!({"advanced": {"decimal": ","}}),
            "a,b\nx,\"4,25\"\n",
            json!([{"a": "x", "b": 4.25}]),
        ),
    ] {
        assert_eq!(read(options, text).clean(), expected, "{text:?}");
    }
}
