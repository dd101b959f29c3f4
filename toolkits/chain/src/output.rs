//! What a pipeline needs of a folder or a broker.
//!
//! Each file's name belongs to one *lane*. A lane has one owner at a time, who alone reads its
//! files and writes their progress, and one open transaction, which all of them share.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{Array, RecordBatch, StringArray};
use twoport_core::{Parsed, ReadError};
use twoport_encode::Lines;

use crate::{Announcement, Delivery, Ledger};

/// A lane's number: in Kafka, a partition.
pub type LaneId = i32;
/// An announcement's number within its lane: in Kafka, an offset.
pub type Ticket = i64;

/// Trouble with the output, which is never held against a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OutputError {
    /// May pass. The transaction is given up, and its work is done again from the stored progress.
    #[error("{0}")]
    Outage(String),
    /// Needs a person. The run ends.
    #[error("{0}")]
    Refused(String),
}

/// What a [`Queue`] has to tell.
#[derive(Debug)]
pub enum QueueEvent {
    /// This copy now owns the lane. Its messages may be held up until it has been [opened](Output::open).
    Assigned(LaneId),
    /// A message of a lane that this copy now owns, in rising order of tickets. It may hold anything.
    Received(LaneId, Ticket, Vec<u8>),
    /// Another copy takes the lane over, with its unfinished announcements.
    Revoked(LaneId),
}

/// The input port: deals announcements out among the copies of a pipeline.
pub trait Queue: Send + Sync {
    /// The lane that owns `name`.
    fn lane_of(&self, name: &str) -> LaneId;

    /// Adds each announcement to the lane of its `home`.
    fn announce(&self, announcements: &[Announcement]) -> Result<(), OutputError>;

    /// Waits up to `timeout` for news. One thread calls this all the time, also while lanes are paused.
    fn poll(&self, timeout: Duration) -> Result<Vec<QueueEvent>, OutputError>;

    /// Holds a lane's messages back, or lets them come again. A lane that is newly owned is not paused.
    fn pause(&self, lane: LaneId, paused: bool);

    /// Whether `poll` has handed out all that this copy's lanes hold. Called by the polling thread.
    fn is_drained(&self) -> bool;
}

/// Where tuples and progress are committed.
pub trait Output: Queue + 'static {
    /// The committed progress. It is exact for an open lane's names, and may lag for others.
    fn ledger(&self) -> &Ledger;

    /// Shuts out any earlier writer of the lane, settles what it left open, and brings the ledger up to date.
    fn open(&self, lane: LaneId) -> Result<Box<dyn Transaction>, OutputError>;

    /// Whether records come as [`Payload::Batch`] and not as JSON.
    fn takes_batches(&self) -> bool;

    /// The most bytes that one JSON message of `port` may have.
    fn message_limit(&self, port: Port) -> usize;

    /// The most bytes that one record of `branch`, or of none, may have.
    fn record_limit(&self, _branch: Option<&str>) -> usize {
        self.message_limit(Port::Records)
    }

    /// Whether it keeps messages apart, so that they can have keys and hold other things than JSON.
    fn has_messages(&self) -> bool {
        false
    }

    /// The id of the Avro `schema`, whose record is called `name`, for the rows of `branch` or of none.
    fn schema_id(
        &self,
        _branch: Option<&str>,
        _name: &str,
        _schema: &str,
    ) -> Result<u32, ReadError> {
        Err(ReadError::file("schema", "this output has no schema registry"))
    }

    /// Asks whether it could commit now. It may block for some seconds.
    fn probe(&self) -> Result<(), OutputError> {
        Ok(())
    }
}

/// The three streams that leave a pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Port {
    /// Parsed tuples.
    Records,
    /// Invalid tuples.
    Invalid,
    /// Metrics tuples.
    Metrics,
}

impl Port {
    /// Each, at the index of its discriminant.
    pub const ALL: [Self; 3] = [Self::Records, Self::Invalid, Self::Metrics];

