//! Toolkits that are folders, and so are found when the program runs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::{ConfigError, Registry};

const MANIFEST: &str = "toolkit.toml";

/// Adds what the manifest at a path lists, and gives the toolkit's name.
pub type LoadToolkit = fn(&mut Registry, &Path) -> Result<String, ConfigError>;

impl Registry {
    /// Says how a toolkit's manifest is read.
    pub fn load_toolkits_with(&mut self, load: LoadToolkit) -> &mut Self {
        self.load_toolkit = Some(load);
        self
    }

    /// With the toolkits on a search path such as `TWOPORT_PATH`. Each of its folders is one, or has some in it.
    pub fn with_search_path(&self, folders: &OsStr) -> Result<Self, ConfigError> {
        let mut registry = self.clone();
        for folder in std::env::split_paths(folders).filter(|folder| !folder.as_os_str().is_empty())
        {
            let entries = folder
                .read_dir()
                .map_err(|error| ConfigError::new(error.to_string()).within(folder.display()))?;
            let mut found: Vec<_> =
                entries.flatten().map(|entry| entry.path()).chain([folder]).collect();
            found.sort();
            found
                .iter()
                .filter(|each| each.join(MANIFEST).is_file())
                .try_for_each(|each| registry.load(each))?;
        }
        Ok(registry)
    }

    /// With the `wanted` toolkits. Each is a folder, relative to `folder`, or the name of one that it has already.
    pub fn with_toolkits(&self, wanted: &[PathBuf], folder: &Path) -> Result<Self, ConfigError> {
        let mut registry = self.clone();
        for each in wanted {
            let path = folder.join(each);
            if path.join(MANIFEST).is_file() {
                registry.load(&path)?;
            } else if !registry.toolkits.values().any(|name| Path::new(name) == each) {
                let (name, path) = (each.display(), path.display());
                let message = format!(
                    "there is no toolkit `{name}`: {path} has no {MANIFEST}, and none on TWOPORT_PATH has that name"
                );
                return Err(ConfigError::new(message).within("toolkits"));
            }
        }
        Ok(registry)
    }

    fn load(&mut self, folder: &Path) -> Result<(), ConfigError> {
        let path = folder.join(MANIFEST);
        let mut load = || {
            let load = self
                .load_toolkit
                .ok_or_else(|| ConfigError::new("this build lacks the `command` reader"))?;
            let path = folder
                .canonicalize()
                .map_err(|error| ConfigError::new(error.to_string()))?
                .join(MANIFEST);
            if !self.toolkits.contains_key(&path) {
                let name = load(self, &path)?;
                self.toolkits.insert(path, name);
            }
            Ok(())
        };
        load().map_err(|error: ConfigError| error.within(path.display()))
    }
}
