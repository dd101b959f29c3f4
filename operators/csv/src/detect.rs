//! Judging from a file's first rows where its table starts, and how well a separator suits it.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::kinds::Kinds;
use crate::preview::Line;

/// In the order in which they win a tie.
pub(crate) const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];
/// More title rows than this need a table below them that is at least as long.
const SHORT_TITLE: usize = 4;

/// Numbers, dates and times start with a digit; names and titles hardly ever do.
fn is_value(cell: &str) -> bool {
    cell.trim_ascii_start()
        .trim_start_matches(['+', '-'])
        .starts_with(|first: char| first.is_ascii_digit())
}

/// How many of `rows`, none of which is blank, are a title above the header.
///
/// Passing over a real header would cost a record, so this is 0 unless the rows at the top are much
/// narrower than the table and no table of their own, and the one below them reads like names.
pub(crate) fn title_rows(rows: &[Line]) -> usize {
    let mut widths = HashMap::new();
    for width in rows.iter().map(Line::used).filter(|&width| width > 1) {
        *widths.entry(width).or_insert(0) += 1;
    }
    let Some((width, _)) = widths.into_iter().max_by_key(|&(width, count)| (count, width)) else {
        return 0;
    };
    let count = rows.iter().take_while(|row| row.used() == 1 || 2 * row.used() <= width).count();
    let (titles @ [first, ..], [header, body @ ..]) = rows.split_at(count) else { return 0 };

    let is_set_apart = titles[count - 1].next.offset < header.start.offset;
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

    let has_values_below = |column: usize| {
        2 * body
            .iter()
            .filter(|row| row.cells.get(column).is_some_and(|cell| is_value(cell)))
            .count()
            > body.len()
    };
    let is_name = |cell: &String| !cell.trim_ascii().is_empty() && !is_value(cell);
    let names_values = header
        .cells
        .iter()
        .enumerate()
        .any(|(column, cell)| is_name(cell) && has_values_below(column));
    // Where the table is all text, only the title itself can show what it is.
    let reads_like_title =
        is_set_apart || (first.used() == 1 && first.cells[0].trim_ascii().contains(' '));
    let is_all_names =
        header.cells[..header.used()].iter().all(|cell| is_name(cell) && !cell.starts_with(' '));
    let is_header =
        (names_values && !is_value(&header.cells[0])) || (reads_like_title && is_all_names);
    if is_header { count } else { 0 }
}

/// Greater is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Score {
    /// A reading in which the first row of data fits the header, and most others do, beats any that
    /// is not so, and any that needs a longer title.
    is_plausible: bool,
    titles: Reverse<usize>,
    fitting_rows: usize,
    /// No other separator is left in the cells, except as text and numbers have them.
    is_clean: bool,
}

/// How well `rows` fit a table of `columns` columns, whose body starts at `body` and its header at `titles`.
pub(crate) fn score(rows: &[Line], titles: usize, body: usize, columns: usize) -> Option<Score> {
    let is_clean =
        rows[titles..].iter().take(8).flat_map(|row| &row.cells).all(|cell| !holds_separator(cell));
    let body = &rows[body..];
    let is_split = |row: &&Line| {
        row.fault.is_none()
            && row.cells.len() > 1
            && (row.used()..=row.cells.len() + 1).contains(&columns)
    };
    let fitting_rows =
        body.iter().filter(is_split).filter(|row| row.cells.len() >= columns).count();
    let is_plausible = body.first().filter(is_split).is_some()
        && 2 * body.iter().filter(is_split).count() >= body.len();
    let titles = Reverse(if is_plausible { titles } else { 0 });
    (columns > 1).then_some(Score { is_plausible, titles, fitting_rows, is_clean })
}

/// How many of `rows` are of a known kind and have its fields.
pub(crate) fn score_kinds(rows: &[Line], kinds: &Kinds) -> Score {
    let known = || {
        rows.iter()
            .filter_map(|row| Some((row, kinds.find(row.cells.get(kinds.column)?.as_bytes())?.1)))
    };
    let fitting_rows = known()
        .map(|(row, kind)| {
            1 + usize::from(kind.shape.is_some_and(|shape| shape.columns == row.cells.len()))
        })
        .sum();
    Score { is_plausible: true, titles: Reverse(0), fitting_rows, is_clean: true }
}

/// `Bore, mm` and `12,5` do not; `Serial;Bore` does.
fn holds_separator(cell: &str) -> bool {
    cell.as_bytes().windows(3).any(|three| match *three {
        [_, b',' | b';', b' '] | [b'0'..=b'9', b',', b'0'..=b'9'] => false,
        [_, middle, _] => SEPARATORS.iter().any(|separator| separator.as_bytes() == [middle]),
        _ => false,
    })
}
