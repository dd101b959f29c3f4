//! The middle of a chain: the transforms `parse`, `map` and `filter`, and the branches after them.
//!
//! A [`Flow`] is a parser's transforms and branches. A [`FileFlow`] takes one file's batches through
//! it, and [`Flow::attach`] does that for the two ports of a reader operator.
//!
//! ```
//! use std::sync::Arc;
//! use twoport_core::arrow_array::{ArrayRef, RecordBatch, StringArray};
//! use twoport_core::{FileInfo, Parsed, Registry, parse_options};
//! use twoport_transforms::Flow;
//!
//! let mut registry = Registry::default();
//! twoport_transforms::add_to(&mut registry);
//! let options = serde_json::json!({"transforms": [{"type": "parse", "map": {"note": "/(?<lot>\\d+)/"}}]});
//! let flow = Flow::new(parse_options(options)?, &registry, "".as_ref())?;
//!
//! let notes: ArrayRef = Arc::new(StringArray::from(vec!["lots 17 and 18"]));
//! let mut file = flow.start(&FileInfo::new("notes.csv"));
//! file.push(Parsed::new(RecordBatch::try_from_iter([("note", notes)])?), &mut |_step| Ok(()))?;
//! assert_eq!(file.counts().emitted(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adapter;
mod columns;
mod compare;
mod condition;
mod exact;
mod expansion;
mod file;
mod filter;
mod flow;
mod map;
mod parse;

use twoport_core::Registry;

pub use columns::{as_text, find_column};
pub use condition::{Condition, Conditions};
pub use file::{FileFlow, FlowCounts, Step};
pub use filter::{Filter, FilterOptions};
pub use flow::{BranchOptions, Flow, FlowOptions, Names, Route};
pub use map::{CastTo, Map, MapOptions, Target};
pub use parse::{Parse, ParseOptions};

/// Adds `parse`, `map` and `filter`.
pub fn add_to(registry: &mut Registry) {
    registry.add_transform::<Parse>().add_transform::<Map>().add_transform::<Filter>();
}
