//! The checks that every reader must pass, built in or not: `conformance::check(reader, sample)`.

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use futures::{StreamExt, stream};

use crate::{
    ChainId, Content, Data, DataPort, Earlier, Failure, FileInfo, Invalid, Metrics, MetricsPort,
    Origin, Parsed, ReadError, Reader, ReaderOperator, Rejected, Report, Source, Status, Tuple,
    read_file,
};

/// A sample longer than this is cut at this many evenly spread bytes, not at each.
const MOST_CUTS: usize = 4096;
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs `reader` through its operator on `sample`, a small file with at least one record.
///
/// # Panics
///
/// With the name of the broken rule, unless all of these hold:
///
/// - every tuple carries its file and chain, records are numbered without gaps, and the counts of
///   the end mark and of the one metrics tuple add up;
/// - a second run gives the same tuples, and so do reads of a few bytes, several threads, and a run
///   that is handed what the first one detected;
/// - an empty file, or the sample cut at any byte, ends in order and without a panic;
/// - with either port dropped, the other gets all of its tuples.
pub fn check(reader: impl Reader, sample: &[u8]) {
    let kit = Kit { reader: Arc::new(reader) };
    let whole = Run::of(sample);
    let (records, metrics) = kit.read("the sample", whole.clone());
    assert_eq!(metrics.status, Status::Done, "the sample must be read: {:?}", metrics.error);
    assert!(metrics.counts.parsed > 0, "the sample must hold a record");

    let earlier =
        |may_widen| metrics.detected.clone().map(|detected| Earlier { detected, may_widen });
    for (rule, run) in [
        ("a second run", whole.clone()),
        ("reads of 1 byte", Run { read_size: 1, ..whole.clone() }),
        ("reads of 5 bytes", Run { read_size: 5, ..whole.clone() }),
        ("several threads", Run { threads: 3, ..whole.clone() }),
        ("a run pinned to what was detected", Run { earlier: earlier(false), ..whole.clone() }),
        ("a run that may widen what was detected", Run { earlier: earlier(true), ..whole.clone() }),
    ] {
        assert_eq!(kit.read(rule, run).0, records, "{rule} must give the same tuples");
    }

    let (none, _) = kit.read("an empty file", Run::of(&[]));
    assert!(
        none.iter().all(|record| matches!(record, Record::Invalid(_))),
        "an empty file has no records"
    );
    for cut in (1..sample.len()).step_by(sample.len().div_ceil(MOST_CUTS).max(1)) {
        kit.read(&format!("a cut at byte {cut}"), Run::of(&sample[..cut]));
    }

    // More files than either port can hold.
    const FILES: usize = 100;
    let rule = "a dropped data port";
    let closed: Vec<_> = kit.drive(rule, whole.clone(), FILES, |_, metrics| metrics.collect());
    let complete = closed.iter().filter(|each| each.counts == metrics.counts).count();
    assert_eq!(complete, FILES, "{rule} must not cost a metrics tuple");
    let rule = "a dropped metrics port";
    let tuples: Vec<_> = kit.drive(rule, whole, FILES, |data, _| data.collect());
    let end = Data::End { status: Status::Done, counts: metrics.counts };
    assert_eq!(
        tuples.iter().filter(|tuple| tuple.data == end).count(),
        FILES,
        "{rule} must not cost a tuple"
    );
}

/// One record, free of the batch that it came in.
#[derive(Debug, PartialEq)]
enum Record {
    Parsed(Option<Arc<str>>, RecordBatch),
    Invalid(Invalid),
}

#[derive(Clone)]
struct Run {
    bytes: Vec<u8>,
    read_size: usize,
    threads: usize,
    earlier: Option<Earlier>,
}

impl Run {
    fn of(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), read_size: usize::MAX, threads: 1, earlier: None }
    }

    fn file(&self) -> FileInfo {
        let attributes = [("order".to_owned(), "A17".into())].into_iter().collect();
        FileInfo { size: self.bytes.len() as u64, attributes, ..FileInfo::new("sample") }
    }
}

impl Content for Run {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = buffer.len().min(self.read_size);
        self.bytes.read_at(&mut buffer[..count], offset)
    }
}

struct Kit {
    reader: Arc<dyn Reader>,
}

impl Kit {
    fn chain() -> ChainId {
        ChainId::new("conformance", "7")
    }

