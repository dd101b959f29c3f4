//! One file from start to end: its head, a survey of its types where needed, and its rows.

use std::path::Path;

use twoport_charset::Charset;
use twoport_core::{ConfigError, Emit, Mistakes, ReadError, Reader, ReaderType, Source};
use twoport_table::{Notation, Survey, Table, column_names, title_message};

use crate::body::Body;
use crate::dialect::Dialect;
use crate::encoding::{self, Text};
use crate::head::{Detected, Head};
use crate::kinds::Kinds;
use crate::splitter::Shape;
use crate::{CsvOptions, ShortRows, lines, notices};

/// Reads delimited text into typed batches.
pub struct CsvReader {
    options: CsvOptions,
    dialect: Dialect,
    notation: Notation,
    charset: Option<Charset>,
    kinds: Option<Kinds>,
}

/// What an earlier pass detected, and whether its types may widen.
type Earlier = (Detected, bool);

impl CsvReader {
    /// Checks `options`.
    pub fn new(options: CsvOptions) -> Result<Self, ConfigError> {
        let mut options = options.overridden()?;
        let mut mistakes = Mistakes::default();
        let named = options.file_encoding.as_deref().map(Charset::by_name).transpose();
        let charset = mistakes.note(named.map_err(|error| error.within("file_encoding"))).flatten();
        let parts = mistakes.note(Dialect::new(&options)).zip(mistakes.note(options.notation()));
        let (dialect, notation) = mistakes.or(parts)?;
        let kinds = Kinds::new(&options, &dialect)?;
        if let Some(kinds) = &kinds {
            options.column_names = Some(kinds.names.clone());
            options.column_data_types.clone_from(&kinds.declared);
        }
        let reader = Self { options, dialect, notation, charset, kinds };
        if let Some(names) = &reader.options.column_names {
            let mistake = |message| ConfigError::new(message).within("column_names");
            if names.is_empty() {
                return Err(mistake("must name at least one column".into()));
            }
            reader
                .survey(names, Notation::default())
                .map_err(|error| mistake(error.to_string()))?;
        }
        Ok(reader)
    }

    /// Each line is then one field.
    pub(crate) fn without_separator(self) -> Self {
        Self { dialect: self.dialect.without_separator(), ..self }
    }

    fn survey(&self, header: &[String], notation: Notation) -> Result<Survey, ReadError> {
        let (options, names) = (&self.options, column_names(header)?);
        let place = |number| (number < header.len()).then_some(number);
        let used =
            options.advanced.usecols.as_ref().map(|used| used.among(&names, place)).transpose()?;
        let mut survey = Survey::new(names, &options.column_data_types, options.infer_types)?
            .with_notation(notation);
        used.iter().for_each(|used| survey.keep_only(used));
        survey.drop_if_empty(named(header));
        Ok(survey)
    }

    fn text(&self, source: &Source, earlier: Option<&Detected>) -> Result<Text, ReadError> {
        let before = earlier.and_then(|earlier| Charset::by_name(&earlier.encoding).ok());
        // Where UTF-8 was no guess, rows that are not UTF-8 may have been sent as invalid.
        let was_utf8 = before.filter(|&before| {
            before == Charset::UTF_8 && earlier.is_some_and(|earlier| !earlier.encoding_is_guessed)
        });
        let guessed = before.filter(|_| earlier.is_some_and(|earlier| earlier.encoding_is_guessed));
        let mut text = Text::new(source, self.charset.or(was_utf8), guessed)?;
        // DOS programs end a file with Ctrl-Z.
        let (mut last, len) = ([0; 2], text.source.len());
        text.source.read_at(&mut last, len.saturating_sub(2))?;
        if last == *b"\n\x1a" {
            text.source = text.source.prefix(len - 1);
        }
        let advanced = &self.options.advanced;
        if advanced.skipfooter > 0 || advanced.nrows.is_some() {
            text.settle(0)?;
            let end = lines::start_of_last(&text.source, advanced.skipfooter)?;
            text.source = text.source.prefix(end.max(text.start.offset));
        }
        Ok(text)
    }

