//! The reader of Parquet files.
//!
//! The `parquet` crate decodes all but the most common columns. This crate fetches the bytes in few, large ranges, checks
//! every length before that crate allocates by it, and mends the types that it would misread.
//!
//! ```
//! use twoport_core::{Source, read_file};
//! use twoport_parquet::{ParquetOptions, ParquetReader};
//!
//! let reader = ParquetReader::new(ParquetOptions::default())?;
//! let source = Source::from_bytes("cut.parquet", "PAR1 and no footer");
//! let (_report, result) = read_file(&reader, &source, |_tuple, _| Ok(()));
//! assert_eq!(result.unwrap_err().into_failure().code, "damaged");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod delta;
mod flat;
mod footer;
mod leaves;
mod levels;
mod pages;
mod pandas;
mod ranges;
mod reader;
mod schema;
mod share;
mod thrift;
mod trouble;

pub use reader::{ParquetOptions, ParquetReader};
