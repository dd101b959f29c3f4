//! Tuples on their way to the printer, encoded side by side.

use std::num::NonZeroUsize;
use std::sync::Arc;

use futures::{Stream, StreamExt};
use tokio::task::{JoinError, spawn_blocking};
use twoport::encode::EncodeError;
use twoport::{Data, DataPort, Origin, Rejected, Tuple};

use crate::print::{Encoded, Style};

/// Each holds a batch and its JSON, and more of them than this would only wait for the output.
const MOST_ENCODERS: usize = 8;
/// Handing a batch of fewer rows to another thread takes longer than encoding it.
const WORTH_A_THREAD: usize = 100;

/// What the report needs of a tuple. Its batch may be large, and is not kept.
#[expect(clippy::large_enum_variant, reason = "only a few exist at a time")]
pub(super) enum Rest {
    Parsed(usize),
    Invalid(Rejected),
    End,
}

type Done = (Arc<Origin>, Result<Encoded, EncodeError>, Rest);

/// In their order.
pub(super) fn encoded(
    tuples: DataPort,
    style: Style,
    threads: NonZeroUsize,
) -> impl Stream<Item = Result<Done, JoinError>> + Unpin {
    let encoders = if style.is_costly() { threads.get().min(MOST_ENCODERS) } else { 1 };
    let start = move |tuple: Tuple| async move {
        match &tuple.data {
            Data::Parsed(parsed) if encoders > 1 && parsed.len() >= WORTH_A_THREAD => {
                spawn_blocking(move || encode(tuple, style)).await
            }
            _ => Ok(encode(tuple, style)),
        }
    };
    tuples.map(start).buffered(if encoders == 1 { 1 } else { 2 * encoders })
}

fn encode(tuple: Tuple, style: Style) -> Done {
    let encoded = style.encode(&tuple);
    let rest = match tuple.data {
        Data::Parsed(parsed) => Rest::Parsed(parsed.len()),
        Data::Invalid(rejected) => Rest::Invalid(rejected),
        Data::End { .. } => Rest::End,
    };
    (tuple.origin, encoded, rest)
}
