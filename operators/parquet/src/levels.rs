//! A data page begins with the levels, which say where its lists and its nulls are.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

/// The definition levels, and the values.
pub(crate) fn split<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<(&'a [u8], &'a [u8])> {
    match page {
        Page::DataPage { buf, num_values, rep_level_encoding, def_level_encoding, .. } => {
            let split = |bytes: &'a [u8], most: i16, encoding| match (most, encoding) {
                (0, _) => bytes.split_at_checked(0),
                (_, Encoding::RLE) => {
                    let (length, rest) = bytes.split_first_chunk()?;
                    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
                }
                _ => bytes.split_at_checked(
                    (*num_values as usize * (most.ilog2() as usize + 1)).div_ceil(8),
                ),
            };
            let (_, rest) = split(buf, column.max_rep_level(), *rep_level_encoding)?;
            split(rest, column.max_def_level(), *def_level_encoding)
        }
        Page::DataPageV2 { buf, rep_levels_byte_len, def_levels_byte_len, .. } => buf
            .get(*rep_levels_byte_len as usize..)?
            .split_at_checked(*def_levels_byte_len as usize),
        Page::DictionaryPage { .. } => None,
    }
}
