//! The reader of BER and DER, by an ASN.1 grammar that is loaded at run time.
//!
//! The *grammar* is parsed, and its root type unfolded into a *plan* with a node for each column.
//! A *file* is walked through its framing and its envelope down to the records, which are *decoded*
//! by the plan; each *leaf* of it then converts its values.
//!
//! ```
//! use twoport_asn1::{Asn1Options, Asn1Reader};
//! use twoport_core::{Source, read_file};
//!
//! # let folder = tempfile::tempdir()?;
//! let grammar = folder.path().join("call.asn");
//! std::fs::write(&grammar, "Call ::= SEQUENCE { seconds [0] INTEGER }")?;
//! let reader = Asn1Reader::new(Asn1Options { grammar: vec![grammar], ..Asn1Options::default() })?;
//! let source = Source::from_bytes("calls.ber", [0x30, 3, 0x80, 1, 42]);
//! let (report, result) = read_file(&reader, &source, |_tuple, _| Ok(()));
//! result?;
//! assert_eq!(report.counts.parsed, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decode;
mod file;
mod grammar;
mod header;
mod inspect;
mod leaf;
mod options;
mod plan;
mod reader;
mod tag;

pub use options::{Asn1Options, Carry, Conversion, MissingFields, OctetStrings};
pub use reader::Asn1Reader;
