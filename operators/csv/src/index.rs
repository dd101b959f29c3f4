//! Finds where fields and records end, 64 bytes at a time, under the strict rules of quoting:
//!
//! - A quote opens a field only as its first character. Anywhere else in an unquoted field it is text.
//! - Within a quoted field, two quotes stand for one.
//! - A closing quote is followed by a separator or a line break. Anything else stops the scan.
//! - A line ends at LF, CR or CRLF.

use memchr::memchr;

use crate::dialect::Dialect;
use crate::kernel::{self, Job, Kernel, WORD};

/// A list that is written a word's worth at a time, and keeps its memory from block to block.
#[derive(Default)]
pub(crate) struct Positions {
    slots: Vec<u32>,
    len: usize,
}

impl Positions {
    /// Makes room for `words` words, so that the loop over them calls nothing.
    #[inline(always)]
    fn writer(&mut self, words: usize) -> Writer<'_> {
        if self.slots.len() < self.len + words * WORD {
            self.slots.resize(self.len + words * WORD, 0);
        }
        Writer { slots: &mut self.slots, len: self.len }
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Forgets the entries from `position` on.
    pub fn cut_at(&mut self, position: usize) {
        self.len = self.partition_point(|&each| (each as usize) < position);
    }
}

struct Writer<'a> {
    slots: &'a mut [u32],
    len: usize,
}

impl Writer<'_> {
    #[inline(always)]
    fn room(&mut self) -> &mut [u32; WORD] {
        self.slots[self.len..].first_chunk_mut().expect("room was made")
    }

    /// For bits that most words have several of.
    #[inline(always)]
    fn push_many(&mut self, kernel: impl Kernel, bits: u64, base: usize) {
        kernel.positions(bits, base as u32, self.room());
        self.len += bits.count_ones() as usize;
    }

    /// Pushes `entry` of each lowest bit in turn, for bits that most words have none or one of.
    #[inline(always)]
    fn push_few(&mut self, mut bits: u64, entry: impl Fn(u64) -> u32) {
        // Written even where there is no bit, which saves a mispredicted branch.
        self.slots[self.len] = entry(bits);
        self.len += usize::from(bits != 0);
        bits &= bits.wrapping_sub(1);
        while bits != 0 {
            self.slots[self.len] = entry(bits);
            self.len += 1;
            bits &= bits - 1;
        }
    }
}

impl std::ops::Deref for Positions {
    type Target = [u32];

    #[inline(always)]
    fn deref(&self) -> &[u32] {
        &self.slots[..self.len]
    }
}

/// Some bytes of a text: for each word that has any, its position and their bits.
#[derive(Default)]
pub(crate) struct Drops(pub Vec<(usize, u64)>);

impl Drops {
    /// Forgets the bytes from `position` on.
    pub fn cut_at(&mut self, position: usize) {
        while let Some((base, bits)) = self.0.last_mut() {
            *bits &= !u64::MAX.unbounded_shl(position.saturating_sub(*base).min(WORD) as u32);
            if *bits != 0 {
                break;
            }
            self.0.pop();
        }
    }
}

#[derive(Default)]
pub(crate) struct Index {
    /// The byte after each field: the start of a separator or of a line break.
    pub ends: Positions,
    /// For each record of the latest scan, which of `ends` is its line break.
    pub records: Positions,
    /// Bytes that are not part of any value: the second of two quotes, and escape characters. One that
    /// starts a field is not listed: it has to stay, or an escaped quote would seem to open the field.
    pub drops: Drops,
    /// Whether there is any quote.
    pub quoted: bool,
}

/// How far a scan came.
#[derive(Default)]
pub(crate) struct Scanned {
    /// Where the record after the last of `records` broke the rules, if it did.
    pub fault: Option<usize>,
    /// The line breaks that lie within quotes.
    pub inner_breaks: u64,
}

impl Index {
    /// Scans `text` from `from`, where a record starts. A line break within quotes before `doomed`
    /// is a fault: an earlier scan has shown that such a quote does not close properly.
    pub fn scan(&mut self, dialect: &Dialect, text: &[u8], from: usize, doomed: usize) -> Scanned {
        self.records.clear();
        let is_plain = dialect.escape.is_none() && dialect.separator.len() <= 1 && doomed <= from;
        let (mut carry, mut scanned) =
            (Carry { field_start: 1, ..Carry::default() }, Scanned::default());

        // No character of a dialect is NUL, so the padding matches none.
        let (whole, rest) = text[from..].as_chunks::<WORD>();
        let mut padded = [[0; WORD]];
        padded[0][..rest.len()].copy_from_slice(rest);
        let mut base = from;
        for words in whole.chunks(STRETCH).chain([&padded[..]]) {
            let has_quotes =
                || dialect.quote.is_some_and(|quote| memchr(quote, words.as_flattened()).is_some());
            self.quoted = self.quoted || has_quotes();
            let quoted = self.quoted;
            let stretch = Stretch {
                index: self,
                carry: &mut carry,
                scanned: &mut scanned,
                dialect,
                text,
                words,
                base,
                doomed,
            };
            match (is_plain, quoted) {
                (true, false) => kernel::run(Scan::<false, false>(stretch)),
                (true, true) => kernel::run(Scan::<true, false>(stretch)),
                (false, _) => kernel::run(Scan::<true, true>(stretch)),
            }
            if scanned.fault.is_some() {
                break;
            }
            base += words.len() * WORD;
        }
        // What seems to follow a quote at the very end may be padding, or half of a long separator.
        scanned.fault =
            scanned.fault.filter(|&at| !dialect.separator.as_bytes().starts_with(&text[at..]));
        scanned
    }
}

