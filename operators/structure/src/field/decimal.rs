//! Decimal numbers, each as a whole number of its smallest unit. Nothing is rounded.

use crate::Sign;

pub(crate) const MOST_DIGITS: usize = 38;
/// So many digits fit 64 bits, in which they are summed much faster.
const QUICK_DIGITS: usize = 19;

/// `None` if there are none, or one is above 9.
#[inline(always)]
fn sum(mut digits: impl Iterator<Item = u8>, count: usize) -> Option<i128> {
    match count {
        0 => None,
        1..=QUICK_DIGITS => digits
            .try_fold(0_u64, |sum, digit| (digit < 10).then(|| sum * 10 + u64::from(digit)))
            .map(i128::from),
        _ => digits.try_fold(0_i128, |sum, digit| {
            (digit < 10 && sum < 10_i128.pow(MOST_DIGITS as u32 - 1))
                .then(|| sum * 10 + i128::from(digit))
        }),
    }
}

/// Of ASCII digits.
#[inline(always)]
pub(super) fn digits(text: &[u8]) -> Option<i128> {
    sum(text.iter().map(|digit| digit.wrapping_sub(b'0')), text.len())
}

/// As a factor, for the half of a byte that is a mainframe's sign.
#[inline(always)]
fn sign_of(nibble: u8) -> Option<i128> {
    match nibble {
        0xa | 0xc | 0xe | 0xf => Some(1),
        0xb | 0xd => Some(-1),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn packed(bytes: &[u8]) -> Option<i128> {
    let (last, pairs) = bytes.split_last()?;
    let digits = pairs.iter().flat_map(|pair| [pair >> 4, pair & 0xf]).chain([last >> 4]);
    Some(sum(digits, 2 * pairs.len() + 1)? * sign_of(last & 0xf)?)
}

/// In EBCDIC, or in ASCII with either of the two ways to overpunch a sign. No byte is in two of them.
#[inline(always)]
pub(super) fn zoned(bytes: &[u8], sign: Sign, is_ebcdic: bool) -> Option<i128> {
    let (&signed, others) =
        if sign == Sign::Leading { bytes.split_first()? } else { bytes.split_last()? };
    let (zero, factor, digit) = match signed {
        0xa0.. => (0xf0, sign_of(signed >> 4)?, signed & 0xf),
        _ if is_ebcdic => return None,
        b'0'..=b'9' => (b'0', 1, signed - b'0'),
        b'p'..=b'y' => (b'0', -1, signed - b'p'),
        b'{' => (b'0', 1, 0),
        b'}' => (b'0', -1, 0),
        b'A'..=b'I' => (b'0', 1, signed - b'A' + 1),
        b'J'..=b'R' => (b'0', -1, signed - b'J' + 1),
        _ => return None,
    };
    let (first, last) =
        if sign == Sign::Leading { (Some(digit), None) } else { (None, Some(digit)) };
    let digits =
        first.into_iter().chain(others.iter().map(|byte| byte.wrapping_sub(zero))).chain(last);
    Some(sum(digits, bytes.len())? * factor)
}

/// Trimmed text with a sign at either end and, where there is a `scale`, a point or a comma.
#[inline(always)]
pub(super) fn written(text: &[u8], scale: Option<u8>) -> Option<i128> {
    let (factor, text) = match text {
        [b'-', rest @ ..] | [rest @ .., b'-'] => (-1, rest.trim_ascii()),
        [b'+', rest @ ..] | [rest @ .., b'+'] => (1, rest.trim_ascii()),
        _ => (1, text),
    };
    let Some(scale) = scale.map(usize::from) else { return Some(digits(text)? * factor) };
    let (whole, fraction) = match text.iter().position(|byte| matches!(byte, b'.' | b',')) {
        // `1,200` may be a thousand.
        Some(mark) if text[mark] == b',' && text.len() - mark == 4 && text[0] != b'0' => {
            return None;
        }
        Some(mark) => (&text[..mark], &text[mark + 1..]),
        // `0001250` looks much more like an implied point than like a whole number.
        None if scale > 0 && text.starts_with(b"0") && digits(text)? != 0 => return None,
        None => (text, &[][..]),
    };
    let zeros = std::iter::repeat_n(0, scale.checked_sub(fraction.len())?);
    let all = whole.iter().chain(fraction).map(|digit| digit.wrapping_sub(b'0')).chain(zeros);
    Some(sum(all, whole.len() + scale).filter(|_| whole.len() + fraction.len() > 0)? * factor)
}
