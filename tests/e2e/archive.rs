//! The archive and failed folders.

use std::fs;
use std::io::Write;

use serde_json::json;
use twoport::chain::Until;

use crate::support::{Site, numbers};

on_both_outputs!(
    files_move_by_how_they_ended_and_overwrite_nothing,
    a_file_moves_only_after_its_last_commit,
    an_upload_that_goes_on_in_the_archive_is_brought_back
);

fn with_archive(mut site: Site) -> Site {
    site.config["inputs"][0]["archive"] = "archive".into();
    site.config["inputs"][0]["failed"] = "inbox/failed".into();
    site
}

fn files_move_by_how_they_ended_and_overwrite_nothing(site: Site) {
    let site = with_archive(site);
    site.write("inbox/day/a.csv", numbers(0..1));
    site.deliver("empty.csv", "");
    site.once(1);
    site.write("inbox/day/a.csv", numbers(1..2));
    site.once(0);
    assert_eq!(
        (site.list("inbox/day"), site.list("inbox/failed")),
        (vec![], vec!["empty.csv".to_owned()])
    );
    let archived = |name| fs::read_to_string(site.path("archive/day").join(name)).unwrap();
    assert_eq!((archived("a.csv"), archived("a.1.csv")), (numbers(0..1), numbers(1..2)));

    // Mended where it lies, and replayed from there.
    site.append("failed/empty.csv", &numbers(2..3));
    site.start("replay", &["inbox/empty.csv"]).end().with_code(0);
    assert_eq!((site.numbers(), site.list("inbox/failed").len()), (vec![0, 1, 2], 0));
    assert_eq!(site.list("archive"), ["day", "empty.csv"]);
}

fn a_file_moves_only_after_its_last_commit(site: Site) {
    let site = with_archive(site).gated();
    site.deliver("a", "0\nwait\n1\n");
    let run = site.embed(Until::Done);
    site.wait_for("records", 1);
    assert_eq!(site.list("inbox"), ["a"]);
    site.write("go", "");
    run.end();
    assert_eq!((site.numbers(), site.list("archive")), (vec![0, 1], vec!["a".to_owned()]));
}

#[test]
fn a_move_that_did_not_happen_is_made_up_for_without_sending_anything() {
    let mut site = with_archive(Site::folder());
    site.write("archive", "a file, where the folder should be");
    site.deliver("a.csv", numbers(0..1));
    site.once(1).saying("cannot be moved");
    fs::remove_file(site.path("archive")).unwrap();
    // Also where nothing would announce the file again.
    site.config["inputs"][0]["scan"] = false.into();
    site.once(0);
    assert_eq!((site.list("inbox").len(), site.list("archive")), (0, vec!["a.csv".to_owned()]));
    assert_eq!(site.picked("metrics", "/status"), json!(["done"]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_copy_to_another_file_system_that_was_interrupted_is_finished() {
    let (mut site, elsewhere) = (Site::folder(), tempfile::tempdir_in("/dev/shm").unwrap());
    for name in ["copied.csv", "taken.csv"] {
        site.deliver(name, numbers(0..2));
    }
    site.once(0);
    site.write(elsewhere.path().join("copied.csv"), numbers(0..2));
    site.write(elsewhere.path().join("taken.csv"), numbers(5..7));
    site.config["inputs"][0]["archive"] = json!(elsewhere.path());
    site.once(0);
    assert!(site.list("inbox").iter().all(|name| name.starts_with('.')));
    assert_eq!(site.list(elsewhere.path()), ["copied.csv", "taken.1.csv", "taken.csv"]);
    assert_eq!(fs::read_to_string(elsewhere.path().join("taken.1.csv")).unwrap(), numbers(0..2));
}

#[cfg(target_os = "linux")]
#[test]
fn an_upload_that_goes_on_after_a_copy_to_another_file_system_is_not_lost() {
    let (mut site, elsewhere) = (Site::folder(), tempfile::tempdir_in("/dev/shm").unwrap());
    site.config["inputs"][0]["archive"] = json!(elsewhere.path());
    site.deliver("a.csv", numbers(0..1));
    let mut upload = fs::File::options().append(true).open(site.path("inbox/a.csv")).unwrap();
    site.once(0);
    upload.write_all(b"1\n").unwrap();
    site.once(0).saying("grew after it was moved");
    assert_eq!((site.numbers(), site.list("inbox").len()), (vec![0, 1], 1));
    upload.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    site.once(0).saying("0 files done");
    assert_eq!(site.list("inbox").len(), 0);
}

#[test]
fn replay_does_not_guess_among_archived_files_of_one_name() {
    let site = with_archive(Site::folder());
    for n in 0..2 {
        site.deliver("a.csv", numbers(n..n + 1));
        site.once(0);
    }
    site.start("replay", &["inbox/a.csv"]).end().with_code(2).saying("several files of this name");
    site.start("replay", &["archive/a.1.csv"]).end().with_code(0);
    assert_eq!(site.numbers(), [0, 1, 1]);
}

#[test]
fn a_link_to_an_archived_file_is_a_copy() {
    let site = with_archive(Site::folder());
    site.deliver("a.csv", numbers(0..1));
    site.once(0);
    fs::hard_link(site.path("archive/a.csv"), site.path("inbox/b.csv")).unwrap();
    site.once(0);
    assert_eq!(site.numbers(), [0, 0]);
}

fn an_upload_that_goes_on_in_the_archive_is_brought_back(site: Site) {
    let site = with_archive(site);
    site.write("archive/a.csv", "of another day");
    let mut upload = fs::File::create(site.path("inbox/a.csv")).unwrap();
    upload.write_all(b"n\n100\n12").unwrap();
    site.once(0);
    assert_eq!(site.list("archive"), ["a.1.csv", "a.csv"]);
    upload.write_all(b"345\n300\n").unwrap();
    site.once(0).saying("grew after it was moved");
    site.once(0).saying("0 files done");
    assert_eq!(site.numbers(), [12, 100, 300, 12345]);
    assert_eq!(site.picked("records", "/_source/supersedes"), json!([null, null, true, null]));
    assert_eq!((site.list("inbox").len(), site.list("archive").len()), (0, 2));
}

#[test]
fn the_longest_name_makes_room_for_its_number() {
    let (site, name) = (with_archive(Site::folder()), "é".repeat(125) + "x.csv");
    for n in 0..2 {
        site.write(format!("inbox/{name}"), numbers(n..n + 1));
        site.once(0);
    }
    assert_eq!(site.list("archive"), ["é".repeat(124) + ".1.csv", name]);
}
