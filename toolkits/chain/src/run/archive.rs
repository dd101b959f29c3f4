//! Moving a committed file out of its input, without overwriting anything or taking unread bytes along.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Progress;
use crate::config::{Place, numbered};
use crate::delivery::{Delivery, Identity, Stage, Stamp};
use crate::folder::{rename_new, sync_folder};

/// A moved file is looked for under so many numbered names.
const MOST_NUMBERS: usize = 100;
/// A writer that still has a file open cannot follow it to another file system, so the original is kept this long.
const KEPT: Duration = Duration::from_secs(60 * 60);

#[derive(Debug)]
pub(super) struct Move {
    from: PathBuf,
    to: PathBuf,
    /// Where the original is kept, out of sight, if the move is a copy.
    kept: Option<PathBuf>,
    /// The file as it was read.
    stamp: Stamp,
    /// Where to start looking for a free name. The earlier generations have most likely taken those below.
    first_number: u32,
    span: tracing::Span,
}

impl Move {
    /// `None` if a file whose pass ended as `delivery` says stays at `place`.
    pub fn after(delivery: &Delivery, place: &Place) -> Option<Self> {
        let folder = match delivery.stage {
            Stage::Done | Stage::Skipped => &place.input.archive,
            Stage::Failed => &place.input.failed,
            Stage::Reading | Stage::Following | Stage::Unwanted => &None,
        };
        let to = folder.as_ref()?.join(&place.within);
        (to != place.path).then_some(Self {
            from: place.path.clone(),
            to,
            kept: (delivery.identity.filter(|_| place.input.scan))
                .map(|identity| place.path.with_file_name(format!(".twoport-{identity}.moved"))),
            stamp: delivery.stamp?,
            first_number: delivery.generation.max(2) - 1,
            span: tracing::Span::none(),
        })
    }

    pub fn logged_in(self, span: tracing::Span) -> Self {
        Self { span, ..self }
    }

    /// Does nothing if the file is gone, or is no longer what was read. It can be interrupted
    /// anywhere and done again.
    pub fn carry_out(&self, progress: &Progress) {
        if let Err(error) = self.try_to_move() {
            let Self { from, to, .. } = self;
            tracing::error!(
                parent: &self.span,
                "{from:?} was committed but cannot be moved to {to:?}, which will be tried again: {error}"
            );
            progress.update(|summary| summary.unmoved += 1);
        }
    }

    /// Puts the file back if it was moved, and was written to `within` this time of what had been read.
    /// Otherwise it removes an original that has been kept for long enough.
    pub fn undo_if_grown(&self, identity: Identity, within: Duration) {
        let look = |path: PathBuf| Some((fs::metadata(&path).ok()?, path));
        let others = (self.first_number..).map_while(|number| look(numbered(&self.to, number)));
        let first = self.kept.iter().chain([&self.to]).cloned().filter_map(look);
        let mut all = first.chain(others.take(MOST_NUMBERS));
        let Some((now, path)) = all.find(|(each, _)| Identity::of(each) == Some(identity)) else {
            return;
        };
        let now = Stamp::of(&now);
        let later = i128::from(now.modified) - i128::from(self.stamp.modified);
        if now.size > self.stamp.size && later < within.as_nanos() as i128 {
            match first_free(&self.from, 1, |back| rename_new(&path, back)) {
                Ok(back) => {
                    tracing::warn!("{path:?} grew after it was moved, and is {back:?} again")
                }
                Err(error) => tracing::error!(
                    "{path:?} grew after it was moved, and cannot be put back: {error}"
                ),
            }
        } else if self.kept.as_ref() == Some(&path) && now.since_written() > KEPT {
            // Another copy may have been quicker, and the next look tries again.
            let _ = fs::remove_file(path);
        }
    }

    fn try_to_move(&self) -> io::Result<()> {
        // An announcement may name a folder, or a path that leads out of the input through a link.
        let parent = self.from.parent().expect("a file lies in a folder");
        if !self.is_as_read()? || self.from.is_dir() || parent.canonicalize()? != parent {
            return Ok(());
        }
        let folder = self.to.parent().expect("a file lies in a folder");
        fs::create_dir_all(folder)?;
        match first_free(&self.to, self.first_number, |to| rename_new(&self.from, to)) {
            // A rename changes the inode's change time, so that is left out here.
            Ok(to) if fs::metadata(&to).is_ok_and(|moved| !self.has_same_content(&moved)) => {
                // The file was replaced in the instant after the check. It has not been read.
                first_free(&self.from, 1, |back| rename_new(&to, back)).map(drop)
            }
            Ok(_) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                self.copy_and_remove(folder)
            }
            Err(error) => Err(error),
        }
    }

    fn is_as_read(&self) -> io::Result<bool> {
        match fs::metadata(&self.from) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            metadata => Ok(Stamp::of(&metadata?) == self.stamp),
        }
    }

    fn has_same_content(&self, metadata: &Metadata) -> bool {
        Stamp { changed: self.stamp.changed, ..Stamp::of(metadata) } == self.stamp
    }

    fn copy_and_remove(&self, folder: &Path) -> io::Result<()> {
        // The name depends on the file alone, so a second try reuses what an interrupted one left.
        let partial = folder.join(format!(
            ".twoport-{}.part",
            twoport_core::Origin::file_id_of(self.from.as_os_str().as_encoded_bytes(), 0)
        ));
        fs::copy(&self.from, &partial)?;
        let copy = File::open(&partial)?;
        copy.set_modified(fs::metadata(&self.from)?.modified()?)?;
        copy.sync_all()?;
        if !self.is_as_read()? {
            return fs::remove_file(&partial);
        }
        first_free(&self.to, self.first_number, |to| match rename_new(&partial, to) {
            // An interrupted move has put it there already.
            Err(error)
                if error.kind() == io::ErrorKind::AlreadyExists && are_equal(&partial, to)? =>
            {
                fs::remove_file(&partial)
            }
            result => result,
        })?;
        sync_folder(folder)?;
        match &self.kept {
            _ if !self.is_as_read()? => Ok(()),
            // Another link to it may be kept already.
            Some(kept) if self.stamp.since_written() < KEPT && !kept.exists() => {
                fs::rename(&self.from, kept)
            }
            _ => fs::remove_file(&self.from),
        }
    }
}

/// Tries `a.csv`, and then `a.1.csv` and so on from the number `first`, until `put` finds one that does not exist.
fn first_free(
    path: &Path,
    first: u32,
    put: impl Fn(&Path) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let mut candidate = path.to_owned();
    for number in first.. {
        match put(&candidate) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => {
                result?;
                break;
            }
        }
        candidate = numbered(path, number);
    }
    Ok(candidate)
}

fn are_equal(one: &Path, other: &Path) -> io::Result<bool> {
    let (mut one, mut other) =
        (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let common = left.len().min(right.len());
        if common == 0 || left[..common] != right[..common] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(common);
        other.consume(common);
    }
}
