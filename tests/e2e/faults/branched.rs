//! The fault test with `parse`, `flatten` and two branches between the reader and the output.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{BAD_EVERY, Trial, kafka_site};
use crate::support::Site;
use crate::support::broker::Private;

const STREAMS: [&str; 3] = ["paired", "round", "records"];

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "watches processes through /proc")]
fn to_a_folder() {
    run(Site::folder(), None);
}

#[test]
#[ignore = "needs Java and Maven, for a broker of its own"]
fn to_kafka() {
    let broker = Private::start(4);
    run(kafka_site(&broker), Some(&broker));
}

fn run(mut site: Site, broker: Option<&Private>) {
    let parse =
        json!({"type": "parse", "flatten": true, "map": {"x": "/a=(?<a>\\d+)|b=(?<b>\\d+)/"}});
    let numbers = json!({"type": "map", "rename": {"x.a": "a", "x.b": "b"}, "cast": {"a": "integer", "b": "integer"}});
    site.config["parsers"][0]["transforms"] = json!([parse, numbers]);
    site.config["parsers"][0]["branches"] = json!([
        {"name": "paired", "when": {"a": {"null": false}, "b": {"null": false}}},
        {"name": "round", "when": {"a": {"matches": "0$"}}},
    ]);
    let trial = Trial::new(site, broker, |n| {
        fields(n).iter().fold("filler,\n".to_owned(), |text, field| format!("{text} {field}={n}"))
    });
    check(&trial.run());
}

/// Records that begin a row, end one, make several, or add nothing.
fn fields(n: u64) -> &'static [char] {
    [&['a'][..], &[], &['b'], &['a', 'a', 'b', 'a'], &['b'], &['b'], &[]][n as usize % 7]
}

/// Its first record, `a` and `b`.
type Row = (u64, Option<u64>, Option<u64>);

fn expected(records: u64, stream: &str) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for n in (0..records).filter(|n| n % BAD_EVERY != 0) {
        for &field in fields(n) {
            if rows.last().is_none_or(|&(_, a, b)| if field == 'a' { a } else { b }.is_some()) {
                rows.push((n, None, None));
            }
            let (_, a, b) = rows.last_mut().unwrap();
            *if field == 'a' { a } else { b } = Some(n);
        }
    }
    rows.retain(|&(_, a, b)| {
        let (paired, round) = (a.is_some() && b.is_some(), a.is_some_and(|a| a % 10 == 0));
        STREAMS
            .into_iter()
            .zip([paired, round, !paired && !round])
            .any(|each| each == (stream, true))
    });
    rows
}

fn check(trial: &Trial) {
    #[derive(Deserialize)]
    struct Message {
        a: Option<u64>,
        b: Option<u64>,
        _source: Source,
    }
    #[derive(Deserialize)]
    struct Source {
        file: String,
        record: u64,
    }

    let metrics = trial.site.messages("metrics");
    assert_eq!(metrics.len(), trial.files.len(), "not exactly once: metrics");
    for stream in STREAMS {
        let mut found: BTreeMap<String, Vec<Row>> = BTreeMap::new();
        trial.site.each_message(stream, |message| {
            let Message { a, b, _source } = serde_json::from_slice(message).unwrap();
            found.entry(_source.file).or_default().push((_source.record, a, b));
        });
        for closing in &metrics {
            let file = closing["file"]["name"].as_str().unwrap();
            let rows = expected(trial.files[file], stream);
            assert!(
                found.remove(file).unwrap_or_default() == rows,
                "not exactly once: {stream} of {file}"
            );
            assert_eq!(
                closing["details"]["branches"][stream],
                Value::from(rows.len()),
                "{stream} of {file}"
            );
        }
    }
    let bad: u64 = trial.files.values().map(|rows| rows.div_ceil(BAD_EVERY)).sum();
    assert_eq!(trial.site.messages("invalid").len() as u64, bad, "not exactly once: invalid");
    let resumed = metrics.iter().filter(|each| each["sentBefore"].is_u64()).count();
    println!(
        "{:?}: {} files exactly once; {resumed} resumed half-way",
        trial.faults,
        metrics.len()
    );
}
