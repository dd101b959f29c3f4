//! A digest of a file's first tuples, which tells whether another file begins with the same ones.
//!
//! It is a sum of one hash a record, so it does not depend on where batches were cut. Each hash
//! covers the record's number, and the name and value of every field that is not null. Digests are
//! stored: a change here needs a new [`STATE_VERSION`](super::STATE_VERSION).

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListArray, OffsetSizeTrait};
use arrow_schema::{ArrowError, DataType, Fields};
use serde::{Deserialize, Serialize};
use twoport_core::{Parsed, Rejected};
use twox_hash::XxHash3_64;

use super::state::is_zero;

/// A file's first `parsed` parsed tuples and its first `invalid` invalid ones.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Mark {
    pub parsed: u64,
    pub invalid: u64,
    pub digest: u64,
    /// How many of the parsed ones the output could not take.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub too_large: u64,
}

impl Mark {
    pub fn records(self) -> u64 {
        self.parsed + self.invalid
    }

    /// Whether both counts have come up to `target`'s.
    pub fn has_reached(self, target: Self) -> bool {
        self.parsed >= target.parsed && self.invalid >= target.invalid
    }

    /// How many of the next `rows` parsed tuples lie within `target`.
    pub fn rows_within(self, target: Self, rows: usize) -> usize {
        target.parsed.saturating_sub(self.parsed).min(rows as u64) as usize
    }

    pub fn add_parsed(&mut self, parsed: &Parsed) -> Result<(), ArrowError> {
        let kind = hash(parsed.kind.as_deref().unwrap_or_default().as_bytes())
            ^ of_member(parsed.member.as_deref());
        let rows =
            fields(parsed.batch.schema_ref().fields(), parsed.batch.columns(), parsed.len())?;
        for (row, &record) in rows.into_iter().zip(parsed.records.values()) {
            self.digest = self.digest.wrapping_add(mix(row ^ mix(record ^ kind)));
        }
        self.parsed += parsed.len() as u64;
        Ok(())
    }

    pub fn add_invalid(&mut self, rejected: &Rejected) {
        let raw = rejected.invalid.raw_hex.as_ref().unwrap_or(&rejected.invalid.raw);
        self.digest =
            self.digest.wrapping_add(mix(hash(raw.as_bytes())
                ^ mix(!rejected.record ^ of_member(rejected.member.as_deref()))));
        self.invalid += 1;
    }
}

/// The same rows in a member of another name are other records, as they are in a file of another name.
fn of_member(member: Option<&str>) -> u64 {
    member.map_or(0, |name| mix(hash(name.as_bytes())))
}

/// The finaliser of SplitMix64: no two inputs give the same output.
#[inline]
fn mix(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

#[inline]
fn hash(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

/// A hash for each of `len` rows.
fn fields(fields: &Fields, columns: &[ArrayRef], len: usize) -> Result<Vec<u64>, ArrowError> {
    let mut rows = vec![0_u64; len];
    for (field, column) in fields.iter().zip(columns) {
        add_values(column, hash(field.name().as_bytes()), &mut rows)?;
    }
    Ok(rows)
}

/// Adds the hash of each value that is not null to its row's.
fn add_values(array: &ArrayRef, name: u64, rows: &mut [u64]) -> Result<(), ArrowError> {
    fn add(array: &ArrayRef, name: u64, rows: &mut [u64], values: impl Iterator<Item = u64>) {
        let nulls = array.logical_nulls();
        for (index, (row, value)) in rows.iter_mut().zip(values).enumerate() {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index)) {
                *row = row.wrapping_add(mix(value ^ name));
            }
        }
    }
    // Most of a large grammar's columns are empty in any one batch.
    if array.null_count() == array.len() {
        return Ok(());
    }
    let all = 0..array.len();
    match (array.data_type(), array.data_type().primitive_width()) {
        (_, Some(width)) => {
            let data = array.to_data();
            let bytes = &data.buffers()[0][data.offset() * width..];
            match width {
                8 => add(
                    array,
                    name,
                    rows,
                    bytes.as_chunks().0.iter().map(|&value| u64::from_le_bytes(value)),
                ),
                _ => add(array, name, rows, bytes.chunks_exact(width).map(hash)),
            }
        }
        (DataType::Boolean, _) => {
            add(array, name, rows, array.as_boolean().values().iter().map(u64::from))
        }
        (DataType::Utf8, _) => {
            let text = array.as_string::<i32>();
            add(array, name, rows, all.map(|row| hash(text.value(row).as_bytes())));
        }
        (DataType::Struct(members), _) => {
            add(
                array,
                name,
                rows,
                fields(members, array.as_struct().columns(), array.len())?.into_iter(),
            );
        }
        (DataType::List(_), _) => {
            add(array, name, rows, lists(array.as_list::<i32>())?.into_iter())
        }
        (DataType::LargeList(_), _) => {
            add(array, name, rows, lists(array.as_list::<i64>())?.into_iter())
        }
        // Rare types go by their text.
        _ => {
            let (text, mut scratch) = (twoport_encode::CellText::new(array)?, Vec::new());
            let hashes = all
                .map(|row| text.get(row, &mut scratch).map(hash))
                .collect::<Result<Vec<_>, _>>()?;
            add(array, name, rows, hashes.into_iter());
        }
    }
    Ok(())
}

fn lists<O: OffsetSizeTrait>(lists: &GenericListArray<O>) -> Result<Vec<u64>, ArrowError> {
    let mut items = vec![0; lists.values().len()];
    add_values(lists.values(), 1, &mut items)?;
    let list = |ends: &[O]| {
        items[ends[0].as_usize()..ends[1].as_usize()].iter().fold(1, |sum, item| mix(sum) ^ item)
    };
    Ok(lists.offsets().windows(2).map(list).collect())
}
