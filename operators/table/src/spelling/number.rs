//! Decimal commas, thousands marks and other signs.

use std::net::Ipv4Addr;

use super::trace::{FRACTION, NO_CODE, ODD_SIGN, THOUSANDS};
use crate::Notation;

/// With the one of point and comma that is not the decimal mark.
const THOUSANDS_MARKS: [char; 8] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// See [`Spelling::rewrite`](super::Spelling::rewrite).
#[inline]
pub(super) fn rewrite(
    cell: &str,
    decimal: char,
    notation: &Notation,
    out: &mut String,
) -> Option<u8> {
    // Most cells need their decimal mark changed at most.
    let digits = cell.strip_prefix('-').unwrap_or(cell);
    let (whole, rest) = leading_digits(digits);
    if !whole.is_empty() {
        let fraction = rest.strip_prefix(decimal).map(leading_digits);
        if rest.is_empty() {
            out.push_str(cell);
            return Some(NO_CODE);
        } else if let Some((fraction, "")) = fraction.filter(|_| rest.len() > 1) {
            out.push_str(&cell[..cell.len() - rest.len()]);
            out.push('.');
            out.push_str(fraction);
            return Some(NO_CODE | FRACTION);
        }
    }
    match cell.contains(is_full_width) {
        true => {
            rewrite_any(&cell.chars().map(narrowed).collect::<String>(), decimal, notation, out)
        }
        false => rewrite_any(cell, decimal, notation, out),
    }
}

fn rewrite_any(cell: &str, decimal: char, notation: &Notation, out: &mut String) -> Option<u8> {
    let bracketed = || cell.strip_prefix('(')?.strip_suffix(')');
    let (sign, mut rest, mut trace) = match cell.strip_prefix(['-', '−']) {
        Some(rest) => ("-", rest, 0),
        None => match cell.strip_suffix('-').or_else(bracketed) {
            Some(rest) => ("-", rest, ODD_SIGN),
            None => cell.strip_prefix('+').map_or(("", cell, 0), |rest| ("+", rest, 0)),
        },
    };
    out.push_str(sign);
    if ["nan", "inf", "infinity"].iter().any(|word| rest.eq_ignore_ascii_case(word)) {
        out.push_str(rest);
        return Some(trace);
    }

    let whole;
    (whole, rest) = leading_digits(rest);
    out.push_str(whole);
    let is_mark = |mark: &char| match notation.thousands {
        // People cannot tell one space from another.
        Some(Some(' ')) => mark.is_whitespace(),
        Some(given) => given == Some(*mark),
        None => *mark != decimal && THOUSANDS_MARKS.contains(mark),
    };
    let mark = rest.chars().next().filter(is_mark);
    if let Some(mark) = mark {
        if !(1..=3).contains(&whole.len()) || whole.starts_with('0') {
            return None;
        }
        while let Some((group, after)) = rest.strip_prefix(mark).map(leading_digits) {
            out.push_str(Some(group).filter(|group| group.len() == 3)?);
            rest = after;
        }
        trace |= THOUSANDS;
    }

    if let Some((fraction, after)) = rest.strip_prefix(decimal).map(leading_digits) {
        out.push('.');
        out.push_str(Some(fraction).filter(|fraction| !fraction.is_empty())?);
        (rest, trace) = (after, trace | FRACTION);
    } else if whole.is_empty() {
        return None;
    }
    if !rest.is_empty() {
        let exponent = rest.strip_prefix(['e', 'E'])?;
        exponent.parse::<i16>().ok()?;
        out.push_str(rest);
    }
    let may_be_code = notation.thousands.is_none()
        && trace & FRACTION == 0
        && (mark == Some(' ') || cell.parse::<Ipv4Addr>().is_ok());
    Some(if may_be_code { trace } else { trace | NO_CODE })
}

#[inline]
pub(super) fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// East Asian keyboards type these forms of the sign, the marks and the digits.
fn is_full_width(character: char) -> bool {
    ('＋'..='９').contains(&character)
}

fn narrowed(character: char) -> char {
    match is_full_width(character) {
        true => char::from((u32::from(character) - 0xfee0) as u8),
        false => character,
    }
}
