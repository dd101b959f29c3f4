//! What readers of binary records share to build columns: they note where each value lies, as a
//! [`Cell`], and convert a column's cells in one loop.

mod cells;
pub mod digits;
mod offsets;
mod runs;

pub use cells::{Cell, Cells, Contents, Input};
pub use offsets::text;
pub use runs::Runs;

use self::offsets::Offsets;
