//! A small reader to start from. `twoport new reader` copies [`FILES`] into a crate of its own.

mod reader;

pub use reader::{Row, TemplateOptions, TemplateReader};

/// The reader, its tests and their sample, each with its path in a new crate.
pub const FILES: [(&str, &str); 3] = [
    ("src/lib.rs", include_str!("reader.rs")),
    ("tests/reader.rs", include_str!("../tests/reader.rs")),
    ("tests/sample.txt", include_str!("../tests/sample.txt")),
];
