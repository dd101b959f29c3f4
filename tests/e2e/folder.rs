//! What is particular to the folder output.

use std::fs;

use serde_json::json;

use crate::support::{Site, numbers, repository};

#[test]
fn a_second_copy_is_refused_and_a_killed_one_leaves_no_lock() {
    let site = Site::folder();
    let first = site.watch();
    first.wait_until_running();
    site.once(2).saying("another copy of twoport is writing");
    drop(first);
    site.once(0);
}

#[test]
fn table_formats_get_a_file_for_each_schema() {
    for format in ["csv", "arrow", "parquet"] {
        let mut site = Site::folder();
        site.config["output"] = json!({"format": format, "dir": "result"});
        site.deliver("a.csv", numbers(0..3));
        site.deliver("b.csv", "x,y\na,b\n");
        site.once(0);
        let count = |name: String| {
            let (path, rows) = (
                site.path("result/records").join(name),
                |batch: Result<arrow_array::RecordBatch, _>| batch.unwrap().num_rows(),
            );
            let file = fs::File::open(&path).unwrap();
            match format {
                "csv" => {
                    fs::read_to_string(path)
                        .unwrap()
                        .split_once("_source.record")
                        .unwrap()
                        .1
                        .lines()
                        .count()
                        - 1
                }
                "arrow" => {
                    arrow_ipc::reader::FileReader::try_new(file, None).unwrap().map(rows).sum()
                }
                _ => parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(file, 10)
                    .unwrap()
                    .map(rows)
                    .sum(),
            }
        };
        let mut rows: Vec<usize> = site.list("result/records").into_iter().map(count).collect();
        rows.sort_unstable();
        assert_eq!(rows, [1, 3], "{format}");
    }
}

#[test]
fn a_crash_on_either_side_of_the_journals_line_is_settled() {
    let site = Site::folder();
    site.deliver("a.csv", numbers(0..2));
    site.once(0);
    // Commit 1 is in the journal but not in view; commit 2 is staged, and its line is torn.
    site.rename("out/records/0000000001.jsonl", "out/.twoport/staging/records.0000000001.jsonl");
    site.write("out/.twoport/staging/records.0000000002.jsonl", "{\"n\":99}\n");
    let journal = fs::read_to_string(site.path("out/.twoport/ledger.jsonl")).unwrap();
    site.write("out/.twoport/ledger.jsonl", journal + "{\"commit\":2,\"files\":[]}");
    site.deliver("b.csv", numbers(2..3));
    site.once(0);
    site.once(0);
    assert_eq!(site.numbers(), [0, 1, 2]);
}

#[test]
fn a_ledger_that_is_damaged_or_from_a_later_release_is_refused() {
    let site = Site::folder();
    site.write(
        "out/.twoport/ledger.jsonl",
        "{\"version\":1}\nnonsense\n{\"commit\":2,\"files\":[]}\n",
    );
    site.once(2).saying("line 2 is damaged");
    site.write("out/.twoport/ledger.jsonl", "{\"version\":1}\n{\"commit\":1,\"fXles\":[]}\n");
    site.once(2).saying("line 2 is damaged");
    site.write("out/.twoport/ledger.jsonl", "{\"version\":1}\n");
    site.write("out/records/0000000003.jsonl", "");
    site.once(2).saying("has files of commit 3");
    site.write("out/.twoport/ledger.jsonl", "{\"version\":2}\n");
    site.once(2).saying("from a later release");
}

#[test]
fn a_ledger_of_version_1_opens_and_its_digests_still_hold() {
    let (site, stored) = (Site::folder(), repository().join("tests/stored/v1"));
    site.write("out/.twoport/ledger.jsonl", fs::read(stored.join("ledger.jsonl")).unwrap());
    // Other line ends, so that only the records can show that it is the same file.
    let sent = fs::read_to_string(stored.join("types.csv")).unwrap();
    site.deliver("types.csv", sent.replace('\n', "\r\n") + "3,,,,,new\r\n");
    site.once(0).saying("1 file done; 1 record, 0 invalid");
}

#[test]
fn deleting_the_ledger_sends_all_again_and_overwrites_nothing() {
    let site = Site::folder();
    site.deliver("a.csv", numbers(0..1));
    site.once(0);
    fs::remove_dir_all(site.path("out/.twoport")).unwrap();
    site.once(0);
    assert_eq!(site.numbers(), [0, 0]);
}

#[test]
fn the_ledger_does_not_grow_with_the_number_of_commits() {
    let site = Site::folder();
    site.deliver("a.csv", numbers(0..1));
    site.once(0);
    let path = site.path("out/.twoport/ledger.jsonl");
    let journal = fs::read_to_string(&path).unwrap();
    site.write(
        &path,
        journal.clone() + &format!("{}\n", journal.lines().last().unwrap()).repeat(11_000),
    );
    site.deliver("b.csv", numbers(1..2));
    site.once(0);
    site.once(0);
    assert!(fs::read_to_string(path).unwrap().lines().count() < 10);
    assert_eq!(site.numbers(), [0, 1]);
}

/// A limit on the size of files fails a write just as a full disk does, and needs no rights.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_pauses_the_run_until_there_is_room() {
    use rustix::process::{Resource, getrlimit, prlimit};

    let site = Site::folder();
    site.deliver("a.csv", numbers(0..50_000));
    let mut command = std::process::Command::new("sh");
    command.args([
        "-c",
        "trap '' XFSZ; ulimit -S -f 100; exec \"$0\" run \"$1\" --once",
        env!("CARGO_BIN_EXE_twoport"),
    ]);
    let copy = crate::support::Copy::start(command.arg(site.pipeline()));
    crate::support::wait_until("the trouble is reported", || {
        copy.log().contains("cannot write to")
    });
    assert_eq!(site.list("out/records").len(), 0);
    prlimit(Some(copy.pid()), Resource::Fsize, getrlimit(Resource::Fsize)).unwrap();
    copy.end().with_code(0).saying("the output works again");
    assert_eq!(site.numbers(), (0..50_000).collect::<Vec<_>>());
}
