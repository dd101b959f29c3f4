//! Questions to the brokers that need no group.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::Client;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};
use twoport_chain::OutputError;

use crate::client::{LastError, Settings, TIMEOUT, classify};

/// How long a broker has to give its first answer.
const FIRST_ANSWER: Duration = Duration::from_secs(5);
const EVENTS: Duration = Duration::from_millis(50);

pub(crate) struct Cluster {
    /// Not read-committed: that would see a partition end where its oldest open transaction begins.
    client: BaseConsumer<LastError>,
    brokers: String,
}

impl Cluster {
    pub fn new(settings: &Settings) -> Result<Self, OutputError> {
        let client =
            settings.create(&[("isolation.level", "read_uncommitted")], LastError::default())?;
        Ok(Self { client, brokers: settings.brokers.clone() })
    }

    /// How many partitions `topic` has, or `None` if it does not exist yet.
    pub fn partitions(&self, topic: &str) -> Result<Option<i32>, OutputError> {
        let metadata = self
            .client
            .fetch_metadata(Some(topic), FIRST_ANSWER)
            .map_err(|error| self.silence(&error))?;
        let Some(found) = metadata.topics().first() else { return Ok(None) };
        match found.error().map(Code::from) {
            None => Ok(Some(found.partitions().len() as i32).filter(|&count| count > 0)),
            Some(Code::UnknownTopicOrPartition | Code::LeaderNotAvailable) => Ok(None),
            Some(code) => Err(classify(
                &format!("look up the topic {topic}"),
                &KafkaError::MetadataFetch(code),
            )),
        }
    }

    /// Why no answer came.
    fn silence(&self, error: &KafkaError) -> OutputError {
        // The errors are waiting among the client's events.
        let started = Instant::now();
        while self.client.poll(EVENTS).is_some() && started.elapsed() < FIRST_ANSWER {}
        let (code, why) = self.client.context().take().unwrap_or((None, error.to_string()));
        let brokers = &self.brokers;
        match code {
            Some(Code::Authentication) => OutputError::Refused(format!(
                "Kafka at {brokers} refuses the login; check \"sasl.username\", \"sasl.password\" and \"sasl.mechanism\" ({why})"
            )),
            Some(Code::SSL) => OutputError::Refused(format!(
                "TLS with Kafka at {brokers} failed; check that \"ssl.ca.location\" has the authority of its certificate, and \
                 that the certificate is for this host ({why})"
            )),
            _ => OutputError::Outage(format!(
                "no Kafka broker answers at {brokers}; check `brokers` and \"security.protocol\", and that Kafka is running ({why})"
            )),
        }
    }

    /// Where each of `partitions` ends, open transactions and their markers included. Empty ones are left out.
    pub fn ends(
        &self,
        topic: &str,
        partitions: impl IntoIterator<Item = i32>,
    ) -> Result<HashMap<i32, i64>, OutputError> {
        ends(&self.client, topic, partitions)
    }

    /// The offset after the partition's last.
    pub fn end(&self, topic: &str, partition: i32) -> Result<i64, OutputError> {
        Ok(bounds(&self.client, topic, partition)?.1)
    }

    /// Whether the consumer group `name` is known to have no members.
    pub fn is_group_empty(&self, name: &str) -> bool {
        let groups = self.client.fetch_group_list(Some(name), TIMEOUT);
        groups.is_ok_and(|list| {
            list.groups().iter().all(|group| matches!(group.state(), "Empty" | "Dead"))
        })
    }
}

/// The partition's first offset, and the one after the last that `consumer` may read now.
fn bounds<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    topic: &str,
    partition: i32,
) -> Result<(i64, i64), OutputError> {
    let marks = consumer.fetch_watermarks(topic, partition, TIMEOUT);
    marks.map_err(|error| classify(&format!("find the end of {topic}"), &error))
}

/// Where each of `partitions` ends for `consumer`. Empty ones are left out.
pub(crate) fn ends<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    topic: &str,
    partitions: impl IntoIterator<Item = i32>,
) -> Result<HashMap<i32, i64>, OutputError> {
    let mut ends = HashMap::new();
    for partition in partitions {
        let (start, end) = bounds(consumer, topic, partition)?;
        ends.extend((start < end).then_some((partition, end)));
    }
    Ok(ends)
}

/// Takes the partitions that `offsets` have reached the end of out of `ends`.
pub(crate) fn remove_reached(ends: &mut HashMap<i32, i64>, offsets: &TopicPartitionList) {
    for each in offsets.elements() {
        if matches!((each.offset(), ends.get(&each.partition())), (Offset::Offset(at), Some(&end)) if at >= end)
        {
            ends.remove(&each.partition());
        }
    }
}

/// Has `client` learn the leaders of `topic`, and says whether an answer came. Otherwise its first
/// fetch, or its first question about offsets, may wait half a second or more for them.
pub(crate) fn find_leaders(client: &Client<impl ClientContext>, topic: &str) -> bool {
    client.fetch_metadata(Some(topic), TIMEOUT).is_ok()
}

/// Makes `consumer` read these `partitions` of `topic` too, from their beginning, outside any group.
/// Call [`find_leaders`] first.
pub(crate) fn assign<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    topic: &str,
    partitions: Range<i32>,
) -> Result<(), OutputError> {
    let mut list = TopicPartitionList::new();
    list.add_partition_range(topic, partitions.start, partitions.end - 1);
    // `Beginning` would have to be asked for, behind a fetch that may be waiting.
    let assigned =
        list.set_all_offsets(Offset::Offset(0)).and_then(|()| consumer.incremental_assign(&list));
    assigned.map_err(|error| classify(&format!("read {topic}"), &error))
}
