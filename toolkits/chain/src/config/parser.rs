//! A reader with its options, and the files that it takes.

use std::path::Path;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use twoport_core::{
    ConfigError, Mistake, Mistakes, Reader, ReaderType, Registry, Transform, nearest,
};
use twoport_transforms::Flow;
use twoport_unpack::{UnpackOptions, Unpacking, inner_names};
use twox_hash::XxHash3_64;

use super::spellings;

/// The keys that every parser has. The others are its reader's.
const COMMON_KEYS: [&str; 5] =
    ["parser_type", "parser_name", "filter_stream", "files", "file_format"];

/// Those that say what becomes of its records.
const FLOW_KEYS: [&str; 3] = ["transforms", "branches", "key"];

/// Those that it has too unless its reader wants files as they are.
pub(super) const UNPACK_KEYS: [&str; 2] = ["compression", "max_unpacked_size"];

/// A reader with its options, and the files that it takes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Common {
    /// The reader: a built-in one, or a toolkit's.
    parser_type: String,
    /// What `_source.parser` says, where a pipeline has several. By default, its type.
    parser_name: Option<String>,
    /// A glob or a list of them, one of which the file's base name, or its path within the input, must
    /// match. Letter case does not count.
    files: Option<Globs>,
    /// A glob or a list of them, one of which the input's `stream` must match.
    filter_stream: Option<Globs>,
    /// Accepted, and has no effect.
    #[serde(rename = "file_format")]
    _file_format: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a pattern or a list of patterns")]
enum Globs {
    One(String),
    Several(Vec<String>),
}

impl Globs {
    fn compile(self, key: &str) -> Result<FilePattern, ConfigError> {
        let globs = match self {
            Self::One(glob) => vec![glob],
            Self::Several(globs) => globs,
        };
        let pattern = match globs.iter().any(|glob| glob.contains(r".*\.")) {
            true => Err(ConfigError::new("this is a regex, where a glob such as *.csv belongs")),
            false => FilePattern::new(globs),
        };
        pattern.map_err(|error| error.within(key))
    }
}

/// Globs for files. Letter case makes no difference: `*.csv` takes `A.CSV`.
#[derive(Debug, Clone, Default)]
pub struct FilePattern(GlobSet);

