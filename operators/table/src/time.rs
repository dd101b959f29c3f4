//! Dates and times in the ISO 8601 order, which is the only one that cannot be misread.

use chrono::NaiveDate;

use crate::ColumnType;

/// The three numbers of `12-34-56`, if `form` (such as `00-00-00`) describes the bytes.
#[inline(always)]
fn three_pairs(bytes: [u8; 8], form: &[u8; 8]) -> Option<[u32; 3]> {
    // Added to a byte, this sets its high bit unless it is a digit's value, or 0 for a separator.
    const LIMITS: u64 = u64::from_le_bytes([0x76, 0x76, 0x7f, 0x76, 0x76, 0x7f, 0x76, 0x76]);
    let word = u64::from_le_bytes(bytes) ^ u64::from_le_bytes(*form);
    let sound = (word.wrapping_add(LIMITS) | word) & 0x8080_8080_8080_8080 == 0;
    let pairs = word.wrapping_mul(10).wrapping_add(word >> 8).to_le_bytes();
    sound.then_some([pairs[0].into(), pairs[3].into(), pairs[6].into()])
}

#[inline(always)]
fn pair(bytes: [u8; 2]) -> Option<u32> {
    let [tens, ones] = bytes.map(|byte| u32::from(byte.wrapping_sub(b'0')));
    (tens < 10 && ones < 10).then_some(tens * 10 + ones)
}

/// Appends `number`, which is below 100, as the two digits that dates and times are made of.
#[inline]
pub fn push_pair(number: u32, out: &mut String) {
    out.push(char::from(b'0' + (number / 10 % 10) as u8));
    out.push(char::from(b'0' + (number % 10) as u8));
}

/// Days since 1970, from `2026-01-31`.
#[inline(always)]
pub(crate) fn date(cell: &[u8]) -> Option<i32> {
    let [first, second, rest @ ..] = <[u8; 10]>::try_from(cell).ok()?;
    let [year, month, day] = three_pairs(rest, b"00-00-00")?;
    let year = pair([first, second])? * 100 + year;
    Some(NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days())
}

/// Microseconds since midnight, from `13:45:00.25`.
pub(crate) fn time_of_day(cell: &[u8]) -> Option<i64> {
    let mut moment = *b"1970-01-01 00:00:00.000000000";
    let moment = moment.get_mut(..11 + cell.len())?;
    moment[11..].copy_from_slice(cell);
    Moment::parse(moment)?.ticks(ColumnType::Timestamp)
}

/// Microseconds, from `-PT90.5S` or from a time of day.
pub(crate) fn duration(cell: &str) -> Option<i64> {
    let (sign, rest) = cell.strip_prefix('-').map_or((1, cell), |rest| (-1, rest));
    match rest.strip_prefix("PT").and_then(|rest| rest.strip_suffix('S')) {
        Some(seconds) => i64::try_from(sign * crate::number::decimal(seconds, 6)?).ok(),
        None => time_of_day(cell.as_bytes()),
    }
}

/// Remembers the last date, since neighbouring rows mostly share it.
pub(crate) struct Clock {
    date: [u8; 10],
    days: i32,
}

impl Clock {
    pub fn new() -> Self {
        Self { date: *b"1970-01-01", days: 0 }
    }

    /// Seconds since 1970, from exactly `2026-01-31 13:45:00`, with a space or a `T`.
    #[inline(always)]
    pub fn seconds(&mut self, cell: &[u8]) -> Option<i64> {
        let cell = <&[u8; 19]>::try_from(cell).ok()?;
        let (day, [hour, minute, second]) =
            (cell.first_chunk()?, three_pairs(*cell.last_chunk()?, b"00:00:00")?);
        if *day != self.date {
            *self = Self { date: *day, days: date(day)? };
        }
        let sound = matches!(cell[10], b' ' | b'T') && hour < 24 && minute < 60 && second < 60;
        sound.then(|| i64::from(self.days) * 86_400 + i64::from(hour * 3600 + minute * 60 + second))
    }
}

/// A timestamp as it is written.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    seconds: i64,
    nanos: u32,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

impl Moment {
    /// A date and `13:45`, `13:45:00` or `13:45:00.25`, then nothing, `Z`, `+01`, `+0100` or `+01:00`.
    #[inline]
    pub fn parse(cell: &[u8]) -> Option<Self> {
        if cell.get(16) != Some(&b':') {
            let (minutes, zone) = cell.split_at_checked(16)?;
            let mut padded = *b"0000-00-00 00:00:00";
            padded[..16].copy_from_slice(minutes);
            return Some(Self {
                seconds: Clock::new().seconds(&padded)?,
                nanos: 0,
                offset: offset(zone)?,
            });
        }
        let (whole, mut rest) = cell.split_at_checked(19)?;
        let mut nanos = 0;
        if let Some(fraction) = rest.strip_prefix(b".") {
            let count = fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if !(1..=9).contains(&count) {
                return None;
            }
            let written =
                fraction[..count].iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
            nanos = written * 10_u32.pow(9 - count as u32);
            rest = &fraction[count..];
        }
        Some(Self { seconds: Clock::new().seconds(whole)?, nanos, offset: offset(rest)? })
    }

    /// As [`parse`](Self::parse), and a bare date is its midnight.
    pub fn parse_or_midnight(cell: &[u8]) -> Option<Self> {
        let midnight = |days| Self { seconds: i64::from(days) * 86_400, nanos: 0, offset: None };
        Self::parse(cell).or_else(|| date(cell).map(midnight))
    }

    pub fn needs_nanos(self) -> bool {
        !self.nanos.is_multiple_of(1000)
    }

    /// The value in a timestamp column of the type `column`, if nothing is lost or made up.
    #[inline]
    pub fn ticks(self, column: ColumnType) -> Option<i64> {
        if self.offset.is_some() != column.is_zoned() {
            return None;
        }
        let seconds = self.seconds - i64::from(self.offset.unwrap_or(0));
        if column.has_nanos() {
            return seconds.checked_mul(1_000_000_000)?.checked_add(self.nanos.into());
        }
        (!self.needs_nanos()).then(|| seconds * 1_000_000 + i64::from(self.nanos / 1000))
    }
}

/// `None` for what is no zone at all, `Some(None)` for the absence of one.
#[inline]
fn offset(zone: &[u8]) -> Option<Option<i32>> {
    let (sign, hours, minutes) = match *zone {
        [] => return Some(None),
        [b'Z'] => return Some(Some(0)),
        [sign, a, b] => (sign, pair([a, b])?, 0),
        [sign, a, b, c, d] | [sign, a, b, b':', c, d] => (sign, pair([a, b])?, pair([c, d])?),
        _ => return None,
    };
    let seconds = (hours < 24 && minutes < 60).then_some((hours * 3600 + minutes * 60) as i32)?;
    match sign {
        b'+' => Some(Some(seconds)),
        b'-' => Some(Some(-seconds)),
        _ => None,
    }
}
