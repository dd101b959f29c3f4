//! `init`, `check`, `inspect`, `readers` and the environment.

use std::fs;

use serde_json::json;

use crate::support::{Copy, Ended, Site, repository, twoport};

fn within(site: &Site, args: &[&str]) -> Ended {
    Copy::start(
        twoport()
            .current_dir(site.path(""))
            .args(args)
            .env("SECRET", "open sesame")
            .env("SHOUTED", "OPEN sesame!"),
    )
    .end()
}

/// The line and the text of each mistake.
fn mistakes(site: &Site, name: &str) -> Vec<(u32, String)> {
    let log = within(site, &["check", name]).with_code(2).stderr;
    let mistake = |text: &str| {
        let (line, text) =
            text.strip_prefix(&format!("{name}:")).unwrap().split_once(": ").unwrap();
        (line.parse().unwrap(), text.to_owned())
    };
    format!("\n{log}").split("\nerror: ").skip(1).map(mistake).collect()
}

#[test]
fn check_gives_every_mistake_at_once_with_its_line() {
    let site = Site::folder();
    site.write("bad.asn", "M DEFINITIONS ::= BEGIN\nA ::= SEQUENCE { a }}\nEND");
    let lines = [
        ("name = 'q'", ""),
        ("chians = 2", "did you mean `chains`?"),
        ("group_by = '('", "unclosed group"),
        ("[[inputs]]", ""),
        ("path = 'nowhere'", "cannot be read"),
        ("settle = 'soon'", "expected f64"),
        ("file_filter = '['", "unclosed character class"),
        ("[[parsers]]", ""),
        ("parser_type = 'csv'", ""),
        ("seperator = ';'", "did you mean `separator`?"),
        ("advanced = 'sep=open sesame'", "expected a table"),
        ("file = '*.csv'", "did you mean `files`?"),
        ("column_data_types = [", ""),
        ("  { column_name = 'a', data_type = 'flaot' },", "did you mean `float`?"),
        ("  { column_name = 'b', data_type = 'integer' },", ""),
        ("  { column_name = 'c', data_type = 'strng' },", "column_data_types[2].data_type"),
        ("]", ""),
        ("transforms = [{ type = 'parse', map = { a = '/(/' } },", "unclosed group"),
        ("  { type = 'filtr' }]", "did you mean `filter`?"),
        ("[[parsers]]", "bad.asn:2"),
        ("parser_type = 'asn1'", ""),
        ("root_typ = 'A'", "did you mean `root_type`?"),
        ("grammar = 'bad.asn'", ""),
        ("[[parsers]]", ""),
        ("parser_type = 'structure'", ""),
        ("structures = [{ name = 'a', fields = [{ name = 'w', type = 'u8' },", ""),
        ("  { name = 'x', type = 'text' }] }]", "missing key `size`"),
        ("[[parsers]]", "did you mean `excel`?"),
        ("parser_type = 'exel'", ""),
        ("[[parsers]]", ""),
        ("parser_type = 'csv'", ""),
        ("file_encoding = '${SHOUTED}'", "`${SHOUTED}`"),
        ("decimal = ';'", "decimal"),
        ("delimiter = '|'", "did you mean `separator`?"),
        (r"files = '.*\.csv'", "where a glob"),
        ("quote = '${UNSET_TOO}'", "is not set"),
        ("[output]", ""),
        ("encoding = 'avro'", "needs a `schema_registry`"),
        ("partitions = '${SECRET}'", "string \"${SECRET}\""),
        ("brokers = '${UNSET}'", "UNSET is not set"),
        ("[output.kafka]", ""),
        ("'sasl.pasword' = 'open sesame'", "did you mean `sasl.password`?"),
        ("'security.protocol' = 'open sesame'", "Invalid value"),
        ("acks = 1", "is set by Twoport"),
    ];
    site.write("p.toml", lines.map(|(line, _)| line).join("\n"));
    let found = mistakes(&site, "p.toml");
    let expected: Vec<_> = (1..).zip(lines).filter(|(_, (_, words))| !words.is_empty()).collect();
    let numbers: Vec<_> = expected.iter().map(|(line, _)| *line).collect();
    assert_eq!(found.iter().map(|(line, _)| *line).collect::<Vec<_>>(), numbers, "{found:#?}");
    for ((_, text), (_, (_, words))) in found.iter().zip(expected) {
        assert!(text.contains(words) && !text.contains("sesame"), "{text}");
    }

    site.write("p.json", "{\"name\": \"q\", // a comment\n\"inputs\": [{\"path\": \"inbox\"}],\n\"parsers\": [\n{\"parser_type\": \"csv\",\n\"skip_rows\": -1},],}");
    assert!(matches!(&mistakes(&site, "p.json")[..], [(5, text)] if text.contains("skip_rows")));
    site.write("p.toml", "name = 'q'\n[output.kafka]\n'sasl.password' = open sesame\n");
    assert!(matches!(&mistakes(&site, "p.toml")[..], [(3, text)] if !text.contains("sesame")));
    site.write("p.toml", "name = 'q'\npath = \"C:\\data\"\n");
    assert!(
        matches!(&mistakes(&site, "p.toml")[..], [(2, text)] if text.contains("single quotes"))
    );
}

