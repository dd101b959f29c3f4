//! From a configuration's values to typed options, with errors that name the key.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::{Path, Segment};

use crate::{ConfigError, Mistakes};

const MOST_MISTAKES: usize = 100;
/// What other programs call an option, and what it is called here.
const OTHER_NAMES: [(&str, &str); 4] = [
    ("delimiter", "separator"),
    ("encoding", "file_encoding"),
    ("encoding", "text_encoding"),
    ("na_values", "null_values"),
];

/// Deserialises `value`. An unknown key or word is answered with the nearest known one.
pub fn parse_options<T: DeserializeOwned>(value: Value) -> Result<T, ConfigError> {
    let mut mistakes = Mistakes::default();
    let options = mistakes.parse(value);
    mistakes.or(options)
}

/// The JSON Schema of the options `T`, from their types and their documentation.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

impl Mistakes {
    /// Deserialises `value`, and keeps all that is wrong with it. Serde stops at the first mistake, so
    /// that is mended or taken out, and it is asked again. There are options to check further unless
    /// something has been lost that they should have had.
    pub fn parse<T: DeserializeOwned>(&mut self, value: Value) -> Option<T> {
        let (options, is_whole) = self.parse_rest(value)?;
        is_whole.then_some(options)
    }

    /// The same, but also gives options in which defaults stand in for wrong values, and whether none do.
    pub fn parse_rest<T: DeserializeOwned>(&mut self, mut value: Value) -> Option<(T, bool)> {
        let (mut is_whole, mut removed) = (true, Vec::new());
        // For each item that was taken out, its list: the later ones have moved up.
        let mut shortened: Vec<String> = Vec::new();
        for _ in 0..MOST_MISTAKES {
            let error = match serde_path_to_error::deserialize(value.clone()) {
                Ok(options) => return Some((options, is_whole)),
                Err(error) => error,
            };
            let (message, meant) = reword(error.inner().to_string());
            let path = error.path();
            let (place, segments) = (spelled(path, &shortened), path.iter().collect::<Vec<_>>());
            if !removed.iter().any(|key| message == format!("missing key `{key}`")) {
                let mistake = ConfigError::new(&message);
                self.add(if segments.is_empty() { mistake } else { mistake.within(&place) });
            }
            let (last, parents) = segments.split_last()?;
            let parent = parents.iter().try_fold(&mut value, |value, segment| match segment {
                Segment::Seq { index } => value.get_mut(index),
                Segment::Map { key } => value.get_mut(key),
                _ => None,
            });
            match (parent?, last) {
                (Value::Object(keys), Segment::Map { key }) => {
                    let wrong = keys.shift_remove(key)?;
                    if !message.starts_with(&format!("unknown key `{key}`")) {
                        removed.push(key.clone());
                        is_whole = false;
                    } else if let Some(meant) = meant.filter(|meant| !removed.contains(meant)) {
                        keys.entry(meant).or_insert(wrong);
                    }
                }
                (Value::Array(items), Segment::Seq { index }) if *index < items.len() => {
                    items.remove(*index);
                    shortened.extend(place.rsplit_once('[').map(|(list, _)| list.to_owned()));
                    is_whole = false;
                }
                _ => return None,
            }
        }
        None
    }
}

/// `path` as it was before the lists in `shortened` each lost an earlier item.
fn spelled(path: &Path, shortened: &[String]) -> String {
    path.iter().fold(String::new(), |place, segment| match segment {
        Segment::Seq { index } => {
            let moved = shortened.iter().filter(|&list| *list == place).count();
            format!("{place}[{}]", index + moved)
        }
        key if place.is_empty() => key.to_string(),
        key => format!("{place}.{key}"),
    })
}

/// With the word that was meant. Serde gives the known ones only inside its message, between backticks.
fn reword(message: String) -> (String, Option<String>) {
    // What was given in place of a table may hold its secrets.
    if message.starts_with("invalid type")
        && (message.ends_with("a map") || message.contains("expected struct "))
    {
        return ("expected a table of keys".into(), None);
    }
    let message = message.replacen("unknown field", "unknown key", 1);
    let message = message.replacen("unknown variant", "unknown value", 1);
    let message = message.replacen("missing field", "missing key", 1);
    let message = message.replacen("a nonzero usize", "a whole number above 0", 1);
    let message = message.replacen("expected a sequence", "expected a list, in [ ]", 1);
    let suggestion = message.split_once(", expected ").and_then(|(unknown, known)| {
        let given = unknown.strip_prefix("unknown")?.split('`').nth(1)?;
        let known = known.split('`').skip(1).step_by(2);
        let own = known.clone().find(|&name| OTHER_NAMES.contains(&(given, name)));
        let meant = own.or_else(|| nearest(given, known))?;
        Some((format!("{unknown}; did you mean `{meant}`?"), Some(meant.to_owned())))
    });
    suggestion.unwrap_or((message, None))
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

/// The end of a message that offers the [`nearest`] of `known`, or nothing.
pub fn did_you_mean<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(given, known).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}

/// Parses options and has `configure` check them, which a misspelt key does not prevent.
pub(crate) fn configured<O: DeserializeOwned, T>(
    value: Value,
    configure: impl FnOnce(O) -> Result<T, ConfigError>,
) -> Result<T, ConfigError> {
    let mut mistakes = Mistakes::default();
    let built = mistakes.parse(value).and_then(|options| mistakes.note(configure(options)));
    mistakes.or(built)
}
