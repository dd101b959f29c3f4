//! From a configuration's values to typed options, with errors that name the key.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ConfigError;

/// Deserialises `value`. An unknown key or word is answered with the nearest known one.
pub fn parse_options<T: DeserializeOwned>(value: Value) -> Result<T, ConfigError> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let mistake = ConfigError::new(reword(error.inner().to_string()));
        if error.path().iter().len() == 0 { mistake } else { mistake.within(error.path()) }
    })
}

/// Serde gives the known names only inside its message, between backticks.
fn reword(message: String) -> String {
    let message = message.replacen("unknown field", "unknown key", 1);
    let message = message.replacen("unknown variant", "unknown value", 1);
    let message = message.replacen("missing field", "missing key", 1);
    let Some((unknown, known)) =
        message.split_once(", expected ").filter(|_| message.starts_with("unknown"))
    else {
        return message;
    };
    let given = unknown.split('`').nth(1).unwrap_or_default();
    match nearest(given, known.split('`').skip(1).step_by(2)) {
        Some(meant) => format!("{unknown}; did you mean `{meant}`?"),
        None => message,
    }
}

/// The one of `known` that `given` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&given, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
