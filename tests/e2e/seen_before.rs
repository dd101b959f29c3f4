//! Each row of the manual's table of files that were seen before.

use std::fs;

use serde_json::json;
use twoport::chain::Until;

use crate::support::{Site, gzip, numbers, pick};

on_both_outputs!(
    same_name_and_content,
    renamed_in_place,
    compressed_when_it_was_rotated,
    compressed_in_other_ways,
    compressed_while_the_next_log_has_the_same_time,
    still_begins_with_the_committed_records,
    sent_again_whole_after_failing_half_way,
    the_last_record_was_unfinished,
    same_name_and_other_records,
    a_copy_under_another_name,
    failed,
);

fn same_name_and_content(site: Site) {
    for text in ["n\n0\n1\n", "n\n0\n1\n", "n\r\n0\r\n1\r\n"] {
        site.deliver("a.csv", text);
        site.once(0);
    }
    assert_eq!(site.numbers(), [0, 1]);
    assert_eq!(site.picked("metrics", "/status"), json!(["done", "duplicate", "duplicate"]));
    assert_eq!(site.picked("metrics", "/emitted"), json!([2, 2, 2]));
}

fn renamed_in_place(mut site: Site) {
    site.config["inputs"][0]["file_filter"] = r"\.log$".into();
    site.config["parsers"][0]["files"] = "*.log".into();
    site.deliver("app.log", numbers(0..2));
    site.once(0);
    site.append("app.log", "2\n");
    site.rename("inbox/app.log", "inbox/app.log.1");
    site.deliver("app.log", numbers(3..5));
    site.once(0);
    site.append("app.log", "5\n");
    site.rename("inbox/app.log.1", "inbox/app.log.2");
    site.rename("inbox/app.log", "inbox/app.log.1");
    site.deliver("app.log", numbers(6..7));
    site.once(0);
    site.once(0).saying("0 files done;");

    assert_eq!(site.numbers(), [0, 1, 2, 3, 4, 5, 6]);
    let records = site.messages("records");
    let source = |n: u64| &records.iter().find(|record| record["n"] == n).unwrap()["_source"];
    assert_eq!(
        (&source(2)["fileId"], &source(2)["record"], &source(2)["file"]),
        (&source(0)["fileId"], &json!(2), &json!("app.log.1"))
    );
    assert_ne!(source(3)["fileId"], source(0)["fileId"]);
}

/// As gzip does it, time included.
fn compress(site: &Site, from: &str, to: &str) {
    let [from, to] = [from, to].map(|name| site.path("inbox").join(name));
    fs::write(&to, gzip(&fs::read(&from).unwrap())).unwrap();
    fs::File::open(to).unwrap().set_modified(from.metadata().unwrap().modified().unwrap()).unwrap();
    fs::remove_file(from).unwrap();
}

fn compressed_when_it_was_rotated(mut site: Site) {
    site.deliver("app.log", numbers(0..2));
    site.once(0);
    site.append("app.log", "2\n");
    compress(&site, "app.log", "app.log.1.gz");
    site.deliver("app.log", numbers(3..5));
    site.once(0);
    site.rename("inbox/app.log.1.gz", "inbox/app.log.3.gz");
    site.rename("inbox/app.log", "inbox/app.log.1");
    site.deliver("app.log", numbers(5..6));
    site.once(0);
    compress(&site, "app.log.1", "app.log.2.gz");
    site.once(0);
    assert_eq!(site.numbers(), [0, 1, 2, 3, 4, 5]);

    // Other records are sent if the name is wanted, and take nobody's place.
    fs::remove_file(site.path("inbox/app.log")).unwrap();
    site.deliver("app.log.8.gz", gzip(numbers(6..7).as_bytes()));
    site.once(0);
    site.config["inputs"][0]["file_filter"] = r"\.log$".into();
    site.deliver("app.log.9.gz", gzip(numbers(7..8).as_bytes()));
    site.once(0);
    site.once(0).saying("0 files done;");
    assert_eq!(site.numbers(), [0, 1, 2, 3, 4, 5, 6]);
    assert!(site.messages("metrics").iter().all(|metrics| metrics["replaces"].is_null()));
}

