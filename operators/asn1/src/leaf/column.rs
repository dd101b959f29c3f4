//! From the cells that the decoder noted for one node to the buffers of an Arrow array.

use arrow_array::{ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, bit_util};
use twoport_core::columns::Offsets;

use crate::decode::{Cell, Input};

/// Values up to this long are copied by one move of a fixed size, which is not a call.
const SHORT: usize = 16;

/// A value's contents, with whatever follows them, so that a short one can be fetched in one load.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    pub padded: &'a [u8],
    pub len: usize,
}

impl<'a> Contents<'a> {
    #[inline(always)]
    pub fn exact(self) -> &'a [u8] {
        &self.padded[..self.len]
    }

    #[inline(always)]
    pub(super) fn append_to(self, out: &mut Vec<u8>) -> Option<()> {
        match self.padded.first_chunk::<SHORT>() {
            Some(wide) if self.len <= SHORT => {
                let end = out.len() + self.len;
                out.extend_from_slice(wide);
                out.truncate(end);
            }
            _ => out.extend_from_slice(self.exact()),
        }
        Some(())
    }
}

pub(crate) struct Cells<'a> {
    cells: &'a [Cell],
    input: Input<'a>,
    rows: usize,
    /// The cells that were converted to null.
    pub misfits: Vec<Cell>,
}

/// A bit for each of `rows`, set where there is a cell that is not a misfit.
pub(crate) fn validity(cells: &[Cell], misfits: &[Cell], rows: usize) -> Option<NullBuffer> {
    if cells.len() == rows && misfits.is_empty() {
        return None;
    }
    let mut words = vec![0_u64; rows.div_ceil(64)];
    // The word being filled stays in a register, so that no cell waits for the store before it.
    let (mut index, mut word) = (0, 0_u64);
    for cell in cells {
        let own = cell.row as usize / 64;
        word = if own == index { word } else { 0 } | 1 << (cell.row % 64);
        (index, words[own]) = (own, word.to_le());
    }
    for cell in misfits {
        words[cell.row as usize / 64] ^= (1_u64 << (cell.row % 64)).to_le();
    }
    Some(NullBuffer::new(BooleanBuffer::new(words.into(), 0, rows)))
}

impl<'a> Cells<'a> {
    pub fn new(cells: &'a [Cell], input: Input<'a>, rows: usize) -> Self {
        Self { cells, input, rows, misfits: Vec::new() }
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    /// Hands each row and its contents to `take`, and gives the rows that it took.
    #[inline(always)]
    pub(super) fn each(
        &mut self,
        mut take: impl FnMut(usize, Contents<'a>) -> Option<()>,
    ) -> Option<NullBuffer> {
        for cell in self.cells {
            let contents = Contents { padded: self.input.from(cell.start), len: cell.len as usize };
            if take(cell.row as usize, contents).is_none() {
                self.misfits.push(*cell);
            }
        }
        validity(self.cells, &self.misfits, self.rows)
    }

    #[inline(always)]
    pub(super) fn numbers<T: ArrowPrimitiveType>(
        &mut self,
        parse: impl Fn(Contents) -> Option<T::Native>,
    ) -> PrimitiveArray<T> {
        let mut values = vec![T::Native::default(); self.rows];
        let nulls = self.each(|row, contents| parse(contents).map(|value| values[row] = value));
        PrimitiveArray::new(values.into(), nulls)
    }

    pub(super) fn booleans(&mut self, parse: impl Fn(&[u8]) -> Option<bool>) -> BooleanArray {
        let mut bits = vec![0; self.rows.div_ceil(8)];
        let nulls = self.each(|row, contents| {
            if parse(contents.exact())? {
                bit_util::set_bit(&mut bits, row);
            }
            Some(())
        });
        BooleanArray::new(BooleanBuffer::new(bits.into(), 0, self.rows), nulls)
    }

    /// `write` appends a value. What it appended before it gave up is taken back.
    #[inline(always)]
    pub(super) fn strings(
        &mut self,
        mut write: impl FnMut(Contents<'a>, &mut Vec<u8>) -> Option<()>,
    ) -> (OffsetBuffer<i32>, Buffer, Option<NullBuffer>) {
        self.strings_by_row(|_, contents, out| write(contents, out))
    }

    #[inline(always)]
    pub(super) fn strings_by_row(
        &mut self,
        mut write: impl FnMut(usize, Contents<'a>, &mut Vec<u8>) -> Option<()>,
    ) -> (OffsetBuffer<i32>, Buffer, Option<NullBuffer>) {
        let (mut offsets, mut values) =
            (Offsets::new(self.rows), Vec::with_capacity((self.cells.len() + 1) * SHORT));
        let nulls = self.each(|row, contents| {
            let start = values.len();
            let written = write(row, contents, &mut values);
            if written.is_none() {
                values.truncate(start);
            }
            offsets.set(row, values.len());
            written
        });
        (offsets.finish(), values.into(), nulls)
    }
}
