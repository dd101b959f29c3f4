//! A consumer as a `Stream`, on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use arrow_array::RecordBatch;
use futures::SinkExt;
use futures::channel::mpsc;
use futures::executor::block_on;
use futures::stream::BoxStream;
use serde::de::DeserializeOwned;
use twoport_chain::OutputError;

use super::{Complete, ConsumeError, Consumer, JsonBatches, Portion, Records};

const BETWEEN_WARNINGS: Duration = Duration::from_secs(30);
const AFTER_OUTAGE: Duration = Duration::from_millis(50);

/// One item of a consumer's stream.
#[derive(Debug, Clone, PartialEq)]
pub enum Event<T> {
    /// Some tuples.
    Records(T),
    /// All the tuples of a file have come.
    Complete(Complete),
}

/// A bounded `Stream` that works with any runtime. It waits an outage out, and ends after an error.
pub type Events<T> = BoxStream<'static, Result<Event<T>, ConsumeError>>;

impl Consumer {
    /// Its tuples as batches: see [`JsonBatches`].
    pub fn batches(self) -> Events<RecordBatch> {
        let mut json = JsonBatches::default();
        self.stream(move |records| json.batch(records))
    }

    /// Its tuples as serde rows: see [`Records::into_rows`].
    pub fn rows<T: DeserializeOwned + Send + 'static>(self) -> Events<Vec<T>> {
        self.stream(Records::into_rows)
    }

    /// Its tuples as `convert` makes them, on the consumer's thread.
    pub fn stream<T: Send + 'static>(
        mut self,
        mut convert: impl FnMut(Records) -> Result<T, ConsumeError> + Send + 'static,
    ) -> Events<T> {
        spawn_events(move |send| {
            let mut last_warning = None::<Instant>;
            while send(None) {
                let Portion { records, complete } = match self.poll() {
                    Err(ConsumeError::Kafka(OutputError::Outage(why))) => {
                        if last_warning.is_none_or(|last| last.elapsed() > BETWEEN_WARNINGS) {
                            tracing::warn!("{why}; waiting");
                            last_warning = Some(Instant::now());
                        }
                        std::thread::sleep(AFTER_OUTAGE);
                        continue;
                    }
                    Ok(None) => break,
                    portion => portion?.unwrap_or_default(),
                };
                for records in records {
                    send(Some(Event::Records(convert(records)?)));
                }
                complete.into_iter().for_each(|file| _ = send(Some(Event::Complete(file))));
            }
            // Closing the client takes a moment, which the stream's end need not wait for.
            std::thread::spawn(|| drop(self));
            Ok(())
        })
    }
}

/// The events that `work` sends, on a thread of its own. Sending, be it nothing, tells whether anybody
/// is still listening. A panic must not pass for the end, so it is an error too.
#[doc(hidden)]
pub fn spawn_events<T: Send + 'static>(
    work: impl FnOnce(&mut dyn FnMut(Option<Event<T>>) -> bool) -> Result<(), ConsumeError>
    + Send
    + 'static,
) -> Events<T> {
    let (mut sender, events) = mpsc::channel(4);
    std::thread::spawn(move || {
        let mut send = |event: Option<_>| match event {
            Some(event) => block_on(sender.send(Ok(event))).is_ok(),
            None => !sender.is_closed(),
        };
        let broke = |_| Err(ConsumeError::Message("the consumer broke on a message".into()));
        if let Err(error) = catch_unwind(AssertUnwindSafe(|| work(&mut send))).unwrap_or_else(broke)
        {
            let _ = block_on(sender.send(Err(error)));
        }
    });
    Box::pin(events)
}
