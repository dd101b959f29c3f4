//! The constructors of plain values. Any other call is only noted.

use arrow_schema::TimeUnit::{self, Microsecond, Millisecond, Nanosecond, Second};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeDelta, TimeZone, Timelike};
use chrono_tz::Tz;

use crate::globals::{Name, refused};
use crate::heap::{Heap, Value};
use crate::numpy::Dtype;
use crate::period;
use crate::trouble::{OrDamaged, Result};

pub(crate) const TOO_FAR: Value = Value::Unreadable(&"a time that is too far away");

pub(crate) fn construct(heap: &mut Heap, name: Name, arguments: Value) -> Result<Value> {
    let [first, second, third, fourth] = [0, 1, 2, 3].map(|index| heap.item(arguments, index));
    Ok(match (name, first) {
        // How a `ZoneInfo` is pickled, and the one attribute that may be asked for.
        ("getattr", Value::Global(&"ZoneInfo")) if heap.text(second) == Some("_unpickle") => first,
        ("getattr", _) => return Err(refused("builtins.getattr")),
        // Protocol 2 has no bytes, and spells them as text.
        ("encode", _) => {
            let text = heap.text(first).filter(|_| heap.text(second) == Some("latin1"));
            let bytes =
                text.and_then(|text| text.chars().map(|each| each.try_into().ok()).collect());
            let bytes: Vec<u8> = bytes.ok_or_else(|| refused("_codecs.encode"))?;
            heap.add_bytes(&bytes)?
        }
        ("bytes" | "bytearray", Value::Null) => heap.add_bytes(&[])?,
        ("bytes" | "bytearray" | "py_buffer", Value::Bytes(_)) => first,
        ("set" | "frozenset", Value::List(_)) => first,
        ("OrderedDict", Value::Null) | ("defaultdict", _) => Value::Dict(heap.add_list(&[])?),
        ("Decimal", Value::Text(..)) => first.into_number(),
        ("_nat_unpickle" | "__nat_unpickle", _) => Value::Null,
        ("_unpickle_timestamp", Value::Int(ticks)) => {
            Value::Timestamp(ticks, resolution(fourth)?, third != Value::Null)
        }
        ("_timedelta_unpickle", Value::Int(ticks)) => Value::Duration(ticks, resolution(second)?),
        ("timedelta", Value::Int(days)) => {
            let (seconds, micros) = second.int().zip(third.int()).or_damaged("a duration")?;
            let seconds = i128::from(days) * 86_400 + i128::from(seconds);
            let micros = i64::try_from(seconds * 1_000_000 + i128::from(micros));
            micros.map_or(TOO_FAR, |micros| Value::Duration(micros, Microsecond))
        }
        ("date", _) => Value::Date(date(&heap.bytes(first)?).or_damaged("a date")?.to_epoch_days()),
        ("time", _) if second != Value::Null => Value::Unreadable(&"a time of day with a zone"),
        ("time", _) => {
            let time = time(&heap.bytes(first)?).or_damaged("a time")?;
            let seconds = i64::from(time.num_seconds_from_midnight());
            Value::Time(seconds * 1_000_000 + i64::from(time.nanosecond() / 1000))
        }
        ("datetime", _) => datetime(heap, &heap.bytes(first)?, second).or_damaged("a time")?,
        ("scalar", _) => {
            let (dtype, bytes) = (Dtype::new(heap, first), heap.bytes(second)?.into_owned());
            match dtype {
                Ok(dtype) => dtype.value(heap, &bytes)?,
                Err(_) => Value::Unreadable(&"a NumPy value of a rare type"),
            }
        }
        ("Period", _) => match period::of_offset(heap, second).zip(third.int()) {
            Some((frequency, ordinal)) => {
                frequency.spell(ordinal).map_or(Ok(TOO_FAR), |text| heap.add_text(&text))?
            }
            None => Value::Unreadable(&"a period of a rare frequency"),
        },
        _ => heap.add_object(name, arguments)?,
    })
}

