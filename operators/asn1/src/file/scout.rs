//! Looking at elements anywhere in a file, without disturbing the batch that is being filled.

use std::ops::Range;

use twoport_core::framing::Window;
use twoport_core::{ReadError, Source};

use super::SMALL_STEP;
use crate::header::{END_OF_CONTENTS, Flaw, Header, LONGEST_HEADER};
use crate::tag::Tag;

pub(crate) struct Scout<'a> {
    pub window: Window<'a>,
    /// Bytes that were looked at one by one.
    pub work: u64,
}

impl<'a> Scout<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { window: Window::new(source, SMALL_STEP), work: 0 }
    }

    pub fn bytes(&mut self, span: Range<u64>) -> Result<&[u8], ReadError> {
        let len = (span.end - span.start) as usize;
        Ok(&self.window.at(span.start, len)?[..len])
    }

    pub fn header(&mut self, at: u64, limit: u64) -> Result<Result<Header, Flaw>, ReadError> {
        let header = Header::parse(self.bytes(at..limit.min(at + LONGEST_HEADER as u64))?);
        Ok(header
            .and_then(|header| if header.tag == Tag::END { Err(Flaw::Header) } else { Ok(header) }))
    }

    pub fn is_end_of_contents(&mut self, at: u64, limit: u64) -> Result<bool, ReadError> {
        Ok(self.bytes(at..limit.min(at + 2))? == END_OF_CONTENTS)
    }

    /// Where the element at `at` ends, however long it is. A flaw comes with its place.
    pub fn end(&mut self, mut at: u64, limit: u64) -> Result<Result<u64, (Flaw, u64)>, ReadError> {
        let mut open = 0_u64;
        loop {
            if open > 0 && self.is_end_of_contents(at, limit)? {
                (at, open) = (at + 2, open - 1);
            } else {
                let header = match self.header(at, limit)? {
                    Ok(header) => header,
                    Err(flaw) => return Ok(Err((flaw, at))),
                };
                let next = at + header.total().unwrap_or(header.size.into()) as u64;
                if next > limit {
                    return Ok(Err((Flaw::Overrun, at)));
                }
                (at, open) = (next, open + u64::from(header.total().is_none()));
                self.work += u64::from(header.size);
            }
            if open == 0 {
                return Ok(Ok(at));
            }
        }
    }
}
