//! Pipelines that are assembled in Rust.

use serde_json::json;
use twoport::chain::{InputOptions, OutputOptions, Parser, Pipeline, PipelineBuilder, Until};
use twoport::csv::CsvReader;
use twoport::{Context, Failure, Rows, Transform, TransformError};

use crate::support::embedded::Embedded;
use crate::support::{Site, numbers};

fn csv() -> Parser {
    Parser::of("csv", twoport::reader::<CsvReader>(json!({"separator": ","})).unwrap())
}

fn run(site: &Site, builder: PipelineBuilder) {
    let input = InputOptions { settle: Some(0.0), ..site.path("inbox").into() };
    let pipeline = builder.input(input).output(OutputOptions::folder(site.path("out")));
    let pipeline = pipeline.build().unwrap();
    let output = twoport::connect(&pipeline).unwrap();
    Embedded::start(pipeline, output, Until::Done).end();
}

#[test]
fn groups_and_the_share_of_invalid_records_can_be_set() {
    let site = Site::folder();
    site.deliver("east_1.csv", numbers(0..2));
    site.deliver("west_1.csv", "n\n1,2\n3,4\n5\n");
    run(&site, Pipeline::builder("a").parser(csv()).group_by("^([a-z]+)_").max_invalid_share(0.5));
    let mut closed = site.messages("metrics");
    closed.sort_by_key(|metrics| metrics["groupId"].to_string());
    let found = closed.iter().map(|metrics| json!([metrics["groupId"], metrics["error"]["code"]]));
    assert_eq!(Vec::from_iter(found), [json!(["east", null]), json!(["west", "too_many_invalid"])]);
}

#[derive(Clone)]
struct FailsAtTheEnd;

impl Transform for FailsAtTheEnd {
    fn apply(&mut self, rows: Rows, _: &mut Context) -> Result<Rows, TransformError> {
        Ok(rows)
    }

    fn finish(&mut self) -> Result<Option<Rows>, TransformError> {
        Err(Failure::new("transform", "it has given up").into())
    }
}

#[test]
fn a_transform_that_fails_at_the_end_counts_only_what_was_sent() {
    let site = Site::folder();
    site.deliver("a.csv", numbers(0..2));
    run(&site, Pipeline::builder("a").parser(csv().transform(FailsAtTheEnd)));
    assert_eq!(site.numbers(), [0, 1]);
    let closed = &site.messages("metrics")[0];
    assert_eq!((&closed["status"], &closed["emitted"]), (&json!("failed"), &json!(2)));
}
