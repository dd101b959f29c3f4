//! Where each of a pipeline's files stands, by its inputs and its committed progress.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use twoport_core::{Counts, Failure, Mistakes, ReadError, Report};

use crate::delivery::{Stage, Stamp};
use crate::listing::{Listed, list};
use crate::{Delivery, Ledger, Pipeline};

/// How far a file has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It is new, or has changed since it was read.
    Waiting,
    /// Part of it is committed. A chain has it, or was interrupted, or is following it.
    Reading,
    /// It was read to its end.
    Done,
    /// It was not.
    Failed,
    /// No parser takes it, or its reader passed over it.
    Skipped,
}

/// One file, in its latest generation.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileStatus {
    /// Its input's name, and its path within that.
    pub file: String,
    /// Once something of it is committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_id: Option<String>,
    /// How far it has come.
    pub status: State,
    /// Its length in bytes.
    pub size: u64,
    /// Its modification time, which is seconds since 1970 in JSON.
    #[serde(serialize_with = "seconds")]
    pub modified: Option<SystemTime>,
    /// What is committed.
    #[serde(flatten)]
    pub counts: Counts,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

fn seconds<S: serde::Serializer>(time: &Option<SystemTime>, out: S) -> Result<S::Ok, S::Error> {
    let since = time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    since.map(|since| since.as_secs()).serialize(out)
}

impl FileStatus {
    fn new(name: &str, stamp: Option<Stamp>, delivery: Option<&Delivery>) -> Self {
        let mut report = Report::default();
        delivery.iter().for_each(|delivery| delivery.count_into(&mut report));
        let since = stamp.and_then(|stamp| u64::try_from(stamp.modified).ok());
        Self {
            file: name.replace('\0', "\\x"),
            file_id: delivery.map(Delivery::file_id),
            status: match delivery.map(|delivery| delivery.stage) {
                None => State::Waiting,
                Some(Stage::Reading | Stage::Following) => State::Reading,
                Some(Stage::Done) => State::Done,
                Some(Stage::Failed) => State::Failed,
                Some(Stage::Skipped | Stage::Unwanted) => State::Skipped,
            },
            size: stamp.map_or(0, |stamp| stamp.size),
            modified: since.map(|nanos| SystemTime::UNIX_EPOCH + Duration::from_nanos(nanos)),
            counts: report.counts,
            error: delivery.and_then(|delivery| delivery.error.as_deref().cloned()),
        }
    }
}

impl Pipeline {
    /// The files that a pipeline could read in `folder`, by their paths within it, sorted.
    pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, ReadError> {
        let pipeline = Self::builder("").input(folder).assemble(&mut Mistakes::default());
        let mut names = Vec::new();
        list(&pipeline, &pipeline.inputs[0], &|| false, |listed| {
            if let Listed::File(place, _) = listed
                && let Ok(target) = place.path.canonicalize()
                && target.is_file()
                && target.starts_with(&place.input.root)
            {
                names.push(place.within);
            }
        })?;
        names.sort_unstable();
        Ok(names)
    }

    /// Every file that is in an input or in `ledger`, by name. It opens no file.
    pub fn status(&self, ledger: &Ledger) -> Result<Vec<FileStatus>, ReadError> {
        let mut deliveries = ledger.all();
        deliveries.sort_by_key(|each| (each.stamp.map(|stamp| stamp.changed), each.generation));
        let known =
            deliveries.iter().map(|each| FileStatus::new(each.name(), each.stamp, Some(each)));
        let mut files: BTreeMap<_, _> = known.map(|file| (file.file.clone(), file)).collect();
        for input in self.inputs.iter().filter(|input| input.scan) {
            list(self, input, &|| false, |listed| {
                let Listed::File(place, sight) = listed else { return };
                let (before, stamp) = (ledger.find(self, &place, Some(&sight)), sight.stamp());
                let home = before.as_ref().map_or(&place.name, |before| &before.home);
                let has_parser = self.parser_for(&place, home).is_some();
                let is_waiting = before.as_ref().is_none_or(|before| {
                    before.is_closed() && !before.is_closed_for(&place.name, stamp, has_parser)
                });
                if is_waiting && place.passes_filter() {
                    let file = FileStatus::new(&place.name, Some(stamp), None);
                    files.insert(file.file.clone(), file);
                }
            })?;
        }
        Ok(files.into_values().collect())
    }
}