fn compressed_while_the_next_log_has_the_same_time(site: Site) {
    let logs = ["moved.log", "packed.log"];
    (0..).zip(logs).for_each(|(n, name)| site.deliver(name, numbers(n..n + 1)));
    site.once(0);
    for (n, name) in (2..).zip(logs) {
        let path = site.path("inbox").join(name);
        let written = path.metadata().unwrap().modified().unwrap();
        site.rename(&format!("inbox/{name}"), &format!("inbox/{name}.1"));
        site.deliver(name, numbers(n..n + 1));
        fs::File::open(path).unwrap().set_modified(written).unwrap();
    }
    site.once(0);
    for name in logs {
        compress(&site, &format!("{name}.1"), &format!("{name}.1.gz"));
    }
    site.rename("inbox/moved.log", "inbox/moved.log.2");
    compress(&site, "packed.log", "packed.log.2.gz");
    site.once(0);
    assert_eq!(site.numbers(), [0, 1, 2, 3]);
}

fn compressed_in_other_ways(site: Site) {
    let packed = |name: &str| gzip(&fs::read(site.path("inbox").join(name)).unwrap());
    for n in 0..3 {
        site.deliver("reused.log", numbers(n..n + 1));
        site.once(0);
        let _ = fs::remove_file(site.path("inbox/reused.log.1.gz"));
        compress(&site, "reused.log", "reused.log.1.gz");
        site.once(0);
    }
    for (n, name) in (3..).zip(["slow.log", "dated.log", "emptied.log", "status.csv"]) {
        site.deliver(name, numbers(n..n + 1));
    }
    site.deliver("cut.log", "n\n7\n1");
    site.write("inbox/slow.log.xz", "");
    site.once(1);

    site.write("inbox/slow.log.xz", packed("slow.log"));
    fs::remove_file(site.path("inbox/slow.log")).unwrap();
    compress(&site, "dated.log", "dated-2027-01-31.log.gz");
    site.deliver("emptied.log.1.gz", packed("emptied.log"));
    site.write("inbox/emptied.log", "n\n");
    site.append("cut.log", "0\n");
    compress(&site, "cut.log", "cut.log.1.gz");
    compress(&site, "status.csv", "status.csv.machine2.gz");
    site.once(0);
    // The cut line is superseded, and the other machine's file is a copy.
    assert_eq!(site.numbers(), [0, 1, 1, 2, 3, 4, 5, 6, 6, 7, 10]);
}

fn still_begins_with_the_committed_records(site: Site) {
    site.deliver("a.csv", "n,x\n0,5\nbad\n");
    site.once(0);
    site.append("a.csv", "1,6\n");
    site.once(0);
    // Saved anew, with other bytes for the same records and a value that is no integer.
    site.deliver("a.csv", "\u{feff}n,x\r\n\"0\",5\r\nbad\r\n1,6\r\nworse\r\n2,6.5\r\n");
    site.once(0);
    site.append("a.csv", "3,7\r\n");
    site.once(0);

    assert_eq!(site.picked("records", "/x"), json!([5, 6, 6.5, 7.0]));
    assert_eq!(site.picked("records", "/_source/record"), json!([0, 2, 4, 5]));
    assert_eq!(site.picked("invalid", "/raw"), json!(["bad", "worse"]));
    let metrics = site.messages("metrics");
    assert_eq!(
        (pick(&metrics, "/parsed"), pick(&metrics, "/sentBefore")),
        (json!([1, 2, 3, 4]), json!([null, 2, 3, 5]))
    );
    let widened: Vec<_> =
        metrics.iter().map(|each| each["messages"].to_string().contains("widened")).collect();
    assert_eq!(widened, [false, false, true, false]);
    assert!(metrics.iter().all(|each| each["fileId"] == metrics[0]["fileId"]));
}

fn sent_again_whole_after_failing_half_way(site: Site) {
    let site = site.gated();
    site.deliver("a", "0\n1\nbreak\n");
    assert_eq!(site.embed(Until::Done).end().failed, 1);
    site.deliver("a", "0\n1\n2\n3\n");
    assert_eq!(site.embed(Until::Done).end().done, 1);
    assert_eq!(site.numbers(), [0, 1, 2, 3]);
    assert_eq!(site.picked("metrics", "/emitted"), json!([2, 4]));
}

