//! A field's column. The way to read it is chosen once, so that each loop does one thing.

use std::sync::Arc;

use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Int64Array, StringArray, make_array};
use arrow_schema::DataType;
use twoport_core::columns::digits::{self, Nibbles};
use twoport_core::columns::{Cells, Contents};
use twoport_core::framing::ByteOrder;

use super::{Binary, Codec, Field, text, time};

impl Field {
    /// A value that is null or does not fit is noted in `cells`.
    pub(super) fn convert(&self, cells: &mut Cells) -> ArrayRef {
        let scratch = &mut Vec::new();
        let mut number =
            |bytes: Contents| self.is_given(bytes).then(|| self.codec.number(bytes, scratch))?;
        let whole = match (&self.codec, &self.data_type) {
            (Codec::Bytes, _) => return Arc::new(cells.bytes(|bytes| self.is_given(bytes))),
            (Codec::Text { encoding, trims }, _) => {
                return Arc::new(
                    self.strings(cells, |bytes, out| encoding.append(bytes, *trims, out)),
                );
            }
            (Codec::Digits(Nibbles::LowFirst, alphabet), _) => {
                return Arc::new(self.strings(cells, |bytes, out| {
                    digits::append(bytes, Nibbles::LowFirst, alphabet, out)
                }));
            }
            (Codec::Digits(Nibbles::HighFirst, alphabet), _) => {
                return Arc::new(self.strings(cells, |bytes, out| {
                    digits::append(bytes, Nibbles::HighFirst, alphabet, out)
                }));
            }
            (&Codec::Float(binary), DataType::Float32) => {
                return Arc::new(
                    self.words(cells, binary, Some)
                        .unary::<_, Float32Type>(|bits| f32::from_bits(bits as u32)),
                );
            }
            (&Codec::Float(binary), _) => {
                return Arc::new(
                    self.words(cells, binary, Some)
                        .unary::<_, Float64Type>(|bits| f64::from_bits(bits as u64)),
                );
            }
            (Codec::TextFloat(encoding), _) => {
                let float = |bytes: Contents| {
                    self.is_given(bytes).then(|| text::float(encoding.trimmed(bytes, scratch)?))?
                };
                return Arc::new(cells.numbers::<Float64Type>(float));
            }
            (_, DataType::Boolean) => {
                return Arc::new(cells.booleans(|bytes| Some(number(bytes)? != 0)));
            }
            (_, DataType::Decimal128(..)) => {
                return Arc::new(
                    cells.numbers::<Decimal128Type>(number).with_data_type(self.data_type.clone()),
                );
            }
            (_, DataType::Date32) => {
                return Arc::new(
                    cells.numbers::<Date32Type>(|bytes| number(bytes)?.try_into().ok()),
                );
            }
            (&Codec::Integer(binary), _) => self.words(cells, binary, Some),
            (&Codec::UnixTime(binary, ticks), _) => {
                self.words(cells, binary, |count| time::since_1970(count, ticks))
            }
            _ => cells.numbers::<Int64Type>(|bytes| number(bytes)?.try_into().ok()),
        };
        if self.data_type == DataType::Int64 {
            return Arc::new(whole);
        }
        let retyped = whole.into_data().into_builder().data_type(self.data_type.clone()).build();
        make_array(retyped.expect("unsigned integers and times have 64 bits too"))
    }

    #[inline(always)]
    fn is_given(&self, bytes: Contents) -> bool {
        self.fill.is_empty() || !self.is_fill(bytes.exact())
    }

    /// Of what `finish` makes of each number's 64 bits.
    #[inline(never)]
    fn words(
        &self,
        cells: &mut Cells,
        binary: Binary,
        finish: impl Fn(i64) -> Option<i64> + Copy,
    ) -> Int64Array {
        let with = |byte_order, is_signed| Binary { byte_order, is_signed, ..binary };
        match (binary.byte_order, binary.is_signed) {
            _ if !self.fill.is_empty() => {
                cells.numbers(|bytes| self.is_given(bytes).then(|| finish(binary.word(bytes)))?)
            }
            (ByteOrder::Big, false) => {
                cells.numbers(move |bytes| finish(with(ByteOrder::Big, false).word(bytes)))
            }
            (ByteOrder::Little, false) => {
                cells.numbers(move |bytes| finish(with(ByteOrder::Little, false).word(bytes)))
            }
            (_, true) => cells.numbers(move |bytes| finish(binary.word(bytes))),
        }
    }

    /// Text without characters is null.
    #[inline(never)]
    fn strings(
        &self,
        cells: &mut Cells,
        append: impl Fn(Contents, &mut Vec<u8>) -> Option<()>,
    ) -> StringArray {
        cells.strings(
            #[inline(always)]
            |bytes, out| {
                let start = out.len();
                self.is_given(bytes).then(|| append(bytes, out))??;
                (out.len() > start).then_some(())
            },
        )
    }
}
