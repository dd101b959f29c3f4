//! The four formats, and workbooks as other programs write them.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use twoport_core::conformance;
use zip::write::SimpleFileOptions;

use crate::{read, reader, xlsx};

/// Not compressed, so that a test can damage one digit.
fn zip(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in parts {
        archive.start_file(name, options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn relationship(kind: &str, target: &str) -> String {
    let kind =
        format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
    format!(
        r#"<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>"#
    )
}

pub fn handmade_xlsx(from_1904: bool, rows: &str) -> Vec<u8> {
    xlsx_of(from_1904, "<t/>", rows)
}

/// Style 1 is a date and time, and shared string 1 is `string`. The sheet claims to be one cell large.
pub fn xlsx_of(from_1904: bool, string: &str, rows: &str) -> Vec<u8> {
    let workbook = format!(
        r#"<workbook xmlns:r="r"><workbookPr date1904="{from_1904}"/><sheets><sheet name="S" sheetId="1" r:id="r1"/></sheets></workbook>"#
    );
    let sheet = format!(
        r#"<worksheet><dimension ref="A1"/><sheetData><row><c r="A1" t="s"><v>0</v></c></row>{rows}</sheetData></worksheet>"#
    );
    zip(&[
        ("_rels/.rels", relationship("officeDocument", "xl/workbook.xml").as_bytes()),
        ("xl/_rels/workbook.xml.rels", relationship("worksheet", "worksheets/s.xml").as_bytes()),
        ("xl/workbook.xml", workbook.as_bytes()),
        (
            "xl/styles.xml",
            br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#,
        ),
        (
            "xl/sharedStrings.xml",
            format!("<sst><si><t>x</t></si><si>{string}</si></sst>").as_bytes(),
        ),
        ("xl/worksheets/s.xml", sheet.as_bytes()),
    ])
}

fn shifts() -> Value {
    json!([
        {"lot": "00417", "qty": 5, "kg": 2.5, "ok": true, "day": "2026-01-31", "at": "2026-01-31T07:00:00", "clock": "07:30:00"},
        {"lot": "12", "qty": -3, "kg": 4.0, "ok": false, "day": "2026-02-01", "at": "2026-02-01T00:00:00", "clock": "23:59:59"},
    ])
}

fn ods() -> Vec<u8> {
    let text = |text: &str| {
        format!(
            r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#
        )
    };
    let row = |cells: [&str; 7]| {
        let keys = ["value", "value", "boolean-value", "date-value", "date-value", "time-value"];
        let typed = keys
            .iter()
            .zip(&cells[1..])
            .map(|(key, value)| format!(r#"<table:table-cell office:{key}="{value}"/>"#));
        text(cells[0]) + &typed.collect::<String>()
    };
    let rows = [
        ["lot", "qty", "kg", "ok", "day", "at", "clock"].map(text).concat(),
        row(["00417", "5", "2.5", "true", "2026-01-31", "2026-01-31T07:00:00", "PT07H30M00S"]),
        row(["12", "-3", "4", "false", "2026-02-01", "2026-02-01", "PT23H59M59S"]),
    ];
    ods_of(&rows.map(|cells| format!("<table:table-row>{cells}</table:table-row>")).concat())
}

fn ods_of(rows: &str) -> Vec<u8> {
    let hiding = r#"<style:style style:name="ta2"><style:table-properties table:display="false"/></style:style>"#;
    let hidden = r#"<table:table table:name="Lists" table:style-name="ta2"><table:table-row><table:table-cell office:value="1"/></table:table-row></table:table>"#;
    let content = format!(
        r#"{hiding}<office:spreadsheet>{hidden}<table:table table:name="Shifts">{rows}</table:table></office:spreadsheet>"#
    );
    zip(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", b"<manifest:manifest/>"),
        ("content.xml", content.as_bytes()),
    ])
}

/// By the record numbers of MS-XLSB.
fn xlsb() -> Vec<u8> {
    let record = |kind: u16, body: &[u8]| {
        let kind =
            if kind < 0x80 { vec![kind as u8] } else { vec![kind as u8 | 0x80, (kind >> 7) as u8] };
        [&kind[..], &[body.len() as u8], body].concat()
    };
    let wide = |text: &str| {
        let units = text.encode_utf16().flat_map(u16::to_le_bytes);
        (text.len() as u32).to_le_bytes().into_iter().chain(units).collect::<Vec<_>>()
    };
    let row = |number: u32| record(0, &[&number.to_le_bytes()[..], &[0; 13]].concat());
    let cell = |kind, column: u32, value: &[u8]| {
        record(kind, &[&column.to_le_bytes()[..], &[0; 4], value].concat())
    };
    let workbook = [
        record(0x9c, &[&[0; 8][..], &wide("r1"), &wide("S")].concat()),
        record(0x90, &[]),
        record(0x9d, &[]),
        record(0x84, &[]),
    ];
    let sheet = [
        [record(0x81, &[]), record(0x94, &[0; 16]), record(0x91, &[])].concat(),
        [row(0), cell(6, 0, &wide("lot")), cell(6, 1, &wide("kg")), cell(6, 2, &wide("ok"))]
            .concat(),
        [row(1), cell(6, 0, &wide("00417")), cell(5, 1, &2.5_f64.to_le_bytes()), cell(4, 2, &[1])]
            .concat(),
        [row(1_000_000), cell(6, 0, &wide("12")), cell(3, 1, &[7]), record(0x92, &[])].concat(),
    ];
    zip(&[
        ("xl/_rels/workbook.bin.rels", relationship("worksheet", "worksheets/s.bin").as_bytes()),
        ("xl/workbook.bin", &workbook.concat()),
        ("xl/worksheets/s.bin", &sheet.concat()),
    ])
}

#[test]
fn each_format_is_known_by_its_bytes_and_conforms() {
    let binary =
        json!([{"lot": "00417", "kg": 2.5, "ok": true}, {"lot": "12", "kg": null, "ok": null}]);
    for (format, bytes, expected) in [
        ("xls", include_bytes!("../shifts.xls").to_vec(), shifts()),
        ("ods", ods(), shifts()),
        ("xlsb", xlsb(), binary),
        ("xlsx", xlsx(json!([["a"], [1]])), json!([{"a": 1}])),
    ] {
        let read = read(json!({}), &bytes);
        assert_eq!(
            read.report.detected.as_ref().map(|detected| &detected["format"]),
            Some(&json!(format)),
            "{read:?}"
        );
        assert_eq!(read.clean(), expected, "{format}");
        conformance::check(reader(json!({})), &bytes);
    }
}

#[test]
fn a_wrong_dimension_and_a_shared_string_without_an_index_mislead_nothing() {
    let bytes = handmade_xlsx(
        false,
        r#"<row><c t="s"/><c><v>1</v></c></row><row><c t="s"><v/></c><c><v>2</v></c></row>"#,
    );
    assert_eq!(
        read(json!({}), &bytes).clean(),
        json!([{"x": null, "Unnamed: 1": 1}, {"x": null, "Unnamed: 1": 2}])
    );
}

#[test]
fn xls_texts_run_on_from_record_to_record() {
    let record = |kind: u16, body: &[u8]| {
        [&kind.to_le_bytes(), &(body.len() as u16).to_le_bytes(), body].concat()
    };
    let (begin, end) = (record(0x809, b"\0\x06\x05\0"), record(0x0a, b""));
    // The second text has a run of formatting and two phonetic bytes, and goes on in wide characters.
    let texts = [
        record(0xfc, b"\x03\0\0\0\x03\0\0\0\x01\0\0a\x03\0\x0c\x01\0\x02\0\0\0b"),
        record(0x3c, b"\x01\x29\x6ec\0rrr"),
        record(0x3c, b"rpp"),
        record(0x3c, b"\x01\0\0d"),
    ]
    .concat();
    let start = (begin.len() + texts.len() + 13 + end.len()) as u8;
    let sheet = record(0x85, &[start, 0, 0, 0, 0, 0, 1, 0, b'S']);
    let cell = |row| record(0xfd, &[row, 0, 0, 0, 0, 0, row, 0, 0, 0]);
    // What a chart within the sheet holds is no cell.
    let chart = [&begin[..], &cell(9), &end].concat();
    let cells = [cell(0), cell(1), chart, cell(2)].concat();
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    let stream = [&begin[..], &texts, &sheet, &end, &begin, &cells, &end].concat();
    file.create_stream("Workbook").unwrap().write_all(&stream).unwrap();
    let rows = read(json!({}), file.into_inner().get_ref()).clean();
    assert_eq!(rows, json!([{"a": "b温c"}, {"a": "d"}]));
}

#[test]
fn an_xls_cell_whose_text_is_not_there_fails_the_file() {
    let mut bytes = include_bytes!("../shifts.xls").to_vec();
    // The kind and length of such a cell's record, then its row, column, style and the text's number.
    let at = bytes.windows(4).rposition(|four| four == b"\xfd\0\x0a\0").unwrap();
    bytes[at + 10] = 99;
    assert!(read(json!({}), &bytes).says("a text that is not there"));
}

#[test]
fn a_damaged_digit_fails_the_file() {
    let mut bytes = handmade_xlsx(false, "<row><c><v>4711</v></c></row>");
    let at = bytes.windows(4).position(|four| four == b"4711").unwrap();
    bytes[at] = b'5';
    let read = read(json!({}), &bytes);
    assert_eq!((&*read.failure.unwrap().code, read.rows.len()), ("damaged", 0));
}

#[test]
fn what_cannot_be_read_says_why() {
    let backwards = handmade_xlsx(
        false,
        r#"<row><c r="A3"><v>1</v></c></row><row><c r="A2"><v>1</v></c></row>"#,
    );
    for (options, bytes, code, words) in [
        (json!({}), b"a,b\n1,2\n".to_vec(), "format", "`csv`"),
        (json!({}), b"<html><table>".to_vec(), "format", "HTML"),
        (json!({}), zip(&[("a.csv", b"a\n")]), "format", "archive"),
        (json!({}), Vec::new(), "empty", "skip_empty_files"),
        (json!({}), backwards, "damaged", "row 2"),
        (
            json!({"max_unpacked_size": 1000}),
            xlsx(json!([["a"]])),
            "expansion",
            "max_unpacked_size",
        ),
        // One shared string, in many cells.
        (
            json!({"max_unpacked_size": 500_000}),
            xlsx(json!(vec![["x".repeat(30_000)]; 50])),
            "expansion",
            "max_unpacked_size",
        ),
    ] {
        let read = read(options, &bytes);
        assert!(read.says(words) && read.failure.as_ref().unwrap().code == code, "{read:?}");
    }
}

#[test]
fn ods_runs_and_paragraphs_are_spelt_out_and_a_far_cell_costs_nothing() {
    let rows = r#"
        <table:table-row table:number-rows-repeated="2">
          <table:table-cell table:number-columns-repeated="2" office:value="1"><text:p>1,00</text:p></table:table-cell>
        </table:table-row>
        <table:table-row table:number-rows-repeated="1048570"><table:table-cell table:number-columns-repeated="16384"/></table:table-row>
        <table:table-row>
          <table:table-cell office:string-value="" calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>
          <table:covered-table-cell table:number-columns-repeated="16382"/>
          <table:table-cell office:value-type="string">
            <office:annotation><text:p>a remark</text:p></office:annotation>
            <text:p>a<text:s text:c="2"/><text:span>&amp;</text:span></text:p>
            <text:p>&#233;</text:p>
          </table:table-cell>
        </table:table-row>"#;
    let far = read(json!({}), &ods_of(rows));
    assert_eq!(
        (&far.report.details["errorCells"], far.report.counts.blank),
        (&json!(1), 1_048_570)
    );
    assert_eq!(
        far.clean(),
        json!([{"1": 1, "1.1": 1, "Unnamed: 16383": null}, {"1": null, "1.1": null, "Unnamed: 16383": "a  &\né"}])
    );

    let endless = r#"<table:table-row table:number-rows-repeated="4000000000"><table:table-cell office:value="1"/></table:table-row>"#;
    assert_eq!(
        read(json!({"max_unpacked_size": 1 << 20}), &ods_of(endless)).failure.unwrap().code,
        "expansion"
    );
}
