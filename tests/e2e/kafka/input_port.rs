//! `<name>.files`, to which anyone may publish.

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use crate::support::broker::{self, publish};
use crate::support::{Site, numbers, pick};

/// With its topics, and with no scanner to get ahead of the announcements.
fn announced_only(partitions: i32) -> Site {
    let mut site = Site::kafka();
    site.config["inputs"][0]["scan"] = false.into();
    site.config["output"]["partitions"] = partitions.into();
    site.once(0);
    site
}

fn announce(site: &Site, messages: &[(i32, Value)]) {
    let messages: Vec<_> =
        messages.iter().map(|(partition, message)| (*partition, message.to_string())).collect();
    publish(site.brokers().unwrap(), &site.topic("files"), &messages);
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn one_file_announced_in_every_partition_is_sent_once_with_its_attributes() {
    let site = announced_only(3);
    site.deliver("a.csv", numbers(0..3));
    site.deliver("unannounced.csv", numbers(7..8));
    let paths =
        [json!("inbox/a.csv"), json!(site.path("inbox/a.csv")), json!("./inbox/x/../a.csv")];
    let messages: Vec<_> = (0..)
        .zip(paths)
        .map(|(partition, path)| (partition, json!({"path": path, "attributes": {"order": "A17"}})))
        .collect();
    announce(&site, &messages);
    site.once(0);
    assert_eq!(site.picked("records", "/n"), json!([0, 1, 2]));
    assert_eq!(site.picked("records", "/_source/attributes/order"), json!(["A17", "A17", "A17"]));
    let metrics = site.messages("metrics");
    assert_eq!(pick(&metrics, "/status"), json!(["done", "duplicate", "duplicate"]));
    assert_eq!(metrics[0]["file"]["attributes"], json!({"order": "A17"}));
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn paths_outside_the_inputs_and_other_messages_are_refused_and_reported() {
    let mut site = announced_only(1);
    site.config["chains"] = 1.into();
    site.write("secret/key.csv", numbers(9..10));
    site.write("inbox2/a.csv", numbers(9..10));
    std::os::unix::fs::symlink("../secret", site.path("inbox/link")).unwrap();
    site.deliver("good.csv", numbers(0..1));
    let paths = [
        json!(site.path("secret/key.csv")),
        "inbox/../secret/key.csv".into(),
        "inbox2/a.csv".into(),
        "inbox/link/key.csv".into(),
    ];
    let mut messages: Vec<_> = paths.into_iter().map(|path| json!({"path": path})).collect();
    messages.extend([
        json!(["inbox/good.csv"]),
        json!({"path": 7}),
        json!({"path": "x".repeat(100_000)}),
    ]);
    messages.extend(["inbox/gone.csv", "inbox/good.csv"].map(|path| json!({"path": path})));
    announce(&site, &messages.into_iter().map(|message| (0, message)).collect::<Vec<_>>());
    site.once(1);
    site.once(0);

    let [outside, garbage] = ["outside_inputs", "not_file_information"];
    let codes =
        json!([outside, outside, outside, outside, garbage, garbage, garbage, "missing", null]);
    assert_eq!((site.picked("metrics", "/error/code"), site.numbers()), (codes, vec![0]));
    assert_eq!(site.messages("invalid")[4]["raw"], r#"{"path":7}"#);
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn an_unfinished_announcement_outlives_a_crash_and_those_behind_it_are_not_repeated() {
    let mut site = announced_only(1);
    site.config["inputs"] = json!([{"path": "inbox", "scan": false, "settle": 0}, {"path": "slow", "scan": false, "settle": 600}]);
    site.write("slow/first.csv", numbers(0..1));
    site.deliver("second.csv", numbers(1..2));
    announce(
        &site,
        &[
            (0, json!({"path": "slow/first.csv"})),
            (0, json!("garbage")),
            (0, json!({"path": "inbox/second.csv"})),
        ],
    );
    let copy = site.watch();
    site.wait_for("metrics", 2);
    drop(copy);
    site.config["inputs"][1]["settle"] = 0.into();
    site.once(0).saying("1 file done;");
    assert_eq!((site.numbers(), site.messages("metrics").len()), (vec![0, 1], 3));
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_name_has_the_partition_that_java_clients_give_its_key() {
    let site = announced_only(5);
    let (brokers, topic, output) = (site.brokers().unwrap(), site.topic("files"), site.connect());
    let producer: BaseProducer = broker::client(brokers, &[("partitioner", "murmur2_random")]);
    for name in (0..50).map(|n| format!("inbox/{}é.csv", "x".repeat(n))) {
        producer.send(BaseRecord::to(&topic).key(&name).payload(&name)).unwrap();
    }
    producer.flush(broker::TIMEOUT).unwrap();
    let mut agreed = 0;
    broker::each_message(brokers, &topic, |partition, name| {
        agreed += usize::from(output.lane_of(str::from_utf8(name).unwrap()) == partition)
    });
    assert_eq!(agreed, 50);
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn an_announcement_moves_no_folder_and_nothing_that_is_not_an_input() {
    let mut site = announced_only(1);
    let outside = tempfile::tempdir().unwrap();
    site.config["inputs"][0] =
        json!({"path": ".", "scan": false, "settle": 0, "archive": "archive", "failed": "failed"});
    site.deliver("unread.csv", numbers(0..1));
    site.write(outside.path().join("a.csv"), numbers(1..2));
    std::os::unix::fs::symlink(outside.path(), site.path("link")).unwrap();
    announce(
        &site,
        &["inbox", "link/a.csv", "pipeline.json"].map(|path| (0, json!({"path": path}))),
    );
    site.once(1).saying("3 failed; 0 records");
    assert_eq!((site.list("inbox").len(), site.list(outside.path()).len()), (1, 1));
    assert_eq!((site.list("archive").len(), site.list("failed").len()), (0, 0));
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn an_announced_file_is_followed_until_it_settles() {
    let mut site = announced_only(1);
    site.config["inputs"][0] = json!({"path": "inbox", "scan": false, "settle": 3, "follow": true});
    site.deliver("a.csv", "n\n0\n1");
    announce(&site, &[(0, json!({"path": "inbox/a.csv"}))]);
    site.once(0);
    assert_eq!(site.numbers(), [0, 1]);
}
