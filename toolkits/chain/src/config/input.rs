//! The folders that files come from, and the names that files have in them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use twoport_core::{ConfigError, FileInfo, Location, Mistakes, Registry, StoreSettings};

use super::{name, pattern, seconds, spellings};

/// One of `[[inputs]]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InputOptions {
    /// A folder, searched with its subfolders, or one in a store, such as `s3://bucket/inbox`.
    pub path: PathBuf,
    /// Settings for the store, over those of the environment.
    #[serde(default)]
    pub store: StoreSettings,
    /// What the input is called in the stored progress. By default, `path` as it is written: when you
    /// change `path`, set this to the old one.
    pub name: Option<String>,
    /// What the parsers' `filter_stream` is matched against.
    #[serde(default)]
    pub stream: String,
    /// A regex that a file's base name, or its path within the input, must match. Others are passed
    /// over in silence.
    pub file_filter: Option<String>,
    /// Seconds for which a file must have stayed the same before it is read; 2 by default.
    pub settle: Option<f64>,
    /// Whether a file that keeps growing is read up to its last whole record. Not with `archive` or `failed`.
    #[serde(default)]
    pub follow: bool,
    /// Whether the folder is searched, as it is by default. If not, files must be announced on the input port.
    pub scan: Option<bool>,
    /// Where a file goes once it has been committed. By default it stays.
    pub archive: Option<PathBuf>,
    /// Where a file goes once its failure has been committed. By default it stays.
    pub failed: Option<PathBuf>,
}

impl<P: Into<PathBuf>> From<P> for InputOptions {
    fn from(path: P) -> Self {
        Self { path: path.into(), ..Self::default() }
    }
}

/// The order in which the files of one scan are announced.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Order {
    /// The oldest first, then by name.
    #[default]
    Modified,
    /// By name.
    Name,
}

pub(crate) struct Input {
    index: usize,
    pub name: String,
    /// As the pipeline has it, tidied.
    written: PathBuf,
    /// Without links, as are `archive` and `failed`; or a store's URL.
    pub root: PathBuf,
    /// Where that URL leads.
    pub location: Option<Location>,
    pub stream: String,
    filter: Option<Regex>,
    pub settle: Duration,
    pub follow: bool,
    pub scan: bool,
    pub archive: Option<PathBuf>,
    pub failed: Option<PathBuf>,
}

impl Input {
    pub(super) fn new(
        index: usize,
        options: InputOptions,
        registry: &Registry,
        folder: &Path,
        mistakes: &mut Mistakes,
    ) -> Self {
        let at = |key: &str| format!("inputs[{index}].{key}");
        let connected = registry.connect(&options.path, &options.store);
        let location = mistakes.note(connected.map_err(|error| error.within(at("path")))).flatten();
        let mut refuse = |key, why: &str| mistakes.add(ConfigError::new(why).within(at(key)));
        let moves = options.archive.is_some() || options.failed.is_some();
        let (written, root) = match Location::split(&options.path) {
            Some((scheme, bucket, key)) => {
                if options.follow || moves {
                    refuse(
                        "path",
                        "a store has no `follow`, `archive` or `failed`: a move there could delete an object that has just been replaced",
                    );
                }
                let url = PathBuf::from(format!("{scheme}://{bucket}/{key}").trim_end_matches('/'));
                (url.clone(), url)
            }
            None => {
                if !options.store.is_empty() {
                    refuse("store", "has no meaning for a local folder");
                }
                if options.follow && moves {
                    refuse(
                        "follow",
                        "cannot go with `archive` or `failed`: a log would be moved away from its writer at its first pause",
                    );
                }
                (name::tidy(&options.path), resolve(&folder.join(&options.path)))
            }
        };
        let destination = |path: PathBuf| resolve(&folder.join(path));
        Self {
            index,
            name: options.name.unwrap_or_else(|| name::from_path(&written)),
            stream: options.stream,
            filter: pattern(&at("file_filter"), options.file_filter.as_deref(), mistakes),
            settle: seconds(&at("settle"), options.settle.unwrap_or(2.0), 86_400.0, mistakes),
            follow: options.follow,
            scan: options.scan.unwrap_or(true),
            archive: options.archive.map(destination),
            failed: options.failed.map(destination),
            written,
            root,
            location,
        }
    }

    /// Where it is in the pipeline file.
    pub(super) fn place(&self) -> String {
        format!("inputs[{}]", self.index)
    }

    /// Whether it is a local folder from which Twoport moves nothing, so that a file that is gone was rotated or deleted.
    pub fn keeps_its_files(&self) -> bool {
        self.location.is_none() && self.destinations().next().is_none()
    }

    pub fn destinations(&self) -> impl Iterator<Item = &PathBuf> {
        self.archive.iter().chain(&self.failed)
    }
}

/// `path` with the links resolved in as much of it as exists.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let existing = |ancestor: &Path| {
        Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?))
    };
    name::tidy(&path.ancestors().find_map(existing).unwrap_or_else(|| path.to_owned()))
}

/// A file of an input.
#[derive(Clone)]
pub(crate) struct Place {
    pub input: Arc<Input>,
    /// Its path within the input.
    pub within: PathBuf,
    /// Where it is: in the input or, for a replay, in the archive or the failed folder.
    pub path: PathBuf,
    /// The input's name and the path within it, which the ledger knows the file by.
    pub name: String,
}

impl Place {
    /// `None` unless `path` lies below `folder`, which is the input's or one of its destinations.
    pub fn new(input: &Arc<Input>, folder: &Path, path: &Path) -> Option<Self> {
        let within =
            path.strip_prefix(folder).ok().filter(|within| !within.as_os_str().is_empty())?;
        let name = format!("{}/{}", input.name, name::from_path(within));
        Some(Self { input: input.clone(), within: within.to_owned(), path: path.to_owned(), name })
    }

    /// The file in `input` that has the ledger's `name`.
    pub fn named(input: &Arc<Input>, name: &str) -> Option<Self> {
        let within = name::to_path(name.strip_prefix(&input.name)?.strip_prefix('/')?)?;
        Self::new(input, &input.root, &input.root.join(within))
    }

    pub fn passes_filter(&self) -> bool {
        let passes = |filter: &Regex| {
            spellings(&self.within.to_string_lossy()).any(|name| filter.is_match(name))
        };
        self.input.filter.as_ref().is_none_or(passes)
    }

    /// The path that means this file on any machine: relative to the pipeline file if its input's is.
    pub fn portable_path(&self) -> String {
        let is_in_input = self.path == self.input.root.join(&self.within);
        name::from_path(&if is_in_input {
            self.input.written.join(&self.within)
        } else {
            self.path.clone()
        })
    }

    pub fn file_info(&self) -> FileInfo {
        FileInfo { name: FileInfo::spelt(&self.within), ..FileInfo::new(&self.path) }
    }
}
