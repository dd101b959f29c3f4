//! A chain's work on one task.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use twoport_core::{ChainId, Counts, Failure, FileInfo, Invalid, Metrics, Origin, Report};
use twoport_encode::Provenance;

use super::Shared;
use super::intake::{Task, Work};
use super::lane::{Ending, Lane, Release};
use super::messages::{self, Closing};
use super::visit::Visit;
use crate::delivery::Stamp;

pub(super) struct Chain {
    pub shared: Arc<Shared>,
    pub lane: Lane,
    pub id: ChainId,
    pub threads: NonZeroUsize,
}

impl Chain {
    /// `seen` is how the file looked when the task was last put off.
    pub fn process(&self, task: &Task, seen: Option<Stamp>) -> Ending {
        match &task.work {
            Work::Refuse { file, why, message } => self.refuse(file, why, message),
            Work::Read(place, announcement) => Visit {
                chain: self,
                place,
                announcement,
                home: &task.home,
                seen,
                started: Instant::now(),
            }
            .run(),
        }
    }

    fn refuse(&self, file: &FileInfo, why: &Failure, message: &[u8]) -> Ending {
        let (output, origin) = (&*self.shared.output, Origin::new(file.clone(), self.id.clone()));
        let invalid = Invalid { code: why.code.clone(), ..Invalid::new("", &why.message, message) };
        let invalid = messages::invalid(output, invalid, 0, Provenance::new(&origin));
        let report =
            Report { counts: Counts { invalid: 1, ..Counts::default() }, ..Report::default() };
        let closing = Closing::new(Metrics::new(
            origin.into(),
            report,
            Err(why.clone().into()),
            Duration::ZERO,
        ));
        let mut write = closing.into_write(output);
        write.payloads.insert(0, invalid);
        Ending { write, ..Release::Finished(None).into() }
    }
}
