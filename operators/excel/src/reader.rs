//! One workbook from start to end. Nothing is emitted until all the chosen sheets have been read.

use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use twoport_core::{ConfigError, Emit, Failure, ReadError, Reader, ReaderType, Source, Watch};
use twoport_table::{
    ColumnType, Columns, DataType, Notation, Survey, Table, column_names, position, report_repeats,
    title_message,
};

use crate::body::{Body, SHEET};
use crate::head::Head;
use crate::ods::Ods;
use crate::package::Format;
use crate::quick::Quick;
use crate::spool::Writer;
use crate::value::{ERROR, TEXT, UNCALCULATED, column_type};
use crate::workbook::{ALL_SHEETS, Cells, Workbook, chosen};
use crate::{ExcelOptions, xls, xlsb};

/// Reads the sheets of a workbook into typed batches.
pub struct ExcelReader {
    options: ExcelOptions,
    notation: Notation,
}

/// What goes into the metrics tuple, and comes back when a file is resumed.
#[derive(Serialize, Deserialize)]
struct Detected {
    format: String,
    sheets: Vec<DetectedSheet>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct DetectedSheet {
    name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    titles: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    header_may_repeat: bool,
    #[serde(flatten)]
    columns: Columns,
}

impl Detected {
    fn earlier(source: &Source) -> Option<Self> {
        serde_json::from_value(source.earlier.as_ref()?.detected.clone()).ok()
    }

    fn sheet(&self, name: &str) -> Option<&DetectedSheet> {
        self.sheets.iter().find(|sheet| sheet.name == name)
    }
}

/// A workbook's chosen sheets, in a temporary file.
struct Spooled {
    format: Format,
    spool: Source,
    sheets: Vec<(String, Range<u64>)>,
    /// The workbook's other sheets, unless the options have chosen.
    unread: Vec<String>,
}

impl ExcelReader {
    /// Checks `options`.
    pub fn new(mut options: ExcelOptions) -> Result<Self, ConfigError> {
        let notation = options.check()?;
        if !options.column_names.is_empty() {
            column_names(&options.column_names)
                .and_then(|names| Survey::new(names, &options.column_data_types, false))
                .map_err(|failure| ConfigError::new(failure.message).within("column_names"))?;
        }
        Ok(Self { options, notation })
    }

    /// By the options alone, so that a parser's records have one shape whatever a workbook holds.
    fn reads_several(&self) -> bool {
        let names = &self.options.sheet_names.0;
        names.len() > 1 || names.iter().any(|name| name == ALL_SHEETS)
    }

    fn spool(&self, source: &Source, watch: &Watch) -> Result<Spooled, ReadError> {
        let limit = self.options.max_unpacked_size;
        let format = Format::of(source, watch, limit)?;
        format.verify(source, watch)?;
        let awaits_calculation = format.awaits_calculation(source, watch)?;
        let file = match format {
            Format::Ods => return self.spool_from(Ods::open(source, watch)?, format, source),
            Format::Xlsb => xlsb::without_names(source, watch)?,
            Format::Xls => {
                Source::from_bytes("", xls::checked(watch.cursor(source), source.len(), limit)?)
            }
            Format::Xlsx => match Quick::open(watch.cursor(source), awaits_calculation)
                .and_then(|quick| self.spool_from(quick, format, source))
            {
                Err(ReadError::File(_)) => watch.check().map(|()| source.clone())?,
                other => return other,
            },
        };
        self.spool_from(
            Workbook::open(format, watch.cursor(&file), awaits_calculation)?,
            format,
            source,
        )
    }

    fn spool_from(
        &self,
        mut workbook: impl Cells,
        format: Format,
        source: &Source,
    ) -> Result<Spooled, ReadError> {
        let limit = self.options.max_unpacked_size;
        let (names, mut sheets) = (workbook.sheet_names(), Vec::new());
        let wanted = &self.options.sheet_names.0;
        let mut chosen = chosen(&names, wanted)?;
        if wanted.is_empty() {
            // A hidden sheet mostly holds lists for the one that people see. One that was begun goes on.
            let (hidden, earlier) = (workbook.hidden_sheets(), Detected::earlier(source));
            let is_begun =
                |name| earlier.as_ref().is_some_and(|earlier| earlier.sheet(name).is_some());
            chosen.sort_by_key(|name| hidden.contains(*name) && !is_begun(name));
        }
        let spool = source.rewritten(|out| {
            let mut writer = Writer::new(out, limit, source.len(), workbook.counts_from_1904());
            for &name in &chosen {
                let written = workbook.each_cell(name, |place, value| writer.cell(place, value));
                let bytes = written.and_then(|()| writer.end_sheet());
                let bytes = bytes.map_err(|error| within(name, error))?;
                let is_enough = wanted.is_empty() && !bytes.is_empty();
                sheets.push((name.clone(), bytes));
                if is_enough {
                    break;
                }
            }
            Ok(())
        })?;
        let unread = chosen[sheets.len()..].iter().map(|&name| name.clone()).collect();
        Ok(Spooled { format, spool, sheets, unread })
    }

