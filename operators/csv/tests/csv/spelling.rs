//! Numbers and dates as other countries and programs write them.

use std::num::NonZeroUsize;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use twoport_core::{Earlier, Source, conformance};

use crate::{Read, mistake, read, read_source, reader};

/// The column `x` of a file in which `other` stands beside each of `cells`.
fn column(options: Value, separator: &str, cells: &[&str], other: &str) -> (Value, Read) {
    let rows: String =
        cells.iter().map(|cell| format!("\"{cell}\"{separator}\"{other}\"\n")).collect();
    let read = read(options, format!("x{separator}other\n{rows}"));
    (read.rows.iter().map(|row| row["x"].clone()).collect(), read)
}

fn declared(data_type: &str) -> Value {
    json!({"column_data_types": [{"column_name": "x", "data_type": data_type}]})
}

#[test]
fn a_column_that_settles_its_spelling_reads_like_the_clean_one() {
    let cases: &[(&[&str], Value)] = &[
        (&["11,75", "-0,5", "3", "1,5E-03"], json!([11.75, -0.5, 3.0, 0.0015])),
        (&["1.200", "1.234,5"], json!([1200.0, 1234.5])),
        (&["1,200", "17.25"], json!([1200.0, 17.25])),
        (&["1,200", "0,125"], json!([1.2, 0.125])),
        (&["1,234,567", "1,200"], json!([1_234_567, 1200])),
        (&["1.234.567", "1.200"], json!([1_234_567, 1200])),
        (&["1\u{a0}200", "1 234 567"], json!([1200, 1_234_567])),
        (&["1'234.50", "−2", "(7.5)", "3.25-"], json!([1234.5, -2.0, -7.5, -3.25])),
        (&["１２．５", "1"], json!([12.5, 1.0])),
        (&["31/01/2026", "1/2/2026"], json!(["2026-01-31", "2026-02-01"])),
        (&["01/31/2026", "1/2/2026"], json!(["2026-01-31", "2026-01-02"])),
        (
            &["01.02.2026", "31.01.2026", "2026-03-04"],
            json!(["2026-02-01", "2026-01-31", "2026-03-04"]),
        ),
        (
            &["2026/1/2", "3 Feb 2026", "04-MAR-2026", "April 5, 2026"],
            json!(["2026-01-02", "2026-02-03", "2026-03-04", "2026-04-05"]),
        ),
        (
            &["1/13/2026 12:05 AM", "1/2/2026 1:05:09 pm"],
            json!(["2026-01-13T00:05:00", "2026-01-02T13:05:09"]),
        ),
        (&["13.01.2026 6:05:00,25"], json!(["2026-01-13T06:05:00.250"])),
    ];
    for (cells, expected) in cases {
        for separator in [",", ";", "\t"] {
            let (values, read) = column(json!({}), separator, cells, "a");
            assert_eq!((&values, read.report.messages), (expected, vec![]), "{cells:?}");
        }
    }
}

#[test]
fn what_only_looks_like_a_number_or_a_date_stays_as_it_is() {
    for cells in [
        &["1,5", "2.5"][..],
        &["1,5", "007"],
        &["01,5"],
        &["1,2,3"],
        &["1,23,456"],
        &["+49 170 123"],
        &["1.2.10", "1.3.11"],
        &["31/01/2026", "01/31/2026"],
        &["30/02/2026"],
        &["10-11-4711"],
        &["13/01/2026 25:00"],
        &["13/01/2026 10:00 CET"],
        &["0,1234567890123456789"],
    ] {
        assert_eq!(column(json!({}), ";", cells, "a").0, json!(cells));
    }
}

#[test]
fn what_the_file_does_not_settle_stays_text_and_the_option_is_named() {
    let cases: [(&[&str], _, _, _); 8] = [
        (&["1,200", "35"], "decimal", json!(","), json!([1.2, 35.0])),
        (&["1,200", "35"], "decimal", json!("."), json!([1200, 35])),
        (&["1.200", "35"], "decimal", json!(","), json!([1200, 35])),
        (&["01/02/2026"], "dayfirst", json!(true), json!(["2026-02-01"])),
        (&["01.02.2026"], "dayfirst", json!(false), json!(["2026-01-02"])),
        (&["31/01/26"], "date_format", json!("%d/%m/%y"), json!(["2026-01-31"])),
        (&["612 345 678"], "thousands", json!(" "), json!([612_345_678])),
        (&["192.168.100.200"], "thousands", json!("."), json!([192_168_100_200_u64])),
    ];
    for (cells, option, value, expected) in cases {
        let (values, read) = column(json!({}), ";", cells, "a");
        assert_eq!(values, json!(cells));
        assert!(read.report.messages[0].contains(&format!("`{option}`")), "{:?}", read.report);
        assert_eq!(column(json!({option: value}), ";", cells, "a").0, expected);
    }
}

