//! The passes over the rows below the header: for their types, and to emit them.

use std::ops::ControlFlow;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use twoport_core::{Emit, Invalid, ReadError, Source};
use twoport_table::{Survey, Table, report_repeats};

use crate::block::{Bad, Block};
use crate::encoding::Text;
use crate::fault::Fault;
use crate::head::Head;
use crate::kinds::Kinds;
use crate::lines::Position;
use crate::parallel::each_block;
use crate::splitter::{Shape, Splitter};
use crate::{lines, notices};

/// A block, its index and its batch together fit a core's second-level cache.
const BLOCK_SIZE: usize = 256 << 10;
/// Whole lines take so little work that handing their batches on would be much of it.
const BLOCK_OF_LINES: usize = 512 << 10;
/// A wide table gets larger blocks, since each column of a batch has a fixed cost.
const BLOCK_BYTES_A_COLUMN: usize = 1 << 10;
const LARGEST_BLOCK: usize = 2 << 20;
/// A block's batch has no more cells than this, even where short rows are padded.
const MOST_CELLS: usize = 2 << 20;
/// A block has about this many rows at most, since each may become an invalid tuple.
const MOST_ROWS: usize = 16 << 10;

pub(crate) struct Body<'a> {
    pub source: Source,
    pub from: Position,
    pub head: &'a Head,
    pub shape: Shape,
    pub kinds: Option<&'a Kinds>,
}

/// One block, ready to be emitted. Its lines count from 0.
struct Converted {
    has_non_text: bool,
    batch: RecordBatch,
    /// Each with the number of the batch's rows before it, and its offset in the decoded text.
    invalid: Vec<(usize, Invalid)>,
    blank: u64,
    like_header: u64,
    /// The kind of each row that is not emitted.
    not_emitted: Vec<usize>,
    unfinished: bool,
    /// The line of a record that may be several rows.
    suspect: Option<u64>,
}

