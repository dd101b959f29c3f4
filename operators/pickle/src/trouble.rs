//! The ways in which a pickle fails.

use std::fmt::Display;

use twoport_core::ReadError;

pub(crate) type Result<T, E = ReadError> = std::result::Result<T, E>;

/// Levels of nesting within a value. Everything that handles one recurses.
const DEEPEST: usize = 30;

#[cold]
pub(crate) fn damaged(why: impl Display) -> ReadError {
    ReadError::file("damaged", format!("this pickle is damaged: {why}"))
}

#[cold]
pub(crate) fn unsupported(what: impl Display) -> ReadError {
    ReadError::file("unsupported", format!("the pickle holds {what}, which cannot be read"))
}

#[cold]
pub(crate) fn too_large(why: impl Into<String>) -> ReadError {
    ReadError::file("too_large", why)
}

/// The depth one level below `depth`.
pub(crate) fn deeper(depth: usize) -> Result<usize> {
    if depth < DEEPEST {
        return Ok(depth + 1);
    }
    let message = format!("a value holds itself, or is nested more than {DEEPEST} levels deep");
    Err(ReadError::file("too_deep", message))
}

/// For what must be there in any pickle that Python wrote.
pub(crate) trait OrDamaged<T> {
    fn or_damaged(self, part: &str) -> Result<T>;
}

impl<T> OrDamaged<T> for Option<T> {
    #[inline]
    fn or_damaged(self, part: &str) -> Result<T> {
        self.ok_or_else(|| damaged(format_args!("{part} is missing or malformed")))
    }
}
