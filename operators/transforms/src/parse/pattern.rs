//! `/pattern/flags`.

use regex::Regex;
use regex_automata::MatchKind;
use regex_automata::meta::{self, Cache};
use regex_automata::util::pool::Pool;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::syntax;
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
    let mut whole = String::new();
    for flag in flags.chars() {
        whole += match flag {
            'i' => "(?i)",
            'm' => "(?mR)",
            's' => "(?s)",
            // Only named groups are ever kept, and every match is.
            'x' | 'n' | 'g' => continue,
            _ => {
                return Err(ConfigError::new(format!(
                    "`{flag}` is not a flag; they are i, m, s and x"
                )));
            }
        };
    }
    // To the regex crate these are borders of words. In other dialects they are the brackets themselves.
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match characters.next_if(|_| character == '\\') {
            Some(bracket @ ('<' | '>')) => whole.push(bracket),
            escaped => whole.extend([character].into_iter().chain(escaped)),
        }
    }
    Regex::new(&whole).map_err(|error| {
        let message = error.to_string();
        let is_unsupported = message.contains("look-around") || message.contains("backreferences") || pattern.contains("\\k<");
        let hint = if is_unsupported { "\nlookaround and backreferences are left out so that a search takes linear time; use groups and `filter`" } else { "" };
        ConfigError::new(message + hint)
    })
}

type NewCache = Box<dyn Fn() -> Cache + Send + Sync>;

/// A column and its pattern, on the regex crate's engine, which can be told where a match begins.
pub(super) struct Variable {
    pub column: String,
    pub regex: meta::Regex,
    pub caches: Pool<Cache, NewCache>,
    /// What every match begins with one of, if that is quick to look for.
    pub literals: Option<Prefilter>,
    /// Each one's column, and its number in the pattern.
    pub groups: Vec<(String, usize)>,
}

impl Variable {
    pub fn new(column: &str, pattern: &Value, may_lack_groups: bool) -> Result<Self, ConfigError> {
        let checked = regex(
            pattern.as_str().ok_or_else(|| ConfigError::new("expected \"/pattern/flags\""))?,
        )?;
        let named = checked
            .capture_names()
            .enumerate()
            .filter_map(|(number, name)| Some((format!("{column}.{}", name?), number)));
        let groups: Vec<_> = named.collect();
        if groups.is_empty() && !may_lack_groups {
            return Err(ConfigError::new(
                "the pattern has no named group, such as (?<amount>\\d+)",
            ));
        }
        let tree =
            syntax::parse(checked.as_str()).map_err(|error| ConfigError::new(error.to_string()))?;
        let regex = meta::Builder::new()
            .build_from_hir(&tree)
            .map_err(|error| ConfigError::new(error.to_string()))?;
        let is_anchored = tree.properties().look_set_prefix().contains_anchor_haystack();
        let literals = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &tree)
            .filter(|literals| literals.is_fast() && !is_anchored);
        let (column, owner) = (column.to_owned(), regex.clone());
        Ok(Self {
            column,
            regex,
            caches: Pool::new(Box::new(move || owner.create_cache())),
            literals,
            groups,
        })
    }
}
