//! A cell's value as plain text, with the type that it was stored as.

use std::fmt::Write;

use calamine::{DataRef, ExcelDateTime};
use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime};
use twoport_table::ColumnType;

/// The types of some cells, as bits.
pub(crate) type Stored = u16;
/// White space alone, which fits any type.
pub(crate) const SPACE: Stored = 0;
const INTEGER: Stored = 1 << 0;
pub(crate) const FLOAT: Stored = 1 << 1;
const BOOLEAN: Stored = 1 << 2;
const DATE: Stored = 1 << 3;
const TIMESTAMP: Stored = 1 << 4;
const TIME: Stored = 1 << 5;
const DURATION: Stored = 1 << 6;
pub(crate) const TEXT: Stored = 1 << 7;
/// `#DIV/0!` and the like. It has no text.
pub(crate) const ERROR: Stored = 1 << 8;
/// A formula whose value was not saved. It has no text.
pub(crate) const UNCALCULATED: Stored = 1 << 9;

const DAY: i64 = 86_400_000_000;

/// The type that holds all of a column's cells.
pub(crate) fn column_type(stored: Stored) -> ColumnType {
    let stored = stored & !(ERROR | UNCALCULATED);
    let types = [
        (SPACE, ColumnType::Empty),
        (INTEGER, ColumnType::Integer),
        (INTEGER | FLOAT, ColumnType::Float),
        (BOOLEAN, ColumnType::Boolean),
        (DATE, ColumnType::Date),
        (DATE | TIMESTAMP, ColumnType::Timestamp),
        (TIME, ColumnType::Time),
        (TIME | DURATION, ColumnType::Duration),
    ];
    types
        .into_iter()
        .find(|(held, _)| stored & !held == 0)
        .map_or(ColumnType::String, |(_, kind)| kind)
}

/// Appends `value`. `None` for an empty cell.
#[inline]
pub(crate) fn write(value: &DataRef, from_1904: bool, out: &mut String) -> Option<Stored> {
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Float(value) => number(*value, out),
        DataRef::Int(value) => number(*value as f64, out),
        DataRef::SharedString(value) => text(value, out)?,
        DataRef::String(value) => text(value, out)?,
        DataRef::Bool(value) => {
            out.push_str(if *value { "true" } else { "false" });
            BOOLEAN
        }
        DataRef::DateTime(value) => {
            serial(value, from_1904, out).unwrap_or_else(|| number(value.as_f64(), out))
        }
        DataRef::DateTimeIso(value) => iso_moment(value, out).or_else(|| text(value, out))?,
        DataRef::DurationIso(value) => match iso_duration(value) {
            // OpenDocument stores a time of day as the time since midnight.
            Some(micros @ 0..DAY) => time(micros, out),
            Some(micros) => duration(micros, out),
            None => text(value, out)?,
        },
        DataRef::Error(_) => ERROR,
    })
}

#[inline]
fn text(value: &str, out: &mut String) -> Option<Stored> {
    out.push_str(value);
    (!value.is_empty()).then(|| if value.trim_ascii_start().is_empty() { SPACE } else { TEXT })
}

#[inline]
pub(crate) fn number(value: f64, out: &mut String) -> Stored {
    let whole = value as i64;
    if whole as f64 == value && whole.unsigned_abs() <= 1 << 53 {
        out.push_str(itoa::Buffer::new().format(whole));
        return INTEGER;
    }
    out.push_str(zmij::Buffer::new().format(value));
    FLOAT
}

