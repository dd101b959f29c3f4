//! The top of a file: its separator, what to pass over, the columns' names and where the data starts.

use serde::{Deserialize, Serialize};
use twoport_core::{ReadError, Source};
use twoport_table::{
    Columns, SAMPLE_ROWS, Table, first_record_message, headless_message, title_rows,
};

use crate::detect::{self, SEPARATORS};
use crate::dialect::Dialect;
use crate::encoding::Text;
use crate::kinds::Kinds;
use crate::lines::{self, Position};
use crate::preview::{Line, Preview, top_rows};
use crate::{CsvOptions, ShortRows};

/// Detection looks at fewer rows than usual if they pass this.
const SAMPLE_BYTES: usize = 32 << 10;

/// What goes into the metrics tuple, and comes back when a file is resumed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Detected {
    pub encoding: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub encoding_is_guessed: bool,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub separator: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub space_after_separator: bool,
    /// The rows above the header that were taken for a title, each cut to a readable length.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub titles: Vec<String>,
    /// Rows that repeat the header are left out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub header_may_repeat: bool,
    /// Short rows that have an escaped separator are invalid.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub doubts_escapes: bool,
    #[serde(flatten)]
    pub columns: Columns,
}

impl Detected {
    pub fn new(text: &Text, head: &Head, table: &Table) -> Self {
        Self {
            encoding: text.charset.name().to_owned(),
            encoding_is_guessed: text.is_guessed,
            separator: head.dialect.separator.clone(),
            space_after_separator: head.is_spaced,
            titles: head.titles.clone(),
            header_may_repeat: head.may_repeat,
            doubts_escapes: head.doubts_escapes,
            columns: table.columns().clone(),
        }
    }
}

pub(crate) struct Head {
    pub dialect: Dialect,
    pub titles: Vec<String>,
    pub names: Vec<String>,
    /// The header's text, and whether a row that has the same is left out.
    pub line: Vec<u8>,
    pub may_repeat: bool,
    /// See [`Detected::doubts_escapes`].
    pub doubts_escapes: bool,
    pub data: Position,
    /// The first row of data has as many fields as the header.
    pub first_row_is_full: bool,
    /// The mean length of the first rows.
    pub row_bytes: usize,
    /// A space follows each separator, and is no part of the cell.
    pub is_spaced: bool,
    /// See [`first_record_message`] and [`headless_message`].
    pub units: Option<String>,
}

/// The top of the file as one separator would have it.
struct Reading {
    dialect: Dialect,
    /// From the title or header on, without blank rows.
    rows: Vec<Line>,
    titles: usize,
}

impl Head {
    /// `None` if the file has no rows at all. The `earlier` separator and titles hold as long as they
    /// give the same table: a file may have been saved anew with others, or have had no table yet.
    pub fn find(
        text: &Text,
        options: &CsvOptions,
        dialect: &Dialect,
        kinds: Option<&Kinds>,
        earlier: Option<&Detected>,
    ) -> Result<Option<Self>, ReadError> {
        let mut head = Self::like(text, options, dialect, kinds, earlier)?;
        if let Some((head, earlier)) = head.as_mut().zip(earlier) {
            (head.may_repeat, head.doubts_escapes) =
                (earlier.header_may_repeat, earlier.doubts_escapes);
        }
        Ok(head)
    }

    fn like(
        text: &Text,
        options: &CsvOptions,
        dialect: &Dialect,
        kinds: Option<&Kinds>,
        earlier: Option<&Detected>,
    ) -> Result<Option<Self>, ReadError> {
        // Which kinds the rows are of says enough about the separator.
        if let Some(earlier) =
            earlier.filter(|earlier| earlier.columns.types.len() > 1 && kinds.is_none())
            && let Ok(Some(head)) = Self::read(text, options, dialect, kinds, Some(earlier))
            && head.names.len() == earlier.columns.types.len()
            && head.titles == earlier.titles
        {
            return Ok(Some(head));
        }
        Self::read(text, options, dialect, kinds, None)
    }

