//! Numbers and times as a reading spells them.

use chrono::DateTime;

/// A float holds every integer up to this.
const EXACT: u64 = 1 << 53;
/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = {
    let (mut powers, mut at) = ([1.0; 23], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * 10.0;
        at += 1;
    }
    powers
};
/// The years 1 to 9999. A time in milliseconds lies beyond them.
const SECONDS: std::ops::Range<i64> = -62_135_596_800..253_402_300_800;

/// Plain digits, as nearly all numbers are.
#[inline]
fn digits(text: &[u8]) -> Option<i64> {
    let add =
        |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    text.iter().take(15).try_fold(0, add).filter(|_| (1..=15).contains(&text.len()))
}

/// A whole number, which may be spelled `900.0`.
#[inline]
pub(crate) fn integer(text: &[u8]) -> Option<i64> {
    digits(text).or_else(|| {
        scaled(text, 0)
            .filter(|number| number.fract() == 0.0 && number.abs() <= EXACT as f64)
            .map(|number| number as i64)
    })
}

/// The float nearest to `text` times ten to the `power`, so that 72609 thousandths are 72.609.
#[inline]
pub(crate) fn scaled(text: &[u8], power: i32) -> Option<f64> {
    if let (Some(number), Some(factor)) = (digits(text), POWERS.get(power.unsigned_abs() as usize))
    {
        return Some(if power < 0 { number as f64 / factor } else { number as f64 * factor });
    }
    let text = str::from_utf8(text).ok()?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let whole = mantissa.trim_start_matches(['+', '-']).split('.').next()?;
    if !whole.is_empty() && whole.parse::<u64>().ok()? > EXACT {
        return None;
    }
    let exponent = exponent.parse::<i32>().ok()?.checked_add(power)?;
    format!("{mantissa}e{exponent}").parse().ok().filter(|number: &f64| number.is_finite())
}

/// Microseconds since 1970, from seconds or from ISO 8601 with a zone.
#[inline]
pub(crate) fn time(text: &[u8]) -> Option<i64> {
    let micros = digits(text).map(|seconds| seconds.saturating_mul(1_000_000));
    let micros = micros.or_else(|| Some(scaled(text, 6)?.round() as i64)).or_else(|| {
        Some(DateTime::parse_from_rfc3339(str::from_utf8(text).ok()?).ok()?.timestamp_micros())
    });
    micros.filter(|&micros| is_time(micros))
}

pub(crate) fn is_time(micros: i64) -> bool {
    SECONDS.contains(&micros.div_euclid(1_000_000))
}

/// Seconds ahead of UTC, from `-0500` or `-05:00`.
pub(crate) fn zone(text: &[u8]) -> Option<i64> {
    let (&[sign @ (b'+' | b'-'), a, b, c, d] | &[sign @ (b'+' | b'-'), a, b, b':', c, d]) = text
    else {
        return None;
    };
    let seconds = digits(&[a, b])? * 3600 + digits(&[c, d])? * 60;
    Some(if sign == b'-' { -seconds } else { seconds })
}
