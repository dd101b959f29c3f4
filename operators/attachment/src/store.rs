//! Copies of large files, under names that depend on their content alone.
//!
//! The file itself may be archived under any free name, overwritten or deleted, so a reference to
//! it would not last.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use twoport_core::{ReadError, Source};

/// The longest extension that a copy keeps, so that programs know how to open it.
const LONGEST_EXTENSION: usize = 16;
const BLOCK: usize = 1 << 20;

/// Hands `source` to `take`, a block at a time.
pub(crate) fn each_block(
    source: &Source,
    mut take: impl FnMut(&[u8]) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    let mut block = vec![0; source.len().min(BLOCK as u64) as usize];
    (0..source.len()).step_by(BLOCK).try_for_each(|offset| {
        let count = source.read_at(&mut block, offset)?;
        take(&block[..count])
    })
}

/// The path of a copy of `source` in `store`. It is whole and on the disk when this returns.
pub(crate) fn keep(
    store: &Path,
    source: &Source,
    name: &str,
    sha256: &str,
) -> Result<PathBuf, ReadError> {
    // Whatever goes wrong with the store is no fault of the file's.
    let trouble = |error: io::Error| {
        ReadError::Outage(io::Error::other(format!("no copy can be kept in {store:?}: {error}")))
    };
    let extension = Path::new(name).extension().and_then(|extension| extension.to_str());
    let extension = extension.filter(|text| {
        text.len() <= LONGEST_EXTENSION && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
    });
    let path = store.join(sha256).with_extension(extension.unwrap_or_default());
    if !fs::metadata(&path).is_ok_and(|copy| copy.len() == source.len()) {
        fs::create_dir_all(store).map_err(trouble)?;
        // The rights of any new file, as the umask has them.
        let rights = Permissions::from_mode(0o666);
        let mut copy =
            tempfile::Builder::new().permissions(rights).tempfile_in(store).map_err(trouble)?;
        each_block(source, |block| copy.write_all(block).map_err(trouble))?;
        // Other bytes than those that were hashed must not get this name.
        source.check_unchanged()?;
        copy.as_file().sync_all().map_err(trouble)?;
        copy.persist(&path).map_err(|error| trouble(error.error))?;
    }
    for folder in store.ancestors().take(2) {
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(trouble)?;
    }
    Ok(path)
}
