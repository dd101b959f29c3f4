//! This copy's membership of the consumer group on `<name>.files`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, mpsc};
use std::time::Duration;

use rdkafka::consumer::{
    BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata, Rebalance,
};
use rdkafka::error::KafkaError;
use rdkafka::{ClientContext, Message, Offset, TopicPartitionList};
use twoport_chain::{LaneId, OutputError, QueueEvent};

use crate::client::{Settings, TIMEOUT, classify};
use crate::cluster::{Cluster, remove_reached};
use crate::offsets::{Finished, Received};

const MOST_AT_ONCE: usize = 1000;
/// How long leaving the group may take. Without a broker it would take for ever.
const LEAVING: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Membership {
    has_joined: bool,
    owned: HashMap<LaneId, Arc<Mutex<Received>>>,
    news: Vec<QueueEvent>,
}

#[derive(Default)]
struct Context(Mutex<Membership>);

impl Context {
    fn membership(&self) -> MutexGuard<'_, Membership> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for Context {}

impl ConsumerContext for Context {
    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let mut membership = self.membership();
        match rebalance {
            Rebalance::Assign(lanes) => {
                // A pause outlives the assignment that it was meant for.
                let _ = consumer.resume(lanes);
                membership.has_joined = true;
                for lane in lanes.elements() {
                    membership.owned.insert(lane.partition(), Arc::default());
                    // The consumer gets no offset to start from while a crashed owner's transaction
                    // holds one, and only opening the lane ends that transaction.
                    membership.news.push(QueueEvent::Assigned(lane.partition()));
                }
            }
            Rebalance::Revoke(lanes) => {
                membership.has_joined = false;
                for lane in lanes.elements() {
                    membership.owned.remove(&lane.partition());
                    membership.news.push(QueueEvent::Revoked(lane.partition()));
                }
            }
            Rebalance::Error(_) => {}
        }
    }
}

pub(crate) struct Group {
    /// `None` only while it is dropped.
    consumer: Option<BaseConsumer<Context>>,
    topic: String,
    joining: Once,
}

impl Group {
    /// Joins at the first [`poll`](Self::poll).
    pub fn new(settings: &Settings, topic: &str) -> Result<Self, OutputError> {
        let ours = [
            // The least that a broker allows by default: a crashed copy holds its files this long.
            ("session.timeout.ms", "6000"),
            ("heartbeat.interval.ms", "500"),
            // A copy that joins or leaves does not interrupt the files of the others.
            ("partition.assignment.strategy", "cooperative-sticky"),
        ];
        let consumer = settings.consumer(&ours, Context::default())?;
        Ok(Self { consumer: Some(consumer), topic: topic.to_owned(), joining: Once::new() })
    }

    fn consumer(&self) -> &BaseConsumer<Context> {
        self.consumer.as_ref().expect("it is there until the group is dropped")
    }

    fn membership(&self) -> MutexGuard<'_, Membership> {
        self.consumer().context().membership()
    }

    pub fn poll(&self, mut timeout: Duration) -> Result<Vec<QueueEvent>, OutputError> {
        let mut joined = Ok(());
        self.joining.call_once(|| joined = self.consumer().subscribe(&[&self.topic]));
        joined.map_err(|error| {
            OutputError::Refused(format!("Kafka: cannot subscribe to {}: {error}", self.topic))
        })?;
        for _ in 0..MOST_AT_ONCE {
            match self.consumer().poll(std::mem::take(&mut timeout)) {
                Some(Ok(message)) => {
                    let (lane, ticket) = (message.partition(), message.offset());
                    let Membership { owned, news, .. } = &mut *self.membership();
                    if let Some(received) = owned.get(&lane) {
                        received.lock().unwrap_or_else(PoisonError::into_inner).add(ticket);
                        news.push(QueueEvent::Received(
                            lane,
                            ticket,
                            message.payload().unwrap_or_default().to_vec(),
                        ));
                    }
                }
                Some(Err(error @ KafkaError::MessageConsumptionFatal(_))) => {
                    return Err(OutputError::Refused(format!("Kafka: {error}")));
                }
                Some(Err(error)) => return Err(classify(&format!("read {}", self.topic), &error)),
                None => break,
            }
        }
        Ok(std::mem::take(&mut self.membership().news))
    }

    pub fn list(&self, lane: LaneId) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition(&self.topic, lane);
        list
    }

    pub fn pause(&self, lane: LaneId, paused: bool) {
        // This fails only for a lane that is no longer ours.
        let _ = if paused {
            self.consumer().pause(&self.list(lane))
        } else {
            self.consumer().resume(&self.list(lane))
        };
    }

    pub fn is_drained(&self, cluster: &Cluster) -> bool {
        let (has_joined, lanes): (_, Vec<_>) = {
            let membership = self.membership();
            (
                membership.has_joined && membership.news.is_empty(),
                membership.owned.keys().copied().collect(),
            )
        };
        let Some(mut ends) = has_joined.then(|| cluster.ends(&self.topic, lanes).ok()).flatten()
        else {
            return false;
        };
        if let Ok(positions) = self.consumer().position() {
            remove_reached(&mut ends, &positions);
        }
        // A partition that has given nothing since it was assigned has no position.
        if !ends.is_empty()
            && let Ok(committed) = self.consumer().committed(TIMEOUT / 10)
        {
            remove_reached(&mut ends, &committed);
        }
        ends.is_empty()
    }

    /// `None` if the lane is not ours.
    pub fn received(&self, lane: LaneId) -> Option<Arc<Mutex<Received>>> {
        self.membership().owned.get(&lane).cloned()
    }

    pub fn committed(&self, lane: LaneId) -> Result<Finished, OutputError> {
        let failed = |error| classify("read the group's offsets", &error);
        let list = self.consumer().committed_offsets(self.list(lane), TIMEOUT).map_err(failed)?;
        let Some(found) = list.find_partition(&self.topic, lane) else {
            return Ok(Finished::default());
        };
        found.error().map_err(failed)?;
        Ok(match found.offset() {
            Offset::Offset(offset) => Finished::parse(offset, found.metadata()),
            _ => Finished::default(),
        })
    }

    pub fn metadata(&self) -> Option<ConsumerGroupMetadata> {
        self.consumer().group_metadata()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let (consumer, (leaving, left)) = (self.consumer.take(), mpsc::channel::<()>());
        std::thread::spawn(move || drop((consumer, leaving)));
        let _ = left.recv_timeout(LEAVING);
    }
}
