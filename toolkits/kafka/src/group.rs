//! This copy's membership of the consumer group on `<name>.files`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rdkafka::consumer::{
    BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata, Rebalance,
};
use rdkafka::error::KafkaError;
use rdkafka::{ClientContext, Message, Offset, TopicPartitionList};
use twoport_chain::{LaneId, OutputError, QueueEvent};

use crate::client::{Settings, TIMEOUT, classify};
use crate::cluster::{Cluster, remove_reached};
use crate::offsets::{Finished, Received};

/// The least that a broker allows by default: a crashed copy holds its files this long.
const SESSION_MS: u64 = 6000;
const MOST_AT_ONCE: usize = 1000;
/// How long leaving the group may take. Without a broker it would take for ever.
const LEAVING: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Membership {
    has_joined: bool,
    /// When it subscribed, or last lost a lane.
    waiting_since: Option<Instant>,
    is_distrusted: bool,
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
                (membership.has_joined, membership.waiting_since) = (false, Some(Instant::now()));
                for lane in lanes.elements() {
                    membership.owned.remove(&lane.partition());
                    membership.news.push(QueueEvent::Revoked(lane.partition()));
                }
            }
            Rebalance::Error(_) => {}
        }
    }
}

type Member = BaseConsumer<Context>;

/// librdkafka's consumer can get stuck for good after it was frozen or its broker crashed. One that
/// stays out of the group, or stops answering, is replaced.
pub(crate) struct Group {
    settings: Settings,
    topic: String,
    /// `None` only while the group is dropped.
    member: Mutex<Option<Arc<Member>>>,
    /// How long a rebalance may take. It waits a session's length for members that are dead.
    patience: Duration,
}

fn new_member(settings: &Settings) -> Result<Arc<Member>, OutputError> {
    let ours = [
        ("session.timeout.ms", &*SESSION_MS.to_string()),
        ("heartbeat.interval.ms", "500"),
        // A copy that joins or leaves does not interrupt the files of the others.
        ("partition.assignment.strategy", "cooperative-sticky"),
    ];
    settings.consumer(&ours, Context::default()).map(Arc::new)
}

/// Leaves the group, in the background. The result hangs up when that is done.
fn dismiss(member: Option<Arc<Member>>) -> mpsc::Receiver<()> {
    let (leaving, left) = mpsc::channel();
    std::thread::spawn(move || {
        // Dropping it would look only every tenth of a second whether it has left.
        let member = member.and_then(Arc::into_inner).filter(|member| member.close_queue().is_ok());
        while let Some(member) = member.as_ref().filter(|member| !member.closed()) {
            member.poll(Duration::from_millis(2));
        }
        drop(leaving);
    });
    left
}

impl Group {
    /// Joins at the first [`poll`](Self::poll).
    pub fn new(settings: &Settings, topic: &str) -> Result<Self, OutputError> {
        let session = settings
            .user("session.timeout.ms")
            .and_then(|value| value.parse().ok())
            .unwrap_or(SESSION_MS);
        let (member, patience) =
            (Some(new_member(settings)?).into(), TIMEOUT + 2 * Duration::from_millis(session));
        Ok(Self { settings: settings.clone(), topic: topic.to_owned(), member, patience })
    }

    fn slot(&self) -> MutexGuard<'_, Option<Arc<Member>>> {
        self.member.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn consumer(&self) -> Arc<Member> {
        self.slot().clone().expect("it is there until the group is dropped")
    }

    /// Has the consumer replaced at the next poll.
    pub fn distrust(&self) {
        self.consumer().context().membership().is_distrusted = true;
    }

    pub fn poll(&self, mut timeout: Duration) -> Result<Vec<QueueEvent>, OutputError> {
        let consumer = self.consumer();
        let mut membership = consumer.context().membership();
        let is_left_out = !membership.has_joined
            && membership.waiting_since.is_some_and(|since| since.elapsed() > self.patience);
        if is_left_out || membership.is_distrusted {
            tracing::warn!("Kafka: joining the consumer group anew");
            let Membership { owned, mut news, .. } = std::mem::take(&mut *membership);
            news.extend(owned.into_keys().map(QueueEvent::Revoked));
            drop(membership);
            drop(consumer);
            dismiss(self.slot().replace(new_member(&self.settings)?));
            return Ok(news);
        }
        let is_new = membership.waiting_since.is_none();
        membership.waiting_since.get_or_insert_with(Instant::now);
        drop(membership);
        if is_new {
            let refused = |error| {
                OutputError::Refused(format!("Kafka: cannot subscribe to {}: {error}", self.topic))
            };
            consumer.subscribe(&[&self.topic]).map_err(refused)?;
        }

        for _ in 0..MOST_AT_ONCE {
            match consumer.poll(std::mem::take(&mut timeout)) {
                Some(Ok(message)) => {
                    let (lane, ticket) = (message.partition(), message.offset());
                    let Membership { owned, news, .. } = &mut *consumer.context().membership();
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
        Ok(std::mem::take(&mut consumer.context().membership().news))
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
            let consumer = self.consumer();
            let membership = consumer.context().membership();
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
        self.consumer().context().membership().owned.get(&lane).cloned()
    }

    pub fn committed(&self, lane: LaneId, timeout: Duration) -> Result<Finished, OutputError> {
        let failed = |error| classify("read the group's offsets", &error);
        let list = self.consumer().committed_offsets(self.list(lane), timeout).map_err(failed)?;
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
        let _ = dismiss(self.slot().take()).recv_timeout(LEAVING);
    }
}
