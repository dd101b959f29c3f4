//! Topics: their creation, their settings, their size limits, and who may see those.

use futures::executor::block_on;
use rdkafka::admin::{AdminOptions, AlterConfig, NewPartitions, ResourceSpecifier};
use serde_json::json;

use crate::support::broker::{self, admin, create_topic};
use crate::support::{Site, numbers, pause, pick, repository};

/// A file whose middle record has `size` bytes that do not compress.
fn with_large_record(size: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    format!(
        "n,x\n0,a\n1,{}\n2,b\n",
        std::iter::repeat_with(|| random.alphanumeric()).take(size).collect::<String>()
    )
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn missing_topics_are_created_and_state_is_compacted() {
    let site = Site::kafka();
    let brokers = site.brokers().unwrap();
    create_topic(brokers, &site.topic("files"), 3, &[]);
    site.once(0);
    let client = broker::client(brokers, &[]);
    let partitions = ["records", "invalid", "metrics", "state"]
        .map(|suffix| broker::partitions_of(&client, &site.topic(suffix)));
    assert_eq!(partitions, [2, 2, 2, 3]);
    let state =
        block_on(admin(brokers).describe_configs(
            [&ResourceSpecifier::Topic(&site.topic("state"))],
            &AdminOptions::new(),
        ));
    assert_eq!(
        state.unwrap()[0].as_ref().unwrap().get("cleanup.policy").unwrap().value.as_deref(),
        Some("compact")
    );
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_state_topic_that_expires_is_refused() {
    let site = Site::kafka();
    create_topic(
        site.brokers().unwrap(),
        &site.topic("state"),
        2,
        &[("cleanup.policy", "compact,delete")],
    );
    site.once(2).saying("set it to compact");
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn state_of_version_1_opens_and_state_of_a_later_one_is_refused() {
    let (mut site, stored) = (Site::kafka(), repository().join("tests/stored/v1"));
    site.config["output"]["partitions"] = 1.into();
    site.once(0);
    let producer: rdkafka::producer::BaseProducer = broker::client(site.brokers().unwrap(), &[]);
    let store = |line: &str| {
        let (topic, (key, value)) = (site.topic("state"), line.split_once('\t').unwrap());
        producer.send(rdkafka::producer::BaseRecord::to(&topic).key(key).payload(value)).unwrap();
        rdkafka::producer::Producer::flush(&producer, broker::TIMEOUT).unwrap();
    };
    std::fs::read_to_string(stored.join("state.tsv")).unwrap().lines().for_each(store);
    site.deliver(
        "types.csv",
        std::fs::read_to_string(stored.join("types.csv")).unwrap() + "3,,,,,new\n",
    );
    site.once(0).saying("1 file done; 1 record, 0 invalid");
    store("x\t{\"version\":2,\"file\":7}");
    site.once(2).saying("from a later release");
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn topics_that_exist_need_no_admin_rights() {
    let site = Site::kafka();
    let brokers = site.brokers().unwrap();
    site.once(0);
    broker::restrict(site.name());
    let grow =
        block_on(admin(brokers).create_partitions(
            [&NewPartitions::new(&site.topic("files"), 9)],
            &AdminOptions::new(),
        ));
    assert!(grow.unwrap()[0].is_err(), "the rights are gone");
    site.deliver("a.csv", with_large_record(2_000_000));
    site.once(0);
    assert_eq!(site.numbers(), [0, 2]);
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_record_too_large_for_its_topic_becomes_an_invalid_tuple() {
    for (limit, size, expected) in [
        (1_048_588, 1_500_000, vec![0, 2]),
        (20_000, 30_000, vec![0, 2]),
        (3_000_000, 1_500_000, vec![0, 1, 2]),
    ] {
        let site = Site::kafka();
        for port in ["records", "invalid"] {
            create_topic(
                site.brokers().unwrap(),
                &site.topic(port),
                1,
                &[("max.message.bytes", &limit.to_string())],
            );
        }
        site.deliver("a.csv", with_large_record(size));
        site.once(0);
        site.append("a.csv", "3,c\n");
        site.once(0);
        let (invalid, metrics) = (site.messages("invalid"), site.messages("metrics"));
        assert_eq!(site.numbers(), [expected.as_slice(), &[3]].concat());
        assert_eq!(
            (&metrics[1]["emitted"], &metrics[1]["invalid"]),
            (&json!(expected.len() + 1), &json!(3 - expected.len()))
        );
        assert_eq!(pick(&invalid, "/code"), json!(vec!["too_large"; 3 - expected.len()]));
        assert!(
            invalid.iter().all(|each| each["_source"]["record"] == 1
                && each["rawLength"].as_u64() > Some(size as u64))
        );
    }
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_limit_that_is_lowered_during_a_run_is_found_out() {
    let site = Site::kafka();
    let copy = site.watch();
    copy.wait_until_running();
    let topic = site.topic("records");
    let lower =
        AlterConfig::new(ResourceSpecifier::Topic(&topic)).set("max.message.bytes", "20000");
    block_on(admin(site.brokers().unwrap()).alter_configs([&lower], &AdminOptions::new())).unwrap()
        [0]
    .as_ref()
    .unwrap();
    pause(500);
    site.deliver("a.csv", with_large_record(100_000));
    site.wait_for("metrics", 1);
    assert_eq!(
        (site.numbers(), site.picked("invalid", "/code")),
        (vec![0, 2], json!(["too_large"]))
    );
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn partitions_that_are_added_move_no_file() {
    let site = Site::kafka();
    let brokers = site.brokers().unwrap();
    (0..8).for_each(|n| site.deliver(&format!("{n}.csv"), numbers(n..n + 1)));
    site.once(0);
    for topic in [site.topic("files"), site.topic("state")] {
        block_on(
            admin(brokers)
                .create_partitions([&NewPartitions::new(&topic, 5)], &AdminOptions::new()),
        )
        .unwrap()[0]
            .as_ref()
            .unwrap();
    }
    site.deliver("new.csv", numbers(8..9));
    broker::publish(
        brokers,
        &site.topic("files"),
        &[(4, json!({"path": "inbox/0.csv"}).to_string())],
    );
    (0..8).for_each(|n| site.append(&format!("{n}.csv"), &format!("{}\n", n + 9)));
    site.once(0);
    assert_eq!(site.numbers(), (0..17).collect::<Vec<_>>());
    broker::each_message(brokers, &site.topic("state"), |partition, _| assert!(partition < 2));
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_position_of_version_1_opens() {
    let mut site = Site::kafka();
    site.config["output"]["partitions"] = 1.into();
    site.deliver("a.csv", numbers(0..5));
    site.once(0);
    let stored =
        std::fs::read_to_string(repository().join("tests/stored/v1/position.json")).unwrap();
    let position = serde_json::from_str(&stored.replace("NAME", site.name())).unwrap();
    let subscription = twoport::kafka::Subscription::of(&site.load()).from_position(position);
    let mut consumer = subscription.until_end().open().unwrap();
    let (mut rows, mut complete) = (0, Vec::new());
    while let Some(portion) = consumer.poll().unwrap() {
        rows += portion.records.iter().map(|records| records.len()).sum::<usize>();
        complete.extend(portion.complete.iter().map(|file| (file.expected, file.missing)));
    }
    assert_eq!((rows, complete), (3, vec![(5, 0)]));
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_queue_that_holds_less_than_a_batch_only_slows_the_work() {
    let mut site = Site::kafka();
    site.config["output"]["kafka"]["queue.buffering.max.kbytes"] = 8.into();
    site.deliver("a.csv", numbers(0..1000));
    site.once(0);
    assert_eq!(site.numbers(), Vec::from_iter(0..1000));
}
