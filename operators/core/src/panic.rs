//! A reader, or a library within it, that breaks on one file.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::ReadError;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Runs a reader's `work` on one file. A panic in it fails that file.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T, ReadError>) -> Result<T, ReadError> {
    DEPTH.set(DEPTH.get() + 1);
    let result = catch_unwind(AssertUnwindSafe(work));
    DEPTH.set(DEPTH.get() - 1);
    result.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
        Err(ReadError::file(
            "panic",
            format!("the reader broke on this file, which may be damaged: {text}"),
        ))
    })
}

/// Whether a panic on this thread would only fail a file. A panic hook can then keep quiet.
#[doc(hidden)]
pub fn is_panic_caught() -> bool {
    DEPTH.get() > 0
}
