//! The `lines` reader: delimited text with one column and no punctuation.

use std::num::NonZeroUsize;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use twoport_core::{ConfigError, Emit, ReadError, Reader, ReaderType, Source};

use crate::{CsvOptions, CsvReader};

/// Makes a record of each line. Every option may be left out.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LinesOptions {
    /// The text's encoding. By default it is detected.
    pub file_encoding: Option<String>,
    /// Lines to pass over at the top.
    pub skip_rows: Option<u64>,
    /// Lines that begin with this are left out.
    pub comment: Option<String>,
    /// Whether a file with no lines, such as a log that has just been rotated, is `skipped`. If not, it fails.
    pub skip_empty_files: bool,
    /// The most bytes that one line may have.
    pub max_record_size: Option<usize>,
    /// The most rows in one batch.
    pub chunk_size: Option<NonZeroUsize>,
}

impl Default for LinesOptions {
    fn default() -> Self {
        let (file_encoding, skip_rows, comment, max_record_size, chunk_size) = Default::default();
        let skip_empty_files = true;
        Self { file_encoding, skip_rows, comment, skip_empty_files, max_record_size, chunk_size }
    }
}

/// Reads each line that is not blank as a record with the one column `line`.
pub struct LinesReader(CsvReader);

impl LinesReader {
    /// Checks `options`.
    pub fn new(options: LinesOptions) -> Result<Self, ConfigError> {
        let usual = CsvOptions::default();
        CsvReader::new(CsvOptions {
            quote: String::new(),
            column_names: Some(vec!["line".into()]),
            infer_types: false,
            file_encoding: options.file_encoding,
            skip_rows: options.skip_rows,
            comment: options.comment,
            skip_empty_files: options.skip_empty_files,
            max_record_size: options.max_record_size.unwrap_or(usual.max_record_size),
            chunk_size: options.chunk_size.unwrap_or(usual.chunk_size),
            ..usual
        })
        .map(|reader| Self(reader.without_separator()))
    }
}

impl ReaderType for LinesReader {
    const NAME: &str = "lines";
    const EXTENSIONS: &[&str] = &["log"];
    type Options = LinesOptions;

    fn schema() -> serde_json::Value {
        twoport_core::schema_of::<LinesOptions>()
    }

    fn configure(options: LinesOptions, _: &Path) -> Result<Self, ConfigError> {
        Self::new(options)
    }
}

impl Reader for LinesReader {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        self.0.read(source, emit)
    }
}
