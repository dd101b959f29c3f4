//! Dates and timestamps in ISO 8601.

use std::cell::Cell;
use std::io::Write;

use arrow_schema::{ArrowError, TimeUnit};
use chrono::NaiveDate;

const SECONDS_A_DAY: i64 = 86_400;

/// Remembers the last date's text, since neighbouring rows mostly share it.
#[derive(Default)]
pub(crate) struct Calendar(Cell<Option<(i64, [u8; 10])>>);

impl Calendar {
    #[inline]
    pub fn date(&self, days: i64, out: &mut Vec<u8>) -> Result<(), ArrowError> {
        match self.0.get() {
            Some((known, text)) if known == days => out.extend_from_slice(&text),
            _ => {
                let date = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days);
                let date = date.ok_or_else(|| {
                    ArrowError::CastError(format!("day {days} is outside the calendar"))
                })?;
                let start = out.len();
                write!(out, "{date}")?;
                // A year outside 0 to 9999 has a sign, and is not worth remembering.
                self.0.set(out[start..].try_into().ok().map(|text| (days, text)));
            }
        }
        Ok(())
    }

    /// With 0, 3, 6 or 9 digits after the point.
    #[inline]
    pub fn timestamp(
        &self,
        ticks: i64,
        unit: TimeUnit,
        out: &mut Vec<u8>,
    ) -> Result<(), ArrowError> {
        let split = |per_second: i64| {
            (
                ticks.div_euclid(per_second),
                ticks.rem_euclid(per_second) * (1_000_000_000 / per_second),
            )
        };
        let (seconds, mut nanos) = match unit {
            TimeUnit::Second => (ticks, 0),
            TimeUnit::Millisecond => split(1_000),
            TimeUnit::Microsecond => split(1_000_000),
            TimeUnit::Nanosecond => split(1_000_000_000),
        };
        self.date(seconds.div_euclid(SECONDS_A_DAY), out)?;
        let digit = |number: i64| b'0' + (number % 10) as u8;
        let time = seconds.rem_euclid(SECONDS_A_DAY);
        let [hour, minute, second] =
            [time / 3600, time / 60 % 60, time % 60].map(|pair| [digit(pair / 10), digit(pair)]);
        out.extend_from_slice(&[
            b'T', hour[0], hour[1], b':', minute[0], minute[1], b':', second[0], second[1],
        ]);
        if nanos != 0 {
            out.push(b'.');
        }
        while nanos != 0 {
            out.extend_from_slice(&[
                digit(nanos / 100_000_000),
                digit(nanos / 10_000_000),
                digit(nanos / 1_000_000),
            ]);
            nanos = nanos % 1_000_000 * 1000;
        }
        Ok(())
    }
}