/// From its bytes in two's complement, the least first.
pub(crate) fn integer(heap: &mut Heap, bytes: &[u8]) -> Result<Value> {
    let is_negative = bytes.last().is_some_and(|&last| last >= 0x80);
    if bytes.len() <= 8 {
        let mut wide = [if is_negative { 0xff } else { 0 }; 8];
        wide[..bytes.len()].copy_from_slice(bytes);
        return Ok(Value::Int(i64::from_le_bytes(wide)));
    }
    // Decimal digits, the least first. A negative number is its complement and one more.
    let mut digits = vec![0_u8];
    let mut multiply_and_add = |factor: u32, mut carry: u32| {
        for digit in &mut digits {
            carry += u32::from(*digit) * factor;
            (*digit, carry) = ((carry % 10) as u8, carry / 10);
        }
        while carry > 0 {
            digits.push((carry % 10) as u8);
            carry /= 10;
        }
    };
    for &byte in bytes.iter().rev() {
        multiply_and_add(256, if is_negative { !byte } else { byte }.into());
    }
    multiply_and_add(1, is_negative.into());
    let digits = digits.iter().rev().map(|digit| char::from(b'0' + digit));
    let text: String = is_negative.then_some('-').into_iter().chain(digits).collect();
    Ok(heap.add_text(&text)?.into_number())
}

/// By NumPy's numbers for the units. Early releases of pandas have nanoseconds alone.
fn resolution(code: Value) -> Result<TimeUnit> {
    let unit = match code {
        Value::Int(7) => Some(Second),
        Value::Int(8) => Some(Millisecond),
        Value::Int(9) => Some(Microsecond),
        Value::Int(10) | Value::Null => Some(Nanosecond),
        _ => None,
    };
    unit.or_damaged("a unit of time")
}

/// The top bit of a month or an hour says which of two equal times on the clock is meant.
const FOLD: u8 = 0x80;

fn date(bytes: &[u8]) -> Option<NaiveDate> {
    let &[high, low, month, day] = bytes else { return None };
    NaiveDate::from_ymd_opt(
        u16::from_be_bytes([high, low]).into(),
        (month & !FOLD).into(),
        day.into(),
    )
}

fn time(bytes: &[u8]) -> Option<NaiveTime> {
    let &[hour, minute, second, a, b, c] = bytes else { return None };
    let micros = u32::from_be_bytes([0, a, b, c]);
    NaiveTime::from_hms_micro_opt((hour & !FOLD).into(), minute.into(), second.into(), micros)
}

fn datetime(heap: &Heap, bytes: &[u8], zone: Value) -> Option<Value> {
    let (day, clock) = bytes.split_at_checked(4)?;
    let local = date(day)?.and_time(time(clock)?);
    let micros = local.and_utc().timestamp_micros();
    if zone == Value::Null {
        return Some(Value::Timestamp(micros, Microsecond, false));
    }
    Some(match offset(heap, zone, local, day[2] & FOLD != 0) {
        Some(offset) => Value::Timestamp(micros.checked_sub(offset)?, Microsecond, true),
        None => Value::Unreadable(&"a time in a zone that is not known"),
    })
}

/// How many microseconds `zone` is ahead of UTC at the time `local` on its clocks.
fn offset(heap: &Heap, zone: Value, local: NaiveDateTime, is_later: bool) -> Option<i64> {
    let (class, arguments, _) = heap.parts(zone);
    let named = |name: &str| {
        let zone: Tz = name.parse().ok()?;
        let at = |local| {
            let offsets = zone.offset_from_local_datetime(&local);
            if is_later { offsets.latest() } else { offsets.earliest() }
        };
        // For a time that the clocks skipped, Python takes the offset from before or after.
        let found =
            at(local).or_else(|| at(local + TimeDelta::days(if is_later { 1 } else { -1 })));
        Some(i64::from(found?.fix().local_minus_utc()) * 1_000_000)
    };
    match (class, heap.item(arguments, 0), heap.item(arguments, 1)) {
        ("_UTC" | "tzutc", ..) => Some(0),
        ("timezone", Value::Duration(micros, Microsecond), _)
        | ("tzoffset", _, Value::Duration(micros, Microsecond)) => Some(micros),
        ("FixedOffset", Value::Int(minutes), _) => minutes.checked_mul(60_000_000),
        ("_p", _, Value::Int(seconds)) => seconds.checked_mul(1_000_000),
        ("_p" | "ZoneInfo", name, _) => named(heap.text(name)?),
        // dateutil has the name or the path of the zone's file among its arguments.
        ("tzfile" | "_unpickle", ..) => {
            let path = heap.items(arguments).iter().find_map(|&argument| heap.text(argument))?;
            named(path.rsplit("zoneinfo/").next()?)
        }
        _ => None,
    }
}