    fn read(
        text: &Text,
        options: &CsvOptions,
        dialect: &Dialect,
        kinds: Option<&Kinds>,
        earlier: Option<&Detected>,
    ) -> Result<Option<Self>, ReadError> {
        let source = &text.source;
        let (mut from, _) = lines::skip(source, text.start, options.skip_rows.unwrap_or(0))?;
        let mut sample = vec![0; (source.len() - from.offset).min(SAMPLE_BYTES as u64) as usize];
        source.read_at(&mut sample, from.offset)?;

        let announced = announced_separator(&sample).filter(|&announced| {
            let is_other = options.separator.as_deref().is_some_and(|given| given != announced);
            !dialect.separator.is_empty() && (options.header || !is_other)
        });
        if announced.is_some() {
            (from, _) = lines::skip(source, from, 1)?;
        }
        let known = options
            .separator
            .as_deref()
            .or(earlier.map(|earlier| earlier.separator.as_str()))
            .or(announced);
        let occurs =
            |separator: &&str| *separator == "," || sample.contains(&separator.as_bytes()[0]);
        let candidates = || {
            let spaced = detect::spaced_before_quotes(&sample, dialect.quote)
                .filter(|_| options.infer_types);
            spaced.into_iter().chain(SEPARATORS.into_iter().filter(occurs)).collect()
        };
        let separators = known.map_or_else(candidates, |known| vec![known]);

        let dialects = match dialect.separator.is_empty() {
            true => vec![dialect.clone()],
            false => separators.iter().flat_map(|each| dialect.with_separator(each)).collect(),
        };

        let mut best: Option<Reading> = None;
        for dialect in dialects {
            let reading = Reading::new(source, from, dialect, options, earlier)?;
            if best
                .as_ref()
                .is_none_or(|best| reading.score(options, kinds) > best.score(options, kinds))
            {
                best = Some(reading);
            }
        }
        let unusable = || {
            ReadError::file(
                "header",
                "the `sep=` line names a character that cannot be a separator",
            )
        };
        let Reading { dialect, mut rows, titles } = best.ok_or_else(unusable)?;
        if rows.len() <= titles {
            return no_header(text, options, &dialect);
        }
        let row_bytes = (rows[rows.len() - 1].next.offset - rows[titles].start.offset) as usize
            / (rows.len() - titles);
        // Unlike a name, one record's cell may begin with a space by chance.
        let has_header = options.header && options.column_names.is_none();
        let telling = if has_header { &rows[titles..=titles] } else { &rows[..] };
        let has_spaces = |row: &Line| {
            row.cells.len() > 1 && row.cells[1..].iter().all(|cell| cell.starts_with(' '))
        };
        let is_spaced = earlier.map_or_else(
            || options.infer_types && telling.iter().all(has_spaces),
            |earlier| earlier.space_after_separator,
        );
        if let Some(names) = &options.column_names {
            return Ok(Some(Self { row_bytes, is_spaced, ..Self::named(dialect, names, from) }));
        }

        if !options.header {
            // Rows that may be short say nothing against a longer one.
            let telling = if options.short_rows == ShortRows::Pad { rows.len() } else { 1 };
            let widest = rows
                .iter()
                .filter(|row| row.fault.is_none())
                .take(telling)
                .map(|row| row.cells.len())
                .max();
            let width = earlier.map(|earlier| earlier.columns.types.len()).or(widest).unwrap_or(1);
            let names: Vec<_> = (0..width).map(|index| format!("column{index}")).collect();
            return Ok(Some(Self { row_bytes, is_spaced, ..Self::named(dialect, &names, from) }));
        }

        let first_row_is_full =
            rows.get(titles + 1).is_some_and(|row| row.cells.len() == rows[titles].cells.len());
        let top = top_rows(&rows);
        let (header, records) = (top[titles], top[titles].others(&top[titles + 1..]));
        let may_repeat = header.is_unlike(&records);
        let units = headless_message(&header, &top[titles + 1..])
            .or_else(|| first_record_message(&header, &records));
        let shown = top[..titles].iter().map(|row| row.title(&dialect.separator)).collect();
        let Line { start, next, cells, fault } = rows.swap_remove(titles);
        if let Some(fault) = fault {
            let why = fault.invalid(&[], text.charset.name()).message;
            return Err(ReadError::file(
                "header",
                format!("the header, on line {}, cannot be read: {why}", start.line),
            ));
        }
        let mut line = vec![0; (next.offset - start.offset) as usize];
        source.read_at(&mut line, start.offset)?;
        line.truncate(
            line.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1),
        );
        Ok(Some(Self {
            line,
            may_repeat,
            doubts_escapes: dialect.escape.is_some(),
            titles: shown,
            is_spaced,
            units,
            dialect,
            names: cells,
            data: next,
            first_row_is_full,
            row_bytes,
        }))
    }

    fn named(dialect: Dialect, names: &[String], data: Position) -> Self {
        Self {
            doubts_escapes: dialect.escape.is_some(),
            dialect,
            titles: Vec::new(),
            names: names.to_vec(),
            line: Vec::new(),
            may_repeat: false,
            data,
            first_row_is_full: false,
            row_bytes: 1,
            is_spaced: false,
            units: None,
        }
    }
}

