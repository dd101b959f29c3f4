//! Transforms, branches and keys in a pipeline.

use rdkafka::Message;
use rdkafka::message::Headers;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use crate::support::{Copy, Site, broker, pick, twoport};

on_both_outputs!(
    each_branch_has_its_own_stream_and_the_metrics_count_each,
    a_merged_row_is_sent_again_only_if_its_file_adds_to_it,
    a_row_of_an_unfinished_line_is_withdrawn_if_the_whole_line_gives_none,
    a_missing_column_fails_the_file_until_the_transform_is_mended,
    a_type_that_widens_starts_a_generation_only_if_old_rows_would_differ,
);

const LOG: &str = "08:00 INFO start\n08:01 ERROR jam, \"belt 2\"\n\n08:02 WARN slow\nnoise\n";

fn with_log_parser(mut site: Site) -> Site {
    site.config["parsers"][0] = json!({
        "parser_type": "lines",
        "transforms": [
            {"type": "parse", "map": {"line": "/^\\S+ (?<level>[A-Z]+) (?<text>.*)/"}},
            {"type": "filter", "drop": {"line.level": {"null": true}}},
        ],
        "branches": [
            {"name": "errors", "when": {"line.level": "ERROR"}},
            {"name": "loud", "when": {"line.level": ["ERROR", "WARN"]}, "transforms": [{"type": "map", "select": "line.text"}]},
        ],
    });
    site
}

fn each_branch_has_its_own_stream_and_the_metrics_count_each(site: Site) {
    let site = with_log_parser(site);
    site.deliver("a.log", LOG);
    site.once(0).saying("4 records");
    site.once(0);
    assert_eq!(site.picked("errors", "/line.text"), json!(["jam, \"belt 2\""]));
    assert_eq!(site.picked("loud", "/_source/record"), json!([1, 2]));
    assert_eq!(site.picked("records", "/line.level"), json!(["INFO"]));
    let [closing] = &site.messages("metrics")[..] else { panic!("one metrics tuple") };
    assert_eq!((&closing["parsed"], &closing["emitted"]), (&json!(4), &json!(4)));
    assert_eq!(
        closing["details"],
        json!({"branches": {"errors": 1, "loud": 2, "records": 1}, "dropped": 1, "rejected": 0})
    );

    let loud = site.start("consume", &["--branch", "loud", "--until-end"]).end().with_code(0);
    assert_eq!(loud.lines(), site.messages("loud"));
    site.start("consume", &["--branch", "lout"]).end().with_code(2).saying("errors, loud, records");
}

fn flattened(mut site: Site) -> Site {
    let parse =
        json!({"type": "parse", "flatten": true, "map": {"line": "/a=(?<a>\\d+)|b=(?<b>\\d+)/"}});
    site.config["parsers"][0] = json!({"parser_type": "lines", "transforms": [parse]});
    site
}

fn a_merged_row_is_sent_again_only_if_its_file_adds_to_it(site: Site) {
    let site = flattened(site);
    site.deliver("a.log", "");
    for more in ["a=1\nb=1\na=2\n", "b=2\n", "noise\n", "a=3", "4\n"] {
        site.append("a.log", more);
        site.once(0);
    }
    let row = |row: &Value| {
        json!([
            row["line.a"],
            row["line.b"],
            row["_source"]["record"],
            row["_source"]["supersedes"]
        ])
    };
    assert_eq!(
        site.messages("records").iter().map(row).collect::<Value>(),
        json!([
            ["1", "1", 0, null],
            ["2", null, 2, null],
            ["2", "2", 2, true],
            ["3", null, 5, null],
            ["34", null, 5, true]
        ])
    );
    assert_eq!(site.picked("metrics", "/emitted"), json!([2, 2, 2, 3, 3]));
    assert_eq!(site.picked("invalid", ""), json!([]));
}

fn a_row_of_an_unfinished_line_is_withdrawn_if_the_whole_line_gives_none(mut site: Site) {
    site.config["parsers"][0]["transforms"] =
        json!([{"type": "filter", "keep": {"n": {"below": 10}}}]);
    site.deliver("a.csv", "n\n1\n2");
    site.once(0);
    site.append("a.csv", "0\n3\n");
    site.start("run", &["--once"]).end();
    assert_eq!(site.picked("records", "/n"), json!([1, 2, 3]));
    let invalid = site.messages("invalid");
    assert_eq!(
        (pick(&invalid, "/code"), pick(&invalid, "/_source/record")),
        (json!(["withdrawn"]), json!([1]))
    );
}

