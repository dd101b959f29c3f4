//! The messages of one topic, and of the metrics topic beside it, as librdkafka hands them out.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Offset, TopicPartitionList};
use twoport_chain::OutputError;
use twoport_encode::avro::{AvroReader, MOST_AVRO_ROWS};
use twoport_encode::{Lines, ipc};

use crate::client::{LastError, Settings, classify, refused};
use crate::cluster::{Cluster, assign, find_leaders};
use crate::native::{self, Fetched};

const POLL: Duration = Duration::from_millis(50);
/// A fetch ends after about this many bytes.
const CHUNK: usize = 512 << 10;
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
const BETWEEN_COUNTS: Duration = Duration::from_secs(2);

/// An offset for each partition.
pub(super) type Offsets = HashMap<i32, i64>;

/// A message says by itself what it is, so a topic whose encoding has changed is read whole.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Json,
    Avro(u32),
    Arrow,
    /// One column's value, with `_source` in a header.
    Value,
}

/// Messages of one form that came in a row.
pub(super) struct Run {
    pub form: Form,
    pub values: Lines,
    pub sources: Lines,
    /// That of the first, for errors.
    pub place: String,
}

struct Topic {
    name: String,
    /// For each partition, the offset after what was fetched, and after what was taken.
    next: Vec<i64>,
    taken: Vec<i64>,
    /// Where each partition stops, if reading is to end.
    ends: Option<Vec<i64>>,
}

impl Topic {
    /// False for a message beyond the end.
    fn advance(&mut self, partition: i32, to: i64) -> bool {
        let end = self.ends.as_ref().map_or(i64::MAX, |ends| ends[partition as usize]);
        let next = &mut self.next[partition as usize];
        *next = to.min(end).max(*next);
        to <= end
    }

    fn has_ended(&self) -> bool {
        self.ends
            .as_ref()
            .is_some_and(|ends| self.next.iter().zip(ends).all(|(next, end)| next >= end))
    }
}

pub(super) struct Partitions {
    consumer: BaseConsumer<LastError>,
    cluster: Cluster,
    /// The one that is wanted, and perhaps that of the metrics.
    topics: Vec<Topic>,
    runs: Vec<Run>,
    closings: Lines,
    bytes: usize,
    last_look: Instant,
    /// When the partitions were last counted.
    last_count: Instant,
}

impl Partitions {
    pub fn open(
        settings: &Settings,
        names: Vec<String>,
        from: &BTreeMap<String, Offsets>,
        until_end: bool,
    ) -> Result<Self, OutputError> {
        let cluster = Cluster::new(settings)?;
        let mut ours =
            vec![("enable.partition.eof", "true"), ("queued.max.messages.kbytes", "32768")];
        // A fetch that waits for an idle partition holds up the others, and here nothing new is wanted.
        ours.extend(until_end.then_some(("fetch.wait.max.ms", "5")));
        let consumer = settings.consumer(&ours, LastError::default())?;
        let (mut topics, mut list) = (Vec::new(), TopicPartitionList::new());
        // The metrics end first, so that the records of each file that they close lie within the other end.
        for name in names.into_iter().rev() {
            let failed = |error| classify(&format!("read {name}"), &error);
            let missing = || refused(format!("there is no topic {name}; `twoport run` creates it"));
            let all = 0..cluster.partitions(&name)?.ok_or_else(missing)?;
            for (&partition, &offset) in from.get(&name).into_iter().flatten() {
                if offset > 0 && (partition >= all.end || offset > cluster.end(&name, partition)?) {
                    let why = format!(
                        "the position lies beyond the end of {name}; was the topic made anew?"
                    );
                    return Err(refused(why));
                }
            }
            let spread = |offsets: Option<&Offsets>| -> Vec<i64> {
                let offset =
                    |partition| offsets.and_then(|offsets| offsets.get(&partition).copied());
                all.clone().map(|partition| offset(partition).unwrap_or(0)).collect()
            };
            let ends = until_end.then(|| cluster.ends(&name, all.clone())).transpose()?;
            let (next, ends) = (spread(from.get(&name)), ends.map(|ends| spread(Some(&ends))));
            for (partition, &offset) in all.clone().zip(&next) {
                if ends.as_ref().is_some_and(|ends| offset >= ends[partition as usize]) {
                    continue;
                }
                let offset = if offset == 0 { Offset::Beginning } else { Offset::Offset(offset) };
                list.add_partition_offset(&name, partition, offset).map_err(failed)?;
            }
            find_leaders(consumer.client(), &name);
            topics.insert(0, Topic { name, taken: next.clone(), next, ends });
        }
        consumer.assign(&list).map_err(|error| classify("read the topics", &error))?;
        let (runs, closings, last_look) = (Vec::new(), Lines::default(), Instant::now());
        Ok(Self {
            consumer,
            cluster,
            topics,
            runs,
            closings,
            bytes: 0,
            last_look,
            last_count: last_look,
        })
    }

