//! Files that lie elsewhere than in the file system.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use chrono::DateTime;

use crate::{ConfigError, Content, FileInfo, Origin, ReadError, Registry, Source};

/// A store's settings, such as its endpoint.
pub type StoreSettings = serde_json::Map<String, serde_json::Value>;
/// Makes the store for a bucket. It asks nothing of the network.
pub type Connect = fn(&str, &StoreSettings) -> Result<Arc<dyn Store>, ConfigError>;

/// One version of a file in a store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Object {
    /// Its path within the bucket.
    pub key: String,
    /// In bytes.
    pub size: u64,
    /// In seconds since 1970.
    pub modified: i64,
    /// Differs whenever the content may.
    pub version: String,
}

impl Object {
    /// `file` with this size and time.
    pub fn describe(&self, file: FileInfo) -> FileInfo {
        FileInfo { size: self.size, modified: DateTime::from_timestamp(self.modified, 0), ..file }
    }
}

/// A bucket of objects. Its calls block. Whatever is not one object's own fault is a [`ReadError::Outage`].
pub trait Store: Send + Sync {
    /// Hands over each object in the folder `prefix` and below it.
    fn list(
        &self,
        prefix: &str,
        each: &mut dyn FnMut(Object) -> ControlFlow<()>,
    ) -> Result<(), ReadError>;

    /// The object as [`list`](Self::list) would give it.
    fn find(&self, key: &str) -> Result<Object, ReadError>;

    /// The bytes of this very version. A read that can no longer get them ends with [`ReadError::Changed`].
    fn open(&self, object: &Object) -> Result<Arc<dyn Content>, ReadError>;
}

/// What a URL such as `s3://bucket/key` leads to.
#[derive(Clone)]
pub struct Location {
    /// The bucket.
    pub store: Arc<dyn Store>,
    /// An object or a folder within it, without a slash at either end.
    pub key: String,
}

impl Location {
    /// The scheme, the bucket and the key, if `path` is a URL. A key is taken as it stands, without escapes.
    pub fn split(path: &Path) -> Option<(&str, &str, &str)> {
        let (scheme, rest) = path.to_str()?.split_once("://")?;
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some((
            scheme,
            bucket,
            key.trim_matches('/'),
        ))
    }

    /// As [`Source::open`], for the object here.
    pub fn open(&self, mut origin: Origin) -> Result<Source, ReadError> {
        let object = self.store.find(&self.key)?;
        origin.file = object.describe(origin.file);
        Ok(Source::new(origin, self.store.open(&object)?))
    }
}

impl Registry {
    /// Adds a kind of store, for URLs that begin with `scheme`.
    pub fn add_store(&mut self, scheme: &'static str, connect: Connect) -> &mut Self {
        self.stores.insert(scheme, connect);
        self
    }

    /// `None` if `path` is not a URL.
    pub fn connect(
        &self,
        path: impl AsRef<Path>,
        settings: &StoreSettings,
    ) -> Result<Option<Location>, ConfigError> {
        let Some((scheme, bucket, key)) = Location::split(path.as_ref()) else { return Ok(None) };
        match self.stores.get(&*scheme.to_lowercase()) {
            Some(_) if bucket.is_empty() => {
                Err(ConfigError::new(format!("a bucket must follow `{scheme}://`")))
            }
            Some(connect) => {
                Ok(Some(Location { store: connect(bucket, settings)?, key: key.to_owned() }))
            }
            None => {
                let known: Vec<_> =
                    self.stores.keys().map(|scheme| format!("{scheme}://")).collect();
                Err(ConfigError::new(format!(
                    "there is no store `{scheme}://`; this build has: {}",
                    known.join(", ")
                )))
            }
        }
    }
}
