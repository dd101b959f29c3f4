//! The scanner: which files are read, when, and in what order.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Site, numbers, pause, pick, wait_until};

on_both_outputs!(
    finds_what_it_should_and_nothing_else,
    waits_for_an_upload_to_end,
    follows_a_growing_file
);

fn backdate(site: &Site, name: &str, days: u64) {
    let then = SystemTime::now() - Duration::from_secs(days * 86_400);
    fs::File::open(site.path("inbox").join(name)).unwrap().set_modified(then).unwrap();
}

fn finds_what_it_should_and_nothing_else(mut site: Site) {
    site.config["inputs"][0]["file_filter"] = "^[^x]*$".into();
    site.config["inputs"][0]["settle"] = 1.into();
    let copy = site.watch();
    for name in [".hidden.csv", ".git/a.csv", "a.csv.tmp", "a.csv.PART", "~$a.csv", "x.csv"] {
        site.write(format!("inbox/{name}"), numbers(99..100));
    }
    site.write("inbox/deep/er/a b.csv", numbers(0..1));
    site.write(OsStr::from_bytes(b"inbox/Ma\xdf.csv"), numbers(1..2));
    site.write(OsStr::from_bytes(b"inbox/Ma\xde.csv"), numbers(2..3));
    site.wait_for("metrics", 3);
    site.deliver("old.part", numbers(3..4));
    backdate(&site, "old.part", 4000);
    site.rename("inbox/old.part", "inbox/old.csv");
    site.wait_for("metrics", 4);
    copy.terminate().saying("4 files done; 4 records");
    assert_eq!(site.numbers(), [0, 1, 2, 3]);
    let names = site.picked("records", "/_source/file");
    for name in ["deep/er/a b.csv", r"Ma\xdf.csv", r"Ma\xde.csv"] {
        assert!(names.as_array().unwrap().contains(&name.into()), "{names}");
    }
}

fn waits_for_an_upload_to_end(mut site: Site) {
    site.config["inputs"][0] = json!({"path": "inbox"});
    site.deliver("a.csv", "n\n1");
    let copy = site.start("run", &["--once"]);
    // Some uploaders set the original's time first.
    for _ in 0..10 {
        pause(300);
        site.append("a.csv", "1");
        backdate(&site, "a.csv", 10);
    }
    copy.end().with_code(0);
    assert_eq!(site.numbers(), [11_111_111_111]);
    assert_eq!(site.picked("metrics", "/status"), json!(["done"]));
}

fn follows_a_growing_file(mut site: Site) {
    site.config["inputs"][0] = json!({"path": "inbox", "follow": true, "settle": 600});
    site.deliver("a.log", "n\n0\n1");
    let copy = site.watch();
    site.wait_for("metrics", 1);
    assert_eq!(site.numbers(), [0]);
    site.append("a.log", "1\n22\n3");
    site.wait_for("metrics", 2);
    copy.terminate();
    assert_eq!(site.numbers(), [0, 11, 22]);
    site.config["inputs"][0]["settle"] = 0.into();
    site.once(0);
    assert_eq!(site.numbers(), [0, 3, 11, 22]);
    assert_eq!(site.picked("metrics", "/growing"), json!([true, true, null]));
}

#[test]
fn files_are_started_in_the_stated_order() {
    for (order, expected) in [("modified", json!([1, 2, 0])), ("name", json!([0, 1, 2]))] {
        let mut site = Site::folder();
        (site.config["order"], site.config["chains"]) = (order.into(), 1.into());
        for (n, name, days) in [(0, "a.csv", 1), (1, "b.csv", 3), (2, "c.csv", 2)] {
            site.deliver(name, numbers(n..n + 1));
            backdate(&site, name, days);
        }
        site.once(0);
        assert_eq!(site.picked("records", "/n"), expected);
    }
}

#[test]
fn a_file_that_no_parser_takes_is_reported_once_and_read_when_one_does() {
    let mut site = Site::folder();
    site.config["parsers"][0]["files"] = "*.csv".into();
    site.config["inputs"][0]["archive"] = "archive".into();
    site.deliver("a.dat", numbers(0..1));
    site.once(0).saying("no parser takes this file");
    site.once(0);
    site.config["parsers"][0]["files"] = json!(["*.csv", "*.dat"]);
    site.once(0);
    assert_eq!(site.picked("metrics", "/status"), json!(["skipped", "done"]));
}

