//! One partition's transactional producer.

use std::sync::{Arc, Mutex, PoisonError};

use rdkafka::Offset;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{Producer as _, PurgeConfig};
use twoport_chain::{
    Announcement, Delivery, LaneId, Message, Messages, OutputError, Payload, Ticket, Transaction,
};
use twoport_encode::Lines;

use crate::client::{TIMEOUT, classify};
use crate::cluster::find_leaders;
use crate::limits::Limits;
use crate::offsets::{Finished, Received};
use crate::output::{Connection, partition_of};
use crate::producer::Producer;
use crate::state::{CLAIM_KEY, Claim, Record};
use crate::topics::Topic;

pub(crate) struct KafkaTransaction {
    connection: Arc<Connection>,
    lane: LaneId,
    producer: Producer,
    /// What the producer was made for.
    limits: Limits,
    is_open: bool,
    received: Arc<Mutex<Received>>,
    finished: Finished,
}

impl KafkaTransaction {
    /// Fences first and reads the state second, so nothing can be committed after what it has read.
    pub fn open(connection: Arc<Connection>, lane: LaneId) -> Result<Self, OutputError> {
        let not_ours =
            || OutputError::Outage(format!("Kafka: partition {lane} has gone to another copy"));
        let received = connection.group.received(lane).ok_or_else(not_ours)?;
        let id = format!("{}-{lane}", connection.settings.name);
        let ours = [("transactional.id", id.as_str()), ("transaction.timeout.ms", "30000")];
        let limits = connection.limits();
        let producer = Producer::new(&connection.settings, &limits, &ours)?;
        // Without a connection to a leader, the client would sleep half a second before it looks for the coordinator.
        let (client, files) = (producer.0.client(), &connection.topics.files.name);
        if find_leaders(client, files) {
            let _ = client.fetch_watermarks(files, lane, TIMEOUT);
        }
        producer
            .0
            .init_transactions(TIMEOUT)
            .map_err(|error| classify("start transactions", &error))?;

        let mut this = Self {
            connection,
            lane,
            producer,
            limits,
            is_open: false,
            received,
            finished: Finished::default(),
        };
        // A partition that was added later is nobody's home. It has no state, and only forwards.
        if lane < this.connection.lanes {
            this.claim()?;
        }
        this.finished = match this.connection.group.committed(lane, TIMEOUT / 5) {
            Err(OutputError::Outage(_)) => {
                this.committed_after_abort().inspect_err(|_| this.connection.group.distrust())?
            }
            finished => finished?,
        };
        Ok(this)
    }

    /// No answer means a stuck consumer, or a broker that still counts an offset as pending, and the
    /// two look alike. A broker forgets such an offset at the producer's next marker, which must be
    /// an abort: a commit might finish announcements whose tuples were never committed.
    fn committed_after_abort(&mut self) -> Result<Finished, OutputError> {
        tracing::warn!(
            lane = self.lane,
            "Kafka gives out no committed offset; clearing a pending one"
        );
        let aborted = self
            .send_offsets(&Finished::default())
            .and_then(|()| self.producer.0.abort_transaction(TIMEOUT));
        aborted.map_err(|error| self.failed("clear a pending offset", &error))?;
        self.is_open = false;
        self.connection.group.committed(self.lane, TIMEOUT)
    }

    fn claim(&mut self) -> Result<(), OutputError> {
        let connection = self.connection.clone();
        let claim = Claim { token: fastrand::u64(..), lanes: connection.lanes };
        self.send(
            &connection.topics.state.name,
            self.lane,
            Some(CLAIM_KEY),
            &Record::owner(claim),
        )?;
        self.end().map_err(|error| self.failed("claim a partition", &error))?;
        connection.state.wait_for(claim)?;
        if connection.state.lanes() != Some(connection.lanes) {
            return Err(OutputError::Refused(
                "the topics got more partitions while this copy was starting; start it again"
                    .into(),
            ));
        }
        Ok(())
    }

    fn begin(&mut self) -> KafkaResult<()> {
        if !std::mem::replace(&mut self.is_open, true) {
            self.producer.0.begin_transaction()?;
        }
        Ok(())
    }

    fn send(
        &mut self,
        topic: &str,
        partition: i32,
        key: Option<&str>,
        value: &[u8],
    ) -> Result<(), OutputError> {
        self.send_message(topic, partition, Message { value, key, source: None })
    }

