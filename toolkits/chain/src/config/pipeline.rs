//! A whole pipeline, checked.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use twoport_core::{ConfigError, Location, Registry, parse_options};

use super::groups::{GroupOptions, Groups};
use super::input::{InputOptions, resolve};
use super::{Input, Order, OutputOptions, Parser, Place, name, read_config, seconds};
use crate::Port;
use crate::delivery::Sight;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PipelineOptions {
    /// The prefix of the topics, and the consumer group.
    name: String,
    /// How many chains each group has. By default, one a core.
    chains: Option<NonZeroUsize>,
    /// A regex whose capture on a file's name is the file's group.
    group_by: Option<String>,
    #[serde(default)]
    groups: HashMap<String, GroupOptions>,
    #[serde(default)]
    order: Order,
    /// Seconds between two scans of the inputs; 1 by default.
    scan_interval: Option<f64>,
    /// Folders with a `toolkit.toml`, or the names of those on `TWOPORT_PATH`.
    #[serde(default)]
    toolkits: Vec<PathBuf>,
    inputs: Vec<InputOptions>,
    /// The first that matches takes the file.
    parsers: Vec<Map<String, Value>>,
    #[serde(default)]
    output: OutputOptions,
}

/// Inputs, parsers and an output.
pub struct Pipeline {
    /// The prefix of the topics, and the consumer group.
    pub name: String,
    /// Its `[output]`, with `dir` made absolute.
    pub output: OutputOptions,
    pub(crate) inputs: Vec<Arc<Input>>,
    pub(crate) groups: Groups,
    pub(crate) order: Order,
    pub(crate) scan_interval: Duration,
    pub(crate) commit_interval: Duration,
    parsers: Vec<Parser>,
    /// Each branch with its topic.
    branches: BTreeMap<Arc<str>, String>,
    /// The pipeline file's folder, and the file.
    folder: PathBuf,
    file: Option<PathBuf>,
}

impl Pipeline {
    /// Reads and checks a TOML or JSON pipeline file.
    pub fn load(path: &Path, registry: &Registry) -> Result<Self, ConfigError> {
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let pipeline = Self::new(read_config(path)?, registry, folder)
            .map_err(|error| error.within(path.display()))?;
        Ok(Self { file: path.file_name().map(|name| pipeline.folder.join(name)), ..pipeline })
    }

    /// Checks the keys of a pipeline whose paths are relative to `folder`.
    pub fn new(keys: Value, registry: &Registry, folder: &Path) -> Result<Self, ConfigError> {
        let mut options: PipelineOptions = parse_options(keys)?;
        let mistake = |key, message: &str| Err(ConfigError::new(message).within(key));
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if !(1..=200).contains(&options.name.len()) || !options.name.bytes().all(is_allowed) {
            return mistake(
                "name",
                "names topics, so it must be 1 to 200 of the characters a-z A-Z 0-9 . _ -",
            );
        } else if options.inputs.is_empty() {
            return mistake("inputs", "must list at least one folder");
        } else if options.parsers.is_empty() {
            return mistake("parsers", "must list at least one parser");
        }

        let folder = resolve(folder);
        let registry = &registry.with_toolkits(&options.toolkits, &folder)?;
        options.output.dir = resolve(&folder.join(&options.output.dir));
        let inputs = numbered("inputs", options.inputs, |input| {
            Input::new(input, registry, &folder).map(Arc::new)
        })?;
        if inputs
            .iter()
            .any(|one| inputs.iter().any(|other| one.name == other.name && one.root != other.root))
        {
            return mistake("inputs", "two folders have the same `name`");
        }
        let is_destination = |input: &Arc<Input>| {
            inputs
                .iter()
                .flat_map(|other| other.destinations())
                .any(|folder| input.root.starts_with(folder))
        };
        let parsers =
            numbered("parsers", options.parsers, |keys| Parser::new(keys, registry, &folder))?;
        let branches = branches(&options.name, &parsers)?;
        let is_output = |input: &Arc<Input>| {
            let mut names =
                branches.keys().map(|name| &**name).chain(Port::ALL.iter().map(|port| port.name()));
            names.any(|name| input.root.starts_with(options.output.dir.join(name)))
        };
        if inputs.iter().any(|input| is_destination(input) || is_output(input)) {
            return mistake(
                "inputs",
                "an input cannot be, or lie in, an archive, a failed folder or the output",
            );
        }
        Ok(Self {
            name: options.name,
            groups: Groups::new(options.group_by.as_deref(), options.chains, options.groups)?,
            order: options.order,
            scan_interval: seconds(
                "scan_interval",
                options.scan_interval.unwrap_or(1.0),
                86_400.0,
            )?,
            commit_interval: seconds(
                "output.commit_interval",
                options.output.commit_interval,
                10.0,
            )?,
            parsers,
            branches,
            output: options.output,
            inputs,
            folder,
            file: None,
        })
    }

    /// The name and the topic of each branch of any parser, apart from `records`.
    pub fn branches(&self) -> impl Iterator<Item = (&str, &str)> {
        self.branches.iter().map(|(name, topic)| (&**name, topic.as_str()))
    }

