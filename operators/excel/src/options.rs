//! The keys of an `excel` parser.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use twoport_core::ConfigError;
use twoport_table::{Advanced, CHUNK_SIZE, DeclaredType, Notation, Texts};
use twoport_unpack::Limit;

/// Reads the sheets of a workbook. Every option may be left out.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExcelOptions {
    /// The sheets to read, in this order, or `*` for all. By default, the first that is neither hidden nor empty.
    pub sheet_names: Texts,
    /// Rows to pass over at the top of each sheet.
    pub skip_rows: Option<u32>,
    /// Which row names the columns, from 0, after `skip_rows`.
    pub header_row_number: Option<u32>,
    /// The names of the columns from A on, for sheets that have no header. Every row is then data.
    pub column_names: Vec<String>,
    /// Types to enforce: a cell that does not fit makes its row invalid.
    pub column_data_types: Vec<DeclaredType>,
    /// Whether the other columns have the types of their cells. If not, they are text.
    pub infer_types: bool,
    /// The decimal mark of numbers that are stored as text.
    pub decimal: Option<String>,
    /// Their thousands mark, or empty for none.
    pub thousands: Option<String>,
    /// How dates that are stored as text are written, for strftime.
    pub date_format: Option<String>,
    /// Whether they have their day first.
    pub dayfirst: Option<bool>,
    /// What stands for null, besides an empty cell.
    pub null_values: Texts,
    /// Whether a file of no bytes, or of empty sheets, is `skipped`.
    pub skip_empty_files: bool,
    /// The most rows in one batch.
    pub chunk_size: NonZeroUsize,
    /// The most bytes that a workbook may unpack to.
    pub max_unpacked_size: Limit,
    /// Keys of pandas's `read_excel`, which override these.
    pub advanced: Advanced,
}

impl Default for ExcelOptions {
    fn default() -> Self {
        Self {
            sheet_names: Texts::default(),
            skip_rows: None,
            header_row_number: None,
            column_names: Vec::new(),
            column_data_types: Vec::new(),
            infer_types: true,
            decimal: None,
            thousands: None,
            date_format: None,
            dayfirst: None,
            null_values: Texts::default(),
            skip_empty_files: false,
            chunk_size: CHUNK_SIZE,
            max_unpacked_size: Limit::default(),
            advanced: Advanced::default(),
        }
    }
}

impl ExcelOptions {
    /// Applies `advanced`, and gives what the options say of the way values are written.
    pub(crate) fn check(&mut self) -> Result<Notation, ConfigError> {
        let Advanced { sep, quotechar, escapechar, comment, encoding, .. } = &self.advanced;
        let for_text = [
            ("sep", sep),
            ("quotechar", quotechar),
            ("escapechar", escapechar),
            ("comment", comment),
            ("encoding", encoding),
        ];
        if let Some((key, _)) = for_text.iter().find(|(_, value)| value.is_some()) {
            return Err(ConfigError::new(format!("`{key}` has no meaning for a workbook"))
                .within("advanced"));
        }
        self.advanced.apply(&mut self.column_data_types, &mut self.infer_types)?;
        let Self { decimal, thousands, date_format, dayfirst, null_values, advanced, .. } = self;
        advanced.notation(decimal, thousands, date_format, *dayfirst, null_values)
    }
}
