//! A file cut up by its framing, before any grammar is applied.

use std::ops::Range;

use twoport_core::framing::{ByteOrder, Frames, Framing, LengthField, Window};
use twoport_core::{ReadError, Source};

use super::SMALL_STEP;
use crate::header::{Header, LONGEST_HEADER, end_of};

/// The two lengths with which a file header of TS 32.297 begins.
const LENGTHS: u64 = 8;
/// Where it has the number of its records.
const COUNT: Range<usize> = 18..22;
/// No release of TS 32.297 has a shorter file header.
const SHORTEST_FILE_HEADER: u64 = 50;

/// Together, the pieces of a file are all of it.
pub(crate) enum Piece {
    Framing(Range<u64>),
    Fill(Range<u64>),
    /// Values and fill. In a block, no value follows the fill.
    Values {
        span: Range<u64>,
        is_block: bool,
    },
    Damaged {
        span: Range<u64>,
        code: &'static str,
        message: String,
    },
}

type Take<'t> = dyn FnMut(Piece) -> Result<(), ReadError> + 't;

/// What stands before each value.
#[derive(Clone, Copy)]
enum Prefix {
    Length(LengthField),
    ThreeGpp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Framed {
    Record,
    Fill,
    Damage,
}

pub(crate) struct Pieces<'a> {
    window: Window<'a>,
    len: u64,
    pub body: Range<u64>,
    pub frames: Frames,
    fill: &'a [u8],
    record_limit: usize,
}

impl<'a> Pieces<'a> {
    pub fn new(
        source: &'a Source,
        framing: Framing,
        fill: &'a [u8],
        record_limit: usize,
    ) -> Result<Self, ReadError> {
        let (window, len) = (Window::new(source, SMALL_STEP), source.len());
        let frames = framing.frames.unwrap_or(Frames::Plain);
        let mut pieces = Self { window, len, body: framing.body(len)?, frames, fill, record_limit };
        if framing.frames.is_none() && pieces.is_three_gpp(pieces.body.start)? {
            pieces.frames = Frames::ThreeGpp;
        }
        Ok(pieces)
    }

    pub fn each(mut self, take: &mut Take) -> Result<(), ReadError> {
        let Range { start, end } = self.body;
        take(Piece::Framing(0..start))?;
        match self.frames {
            Frames::Plain | Frames::Lines => {
                take(Piece::Values { span: start..end, is_block: false })?
            }
            Frames::Fixed(size) => self.blocks(size.get(), 0, take)?,
            Frames::Blocks { size, prefix } => self.blocks(size.get(), prefix, take)?,
            Frames::Length(field) => {
                let mut at = start;
                while at < end {
                    (at, _) = self.frame(Prefix::Length(field), at, take)?;
                }
            }
            Frames::ThreeGpp => self.three_gpp(take)?,
        }
        take(Piece::Framing(end..self.len))
    }

    fn blocks(&mut self, size: usize, prefix: usize, take: &mut Take) -> Result<(), ReadError> {
        self.body.clone().step_by(size).try_for_each(|start| {
            let [values, end] =
                [prefix, size].map(|offset| self.body.end.min(start + offset as u64));
            take(Piece::Framing(start..values))?;
            take(Piece::Values { span: values..end, is_block: true })
        })
    }

    /// The lengths of the file and of its header, if a header can be at `at`.
    fn file_header(&mut self, at: u64) -> Result<Option<(u64, u64)>, ReadError> {
        let Some(&[a, b, c, d, e, f, g, h]) = self.window.at(at, LENGTHS as usize)?.first_chunk()
        else {
            return Ok(None);
        };
        let [file, header] =
            [[a, b, c, d], [e, f, g, h]].map(|bytes| u64::from(u32::from_be_bytes(bytes)));
        Ok((LENGTHS..=self.body.end - at).contains(&header).then_some((file, header)))
    }

    /// The header states the file's very length or, in a file that is cut short or was joined to
    /// another, leads to a sound record.
    fn is_three_gpp(&mut self, at: u64) -> Result<bool, ReadError> {
        Ok(match self.file_header(at)? {
            Some((file, _)) if file == self.body.end - at => true,
            Some((file, header)) if (SHORTEST_FILE_HEADER..=file).contains(&header) => {
                self.is_sound(Prefix::ThreeGpp, at + header)?
            }
            _ => false,
        })
    }

    fn three_gpp(&mut self, take: &mut Take) -> Result<(), ReadError> {
        let mut at = self.body.start;
        while at < self.body.end {
            at = self.three_gpp_file(at, take)?;
        }
        Ok(())
    }

