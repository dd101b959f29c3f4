//! The reader of Green Button files: meter readings in ESPI's XML, within an Atom feed.
//!
//! A reading means nothing without its reading type, which may come anywhere in the file. So a first
//! pass gathers the entries and their links, and a second one emits the readings.
//!
//! ```
//! use twoport_core::{Source, read_file};
//! use twoport_green_button::{GreenButtonOptions, GreenButtonReader};
//!
//! let reader = GreenButtonReader::new(GreenButtonOptions::default());
//! let xml = "<IntervalBlock><IntervalReading><value>7</value></IntervalReading></IntervalBlock>";
//! let (report, result) = read_file(&reader, &Source::from_bytes("a.xml", xml), |_tuple, _| Ok(()));
//! result?;
//! assert_eq!(report.counts.parsed, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalogue;
mod codes;
mod elements;
mod links;
mod local_time;
mod number;
mod reader;
mod rows;
mod scan;
mod series;
mod stencil;
mod window;

pub use reader::{GreenButtonOptions, GreenButtonReader};
