//! A look at a file, in a folder or in a store.

use std::fs::Metadata;
use std::ops::ControlFlow;

use twoport_core::{FileInfo, Location, Object, ReadError};

use super::{Identity, Stamp};
use crate::config::{Input, Place};

pub(crate) enum Sight {
    Local(Metadata),
    Stored(Object),
}

impl Sight {
    pub fn of(place: &Place) -> Result<Self, ReadError> {
        if let Some(Location { store, key }) = &place.input.location {
            return store
                .find(format!("{key}/{}", place.within.display()).trim_start_matches('/'))
                .map(Self::Stored);
        }
        // A link that leads nowhere is a file too, to be reported once.
        match place.path.metadata().or_else(|_| place.path.symlink_metadata()) {
            // An input that is not mounted has not lost its files.
            Err(error) if !place.input.root.is_dir() => Err(ReadError::Outage(error)),
            found => Ok(Self::Local(found?)),
        }
    }

    /// Fails unless `input` can be listed.
    pub fn check(input: &Input) -> Result<(), String> {
        match &input.location {
            None => input.root.read_dir().map(drop).map_err(|error| error.to_string()),
            Some(Location { store, key }) => {
                store.list(key, &mut |_| ControlFlow::Break(())).map_err(|error| match error {
                    ReadError::Outage(cause) => cause.to_string(),
                    error => error.to_string(),
                })
            }
        }
    }

    pub fn stamp(&self) -> Stamp {
        match self {
            Self::Local(metadata) => Stamp::of(metadata),
            Self::Stored(object) => Stamp::of_object(object),
        }
    }

    /// An object is never renamed, only copied.
    pub fn identity(&self) -> Option<Identity> {
        match self {
            Self::Local(metadata) => Identity::of(metadata),
            Self::Stored(_) => None,
        }
    }

    /// `file` with this size and time.
    pub fn describe(&self, file: FileInfo) -> FileInfo {
        match self {
            Self::Local(metadata) => file.with_metadata(metadata),
            Self::Stored(object) => object.describe(file),
        }
    }
}
