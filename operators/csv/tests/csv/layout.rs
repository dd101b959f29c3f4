//! Headers, separators, encodings and the options that describe them.

use serde_json::{Value, json};

use crate::{mistake, read};

fn presses() -> Value {
    json!([{"press": "Pé", "bar": 6.5}, {"press": "P2", "bar": 7.25}])
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    for text in [
        "press,bar\nPé,6.5\nP2,7.25",
        "\u{feff}press,bar\r\nPé,6.5\r\nP2,7.25\r\n",
        "press,bar\rPé,6.5\rP2,7.25\r",
        "press,bar\r\r\nPé,6.5\r\r\nP2,7.25\r\r\n",
        "press;bar\nPé;6.5\nP2;7.25\n",
        "press\tbar\nPé\t6.5\nP2\t7.25\n",
        "\"press\"|\"bar\"\n\"Pé\"|\"6.5\"\n\"P2\"|\"7.25\"\n",
        "sep=^\npress^bar\nPé^6.5\nP2^7.25\n",
        "\n\npress, bar\n,\nPé, 6.5\n  \n\"\",\"\"\nP2, 7.25\n\n",
        "press,bar,\nPé,6.5,\nP2,7.25,\n",
        "press,bar,,\nPé,6.5\nP2,7.25,,\n",
        "press,bar\nPé,6.5,\nP2,7.25,\n",
        "press;bar\nPé;6,5\nP2;7,25\n",
        "Shift report\npress,bar\nPé,6.5\nP2,7.25\n",
        "Shift report, March;\n;\npress;bar\nPé;6.5\nP2;7.25\n",
        "\"Oven 4 shift log\nNight\npress,bar\nPé,6.5\nP2,7.25\n",
    ] {
        assert_eq!(read(json!({}), text).clean(), presses(), "{text:?}");
    }
}

#[test]
fn a_line_of_group_names_and_spaces_after_separators_are_no_data() {
    for text in [
        "Part,,Measured,\nid,name,kg,mm\n1,a b,2,3\n",
        "Export,line 4,Monday,March,2026\nid,name,kg,mm\n1,a b,2,3\n",
        "id, name, kg, mm\n1, a b, 2, 3\n",
    ] {
        assert_eq!(
            read(json!({}), text).clean(),
            json!([{"id": 1, "name": "a b", "kg": 2, "mm": 3}])
        );
    }
}

#[test]
fn options_describe_the_rest() {
    let cases: [(Value, &[u8]); 9] = [
        (json!({"file_encoding": "latin_1"}), b"press,bar\nP\xe9,6.5\nP2,7.25\n"),
        (json!({"separator": "¦"}), "press¦bar\n\"Pé\"¦6.5\nP2¦7.25\n".as_bytes()),
        (json!({"separator": ", "}), "press, bar\nPé, \"6.5\"\nP2, 7.25\n".as_bytes()),
        (json!({"separator": "tab", "quote": "'"}), "press\tbar\n'Pé'\t6.5\nP2\t7.25\n".as_bytes()),
        (json!({"escape": "\\"}), "press,bar\nP\\é,6.5\n\"P\\2\",7.25\n".as_bytes()),
        (json!({"skip_rows": 2}), "\"open\n\npress,bar\nPé,6.5\nP2,7.25\n".as_bytes()),
        (
            json!({"skip_rows": 1, "header_row_number": 1}),
            "a\n\nb,c\npress,bar\nPé,6.5\nP2,7.25\n".as_bytes(),
        ),
        (json!({"column_names": ["press", "bar"]}), "Pé;6.5\nP2;7.25\n".as_bytes()),
        (
            json!({"column_names": ["press", "bar"], "skip_rows": 1}),
            "x,y\nPé,6.5\nP2,7.25\n".as_bytes(),
        ),
    ];
    for (options, text) in cases {
        assert_eq!(read(options.clone(), text).clean(), presses(), "{options}");
    }
    assert_eq!(
        read(json!({"quote": ""}), "a,b\n\"x,y\"\n").clean(),
        json!([{"a": "\"x", "b": "y\""}])
    );
    assert_eq!(
        read(json!({"infer_types": false}), "a,b\n1,\n").clean(),
        json!([{"a": "1", "b": null}])
    );
}

