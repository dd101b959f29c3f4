//! The kernel that copies a column of cells into an Arrow string array.

use arrow_array::StringArray;
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};

use crate::Span;

/// An empty cell is null.
///
/// # Panics
///
/// If a span does not lie within `text` or cuts a character.
#[expect(unsafe_code)]
pub(crate) fn column(text: &str, cells: &[Span]) -> StringArray {
    let (mut total, mut shortest, mut longest) = (0_u64, u32::MAX, 0);
    for cell in cells {
        let len = cell.len() as u32;
        (total, shortest, longest) = (total + u64::from(len), shortest.min(len), longest.max(len));
    }
    let total = i32::try_from(total).expect("a column of one grid is under 2 GiB") as usize;
    let (offsets, values) = match longest {
        0..=16 => copy::<16>(text, cells, total),
        17..=48 => copy::<48>(text, cells, total),
        _ => copy::<0>(text, cells, total),
    };
    let nulls = (shortest == 0).then(|| {
        NullBuffer::new(BooleanBuffer::collect_bool(cells.len(), |row| !cells[row].is_empty()))
    });
    // SAFETY: `copy` gives one offset more than there are cells, rising from 0 to `values.len()`,
    // which fits an `i32`. Between two offsets lie the bytes of one `&str`, so they are UTF-8 and
    // cut no character. `nulls` has one bit a cell. Checking the text again would double its cost.
    unsafe {
        StringArray::new_unchecked(
            OffsetBuffer::new_unchecked(offsets.into()),
            values.into(),
            nulls,
        )
    }
}

/// Unless `WIDTH` is 0, no cell is longer than it, and each is copied by one move of that size whose
/// excess the next cell overwrites.
fn copy<const WIDTH: usize>(text: &str, cells: &[Span], total: usize) -> (Vec<i32>, Vec<u8>) {
    let mut offsets = vec![0; cells.len() + 1];
    let mut values = if WIDTH == 0 { Vec::with_capacity(total) } else { vec![0; total + WIDTH] };
    let mut at = 0;
    for (span, offset) in cells.iter().zip(&mut offsets[1..]) {
        let cell = text[span.range()].as_bytes();
        match text.as_bytes()[span.start as usize..].first_chunk::<WIDTH>() {
            _ if WIDTH == 0 => values.extend_from_slice(cell),
            Some(wide) => values[at..at + WIDTH].copy_from_slice(wide),
            None => values[at..at + cell.len()].copy_from_slice(cell),
        }
        at += cell.len();
        *offset = at as i32;
    }
    values.truncate(total);
    (offsets, values)
}