    /// Takes the file that begins at `start`, and gives where another begins.
    fn three_gpp_file(&mut self, start: u64, take: &mut Take) -> Result<u64, ReadError> {
        let (file, header) = self.file_header(start)?.unwrap_or_default();
        take(Piece::Framing(start..start + header))?;
        let count =
            self.window.at(start, COUNT.end)?.get(COUNT).filter(|_| header >= COUNT.end as u64);
        // A header that leaves the count out has anything there.
        let count = count
            .map(|count| ByteOrder::Big.unsigned(count))
            .filter(|&count| count <= file / 6)
            .unwrap_or(0);
        // All ones is reserved, and states no length.
        let stated_end = if file == u64::from(u32::MAX) { start } else { start + file };
        let (mut at, mut frames, mut is_sound, mut last) =
            (start + header, 0, true, Framed::Record);
        while at < self.body.end && !(at == stated_end && at > start && self.is_three_gpp(at)?) {
            (at, last) = self.frame(Prefix::ThreeGpp, at, take)?;
            (frames, is_sound) =
                (frames + u64::from(last == Framed::Record), is_sound && last != Framed::Damage);
        }
        let (code, message) = match last {
            Framed::Damage => return Ok(at),
            _ if stated_end > at => (
                "truncated",
                format!(
                    "the file ends {} bytes before the length that its header states",
                    stated_end - at
                ),
            ),
            _ if frames < count && is_sound => (
                "count",
                format!("the file's header says {count} records, and {frames} were found"),
            ),
            _ => return Ok(at),
        };
        take(Piece::Damaged { span: at..at, code, message }).map(|()| at)
    }

    /// Takes the frame at `at`, or all up to the next. Gives where that is, and what it was.
    fn frame(
        &mut self,
        prefix: Prefix,
        at: u64,
        take: &mut Take,
    ) -> Result<(u64, Framed), ReadError> {
        let stated = self.stated(prefix, at)?;
        let is_cut = stated.as_ref().is_none_or(|span| span.end > self.body.end);
        if let Some(span) = stated.clone().filter(|_| !is_cut)
            && self.holds_values(span.clone(), false)?
        {
            take(Piece::Framing(at..span.start))?;
            return take(Piece::Values { span: span.clone(), is_block: false })
                .map(|()| (span.end, Framed::Record));
        }
        let mut next = at + 1;
        while next < self.body.end && !self.is_sound(prefix, next)? {
            next += 1;
        }
        let fill = self.fill;
        if self.window.find(at..next, |byte| !fill.contains(&byte))? == next {
            return take(Piece::Fill(at..next)).map(|()| (next, Framed::Fill));
        }
        // Two damaged records in a row are two, if the second's length leads on to the sound one.
        if let Some(span) = stated.filter(|span| span.end < next)
            && self.stated(prefix, span.end)?.is_some_and(|second| second.end == next)
        {
            next = span.end;
        }
        let (code, message) = match is_cut && next == self.body.end {
            true => ("truncated", "the file ends before this record does"),
            false => (
                "length",
                "the length before this record is not that of the BER value that follows it",
            ),
        };
        take(Piece::Damaged { span: at..next, code, message: message.into() })
            .map(|()| (next, Framed::Damage))
    }

    /// The bytes after the prefix at `at`, as far as it says.
    fn stated(&mut self, prefix: Prefix, at: u64) -> Result<Option<Range<u64>>, ReadError> {
        let lengths = match prefix {
            Prefix::Length(field) => field
                .frame_len(self.window.at(at, field.reach())?)
                .map(|total| (field.prefix() as u64, total)),
            Prefix::ThreeGpp => {
                self.window.at(at, 4)?.first_chunk().map(|&[high, low, release, _]| {
                    // From release 10, the three bits for the release say 7, and it has a byte of its own.
                    let header = if release >> 5 == 7 { 5 } else { 4 };
                    (header, header + u64::from(u16::from_be_bytes([high, low])))
                })
            }
        };
        Ok(lengths.map(|(prefix, total)| at + prefix..at.saturating_add(total)))
    }

    /// Whether `span` is whole BER values, and then at most fill.
    fn holds_values(&mut self, span: Range<u64>, checks_all: bool) -> Result<bool, ReadError> {
        let len = (span.end - span.start) as usize;
        let header = Header::parse(self.window.at(span.start, LONGEST_HEADER)?);
        match header.map(|header| (header.total(), header.is_constructed)) {
            Ok((Some(total), _)) if total == len && !checks_all => return Ok(true),
            Ok((total, true))
                if total.is_none_or(|total| total <= len) && len <= self.record_limit => {}
            _ => return Ok(false),
        }
        let (data, mut next) = (&self.window.at(span.start, len)?[..len], 0);
        while Header::parse(&data[next..]).is_ok_and(|header| header.is_constructed)
            && let Ok(end) = end_of(data, next, 0, checks_all)
        {
            next = end;
        }
        Ok(next > 0 && data[next..].iter().all(|byte| self.fill.contains(byte)))
    }

    /// Whether the length at `at` is just that of a constructed value in which everything nests.
    fn is_sound(&mut self, prefix: Prefix, at: u64) -> Result<bool, ReadError> {
        match self
            .stated(prefix, at)?
            .filter(|span| span.end <= self.body.end && span.end - span.start > 2)
        {
            Some(span) => self.holds_values(span, true),
            None => Ok(false),
        }
    }
}