    /// Fails unless every input's folder can be listed. A consumer needs none of them.
    pub fn check_inputs(&self) -> Result<(), ConfigError> {
        self.inputs.iter().try_for_each(|input| {
            Sight::check(input).map_err(|why| {
                ConfigError::new(format!(
                    "the input {} cannot be read: {why}",
                    input.root.display()
                ))
            })
        })
    }

    /// The file at `path`, which is absolute or relative to the pipeline file, if that is in an
    /// input. With `moved_too`, it may be in an input's archive or failed folder instead.
    pub(crate) fn place(&self, path: &str, moved_too: bool) -> Option<Place> {
        let path = name::to_path(path)?;
        self.place_of(
            &if Location::split(&path).is_some() { path } else { self.folder.join(path) },
            moved_too,
        )
    }

    pub(crate) fn place_of(&self, path: &Path, moved_too: bool) -> Option<Place> {
        if Location::split(path).is_some() {
            // One object must not have two names.
            let place = self.place_in_inputs(path)?;
            let is_plain =
                place.within.components().all(|part| matches!(part, Component::Normal(_)));
            return (is_plain
                && path.as_os_str()
                    == place.input.root.join(name::tidy(&place.within)).as_os_str())
            .then_some(place);
        }
        let find = |path: &Path| {
            let moved = |input: &Arc<Input>| {
                input.destinations().find_map(|folder| Place::new(input, folder, path))
            };
            match self.inputs.iter().find_map(moved) {
                Some(place) => moved_too.then_some(place),
                None => self
                    .place_in_inputs(path)
                    .filter(|_| !path.ancestors().any(|part| self.is_own(part))),
            }
        };
        // The way to an input may lead through links.
        find(&name::tidy(path)).or_else(|| find(&resolve(path.parent()?).join(path.file_name()?)))
    }

    /// Where inputs overlap, a file belongs to the first whose filter it passes.
    pub(crate) fn place_in_inputs(&self, path: &Path) -> Option<Place> {
        let mut places =
            self.inputs.iter().filter_map(|input| Place::new(input, &input.root, path));
        let first = places.next()?;
        if self.inputs.len() == 1 || first.passes_filter() {
            return Some(first);
        }
        Some(places.find(Place::passes_filter).unwrap_or(first))
    }

    /// The file that the ledger calls `name`.
    pub(crate) fn place_named(&self, name: &str) -> Option<Place> {
        self.inputs.iter().find_map(|input| Place::named(input, name))
    }

    /// Whether `path` is the pipeline's own, and so no input even if it lies in one.
    pub(crate) fn is_own(&self, path: &Path) -> bool {
        let is_output = |name: &str| {
            path.strip_prefix(&self.output.dir).is_ok_and(|rest| rest == Path::new(name))
        };
        self.file.as_deref() == Some(path)
            || ["records", "invalid", "metrics", ".twoport"].into_iter().any(is_output)
            || self.branches().map(|(name, _)| name).any(is_output)
            || self.inputs.iter().any(|input| input.destinations().any(|folder| folder == path))
    }

    /// The first parser that takes the file or, if it was renamed and none does, that took it as `home`.
    pub(crate) fn parser_for(&self, place: &Place, home: &str) -> Option<&Parser> {
        let first = |place: &Place| {
            self.parsers.iter().find(|parser| {
                parser.takes_stream(&place.input.stream) && parser.takes_file(&place.within)
            })
        };
        first(place).or_else(|| first(&self.place_named(home)?))
    }

    /// What `_source.parser` says.
    pub(crate) fn parser_label(&self, parser: &Parser) -> Option<String> {
        (self.parsers.len() > 1).then(|| parser.name.clone())
    }
}

/// Parsers may share a branch, if they agree on its topic.
fn branches(pipeline: &str, parsers: &[Parser]) -> Result<BTreeMap<Arc<str>, String>, ConfigError> {
    let (mut topics, records) = (BTreeMap::new(), Port::Records.name());
    let usual = |name: &str| format!("{pipeline}.{name}");
    for route in parsers
        .iter()
        .flat_map(|parser| parser.flow.routes())
        .filter(|route| *route.name != *records)
    {
        let (name, topic) =
            (&route.name, route.topic.clone().unwrap_or_else(|| usual(&route.name)));
        let mistake = if ["invalid", "metrics", "files", "state"].map(usual).contains(&topic) {
            format!("the branch `{name}` cannot write to {topic}, which is the pipeline's own")
        } else if topics.insert(name.clone(), topic.clone()).is_some_and(|other| other != topic) {
            format!("the branch `{name}` has two different topics")
        } else {
            continue;
        };
        return Err(ConfigError::new(mistake).within("parsers"));
    }
    Ok(topics)
}

fn numbered<A, B>(
    key: &str,
    items: Vec<A>,
    check: impl Fn(A) -> Result<B, ConfigError>,
) -> Result<Vec<B>, ConfigError> {
    let check =
        |(index, item)| check(item).map_err(|error| error.within(format!("{key}[{index}]")));
    items.into_iter().enumerate().map(check).collect()
}
