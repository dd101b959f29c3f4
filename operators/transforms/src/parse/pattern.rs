//! `/pattern/flags`, and its matches in one text.

use regex::{CaptureLocations, Regex, RegexBuilder};
use serde_json::Value;
use twoport_core::ConfigError;

/// A pattern that does not begin with a slash is taken whole, without flags.
pub(crate) fn regex(written: &str) -> Result<Regex, ConfigError> {
    let (pattern, flags) = match written.strip_prefix('/').map(|rest| rest.rsplit_once('/')) {
        Some(Some(parts)) => parts,
        Some(None) => {
            return Err(ConfigError::new(
                "a pattern that begins with a slash must end with one, and then its flags",
            ));
        }
        None => (written, ""),
    };
    if pattern.contains('\u{8}') {
        return Err(ConfigError::new(
            "the pattern has a backspace; for a word's border, write `\\\\b` within double quotes",
        ));
    }
    let mut builder = RegexBuilder::new(pattern);
    for flag in flags.chars() {
        match flag {
            'i' => builder.case_insensitive(true),
            'm' => builder.multi_line(true).crlf(true),
            's' => builder.dot_matches_new_line(true),
            // Only named groups are ever kept, and every match is.
            'x' | 'n' | 'g' => continue,
            _ => {
                return Err(ConfigError::new(format!(
                    "`{flag}` is not a flag; they are i, m, s and x"
                )));
            }
        };
    }
    builder.build().map_err(|error| {
        let message = error.to_string();
        let is_unsupported = message.contains("look-around") || message.contains("backreferences") || pattern.contains("\\k<");
        let hint = if is_unsupported { "\nlookaround and backreferences are left out so that a search takes linear time; use groups and `filter`" } else { "" };
        ConfigError::new(message + hint)
    })
}

pub(super) struct Variable {
    pub column: String,
    regex: Regex,
    /// Each one's column, and its number in the pattern.
    pub groups: Vec<(String, usize)>,
}

impl Variable {
    pub fn new(column: &str, pattern: &Value, may_lack_groups: bool) -> Result<Self, ConfigError> {
        let regex = regex(
            pattern.as_str().ok_or_else(|| ConfigError::new("expected \"/pattern/flags\""))?,
        )?;
        let named = regex
            .capture_names()
            .enumerate()
            .filter_map(|(number, name)| Some((format!("{column}.{}", name?), number)));
        let groups: Vec<_> = named.collect();
        if groups.is_empty() && !may_lack_groups {
            return Err(ConfigError::new(
                "the pattern has no named group, such as (?<amount>\\d+)",
            ));
        }
        Ok(Self { column: column.to_owned(), regex, groups })
    }
}

pub(super) struct Matches<'a> {
    pub variable: &'a Variable,
    locations: CaptureLocations,
    /// Each match's groups, one match after the other.
    found: Vec<Option<&'a str>>,
    count: usize,
}

impl<'a> Matches<'a> {
    pub fn new(variable: &'a Variable) -> Self {
        Self {
            variable,
            locations: variable.regex.capture_locations(),
            found: Vec::new(),
            count: 0,
        }
    }

    /// Gives how many there are. A match of no characters is none.
    #[inline]
    pub fn search(&mut self, text: Option<&'a str>) -> usize {
        let (text, mut at) = (text.unwrap_or_default(), 0);
        self.found.clear();
        self.count = 0;
        while at < text.len()
            && let Some(found) = self.variable.regex.captures_read_at(&mut self.locations, text, at)
        {
            if found.is_empty() {
                at = text.ceil_char_boundary(found.end() + 1);
                continue;
            }
            let group = |&(_, number): &(String, usize)| {
                self.locations.get(number).map(|(start, end)| &text[start..end])
            };
            self.found.extend(self.variable.groups.iter().map(group));
            (at, self.count) = (found.end(), self.count + 1);
        }
        self.count
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Of the match with this `number`; nulls if there is none.
    #[inline]
    pub fn groups(&self, number: usize) -> impl Iterator<Item = Option<&'a str>> {
        let width = self.variable.groups.len();
        (number * width..(number + 1) * width).map(|index| self.found.get(index).copied().flatten())
    }
}
