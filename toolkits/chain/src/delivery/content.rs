//! A file's bytes, hashed as the reader passes over them.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use twoport_core::{Content, ReadError, Source};
use twox_hash::XxHash3_128;

/// The first `length` bytes of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Prefix {
    pub length: u64,
    hash: String,
}

pub(crate) struct HashedFile {
    file: Arc<dyn Content>,
    /// Says when to give up, so that a long pass that emits nothing still ends promptly.
    is_stopped: Box<dyn Fn() -> bool + Send + Sync>,
    hashed: Mutex<(u64, XxHash3_128)>,
    /// Where the latest read ended.
    pub position: Arc<AtomicU64>,
}

impl HashedFile {
    pub fn new(
        file: Arc<dyn Content>,
        is_stopped: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            file,
            is_stopped: Box::new(is_stopped),
            hashed: Mutex::new((0, XxHash3_128::new())),
            position: Arc::default(),
        }
    }

    /// As much of the file's beginning as has been read without a gap.
    pub fn prefix(&self) -> Prefix {
        let (length, hasher) = &*self.hashed();
        Prefix { length: *length, hash: format!("{:032x}", hasher.finish_128()) }
    }

    /// Reads on to `length`, or to the end of `source`, whose content this is.
    pub fn prefix_to(&self, source: &Source, length: u64) -> Result<Prefix, ReadError> {
        let (mut at, end) = (self.hashed().0, length.min(source.len()));
        let mut buffer = vec![0; end.saturating_sub(at).min(256 << 10) as usize];
        while at < end {
            let wanted = buffer.len().min((end - at) as usize);
            at += source.read_at(&mut buffer[..wanted], at)? as u64;
        }
        Ok(self.prefix())
    }

    fn hashed(&self) -> MutexGuard<'_, (u64, XxHash3_128)> {
        self.hashed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Content for HashedFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if (self.is_stopped)() {
            return Err(io::Error::other(ReadError::Stopped));
        }
        let count = self.file.read_at(buffer, offset)?;
        self.position.store(offset + count as u64, Ordering::Relaxed);
        let (length, hasher) = &mut *self.hashed();
        if let Some(new) =
            length.checked_sub(offset).and_then(|known| buffer[..count].get(known as usize..))
        {
            hasher.write(new);
            *length += new.len() as u64;
        }
        Ok(count)
    }

    fn is_near(&self) -> bool {
        self.file.is_near()
    }

    fn check_unchanged(&self) -> Result<(), ReadError> {
        self.file.check_unchanged()
    }
}
