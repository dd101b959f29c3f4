//! CSV in memory to Arrow and to JSON, on one thread: `cargo bench -p twoport-benches`.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use fastrand::Rng;
use serde_json::{Value, json};
use twoport::csv::CsvReader;
use twoport::encode::{Provenance, records};
use twoport::{Data, Parsed, Source, parse_options, read_file};

const SIZE: usize = 8 << 20;

struct Workload {
    name: &'static str,
    types: Vec<&'static str>,
    row: fn(&mut Rng) -> String,
}

fn workloads() -> [Workload; 4] {
    let mixed = vec!["integer", "string", "timestamp", "float", "string", "boolean"];
    fn call(random: &mut Rng) -> String {
        let (id, number, second) = (random.u32(..), random.u32(..10_000_000), random.u8(..60));
        format!(
            "{id},0170{number:07},2026-01-31 10:15:{second:02},{:.3},EUR,{}",
            random.f64() * 100.0,
            random.bool()
        )
    }
    fn floats(random: &mut Rng) -> String {
        (0..48).map(|_| format!("{:.4}", random.f64() * 500.0 - 50.0)).collect::<Vec<_>>().join(",")
    }
    fn note(random: &mut Rng) -> String {
        let words = [
            "valve",
            "réglage",
            "5\"\"",
            "bolt,",
            "温度",
            "cleared\n",
            "torque",
            "within",
            "tolerance",
        ];
        let note: Vec<_> =
            (0..random.usize(5..50)).map(|_| words[random.usize(..words.len())]).collect();
        format!("{},\"{}\"", random.u32(..), note.join(" "))
    }
    [
        Workload { name: "mixed", types: mixed.clone(), row: call },
        Workload { name: "floats", types: vec!["float"; 48], row: floats },
        Workload { name: "quoted", types: vec!["integer", "string"], row: note },
        Workload {
            name: "bad rows",
            types: mixed,
            row: |random| call(random) + if random.u8(..10) == 0 { ",x" } else { "" },
        },
    ]
}

impl Workload {
    fn source(&self) -> Source {
        let names: Vec<_> = (0..self.types.len()).map(|column| format!("c{column}")).collect();
        let (mut text, mut random) = (names.join(",") + "\n", Rng::with_seed(1));
        while text.len() < SIZE {
            text += &((self.row)(&mut random) + "\n");
        }
        Source::from_bytes("bench.csv", text)
    }

    fn declared(&self) -> Value {
        let declare =
            |(column, kind)| json!({"column_name": format!("c{column}"), "data_type": kind});
        json!({"column_data_types": self.types.iter().enumerate().map(declare).collect::<Vec<_>>()})
    }
}

fn read(reader: &CsvReader, source: &Source, each: impl Fn(Parsed)) {
    let (report, result) = read_file(reader, source, |data, _| {
        if let Data::Parsed(parsed) = data {
            each(parsed);
        }
        Ok(())
    });
    assert!(result.is_ok() && report.counts.parsed > 0);
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let reader =
        |options| parse_options(options).and_then(CsvReader::new).expect("the options are sound");
    for workload in workloads() {
        let (source, declared, guessing) =
            (workload.source(), reader(workload.declared()), reader(json!({})));
        let keep = |parsed| drop(black_box(parsed));
        let encode =
            |parsed| drop(black_box(records(&parsed, Some(Provenance::new(source.origin())))));
        let mut group = criterion.benchmark_group(workload.name);
        group.throughput(Throughput::Bytes(source.len()));
        group.bench_function("arrow, declared", |bencher| {
            bencher.iter(|| read(&declared, &source, keep))
        });
        group.bench_function("arrow, guessed", |bencher| {
            bencher.iter(|| read(&guessing, &source, keep))
        });
        group.bench_function("json, declared", |bencher| {
            bencher.iter(|| read(&declared, &source, encode))
        });
        group.finish();
    }
    criterion.final_summary();
}
