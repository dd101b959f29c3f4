//! One file from start to end: through its framing and its envelope, down to the records.

mod carry;
mod envelope;
mod pieces;
mod records;
mod recover;
mod route;
mod scout;
mod tally;
mod walk;

use arrow_array::RecordBatch;
use serde_json::json;
use twoport_core::framing::{Frames, Framing};
use twoport_core::{Emit, ReadError, Source};

pub(crate) use self::pieces::{Piece, Pieces};
use self::records::Records;
pub(crate) use self::scout::Scout;
use self::walk::Walk;
use crate::plan::Plan;
use crate::reader::Format;

/// For windows that look at a few elements here and there.
const SMALL_STEP: usize = 32 << 10;

pub(crate) fn read(
    format: &Format,
    framing: Framing,
    source: &Source,
    emit: &mut Emit,
) -> Result<(), ReadError> {
    let pieces = Pieces::new(source, framing, &format.fill, format.record_limit)?;
    if framing.frames.is_none() && pieces.frames == Frames::ThreeGpp {
        emit.detected(json!({"framing": "3gpp"}));
    }
    let mut walk = Walk::new(format, source, pieces.body.end, emit);
    let walked = pieces.each(&mut |piece| walk.take(piece));
    // What was read before a file is given up still counts.
    if matches!(walked, Ok(()) | Err(ReadError::File(_))) {
        walk.records.flush()?;
    }
    walked?;
    let Walk { records: Records { emit, tally, count, .. }, envelope, without_records, .. } = walk;
    if count == 0 {
        emit.batch(RecordBatch::new_empty(format.schema.clone()))?;
    }
    if without_records > 0 {
        let path = format.plan.path(Plan::ROOT, format.path.record);
        emit.message(format!("{without_records} of the file's values had no records at `{path}`; see `details.envelopes` in the metrics"));
    }
    envelope.report(emit);
    tally.close(source.len(), emit)
}
