//! The limit on what a transform may make of some rows by repeating them.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use twoport_core::TransformError;

pub(crate) const MOST_ROWS: usize = 100_000;
pub(crate) const MOST_BYTES: usize = 32 << 20;

/// What has been added so far. It is a sum over the rows, so a record that passes the limit by
/// itself does so in any batch.
#[derive(Default)]
pub(crate) struct Expansion {
    rows: usize,
    bytes: usize,
}

impl Expansion {
    /// `row` of `repeated` is to become `count` rows.
    #[inline]
    pub fn add(
        &mut self,
        repeated: Option<&RecordBatch>,
        row: usize,
        count: usize,
    ) -> Result<(), TransformError> {
        if count <= 1 {
            return Ok(());
        }
        let bytes: usize =
            repeated.iter().flat_map(|batch| batch.columns()).map(|column| size(column, row)).sum();
        self.rows = self.rows.saturating_add(count);
        self.bytes = self.bytes.saturating_add(bytes.saturating_mul(count));
        if self.rows > MOST_ROWS || self.bytes > MOST_BYTES {
            Err(TransformError::TooMuch)
        } else {
            Ok(())
        }
    }
}

fn size(array: &dyn Array, row: usize) -> usize {
    let items = |items: &dyn Array| (0..items.len()).map(|item| size(items, item)).sum();
    let own = match () {
        () if array.is_null(row) => 0,
        () if let Some(text) = array.as_string_opt::<i32>() => text.value(row).len(),
        () if let Some(text) = array.as_string_opt::<i64>() => text.value(row).len(),
        () if let Some(bytes) = array.as_binary_opt::<i32>() => bytes.value(row).len(),
        () if let Some(bytes) = array.as_binary_opt::<i64>() => bytes.value(row).len(),
        () if let Some(members) = array.as_struct_opt() => {
            members.columns().iter().map(|member| size(member, row)).sum()
        }
        () if let Some(list) = array.as_list_opt::<i32>() => items(&list.value(row)),
        () if let Some(list) = array.as_list_opt::<i64>() => items(&list.value(row)),
        () if let Some(map) = array.as_map_opt() => items(&map.value(row)),
        () => 0,
    };
    own + 8
}
