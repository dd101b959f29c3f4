//! The committed progress of every file, in memory.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use super::{Delivery, Identity, Sight, Stage, rotation};
use crate::Pipeline;
use crate::config::Place;

/// An output fills it from its store when it starts, and keeps it up to date.
#[derive(Default)]
pub struct Ledger(RwLock<Tables>);

#[derive(Default)]
struct Tables {
    /// In rising order of generation.
    by_home: HashMap<String, Vec<Arc<Delivery>>>,
    by_new_name: HashMap<String, Vec<Arc<Delivery>>>,
    by_identity: HashMap<Identity, Vec<Arc<Delivery>>>,
}

impl Ledger {
    /// Takes in a committed snapshot, unless it already has a later one.
    pub fn apply(&self, delivery: Delivery) {
        let tables = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        let new = Arc::new(delivery);
        let generations =
            tables.by_home.entry(new.home.clone()).or_insert_with(|| Vec::with_capacity(1));
        match generations.binary_search_by_key(&new.generation, |each| each.generation) {
            Ok(at) if generations[at].revision >= new.revision => return,
            Ok(at) => {
                let old = std::mem::replace(&mut generations[at], new.clone());
                unlist(&mut tables.by_new_name, old.renamed_to.as_ref(), &old);
                unlist(&mut tables.by_identity, old.identity.as_ref(), &old);
            }
            Err(at) => generations.insert(at, new.clone()),
        }
        if let Some(name) = &new.renamed_to {
            tables.by_new_name.entry(name.clone()).or_default().push(new.clone());
        }
        if let Some(identity) = new.identity {
            tables.by_identity.entry(identity).or_insert_with(|| Vec::with_capacity(1)).push(new);
        }
    }

    /// Every snapshot, in no particular order.
    pub fn all(&self) -> Vec<Arc<Delivery>> {
        self.tables().by_home.values().flatten().cloned().collect()
    }

    /// Those whose pass was interrupted, is still going on, or is to be followed by another.
    pub(crate) fn being_read(&self) -> Vec<Arc<Delivery>> {
        let tables = self.tables();
        let latest = tables.by_home.values().filter_map(|generations| generations.last());
        latest.filter(|delivery| !delivery.is_closed()).cloned().collect()
    }

    /// The delivery that the file at `place` continues or replaces.
    pub(crate) fn find(
        &self,
        pipeline: &Pipeline,
        place: &Place,
        sight: Option<&Sight>,
    ) -> Option<Arc<Delivery>> {
        let identity = sight.and_then(Sight::identity);
        let itself = self.find_itself(pipeline, place, identity);
        let Some(stamp) = sight.map(Sight::stamp) else { return itself };
        // A compressor may still have been at work when it was last looked at, or its name may be used again.
        let is_sure = |old: &Arc<Delivery>| {
            old.stamp == Some(stamp) || (old.identity == identity && old.sent.records() > 0)
        };
        if itself.as_ref().is_some_and(is_sure) {
            return itself;
        }
        let modified = |old: &Arc<Delivery>| old.stamp.map(|stamp| stamp.modified);
        let namesake = itself.as_ref().filter(|old| old.sent.records() > 0).and_then(modified);
        let rotated = rotation::uncompressed(self, pipeline, place, stamp).into_iter().next();
        rotated.filter(|rotated| modified(rotated) > namesake).or(itself)
    }

    /// Those that had `name` first, or have it now.
    pub(super) fn ever_called(&self, name: &str) -> Vec<Arc<Delivery>> {
        let Tables { by_home, by_new_name, .. } = &*self.tables();
        [by_home, by_new_name]
            .into_iter()
            .flat_map(|table| table.get(name))
            .flatten()
            .cloned()
            .collect()
    }

    /// By its identity or its name.
    fn find_itself(
        &self,
        pipeline: &Pipeline,
        place: &Place,
        identity: Option<Identity>,
    ) -> Option<Arc<Delivery>> {
        let (tables, name) = (self.tables(), place.name.as_str());
        let recency = |delivery: &&Arc<Delivery>| {
            (delivery.stamp.map(|stamp| stamp.changed), delivery.generation)
        };
        let same_file = identity
            .and_then(|identity| tables.by_identity.get(&identity))
            .map_or(&[][..], Vec::as_slice);
        let latest = same_file.iter().max_by_key(recency);
        if latest.is_some_and(|latest| latest.name() == name) {
            return latest.cloned();
        }
        let at_home = tables.by_home.get(name).and_then(|all| {
            let is_replaced = |old: &&Arc<Delivery>| {
                all.iter()
                    .rev()
                    .take_while(|new| new.generation > old.generation)
                    .any(|new| new.replaces == Some(old.generation))
            };
            all.iter().rfind(|each| each.renamed_to.is_none()).filter(|last| !is_replaced(last))
        });
        let by_name = at_home.into_iter().chain(tables.by_new_name.get(name).into_iter().flatten());
        let (by_name, latest) = (by_name.max_by_key(recency).cloned(), latest.cloned());
        drop(tables);

        // A file that still has its old name too, if only in the archive, was linked, and the link is a copy like any other.
        let is_still_there = |old: &Arc<Delivery>| {
            pipeline.place_named(old.name()).is_some_and(|old| {
                let moved = old.input.destinations().map(|folder| folder.join(&old.within));
                let mut others = moved.chain([old.path.clone()]).filter(|path| *path != place.path);
                others
                    .any(|path| path.metadata().is_ok_and(|found| Identity::of(&found) == identity))
            })
        };
        latest.filter(|old| old.stage != Stage::Unwanted && !is_still_there(old)).or(by_name)
    }

    /// The generation that the request `replay` started.
    pub(crate) fn replay(&self, home: &str, replay: &str) -> Option<Arc<Delivery>> {
        self.tables()
            .by_home
            .get(home)?
            .iter()
            .rfind(|each| each.replay.as_deref() == Some(replay))
            .cloned()
    }

    pub(crate) fn next_generation(&self, home: &str) -> u32 {
        self.tables()
            .by_home
            .get(home)
            .and_then(|all| all.last())
            .map_or(1, |last| last.generation + 1)
    }

    fn tables(&self) -> RwLockReadGuard<'_, Tables> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unlist<K: Eq + std::hash::Hash>(
    table: &mut HashMap<K, Vec<Arc<Delivery>>>,
    key: Option<&K>,
    old: &Arc<Delivery>,
) {
    if let Some(key) = key
        && let Some(list) = table.get_mut(key)
    {
        list.retain(|each| !Arc::ptr_eq(each, old));
        if list.is_empty() {
            table.remove(key);
        }
    }
}