    fn names(&self, head: &Head, body: &Body) -> Result<Vec<String>, Failure> {
        let name =
            |column: &u16| match head.names.binary_search_by_key(column, |(column, _)| *column) {
                Ok(at) => head.names[at].1.clone(),
                Err(_) => format!("Unnamed: {column}"),
            };
        // Put first, the label makes a column of its name `_sheet.1`.
        let taken = usize::from(self.reads_several());
        let header: Vec<_> = body.columns.iter().map(name).collect();
        match header.iter().any(|name| name.trim() == SHEET) {
            true => {
                Ok(column_names(&[&[SHEET.to_owned()][..taken], &header].concat())?
                    .split_off(taken))
            }
            false => column_names(&header),
        }
    }

    /// `earlier` is what an earlier pass settled, and whether its types may widen.
    fn table(
        &self,
        body: &mut Body,
        names: &[String],
        earlier: Option<(&Columns, bool)>,
    ) -> Result<Table, ReadError> {
        let options = &self.options;
        let mut declared = Vec::new();
        for each in &options.column_data_types {
            let Ok(index) = position(names, &each.column_name, "column_data_types") else {
                continue;
            };
            if matches!(each.data_type, DataType::Decimal | DataType::Integer) {
                body.exact.push(body.columns[index]);
            }
            let is_number =
                matches!(each.data_type, DataType::Decimal | DataType::Integer | DataType::Float);
            if is_number && body.stored[index] & TEXT != 0 && self.notation.has_decimal_comma() {
                body.with_commas.push(body.columns[index]);
            }
            declared.push(each.clone());
        }
        let mut survey = Survey::new(names.to_vec(), &declared, options.infer_types)?
            .with_notation(self.notation.clone());
        if let Some(used) = &options.advanced.usecols {
            survey.keep_only(&used.among(names, |number| {
                body.columns.binary_search(&number.try_into().ok()?).ok()
            })?);
        }
        if let Some((columns, may_widen)) =
            earlier.filter(|(columns, _)| columns.types.len() == names.len())
        {
            survey.start_from(columns, may_widen);
        }
        for (index, &stored) in body.stored.iter().enumerate() {
            // Options about spelling say that some text is meant as numbers or dates.
            let is_spelt = (stored == TEXT && self.notation.is_given())
                || body.with_commas.contains(&body.columns[index]);
            if !is_spelt {
                survey.stored_as(index, column_type(stored), stored != TEXT);
            }
        }
        body.survey(survey)
    }

    /// A message if there are columns that are text only because their cells were typed in as text.
    fn stored_as_text(
        &self,
        body: &Body,
        names: &[String],
        table: &Table,
    ) -> Result<Option<String>, ReadError> {
        let declared = self.options.column_data_types.iter();
        let declared: Vec<_> =
            declared.filter_map(|each| position(names, &each.column_name, "").ok()).collect();
        let is_text = |&index: &usize| {
            table.types()[index] == ColumnType::String
                && body.stored[index] & TEXT != 0
                && !declared.contains(&index)
        };
        let mut survey = Survey::new(names.to_vec(), &[], self.options.infer_types)?
            .with_notation(self.notation.clone());
        survey.keep_only(&(0..names.len()).filter(is_text).collect::<Vec<_>>());
        let guessed = body.survey(survey)?;
        let typed = names
            .iter()
            .zip(guessed.types())
            .filter(|(_, kind)| !matches!(kind, ColumnType::String | ColumnType::Empty));
        let typed: Vec<_> = typed.map(|(name, _)| name).take(20).collect();
        Ok((!typed.is_empty()).then(|| {
format!("{typed:?} stay text, since they have numbers or dates that are stored as text; `column_data_types` converts them")
}))
    }

