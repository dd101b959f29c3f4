//! A pipeline inside the test's own process, with a reader that the test can hold up.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use twoport::chain::{FolderOutput, Output, Pipeline, Run, Summary, Until};
use twoport::kafka::KafkaOutput;
use twoport::{ConfigError, Emit, ReadError, Reader, ReaderType, Registry, Source};

use super::{Site, wait_until};

/// Emits each line's number as a batch. At the line `wait`, it blocks until there is a file `go`
/// beside the pipeline; at `break`, it fails.
#[derive(serde::Deserialize)]
pub struct Gated {
    #[serde(skip)]
    gate: PathBuf,
}

impl Reader for Gated {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        for line in source.cursor().lines() {
            match line?.as_str() {
                "wait" => wait_until("the gate opens", || self.gate.exists()),
                "break" => return Err(ReadError::file("damaged", "it breaks off")),
                number => {
                    let column: ArrayRef =
                        Arc::new(UInt64Array::from(vec![number.parse::<u64>().unwrap()]));
                    emit.batch(RecordBatch::try_from_iter([("n", column)])?)?;
                }
            }
        }
        Ok(())
    }
}

impl ReaderType for Gated {
    const NAME: &str = "gated";
    const EXTENSIONS: &[&str] = &[];
    type Options = Self;

    fn configure(_: Self, folder: &Path) -> Result<Self, ConfigError> {
        Ok(Self { gate: folder.join("go") })
    }
}

pub struct Embedded {
    stop: tokio::sync::oneshot::Sender<()>,
    thread: std::thread::JoinHandle<Summary>,
}

impl Embedded {
    pub fn start(pipeline: Pipeline, output: Arc<dyn Output>, end: Until) -> Self {
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let thread = std::thread::spawn(move || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
            let summary = runtime.block_on(
                Run::new(pipeline, output).until(end, async { stopped.await.unwrap_or_default() }),
            );
            runtime.shutdown_background();
            summary.unwrap()
        });
        Self { stop, thread }
    }

    pub fn end(self) -> Summary {
        wait_until("the run ends", || self.thread.is_finished());
        self.thread.join().unwrap()
    }

    pub fn stop(self) -> Summary {
        drop(self.stop);
        self.thread.join().unwrap()
    }
}

impl Site {
    pub fn gated(mut self) -> Self {
        self.config["parsers"][0]["parser_type"] = Gated::NAME.into();
        self.config["output"]["commit_interval"] = 0.05.into();
        self
    }

    pub fn load(&self) -> Pipeline {
        let mut registry = Registry::default();
        twoport::standard_toolkit(registry.add::<Gated>());
        Pipeline::load(&self.pipeline(), &registry).unwrap()
    }

    pub fn connect(&self) -> Arc<dyn Output> {
        match self.brokers() {
            Some(_) => Arc::new(KafkaOutput::connect(&self.load()).unwrap()),
            None => {
                // A child that another test is starting holds a copy of every lock for an instant.
                let mut output = None;
                wait_until("the folder is free", || {
                    output = FolderOutput::open_if_free(&self.load()).unwrap();
                    output.is_some()
                });
                Arc::new(output.unwrap())
            }
        }
    }

    pub fn embed(&self, end: Until) -> Embedded {
        Embedded::start(self.load(), self.connect(), end)
    }
}
