//! The files of the open commit, out of sight until the journal has it.
//!
//! `records/0000000007.jsonl` is staged as `records.0000000007.jsonl`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use twoport_encode::{EncodeError, Format, TableWriter};

use super::OWN;
use super::disk::{rename_new, sync_folder, trouble};
use crate::{OutputError, Payload, Port};

const DIGITS: usize = 10;
/// A commit with more schemas than this closes the oldest file early.
const MOST_OPEN_TABLES: usize = 16;

type Out = BufWriter<File>;

pub(super) struct Staging {
    dir: PathBuf,
    format: Option<Format>,
    commit: u64,
    json: [Option<Out>; 3],
    tables: Vec<TableWriter<Out>>,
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
            json: Default::default(),
            tables: Vec::new(),
            tables_begun: 0,
        }
    }

    pub fn write(&mut self, payload: Payload) -> Result<(), OutputError> {
        let written = match payload {
            Payload::Json(port, lines) => {
                self.write_json(port, lines.as_bytes()).map_err(EncodeError::from)
            }
            Payload::Batch(batch) => self.write_table(&batch),
        };
        written.map_err(|error| self.failed(error))
    }

    fn write_json(&mut self, port: Port, bytes: &[u8]) -> io::Result<()> {
        let out = match self.json[port as usize].take() {
            Some(out) => out,
            None => self.create(port, ".jsonl")?,
        };
        self.json[port as usize].insert(out).write_all(bytes)
    }

    /// One file for each schema.
    fn write_table(&mut self, batch: &RecordBatch) -> Result<(), EncodeError> {
        if let Some(table) =
            self.tables.iter_mut().find(|table| table.schema() == batch.schema_ref())
        {
            return table.write(batch);
        }
        if self.tables.len() == MOST_OPEN_TABLES {
            sync(self.tables.remove(0).finish()?)?;
        }
        let format = self.format.expect("only an output with a table format takes batches");
        let out = self
            .create(Port::Records, &format!("-{:04}.{}", self.tables_begun, format.extension()))?;
        self.tables_begun += 1;
        self.tables.push_mut(TableWriter::new(format, batch.schema(), out)?).write(batch)
    }

    fn create(&self, port: Port, ending: &str) -> io::Result<Out> {
        let name = format!("{}.{:0DIGITS$}{ending}", port.name(), self.commit);
        Ok(BufWriter::with_capacity(128 << 10, File::create(Self::folder(&self.dir).join(name))?))
    }

    /// Completes and syncs the files. False if there are none.
    pub fn seal(&mut self) -> Result<bool, OutputError> {
        if self.tables.is_empty() && self.json.iter().all(Option::is_none) {
            return Ok(false);
        }
        let mut seal = || {
            self.tables
                .drain(..)
                .try_for_each(|table| Ok::<_, EncodeError>(sync(table.finish()?)?))?;
            self.json.iter_mut().filter_map(Option::take).try_for_each(sync)?;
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
        let mut names = names(&staging)?;
        names.sort_unstable();
        for port in Port::ALL {
            let (folder, mut published) = (dir.join(port.name()), false);
            for (staged, name) in names.iter().filter_map(|staged| {
                Some((staged, staged.strip_prefix(port.name())?.strip_prefix('.')?))
            }) {
                if commit_of(name).is_some_and(|commit| commit <= last_commit) {
                    rename_new(&staging.join(staged), &folder.join(name))?;
                    published = true;
                } else {
                    fs::remove_file(staging.join(staged))?;
                }
            }
            if published {
                sync_folder(&folder)?;
            }
        }
        Ok(())
    }

    /// The highest commit number among the files in view.
    pub fn last_published(dir: &Path) -> io::Result<u64> {
        Port::ALL.into_iter().try_fold(0, |last, port| {
            Ok(names(&dir.join(port.name()))?
                .iter()
                .filter_map(|name| commit_of(name))
                .fold(last, u64::max))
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
    out.into_inner()?.sync_all()
}

pub(super) fn commit_of(name: &str) -> Option<u64> {
    name.get(..DIGITS)?.parse().ok()
}

pub(super) fn names(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect()
}
