//! Finds where fields and records end, 64 bytes at a time, under the strict rules of quoting:
//!
//! - A quote opens a field only as its first character. Anywhere else in an unquoted field it is text.
//! - Within a quoted field, two quotes stand for one.
//! - A closing quote is followed by a separator or a line break. Anything else stops the scan.
//! - A line ends at LF, CR or CRLF.

use crate::dialect::Dialect;
use crate::kernel::{self, Job, Kernel, WORD};

/// A list that is written a word's worth at a time, and keeps its memory from block to block.
#[derive(Default)]
pub(crate) struct Positions {
    slots: Vec<u32>,
    len: usize,
}

impl Positions {
    #[inline(always)]
    fn room(&mut self) -> &mut [u32; WORD] {
        if self.slots.len() < self.len + WORD {
            self.grow();
        }
        self.slots[self.len..].first_chunk_mut().expect("room was made")
    }

    #[cold]
    fn grow(&mut self) {
        self.slots.resize(self.len + self.len / 2 + 4 * WORD, 0);
    }

    #[inline(always)]
    fn push_bits(&mut self, kernel: impl Kernel, bits: u64, base: usize) {
        kernel.positions(bits, base as u32, self.room());
        self.len += bits.count_ones() as usize;
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Forgets the entries from `position` on.
    pub fn cut_at(&mut self, position: usize) {
        self.len = self.partition_point(|&each| (each as usize) < position);
    }
}

impl std::ops::Deref for Positions {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        &self.slots[..self.len]
    }
}

#[derive(Default)]
pub(crate) struct Index {
    /// The byte after each field: the start of a separator or of a line break.
    pub ends: Positions,
    /// For each record of the latest scan, which of `ends` is its line break.
    pub records: Positions,
    /// Bytes that are not part of any value: escape characters, and the second of two quotes.
    pub drops: Positions,
    /// Whether any field is quoted.
    pub quoted: bool,
}

/// How far a scan came.
pub(crate) struct Scanned {
    /// Where the record after the last of `records` broke the rules, if it did.
    pub fault: Option<usize>,
    /// The line breaks that were passed, also those within quotes, if there was no fault.
    pub lines: u64,
}

impl Index {
    /// Scans `text` from `from`, where a record starts. A line break within quotes before `doomed`
    /// is a fault: an earlier scan has shown that such a quote does not close properly.
    pub fn scan(&mut self, dialect: &Dialect, text: &[u8], from: usize, doomed: usize) -> Scanned {
        self.records.clear();
        if dialect.escape.is_none() && dialect.separator.len() == 1 && doomed <= from {
            kernel::run(Scan::<true> { index: self, dialect, text, from, doomed })
        } else {
            kernel::run(Scan::<false> { index: self, dialect, text, from, doomed })
        }
    }
}

/// `PLAIN` compiles the rare cases out: escapes, long separators and doomed quotes.
struct Scan<'a, const PLAIN: bool> {
    index: &'a mut Index,
    dialect: &'a Dialect,
    text: &'a [u8],
    from: usize,
    doomed: usize,
}

/// What one word tells the next. Each is a mask over the next word.
#[derive(Default)]
struct Carry {
    after_cr: u64,
    after_ending_cr: u64,
    field_start: u64,
    after_close: u64,
    in_quotes: u64,
    escaped: u64,
    in_separator: u64,
}

