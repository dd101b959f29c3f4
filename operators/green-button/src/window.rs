//! The part of the file that is being parsed, in UTF-8.

use std::io::{self, BufRead, Read};

use quick_xml::encoding::DecodingReader;
use quick_xml::events::Event;
use twoport_core::{ReadError, Source};

const BLOCK: usize = 256 << 10;
/// The most bytes in one reading, or in one tag, text or comment.
const LONGEST: usize = 8 << 20;
/// An XML declaration lies within this many bytes of the start.
const HEAD: usize = 1024;

/// `source` itself or, if it is in another encoding, its text in a temporary file.
pub(crate) fn in_utf8(source: &Source) -> Result<Source, ReadError> {
    let mut head = [0; HEAD];
    let count = source.read_at(&mut head, 0)?;
    let mut xml = quick_xml::Reader::from_reader(DecodingReader::new(&head[..count]));
    let declared = match xml.read_event_into(&mut Vec::new()) {
        Ok(Event::Decl(declaration)) => declaration.encoder(),
        _ => None,
    };
    // A declaration that could be read as ASCII is not UTF-16, whatever it says.
    let declared = declared.filter(|encoding| encoding.is_ascii_compatible());
    let found = xml.get_ref().encoding();
    let is_marked = !found.is_ascii_compatible() || head.starts_with(b"\xef\xbb\xbf");
    let encoding = declared.filter(|_| !is_marked).unwrap_or(found);
    if encoding.name() == "UTF-8" {
        return Ok(source.clone());
    }
    source.rewritten(|out| {
        let mut text = DecodingReader::new(source.cursor());
        if !is_marked {
            text.set_encoding(encoding);
        }
        Ok(io::copy(&mut text, out).map(drop)?)
    })
}

pub(crate) struct Window<'a> {
    source: &'a Source,
    bytes: Vec<u8>,
    /// Where the bytes start in the file.
    start: u64,
    /// The next byte, and the first one that must stay.
    at: usize,
    kept: usize,
}

impl<'a> Window<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, bytes: Vec::new(), start: 0, at: 0, kept: 0 }
    }

    #[inline]
    pub fn position(&self) -> u64 {
        self.start + self.at as u64
    }

    /// Lets go of all that has been consumed.
    #[inline]
    pub fn release(&mut self) {
        self.kept = self.at;
    }

    /// What has been consumed since `position`, which has not been released.
    pub fn since(&self, position: u64) -> &[u8] {
        &self.bytes[(position - self.start) as usize..self.at]
    }

    /// At least `count` bytes, unless the file ends before.
    #[inline]
    pub fn ahead(&mut self, count: usize) -> Result<&[u8], ReadError> {
        if self.bytes.len() - self.at < count {
            self.refill()?;
        }
        Ok(&self.bytes[self.at..])
    }

    #[cold]
    fn refill(&mut self) -> Result<(), ReadError> {
        let end = self.start + self.bytes.len() as u64;
        let more = (self.source.len() - end).min(BLOCK as u64) as usize;
        if self.at - self.kept > LONGEST {
            let message = format!("a reading, a tag or a text has more than {LONGEST} bytes");
            return Err(ReadError::file("too_large", message));
        } else if more > 0 {
            let held = self.bytes.len() - self.kept;
            self.bytes.copy_within(self.kept.., 0);
            self.bytes.resize(held + more, 0);
            (self.start, self.at, self.kept) =
                (self.start + self.kept as u64, self.at - self.kept, 0);
            self.source.read_at(&mut self.bytes[held..], end)?;
        }
        Ok(())
    }
}

impl Read for Window<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Window<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.ahead(1).map_err(io::Error::other)
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.at += count;
    }
}

/// Finds the lines of places in a file, in rising order. Only a file with faults pays for it.
pub(crate) struct Lines {
    text: Box<dyn BufRead>,
    position: u64,
    line: u64,
}

impl Lines {
    pub fn new(source: &Source) -> Self {
        Self { text: Box::new(source.cursor()), position: 0, line: 1 }
    }

    pub fn at(&mut self, position: u64) -> Result<u64, ReadError> {
        let mut between = (&mut self.text).take(position - self.position);
        while let bytes @ [_, ..] = between.fill_buf()? {
            let count = bytes.len();
            self.line += memchr::memchr_iter(b'\n', bytes).count() as u64;
            between.consume(count);
        }
        self.position = position;
        Ok(self.line)
    }
}
