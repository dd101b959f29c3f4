//! INTEGER, ENUMERATED and REAL.

use std::io::Write;

use twoport_core::columns::Contents;

#[inline(always)]
pub(super) fn integer(contents: Contents) -> Option<i64> {
    match contents.word() {
        Some((word, len)) => Some(i64::from_be_bytes(word) >> (64 - 8 * len)),
        _ => big_integer(contents.exact())?.try_into().ok(),
    }
}

/// Encoders of fixed width put more sign bytes first than BER allows, which changes no value.
#[cold]
pub(super) fn big_integer(bytes: &[u8]) -> Option<i128> {
    let sign = i128::from(*bytes.first()? as i8 >> 7);
    bytes.iter().try_fold(sign, |number, &byte| Some(number.checked_mul(256)? | i128::from(byte)))
}

pub(super) fn unsigned(bytes: &[u8]) -> Option<u64> {
    bytes.first()?;
    bytes.iter().try_fold(0_u64, |number, &byte| Some(number.checked_mul(256)? | u64::from(byte)))
}

/// A number that has no name is kept as it is.
#[inline(always)]
pub(super) fn enumerated(
    names: &[(i128, String)],
    contents: Contents,
    out: &mut Vec<u8>,
) -> Option<()> {
    let number = integer(contents).map(i128::from).or_else(|| big_integer(contents.exact()))?;
    match names.binary_search_by_key(&number, |(number, _)| *number) {
        Ok(found) => out.extend_from_slice(names[found].1.as_bytes()),
        Err(_) => write!(out, "{number}").ok()?,
    }
    Some(())
}

/// X.690, 8.5. Not asn1-rs's, which rounds decimal values and takes a long mantissa for a negative one.
pub(super) fn real(bytes: &[u8]) -> Option<f64> {
    match *bytes {
        [] => Some(0.0),
        [0x40] => Some(f64::INFINITY),
        [0x41] => Some(f64::NEG_INFINITY),
        [0x42] => Some(f64::NAN),
        [0x43] => Some(-0.0),
        [1..=3, ref digits @ ..] => {
            let number: f64 = str::from_utf8(digits).ok()?.trim().replace(',', ".").parse().ok()?;
            number.is_finite().then_some(number)
        }
        [first @ 0x80..=0xff, ref rest @ ..] => {
            let (exponent, mantissa) = match (first & 3, rest) {
                (3, [length, rest @ ..]) => rest.split_at_checked((*length).into())?,
                (format, _) => rest.split_at_checked(usize::from(format) + 1)?,
            };
            let bits_a_digit = *[1, 3, 4].get(usize::from(first >> 4 & 3))?;
            let power = i128::from(i32::try_from(big_integer(exponent)?).ok()?) * bits_a_digit
                + i128::from(first >> 2 & 3);
            let mantissa = mantissa.iter().try_fold(0_u128, |number, &byte| {
                Some(number.checked_mul(256)? | u128::from(byte))
            })?;
            // In two steps, since the power alone may be out of range where the product is not.
            let power = power.clamp(-2000, 2000) as i32;
            let number = mantissa as f64 * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2);
            (number.is_finite() && (number != 0.0 || mantissa == 0))
                .then_some(if first & 0x40 == 0 { number } else { -number })
        }
        _ => None,
    }
}
