//! The composite around a reader: one input port, two output ports.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use futures::{FutureExt, Stream, StreamExt};
use tokio::sync::mpsc::{self, Sender};
use tokio_stream::wrappers::ReceiverStream;

use crate::port::{DataPort, DataSender, METRICS_CAPACITY, MetricsPort};
use crate::{
    ChainId, Data, Emit, FileInfo, Metrics, Origin, ReadError, Reader, Report, Source, Stopped,
    Tuple, catch_panic, cores,
};

/// Runs a [`Reader`] over a stream of files, one file at a time.
#[derive(Clone)]
pub struct ReaderOperator {
    reader: Arc<dyn Reader>,
    chain: ChainId,
    parser: Option<String>,
    threads: NonZeroUsize,
}

impl ReaderOperator {
    /// An operator in chain `0` of the group `default` that may use every core.
    pub fn new(reader: impl Reader) -> Self {
        Self { reader: Arc::new(reader), chain: ChainId::default(), parser: None, threads: cores() }
    }

    /// Sets the `groupId` and `chainId` of its tuples and tracing spans.
    pub fn chain(self, chain: ChainId) -> Self {
        Self { chain, ..self }
    }

    /// Sets the parser name of its tuples.
    pub fn parser(self, parser: Option<String>) -> Self {
        Self { parser, ..self }
    }

    /// Sets how many threads the reader may use on one file.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads, ..self }
    }

    /// Starts reading `files` on the current Tokio runtime's blocking threads.
    ///
    /// Both ports are bounded, so read both at once or drop the one that you do not need. They end
    /// when `files` does. Dropping both stops the reader.
    pub fn start(
        self,
        files: impl Stream<Item = FileInfo> + Send + 'static,
    ) -> (DataPort, MetricsPort) {
        self.start_with(files, Source::open)
    }

    /// As [`start`](Self::start), for files that `open` finds somewhere other than the file system.
    pub fn start_with(
        self,
        files: impl Stream<Item = FileInfo> + Send + 'static,
        open: impl Fn(Origin) -> Result<Source, ReadError> + Send + Sync + 'static,
    ) -> (DataPort, MetricsPort) {
        let (data, data_port) = DataSender::new();
        let (metrics, metrics_port) = mpsc::channel(METRICS_CAPACITY);
        let running = Arc::new(Running { operator: self, open, data, metrics });
        tokio::spawn(async move {
            let heard = Arc::clone(&running);
            let unheard =
                async move { tokio::join!(heard.data.0.closed(), heard.metrics.closed()) };
            let mut files = Box::pin(files.take_until(unheard).fuse());
            while let Some(first) = files.next().await {
                let running = Arc::clone(&running);
                // Going back to the runtime would take longer than a small file does.
                let take_waiting = move || {
                    running.process(first);
                    while let Some(Some(file)) = files.next().now_or_never() {
                        running.process(file);
                    }
                    files
                };
                let Ok(rest) = tokio::task::spawn_blocking(take_waiting).await else { break };
                files = rest;
            }
        });
        (data_port, ReceiverStream::new(metrics_port))
    }
}

struct Running<Open> {
    operator: ReaderOperator,
    open: Open,
    data: DataSender,
    metrics: Sender<Metrics>,
}

impl<Open: Fn(Origin) -> Result<Source, ReadError>> Running<Open> {
    fn process(&self, file: FileInfo) {
        let ReaderOperator { reader, chain, parser, threads } = &self.operator;
        let started = Instant::now();
        let origin = Origin { parser: parser.clone(), ..Origin::new(file, chain.clone()) };
        let _span = origin.span().entered();
        let (origin, (report, result)) = match catch_panic(|| (self.open)(origin.clone())) {
            Ok(mut source) => {
                source.threads = *threads;
                let origin = source.origin();
                (origin.clone(), read_file(reader, &source, |data, _| self.send(origin, data)))
            }
            Err(error) => (Arc::new(origin), (Report::default(), Err(error))),
        };
        let metrics = Metrics::new(origin, report, result, started.elapsed());
        tracing::info!(status = ?metrics.status, parsed = metrics.counts.parsed, invalid = metrics.counts.invalid, "read");
        // Either port may have been dropped; the other still gets its tuple.
        let _ = self
            .send(&metrics.origin, Data::End { status: metrics.status, counts: metrics.counts });
        let _ = self.metrics.blocking_send(metrics);
    }

    fn send(&self, origin: &Arc<Origin>, data: Data) -> Result<(), Stopped> {
        let dropped = self.data.send(Tuple { origin: origin.clone(), data }).is_err();
        if dropped && self.metrics.is_closed() { Err(Stopped) } else { Ok(()) }
    }
}

/// The operator's work on one file, for a caller that has a thread of its own, as a chain has.
///
/// `sink` gets each parsed and invalid tuple, with what was reported before it. A reader that
/// panics fails its file. [`Metrics::new`] makes the closing tuple from what this returns.
pub fn read_file(
    reader: &dyn Reader,
    source: &Source,
    mut sink: impl FnMut(Data, &Report) -> Result<(), Stopped>,
) -> (Report, Result<(), ReadError>) {
    let mut emit = Emit::new(source, &mut sink);
    let result = catch_panic(|| reader.read(source, &mut emit));
    // A file that changed underfoot explains whatever else went wrong with it.
    (emit.report, source.check_unchanged().and(result))
}

/// The same for a `sink` that can fail. Its first error ends the file, whatever the reader does next.
pub fn try_read_file(
    reader: &dyn Reader,
    source: &Source,
    mut sink: impl FnMut(Data, &Report) -> Result<(), ReadError>,
) -> (Report, Result<(), ReadError>) {
    let mut trouble = None;
    let (report, result) = read_file(reader, source, |data, report| {
        trouble = trouble.take().or_else(|| sink(data, report).err());
        if trouble.is_some() { Err(Stopped) } else { Ok(()) }
    });
    (report, trouble.map_or(result, Err))
}
