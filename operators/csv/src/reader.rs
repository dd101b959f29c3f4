//! One file from start to end: its head, a survey of its types where needed, and its rows.

use std::ops::ControlFlow;
use std::path::Path;

use arrow_array::RecordBatch;
use encoding_rs::{Encoding, UTF_8};
use twoport_core::{ConfigError, Emit, Invalid, ReadError, Reader, ReaderType, Source};
use twoport_table::{Survey, Table, column_names};

use crate::block::{Bad, Block};
use crate::dialect::Dialect;
use crate::encoding::{self, Text};
use crate::fault::Fault;
use crate::head::{Detected, Head};
use crate::parallel::each_block;
use crate::splitter::{Shape, Splitter};
use crate::{CsvOptions, ShortRows, lines};

/// A block, its index and its batch together fit a core's second-level cache.
const BLOCK_SIZE: usize = 256 << 10;
/// A wide table gets larger blocks, since each column of a batch has a fixed cost.
const BLOCK_BYTES_A_COLUMN: usize = 1 << 10;
const LARGEST_BLOCK: usize = 2 << 20;
/// A block's batch has no more cells than this, even where short rows are padded.
const MOST_CELLS: usize = 2 << 20;

/// Reads delimited text into typed batches.
pub struct CsvReader {
    options: CsvOptions,
    dialect: Dialect,
    encoding: &'static Encoding,
}

impl CsvReader {
    /// Checks `options`.
    pub fn new(options: CsvOptions) -> Result<Self, ConfigError> {
        let dialect = Dialect::new(&options)?;
        let named = options.file_encoding.as_deref().map(encoding::by_name).transpose();
        let encoding = named.map_err(|error| error.within("file_encoding"))?.unwrap_or(UTF_8);
        if let Some(names) = &options.column_names {
            if names.is_empty() {
                return Err(
                    ConfigError::new("must name at least one column").within("column_names")
                );
            }
            let survey = column_names(names)
                .and_then(|names| Survey::new(names, &options.column_data_types, false));
            survey.map_err(|failure| ConfigError::new(failure.message).within("column_names"))?;
        }
        Ok(Self { options, dialect, encoding })
    }
}

impl ReaderType for CsvReader {
    const NAME: &str = "csv";
    const EXTENSIONS: &[&str] = &["csv", "tsv", "tab", "psv", "txt"];
    type Options = CsvOptions;

    fn configure(options: CsvOptions, _: &Path) -> Result<Self, ConfigError> {
        Self::new(options)
    }
}

impl Reader for CsvReader {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        let options = &self.options;
        let earlier = source.earlier.as_ref().and_then(|earlier| {
            Some((
                serde_json::from_value::<Detected>(earlier.detected.clone()).ok()?,
                earlier.may_widen,
            ))
        });
        let mut text = Text::new(source, self.encoding)?;
        let Some(head) = Head::find(
            &text,
            options,
            &self.dialect,
            earlier.as_ref().map(|(detected, _)| detected),
        )?
        else {
            if !options.skip_empty_files {
                return Err(ReadError::file(
                    "empty",
                    "the file is empty; `skip_empty_files` passes over such files",
                ));
            }
            emit.skip_file("the file is empty");
            return Ok(());
        };

        // Unnamed columns at the end of the header may be no more than trailing separators.
        let named =
            head.names.iter().rposition(|name| !name.trim().is_empty()).map_or(1, |last| last + 1);
        let mut survey = Survey::new(
            column_names(&head.names)?,
            &options.column_data_types,
            options.infer_types,
        )?;
        survey.drop_if_empty(named);
        if let Some((detected, may_widen)) = &earlier {
            survey.start_from(&detected.types, *may_widen);
        }
        let fewest = if options.short_rows == ShortRows::Pad { 1 } else { named };
        let body = Body {
            source: text.source.clone(),
            head: &head,
            shape: Shape { columns: head.names.len(), fewest },
        };
        let mut survey = body.survey(survey)?;
        if head.dialect.separator != "," {
            // Semicolons are what spreadsheets write where the comma is the decimal mark.
            for name in survey.doubt_points(head.dialect.separator == ";") {
                emit.message(format!("column `{name}` stays text: a point as in 1.200 could be a decimal or a thousands mark; if it is decimal, declare the column a float in `column_data_types`"));
            }
        }
        let table = survey.finish();

