//! The tag and length at the start of every BER element.

use asn1_rs::FromBer;

use crate::tag::Tag;

/// No header is longer: five bytes of tag, and a length with all the leading zeros that it may have.
pub(crate) const LONGEST_HEADER: usize = 5 + 127;
/// Elements within elements, in a record or in the tree that `inspect` prints.
pub(crate) const MOST_NESTING: usize = 128;
pub(crate) const END_OF_CONTENTS: [u8; 2] = [0, 0];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Header {
    pub tag: Tag,
    pub is_constructed: bool,
    /// The bytes of the header itself.
    pub size: u8,
    /// The bytes of the contents, or [`INDEFINITE`](Self::INDEFINITE).
    pub length: usize,
}

/// Why some bytes are not an element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flaw {
    /// It goes on past the end of the bytes.
    Overrun,
    /// No element has such a tag or length.
    Header,
    TooDeep,
}

impl Header {
    pub const INDEFINITE: usize = usize::MAX;
    /// No file is this long, and sums of such lengths do not overflow.
    const LONGEST: usize = usize::MAX >> 4;

    /// The header that `bytes` begin with. Nearly all have a tag of up to three bytes and a length
    /// of up to three, and are taken apart here; the others go to asn1-rs.
    #[inline(always)]
    pub fn parse(bytes: &[u8]) -> Result<Self, Flaw> {
        let (first, number, size, rest) = match *bytes {
            [first, ref rest @ ..] if first & 0x1f != 0x1f => {
                (first, u32::from(first & 0x1f), 1, rest)
            }
            [first, low @ ..0x80, ref rest @ ..] => (first, low.into(), 2, rest),
            [first, high, low @ ..0x80, ref rest @ ..] => {
                (first, u32::from(high & 0x7f) << 7 | u32::from(low), 3, rest)
            }
            _ => return Self::parse_rare(bytes),
        };
        let is_constructed = first & 0x20 != 0;
        let (length, size) = match *rest {
            [length @ ..0x80, ..] => (length.into(), size + 1),
            [0x81, length, ..] => (length.into(), size + 2),
            [0x82, high, low, ..] => (u16::from_be_bytes([high, low]).into(), size + 3),
            [0x80, ..] if is_constructed => (Self::INDEFINITE, size + 1),
            _ => return Self::parse_rare(bytes),
        };
        Ok(Self { tag: Tag::new(first >> 6, number), is_constructed, size, length })
    }

    #[cold]
    #[inline(never)]
    fn parse_rare(bytes: &[u8]) -> Result<Self, Flaw> {
        let ends_within_tag = bytes.len() < 5 && bytes.iter().skip(1).all(|byte| byte & 0x80 != 0);
        let (rest, header) = asn1_rs::Header::from_ber(bytes).map_err(|error| match error {
            asn1_rs::Err::Incomplete(_) => Flaw::Overrun,
            asn1_rs::Err::Error(asn1_rs::Error::InvalidTag) if ends_within_tag => Flaw::Overrun,
            _ => Flaw::Header,
        })?;
        // A longer tag has lost its top bits, and could pass for another.
        let fits = header.raw_tag().is_some_and(|raw| raw.len() <= 5);
        let length = match header.length() {
            asn1_rs::Length::Definite(length) if fits && length <= Self::LONGEST => length,
            asn1_rs::Length::Indefinite if fits => Self::INDEFINITE,
            _ => return Err(Flaw::Header),
        };
        Ok(Self {
            tag: Tag::new(header.class() as u8, header.tag().0),
            is_constructed: header.is_constructed(),
            size: (bytes.len() - rest.len()) as u8,
            length,
        })
    }

    /// The element's length with its header, if the header states it.
    #[inline(always)]
    pub fn total(self) -> Option<usize> {
        self.length.checked_add(self.size.into())
    }
}

/// Where the element at `at` ends. With `checks_all`, all within it must nest too, also where its
/// length is stated. A flaw comes with its place.
pub(crate) fn end_of(
    data: &[u8],
    at: usize,
    depth: usize,
    checks_all: bool,
) -> Result<usize, (Flaw, usize)> {
    let header = Header::parse(&data[at..]).map_err(|flaw| (flaw, at))?;
    let mut next = at + usize::from(header.size);
    let end = header.total().map(|total| at + total);
    match end {
        _ if header.tag == Tag::END => return Err((Flaw::Header, at)),
        Some(end) if end > data.len() => return Err((Flaw::Overrun, at)),
        Some(end) if !(header.is_constructed && checks_all) => return Ok(end),
        _ if depth == MOST_NESTING => return Err((Flaw::TooDeep, at)),
        _ => {}
    }
    let data = &data[..end.unwrap_or(data.len())];
    loop {
        match end {
            Some(end) if next == end => return Ok(end),
            None if data[next..].starts_with(&END_OF_CONTENTS) => return Ok(next + 2),
            // Within a stated length, running over is not for want of more bytes.
            _ => {
                next =
                    end_of(data, next, depth + 1, checks_all).map_err(|(flaw, at)| match flaw {
                        Flaw::Overrun if end.is_some() => (Flaw::Header, at),
                        flaw => (flaw, at),
                    })?
            }
        }
    }
}
