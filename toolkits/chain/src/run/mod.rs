//! A pipeline at work.

mod archive;
mod chain;
mod dispatcher;
mod events;
mod holds;
mod intake;
mod lane;
mod listing;
mod messages;
mod progress;
mod records;
mod scanner;
mod schedule;
mod sender;
mod visit;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use progress::{Progress, Summary};

use crate::{Output, OutputError, Pipeline};

/// When a run ends by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// Never: it watches its inputs.
    Stopped,
    /// When the files that its first scan found, and all announcements, are finished.
    Done,
    /// When all announcements are finished. It does not scan.
    Drained,
}

/// What the threads of a run share.
struct Shared {
    pipeline: Pipeline,
    output: Arc<dyn Output>,
    progress: Progress,
    holds: holds::Holds,
    stopping: AtomicBool,
}

impl Shared {
    fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}

/// One copy of a pipeline.
pub struct Run(Arc<Shared>);

impl Run {
    /// Nothing happens until [`until`](Self::until).
    pub fn new(pipeline: Pipeline, output: Arc<dyn Output>) -> Self {
        Self(Arc::new(Shared {
            pipeline,
            output,
            progress: Progress::default(),
            holds: Default::default(),
            stopping: AtomicBool::new(false),
        }))
    }

    /// The counts so far, for another thread to look at.
    pub fn progress(&self) -> Progress {
        self.0.progress.clone()
    }

    /// Works until `end`, or until `stop` is ready, and then commits what is in hand. Needs a Tokio
    /// runtime with timers. An outage is waited out; an error is something that needs a person.
    pub async fn until(
        self,
        end: Until,
        stop: impl Future<Output = ()>,
    ) -> Result<Summary, OutputError> {
        dispatcher::run(&self.0, end, stop).await?;
        Ok(self.0.progress.summary())
    }
}
