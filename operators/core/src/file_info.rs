//! What arrives on the input port.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::{Serialize, Serializer};

/// Whatever the sender of a file wants forwarded with its tuples.
pub type Attributes = serde_json::Map<String, serde_json::Value>;

/// A file to read. The operator fills in `size` and `modified` when it opens the file.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct FileInfo {
    /// Where the file is.
    #[serde(serialize_with = "spelt")]
    pub path: PathBuf,
    /// What messages call it: its base name or, in a pipeline, its path within its input.
    pub name: String,
    /// Its length in bytes when it was opened.
    pub size: u64,
    /// Its modification time when it was opened.
    pub modified: Option<DateTime<Utc>>,
    /// Forwarded unchanged to both output ports.
    pub attributes: Attributes,
}

impl FileInfo {
    /// The file at `path`, which is not touched yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = Self::spelt(path.file_name().map_or(&path, Path::new));
        Self { path, name, ..Self::default() }
    }

    /// `path` as messages have it. A byte that is not UTF-8 is written as in `\xe9`, so that names stay apart.
    pub fn spelt(path: &Path) -> String {
        let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
        chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
    }

    /// Takes `size` and `modified` from the file system's answer.
    pub fn with_metadata(self, metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok().map(DateTime::from),
            ..self
        }
    }
}

fn spelt<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&FileInfo::spelt(path))
}
