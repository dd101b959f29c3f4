//! Fencing, open transactions and timeouts.

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::json;
use twoport::chain::{Output, Payload, Port, Until};
use twoport::encode::Lines;

use crate::support::broker::{self, Private, TIMEOUT};
use crate::support::{Site, numbers, pause, wait_until};

fn one_lane() -> Site {
    let mut site = Site::kafka();
    site.config["output"]["partitions"] = 1.into();
    site
}

fn transactional(site: &Site, id: &str) -> BaseProducer {
    let producer: BaseProducer =
        broker::client(site.brokers().unwrap(), &[("transactional.id", id)]);
    producer.init_transactions(TIMEOUT).unwrap();
    producer
}

fn join(output: &dyn Output) {
    wait_until("the group is joined", || {
        output.poll(std::time::Duration::from_millis(20)).is_ok() && output.is_drained()
    });
}

fn record(n: u64) -> Payload {
    Payload::Json(Port::Records, Lines::of(&json!({"n": n})))
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_stalled_writer_cannot_commit_even_without_offsets() {
    let site = one_lane();
    let output = site.connect();
    join(&*output);
    let mut stalled = output.open(0).unwrap();
    stalled.write("a", record(1)).unwrap();
    pause(200);
    let mut successor = output.open(0).unwrap();
    assert!(stalled.commit(&[], &[]).is_err());
    successor.write("a", record(2)).and_then(|()| successor.commit(&[], &[])).unwrap();
    assert_eq!(site.numbers(), [2]);
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_writer_that_is_dropped_aborts_and_holds_no_consumer_up() {
    let mut site = one_lane();
    site.config["output"]["kafka"]["transaction.timeout.ms"] = 600_000.into();
    let output = site.connect();
    join(&*output);
    let mut writer = output.open(0).unwrap();
    writer.write("a", record(1)).unwrap();
    pause(200);
    writer.write("a", record(2)).unwrap();
    drop(writer);
    assert_eq!(site.numbers(), [0; 0]);
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_copy_that_is_fenced_while_it_still_has_the_partition_starts_over() {
    let site = one_lane();
    site.deliver("a.csv", numbers(0..2));
    let copy = site.watch();
    site.wait_for("metrics", 1);
    transactional(&site, &format!("{}-0", site.name()));
    site.deliver("b.csv", numbers(2..4));
    site.wait_for("metrics", 2);
    copy.terminate().saying("tried again");
    assert_eq!(site.numbers(), [0, 1, 2, 3]);
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_crash_in_the_middle_of_a_commit_does_not_hold_up_the_restart() {
    let site = one_lane();
    site.once(0);
    let (brokers, id) = (site.brokers().unwrap(), format!("{}-0", site.name()));
    let crashed: BaseProducer =
        broker::client(brokers, &[("transactional.id", &id), ("transaction.timeout.ms", "600000")]);
    let group = broker::client::<BaseConsumer>(brokers, &[("group.id", site.name())])
        .group_metadata()
        .unwrap();
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset(&site.topic("files"), 0, Offset::Offset(1)).unwrap();
    crashed.init_transactions(TIMEOUT).and_then(|()| crashed.begin_transaction()).unwrap();
    crashed.send_offsets_to_transaction(&offsets, &group, TIMEOUT).unwrap();
    site.deliver("a.csv", numbers(0..1));
    site.once(0);
    assert_eq!(site.numbers(), [0]);
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn progress_behind_an_open_transaction_is_waited_for() {
    let site = one_lane();
    site.deliver("a.csv", numbers(0..1));
    let copy = site.watch();
    site.wait_for("metrics", 1);
    let stranger = transactional(&site, &site.topic("stranger"));
    stranger.begin_transaction().unwrap();
    stranger.send(BaseRecord::to(&site.topic("state")).key("x").payload("x")).unwrap();
    stranger.flush(TIMEOUT).unwrap();
    site.deliver("b.csv", numbers(1..2));
    site.wait_for("metrics", 2);
    copy.terminate();

    // The state topic now seems to end before the progress of b.csv.
    let mut again = site.start("run", &["--once"]);
    again.wait_until_running();
    pause(2000);
    assert!(!again.has_ended());
    stranger.abort_transaction(TIMEOUT).unwrap();
    again.end().with_code(0);
    assert_eq!((site.numbers(), site.messages("metrics").len()), (vec![0, 1], 2));
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_blocked_reader_outlasts_the_poll_and_transaction_timeouts() {
    let mut site = one_lane().gated();
    site.config["output"]["kafka"]["max.poll.interval.ms"] = 4000.into();
    site.config["output"]["kafka"]["session.timeout.ms"] = 4000.into();
    site.config["output"]["kafka"]["transaction.timeout.ms"] = 4000.into();
    site.deliver("a", "0\nwait\n1\n");
    let run = site.embed(Until::Done);
    site.wait_for("records", 1);
    pause(7000);
    site.write("go", "");
    run.end();
    // One pass, which nothing interrupted.
    assert_eq!(
        (site.numbers(), site.picked("metrics", "/sentBefore")),
        (vec![0, 1], json!([null]))
    );
}

#[test]
#[ignore = "needs Java and Maven, for a broker of its own"]
fn an_outage_pauses_the_run_and_does_not_keep_it_from_stopping() {
    let broker = Private::start(1);
    let site = Site::on(&broker.address());
    site.deliver("a.csv", numbers(0..1));
    let copy = site.watch();
    site.wait_for("metrics", 1);
    broker.run("crash");
    site.deliver("b.csv", numbers(1..2));
    wait_until("the outage is reported", || copy.log().contains("WARN"));
    broker.run("start");
    site.wait_for("metrics", 2);
    assert_eq!(
        (site.numbers(), site.picked("metrics", "/status")),
        (vec![0, 1], json!(["done", "done"]))
    );
    // Each of them ends while its clients are reconnecting.
    let others: Vec<_> = (0..10).map(|_| Site::on(&broker.address())).collect();
    others.iter().for_each(|other| other.deliver("a.csv", numbers(0..1)));
    let copies: Vec<_> = others.iter().map(Site::watch).chain([copy]).collect();
    others.iter().for_each(|other| other.wait_for("metrics", 1));
    broker.run("crash");
    others.iter().chain([&site]).for_each(|each| each.deliver("c.csv", numbers(2..3)));
    pause(300);
    std::thread::scope(|scope| {
        for copy in copies {
            scope.spawn(|| copy.terminate());
        }
    });
}