#[test]
fn the_environment_is_read_but_never_into_a_script() {
    let mut site = Site::folder();
    site.config["inputs"][0]["path"] = "${SECRET}/$${x}".into();
    let script = "echo \"{\\\"size\\\": ${#SECRET}, \\\"own\\\": \\\"${NOT_SET}\\\"}\"";
    site.config["parsers"] = json!([{"parser_type": "command", "command": ["sh", "-c", script]}]);
    site.write("open sesame/${x}/a", "a");
    site.pipeline();
    within(&site, &["run", "pipeline.json", "--once"]).with_code(0);
    assert_eq!(site.picked("records", "/size"), json!([11]));
}

#[test]
fn init_writes_a_pipeline_that_reads_the_folder_with_its_types_pinned() {
    let site = Site::folder();
    site.deliver("press1_0302.csv", "Serial;Force ${kN};Day;Note\n007;180;13.03.2026;\n");
    site.deliver("press2_0302.CSV", "Serial;Force ${kN};Day;Note\n108;181,5;14.03.2026;\n");
    site.deliver("gauge [a].csv", "bore\n40\n");
    site.deliver("blob\n.bin", [0, 1, 2]);
    fs::copy(
        repository().join("apps/factory-quality/inbox/oven_0302.parquet"),
        site.path("inbox/oven.parquet"),
    )
    .unwrap();
    within(&site, &["init", "inbox"])
        .with_code(0)
        .saying("3 parsers for 4 files, and notes on 1 file");
    within(&site, &["init", "inbox"]).with_code(2).saying("is there already");
    within(&site, &["check", "pipeline.toml"]).with_code(0).saying("no mistakes");

    // By itself, this file would have an integer for a serial. It is from another country.
    site.deliver("press9_0401.csv", "Serial;Force ${kN};Day;Note\n109;182.25;04/13/2026;7\n");
    within(&site, &["run", "pipeline.toml", "--once"])
        .with_code(0)
        .saying("5 files done, 1 skipped");
    let mut last =
        site.messages("records").into_iter().find(|record| record["Serial"] == "109").unwrap();
    assert_eq!(last.as_object_mut().unwrap().remove("_source").unwrap()["parser"], "press");
    assert_eq!(
        last,
        json!({"Serial": "109", "Force ${kN}": 182.25, "Day": "2026-04-13", "Note": "7"})
    );
}

