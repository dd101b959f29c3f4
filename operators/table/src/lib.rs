//! What all readers of tables share: column names, type guessing, and cells to Arrow columns.
//!
//! A reader splits its input into a [`Grid`] of cells. A [`Survey`] looks at every grid of the file
//! and settles a [`Table`], which then converts each grid one column at a time.
//!
//! ```
//! use twoport_table::{Grid, Span, Survey};
//!
//! /// One column, a cell a word.
//! struct Words(&'static str);
//!
//! impl Grid for Words {
//!     fn text(&self) -> &str {
//!         self.0
//!     }
//!
//!     fn column(&self, _: usize, spans: &mut Vec<Span>) {
//!         spans.extend([Span::new(0, 2), Span::new(3, 6)]);
//!     }
//! }
//!
//! let grid = Words("17 2.5");
//! let mut survey = Survey::new(vec!["bar".into()], &[], true)?;
//! survey.look_at(&grid);
//! let converted = survey.finish().convert(&grid);
//! assert_eq!(converted.batch.column(0).data_type().to_string(), "Float64");
//! # Ok::<(), twoport_core::Failure>(())
//! ```

mod advanced;
mod column;
mod custom;
mod grid;
mod guess;
mod inquiry;
mod label;
mod names;
mod notation;
mod number;
mod period;
mod question;
mod readings;
mod spelling;
mod survey;
mod table;
mod text;
mod texts;
mod time;
mod top;
mod types;
mod why_text;

pub use advanced::{Advanced, Dtype, UsedColumns};
pub use grid::{Grid, Span};
pub use label::{labelled, labelled_schema};
pub use names::{MOST_COLUMNS, column_names, position};
pub use notation::Notation;
pub use period::Frequency;
pub use spelling::Spelling;
pub use survey::Survey;
pub use table::{CHUNK_SIZE, Columns, Converted, Misfit, Table};
pub use texts::Texts;
pub use time::push_pair;
pub use top::{
    SAMPLE_ROWS, TopRow, first_record_message, headless_message, report_repeats, title_message,
    title_rows, totals_message,
};
pub use types::{ColumnType, DataType, DeclaredType};
pub use why_text::WhyText;