#[test]
fn another_column_can_settle_it_unless_the_separator_speaks_against_it() {
    for (separator, cell, other, expected) in [
        (";", "1.200", "2,5", json!(1200)),
        (";", "1,200", "2,5", json!(1.2)),
        (",", "1,200", "2.5", json!(1200)),
        (";", "1,200", "1,234.5", json!(1200)),
        (";", "1,200", "2.1", json!("1,200")),
        (",", "1.200", "1,2", json!("1.200")),
        (",", "1,2", "2.5", json!("1,2")),
        (",", "01/02/2026", "13/02/2026 10:00", json!("2026-02-01")),
    ] {
        let (values, read) = column(json!({}), separator, &[cell], other);
        assert_eq!((&values[0], read.report.messages.len()), (&expected, 1), "{cell} {other}");
    }
}

#[test]
fn declared_columns_take_other_spellings_and_refuse_what_reads_two_ways() {
    for (data_type, cells, other, expected, advice) in [
        ("float", &["12,5", "1.200", "x"][..], "a", json!([12.5, 1200.0]), ""),
        ("float", &["1.200", "3"], "a", json!([3.0]), "`decimal`"),
        ("float", &["1.200", "3", "x"], "a", json!([3.0]), ""),
        ("float", &["1.200", "NaN"], "a", json!([1.2, "NaN"]), ""),
        ("decimal", &["1.200", "3"], "a", json!([3]), "`decimal`"),
        ("float", &["1.200", "3"], "2.5", json!([1.2, 3.0]), ""),
        ("float", &["1.200", "3", "0.125"], "a", json!([1.2, 3.0, 0.125]), ""),
        ("float", &["1,200", "3"], "a", json!([3.0]), "`decimal`"),
        ("float", &["1.200"], "1,234.5", json!([1.2]), ""),
        ("float", &["1.200", "3"], "2,5", json!([3.0]), "`decimal`"),
        ("float", &["2.5", "3.5", "4,5"], "a", json!([2.5, 3.5]), "`decimal`"),
        ("integer", &["1.200", "3"], "2,5", json!([1200, 3]), ""),
        ("decimal", &["1.234,50", "1.200"], "a", json!([1234.5, 1200.0]), ""),
        ("date", &["01/02/2026", "13/02/2026"], "a", json!(["2026-02-01", "2026-02-13"]), ""),
        ("date", &["01/02/2026"], "a", json!([]), "`dayfirst`"),
        ("date", &["13/02/26"], "a", json!([]), "`date_format`"),
        ("timestamp", &["13.02.2026 10:00 +01:00"], "a", json!(["2026-02-13T09:00:00Z"]), ""),
    ] {
        let (values, read) = column(declared(data_type), ";", cells, other);
        assert_eq!(values, expected, "{cells:?}");
        assert!(read.invalid.iter().all(|(_, each)| each.message.contains(advice)), "{read:?}");
    }
}

#[test]
fn declared_points_among_semicolons_are_not_taken_on_trust() {
    let (values, read) = column(declared("float"), ";", &["1.250", "2.500"], "a");
    assert_eq!(values, json!([1.25, 2.5]));
    assert!(read.report.messages.concat().contains("set `decimal`"));
    let mut options = declared("float");
    options["column_data_types"][0]["strict"] = true.into();
    assert_eq!(column(options.clone(), ";", &["1.250", "2.500"], "a").0, json!([]));
    assert_eq!(column(options.clone(), ",", &["1.250", "3"], "a").0, json!([1.25, 3.0]));
    for (mark, expected) in [(".", 1.25), (",", 1250.0)] {
        options["decimal"] = mark.into();
        assert_eq!(column(options.clone(), ";", &["1.250", "3"], "a").0, json!([expected, 3.0]));
    }
}

#[test]
fn the_last_row_settles_a_declared_point_among_semicolons() {
    for (first, last, expected) in [
        ("7", "1.250;a\n2.5", json!([1.25, 2.5])),
        ("7", "1.250;a\n2,5", json!([1250.0, 2.5])),
        ("7", "1.250;a\n3", json!([3.0])),
        ("", "1.250;a\n3", json!([3.0])),
    ] {
        let text = format!("x;y\n{}{last};a\n", format!("{first};some text\n").repeat(60_000));
        for threads in [1, 3] {
            let mut source = Source::from_bytes("large.csv", text.clone());
            source.threads = NonZeroUsize::new(threads).unwrap();
            let rows = read_source(declared("float"), &source).rows.split_off(60_000);
            assert_eq!(Value::from_iter(rows.iter().map(|row| row["x"].clone())), expected);
        }
    }
}

#[test]
fn a_date_format_comes_before_any_other_guess() {
    for (format, cell, expected) in [
        ("%Y%m%d", "20260131", json!("2026-01-31")),
        ("%Y%m%d", "123456", json!(123_456)),
        ("%Y%m%d%H%M%S", "20260131134500", json!("2026-01-31T13:45:00")),
        ("%Y-%d-%m", "2026-01-02", json!("2026-02-01")),
        ("%d.%m.%y %H:%M:%S.%f", "01.02.26 10:00:00.25", json!("2026-02-01T10:00:00.250")),
        ("%d/%m/%Y", "01/02/2026 10:00", json!("2026-02-01T10:00:00")),
        ("%d/%m/%Y", "2026-01-02", json!("2026-01-02")),
    ] {
        assert_eq!(column(json!({"date_format": format}), ",", &[cell], "a").0[0], expected);
    }
    let mut options = declared("date");
    options["date_format"] = "%Y%m%d".into();
    assert_eq!(column(options, ",", &["20260131", "2026"], "a").0, json!(["2026-01-31"]));
    for format in ["dd/mm/yyyy", "%d/%m", "%Y-%m-%d %I:%M", "%Q", "%F %T %Z"] {
        assert!(mistake(json!({"date_format": format})).starts_with("date_format: must be"));
    }
    assert!(mistake(json!({"decimal": ",", "thousands": ","})).contains("decimal mark too"));
}

