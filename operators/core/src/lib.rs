//! The heart of Twoport: the [`Reader`] trait, and the [`ReaderOperator`] that gives any reader one
//! input port and two output ports.
//!
//! A reader only parses. Ids, counts, metrics, backpressure and panics are the operator's business.
//!
//! ```
//! use std::{io::BufRead, sync::Arc};
//! use twoport_core::arrow_array::{ArrayRef, RecordBatch, StringArray};
//! use twoport_core::{Emit, ReadError, Reader, Source, conformance};
//!
//! struct Lines;
//!
//! impl Reader for Lines {
//!     fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
//!         for line in source.cursor().lines() {
//!             let column: ArrayRef = Arc::new(StringArray::from(vec![line?]));
//!             emit.batch(RecordBatch::try_from_iter([("line", column)])?)?;
//!         }
//!         Ok(())
//!     }
//! }
//!
//! conformance::check(Lines, b"first\nsecond\n");
//! ```

pub mod columns;
pub mod conformance;
mod content;
mod emit;
mod error;
mod file_info;
pub mod framing;
mod invalid;
mod metrics;
mod mistake;
mod operator;
mod options;
mod origin;
mod panic;
mod port;
mod reader;
mod registry;
mod source;
mod store;
mod threads;
mod toolkit;
mod transform;
mod tuple;
mod watch;

pub use {arrow_array, schemars, serde_json};

pub use content::{Content, LocalFile};
pub use emit::{Emit, Report, Stopped};
pub use error::{Failure, ReadError};
pub use file_info::{Attributes, FileInfo};
pub use invalid::Invalid;
pub use metrics::{Counts, Metrics, Status};
pub use mistake::{ConfigError, Mistake, Mistakes};
pub use operator::{ReaderOperator, read_file, try_read_file};
pub use options::{did_you_mean, nearest, parse_options, schema_of};
pub use origin::{ChainId, Origin};
pub use panic::{catch_panic, is_panic_caught};
pub use port::{DataPort, DataSender, MetricsPort};
pub use reader::{Reader, ReaderType};
pub use registry::{Listing, Registry};
pub use source::{Earlier, Source};
pub use store::{Connect, Location, Object, Store, StoreSettings};
pub use threads::{cores, side_by_side};
pub use toolkit::LoadToolkit;
pub use transform::{CloneTransform, Context, Rows, Transform, TransformError, TransformType};
pub use tuple::{Data, JSON_NAME, KIND, Parsed, Rejected, SOURCE, SPARSE, Tuple};
pub use watch::Watch;
