//! A number as it is written, with all its digits.

use std::cmp::Ordering;

/// `0.digits` times ten to the `magnitude`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Exact {
    /// -1, 0 or 1.
    sign: i8,
    magnitude: i64,
    /// Without a zero at either end.
    digits: String,
}

impl Exact {
    /// From such as `-12.50` and `1e3`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let (all, exponent) =
            ([whole, fraction].concat(), i64::from(exponent.parse::<i32>().ok()?));
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits = all.trim_start_matches('0');
        let magnitude = digits.len() as i64 - fraction.len() as i64 + exponent;
        Some(match digits.trim_end_matches('0') {
            "" => Self { sign: 0, magnitude: 0, digits: String::new() },
            digits => Self {
                sign: if number.starts_with('-') { -1 } else { 1 },
                magnitude,
                digits: digits.into(),
            },
        })
    }

    pub fn is_zero(&self) -> bool {
        self.sign == 0
    }

    /// How many digits it needs after the point.
    pub fn scale(&self) -> i64 {
        (self.digits.len() as i64 - self.magnitude).max(0)
    }

    /// Without an exponent or a needless zero. `None` if that would be longer than any type holds.
    pub fn plain(&self) -> Option<String> {
        let (sign, digits) = (if self.sign < 0 { "-" } else { "" }, &self.digits);
        let width = Some(self.magnitude.unsigned_abs() as usize).filter(|&width| width <= 80)?;
        Some(match self.magnitude {
            _ if self.is_zero() => "0".into(),
            ..=0 => format!("{sign}0.{}{digits}", "0".repeat(width)),
            _ if self.scale() == 0 => format!("{sign}{digits:0<width$}"),
            _ => format!("{sign}{}.{}", &digits[..width], &digits[width..]),
        })
    }

    pub fn order(&self, other: &Self) -> Ordering {
        let size = (self.magnitude, &self.digits).cmp(&(other.magnitude, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { size.reverse() } else { size })
    }
}
