//! A hostile file for each limit of `docs/limits.md`, read under a cap on memory and processor time.

use std::fs;
use std::io::{Cursor, Write};
use std::process::Command;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::data_type::FixedLenByteArrayType;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::{Value, json};

use crate::support::gzip;
use crate::support::{Copy, Ended, Site, repository, twoport};

const MIB: usize = 1 << 20;
const CAPS: [&str; 3] = ["--data=335544320", "--cpu=30", "--core=0"];

/// `twoport read` on the file `name`, which has `bytes`, with `options` as its configuration.
fn read(site: &Site, name: &str, bytes: impl AsRef<[u8]>, options: Value) -> Ended {
    site.write(name, bytes);
    site.write("parser.json", options.to_string());
    let mut command = Command::new("prlimit");
    command.current_dir(site.path("")).args(CAPS).arg(twoport().get_program());
    command.args(["read", name, "--config", "parser.json", "--threads", "2", "--format", "none"]);
    Copy::start(command.args(["--metrics", "metrics", "--invalid", "invalid"])).end()
}

fn first_line(site: &Site, name: &str) -> Value {
    let text = fs::read_to_string(site.path(name)).unwrap();
    serde_json::from_str(text.lines().next().unwrap_or("null")).unwrap()
}

#[track_caller]
fn fails_with(options: Value, name: &str, bytes: impl AsRef<[u8]>, code: &str, words: &str) {
    let site = Site::folder();
    read(&site, name, bytes, options).with_code(1).saying(words);
    assert_eq!(first_line(&site, "metrics")["error"]["code"], code);
}

/// The file fails with `code`, and a message that has `words`.
#[track_caller]
fn fails(name: &str, bytes: impl AsRef<[u8]>, code: &str, words: &str) {
    fails_with(json!({}), name, bytes, code, words);
}

/// One record is invalid with `code`, and the one after it arrives.
#[track_caller]
fn rejects(site: &Site, options: Value, bytes: impl AsRef<[u8]>, code: &str) {
    read(site, "file", bytes, options).with_code(1);
    let metrics = first_line(site, "metrics");
    assert_eq!(
        json!([first_line(site, "invalid")["code"], metrics["invalid"], metrics["parsed"]]),
        json!([code, 1, 1])
    );
}

#[track_caller]
fn is_a_mistake(site: &Site, options: Value, words: &str) {
    read(site, "file", "x", options).with_code(2).saying(words);
}

fn numbered(count: usize, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect()
}

#[test]
fn text() {
    let (site, long) = (Site::folder(), "x".repeat(9 * MIB));
    let (csv, tabular) = (json!({"parser_type": "csv"}), json!({"parser_type": "tabular"}));
    rejects(&site, csv.clone(), format!("a,b\n{long},1\n2,3\n"), "too_large");
    rejects(&site, csv.clone(), format!("a,b\n{}\n2,3\n", "1,".repeat(3 * MIB)), "field_count");
    rejects(&site, csv, format!("a,b\n1,\"x\n{}2,3\n", "\n".repeat(9 * MIB)), "unclosed_quote");
    rejects(&site, json!({"parser_type": "lines"}), format!("{long}\nx\n"), "too_large");
    rejects(&site, tabular.clone(), format!("a,b\n{long},1\n"), "too_large");
    fails("a.csv", "a,".repeat(3 * MIB), "too_many_columns", "16384");
    fails_with(tabular, "a.csv", "a,".repeat(3 * MIB), "too_many_columns", "16384");
}

