//! The `template` reader on `sample.txt`.

use serde_json::{Value, json};
use twoport_core::{Data, ReaderType, Source, conformance, read_file};
use twoport_template::{TemplateOptions, TemplateReader};

const SAMPLE: &[u8] = include_bytes!("sample.txt");

fn reader(options: TemplateOptions) -> TemplateReader {
    TemplateReader::configure(options, "".as_ref()).unwrap()
}

#[test]
fn keeps_the_contract_of_a_reader() {
    conformance::check(reader(TemplateOptions::default()), SAMPLE);
}

#[test]
fn gives_records_and_logs_them_under_the_chains_name() {
    let folder = tempfile::tempdir().unwrap();
    let reader = reader(TemplateOptions { debug_dir: Some(folder.path().into()) });
    let (mut rows, mut bad_lines) = (Vec::<Value>::new(), Vec::new());
    let (_, result) = read_file(&reader, &Source::from_bytes("sample.txt", SAMPLE), |data, _| {
        match data {
            Data::Parsed(parsed) => {
                let lines = twoport_encode::records(&parsed, None).unwrap();
                rows.extend(
                    lines.iter().map(|line| serde_json::from_slice::<Value>(line).unwrap()),
                );
            }
            Data::Invalid(rejected) => bad_lines.push(rejected.invalid.line),
            Data::End { .. } => {}
        }
        Ok(())
    });
    result.unwrap();
    assert_eq!(rows, [json!({"lot": "A17", "quantity": 40}), json!({"lot": "B02", "quantity": 7})]);
    assert_eq!(bad_lines, [Some(2)]);
    let log = std::fs::read_to_string(folder.path().join("template.default.0.log")).unwrap();
    assert_eq!(log.lines().count(), 3);
}
