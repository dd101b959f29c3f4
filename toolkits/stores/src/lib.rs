//! Amazon S3 and Azure Blob Storage as inputs, on object_store.
//!
//! ```
//! let mut registry = twoport_core::Registry::default();
//! twoport_stores::add_to(&mut registry);
//! assert!(registry.connect("s3://bucket/inbox", &Default::default())?.is_some());
//! # Ok::<(), twoport_core::ConfigError>(())
//! ```

mod bucket;
mod clients;
mod download;
mod runtime;

use twoport_core::Registry;

/// Makes `s3://` and `az://` known.
pub fn add_to(registry: &mut Registry) {
    registry.add_store("s3", clients::s3).add_store("az", clients::azure);
}
