//! The commands and their flags.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use twoport::chain::{Pipeline, Port};
use twoport::{ConfigError, Registry};

/// Turns files into streams: every record once, every bad record with its reason, and counts that add up.
#[derive(Parser)]
#[command(name = "twoport", version)]
#[command(
    after_help = "Exit status: 0 done; 1 a file failed (for `read`, also: a record was invalid); \
                        2 a wrong call or configuration, nothing ran."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub command: Command,
    /// Log each file; twice, each invalid record too
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Read files and print their records
    Read(ReadArgs),
    /// Show how a file is read: its columns, its BER tags, or the bytes of each field
    Inspect(InspectArgs),
    /// Send a pipeline's files to a folder or to Kafka, exactly once
    Run(RunArgs),
    /// Print what a pipeline has sent
    Consume(ConsumeArgs),
    /// Send files again on purpose
    Replay(ReplayArgs),
    /// Start something of your own
    #[command(subcommand)]
    New(New),
}

#[derive(Subcommand)]
pub(crate) enum New {
    /// Make a Rust crate with a small reader, its tests, and this command line around it
    Reader(NewReaderArgs),
}

#[derive(clap::Args)]
pub(crate) struct NewReaderArgs {
    /// The reader's name, and its new folder's
    pub name: String,
    /// Twoport's sources: a folder or a git URL [default: those that this program was built from]
    #[arg(long, value_name = "PATH|URL")]
    pub twoport: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct ParserArgs {
    /// The reader [default: by each file's extension]
    #[arg(long, value_name = "TYPE")]
    pub reader: Option<String>,
    /// One parser, or a `parsers` list, as TOML or JSON
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Set a reader's option, as in `separator=;`, `skip_rows=2` or `column_names=["a","b"]`
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Set an option of the store that a URL leads to, as in `region=eu-west-1`
    #[arg(long, value_name = "KEY=VALUE")]
    pub store: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct InspectArgs {
    /// The file; `-` is standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub parser: ParserArgs,
}

#[derive(clap::Args)]
pub(crate) struct ReadArgs {
    /// The files, in the order in which to read them: paths, `s3://…` or `az://…`; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub parser: ParserArgs,
    /// Threads to use on each file [default: one a core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// How to print the records [default: table on a terminal, otherwise jsonl]
    #[arg(long)]
    pub format: Option<ReadFormat>,
    /// Add `_source` to each record: its file, its number and its chain
    #[arg(long)]
    pub source: bool,
    /// Write the invalid records to this file, as JSON Lines
    #[arg(long, value_name = "PATH")]
    pub invalid: Option<PathBuf>,
    /// Write each file's metrics to this file, as JSON Lines
    #[arg(long, value_name = "PATH")]
    pub metrics: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum ReadFormat {
    Table,
    Jsonl,
    Csv,
    Arrow,
    Parquet,
    None,
}

#[derive(clap::Args)]
pub(crate) struct PipelineArgs {
    /// The pipeline file, TOML or JSON
    pipeline: PathBuf,
    /// Use these Kafka brokers, whatever the pipeline's output says
    #[arg(long, value_name = "HOSTS")]
    brokers: Option<String>,
}

impl PipelineArgs {
    pub fn load(&self, registry: &Registry) -> Result<Pipeline, ConfigError> {
        let mut pipeline = Pipeline::load(&self.pipeline, registry)?;
        pipeline.output.brokers = self.brokers.clone().or(pipeline.output.brokers);
        Ok(pipeline)
    }
}

#[derive(clap::Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    /// End when the files that are there now are finished, and do not watch for more
    #[arg(long)]
    pub once: bool,
}

#[derive(clap::Args)]
pub(crate) struct ReplayArgs {
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    /// Files in the pipeline's inputs, or in their archive or failed folders
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct ConsumeArgs {
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    /// Which stream to print
    #[arg(long, default_value = "records")]
    pub port: PortName,
    /// Print the records of this branch
    #[arg(long, value_name = "NAME", conflicts_with = "port")]
    pub branch: Option<String>,
    /// End after what has been sent so far, and do not wait for more
    #[arg(long)]
    pub until_end: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum PortName {
    Records,
    Invalid,
    Metrics,
}

impl From<PortName> for Port {
    fn from(name: PortName) -> Self {
        match name {
            PortName::Records => Self::Records,
            PortName::Invalid => Self::Invalid,
            PortName::Metrics => Self::Metrics,
        }
    }
}