#[test]
fn detection_takes_no_header_for_a_title_and_no_text_for_a_separator() {
    assert_eq!(read(json!({}), "a;b\n1,5;2,5\n").clean(), json!([{"a": 1.5, "b": 2.5}]));
    assert_eq!(
        read(json!({}), "id,tags\nx,a;b\ny,c;d\n").rows[0],
        json!({"id": "x", "tags": "a;b"})
    );
    assert_eq!(
        read(json!({}), "a,b,\n1,2,x\n").clean(),
        json!([{"a": 1, "b": 2, "Unnamed: 2": "x"}])
    );
    for text in [
        "volts\n1,5\n2,5\n3,5\n",
        "a,b\nx,1,2,3\ny,4,5,6\nz,7,8,9\n",
        "name\nAl\nDoe, Jo\nBo\n",
        "HDR\nMOC,491701,60\nMTC,491703,61\nMOC,491705,62\n",
        "time,event\n2026-03-02T06:00:00,stop,jam,left\n2026-03-02T06:01:00,go,ok,left\n2026-03-02T06:02:00,go,ok,left\n",
        "cell,\nA,north\nB,south\nC,east\n",
        "recipients\na@x.de;b@x.de\nc@x.de;d@x.de\ne@x.de;f@x.de\n",
        "msisdn,cell\n491700,C0\nmsisdn,cell,dur,cause\n491701,C1,60,ok\n",
    ] {
        let read = read(json!({}), text);
        assert_eq!(read.rows.len() + read.invalid.len(), 3, "{text:?}");
    }
}

#[test]
fn many_narrow_rows_are_no_title() {
    let read = read(
        json!({}),
        format!("alarm text\n{}Link down;A\nLink up;A\n", "Fan failed\n".repeat(90)),
    );
    assert_eq!(read.rows.len() + read.invalid.len(), 92);
}

#[test]
fn a_comma_wins_a_tie_unless_its_commas_read_as_text() {
    let european = read(json!({}), "Serial;Bore, mm;Force, kN\nA0;12,00;182,5\n").clean();
    assert_eq!(european, json!([{"Serial": "A0", "Bore, mm": 12.0, "Force, kN": 182.5}]));
    assert_eq!(read(json!({}), "name, first\tage\nSmith, John\t4\n").rows[0]["age"], 4);
    assert_eq!(read(json!({"column_names": ["a", "b"]}), "1,5;2\n2,5;3\n").rows[0]["b"], 2);
    assert_eq!(read(json!({}), "a,b;c\n1,2;3\n").clean(), json!([{"a": 1, "b;c": "2;3"}]));
}

#[test]
fn a_title_and_a_header_without_rows_are_no_record() {
    for text in ["Press 1 log\ntime;force\n", "Press 1 log\ntime,force\n"] {
        assert_eq!(read(json!({}), text).clean(), json!([]));
    }
}

#[test]
fn a_point_that_may_be_a_thousands_mark_is_not_guessed() {
    for (text, expected) in [
        ("qty;x\n1.200;a\n5;b\n", json!("1.200")),
        ("qty\tx\n1.200\ta\n5.000\tb\n", json!(1.2)),
        ("qty,x\n1.200,a\n5,b\n", json!(1.2)),
        ("qty;x\n1.200;a\n3.100;a\n0.125;b\n", json!(1.2)),
        ("qty;x\n1.200;2.5\n5.000;3\n", json!(1.2)),
        ("qty\tx\n1.200\tn/a\n5\t2,50\n", json!("1.200")),
        ("qty;x\n1.200;a\nNaN;b\n", json!("1.200")),
        ("qty;x\n1;a\nNaN;b\n", json!(1.0)),
        ("qty;firmware;x\n1.200;2.1;1,50\n5;2.3;2,50\n", json!("1.200")),
        ("qty,x\n1.200,\"1,50\"\n5,\"2,50\"\n", json!("1.200")),
    ] {
        let read = read(json!({}), text);
        assert_eq!(
            (&read.rows[0]["qty"], read.report.messages.len()),
            (&expected, usize::from(expected.is_string())),
            "{text:?}"
        );
    }
}

