//! The little of XML that sheets are written in. `None` means that the text is of another form.

use std::io::Read;

use memchr::memmem;

const PIECE: u64 = 128 << 10;
const LARGEST_PIECE: usize = 8 << 20;

/// Hands over what lies between the tags `<name …>` and `</name>` of `part`, in pieces that end
/// with `item_end`. It reads the part to its end, which has the zip library compare its checksum.
pub(super) fn each_piece(
    mut part: impl Read,
    name: &str,
    item_end: &str,
    mut take: impl FnMut(Xml) -> Option<()>,
) -> Option<()> {
    let (mut buffer, mut has_begun) = (Vec::new(), false);
    loop {
        let has_ended = part.by_ref().take(PIECE).read_to_end(&mut buffer).ok()? == 0;
        let end = match memmem::rfind(&buffer, item_end.as_bytes()) {
            _ if has_ended => buffer.len(),
            Some(at) => at + item_end.len(),
            None if buffer.len() < LARGEST_PIECE => continue,
            None => return None,
        };
        let mut xml = Xml(str::from_utf8(&buffer[..end]).ok()?);
        if !std::mem::replace(&mut has_begun, true) {
            // A comment or a document type could hide the tag, or give entities other meanings.
            let (_, rest) = xml
                .0
                .split_once(&format!("<{name}"))
                .filter(|(before, _)| !before.contains("<!"))?;
            xml.0 = rest;
            if !xml.attributes(|_, _| Some(()))? {
                return std::io::copy(&mut part, &mut std::io::sink()).ok().map(drop);
            }
        }
        if has_ended {
            return take(Xml(xml.0.split_once(&format!("</{name}>"))?.0));
        }
        take(xml)?;
        buffer.drain(..end);
    }
}

/// What is left of a piece.
pub(super) struct Xml<'a>(&'a str);

impl<'a> Xml<'a> {
    /// Passes over white space between elements. False at the end.
    #[inline]
    pub fn has_more(&mut self) -> bool {
        self.0 = self.0.trim_ascii_start();
        !self.0.is_empty()
    }

    /// Passes over `text` if it comes next.
    #[inline(always)]
    pub fn skips(&mut self, text: &str) -> bool {
        self.0.strip_prefix(text).map(|rest| self.0 = rest).is_some()
    }

    #[inline(always)]
    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.skips(text).then_some(())
    }

    /// The text before the next `byte`, which is ASCII.
    #[inline(always)]
    pub fn until(&mut self, byte: u8) -> Option<&'a str> {
        let (text, rest) =
            self.0.split_at_checked(self.0.bytes().position(|each| each == byte)?)?;
        self.0 = rest;
        Some(text)
    }

    /// Reads the rest of a start tag, after its name. False if it closes the element too.
    #[inline(always)]
    pub fn attributes(
        &mut self,
        mut take: impl FnMut(&'a str, &'a str) -> Option<()>,
    ) -> Option<bool> {
        while self.skips(" ") && !self.0.starts_with(['/', '>']) {
            let name = self
                .until(b'=')
                .filter(|name| name.bytes().all(|byte| byte > b' ' && byte != b'>'))?;
            self.expect("=\"")?;
            take(name, self.until(b'"')?)?;
            self.expect("\"")?;
        }
        if self.skips(">") { Some(true) } else { self.expect("/>").map(|()| false) }
    }

    /// Appends the text of the element `<t>`, which comes next.
    #[inline]
    pub fn t(&mut self, out: &mut String) -> Option<()> {
        self.expect("<t")?;
        let (mut keeps_space, start) = (false, out.len());
        let is_open = self.attributes(|name, value| {
            keeps_space = (name, value) == ("xml:space", "preserve");
            keeps_space.then_some(())
        })?;
        if is_open {
            unescape(self.until(b'<')?, out)?;
            self.expect("</t>")?;
        }
        (keeps_space || out[start..].trim().len() == out.len() - start).then_some(())
    }
}

/// Appends `text` with its entities replaced.
#[inline]
pub(super) fn unescape(mut text: &str, out: &mut String) -> Option<()> {
    let start = out.len();
    while let Some(at) = text.bytes().position(|byte| matches!(byte, b'&' | b'\r')) {
        let (entity, rest) = text[at..].strip_prefix('&')?.split_once(';')?;
        out.push_str(&text[..at]);
        out.push(match entity {
            "amp" => '&',
            "lt" => '<',
            "gt" => '>',
            "quot" => '"',
            "apos" => '\'',
            _ => match entity.strip_prefix('#')? {
                hex if hex.starts_with('x') => {
                    char::from_u32(u32::from_str_radix(&hex[1..], 16).ok()?)
                }
                decimal => char::from_u32(decimal.parse().ok()?),
            }
            .filter(|&character| character != '\0')?,
        });
        text = rest;
    }
    out.push_str(text);
    // Excel has an escape of its own: `_x000D_`.
    let is_escape = |seven: &[u8]| seven.starts_with(b"_x") && seven[6] == b'_';
    (!out.as_bytes()[start..].windows(7).any(is_escape)).then_some(())
}