fn a_missing_column_fails_the_file_until_the_transform_is_mended(mut site: Site) {
    site.config["parsers"][0]["transforms"] = json!([{"type": "map", "select": "lots"}]);
    site.deliver("a.csv", "lot,qty\nA,1\n");
    site.once(1).saying("did you mean `lot`?");
    site.config["parsers"][0]["transforms"][0]["select"] = "lot".into();
    site.deliver("a.csv", "lot,qty\nA,1\n");
    site.once(0);
    assert_eq!(site.picked("records", "/lot"), json!(["A"]));
}

fn a_type_that_widens_starts_a_generation_only_if_old_rows_would_differ(mut site: Site) {
    let digits = json!({"type": "parse", "flatten": true, "map": {"n": "/(?<digit>\\d)/"}});
    site.config["parsers"][0]["transforms"] = json!([digits]);
    site.deliver("a.csv", "n\n");
    // As text, `2.50` has a digit that it had not as a float.
    for more in ["1\n", "2.50\n", "x\n"] {
        site.append("a.csv", more);
        site.once(0);
    }
    assert_eq!(site.picked("records", "/n.digit"), json!(["1", "2", "5", "1", "2", "5", "0"]));
    let metrics = site.messages("metrics");
    assert_eq!(pick(&metrics, "/replaces"), json!([null, null, metrics[0]["fileId"]]));
    assert_eq!(pick(&metrics, "/emitted"), json!([1, 3, 4]));
}

#[test]
fn read_applies_transforms_and_names_each_rows_branch() {
    let site = with_log_parser(Site::folder());
    site.deliver("a.log", LOG);
    let mut read = twoport();
    read.args(["read", "--source", "--config"]).arg(site.pipeline()).arg(site.path("inbox/a.log"));
    let rows = Copy::start(&mut read).end().with_code(0).lines();
    assert_eq!(pick(&rows, "/_source/branch"), json!(["errors", "loud", "loud", null]));
}

#[test]
fn the_documents_of_an_archive_are_numbered_across_its_members() {
    let (mut site, mut zip) =
        (Site::folder(), zip::ZipWriter::new(std::io::Cursor::new(Vec::new())));
    for (name, text) in [("1.csv", "a\nb\n"), ("2.csv", "c\n")] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, text.as_bytes()).unwrap();
    }
    site.config["parsers"][0]["parser_type"] = "tabular".into();
    site.deliver("z.zip", zip.finish().unwrap().into_inner());
    site.once(0);
    assert!(site.messages("records")[2]["xml"].as_str().unwrap().contains("<subDocId>z.zip-2<"));
}

#[test]
fn a_branch_writes_files_of_the_folders_format() {
    let mut site = with_log_parser(Site::folder());
    site.config["output"]["format"] = "parquet".into();
    site.config["parsers"][0]["branches"][0]["value"] = "line.text".into();
    site.deliver("a.log", LOG);
    site.once(0);
    let [name] = &site.list("out/errors")[..] else { panic!("one file") };
    let file = std::fs::File::open(site.path("out/errors").join(name)).unwrap();
    let reader =
        parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
    let names: Vec<_> =
        reader.schema().fields().iter().map(|field| field.name().as_str()).collect();
    assert_eq!(
        (names, reader.metadata().file_metadata().num_rows()),
        (vec!["line.text", "_source"], 1)
    );
}

#[test]
fn a_branch_cannot_write_into_an_input_or_the_pipelines_own_topics() {
    let mut site = Site::folder();
    site.config["parsers"][0]["branches"] =
        json!([{"name": "inbox", "topic": site.topic("state")}]);
    site.once(2).saying("the pipeline's own");
    site.config["parsers"][0]["branches"] = json!([{"name": "inbox"}]);
    site.config["output"]["dir"] = ".".into();
    site.once(2).saying("an input cannot be");
}

