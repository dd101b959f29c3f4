//! The `framing` option.

use std::num::NonZeroUsize;
use std::ops::Range;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{Deserializer, Error};
use serde_json::{Value, json};

use super::{ByteOrder, LengthField};
use crate::{ConfigError, ReadError, parse_options};

/// No length field lies further into its record, and no block or fixed record is longer.
const LARGEST: usize = 256 << 20;

/// How records lie in a file. In a configuration, a table or just its `type`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Framing {
    /// What ends a record. `None` leaves that to the reader.
    pub frames: Option<Frames>,
    /// Bytes to skip at the start of the file.
    pub header: u64,
    /// Bytes to skip at its end.
    pub footer: u64,
}

/// What ends a record. A reader refuses those that its format has no use for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Frames {
    /// Its own contents.
    Plain,
    /// Every record has this many bytes.
    Fixed(NonZeroUsize),
    /// Records do not cross the borders of blocks.
    Blocks {
        /// The bytes of a block.
        size: NonZeroUsize,
        /// How many of them are skipped at its start.
        prefix: usize,
    },
    /// A line break.
    Lines,
    /// A length field, or a record descriptor word.
    Length(LengthField),
    /// The file and record headers of 3GPP TS 32.297.
    ThreeGpp,
}

impl Framing {
    /// What is left of a file of `len` bytes without its header and footer. An empty file has neither.
    pub fn body(&self, len: u64) -> Result<Range<u64>, ReadError> {
        match len.checked_sub(self.footer).filter(|&end| end >= self.header) {
            Some(end) => Ok(self.header..end),
            None if len == 0 => Ok(0..0),
            None => Err(ReadError::file(
                "truncated",
                format!("the file has {len} bytes, fewer than the header and footer in `framing`"),
            )),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Type {
    Plain,
    Fixed,
    Blocks,
    Lines,
    Length,
    Rdw,
    #[serde(rename = "3gpp")]
    ThreeGpp,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    /// What ends a record.
    r#type: Option<Type>,
    /// Bytes to skip at the start of the file.
    header: u64,
    /// Bytes to skip at its end.
    footer: u64,
    /// The bytes of a `fixed` record, of a block, or of a `length` field.
    size: Option<NonZeroUsize>,
    /// Where the length field lies in its record.
    offset: Option<usize>,
    /// The bytes before a record's data, or before a block's.
    prefix: Option<usize>,
    /// That of the length field.
    byte_order: Option<ByteOrder>,
    /// Whether the length counts the prefix too.
    counts_itself: Option<bool>,
    /// Added to the length.
    adjust: Option<i32>,
}

impl JsonSchema for Framing {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Framing".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<Type>(), generator.subschema_for::<Keys>()]})
    }
}

impl<'de> Deserialize<'de> for Framing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let keys = match Value::deserialize(deserializer)? {
            Value::String(name) => json!({"type": name}),
            keys => keys,
        };
        parse_options(keys).and_then(Keys::check).map_err(D::Error::custom)
    }
}

impl Keys {
    fn check(self) -> Result<Framing, ConfigError> {
        let wanted: &[&str] = match self.r#type {
            Some(Type::Fixed) => &["size"],
            Some(Type::Blocks) => &["size", "prefix"],
            Some(Type::Length) => {
                &["size", "offset", "prefix", "byte_order", "counts_itself", "adjust"]
            }
            Some(Type::Rdw) => &["byte_order", "counts_itself"],
            _ => &[],
        };
        let given = [
            ("size", self.size.is_some()),
            ("offset", self.offset.is_some()),
            ("prefix", self.prefix.is_some()),
            ("byte_order", self.byte_order.is_some()),
            ("counts_itself", self.counts_itself.is_some()),
            ("adjust", self.adjust.is_some()),
        ];
        if let Some((key, _)) =
            given.iter().find(|(key, is_given)| *is_given && !wanted.contains(key))
        {
            return Err(ConfigError::new(format!("`{key}` has no meaning for this `type`")));
        }
        if [self.size.map(usize::from), self.offset, self.prefix]
            .into_iter()
            .flatten()
            .any(|bytes| bytes > LARGEST)
        {
            return Err(ConfigError::new(format!("sizes and offsets are at most {LARGEST}")));
        }
        let frames = self.r#type.map(|kind| self.frames(kind)).transpose()?;
        Ok(Framing { frames, header: self.header, footer: self.footer })
    }

    fn frames(&self, kind: Type) -> Result<Frames, ConfigError> {
        let size = self.size.ok_or_else(|| ConfigError::new("missing key `size`"));
        let byte_order = self.byte_order.unwrap_or_default();
        Ok(match kind {
            Type::Plain => Frames::Plain,
            Type::Lines => Frames::Lines,
            Type::ThreeGpp => Frames::ThreeGpp,
            Type::Fixed => Frames::Fixed(size?),
            Type::Blocks => match (size?, self.prefix.unwrap_or(0)) {
                (size, prefix) if prefix < size.get() => Frames::Blocks { size, prefix },
                _ => {
                    return Err(ConfigError::new(
                        "`prefix` leaves no room in a block of this `size`",
                    ));
                }
            },
            Type::Rdw => {
                let is_big = byte_order == ByteOrder::Big;
                let (offset, adjust) = (
                    if is_big { 0 } else { 2 },
                    if self.counts_itself.unwrap_or(is_big) { 0 } else { 4 },
                );
                Frames::Length(LengthField {
                    offset,
                    size: 2,
                    byte_order,
                    adjust,
                    prefix: 4,
                    is_padded: true,
                })
            }
            Type::Length => {
                let (size, offset) = (size?.get(), self.offset.unwrap_or(0));
                if size > 8 {
                    return Err(ConfigError::new("a length field has a `size` of 1 to 8 bytes"));
                }
                // The two readings differ by a few bytes, and a wrong one can go on for a while.
                let counts_itself = self.counts_itself.ok_or_else(|| {
                    ConfigError::new(
                        "missing key `counts_itself`: true if the length is counted from the start of the record, \
                         false if from the end of the length field",
                    )
                })?;
                let uncounted = if counts_itself { 0 } else { (offset + size) as i64 };
                let adjust = uncounted + i64::from(self.adjust.unwrap_or(0));
                // A field at the very start stands before the record; one further in is part of it.
                let prefix = self.prefix.unwrap_or(if offset == 0 { size } else { 0 });
                Frames::Length(LengthField {
                    offset,
                    size,
                    byte_order,
                    adjust,
                    prefix,
                    is_padded: false,
                })
            }
        })
    }
}

/// Checks the option `max_record_size` of a reader that can hold `largest` bytes.
pub fn check_record_limit(limit: usize, largest: usize) -> Result<(), ConfigError> {
    if (1..=largest).contains(&limit) {
        return Ok(());
    }
    Err(ConfigError::new(format!("must be from 1 to {largest} bytes")).within("max_record_size"))
}
