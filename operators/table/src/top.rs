//! Judging from a table's first and last rows which of them may not be data.

use std::collections::{HashMap, HashSet};

use twoport_core::Emit;

/// How many rows below the header are enough to judge by.
pub const SAMPLE_ROWS: usize = 100;
/// A title is reported with this many of its characters.
const TITLE_CHARACTERS: usize = 200;

/// One of a table's first rows that are not blank.
#[derive(Debug, Clone, Copy)]
pub struct TopRow<'a> {
    /// Its cells.
    pub cells: &'a [String],
    /// There is a blank row right above it.
    pub follows_gap: bool,
}

impl TopRow<'_> {
    /// The number of cells up to the last that holds something.
    pub fn used(&self) -> usize {
        self.cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1)
    }

    /// Whether a row that is just like this header must be the header again, as in files that were
    /// joined. In a table of text alone, the header may be a record that others are like.
    pub fn is_unlike(&self, records: &[TopRow]) -> bool {
        let named = || (0..self.cells.len()).filter(|&column| is_name(&self.cells[column]));
        named().count() > 1
            && headless_message(self, records).is_none()
            && named().any(|column| has_values(records, column))
    }

    /// Those of `rows` that are not just like this one.
    pub fn others<'b>(&self, rows: &[TopRow<'b>]) -> Vec<TopRow<'b>> {
        rows.iter().filter(|row| row.cells != self.cells).copied().collect()
    }

    /// The row as the metrics show a title.
    pub fn title(&self, separator: &str) -> String {
        self.cells[..self.used()].join(separator).chars().take(TITLE_CHARACTERS).collect()
    }
}

fn is_blank(cell: &str) -> bool {
    cell.trim_ascii().is_empty()
}

fn is_name(cell: &str) -> bool {
    !is_blank(cell) && !is_value(cell)
}

fn has_values(body: &[TopRow], column: usize) -> bool {
    let holds = |row: &&TopRow| row.cells.get(column).is_some_and(|cell| is_value(cell));
    2 * body.iter().filter(holds).count() > body.len()
}

/// More title rows than this need a table below them that is at least as long.
const SHORT_TITLE: usize = 4;

/// Numbers, dates and times start with a digit; names and titles hardly ever do.
fn is_value(cell: &str) -> bool {
    cell.trim_ascii_start().trim_start_matches(['+', '-', '−']).starts_with(char::is_numeric)
}

/// How many of `rows`, none of which is blank, are a title above the header.
///
/// Passing over a real header would cost a record, so this is 0 unless the rows at the top are much
/// narrower than the table and no table of their own, and the one below them reads like names.
pub fn title_rows(rows: &[TopRow]) -> usize {
    let mut widths = HashMap::new();
    for width in rows.iter().map(TopRow::used).filter(|&width| width > 1) {
        *widths.entry(width).or_insert(0) += 1;
    }
    let Some((width, _)) = widths.into_iter().max_by_key(|&(width, count)| (count, width)) else {
        return 0;
    };
    let count = Some(narrow_titles(rows, width))
        .filter(|&count| count > 0)
        .or_else(|| preamble(rows, width))
        .unwrap_or(0);
    count + usize::from(is_above_header(&rows[count..], width))
}

/// Lines such as `Operator;Bob` above a blank row and a wider table, whose header names its values.
fn preamble(rows: &[TopRow], width: usize) -> Option<usize> {
    let count = rows.iter().position(|row| row.used() >= width)?;
    let (lines @ [_, ..], [header, body @ ..]) = rows.split_at(count) else { return None };
    let are_labelled = lines.iter().all(|row| row.used() <= 2 && is_name(&row.cells[0]));
    let names_values = (0..width).any(|column| has_values(body, column));
    (header.follows_gap
        && are_labelled
        && names_values
        && header.cells[..width].iter().all(|cell| is_name(cell)))
    .then_some(count)
}

/// Whether a row is a name and then rising years or ISO dates, as above a table of one column a period.
fn names_periods(row: &TopRow) -> bool {
    let is_period = |cell: &String| {
        let (year, rest) = cell.split_at_checked(4).unwrap_or_default();
        year.parse().is_ok_and(|year: u16| (1900..2100).contains(&year))
            && (rest.is_empty() || rest.starts_with('-'))
    };
    let [first, periods @ ..] = &row.cells[..row.used()] else { return false };
    is_name(first)
        && periods.len() > 1
        && periods.iter().all(is_period)
        && periods.is_sorted_by(|one, next| one < next)
}

/// Whether a row is names and then 1, 2, 3 and so on, as above a table of one column a sample.
fn numbers_columns(row: &TopRow) -> bool {
    let cells = &row.cells[..row.used()];
    let (names, numbers) = cells.split_at(cells.iter().take_while(|cell| is_name(cell)).count());
    !names.is_empty()
        && numbers.len() > 2
        && (1..).zip(numbers).all(|(number, cell)| cell.trim_ascii().parse() == Ok(number))
}

