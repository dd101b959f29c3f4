//! What readers of binary records share: where records begin and end, a buffer to read them in,
//! and an account of every byte.

mod account;
mod length;
mod options;
mod window;

pub use account::ByteCounts;
pub use length::{ByteOrder, LengthField};
pub use options::{Frames, Framing, check_record_limit};
pub use window::Window;
