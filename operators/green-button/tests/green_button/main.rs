//! The Green Button reader through its public interface.

mod links;
mod readings;
mod xml;

use serde_json::{Value, json};
use twoport_core::{Data, Failure, Invalid, Source, conformance, read_file};
use twoport_green_button::{GreenButtonOptions, GreenButtonReader};

#[derive(Debug, Default, PartialEq)]
struct Read {
    rows: Vec<Value>,
    invalid: Vec<(u64, Invalid)>,
    messages: Vec<String>,
}

impl Read {
    /// For each row, its values in `columns`.
    fn pick(&self, columns: &str) -> Value {
        let pick =
            |row: &Value| columns.split(' ').map(|name| row[name].clone()).collect::<Value>();
        self.rows.iter().map(pick).collect()
    }
}

fn try_read(xml: impl AsRef<[u8]>) -> Result<Read, Failure> {
    let reader = GreenButtonReader::new(GreenButtonOptions::default());
    let (source, mut read) = (Source::from_bytes("test.xml", xml.as_ref()), Read::default());
    let (report, result) = read_file(&reader, &source, |data, _| {
        if let Data::Parsed(parsed) = &data {
            let lines = twoport_encode::records(parsed, None).unwrap();
            read.rows
                .extend(lines.iter().map(|line| serde_json::from_slice::<Value>(line).unwrap()));
        } else if let Data::Invalid(rejected) = data {
            read.invalid.push((rejected.record, rejected.invalid));
        }
        Ok(())
    });
    result
        .map(|()| Read { messages: report.messages, ..read })
        .map_err(|error| error.into_failure())
}

#[track_caller]
fn read(xml: impl AsRef<[u8]>) -> Read {
    try_read(xml).unwrap()
}

/// `tags("a/b 1, c 2")` is `<a><b>1</b></a><c>2</c>`.
fn tags(fields: &str) -> String {
    let field = |field: &str| {
        let (path, text) = field.split_once(' ').unwrap();
        path.rsplit('/').fold(text.to_owned(), |inner, name| within(name, &inner))
    };
    fields.split(", ").map(field).collect()
}

fn within(name: &str, inner: &str) -> String {
    format!("<{name}>{inner}</{name}>")
}

/// `links` is such as `self=A/1 related=B/2`.
fn entry(links: &str, resource: &str, inner: &str) -> String {
    let links = links.split(' ').filter_map(|link| link.split_once('='));
    let links: String =
        links.map(|(rel, href)| format!("<link href=\"{href}\" rel='{rel}'/>")).collect();
    format!("<entry>{links}<content>{}</content></entry>\n", within(resource, inner))
}

fn reading(start: impl std::fmt::Display, fields: &str) -> String {
    let period = within("timePeriod", &tags(&format!("duration 900, start {start}")));
    within("IntervalReading", &(period + &tags(fields))) + "\n"
}

fn feed(entries: &[String]) -> String {
    format!("<feed xmlns=\"http://www.w3.org/2005/Atom\">\n{}</feed>", entries.concat())
}

/// One meter whose reading type has `fields`.
fn meter(fields: &str, readings: &str) -> String {
    feed(&[entry("", "ReadingType", &tags(fields)), entry("", "IntervalBlock", readings)])
}

/// A house with solar panels and a gas meter.
fn house() -> Vec<String> {
    let series = |point: u8, number: u8, kind: u8, readings: String| {
        let own = format!("UsagePoint/{point}/MeterReading/{number}");
        let links = format!(
            "self={own} up=UsagePoint/{point}/MeterReading related={own}/IntervalBlock related=ReadingType/{kind}"
        );
        [
            entry(&links, "MeterReading", ""),
            entry(
                &format!("self={own}/IntervalBlock/1 up={own}/IntervalBlock"),
                "IntervalBlock",
                &readings,
            ),
        ]
    };
    let mut entries = vec![
        entry(
            "self=UsagePoint/1 related=UsagePoint/1/MeterReading related=LocalTimeParameters/1",
            "UsagePoint",
            &tags("ServiceCategory/kind 0"),
        ),
        entry(
            "self=UsagePoint/2 related=UsagePoint/2/MeterReading",
            "UsagePoint",
            &tags("ServiceCategory/kind 1"),
        ),
        entry(
            "self=LocalTimeParameters/1",
            "LocalTimeParameters",
            &tags("tzOffset -18000, dstOffset 3600, dstStartRule 360E2000, dstEndRule B40E2000"),
        ),
        entry(
            "self=ReadingType/1",
            "ReadingType",
            &tags(
                "accumulationBehaviour 4, currency 840, flowDirection 1, powerOfTenMultiplier 3, uom 72",
            ),
        ),
        entry(
            "self=ReadingType/10",
            "ReadingType",
            &tags("flowDirection 19, powerOfTenMultiplier 0, uom 72"),
        ),
        entry(
            "self=ReadingType/2",
            "ReadingType",
            &tags("defaultQuality 14, powerOfTenMultiplier -3, uom 169"),
        ),
        entry(
            "self=UsagePoint/1/UsageSummary/1",
            "UsageSummary",
            &tags("overallConsumptionLastPeriod/value 999"),
        ),
    ];
    entries.extend(series(
        1,
        1,
        1,
        reading(
            1_772_431_200,
            "cost 123456, value 2, ReadingQuality/quality 8, ReadingQuality/quality 17, tou 2",
        ),
    ));
    entries.extend(series(1, 2, 10, reading(1_772_431_200, "value 40")));
    entries.extend(series(2, 1, 2, reading(1_772_431_200, "value 72609")));
    entries
}

#[test]
fn conforms() {
    let reader = || GreenButtonReader::new(GreenButtonOptions::default());
    conformance::check(reader(), feed(&house()).as_bytes());
    let readings = [reading(0, "value 1"), reading(900, "value x"), reading(1800, "value 3")];
    conformance::check(reader(), meter("uom 72", &readings.concat()).as_bytes());
}

#[test]
fn a_row_has_its_reading_and_all_that_it_is_linked_to() {
    let expected = json!({
        "usage_point": "UsagePoint/1", "service_kind": "electricity", "start": "2026-03-02T06:00:00Z",
        "duration": 900, "value": 2000.0, "unit": "Wh", "raw_value": 2.0, "multiplier": 3, "uom": 72,
        "cost": 1.23456, "currency": "USD", "flow_direction": "forward", "accumulation": "delta_data",
        "quality": "estimated_using_reference_day,validated", "tou": 2, "consumption_tier": null,
        "local_start": "2026-03-02T01:00:00", "meter_reading": "UsagePoint/1/MeterReading/1",
    });
    let read = read(feed(&house()));
    assert_eq!((&read.rows[0], read.rows.len(), read.messages.len()), (&expected, 3, 0));
    let others = json!([
        ["electricity", 40.0, "Wh", "reverse", null, null],
        ["gas", 72.609, "therm", null, "raw", null]
    ]);
    assert_eq!(
        read.pick("service_kind value unit flow_direction quality cost").as_array().unwrap()[1..],
        others.as_array().unwrap()[..]
    );
}

#[test]
fn a_file_without_elements_is_empty() {
    let skipping = GreenButtonReader::new(GreenButtonOptions { skip_empty_files: true });
    for text in ["", " \r\n", "\u{feff}<?xml version=\"1.0\"?>\n"] {
        assert_eq!(try_read(text).unwrap_err().code, "empty");
        assert!(read_file(&skipping, &Source::from_bytes("a.xml", text), |_, _| Ok(())).0.skipped);
    }
    assert_eq!(read(feed(&[])), Read::default());
}
