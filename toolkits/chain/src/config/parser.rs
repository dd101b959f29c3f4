//! A reader with its options, and the files that it takes.

use std::path::Path;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;
use serde_json::{Map, Value};
use twoport_core::{ConfigError, Reader, Registry, nearest, parse_options};
use twoport_transforms::Flow;
use twoport_unpack::{Unpacking, inner_names};
use twox_hash::XxHash3_64;

use super::spellings;

/// The keys that every parser has. The others are its reader's.
const COMMON_KEYS: [&str; 5] =
    ["parser_type", "parser_name", "filter_stream", "files", "file_format"];

/// Those that say what becomes of its records.
const FLOW_KEYS: [&str; 3] = ["transforms", "branches", "key"];

/// Those that it has too unless its reader wants files as they are.
const UNPACK_KEYS: [&str; 2] = ["compression", "max_unpacked_size"];

#[derive(Deserialize)]
struct Common {
    /// The reader.
    parser_type: String,
    /// What messages call the parser. By default, its type.
    parser_name: Option<String>,
    /// Globs, one of which the input's `stream` must match.
    filter_stream: Option<Globs>,
    /// Globs, one of which the file's base name, or its path within the input, must match.
    files: Option<Globs>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a pattern or a list of patterns")]
enum Globs {
    One(String),
    Several(Vec<String>),
}

impl Globs {
    /// Letter case makes no difference: `*.csv` takes `A.CSV`.
    fn compile(self, key: &str) -> Result<GlobSet, ConfigError> {
        let globs = match self {
            Self::One(glob) => vec![glob],
            Self::Several(globs) => globs,
        };
        let compile = || {
            let mut set = GlobSetBuilder::new();
            for glob in &globs {
                set.add(GlobBuilder::new(glob).case_insensitive(true).build()?);
            }
            set.build()
        };
        compile().map_err(|error| ConfigError::new(error.to_string()).within(key))
    }
}

/// One of `[[parsers]]`.
#[derive(Clone)]
pub struct Parser {
    /// Its `parser_name`.
    pub name: String,
    /// The configured reader.
    pub reader: Arc<dyn Reader>,
    /// Its transforms and branches.
    pub flow: Arc<Flow>,
    streams: Option<GlobSet>,
    files: Option<GlobSet>,
    /// Changes with any option that may change the tuples.
    pub(crate) fingerprint: String,
}

impl Parser {
    /// Makes a parser of its keys. Paths in them are relative to `folder`.
    pub fn new(
        mut keys: Map<String, Value>,
        registry: &Registry,
        folder: &Path,
    ) -> Result<Self, ConfigError> {
        let common: Map<_, _> =
            COMMON_KEYS.iter().filter_map(|&key| keys.shift_remove_entry(key)).collect();
        let flow: Map<_, _> =
            FLOW_KEYS.iter().filter_map(|&key| keys.shift_remove_entry(key)).collect();
        let unpacks = common
            .get("parser_type")
            .and_then(Value::as_str)
            .is_some_and(|name| registry.unpacks(name));
        let unpack_keys = if unpacks { &UNPACK_KEYS[..] } else { &[] };
        let unpack: Map<_, _> =
            unpack_keys.iter().filter_map(|&key| keys.shift_remove_entry(key)).collect();
        // The reader would refuse a misspelt common key too, but could not say what was meant.
        let meant = |key: &String| {
            let known = COMMON_KEYS.iter().chain(&FLOW_KEYS).chain(unpack_keys).copied();
            let meant =
                nearest(key, known).filter(|meant| strsim::osa_distance(key, meant) <= 2)?;
            Some((format!("unknown key `{key}`"), meant))
        };
        let misspelt: Vec<_> = keys.keys().filter_map(meant).collect();
        let explained = |error: ConfigError| {
            let said = error.to_string();
            let applies = |(unknown, meant): &&(String, &str)| {
                said.contains(unknown) || said == format!("missing key `{meant}`")
            };
            misspelt.iter().find(applies).map_or(error, |(unknown, meant)| {
                ConfigError::new(format!("{unknown}; did you mean `{meant}`?"))
            })
        };
        let common: Common = parse_options(common.into()).map_err(explained)?;

        let mut options = Value::from(keys);
        options.sort_all_objects();
        let rows: String =
            FLOW_KEYS[..2].iter().filter_map(|&key| Some(flow.get(key)?.to_string())).collect();
        let configured = XxHash3_64::oneshot(
            format!("{}{options}{rows}", common.parser_type.to_lowercase()).as_bytes(),
        );
        let mut reader = registry.build(&common.parser_type, options, folder).map_err(explained)?;
        // These keys decide whether a file can be read, not what its records are, so a file that failed
        // for one of them goes on once it is changed.
        if unpacks {
            reader = Arc::new(Unpacking::new(reader, parse_options(unpack.into())?));
        }
        let fingerprint = configured ^ reader.fingerprint().unwrap_or(0);
        Ok(Self {
            reader,
            flow: Flow::new(parse_options(flow.into())?, registry, folder)?.into(),
            name: common.parser_name.unwrap_or(common.parser_type),
            streams: common
                .filter_stream
                .map(|globs| globs.compile("filter_stream"))
                .transpose()?,
            files: common.files.map(|globs| globs.compile("files")).transpose()?,
            fingerprint: format!("{fingerprint:016x}"),
        })
    }

    /// The reader for a file of this name: by its extension or, if that stands for compression, by the
    /// one before it or by those of an archive's members.
    pub fn type_for(path: &Path, registry: &Registry) -> Option<&'static str> {
        registry
            .name_for(path)
            .or_else(|| inner_names(path).iter().find_map(|name| registry.name_for(name)))
    }

    /// Whether its `files` match `path`.
    pub fn takes_file(&self, path: &Path) -> bool {
        self.files
            .as_ref()
            .is_none_or(|files| spellings(&path.to_string_lossy()).any(|name| files.is_match(name)))
    }

    pub(crate) fn takes_stream(&self, stream: &str) -> bool {
        self.streams.as_ref().is_none_or(|streams| streams.is_match(stream))
    }
}
