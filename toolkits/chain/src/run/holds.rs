//! Which files this copy has in hand. The ledger knows a file only from its first commit on, so one
//! that is renamed before that would pass for a second file.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use crate::delivery::Identity;

#[derive(Debug, Clone, Default)]
pub(super) struct Holds(Arc<Mutex<HashSet<Identity>>>);

/// Kept until the commit that follows a pass has reached the ledger.
#[derive(Debug)]
pub(super) struct Hold(Holds, Identity);

impl Holds {
    /// `None` if the file is already held, under whatever name.
    pub fn take(&self, file: Identity) -> Option<Hold> {
        let is_free = self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(file);
        is_free.then(|| Hold(self.clone(), file))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.1);
    }
}
