//! A bucket or a container: its objects, and whose fault an error is.

use std::collections::HashMap;
use std::io;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use futures::StreamExt;
use object_store::path::Path;
use object_store::{Error, ObjectMeta, ObjectStore, ObjectStoreExt};
use twoport_core::{Content, Object, ReadError, Store};

use crate::download::Download;
use crate::runtime::run;

/// So many objects of a listing come over from the requests' thread at once.
const PAGE: usize = 1000;

pub(crate) type Client = Arc<dyn ObjectStore>;
type Connect = Box<dyn FnOnce() -> Result<Client, String> + Send>;

pub(crate) struct Bucket {
    client: LazyLock<Result<Client, String>, Connect>,
    /// Whether each empty object of the last listings is one, by its key and version.
    empty: Mutex<HashMap<(String, String), bool>>,
}

impl Bucket {
    pub fn new(connect: Connect) -> Self {
        Self { client: LazyLock::new(connect), empty: Mutex::default() }
    }

    fn client(&self) -> Result<Client, ReadError> {
        (*self.client).clone().map_err(|why| ReadError::file("unreadable", why))
    }

    /// Consoles mark a folder with an empty object whose key ends in a slash, and object_store lists
    /// that without the slash.
    fn is_folder_mark(&self, object: &Object) -> Result<bool, ReadError> {
        if object.size > 0 {
            return Ok(false);
        }
        let mut known = self.empty.lock().unwrap_or_else(PoisonError::into_inner);
        let id = (object.key.clone(), object.version.clone());
        let is_object = match known.get(&id) {
            Some(&is_object) => is_object,
            None => match self.find(&object.key) {
                Err(ReadError::File(failure)) => failure.code != "missing",
                found => found.map(|_| true)?,
            },
        };
        known.insert(id, is_object);
        Ok(!is_object)
    }
}

impl Store for Bucket {
    fn list(
        &self,
        prefix: &str,
        each: &mut dyn FnMut(Object) -> ControlFlow<()>,
    ) -> Result<(), ReadError> {
        let mut pages = self.client()?.list(Some(&path(prefix)?)).ready_chunks(PAGE);
        loop {
            let page;
            (page, pages) = run(async move { (pages.next().await, pages) });
            let Some(page) = page else { return Ok(()) };
            for found in page {
                let object = object(found.map_err(outage)?);
                if !self.is_folder_mark(&object)? && each(object).is_break() {
                    return Ok(());
                }
            }
        }
    }

    fn find(&self, key: &str) -> Result<Object, ReadError> {
        let (client, path) = (self.client()?, path(key)?);
        run(async move {
            match client.head(&path).await {
                Ok(found) => Ok(object(found)),
                Err(error) => Err(blame(&client, &path, error).await),
            }
        })
    }

    fn open(&self, object: &Object) -> Result<Arc<dyn Content>, ReadError> {
        Ok(Arc::new(Download::new(self.client()?, path(&object.key)?, object)?))
    }
}

fn path(key: &str) -> Result<Path, ReadError> {
    Path::parse(key).map_err(|error| ReadError::file("unreadable", error.to_string()))
}

/// A listing and a look at one object spell its version and its time differently.
pub(crate) fn object(found: ObjectMeta) -> Object {
    Object {
        key: found.location.into(),
        size: found.size,
        modified: found.last_modified.timestamp(),
        version: found.e_tag.unwrap_or_default().trim_matches('"').to_owned(),
    }
}

pub(crate) fn outage(error: impl std::error::Error + Send + Sync + 'static) -> ReadError {
    ReadError::Outage(io::Error::other(error))
}

/// A bucket that is gone and credentials that have expired get the same answers as an object that
/// is missing or forbidden. They are the object's fault only if its neighbours can be listed.
pub(crate) async fn blame(client: &Client, path: &Path, error: Error) -> ReadError {
    let own = match &error {
        Error::Precondition { .. } => return ReadError::Changed,
        Error::NotFound { .. } => ReadError::file("missing", "there is no such object"),
        // Azure answers "conflict" for a blob in its archive tier.
        Error::PermissionDenied { .. } | Error::AlreadyExists { .. } => {
            ReadError::file("unreadable", format!("the object cannot be read: {error}"))
        }
        _ => return outage(error),
    };
    match client.list(path.parent().as_ref()).next().await {
        Some(Err(_)) => outage(error),
        _ => own,
    }
}
