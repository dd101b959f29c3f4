//! Reading a pipeline's output back.

use std::collections::HashMap;
use std::time::Duration;

use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use twoport_chain::{OutputError, Pipeline, Port};

use crate::client::{LastError, Settings, classify};
use crate::cluster::{Cluster, assign_all, remove_reached};
use crate::topics;

const POLL: Duration = Duration::from_millis(50);
/// [`PortReader::read`] returns after about this many bytes.
const CHUNK: usize = 256 << 10;

/// The committed messages of one port, from the beginning. It joins no group and stores no position.
pub struct PortReader {
    consumer: BaseConsumer<LastError>,
    topic: String,
    /// The partitions that are still to be read, each with its end. `None` to follow for ever.
    ends: Option<HashMap<i32, i64>>,
}

impl PortReader {
    /// With `until_end`, it ends after all that had been written when it was opened. It then waits
    /// for the transactions that were open, since committed messages may lie behind them.
    pub fn open(pipeline: &Pipeline, port: Port, until_end: bool) -> Result<Self, OutputError> {
        Self::open_branch(pipeline, port.name(), until_end)
    }

    /// The same for a branch.
    pub fn open_branch(
        pipeline: &Pipeline,
        branch: &str,
        until_end: bool,
    ) -> Result<Self, OutputError> {
        let settings = Settings::new(pipeline)?;
        let own = pipeline.branches().find(|(name, _)| *name == branch);
        let topic =
            own.map_or_else(|| topics::name(&pipeline.name, branch), |(_, topic)| topic.to_owned());
        let cluster = Cluster::new(&settings)?;
        let missing =
            || OutputError::Refused(format!("there is no topic {topic}; `twoport run` creates it"));
        let partitions = cluster.partitions(&topic)?.ok_or_else(missing)?;
        let ends = until_end.then(|| cluster.ends(&topic, 0..partitions)).transpose()?;
        let consumer =
            settings.consumer(&[("enable.partition.eof", "true")], LastError::default())?;
        assign_all(&consumer, &topic, partitions)?;
        Ok(Self { consumer, topic, ends })
    }

    /// Appends what has arrived to `lines`, a message a line, after a short wait if nothing has.
    /// False once the end is reached. After an [`OutputError::Outage`], it can be called again.
    pub fn read(&mut self, lines: &mut Vec<u8>) -> Result<bool, OutputError> {
        let full = lines.len() + CHUNK;
        while lines.len() < full && !self.ends.as_ref().is_some_and(HashMap::is_empty) {
            match self.consumer.poll(POLL) {
                Some(Ok(message)) => {
                    let is_within = |ends: &HashMap<_, _>| {
                        ends.get(&message.partition()).is_some_and(|&end| message.offset() < end)
                    };
                    if self.ends.as_ref().is_none_or(is_within) {
                        lines.extend_from_slice(message.payload().unwrap_or_default());
                        lines.push(b'\n');
                    } else if let Some(ends) = &mut self.ends {
                        ends.remove(&message.partition());
                    }
                }
                None | Some(Err(KafkaError::PartitionEOF(_))) => {
                    if let (Some(ends), Ok(positions)) = (&mut self.ends, self.consumer.position())
                    {
                        remove_reached(ends, &positions);
                    }
                    break;
                }
                Some(Err(error)) => return Err(classify(&format!("read {}", self.topic), &error)),
            }
        }
        Ok(!self.ends.as_ref().is_some_and(HashMap::is_empty))
    }
}
