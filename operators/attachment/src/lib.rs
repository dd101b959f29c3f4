//! The reader that makes one record of a whole file: a photo, a certificate, a drawing.
//!
//! ```
//! use twoport_attachment::{AttachmentOptions, AttachmentReader};
//! use twoport_core::{Source, read_file};
//!
//! let reader = AttachmentReader::new(AttachmentOptions::default())?;
//! let source = Source::from_bytes("note.txt", "reamer changed");
//! let (report, result) = read_file(&reader, &source, |_tuple, _| Ok(()));
//! result?;
//! assert_eq!(report.counts.parsed, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod media;
mod reader;
mod store;

pub use reader::{AttachmentOptions, AttachmentReader};
