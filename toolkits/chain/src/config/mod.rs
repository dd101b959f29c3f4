//! The pipeline file.

mod groups;
mod input;
mod name;
mod output;
mod parser;
mod pipeline;

use std::path::Path;

use serde_json::Value;
use twoport_core::ConfigError;

pub(crate) use groups::Groups;
pub(crate) use input::{Input, Order, Place};
pub(crate) use name::numbered;
pub use output::{Encoding, OutputOptions};
pub use parser::Parser;
pub use pipeline::Pipeline;

/// Reads a TOML or JSON file, told apart by its extension. JSON may have trailing commas and comments.
pub fn read_config(path: &Path) -> Result<Value, ConfigError> {
    let parse = || {
        let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
        // Windows editors write byte-order marks, and PowerShell writes UTF-16.
        let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            _ if damaged => Err("this is not UTF-8 text; save it as UTF-8".to_owned()),
            Some(extension) if extension == "toml" => {
                toml::from_str(&text).map_err(|error| error.to_string())
            }
            Some(extension) if extension == "json" => {
                json5::from_str(&text).map_err(|error| error.to_string())
            }
            _ => Err("the name of a configuration must end in .toml or .json".to_owned()),
        }
    };
    parse().map_err(|message| ConfigError::new(message.trim_end()).within(path.display()))
}

fn seconds(key: &str, value: f64, most: f64) -> Result<std::time::Duration, ConfigError> {
    match (0.0..=most).contains(&value) {
        true => Ok(std::time::Duration::from_secs_f64(value)),
        false => Err(ConfigError::new(format!("must be from 0 to {most} seconds")).within(key)),
    }
}

fn pattern(key: &str, text: Option<&str>) -> Result<Option<regex::Regex>, ConfigError> {
    text.map(regex::Regex::new)
        .transpose()
        .map_err(|error| ConfigError::new(error.to_string()).within(key))
}

/// A file's path within its input, and before that its base name: a pattern may be written for either.
fn spellings(within: &str) -> impl Iterator<Item = &str> {
    within.rsplit_once('/').map(|(_, base)| base).into_iter().chain([within])
}
