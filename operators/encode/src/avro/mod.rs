//! Avro in the Confluent wire format, on arrow-avro.
//!
//! A field whose name had to change has its name in JSON as the property `twoport.name`.

mod names;
mod read;
mod schema;
mod write;

pub use names::{exact_name, names};
pub use read::{AvroReader, MOST_AVRO_ROWS};
pub use write::AvroWriter;

/// A property of a field: its column's name, where two columns share one name in JSON.
const COLUMN: &str = "twoport.column";
