//! One file from start to end: its head, a survey of its types where needed, and its rows.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use twoport_core::{ConfigError, Emit, ReadError, Reader, ReaderType, Source};
use twoport_table::{DeclaredType, Survey, column_names};

use crate::body::Body;
use crate::dialect::Dialect;
use crate::encoding::{self, Text};
use crate::head::{Detected, Head};
use crate::kinds::Kinds;
use crate::splitter::Shape;
use crate::{CsvOptions, ShortRows, notices};

/// Reads delimited text into typed batches.
pub struct CsvReader {
    options: CsvOptions,
    dialect: Dialect,
    encoding: &'static Encoding,
    kinds: Option<Kinds>,
}

impl CsvReader {
    /// Checks `options`.
    pub fn new(mut options: CsvOptions) -> Result<Self, ConfigError> {
        let dialect = Dialect::new(&options)?;
        let kinds = Kinds::new(&options, &dialect)?;
        if let Some(kinds) = &kinds {
            options.column_names = Some(kinds.names.clone());
            options.column_data_types.clone_from(&kinds.declared);
        }
        DeclaredType::check(&options.column_data_types)
            .map_err(|error| error.within("column_data_types"))?;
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
        Ok(Self { options, dialect, encoding, kinds })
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
            self.kinds.as_ref(),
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
        let earlier = earlier.filter(|(detected, _)| detected.types.len() == head.names.len());
        if let Some((detected, may_widen)) = &earlier {
            survey.start_from(&detected.types, *may_widen);
        }
        let pads = options.short_rows == ShortRows::Pad;
        let (fewest, is_terminated) =
            if pads { (1, false) } else { (named, head.first_row_is_full) };
        let kinds = self.kinds.as_ref();
        let fewest = kinds.map_or(fewest, Kinds::fewest);
        let shape = Shape { columns: head.names.len(), fewest, is_terminated };
        let body = Body { source: text.source.clone(), head: &head, shape, kinds };
        let mut survey = body.survey(survey)?;
        // Semicolons are what spreadsheets write where the comma is the decimal mark.
        let doubted = survey.doubt_points(head.dialect.separator == ";");
        let table = survey.finish();

        let earlier_types = earlier.as_ref().map_or(&[][..], |(detected, _)| &detected.types);
        let messages = notices::titles(&head.titles)
            .into_iter()
            .chain(doubted.iter().map(|name| notices::doubted_point(name)));
        messages
            .chain(notices::widened(&head.names, earlier_types, table.types()))
            .for_each(|message| emit.message(message));
        let detected = Detected {
            encoding: text.encoding_name().to_owned(),
            separator: head.dialect.separator.clone(),
            titles: head.titles.clone(),
            types: table.types().to_vec(),
        };
        emit.detected(serde_json::to_value(detected).expect("strings and unit variants serialise"));
        body.emit(&table, &mut text, emit)
    }
}