#[test]
fn init_suggests_the_spellings_and_keeps_clear_of_another_pipelines_output() {
    let site = Site::folder();
    site.deliver("w1.csv", "Day;Weight\n13.03.2026;1.250,5\n");
    site.once(0);
    site.once(0).saying("nothing is new");
    within(&site, &["run", "inbox"]).with_code(2).saying("`twoport init`");
    within(&site, &["init", "inbox"]).with_code(0);
    let text = fs::read_to_string(site.path("pipeline.toml")).unwrap();
    site.write(
        "pipeline.toml",
        text.replace("# dayfirst", "dayfirst").replace("# decimal", "decimal"),
    );
    site.deliver("w2.csv", "Day;Weight\n01.04.2026;1.250\n");
    within(&site, &["run", "pipeline.toml", "--once"]).with_code(0).saying("2 files done");
    let shown = within(&site, &["consume", "pipeline.toml", "--until-end"]).with_code(0);
    let shown = shown.text();
    assert!(shown.contains(r#"{"Day":"2026-04-01","Weight":1250.0,"#), "{shown}");
}

#[test]
fn a_time_in_toml_needs_no_quotes_and_an_empty_log_is_no_failure() {
    let site = Site::folder();
    site.deliver("a.csv", "n,at\n0,2026-03-13 06:00\n1,2026-03-13 08:00\n");
    site.deliver("a.log", "");
    let lines = [
        "name = 'q'\n[[inputs]]\npath = 'inbox'\nsettle = 0",
        "[[parsers]]\nparser_type = 'lines'\nfiles = '*.log'",
        "[[parsers]]\nparser_type = 'csv'",
        "transforms = [{ type = 'filter', keep = { at = { min = 2026-03-13T07:00:00 } } }]",
    ];
    site.write("p.toml", lines.join("\n"));
    within(&site, &["run", "p.toml", "--once"]).with_code(0).saying("1 file done, 1 skipped");
    assert_eq!(site.numbers(), [1]);
}

#[test]
fn init_declares_no_type_that_would_change_a_value() {
    let site = Site::folder();
    site.deliver("a1.csv", "p,at\n9007199254740993,2026-03-02T06:00:00Z\n");
    site.deliver("a2.csv", "p,at\n1.5,2026-03-02T06:00:00\n");
    site.write("inbox/other/a1.csv", "q\n1\n");
    within(&site, &["init", "inbox"]).with_code(0).saying("2 parsers");
    within(&site, &["run", "pipeline.toml", "--once"]).with_code(0);
    let mut records = site.messages("records");
    records.sort_by_key(|record| record["_source"]["file"].to_string());
    assert_eq!(crate::support::pick(&records, "/p"), json!(["9007199254740993", "1.5", null]));
    assert_eq!(records[1]["at"], "2026-03-02T06:00:00");
}

#[test]
fn inspect_says_why_a_column_is_text_and_serves_every_reader() {
    let site = Site::folder();
    site.write("a.csv", "lot;qty;bar;none\n417;5;1;\n0418;n/a;2;\n1;2\n");
    let shown = within(&site, &["inspect", "a.csv"]).with_code(0);
    for words in [
        "separator: \";\"",
        "\"0418\" in record 1 would lose its leading zero",
        "\"n/a\" in record 1 is not a number",
        "it has no values",
        "│ 417 ",
        "line 4: 2 fields",
    ] {
        assert!(shown.text().contains(words), "{words}: {}", shown.text());
    }
    for app in ["factory-quality", "cdr-mediation"].map(|name| repository().join("apps").join(name))
    {
        for file in fs::read_dir(app.join("inbox")).unwrap() {
            let mut call = twoport();
            call.arg("inspect")
                .arg(file.unwrap().path())
                .arg("--config")
                .arg(app.join("pipeline.toml"));
            let shown = Copy::start(&mut call).end();
            assert!(
                shown.text().contains("reader: ") && shown.text().contains("nulls"),
                "{}",
                shown.text()
            );
        }
    }
}

#[test]
fn the_schema_and_the_reference_are_those_of_the_options() {
    let site = Site::folder();
    for (flag, page) in
        [("--schema", "docs/pipeline.schema.json"), ("--markdown", "docs/options.md")]
    {
        let made = within(&site, &["readers", flag]).with_code(0);
        let is_current = made.stdout == fs::read(repository().join(page)).unwrap();
        assert!(is_current, "run `cargo run -- readers {flag} > {page}`");
        assert!(!made.text().contains("|  |\n"), "an option lacks its documentation");
    }
    let listed = within(&site, &["readers"]).with_code(0);
    assert!(
        ["green_button_xml", "filter", "skip_rows"].iter().all(|word| listed.text().contains(word))
    );
    assert!(within(&site, &["readers", "CSV"]).text().contains("column_data_types[].scale"));
    within(&site, &["readers", "parqet"]).with_code(2).saying("did you mean `parquet`?");
    assert!(within(&site, &["completions", "bash"]).text().contains("--until-complete"));
}

#[test]
fn a_number_that_turns_out_to_be_a_code_is_not_changed_after_init() {
    let site = Site::folder();
    site.deliver("a1.csv", "zip,kg\n10115,1.5\n");
    within(&site, &["init", "inbox"]).with_code(0);
    site.deliver("a2.csv", "zip,kg\n01067,2\n+4917,2\n20095,2\n30159,2.25\n");
    within(&site, &["run", "pipeline.toml", "--once"]).saying("3 records, 2 invalid");
    assert!(site.messages("invalid")[0].to_string().contains("declare a code as `string`"));
}

#[test]
fn init_reads_what_run_would() {
    use std::os::unix::ffi::OsStrExt;
    let site = Site::folder();
    site.write(std::ffi::OsStr::from_bytes(b"inbox/caf\xe9.csv"), "n\n1\n");
    site.write("secret.csv", "password\nx\n");
    std::os::unix::fs::symlink("../secret.csv", site.path("inbox/link.csv")).unwrap();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(site.path("inbox/pipe.csv"))
            .status()
            .unwrap()
            .success()
    );
    within(&site, &["init", "inbox"]).with_code(0).saying("1 parser for 1 file.");
}

#[test]
fn read_does_not_overwrite_its_configuration() {
    let site = Site::folder();
    site.write("a.csv", "n\n1\n");
    site.write("c.toml", "parser_type = 'csv'");
    within(&site, &["read", "a.csv", "--config=c.toml", "--metrics=c.toml"])
        .with_code(2)
        .saying("overwritten");
}

#[test]
fn a_key_that_json_has_twice_is_refused() {
    let site = Site::folder();
    site.write(
        "twice.json",
        "{\"name\": \"a\", \"inputs\": [{\"path\": \"inbox\",\n\"path\": \"other\"}]}",
    );
    within(&site, &["check", "twice.json"])
        .with_code(2)
        .saying("twice.json:2: duplicate key `path`");
}
