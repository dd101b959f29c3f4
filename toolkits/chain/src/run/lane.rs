//! The thread that owns one lane's transaction. Chains feed it; it commits on a timer.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use twoport_core::{Metrics, Status, Stopped};

use super::archive::Move;
use super::events::{Event, Events};
use super::holds::Hold;
use super::{Pass, Shared, Tally};
use crate::delivery::Stamp;
use crate::{Announcement, Delivery, LaneId, OutputError, Payload, Ticket, Transaction};

/// The bytes that may wait for one lane before its chains have to.
const BUDGET: usize = 8 << 20;
/// What a message costs beside its payload.
const OVERHEAD: usize = 1 << 10;

/// One opening of one lane. What is said of an earlier opening no longer counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Opening {
    pub lane: LaneId,
    pub serial: u64,
}

/// Tuples of one file and the progress that counts them. They are never committed apart.
#[derive(Default)]
pub(super) struct Write {
    pub payloads: Vec<Payload>,
    pub progress: Option<Delivery>,
    /// Whose `payloads` they are.
    pub pass: Option<Pass>,
    /// The tuple that `payloads` closes the file with, to be logged once it is committed.
    pub metrics: Option<Metrics>,
}

/// A task's last message. Its tuples and its release share a commit, or a crash between the two
/// would repeat the tuples.
pub(super) struct Ending {
    pub write: Write,
    pub release: Release,
    pub hold: Option<Hold>,
}

impl From<Release> for Ending {
    fn from(release: Release) -> Self {
        Self { write: Write::default(), release, hold: None }
    }
}

/// How a chain lets go of a task. It takes effect with the next commit, since only then does the
/// ledger show what the chain has sent.
#[derive(Debug)]
pub(super) enum Release {
    Finished(Option<Move>),
    /// It belongs to another lane or name.
    Forward(Announcement),
    Retry(Retry),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Retry {
    pub after: Duration,
    /// If the file still looks like this then, it has settled.
    pub seen: Option<Stamp>,
}

enum Message {
    Write { home: String, write: Box<Write>, _room: OwnedSemaphorePermit },
    End { home: String, ticket: Ticket, ending: Box<Ending> },
    Commit,
    Close,
}

#[derive(Clone)]
pub(super) struct Lane {
    pub opening: Opening,
    messages: mpsc::Sender<Message>,
    budget: Arc<Semaphore>,
    runtime: tokio::runtime::Handle,
}

impl Lane {
    /// Starts the thread for a lane that [`Output::open`](crate::Output::open) has opened.
    pub fn start(
        shared: &Arc<Shared>,
        events: &Events,
        opening: Opening,
        transaction: Box<dyn Transaction>,
    ) -> Self {
        let (messages, inbox) = mpsc::channel();
        let budget = Arc::new(Semaphore::new(BUDGET));
        let (shared, closing) = (shared.clone(), budget.clone());
        events.spawn("lane", move |events| {
            let mut writer = Writer {
                shared: &shared,
                events,
                opening,
                transaction,
                pending: Pending::default(),
            };
            let result = writer.serve(&inbox);
            closing.close();
            // The old transaction is gone before anybody opens the lane again.
            drop((inbox, writer));
            events.send(Event::Closed(opening, result));
        });
        Self { opening, messages, budget, runtime: tokio::runtime::Handle::current() }
    }

    /// Blocks while the lane is behind.
    pub fn write(&self, home: &str, write: Write) -> Result<(), Stopped> {
        let cost =
            (OVERHEAD + write.payloads.iter().map(Payload::bytes).sum::<usize>()).min(BUDGET);
        let room = self
            .runtime
            .block_on(self.budget.clone().acquire_many_owned(cost as u32))
            .map_err(|_| Stopped)?;
        let message = Message::Write { home: home.to_owned(), write: write.into(), _room: room };
        self.messages.send(message).map_err(|_| Stopped)
    }

    /// A lane that has closed needs no answer: its tasks are dealt out again.
    pub fn end(&self, home: &str, ticket: Ticket, ending: Ending) {
        let _ = self.messages.send(Message::End {
            home: home.to_owned(),
            ticket,
            ending: ending.into(),
        });
    }

    /// Commits without waiting for the timer.
    pub fn commit(&self) {
        let _ = self.messages.send(Message::Commit);
    }

    /// Commits what it has been given, and takes no more.
    pub fn close(&self) {
        self.budget.close();
        let _ = self.messages.send(Message::Close);
    }

    pub fn is_closed(&self) -> bool {
        self.budget.is_closed()
    }
}

/// What the open transaction holds.
#[derive(Default)]
struct Pending {
    since: Option<Instant>,
    progress: HashMap<(String, u32), Delivery>,
    released: Vec<(Ticket, Release)>,
    holds: Vec<Hold>,
    closed: Vec<Metrics>,
    /// For each port.
    tuples: [u64; 3],
    tally: Option<Box<dyn Tally>>,
}

struct Writer<'a> {
    shared: &'a Shared,
    events: &'a Events,
    opening: Opening,
    transaction: Box<dyn Transaction>,
    pending: Pending,
}

