//! Numbers. The `quick_` functions take the common short forms eight digits at a time, and answer
//! `None` to all else; the others are complete.

use crate::Span;
use crate::types::DECIMAL_DIGITS;

const fn each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// Any decimal of this many digits comes back the same from a float.
pub(crate) const EXACT_DIGITS: usize = 15;

const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The `len` (1 to 8) bytes before `end`, as digit values in the high bytes of a word.
#[inline(always)]
fn word(text: &[u8], end: usize, len: usize) -> Option<u64> {
    let bytes = text.get(..end)?.last_chunk::<8>()?;
    Some((u64::from_le_bytes(*bytes) ^ each_byte(b'0')) & (!0 << (64 - 8 * len)))
}

/// The high bit of each byte that is not a digit's value. A byte over 0x89 may flag its neighbour too.
#[inline(always)]
fn not_digits(word: u64) -> u64 {
    (word.wrapping_add(each_byte(0x76)) | word) & each_byte(0x80)
}

/// The number that eight digit values spell, the first in the lowest byte.
#[inline(always)]
fn value(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The 1 to 16 digits before `end`.
#[inline(always)]
fn digits(text: &[u8], end: usize, len: usize) -> Option<u64> {
    match len {
        1..=8 => word(text, end, len).filter(|&word| not_digits(word) == 0).map(value),
        9..=16 => {
            let (high, low) = (word(text, end - 8, len - 8)?, word(text, end, 8)?);
            (not_digits(high) | not_digits(low) == 0)
                .then(|| value(high) * 100_000_000 + value(low))
        }
        _ => None,
    }
}

/// Whether a minus sign leads, and the cell without it.
#[inline(always)]
pub(crate) fn unsigned(text: &[u8], cell: Span) -> (bool, Span) {
    let negative = !cell.is_empty() & (text.get(cell.start as usize) == Some(&b'-'));
    (negative, Span::new(cell.start + u32::from(negative), cell.end))
}

#[inline(always)]
pub(crate) fn quick_integer(text: &[u8], cell: Span) -> Option<i64> {
    let digits =
        |cell: Span| digits(text, cell.end as usize, cell.len()).map(|magnitude| magnitude as i64);
    // Most columns of integers have no sign at all.
    match digits(cell) {
        Some(positive) => Some(positive),
        None => match unsigned(text, cell) {
            (true, magnitude) => digits(magnitude).map(|magnitude| -magnitude),
            (false, _) => None,
        },
    }
}

/// Up to [`EXACT_DIGITS`] digits, with at most one point that has digits on both sides: all the
/// digits as one number, and how many follow the point.
#[inline(always)]
pub(crate) fn quick_unsigned_decimal(text: &[u8], cell: Span) -> Option<(u64, usize)> {
    let (end, len) = (cell.end as usize, cell.len());
    if !(1..=8).contains(&len) {
        return longer_decimal(text, cell);
    }
    let word = word(text, end, len)?;
    let flags = not_digits(word);
    if flags == 0 {
        return Some((value(word), 0));
    }
    let point = flags.trailing_zeros() as usize - 7;
    let scale = 7 - point / 8;
    let is_point = flags.is_power_of_two() & ((word >> point) as u8 == b'.' ^ b'0');
    let (whole, fraction) = (word & !(!0 << point), word & (!0xff << point));
    (is_point & (scale > 0) & (scale + 1 < len)).then(|| (value(whole << 8 | fraction), scale))
}

#[inline]
fn longer_decimal(text: &[u8], cell: Span) -> Option<(u64, usize)> {
    let (end, len) = (cell.end as usize, cell.len());
    if !(9..=EXACT_DIGITS + 1).contains(&len) {
        return None;
    }
    let flags = |end, len| word(text, end, len).map(|word| u128::from(not_digits(word)));
    let flags = flags(end, 8)? << 64 | flags(end - 8, len - 8)?;
    if flags == 0 {
        return digits(text, end, len).filter(|_| len <= EXACT_DIGITS).map(|whole| (whole, 0));
    }
    let scale = flags.leading_zeros() as usize / 8;
    let point = end - scale - 1;
    if text[point] != b'.' {
        return None;
    }
    let (whole, fraction) =
        (digits(text, point, len.checked_sub(scale + 1)?)?, digits(text, end, scale)?);
    Some((whole * POWERS_OF_TEN[scale] as u64 + fraction, scale))
}

#[inline(always)]
pub(crate) fn quick_float(text: &[u8], cell: Span) -> Option<f64> {
    let (negative, cell) = unsigned(text, cell);
    let (digits, scale) = quick_unsigned_decimal(text, cell)?;
    // Both operands are exact, so the quotient is rounded once, as a full parser would round it.
    let magnitude = digits as i64 as f64 / POWERS_OF_TEN[scale & 15];
    Some(f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63))
}

