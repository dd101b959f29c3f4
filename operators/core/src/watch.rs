//! A source as a stream for libraries that put errors into words of their own.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::{ReadError, Source};

/// Keeps a source's own error, so that an outage or a stop is never taken for a damaged file.
#[derive(Clone, Default)]
pub struct Watch(Arc<Seen>);

#[derive(Default)]
struct Seen {
    error: Mutex<Option<ReadError>>,
    bytes: AtomicU64,
}

impl Watch {
    /// As [`Source::cursor`], under this watch.
    pub fn cursor(&self, source: &Source) -> impl BufRead + Seek + Send + use<> {
        BufReader::with_capacity(
            32 << 10,
            Watched { inner: source.unbuffered(), watch: self.clone() },
        )
    }

    /// How many bytes its cursors have read.
    pub fn bytes(&self) -> u64 {
        self.0.bytes.load(Ordering::Relaxed)
    }

    /// The source's own error, if there was one. Ask whatever the library has returned.
    pub fn check(&self) -> Result<(), ReadError> {
        self.0.error.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }
}

struct Watched<R> {
    inner: R,
    watch: Watch,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Seen { error: kept, bytes } = &*self.watch.0;
        let count = self.inner.read(buffer).map_err(|error| {
            let copy = io::Error::other(error.to_string());
            kept.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error.into());
            copy
        })?;
        bytes.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

impl<R: Seek> Seek for Watched<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
