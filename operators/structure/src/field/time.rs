//! Times: counted since 1970, or written in a format.

use arrow_schema::{DataType, TimeUnit};
use chrono::format::{Item, Parsed, StrftimeItems, parse};
use chrono::{DateTime, NaiveTime};

use crate::Unit;

/// The years 1 to 9999, in microseconds since 1970.
const CALENDAR: std::ops::Range<i64> = -62_135_596_800_000_000..253_402_300_800_000_000;

/// The column for a count of `unit`, and the column's ticks in one of them. Nanoseconds have 0.
pub(crate) fn unix_time(unit: Unit) -> (DataType, i64) {
    let (column, ticks) = match unit {
        Unit::S => (TimeUnit::Microsecond, 1_000_000),
        Unit::Ms => (TimeUnit::Microsecond, 1_000),
        Unit::Us => (TimeUnit::Microsecond, 1),
        Unit::Ns => (TimeUnit::Nanosecond, 0),
    };
    (DataType::Timestamp(column, Some("+00:00".into())), ticks)
}

#[inline(always)]
pub(super) fn since_1970(count: i64, ticks: i64) -> Option<i64> {
    if ticks == 0 {
        Some(count)
    } else {
        count.checked_mul(ticks).filter(|micros| CALENDAR.contains(micros))
    }
}

/// A `format`, which says by its parts whether it is a date, a time of day or both.
pub(crate) struct Clock {
    pub format: String,
    items: Vec<Item<'static>>,
    pub data_type: DataType,
    /// The length of a time in this format.
    pub len: usize,
    pub is_digits: bool,
}

impl Clock {
    pub fn new(format: &str) -> Result<Self, String> {
        let unusable = || {
            format!(
                "{format:?} is not a whole date, a time of day or both; it is written as in \"%Y%m%d%H%M%S\""
            )
        };
        let items = StrftimeItems::new(format).parse_to_owned().map_err(|_| unusable())?;
        let moment =
            DateTime::parse_from_rfc3339("2026-11-22T13:44:55.666777+01:00").expect("it is one");
        let mut sample = String::new();
        moment.format_with_items(items.iter()).write_to(&mut sample).map_err(|_| unusable())?;
        let mut parts = Parsed::new();
        parse(&mut parts, &sample, items.iter()).map_err(|_| unusable())?;
        let has_date = [parts.month(), parts.day(), parts.ordinal()].iter().any(Option::is_some)
            || parts.year().or(parts.year_mod_100()).is_some();
        let has_time =
            [parts.hour_mod_12(), parts.minute(), parts.second()].iter().any(Option::is_some);
        let data_type = match (has_date, has_time, parts.offset()) {
            (true, true, zone) => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.map(|_| "+00:00".into()))
            }
            (true, false, None) => DataType::Date32,
            (false, true, None) => DataType::Time64(TimeUnit::Microsecond),
            _ => return Err(unusable()),
        };
        let is_digits = sample.bytes().all(|byte| byte.is_ascii_digit());
        let clock =
            Self { format: format.to_owned(), items, data_type, len: sample.len(), is_digits };
        if clock.read(sample.as_bytes()).is_some() { Ok(clock) } else { Err(unusable()) }
    }

    /// In the ticks of its column.
    pub(super) fn read(&self, text: &[u8]) -> Option<i128> {
        // Without separators, a digit that is missing would shift the parts after it.
        let text = str::from_utf8(text)
            .ok()
            .filter(|text| !self.is_digits || (text.len() == self.len && !text.contains(' ')))?;
        let mut parts = Parsed::new();
        parse(&mut parts, text, self.items.iter())
            .ok()
            .filter(|()| parts.nanosecond().unwrap_or(0).is_multiple_of(1000))?;
        // chrono would take `26` for the year 26, and a 60th second for the next minute's first.
        if parts.year().is_some_and(|year| year < 1000 && !text.contains(&format!("{year:04}")))
            || parts.second() == Some(60)
        {
            return None;
        }
        let micros = match &self.data_type {
            DataType::Date32 => return Some(parts.to_naive_date().ok()?.to_epoch_days().into()),
            DataType::Time64(_) => (parts.to_naive_time().ok()? - NaiveTime::MIN)
                .num_microseconds()
                .filter(|&micros| micros < 86_400_000_000)?,
            DataType::Timestamp(_, Some(_)) => parts.to_datetime().ok()?.timestamp_micros(),
            _ => parts
                .to_naive_date()
                .ok()?
                .and_time(parts.to_naive_time().ok()?)
                .and_utc()
                .timestamp_micros(),
        };
        Some(micros.into())
    }
}
