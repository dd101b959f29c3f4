//! A buffer that moves along a file.

use std::ops::Range;

use crate::{Invalid, ReadError, Source};

/// Some consecutive bytes of a source.
pub struct Window<'a> {
    source: &'a Source,
    bytes: Vec<u8>,
    start: u64,
    step: usize,
}

impl<'a> Window<'a> {
    /// A window that reads at least `step` bytes whenever it has to move.
    pub fn new(source: &'a Source, step: usize) -> Self {
        Self { source, bytes: Vec::new(), start: 0, step }
    }

    /// What it holds now.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Where that lies in the file.
    #[inline]
    pub fn range(&self) -> Range<u64> {
        self.start..self.start + self.bytes.len() as u64
    }

    /// Whether it has the `wanted` bytes from `offset`, or all that the file has of them.
    #[inline]
    pub fn holds(&self, offset: u64, wanted: usize) -> bool {
        let Range { start, end } = self.range();
        (start..=end).contains(&offset)
            && (end - offset >= wanted as u64 || end == self.source.len())
    }

    /// The bytes from `offset`: `wanted` or more, unless the file ends first. It moves if it must.
    #[inline]
    pub fn at(&mut self, offset: u64, wanted: usize) -> Result<&[u8], ReadError> {
        if !self.holds(offset, wanted) {
            self.move_to(offset, wanted)?;
        }
        Ok(&self.bytes[(offset - self.start) as usize..])
    }

    #[cold]
    fn move_to(&mut self, offset: u64, wanted: usize) -> Result<(), ReadError> {
        // Room beyond what is wanted, so that a search for long records does not move it at each byte.
        let len = if wanted > self.step / 2 { wanted.saturating_mul(2) } else { self.step };
        self.bytes.resize(self.source.len().saturating_sub(offset).min(len as u64) as usize, 0);
        self.start = offset;
        self.source.read_at(&mut self.bytes, offset).map(drop)
    }

    /// The first offset in `span` whose byte is `wanted`, or the span's end.
    pub fn find(
        &mut self,
        span: Range<u64>,
        wanted: impl Fn(u8) -> bool,
    ) -> Result<u64, ReadError> {
        let (mut offset, end) = (span.start, span.end.min(self.source.len()));
        while offset < end {
            let bytes = self.at(offset, 1)?;
            let bytes = &bytes[..(end - offset).min(bytes.len() as u64) as usize];
            match bytes.iter().position(|&byte| wanted(byte)) {
                Some(found) => return Ok(offset + found as u64),
                None => offset += bytes.len() as u64,
            }
        }
        Ok(span.end)
    }

    /// The invalid tuple for the bytes in `span`, however many they are.
    pub fn invalid(
        &mut self,
        span: Range<u64>,
        code: &'static str,
        message: String,
    ) -> Result<Invalid, ReadError> {
        let length = span.end - span.start;
        let kept = length.min(Invalid::RAW_LIMIT as u64) as usize;
        let invalid = Invalid::binary(code, message, &self.at(span.start, kept)?[..kept]);
        Ok(Invalid { raw_length: (length > kept as u64).then_some(length), ..invalid }
            .at_offset(span.start))
    }
}
