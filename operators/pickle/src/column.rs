//! A column whose values are made a batch at a time.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, StringArray, UInt64Array, make_array, new_empty_array};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use twoport_encode::CellText;

use crate::cells::HEAVIEST_CELL;
use crate::heap::Heap;
use crate::trouble::{OrDamaged, Result, unsupported};

type Make = dyn Fn(&Heap, Range<usize>) -> Result<ArrayRef> + Sync;

pub(crate) struct Column {
    pub len: usize,
    /// Roughly the most bytes that one value takes.
    pub weight: usize,
    /// The rows whose value cannot be read and comes out as null, each with what it is.
    pub unreadable: Vec<(usize, &'static str)>,
    make: Box<Make>,
}

impl Column {
    pub fn new(
        len: usize,
        weight: usize,
        make: impl Fn(&Heap, Range<usize>) -> Result<ArrayRef> + Sync + 'static,
    ) -> Self {
        Self { len, weight, unreadable: Vec::new(), make: Box::new(make) }
    }

    pub fn rows(&self, heap: &Heap, rows: Range<usize>) -> Result<ArrayRef> {
        (self.make)(heap, rows)
    }

    /// All values at once, for a column that is held from now on: labels, or categories.
    pub fn whole(&self, heap: &mut Heap) -> Result<ArrayRef> {
        if let Some((_, what)) = self.unreadable.first() {
            return Err(unsupported(format!("{what} as a label or a category")));
        }
        heap.has_room(self.len.saturating_mul(8))?;
        // In parts, since the heaviest value says too little about the sum of all.
        let (step, mut parts) = ((HEAVIEST_CELL / self.weight.max(8)).max(1), Vec::new());
        for first in (0..self.len.max(1)).step_by(step) {
            let part = self.rows(heap, first..self.len.min(first + step))?;
            heap.charge(2 * part.get_buffer_memory_size())?;
            parts.push(part);
        }
        joined(&parts)
    }

    pub fn map(self, change: impl Fn(ArrayRef) -> Result<ArrayRef> + Sync + 'static) -> Self {
        let make = self.make;
        Self { make: Box::new(move |heap, rows| change(make(heap, rows)?)), ..self }
    }

    pub fn zip(
        self,
        other: Self,
        join: impl Fn(ArrayRef, ArrayRef) -> Result<ArrayRef> + Sync + 'static,
    ) -> Result<Self> {
        let is_whole = self.unreadable.is_empty() && other.unreadable.is_empty();
        (self.len == other.len && is_whole).then_some(()).or_damaged("a part of a column")?;
        Ok(Self::new(self.len, self.weight + other.weight, move |heap, rows| {
            join(self.rows(heap, rows.clone())?, other.rows(heap, rows)?)
        }))
    }

    /// The `categories` that this column has the numbers of. A negative number is null.
    pub fn look_up(self, heap: &mut Heap, categories: &Self) -> Result<Self> {
        let values = categories.whole(heap)?;
        let longest = match values.as_string_opt::<i32>() {
            Some(text) => text.offsets().lengths().max().unwrap_or(0),
            None => categories.weight,
        };
        Ok(Self { weight: longest + 16, ..self }.map(move |codes| {
            let codes = arrow_cast::cast(&codes, &DataType::Int64)?;
            let codes = codes.as_primitive::<Int64Type>();
            let codes: UInt64Array = codes.unary_opt(|code| code.try_into().ok());
            let fit = codes.iter().flatten().all(|code| code < values.len() as u64);
            fit.then_some(()).or_damaged("a category")?;
            Ok(arrow_select::take::take(&values, &codes, None)?)
        }))
    }
}

pub(crate) fn joined(parts: &[ArrayRef]) -> Result<ArrayRef> {
    Ok(match parts {
        [] => new_empty_array(&DataType::Null),
        [only] => only.clone(),
        _ => arrow_select::concat::concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
    })
}

/// Each value as the outputs spell it.
pub(crate) fn spelled(array: &ArrayRef) -> Result<Vec<Option<String>>> {
    let (text, nulls, mut scratch) = (CellText::new(array)?, array.logical_nulls(), Vec::new());
    let spell = |row| {
        let cell = String::from_utf8_lossy(text.get(row, &mut scratch)?).into_owned();
        Ok(nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(cell))
    };
    (0..array.len()).map(spell).collect()
}

pub(crate) fn text_array(cells: impl Iterator<Item = Option<String>>) -> ArrayRef {
    Arc::new(cells.collect::<StringArray>())
}

/// `len` values of a fixed width, from their bytes.
pub(crate) fn fixed_width(
    kind: &DataType,
    len: usize,
    bytes: Buffer,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let data = ArrayData::builder(kind.clone()).len(len).add_buffer(bytes).nulls(nulls);
    Ok(twoport_encode::portable(&make_array(data.build()?))?)
}