#[test]
#[ignore = "needs `tests/kafka start`"]
fn keys_are_partitioned_as_java_does_and_a_column_can_be_the_message() {
    let mut site = Site::kafka();
    let (brokers, topic) = (site.brokers().unwrap().to_owned(), site.topic("documents"));
    (site.config["output"]["key"], site.config["output"]["partitions"]) = ("lot".into(), 6.into());
    site.config["parsers"][0] = json!({
        "parser_type": "tabular", "headersOnFirstRow": true, "keep_columns": true,
        "branches": [
            {"event": "onSubJob", "pipeline": "xml", "topic": topic, "value": "xml"},
            {"name": "pairs", "key": ["lot", "qty"], "value": "note"},
        ],
    });
    let rows = (0..40).map(|n| format!("L{n}ü,{n},{}\n", if n == 7 { "" } else { "fine" }));
    site.deliver("lots.csv", "lot,qty,note\n".to_owned() + &rows.collect::<String>());
    site.start("run", &["--once"]).end();

    let reference = site.topic("reference");
    broker::create_topic(&brokers, &reference, 6, &[]);
    let producer: BaseProducer = broker::client(&brokers, &[("partitioner", "murmur2")]);
    (0..40).for_each(|n| {
        producer.send(BaseRecord::to(&reference).key(&format!("L{n}ü")).payload("")).unwrap()
    });
    producer.flush(std::time::Duration::from_secs(30)).unwrap();
    let keyed = |topic: &str| {
        let mut all = Vec::new();
        broker::each_whole(&brokers, topic, |message| all.push(message.detach()));
        all.sort_by_key(|message| message.key().map(<[u8]>::to_vec));
        all
    };
    let places = |topic| {
        keyed(topic)
            .iter()
            .map(|each| (each.key().unwrap().to_vec(), each.partition()))
            .collect::<Vec<_>>()
    };
    assert_eq!(places(&topic), places(&reference));

    let first = keyed(&topic).remove(0);
    let xml = str::from_utf8(first.payload().unwrap()).unwrap();
    assert!(
        xml.starts_with("<doc><parent>") && xml.contains("<field name=\"lot\">L0ü</field>"),
        "{xml}"
    );
    let source: Value =
        serde_json::from_slice(first.headers().unwrap().get(0).value.unwrap()).unwrap();
    assert_eq!(
        (&source["file"], &source["record"], &source["branch"]),
        (&json!("lots.csv"), &json!(0), &json!("xml"))
    );

    let pairs = keyed(&site.topic("pairs"));
    assert_eq!(
        (pairs.len(), pairs[0].key(), pairs[0].payload()),
        (39, Some(r#"["L0ü","0"]"#.as_bytes()), Some(&b"fine"[..]))
    );
    assert_eq!(site.picked("invalid", "/code"), json!(["no_value"]));
    assert_eq!(
        site.picked("metrics", "/details/branches"),
        json!([{"pairs": 39, "records": 0, "xml": 40}])
    );
}

#[test]
fn a_log_that_is_read_at_random_lengths_ends_as_if_it_had_been_read_once() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..4 {
        let word = |_| ["a=1", "b=2", "3", " ", "\n", "x"][random.usize(..6)];
        let (site, text): (_, String) = (flattened(Site::folder()), (0..40).map(word).collect());
        let (text, mut sent) = (format!("a=0\n{text}"), 4);
        site.deliver("a.log", &text[..sent]);
        while sent < text.len() {
            site.once(0);
            let end = text.len().min(sent + random.usize(1..20));
            site.append("a.log", &text[sent..end]);
            sent = end;
        }
        site.once(0);

        let place = |row: &Value| {
            (row["_source"]["record"].as_u64(), row["_source"]["part"].as_u64().unwrap_or(0))
        };
        let (mut standing, fields) = (std::collections::BTreeMap::new(), |row: &Value| {
            json!([row["line.a"], row["line.b"]])
        });
        // A file's name is its commit's number, so this is the order in which they were sent.
        let mut files: Vec<_> = ["records", "invalid"]
            .iter()
            .flat_map(|port| {
                site.list(format!("out/{port}")).into_iter().map(move |name| (name, port))
            })
            .collect();
        files.sort();
        for (name, port) in files {
            for line in
                std::fs::read_to_string(site.path(format!("out/{port}/{name}"))).unwrap().lines()
            {
                let row: Value = serde_json::from_str(line).unwrap();
                let (record, part) = place(&row);
                if *port == "invalid" {
                    standing.retain(|&(other, later), _| other != record || later < part);
                } else if standing.insert((record, part), fields(&row)).is_some() {
                    assert_eq!(row["_source"]["supersedes"], true, "{text:?}");
                }
            }
        }
        let mut read = twoport();
        read.args(["read", "--source", "--config"])
            .arg(site.pipeline())
            .arg(site.path("inbox/a.log"));
        let whole = Copy::start(&mut read).end().lines();
        assert!(
            standing.into_iter().eq(whole.iter().map(|row| (place(row), fields(row)))),
            "{text:?}"
        );
    }
}
