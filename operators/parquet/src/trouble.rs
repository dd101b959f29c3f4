//! Errors on their way through the `parquet` crate, which would turn them all into text.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use parquet::errors::ParquetError;
use twoport_core::ReadError;

pub(crate) fn damaged(why: impl Display) -> ReadError {
    ReadError::file("damaged", format!("this Parquet file is damaged: {why}"))
}

/// Keeps the first of our own errors, so that an outage is not taken for damage.
#[derive(Clone, Default)]
pub(crate) struct Trouble(Arc<Mutex<Option<ReadError>>>);

impl Trouble {
    /// What to give the crate in place of `error`.
    pub fn keep(&self, error: ReadError) -> ParquetError {
        let text = error.to_string();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        ParquetError::General(text)
    }

    /// Calls into the crate, which answers some damage with a panic.
    pub fn call<T, E: Display>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, ReadError> {
        let why = match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "its parts do not fit together".to_owned(),
        };
        let own = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        Err(own.unwrap_or_else(|| damaged(why.rsplit("error: ").next().unwrap_or(&why))))
    }
}
