//! Messages in one buffer.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Messages with a line break after each. If they are JSON, the whole is JSON Lines.
#[derive(Debug, Clone, Default)]
pub struct Lines {
    pub(crate) bytes: Vec<u8>,
    /// One past each line's break.
    ends: Vec<usize>,
}

impl Lines {
    /// One line that holds `message`.
    ///
    /// # Panics
    ///
    /// If `message` has no JSON form, as a map whose keys are not text has none.
    pub fn of(message: &impl Serialize) -> Self {
        let mut lines = Self::default();
        serde_json::to_writer(&mut lines.bytes, message).expect("messages have a JSON form");
        lines.end_line();
        lines
    }

    /// No lines, and room for `bytes` of them.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ends: Vec::new() }
    }

    /// All the lines, each with its line break.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The number of lines.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no lines.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Each line without its break.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, end)| &self.bytes[start..end - 1])
    }

    /// Each line's JSON as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<Vec<T>> {
        self.iter().map(serde_json::from_slice).collect()
    }

    /// The length of the longest line, without its break.
    pub fn longest(&self) -> usize {
        self.iter().map(<[u8]>::len).max().unwrap_or(0)
    }

    /// Appends `line`, and a break.
    pub fn push(&mut self, line: &[u8]) {
        self.bytes.extend_from_slice(line);
        self.end_line();
    }

    #[inline]
    pub(crate) fn end_line(&mut self) {
        self.bytes.push(b'\n');
        self.ends.push(self.bytes.len());
    }
}

impl<'a> FromIterator<&'a [u8]> for Lines {
    fn from_iter<I: IntoIterator<Item = &'a [u8]>>(messages: I) -> Self {
        let mut lines = Self::default();
        messages.into_iter().for_each(|message| lines.push(message));
        lines
    }
}