#[test]
fn what_was_detected_and_passed_over_is_reported() {
    let report = read(json!({}), "Shift report\n\npress;bar\nP1;6.5\n;\n\nP2;7\n").report;
    let detected = json!({"encoding": "UTF-8", "encodingIsGuessed": true, "separator": ";", "titles": ["Shift report"], "headerMayRepeat": true, "types": ["string", "float"]});
    assert_eq!(
        (report.detected, report.counts.blank, report.messages.len()),
        (Some(detected), 2, 1)
    );
}

#[test]
fn files_without_a_table_say_why() {
    let failure =
        |options, text: &[u8]| read(options, text).failure.map(|failure| failure.code.into_owned());
    assert_eq!(failure(json!({}), b"").as_deref(), Some("empty"));
    assert_eq!(failure(json!({}), b"\xef\xbb\xbf\r\n \n").as_deref(), Some("empty"));
    assert!(read(json!({"skip_empty_files": true}), "").report.skipped);
    assert_eq!(failure(json!({}), b"a,b"), None);
    assert_eq!(
        failure(json!({"skip_rows": 5, "skip_empty_files": true}), b"a,b\n1,2\n").as_deref(),
        Some("header")
    );
    let unmarked_utf16 = read(json!({}), b"a\0,\0b\0\n\0x\0,\0y\0\n\0").failure.unwrap();
    assert!(unmarked_utf16.message.contains("file_encoding"), "{unmarked_utf16}");
    assert_eq!(
        failure(json!({}), "x,".repeat(20_000).as_bytes()).as_deref(),
        Some("too_many_columns")
    );
}