#[test]
fn ber() {
    let (site, options) = (Site::folder(), json!({"parser_type": "asn1", "grammar": "g.asn"}));
    site.write("g.asn", "R ::= [APPLICATION 1] SEQUENCE { n [0] INTEGER, ... }");
    let good = b"\x61\x03\x80\x01\x01";
    let long = [&b"\x61\x83\x90\0\x08\x80\x01\x01\x81\x83\x90\0\0"[..], &vec![7; 9 * MIB]].concat();
    let deep = [&b"\x61\x80\x80\x01\x01"[..], &b"\xa1\x80".repeat(100_000), &[0; 200_002]].concat();
    rejects(&site, options.clone(), [&long[..], good].concat(), "too_large");
    rejects(&site, options.clone(), [&deep[..], good].concat(), "too_deep");
    rejects(&site, options.clone(), [&b"\x61\x84\x7f\xff\xff\xff"[..], good].concat(), "length");
    read(&site, "file", b"\x61\x80".repeat(200_000), options.clone())
        .with_code(1)
        .saying("[damaged]");

    // Each empty item has a null for every member that one item has, or else its defaults.
    let members = numbered(30, |n| format!("m{n} [{n}] INTEGER OPTIONAL, "));
    let with = |item: String| {
        format!(
            "R ::= [APPLICATION 1] SEQUENCE {{ n [0] INTEGER, list [1] SET OF SET {{ {item} }} OPTIONAL }}"
        )
    };
    let list = |items: &[&[u8]]| {
        [b"\x61\x80\x80\x01\x01\xa1\x80", &items.concat()[..], &[0; 4], good].concat()
    };
    let full: Vec<_> =
        [0x31, 90].into_iter().chain((0x80..0x9e).flat_map(|tag| [tag, 1, 0])).collect();
    let empty = b"\x31\0".repeat(1_200_000);
    site.write("g.asn", with(members));
    rejects(&site, options.clone(), list(&[&full, &empty]), "too_large");
    rejects(&site, options.clone(), list(&[&b"\x05\0".repeat(1_200_000)]), "too_large");
    site.write("g.asn", with(format!("text IA5String DEFAULT \"{}\"", "x".repeat(1000))));
    rejects(&site, options, list(&[&empty]), "too_large");
}

#[test]
fn grammars() {
    let chain = |count, body: &str, last: &str| {
        let link = |n: usize| format!("T{n} ::= {}\n", body.replace('#', &format!("T{}", n + 1)));
        format!("{} T{count} ::= {last}", numbered(count, link))
    };
    let twice = "SEQUENCE { COMPONENTS OF #, COMPONENTS OF # }";
    let arcs = numbered(30, |n| format!("v{n} OBJECT IDENTIFIER ::= {{ v{0} v{0} }}\n", n + 1));
    let arcs = arcs + "v30 INTEGER ::= 1 T0 ::= SET { a OBJECT IDENTIFIER DEFAULT v0 }";
    for (grammar, words) in [
        (" ".repeat(17 * MIB), "at most 16777216 bytes"),
        (format!("T0 ::= {}NULL", "SET OF ".repeat(100_000)), "64 deep"),
        (chain(100_000, "#", "NULL"), "defined by itself"),
        (chain(100_000, "CHOICE { a # }", "NULL"), "56 deep"),
        (chain(40, "SEQUENCE { a #, b # }", "NULL"), "200000 columns"),
        (chain(30, twice, "SEQUENCE { a NULL }"), "16384 members"),
        (chain(30, twice, "SEQUENCE { }"), "2000000 references"),
        (arcs, "2000000 references"),
    ] {
        let site = Site::folder();
        site.write("g.asn", grammar);
        let options = json!({"parser_type": "asn1", "grammar": "g.asn", "root_type": "T0"});
        is_a_mistake(&site, options, words);
    }
}

#[test]
fn structures() {
    let layout = |framing: Value, fields: Value| {
        let structures = json!([{"fields": fields}]);
        json!({"parser_type": "structure", "framing": framing, "structures": structures})
    };
    let (site, text) = (Site::folder(), json!([{"name": "a", "type": "text", "size": "rest"}]));
    let length = json!({"type": "length", "size": 4, "counts_itself": false});
    let long = vec![b'x'; 9 * MIB];
    rejects(&site, layout(json!("lines"), text), [&long[..], b"\nx\n"].concat(), "too_large");
    let list = json!([{"name": "n", "type": "u32"}, {"name": "a", "type": "u64", "count": "n"}]);
    let counted = b"\0\0\0\x04\xff\xff\xff\xff\0\0\0\x04\0\0\0\0";
    rejects(&site, layout(length.clone(), list.clone()), counted, "type");
    let stated = b"\0\0\0\x04\0\0\0\0\xff\xff\xff\xff\0\0\0\0";
    rejects(&site, layout(length, list), stated, "truncated");
    let fields = json!([
        {"name": "k", "type": "u8"},
        {"name": "n", "type": "u32"},
        {"name": "v", "type": "packed", "size": 2, "count": "n"},
    ]);
    let searched = json!({"structures": [{"when": {"k": 0}, "sync": true, "fields": fields}]});
    let alike = [&b"\x07"[..], &b"\0\0\x10\x10\x10".repeat(200_000)].concat();
    fails_with(searched, "file", alike, "damaged", "given up");
    // Four bytes say that there are so many texts of no bytes.
    let empty = json!([
        {"name": "n", "type": "u24"},
        {"name": "size", "type": "u8"},
        {"name": "a", "type": "text", "size": "size", "count": "n"},
    ]);
    let empty = layout(json!({"type": "fixed", "size": 4}), empty);
    rejects(&site, empty.clone(), b"\x0f\0\0\0\0\0\0\0", "type");
    read(&site, "file", b"\0\xff\xff\0".repeat(400), empty).with_code(0).saying("400 records");
    let group = |fields, _| json!([{"name": "g", "fields": fields}]);
    let deep = (0..17).fold(json!([{"name": "a", "type": "u8"}]), group);
    is_a_mistake(&site, layout(json!("plain"), deep), "16 deep");
}