/// A count of days. `None` if it is no date that a calendar has.
fn serial(value: &ExcelDateTime, from_1904: bool, out: &mut String) -> Option<Stored> {
    const DAY_ZERO_1900: i64 = -25_569;
    const DAY_ZERO_1904: i64 = -24_107;
    // Excel keeps milliseconds. Without rounding to them, 07:00 is often 06:59:59.999.
    let days = Some(value.as_f64()).filter(|days| days.abs() < 3e6)?;
    let micros = (days * 86_400_000.0).round() as i64 * 1000;
    let day = match (micros.div_euclid(DAY), from_1904) {
        _ if value.is_duration() => return Some(duration(micros, out)),
        (0, _) => return Some(time(micros, out)),
        // Other programs count whole days back from day 0. With a time, it may be a negative duration.
        (day @ ..0, false) if micros % DAY == 0 => DAY_ZERO_1900 + day,
        (day @ ..0, true) if micros % DAY == 0 => DAY_ZERO_1904 + day,
        // The 1900 calendar has a 29 February, which that year had not.
        (..0, _) | (60, false) => return None,
        (day, true) => DAY_ZERO_1904 + day,
        (day, false) => DAY_ZERO_1900 + day + i64::from(day < 60),
    };
    moment(NaiveDate::from_epoch_days(day as i32)?, micros % DAY, out)
}

fn push_pairs<const N: usize>(pairs: [(&str, u32); N], out: &mut String) {
    for (before, number) in pairs {
        out.push_str(before);
        twoport_table::push_pair(number, out);
    }
}

fn moment(date: NaiveDate, micros: i64, out: &mut String) -> Option<Stored> {
    let year = u32::try_from(date.year()).ok().filter(|&year| year <= 9999)?;
    push_pairs([("", year / 100), ("", year % 100), ("-", date.month()), ("-", date.day())], out);
    if micros == 0 {
        return Some(DATE);
    }
    out.push('T');
    time(micros, out);
    Some(TIMESTAMP)
}

fn time(micros: i64, out: &mut String) -> Stored {
    let seconds = (micros / 1_000_000) as u32;
    push_pairs([("", seconds / 3600), (":", seconds / 60 % 60), (":", seconds % 60)], out);
    fraction(micros, out);
    TIME
}

fn duration(micros: i64, out: &mut String) -> Stored {
    out.push_str(if micros < 0 { "-PT" } else { "PT" });
    out.push_str(itoa::Buffer::new().format(micros.abs() / 1_000_000));
    fraction(micros.abs(), out);
    out.push('S');
    DURATION
}

fn fraction(micros: i64, out: &mut String) {
    let written = match micros % 1_000_000 {
        0 => Ok(()),
        part if part % 1000 == 0 => write!(out, ".{:03}", part / 1000),
        part => write!(out, ".{part:06}"),
    };
    written.expect("a `String` takes anything");
}

/// Spreadsheets know no zones, so the `Z` that some programs write means nothing.
fn iso_moment(value: &str, out: &mut String) -> Option<Stored> {
    let value = value.trim_end_matches('Z');
    let since_midnight =
        |time: NaiveTime| (time - NaiveTime::MIN).num_microseconds().filter(|&micros| micros < DAY);
    if let Ok(both) = value.parse::<NaiveDateTime>() {
        moment(both.date(), since_midnight(both.time())?, out)
    } else if let Ok(date) = value.parse() {
        moment(date, 0, out)
    } else {
        Some(time(since_midnight(value.parse().ok()?)?, out))
    }
}

/// Microseconds, from `P1DT10H10M10.5S`.
fn iso_duration(value: &str) -> Option<i64> {
    let (sign, rest) = value.strip_prefix('-').map_or((1.0, value), |rest| (-1.0, rest));
    let rest = rest.strip_prefix('P')?;
    let (days, clock) = rest.split_once('T').unwrap_or((rest, ""));
    let mut seconds = 0.0;
    for (mut rest, units) in
        [(days, &[('D', 86_400.0)][..]), (clock, &[('H', 3600.0), ('M', 60.0), ('S', 1.0)])]
    {
        for &(letter, length) in units {
            if let Some((count, after)) = rest.split_once(letter) {
                (seconds, rest) = (seconds + count.parse::<f64>().ok()? * length, after);
            }
        }
        rest.is_empty().then_some(())?;
    }
    (seconds.abs() < 1e11).then(|| (sign * seconds * 1e6).round() as i64)
}
