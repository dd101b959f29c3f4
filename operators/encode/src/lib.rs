//! Tuples as bytes, the same for every output: JSON messages, and JSON Lines, CSV, Arrow and Parquet files.
//!
//! ```
//! use std::sync::Arc;
//! use twoport_core::Parsed;
//! use twoport_core::arrow_array::{ArrayRef, Float64Array, RecordBatch};
//!
//! let bar: ArrayRef = Arc::new(Float64Array::from(vec![6.5, f64::NAN]));
//! let batch = RecordBatch::try_from_iter([("bar", bar)])?;
//! let parsed = Parsed::new(batch);
//! let lines = twoport_encode::records(&parsed, None)?;
//! assert_eq!(lines.as_bytes(), b"{\"bar\":6.5}\n{\"bar\":\"NaN\"}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod csv;
mod file;
mod json;
mod lines;
mod members;
mod portable;
mod provenance;
mod time;
mod value;

pub use arrow_schema::ArrowError as EncodeError;

pub use file::{Format, TableWriter};
pub use json::{invalid, records, sources};
pub use lines::Lines;
pub use portable::portable;
pub use provenance::Provenance;
pub use value::CellText;
