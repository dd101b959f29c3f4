//! The messages of a pipeline's input port.

use std::path::Path;

use serde::{Deserialize, Serialize};
use twoport_core::{Attributes, ConfigError};

use crate::Pipeline;
use crate::config::{Place, numbered};
use crate::delivery::{Sight, Stamp};

/// Says that there is a file to read. Other programs need only `path` and `attributes`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Announcement {
    /// Absolute, or relative to the pipeline file.
    pub path: String,
    /// Forwarded to the file's tuples.
    #[serde(default, skip_serializing_if = "Attributes::is_empty")]
    pub attributes: Attributes,
    /// The name whose progress the file continues. It picks the lane, and is checked there.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub home: String,
    /// A scanner found the file. Scanners repeat themselves, so nothing new gets no answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) scanned: bool,
    /// The file was seen to stay like this for long enough.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) settled: Option<Stamp>,
    /// Send the whole file again, once for each value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) replay: Option<String>,
}

impl Announcement {
    /// The most bytes that one may have. Its attributes are repeated in every record.
    pub const LIMIT: usize = 16 << 10;

    /// Asks for `file` to be sent again. It is in an input, or in an input's archive or failed folder.
    pub fn replay(pipeline: &Pipeline, file: &Path) -> Result<Self, ConfigError> {
        let mistake = |message: &str| ConfigError::new(message).within(file.display());
        let absolute = std::path::absolute(file).map_err(|error| mistake(&error.to_string()))?;
        // As the shell means it or, failing that, as the pipeline or the messages spell it.
        let in_inputs =
            pipeline.inputs.iter().map(|input| pipeline.place_of(&input.root.join(file), true));
        let spellings = [
            pipeline.place_of(&absolute, true),
            file.to_str().and_then(|path| pipeline.place(path, true)),
        ];
        let mut candidates = spellings.into_iter().chain(in_inputs).flatten().map(whereabouts);
        let place = match candidates.find(|found| !found.is_empty()).as_deref() {
            Some([place]) => place.clone(),
            Some(_) => {
                return Err(mistake(
                    "several files of this name were moved away; give the path of the one you mean",
                ));
            }
            None => {
                return Err(mistake(
                    "there is no such file in the pipeline's inputs or their archives",
                ));
            }
        };
        let replay = Some(format!("{:032x}", fastrand::u128(..)));
        Ok(Self { path: place.portable_path(), home: place.name, replay, ..Self::default() })
    }

    /// The message's bytes.
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("an announcement has a JSON form")
    }

    pub(crate) fn from_json(message: &[u8]) -> Result<Self, String> {
        if message.len() > Self::LIMIT {
            return Err(format!("it has {} bytes; the limit is {}", message.len(), Self::LIMIT));
        } else if !message.trim_ascii_start().starts_with(b"{") {
            return Err("it is not a JSON object".into());
        }
        serde_json::from_slice(message).map_err(|error| error.to_string())
    }
}

/// The file at `place` or, if there is none, each that may have been moved away from there.
fn whereabouts(place: Place) -> Vec<Place> {
    if place.path.is_file() || matches!(Sight::of(&place), Ok(Sight::Stored(_))) {
        return vec![place];
    }
    let is_numbered = |path: &Path, first: &Path| {
        let stem =
            path.file_stem().map(Path::new).filter(|_| first.extension().is_some()).unwrap_or(path);
        let number = stem.extension().and_then(|number| number.to_str()?.parse().ok());
        number.is_some_and(|number| path == numbered(first, number))
    };
    let moved =
        place.input.destinations().map(|folder| folder.join(&place.within)).flat_map(|first| {
            let neighbours = first
                .parent()
                .and_then(|folder| folder.read_dir().ok())
                .into_iter()
                .flatten()
                .flatten();
            neighbours
                .map(|entry| entry.path())
                .filter(move |path| *path == first || is_numbered(path, &first))
        });
    moved.map(|path| Place { path, ..place.clone() }).collect()
}