impl<const PLAIN: bool> Job for Scan<'_, PLAIN> {
    type Output = Scanned;

    #[inline(always)]
    fn run(self, kernel: impl Kernel) -> Scanned {
        let Self { index: home, dialect, text, from, doomed } = self;
        // Taken out, so that the lists' lengths stay in registers.
        let mut index = std::mem::take(home);
        let separator = dialect.separator.as_bytes();
        let (first_of_separator, quote) = (separator[0], dialect.quote.unwrap_or(0));
        let has_quote = if dialect.quote.is_some() { !0 } else { 0 };
        let mut carry = Carry { field_start: 1, ..Carry::default() };
        let mut scanned = Scanned { fault: None, lines: 0 };

        // No character of a dialect is NUL, so the padding matches none.
        let (words, rest) = text[from..].as_chunks::<WORD>();
        let mut padded = [0; WORD];
        padded[..rest.len()].copy_from_slice(rest);

        for number in 0..=words.len() {
            let (base, bytes) = (from + number * WORD, words.get(number).unwrap_or(&padded));
            let (lf, mut cr) = (kernel.equal(bytes, b'\n'), kernel.equal(bytes, b'\r'));
            scanned.lines += u64::from((cr | (lf & !(cr << 1 | carry.after_cr))).count_ones());
            carry.after_cr = cr >> 63;
            let mut breaks = lf | cr;
            let mut quotes = kernel.equal(bytes, quote) & has_quote;
            let mut separators = kernel.equal(bytes, first_of_separator);
            let mut drops = 0;
            let mut field_starts = carry.field_start;
            if PLAIN {
                field_starts |= (separators | breaks) << 1;
                carry.field_start = (separators | breaks) >> 63;
            } else {
                let escapes = dialect.escape.map_or(0, |escape| kernel.equal(bytes, escape));
                let escaped;
                (drops, escaped) = carry.escapes(escapes);
                (cr, breaks, quotes) = (cr & !escaped, breaks & !escaped, quotes & !escaped);
                separators =
                    carry.whole_separators(separators & !escaped, separator, &text[base..]);
                let starts = u128::from(separators) << separator.len() | u128::from(breaks) << 1;
                field_starts |= starts as u64;
                carry.field_start = (starts >> 64) as u64;
            }

            let mut outside = !0;
            if quotes | carry.in_quotes | carry.after_close != 0 {
                let (inside, after_close) = carry.quotes(&mut quotes, field_starts);
                index.quoted |= quotes != 0;
                drops |= quotes & after_close;
                outside = !inside;
                let mut faults = after_close & !(quotes | separators | breaks);
                if !PLAIN && base < doomed {
                    faults |= breaks
                        & inside
                        & u64::MAX.unbounded_shr((WORD.saturating_sub(doomed - base)) as u32);
                }
                if faults != 0 {
                    scanned.fault = Some(base + faults.trailing_zeros() as usize);
                    outside &= faults ^ (faults - 1);
                }
                if PLAIN {
                    index.drops.push_bits(kernel, drops, base);
                }
            }
            if !PLAIN {
                index.drops.push_bits(kernel, drops, base);
            }

            let record_ends = breaks & outside & !(lf & (cr << 1 | carry.after_ending_cr));
            carry.after_ending_cr = cr >> 63;
            let ends = (separators & outside) | record_ends;
            index.push_records(record_ends, ends);
            index.ends.push_bits(kernel, ends, base);
            if scanned.fault.is_some() {
                break;
            }
        }
        *home = index;
        // What seems to follow a quote at the very end may be padding, or half of a long separator.
        scanned.fault = scanned.fault.filter(|&at| !separator.starts_with(&text[at..]));
        scanned
    }
}

impl Index {
    #[inline(always)]
    fn push_records(&mut self, mut record_ends: u64, ends: u64) {
        let first = self.ends.len as u32;
        let count = record_ends.count_ones() as usize;
        // The first slot is written even for no record, which saves a mispredicted branch.
        for slot in self.records.room() {
            *slot = first + (ends & record_ends.wrapping_sub(1) & !record_ends).count_ones();
            record_ends &= record_ends.wrapping_sub(1);
            if record_ends == 0 {
                break;
            }
        }
        self.records.len += count;
    }
}

impl Carry {
    /// Takes the quotes that are text out of `quotes`. Returns the bytes within quotes, and those
    /// that follow a closing quote.
    #[inline(always)]
    fn quotes(&mut self, quotes: &mut u64, field_starts: u64) -> (u64, u64) {
        loop {
            let inside = running_parity(*quotes) ^ self.in_quotes;
            let closing = *quotes & !inside;
            let after_close = closing << 1 | self.after_close;
            let misplaced = *quotes & inside & !(field_starts | after_close);
            if misplaced == 0 {
                (self.in_quotes, self.after_close) = ((inside as i64 >> 63) as u64, closing >> 63);
                return (inside, after_close);
            }
            // Only the first is certain: without it, those after it mean something else.
            *quotes ^= misplaced & misplaced.wrapping_neg();
        }
    }

    /// The escape characters that are not escaped themselves, and the bytes that they escape.
    #[inline(always)]
    fn escapes(&mut self, candidates: u64) -> (u64, u64) {
        let (mut rest, mut active) = (candidates & !self.escaped, 0);
        while rest != 0 {
            let first = rest & rest.wrapping_neg();
            active |= first;
            rest &= !(first | first << 1);
        }
        (active, active << 1 | std::mem::replace(&mut self.escaped, active >> 63))
    }

    /// Those of `candidates` at which all of `separator` stands, without overlapping the one before.
    #[inline(always)]
    fn whole_separators(&mut self, candidates: u64, separator: &[u8], text: &[u8]) -> u64 {
        if separator.len() == 1 {
            return candidates;
        }
        let (mut rest, mut whole) = (candidates & !std::mem::take(&mut self.in_separator), 0);
        while rest != 0 {
            let at = rest.trailing_zeros();
            rest &= rest - 1;
            if text[at as usize..].starts_with(separator) {
                let covered = ((1_u128 << separator.len()) - 1) << at;
                whole |= 1 << at;
                rest &= !(covered as u64);
                self.in_separator = (covered >> 64) as u64;
            }
        }
        whole
    }
}

/// Bit `n` is set if an odd number of the bits up to and including `n` are.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
}