#[test]
fn links_that_leave_the_inputs_and_special_files_fail_once() {
    let site = Site::folder();
    site.write("secret/key.csv", numbers(9..10));
    symlink("../secret/key.csv", site.path("inbox/a.csv")).unwrap();
    symlink("../secret", site.path("inbox/folder")).unwrap();
    symlink("nowhere", site.path("inbox/b.csv")).unwrap();
    symlink("d.csv", site.path("inbox/d.csv")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(site.path("inbox/c.csv")).unwrap();
    site.once(1).saying("links to folders are not followed");
    site.once(0);
    let mut metrics = site.messages("metrics");
    metrics.sort_by_key(|each| each["file"]["name"].to_string());
    assert_eq!(
        pick(&metrics, "/error/code"),
        json!(["outside_inputs", "missing", "unreadable", "unreadable"])
    );
    assert_eq!(site.numbers(), [0; 0]);
}

#[test]
fn the_pipelines_own_files_are_no_input() {
    let mut site = Site::folder();
    site.config["inputs"][0] = json!({"path": ".", "settle": 0, "archive": "done"});
    site.deliver("a.csv", numbers(0..1));
    site.once(0).saying("1 file done;");
    site.once(0).saying("0 files done;");
    assert_eq!(site.list("done/inbox"), ["a.csv"]);
}

#[cfg(target_os = "linux")]
#[test]
fn finished_files_are_not_opened() {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    let site = Site::folder();
    (0..300).for_each(|n| site.deliver(&format!("{n}.csv"), numbers(n..n + 1)));
    site.once(0);
    let watcher = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
    inotify::add_watch(&watcher, site.path("inbox"), WatchFlags::OPEN).unwrap();
    site.deliver("new.csv", numbers(0..1));
    site.once(0);

    let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
    let (mut events, mut opened) = (inotify::Reader::new(watcher, &mut buffer), Vec::new());
    while let Ok(event) = events.next() {
        opened.extend(event.file_name().map(ToOwned::to_owned));
    }
    assert_eq!(opened, [c"new.csv"]);
}

#[test]
fn a_followed_file_may_be_touched_saved_anew_and_deleted() {
    let mut site = Site::folder();
    site.config["inputs"][0] = json!({"path": "inbox", "follow": true, "settle": 1.5});
    site.deliver("a.log", numbers(0..4));
    site.once(0);
    backdate(&site, "a.log", 0);
    site.once(0).saying("0 files done, 1 duplicate");

    let copy = site.watch();
    site.write("inbox/a.log", numbers(0..2));
    pause(300);
    site.append("a.log", "2\n3\n4\n");
    site.wait_for("records", 5);
    copy.terminate();
    assert_eq!(site.numbers(), [0, 1, 2, 3, 4]);

    site.config["inputs"][0]["settle"] = 600.into();
    let copy = site.watch();
    site.append("a.log", "5\n");
    site.wait_for("records", 6);
    fs::remove_file(site.path("inbox/a.log")).unwrap();
    wait_until("it is closed", || {
        site.messages("metrics").pop().unwrap()["error"]["code"] == "missing"
    });
    copy.terminate();
}

#[test]
fn a_link_to_one_of_the_pipelines_own_files_is_refused() {
    let mut site = Site::folder();
    site.config["inputs"][0]["path"] = ".".into();
    symlink("../pipeline.json", site.path("inbox/a.csv")).unwrap();
    site.once(1);
    assert_eq!(site.picked("metrics", "/error/code"), json!(["outside_inputs"]));
}

#[test]
fn a_link_to_a_file_that_is_read_does_not_double_it() {
    let site = Site::folder();
    site.deliver("a.csv", numbers(0..1));
    site.write("inbox/.data/b.csv", numbers(0..1));
    symlink("a.csv", site.path("inbox/latest.csv")).unwrap();
    symlink(".data/b.csv", site.path("inbox/b.csv")).unwrap();
    site.once(0).saying("read under its own name");
    assert_eq!(site.numbers(), [0, 0]);
}

#[test]
fn a_folder_without_permission_fails_the_run() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    for mode in [0o444, 0] {
        let site = Site::folder();
        site.write("inbox/sub/a.csv", numbers(0..1));
        let set = |mode| {
            std::fs::set_permissions(site.path("inbox/sub"), PermissionsExt::from_mode(mode))
                .unwrap()
        };
        set(mode);
        let mut command = std::process::Command::new("setpriv");
        if site.path("").metadata().unwrap().uid() == 0 {
            command.arg("--bounding-set=-dac_override,-dac_read_search");
        }
        command
            .arg(crate::support::twoport().get_program())
            .arg("run")
            .arg(site.pipeline())
            .arg("--once");
        crate::support::Copy::start(&mut command).end().with_code(1).saying("1 not scanned");
        set(0o755);
    }
}
