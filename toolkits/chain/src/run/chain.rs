//! A chain's work on one task.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use twoport_core::{
    ChainId, Counts, Failure, FileInfo, Invalid, Metrics, Origin, ReadError, Report,
};
use twoport_encode::Provenance;

use super::Shared;
use super::intake::{Task, Work};
use super::lane::{Lane, Release, Retry, Write};
use super::messages::{self, Closing};
use super::visit::Visit;
use crate::delivery::Stamp;

const AFTER_OUTAGE: Duration = Duration::from_secs(2);
/// The shortest wait for a file to settle.
pub(super) const A_MOMENT: Duration = Duration::from_millis(50);

pub(super) struct Chain {
    pub shared: Arc<Shared>,
    pub lane: Lane,
    pub id: ChainId,
    pub threads: NonZeroUsize,
}

impl Chain {
    /// `seen` is how the file looked when the task was last put off.
    pub fn process(&self, task: &Task, seen: Option<Stamp>) -> Release {
        let result = match &task.work {
            Work::Refuse { file, why, message } => self.refuse(file, why, message),
            Work::Read(place, announcement) => Visit {
                chain: self,
                place,
                announcement,
                home: &task.home,
                started: Instant::now(),
            }
            .run(seen),
        };
        result.unwrap_or_else(|error| {
            if let (Work::Read(place, _), false) = (&task.work, matches!(error, ReadError::Stopped))
            {
                Origin::new(place.file_info(), self.id.clone())
                    .span()
                    .in_scope(|| tracing::warn!("{error}; waiting"));
            }
            let after = if matches!(error, ReadError::Changed) { A_MOMENT } else { AFTER_OUTAGE };
            Release::Retry(Retry { after, seen: None })
        })
    }

    fn refuse(&self, file: &FileInfo, why: &Failure, message: &[u8]) -> Result<Release, ReadError> {
        let (output, origin) = (&*self.shared.output, Origin::new(file.clone(), self.id.clone()));
        let invalid = Invalid { code: why.code.clone(), ..Invalid::new("", &why.message, message) };
        let invalid = messages::invalid(output, invalid, 0, Provenance::new(&origin));
        let report =
            Report { counts: Counts { invalid: 1, ..Counts::default() }, ..Report::default() };
        let mut closing = Closing::new(Metrics::new(
            origin.into(),
            report,
            Err(why.clone().into()),
            Duration::ZERO,
        ));
        let payloads = vec![invalid, closing.payload(output)];
        self.lane.write("", Write { payloads, progress: None, metrics: Some(closing.metrics) })?;
        Ok(Release::Finished(None))
    }
}
