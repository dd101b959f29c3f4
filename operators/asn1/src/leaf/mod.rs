//! The values of simple types, converted a column at a time.

mod address;
mod number;
mod telecom;
mod text;
mod time;

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::{Date32Type, Decimal128Type, Float64Type, Int64Type, UInt64Type};
use arrow_schema::DataType;
use asn1_rs::Tag as Universal;
use twoport_core::columns::{Cell, Cells, Contents, Input};

pub(crate) use self::text::Text;
use crate::{Conversion, tag};

const BIG_INTEGER: DataType = DataType::Decimal128(38, 0);

pub(crate) struct Leaf {
    /// Its type in ASN.1, whatever is made of its bytes.
    pub tag: Universal,
    pub reading: Reading,
}

/// What is made of a value's contents.
pub(crate) enum Reading {
    Bytes,
    Boolean,
    Null,
    Integer,
    /// An integer that the grammar says is not negative.
    Natural,
    Unsigned,
    BigInteger,
    Real,
    Date,
    /// Sorted by number.
    Enumerated(Vec<(i128, String)>),
    Text(Text),
    Address,
    DirectoryNumber,
}

impl Leaf {
    fn has_members(&self) -> bool {
        matches!(self.tag, Universal::External | Universal::EmbeddedPdv | tag::CHARACTER_STRING)
    }

    pub fn may_be_primitive(&self) -> bool {
        !self.has_members()
    }

    /// Whether a constructed element is the value in pieces, as a string's may be.
    pub fn may_have_segments(&self) -> bool {
        use Universal as U;
        let is_number = matches!(
            self.tag,
            U::Boolean
                | U::Integer
                | U::Null
                | U::Oid
                | U::RealType
                | U::Enumerated
                | U::RelativeOid
        );
        !is_number && !self.has_members()
    }

    pub fn data_type(&self) -> DataType {
        match self.reading {
            Reading::Bytes => DataType::Binary,
            Reading::Boolean | Reading::Null => DataType::Boolean,
            Reading::Integer | Reading::Natural => DataType::Int64,
            Reading::Unsigned => DataType::UInt64,
            Reading::BigInteger => BIG_INTEGER,
            Reading::Real => DataType::Float64,
            Reading::Date => DataType::Date32,
            Reading::Enumerated(_) | Reading::Text(_) => DataType::Utf8,
            Reading::Address => DataType::Struct(address::fields(false)),
            Reading::DirectoryNumber => DataType::Struct(address::fields(true)),
        }
    }
}

impl Reading {
    /// As ASN.1 has the type.
    pub fn of(tag: Universal) -> Self {
        Self::Text(match tag {
            Universal::Boolean => return Self::Boolean,
            Universal::Null => return Self::Null,
            Universal::Integer | Universal::Enumerated => return Self::Integer,
            Universal::RealType => return Self::Real,
            tag::DATE => return Self::Date,
            Universal::OctetString
            | Universal::External
            | Universal::EmbeddedPdv
            | tag::CHARACTER_STRING => return Self::Bytes,
            Universal::BitString => Text::Bits,
            Universal::Oid => Text::Oid,
            Universal::RelativeOid => Text::RelativeOid,
            Universal::TeletexString | Universal::VideotexString => Text::Latin1,
            Universal::BmpString => Text::Utf16,
            Universal::UniversalString => Text::Utf32,
            Universal::UtcTime => Text::UtcTime,
            Universal::GeneralizedTime | tag::DATE_TIME => Text::GeneralizedTime,
            tag::TIME_OF_DAY => Text::TimeOfDay,
            tag::DURATION => Text::Duration,
            // The other string types are parts of ASCII, which senders often overstep.
            _ => Text::Utf8,
        })
    }

    pub fn enumerated(names: Vec<(&str, i128)>) -> Self {
        let mut names: Vec<_> =
            names.into_iter().map(|(name, number)| (number, name.to_owned())).collect();
        names.sort_by_key(|(number, _)| *number);
        names.dedup_by_key(|(number, _)| *number);
        Self::Enumerated(names)
    }

