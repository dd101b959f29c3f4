//! From where a column's values lie to the buffers of an Arrow array.

use arrow_array::{ArrowPrimitiveType, BinaryArray, BooleanArray, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, bit_util};

use super::{Offsets, text};

/// Values up to this long are copied by one move of a fixed size, which is not a call.
const SHORT: usize = 16;

/// Where one value lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    /// Its record's number in the batch or, within a list, its item's.
    pub row: u32,
    /// Where its element or its record begins, for the reader's own use.
    pub at: u32,
    /// Its first byte in the [`Input`], or a list's first item.
    pub start: u32,
    /// Its bytes, or a list's items.
    pub len: u32,
}

/// The bytes that cells point to.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// Those of the file.
    pub data: &'a [u8],
    /// Values that are not in the file in one piece.
    pub own: &'a [u8],
}

impl<'a> Input<'a> {
    /// A cell that starts here or later points to the `own` bytes. `data` is shorter than this.
    pub const OWN: usize = 1 << 31;

    /// With no bytes of the reader's own.
    pub fn new(data: &'a [u8]) -> Self {
        Self { data, own: &[] }
    }

    /// The `len` bytes from `start`.
    #[inline(always)]
    pub fn contents(self, start: usize, len: usize) -> Contents<'a> {
        Contents {
            padded: self.data.get(start..).unwrap_or_else(|| &self.own[start - Self::OWN..]),
            len,
        }
    }
}

/// A value's bytes, with whatever follows them, so that a short one can be fetched in one load.
#[derive(Clone, Copy)]
pub struct Contents<'a> {
    padded: &'a [u8],
    len: usize,
}

impl<'a> From<&'a [u8]> for Contents<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self { padded: bytes, len: bytes.len() }
    }
}

impl<'a> Contents<'a> {
    /// The value's own bytes.
    #[inline(always)]
    pub fn exact(self) -> &'a [u8] {
        &self.padded[..self.len]
    }

    /// The bytes `from..to` of it.
    #[inline(always)]
    pub fn part(self, from: usize, to: usize) -> Self {
        Self { padded: &self.padded[from..], len: to - from }
    }

    /// Its 1 to 8 bytes with others after them, and how many are its own. `None` near the end of the input.
    #[inline(always)]
    pub fn word(self) -> Option<([u8; 8], usize)> {
        self.padded
            .first_chunk()
            .filter(|_| (1..=8).contains(&self.len))
            .map(|&word| (word, self.len))
    }

    /// Appends the value's bytes.
    #[inline(always)]
    pub fn append_to(self, out: &mut Vec<u8>) {
        match self.padded.first_chunk::<SHORT>() {
            Some(wide) if self.len <= SHORT => {
                let end = out.len() + self.len;
                out.extend_from_slice(wide);
                out.truncate(end);
            }
            _ => out.extend_from_slice(self.exact()),
        }
    }
}

/// The cells of one column, in rising rows. A row without one is null, and so is a row for which a
/// conversion gives `None`.
pub struct Cells<'a> {
    cells: &'a [Cell],
    input: Input<'a>,
    rows: usize,
    part: (usize, Option<usize>),
    /// The cells that were converted to null.
    pub misfits: Vec<Cell>,
}

impl<'a> Cells<'a> {
    /// For a column of `rows` rows.
    pub fn new(cells: &'a [Cell], input: Input<'a>, rows: usize) -> Self {
        Self { cells, input, rows, part: (0, None), misfits: Vec::new() }
    }

    /// For a value that lies `offset` bytes into each cell and, if it is given, has `len` bytes.
    pub fn part(self, offset: usize, len: Option<usize>) -> Self {
        Self { part: (offset, len), ..self }
    }