impl Body<'_> {
    fn splitter(&self) -> Splitter<'_> {
        let Shape { columns, fewest, .. } = self.shape;
        let least =
            if self.head.dialect.separator.is_empty() { BLOCK_OF_LINES } else { BLOCK_SIZE };
        let size = (columns * BLOCK_BYTES_A_COLUMN).clamp(least, LARGEST_BLOCK);
        // A row of `fewest` fields takes at least one byte more than that.
        let size =
            size.min(MOST_CELLS / columns * (fewest + 1)).min(MOST_ROWS * self.head.row_bytes);
        Splitter::new(&self.source, &self.head.dialect, Some(self.shape), self.from, size)
            .with_kinds(self.kinds)
            .with_header(&self.head.line)
    }

    /// The offset at which the first `count` records end.
    pub fn end_of(&self, mut count: u64) -> Result<u64, ReadError> {
        let (mut splitter, mut block) = (self.splitter(), Block::new());
        while splitter.next(&mut block)? {
            let bad =
                block.bad.iter().filter(|bad| !bad.fault.is_wanted()).map(|bad| bad.bytes.start);
            let mut starts: Vec<_> =
                block.rows.iter().map(|row| row.start as usize).chain(bad).collect();
            starts.sort_unstable();
            match starts.get(count as usize) {
                Some(&start) => return Ok(block.offset + start as u64),
                None => count -= starts.len() as u64,
            }
        }
        Ok(self.source.len())
    }

    /// `None` if `text` has turned out to have another encoding.
    pub fn survey(&self, survey: Survey, text: &mut Text) -> Result<Option<Table>, ReadError> {
        let mut is_other = false;
        let settled = survey.settle(|survey| {
            let mut own = survey.clone();
            let look = move |block: &mut Block| {
                // A record that is held back must not decide a type: it may be cut anywhere.
                if !(block.unfinished && self.source.growing) {
                    block.with_cells(&self.source, &self.head.dialect, |cells| {
                        match self.kinds {
                            Some(kinds) => own.look_at(&kinds.union(cells)),
                            None => own.look_at(cells),
                        }
                    })?;
                }
                Ok((own.clone(), block.has_non_text))
            };
            each_block(
                self.splitter(),
                self.source.threads.get(),
                look,
                |(seen, has_non_text), _| {
                    is_other = has_non_text && text.settle(0)?;
                    survey.merge(&seen);
                    match is_other {
                        true => Err(ReadError::Stopped),
                        false if survey.is_open() => Ok(ControlFlow::Continue(())),
                        false => Ok(ControlFlow::Break(())),
                    }
                },
            )
        });
        if is_other { Ok(None) } else { settled.map(Some) }
    }

    /// Calls `report` before the first record, and again if `text` turns out to have another encoding.
    pub fn emit(
        mut self,
        table: &Table,
        text: &mut Text,
        emit: &mut Emit,
        report: impl Fn(&Text, &mut Emit),
    ) -> Result<(), ReadError> {
        let schema = self.kinds.map_or(table.schema().clone(), |_| Kinds::schema(table.schema()));
        let (mut not_emitted, mut has_warned) = (vec![0; self.kinds.map_or(0, Kinds::len)], false);
        let mut like_header = 0;
        loop {
            report(text, emit);
            if self.from.offset == self.source.len() {
                return emit.batch(RecordBatch::new_empty(schema));
            }
            let (encoding, mut again_from) = (text.charset.name(), None);
            let convert = |block: &mut Block| self.convert(block, table, &schema, encoding);
            each_block(
                self.splitter(),
                self.source.threads.get(),
                convert,
                |mut converted, start| {
                    if converted.has_non_text && text.settle(start.offset)? {
                        again_from = Some(start);
                        return Ok(ControlFlow::Break(()));
                    }
                    for (_, invalid) in &mut converted.invalid {
                        invalid.line = invalid.line.map(|line| start.line + line);
                        invalid.offset =
                            invalid.offset.map(|offset| text.offset_in_file(offset)).transpose()?;
                    }
                    if converted.unfinished {
                        emit.unfinished();
                    }
                    if let Some(line) = converted.suspect.filter(|_| !has_warned) {
                        emit.message(notices::rows_within_quotes(start.line + line));
                        has_warned = true;
                    }
                    if let Some(kinds) = self.kinds {
                        converted.not_emitted.iter().for_each(|&kind| not_emitted[kind] += 1);
                        emit.detail("notEmitted", kinds.not_emitted(&not_emitted));
                    }
                    like_header += converted.like_header;
                    emit.blank(converted.blank);
                    emit.mixed(converted.batch, converted.invalid)?;
                    Ok(ControlFlow::Continue(()))
                },
            )?;
            let Some(from) = again_from else {
                let left_out = if self.shape.drops_header { like_header } else { 0 };
                report_repeats(left_out, like_header - left_out, emit);
                return Ok(());
            };
            (self.source, self.from) = (text.source.clone(), from);
        }
    }

    fn convert(
        &self,
        block: &mut Block,
        table: &Table,
        schema: &SchemaRef,
        encoding: &str,
    ) -> Result<Converted, ReadError> {
        let suspect = self.suspect(block);
        let converted =
            block.with_cells(&self.source, &self.head.dialect, |cells| match self.kinds {
                Some(kinds) => {
                    let union = kinds.union(cells);
                    union.label(table.convert(&union), schema)
                }
                None => table.convert(cells),
            })?;
        let left_out = block.bad.extract_if(.., |bad| bad.fault.is_wanted());
        let not_emitted = left_out
            .filter_map(|bad| match bad.fault {
                Fault::NotEmitted(kind) => Some(kind),
                _ => None,
            })
            .collect();
        let mut invalid = Vec::new();
        if !(block.bad.is_empty() && converted.misfits.is_empty()) {
            block.restore(&self.source)?;
            let Block { text, offset, index, rows, bad, .. } = block;
            let misfit = |misfit: twoport_table::Misfit| {
                let (row, punctuation) = (rows[misfit.row], self.head.dialect.punctuation());
                let field = match self.kinds {
                    Some(kinds) => kinds.field_of(
                        row.cell(punctuation, text, &index.ends, kinds.column),
                        misfit.index,
                    ),
                    None => Some(misfit.index),
                };
                let cell = field.map(|field| row.field(punctuation, &index.ends, field));
                let cell =
                    cell.map(|cell| [cell.start, cell.end].map(|at| (at - row.start) as usize));
                Bad { bytes: row.bytes(&index.ends), fault: Fault::Type(misfit, cell) }
            };
            bad.extend(converted.misfits.into_iter().map(misfit));
            bad.sort_by_key(|bad| bad.bytes.start);

            let (mut line, mut counted, mut misfits) = (0, 0, 0);
            for Bad { bytes, fault } in bad.drain(..) {
                line +=
                    lines::count(&text[std::mem::replace(&mut counted, bytes.start)..bytes.start]);
                let rows_before =
                    rows.partition_point(|row| (row.start as usize) < bytes.start) - misfits;
                misfits += usize::from(matches!(fault, Fault::Type(..)));
                let offset = *offset + bytes.start as u64;
                invalid.push((
                    rows_before,
                    fault.invalid(&text[bytes], encoding).at_line(line).at_offset(offset),
                ));
            }
        }
        Ok(Converted {
            has_non_text: block.has_non_text,
            batch: converted.batch,
            invalid,
            blank: block.blank,
            like_header: block.like_header,
            not_emitted,
            unfinished: block.unfinished,
            suspect,
        })
    }

    /// A quote that was left open and an inch mark further down in the same column make one
    /// well-formed record of all the rows between them. All that gives it away is that each of its
    /// lines has a row's separators.
    fn suspect(&self, block: &Block) -> Option<u64> {
        let Block { text, rows, index, .. } = block;
        let separator = self.head.dialect.separator.as_bytes();
        let is_whole_row = |line: &[u8]| {
            memchr::memmem::find_iter(line, separator).count() + 1 == self.shape.columns
        };
        let is_suspect = |record: &[u8]| {
            let lines =
                || record.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
            lines::count(record) > 1 && lines().all(is_whole_row)
        };
        if !index.quoted || self.shape.columns == 1 || self.kinds.is_some() {
            return None;
        }
        // Only those that are well over twice as long as the others are worth a look.
        let is_long = |bytes: &std::ops::Range<usize>| {
            2 * bytes.len() * (rows.len() - 1) >= 5 * (text.len() - bytes.len()) || rows.len() < 8
        };
        let found = rows
            .iter()
            .map(|row| row.bytes(&index.ends))
            .filter(is_long)
            .find(|bytes| is_suspect(&text[bytes.clone()]))?;
        Some(lines::count(&text[..found.start]))
    }
}
