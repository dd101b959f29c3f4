//! What 3GPP and the GSMA put into OCTET STRINGs.

use std::io::Write;
use std::net::Ipv6Addr;

use twoport_core::columns::Contents;
use twoport_core::columns::digits::{self, Alphabet, Nibbles};

use super::text::dotted;

/// TD.57.
pub(super) const TAP_BCD: &Alphabet = &Alphabet::new(b"0123456789abcde");

#[inline(always)]
pub(super) fn identity(bytes: Contents, order: Nibbles, out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    digits::append(bytes, order, Alphabet::DECIMAL, out)?;
    (1..=16).contains(&(out.len() - start)).then_some(())
}

/// TS 32.298: `YYMMDDhhmmss` in BCD, `+` or `-`, and the offset's `hhmm`. It stays local time, with
/// its offset, since tariffs go by the local hour.
#[inline(always)]
pub(super) fn time_stamp(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let &[year, month, day, hour, minute, second, sign @ (b'+' | b'-'), zone_hour, zone_minute] =
        bytes
    else {
        return None;
    };
    let pairs = [year, month, day, hour, minute, second, zone_hour, zone_minute];
    let numbers = pairs.map(digits::pair);
    let [
        Some(year),
        Some(month),
        Some(day),
        Some(..24),
        Some(..60),
        Some(..=60),
        Some(..24),
        Some(..60),
    ] = numbers
    else {
        return None;
    };
    let year = digits::year_of_two_digits(year);
    chrono::NaiveDate::from_ymd_opt(year, month.into(), day.into())?;
    let mut text = *b"2000-00-00T00:00:00+00:00";
    if year < 2000 {
        (text[0], text[1]) = (b'1', b'9');
    }
    for (at, pair) in [2, 5, 8, 11, 14, 17, 20, 23].into_iter().zip(pairs) {
        (text[at], text[at + 1]) = (b'0' + (pair >> 4), b'0' + (pair & 0xf));
    }
    text[19] = sign;
    out.extend_from_slice(&text);
    Some(())
}

/// TS 24.008: the country's three digits, then the network's two or three.
pub(super) fn plmn(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let &[first, second, third] = bytes else { return None };
    let (start, in_order) =
        (out.len(), [first, third << 4 | second & 0xf, second & 0xf0 | third >> 4]);
    digits::append(in_order[..].into(), Nibbles::LowFirst, Alphabet::DECIMAL, out)?;
    (out.len() - start >= 5).then_some(())
}

pub(super) fn ip(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    match bytes.len() {
        4 => dotted(bytes.iter().copied(), out),
        _ => write!(out, "{}", Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?)).ok(),
    }
}

/// TS 23.003: a byte with the address's type and length, then the address.
pub(super) fn gsn_address(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    match bytes {
        [first @ (0x04 | 0x50), address @ ..] if usize::from(first & 0x3f) == address.len() => {
            ip(address, out)
        }
        _ => None,
    }
}
