//! Sheets, headers and the options that describe them.

use rust_xlsxwriter::Workbook;
use serde_json::{Value, json};
use twoport_core::{conformance, parse_options};
use twoport_excel::ExcelReader;

use crate::{fill, read, reader, xlsx, xlsx_with};

fn presses() -> Value {
    json!([{"press": "P1", "bar": 6.5, "n": 1}, {"press": "P2", "bar": 7.0, "n": 2}])
}

/// The table of [`presses`] below `above`, and `left` columns from the edge.
fn below(above: Value, left: usize) -> Vec<u8> {
    let table =
        [json!([" press", "bar", "n"]), json!(["P1", 6.5, 1]), json!([" "]), json!(["P2", 7, 2])];
    let shifted =
        table.map(|row| [&vec![Value::Null; left][..], row.as_array().unwrap()].concat().into());
    xlsx(above.as_array().unwrap().iter().cloned().chain(shifted).collect())
}

#[test]
fn sheets_as_people_lay_them_out_read_like_the_clean_one() {
    for (above, left, titles) in [
        (json!([]), 0, 0),
        (json!([[], []]), 2, 0),
        (json!([["Shift report"], []]), 0, 1),
        (json!([["Shift report"], [null, null, "March"]]), 1, 2),
        (json!([[null, "Measured"]]), 0, 1),
    ] {
        let read = read(json!({}), &below(above.clone(), left));
        let reported = read.report.detected.as_ref().unwrap()["sheets"][0]["titles"]
            .as_array()
            .map_or(0, Vec::len);
        assert_eq!(
            (reported, read.says("title"), read.report.counts.blank),
            (titles, titles > 0, 1),
            "{above}"
        );
        assert_eq!(read.clean(), presses(), "{above}");
    }
}

#[test]
fn options_place_the_header_and_choose_rows_and_columns() {
    let bytes = below(json!([["a", "b", "c"], []]), 0);
    for options in [
        json!({"skip_rows": 2}),
        json!({"header_row_number": 2}),
        json!({"skip_rows": 1, "header_row_number": 1}),
        json!({"skip_rows": 3, "column_names": ["press", "bar", "n"]}),
    ] {
        assert_eq!(read(options, &bytes).clean(), presses());
    }
    for advanced in [
        json!({"nrows": 1, "usecols": ["press", "n"]}),
        json!({"skipfooter": 1, "usecols": "A,C:D"}),
        json!({"nrows": 1, "usecols": [0, 2]}),
    ] {
        assert_eq!(
            read(json!({"skip_rows": 2, "advanced": advanced}), &bytes).clean(),
            json!([{"press": "P1", "n": 1}])
        );
    }
    assert!(read(json!({"skip_rows": 9}), &bytes).says("ends before its header"));
    let refused = parse_options(json!({"advanced": {"sep": ";"}})).and_then(ExcelReader::new);
    assert!(refused.is_err_and(|error| error.to_string().contains("no meaning for a workbook")));
}

#[test]
fn a_value_beyond_the_given_names_makes_its_row_invalid() {
    let read = read(json!({"column_names": ["a"]}), &xlsx(json!([[1], ["x", null, 3], [4]])));
    assert_eq!(read.rows, [json!({"a": 1}), json!({"a": 4})]);
    let (record, invalid) = &read.invalid[0];
    assert_eq!((*record, &*invalid.code, &*invalid.raw), (1, "field_count", "x\t\t3"));
    assert!(invalid.message.contains("C2"));
}

#[test]
fn a_cell_in_the_far_corner_is_one_more_record() {
    let bytes = xlsx_with(json!([["a", "a"], [1, 2]]), |sheet| {
        sheet.write(1_048_575, 16_383, "stray").unwrap();
    });
    assert_eq!(
        read(json!({}), &bytes).clean(),
        json!([{"a": 1, "a.1": 2, "Unnamed: 16383": null}, {"a": null, "a.1": null, "Unnamed: 16383": "stray"}])
    );
}

