//! How a program reports a bad record.

use serde::Deserialize;
use twoport_core::Invalid;

/// The key of a line, or the column of a batch, that holds the report.
pub(crate) const INVALID: &str = "_invalid";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Report {
    code: Option<String>,
    message: String,
    #[serde(default)]
    raw: String,
    line: Option<u64>,
    offset: Option<u64>,
    column: Option<String>,
}

pub(crate) fn parse(json: &str) -> Result<Invalid, String> {
    let Report { code, message, raw, line, offset, column } =
        serde_json::from_str(json).map_err(|error| format!("`{INVALID}`: {error}"))?;
    // The tuple has to fit a message, whatever the program says.
    let cut = |text: String| format!("{text:.1000}");
    let invalid = Invalid::new("invalid", cut(message), raw.as_bytes());
    Ok(Invalid {
        code: code.map_or(invalid.code.clone(), |code| cut(code).into()),
        line,
        offset,
        column: column.map(cut),
        ..invalid
    })
}