    /// The length of the column.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The value of `cell`.
    #[inline(always)]
    pub fn contents(&self, cell: Cell) -> Contents<'a> {
        self.input
            .contents(cell.start as usize + self.part.0, self.part.1.unwrap_or(cell.len as usize))
    }

    /// The rows that have a cell which is not a misfit.
    pub fn validity(&self) -> Option<NullBuffer> {
        if self.cells.len() == self.rows && self.misfits.is_empty() {
            return None;
        }
        let mut words = vec![0_u64; self.rows.div_ceil(64)];
        // The word being filled stays in a register, so that no cell waits for the store before it.
        let (mut index, mut word) = (0, 0_u64);
        for cell in self.cells {
            let own = cell.row as usize / 64;
            word = if own == index { word } else { 0 } | 1 << (cell.row % 64);
            (index, words[own]) = (own, word.to_le());
        }
        for cell in &self.misfits {
            words[cell.row as usize / 64] ^= (1_u64 << (cell.row % 64)).to_le();
        }
        Some(NullBuffer::new(BooleanBuffer::new(words.into(), 0, self.rows)))
    }

    /// The offsets of a list whose cells are ranges of items.
    pub fn list_offsets(&self) -> OffsetBuffer<i32> {
        let mut offsets = Offsets::new(self.rows);
        self.cells
            .iter()
            .for_each(|cell| offsets.set(cell.row as usize, (cell.start + cell.len) as usize));
        offsets.finish()
    }

    #[inline(always)]
    fn each(
        &mut self,
        mut take: impl FnMut(usize, Contents<'a>) -> Option<()>,
    ) -> Option<NullBuffer> {
        // Copies, which stay in registers.
        let (input, (offset, len)) = (self.input, self.part);
        for cell in self.cells {
            let contents =
                input.contents(cell.start as usize + offset, len.unwrap_or(cell.len as usize));
            if take(cell.row as usize, contents).is_none() {
                self.misfits.push(*cell);
            }
        }
        self.validity()
    }

    /// A column of what `parse` gives.
    #[inline(always)]
    pub fn numbers<T: ArrowPrimitiveType>(
        &mut self,
        mut parse: impl FnMut(Contents) -> Option<T::Native>,
    ) -> PrimitiveArray<T> {
        if self.cells.len() == self.rows {
            let (input, (offset, len)) = (self.input, self.part);
            let values = self.cells.iter().map(|cell| {
                parse(
                    input.contents(cell.start as usize + offset, len.unwrap_or(cell.len as usize)),
                )
                .unwrap_or_else(|| {
                    self.misfits.push(*cell);
                    T::Native::default()
                })
            });
            return PrimitiveArray::new(values.collect(), self.validity());
        }
        let mut values = vec![T::Native::default(); self.rows];
        let nulls = self.each(|row, contents| parse(contents).map(|value| values[row] = value));
        PrimitiveArray::new(values.into(), nulls)
    }

    /// A column of what `parse` gives.
    #[inline(always)]
    pub fn booleans(&mut self, mut parse: impl FnMut(Contents) -> Option<bool>) -> BooleanArray {
        let mut bits = vec![0; self.rows.div_ceil(8)];
        let nulls = self.each(|row, contents| {
            parse(contents).map(|is_set| {
                if is_set {
                    bit_util::set_bit(&mut bits, row)
                }
            })
        });
        BooleanArray::new(BooleanBuffer::new(bits.into(), 0, self.rows), nulls)
    }

    /// A column of the values that `keeps`, as they are.
    #[inline(always)]
    pub fn bytes(&mut self, keeps: impl Fn(Contents) -> bool) -> BinaryArray {
        let (offsets, values, nulls) =
            self.appended(|_, contents, out| keeps(contents).then(|| contents.append_to(out)));
        BinaryArray::new(offsets, values, nulls)
    }

    /// A column of the UTF-8 that `write` appends. What it appended before it gave up is taken back.
    #[inline(always)]
    pub fn strings(
        &mut self,
        mut write: impl FnMut(Contents<'a>, &mut Vec<u8>) -> Option<()>,
    ) -> StringArray {
        self.strings_by_row(|_, contents, out| write(contents, out))
    }

    /// As [`strings`](Self::strings), and `write` is told the row.
    #[inline(always)]
    pub fn strings_by_row(
        &mut self,
        write: impl FnMut(usize, Contents<'a>, &mut Vec<u8>) -> Option<()>,
    ) -> StringArray {
        let (offsets, values, nulls) = self.appended(write);
        text(offsets, values, nulls).expect("`write` appends UTF-8")
    }

    #[inline(always)]
    fn appended(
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