#[inline(always)]
pub(crate) fn quick_decimal(text: &[u8], cell: Span, scale: u8) -> Option<i128> {
    let (negative, cell) = unsigned(text, cell);
    let (digits, written) = quick_unsigned_decimal(text, cell)?;
    let factor = *POWERS_OF_TEN.get(usize::from(scale).checked_sub(written)?)?;
    let magnitude = i128::from(digits) * i128::from(factor as u64);
    Some(if negative { -magnitude } else { magnitude })
}

/// Refuses a number that is too large for a float, which would otherwise become infinite.
pub(crate) fn float(cell: &str) -> Option<f64> {
    let number: f64 = fast_float2::parse(cell).ok()?;
    (number.is_finite() || !cell.bytes().any(|byte| byte.is_ascii_digit())).then_some(number)
}

/// A number as it is written: `[+-]whole[.fraction][e[+-]exponent]`.
pub(crate) struct Written<'a> {
    pub negative: bool,
    pub whole: &'a str,
    pub fraction: &'a str,
    pub exponent: i32,
}

impl<'a> Written<'a> {
    pub fn parse(cell: &'a str) -> Option<Self> {
        let unsigned = cell.strip_prefix(['+', '-']).unwrap_or(cell);
        let (digits, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse::<i16>().ok()?.into()),
            None => (unsigned, 0),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let written = Self { negative: cell.starts_with('-'), whole, fraction, exponent };
        let sound =
            written.digits().next().is_some() && written.digits().all(|byte| byte.is_ascii_digit());
        sound.then_some(written)
    }

    pub fn digits(&self) -> impl DoubleEndedIterator<Item = u8> + use<'a> {
        self.whole.bytes().chain(self.fraction.bytes())
    }

    /// The digits after the point, once the exponent is applied.
    pub fn scale(&self) -> i64 {
        self.fraction.len() as i64 - i64::from(self.exponent)
    }

    /// Whether the two spell the same magnitude.
    pub fn same_magnitude(&self, other: &Written) -> bool {
        let significant = |written: &Written| {
            let zeros = written.digits().rev().take_while(|&digit| digit == b'0').count();
            let leading = written.digits().take_while(|&digit| digit == b'0').count();
            let count =
                (written.whole.len() + written.fraction.len()).saturating_sub(zeros + leading);
            (leading, count, if count == 0 { 0 } else { written.scale() - zeros as i64 })
        };
        let ((skip, count, scale), (other_skip, other_count, other_scale)) =
            (significant(self), significant(other));
        (count, scale) == (other_count, other_scale)
            && self.digits().skip(skip).take(count).eq(other.digits().skip(other_skip).take(count))
    }
}

/// The cell times ten to the `scale`, if that is a whole number of up to 38 digits. Nothing is rounded.
pub(crate) fn decimal(cell: &str, scale: u8) -> Option<i128> {
    let written = Written::parse(cell)?;
    let excess = written.scale() - i64::from(scale);
    let kept = (written.digits().count() as i64 - excess.max(0)).max(0) as usize;
    if written.digits().skip(kept).any(|digit| digit != b'0') {
        return None;
    }
    let magnitude = written
        .digits()
        .take(kept)
        .try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))?
        .checked_mul(10_i128.checked_pow((-excess).max(0) as u32)?)?;
    (magnitude < 10_i128.pow(DECIMAL_DIGITS.into())).then_some(if written.negative {
        -magnitude
    } else {
        magnitude
    })
}

/// `true` or `false` in lower case, without a branch on which it is.
#[inline(always)]
pub(crate) fn quick_boolean(text: &[u8], cell: Span) -> Option<bool> {
    let ending = u64::from_le_bytes(*text.get(..cell.end as usize)?.last_chunk::<8>()?);
    let spells = |word: &[u8; 8], len: usize| {
        (cell.len() == len) & (ending >> (64 - 8 * len) == u64::from_le_bytes(*word))
    };
    let is_true = spells(b"true\0\0\0\0", 4);
    (is_true | spells(b"false\0\0\0", 5)).then_some(is_true)
}

pub(crate) fn boolean(cell: &str) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    let is_true = among(["true", "t", "yes", "y", "1"]);
    (is_true || among(["false", "f", "no", "n", "0"])).then_some(is_true)
}