    /// Its folder's name, and the end of its topic's.
    pub fn name(self) -> &'static str {
        ["records", "invalid", "metrics"][self as usize]
    }
}

/// Encoded tuples of one file.
#[derive(Debug)]
pub enum Payload {
    /// A message a line.
    Json(Port, Lines),
    /// Parsed tuples, unless the output takes batches.
    Records(Messages),
    /// Parsed tuples of this branch, or of none, with their `_source` column.
    Batch(Option<Arc<str>>, RecordBatch),
}

impl Payload {
    /// Its port, and how many tuples it has.
    pub fn count(&self) -> (Port, u64) {
        match self {
            Self::Json(port, lines) => (*port, lines.len() as u64),
            Self::Records(messages) => (Port::Records, messages.rows as u64),
            Self::Batch(_, batch) => (Port::Records, batch.num_rows() as u64),
        }
    }

    /// The memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Json(_, lines) => lines.as_bytes().len(),
            Self::Records(messages) => messages.bytes(),
            Self::Batch(_, batch) => batch.get_array_memory_size(),
        }
    }
}

/// Parsed tuples, a message each or all in one. They are JSON, and have nothing else, unless the output
/// [has messages](Output::has_messages).
#[derive(Debug)]
pub struct Messages {
    /// `None` for `records`.
    pub branch: Option<Arc<str>>,
    /// How many tuples they are.
    pub rows: usize,
    /// What each holds.
    pub values: Lines,
    /// The key of each, which may be null.
    pub keys: Option<StringArray>,
    /// The `_source` of each, if it is not within the value.
    pub sources: Option<Lines>,
}

/// One of some [`Messages`].
#[derive(Debug, Clone, Copy)]
pub struct Message<'a> {
    /// What it holds.
    pub value: &'a [u8],
    /// What picks its partition.
    pub key: Option<&'a str>,
    /// Its `_source`, if that is not within the value.
    pub source: Option<&'a [u8]>,
}

impl Messages {
    /// All of `parsed`, as `values` alone.
    pub(crate) fn of(parsed: &Parsed, values: Lines) -> Self {
        Self {
            branch: parsed.branch.clone(),
            rows: parsed.len(),
            values,
            keys: None,
            sources: None,
        }
    }

    /// In their order.
    pub fn iter(&self) -> impl Iterator<Item = Message<'_>> {
        let mut sources = self.sources.as_ref().map(Lines::iter);
        self.values.iter().enumerate().map(move |(row, value)| Message {
            value,
            key: self.keys.as_ref().filter(|keys| keys.is_valid(row)).map(|keys| keys.value(row)),
            source: sources.as_mut().and_then(Iterator::next),
        })
    }

    /// No fewer than all of them have together.
    pub fn bytes(&self) -> usize {
        let keys = self.keys.as_ref().map_or(0, |keys| keys.value_data().len());
        self.values.as_bytes().len()
            + keys
            + self.sources.as_ref().map_or(0, |lines| lines.as_bytes().len())
    }
}

impl Message<'_> {
    /// Those of its value, key and `_source`.
    pub fn bytes(&self) -> usize {
        self.value.len() + self.key.map_or(0, str::len) + self.source.map_or(0, <[u8]>::len)
    }
}

/// One lane's writer. After an error it is dropped, and the lane is opened anew: a commit that
/// failed may still have happened, and only the output knows.
pub trait Transaction: Send {
    /// Tells which tickets were finished before the lane was opened.
    fn finished(&self) -> Box<dyn Fn(Ticket) -> bool + Send>;

    /// Adds tuples of the file `name`, to be kept in order.
    fn write(&mut self, name: &str, payload: Payload) -> Result<(), OutputError>;

    /// Adds the announcement to the lane of its `home`.
    fn forward(&mut self, announcement: &Announcement) -> Result<(), OutputError>;

    /// Makes all that was added visible, stores `progress` and finishes `tickets`: all of it or none.
    fn commit(&mut self, progress: &[Delivery], tickets: &[Ticket]) -> Result<(), OutputError>;
}
