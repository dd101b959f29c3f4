//! Takes doubled quotes and escape characters out of a whole block in one sweep, which costs far
//! less than closing each gap within its field.

use crate::block::Row;
use crate::index::Index;
use crate::kernel::{self, Job, Kernel, WORD};

/// Where a block's rows and fields are once its text has been closed up.
#[derive(Default)]
pub(crate) struct Unescaped {
    pub rows: Vec<Row>,
    pub ends: Vec<u32>,
    /// For each word of the text: a bit for each byte that goes, and how many go before it.
    words: Vec<(u64, u32)>,
}

impl Unescaped {
    /// Removes the index's `drops` from `text`.
    pub fn sweep(&mut self, text: &mut Vec<u8>, index: &Index, rows: &[Row]) {
        kernel::run(Sweep { out: self, text, index, rows });
    }
}

struct Sweep<'a> {
    out: &'a mut Unescaped,
    text: &'a mut Vec<u8>,
    index: &'a Index,
    rows: &'a [Row],
}

impl Job for Sweep<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let Self {
            out: Unescaped { rows: moved_rows, ends: moved_ends, words },
            text,
            index,
            rows,
        } = self;
        let (len, count) = (text.len(), text.len().div_ceil(WORD));
        words.clear();
        words.resize(count, (0, 0));
        let words = words.as_mut_slice();
        for &(base, bits) in &index.drops.0 {
            // A scan that started again after a bad line has words that straddle these.
            words[base / WORD].0 |= bits << (base % WORD);
            if base % WORD != 0 && bits >> (WORD - base % WORD) != 0 {
                words[base / WORD + 1].0 |= bits >> (WORD - base % WORD);
            }
        }

        // Each word is written at or before where it was read.
        text.resize(count * WORD, 0);
        let (padded, mut gone) = (text.as_mut_slice(), 0);
        for (number, (drops, before)) in words.iter_mut().enumerate() {
            let drops = *drops;
            *before = gone;
            let bytes = *padded[number * WORD..].first_chunk().expect("the text was padded");
            let to = padded[number * WORD - gone as usize..]
                .first_chunk_mut()
                .expect("the text was padded");
            *to = kernel.without(bytes, drops);
            gone += drops.count_ones();
        }
        text.truncate(len - gone as usize);

        // Plain loops, which are compiled with this kernel's instructions where a closure might not be.
        moved_ends.clear();
        moved_ends.extend_from_slice(&index.ends);
        for end in moved_ends {
            *end = moved(words, *end);
        }
        moved_rows.clear();
        moved_rows.extend_from_slice(rows);
        for row in moved_rows {
            row.start = moved(words, row.start);
        }
    }
}

#[inline(always)]
fn moved(words: &[(u64, u32)], position: u32) -> u32 {
    let (drops, before) = words[position as usize / WORD];
    position - before - (drops & !(!0 << (position as usize % WORD))).count_ones()
}
