//! Compressed files and archives, for any reader.
//!
//! [`Unpacking`] wraps a reader. It unpacks a file, or each member of an archive in turn, into a
//! temporary file, so checksums have passed before the first record is read, and the reader can
//! still seek.
//!
//! ```
//! use std::io::Write;
//! use twoport_core::{Emit, ReadError, Reader, Source, read_file};
//! use twoport_unpack::{UnpackOptions, Unpacking};
//!
//! struct Length;
//!
//! impl Reader for Length {
//!     fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
//!         emit.detail("length", source.len());
//!         Ok(())
//!     }
//! }
//!
//! let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
//! gzip.write_all(&[7; 5000])?;
//! let source = Source::from_bytes("sevens.gz", gzip.finish()?);
//! let reader = Unpacking::new(Length, UnpackOptions::default());
//! let (report, _) = read_file(&reader, &source, |_, _| Ok(()));
//! assert_eq!(report.details["length"], 5000);
//! # Ok::<(), std::io::Error>(())
//! ```

mod codec;
mod limit;
mod reader;
mod walk;
mod zstd;

pub use codec::{Compression, inner_names};
pub use limit::Limit;
pub use reader::{UnpackOptions, Unpacking};
