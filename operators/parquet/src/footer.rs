//! The end of the file, which says where everything else is.

use std::io;

use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use twoport_core::{ReadError, Source};

use crate::thrift::{I32, LIST, STRUCT, Thrift, malformed};
use crate::trouble::{Trouble, damaged};

/// Most footers come with the first request.
const FIRST_GUESS: u64 = 256 << 10;
const LONGEST_FOOTER: u64 = 128 << 20;
/// Levels of the schema, of which a list or a map takes two. Everything that handles it recurses.
const DEEPEST: usize = 64;
/// The footer's length and the magic number.
const TRAILER: u64 = 8;

pub(crate) fn read(source: &Source) -> Result<ParquetMetaData, ReadError> {
    let last = |count: u64| {
        let mut bytes = vec![0; count as usize];
        source.read_at(&mut bytes, source.len() - count).map(|_| bytes)
    };
    let mut tail = last(source.len().min(FIRST_GUESS))?;
    let length: u64 = match tail.last_chunk() {
        Some(&[a, b, c, d, b'P', b'A', b'R', b'1']) => u32::from_le_bytes([a, b, c, d]).into(),
        Some([.., b'P', b'A', b'R', b'E']) => {
            return Err(ReadError::file("unsupported", "this Parquet file is encrypted"));
        }
        _ => return Err(damaged("it has no footer; it was cut short, or is not Parquet at all")),
    };
    if length + TRAILER > source.len() {
        return Err(damaged("its footer would be longer than the file"));
    } else if length > LONGEST_FOOTER {
        let message = format!("the footer has {length} bytes; the limit is {LONGEST_FOOTER}");
        return Err(ReadError::file("too_large", message));
    } else if length + TRAILER > tail.len() as u64 {
        tail = last(length + TRAILER)?;
    }
    let footer = &tail[tail.len() - (length + TRAILER) as usize..][..length as usize];
    if depth(footer).map_err(|_| damaged("its footer is malformed"))? > DEEPEST {
        let message = format!("the schema is nested more than {DEEPEST} levels deep");
        return Err(ReadError::file("too_deep", message));
    }
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
    Trouble::default()
        .call(|| ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options)))
}

/// The schema's depth. It also proves that each of the footer's lists is as long as it says.
fn depth(footer: &[u8]) -> io::Result<usize> {
    const SCHEMA: u64 = 2;
    const NUM_CHILDREN: u64 = 5;
    let mut deepest = 0;
    Thrift(footer).fields(|thrift, id, kind| {
        if id != SCHEMA {
            return thrift.skip(kind);
        }
        let (LIST, (elements, STRUCT)) = (kind, thrift.list()?) else { return Err(malformed()) };
        // How many children each open group still has to come.
        let mut open: Vec<u64> = Vec::new();
        for _ in 0..elements {
            let mut children = 0;
            thrift.fields(|thrift, id, kind| match (id, kind) {
                (NUM_CHILDREN, I32) => thrift.count().map(|count| children = count),
                (NUM_CHILDREN, _) => Err(malformed()),
                _ => thrift.skip(kind),
            })?;
            deepest = deepest.max(open.len());
            open.last_mut().into_iter().for_each(|left| *left -= 1);
            open.push(children);
            while open.pop_if(|left| *left == 0).is_some() {}
        }
        Ok(())
    })?;
    Ok(deepest)
}