#[test]
fn the_last_row_of_a_large_file_can_settle_or_undo_a_spelling() {
    let rows = "7;1.200;01/02/2026;01/01/2026;2,5\n".repeat(60_000);
    let text = format!("late;points;day;x;undone\n{rows}7,5;1.200;13/02/2026;01/13/2026;n/a\n");
    for threads in [1, 3] {
        let mut source = Source::from_bytes("large.csv", text.clone());
        source.threads = NonZeroUsize::new(threads).unwrap();
        let read = read_source(declared("date"), &source);
        let first = json!({"late": 7.0, "points": 1200, "day": "2026-02-01", "x": "2026-01-01", "undone": "2,5"});
        assert_eq!((&read.rows[0], read.rows.len()), (&first, 60_001));
        assert_eq!(read.rows[60_000]["x"], "2026-01-13");
    }
}

#[test]
fn a_file_resumes_as_it_began() {
    let resume = |options, text: &[u8], detected: Value, may_widen| {
        let mut source = Source::from_bytes("a.csv", text);
        source.earlier = Some(Earlier { detected, may_widen });
        read_source(options, &source)
    };
    // As version 0.1.0 stored it, which knew neither spellings nor guessed encodings.
    let stored =
        json!({"encoding": "UTF-8", "separator": ";", "types": ["float", "string", "string"]});
    for may_widen in [false, true] {
        let text = b"x; y; z\n1;2,5; a\n1,5;2,5; b\n2;2,5;\xe9\n";
        let read = resume(declared("float"), text, stored.clone(), may_widen);
        assert_eq!(read.rows, [json!({"x": 1.0, "y": "2,5", "z": " a"})]);
    }

    let began = read(json!({}), "n;day\n1;01/01/2026\n").report.detected.unwrap();
    let grown = resume(json!({}), b"n;day\n1;01/01/2026\n2,5;13/01/2026\n", began, true);
    assert_eq!(grown.rows[1], json!({"n": 2.5, "day": "2026-01-13"}));
    conformance::check(reader(json!({})), b"n;day;\xb5m\n1.200;1.2.2026;1\n2,5;13.2.2026;2\n");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_value_is_read_right_or_left_as_it_was_written(
        rows in prop::collection::vec((0..3_000_000_u32, 0..1000_u32, 1..=28_u32, 1..=12_u32), 1..4),
        (decimal, thousands) in prop::sample::select(vec![(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u{a0}")]),
        (places, day_first) in (1..=3_usize, any::<bool>()),
    ) {
        let written = |&(whole, fraction, day, month): &(u32, u32, u32, u32)| {
            let (whole, fraction) = ((whole >> (fraction % 20)).to_string(), &format!("{fraction:03}")[..places]);
            let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
            let (first, second) = if day_first { (day, month) } else { (month, day) };
            let cells = [format!("{}{decimal}{fraction}", groups.join(thousands)), format!("{first}/{second}/2026")];
            (cells, [json!(format!("{whole}.{fraction}").parse::<f64>().unwrap()), json!(format!("2026-{month:02}-{day:02}"))])
        };
        let rows: Vec<_> = rows.iter().map(written).collect();
        let text: String = rows.iter().map(|(cells, _)| cells.join(";") + "\n").collect();
        let read = read(json!({}), format!("n;day\n{text}"));
        prop_assert_eq!(read.rows.len(), rows.len());
        for (row, (cells, values)) in read.rows.iter().zip(&rows) {
            for (index, name) in ["n", "day"].into_iter().enumerate() {
                let is_told = read.report.messages.iter().any(|message| message.contains(&format!("`{name}` stays text")));
                prop_assert_eq!(&row[name], &if is_told { json!(cells[index]) } else { values[index].clone() });
            }
        }
    }
}

#[test]
fn points_before_three_digits_are_in_doubt_among_numbers_without_any() {
    for (separator, other) in [("\t", "A"), ("|", "1,50 €"), (";", "1.1")] {
        for cells in [["1.200", "950", "12.500"], ["950", "1.200", "12.500"]] {
            let (found, read) = column(json!({}), separator, &cells, other);
            assert_eq!(found, json!(cells), "{separator}");
            assert!(read.report.messages.concat().contains("set `decimal`"));
        }
    }
    assert_eq!(column(json!({}), "\t", &["1.200", "950.000"], "A").0, json!([1.2, 950.0]));
    assert_eq!(column(json!({}), ",", &["1.200", "950"], "A").0, json!([1.2, 950.0]));
}
