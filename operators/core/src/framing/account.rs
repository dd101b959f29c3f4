//! What became of each byte of a file.

use serde::Serialize;

use crate::{Emit, ReadError};

/// `details.bytes` of the metrics tuple. For a file that was read to its end, these add up to its size.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct ByteCounts {
    /// In parsed records.
    pub records: u64,
    /// In invalid tuples.
    pub invalid: u64,
    /// Decoded, but in no record: headers and trailers that the reader understands.
    pub envelope: u64,
    /// Length fields, line breaks, and the header and footer that were to be skipped.
    pub framing: u64,
    /// Padding.
    pub fill: u64,
}

impl ByteCounts {
    /// Puts the counts in the metrics tuple, and fails the file unless they add up to `size`.
    pub fn close(self, size: u64, emit: &mut Emit) -> Result<(), ReadError> {
        emit.detail("bytes", serde_json::to_value(self).expect("numbers serialise"));
        let Self { records, invalid, envelope, framing, fill } = self;
        match records + invalid + envelope + framing + fill {
            total if total == size => Ok(()),
            total => Err(ReadError::file(
                "reader",
                format!("the reader accounted for {total} of the file's {size} bytes"),
            )),
        }
    }
}