#[test]
fn several_sheets_each_keep_their_own_columns() {
    let mut workbook = Workbook::new();
    for (name, rows) in [
        ("Day", json!([["n"], [1], [2]])),
        ("Spare", json!([])),
        ("Night", json!([["_sheet"], ["x"]])),
    ] {
        fill(workbook.add_worksheet().set_name(name).unwrap(), &rows);
    }
    let bytes = workbook.save_to_buffer().unwrap();

    let first = read(json!({}), &bytes);
    assert!(first.says("`sheet_names` can name the others: [\"Spare\", \"Night\"]"));
    assert_eq!(first.clean(), json!([{"n": 1}, {"n": 2}]));

    let text = json!([{"column_name": "n", "data_type": "string"}]);
    let two =
        read(json!({"sheet_names": ["night", "Day", "Night"], "column_data_types": text}), &bytes);
    assert_eq!(two.places, [("Night".into(), 0), ("Day".into(), 1), ("Day".into(), 2)]);
    assert_eq!(
        two.clean(),
        json!([{"_sheet": "Night", "_sheet.1": "x"}, {"_sheet": "Day", "n": "1"}, {"_sheet": "Day", "n": "2"}])
    );

    let all = read(json!({"sheet_names": "*"}), &bytes);
    assert!(all.rows.len() == 3 && all.says("sheet `Spare` is empty"));
    conformance::check(reader(json!({"sheet_names": "*"})), &bytes);

    let missing = read(json!({"sheet_names": ["Day", "Nigth"]}), &bytes);
    assert!(missing.rows.is_empty() && missing.says("did you mean `Night`?"));
    assert!(
        read(json!({"sheet_names": "Night", "column_data_types": text}), &bytes).says("names `n`")
    );
    assert!(read(json!({"sheet_names": "Spare", "skip_empty_files": true}), &bytes).report.skipped);
}

#[test]
fn an_empty_first_sheet_gives_way_to_the_next() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet();
    for number in [1, 2] {
        workbook.add_worksheet().write(0, 0, "n").unwrap().write(1, 0, number).unwrap();
    }
    let first = read(json!({}), &workbook.save_to_buffer().unwrap());
    assert!(first.says("can name the others: [\"Sheet3\"]"));
    assert_eq!(first.clean(), json!([{"n": 1}]));
}

#[test]
fn a_hidden_sheet_is_not_the_first_unless_it_was_begun() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    crate::fill(workbook.add_worksheet(), &json!([["code"], ["x"]]))
        .set_name("Lists")
        .unwrap()
        .set_hidden(true);
    crate::fill(workbook.add_worksheet(), &json!([["qty"], [5]]))
        .set_name("Shift")
        .unwrap()
        .set_active(true);
    let mut source = twoport_core::Source::from_bytes("a.xlsx", workbook.save_to_buffer().unwrap());
    let read = crate::read_source(json!({}), &source);
    assert!(read.says("only the sheet `Shift` was read") && read.says("Lists"));
    assert_eq!(read.clean(), json!([{"qty": 5}]));

    let detected = json!({"format": "xlsx", "sheets": [{"name": "Lists", "types": ["string"]}]});
    source.earlier = Some(twoport_core::Earlier { detected, may_widen: true });
    assert_eq!(crate::read_source(json!({}), &source).clean(), json!([{"code": "x"}]));
}

#[test]
fn a_header_on_each_page_is_no_record() {
    let rows = json!([["lot", "qty"], ["A", 1], [], ["lot", "qty"], ["B", 2]]);
    let read = crate::read(json!({}), &crate::xlsx(rows));
    assert_eq!((&read.report.details["repeatedHeaders"], read.report.counts.blank), (&json!(1), 1));
    assert_eq!(read.clean(), json!([{"lot": "A", "qty": 1}, {"lot": "B", "qty": 2}]));
}
