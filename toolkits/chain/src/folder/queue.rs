//! The folder output's input port: a queue in memory, and a folder of requests from other processes.
//!
//! What the scanner announces needs no storing, since the next scan would find it again.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::disk::sync_folder;
use super::staging::names;
use crate::{Announcement, LaneId, QueueEvent, Ticket};

pub(super) const LANE: LaneId = 0;
const REQUESTS: &str = "requests";
const LOOK_FOR_REQUESTS: Duration = Duration::from_millis(250);
const MOST_AT_ONCE: usize = 1000;

pub(super) struct LocalQueue {
    requests: PathBuf,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(Ticket, Vec<u8>)>,
    last_ticket: Ticket,
    paused: bool,
    /// The files of the requests in hand.
    requests: HashMap<Ticket, String>,
    last_look: Option<Instant>,
}

impl State {
    fn push(&mut self, message: Vec<u8>) -> Ticket {
        self.last_ticket += 1;
        self.waiting.push_back((self.last_ticket, message));
        self.last_ticket
    }
}

impl LocalQueue {
    pub fn new(own: &Path) -> Self {
        Self { requests: own.join(REQUESTS), state: Mutex::default(), changed: Condvar::new() }
    }

    /// Stores each announcement as a file, which stays until a commit has finished it.
    pub fn request(own: &Path, announcements: &[Announcement]) -> io::Result<()> {
        let folder = own.join(REQUESTS);
        fs::create_dir_all(&folder)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        for (index, announcement) in announcements.iter().enumerate() {
            let partial = folder.join(format!("{now}-{}-{index:06}.part", std::process::id()));
            let mut file = File::create(&partial)?;
            file.write_all(&announcement.to_json())?;
            file.sync_all()?;
            fs::rename(&partial, partial.with_extension("json"))?;
        }
        sync_folder(&folder)
    }

    pub fn push(&self, announcements: &[Announcement]) {
        let messages: Vec<_> = announcements.iter().map(Announcement::to_json).collect();
        let mut state = self.state();
        for message in messages {
            state.push(message);
        }
        self.changed.notify_all();
    }

    pub fn poll(&self, timeout: Duration) -> Vec<QueueEvent> {
        let mut state = self.state();
        if state.last_look.is_none() {
            self.take_requests(&mut state);
            return vec![QueueEvent::Assigned(LANE)];
        } else if state.last_look.is_some_and(|last| last.elapsed() >= LOOK_FOR_REQUESTS) {
            self.take_requests(&mut state);
        }
        let is_idle = |state: &mut State| state.paused || state.waiting.is_empty();
        let (mut state, _) = self
            .changed
            .wait_timeout_while(state, timeout, is_idle)
            .unwrap_or_else(PoisonError::into_inner);
        let count = if state.paused { 0 } else { state.waiting.len().min(MOST_AT_ONCE) };
        state
            .waiting
            .drain(..count)
            .map(|(ticket, message)| QueueEvent::Received(LANE, ticket, message))
            .collect()
    }

    fn take_requests(&self, state: &mut State) {
        state.last_look = Some(Instant::now());
        let mut names = names(&self.requests).unwrap_or_default();
        names.retain(|name| {
            name.ends_with(".json") && !state.requests.values().any(|known| known == name)
        });
        names.sort_unstable();
        for name in names {
            if let Ok(message) = fs::read(self.requests.join(&name)) {
                let ticket = state.push(message);
                state.requests.insert(ticket, name);
            }
        }
    }

    pub fn pause(&self, paused: bool) {
        self.state().paused = paused;
        self.changed.notify_all();
    }

    pub fn is_drained(&self) -> bool {
        self.state().waiting.is_empty()
    }

    /// After a commit. A request that cannot be removed comes again, and the ledger knows it.
    pub fn finish(&self, tickets: &[Ticket], forwards: &[Announcement]) {
        self.push(forwards);
        let mut state = self.state();
        for name in tickets.iter().filter_map(|ticket| state.requests.remove(ticket)) {
            let _ = fs::remove_file(self.requests.join(name));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