    fn send_message(
        &mut self,
        topic: &str,
        partition: i32,
        message: Message,
    ) -> Result<(), OutputError> {
        let sent = self.begin().and_then(|()| self.producer.send(topic, partition, message));
        sent.map_err(|error| self.failed(&format!("write to {topic}"), &error))
    }

    /// To the partition of the file `name`.
    fn send_all(&mut self, topic: &Topic, name: &str, values: &Lines) -> Result<(), OutputError> {
        let partition = partition_of(name, topic.partitions);
        let sent =
            self.begin().and_then(|()| self.producer.send_all(&topic.name, partition, values));
        sent.map_err(|error| self.failed(&format!("write to {}", topic.name), &error))
    }

    fn send_offsets(&mut self, finished: &Finished) -> KafkaResult<()> {
        self.begin()?;
        let offsets = self.connection.group.list(self.lane);
        for mut offset in offsets.elements() {
            offset.set_offset(Offset::Offset(finished.offset))?;
            offset.set_metadata(finished.metadata());
        }
        let group = self
            .connection
            .group
            .metadata()
            .ok_or(KafkaError::ConsumerCommit(Code::UnknownGroup))?;
        self.producer.send_offsets(offsets, group)
    }

    fn end(&mut self) -> KafkaResult<()> {
        self.producer.drain()?;
        self.producer.0.commit_transaction(TIMEOUT)?;
        self.is_open = false;
        Ok(())
    }

    fn failed(&self, action: &str, error: &KafkaError) -> OutputError {
        let (code, _) = crate::client::explain(error);
        if matches!(code, Some(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge))
            && let Err(refusal) = self.connection.correct_limits(&self.limits)
        {
            return refusal;
        }
        classify(action, error)
    }
}

impl Transaction for KafkaTransaction {
    fn finished(&self) -> Box<dyn Fn(Ticket) -> bool + Send> {
        let finished = self.finished.clone();
        Box::new(move |ticket| finished.contains(ticket))
    }

    fn write(&mut self, name: &str, payload: Payload) -> Result<(), OutputError> {
        let connection = self.connection.clone();
        match payload {
            Payload::Json(port, lines) => {
                self.send_all(&connection.topics.ports[port as usize], name, &lines)
            }
            Payload::Records(Messages { branch, values, keys: None, sources: None, .. }) => {
                self.send_all(connection.topics.of_branch(branch.as_deref()).1, name, &values)
            }
            Payload::Records(messages) => {
                let (_, topic) = connection.topics.of_branch(messages.branch.as_deref());
                let of_file = partition_of(name, topic.partitions);
                messages.iter().try_for_each(|message| {
                    let partition =
                        message.key.map_or(of_file, |key| partition_of(key, topic.partitions));
                    self.send_message(&topic.name, partition, message)
                })
            }
            Payload::Batch(..) => unreachable!("this output takes no batches"),
        }
    }

    fn forward(&mut self, announcement: &Announcement) -> Result<(), OutputError> {
        let connection = self.connection.clone();
        let home = partition_of(&announcement.home, connection.lanes);
        self.send(
            &connection.topics.files.name,
            home,
            Some(&announcement.home),
            &announcement.to_json(),
        )
    }

    fn commit(&mut self, progress: &[Delivery], tickets: &[Ticket]) -> Result<(), OutputError> {
        let connection = self.connection.clone();
        for delivery in progress {
            self.send(
                &connection.topics.state.name,
                self.lane,
                Some(&delivery.file_id()),
                &Record::file(delivery),
            )?;
        }
        let received = self.received.clone();
        let received = || received.lock().unwrap_or_else(PoisonError::into_inner);
        let finished = received().finished_with(&self.finished, tickets);
        let sent = if tickets.is_empty() { Ok(()) } else { self.send_offsets(&finished) };
        sent.and_then(|()| self.end()).map_err(|error| self.failed("commit", &error))?;
        received().remove(&finished);
        self.finished = finished;
        Ok(())
    }
}

impl Drop for KafkaTransaction {
    /// Consumers wait for an open transaction. If this fails, the next opening or the broker ends it.
    fn drop(&mut self) {
        if self.is_open {
            // An abort waits until somebody has polled the lost messages.
            self.producer.0.purge(PurgeConfig::default().queue().inflight());
            while self.producer.drain().is_err() {}
            let _ = self.producer.0.abort_transaction(TIMEOUT / 10);
        }
    }
}
