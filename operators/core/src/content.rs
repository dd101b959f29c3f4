//! Where a source's bytes come from.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::SystemTime;

use crate::ReadError;

/// Bytes that several threads can read at any offset.
pub trait Content: Send + Sync {
    /// Reads some bytes at `offset`; none only at the end.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// Fails if what was read so far may be a mix of two versions of the file.
    fn check_unchanged(&self) -> Result<(), ReadError> {
        Ok(())
    }

    /// Whether many small reads cost no more than few large ones, as they do in a store.
    fn is_near(&self) -> bool {
        false
    }
}

impl Content for Vec<u8> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut self.get(offset as usize..).unwrap_or_default(), buffer)
    }
}

/// An open file. It is read, never mapped: a mapped file that shrinks kills the process.
pub struct LocalFile {
    file: File,
    size: u64,
    modified: Option<SystemTime>,
    may_grow: bool,
}

impl LocalFile {
    /// Pins `file` as `metadata` describes it.
    pub fn new(file: File, metadata: &std::fs::Metadata) -> Self {
        Self { file, size: metadata.len(), modified: metadata.modified().ok(), may_grow: false }
    }

    /// Whether growth is expected, and so is not a change.
    pub fn may_grow(self, may_grow: bool) -> Self {
        Self { may_grow, ..self }
    }
}

impl Content for LocalFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.file.read_at(buffer, offset)
    }

    fn is_near(&self) -> bool {
        true
    }

    fn check_unchanged(&self) -> Result<(), ReadError> {
        let now = self.file.metadata()?;
        let same = now.len() == self.size && now.modified().ok() == self.modified;
        if same || (self.may_grow && now.len() > self.size) {
            Ok(())
        } else {
            Err(ReadError::Changed)
        }
    }
}
