//! The reader of delimited text.
//!
//! A file is read in blocks. The splitter finds each block's records on a vector index of
//! separators and quotes, and `twoport-table` converts them a column at a time. Where types are
//! guessed, a first pass over the whole file settles them.
//!
//! ```
//! use twoport_core::{Source, read_file};
//! use twoport_csv::{CsvOptions, CsvReader};
//!
//! let reader = CsvReader::new(CsvOptions::default())?;
//! let source = Source::from_bytes("lots.csv", "lot,qty\n00417,5\n00418\n");
//! let (report, result) = read_file(&reader, &source, |_tuple, _| Ok(()));
//! result?;
//! assert_eq!((report.counts.parsed, report.counts.invalid), (1, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod body;
mod detect;
mod dialect;
mod encoding;
mod fault;
mod head;
mod index;
mod kernel;
mod kinds;
mod lines;
mod notices;
mod options;
mod parallel;
mod preview;
mod reader;
mod splitter;
mod unescape;
mod whole_lines;

pub use options::{CsvOptions, KindOptions, ShortRows};
pub use reader::CsvReader;
pub use twoport_table::{Advanced, DataType, DeclaredType, Dtype, Texts, UsedColumns};
pub use whole_lines::{LinesOptions, LinesReader};
