//! What the first bytes of a file say of all of it.

use serde_json::{Value, json};
use twoport_charset::Charset;
use twoport_core::framing::{Frames, Window};
use twoport_core::{ReadError, Source};

use crate::frames::{Frame, Framer};
use crate::layout::Layout;

const SAMPLE: usize = 64 << 10;

pub(crate) struct Start {
    /// The bytes of its byte-order mark.
    pub(super) mark: u64,
    /// Its lines are not all just as long as a structure: an editor has trimmed or padded them.
    pub(super) is_ragged: bool,
}

impl Start {
    pub fn of(layout: &Layout, source: &Source) -> Result<Self, ReadError> {
        let (body, mut window) = (layout.framing.body(source.len())?, Window::new(source, SAMPLE));
        let sample = window.at(body.start, 1)?;
        let (sample, framer) =
            (&sample[..sample.len().min((body.end - body.start) as usize)], Framer::new(layout));
        let mark = match Charset::by_mark(sample).filter(|_| layout.is_text) {
            Some((found, _)) if found != layout.encoding.charset => {
                let message = format!(
                    "the file is marked as {}, and the layout is in {}; save it as that, or set `text_encoding`",
                    found.name(),
                    layout.encoding.name()
                );
                return Err(ReadError::file("encoding", message));
            }
            found => found.map_or(0, |(_, mark)| mark),
        };
        if is_blocked(layout, &framer, sample) {
            return Err(ReadError::file(
                "framing",
                "the file begins with a block descriptor word; transfer it with its record descriptor words only",
            ));
        }
        let earlier =
            source.earlier.as_ref().and_then(|earlier| earlier.detected["raggedLines"].as_bool());
        let is_ragged = layout.frames == Frames::Lines
            && earlier.unwrap_or_else(|| is_ragged(layout, &framer, sample));
        Ok(Self { mark: mark as u64, is_ragged })
    }

    /// What has to hold when the file is read again, having grown.
    pub fn detected(&self, layout: &Layout) -> Option<Value> {
        (layout.frames == Frames::Lines).then(|| json!({"raggedLines": self.is_ragged}))
    }
}

/// The records in the whole frames that `bytes` begin with, and the bytes after them.
fn records<'b>(framer: &Framer, mut bytes: &'b [u8]) -> (Vec<&'b [u8]>, &'b [u8]) {
    let mut records = Vec::new();
    loop {
        let len = match framer.frame(bytes, false) {
            Frame::Whole { record, len } => {
                records.push(&bytes[record]);
                len
            }
            Frame::Blank(len) => len,
            _ => return (records, bytes),
        };
        bytes = &bytes[len..];
    }
}

/// Whether the first record is itself several records with their descriptor words, and nothing else.
fn is_blocked(layout: &Layout, framer: &Framer, sample: &[u8]) -> bool {
    match (layout.frames, framer.frame(sample, false)) {
        (Frames::Length(field), Frame::Whole { record, .. }) if field.is_descriptor_word() => {
            matches!(records(framer, &sample[record]), (inner, []) if inner.len() > 1 && inner.iter().all(|each| !each.is_empty()))
        }
        _ => false,
    }
}

fn is_ragged(layout: &Layout, framer: &Framer, sample: &[u8]) -> bool {
    let (lines, _) = records(framer, sample);
    let is_exact = |len: usize| {
        layout.structures.iter().any(|structure| structure.size.is_none_or(|size| size == len))
    };
    let characters = |line: &[u8]| String::from_utf8_lossy(line).chars().count();
    !(lines.iter().all(|line| is_exact(line.len()))
        || lines.iter().all(|line| is_exact(characters(line))))
}
