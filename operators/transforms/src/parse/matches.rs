//! All matches of one pattern in one column.

use std::num::NonZeroUsize;
use std::ops::Range;

use arrow_array::{Array, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Anchored, Input, Span};
use twoport_core::side_by_side;

use super::Variable;

/// In place of a match's number, for a row that has none; and of a group's start, if it took no part.
pub(super) const NONE: u32 = u32::MAX;
/// Fewer rows than this are searched sooner than a thread is started.
const WORTH_A_THREAD: usize = 1000;
/// A thread takes this many rows at a time.
const SHARE: usize = 256;

pub(super) struct Matches<'a> {
    pub variable: &'a Variable,
    pub texts: StringArray,
    /// The number of each row's first match, and one past the last.
    firsts: Vec<u32>,
    /// Each match's groups, one match after the other, as places among the bytes of `texts`.
    spans: Vec<(u32, u32)>,
}

/// Where in a whole column a match may begin, by the literals that the pattern begins with.
struct Starts<'a> {
    literals: &'a Prefilter,
    bytes: &'a [u8],
    next: Option<usize>,
}

impl Starts<'_> {
    /// The first at or after `at`, which never falls.
    #[inline]
    fn from(&mut self, at: usize) -> usize {
        let next = self.next.filter(|&next| next >= at).unwrap_or_else(|| {
            let found = self.literals.find(self.bytes, Span::from(at..self.bytes.len()));
            found.map_or(self.bytes.len(), |found| found.start)
        });
        *self.next.insert(next)
    }
}

impl<'a> Matches<'a> {
    /// A thread that starts late searches fewer shares of the rows.
    pub fn new(variable: &'a Variable, texts: StringArray, threads: NonZeroUsize) -> Self {
        let threads = threads.get().min(texts.len() / WORTH_A_THREAD);
        if threads <= 1 {
            return Self::search(variable, texts);
        }
        let share = |first: usize| texts.slice(first, SHARE.min(texts.len() - first));
        let shares = (0..texts.len()).step_by(SHARE).map(share).collect();
        let (mut firsts, mut spans) = (vec![0], Vec::new());
        for share in side_by_side(shares, threads, |share| Self::search(variable, share)) {
            let before = firsts.pop().unwrap_or(0);
            firsts.extend(share.firsts.iter().map(|first| before + first));
            spans.extend(share.spans);
        }
        Self { variable, texts, firsts, spans }
    }

    /// A match of no characters is none.
    fn search(variable: &'a Variable, texts: StringArray) -> Self {
        let (offsets, regex, mut cache) =
            (texts.value_offsets(), &variable.regex, variable.caches.get());
        let bytes = &texts.value_data()[..offsets[texts.len()] as usize];
        let mut starts =
            variable.literals.as_ref().map(|literals| Starts { literals, bytes, next: None });
        let mut slots = vec![None; regex.group_info().slot_len()];
        let (mut firsts, mut spans, mut count) = (Vec::with_capacity(offsets.len()), Vec::new(), 0);
        for (row, ends) in offsets.windows(2).enumerate() {
            firsts.push(count);
            let (start, end) = (ends[0] as usize, ends[1] as usize);
            let mut at = if texts.is_valid(row) { start } else { end };
            while at < end {
                at = starts.as_mut().map_or(at, |starts| starts.from(at));
                if at >= end {
                    break;
                }
                let input = Input::new(&bytes[start..end]).range(at - start..);
                let mut search = |input: &Input| {
                    regex.search_slots_with(&mut cache, input, &mut slots).is_some()
                };
                // One pass gives the groups where the start is known. Only one such try may fail for each
                // search, which keeps the time linear.
                if !(starts.is_some() && search(&input.clone().anchored(Anchored::Yes))
                    || search(&input))
                {
                    break;
                }
                let place =
                    |slot: usize| slots[slot].map_or(NONE, |within| (start + within.get()) as u32);
                at = place(1) as usize;
                if place(0) == place(1) {
                    at = start + texts.value(row).ceil_char_boundary(at - start + 1);
                    continue;
                }
                spans.extend(
                    variable
                        .groups
                        .iter()
                        .map(|(_, number)| (place(2 * number), place(2 * number + 1))),
                );
                count += 1;
            }
        }
        firsts.push(count);
        Self { variable, firsts, spans, texts }
    }

    /// The numbers of the matches in `row`.
    #[inline]
    pub fn of(&self, row: usize) -> Range<u32> {
        self.firsts[row]..self.firsts[row + 1]
    }

    #[inline]
    fn bytes(&self, number: u32, group: usize) -> Option<&[u8]> {
        let (start, end) = *self.spans.get(number as usize * self.variable.groups.len() + group)?;
        self.texts.value_data().get(start as usize..end as usize)
    }

    /// Of the match with this `number`.
    pub fn groups(&self, number: u32) -> impl Iterator<Item = Option<&str>> {
        let text = |bytes| str::from_utf8(bytes).expect("a match splits no character");
        (0..self.variable.groups.len()).map(move |group| self.bytes(number, group).map(text))
    }

    /// One group of each of the matches `numbers`.
    pub fn column(&self, group: usize, numbers: &[u32]) -> StringArray {
        let (mut values, mut offsets) =
            (Vec::with_capacity(16 * numbers.len()), vec![0; numbers.len() + 1]);
        let is_there = BooleanBuffer::collect_bool(numbers.len(), |row| {
            let bytes = self.bytes(numbers[row], group);
            bytes.into_iter().for_each(|bytes| values.extend_from_slice(bytes));
            offsets[row + 1] = values.len() as i32;
            bytes.is_some()
        });
        StringArray::new(
            OffsetBuffer::new(offsets.into()),
            values.into(),
            Some(NullBuffer::new(is_there)),
        )
    }
}
