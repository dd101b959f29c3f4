//! The state topic: its records, and the thread that keeps the ledger level with it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rdkafka::Message;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use serde::{Deserialize, Serialize};
use twoport_chain::{Delivery, Ledger, OutputError, STATE_VERSION};

use crate::client::{LastError, Settings, classify};
use crate::cluster::{assign, ends, find_leaders, remove_reached};
use crate::topics::Topic;

/// The key of a partition's [`Claim`]. A file's key is its `fileId`.
pub(crate) const CLAIM_KEY: &str = "owner";
/// How long reading may make no headway. An abandoned transaction holds it up for half as long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Committed by a partition's new owner. When it has been read back, so has all that came before it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub token: u64,
    /// How many partitions names are hashed over. Partitions that are added later must not move them.
    pub lanes: i32,
}

/// A message's value.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record<'a> {
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<Cow<'a, Delivery>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<Claim>,
}

impl Record<'_> {
    pub fn file(delivery: &Delivery) -> Vec<u8> {
        Record { version: STATE_VERSION, file: Some(Cow::Borrowed(delivery)), owner: None }
            .to_json()
    }

    pub fn owner(claim: Claim) -> Vec<u8> {
        Record { version: STATE_VERSION, file: None, owner: Some(claim) }.to_json()
    }

    fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("progress has a JSON form")
    }

    fn parse(value: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let later = |version| {
            format!("format {version} is from a later release; this one reads {STATE_VERSION}")
        };
        match serde_json::from_slice::<Self>(value) {
            Ok(record) if record.version == STATE_VERSION => Ok(record),
            Ok(record) => Err(later(record.version)),
            Err(error) => Err(match serde_json::from_slice(value) {
                Ok(Versioned { version }) if version != STATE_VERSION => later(version),
                _ => format!("this is not Twoport's progress: {error}"),
            }),
        }
    }
}

#[derive(Default)]
struct Seen {
    messages: u64,
    /// All that the topic had at the start has been read.
    is_level: bool,
    /// The token of every claim. The latest alone would not do: another copy may claim a lane
    /// before this one has looked.
    tokens: HashSet<u64>,
    lanes: Option<i32>,
    /// Going on without a record that cannot be read would send its file twice.
    refusal: Option<OutputError>,
}

/// What the state topic holds, as far as it has been read.
#[derive(Default)]
pub(crate) struct State {
    pub ledger: Arc<Ledger>,
    seen: Mutex<Seen>,
    changed: Condvar,
}

impl State {
    /// Reads the topic to its end, and goes on reading for as long as the result is kept.
    pub fn follow(settings: &Settings, topic: &Topic) -> Result<Arc<Self>, OutputError> {
        let consumer =
            settings.consumer(&[("enable.partition.eof", "true")], LastError::default())?;
        find_leaders(consumer.client(), &topic.name);
        // Before any fetch, which would hold the question up. A topic that is new may have no answer yet.
        let unknown = |_| (0..topic.partitions).map(|partition| (partition, i64::MAX)).collect();
        let mut unread = ends(&consumer, &topic.name, 0..topic.partitions).unwrap_or_else(unknown);
        assign(&consumer, &topic.name, 0..topic.partitions)?;
        let state = Arc::new(Self::default());
        state.seen().is_level = unread.is_empty();
        let (wanted, name) = (Arc::downgrade(&state), topic.name.clone());
        std::thread::spawn(move || {
            while let Some(state) = wanted.upgrade() {
                let was_level = unread.is_empty();
                match consumer.poll(Duration::from_millis(if was_level { 100 } else { 2 })) {
                    Some(Ok(message)) => state.take(&message),
                    Some(Err(KafkaError::PartitionEOF(partition))) => {
                        unread.remove(&partition);
                    }
                    // The notice of a partition's end comes only with a fetch that has waited in vain.
                    None if !was_level => {
                        remove_reached(&mut unread, &consumer.position().unwrap_or_default())
                    }
                    Some(Err(error)) => {
                        if let refusal @ OutputError::Refused(_) =
                            classify(&format!("read {name}"), &error)
                        {
                            state.update(|seen| seen.refusal = Some(refusal));
                        }
                    }
                    None => {}
                }
                if !was_level && unread.is_empty() {
                    state.update(|seen| seen.is_level = true);
                }
            }
        });
        state.wait_until(|seen| seen.is_level)?;
        Ok(state)
    }

    fn take(&self, message: &impl Message) {
        let record = message.payload().map(Record::parse).transpose();
        let owner = record.map(|record| {
            let Record { file, owner, .. } = record?;
            file.into_iter().for_each(|delivery| self.ledger.apply(delivery.into_owned()));
            owner
        });
        self.update(|seen| {
            seen.messages += 1;
            match owner {
                Ok(Some(claim)) => {
                    seen.tokens.insert(claim.token);
                    seen.lanes.get_or_insert(claim.lanes);
                }
                Ok(None) => {}
                Err(why) => {
                    let place = format!(
                        "{}, partition {}, offset {}",
                        message.topic(),
                        message.partition(),
                        message.offset()
                    );
                    seen.refusal = Some(OutputError::Refused(format!("{place}: {why}")));
                }
            }
        });
    }

    /// The number of lanes that the stored progress was spread over, if there is any.
    pub fn lanes(&self) -> Option<i32> {
        self.seen().lanes
    }

    /// Returns once the ledger has all that was committed to its partition before `claim`.
    pub fn wait_for(&self, claim: Claim) -> Result<(), OutputError> {
        self.wait_until(|seen| seen.tokens.contains(&claim.token))
    }

    pub fn check(&self) -> Result<(), OutputError> {
        self.seen().refusal.clone().map_or(Ok(()), Err)
    }

    fn wait_until(&self, is_met: impl Fn(&Seen) -> bool) -> Result<(), OutputError> {
        let mut seen = self.seen();
        loop {
            let before = seen.messages;
            let is_waiting = |seen: &mut Seen| seen.refusal.is_none() && !is_met(seen);
            (seen, _) = self
                .changed
                .wait_timeout_while(seen, PATIENCE, is_waiting)
                .unwrap_or_else(PoisonError::into_inner);
            match &seen.refusal {
                Some(refusal) => return Err(refusal.clone()),
                None if is_met(&seen) => return Ok(()),
                None if seen.messages == before => {
                    return Err(OutputError::Outage(
                        "Kafka: the state topic cannot be read".into(),
                    ));
                }
                None => {}
            }
        }
    }

    fn update(&self, change: impl FnOnce(&mut Seen)) {
        change(&mut self.seen());
        self.changed.notify_all();
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
