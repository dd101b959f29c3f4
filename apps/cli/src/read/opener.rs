//! Opening the files that a command names, whether they are local or in a store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use twoport::{ConfigError, FileInfo, Location, Origin, ReadError, Registry, Source};

use super::parsers::setting;
use crate::args::ParserArgs;

#[derive(Default)]
pub(crate) struct Opener {
    /// By scheme and bucket, so that a bucket's objects share their connections.
    buckets: HashMap<(String, String), Location>,
}

impl Opener {
    pub fn new(
        paths: &[PathBuf],
        args: &ParserArgs,
        registry: &Registry,
    ) -> Result<Self, ConfigError> {
        let (mut opener, settings) = (
            Self::default(),
            args.store.iter().map(|text| setting(text)).collect::<Result<_, _>>()?,
        );
        for path in paths {
            if let Some((scheme, bucket, _)) = Location::split(path)
                && opener.location(path).is_none()
                && let Some(location) = registry
                    .connect(path, &settings)
                    .map_err(|error| error.within(path.display()))?
            {
                opener.buckets.insert((scheme.to_owned(), bucket.to_owned()), location);
            }
        }
        Ok(opener)
    }

    fn location(&self, path: &Path) -> Option<Location> {
        let (scheme, bucket, key) = Location::split(path)?;
        let known = self.buckets.get(&(scheme.to_owned(), bucket.to_owned()))?;
        Some(Location { key: key.to_owned(), ..known.clone() })
    }

    pub fn open(&self, origin: Origin) -> Result<Source, ReadError> {
        match self.location(&origin.file.path) {
            Some(location) => location.open(origin),
            None => Source::open(origin),
        }
    }
}

pub(crate) fn file_info(path: &Path) -> FileInfo {
    FileInfo::new(if path == Path::new("-") {
        PathBuf::from("/dev/stdin")
    } else {
        path.to_owned()
    })
}