        let detected = Detected {
            encoding: text.encoding_name().to_owned(),
            separator: head.dialect.separator.clone(),
            titles: head.titles.clone(),
            types: table.types().to_vec(),
        };
        if let Some(first) = head.titles.first() {
            let count = head.titles.len();
            emit.message(format!("{count} row(s) above the header were taken for a title, from {first:?}; `header_row_number` overrides this"));
        }
        emit.detected(serde_json::to_value(detected).expect("strings and unit variants serialise"));
        body.emit(&table, &mut text, emit)
    }
}

/// The rows below the header.
struct Body<'a> {
    source: Source,
    head: &'a Head,
    shape: Shape,
}

/// One block, ready to be emitted.
struct Converted {
    batch: RecordBatch,
    /// Each with the number of the batch's rows before it, and its offset in the decoded text.
    invalid: Vec<(usize, Invalid)>,
    blank: u64,
    unfinished: bool,
}

impl Body<'_> {
    fn splitter(&self) -> Splitter<'_> {
        let Shape { columns, fewest } = self.shape;
        let size = (columns * BLOCK_BYTES_A_COLUMN).clamp(BLOCK_SIZE, LARGEST_BLOCK);
        // A row of `fewest` fields takes at least one byte more than that.
        let size = size.min(MOST_CELLS / columns * (fewest + 1));
        Splitter::new(&self.source, &self.head.dialect, Some(self.shape), self.head.data, size)
    }

    fn survey(&self, mut survey: Survey) -> Result<Survey, ReadError> {
        if survey.is_open() {
            let mut own = survey.clone();
            let look = move |block: &mut Block| {
                // A record that is held back must not decide a type: it may be cut anywhere.
                if !(block.unfinished && self.source.growing) {
                    block
                        .with_cells(&self.source, &self.head.dialect, |cells| own.look_at(cells))?;
                }
                Ok(own.clone())
            };
            each_block(self.splitter(), self.source.threads.get(), look, |seen| {
                survey.merge(&seen);
                Ok(if survey.is_open() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            })?;
        }
        Ok(survey)
    }

    fn emit(&self, table: &Table, text: &mut Text, emit: &mut Emit) -> Result<(), ReadError> {
        if self.head.data.offset == self.source.len() {
            return emit.batch(RecordBatch::new_empty(table.schema().clone()));
        }
        let encoding = text.encoding_name();
        let convert = |block: &mut Block| self.convert(block, table, encoding);
        each_block(self.splitter(), self.source.threads.get(), convert, |mut converted| {
            for (_, invalid) in &mut converted.invalid {
                invalid.offset =
                    invalid.offset.map(|offset| text.offset_in_file(offset)).transpose()?;
            }
            if converted.unfinished {
                emit.unfinished();
            }
            emit.blank(converted.blank);
            emit.mixed(converted.batch, converted.invalid)?;
            Ok(ControlFlow::Continue(()))
        })
    }

    fn convert(
        &self,
        block: &mut Block,
        table: &Table,
        encoding: &str,
    ) -> Result<Converted, ReadError> {
        let converted =
            block.with_cells(&self.source, &self.head.dialect, |cells| table.convert(cells))?;
        let mut invalid = Vec::new();
        if !(block.bad.is_empty() && converted.misfits.is_empty()) {
            block.restore(&self.source)?;
            let Block { text, start, index, rows, bad, .. } = block;
            let misfit = |misfit: twoport_table::Misfit| Bad {
                bytes: rows[misfit.row].bytes(&index.ends),
                fault: Fault::Type(misfit),
            };
            bad.extend(converted.misfits.into_iter().map(misfit));
            bad.sort_by_key(|bad| bad.bytes.start);

            let (mut line, mut counted, mut misfits) = (start.line, 0, 0);
            for Bad { bytes, fault } in bad.drain(..) {
                line +=
                    lines::count(&text[std::mem::replace(&mut counted, bytes.start)..bytes.start]);
                let rows_before =
                    rows.partition_point(|row| (row.start as usize) < bytes.start) - misfits;
                misfits += usize::from(matches!(fault, Fault::Type(_)));
                let offset = start.offset + bytes.start as u64;
                invalid.push((
                    rows_before,
                    fault.invalid(&text[bytes], encoding).at_line(line).at_offset(offset),
                ));
            }
        }
        Ok(Converted {
            batch: converted.batch,
            invalid,
            blank: block.blank,
            unfinished: block.unfinished,
        })
    }
}