impl FilePattern {
    /// One of `globs` must match.
    pub fn new(globs: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, ConfigError> {
        let compile = || {
            let mut set = GlobSetBuilder::new();
            for glob in globs {
                set.add(GlobBuilder::new(glob.as_ref()).case_insensitive(true).build()?);
            }
            set.build()
        };
        compile().map(Self).map_err(|error| ConfigError::new(error.to_string()))
    }

    /// Whether it matches a file's base name, or `name`, its path within its input.
    pub fn matches(&self, name: &str) -> bool {
        spellings(name).any(|name| self.0.is_match(name))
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
    streams: Option<FilePattern>,
    files: Option<FilePattern>,
    /// Changes with any option that may change the tuples.
    pub(crate) fingerprint: String,
    /// Its name in Avro, which no other parser of the pipeline has.
    pub(crate) namespace: String,
}

impl Parser {
    /// A parser called `name` that gives every file to `reader`, unpacked.
    ///
    /// Twoport cannot see what is set in code, so call [`version`](Self::version) when that changes.
    pub fn of<R: ReaderType>(name: impl Into<String>, reader: R) -> Self {
        let reader: Arc<dyn Reader> = match R::UNPACKS {
            true => Arc::new(Unpacking::new(reader, UnpackOptions::default())),
            false => Arc::new(reader),
        };
        let fingerprint = XxHash3_64::oneshot(R::NAME.as_bytes());
        Self::plain(name.into(), reader, fingerprint)
    }

    fn plain(name: String, reader: Arc<dyn Reader>, configured: u64) -> Self {
        let fingerprint = format!("{:016x}", configured ^ reader.fingerprint().unwrap_or(0));
        let (flow, namespace) = (Arc::default(), String::new());
        Self { name, reader, flow, streams: None, files: None, fingerprint, namespace }
    }

    /// Takes only the files that match `glob`.
    pub fn files(self, glob: &str) -> Result<Self, ConfigError> {
        Ok(Self { files: Some(FilePattern::new([glob])?), ..self })
    }

    /// Adds `transform` after those that it has.
    pub fn transform(mut self, transform: impl Transform) -> Self {
        Arc::make_mut(&mut self.flow).push(transform);
        self.version("transform")
    }

    /// Marks a change in what it makes of a file. A half-sent file is not resumed under another version.
    pub fn version(self, version: &str) -> Self {
        let changed = XxHash3_64::oneshot(format!("{}{version}", self.fingerprint).as_bytes());
        Self { fingerprint: format!("{changed:016x}"), ..self }
    }

    /// Makes a parser of its keys. Paths in them are relative to `folder`.
    pub fn new(
        keys: Map<String, Value>,
        registry: &Registry,
        folder: &Path,
    ) -> Result<Self, ConfigError> {
        // The reader refuses a misspelt common key too, but cannot say what was meant.
        let meant = |key: &String| {
            let known = COMMON_KEYS.iter().chain(&FLOW_KEYS).chain(&UNPACK_KEYS).copied();
            let is_close = |meant: &&str| (1..=2).contains(&strsim::osa_distance(key, meant));
            Some((key.clone(), nearest(key, known).filter(is_close)?))
        };
        let misspelt: Vec<_> = keys.keys().filter_map(meant).collect();
        let explain = |Mistake { places, message }: &mut Mistake| {
            let applies = |(key, meant): &&(String, &str)| {
                (places.iter().all(|place| place == key)
                    && message.starts_with(&format!("unknown key `{key}`")))
                    || (places.is_empty() && *message == format!("missing key `{meant}`"))
            };
            if let Some((key, meant)) = misspelt.iter().find(applies) {
                *message = format!("unknown key `{key}`; did you mean `{meant}`?");
            }
        };
        Self::parse(keys, registry, folder).map_err(|error| error.map(explain))
    }

    fn parse(
        mut keys: Map<String, Value>,
        registry: &Registry,
        folder: &Path,
    ) -> Result<Self, ConfigError> {
        let mut mistakes = Mistakes::default();
        let mut take = |names: &[&str]| -> Value {
            names.iter().filter_map(|&key| keys.shift_remove_entry(key)).collect()
        };
        let (common, flow) = (take(&COMMON_KEYS), take(&FLOW_KEYS));
        let rows: String =
            FLOW_KEYS[..2].iter().filter_map(|&key| Some(flow.get(key)?.to_string())).collect();
        let flow = mistakes.parse_rest(flow).map(|(flow, _)| Flow::new(flow, registry, folder));
        let Some((common, _)) = mistakes.parse_rest::<Common>(common) else {
            flow.map(|flow| mistakes.note(flow));
            return mistakes.or(None);
        };
        let [streams, files] = [("filter_stream", common.filter_stream), ("files", common.files)]
            .map(|(key, globs)| mistakes.note(globs?.compile(key)));
        // These keys decide whether a file can be read, not what its records are, so a file that failed
        // for one of them goes on once it is changed.
        let unpack = registry.unpacks(&common.parser_type).then(|| take(&UNPACK_KEYS));
        let unpack = unpack.and_then(|unpack| mistakes.parse(unpack));

        let mut options = Value::from(keys);
        options.sort_all_objects();
        let configured = XxHash3_64::oneshot(
            format!("{}{options}{rows}", common.parser_type.to_lowercase()).as_bytes(),
        );
        let reader = mistakes.note(registry.build(&common.parser_type, options, folder));
        let flow = flow.and_then(|flow| mistakes.note(flow));
        let (mut reader, flow) = mistakes.or(reader.zip(flow))?;
        if let Some(unpack) = unpack {
            reader = Arc::new(Unpacking::new(reader, unpack));
        }
        let plain =
            Self::plain(common.parser_name.unwrap_or(common.parser_type), reader, configured);
        Ok(Self { flow: flow.into(), streams, files, ..plain })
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
        self.files.as_ref().is_none_or(|files| files.matches(&path.to_string_lossy()))
    }

    pub(crate) fn takes_stream(&self, stream: &str) -> bool {
        self.streams.as_ref().is_none_or(|streams| streams.0.is_match(stream))
    }
}
