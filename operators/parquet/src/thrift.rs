//! Just enough of Thrift's compact protocol to look at a length before the `parquet` crate acts on it.

use std::io::{self, Read};

pub(crate) const I32: u8 = 5;
pub(crate) const LIST: u8 = 9;
pub(crate) const STRUCT: u8 = 12;
/// The format's own structures go less than half as deep.
const DEEPEST: u8 = 32;

pub(crate) fn malformed() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a page is malformed")
}

pub(crate) struct Thrift<R>(pub R);

impl<R: Read> Thrift<R> {
    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.0.read_exact(&mut byte).map(|()| byte[0])
    }

    pub fn varint(&mut self) -> io::Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(malformed())
    }

    /// A signed integer that must not be negative.
    pub fn count(&mut self) -> io::Result<u64> {
        let zigzag = self.varint()?;
        if zigzag & 1 == 0 { Ok(zigzag >> 1) } else { Err(malformed()) }
    }

    pub fn skip_bytes(&mut self, count: u64) -> io::Result<()> {
        let skipped = io::copy(&mut (&mut self.0).take(count), &mut io::sink())?;
        if skipped == count { Ok(()) } else { Err(malformed()) }
    }

    /// Calls `field` with the id and type of each field of a struct. It must read or skip the value.
    pub fn fields(
        &mut self,
        mut field: impl FnMut(&mut Self, u64, u8) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut id = 0_u64;
        loop {
            let head = self.byte()?;
            id = match (head >> 4, head & 15) {
                (_, 0) => return Ok(()),
                (0, _) => self.count()?,
                (step, _) => id.wrapping_add(step.into()),
            };
            field(self, id, head & 15)?;
        }
    }

    /// The length of a list, and its elements' type.
    pub fn list(&mut self) -> io::Result<(u64, u8)> {
        let head = self.byte()?;
        let length = if head >> 4 == 15 { self.varint()? } else { (head >> 4).into() };
        Ok((length, head & 15))
    }

    /// Passes over a field's value.
    pub fn skip(&mut self, kind: u8) -> io::Result<()> {
        self.skip_within(kind, DEEPEST)
    }

    fn skip_within(&mut self, kind: u8, depth: u8) -> io::Result<()> {
        let depth = depth.checked_sub(1).ok_or_else(malformed)?;
        // A boolean is part of a field's head, but takes a byte as an element.
        let element = |this: &mut Self, kind| match kind {
            1 | 2 => this.byte().map(drop),
            _ => this.skip_within(kind, depth),
        };
        match kind {
            1 | 2 => Ok(()),
            3 => self.byte().map(drop),
            4..=6 => self.varint().map(drop),
            7 => self.skip_bytes(8),
            8 => self.varint().and_then(|length| self.skip_bytes(length)),
            LIST | 10 => {
                let (length, kind) = self.list()?;
                (0..length).try_for_each(|_| element(self, kind))
            }
            11 => {
                let length = self.varint()?;
                let kinds = if length == 0 { 0 } else { self.byte()? };
                (0..length).try_for_each(|_| {
                    element(self, kinds >> 4).and_then(|()| element(self, kinds & 15))
                })
            }
            STRUCT => self.fields(|this, _, kind| this.skip_within(kind, depth)),
            13 => self.skip_bytes(16),
            _ => Err(malformed()),
        }
    }
}
