//! Dates in other orders, with other separators or with the month's name, and twelve-hour times.

use std::fmt::Write;

use chrono::format::{Item, Parsed};
use chrono::{Datelike, Month, NaiveDate};

use super::number::leading_digits;
use super::trace::SHORT_YEAR;
use crate::push_pair;

#[derive(Clone, Copy)]
enum Part<'a> {
    Digits(&'a str),
    Month(u32),
}

fn part(text: &str) -> Option<(Part<'_>, &str)> {
    let (digits, rest) = leading_digits(text);
    if !digits.is_empty() {
        return (digits.len() <= 4).then_some((Part::Digits(digits), rest));
    }
    let (name, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    let month =
        if name.eq_ignore_ascii_case("sept") { Month::September } else { name.parse().ok()? };
    Some((Part::Month(month.number_from_month()), rest))
}

fn gap(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take(2).take_while(|byte| b"/.-, ".contains(byte)).count())
}

fn number(digits: &str) -> u32 {
    digits.bytes().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'))
}

/// See [`Spelling::rewrite`](super::Spelling::rewrite).
pub(super) fn rewrite(cell: &str, day_first: bool, out: &mut String) -> Option<u8> {
    use Part::{Digits, Month};
    let (first, rest) = part(cell)?;
    let (first_gap, rest) = gap(rest);
    let (second, rest) = part(rest)?;
    let (second_gap, rest) = gap(rest);
    let (third, time) = part(rest)?;

    let short = |digits: &str| (digits.len() <= 2).then(|| number(digits));
    let (year, month, day) = match (first, second, third) {
        (Digits(a), Digits(b), Digits(c)) => {
            // `1.2.10` is a version.
            let is_version = first_gap == "." && a.len().max(c.len()) < 4 && a.len() + b.len() < 4;
            if first_gap != second_gap || !matches!(first_gap, "/" | "." | "-" | ". ") || is_version
            {
                return None;
            }
            match (a.len(), day_first) {
                (4, _) => (a, short(b)?, short(c)?),
                (_, true) => (c, short(b)?, short(a)?),
                (_, false) => (c, short(a)?, short(b)?),
            }
        }
        (Digits(year), Month(month), Digits(day)) if year.len() == 4 => (year, month, short(day)?),
        (Digits(day), Month(month), Digits(year)) | (Month(month), Digits(day), Digits(year)) => {
            (year, month, short(day)?)
        }
        _ => return None,
    };
    // Other years are more likely the end of a part number.
    let (year, trace) = match (year.len(), number(year)) {
        (4, year @ (1800..2200 | 9999)) => (year, 0),
        (4, year)
            if matches!(first, Digits(digits) if digits.len() == 4)
                && first_gap == "-"
                && cell.len() - time.len() == 10 =>
        {
            (year, 0)
        }
        (2, year) => (2000 + year, SHORT_YEAR),
        _ => return None,
    };
    NaiveDate::from_ymd_opt(year as i32, month, day)?;
    push_pair(year / 100, out);
    push_pair(year % 100, out);
    for number in [month, day] {
        out.push('-');
        push_pair(number, out);
    }
    if !time.is_empty() {
        let after_gap = time.strip_prefix([' ', 'T', ',', ':'])?.trim_ascii_start();
        rewrite_time(after_gap, out)?;
    }
    Some(trace)
}

/// What follows the seconds is left for the reader of plain times to judge.
fn rewrite_time(time: &str, out: &mut String) -> Option<()> {
    let (hour, rest) = leading_digits(time);
    let mut hour = (1..=2).contains(&hour.len()).then(|| number(hour))?;
    let clock = rest.bytes().take_while(|byte| byte.is_ascii_digit() || b":.,".contains(byte));
    let (clock, rest) = rest.split_at(clock.count());
    let mut zone = rest.trim_start();
    if let Some(half) = zone.get(..2).filter(|half| half.ends_with(['m', 'M'])) {
        let afternoon = match half.as_bytes()[0].to_ascii_lowercase() {
            b'a' => 0,
            b'p' => 12,
            _ => return None,
        };
        hour = (1..=12).contains(&hour).then_some(hour % 12 + afternoon)?;
        zone = zone[2..].trim_start();
    }
    out.push(' ');
    push_pair(hour, out);
    out.extend(clock.chars().map(|character| if character == ',' { '.' } else { character }));
    out.push_str(if matches!(zone, "UTC" | "GMT") { "Z" } else { zone });
    Some(())
}

/// As [`rewrite`], for a cell of exactly this format.
pub(super) fn rewrite_as(cell: &str, format: &[Item<'static>], out: &mut String) -> Option<u8> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, cell, format.iter()).ok()?;
    let offset = parsed.offset();
    let moment = parsed.to_naive_datetime_with_offset(offset.unwrap_or(0)).ok();
    let date = match moment {
        Some(moment) => moment.date(),
        None if parsed.hour_mod_12().is_none() => parsed.to_naive_date().ok()?,
        None => return None,
    };
    // Without separators, chrono takes as few digits as it likes: 123456 would be 6 May 1234.
    let is_cut = cell.bytes().all(|byte| byte.is_ascii_digit()) && {
        let whole = moment.unwrap_or(date.into()).format_with_items(format.iter());
        let mut again = String::new();
        write!(again, "{whole}").is_err() || again != cell
    };
    if is_cut || date.year() < 1000 {
        return None;
    }
    match moment {
        Some(moment) => write!(out, "{moment}").ok()?,
        None => write!(out, "{date}").ok()?,
    }
    if let Some(offset) = offset.filter(|_| moment.is_some()) {
        write!(out, "{}", chrono::FixedOffset::east_opt(offset)?).ok()?;
    }
    Some(0)
}
