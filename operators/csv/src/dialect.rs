//! The characters and limits that decide where records and fields end.

use twoport_core::ConfigError;
use twoport_core::framing::check_record_limit;

use crate::CsvOptions;

const LONGEST_SEPARATOR: usize = 8;
/// Positions within a block must fit 32 bits, and a column's text 31.
const LARGEST_RECORD_LIMIT: usize = 256 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Dialect {
    /// Empty if each line is one field.
    pub separator: String,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    escape_only_punctuation: bool,
    comment: Option<String>,
    pub record_limit: usize,
}

/// What it takes to find a cell within its field.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Punctuation {
    pub separator_len: u32,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    /// The separator's first byte, if only punctuation can be escaped.
    escapable: Option<u8>,
}

impl Punctuation {
    /// Whether the byte at `at` is the escape character, and the next is one that it can escape.
    #[inline(always)]
    pub fn escapes_at(self, text: &[u8], at: usize) -> bool {
        let is_punctuation =
            |next: &u8| [self.escapable, self.quote, self.escape].contains(&Some(*next));
        Some(text[at]) == self.escape
            && (self.escapable.is_none() || text.get(at + 1).is_some_and(is_punctuation))
    }

    /// Those of `candidates`, a bit for each byte of `text`, at which it [escapes](Self::escapes_at).
    #[inline(always)]
    pub fn escapes_among(self, mut candidates: u64, text: &[u8]) -> u64 {
        let mut rest = if self.escapable.is_some() { candidates } else { 0 };
        while rest != 0 {
            let at = rest.trailing_zeros();
            candidates ^= u64::from(!self.escapes_at(text, at as usize)) << at;
            rest &= rest - 1;
        }
        candidates
    }
}

impl Dialect {
    #[inline]
    pub fn punctuation(&self) -> Punctuation {
        Punctuation {
            separator_len: self.separator.len() as u32,
            quote: self.quote,
            escape: self.escape,
            escapable: self.separator.bytes().next().filter(|_| self.escape_only_punctuation),
        }
    }

    /// Whether the line at the start of `text` is a comment.
    #[inline]
    pub fn is_comment(&self, text: &[u8]) -> bool {
        self.comment.as_ref().is_some_and(|comment| text.starts_with(comment.as_bytes()))
    }

    /// With a comma where the options name no separator.
    pub fn new(options: &CsvOptions) -> Result<Self, ConfigError> {
        let quote = character("quote", &options.quote)?;
        let escape = character("escape", options.escape.as_deref().unwrap_or_default())?;
        check_record_limit(options.max_record_size, LARGEST_RECORD_LIMIT)?;
        let comment = options.comment.clone().filter(|comment| !comment.is_empty());
        if comment
            .iter()
            .flat_map(|comment| comment.bytes())
            .any(|byte| b"\r\n".contains(&byte) || Some(byte) == quote)
        {
            return Err(ConfigError::new("cannot hold a line break or the quote").within("comment"));
        }
        // A quote that escapes itself is the doubling that always applies.
        let escape = escape.filter(|&escape| Some(escape) != quote);
        let dialect = Self {
            separator: String::new(),
            quote,
            escape,
            escape_only_punctuation: options.escape_only_punctuation,
            comment,
            record_limit: options.max_record_size,
        };
        dialect
            .with_separator(options.separator.as_deref().unwrap_or(","))
            .map_err(|error| error.within("separator"))
    }

    /// Each line is then one field.
    pub fn without_separator(self) -> Self {
        Self { separator: String::new(), ..self }
    }

    pub fn with_separator(&self, separator: &str) -> Result<Self, ConfigError> {
        let separator = if matches!(separator, "tab" | "\\t") { "\t" } else { separator };
        let is_taken = |byte| {
            matches!(byte, b'\n' | b'\r' | 0) || [self.quote, self.escape].contains(&Some(byte))
        };
        let mistake = if separator.len() > 1 && separator.bytes().all(|byte| byte == b' ') {
            "several spaces are no separator; for a tab, write \"\\t\""
        } else if !(1..=LONGEST_SEPARATOR).contains(&separator.len()) {
            "must be 1 to 8 bytes long"
        } else if separator.bytes().any(is_taken) {
            "cannot hold a line break, a NUL, the quote or the escape character"
        } else if separator.len() > 1 && separator.bytes().any(|byte| byte.is_ascii_alphanumeric())
        {
            "must be the characters themselves, such as \";\", or `tab`; not a name or a pattern"
        } else {
            return Ok(Self { separator: separator.to_owned(), ..self.clone() });
        };
        Err(ConfigError::new(mistake))
    }
}

fn character(key: &str, text: &str) -> Result<Option<u8>, ConfigError> {
    match *text.as_bytes() {
        [] => Ok(None),
        [byte] if !matches!(byte, b'\n' | b'\r' | 0) => Ok(Some(byte)),
        _ => Err(ConfigError::new(
            "must be one ASCII character, not a line break, or empty for none",
        )
        .within(key)),
    }
}