fn narrow_titles(rows: &[TopRow], width: usize) -> usize {
    let count = rows.iter().take_while(|row| row.used() == 1 || 2 * row.used() <= width).count();
    let (titles @ [first, ..], [header, body @ ..]) = rows.split_at(count) else { return 0 };

    let is_set_apart = header.follows_gap;
    let uncommented = titles.iter().filter(|row| !row.cells[0].starts_with('#')).count();
    let has_data = titles[1..]
        .iter()
        .any(|row| row.used() > 1 && row.used() == first.used() && is_value(&row.cells[0]));
    // A narrow row that is filled up with separators may be a header with unnamed columns.
    let may_be_header = !is_set_apart && (2..first.cells.len()).contains(&first.used());
    let is_table =
        2 * body.iter().filter(|row| row.cells.len() > 1).count() > body.len() || body.is_empty();
    if has_data || may_be_header || !is_table || uncommented > SHORT_TITLE.max(body.len()) {
        return 0;
    }

    let names_values = header
        .cells
        .iter()
        .enumerate()
        .any(|(column, cell)| is_name(cell) && has_values(body, column));
    // Where the table is all text, only the title itself can show what it is.
    let reads_like_title =
        is_set_apart || (first.used() == 1 && first.cells[0].trim_ascii().contains(' '));
    let is_all_names =
        header.cells[..header.used()].iter().all(|cell| is_name(cell) && !cell.starts_with(' '));
    let is_header =
        (names_values && !is_value(&header.cells[0])) || (reads_like_title && is_all_names);
    let is_series = names_periods(header)
        || (numbers_columns(header) && (reads_like_title || first.cells.len() == 1));
    if is_header || (first.used() == 1 && is_series) { count } else { 0 }
}

/// Whether the first of `rows` names groups of the columns that the second names, as merged cells
/// leave it, or is a remark that happens to have separators in it.
fn is_above_header(rows: &[TopRow], width: usize) -> bool {
    let [first, header, body @ ..] = rows else { return false };
    let named = first.cells.iter().filter(|cell| !is_blank(cell)).count();
    let is_sparse =
        width > 2 && 2 * named <= width && !first.cells.iter().any(|cell| is_value(cell));
    let is_wider = first.used() > width && body.iter().all(|row| row.cells.len() <= width);
    let distinct: HashSet<_> = header.cells.iter().filter(|cell| is_name(cell)).collect();
    let valued = (0..width).filter(|&column| has_values(body, column)).count();
    (is_wider || is_sparse) && (distinct.len(), header.used()) == (width, width) && valued >= 2
}

/// What to tell people about the `titles` that were passed over.
pub fn title_message(titles: &[String]) -> Option<String> {
    let (first, count) = (titles.first()?, titles.len());
    let rows = if count == 1 { "row above the header was" } else { "rows above the header were" };
    Some(format!(
        "{count} {rows} taken for a title, from {first:?}; if that is wrong, set `header_row_number`, or `skip_rows` and `column_names`"
    ))
}

/// Accounts for the rows that are just like the header.
pub fn report_repeats(left_out: u64, kept: u64, emit: &mut Emit) {
    if left_out > 0 {
        emit.detail("repeatedHeaders", left_out);
        emit.message(format!("rows that repeat the header are no records: {left_out}"));
    }
    if kept > 0 {
        emit.message(format!(
            "records that are just like the header: {kept}; if they are no data, leave them out with a \
             `filter`, and if the header is, set `column_names`"
        ));
    }
}

/// A message if `header` has only numbers or dates, or has one wherever the rows of `body` have them.
pub fn headless_message(header: &TopRow, body: &[TopRow]) -> Option<String> {
    let cells = &header.cells[..header.used()];
    let is_like_body = cells.iter().any(|cell| is_value(cell))
        && !names_periods(header)
        && cells
            .iter()
            .enumerate()
            .all(|(column, cell)| is_blank(cell) || is_value(cell) == has_values(body, column));
    (is_like_body || cells.iter().all(|cell| is_value(cell))).then(|| {
        "the first row was taken for the header, but has numbers or dates as a record would; if it is data, set `column_names`, or `header` to false".into()
    })
}

/// A message if the first row of `body` may be no record: it is much wider than the `header`, or holds
/// no value where the others have numbers or dates.
pub fn first_record_message(header: &TopRow, body: &[TopRow]) -> Option<String> {
    let (first, rest) = body.split_first()?;
    if header.used() == 1 && first.used() > 2 {
        return Some(
            "the header names only its first column; if it is a title, set `header_row_number`"
                .into(),
        );
    }
    let is_unit = |(column, cell): (usize, &String)| is_name(cell) && has_values(rest, column);
    (!first.cells.iter().any(|cell| is_value(cell)) && first.cells.iter().enumerate().any(is_unit)).then(|| {
        "the first record has text where the others have numbers or dates; if it holds units or \
         more of the header, pass over it with `skip_rows` and `column_names`, and if the header is further down, set `header_row_number`".into()
    })
}

/// A message if a table's last row, whose first cell that holds something is `label`, is a sum.
pub fn totals_message(label: &str) -> Option<String> {
    const LABELS: [&str; 11] = [
        "total",
        "totals",
        "grand total",
        "sum",
        "summe",
        "gesamt",
        "totale",
        "totaal",
        "итого",
        "合计",
        "合計",
    ];
    let label = label.trim().trim_end_matches(':');
    LABELS.contains(&label.to_lowercase().as_str()).then(|| {
        format!("the last record begins with {label:?}; if it is a sum and no data, leave it out with `advanced.skipfooter`")
    })
}