fn the_last_record_was_unfinished(site: Site) {
    site.deliver("a.csv", "n,x\n0,a\n1,b");
    for more in ["", "c\n2,d", "\n3,\"e\nf", "\"\n4,g\n"] {
        site.append("a.csv", more);
        site.once(0);
    }
    assert_eq!(site.picked("records", "/x"), json!(["a", "b", "bc", "d", "e\nf", "g"]));
    assert_eq!(site.picked("records", "/_source/record"), json!([0, 1, 1, 2, 3, 4]));
    // The quoted record was first seen as two invalid lines, whose numbers the last two take over.
    assert_eq!(site.picked("invalid", "/_source/record"), json!([3, 4]));
    assert_eq!(
        site.picked("records", "/_source/supersedes"),
        json!([null, null, true, null, true, true])
    );
}

fn same_name_and_other_records(site: Site) {
    // In place and of one size, the last with the old modification time too.
    for text in ["n\n1", "n\n2", "n\n3"] {
        let path = site.path("inbox/a.csv");
        let before = fs::metadata(&path).and_then(|metadata| metadata.modified());
        site.write(&path, text);
        if text == "n\n3" {
            fs::File::open(path).unwrap().set_modified(before.unwrap()).unwrap();
        }
        site.once(0);
    }
    assert_eq!(site.numbers(), [1, 2, 3]);
    assert_eq!(site.picked("records", "/_source/supersedes"), json!([null, null, null]));
    let ids = site.picked("metrics", "/fileId");
    assert_eq!(site.picked("records", "/_source/fileId"), ids);
    assert_eq!(site.picked("metrics", "/replaces"), json!([null, ids[0], ids[1]]));
    assert!(ids[0] != ids[1] && ids[1] != ids[2]);
}

fn a_copy_under_another_name(site: Site) {
    site.deliver("a.csv", numbers(0..2));
    site.once(0);
    fs::copy(site.path("inbox/a.csv"), site.path("inbox/b.csv")).unwrap();
    fs::hard_link(site.path("inbox/a.csv"), site.path("inbox/c.csv")).unwrap();
    site.once(0);
    site.once(0).saying("0 files done;");
    assert_eq!(site.numbers(), [0, 0, 0, 1, 1, 1]);
}

fn failed(site: Site) {
    site.deliver("a.csv", "");
    site.once(1);
    site.once(0).saying("0 files done;");
    site.start("replay", &["a.csv"]).end().with_code(1);
    site.append("a.csv", &numbers(0..2));
    site.once(0);
    assert_eq!(site.picked("metrics", "/status"), json!(["failed", "failed", "done"]));
    assert_eq!(site.numbers(), [0, 1]);
}

#[test]
fn a_finished_file_under_a_changed_parser_is_compared_by_its_records() {
    let mut site = Site::folder();
    for name in ["same.csv", "grown.csv", "other.csv"] {
        site.deliver(name, numbers(0..1));
    }
    site.once(0);
    site.config["parsers"][0]["infer_types"] = false.into();
    site.deliver("same.csv", numbers(0..1));
    site.append("grown.csv", "1\n");
    site.deliver("other.csv", numbers(7..8));
    site.once(1)
        .saying("1 file done, 1 failed, 1 duplicate; 1 record")
        .saying("the parser has changed");
}

#[test]
fn a_file_that_was_renamed_before_anything_was_sent_is_read_under_its_new_name() {
    let mut site = Site::folder();
    site.config["parsers"][0]["files"] = "*.csv".into();
    site.deliver("a.csv.uploading", numbers(0..2));
    site.once(0).saying("1 skipped");
    site.rename("inbox/a.csv.uploading", "inbox/a.csv");
    site.once(0);
    assert_eq!(site.numbers(), [0, 1]);
}

#[test]
fn a_rotated_log_keeps_its_rows_when_its_successor_looks_like_its_beginning() {
    for beginning in ["n\n", "n\n0\n"] {
        let mut site = Site::folder();
        site.config["inputs"][0]["file_filter"] = r"\.log$".into();
        site.config["order"] = "name".into();
        site.deliver("app.log", beginning);
        site.once(0);
        site.append("app.log", "1\n");
        site.rename("inbox/app.log", "inbox/app.log.1");
        site.deliver("app.log", format!("{beginning}2\n"));
        site.once(0);
        assert_eq!(site.numbers(), if beginning == "n\n" { vec![1, 2] } else { vec![0, 0, 1, 2] });
    }
}

