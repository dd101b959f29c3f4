//! Compressed files, archives and workbooks: found by their names, and delivered exactly once.

use std::io::{Cursor, Write};
use std::ops::Range;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use serde_json::{Value, json};
use twoport::chain::{Pipeline, Until};
use twoport::csv::CsvReader;
use twoport::excel::ExcelReader;
use twoport::{
    ConfigError, Data, Emit, ReadError, Reader, ReaderType, Registry, Source, Stopped, read_file,
};

use crate::support::embedded::Embedded;
use crate::support::{Copy, Site, numbers, twoport};

on_both_outputs!(
    a_compressed_file_resumes,
    an_archive_resumes_within_a_member,
    a_workbook_resumes_within_a_sheet,
    an_archive_that_comes_again_whole_or_longer_sends_only_the_rest,
    a_workbook_saved_with_more_rows_sends_only_those,
);

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in members {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Each sheet has the column `n` and one of its own name.
fn workbook(sheets: &[(&str, &[f64])]) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    for (name, numbers) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        sheet.write_row(0, 0, ["n", name]).unwrap().write_column(1, 0, numbers.to_vec()).unwrap();
    }
    workbook.save_to_buffer().unwrap()
}

/// `R`, whose disk fails at the record with `n` = 4.
struct Halting<R>(R);

impl<R: Reader> Reader for Halting<R> {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        let (_, result) = read_file(&self.0, source, |data, report| {
            emit.detected(report.detected.clone().unwrap());
            let sent = match data {
                Data::Parsed(parsed)
                    if parsed.batch["n"].as_primitive::<Int64Type>().value(0) < 4 =>
                {
                    parsed.kind.iter().for_each(|kind| emit.kind(kind));
                    emit.batch(parsed.batch)
                }
                Data::Invalid(rejected) => emit.invalid(rejected.invalid),
                _ => return Err(Stopped),
            };
            sent.map_err(|_| Stopped)
        });
        result.map_err(|_| ReadError::Outage(std::io::Error::other("the test says so")))
    }
}

impl<R: ReaderType> ReaderType for Halting<R> {
    const NAME: &str = R::NAME;
    const EXTENSIONS: &[&str] = R::EXTENSIONS;
    const UNPACKS: bool = R::UNPACKS;
    type Options = R::Options;

    fn configure(options: R::Options, folder: &Path) -> Result<Self, ConfigError> {
        R::configure(options, folder).map(Self)
    }
}

/// Sends the file, whose `n` counts from 0 to 6, in two runs.
fn in_two_runs(site: &mut Site, mut parser: Value, name: &str, bytes: Vec<u8>) {
    parser["chunk_size"] = 1.into();
    site.config["parsers"][0] = parser;
    site.deliver(name, bytes);
    let mut registry = Registry::default();
    registry.add::<Halting<CsvReader>>().add::<Halting<ExcelReader>>();
    let run = Embedded::start(
        Pipeline::load(&site.pipeline(), &registry).unwrap(),
        site.connect(),
        Until::Stopped,
    );
    site.wait_for("records", 4);
    assert_eq!(run.stop().records, 4);

    assert_eq!(site.embed(Until::Done).end().records, 3);
    assert_eq!(site.picked("records", "/n"), json!([0, 1, 2, 3, 4, 5, 6]));
    let metrics = site.messages("metrics");
    assert_eq!(
        (metrics.len(), &metrics[0]["emitted"], metrics[0].get("replaces")),
        (1, &json!(7), None)
    );
}

fn a_compressed_file_resumes(mut site: Site) {
    in_two_runs(&mut site, json!({"parser_type": "csv"}), "a.csv.gz", gzip(&numbers(0..7)));
    assert_eq!(site.picked("metrics", "/details/compression"), json!(["gzip"]));
}

