//! A shortcut past the XML parser.
//!
//! A program writes all its readings alike. Once the parser has taken one apart, any other that has
//! the same bytes between its numbers is well formed too, and has the same fields.

use std::ops::Range;

use crate::elements::Field;

/// A longer reading gets no stencil.
pub(crate) const LONGEST: usize = 2048;

/// Each field with the place of its text.
pub(crate) type Places = Vec<(Field, Range<usize>)>;

pub(crate) struct Stencil {
    /// The bytes before each field.
    leads: Vec<(Box<[u8]>, Field)>,
    tail: Box<[u8]>,
}

#[inline]
fn number_length(bytes: &[u8]) -> usize {
    let is_other = |byte: &u8| !matches!(byte, b'0'..=b'9' | b'-' | b'.');
    bytes.iter().position(is_other).unwrap_or(bytes.len())
}

impl Stencil {
    /// From the reading `raw`, and what each of its fields has between its tags.
    pub fn new(raw: &[u8], places: &Places) -> Option<Self> {
        let (mut leads, mut at) = (Vec::new(), 0);
        for (field, place) in places.iter().filter(|(_, place)| !place.is_empty()) {
            if number_length(&raw[place.start..]) != place.len() {
                return None;
            }
            leads.push((raw[at..place.start].into(), *field));
            at = place.end;
        }
        (raw.len() <= LONGEST).then(|| Self { leads, tail: raw[at..].into() })
    }

    /// The length of the reading that `bytes` begin with, if it fits.
    #[inline]
    pub fn fit(&self, bytes: &[u8], places: &mut Places) -> Option<usize> {
        places.clear();
        let mut rest = bytes;
        for (lead, field) in &self.leads {
            rest = rest.strip_prefix(&**lead)?;
            let (start, length) = (bytes.len() - rest.len(), number_length(rest));
            places.push((*field, start..start + length));
            rest = &rest[length..];
        }
        Some(bytes.len() - rest.strip_prefix(&*self.tail)?.len())
    }
}
