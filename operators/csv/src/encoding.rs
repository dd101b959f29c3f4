//! A file's bytes as UTF-8, and the way back from an offset in that text to one in the file.
//!
//! Without a byte-order mark or a name, the first bytes that are not ASCII tell the encoding.
//! Searching a whole file for them would cost a pass, so a file that begins with ASCII is read as
//! UTF-8 until a block says otherwise: up to there, all the candidates read alike.

use std::io::BufRead;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use twoport_charset::{Charset, UNDECODABLE};
use twoport_core::{ReadError, Source};

use crate::lines::Position;

/// So much of a file is searched before it is read, and so much is shown to the detector.
pub(crate) const SAMPLE: u64 = 64 << 10;

/// `£ ° ± ² ³ µ` in Windows-1252.
const UNIT_SIGNS: [u8; 6] = [0xa3, 0xb0, 0xb1, 0xb2, 0xb3, 0xb5];

pub(crate) struct Text {
    /// UTF-8, apart from bytes that are not text.
    pub source: Source,
    /// After the byte-order mark.
    pub start: Position,
    pub charset: Charset,
    /// Neither a mark nor an option has named it.
    pub is_guessed: bool,
    /// Only ASCII has been seen so far.
    pub is_open: bool,
    /// An offset in the text and the same place in the file, moved forward on demand.
    mapped: (u64, u64),
}

impl Text {
    /// `earlier` is what an earlier pass guessed. It holds unless the file is UTF-8 now.
    pub fn new(
        source: &Source,
        named: Option<Charset>,
        earlier: Option<Charset>,
    ) -> Result<Self, ReadError> {
        let mut first = [0; 4];
        let count = source.read_at(&mut first, 0)?;
        let known = Charset::by_mark(&first[..count]).or(named.map(|named| (named, 0)));
        let mark = known.map_or(0, |(_, mark)| mark as u64);
        let mut text = Self {
            source: source.clone(),
            start: Position { offset: mark, line: 1 },
            charset: Charset::UTF_8,
            is_guessed: known.is_none(),
            is_open: known.is_none(),
            mapped: (0, mark),
        };
        match (known, earlier.filter(|&earlier| earlier != Charset::UTF_8)) {
            (Some((charset, _)), _) => text.decode(charset)?,
            (None, Some(earlier)) => {
                let is_other =
                    guess(source, source.len())?.is_some_and(|(_, now)| now != Charset::UTF_8);
                text.decode(if is_other { earlier } else { Charset::UTF_8 })?;
            }
            (None, None) => match guess(source, SAMPLE)? {
                Some((_, charset)) => text.decode(charset)?,
                None => text.is_open = source.len() > SAMPLE,
            },
        }
        Ok(text)
    }

    /// Settles an open encoding. True if `source` is now another, which is the same as before up to
    /// the offset `kept`.
    pub fn settle(&mut self, kept: u64) -> Result<bool, ReadError> {
        if std::mem::take(&mut self.is_open)
            && let Some((from, charset)) = guess(&self.source, self.source.len())?
            && from >= kept
        {
            self.decode(charset)?;
            return Ok(charset != Charset::UTF_8);
        }
        Ok(false)
    }

    fn decode(&mut self, charset: Charset) -> Result<(), ReadError> {
        (self.charset, self.is_open) = (charset, false);
        if charset != Charset::UTF_8 {
            let mark = std::mem::take(&mut self.start.offset);
            self.source = charset.decoded(&self.source, mark as usize)?;
        }
        Ok(())
    }

    /// Where in the file the line that starts at `offset` lies. Offsets must come in rising order.
    pub fn offset_in_file(&mut self, offset: u64) -> Result<u64, ReadError> {
        if self.charset == Charset::UTF_8 {
            return Ok(offset);
        }
        while self.mapped.0 < offset {
            let mut piece = vec![0; (offset - self.mapped.0).min(1 << 20) as usize];
            self.source.read_at(&mut piece, self.mapped.0)?;
            for chunk in piece.utf8_chunks() {
                // Any other invalid bytes are a character that the piece's end cut, and are read again.
                let undecodable = usize::from(chunk.invalid() == [UNDECODABLE]);
                self.mapped.0 += (chunk.valid().len() + undecodable) as u64;
                self.mapped.1 += (self.charset.encoded_len(chunk.valid()) + undecodable) as u64;
            }
        }
        Ok(self.mapped.1)
    }
}

/// The offset of the first byte that is not ASCII, if one comes before `end`, and the encoding.
fn guess(source: &Source, end: u64) -> Result<Option<(u64, Charset)>, ReadError> {
    let (mut cursor, mut first) = (source.cursor(), 0);
    loop {
        let bytes = cursor.fill_buf()?;
        let (ascii, all) = (encoding_rs::Encoding::ascii_valid_up_to(bytes), bytes.len());
        first += ascii as u64;
        if all == 0 || first >= end {
            return Ok(None);
        } else if ascii < all {
            break;
        }
        cursor.consume(all);
    }
    // The letters before it tell the detector what kind of word it is in.
    let mut sample = vec![0; SAMPLE as usize];
    let count = source.read_at(&mut sample, first.saturating_sub(32))?;
    sample.truncate(count);

    // The detector gives UTF-8 up for one bad byte, which would spoil every row for the sake of one.
    let lines = sample.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_ascii());
    let is_cut = |error: std::str::Utf8Error| {
        error.error_len().is_none() && error.valid_up_to() > SAMPLE as usize / 2
    };
    let sound: Vec<_> =
        lines.map(|line| str::from_utf8(line).map_or_else(is_cut, |_| true)).collect();
    if sound.first() == Some(&true)
        || 2 * sound.iter().filter(|&&sound| sound).count() >= sound.len()
    {
        return Ok(Some((first, Charset::UTF_8)));
    }
    // It knows languages, and would make a Chinese character of `µm` and a Polish letter of `±`.
    for at in 0..sample.len() {
        let is_ascii = |at: usize| sample.get(at).is_none_or(u8::is_ascii);
        if UNIT_SIGNS.contains(&sample[at]) && is_ascii(at.wrapping_sub(1)) && is_ascii(at + 1) {
            sample[at] = b' ';
        }
    }
    // A few letters are too little to go against the most common case, so name a Western country.
    let country = (sample.iter().filter(|byte| !byte.is_ascii()).count() < 8).then_some(&b"de"[..]);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, false);
    Ok(Some((first, Charset::Standard(detector.guess(country, Utf8Detection::Deny)))))
}
