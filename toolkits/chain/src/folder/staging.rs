//! The files of the open commit, out of sight until the journal has it.
//!
//! `records/0000000007.jsonl` is staged as `records.0000000007.jsonl`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use twoport_encode::{EncodeError, Format, Lines, TableWriter};

use super::OWN;
use super::disk::{EagerFile, rename_new, sync_folder, trouble};
use crate::{Messages, OutputError, Payload, Port};

const DIGITS: usize = 10;
/// A commit with more schemas than this closes the oldest file early.
const MOST_OPEN_TABLES: usize = 16;

type Out = BufWriter<EagerFile>;

pub(super) struct Staging {
    dir: PathBuf,
    format: Option<Format>,
    commit: u64,
    /// Each by the name of its port or branch.
    json: BTreeMap<String, Out>,
    tables: Vec<(String, TableWriter<Out>)>,
    tables_begun: usize,
}

impl Staging {
    pub fn folder(dir: &Path) -> PathBuf {
        dir.join(OWN).join("staging")
    }

    pub fn new(dir: &Path, format: Option<Format>, commit: u64) -> Self {
        Self {
            dir: dir.to_owned(),
            format,
            commit,
            json: BTreeMap::new(),
            tables: Vec::new(),
            tables_begun: 0,
        }
    }

    pub fn write(&mut self, payload: Payload) -> Result<(), OutputError> {
        let records = Port::Records.name();
        let written = match &payload {
            Payload::Json(port, lines) => self.write_json(port.name(), lines),
            Payload::Records(Messages { branch, values, .. }) => {
                self.write_json(branch.as_deref().unwrap_or(records), values)
            }
            Payload::Batch(branch, batch) => {
                self.write_table(branch.as_deref().unwrap_or(records), batch)
            }
        };
        written.map_err(|error| self.failed(error))
    }

    fn write_json(&mut self, stream: &str, lines: &Lines) -> Result<(), EncodeError> {
        if let Some(out) = self.json.get_mut(stream) {
            return Ok(out.write_all(lines.as_bytes())?);
        }
        let out = self.create(stream, ".jsonl")?;
        Ok(self.json.entry(stream.to_owned()).or_insert(out).write_all(lines.as_bytes())?)
    }

    /// One file for each schema.
    fn write_table(&mut self, stream: &str, batch: &RecordBatch) -> Result<(), EncodeError> {
        if let Some((_, table)) = self
            .tables
            .iter_mut()
            .find(|(name, table)| name == stream && table.schema() == batch.schema_ref())
        {
            return table.write(batch);
        }
        if self.tables.len() == MOST_OPEN_TABLES {
            sync(self.tables.remove(0).1.finish()?)?;
        }
        let format = self.format.expect("only an output with a table format takes batches");
        let out =
            self.create(stream, &format!("-{:04}.{}", self.tables_begun, format.extension()))?;
        self.tables_begun += 1;
        self.tables
            .push_mut((
                stream.to_owned(),
                TableWriter::new(format, batch.schema(), out)?.threads(twoport_core::cores()),
            ))
            .1
            .write(batch)
    }

    fn create(&self, stream: &str, ending: &str) -> io::Result<Out> {
        let name = format!("{stream}.{:0DIGITS$}{ending}", self.commit);
        let file = File::create(Self::folder(&self.dir).join(name))?;
        Ok(BufWriter::with_capacity(128 << 10, EagerFile::new(file)))
    }

    /// Completes and syncs the files. False if there are none.
    pub fn seal(&mut self) -> Result<bool, OutputError> {
        if self.tables.is_empty() && self.json.is_empty() {
            return Ok(false);
        }
        let mut seal = || {
            self.tables
                .drain(..)
                .try_for_each(|(_, table)| Ok::<_, EncodeError>(sync(table.finish()?)?))?;
            std::mem::take(&mut self.json).into_values().try_for_each(sync)?;
            Ok(sync_folder(&Self::folder(&self.dir))?)
        };
        seal().map(|()| true).map_err(|error| self.failed(error))
    }

    /// Brings the sealed files into view, and goes on to the next commit.
    pub fn publish(&mut self) -> Result<(), OutputError> {
        Self::settle(&self.dir, self.commit).map_err(trouble(&self.dir))?;
        (self.commit, self.tables_begun) = (self.commit + 1, 0);
        Ok(())
    }

    /// Publishes the staged files of commits up to `last_commit`, and removes the others. Metrics
    /// come last, so that whoever sees a file's closing tuple can also see its records.
    pub fn settle(dir: &Path, last_commit: u64) -> io::Result<()> {
        let staging = Self::folder(dir);
        let names = names(&staging)?;
        let mut staged: Vec<_> = names.iter().filter_map(|name| name.split_once('.')).collect();
        staged
            .sort_unstable_by_key(|&(stream, name)| (stream == Port::Metrics.name(), stream, name));
        for files in staged.chunk_by(|one, other| one.0 == other.0) {
            let (folder, mut published) = (dir.join(files[0].0), false);
            for (stream, name) in files {
                let staged = staging.join(format!("{stream}.{name}"));
                if commit_of(name).is_some_and(|commit| commit <= last_commit) {
                    // Its branch may have left the pipeline since.
                    fs::create_dir_all(&folder)?;
                    rename_new(&staged, &folder.join(name))?;
                    published = true;
                } else {
                    fs::remove_file(staged)?;
                }
            }
            if published {
                sync_folder(&folder)?;
            }
        }
        Ok(())
    }

    /// The highest commit number among the files in `folders`.
    pub fn last_published(folders: &[PathBuf]) -> io::Result<u64> {
        folders.iter().try_fold(0, |last, folder| {
            Ok(names(folder)?.iter().filter_map(|name| commit_of(name)).fold(last, u64::max))
        })
    }

    fn failed(&self, error: EncodeError) -> OutputError {
        match error {
            EncodeError::IoError(_, error) => trouble(&self.dir)(error),
            error => OutputError::Refused(format!(
                "the records cannot be written in the output's format: {error}"
            )),
        }
    }
}

fn sync(out: Out) -> io::Result<()> {
    out.into_inner()?.sync()
}

pub(super) fn commit_of(name: &str) -> Option<u64> {
    name.get(..DIGITS)?.parse().ok()
}

pub(super) fn names(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect()
}
