//! What the file system or a store says about a file without its being opened.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use twoport_core::Object;
use twox_hash::XxHash3_64;

use super::state::is_zero;

/// Differs whenever the content may. Times are nanoseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub size: u64,
    pub modified: i64,
    /// The inode's change time, which a copy that keeps the modification time cannot keep.
    pub changed: i64,
    /// A hash of an object's version, since its time has only seconds.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub version: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let nanos =
            |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        let (modified, changed) = (
            nanos(metadata.mtime(), metadata.mtime_nsec()),
            nanos(metadata.ctime(), metadata.ctime_nsec()),
        );
        Self { size: metadata.len(), modified, changed, version: 0 }
    }

    pub fn of_object(object: &Object) -> Self {
        let modified = object.modified.saturating_mul(1_000_000_000);
        Self {
            size: object.size,
            modified,
            changed: modified,
            version: XxHash3_64::oneshot(object.version.as_bytes()),
        }
    }

    /// How long ago the file was last touched, by this machine's clock; 0 if that seems to lie ahead.
    pub fn age(self) -> Duration {
        let touched =
            UNIX_EPOCH + Duration::from_nanos(self.modified.max(self.changed).max(0) as u64);
        SystemTime::now().duration_since(touched).unwrap_or_default()
    }

    /// The same by its modification time alone, which a rename leaves as it is.
    pub fn since_written(self) -> Duration {
        Self { changed: 0, ..self }.age()
    }
}

/// Stays with a file when it is renamed. Inodes alone are reused. Devices are left out, since each
/// machine numbers a shared one differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Identity {
    inode: u64,
    created: u64,
}

impl Identity {
    /// `None` on a file system that keeps no creation time.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let created = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos() as u64;
        (created != 0).then_some(Self { inode: metadata.ino(), created })
    }
}

impl std::fmt::Display for Identity {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:x}-{:x}", self.inode, self.created)
    }
}
