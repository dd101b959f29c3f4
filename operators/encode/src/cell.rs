//! One column's values as plain text.

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::ArrowError;

use crate::text::find;
use crate::value::{Encoder, Values, append, used_bytes};

/// A column's values as the cells of a table: spelled as in JSON, but without the quotes.
pub struct CellText(Encoder);

impl CellText {
    /// Fails for a type that has no JSON form.
    pub fn new(array: &ArrayRef) -> Result<Self, ArrowError> {
        Encoder::new(array).map(Self)
    }

    /// The cell in `row`, empty for null. `scratch` holds it if the column does not.
    pub fn get<'a>(&'a self, row: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8], ArrowError> {
        match &self.0.values {
            _ if self.0.is_null(row) => Ok(&[]),
            Values::Plain(text) | Values::Text(text) => Ok(text.value(row).as_bytes()),
            _ => {
                scratch.clear();
                self.0.write(row, scratch)?;
                Ok(if let [b'"', inner @ .., b'"'] = scratch.as_slice() { inner } else { scratch })
            }
        }
    }

    /// All the cells of `array`, null where it is.
    pub fn column(array: &ArrayRef) -> Result<StringArray, ArrowError> {
        Self::column_with(array, |cell| cell)
    }

    /// The same, where a cell that is not text already is what `trim` leaves of it.
    pub fn column_with(
        array: &ArrayRef,
        trim: impl Fn(&[u8]) -> &[u8],
    ) -> Result<StringArray, ArrowError> {
        if let Some(text) = array.as_string_opt() {
            return Ok(text.clone());
        }
        let (cells, mut scratch, mut text) = (Self::new(array)?, Vec::new(), StringBuilder::new());
        let nulls = array.logical_nulls();
        for row in 0..array.len() {
            match nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                true => text.append_null(),
                false => {
                    text.append_value(String::from_utf8_lossy(trim(cells.get(row, &mut scratch)?)))
                }
            }
        }
        Ok(text.finish())
    }

    /// Whether some cell may have a byte that `is_special`, which is no letter, digit or sign of a number or time.
    pub(crate) fn may_have(&self, is_special: impl Fn(u8) -> bool) -> bool {
        match &self.0.values {
            Values::Plain(text) | Values::Text(text) | Values::Json(text) => {
                find(used_bytes(text), is_special).is_some()
            }
            values => matches!(values, Values::Struct(_) | Values::List(..) | Values::Object(..)),
        }
    }

    /// Appends what [`get`](Self::get) gives.
    #[inline(always)]
    pub(crate) fn append(&self, row: usize, out: &mut Vec<u8>) -> Result<(), ArrowError> {
        match &self.0.values {
            _ if self.0.is_null(row) => {}
            Values::Plain(text) | Values::Text(text) => {
                let start = text.value_offsets()[row] as usize;
                append(&text.value_data()[start..], text.value_length(row) as usize, out)
            }
            _ => {
                let start = out.len();
                self.0.write(row, out)?;
                if out[start] == b'"' {
                    out.pop();
                    out.remove(start);
                }
            }
        }
        Ok(())
    }

    /// Whether the cells are free text, as opposed to numbers, times or JSON.
    pub fn is_text(&self) -> bool {
        self.0.is_text()
    }
}
