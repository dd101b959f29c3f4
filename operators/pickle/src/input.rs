//! The file's bytes in order, with a way to pass over long runs unread.

use twoport_core::Source;

use crate::trouble::{Result, damaged};

const BLOCK: usize = 256 << 10;

pub(crate) struct Input<'a> {
    source: &'a Source,
    block: Vec<u8>,
    /// Where the block starts in the file, and the next byte in the block.
    start: u64,
    at: usize,
}

impl<'a> Input<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, block: Vec::new(), start: 0, at: 0 }
    }

    pub fn position(&self) -> u64 {
        self.start + self.at as u64
    }

    pub fn left(&self) -> u64 {
        self.source.len() - self.position()
    }

    /// A length from the file is believed only if that many bytes follow.
    pub fn require(&self, count: u64) -> Result<()> {
        if count <= self.left() { Ok(()) } else { Err(damaged("it was cut short")) }
    }

    #[inline(always)]
    pub fn take(&mut self, count: usize) -> Result<&[u8]> {
        if count > self.block.len() - self.at {
            self.refill(count)?;
        }
        self.at += count;
        Ok(&self.block[self.at - count..self.at])
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.try_into().expect("as many bytes as were asked for"))
    }

    /// An unsigned number of `N` bytes.
    #[inline(always)]
    pub fn number<const N: usize>(&mut self) -> Result<u64> {
        let mut bytes = [0; 8];
        bytes[..N].copy_from_slice(self.take(N)?);
        Ok(u64::from_le_bytes(bytes))
    }

    /// A short line, without its end.
    pub fn line(&mut self) -> Result<String> {
        let mut line = Vec::new();
        while line.len() < 1024 {
            match self.array()? {
                [b'\n'] => return Ok(String::from_utf8_lossy(&line).into_owned()),
                [byte] => line.push(byte),
            }
        }
        Err(damaged("a name has no end"))
    }

    pub fn skip(&mut self, count: u64) -> Result<()> {
        self.require(count)?;
        if count <= (self.block.len() - self.at) as u64 {
            self.at += count as usize;
        } else {
            (self.start, self.at) = (self.position() + count, 0);
            self.block.clear();
        }
        Ok(())
    }

    #[cold]
    fn refill(&mut self, count: usize) -> Result<()> {
        self.require(count as u64)?;
        self.block.resize(self.left().min(count.max(BLOCK) as u64) as usize, 0);
        (self.start, self.at) = (self.position(), 0);
        self.source.read_at(&mut self.block, self.start).map(drop)
    }
}
