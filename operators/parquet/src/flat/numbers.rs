//! Values of `N` bytes, which Arrow holds as Parquet does.

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::MutableBuffer;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use bytes::Buf;
use parquet::errors::Result;

use super::{Rows, Values};

const CACHE_LINE: usize = 64;

pub(super) fn take<const N: usize>(
    rows: &mut Rows,
    count: usize,
    kind: &DataType,
    dictionary: &[u8],
) -> Result<ArrayRef> {
    // The dictionary comes back into the cache much sooner if it is read in order than by leaps.
    if dictionary.len() / CACHE_LINE < count {
        std::hint::black_box(dictionary.iter().step_by(CACHE_LINE).fold(0, |all, byte| all ^ byte));
    }
    let mut buffer = MutableBuffer::from_len_zeroed(count * N);
    let mut nulls = rows.fill(buffer.as_chunks_mut().0, [0; N], |values, out| match values {
        Values::Indices(runs) => runs.look_up(dictionary.as_chunks().0, out),
        Values::Plain(bytes) => bytes.try_copy_to_slice(out.as_flattened_mut()).ok(),
    })?;
    let data = ArrayData::builder(kind.clone()).len(nulls.len()).add_buffer(buffer.into());
    Ok(make_array(data.nulls(nulls.finish()).build()?))
}
