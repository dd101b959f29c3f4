//! A field's bytes as a value: one at a time, for conditions and messages, or a column at a time.

mod binary;
mod column;
mod decimal;
mod text;
mod time;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use twoport_core::columns::digits::{self, Alphabet, Nibbles};
use twoport_core::columns::{Cell, Cells, Contents, Input};

pub(crate) use self::binary::Binary;
pub(crate) use self::decimal::MOST_DIGITS;
pub(crate) use self::text::Encoding;
pub(crate) use self::time::{Clock, unix_time};
use crate::Sign;

pub(crate) struct Field {
    /// With the names of the groups around it.
    pub path: String,
    /// It lies `offset` bytes into each cell of this run.
    pub run: usize,
    pub offset: usize,
    /// `None` if it is all of the cell.
    pub len: Option<usize>,
    pub codec: Codec,
    pub fill: Vec<u8>,
    pub data_type: DataType,
}

pub(crate) enum Codec {
    /// Also for a boolean.
    Integer(Binary),
    /// With the ticks of its column in one of its own.
    UnixTime(Binary, i64),
    Float(Binary),
    Packed,
    Zoned {
        sign: Sign,
        is_ebcdic: bool,
    },
    Digits(Nibbles, &'static Alphabet),
    DigitsNumber(Nibbles),
    DigitsTime(Nibbles, Clock),
    Text {
        encoding: Encoding,
        trims: bool,
    },
    /// With the digits after its point, if it has one written.
    TextNumber(Encoding, Option<u8>),
    TextFloat(Encoding),
    TextTime(Encoding, Clock),
    Bytes,
}

/// A value that a layout can speak of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Value {
    Null,
    /// Without its scale. A boolean is 0 or 1.
    Number(i128),
    Bytes(Vec<u8>),
}

impl Codec {
    pub fn is_text(&self) -> bool {
        self.encoding().is_some()
    }

    fn encoding(&self) -> Option<&Encoding> {
        match self {
            Self::Text { encoding, .. }
            | Self::TextNumber(encoding, _)
            | Self::TextFloat(encoding)
            | Self::TextTime(encoding, _) => Some(encoding),
            _ => None,
        }
    }

    /// For all but text, bytes and floats.
    #[inline(always)]
    fn number(&self, bytes: Contents, scratch: &mut Vec<u8>) -> Option<i128> {
        match self {
            Self::Integer(binary) => Some(binary.read(bytes)),
            Self::UnixTime(binary, ticks) => {
                time::since_1970(binary.word(bytes), *ticks).map(i128::from)
            }
            Self::Packed => decimal::packed(bytes.exact()),
            Self::Zoned { sign, is_ebcdic } => decimal::zoned(bytes.exact(), *sign, *is_ebcdic),
            Self::DigitsNumber(order) => decimal::digits(unpacked(bytes, *order, scratch)?),
            Self::DigitsTime(order, clock) => clock.read(unpacked(bytes, *order, scratch)?),
            Self::TextNumber(encoding, point) => {
                decimal::written(encoding.trimmed(bytes, scratch)?, *point)
            }
            Self::TextTime(encoding, clock) => clock.read(encoding.trimmed(bytes, scratch)?),
            Self::Float(_)
            | Self::Digits(..)
            | Self::Text { .. }
            | Self::TextFloat(_)
            | Self::Bytes => None,
        }
    }

    fn expectation(&self) -> String {
        match self {
            Self::UnixTime(..) => "a time within the years 1 to 9999".into(),
            Self::Packed => "a packed decimal".into(),
            Self::Zoned { .. } => {
                "a zoned decimal; digits with padding have the type `integer`".into()
            }
            Self::Digits(Nibbles::LowFirst, _) => "digits in TBCD; see `symbols`".into(),
            Self::DigitsNumber(Nibbles::LowFirst) => "digits in TBCD".into(),
            Self::Digits(..) | Self::DigitsNumber(_) => "digits in BCD".into(),
            Self::DigitsTime(_, clock) | Self::TextTime(_, clock) => {
                format!("a time of the form {}", clock.format)
            }
            Self::Text { encoding, .. } => {
                format!("text in {}; see `text_encoding`", encoding.name())
            }
            Self::TextNumber(_, None) => "digits with an optional sign".into(),
            Self::TextNumber(_, Some(scale)) => {
                format!(
                    "a number with a point and up to {scale} digits after it (`1,250` could be thousands); where the point is implied, the type is `integer` with a `scale`"
                )
            }
            Self::Integer(_) | Self::Float(_) | Self::TextFloat(_) | Self::Bytes => {
                "a number".into()
            }
        }
    }
}

