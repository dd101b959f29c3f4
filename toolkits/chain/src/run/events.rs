//! What a run's threads tell its dispatcher.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::intake::Task;
use super::lane::{Opening, Retry};
use crate::delivery::Stamp;
use crate::{LaneId, OutputError, Ticket, Transaction};

pub(super) enum Event {
    Received(LaneId, Ticket, Arc<Task>),
    Assigned(LaneId),
    Revoked(LaneId),
    /// The queue was empty after the question with this number was asked.
    Drained(u64),
    /// The files of the first scan are all finished.
    Scanned,
    Opened(Opening, Result<Box<dyn Transaction>, OutputError>),
    Committed(Opening, Vec<(Ticket, Option<Retry>)>),
    Closed(Opening, Result<(), OutputError>),
    ChainFree {
        opening: Opening,
        group: String,
        number: usize,
    },
    ReopenDue(Opening),
    RetryDue(Turn),
    Fatal(OutputError),
}

#[derive(Clone)]
pub(super) struct Events(UnboundedSender<Event>);

impl Events {
    pub fn channel() -> (Self, UnboundedReceiver<Event>) {
        let (events, inbox) = unbounded_channel();
        (Self(events), inbox)
    }

    /// Nobody listens once the run has ended.
    pub fn send(&self, event: Event) {
        let _ = self.0.send(event);
    }

    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Runs `work` on a thread of its own. A panic there ends the run, which would otherwise wait for ever.
    pub fn spawn(
        &self,
        name: &'static str,
        work: impl FnOnce(&Events) + Send + 'static,
    ) -> std::thread::JoinHandle<()> {
        std::thread::Builder::new()
            .name(name.into())
            .spawn(self.guard(name, work))
            .expect("a thread can be started")
    }

    /// `work`, made to report its own panic.
    pub fn guard<F: FnOnce(&Events)>(&self, name: &'static str, work: F) -> impl FnOnce() + use<F> {
        let events = self.clone();
        move || {
            if catch_unwind(AssertUnwindSafe(|| work(&events))).is_err() {
                events.send(Event::Fatal(OutputError::Refused(format!(
                    "an internal error stopped a {name} thread"
                ))));
            }
        }
    }

    pub fn send_after(&self, delay: Duration, event: Event) {
        let events = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            events.send(event);
        });
    }
}

/// A task whose turn has come.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub opening: Opening,
    pub ticket: Ticket,
    pub seen: Option<Stamp>,
}