#[test]
fn pickles() {
    let cell = |value: &[&[u8]]| [b"\x80\x04}\x8c\x01x", &value.concat()[..], b"s."].concat();
    fails("a.pkl", cell(&[b"N", &[0x85; MIB]]), "too_deep", "30 levels");
    fails("a.pkl", cell(&[b"]\x94h\0a"]), "too_deep", "holds itself");
    fails("a.pkl", cell(&[b"\x8d\xff\xff\xff\xff\xff\0\0\0"]), "damaged", "cut short");
    fails("a.pkl", cell(&[b"Nr\xff\xff\xff\x7f"]), "damaged", "memo");
    // Each tuple has the one before it three times, from the memo.
    let tripled = (0..29).flat_map(|n| [b'q', n, b'h', n, b'h', n, 0x87]).collect::<Vec<_>>();
    fails("a.pkl", cell(&[b"N", &tripled]), "too_large", "one value");
    let row = [&b"}\x8c\x01xX\0\0\x02\0"[..], &[b'x'; 0x2_0000], b"s"].concat();
    let shared = [&b"\x80\x04]("[..], &row, &[b'2'; 100_000], b"e."].concat();
    fails("a.pkl", shared, "too_large", "10000 times");
    let members = numbered(250, |n| format!("X\x03\0\0\0{n:03}N"));
    let sparse = cell(&[b"](}(", members.as_bytes(), b"u}", &[b'2'; 200_000], b"e"]);
    fails("a.pkl", sparse, "too_large", "different keys");
    let keys = numbered(16_385, |n| format!("X\x05\0\0\0{n:05}N"));
    fails("a.pkl", [b"\x80\x04}(", keys.as_bytes(), b"u."].concat(), "too_many_columns", "16384");
    let options = json!({"max_memory": 10 * MIB});
    fails_with(options, "a.pkl", cell(&[&vec![b']'; 20 * MIB]]), "too_large", "`max_memory`");
}

#[test]
fn green_button() {
    fails("a.xml", "<a>".repeat(MIB), "too_deep", "64 deep");
    fails("a.xml", format!("<a>{}</a>", "x".repeat(9 * MIB)), "too_large", "8388608");
    let field = format!("<IntervalBlock><IntervalReading><value>{}", "1&#49;".repeat(MIB));
    fails("a.xml", field, "too_large", "1 MiB");
    let entities = numbered(30, |n| format!("<!ENTITY e{n} \"&e{0};&e{0};\">", n + 1));
    fails("a.xml", format!("<!DOCTYPE a [{entities}]><a>&e0;</a>"), "entity", "&e0;");
}

fn zip<'a>(parts: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in parts {
        archive.start_file(name, stored).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn archives() {
    let bomb = gzip(&vec![b'\n'; MIB]).repeat(10_000);
    fails("a.csv.gz", bomb, "expansion", "`max_unpacked_size`");
    let layers = (0..5).fold(b"a\n1\n".to_vec(), |bytes, _| gzip(&bytes));
    fails("a.csv.gz", layers, "expansion", "4 times over");
    let names = numbered(100_001, |n| format!("{n}.csv "));
    let members = zip(names.split_whitespace().map(|name| (name, &b""[..])));
    fails("a.zip", members, "expansion", "100000 members");
    // A frame that asks for a window of a terabyte.
    fails("a.csv.zst", b"\x28\xb5\x2f\xfd\0\xf0\x09\0\0x", "damaged", "window");
    // A stream's header, and that of a block that asks for a window of 2 GiB.
    let summed = |bytes: &[u8]| {
        let mut sum = flate2::Crc::new();
        sum.update(bytes);
        [bytes, &sum.sum().to_le_bytes()].concat()
    };
    let xz = [b"\xfd7zXZ\0".to_vec(), summed(b"\0\0"), summed(b"\x02\0\x21\x01\x26\0\0\0")];
    fails("a.csv.xz", xz.concat(), "damaged", "memory");
}

