//! Rows of cells, as a reader hands them over.

/// Where one cell's text lies in [`Grid::text`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The bytes `start..end`.
    #[inline]
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    /// The same, for indexing.
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The cell's length in bytes.
    #[inline]
    pub fn len(self) -> usize {
        self.end.wrapping_sub(self.start) as usize
    }

    /// Whether the cell is empty.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// Some rows of a table. Cells are spans of one buffer, with quotes and escapes already removed.
pub trait Grid {
    /// The buffer.
    fn text(&self) -> &str;

    /// Appends one span for each row. Every column has the same number of rows.
    fn column(&self, column: usize, spans: &mut Vec<Span>);
}