    /// A value that does not fit is null, and is noted in `cells`.
    pub fn convert(&self, cells: &mut Cells) -> ArrayRef {
        match self {
            Self::Bytes => Arc::new(cells.bytes(|_| true)),
            Self::Boolean => {
                Arc::new(cells.booleans(|bytes| {
                    <[u8; 1]>::try_from(bytes.exact()).ok().map(|[byte]| byte != 0)
                }))
            }
            Self::Null => {
                Arc::new(cells.booleans(|bytes| bytes.exact().is_empty().then_some(true)))
            }
            Self::Integer => Arc::new(cells.numbers::<Int64Type>(number::integer)),
            Self::Natural => Arc::new(cells.numbers::<Int64Type>(|bytes| {
                number::integer(bytes).filter(|&number| number >= 0)
            })),
            Self::Unsigned => {
                Arc::new(cells.numbers::<UInt64Type>(|bytes| number::unsigned(bytes.exact())))
            }
            Self::BigInteger => {
                let fitting = |bytes: Contents| {
                    number::big_integer(bytes.exact())
                        .filter(|number| number.unsigned_abs() < 10_u128.pow(38))
                };
                Arc::new(cells.numbers::<Decimal128Type>(fitting).with_data_type(BIG_INTEGER))
            }
            Self::Real => {
                Arc::new(cells.numbers::<Float64Type>(|bytes| number::real(bytes.exact())))
            }
            Self::Date => Arc::new(cells.numbers::<Date32Type>(|bytes| time::date(bytes.exact()))),
            Self::Enumerated(names) => {
                Arc::new(cells.strings(|bytes, out| number::enumerated(names, bytes, out)))
            }
            Self::Text(text) => Arc::new(text.convert(cells)),
            Self::Address => Arc::new(address::convert(cells, false)),
            Self::DirectoryNumber => Arc::new(address::convert(cells, true)),
        }
    }

    /// An array of the one value `bytes`, if it fits.
    pub fn convert_one(&self, bytes: &[u8]) -> Option<ArrayRef> {
        let cell = [Cell { row: 0, at: 0, start: 0, len: bytes.len() as u32 }];
        Some(self.convert(&mut Cells::new(&cell, Input::new(bytes), 1)))
            .filter(|array| array.is_valid(0))
    }

    /// Why `bytes` did not fit.
    pub fn misfit(&self, bytes: &[u8]) -> String {
        let expected = match self {
            Self::Natural if let Some(number @ ..0) = number::big_integer(bytes) => {
                return format!(
                    "{number} is below its range; if the sender leaves the sign's byte out, convert it as `unsigned`"
                );
            }
            Self::Integer | Self::Natural if let Some(number) = number::big_integer(bytes) => {
                return format!("{number} does not fit 64 bits");
            }
            Self::Bytes => "bytes",
            Self::Boolean => "a BOOLEAN",
            Self::Null => "NULL",
            Self::Integer | Self::Natural | Self::Unsigned => "an integer of 64 bits",
            Self::BigInteger | Self::Enumerated(_) => "an integer of 38 digits",
            Self::Real => "a REAL that a float can hold",
            Self::Date => "a date",
            Self::Text(text) => text.expectation(),
            Self::Address => "an AddressString",
            Self::DirectoryNumber => "a BCD directory number",
        };
        format!("not {expected}")
    }
}

impl From<Conversion> for Reading {
    fn from(conversion: Conversion) -> Self {
        Self::Text(match conversion {
            Conversion::Hex => return Self::Bytes,
            Conversion::Integer => return Self::Integer,
            Conversion::Unsigned => return Self::Unsigned,
            Conversion::BigInteger => return Self::BigInteger,
            Conversion::Address => return Self::Address,
            Conversion::DirectoryNumber => return Self::DirectoryNumber,
            Conversion::Tbcd => Text::Tbcd,
            Conversion::Bcd => Text::Bcd,
            Conversion::Imsi => Text::TbcdIdentity,
            Conversion::Ascii => Text::Ascii,
            Conversion::Utf8 => Text::Utf8,
            Conversion::Latin1 => Text::Latin1,
            Conversion::Timestamp => Text::TimeStamp,
            Conversion::Plmn => Text::Plmn,
            Conversion::Ip => Text::Ip,
        })
    }
}
