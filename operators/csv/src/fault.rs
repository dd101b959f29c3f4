//! The ways in which a row can be bad.

use twoport_core::Invalid;
use twoport_table::Misfit;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fault {
    FieldCount { found: usize, expected: usize },
    UnclosedQuote,
    StrayQuote,
    DanglingEscape,
    TooLarge { length: u64, limit: usize },
    NotText,
    Type(Misfit),
}

impl Fault {
    /// `encoding` is the name of the file's.
    pub fn invalid(self, raw: &[u8], encoding: &str) -> Invalid {
        let invalid = |code, message: &str| Invalid::new(code, message, raw);
        match self {
            Self::FieldCount { found, expected } => {
                let fields = if found == 1 { "field" } else { "fields" };
                invalid("field_count", &format!("{found} {fields}, the header has {expected}"))
            }
            Self::UnclosedQuote => {
                invalid("unclosed_quote", "a quote opens on this line and does not close")
            }
            Self::StrayQuote => invalid(
                "stray_quote",
                "text follows a closing quote; a quote within quotes must be doubled, or follow the `escape` character",
            ),
            Self::DanglingEscape => {
                invalid("dangling_escape", "the file ends with an escape character")
            }
            Self::TooLarge { length, limit } => Invalid {
                raw_length: Some(length),
                ..invalid(
                    "too_large",
                    &format!("a line of {length} bytes; `max_record_size` is {limit}"),
                )
            },
            Self::NotText if raw.contains(&0) => invalid(
                "encoding",
                "a NUL byte; the file is damaged here, or is UTF-16 and needs `file_encoding`",
            ),
            Self::NotText => invalid(
                "encoding",
                &format!(
                    "bytes that are not {encoding} text; if the file has another encoding, set `file_encoding`"
                ),
            ),
            Self::Type(misfit) => invalid("type", &misfit.message).in_column(misfit.column),
        }
    }
}