/// Words are scanned this many at a time.
const STRETCH: usize = 128;

struct Stretch<'a> {
    index: &'a mut Index,
    carry: &'a mut Carry,
    scanned: &'a mut Scanned,
    dialect: &'a Dialect,
    text: &'a [u8],
    words: &'a [[u8; WORD]],
    /// Where `words` lie in `text`.
    base: usize,
    doomed: usize,
}

/// The one loop, with what a stretch cannot hold compiled out: quotes, and the `RARE` cases, which
/// are escapes, long separators and doomed quotes.
struct Scan<'a, const QUOTES: bool, const RARE: bool>(Stretch<'a>);

/// One word's entries in the lists of an [`Index`].
#[derive(Clone, Copy, Default)]
struct Marks {
    field_ends: u64,
    record_ends: u64,
    base: usize,
}

/// What one word tells the next. Each is a mask over the next word.
#[derive(Clone, Copy, Default)]
struct Carry {
    after_cr: u64,
    field_start: u64,
    after_close: u64,
    in_quotes: u64,
    escaped: u64,
    in_separator: u64,
}

impl<const QUOTES: bool, const RARE: bool> Job for Scan<'_, QUOTES, RARE> {
    type Output = ();

    #[inline(always)]
    fn run(self, kernel: impl Kernel) {
        let Stretch { index, carry: kept, scanned, dialect, text, words, mut base, doomed } =
            self.0;
        let (mut carry, mut inner_breaks) = (*kept, 0);
        let separator = dialect.separator.as_bytes();
        let (first_of_separator, quote) =
            (separator.first().copied().unwrap_or(0), dialect.quote.unwrap_or(0));
        let may_separate = if separator.is_empty() { 0 } else { !0 };
        // Words are sifted first, without a branch: within long fields, most have nothing to list.
        let (mut marks, mut marked) = ([Marks::default(); STRETCH], 0);
        let (mut drops, mut dropping) = ([(0, 0); STRETCH], 0);
        for bytes in words {
            let (lf, mut cr) = (kernel.equal(bytes, b'\n'), kernel.equal(bytes, b'\r'));
            let mut breaks = lf | cr;
            let mut quotes =
                if RARE && dialect.quote.is_none() { 0 } else { kernel.equal(bytes, quote) };
            let mut separators = kernel.equal(bytes, first_of_separator) & may_separate;
            let (mut dropped, mut field_starts) = (0, carry.field_start);
            if RARE {
                let escaped;
                let escapes = dialect.escape.map_or(0, |escape| kernel.equal(bytes, escape));
                (dropped, escaped) =
                    carry.escapes(dialect.punctuation().escapes_among(escapes, &text[base..]));
                (cr, breaks, quotes) = (cr & !escaped, breaks & !escaped, quotes & !escaped);
                separators =
                    carry.whole_separators(separators & !escaped, separator, &text[base..]);
                let starts = u128::from(separators) << separator.len() | u128::from(breaks) << 1;
                (field_starts, carry.field_start) =
                    (field_starts | starts as u64, (starts >> 64) as u64);
            } else {
                (field_starts, carry.field_start) =
                    (field_starts | (separators | breaks) << 1, (separators | breaks) >> 63);
            }

            let (mut outside, mut faults) = (!0, 0);
            if QUOTES {
                let (inside, after_close) = carry.quotes(kernel, &mut quotes, field_starts);
                inner_breaks +=
                    u64::from((breaks & inside & !(lf & (cr << 1 | carry.after_cr))).count_ones());
                faults = after_close & !(quotes | separators | breaks);
                if RARE && base < doomed {
                    faults |= breaks & inside & u64::MAX >> WORD.saturating_sub(doomed - base);
                }
                // Up to the first fault, or all of the word.
                outside = !inside & (faults ^ faults.wrapping_sub(1));
                let dropped = (dropped & (inside | !field_starts)) | (quotes & after_close);
                drops[dropping % STRETCH] = (base, dropped);
                dropping += usize::from(dropped != 0);
            }

            let record_ends = breaks & outside & !(lf & (cr << 1 | carry.after_cr));
            carry.after_cr = cr >> 63;
            let field_ends = (separators & outside) | record_ends;
            marks[marked % STRETCH] = Marks { field_ends, record_ends, base };
            marked += usize::from(field_ends != 0);
            if faults != 0 {
                scanned.fault = Some(base + faults.trailing_zeros() as usize);
                break;
            }
            base += WORD;
        }

        let (mut ends, mut records) = (index.ends.writer(marked), index.records.writer(marked));
        for &Marks { field_ends, record_ends, base } in &marks[..marked] {
            records.push_few(record_ends, |bits| {
                ends.len as u32 + (field_ends & bits.wrapping_sub(1) & !bits).count_ones()
            });
            ends.push_many(kernel, field_ends, base);
        }
        (index.ends.len, index.records.len) = (ends.len, records.len);
        index.drops.0.extend_from_slice(&drops[..dropping]);
        (*kept, scanned.inner_breaks) = (carry, scanned.inner_breaks + inner_breaks);
    }
}

impl Carry {
    /// Takes the quotes that are text out of `quotes`. Returns the bytes within quotes, and those
    /// that follow a closing quote.
    #[inline(always)]
    fn quotes(&mut self, kernel: impl Kernel, quotes: &mut u64, field_starts: u64) -> (u64, u64) {
        loop {
            let inside = kernel.running_parity(*quotes) ^ self.in_quotes;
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
