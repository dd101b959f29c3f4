//! Telephone numbers that say what kind of number they are.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StructArray, UInt8Array};
use arrow_schema::{DataType, Field, Fields};
use twoport_core::columns::Cells;
use twoport_core::columns::digits::{self, Alphabet, Nibbles};

/// A type of number whose characters are not digits.
const ALPHANUMERIC: u8 = 5;

/// A directory number (TS 24.008) is an AddressString (TS 29.002) that may have a second byte of flags.
pub(super) fn fields(is_directory_number: bool) -> Fields {
    let flags: &[&str] = if is_directory_number {
        &["nature", "plan", "presentation", "screening"]
    } else {
        &["nature", "plan"]
    };
    let flags = flags.iter().map(|name| Field::new(*name, DataType::UInt8, true));
    flags.chain([Field::new("digits", DataType::Utf8, true)]).collect()
}

pub(super) fn convert(cells: &mut Cells, is_directory_number: bool) -> StructArray {
    // A first byte has its top bit clear if a second follows; the second has it set.
    let (mut firsts, mut seconds) = (vec![0; cells.rows()], vec![0; cells.rows()]);
    let digits = cells.strings_by_row(|row, contents, out| {
        let (first, second, number) = match *contents.exact() {
            [first @ 0x80..=0xfe, ref number @ ..] => (first, 0, number),
            [first @ ..0x80, second @ 0x80..=0xff, ref number @ ..]
                if is_directory_number && second & 0x1c == 0 =>
            {
                (first, second, number)
            }
            _ => return None,
        };
        (firsts[row], seconds[row]) = (first, second);
        let len = contents.exact().len();
        (first >> 4 & 7 != ALPHANUMERIC).then(|| {
            digits::append(
                contents.part(len - number.len(), len),
                Nibbles::LowFirst,
                Alphabet::TELEPHONE,
                out,
            )
        })?
    });
    let nulls = digits.nulls().cloned();
    let first = |part: fn(u8) -> u8| {
        Arc::new(UInt8Array::new(firsts.iter().copied().map(part).collect(), nulls.clone()))
            as ArrayRef
    };
    let second = |part: fn(u8) -> u8| {
        Arc::new(UInt8Array::from_iter(seconds.iter().map(|&byte| (byte != 0).then(|| part(byte)))))
            as ArrayRef
    };
    let mut arrays = vec![first(|byte| byte >> 4 & 7), first(|byte| byte & 0xf)];
    if is_directory_number {
        arrays.extend([second(|byte| byte >> 5 & 3), second(|byte| byte & 3)]);
    }
    arrays.push(Arc::new(digits));
    StructArray::new(fields(is_directory_number), arrays, nulls)
}
