//! A log that is compressed when it is rotated is a new file to the file system. Its name and its
//! time say which log it is likely to be, and its records then prove it or not.

use std::path::Path;
use std::sync::Arc;

use twoport_unpack::Compression;

use super::{Delivery, Identity, Ledger, Stamp};
use crate::Pipeline;
use crate::config::Place;

const SECOND: i64 = 1_000_000_000;

pub(super) fn is_compressed(name: &str) -> bool {
    Compression::by_extension(Path::new(name)).is_some()
}

/// Of the deliveries whose files are gone, the last to be written before the compressed one at `place`,
/// and then any others that have its very time. An older one could begin alike by chance.
pub(crate) fn uncompressed(
    ledger: &Ledger,
    pipeline: &Pipeline,
    place: &Place,
    stamp: Stamp,
) -> Vec<Arc<Delivery>> {
    if !(is_compressed(&place.name) && place.input.keeps_its_files()) {
        return Vec::new();
    }
    // Compressors keep a file's time, some only to the second.
    let latest =
        stamp.modified.saturating_add(if stamp.modified % SECOND == 0 { SECOND - 1 } else { 0 });
    let known: Vec<_> =
        earlier_names(&place.name).iter().flat_map(|name| ledger.ever_called(name)).collect();
    let is_replaced = |old: &Delivery| {
        known.iter().any(|new| new.home == old.home && new.replaces == Some(old.generation))
    };
    // One that was copied and then emptied is gone too.
    let is_there = |old: &Delivery, read: Stamp| {
        let now = pipeline.place_named(old.name()).and_then(|place| place.path.metadata().ok());
        now.is_some_and(|now| Identity::of(&now) == old.identity && now.len() >= read.size)
            && !is_replaced(old)
    };
    let mut candidates: Vec<_> = (known.iter())
        .filter(|old| old.sent.records() > 0 && !is_compressed(old.name()))
        .filter_map(|old| Some((old, old.stamp.filter(|read| read.modified <= latest)?)))
        .collect();
    candidates.sort_unstable_by_key(|(old, read)| (read.modified, old.generation, &old.home));
    candidates.dedup_by_key(|(old, _)| Arc::as_ptr(old));
    let mut gone = candidates.into_iter().rev().filter(|(old, read)| !is_there(old, *read));
    let last = gone.next();
    let tied = gone.take_while(|(_, read)| read.modified >= stamp.modified);
    last.into_iter().chain(tied).map(|(old, _)| old.clone()).collect()
}

/// What `app.log.2.gz`, `app.log-20270131.gz` or `app-2027-01-31.log.gz` may have been called. Only
/// a number or a date may have been added: with a word, it could be another machine's file.
fn earlier_names(compressed: &str) -> Vec<String> {
    let plain = compressed.rsplit_once('.').map_or(compressed, |(plain, _)| plain);
    let stems = |name: &str| -> Vec<String> {
        let least =
            name.trim_end_matches(|each: char| each.is_ascii_digit() || ".-_".contains(each));
        let ends = name.match_indices(['.', '-', '_']).map(|(end, _)| end);
        ends.filter(|&end| end >= least.len()).map(|end| name[..end].to_owned()).collect()
    };
    let of_logs = plain.strip_suffix(".log").into_iter().flat_map(stems).map(|stem| stem + ".log");
    stems(plain).into_iter().chain(of_logs).chain([plain.to_owned()]).collect()
}
