//! A pipeline at work.

mod archive;
mod chain;
mod dispatcher;
mod events;
mod holds;
mod intake;
mod lane;
mod messages;
mod observer;
mod progress;
mod recall;
mod records;
mod scanner;
mod schedule;
mod sender;
mod share;
mod visit;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use observer::{Observer, Pass, Tally};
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
    observer: Option<Arc<dyn Observer>>,
    holds: holds::Holds,
    avro: records::AvroWriters,
    stopping: AtomicBool,
}

impl Shared {
    fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }
}

/// One copy of a pipeline.
pub struct Run(Shared);

impl Run {
    /// Nothing happens until [`until`](Self::until).
    pub fn new(pipeline: Pipeline, output: Arc<dyn Output>) -> Self {
        Self(Shared {
            pipeline,
            output,
            progress: Progress::default(),
            holds: Default::default(),
            avro: Default::default(),
            observer: None,
            stopping: AtomicBool::new(false),
        })
    }

    /// Has `observer` told of its work.
    pub fn observed_by(self, observer: Arc<dyn Observer>) -> Self {
        Self(Shared { observer: Some(observer), ..self.0 })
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
        let shared = Arc::new(self.0);
        dispatcher::run(&shared, end, stop).await?;
        Ok(shared.progress.summary())
    }
}
