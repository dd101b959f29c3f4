//! Text in its encoding.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use twoport_charset::Charset;
use twoport_core::columns::Contents;

#[derive(Clone)]
pub(crate) struct Encoding {
    pub charset: Charset,
    /// Where a byte is a character.
    table: Option<Arc<[Option<char>; 256]>>,
    /// Text that is all ASCII is the same in it.
    keeps_ascii: bool,
}

fn is_padding(character: char) -> bool {
    matches!(character, ' ' | '\0')
}

/// Where a value of up to 8 bytes lies between its padding, found without a branch. `None` unless it is ASCII.
#[inline(always)]
fn short_ascii((word, len): ([u8; 8], usize)) -> Option<Range<usize>> {
    let own = u64::from_le_bytes(word) & u64::MAX >> (64 - 8 * len);
    // A space and a NUL differ in one bit.
    let marks = own & !0x2020_2020_2020_2020;
    let end = 8 - marks.leading_zeros() as usize / 8;
    (own & 0x8080_8080_8080_8080 == 0)
        .then_some((marks.trailing_zeros() as usize / 8).min(end)..end)
}

impl Encoding {
    pub fn new(charset: Charset) -> Self {
        let ascii: Vec<u8> = (0..0x80).collect();
        let keeps_ascii = charset.decode(&ascii).is_some_and(|text| text.as_bytes() == ascii);
        Self { charset, table: charset.table().map(Arc::new), keeps_ascii }
    }

    pub fn name(&self) -> &'static str {
        self.charset.name()
    }

    pub fn decode<'b>(&self, bytes: &'b [u8]) -> Option<Cow<'b, str>> {
        self.charset.decode(bytes)
    }

    /// The one byte that stands for `character`, if there is one.
    pub fn byte_of(&self, character: char) -> Option<u8> {
        match &self.table {
            Some(table) => (0..=u8::MAX).find(|&byte| table[usize::from(byte)] == Some(character)),
            None => u8::try_from(character).ok().filter(|byte| self.keeps_ascii && byte.is_ascii()),
        }
    }

    pub fn is_blank(&self, bytes: &[u8]) -> bool {
        match self.keeps_ascii {
            true => bytes.iter().all(|&byte| is_padding(byte.into())),
            false => self.decode(bytes).is_some_and(|text| text.chars().all(is_padding)),
        }
    }

    /// As UTF-8.
    #[inline(always)]
    pub fn append(&self, contents: Contents, trims: bool, out: &mut Vec<u8>) -> Option<()> {
        if let Some(span) =
            contents.word().filter(|_| self.keeps_ascii && trims).and_then(short_ascii)
        {
            contents.part(span.start, span.end).append_to(out);
            return Some(());
        }
        self.append_long(contents, trims, out)
    }

    fn append_long(&self, contents: Contents, trims: bool, out: &mut Vec<u8>) -> Option<()> {
        let bytes = contents.exact();
        fn within(bytes: &[u8], trims: bool, is_padding: impl Fn(u8) -> bool) -> (usize, usize) {
            let end = bytes
                .iter()
                .rposition(|&byte| !(trims && is_padding(byte)))
                .map_or(0, |last| last + 1);
            (bytes[..end].iter().position(|&byte| !(trims && is_padding(byte))).unwrap_or(0), end)
        }
        if self.keeps_ascii && bytes.is_ascii() {
            let (start, end) = within(bytes, trims, |byte| is_padding(byte.into()));
            contents.part(start, end).append_to(out);
        } else if let Some(table) = &self.table {
            let (start, end) =
                within(bytes, trims, |byte| table[usize::from(byte)].is_some_and(is_padding));
            for &byte in &bytes[start..end] {
                match table[usize::from(byte)]? {
                    ascii @ ..'\u{80}' => out.push(ascii as u8),
                    other => out.extend_from_slice(other.encode_utf8(&mut [0; 4]).as_bytes()),
                }
            }
        } else {
            out.extend_from_slice(
                self.decode(bytes)?
                    .trim_matches(|character| trims && is_padding(character))
                    .as_bytes(),
            );
        }
        Some(())
    }

    /// As UTF-8 without its padding, in `scratch`.
    #[inline(always)]
    pub fn trimmed<'s>(&self, contents: Contents, scratch: &'s mut Vec<u8>) -> Option<&'s [u8]> {
        scratch.clear();
        self.append(contents, true, scratch).map(|()| &**scratch)
    }
}

pub(super) fn float(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    // Too large a number would pass for infinity.
    text.parse().ok().filter(|number: &f64| {
        number.is_finite() || !text.contains(|each: char| each.is_ascii_digit())
    })
}
