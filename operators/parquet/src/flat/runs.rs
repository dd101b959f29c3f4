//! Parquet's encoding of small numbers: runs of one repeated number, and runs of packed ones.

use bytes::{Buf, Bytes};

use crate::thrift::Thrift;

/// Numbers are packed in eights, and each is cut out of a word that may reach beyond its eight.
const GROUP: usize = 8;
const REACH: usize = 40;
pub(super) const WIDEST: u8 = 32;

/// Each method gives `None` if the bytes end too soon, or a number has no entry.
pub(super) struct Runs {
    /// What follows the open run.
    rest: Bytes,
    /// The bits of one number.
    width: usize,
    /// The open run: how many numbers it has left, and the number or else the bytes and the next place.
    left: usize,
    repeated: Option<usize>,
    packed: Bytes,
    next: usize,
}

impl Runs {
    pub fn new(rest: Bytes, width: u8) -> Self {
        Self { rest, width: width.into(), left: 0, repeated: None, packed: Bytes::new(), next: 0 }
    }

    /// Passes over the next `count` numbers if it is plain to see that all are `number`.
    pub fn skip_if_all(&mut self, number: usize, count: usize) -> Option<bool> {
        self.open()?;
        let are_all = self.repeated == Some(number) && self.left >= count;
        self.left -= if are_all { count } else { 0 };
        Some(are_all)
    }

    /// Fills `out` with the `entries` that the next numbers stand for.
    pub fn look_up<T: Copy>(&mut self, entries: &[T], mut out: &mut [T]) -> Option<()> {
        while !out.is_empty() {
            self.open()?;
            let part = out.split_off_mut(..self.left.min(out.len()))?;
            self.left -= part.len();
            match self.repeated {
                Some(number) => part.fill(*entries.get(number)?),
                None => self.unpack(entries, part)?,
            }
        }
        Some(())
    }

    fn open(&mut self) -> Option<()> {
        while self.left == 0 {
            let mut after = Thrift(&self.rest[..]);
            let head = u32::try_from(after.varint().ok()?).ok()? as usize;
            self.rest.advance(self.rest.len() - after.0.len());
            if head & 1 == 0 {
                let number = self.rest.try_get_uint_le(self.width.div_ceil(8)).ok()?;
                (self.left, self.repeated) = (head >> 1, Some(number as usize));
            } else {
                // Not every writer fills its last group.
                let (count, bytes) = ((head >> 1) * GROUP, (head >> 1) * self.width);
                let there = (self.rest.len() * 8).checked_div(self.width).unwrap_or(count);
                (self.left, self.repeated) = (count.min(there), None);
                (self.packed, self.next) = (self.rest.clone(), 0);
                self.rest.advance(bytes.min(self.rest.len()));
            }
        }
        Some(())
    }

    fn unpack<T: Copy>(&mut self, entries: &[T], mut out: &mut [T]) -> Option<()> {
        let (packed, width) = (&self.packed[..], self.width);
        let mask = (1 << width) - 1;
        while !out.is_empty() {
            let bit = self.next * width;
            let bytes = &packed[bit / 8..];
            if self.next.is_multiple_of(GROUP) && out.len() >= GROUP && bytes.len() >= REACH {
                let reached = (bytes.len() - REACH) / width.max(1) + 1;
                let whole = out.split_off_mut(..reached.min(out.len() / GROUP) * GROUP)?;
                groups(bytes, width, entries, whole.as_chunks_mut().0)?;
                self.next += whole.len();
            } else {
                let word = bytes.iter().take(8).rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
                *out.split_off_first_mut()? = *entries.get((word >> (bit % 8) & mask) as usize)?;
                self.next += 1;
            }
        }
        Some(())
    }
}

#[inline(never)]
fn groups<T: Copy>(
    packed: &[u8],
    width: usize,
    entries: &[T],
    out: &mut [[T; GROUP]],
) -> Option<()> {
    let mask = (1 << width) - 1;
    for (number, group) in out.iter_mut().enumerate() {
        let bytes: &[u8; REACH] = packed.get(number * width..)?.first_chunk()?;
        let word = |bit: usize| {
            Some(u64::from_le_bytes(*bytes[bit / 8 % 32..].first_chunk()?) >> (bit % 8))
        };
        if width <= 16 {
            // Four of these fit one word, even after half a byte.
            for (values, mut word) in group.chunks_mut(4).zip([word(0)?, word(4 * width)?]) {
                for value in values {
                    (*value, word) = (*entries.get((word & mask) as usize)?, word >> width);
                }
            }
        } else {
            for (place, value) in group.iter_mut().enumerate() {
                *value = *entries.get((word(place * width)? & mask) as usize)?;
            }
        }
    }
    Some(())
}
