//! Kernels for columns of text, bytes and lists that most rows may lack. Arrow's own constructors
//! look at every row twice more, which costs more than filling such a column.

use arrow_array::StringArray;
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::ArrowError;

/// A value's end is written to this many rows at once, so that a short gap after it costs nothing.
const AHEAD: usize = 8;

/// The offsets of a column, given only for the rows that have a value.
pub(super) struct Offsets {
    /// The first `written` rise from 0, and those from `next` on are `end`.
    offsets: Vec<i32>,
    written: usize,
    next: usize,
    end: i32,
}

impl Offsets {
    /// For `rows` rows.
    pub fn new(rows: usize) -> Self {
        Self { offsets: vec![0; rows + 1 + AHEAD], written: 1, next: 0, end: 0 }
    }

    /// Says that the value in `row` ends at `end`.
    ///
    /// # Panics
    ///
    /// If `row` or `end` is lower than the one before, or `end` is 2 GiB or more.
    #[inline(always)]
    pub fn set(&mut self, row: usize, end: usize) {
        assert!(row >= self.next && (self.end as usize..=i32::MAX as usize).contains(&end));
        if row >= self.written {
            self.offsets[self.written..=row].fill(self.end);
        }
        (self.next, self.written, self.end) = (row + 1, row + 1 + AHEAD, end as i32);
        self.offsets[self.next..self.written].fill(self.end);
    }

    /// A row that was not set is empty.
    #[expect(unsafe_code)]
    pub fn finish(mut self) -> OffsetBuffer<i32> {
        self.offsets[self.written..].fill(self.end);
        self.offsets.truncate(self.offsets.len() - AHEAD);
        // SAFETY: there is at least one offset and the first is 0. `set` writes only from `next`
        // on, and never less than what stands before; the rest has just been given the last end.
        unsafe { OffsetBuffer::new_unchecked(self.offsets.into()) }
    }
}

/// As [`StringArray::try_new`], but sooner for ASCII.
#[expect(unsafe_code)]
pub fn text(
    offsets: OffsetBuffer<i32>,
    values: Buffer,
    nulls: Option<NullBuffer>,
) -> Result<StringArray, ArrowError> {
    let fits = offsets[offsets.len() - 1] as usize <= values.len()
        && nulls.as_ref().is_none_or(|nulls| nulls.len() == offsets.len() - 1);
    if !(fits && values.is_ascii()) {
        return StringArray::try_new(offsets, values, nulls);
    }
    // SAFETY: an `OffsetBuffer` rises from 0 or more, and its last offset lies within the values.
    // ASCII is UTF-8 wherever it is cut, and there is a null bit for each row.
    Ok(unsafe { StringArray::new_unchecked(offsets, values, nulls) })
}

#[cfg(test)]
mod tests {
    use arrow_array::Array;

    use super::*;

    #[test]
    fn random_gaps_give_what_arrows_checked_constructor_gives() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let (rarity, letter) = (random.u8(1..30), ["x", "é"][random.usize(..2)]);
            let value = |_| (random.u8(..rarity) == 0).then(|| letter.repeat(random.usize(..4)));
            let values: Vec<_> = (0..100).map(value).collect();
            let (mut offsets, mut bytes) = (Offsets::new(values.len()), Vec::new());
            for (row, value) in values.iter().enumerate() {
                if let Some(value) = value {
                    bytes.extend(value.bytes());
                    offsets.set(row, bytes.len());
                }
            }
            let nulls = values.iter().map(Option::is_some).collect();
            let column = text(offsets.finish(), bytes.into(), Some(nulls)).unwrap();
            column.to_data().validate_full().unwrap();
            assert_eq!(column, StringArray::from(values));
        }
    }
}
