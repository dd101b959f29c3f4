//! The reader of Python pickles that hold pandas tables or lists of dicts.
//!
//! A pickle is a program, and none of it is run. The machine builds plain data, in which a call of a
//! known constructor is merely noted with its arguments, and any other name fails the file. The
//! tables are then picked out of that data. Large buffers stay in the file until their rows are due.
//!
//! ```
//! use twoport_core::{Source, read_file};
//! use twoport_pickle::{PickleOptions, PickleReader};
//!
//! let reader = PickleReader::new(PickleOptions::default());
//! // [{"lot": 7}]
//! let source = Source::from_bytes("lots.pkl", b"\x80\x04]}\x8c\x03lotK\x07sa.");
//! let (report, result) = read_file(&reader, &source, |_tuple, _| Ok(()));
//! result?;
//! assert_eq!(report.counts.parsed, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrow;
mod build;
mod cells;
mod column;
mod frame;
mod globals;
mod heap;
mod input;
mod kernel;
mod machine;
mod numpy;
mod pandas;
mod parallel;
mod period;
mod reader;
mod scalars;
mod shape;
mod table;
mod trouble;

pub use reader::{PickleOptions, PickleReader};