    /// Reads the file of `run` `times` times and hands the ports to `consume`.
    fn drive<F: Future>(
        &self,
        rule: &str,
        run: Run,
        times: usize,
        consume: impl FnOnce(DataPort, MetricsPort) -> F,
    ) -> F::Output {
        let threads = NonZeroUsize::new(run.threads).unwrap_or(NonZeroUsize::MIN);
        let operator =
            ReaderOperator::new(self.reader.clone()).chain(Self::chain()).threads(threads);
        let files = stream::repeat(run.file()).take(times);
        let run = Arc::new(run);
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a runtime");
        let outcome = runtime.block_on(async {
            let (data, metrics) = operator.start_with(files, move |origin| {
                let mut source = Source::new(origin, run.clone());
                source.earlier.clone_from(&run.earlier);
                Ok(source)
            });
            tokio::time::timeout(PATIENCE, consume(data, metrics)).await
        });
        // Do not wait for a reader that hangs.
        runtime.shutdown_background();
        outcome.unwrap_or_else(|_| panic!("{rule}: the reader did not end within {PATIENCE:?}"))
    }

    /// The records of one run in the file's order, after checking what must hold for any input.
    fn read(&self, rule: &str, run: Run) -> (Vec<Record>, Metrics) {
        let origin = Origin::new(run.file(), Self::chain());
        let (mut tuples, closed): (Vec<Tuple>, Vec<Metrics>) =
            self.drive(rule, run, 1, |data, metrics| {
                futures::future::join(data.collect(), metrics.collect())
            });
        let [metrics] = <[Metrics; 1]>::try_from(closed)
            .unwrap_or_else(|all| panic!("{rule}: {} metrics tuples for one file", all.len()));
        if let Some(error) = &metrics.error {
            assert_ne!(error.code, "panic", "{rule}: {error}");
        }
        let carried =
            tuples.iter().all(|tuple| *tuple.origin == origin) && *metrics.origin == origin;
        assert!(carried, "{rule}: a tuple lacks its file or chain");
        let end = Data::End { status: metrics.status, counts: metrics.counts };
        assert_eq!(
            tuples.pop().map(|tuple| tuple.data),
            Some(end),
            "{rule}: the end mark comes last"
        );

        let records = in_file_order(rule, tuples);
        let invalid = records.iter().filter(|record| matches!(record, Record::Invalid(_))).count();
        let found = ((records.len() - invalid) as u64, invalid as u64);
        assert_eq!(
            found,
            (metrics.counts.parsed, metrics.counts.invalid),
            "{rule}: the counts must add up"
        );
        (records, metrics)
    }
}

fn in_file_order(rule: &str, tuples: Vec<Tuple>) -> Vec<Record> {
    let mut schemas = std::collections::HashMap::new();
    let mut records = Vec::new();
    for tuple in tuples {
        match tuple.data {
            Data::Parsed(parsed) => {
                let schema = schemas
                    .entry((parsed.member.clone(), parsed.kind.clone()))
                    .or_insert(parsed.batch.schema());
                assert_eq!(
                    *schema,
                    parsed.batch.schema(),
                    "{rule}: batches of one kind share a schema"
                );
                records.extend(parsed.records.values().iter().enumerate().map(|(row, &number)| {
                    (number, Record::Parsed(parsed.kind.clone(), parsed.batch.slice(row, 1)))
                }));
            }
            Data::Invalid(rejected) => {
                let Invalid { code, message, .. } = &rejected.invalid;
                assert!(
                    !code.is_empty() && !message.is_empty(),
                    "{rule}: an invalid tuple says why"
                );
                records.push((rejected.record, Record::Invalid(rejected.invalid)));
            }
            Data::End { .. } => panic!("{rule}: two end marks for one file"),
        }
    }
    records.sort_by_key(|(number, _)| *number);
    let numbers = records.iter().map(|(number, _)| *number);
    assert!(
        numbers.eq(0..records.len() as u64),
        "{rule}: records are numbered from 0 without gaps"
    );
    records.into_iter().map(|(_, record)| record).collect()
}

/// What a reader made of one file.
#[derive(Debug, Default)]
pub struct Reading {
    /// The batches, in their order.
    pub parsed: Vec<Parsed>,
    /// The invalid records, in theirs.
    pub rejected: Vec<Rejected>,
    /// What it said of the file.
    pub report: Report,
    /// Why the file failed, if it did.
    pub failure: Option<Failure>,
}

/// Reads `source`, for a test to look at the result.
///
/// # Panics
///
/// If a batch breaks Arrow's rules.
pub fn read(reader: &dyn Reader, source: &Source) -> Reading {
    let (mut parsed, mut rejected) = (Vec::<Parsed>::new(), Vec::new());
    let (report, result) = read_file(reader, source, |data, _| {
        match data {
            Data::Parsed(rows) => parsed.push(rows),
            Data::Invalid(record) => rejected.push(record),
            Data::End { .. } => {}
        }
        Ok(())
    });
    for column in parsed.iter().flat_map(|parsed| parsed.batch.columns()) {
        column.to_data().validate_full().expect("a column must be sound");
    }
    Reading { parsed, rejected, report, failure: result.err().map(ReadError::into_failure) }
}
