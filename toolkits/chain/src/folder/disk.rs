//! File operations that survive a crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::OutputError;

/// A file that will be synced. The disk gets its bytes while more are made, so the sync has little to wait for.
pub(super) struct EagerFile {
    file: File,
    handed_on: u64,
    written: u64,
}

impl EagerFile {
    const STEP: u64 = 4 << 20;

    pub fn new(file: File) -> Self {
        Self { file, handed_on: 0, written: 0 }
    }

    pub fn sync(self) -> io::Result<()> {
        self.file.sync_all()
    }
}

impl Write for EagerFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.written += count as u64;
        if self.written - self.handed_on >= Self::STEP {
            // Linux takes this advice as the cue to start writing.
            #[cfg(target_os = "linux")]
            let _ =
                rustix::fs::fadvise(&self.file, self.handed_on, None, rustix::fs::Advice::DontNeed);
            self.handed_on = self.written;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Renames `from`, unless `to` exists.
pub(crate) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS has no such rename.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) if to.symlink_metadata().is_ok() => {
            Err(Errno::EXIST.into())
        }
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => fs::rename(from, to),
        result => Ok(result?),
    }
}

/// Makes the names in `folder` last.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// A full or absent disk may come back; rights do not grant themselves.
pub(super) fn trouble(path: &Path) -> impl Fn(io::Error) -> OutputError {
    move |error| {
        let message = format!("cannot write to {}: {error}", path.display());
        match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::AlreadyExists => {
                OutputError::Refused(message)
            }
            _ => OutputError::Outage(message),
        }
    }
}
