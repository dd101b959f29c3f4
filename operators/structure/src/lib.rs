//! The reader of binary and fixed-width records, by a declared layout.
//!
//! The *layout* is compiled into steps. A *cutter* finds each record by its framing, and *walks* the
//! steps of each structure over it until one matches, noting where its fields lie. A *batch* then
//! converts the *fields* a column at a time.
//!
//! ```
//! use twoport_core::{Source, parse_options, read_file};
//! use twoport_structure::StructureReader;
//!
//! let fields = serde_json::json!([{"name": "id", "type": "u16"}, {"name": "price", "type": "packed", "size": 2}]);
//! let reader = StructureReader::new(parse_options(serde_json::json!({"structures": [{"fields": fields}]}))?)?;
//! let source = Source::from_bytes("sales.bin", [0, 1, 0x12, 0x3c, 0, 2, 0xff, 0xff]);
//! let (report, result) = read_file(&reader, &source, |_tuple, _| Ok(()));
//! result?;
//! assert_eq!((report.counts.parsed, report.counts.invalid), (1, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod cutter;
mod field;
mod frames;
mod inspect;
mod layout;
mod options;
mod reader;
mod state;
mod walk;

pub use options::{
    Condition, Count, FieldOptions, FieldType, Literal, OneOrMore, Sign, Size, Structure,
    StructureOptions, Unit, Widths,
};
pub use reader::StructureReader;
