//! The CSV reader's tuples, with a document in place of each row.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use twoport_core::{
    ConfigError, Data, Earlier, Emit, FileInfo, Parsed, ReadError, Reader, ReaderType, Rejected,
    Source, try_read_file,
};
use twoport_csv::{CsvOptions, CsvReader, ShortRows};

use crate::document::{Template, is_element_name};
use crate::{Mapping, MetadataMap, TabularOptions};

/// A batch has about this many bytes of tags, so that it stays in a core's cache.
const BATCH_BYTES: usize = 256 << 10;

/// Reads a table into one XML document a row.
pub struct TabularReader {
    csv: CsvReader,
    mappings: Vec<Mapping>,
    keeps_columns: bool,
}

/// The documents name their file. A file that is renamed or moved half-way keeps its first name, or
/// its records would seem to be others and be sent again.
#[derive(Serialize, Deserialize)]
struct Detected {
    url: String,
    name: String,
    table: Option<Value>,
}

impl TabularReader {
    /// Checks `options`.
    pub fn new(options: TabularOptions) -> Result<Self, ConfigError> {
        let mappings = match options.metadata_map {
            Some(MetadataMap::List(mappings)) => mappings,
            Some(MetadataMap::Table(table)) => {
                table.into_iter().map(|(from, to)| Mapping { from, to }).collect()
            }
            None => Vec::new(),
        };
        for (index, Mapping { from, to }) in mappings.iter().enumerate() {
            let mistake = match () {
                () if !is_element_name(to) => {
                    format!("`{to}` cannot be the name of an XML element")
                }
                () if mappings[..index].iter().any(|other| other.from == *from) => {
                    format!("`{from}` is mapped twice")
                }
                () => continue,
            };
            return Err(ConfigError::new(mistake).within("metadataMap"));
        }
        let usual = CsvOptions::default();
        let csv = CsvOptions {
            separator: options
                .separator
                .map(|separator| if separator == "comma" { ",".into() } else { separator }),
            quote: if options.ignore_quotes { String::new() } else { usual.quote.clone() },
            escape: Some("\\".into()),
            escape_only_punctuation: true,
            header: options.headers_on_first_row,
            infer_types: false,
            short_rows: ShortRows::Pad,
            skip_rows: options.skip_rows,
            file_encoding: options.file_encoding,
            skip_empty_files: options.skip_empty_files,
            chunk_size: options.chunk_size.unwrap_or(usual.chunk_size),
            ..usual
        };
        Ok(Self { csv: CsvReader::new(csv)?, mappings, keeps_columns: options.keep_columns })
    }
}

impl ReaderType for TabularReader {
    const NAME: &str = "tabular";
    const EXTENSIONS: &[&str] = &[];
    type Options = TabularOptions;

    fn schema() -> Value {
        twoport_core::schema_of::<TabularOptions>()
    }

    fn configure(options: TabularOptions, _: &Path) -> Result<Self, ConfigError> {
        Self::new(options)
    }
}

impl Reader for TabularReader {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        let (mut table, file) = (source.clone(), &source.origin().file);
        let earlier = source
            .earlier
            .as_ref()
            .and_then(|earlier| serde_json::from_value::<Detected>(earlier.detected.clone()).ok());
        let name = file.name.rsplit('/').next().unwrap_or_default().to_owned();
        let detected = earlier.unwrap_or_else(|| Detected {
            url: FileInfo::spelt(&file.path),
            name,
            table: None,
        });
        table.earlier = table
            .earlier
            .zip(detected.table.clone())
            .map(|(earlier, detected)| Earlier { detected, ..earlier });

        let mut relay = Relay {
            reader: self,
            first: emit.next_record(),
            emit,
            detected,
            template: None,
            waiting: VecDeque::new(),
            replaced: 0,
        };
        let (report, result) =
            try_read_file(&self.csv, &table, |data, report| relay.take(data, &report.detected));
        relay.release(u64::MAX)?;
        let replaced = relay.replaced;
        emit.blank(report.counts.blank);
        report.details.into_iter().for_each(|(key, value)| emit.detail(&key, value));
        report.messages.into_iter().for_each(|message| {
            if report.skipped { emit.skip_file(message) } else { emit.message(message) }
        });
        if replaced > 0 {
            emit.detail("replacedCharacters", replaced);
            emit.message(format!("{replaced} control characters, which XML cannot hold, were replaced by their pictures"));
        }
        result
    }
}

struct Relay<'a, 'e> {
    reader: &'a TabularReader,
    emit: &'a mut Emit<'e>,
    /// The number of the table's first record in its file.
    first: u64,
    detected: Detected,
    template: Option<Template>,
    /// Invalid rows come before the batch that they lie within, and wait here for their places.
    waiting: VecDeque<Rejected>,
    replaced: u64,
}

impl Relay<'_, '_> {
    fn take(&mut self, data: Data, table: &Option<Value>) -> Result<(), ReadError> {
        if self.template.is_none() || self.detected.table != *table {
            self.detected.table.clone_from(table);
            self.emit.detected(serde_json::to_value(&self.detected).expect("text serialises"));
        }
        match data {
            Data::Invalid(rejected) => {
                self.waiting.push_back(rejected);
                Ok(())
            }
            Data::Parsed(parsed) => self.documents(&parsed),
            Data::End { .. } => Ok(()),
        }
    }

    /// Sends the invalid rows before the record `number`.
    fn release(&mut self, number: u64) -> Result<(), ReadError> {
        while let Some(rejected) = self.waiting.pop_front_if(|rejected| rejected.record < number) {
            if rejected.unfinished {
                self.emit.unfinished();
            }
            self.emit.invalid(rejected.invalid)?;
        }
        Ok(())
    }

    fn documents(&mut self, parsed: &Parsed) -> Result<(), ReadError> {
        let template = match self.template.take() {
            Some(template) => template,
            None => Template::new(
                &parsed.batch,
                &self.detected.url,
                &self.detected.name,
                &self.reader.mappings,
            )?,
        };
        let most = (BATCH_BYTES / template.len()).max(1);
        for first in (0..parsed.len().max(1)).step_by(most) {
            let Parsed { batch, records, unfinished, .. } =
                parsed.slice(first..parsed.len().min(first + most));
            let records = records.values();
            // A batch without rows follows a block that had only invalid ones.
            self.release(records.first().copied().unwrap_or(u64::MAX))?;
            if unfinished {
                self.emit.unfinished();
            }
            let (xml, replaced) = template.fill(&batch, records, self.first);
            self.replaced += replaced;
            let cells = batch
                .schema_ref()
                .fields()
                .iter()
                .zip(batch.columns())
                .filter(|(field, _)| self.reader.keeps_columns && field.name() != "xml");
            let columns = [("xml", Arc::new(xml) as ArrayRef, false)]
                .into_iter()
                .chain(cells.map(|(field, cells)| (field.name().as_str(), cells.clone(), true)));
            let within =
                self.waiting.partition_point(|rejected| Some(&rejected.record) < records.last());
            let invalid = self.waiting.drain(..within).map(|rejected| {
                (records.partition_point(|&record| record < rejected.record), rejected.invalid)
            });
            self.emit.mixed(RecordBatch::try_from_iter_with_nullable(columns)?, invalid)?;
        }
        self.template = Some(template);
        Ok(())
    }
}