#[test]
fn mistaken_options_are_refused_before_any_file() {
    for (options, expected) in [
        (
            json!({"separator": "    "}),
            "separator: several spaces are no separator; for a tab, write \"\\t\"",
        ),
        (json!({"separator": "\""}), "separator: cannot hold"),
        (json!({"separator": "semi"}), "separator: must be the characters themselves"),
        (
            json!({"column_data_types": vec![json!({"column_name": "a", "data_type": "date"}); 2]}),
            "`a` is declared twice",
        ),
        (
            json!({"column_data_types": [{"column_name": "a", "data_type": "decimal", "scale": 50}]}),
            "above 38",
        ),
        (json!({"quote": "ab"}), "quote: must be one ASCII character"),
        (json!({"file_encoding": "klingon"}), "file_encoding: unknown encoding"),
        (json!({"seperator": ";"}), "did you mean `separator`?"),
        (
            json!({"column_data_types": [{"column_name": "a", "data_type": "int"}]}),
            "did you mean `integer`?",
        ),
        (
            json!({"column_names": ["a"], "column_data_types": [{"column_name": "b", "data_type": "date"}]}),
            "names `b`",
        ),
    ] {
        let error = mistake(options);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn labelled_lines_and_a_title_above_years_are_no_records() {
    let table = "Serial;Value;Ok\nA1;1,5;y\nA2;2,5;n\n";
    for above in [
        "Report;Line 3;\nDate;02.03.2026;\n;;\n",
        "Machine:;Press 3\nOperator:;Bob\nDate:;02.03.2026\n\n",
    ] {
        assert_eq!(
            read(json!({}), above.to_owned() + table).clean(),
            read(json!({}), table).clean(),
            "{above}"
        );
    }
    for table in ["Region,2024,2025,2026\nN,1,2,3\nS,4,5,6\n", "Part,1,2,3\nA,1.5,2,3\nB,4,5,6\n"] {
        for above in ["Sales by year,,,\n", "Sales\n"] {
            assert_eq!(
                read(json!({}), above.to_owned() + table).clean(),
                read(json!({}), table).clean(),
                "{above}"
            );
        }
    }
    let doubtful = read(json!({}), "Bores,,,\nPart,1,2,3\nA,1.5,2,3\n");
    assert_eq!(doubtful.rows.len(), 2);
    assert!(doubtful.report.messages.concat().contains("if it is a title"));
}

#[test]
fn a_file_without_a_header_is_pointed_out_and_can_be_read() {
    let text = "1,2.5\n2,3.5\n";
    assert!(read(json!({}), text).report.messages.concat().contains("`header` to false"));
    assert_eq!(
        read(json!({"header": false}), text).clean(),
        json!([{"column0": 1, "column1": 2.5}, {"column0": 2, "column1": 3.5}])
    );
}

#[test]
fn a_space_before_a_quote_and_a_last_ctrl_z_change_nothing() {
    let clean = read(json!({}), "a,b,c\n1,\"x, y\",3\n2,z,4\n").clean();
    for text in [
        "a, b, c\n1, \"x, y\", 3\n2, \"z\", 4\n",
        "\"a\"; \"b\"; \"c\"\n1; \"x, y\"; 3\n2; z; 4\n",
        "a,b,c\r\n1,\"x, y\",3\r\n2,z,4\r\n\x1a",
    ] {
        assert_eq!(read(json!({}), text).clean(), clean, "{text}");
    }
    assert_eq!(
        read(json!({}), "a, b\n1,\"x, \"\"y\"\"\"\n").clean(),
        json!([{"a": 1, "b": "x, \"y\""}])
    );
}

#[test]
fn a_first_row_that_is_like_the_others_gets_a_message() {
    let is_doubted =
        |text| read(json!({}), text).report.messages.concat().contains("`header` to false");
    assert!(is_doubted("2026-03-02,40,ok\n2026-03-03,41,ok\n") && is_doubted("A17,40\nB2,41\n"));
    assert!(!is_doubted("lot,qty,1st pass\nA,1,2\n") && !is_doubted("land,2025,2026\nA,1,2\n"));
}

#[test]
fn a_space_after_every_separator_is_dropped_without_a_header_too() {
    let cells = |text| read(json!({"column_names": ["a", "b"]}), text).clean()[0]["b"].clone();
    assert_eq!([cells("SMS, 001\nMMS, 002\n"), cells("SMS, 001\nMMS,002\n")], ["001", " 001"]);
}

#[test]
fn files_that_were_joined_read_as_one() {
    let clean = read(json!({}), "lot,qty\nA,1\nB,2\nC,3\n").clean();
    for joined in [
        "lot,qty\nA,1\nlot,qty\nB,2\nlot,qty\nC,3\n",
        "lot,qty\nlot,qty\nA,1\nB,2\nC,3\nlot,qty",
        "\u{feff}lot,qty\r\nA,1\r\n\u{feff}lot,qty\r\nB,2\r\n\u{feff}lot,qty\r\nC,3\r\n",
    ] {
        let read = read(json!({}), joined);
        assert_eq!(
            (&read.report.details["repeatedHeaders"], read.report.messages.len()),
            (&json!(2), 1)
        );
        assert_eq!(read.clean(), clean);
    }
    // Such a row may well be a record.
    let text = read(json!({}), "PASS,ok\nFAIL,bent\nPASS,ok\nFAIL,torn\nFAIL,wet\nPASS,ok\n");
    assert!(text.rows.len() == 5 && text.report.messages[0].contains("just like the header: 2"));
    assert_eq!(read(json!({}), "state\nok\nstate\n").rows.len(), 2);
    assert_eq!(read(json!({}), "A,B,1\nC,D,2\nA,B,1\n").rows.len(), 2);
}

#[test]
fn a_file_that_was_begun_with_its_repeated_headers_goes_on_so() {
    let mut source = twoport_core::Source::from_bytes("a.csv", "lot,qty\nA,1\nlot,qty\n");
    let detected = json!({"encoding": "UTF-8", "separator": ",", "types": ["string", "string"]});
    source.earlier = Some(twoport_core::Earlier { detected, may_widen: false });
    assert_eq!(
        crate::read_source(json!({}), &source).clean()[1],
        json!({"lot": "lot", "qty": "qty"})
    );
}
