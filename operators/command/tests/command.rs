//! The `command` reader, with programs that every system has.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, LargeStringArray, RecordBatch};
use serde_json::{Value, json};
use twoport_command::CommandReader;
use twoport_core::{
    Data, Failure, ReaderType, Registry, Source, conformance, parse_options, read_file,
};

fn reader(options: Value) -> CommandReader {
    CommandReader::configure(parse_options(options).unwrap(), ".".as_ref()).unwrap()
}

/// Each record's JSON, or an invalid one's code, in the file's order.
fn read(options: Value, bytes: impl Into<Vec<u8>>) -> Result<Vec<String>, Failure> {
    let mut records = Vec::new();
    let (_, result) =
        read_file(&reader(options), &Source::from_bytes("a b;.dat", bytes), |data, _| {
            match data {
                Data::Parsed(parsed) => {
                    let lines = twoport_encode::records(&parsed, None).unwrap();
                    let lines = lines.iter().map(|line| String::from_utf8(line.to_vec()).unwrap());
                    records.extend(parsed.records.values().iter().copied().zip(lines));
                }
                Data::Invalid(rejected) => {
                    records.push((rejected.record, rejected.invalid.code.into()))
                }
                Data::End { .. } => {}
            }
            Ok(())
        });
    assert!(result.is_ok() || records.is_empty(), "a file that fails has sent nothing");
    records.sort();
    result
        .map(|()| records.into_iter().map(|(_, text)| text).collect())
        .map_err(|error| error.into_failure())
}

fn cat() -> Value {
    json!({"command": ["cat"]})
}

fn shell(script: &str) -> Value {
    json!({"command": ["sh", "-c", script], "timeout": 2, "max_output_size": 1_000_000})
}

#[test]
fn conforms() {
    conformance::check(reader(cat()), b"{\"n\":1}\n{\"_invalid\":{\"message\":\"no\"}}\n");
}

#[test]
fn no_value_is_changed_to_fit_its_column() {
    let text = r#"{"n":1,"x":1,"id":9007199254740993,"any":"a","big":123456789012345678901,"deep":{"list":[1,null]}}

{"_invalid":{"code":"torn","message":"half a record","raw":"4,"}}
{"x":2.5,"id":0.5,"any":[1, 2],"on":true}"#;
    assert_eq!(
        read(cat(), text).unwrap(),
        [
            r#"{"n":1,"x":1.0,"id":"9007199254740993","any":"a","big":"123456789012345678901","deep":{"list":[1,null]},"on":null}"#,
            "torn",
            r#"{"n":null,"x":2.5,"id":"0.5","any":"[1, 2]","big":null,"deep":null,"on":true}"#
        ]
    );
}

#[test]
fn a_number_is_a_float_only_if_that_gives_it_back() {
    for number in ["12345678901234567.89", "9007199254740993.0", "1e-400", "1e400"] {
        assert_eq!(
            read(cat(), format!("{{\"x\":{number}}}")).unwrap(),
            [format!("{{\"x\":\"{number}\"}}")]
        );
    }
    assert_eq!(read(cat(), r#"{"x":-1.50E2,"y":0.0}"#).unwrap(), [r#"{"x":-150.0,"y":0.0}"#]);
}

#[test]
fn a_type_holds_for_all_batches() {
    let text: String = (0..3000).map(|n| format!("{{\"n\":{n}}}\n")).collect();
    let records = read(cat(), text + "{\"n\":0.5}\n").unwrap();
    assert_eq!((records.len(), &*records[0]), (3001, r#"{"n":0.0}"#));
}

#[test]
fn an_arrow_stream_has_its_bad_records_in_a_column() {
    let reports =
        LargeStringArray::from(vec![None, Some(r#"{"code":"torn","message":"half"}"#), None]);
    let columns = [
        ("n", Arc::new(Int64Array::from(vec![1, 0, 3])) as ArrayRef),
        ("_invalid", Arc::new(reports)),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    (0..2).for_each(|_| writer.write(&batch).unwrap());
    let bytes = writer.into_inner().unwrap();
    assert_eq!(read(cat(), bytes.clone()).unwrap(), [r#"{"n":1}"#, "torn", r#"{"n":3}"#].repeat(2));
    assert_eq!(read(cat(), &bytes[..bytes.len() - 20]).unwrap_err().code, "command_output");
}

#[test]
fn the_program_gets_the_file_its_information_and_its_options_as_they_are() {
    let script = r#"printf '{"text":"%s","plain":"%s","origin":%s,"options":%s}' "$(cat "$0")" "$1" "$TWOPORT_FILE" "$TWOPORT_OPTIONS""#;
    let options =
        json!({"command": ["sh", "-c", script, "{file}", "$(date) *"], "options": {"mode": 2}});
    let record: Value = read(options, "abc").unwrap()[0].parse().unwrap();
    let found = ["/text", "/plain", "/origin/file/name", "/origin/groupId", "/options/mode"]
        .map(|at| record.pointer(at).unwrap());
    assert_eq!(json!(found), json!(["abc", "$(date) *", "a b;.dat", "default", 2]));
}

#[test]
fn a_crash_a_hang_and_garbage_fail_the_file() {
    for (script, code, words) in [
        ("echo '{}'; echo oops >&2; exit 3", "command", "3: oops"),
        ("echo '{}'; kill -SEGV $$", "command", "SIGSEGV"),
        ("echo '{}'; sleep 600", "timeout", "`timeout`"),
        ("yes '{}'", "too_large", "`max_output_size`"),
        ("echo '{}'; echo Traceback", "command_output", "line 2: \"Traceback\""),
        (r#"echo '{"a":1,"a":2}'"#, "command_output", "comes twice"),
        (r#"echo '{"_invalid":{}}'"#, "command_output", "`message`"),
        (r"printf '\377\377\377\377\377\377\377\177'", "command_output", "cannot be read"),
    ] {
        let failure = read(shell(script), "").unwrap_err();
        assert!(failure.code == code && failure.message.contains(words), "{script}: {failure:?}");
    }
    assert!(
        read(cat(), format!("{{\"a\":{}{}}}", "[".repeat(40), "]".repeat(40)))
            .unwrap_err()
            .message
            .contains("deep")
    );
}

#[test]
fn toolkits_are_found_by_folder_or_by_name_and_a_missing_one_is_named() {
    let (folder, mut registry) = (tempfile::tempdir().unwrap(), Registry::default());
    twoport_command::add_to(&mut registry);
    let write = |name: &str, reader: &str| {
        std::fs::create_dir(folder.path().join(name)).unwrap();
        let manifest = format!(
            "name = 'acme'\nversion = '1'\n[readers.{reader}]\ncommand = ['cat']\nextensions = ['JL']"
        );
        std::fs::write(folder.path().join(name).join("toolkit.toml"), manifest).unwrap();
    };
    write("kit", "lots");
    let with =
        |registry: &Registry, name: &str| registry.with_toolkits(&[name.into()], folder.path());
    let loaded = with(&registry, "kit").unwrap();
    assert_eq!(loaded.name_for("a.jl".as_ref()), Some("lots"));
    assert!(with(&loaded, "acme").is_ok() && with(&loaded, "kit").is_ok());
    assert!(with(&registry, "acme").err().unwrap().to_string().contains("no toolkit `acme`"));
    write("other", "command");
    assert!(with(&registry, "other").err().unwrap().to_string().contains("already a reader"));
    let missing = registry.build("command", json!({"command": ["cat -n"]}), folder.path());
    assert!(missing.err().unwrap().to_string().contains("no program `cat -n`"));
}