#[test]
fn a_file_that_comes_under_another_input_is_still_the_same_file() {
    let mut site = Site::folder();
    site.write("inbox/press/a.csv", numbers(0..1));
    site.once(0);
    site.config["inputs"] =
        json!([{"path": "inbox/press", "settle": 0}, {"path": "inbox", "settle": 0}]);
    site.once(0);
    assert_eq!(site.numbers(), [0]);
}

#[test]
fn a_reading_is_kept_only_while_it_gives_the_same_table() {
    let site = Site::folder();
    site.deliver("a.csv", "Press 1\nNight shift\n");
    site.once(0);
    site.append("a.csv", "n;x\n0;5\n");
    site.once(0).saying("2 rows above the header were taken for a title");
    // Saved anew with commas and without the title.
    site.deliver("a.csv", "n,x\n0,5\n1,6\n");
    site.once(0);
    assert_eq!(site.picked("records", "/n"), json!([null, 0, 1]));
    let ids = site.picked("metrics", "/fileId");
    assert_eq!(
        (site.picked("metrics", "/replaces"), &ids[1]),
        (json!([null, ids[0], ids[0]]), &ids[2])
    );
}

#[test]
fn lines_that_turn_out_to_be_part_of_one_record_are_withdrawn() {
    let site = Site::folder();
    site.deliver("a.csv", "n,x\n0,\"a\n8,b\n9,c\n");
    for more in ["", "end\"\n", "1,d\n"] {
        site.append("a.csv", more);
        site.once(0);
    }
    assert_eq!(
        site.picked("invalid", "/code"),
        json!(["unclosed_quote", "withdrawn", "withdrawn"])
    );
    assert_eq!(site.picked("invalid", "/_source/record"), json!([0, 1, 2]));
    assert_eq!(site.picked("metrics", "/emitted"), json!([2, 1, 2]));
}

#[test]
fn an_edit_that_the_old_type_would_hide_makes_a_new_generation() {
    let site = Site::folder();
    for text in ["n\n7\n", "n\n007\n"] {
        site.deliver("a.csv", text);
        site.once(0);
    }
    assert_eq!(site.picked("records", "/n"), json!([7, "007"]));
}

#[test]
fn a_compressed_log_is_not_taken_for_an_old_one_that_began_alike() {
    let site = Site::folder();
    site.deliver("app.log", numbers(0..1));
    site.once(0);
    site.rename("inbox/app.log", "inbox/app.log.1");
    site.deliver("app.log", numbers(5..6));
    site.once(0);
    for name in ["inbox/app.log", "inbox/app.log.1"] {
        fs::remove_file(site.path(name)).unwrap();
    }
    site.deliver("app.log.1.gz", gzip(numbers(0..2).as_bytes()));
    site.once(0);
    assert_eq!(site.numbers(), [0, 0, 1, 5]);
}

#[test]
fn a_generation_that_was_replaced_is_not_continued() {
    let site = Site::folder();
    for text in [numbers(0..1), numbers(5..6)] {
        site.deliver("a.csv", text);
        site.once(0);
    }
    site.rename("inbox/a.csv", "inbox/b.csv");
    site.deliver("a.csv", numbers(0..2));
    site.once(0);
    assert_eq!(site.numbers(), [0, 0, 1, 5]);
}

#[test]
fn the_last_record_of_a_program_is_superseded_when_its_line_has_grown() {
    let mut site = Site::folder();
    site.config["parsers"][0] =
        json!({"parser_type": "command", "command": ["sed", "s/.*/{\"n\":&}/"]});
    site.deliver("a.txt", "1\n2");
    site.once(0);
    site.append("a.txt", "0\n3\n");
    site.once(0);
    assert_eq!(site.picked("records", "/n"), json!([1, 2, 20, 3]));
    assert_eq!(site.picked("records", "/_source/supersedes"), json!([null, null, true, null]));
}
