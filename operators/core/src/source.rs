//! One opened file, as a reader sees it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;

use serde_json::Value;

use crate::{Content, FileInfo, LocalFile, Origin, ReadError};

/// What a reader [detected](crate::Emit::detected) on an earlier pass over the same file.
#[derive(Debug, Clone)]
pub struct Earlier {
    /// The reader's own value. It must read the file that way again.
    pub detected: Value,
    /// Guessed types may widen where new records need it. Otherwise they hold exactly.
    pub may_widen: bool,
}

/// A file of pinned length that can be read any number of times, at any offset, from any thread.
#[derive(Clone)]
pub struct Source {
    origin: Arc<Origin>,
    content: Arc<dyn Content>,
    len: u64,
    /// How many threads the reader may use on this file.
    pub threads: NonZeroUsize,
    /// Set when some of this file's tuples were sent before.
    pub earlier: Option<Earlier>,
    /// The file is still being written, so [unfinished](crate::Emit::unfinished) records are held back.
    pub growing: bool,
}

impl Source {
    /// The first `origin.file.size` bytes of `content`.
    pub fn new(origin: Origin, content: Arc<dyn Content>) -> Self {
        let (len, threads) = (origin.file.size, NonZeroUsize::MIN);
        Self { origin: Arc::new(origin), content, len, threads, earlier: None, growing: false }
    }

    /// A file called `name` that exists in memory only.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let file = FileInfo { size: bytes.len() as u64, ..FileInfo::new(name) };
        Self::new(Origin::new(file, Default::default()), Arc::new(bytes))
    }

    /// Opens `origin.file.path`. A pipe is first copied to a temporary file.
    pub fn open(mut origin: Origin) -> Result<Self, ReadError> {
        let mut file = File::open(&origin.file.path)?;
        if !file.metadata()?.is_file() {
            file = spool(|out| Ok(io::copy(&mut file, out).map(drop)?))?;
        }
        let metadata = file.metadata()?;
        origin.file = origin.file.with_metadata(&metadata);
        Ok(Self::new(origin, Arc::new(LocalFile::new(file, &metadata))))
    }

    /// The same file with other bytes, such as its text in another encoding. `write` puts them in a
    /// temporary file that has no name and goes away with the source.
    pub fn rewritten(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), ReadError>,
    ) -> Result<Self, ReadError> {
        let file = spool(write)?;
        let metadata = file.metadata()?;
        let content = Arc::new(LocalFile::new(file, &metadata));
        Ok(Self { content, len: metadata.len(), ..self.clone() })
    }

    /// The first `len` bytes, as if the file ended there.
    pub fn prefix(&self, len: u64) -> Self {
        Self { len: len.min(self.len), ..self.clone() }
    }

    /// The file's information and the ids of the chain that is reading it.
    pub fn origin(&self) -> &Arc<Origin> {
        &self.origin
    }

    /// The pinned length. Bytes that are added later are not part of this source.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether the pinned length is 0.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Fills `buffer` from `offset`, as far as the source goes, and says how many bytes that was.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize, ReadError> {
        let wanted = self.len.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut filled = 0;
        while filled < wanted {
            match self.content.read_at(&mut buffer[filled..wanted], offset + filled as u64) {
                Ok(0) => return Err(ReadError::Changed),
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(filled)
    }

    /// A buffered stream from the first byte.
    pub fn cursor(&self) -> impl BufRead + Seek + Send + use<> {
        BufReader::with_capacity(64 << 10, self.unbuffered())
    }

    pub(crate) fn unbuffered(&self) -> impl Read + Seek + Send + use<> {
        Cursor { source: self.clone(), position: 0 }
    }

    /// See [`Content::is_near`].
    pub fn is_near(&self) -> bool {
        self.content.is_near()
    }

    /// See [`Content::check_unchanged`]. [`Emit`](crate::Emit) asks before each tuple.
    pub fn check_unchanged(&self) -> Result<(), ReadError> {
        self.content.check_unchanged()
    }
}

fn spool(write: impl FnOnce(&mut dyn Write) -> Result<(), ReadError>) -> Result<File, ReadError> {
    let mut out = BufWriter::new(tempfile::tempfile().map_err(ReadError::Outage)?);
    write(&mut out)?;
    out.into_inner().map_err(|error| ReadError::Outage(error.into_error()))
}

struct Cursor {
    source: Source,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read_at(buffer, self.position).map_err(io::Error::other)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.source.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
