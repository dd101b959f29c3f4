//! A configuration as a file: its keys, and the line that each is on.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Deserialize;
use serde_json::Value;
use toml::de::{DeTable, DeValue};
use twoport_core::{ConfigError, Mistake};

/// TOML or JSON, told apart by its extension. JSON may have trailing commas and comments.
pub(super) struct ConfigFile {
    path: PathBuf,
    text: String,
    is_toml: bool,
    /// What it holds.
    pub keys: Value,
}

/// The keys of a TOML or JSON file.
pub fn read_config(path: &Path) -> Result<Value, ConfigError> {
    ConfigFile::read(path).map(|file| file.keys)
}

/// A date or a time without quotes is the text that it would be with them.
fn spell_times(value: &mut Value) {
    if let Ok(time) = toml::value::Datetime::deserialize(&*value) {
        *value = time.to_string().into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(spell_times),
        Value::Object(keys) => keys.values_mut().for_each(spell_times),
        _ => {}
    }
}

/// Where each key and item begins, by its path: `parsers[0].files`.
type Offsets = HashMap<String, usize>;

impl ConfigFile {
    /// A mistake of syntax is given by its line, which is not shown: it may hold a password.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let mistake = |message: &str| ConfigError::new(message).within(path.display());
        if path.is_dir() {
            return Err(mistake(
                "this is a folder; `twoport init` writes a pipeline for its files",
            ));
        }
        let bytes = std::fs::read(path).map_err(|error| mistake(&error.to_string()))?;
        // Windows editors write byte-order marks, and PowerShell writes UTF-16.
        let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
        let is_toml = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            _ if damaged => return Err(mistake("this is not UTF-8 text; save it as UTF-8")),
            Some(extension) if extension == "toml" => true,
            Some(extension) if extension == "json" => false,
            _ => return Err(mistake("the name of a configuration must end in .toml or .json")),
        };
        let mut file = Self { path: path.into(), text: text.into(), is_toml, keys: Value::Null };
        file.keys = match is_toml {
            true => toml::from_str(&file.text).map_err(|error| file.not_toml(&error))?,
            false => json5::from_str(&file.text).map_err(|error| mistake(&error.to_string()))?,
        };
        spell_times(&mut file.keys);
        match file.json().as_ref().and_then(repeated_key) {
            Some(key) => Err(ConfigError::new(format!("duplicate key `{}`", key.name.as_str()))
                .within(file.at(Some(key.start())))),
            None => Ok(file),
        }
    }

    /// Its tree with the places in it, if it is JSON.
    fn json(&self) -> Option<ast::Value<'_>> {
        let parse =
            || jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default());
        (!self.is_toml).then(parse)?.ok()?.value
    }

    fn not_toml(&self, error: &toml::de::Error) -> ConfigError {
        let offset = error.span().map(|span| span.start);
        let line = offset.and_then(|offset| self.text.lines().nth(self.line_of(offset) - 1));
        let advice = match line.unwrap_or_default() {
            line if line.contains(['“', '”', '‘', '’']) => {
                "; use straight quotes, not curly ones"
            }
            line if line.contains('\\') && error.message().contains("escape") => {
                "; put text with backslashes in 'single quotes'"
            }
            _ => "",
        };
        ConfigError::new(format!("{}{advice}", error.message().trim_end())).within(self.at(offset))
    }

    /// `error`, whose places are keys of this file, with the file and the line before each mistake.
    pub fn locate(&self, error: ConfigError) -> ConfigError {
        let mut offsets = Offsets::new();
        if self.is_toml {
            let table = DeTable::parse_recoverable(&self.text).0.into_inner();
            toml_offsets(&DeValue::Table(table), "", &mut offsets);
        }
        self.json().iter().for_each(|value| json_offsets(value, "", &mut offsets));
        add_names(&self.keys, "", "", &mut offsets);
        error
            .ranked(|mistake| Some(offset_of(mistake, &offsets)))
            .map(|mistake| mistake.places.insert(0, self.at(offset_of(mistake, &offsets))))
    }

    fn line_of(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    fn at(&self, offset: Option<usize>) -> String {
        let line = offset.map(|offset| format!(":{}", self.line_of(offset)));
        format!("{}{}", self.path.display(), line.unwrap_or_default())
    }
}

/// That of the deepest key on the way to `mistake`, or of one below it that the message names first.
fn offset_of(mistake: &Mistake, offsets: &Offsets) -> Option<usize> {
    let places = mistake.places.iter().map(String::as_str);
    let path = places
        .chain(mistake.message.split('`').nth(1))
        .fold(String::new(), |path, key| member(&path, key.split('`').nth(1).unwrap_or(key)));
    let ends = path.match_indices(['.', '[']).map(|(at, _)| at).chain([path.len()]);
    ends.rev().find_map(|end| offsets.get(&path[..end]).copied())
}

/// Messages call a structure or a field by its `name`, so `parsers[0].call.imsi` leads to it too.
fn add_names(table: &Value, path: &str, named: &str, offsets: &mut Offsets) {
    for (key, value) in table.as_object().into_iter().flatten() {
        let own = member(path, key);
        add_alias(&own, member(named, key), offsets);
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            let (own, by_name) =
                (format!("{own}[{index}]"), item["name"].as_str().map(|name| member(named, name)));
            let named = by_name.unwrap_or_else(|| own.clone());
            add_alias(&own, named.clone(), offsets);
            add_names(item, &own, &named, offsets);
        }
    }
}

fn add_alias(path: &str, alias: String, offsets: &mut Offsets) {
    if let Some(&offset) = offsets.get(path) {
        offsets.entry(alias).or_insert(offset);
    }
}

fn member(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

fn toml_offsets(value: &DeValue, path: &str, offsets: &mut Offsets) {
    let keys = value.as_table().into_iter().flatten();
    let keys = keys.map(|(key, value)| (member(path, key.get_ref()), key.span(), value));
    let items = value.as_array().into_iter().flat_map(|items| items.iter()).enumerate();
    let items = items.map(|(index, item)| (format!("{path}[{index}]"), item.span(), item));
    for (path, span, value) in keys.chain(items) {
        toml_offsets(value.get_ref(), &path, offsets);
        offsets.insert(path, span.start);
    }
}

fn json_offsets(value: &ast::Value, path: &str, offsets: &mut Offsets) {
    let keys = value.as_object().into_iter().flat_map(|object| &object.properties);
    let keys = keys.map(|key| (member(path, key.name.as_str()), key.start(), &key.value));
    let items = value.as_array().into_iter().flat_map(|array| &array.elements).enumerate();
    let items = items.map(|(index, item)| (format!("{path}[{index}]"), item.start(), item));
    for (path, start, value) in keys.chain(items) {
        json_offsets(value, &path, offsets);
        offsets.insert(path, start);
    }
}

/// The first key that its object already has, and that would silently take the other's place.
fn repeated_key<'a>(value: &'a ast::Value<'a>) -> Option<&'a ast::ObjectProp<'a>> {
    let mut seen = HashSet::new();
    match value {
        ast::Value::Array(array) => array.elements.iter().find_map(repeated_key),
        ast::Value::Object(object) => object.properties.iter().find_map(|key| {
            if seen.insert(key.name.as_str()) { repeated_key(&key.value) } else { Some(key) }
        }),
        _ => None,
    }
}
