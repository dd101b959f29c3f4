//! Where the next record ends, as far as the framing says.

use std::ops::Range;

use twoport_core::framing::Frames;

use crate::layout::Layout;

/// Each of some files that were joined may have one.
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// What DOS put at the end of a text file.
const CTRL_Z: u8 = 0x1a;

/// Places are counted from the frame's first byte.
pub(crate) enum Frame {
    /// Its structure says where the record ends.
    Open,
    Whole {
        record: Range<usize>,
        len: usize,
    },
    /// The last line, which has no line break.
    Unended(Range<usize>),
    /// Of this many bytes.
    Blank(usize),
    /// It has at least this many bytes, which are not all there.
    Longer(usize),
    /// No frame can begin here.
    Broken,
}

pub(crate) struct Framer {
    frames: Frames,
    /// CR, LF and, in EBCDIC, NL.
    pub breaks: [u8; 3],
    blanks: Vec<u8>,
}

impl Framer {
    pub fn new(layout: &Layout) -> Self {
        let byte = |character| layout.encoding.byte_of(character);
        let (cr, lf) = (byte('\r').unwrap_or(b'\r'), byte('\n').unwrap_or(b'\n'));
        let breaks = [cr, lf, byte('\u{85}').filter(|_| lf != b'\n').unwrap_or(lf)];
        Self {
            frames: layout.frames,
            breaks,
            blanks: " \t\x0c\0".chars().filter_map(byte).collect(),
        }
    }

    /// The frame that `bytes` begin with. `is_all` if the file ends with them.
    #[inline(always)]
    pub fn frame(&self, bytes: &[u8], is_all: bool) -> Frame {
        let (prefix, len) = match self.frames {
            Frames::Fixed(size) => (0, size.get()),
            Frames::Length(field) if bytes.len() < field.reach() => {
                return Frame::Longer(field.reach());
            }
            Frames::Length(field) => match field.frame_len(bytes) {
                Some(len) => (field.prefix(), len.try_into().unwrap_or(usize::MAX)),
                None => return Frame::Broken,
            },
            Frames::Lines => return self.line(bytes, is_all),
            Frames::Plain | Frames::Blocks { .. } | Frames::ThreeGpp => return Frame::Open,
        };
        if len <= bytes.len() {
            Frame::Whole { record: prefix..len, len }
        } else {
            Frame::Longer(len)
        }
    }

    fn line(&self, bytes: &[u8], is_all: bool) -> Frame {
        let [cr, lf, nl] = self.breaks;
        let start = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let (end, len) = match memchr::memchr3(cr, lf, nl, bytes) {
            Some(end) if bytes[end] != cr || end + 1 < bytes.len() || is_all => {
                (end, end + 1 + usize::from(bytes[end..].starts_with(&[cr, lf])))
            }
            None if is_all => {
                (bytes.strip_suffix(&[CTRL_Z]).unwrap_or(bytes).len().max(start), bytes.len())
            }
            _ => return Frame::Longer(bytes.len() + 1),
        };
        match start..end {
            record if bytes[record.clone()].iter().all(|byte| self.blanks.contains(byte)) => {
                Frame::Blank(len)
            }
            record if end == bytes.len() => Frame::Unended(record),
            record => Frame::Whole { record, len },
        }
    }
}
