//! A file's bytes as UTF-8, and the way back from an offset in that text to one in the file.

use std::io::{BufRead, Write};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use twoport_core::{ConfigError, ReadError, Source};

use crate::lines::Position;

/// Stands for each byte that the encoding has no character for. It is not UTF-8, so its row is
/// rejected, where the usual replacement character would pass for text.
const UNDECODABLE: u8 = 0xff;

/// Takes the names of the WHATWG Encoding Standard, also as Python spells them.
pub(crate) fn by_name(name: &str) -> Result<&'static Encoding, ConfigError> {
    let name = name.trim().to_lowercase().replace('_', "-");
    let spellings = match name.as_str() {
        // The standard reads "ascii" as Windows-1252, which would pass any byte.
        "utf-8-sig" | "ascii" | "us-ascii" => return Ok(UTF_8),
        name => [
            name.to_owned(),
            name.replace('-', ""),
            name.replace("-le", "le").replace("-be", "be"),
            name.replace("utf", "utf-"),
        ],
    };
    spellings
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .ok_or_else(|| {
            ConfigError::new(format!(
                "unknown encoding `{name}`; usual ones are utf-8, utf-16, cp1252 and shift_jis"
            ))
        })
}

pub(crate) struct Text {
    /// UTF-8, apart from bytes that are not text.
    pub source: Source,
    /// After the byte-order mark.
    pub start: Position,
    encoding: &'static Encoding,
    /// An offset in the text and the same place in the file, moved forward on demand.
    mapped: (u64, u64),
}

impl Text {
    pub fn new(source: &Source, named: &'static Encoding) -> Result<Self, ReadError> {
        let mut first = [0; 3];
        let count = source.read_at(&mut first, 0)?;
        let (encoding, mark) = Encoding::for_bom(&first[..count]).unwrap_or((named, 0));
        let (source, offset) = match encoding == UTF_8 {
            true => (source.clone(), mark as u64),
            false => (source.rewritten(|out| decode(source, encoding, out))?, 0),
        };
        Ok(Self {
            source,
            start: Position { offset, line: 1 },
            encoding,
            mapped: (offset, mark as u64),
        })
    }

    pub fn encoding_name(&self) -> &'static str {
        self.encoding.name()
    }

    /// Where in the file the line that starts at `offset` lies. Offsets must come in rising order.
    pub fn offset_in_file(&mut self, offset: u64) -> Result<u64, ReadError> {
        if self.encoding == UTF_8 {
            return Ok(offset);
        }
        while self.mapped.0 < offset {
            let mut piece = vec![0; (offset - self.mapped.0).min(1 << 20) as usize];
            self.source.read_at(&mut piece, self.mapped.0)?;
            for chunk in piece.utf8_chunks() {
                // Any other invalid bytes are a character that the piece's end cut, and are read again.
                let undecodable = usize::from(chunk.invalid() == [UNDECODABLE]);
                self.mapped.0 += (chunk.valid().len() + undecodable) as u64;
                self.mapped.1 += (self.encoded_len(chunk.valid()) + undecodable) as u64;
            }
        }
        Ok(self.mapped.1)
    }

    fn encoded_len(&self, text: &str) -> usize {
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            2 * text.encode_utf16().count()
        } else {
            self.encoding.encode(text).0.len()
        }
    }
}

fn decode(
    source: &Source,
    encoding: &'static Encoding,
    out: &mut dyn Write,
) -> Result<(), ReadError> {
    let (mut decoder, mut cursor) = (encoding.new_decoder_with_bom_removal(), source.cursor());
    let mut decoded = vec![0; 64 << 10];
    loop {
        let input = cursor.fill_buf()?;
        let is_last = input.is_empty();
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(input, &mut decoded, is_last);
        cursor.consume(read);
        out.write_all(&decoded[..written])?;
        match result {
            DecoderResult::Malformed(length, _) => {
                out.write_all(&[UNDECODABLE; 4][..length.into()])?
            }
            DecoderResult::InputEmpty if is_last => return Ok(()),
            DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
        }
    }
}
