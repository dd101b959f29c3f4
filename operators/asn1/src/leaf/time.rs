//! ASN.1's times as ISO 8601 text. One column may mix zones and none, which no timestamp type holds.
//! They are not left to asn1-rs, which stops at milliseconds.

use std::io::Write;

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use twoport_core::columns::digits::year_of_two_digits;
use winnow::combinator::{alt, opt, preceded};
use winnow::error::EmptyError;
use winnow::token::{one_of, take_while};
use winnow::{Parser, Result};

fn pair(input: &mut &str) -> Result<u32, EmptyError> {
    take_while(2, '0'..='9').parse_to().parse_next(input)
}

fn pair_after<'a>(separator: char) -> impl Parser<&'a str, u32, EmptyError> {
    preceded(opt(separator), pair)
}

fn day_of<'a>(
    year: impl Parser<&'a str, i32, EmptyError>,
) -> impl Parser<&'a str, NaiveDate, EmptyError> {
    (year, pair_after('-'), pair_after('-'))
        .verify_map(|(year, month, day)| NaiveDate::from_ymd_opt(year, month, day))
}

fn full_year(input: &mut &str) -> Result<i32, EmptyError> {
    take_while(4, '0'..='9').parse_to().parse_next(input)
}

/// `hh[mm[ss]][.f]`, where the fraction is of whichever came last.
fn clock(input: &mut &str) -> Result<String, EmptyError> {
    let fraction = opt(preceded(one_of(['.', ',']), take_while(1.., '0'..='9')));
    let parts = (pair, opt(pair_after(':')), opt(pair_after(':')), fraction);
    let spelt =
        |(hour, minute, second, fraction): (u32, Option<u32>, Option<u32>, Option<&str>)| {
            let time = NaiveTime::from_hms_opt(hour, minute.unwrap_or(0), 0)?;
            Some(match (second, fraction) {
                (Some(61..), _) => return None,
                (Some(second), Some(fraction)) => {
                    format!("{}{second:02}.{fraction}", time.format("%H:%M:"))
                }
                (Some(second), None) => format!("{}{second:02}", time.format("%H:%M:")),
                (None, Some(fraction)) if fraction.len() > 9 => return None,
                (None, fraction) => {
                    let billionths: i64 =
                        format!("{:0<9}", fraction.unwrap_or_default()).parse().ok()?;
                    (time
                        + TimeDelta::nanoseconds(
                            billionths * if minute.is_some() { 60 } else { 3600 },
                        ))
                    .to_string()
                }
            })
        };
    parts.verify_map(spelt).parse_next(input)
}

fn zone(input: &mut &str) -> Result<String, EmptyError> {
    let offset = (one_of(['+', '-']), pair, opt(pair_after(':')).map(Option::unwrap_or_default));
    let offset = offset.verify_map(|(sign, hours, minutes)| {
        (hours < 24 && minutes < 60).then(|| format!("{sign}{hours:02}:{minutes:02}"))
    });
    opt(alt(('Z'.map(String::from), offset))).map(Option::unwrap_or_default).parse_next(input)
}

fn moment<'a>(
    year: impl Parser<&'a str, i32, EmptyError>,
    bytes: &'a [u8],
    out: &mut Vec<u8>,
) -> Option<()> {
    let (day, _, clock, zone) =
        (day_of(year), opt('T'), clock, zone).parse(str::from_utf8(bytes).ok()?).ok()?;
    write!(out, "{day}T{clock}{zone}").ok()
}

pub(super) fn utc_time(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    moment(pair.map(|year| year_of_two_digits(year as u8)), bytes, out)
}

pub(super) fn generalized_time(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    moment(full_year, bytes, out)
}

/// In days since 1970.
pub(super) fn date(bytes: &[u8]) -> Option<i32> {
    Some(day_of(full_year).parse(str::from_utf8(bytes).ok()?).ok()?.to_epoch_days())
}

pub(super) fn time_of_day(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    out.write_all(clock.parse(str::from_utf8(bytes).ok()?).ok()?.as_bytes()).ok()
}

/// BER leaves the `P` out.
pub(super) fn duration(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let rest = bytes.strip_prefix(b"P").unwrap_or(bytes);
    let is_duration = rest.iter().any(u8::is_ascii_digit)
        && rest.iter().all(|byte| b"0123456789.,YMWDTHS".contains(byte));
    is_duration.then(|| out.extend([b'P'].iter().chain(rest)))
}
