//! The ways in which a row can be bad, or no record at all.

use twoport_core::Invalid;
use twoport_table::Misfit;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fault {
    FieldCount {
        found: usize,
        expected: usize,
        kind: Option<String>,
    },
    UnknownKind {
        column: usize,
    },
    /// A row of the kind with this number.
    NotEmitted(usize),
    Comment,
    /// The header again.
    Header,
    /// A row that would be whole if its escaped separator were none.
    EscapedSeparator,
    UnclosedQuote,
    StrayQuote,
    DanglingEscape,
    TooLarge {
        length: u64,
        limit: usize,
    },
    NotText,
    /// With the bytes of its cell within the row.
    Type(Misfit, Option<[usize; 2]>),
}

impl Fault {
    /// Whether the row is left out as the options ask, and so is no invalid record.
    pub fn is_wanted(&self) -> bool {
        matches!(self, Self::NotEmitted(_) | Self::Comment | Self::Header)
    }

    /// `encoding` is the name of the file's.
    pub fn invalid(self, raw: &[u8], encoding: &str) -> Invalid {
        let invalid = |code, message: &str| Invalid::new(code, message, raw);
        match self {
            Self::NotEmitted(_) | Self::Comment | Self::Header => {
                unreachable!("such a row is not invalid")
            }
            Self::UnknownKind { column } => invalid(
                "unknown_kind",
                &format!("field {column} holds no value that `kinds` lists"),
            ),
            Self::FieldCount { found, expected, kind } => {
                let owner = kind.map_or("the header".into(), |kind| format!("the kind `{kind}`"));
                let fields = if found == 1 { "field" } else { "fields" };
                let hint = if expected == 1 {
                    "; if the file has one column, set `separator` to a character that it lacks"
                } else {
                    ""
                };
                invalid("field_count", &format!("{found} {fields}, {owner} has {expected}{hint}"))
            }
            Self::EscapedSeparator => invalid(
                "field_count",
                "the row is short, and has the escape character before a separator; where that ends a cell, as in a folder's path, double it",
            ),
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
            Self::Type(misfit, cell) => {
                Invalid { cell, ..invalid("type", &misfit.message).in_column(misfit.column) }
            }
        }
    }
}