fn an_archive_resumes_within_a_member(mut site: Site) {
    let members =
        [("a", "n,x\nbad\n0,a\n1,b"), ("b", "n;x\n2;1,5\n3;2\n4;3\n"), ("c", "n\n5\n6\n")];
    in_two_runs(&mut site, json!({"parser_type": "csv"}), "a.zip", zip(&members));
    assert_eq!(
        site.picked("records", "/_source/member"),
        json!(["a", "a", "b", "b", "b", "c", "c"])
    );
    assert_eq!(site.picked("records", "/_source/record"), json!([1, 2, 3, 4, 5, 6, 7]));
    assert_eq!(site.picked("invalid", "/_source/member"), json!(["a"]));
}

fn a_workbook_resumes_within_a_sheet(mut site: Site) {
    let bytes = workbook(&[("A", &[0.0, 1.0]), ("B", &[2.0, 3.0, 4.0]), ("C", &[5.0, 6.0])]);
    in_two_runs(&mut site, json!({"parser_type": "excel", "sheet_names": "*"}), "a.xlsx", bytes);
    assert_eq!(site.picked("records", "/_source/kind"), json!(["A", "A", "B", "B", "B", "C", "C"]));
}

fn an_archive_that_comes_again_whole_or_longer_sends_only_the_rest(site: Site) {
    let with =
        |range: Range<u64>, more: &str| zip(&[("a", "n\n0\n"), ("b", &(numbers(range) + more))]);
    site.deliver("a.zip", zip(&[("a", "n\n0\n"), ("b", "")]));
    site.once(1).saying("member \"b\": the file is empty");
    for bytes in [with(1..2, ""), with(1..2, "2.5\n")] {
        site.deliver("a.zip", bytes);
        site.once(0);
    }
    assert_eq!(site.picked("records", "/n"), json!([0, 1, 2.5]));
    assert_eq!(site.picked("metrics", "/emitted"), json!([1, 2, 3]));
}

fn a_workbook_saved_with_more_rows_sends_only_those(mut site: Site) {
    site.config["parsers"][0] = json!({"parser_type": "excel", "sheet_names": ["A", "B"]});
    for last in [&[1.0][..], &[1.0, 2.5]] {
        site.deliver("a.xlsx", workbook(&[("A", &[0.0]), ("B", last)]));
        site.once(0);
    }
    assert_eq!(site.picked("records", "/n"), json!([0, 1, 2.5]));
}

#[test]
fn a_table_format_gets_a_file_for_each_sheet() {
    let mut site = Site::folder();
    site.config["parsers"][0] = json!({"parser_type": "excel", "sheet_names": "*"});
    site.config["output"]["format"] = "csv".into();
    site.deliver("a.xlsx", workbook(&[("A", &[0.0]), ("B", &[1.0])]));
    site.once(0);
    let text = |name| std::fs::read_to_string(site.path("out/records").join(name)).unwrap();
    let starts: Vec<_> =
        site.list("out/records").into_iter().map(|name| text(name)[..10].to_owned()).collect();
    assert_eq!(starts, ["_sheet,n,A", "_sheet,n,B"]);
}

#[test]
fn read_finds_the_reader_behind_the_compression() {
    let site = Site::folder();
    site.write("a.CSV.gz", gzip("n\n0\n"));
    site.write("b.zip", zip(&[("dir/b.tsv", "n\n1\n")]));
    site.write("c.xlsx", workbook(&[("A", &[2.0])]));
    let read = |args: &[&str]| {
        Copy::start(twoport().current_dir(site.path("")).arg("read").args(args)).end()
    };
    let records = read(&["a.CSV.gz", "b.zip", "c.xlsx"]).with_code(0).lines();
    assert_eq!(crate::support::pick(&records, "/n"), json!([0, 1, 2]));
    read(&["b.zip", "--set=compresion=zip"]).with_code(2).saying("did you mean `compression`?");
    read(&["b.zip", "--set=compression=rar"]).with_code(2).saying("unknown value `rar`");
    read(&["c.xlsx", "--set=compression=zip"]).with_code(2).saying("unknown key `compression`");
}
