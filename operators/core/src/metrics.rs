//! What leaves on the second output port.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Failure, Origin, ReadError, Report};

/// How a pass over a file ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Read to its end, with or without invalid records.
    Done,
    /// Not read to its end; the counts say what was emitted before that.
    Failed,
    /// Left unread on purpose.
    Skipped,
    /// Holds nothing that was not sent before.
    Duplicate,
}

/// Counts for a whole file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Records that were read.
    pub parsed: u64,
    /// Records that were not.
    pub invalid: u64,
    /// Records that a consumer will find.
    pub emitted: u64,
    /// Rows with nothing in them, which are not records.
    pub blank: u64,
}

/// The one tuple that closes a file.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Metrics {
    /// The file and the chain.
    #[serde(flatten)]
    pub origin: Arc<Origin>,
    /// How it ended.
    pub status: Status,
    /// What was in it.
    #[serde(flatten)]
    pub counts: Counts,
    /// How long the pass took, waits for a slow consumer included.
    pub seconds: f64,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// What the reader found out by itself, such as the separator and the types.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detected: Option<Value>,
    /// Counts and facts that only the file's format has.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub details: Map<String, Value>,
    /// What else a person should know about the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<String>,
}

impl Metrics {
    /// The tuple for a pass that gave `report` and ended with `result`.
    pub fn new(
        origin: Arc<Origin>,
        report: Report,
        result: Result<(), ReadError>,
        took: Duration,
    ) -> Self {
        let Report { counts, detected, details, messages, skipped } = report;
        let error = result.err().map(ReadError::into_failure);
        let status = match error {
            Some(_) => Status::Failed,
            None if skipped => Status::Skipped,
            None => Status::Done,
        };
        let seconds = took.as_micros() as f64 / 1e6;
        Self { origin, status, counts, seconds, error, detected, details, messages }
    }
}
