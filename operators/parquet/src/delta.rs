//! The delta encodings of byte arrays state a count, which the `parquet` crate allocates by.

use std::io;

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use crate::levels;
use crate::thrift::{Thrift, malformed};

/// How many lengths `page` holds, once it is sure that they are no more than its values need.
pub(crate) fn lengths(page: &Page, column: &ColumnDescriptor) -> io::Result<u64> {
    let runs = match page.encoding() {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        // The prefixes' lengths, and then the suffixes'.
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return Ok(0),
    };
    let mut values = Thrift(levels::split(page, column).ok_or_else(malformed)?.1);
    let mut lengths = 0;
    for run in 0..runs {
        // A page of nulls alone may have nothing after its levels.
        if values.0.is_empty() {
            break;
        }
        let (block, parts, count) = (values.varint()?, values.varint()?, values.varint()?);
        if count > page.num_values().into()
            || parts == 0
            || block < parts
            || block > u32::MAX.into()
        {
            return Err(malformed());
        }
        lengths += count;
        if run + 1 < runs {
            skip_blocks(&mut values, count.saturating_sub(1), parts as usize, block / parts)?;
        }
    }
    Ok(lengths)
}

/// Passes over a run's first value and the `left` others, which come in blocks of `parts` parts.
fn skip_blocks(
    values: &mut Thrift<&[u8]>,
    mut left: u64,
    parts: usize,
    each: u64,
) -> io::Result<()> {
    values.varint()?;
    while left > 0 {
        values.varint()?;
        for &width in values.0.split_off(..parts).ok_or_else(malformed)? {
            if left > 0 {
                values.skip_bytes(each * u64::from(width) / 8)?;
                left = left.saturating_sub(each);
            }
        }
    }
    Ok(())
}
