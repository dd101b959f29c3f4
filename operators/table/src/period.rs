//! A pandas period as the text that pandas shows: `2026-03`, `2026Q1`.

use chrono::{DateTime, NaiveDate};

/// How long a period is.
#[derive(Debug, Clone, Copy)]
pub enum Frequency {
    /// `2026`.
    Year,
    /// `2026Q1`.
    Quarter,
    /// `2026-03`.
    Month,
    /// With its last day, from 0 for Monday.
    Week(i64),
    /// `2026-03-02`.
    Day,
    /// The seconds in one period, and how it is shown.
    Clock(i64, &'static str),
}

impl Frequency {
    /// From pandas's short form, such as `M` or `W-SUN`. `None` for a rare one.
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.trim_start_matches(|each: char| each.is_ascii_digit());
        let (unit, anchor) = name.split_once('-').unwrap_or((name, ""));
        let days = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];
        Self::named(unit, days.iter().position(|&day| day == anchor).map(|day| day as i64))
    }

    /// From its unit or the class of its offset, and for a week its last day.
    pub fn named(name: &str, last_day: Option<i64>) -> Option<Self> {
        Some(match name {
            "YearEnd" | "Y" | "A" => Self::Year,
            "QuarterEnd" | "Q" => Self::Quarter,
            "MonthEnd" | "M" => Self::Month,
            "Week" | "W" => Self::Week(last_day?),
            "Day" | "D" => Self::Day,
            "Hour" | "h" | "H" => Self::Clock(3600, "%Y-%m-%d %H:%M"),
            "Minute" | "min" | "T" => Self::Clock(60, "%Y-%m-%d %H:%M"),
            "Second" | "s" | "S" => Self::Clock(1, "%Y-%m-%d %H:%M:%S"),
            _ => return None,
        })
    }

    /// The period number `ordinal`, counted from 1970. `None` if it is outside the calendar.
    pub fn spell(self, ordinal: i64) -> Option<String> {
        let day = |days: i64| NaiveDate::from_epoch_days(days.try_into().ok()?);
        let split = |parts: i64| (1970 + ordinal.div_euclid(parts), ordinal.rem_euclid(parts) + 1);
        Some(match self {
            Self::Year => ordinal.checked_add(1970)?.to_string(),
            Self::Quarter => format!("{}Q{}", split(4).0, split(4).1),
            Self::Month => format!("{}-{:02}", split(12).0, split(12).1),
            Self::Week(last_day) => {
                // Week 1 has 1 January 1970, a Thursday, if it ends on a Sunday.
                let last = ordinal.checked_mul(7)?.checked_add((last_day + 1) % 7 - 4)?;
                format!("{}/{}", day(last.checked_sub(6)?)?, day(last)?)
            }
            Self::Day => day(ordinal)?.to_string(),
            Self::Clock(seconds, form) => {
                DateTime::from_timestamp(ordinal.checked_mul(seconds)?, 0)?.format(form).to_string()
            }
        })
    }
}
