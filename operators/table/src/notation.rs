//! What the options say about the way values are written.

use chrono::format::{Item, Numeric, Parsed, StrftimeItems};
use chrono::{DateTime, Utc};
use twoport_core::ConfigError;

use crate::{Grid, Span, Spelling};

/// The options `decimal`, `thousands`, `date_format`, `dayfirst` and `null_values`, checked.
/// The default leaves everything to the file.
#[derive(Debug, Clone, Default)]
pub struct Notation {
    pub(crate) decimal: Option<char>,
    /// `Some(None)` if there is no such mark.
    pub(crate) thousands: Option<Option<char>>,
    pub(crate) date_format: Option<Vec<Item<'static>>>,
    pub(crate) day_first: Option<bool>,
    null_values: Vec<String>,
    /// The decimal mark that the file's separator suggests.
    pub(crate) usual_decimal: Option<char>,
    is_spaced: bool,
}

impl Notation {
    /// Checks the options of these names.
    pub(crate) fn new(
        decimal: Option<&str>,
        thousands: Option<&str>,
        date_format: Option<&str>,
        dayfirst: Option<bool>,
        null_values: &[String],
    ) -> Result<Self, ConfigError> {
        let mistake = |key: &str, message: &str| Err(ConfigError::new(message).within(key));
        let thousands = match thousands.map(|mark| (mark.parse::<char>().ok(), mark.is_empty())) {
            None => None,
            Some((None, true)) => Some(None),
            Some((Some(mark), _)) if !mark.is_alphanumeric() && !"+-".contains(mark) => {
                Some(Some(mark))
            }
            Some(_) => {
                return mistake("thousands", "must be one mark, such as \",\", or empty for none");
            }
        };
        let decimal = match (decimal, thousands.flatten()) {
            (Some("."), Some('.')) | (Some(","), Some(',')) => {
                return mistake("thousands", "cannot be the decimal mark too");
            }
            (Some("."), _) | (None, Some(',')) => Some('.'),
            (Some(","), _) | (None, Some('.')) => Some(','),
            (None, _) => None,
            (Some(_), _) => return mistake("decimal", "must be \".\" or \",\""),
        };
        let date_format = date_format.map(items).transpose()?;
        Ok(Self {
            decimal,
            thousands,
            day_first: dayfirst.or_else(|| has_day_first(date_format.as_ref()?)),
            date_format,
            null_values: null_values.iter().map(|value| value.trim_ascii().to_owned()).collect(),
            ..Self::default()
        })
    }

    /// For a file whose fields have `separator` between them, and a space after it if `is_spaced`.
    pub fn separated_by(&self, separator: &str, is_spaced: bool) -> Self {
        // Semicolons are what spreadsheets write where the comma is the decimal mark.
        let usual_decimal = match separator.trim_ascii() {
            ";" => Some(','),
            "," => Some('.'),
            _ => None,
        };
        Self { usual_decimal, is_spaced, ..self.clone() }
    }

    /// Whether the options say how numbers or dates are written.
    pub fn is_given(&self) -> bool {
        self.decimal.is_some()
            || self.thousands.is_some()
            || self.date_format.is_some()
            || self.day_first.is_some()
    }

    /// Whether they say that the decimal mark is a comma.
    pub fn has_decimal_comma(&self) -> bool {
        self.decimal == Some(',')
    }

    /// Whether `null_values` lists `cell`.
    #[inline]
    pub fn is_null(&self, cell: &str) -> bool {
        self.null_values.iter().any(|value| value == cell.trim_ascii())
    }

    /// Whether the options leave `spelling` possible.
    pub(crate) fn allows(&self, spelling: Spelling) -> bool {
        match spelling {
            Spelling::DecimalPoint => self.decimal != Some(','),
            Spelling::DecimalComma => self.decimal != Some('.'),
            Spelling::DayFirst => self.day_first != Some(false),
            Spelling::MonthFirst => self.day_first != Some(true),
            _ => true,
        }
    }

    /// Makes `cells` those of `column`, with the ones that stand for null empty.
    #[inline]
    pub(crate) fn cells(&self, grid: &impl Grid, column: usize, cells: &mut Vec<Span>) {
        cells.clear();
        grid.column(column, cells);
        if (self.is_spaced && column > 0) || !self.null_values.is_empty() {
            for cell in cells {
                let text = &grid.text()[cell.range()];
                if self.is_null(text) {
                    cell.start = cell.end;
                } else if self.is_spaced && column > 0 && text.starts_with(' ') {
                    cell.start += 1;
                }
            }
        }
    }
}

fn items(format: &str) -> Result<Vec<Item<'static>>, ConfigError> {
    // To chrono, `%f` is a count of nanoseconds, so that `.25` would be next to nothing.
    let own = format.replace(".%f", "%.f");
    let gives_date = |items: &Vec<Item<'static>>| {
        let written = DateTime::<Utc>::UNIX_EPOCH.format_with_items(items.iter()).to_string();
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, &written, items.iter()).is_ok()
            && match parsed.hour_mod_12().is_some() || parsed.timestamp().is_some() {
                true => parsed.to_naive_datetime_with_offset(0).is_ok(),
                false => parsed.to_naive_date().is_ok(),
            }
    };
    // Chrono passes over `%Z`, which would lose the zone.
    let is_sound = !own.contains("%f") && !own.contains("%Z");
    let items = StrftimeItems::new(&own).parse_to_owned().ok().filter(|_| is_sound);
    items.filter(gives_date).ok_or_else(|| {
        let message = "must be a strftime format of a whole date, such as \"%d.%m.%Y\" or \
                       \"%m/%d/%y %H:%M:%S.%f %z\"";
        ConfigError::new(message).within("date_format")
    })
}

/// A format that begins with the year says nothing about those that end with it.
fn has_day_first(format: &[Item]) -> Option<bool> {
    format.iter().find_map(|item| match item {
        Item::Numeric(Numeric::Day, _) => Some(Some(true)),
        Item::Numeric(Numeric::Month, _) => Some(Some(false)),
        Item::Numeric(..) | Item::Fixed(_) => Some(None),
        _ => None,
    })?
}