fn unpacked<'s>(bytes: Contents, order: Nibbles, scratch: &'s mut Vec<u8>) -> Option<&'s [u8]> {
    scratch.clear();
    digits::append(bytes, order, Alphabet::DECIMAL, scratch).map(|()| &**scratch)
}

impl Field {
    /// Its bytes in `data`, for a cell of its run.
    pub fn bytes<'d>(&self, data: &'d [u8], cell: Cell) -> &'d [u8] {
        &data[cell.start as usize + self.offset..][..self.len.unwrap_or(cell.len as usize)]
    }

    #[inline(always)]
    fn is_fill(&self, bytes: &[u8]) -> bool {
        self.fill.iter().any(|fill| bytes.iter().all(|byte| byte == fill))
    }

    /// Whether `bytes` mean that there is no value.
    pub fn is_null(&self, bytes: &[u8]) -> bool {
        self.is_fill(bytes)
            || match &self.codec {
                Codec::Digits(..) | Codec::DigitsNumber(_) | Codec::DigitsTime(..) => {
                    bytes.iter().all(|&byte| byte == 0xff)
                }
                Codec::Text { trims: false, .. } => bytes.is_empty(),
                codec => codec.encoding().is_some_and(|encoding| encoding.is_blank(bytes)),
            }
    }

    /// `None` if `bytes` are not a value of its type.
    #[inline]
    pub fn value(&self, bytes: &[u8]) -> Option<Value> {
        let mut scratch = Vec::new();
        match &self.codec {
            Codec::Integer(binary)
                if self.fill.is_empty() && self.data_type != DataType::Boolean =>
            {
                Some(Value::Number(binary.read(bytes.into())))
            }
            _ if self.is_null(bytes) => Some(Value::Null),
            Codec::Bytes | Codec::Float(_) => Some(Value::Bytes(bytes.to_vec())),
            Codec::Text { encoding, trims } => {
                encoding.append(bytes.into(), *trims, &mut scratch).map(|()| Value::Bytes(scratch))
            }
            Codec::Digits(order, alphabet) => {
                digits::append(bytes.into(), *order, alphabet, &mut scratch)
                    .map(|()| Value::Bytes(scratch))
            }
            Codec::TextFloat(encoding) => {
                text::float(encoding.trimmed(bytes.into(), &mut scratch)?)
                    .map(|_| Value::Bytes(bytes.to_vec()))
            }
            codec if self.data_type == DataType::Boolean => codec
                .number(bytes.into(), &mut scratch)
                .map(|number| Value::Number((number != 0).into())),
            codec => codec
                .number(bytes.into(), &mut scratch)
                .filter(|&number| self.holds(number))
                .map(Value::Number),
        }
    }

    /// Whether `bytes` are a value of its type, or null.
    #[inline]
    pub fn fits(&self, bytes: &[u8]) -> bool {
        matches!(self.codec, Codec::Integer(_) | Codec::Float(_) | Codec::Bytes)
            || self.value(bytes).is_some()
    }

    #[inline(always)]
    fn holds(&self, number: i128) -> bool {
        match self.data_type {
            DataType::Decimal128(..) | DataType::UInt64 => true,
            _ => i64::try_from(number).is_ok(),
        }
    }

    /// Why `bytes` are not a value of its type.
    pub fn misfit(&self, bytes: &[u8]) -> String {
        let (shown, more) = if bytes.len() > 32 { (&bytes[..32], "…") } else { (bytes, "") };
        let text = self.codec.encoding().and_then(|encoding| encoding.decode(shown));
        let shown = text.map_or_else(|| hex::encode(shown), |text| format!("{text:?}"));
        format!("`{}`: {shown}{more} is not {}", self.path, self.codec.expectation())
    }

    /// The column of `rows` rows for the `cells` of its run. Those that are not null and do not fit go to `misfit`.
    pub fn column(
        &self,
        cells: &[Cell],
        data: &[u8],
        rows: usize,
        mut misfit: impl FnMut(Cell),
    ) -> ArrayRef {
        let mut cells = Cells::new(cells, Input::new(data), rows).part(self.offset, self.len);
        let array = self.convert(&mut cells);
        cells
            .misfits
            .into_iter()
            .filter(|&cell| !self.is_null(self.bytes(data, cell)))
            .for_each(&mut misfit);
        array
    }

    /// An array of the one value `bytes`, which is null if they do not fit.
    pub fn array_of(&self, bytes: &[u8]) -> ArrayRef {
        self.convert(&mut Cells::new(
            &[Cell { row: 0, at: 0, start: 0, len: bytes.len() as u32 }],
            Input::new(bytes),
            1,
        ))
    }
}