    /// A declared column may be missing from some sheets, but not from all.
    fn check_declared(&self, names: &[String]) -> Result<(), Failure> {
        let mut declared = self.options.column_data_types.iter().filter(|_| !names.is_empty());
        declared
            .try_for_each(|each| position(names, &each.column_name, "column_data_types").map(drop))
    }
}

impl ReaderType for ExcelReader {
    const NAME: &str = "excel";
    const EXTENSIONS: &[&str] = &["xlsx", "xlsm", "xlsb", "xls", "ods"];
    const UNPACKS: bool = false;
    type Options = ExcelOptions;

    fn schema() -> serde_json::Value {
        twoport_core::schema_of::<ExcelOptions>()
    }

    fn configure(options: ExcelOptions, _: &Path) -> Result<Self, ConfigError> {
        Self::new(options)
    }
}

impl Reader for ExcelReader {
    fn read(&self, source: &Source, emit: &mut Emit) -> Result<(), ReadError> {
        let options = &self.options;
        if source.is_empty() {
            return emit.empty_file(options.skip_empty_files);
        }
        let watch = Watch::default();
        let spooled = self.spool(source, &watch);
        let Spooled { format, spool, sheets, unread } = watch.check().and(spooled)?;
        if let Some((read, _)) = sheets.last().filter(|_| !unread.is_empty()) {
            let shown = &unread[..unread.len().min(20)];
            emit.message(format!(
                "only the sheet `{read}` was read; `sheet_names` can name the others: {shown:?}"
            ));
        }
        let earlier = Detected::earlier(source);
        let may_widen = source.earlier.as_ref().is_some_and(|earlier| earlier.may_widen);

        let mut detected = Detected { format: format.name().into(), sheets: Vec::new() };
        let (mut tables, mut all_names) = (Vec::new(), Vec::new());
        for (name, bytes) in &sheets {
            if bytes.is_empty() {
                emit.message(format!("sheet `{name}` is empty"));
                continue;
            }
            let earlier = earlier.as_ref().and_then(|earlier| earlier.sheet(name));
            let mut settle = || {
                let mut head = Head::find(&spool, bytes, options)?;
                head.may_repeat =
                    earlier.map_or(head.may_repeat, |earlier| earlier.header_may_repeat);
                let mut body =
                    Body::new(&spool, bytes.clone(), name, &head, options, &self.notation)?;
                let names = self.names(&head, &body)?;
                let earlier = earlier.map(|earlier| (&earlier.columns, may_widen));
                let table = self.table(&mut body, &names, earlier)?;
                let as_text = self.stored_as_text(&body, &names, &table)?;
                all_names.extend(names);
                Ok((head, body, table, as_text))
            };
            let (head, body, table, as_text) = settle().map_err(|error| within(name, error))?;
            messages(&head, &body, &table)
                .chain(as_text)
                .for_each(|message| emit.message(format!("sheet `{name}`: {message}")));
            detected.sheets.push(DetectedSheet {
                name: name.clone(),
                titles: head.titles,
                header_may_repeat: head.may_repeat,
                columns: table.columns().clone(),
            });
            tables.push((body, table));
        }
        self.check_declared(&all_names)?;
        if tables.is_empty() && options.skip_empty_files {
            return emit.empty_file(true);
        }

        for (key, stored) in [("errorCells", ERROR), ("uncalculatedCells", UNCALCULATED)] {
            let counts = tables.iter().filter_map(|(body, _)| body.lacking.get(&stored));
            emit.detail(key, counts.map(|(count, _)| count).sum::<u64>());
        }
        emit.detected(serde_json::to_value(detected).expect("strings and unit variants serialise"));
        emit.most_rows(options.chunk_size);
        let (mut left_out, mut kept) = (0, 0);
        for (body, table) in &tables {
            let repeats = body.emit(table, self.reads_several(), emit)?;
            *(if body.drops_header { &mut left_out } else { &mut kept }) += repeats;
        }
        report_repeats(left_out, kept, emit);
        Ok(())
    }
}

fn messages<'a>(
    head: &Head,
    body: &'a Body,
    table: &'a Table,
) -> impl Iterator<Item = String> + use<'a> {
    let lacking = body.lacking.iter().map(|(&stored, (count, first))| match stored {
        ERROR => format!("cells with an error such as #DIV/0! are null: {count}, from {first}"),
        _ => format!(
            "formulas that were saved without a value are null: {count}, from {first}; open the workbook in a spreadsheet and save it"
        ),
    });
    let of_rows = title_message(&head.titles)
        .into_iter()
        .chain(head.units.clone())
        .chain(body.totals.clone());
    of_rows.chain(lacking).chain(table.messages().iter().cloned())
}

fn within(sheet: &str, error: ReadError) -> ReadError {
    error.within(format_args!("sheet `{sheet}`"))
}
