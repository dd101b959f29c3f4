//! Several copies of one pipeline.

use std::time::Duration;

use serde_json::json;
use twoport::chain::QueueEvent;

use crate::support::broker::{self, members, publish};
use crate::support::{Site, numbers, wait_until};

#[test]
#[ignore = "needs `tests/kafka start`"]
fn three_copies_share_a_thousand_files() {
    let mut site = Site::kafka();
    site.config["output"] = json!({"brokers": broker::shared()});
    let copies = [site.watch(), site.watch(), site.watch()];
    wait_until("all have joined", || members(site.brokers().unwrap(), site.name()) == 3);
    (0..1000)
        .for_each(|file| site.deliver(&format!("{file}.csv"), numbers(file * 20..file * 20 + 20)));
    site.wait_for("metrics", 1000);

    let shares = copies.map(|copy| {
        let log = copy.terminate().stderr;
        log.lines()
            .last()
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .replace(',', "")
            .parse::<u32>()
            .unwrap()
    });
    println!("files done by each copy: {shares:?}");
    assert!(
        shares.iter().sum::<u32>() == 1000 && shares.iter().all(|&share| share > 100),
        "{shares:?}"
    );
    assert_eq!((site.numbers(), site.messages("metrics").len()), ((0..20_000).collect(), 1000));
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn the_files_of_a_copy_that_stops_or_crashes_are_taken_over() {
    let mut site = Site::kafka();
    // The default session timeout.
    site.config["output"]["kafka"] = json!({});
    let has_members = |count| {
        wait_until("the group is stable", || members(site.brokers().unwrap(), site.name()) == count)
    };
    let deliver = |files: std::ops::Range<u64>| {
        files.clone().for_each(|n| site.deliver(&format!("{n}.csv"), numbers(n..n + 1)));
        site.wait_for("metrics", files.end as usize);
    };
    let (leaves, crashes) = (site.watch(), site.watch());
    has_members(2);
    deliver(0..10);
    leaves.terminate();
    deliver(10..20);
    drop(crashes);
    let _restarted = site.watch();
    deliver(20..30);
    assert_eq!(site.numbers(), (0..30).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn a_pause_holds_messages_back_and_ends_with_its_assignment() {
    let site = Site::kafka();
    let (first, second, poll) = (site.connect(), site.connect(), Duration::from_millis(20));
    wait_until("the first has both partitions", || first.poll(poll).is_ok() && first.is_drained());
    (0..2).for_each(|lane| first.pause(lane, true));

    let mut revoked = None;
    wait_until("the second has taken one", || {
        let _ = second.poll(poll);
        if let Ok([QueueEvent::Revoked(lane)]) = first.poll(poll).as_deref() {
            revoked = Some(*lane);
        }
        revoked.is_some() && second.is_drained()
    });
    drop(second);
    publish(site.brokers().unwrap(), &site.topic("files"), &[(0, "a".into()), (1, "b".into())]);
    let mut received = Vec::new();
    wait_until("the partition is back", || {
        received.extend(first.poll(poll).unwrap_or_default());
        received.retain(|event| !matches!(event, QueueEvent::Assigned(_)));
        !received.is_empty()
    });
    received.extend(first.poll(25 * poll).unwrap());
    assert!(
        matches!(received[..], [QueueEvent::Received(lane, 0, _)] if Some(lane) == revoked),
        "{received:?}"
    );
}
