//! The bar of `read`, which follows the bytes that the reader fetches.

use std::io;
use std::sync::Arc;

use indicatif::ProgressBar;
use twoport::{Content, Origin, ReadError, Source};

use crate::console::printable;

pub(super) const TEMPLATE: &str = "{prefix} {wide_bar} {percent:>3}% {msg}";

/// The same file, so that reading it moves `bar`. A reader that passes over it twice fills the bar twice.
pub(super) fn watched(source: Source, bar: &ProgressBar) -> Source {
    if bar.is_hidden() {
        return source;
    }
    bar.set_prefix(printable(&source.origin().file.name));
    bar.set_length(source.len());
    Source::new(Origin::clone(source.origin()), Arc::new(Watched { source, bar: bar.clone() }))
}

struct Watched {
    source: Source,
    bar: ProgressBar,
}

impl Content for Watched {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.bar.set_position(offset + buffer.len() as u64);
        self.source.read_at(buffer, offset).map_err(io::Error::other)
    }

    fn is_near(&self) -> bool {
        self.source.is_near()
    }

    fn check_unchanged(&self) -> Result<(), ReadError> {
        self.source.check_unchanged()
    }
}
