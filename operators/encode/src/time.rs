//! Dates, times and durations in ISO 8601. Every value has a spelling, however far out it lies: an
//! output that cannot write one record holds up all the others.

use std::cell::Cell;
use std::io::{self, Write};

use arrow_schema::TimeUnit;
use chrono::{Datelike, NaiveDate};

const SECONDS_A_DAY: i64 = 86_400;
/// After these the calendar repeats.
const DAYS_IN_400_YEARS: i64 = 146_097;

/// Remembers the last date's text, since neighbouring rows mostly share it.
#[derive(Default)]
pub(crate) struct Calendar(Cell<Option<(i64, [u8; 10])>>);

impl Calendar {
    #[inline]
    pub fn date(&self, days: i64, out: &mut Vec<u8>) -> io::Result<()> {
        match self.0.get() {
            Some((known, text)) if known == days => out.extend_from_slice(&text),
            _ => {
                let date = NaiveDate::from_epoch_days(days.rem_euclid(DAYS_IN_400_YEARS) as i32)
                    .expect("the 400 years from 1970 are in the calendar");
                let start = out.len();
                match i64::from(date.year()) + 400 * days.div_euclid(DAYS_IN_400_YEARS) {
                    year @ 0..=9999 => write!(out, "{year:04}")?,
                    year => write!(out, "{year:+05}")?,
                }
                let ([m0, m1], [d0, d1]) = (pair(date.month().into()), pair(date.day().into()));
                out.extend_from_slice(&[b'-', m0, m1, b'-', d0, d1]);
                // A year with a sign is not worth remembering.
                self.0.set(out[start..].try_into().ok().map(|text| (days, text)));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn timestamp(&self, ticks: i64, unit: TimeUnit, out: &mut Vec<u8>) -> io::Result<()> {
        let (seconds, nanos) = split(ticks, unit);
        self.date(seconds.div_euclid(SECONDS_A_DAY), out)?;
        let time = seconds.rem_euclid(SECONDS_A_DAY);
        let [hour, minute, second] = [time / 3600, time / 60 % 60, time % 60].map(pair);
        out.extend_from_slice(&[
            b'T', hour[0], hour[1], b':', minute[0], minute[1], b':', second[0], second[1],
        ]);
        fraction(nanos, out);
        Ok(())
    }
}

/// Databases write the end of a day as `24:00:00`, so the hours do not wrap.
pub(crate) fn of_day(ticks: i64, unit: TimeUnit, out: &mut Vec<u8>) -> io::Result<()> {
    let (sign, seconds, nanos) = signed(ticks, unit);
    write!(out, "{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
    fraction(nanos, out);
    Ok(())
}

/// In seconds alone, since a day is not always 24 hours.
pub(crate) fn duration(ticks: i64, unit: TimeUnit, out: &mut Vec<u8>) -> io::Result<()> {
    let (sign, seconds, nanos) = signed(ticks, unit);
    write!(out, "{sign}PT{seconds}")?;
    fraction(nanos, out);
    out.write_all(b"S")
}

/// Whole seconds, rounded down, and nanoseconds.
#[inline]
fn split(ticks: i64, unit: TimeUnit) -> (i64, i64) {
    let split = |per_second: i64| {
        (ticks.div_euclid(per_second), ticks.rem_euclid(per_second) * (1_000_000_000 / per_second))
    };
    match unit {
        TimeUnit::Second => (ticks, 0),
        TimeUnit::Millisecond => split(1_000),
        TimeUnit::Microsecond => split(1_000_000),
        TimeUnit::Nanosecond => split(1_000_000_000),
    }
}

/// The sign, and the seconds and nanoseconds without it.
fn signed(ticks: i64, unit: TimeUnit) -> (&'static str, u64, i64) {
    match split(ticks, unit) {
        (seconds @ 0.., nanos) => ("", seconds.unsigned_abs(), nanos),
        (seconds, 0) => ("-", seconds.unsigned_abs(), 0),
        (seconds, nanos) => ("-", seconds.unsigned_abs() - 1, 1_000_000_000 - nanos),
    }
}

/// 0, 3, 6 or 9 digits after the point.
#[inline]
fn fraction(mut nanos: i64, out: &mut Vec<u8>) {
    if nanos != 0 {
        out.push(b'.');
    }
    while nanos != 0 {
        out.extend_from_slice(&[100_000_000, 10_000_000, 1_000_000].map(|by| digit(nanos / by)));
        nanos = nanos % 1_000_000 * 1000;
    }
}

#[inline]
fn digit(number: i64) -> u8 {
    b'0' + (number % 10) as u8
}

#[inline]
fn pair(number: i64) -> [u8; 2] {
    [digit(number / 10), digit(number)]
}
