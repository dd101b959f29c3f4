//! The characters and limits that decide where records and fields end.

use twoport_core::ConfigError;

use crate::CsvOptions;

const LONGEST_SEPARATOR: usize = 8;
/// Positions within a block must fit 32 bits, and a column's text 31.
const LARGEST_RECORD_LIMIT: usize = 256 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Dialect {
    pub separator: String,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    comment: Option<String>,
    pub record_limit: usize,
}

/// What it takes to find a cell within its field.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Punctuation {
    pub separator_len: u32,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
}

impl Dialect {
    #[inline]
    pub fn punctuation(&self) -> Punctuation {
        Punctuation {
            separator_len: self.separator.len() as u32,
            quote: self.quote,
            escape: self.escape,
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
        if !(1..=LARGEST_RECORD_LIMIT).contains(&options.max_record_size) {
            let message = format!("must be from 1 to {LARGEST_RECORD_LIMIT} bytes");
            return Err(ConfigError::new(message).within("max_record_size"));
        }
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
            comment,
            record_limit: options.max_record_size,
        };
        dialect
            .with_separator(options.separator.as_deref().unwrap_or(","))
            .map_err(|error| error.within("separator"))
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
