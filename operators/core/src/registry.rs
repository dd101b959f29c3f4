//! The readers that a configuration can name.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::transform::BuildTransform;
use crate::{ConfigError, Connect, Reader, ReaderType, nearest, parse_options};

type Build = fn(Value, &Path) -> Result<Arc<dyn Reader>, ConfigError>;

#[derive(Clone)]
struct Entry {
    name: &'static str,
    extensions: &'static [&'static str],
    unpacks: bool,
    build: Build,
    build_to_inspect: Build,
}

/// Readers, transforms and stores by name. A toolkit is a function that adds its own to one.
#[derive(Clone, Default)]
pub struct Registry {
    entries: Vec<Entry>,
    pub(crate) transforms: BTreeMap<&'static str, BuildTransform>,
    pub(crate) stores: BTreeMap<&'static str, Connect>,
}

impl Registry {
    /// Adds the reader `R`, in place of any of the same name.
    pub fn add<R: ReaderType>(&mut self) -> &mut Self {
        let build: Build =
            |options, folder| Ok(Arc::new(R::configure(parse_options(options)?, folder)?));
        let build_to_inspect: Build = |options, folder| {
            Ok(Arc::new(R::configure_to_inspect(parse_options(options)?, folder)?))
        };
        self.entries.retain(|entry| entry.name != R::NAME);
        self.entries.push(Entry {
            name: R::NAME,
            extensions: R::EXTENSIONS,
            unpacks: R::UNPACKS,
            build,
            build_to_inspect,
        });
        self
    }

    /// The same readers, [configured to inspect](ReaderType::configure_to_inspect).
    pub fn to_inspect(&self) -> Self {
        let entries =
            self.entries.iter().map(|entry| Entry { build: entry.build_to_inspect, ..*entry });
        Self { entries: entries.collect(), ..self.clone() }
    }

    /// The names of the readers, in the order in which they were added.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|entry| entry.name)
    }

    /// The reader that takes files with the extension of `path`.
    pub fn name_for(&self, path: &Path) -> Option<&'static str> {
        let extension = path.extension()?.to_str()?.to_lowercase();
        let entry =
            self.entries.iter().rfind(|entry| entry.extensions.contains(&extension.as_str()));
        entry.map(|entry| entry.name)
    }

    /// Whether there is a reader `name` that has files [unpacked](ReaderType::UNPACKS) for it.
    pub fn unpacks(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.name.eq_ignore_ascii_case(name) && entry.unpacks)
    }

    /// Makes the reader `name`. Paths in `options` are relative to `folder`.
    pub fn build(
        &self,
        name: &str,
        options: Value,
        folder: &Path,
    ) -> Result<Arc<dyn Reader>, ConfigError> {
        match self.entries.iter().find(|entry| entry.name.eq_ignore_ascii_case(name)) {
            Some(entry) => (entry.build)(options, folder),
            None => Err(ConfigError::new(match nearest(name, self.names()) {
                Some(meant) => format!("there is no reader `{name}`; did you mean `{meant}`?"),
                None => {
                    let names = self.names().collect::<Vec<_>>().join(", ");
                    format!("there is no reader `{name}`; the readers are: {names}")
                }
            })),
        }
    }
}
