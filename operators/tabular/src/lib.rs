//! The reader that makes a sub-job of each row of a table: an XML document, in the column `xml`.
//!
//! ```
//! use twoport_core::{Source, read_file};
//! use twoport_tabular::{TabularOptions, TabularReader};
//!
//! let reader = TabularReader::new(TabularOptions { headers_on_first_row: true, ..TabularOptions::default() })?;
//! let (report, result) = read_file(&reader, &Source::from_bytes("lots.txt", "lot\tqty\n00417\t5\n"), |_tuple, _| Ok(()));
//! result?;
//! assert_eq!(report.counts.parsed, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod document;
mod options;
mod reader;

pub use options::{Mapping, MetadataMap, TabularOptions};
pub use reader::TabularReader;