fn ods(tables: &str) -> Vec<u8> {
    let content = format!("<office:spreadsheet>{tables}</office:spreadsheet>");
    zip([("META-INF/manifest.xml", &b""[..]), ("content.xml", content.as_bytes())])
}

#[test]
fn open_document() {
    let row = |attribute: &str, cells: String| {
        let row = format!("<table:table-row {attribute}>{cells}</table:table-row>");
        ods(&format!("<table:table>{row}</table:table>"))
    };
    let spaces = |count| format!(r#"<c><text:p>x<text:s text:c="{count}"/></text:p></c>"#);
    let number = |attribute| format!(r#"<c office:value="1" {attribute}/>"#);
    let endless = r#"table:number-rows-repeated="4000000000""#;
    fails("a.ods", row(endless, spaces(30_000)), "expansion", "`max_unpacked_size`");
    fails("a.ods", row("", spaces(4_000_000_000_u32)), "expansion", "32767 spaces");
    fails("a.ods", row("", spaces(30_000).repeat(16_000)), "expansion", "64 MiB");
    let wide = number(r#"table:number-columns-repeated="4000000000""#);
    fails("a.ods", row("", wide), "too_many_columns", "16384");
    fails("a.ods", row("", number("").repeat(20_000)), "too_many_columns", "16384");
    fails("a.ods", ods(&"<a>".repeat(MIB)), "too_deep", "256 deep");
    fails("a.ods", ods(&"<table:table/>".repeat(10_001)), "too_large", "10000 sheets");
}

#[test]
fn xlsx() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let (sheet, text) = (workbook.add_worksheet(), "x".repeat(32_000));
    sheet.write_row(0, 0, (0..3000).map(|_| &text)).unwrap();
    let mut bytes = workbook.save_to_buffer().unwrap();
    fails("a.xlsx", &bytes, "expansion", "64 MiB");
    // The size of the last part, in the zip's directory.
    let entry = bytes.windows(4).rposition(|four| four == b"PK\x01\x02").unwrap();
    bytes[entry + 27] = 0x7f;
    fails("a.xlsx", bytes, "expansion", "`max_unpacked_size`");
}

/// A compound file with `records` of MS-XLS as its one stream, of up to 4 MiB.
fn xls(records: &[u8]) -> Vec<u8> {
    const SECTOR: usize = 4096;
    const LAST: u32 = u32::MAX - 1;
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let padded = |mut bytes: Vec<u8>, size, fill| {
        bytes.resize(size, fill);
        bytes
    };
    let sectors = records.len() / SECTOR + 1;
    let entry = |name: &str, kind: u8, child, start, size| {
        let units: Vec<_> = name.bytes().chain([0]).flat_map(|byte| [byte, 0]).collect();
        let after = vec![units.len() as u8, 0, kind, 1];
        let links = padded(words(&[u32::MAX, u32::MAX, child]), 48, 0);
        [padded(units, 64, 0), after, links, words(&[start, size, 0])].concat()
    };
    let header = [0xe011_cfd0, 0xe11a_b1a1, 0, 0, 0, 0, 0x4_003e, 0xc_fffe, 6, 0];
    let header = [words(&header), words(&[1, 1, 1, 0, 4096, LAST, 0, LAST, 0, 0])].concat();
    // The table of sectors is the first of them, the directory the second, and the stream the rest.
    let table: Vec<_> = [LAST - 1, LAST].into_iter().chain(3..sectors as u32 + 2).collect();
    let root = entry("Root Entry", 5, 1, LAST, 0);
    let stream = entry("Workbook", 2, u32::MAX, 2, (sectors * SECTOR) as u32);
    [
        padded(padded(header, 512, 0xff), SECTOR, 0),
        padded([words(&table), words(&[LAST])].concat(), SECTOR, 0xff),
        [root, stream, entry("", 0, u32::MAX, 0, 0).repeat(30)].concat(),
        padded(records.to_vec(), sectors * SECTOR, 0),
    ]
    .concat()
}

/// A workbook with one shared string of 8,000 characters, whose `sheets` all have the same `cells`.
fn xls_of(sheets: usize, cells: &[(u16, &[u8])]) -> Vec<u8> {
    let record = |kind: u16, body: &[u8]| {
        [&kind.to_le_bytes(), &(body.len() as u16).to_le_bytes(), body].concat()
    };
    let (begin, end) = (record(0x809, b"\0\x06\x05\0"), record(0x0a, b""));
    let strings = record(0xfc, &[&b"\x01\0\0\0\x01\0\0\0\x40\x1f\0"[..], &[b'x'; 8000]].concat());
    let start = (begin.len() + strings.len() + 13 * sheets + end.len()) as u32;
    let sheets = record(0x85, &[&start.to_le_bytes()[..], b"\0\0\x01\0S"].concat()).repeat(sheets);
    let cells: Vec<_> = cells.iter().flat_map(|(kind, body)| record(*kind, body)).collect();
    xls(&[&begin[..], &strings, &sheets, &end, &begin, &cells, &end].concat())
}

#[test]
fn old_excel() {
    let text = (0xfd, &[0; 10][..]);
    fails("a.xls", xls_of(1, &vec![text; 100_000]), "expansion", "`max_unpacked_size`");
    fails(
        "a.xls",
        xls_of(1, &[text, (0xfd, b"\xff\xff\xff\xff\0\0\0\0\0\0")]),
        "expansion",
        "spans",
    );
    fails("a.xls", xls_of(1, &[(0xfd, b"\0\0\0\0\0\0\x01\0\0\0")]), "damaged", "not there");
    fails("a.xls", xls_of(1000, &[text]), "damaged", "within another");
    fails("a.xls", xls_of(10_001, &[text]), "too_large", "10000 sheets");

    // One formula of 7,710 bytes, which all cells share.
    let code = [&b"\x17\xff\0"[..], &[b'x'; 255]].concat().repeat(30);
    let shared =
        [&b"\0\0\xff\xff\0\xff\0\0"[..], &(code.len() as u16).to_le_bytes(), &code].concat();
    let formula = |row: u16| [&row.to_le_bytes()[..], &[0; 18], b"\x05\0\x01\0\0\0\0"].concat();
    let formulas: Vec<_> = (0..65_000).map(formula).collect();
    let cells = formulas.iter().map(|body| (0x06, &body[..])).chain([(0x4bc, &shared[..])]);
    let file = xls_of(1, &cells.collect::<Vec<_>>());
    read(&Site::folder(), "a.xls", file, json!({})).with_code(0).saying("64,999 records");
}

#[test]
fn binary_excel() {
    let number = |mut number: usize| {
        let mut bytes = Vec::new();
        while number >= 0x80 {
            bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        [bytes, vec![number as u8]].concat()
    };
    let record = |kind, parts: &[&[u8]]| {
        [number(kind), number(parts.concat().len()), parts.concat()].concat()
    };
    let sized = |count: usize, bytes: &[u8]| [&(count as u32).to_le_bytes(), bytes].concat();
    let wide = |text: &str| {
        sized(text.len(), &text.bytes().flat_map(|byte| [byte, 0]).collect::<Vec<_>>())
    };
    let name =
        |name: &str, code: &[u8]| record(0x27, &[&[0; 9], &wide(name), &sized(code.len(), code)]);
    // The second name's formula has the first, which is long, a hundred thousand times.
    let book = [
        record(0x9c, &[&[0; 8], &wide("r"), &wide("S")]),
        record(0x90, &[]),
        name(&"x".repeat(100_000), b""),
        name("y", &b"\x23\x01\0\0\0".repeat(100_000)),
        record(0x84, &[]),
    ];
    let sheet = [record(0x94, &[&[0; 16]]), record(0x91, &[]), record(0x92, &[])];
    let link = br#"<Relationship Id="r" Target="worksheets/s.bin"/>"#;
    let file = |sheet: &[u8]| {
        zip([
            ("xl/_rels/workbook.bin.rels", &link[..]),
            ("xl/workbook.bin", &book.concat()),
            ("xl/worksheets/s.bin", sheet),
        ])
    };
    read(&Site::folder(), "a.xlsb", file(&sheet.concat()), json!({}))
        .with_code(0)
        .saying("is empty");
    fails("a.xlsb", file(b"\x01\xff\xff\xff\x7f"), "damaged", "longer than its part");
}

/// One row of nulls, in three columns whose values would have a gigabyte each.
fn wide_nulls() -> Vec<u8> {
    let columns = numbered(3, |n| format!("optional fixed_len_byte_array(1000000000) c{n};"));
    let schema = parse_message_type(&format!("message m {{ {columns} }}")).unwrap();
    let mut file =
        SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        column.typed::<FixedLenByteArrayType>().write_batch(&[], Some(&[0]), None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

/// `columns` of zeros, in each of which the first page claims the size `claim`.
fn parquet(columns: usize, rows: usize, codec: Compression, claim: &[u8]) -> Vec<u8> {
    let zeros: ArrayRef = Arc::new(Int64Array::from(vec![0; rows]));
    let batch = RecordBatch::try_from_iter((0..columns).map(|n| (n.to_string(), zeros.clone())));
    let (batch, mut bytes) = (batch.unwrap(), Vec::new());
    let plain = WriterProperties::builder().set_dictionary_enabled(false).set_compression(codec);
    let mut writer = ArrowWriter::try_new(&mut bytes, batch.schema(), Some(plain.build())).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
    // After the page's type comes its size, which takes three bytes.
    if !claim.is_empty() {
        bytes.splice(7..10, claim.iter().copied());
    }
    bytes
}

#[test]
fn parquet_files() {
    let ending = |footer: &[u8], length: usize| {
        [b"PAR1", footer, &(length as u32).to_le_bytes(), b"PAR1"].concat()
    };
    let groups = b"\x35\0\x18\x01a\x15\x02\0".repeat(100_000);
    let deep = [b"\x29\xfc\xa0\x8d\x06", &groups[..], b"\0"].concat();
    fails("a.pq", ending(&deep, deep.len()), "too_deep", "64 levels");
    fails("a.pq", ending(b"\x29\xfc\xff\xff\xff\xff\x07\0", 8), "damaged", "malformed");
    fails("a.pq", ending(&vec![0; 129 * MIB], 129 * MIB), "too_large", "footer");
    fails("a.pq", parquet(16_385, 0, Compression::SNAPPY, b""), "too_many_columns", "16384");
    let (past, within) = (b"\xfe\xff\xff\xff\x0f", b"\x80\x80\x80\x80\x07");
    fails("a.pq", parquet(1, 2000, Compression::SNAPPY, past), "too_large", "one batch");
    fails("a.pq", wide_nulls(), "too_large", "together");
    for codec in [
        Compression::SNAPPY,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
        Compression::GZIP(Default::default()),
    ] {
        fails("a.pq", parquet(1, 2000, codec, within), "damaged", "a page");
    }
}

#[test]
fn programs() {
    let printing = |script: &str| json!({"parser_type": "command", "command": ["sh", "-c", script], "max_output_size": 20 * MIB});
    fails_with(printing("yes {}"), "a", "x", "too_large", "`max_output_size`");
    let keys = numbered(4097, |n| format!("{{\"{n}\":1}}\n"));
    for (output, words) in [
        (format!("{{\"a\":\"{}\"}}", "x".repeat(9 * MIB)), "line 1"),
        (format!("{{\"a\":{}{}}}", "[".repeat(MIB), "]".repeat(MIB)), "line 1"),
        (keys, "4096"),
        (
            format!(
                "{{\"a\":[{}{}{{}}]}}",
                numbered(2000, |n| format!("{{\"{n}\":1}},")),
                "{},".repeat(100_000)
            ),
            "cells",
        ),
    ] {
        fails_with(printing("cat"), "a", output, "command_output", words);
    }
}

#[test]
fn damage_to_a_workbook_or_to_parquet_does_not_end_the_process() {
    let (site, mut random) = (Site::folder(), fastrand::Rng::with_seed(1));
    for sample in ["excel/tests/shifts.xls", "parquet/tests/fixtures/types.parquet"] {
        let whole = fs::read(repository().join("operators").join(sample)).unwrap();
        for _ in 0..25 {
            let mut bytes = whole.clone();
            bytes[random.usize(..whole.len())] = random.u8(..);
            let ended = read(&site, sample, bytes, json!({}));
            assert!(matches!(ended.code, Some(0 | 1)), "{}", ended.stderr);
        }
    }
}
