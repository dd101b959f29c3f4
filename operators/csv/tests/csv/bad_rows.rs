//! A bad row is one invalid tuple, and the rows after it arrive.

use serde_json::json;

use crate::read;

#[test]
fn a_wrong_field_count() {
    let read = read(json!({}), "a,b,c\n1,2,3\n4,5\n6,7,8,9\n10,11,12,\n");
    assert_eq!(read.bad(), [("field_count", 3, "4,5"), ("field_count", 4, "6,7,8,9")]);
    let (record, first) = &read.invalid[0];
    assert_eq!(
        (*record, first.offset, first.message.as_str()),
        (1, Some(12), "2 fields, the header has 3")
    );
    assert_eq!(read.rows, [json!({"a": 1, "b": 2, "c": 3}), json!({"a": 10, "b": 11, "c": 12})]);
    assert_eq!(read.numbers, [0, 3]);
}

#[test]
fn short_rows_can_be_padded() {
    let rows = read(json!({"short_rows": "pad"}), "a,b,c\n1\n\"x\",2\n").clean();
    assert_eq!(rows, json!([{"a": "1", "b": null, "c": null}, {"a": "x", "b": 2, "c": null}]));
}

#[test]
fn a_cell_that_fails_its_declared_type_keeps_its_row_as_written() {
    let options = json!({"column_data_types": [{"column_name": "n", "data_type": "integer"}]});
    let read = read(options, "note,n\n\"a \"\"b\"\" c\",x\nshort\n\"d \"\"e\"\"\",2\nf,2.5\n");
    assert_eq!(
        read.bad(),
        [("type", 2, "\"a \"\"b\"\" c\",x"), ("field_count", 3, "short"), ("type", 5, "f,2.5")]
    );
    assert_eq!(read.invalid[0].1.column.as_deref(), Some("n"));
    assert_eq!((read.rows, read.numbers), (vec![json!({"note": "d \"e\"", "n": 2})], vec![2]));
}

#[test]
fn bytes_that_are_not_text_spoil_their_row_only() {
    let read = read(json!({}), b"n,name\n1\xff,\"a\"\"\xdf\"\n2,\"b\"\"\"\n\0\0\0\n3,\xc3\xa9\n");
    assert_eq!(
        read.bad(),
        [("encoding", 2, "1\u{fffd},\"a\"\"\u{fffd}\""), ("encoding", 4, "\0\0\0")]
    );
    assert_eq!(read.invalid[0].1.raw_hex.as_deref(), Some("31ff2c22612222df22"));
    assert_eq!(read.rows, [json!({"n": 2, "name": "b\""}), json!({"n": 3, "name": "é"})]);
}

#[test]
fn undecodable_bytes_of_another_encoding_are_found_at_their_offset_in_the_file() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let read = read(
        json!({}),
        [utf16("\u{feff}a,b\n1,温\n2,"), vec![0, 0xd8], utf16("\n3\n4,x\n")].concat(),
    );
    let places: Vec<_> =
        read.invalid.iter().map(|(_, each)| (&*each.code, each.offset.unwrap())).collect();
    assert_eq!((places, read.rows.len()), (vec![("encoding", 18), ("field_count", 26)], 2));
}

#[test]
fn a_quote_that_never_closes_costs_one_line() {
    for below in ["3,c,z\n", "3,\"c\",z\n", "3,c,5\"\n"] {
        let read = read(json!({}), format!("n,x,y\n1,\"a,z\n2,b,z\n{below}4,d,z\n"));
        assert_eq!(read.bad(), [("unclosed_quote", 2, "1,\"a,z")], "{below}");
        assert_eq!(read.numbers, [1, 2, 3]);
    }
}

#[test]
fn a_record_of_several_lines_with_a_wrong_count_is_one_tuple() {
    let read = read(json!({}), "n,x,y\n1,\"a\nb\"\n2,c,d\n");
    assert_eq!((read.bad(), &read.numbers), (vec![("field_count", 2, "1,\"a\nb\"")], &vec![1]));
}

#[test]
fn text_after_a_closing_quote_is_refused_and_a_quote_within_a_field_is_text() {
    let read = read(json!({}), "n,x\n1,\"5\" bolt\"\n2,5\" bolt\n3,a\"\"b\n");
    assert_eq!(read.bad(), [("stray_quote", 2, "1,\"5\" bolt\"")]);
    assert_eq!(read.rows, [json!({"n": 2, "x": "5\" bolt"}), json!({"n": 3, "x": "a\"\"b"})]);
}

#[test]
fn the_record_limit_bounds_a_line_and_an_open_quote() {
    let text = format!("n,x\n1,{}\r\n2,\"open\n{}", "é".repeat(500), "3,c\n".repeat(100));
    let read = read(json!({"max_record_size": 101}), text);
    let found: Vec<_> = read
        .invalid
        .iter()
        .map(|(_, each)| (&*each.code, each.line.unwrap(), each.raw_length))
        .collect();
    assert_eq!(
        (found, read.rows.len()),
        (vec![("too_large", 2, Some(1002)), ("unclosed_quote", 3, None)], 100)
    );
}

#[test]
fn a_record_longer_than_a_block_is_read_whole() {
    let long = "line\n".repeat(300_000);
    assert_eq!(
        read(json!({}), format!("n,x\n1,\"{long}\"\n2,b\n")).clean(),
        json!([{"n": 1, "x": long}, {"n": 2, "x": "b"}])
    );
}

#[test]
fn each_of_many_lines_that_reopen_a_quote_is_reported() {
    let read = read(json!({}), format!("a,b\n{}", "x\",\"y\n".repeat(100_000)));
    assert_eq!((read.invalid.len(), read.invalid[99_999].1.line), (100_000, Some(100_001)));
}

#[test]
fn an_escape_at_the_very_end() {
    assert_eq!(
        read(json!({"escape": "\\"}), "a,b\n1,x\\").bad(),
        [("dangling_escape", 2, "1,x\\")]
    );
}

#[test]
fn a_trailing_separator_does_not_stand_in_for_a_missing_field() {
    let read = read(json!({}), "a,b,c,\n1,2,3,\n1,3,\n4,5,6\n");
    assert_eq!((read.bad(), read.rows.len()), (vec![("field_count", 3, "1,3,")], 2));
}

#[test]
fn rows_between_an_open_quote_and_an_inch_mark_in_its_column_are_pointed_out() {
    for others in [0, 20] {
        let text = format!(
            "id,qty,desc\n{}1,2,\"bolt\n2,3,nut\n3,4,pipe 5\"\n",
            "7,8,some\n".repeat(others)
        );
        let messages = read(json!({}), text).report.messages;
        assert!(
            messages[0].starts_with(&format!("the record on line {} has", others + 2)),
            "{messages:?}"
        );
    }
    assert_eq!(read(json!({}), "id,desc\n1,\"a\nb\nc\"\n").report.messages, [""; 0]);
}
