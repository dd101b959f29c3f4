//! The pipeline's `[output]`.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use twoport_encode::Format;
use twoport_transforms::Names;

/// Where tuples go: to Kafka if there are `brokers`, and otherwise to the folder `dir`.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutputOptions {
    /// The output folder, relative to the pipeline file.
    pub dir: PathBuf,
    /// The format of the folder's records.
    pub(crate) format: FolderFormat,
    /// Kafka's bootstrap servers, such as `localhost:9092`.
    pub brokers: Option<String>,
    /// The encoding of Kafka's records.
    pub encoding: Encoding,
    /// The columns that make a record's Kafka key, unless its parser or branch has its own.
    pub key: Names,
    /// How many partitions the topics get, if they have to be created.
    pub partitions: NonZeroU16,
    /// Their replication factor. By default, the broker's.
    pub replication: Option<NonZeroU16>,
    /// Further settings for every librdkafka client.
    pub kafka: BTreeMap<String, Value>,
    /// The most seconds between a tuple and its commit, up to 10.
    pub commit_interval: f64,
}

impl Default for OutputOptions {
    fn default() -> Self {
        Self {
            dir: "out".into(),
            format: FolderFormat::Jsonl,
            brokers: None,
            encoding: Encoding::Json,
            key: Names::default(),
            partitions: NonZeroU16::new(6).expect("6 is not 0"),
            replication: None,
            kafka: BTreeMap::new(),
            commit_interval: 1.0,
        }
    }
}

/// A value of `encoding`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// One JSON object a message.
    Json,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FolderFormat {
    Jsonl,
    Csv,
    Arrow,
    Parquet,
}

impl FolderFormat {
    pub fn table(self) -> Option<Format> {
        match self {
            Self::Jsonl => None,
            Self::Csv => Some(Format::Csv),
            Self::Arrow => Some(Format::Arrow),
            Self::Parquet => Some(Format::Parquet),
        }
    }
}
