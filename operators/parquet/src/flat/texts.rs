//! Values of text, each of which Parquet stores after its length.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::OffsetBuffer;
use bytes::Buf;
use parquet::errors::Result;
use twoport_core::columns::{Contents, text};

use super::{Rows, Values};
use crate::pages::next_text;

/// So many bytes after the dictionary let its last entries be copied as quickly as the others.
const PADDING: [u8; 16] = [0; 16];

pub(super) struct Texts {
    dictionary: Vec<u8>,
    /// Where each entry begins, and its length.
    entries: Vec<[u32; 2]>,
    /// The bytes of the last batch, which the next is likely to need too.
    usual: usize,
}

impl Texts {
    pub fn new(page: &[u8], count: usize) -> Self {
        let mut rest = page;
        let entry = |_| {
            let length = next_text(&mut rest)?.exact().len();
            Some([(page.len() - rest.len() - length) as u32, length as u32])
        };
        let entries = (0..count).map_while(entry).collect();
        Self { dictionary: [page, &PADDING].concat(), entries, usual: 0 }
    }

    pub fn take(&mut self, rows: &mut Rows, count: usize) -> Result<ArrayRef> {
        let (mut places, mut bytes) = (vec![[0; 2]; count], Vec::with_capacity(self.usual));
        let mut nulls = rows.fill(&mut places, [0; 2], |values, places| match values {
            Values::Indices(runs) => {
                runs.look_up(&self.entries, places)?;
                let dictionary = Contents::from(&self.dictionary[..]);
                for [start, length] in places.iter().map(|place| place.map(|own| own as usize)) {
                    dictionary.part(start, start + length).append_to(&mut bytes);
                }
                Some(())
            }
            Values::Plain(page) => {
                let mut rest = &page[..];
                for [_, length] in places {
                    let value = next_text(&mut rest)?;
                    value.append_to(&mut bytes);
                    *length = value.exact().len() as u32;
                }
                page.advance(page.len() - rest.len());
                Some(())
            }
        })?;
        self.usual = bytes.len() + bytes.len() / 16 + PADDING.len();
        let lengths = places[..nulls.len()].iter().map(|[_, length]| *length as usize);
        Ok(Arc::new(text(OffsetBuffer::from_lengths(lengths), bytes.into(), nulls.finish())?))
    }
}