impl Writer<'_> {
    fn serve(&mut self, inbox: &Receiver<Message>) -> Result<(), OutputError> {
        let interval = self.shared.pipeline.commit_interval;
        let mut hurried = false;
        loop {
            // Once the run is stopping, all that is left shares the last commit.
            let left = self
                .pending
                .since
                .filter(|_| !self.shared.is_stopping())
                .map(|since| interval.saturating_sub(since.elapsed()));
            let message = match left {
                Some(Duration::ZERO) => Err(RecvTimeoutError::Timeout),
                // What has already arrived shares the commit that was asked for.
                Some(_) if hurried => inbox.recv_timeout(Duration::ZERO),
                Some(left) => inbox.recv_timeout(left),
                None => inbox.recv().map_err(RecvTimeoutError::from),
            };
            match message {
                Ok(Message::Write { home, write, _room }) => self.write(&home, *write)?,
                Ok(Message::End { home, ticket, ending }) => self.end(&home, ticket, *ending)?,
                Ok(Message::Commit) => hurried = self.pending.since.is_some(),
                Ok(Message::Close) | Err(RecvTimeoutError::Disconnected) => return self.commit(),
                Err(RecvTimeoutError::Timeout) => {
                    hurried = false;
                    self.commit()?;
                }
            }
        }
    }

    fn write(&mut self, home: &str, write: Write) -> Result<(), OutputError> {
        let pending = &mut self.pending;
        pending.since.get_or_insert_with(Instant::now);
        for payload in write.payloads {
            let (port, count) = payload.count();
            pending.tuples[port as usize] += count;
            if let Some((observer, pass)) = self.shared.observer.as_ref().zip(write.pass.as_ref()) {
                pending.tally.get_or_insert_with(|| observer.tally()).add(pass, &payload);
            }
            self.transaction.write(home, payload)?;
        }
        pending.progress.extend(
            write.progress.map(|delivery| ((delivery.home.clone(), delivery.generation), delivery)),
        );
        pending.closed.extend(write.metrics.map(|metrics| Metrics { detected: None, ..metrics }));
        Ok(())
    }

    fn end(&mut self, home: &str, ticket: Ticket, ending: Ending) -> Result<(), OutputError> {
        let Ending { write, release, hold } = ending;
        self.write(home, write)?;
        self.pending.holds.extend(hold);
        if let Release::Forward(announcement) = &release {
            self.transaction.forward(announcement)?;
        }
        self.pending.released.push((ticket, release));
        Ok(())
    }

    fn commit(&mut self) -> Result<(), OutputError> {
        let Pending {
            progress, released, holds, closed, tuples: [records, invalid, _], tally, ..
        } = std::mem::take(&mut self.pending);
        let progress: Vec<_> = progress.into_values().collect();
        let finished = released.iter().filter(|(_, release)| !matches!(release, Release::Retry(_)));
        let finished: Vec<_> = finished.map(|(ticket, _)| *ticket).collect();
        if !(progress.is_empty() && finished.is_empty() && closed.is_empty()) {
            let started = Instant::now();
            self.transaction.commit(&progress, &finished)?;
            tally.into_iter().for_each(|tally| tally.commit(started.elapsed()));
        }

        progress.into_iter().for_each(|delivery| self.shared.output.ledger().apply(delivery));
        drop(holds);
        self.shared.progress.update(|summary| {
            (summary.records, summary.invalid) =
                (summary.records + records, summary.invalid + invalid);
            closed.iter().for_each(|metrics| summary.count(metrics.status));
        });
        closed.iter().for_each(log);
        let outcomes = released.into_iter().map(|(ticket, release)| match release {
            Release::Retry(retry) => (ticket, Some(retry)),
            Release::Finished(Some(file)) => {
                file.carry_out(&self.shared.progress);
                (ticket, None)
            }
            Release::Finished(None) | Release::Forward(_) => (ticket, None),
        });
        self.events.send(Event::Committed(self.opening, outcomes.collect()));
        Ok(())
    }
}

fn log(metrics: &Metrics) {
    let _span = metrics.origin.span().entered();
    let Metrics { status, counts, .. } = metrics;
    match &metrics.error {
        Some(error) => tracing::error!(code = %error.code, "{error}"),
        None if *status == Status::Skipped => {
            tracing::warn!("skipped: {}", metrics.messages.join("; "))
        }
        None => {
            metrics.messages.iter().for_each(|message| tracing::warn!("{message}"));
            tracing::info!(?status, parsed = counts.parsed, invalid = counts.invalid, "committed");
        }
    }
}