/// A file that has rows, all of which the options pass over, is not empty.
fn no_header(
    text: &Text,
    options: &CsvOptions,
    dialect: &Dialect,
) -> Result<Option<Head>, ReadError> {
    let is_row =
        |line: &Result<Line, ReadError>| line.as_ref().map_or(true, |line| line.used() > 0);
    let first_row = Preview::new(&text.source, dialect, text.start).find(is_row).transpose()?;
    match (first_row, &options.column_names) {
        (None, _) => Ok(None),
        (Some(_), Some(names)) => {
            let data = Position { offset: text.source.len(), ..text.start };
            Ok(Some(Head::named(dialect.clone(), names, data)))
        }
        (Some(_), None) => Err(ReadError::file(
            "header",
            "the file ends before its header; see `skip_rows` and `header_row_number`",
        )),
    }
}

/// Excel's `sep=;` line.
fn announced_separator(sample: &[u8]) -> Option<&str> {
    let line = str::from_utf8(&sample[..lines::end(sample, 0)?]).ok()?;
    let (key, separator) = line.trim_matches('"').split_once('=')?;
    (key.eq_ignore_ascii_case("sep") && separator.chars().count() == 1).then_some(separator)
}

impl Reading {
    fn new(
        source: &Source,
        from: Position,
        dialect: Dialect,
        options: &CsvOptions,
        earlier: Option<&Detected>,
    ) -> Result<Self, ReadError> {
        let mut above = options
            .header_row_number
            .filter(|_| options.header && options.column_names.is_none())
            .unwrap_or(0);
        let mut rows: Vec<Line> = Vec::new();
        for line in Preview::new(source, &dialect, from) {
            let line = line?;
            if above > 0 {
                above -= usize::from(line.used() > 0 || line.cells.len() > 1);
            } else if line.used() > 0 {
                let seen = line.next.offset - rows.first().unwrap_or(&line).start.offset;
                rows.push(line);
                if rows.len() > SAMPLE_ROWS || (seen > SAMPLE_BYTES as u64 && rows.len() > 4) {
                    break;
                }
            }
        }
        let is_placed = options.skip_rows.is_some()
            || options.header_row_number.is_some()
            || options.column_names.is_some()
            || !options.header;
        let titles = match earlier {
            _ if is_placed => 0,
            Some(earlier) => earlier.titles.len(),
            None => title_rows(&top_rows(&rows)),
        };
        Ok(Self { dialect, rows, titles })
    }

    fn score(&self, options: &CsvOptions, kinds: Option<&Kinds>) -> Option<detect::Score> {
        if let Some(kinds) = kinds {
            return Some(detect::score_kinds(&self.rows, kinds));
        }
        match &options.column_names {
            Some(names) => detect::score(&self.rows, 0, 0, names.len()),
            None => {
                let header = self.rows.get(self.titles).filter(|header| header.fault.is_none())?;
                let data = self.titles + usize::from(options.header);
                detect::score(&self.rows, self.titles, data, header.cells.len())
            }
        }
    }
}
