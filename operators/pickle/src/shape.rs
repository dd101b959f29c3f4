//! The one type that holds all of a column's Python objects without changing any.

use std::collections::HashMap;

use arrow_schema::TimeUnit;

use crate::heap::{Heap, Value};

/// A dict within a cell that has more keys than this, over all rows, is a map and not a struct.
const MOST_MEMBERS: usize = 256;
pub(crate) const MOST_DIGITS: u32 = 38;
/// A float holds every integer up to this.
const EXACT_IN_FLOAT: u64 = 1 << 53;

#[derive(Default)]
pub(crate) enum Shape {
    #[default]
    Null,
    Bool,
    /// With the largest magnitude.
    Int(u64),
    Float,
    /// The most digits before the point, and after it.
    Decimal(u32, u32),
    Bytes,
    Date,
    Time,
    /// The finest unit, the largest magnitude in nanoseconds, and whether in UTC.
    Timestamp(TimeUnit, u128, bool),
    Duration(TimeUnit, u128),
    List(Box<Shape>),
    Struct(Members),
    Map(Box<Shape>),
    /// Text, and values that no other type holds together.
    Text,
}

/// The keys of some dicts, in the order in which they were first met.
#[derive(Default)]
pub(crate) struct Members {
    pub all: Vec<(String, Shape)>,
    positions: HashMap<String, usize>,
}

impl Members {
    /// Dicts mostly have the same keys in the same order, so `guess` is mostly right.
    #[inline]
    pub fn find(&self, key: &str, guess: usize) -> Option<usize> {
        match self.all.get(guess) {
            Some((name, _)) if name == key => Some(guess),
            _ => self.positions.get(key).copied(),
        }
    }

    #[inline]
    pub fn position(&mut self, key: &str, guess: usize) -> usize {
        self.find(key, guess).unwrap_or_else(|| {
            self.positions.insert(key.to_owned(), self.all.len());
            self.all.push((key.to_owned(), Shape::Null));
            self.all.len() - 1
        })
    }

    fn into_one(self) -> Shape {
        self.all.into_iter().fold(Shape::Null, |all, (_, shape)| all.with(shape))
    }
}

pub(crate) fn nanos_in(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// A `Decimal`'s text as a whole number and the digits after its point.
pub(crate) fn decimal(text: &str) -> Option<(i128, u32)> {
    let (digits, exponent) = text.split_once(['E', 'e']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let number: i128 = [whole, fraction].concat().parse().ok()?;
    match fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?) {
        scale @ 0..=38 => Some((number, scale as u32)),
        scale => Some((number.checked_mul(10_i128.checked_pow((-scale).try_into().ok()?)?)?, 0)),
    }
}

fn digits(magnitude: u128) -> u32 {
    magnitude.checked_ilog10().map_or(0, |log| log + 1)
}

impl Shape {
    /// Widens the shape to hold `value`, which has been [checked](crate::cells::Cells).
    #[inline]
    pub fn add(&mut self, heap: &Heap, value: Value) {
        match (&mut *self, value) {
            (_, Value::Null | Value::Unreadable(_))
            | (Self::Text, _)
            | (Self::Float, Value::Float(_))
            | (Self::Bool, Value::Bool(_)) => {}
            (Self::Int(largest), Value::Int(number)) => {
                *largest = number.unsigned_abs().max(*largest)
            }
            _ => self.add_other(heap, value),
        }
    }

    fn add_other(&mut self, heap: &Heap, value: Value) {
        let nanos = |ticks: i64, unit| u128::from(ticks.unsigned_abs()) * nanos_in(unit) as u128;
        let own = match value {
            Value::Bool(_) => Self::Bool,
            Value::Int(number) => Self::Int(number.unsigned_abs()),
            Value::Float(_) => Self::Float,
            Value::Number(..) => {
                heap.text(value).and_then(decimal).map_or(Self::Text, |(number, scale)| {
                    Self::Decimal(digits(number.unsigned_abs()).saturating_sub(scale), scale)
                })
            }
            Value::Bytes(_) => Self::Bytes,
            Value::Date(_) => Self::Date,
            Value::Time(_) => Self::Time,
            Value::Timestamp(ticks, unit, zoned) => {
                Self::Timestamp(unit.max(TimeUnit::Millisecond), nanos(ticks, unit), zoned)
            }
            Value::Duration(ticks, unit) => Self::Duration(unit, nanos(ticks, unit)),
            Value::List(_) if matches!(self, Self::List(_)) => Self::Null,
            Value::List(_) => Self::List(Box::default()),
            Value::Dict(_) if matches!(self, Self::Struct(_)) => Self::Null,
            Value::Dict(_) => Self::Struct(Members::default()),
            _ => Self::Text,
        };
        *self = std::mem::take(self).with(own);
        match self {
            Self::List(item) => heap.items(value).iter().for_each(|&each| item.add(heap, each)),
            Self::Map(item) => {
                heap.entries(value).iter().for_each(|&[_, each]| item.add(heap, each))
            }
            Self::Struct(members) => {
                for (guess, &[key, each]) in heap.entries(value).iter().enumerate() {
                    let position = members.position(heap.text(key).unwrap_or_default(), guess);
                    members.all[position].1.add(heap, each);
                }
                if members.all.len() > MOST_MEMBERS {
                    *self = Self::Map(std::mem::take(members).into_one().into());
                }
            }
            _ => {}
        }
    }

    fn with(self, other: Self) -> Self {
        use Shape::*;
        let joined = match (self, other) {
            (Null, shape) | (shape, Null) => shape,
            (Bool, Bool) => Bool,
            (Float, Float) => Float,
            (Bytes, Bytes) => Bytes,
            (Date, Date) => Date,
            (Time, Time) => Time,
            (Int(one), Int(other)) => Int(one.max(other)),
            (Int(largest), Float) | (Float, Int(largest)) if largest <= EXACT_IN_FLOAT => Float,
            (Int(largest), Decimal(whole, scale)) | (Decimal(whole, scale), Int(largest)) => {
                Decimal(whole.max(digits(largest.into())), scale)
            }
            (Decimal(a, b), Decimal(c, d)) => Decimal(a.max(c), b.max(d)),
            (Timestamp(a, b, zoned), Timestamp(c, d, too)) if zoned == too => {
                Timestamp(a.max(c), b.max(d), zoned)
            }
            (Duration(a, b), Duration(c, d)) => Duration(a.max(c), b.max(d)),
            (List(one), List(other)) => List(one.with(*other).into()),
            (Map(one), Map(other)) => Map(one.with(*other).into()),
            (Map(item), Struct(members)) | (Struct(members), Map(item)) => {
                Map(item.with(members.into_one()).into())
            }
            (Struct(mut members), Struct(others)) => {
                for (key, shape) in others.all {
                    let position = members.position(&key, 0);
                    let own = &mut members.all[position].1;
                    *own = std::mem::take(own).with(shape);
                }
                Struct(members)
            }
            _ => Text,
        };
        match joined {
            Decimal(whole, scale) if whole + scale > MOST_DIGITS => Text,
            Timestamp(unit, nanos, _) | Duration(unit, nanos)
                if nanos > i64::MAX as u128 * nanos_in(unit) as u128 =>
            {
                Text
            }
            shape => shape,
        }
    }
}
