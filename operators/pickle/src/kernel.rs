//! Arrow's offsets, checked several values at a time. Arrow's own checks go value by value,
//! and take as long as reading the bytes.

use std::ops::Range;

use arrow_buffer::OffsetBuffer;

use crate::trouble::{OrDamaged, Result, too_large};

/// `offsets` counted from the first, and the range of items that they span.
#[expect(unsafe_code)]
pub(crate) fn rebase<T: Copy + Into<i64>>(
    offsets: &[T],
) -> Result<(OffsetBuffer<i32>, Range<usize>)> {
    let (first, last) = (offsets[0].into(), offsets[offsets.len() - 1].into());
    (0..=last).contains(&first).then_some(()).or_damaged("an offset")?;
    if last - first > i32::MAX.into() {
        return Err(too_large("neighbouring values of one column hold more than 2 GiB"));
    }
    let distances = offsets.iter().map(|&offset| offset.into().wrapping_sub(first));
    let all_bits = distances.clone().fold(0, |all, distance| all | distance);
    let from_zero: Vec<_> = distances.map(|distance| distance as i32).collect();
    let steps = from_zero.iter().zip(&from_zero[1..]).map(|(one, next)| next.wrapping_sub(*one));
    let is_sound = all_bits >> 31 == 0 && steps.fold(0, |all, step| all | step) >= 0;
    is_sound.then_some(()).or_damaged("an offset")?;
    // SAFETY: there is a first offset. No distance has a bit beyond the 31st, so each is an `i32` that
    // is not negative and no step wraps, and no step has a sign, so they never fall.
    let offsets = unsafe { OffsetBuffer::new_unchecked(from_zero.into()) };
    Ok((offsets, first as usize..last as usize))
}
