//! Twoport turns files into streams. This crate gathers the others, and has the standard toolkit.
//!
//! | feature | what it adds |
//! | --- | --- |
//! | `csv` | the `csv` and `lines` readers |
//! | `asn1`, `attachment`, `command`, `excel`, `green-button`, `parquet`, `pickle`, `structure`, `tabular` | that reader |
//! | `rows` | serde rows as batches, for a reader of your own |
//! | `stores` | inputs in S3 and Azure Blob Storage |
//! | `kafka` | the Kafka output and consumer, which compile librdkafka |
//! | `vendored-tls` | OpenSSL from its sources, where the system has no headers for it |
//!
//! `kafka`, `parquet` and `stores` compile C. The others do not.
//!
//! A reader operator takes a stream of files, and gives a stream of tuples and a stream of metrics:
//!
//! ```
//! use futures::{StreamExt, stream};
//! use twoport::csv::{CsvOptions, CsvReader};
//! use twoport::{Data, FileInfo, ReaderOperator, Status};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("lots.csv");
//! std::fs::write(&path, "lot,qty\n00417,5\n00418,12\n")?;
//! let operator = ReaderOperator::new(CsvReader::new(CsvOptions::default())?);
//! let (data, metrics) = operator.start(stream::iter([FileInfo::new(path)]));
//!
//! let rows = data.fold(0, async |rows, tuple| match tuple.data {
//!     Data::Parsed(parsed) => rows + parsed.batch.num_rows(),
//!     Data::Invalid(_) | Data::End { .. } => rows,
//! });
//! let (rows, metrics) = futures::join!(rows, metrics.collect::<Vec<_>>());
//! assert_eq!((rows, metrics[0].status), (2, Status::Done));
//! # Ok(())
//! # }
//! ```
//!
//! A pipeline watches folders, and delivers each record exactly once. With
//! `OutputOptions::kafka("localhost:9092")`, this one writes to Kafka:
//!
//! ```
//! use twoport::chain::{OutputOptions, Parser, Pipeline, Until};
//! use twoport::csv::{CsvOptions, CsvReader};
//! use twoport::serde_json::json;
//! use twoport::transforms::Filter;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! # std::fs::create_dir("inbox")?;
//! std::fs::write("inbox/lots.csv", "lot,qty\n00417,5\n00418,12\n")?;
//! let large: Filter = twoport::transform(json!({"keep": {"qty": {"min": 10}}}))?;
//! let lots = Parser::of("lots", CsvReader::new(CsvOptions::default())?);
//! let pipeline = Pipeline::builder("quality")
//!     .input("inbox")
//!     .parser(lots.files("*.csv")?.transform(large))
//!     .output(OutputOptions::folder("out"))
//!     .build()?;
//! let summary = twoport::run(pipeline, Until::Done).await?;
//! assert_eq!((summary.done, summary.records), (1, 1));
//! # Ok(())
//! # }
//! ```
//!
//! A consumer takes what a pipeline sent to Kafka, in any encoding:
//!
//! ```no_run
//! use futures::TryStreamExt;
//! use twoport::kafka::{Event, Subscription};
//!
//! #[derive(Debug, serde::Deserialize)]
//! struct Lot {
//!     lot: String,
//!     qty: i64,
//! }
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let mut events = Subscription::new("localhost:9092", "quality").open()?.rows::<Lot>();
//! while let Some(event) = events.try_next().await? {
//!     match event {
//!         Event::Records(lots) => println!("{lots:?}"),
//!         Event::Complete(file) => println!("{} is complete", file.file),
//!     }
//! }
//! # Ok(())
//! # }
//! ```

mod application;

pub use application::{connect, reader, run, transform};

#[cfg(feature = "asn1")]
pub use twoport_asn1 as asn1;
#[cfg(feature = "attachment")]
pub use twoport_attachment as attachment;
pub use twoport_chain as chain;
#[cfg(feature = "command")]
pub use twoport_command as command;
pub use twoport_core::*;
#[cfg(feature = "csv")]
pub use twoport_csv as csv;
pub use twoport_encode as encode;
#[cfg(feature = "excel")]
pub use twoport_excel as excel;
#[cfg(feature = "green-button")]
pub use twoport_green_button as green_button;
#[cfg(feature = "kafka")]
pub use twoport_kafka as kafka;
#[cfg(feature = "parquet")]
pub use twoport_parquet as parquet;
#[cfg(feature = "pickle")]
pub use twoport_pickle as pickle;
#[cfg(feature = "rows")]
pub use twoport_rows as rows;
#[cfg(feature = "structure")]
pub use twoport_structure as structure;
#[doc(hidden)]
pub use twoport_table as table;
#[cfg(feature = "tabular")]
pub use twoport_tabular as tabular;
pub use twoport_transforms as transforms;
pub use twoport_unpack as unpack;

/// Adds the built-in transforms, and the readers and stores whose features are on.
pub fn standard_toolkit(registry: &mut Registry) {
    #[cfg(feature = "csv")]
    registry.add::<csv::CsvReader>();
    #[cfg(feature = "excel")]
    registry.add::<excel::ExcelReader>();
    #[cfg(feature = "asn1")]
    registry.add::<asn1::Asn1Reader>();
    #[cfg(feature = "structure")]
    registry.add::<structure::StructureReader>();
    #[cfg(feature = "parquet")]
    registry.add::<parquet::ParquetReader>();
    #[cfg(feature = "pickle")]
    registry.add::<pickle::PickleReader>();
    #[cfg(feature = "green-button")]
    registry.add::<green_button::GreenButtonReader>();
    #[cfg(feature = "attachment")]
    registry.add::<attachment::AttachmentReader>();
    #[cfg(feature = "tabular")]
    registry.add::<tabular::TabularReader>();
    #[cfg(feature = "csv")]
    registry.add::<csv::LinesReader>();
    #[cfg(feature = "command")]
    command::add_to(registry);
    transforms::add_to(registry);
    #[cfg(feature = "stores")]
    twoport_stores::add_to(registry);
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/applications.md")]
#[doc = include_str!("../../../docs/consuming.md")]
struct TheManualsExamples;