    fn body<'a>(&'a self, text: &Text, head: &'a Head) -> Body<'a> {
        let (fewest, is_terminated) = match (&self.kinds, self.options.short_rows) {
            (Some(kinds), _) => (kinds.fewest(), false),
            (None, ShortRows::Pad) => (1, false),
            (None, ShortRows::Invalid) => (named(&head.names), head.first_row_is_full),
        };
        let shape = Shape {
            columns: head.names.len(),
            fewest,
            is_terminated,
            drops_header: head.may_repeat,
            doubts_escapes: head.doubts_escapes,
        };
        Body {
            source: text.source.clone(),
            from: head.data,
            head,
            shape,
            kinds: self.kinds.as_ref(),
        }
    }

    /// `None` if the file has no rows at all.
    fn table(
        &self,
        text: &mut Text,
        earlier: Option<&Earlier>,
    ) -> Result<Option<(Head, Table)>, ReadError> {
        let options = &self.options;
        // It starts again, once at most, if the file turns out not to be UTF-8.
        loop {
            let detected = earlier.map(|(detected, _)| detected);
            let head = Head::find(text, options, &self.dialect, self.kinds.as_ref(), detected);
            let is_within_sample =
                matches!(&head, Ok(Some(head)) if head.data.offset <= encoding::SAMPLE);
            if !is_within_sample && text.settle(0)? {
                continue;
            }
            let Some(head) = head? else { return Ok(None) };
            if let Some(count) = options.advanced.nrows {
                text.source = text.source.prefix(self.body(text, &head).end_of(count)?);
            }

            let notation = self.notation.separated_by(&head.dialect.separator, head.is_spaced);
            let mut survey = self.survey(&head.names, notation)?;
            if let Some((detected, may_widen)) = earlier
                && detected.columns.types.len() == head.names.len()
            {
                survey.start_from(&detected.columns, *may_widen);
            }
            if let Some(table) = self.body(text, &head).survey(survey, text)? {
                return Ok(Some((head, table)));
            }
        }
    }
}

/// Unnamed columns at the end of the header may be no more than trailing separators.
fn named(header: &[String]) -> usize {
    header.iter().rposition(|name| !name.trim().is_empty()).map_or(1, |last| last + 1)
}

impl ReaderType for CsvReader {
    const NAME: &str = "csv";
    const EXTENSIONS: &[&str] = &["csv", "tsv", "tab", "psv", "txt"];
    type Options = CsvOptions;

    fn schema() -> serde_json::Value {
        twoport_core::schema_of::<CsvOptions>()
    }

    fn configure(options: CsvOptions, _: &Path) -> Result<Self, ConfigError> {
        Self::new(options)
    }
}

impl Reader for CsvReader {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        let earlier: Option<Earlier> = source.earlier.as_ref().and_then(|earlier| {
            Some((serde_json::from_value(earlier.detected.clone()).ok()?, earlier.may_widen))
        });
        let mut text = self.text(source, earlier.as_ref().map(|(detected, _)| detected))?;
        let Some((head, table)) = self.table(&mut text, earlier.as_ref())? else {
            return emit.empty_file(self.options.skip_empty_files);
        };

        let totals = if self.kinds.is_some() || head.dialect.separator.is_empty() {
            None
        } else {
            notices::totals(&text.source, &head)?
        };
        let messages =
            title_message(&head.titles).into_iter().chain(head.units.clone()).chain(totals);
        messages.chain(table.messages().iter().cloned()).for_each(|message| emit.message(message));
        let report = |text: &Text, emit: &mut Emit| {
            notices::guessed_encoding(text).into_iter().for_each(|message| emit.message(message));
            let detected = Detected::new(text, &head, &table);
            emit.detected(
                serde_json::to_value(detected).expect("strings and unit variants serialise"),
            );
        };
        emit.most_rows(self.options.chunk_size);
        self.body(&text, &head).emit(&table, &mut text, emit, report)
    }
}
