//! Parquet, pickles, Green Button and attachments, through every output and when they come again.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Copy, Site, pick, repository, twoport};

on_both_outputs!(
    an_attachment_is_sent_once_for_each_content,
    a_reference_outlasts_archiving,
    rare_types_saved_anew_are_a_duplicate
);

fn parquet(name: &str) -> PathBuf {
    repository().join(format!("operators/parquet/tests/fixtures/{name}.parquet"))
}

fn pickle(protocol: u8) -> PathBuf {
    repository()
        .join(format!("operators/pickle/tests/fixtures/pandas-3.1.2-protocol-{protocol}.pkl"))
}

fn read(path: &Path, format: &str) -> crate::support::Ended {
    Copy::start(twoport().arg("read").arg(path).args(["--format", format])).end().with_code(0)
}

fn by_extension(site: &mut Site) {
    let readers = [
        ("parquet", "*.parquet"),
        ("pickle", "*.pkl"),
        ("green_button_xml", "*.xml"),
        ("attachment", "*"),
    ];
    site.config["parsers"] =
        readers.iter().map(|(name, files)| json!({"parser_type": name, "files": files})).collect();
}

/// In the order of their text, without `_source`, under the name that Parquet's reader gives it too.
fn bare(mut records: Vec<Value>) -> Vec<Value> {
    for record in &mut records {
        record.as_object_mut().unwrap().retain(|key, _| !key.starts_with("_source"));
    }
    records.sort_by_key(Value::to_string);
    records
}

#[test]
fn every_type_goes_through_every_format() {
    let inbox = repository().join("apps/factory-quality/inbox");
    let mut files = ["types", "int96", "duckdb"].map(parquet).to_vec();
    files.extend([pickle(5), inbox.join("meter_0302.xml"), inbox.join("bore_004410023.png")]);
    for format in ["jsonl", "csv", "arrow", "parquet"] {
        let mut site = Site::folder();
        by_extension(&mut site);
        site.config["output"]["format"] = format.into();
        for file in &files {
            site.deliver(file.file_name().unwrap().to_str().unwrap(), fs::read(file).unwrap());
        }
        let originals = site.list("inbox").into_iter().map(|name| site.path("inbox").join(name));
        let expected = bare(originals.flat_map(|file| read(&file, "jsonl").lines()).collect());
        site.once(0).saying(&format!("6 files done; {} records, 0 invalid", expected.len()));

        let written =
            site.list("out/records").into_iter().map(|name| site.path("out/records").join(name));
        let found: Vec<Value> = match format {
            "jsonl" => site.messages("records"),
            "arrow" => written.flat_map(|file| arrow_records(&file)).collect(),
            _ => written.flat_map(|file| read(&file, "jsonl").lines()).collect(),
        };
        if format == "csv" {
            let maps = found.iter().filter_map(|record| record["by_name"].as_str());
            assert!(maps.eq([r#"{"Bore":{"mm":12.02}}"#, "{}"]));
        } else {
            assert_eq!(bare(found), expected, "{format}");
        }
    }
    for (file, cell) in [(parquet("types"), "-PT86400S"), (pickle(5), r#"[{"key":1,"value":"a"}]"#)]
    {
        assert!(read(&file, "table").text().contains(cell));
    }
}

fn arrow_records(file: &Path) -> Vec<Value> {
    let batches = arrow_ipc::reader::FileReader::try_new(File::open(file).unwrap(), None).unwrap();
    let records = |batch: arrow_array::RecordBatch| {
        let records = vec![0; batch.num_rows()].into();
        let parsed = twoport::Parsed { records, ..twoport::Parsed::new(batch) };
        let lines = twoport::encode::records(&parsed, None).unwrap();
        lines.iter().map(|line| serde_json::from_slice(line).unwrap()).collect::<Vec<_>>()
    };
    batches.map(Result::unwrap).flat_map(records).collect()
}

fn rare_types_saved_anew_are_a_duplicate(mut site: Site) {
    by_extension(&mut site);
    // Other bytes, with the same records.
    for (codec, protocol) in [("gzip", 2), ("zstd", 5)] {
        site.deliver("a.parquet", fs::read(parquet(&format!("strokes-{codec}"))).unwrap());
        site.deliver("b.pkl", fs::read(pickle(protocol)).unwrap());
        site.once(0);
    }
    let mut statuses = site.picked("metrics", "/status").as_array().unwrap().clone();
    statuses.sort_by_key(Value::to_string);
    assert_eq!(statuses, ["done", "done", "duplicate", "duplicate"]);
    assert_eq!(site.messages("records").len(), 100 + read(&pickle(5), "jsonl").lines().len());
}

fn an_attachment_is_sent_once_for_each_content(mut site: Site) {
    by_extension(&mut site);
    site.deliver("note.txt", "abc");
    site.once(0);
    let file = File::options().write(true).open(site.path("inbox/note.txt")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    site.once(0);
    site.deliver("note.txt", "xyz");
    site.once(0);
    site.append("note.txt", "abc");
    site.once(0);
    assert_eq!(site.picked("metrics", "/status"), json!(["done", "duplicate", "done", "done"]));
    let records = site.messages("records");
    assert_eq!(pick(&records, "/content"), json!(["YWJj", "eHl6", "eHl6YWJj"]));
    assert_eq!(pick(&records, "/_source/supersedes"), json!([null, null, true]));
}

fn a_reference_outlasts_archiving(mut site: Site) {
    by_extension(&mut site);
    site.config["inputs"][0]["archive"] = "archive".into();
    let contents = [vec![1; 600_000], vec![2; 600_000]];
    for content in &contents {
        site.deliver("scan.tif", content);
        site.once(0);
    }
    assert_eq!((site.list("inbox").len(), site.list("archive").len()), (0, 2));
    let records = site.messages("records");
    let copies =
        records.iter().map(|record| fs::read(record["reference"].as_str().unwrap()).unwrap());
    assert!(copies.eq(contents));
}
