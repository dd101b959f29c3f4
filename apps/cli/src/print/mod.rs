//! Records on standard output.

mod table;

use std::fs::File;
use std::io::{BufWriter, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::os::fd::AsFd;

use arrow_array::RecordBatch;
use twoport::encode::{self, EncodeError, Format, Lines, Prepared, Provenance, TableWriter};
use twoport::{Data, Tuple};

pub(crate) use self::table::{Pages, new_table};
use crate::args::ReadFormat;
use crate::exit::before_start;

/// The part of printing that any thread can do.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub format: ReadFormat,
    pub source: bool,
}

pub(crate) enum Encoded {
    Nothing,
    Json(Lines),
    Batch(Prepared),
}

impl ReadFormat {
    fn file(self) -> Option<Format> {
        match self {
            Self::Csv => Some(Format::Csv),
            Self::Arrow => Some(Format::Arrow),
            Self::Parquet => Some(Format::Parquet),
            Self::Table | Self::Jsonl | Self::None => None,
        }
    }

    pub fn prepare(self, batch: RecordBatch) -> Result<Encoded, EncodeError> {
        Prepared::new(batch, self.file()).map(Encoded::Batch)
    }
}

impl Style {
    pub fn is_costly(self) -> bool {
        matches!(self.format, ReadFormat::Jsonl | ReadFormat::Csv)
    }

    pub fn encode(self, tuple: &Tuple) -> Result<Encoded, EncodeError> {
        let Data::Parsed(parsed) = &tuple.data else { return Ok(Encoded::Nothing) };
        let provenance = self.source.then(|| Provenance::new(&tuple.origin));
        Ok(match (self.format, provenance) {
            (ReadFormat::None, _) => Encoded::Nothing,
            (ReadFormat::Jsonl, _) => Encoded::Json(encode::records(parsed, provenance)?),
            (_, Some(provenance)) => self.format.prepare(provenance.attach(parsed)?)?,
            (_, None) => self.format.prepare(parsed.batch.clone())?,
        })
    }
}

type Out = BufWriter<File>;

/// The part that keeps the order.
pub(crate) struct Printer {
    format: Option<Format>,
    out: Out,
    pages: Pages,
    threads: NonZeroUsize,
    /// Begun at the first batch, which has the schema.
    file: Option<TableWriter<Out>>,
}

/// Rust's own handle searches all that it is given for line breaks.
fn stdout() -> std::io::Result<Out> {
    Ok(BufWriter::with_capacity(64 << 10, std::io::stdout().as_fd().try_clone_to_owned()?.into()))
}

impl Printer {
    pub fn new(format: ReadFormat, threads: NonZeroUsize) -> anyhow::Result<Self> {
        if matches!(format, ReadFormat::Arrow | ReadFormat::Parquet)
            && std::io::stdout().is_terminal()
        {
            return Err(before_start("this format is binary; send it to a file with `>`").into());
        }
        Ok(Self {
            format: format.file(),
            out: stdout()?,
            pages: Pages::default(),
            file: None,
            threads,
        })
    }

    pub fn print(&mut self, encoded: Encoded) -> anyhow::Result<()> {
        match (encoded, self.format) {
            (Encoded::Nothing, _) => {}
            (Encoded::Json(lines), _) => self.out.write_all(lines.as_bytes())?,
            (Encoded::Batch(Prepared::Batch(batch)), None) => {
                self.pages.add(&batch, &mut self.out)?
            }
            (Encoded::Batch(Prepared::Csv(..)), None) => unreachable!("CSV is a file's format"),
            (Encoded::Batch(prepared), Some(format)) => {
                let schema = prepared.schema();
                let file = match self.file.take() {
                    Some(file) => file,
                    None => {
                        TableWriter::new(format, schema.clone(), stdout()?)?.threads(self.threads)
                    }
                };
                let file = self.file.insert(file);
                if !file.takes(schema) {
                    anyhow::bail!(
                        "its columns or their types differ from those of an earlier file, sheet or member, and this format holds one \
                         table; read it by itself, declare the types, use --format jsonl, or let `twoport run` write a file for each"
                    );
                }
                file.write_prepared(&prepared)?;
            }
        }
        Ok(())
    }

    /// Shows what is held back, so that what is said about a file comes below its rows.
    pub fn end_file(&mut self) -> anyhow::Result<()> {
        if self.pages.print(&mut self.out)? {
            self.out.flush()?;
        }
        Ok(())
    }

    /// Shows all that it has been given, as far as the format allows.
    pub fn flush(&mut self) -> anyhow::Result<()> {
        self.pages.print(&mut self.out)?;
        self.file.iter_mut().try_for_each(TableWriter::flush)?;
        Ok(self.out.flush()?)
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        if let Some(file) = self.file {
            file.finish()?.flush()?;
        }
        Ok(self.out.flush()?)
    }
}
