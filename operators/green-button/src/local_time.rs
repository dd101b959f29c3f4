//! The offset from UTC that `LocalTimeParameters` give for a moment.

use std::ops::Range;

use chrono::{DateTime, Datelike, Days, Months, NaiveDate};

use crate::catalogue::Resource;
use crate::elements::Field;

const DAY: i64 = 86_400;
/// The rule of a place that has no summer time.
const NO_RULE: u32 = u32::MAX;

#[derive(Clone)]
pub(crate) struct LocalTime {
    standard: i64,
    /// What summer time adds, and the rules for its start and end.
    summer: Option<(i64, [u32; 2])>,
    /// The last year that was asked about, and its two changes of the clocks, in seconds since 1970.
    year: (Range<i64>, [i64; 2]),
}

impl LocalTime {
    /// `None` if the parameters make no sense.
    pub fn new(parameters: &Resource) -> Option<Self> {
        let offset =
            |text: &str| text.parse().ok().filter(|seconds: &i64| (-DAY..DAY).contains(seconds));
        let rule = |field| u32::from_str_radix(parameters.field(field)?, 16).ok();
        let standard = offset(parameters.field(Field::TzOffset)?)?;
        let summer = match parameters.field(Field::DstOffset).map_or(Some(0), offset)? {
            0 => None,
            shift => Some((shift, [rule(Field::DstStart)?, rule(Field::DstEnd)?])),
        };
        let summer = summer.filter(|(_, rules)| !rules.contains(&NO_RULE));
        let is_sound =
            summer.iter().flat_map(|(_, rules)| rules).all(|&rule| moment(rule, 2000).is_some());
        is_sound.then_some(Self { standard, summer, year: (0..0, [0; 2]) })
    }

    /// In seconds, at `time` in seconds since 1970.
    #[inline]
    pub fn offset(&mut self, time: i64) -> Option<i64> {
        let Some((shift, [start, end])) = self.summer else { return Some(self.standard) };
        if !self.year.0.contains(&time) {
            let year = DateTime::from_timestamp(time + self.standard, 0)?.year();
            let new_year = |year| Some(midnight(NaiveDate::from_yo_opt(year, 1)?) - self.standard);
            // Each rule is in the time that the clocks show until then.
            let changes =
                [moment(start, year)? - self.standard, moment(end, year)? - self.standard - shift];
            self.year = (new_year(year)?..new_year(year + 1)?, changes);
        }
        let [start, end] = self.year.1;
        // In the south, summer spans the new year.
        let is_summer =
            if start <= end { (start..end).contains(&time) } else { !(end..start).contains(&time) };
        Some(self.standard + if is_summer { shift } else { 0 })
    }
}

fn midnight(date: NaiveDate) -> i64 {
    i64::from(date.to_epoch_days()) * DAY
}

/// The time on the clock at which `rule` applies in `year`.
fn moment(rule: u32, year: i32) -> Option<i64> {
    let bits = |first: u32, count: u32| rule >> first & ((1 << count) - 1);
    let (seconds, hours, weekday, day) = (bits(0, 12), bits(12, 5), bits(17, 3), bits(20, 5));
    let first = NaiveDate::from_ymd_opt(year, bits(28, 4), 1)?;
    let on_or_after = |date: NaiveDate| {
        let ahead = (weekday + 7 - date.weekday().number_from_monday()) % 7;
        (weekday != 0).then(|| date + Days::new(ahead.into()))
    };
    let last = || on_or_after(first + Months::new(1) - Days::new(7));
    let date = match bits(25, 3) {
        0 => first.with_day(day)?,
        1 => on_or_after(first.with_day(day)?)?,
        nth @ 2..=5 => on_or_after(first + Days::new(7 * u64::from(nth - 2)))?,
        // The fifth, if there is one, is the last.
        _ => last()?,
    };
    Some(midnight(date) + i64::from(hours * 3600 + seconds))
}