    /// Reads the partitions that were added to the topics too, unless reading has an end.
    fn add_new(&mut self) -> Result<(), OutputError> {
        self.last_count = Instant::now();
        for Topic { name, next, taken, .. } in
            self.topics.iter_mut().filter(|topic| topic.ends.is_none())
        {
            let (known, count) = (next.len() as i32, self.cluster.partitions(name)?.unwrap_or(0));
            if count > known {
                find_leaders(self.consumer.client(), name);
                assign(&self.consumer, name, known..count)?;
                next.resize(count as usize, 0);
                taken.resize(count as usize, 0);
            }
        }
        Ok(())
    }

    /// Adds what has arrived to what was fetched before.
    pub fn fetch(&mut self) -> Result<(), OutputError> {
        if self.last_count.elapsed() > BETWEEN_COUNTS {
            self.add_new()?;
        }
        let Self { consumer, topics, runs, closings, bytes, .. } = self;
        let mut timeout = POLL;
        while *bytes < CHUNK && !topics.iter().all(Topic::has_ended) {
            // It says how many more of the size of this one are wanted.
            let take = |message: Fetched| {
                let index = usize::from(topics.len() > 1 && message.topic() == topics[1].name);
                let weight = message.value().len() + CHUNK / MOST_AVRO_ROWS;
                if topics[index].advance(message.partition(), message.offset() + 1) {
                    if index == 0 {
                        add(runs, message)
                    } else {
                        closings.push(message.value())
                    }
                    *bytes += weight;
                }
                CHUNK.saturating_sub(*bytes) / weight
            };
            let has_arrived = match native::consume(consumer, timeout, take) {
                Err(KafkaError::PartitionEOF(_)) => false,
                other => {
                    other.map_err(|error| classify(&format!("read {}", topics[0].name), &error))?
                }
            };
            // Markers and aborted messages take offsets too.
            for each in consumer.position().unwrap_or_default().elements() {
                let topic = topics.iter_mut().find(|topic| topic.name == each.topic());
                if let (Some(topic), Offset::Offset(offset)) = (topic, each.offset()) {
                    topic.advance(each.partition(), offset);
                }
            }
            if !has_arrived {
                break;
            }
            timeout = POLL / 10;
        }
        Ok(())
    }

    pub fn fetched(&self) -> &[Run] {
        &self.runs
    }

    /// What was fetched, and the metrics tuples.
    pub fn take(&mut self) -> (Vec<Run>, Lines) {
        self.bytes = 0;
        (std::mem::take(&mut self.runs), std::mem::take(&mut self.closings))
    }

    /// All that was taken is handed on.
    pub fn confirm(&mut self) {
        self.topics.iter_mut().for_each(|topic| topic.taken.clone_from(&topic.next));
    }

    pub fn offsets(&self) -> BTreeMap<String, Offsets> {
        let offsets =
            |topic: &Topic| (topic.name.clone(), (0..).zip(topic.taken.clone()).collect());
        self.topics.iter().map(offsets).collect()
    }

    pub fn has_ended(&self) -> bool {
        self.topics.iter().all(Topic::has_ended)
    }

    /// Where the wanted topic ends now, unless reading has an end of its own, or that was only just asked.
    pub fn present_ends(&mut self) -> Result<Option<Offsets>, OutputError> {
        if self.topics[0].ends.is_some() || self.last_look.elapsed() < BETWEEN_LOOKS {
            return Ok(None);
        }
        self.last_look = Instant::now();
        self.add_new()?;
        let Topic { name, next, .. } = &self.topics[0];
        self.cluster.ends(name, 0..next.len() as i32).map(Some)
    }

    pub fn has_reached(&self, ends: &Offsets) -> bool {
        ends.iter().all(|(&partition, &end)| self.topics[0].taken[partition as usize] >= end)
    }
}

fn add(runs: &mut Vec<Run>, message: Fetched) {
    let (value, header) = (message.value(), message.header(c"_source"));
    let form = match AvroReader::id_of(value) {
        _ if header.is_some() => Form::Value,
        Some(id) => Form::Avro(id),
        None if value.starts_with(&ipc::MARK) => Form::Arrow,
        None => Form::Json,
    };
    let run = match runs.last_mut() {
        Some(run) if run.form == form => run,
        _ => {
            let (topic, partition, offset) =
                (message.topic(), message.partition(), message.offset());
            let place = format!("{topic}, partition {partition}, at or after offset {offset}");
            // Most runs are alone in their fetch.
            let values = Lines::with_capacity(if runs.is_empty() { CHUNK } else { 0 });
            runs.push_mut(Run { form, values, sources: Lines::default(), place })
        }
    };
    run.values.push(value);
    header.into_iter().for_each(|header| run.sources.push(header));
}
