//! Chains at work: groups, interruptions in the middle of a file, and commits in doubt.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use twoport::chain::*;

use crate::support::embedded::Embedded;
use crate::support::{Site, numbers, pause, pick, wait_until};

on_both_outputs!(
    a_long_file_holds_up_one_chain_of_one_group,
    a_stop_commits_and_the_next_run_resumes,
    a_changed_parser_is_named_and_not_guessed_around,
    a_change_during_the_read_is_noticed,
    a_file_that_vanishes_half_way_is_closed_as_failed,
    commits_that_fail_before_or_after_they_happen_cost_nothing,
);

fn a_long_file_holds_up_one_chain_of_one_group(site: Site) {
    let mut site = site.gated();
    site.config["group_by"] = "^([a-z]+)_".into();
    site.config["groups"] = json!({"single": {"chains": 1}});
    site.deliver("north_long", "0\nwait\n");
    site.deliver("single_long", "0\nwait\n");
    let run = site.embed(Until::Stopped);
    site.wait_for("records", 2);
    site.deliver("single_behind", "1\n");
    (0..20).for_each(|n| site.deliver(&format!("north_{n}"), "2\n"));
    site.deliver("plain", "3\n");
    site.wait_for("metrics", 21);

    let mut chains: Vec<_> = site
        .messages("metrics")
        .iter()
        .map(|each| format!("{} {}", each["groupId"], each["chainId"]))
        .collect();
    chains.sort();
    chains.dedup();
    assert_eq!(chains, [r#""default" "0""#, r#""north" "1""#]);
    site.write("go", "");
    site.wait_for("metrics", 24);
    assert_eq!(run.stop().done, 24);
}

/// Leaves the file `a` with two of its three records committed.
fn interrupted(site: Site) -> Site {
    let site = site.gated();
    site.deliver("a", "0\n1\nwait\n2\n");
    let run = site.embed(Until::Stopped);
    site.wait_for("records", 2);
    assert_eq!((run.stop().records, site.messages("metrics").len()), (2, 0));
    site.write("go", "");
    site
}

fn a_stop_commits_and_the_next_run_resumes(site: Site) {
    let site = interrupted(site);
    assert_eq!(site.embed(Until::Done).end().records, 1);
    assert_eq!(site.picked("records", "/_source/record"), json!([0, 1, 2]));
    let metrics = site.messages("metrics");
    assert_eq!(
        (pick(&metrics, "/emitted"), pick(&metrics, "/sentBefore")),
        (json!([3]), json!([2]))
    );
}

fn a_changed_parser_is_named_and_not_guessed_around(site: Site) {
    let mut site = interrupted(site);
    site.config["parsers"][0]["an_option"] = true.into();
    assert_eq!(site.embed(Until::Done).end().failed, 1);
    let failure = &site.messages("metrics")[0];
    assert_eq!(
        (&failure["error"]["code"], &failure["emitted"]),
        (&json!("parser_changed"), &json!(2))
    );

    site.config["parsers"][0] =
        json!({"parser_type": "gated", "parser_name": "a name changes nothing"});
    std::fs::File::open(site.path("inbox/a"))
        .unwrap()
        .set_modified(std::time::SystemTime::now())
        .unwrap();
    site.embed(Until::Done).end();
    assert_eq!(site.numbers(), [0, 1, 2]);
}

fn a_change_during_the_read_is_noticed(site: Site) {
    let site = site.gated();
    site.deliver("a", "0\nwait\n1\n");
    let run = site.embed(Until::Done);
    site.wait_for("records", 1);
    site.write("inbox/a", "0\nwait\n7\n8\n");
    site.write("go", "");
    run.end();
    assert_eq!(
        (site.numbers(), site.picked("metrics", "/status")),
        (vec![0, 7, 8], json!(["done"]))
    );
}

fn a_file_that_vanishes_half_way_is_closed_as_failed(site: Site) {
    let site = interrupted(site);
    std::fs::remove_file(site.path("inbox/a")).unwrap();
    site.embed(Until::Done).end();
    let metrics = site.messages("metrics");
    assert_eq!(
        (pick(&metrics, "/error/code"), pick(&metrics, "/emitted")),
        (json!(["missing"]), json!([2]))
    );
}

/// Reports two commits in three as failed: one that did not happen, and one that did.
struct Doubtful<T>(T, Arc<AtomicUsize>);

impl Queue for Doubtful<Arc<dyn Output>> {
    fn lane_of(&self, name: &str) -> LaneId {
        self.0.lane_of(name)
    }

    fn announce(&self, announcements: &[Announcement]) -> Result<(), OutputError> {
        self.0.announce(announcements)
    }

    fn poll(&self, timeout: Duration) -> Result<Vec<QueueEvent>, OutputError> {
        self.0.poll(timeout)
    }

    fn pause(&self, lane: LaneId, paused: bool) {
        self.0.pause(lane, paused);
    }

    fn is_drained(&self) -> bool {
        self.0.is_drained()
    }
}

impl Output for Doubtful<Arc<dyn Output>> {
    fn ledger(&self) -> &Ledger {
        self.0.ledger()
    }

    fn open(&self, lane: LaneId) -> Result<Box<dyn Transaction>, OutputError> {
        Ok(Box::new(Doubtful(self.0.open(lane)?, self.1.clone())))
    }

    fn takes_batches(&self) -> bool {
        false
    }

    fn message_limit(&self, port: Port) -> usize {
        self.0.message_limit(port)
    }
}

impl Transaction for Doubtful<Box<dyn Transaction>> {
    fn finished(&self) -> Box<dyn Fn(Ticket) -> bool + Send> {
        self.0.finished()
    }

    fn write(&mut self, name: &str, payload: Payload) -> Result<(), OutputError> {
        self.0.write(name, payload)
    }

    fn forward(&mut self, announcement: &Announcement) -> Result<(), OutputError> {
        self.0.forward(announcement)
    }

    fn commit(&mut self, progress: &[Delivery], tickets: &[Ticket]) -> Result<(), OutputError> {
        let timed_out = Err(OutputError::Outage("timed out".into()));
        match self.1.fetch_add(1, Ordering::SeqCst) % 3 {
            0 => self.0.commit(progress, tickets).and(timed_out),
            1 => timed_out,
            _ => self.0.commit(progress, tickets),
        }
    }
}

fn commits_that_fail_before_or_after_they_happen_cost_nothing(site: Site) {
    let mut site = site.gated();
    site.config["output"]["commit_interval"] = 0.into();
    site.config["inputs"][0]["archive"] = "archive".into();
    site.deliver("a", "0\n1\n2\n");
    site.deliver("b", "3\n4\n");
    let commits = Arc::new(AtomicUsize::new(0));
    Embedded::start(site.load(), Arc::new(Doubtful(site.connect(), commits.clone())), Until::Done)
        .end();
    assert!(commits.load(Ordering::SeqCst) > 6);
    assert_eq!(
        (site.numbers(), site.picked("metrics", "/status")),
        (vec![0, 1, 2, 3, 4], json!(["done", "done"]))
    );
    assert_eq!(site.list("archive"), ["a", "b"]);
}

#[test]
fn sigterm_commits_what_is_in_hand() {
    let mut site = Site::folder();
    site.config["output"]["commit_interval"] = 10.into();
    site.deliver("a.csv", numbers(0..1_000_000));
    let copy = site.watch();
    let staged = site.path("out/.twoport/staging/records.0000000001.jsonl");
    wait_until("records are written", || staged.exists() || !site.list("out/records").is_empty());
    copy.terminate();
    assert_eq!((site.list("out/records").len(), site.list("out/.twoport/staging").len()), (1, 0));
    site.once(0);
    let mut next = 0;
    site.each_message("records", |record| {
        assert!(record.starts_with(format!("{{\"n\":{next},").as_bytes()));
        next += 1;
    });
    assert_eq!(next, 1_000_000);
}

#[test]
fn an_input_that_is_away_for_a_while_fails_no_file() {
    let mut site = Site::folder().gated();
    site.config["chains"] = 1.into();
    site.config["order"] = "name".into();
    site.deliver("a", "0\nwait\n");
    site.deliver("b", "1\n");
    let run = site.embed(Until::Stopped);
    site.wait_for("records", 1);
    site.rename("inbox", "unmounted");
    site.write("go", "");
    site.wait_for("metrics", 1);
    pause(200);
    site.rename("unmounted", "inbox");
    site.wait_for("records", 2);
    run.stop();
    assert_eq!(site.picked("metrics", "/status"), json!(["done", "done"]));
}

#[test]
fn a_rename_before_the_first_commit_doubles_nothing() {
    for text in ["0\nwait\n1\n", "wait\n0\n1\n"] {
        let mut site = Site::folder().gated();
        site.config["output"]["commit_interval"] = 1.5.into();
        site.deliver("a", text);
        let run = site.embed(Until::Stopped);
        pause(400);
        site.rename("inbox/a", "inbox/b");
        pause(400);
        site.write("go", "");
        site.wait_for("metrics", 1);
        pause(300);
        run.stop();
        site.embed(Until::Done).end();
        assert_eq!(site.numbers(), [0, 1], "{text:?}");
    }
}
