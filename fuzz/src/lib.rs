//! What must hold for any reader on any input. `fuzz/run` runs the targets.

use std::io;
use std::path::Path;

use serde_json::Value;
use twoport_core::conformance::{self, Reading};
use twoport_core::{ConfigError, Failure, Invalid, Reader, ReaderType, Source, parse_options};

/// What a file gave.
#[derive(Debug, Default, PartialEq)]
pub struct Read {
    /// Each record's number and JSON.
    pub records: Vec<(u64, String)>,
    pub invalid: Vec<(u64, Invalid)>,
    pub failure: Option<Failure>,
}

/// The reader for `options`, whose paths are relative to `folder`.
pub fn configure<R: ReaderType>(options: Value, folder: &Path) -> Result<R, ConfigError> {
    R::configure(parse_options(options)?, folder)
}

/// Reads `bytes`, and panics unless every batch is sound Arrow that can be written as JSON, and the
/// records are numbered without gaps.
pub fn read(reader: &dyn Reader, bytes: &[u8]) -> Read {
    read_on(1, reader, bytes)
}

/// The same with so many `threads`.
pub fn read_on(threads: usize, reader: &dyn Reader, bytes: &[u8]) -> Read {
    let mut source = Source::from_bytes("fuzz", bytes);
    source.threads = threads.try_into().unwrap();
    let Reading { parsed, rejected, report, failure } = conformance::read(reader, &source);
    let invalid = rejected.into_iter().map(|each| (each.record, each.invalid)).collect();
    let mut read = Read { records: Vec::new(), invalid, failure };
    for parsed in parsed {
        let lines = twoport_encode::records(&parsed, None).unwrap();
        let lines = lines.iter().map(|line| String::from_utf8(line.to_vec()).unwrap());
        read.records.extend(parsed.records.values().iter().copied().zip(lines));
    }
    if let Some(failure) = &read.failure {
        // These blame the reader, not the file.
        assert!(!["panic", "reader"].contains(&&*failure.code), "{failure}");
    }
    let parsed = read.records.iter().map(|(number, _)| *number);
    let mut numbers: Vec<_> = parsed.chain(read.invalid.iter().map(|each| each.0)).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..report.counts.parsed + report.counts.invalid));
    read
}

/// Does what `twoport inspect` does, which may fail but not panic.
pub fn inspect(reader: &dyn Reader, bytes: &[u8]) {
    let _ = reader.inspect(&Source::from_bytes("fuzz", bytes), &mut io::sink());
}
