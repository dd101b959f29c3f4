//! Judging from a file's first rows where its table starts, and how well a separator suits it.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::preview::Line;

/// In the order in which they win a tie.
pub(crate) const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];

fn is_number(cell: &str) -> bool {
    let cell = cell.trim_ascii();
    cell.bytes().any(|byte| byte.is_ascii_digit())
        && cell.bytes().all(|byte| byte.is_ascii_digit() || b"+-.,:/ ".contains(&byte))
}

/// How many of `rows`, none of which is blank, are a title above the header.
///
/// Passing over a real header would cost a record, so this is 0 unless the rows at the top are much
/// narrower than the table and the one below them reads like names.
pub(crate) fn title_rows(rows: &[Line]) -> usize {
    let mut widths = HashMap::new();
    for width in rows.iter().map(Line::used).filter(|&width| width > 1) {
        *widths.entry(width).or_insert(0) += 1;
    }
    let Some((width, _)) = widths.into_iter().max_by_key(|&(width, count)| (count, width)) else {
        return 0;
    };
    let is_narrow = |row: &Line| row.used() == 1 || 2 * row.used() <= width;
    let count = rows.iter().take_while(|row| is_narrow(row)).count();
    let ([.., last_title], [header, body @ ..]) = rows.split_at(count) else { return 0 };

    let is_set_apart = last_title.next.offset < header.start.offset;
    let is_one_cell = rows[..count].iter().all(|row| row.used() == 1);
    // A narrow row that is filled up with separators may be a header with unnamed columns.
    let is_title = is_set_apart || is_one_cell || rows[0].used() == rows[0].cells.len();
    let numbers = header.cells.iter().filter(|cell| is_number(cell)).count();
    let reads_like_names = numbers == 0
        || ((is_set_apart || is_one_cell) && !is_number(&header.cells[0]) && numbers > 1);
    let is_table = 2 * body.iter().filter(|row| row.cells.len() > 1).count() > body.len();
    if is_title && reads_like_names && is_table { count } else { 0 }
}

/// Greater is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Score {
    /// A reading in which the first row of data fits the header, and most others do, beats any that
    /// is not so, and any that needs a longer title.
    is_plausible: bool,
    titles: Reverse<usize>,
    fitting_rows: usize,
}

/// How well `body` fits a header of `columns` fields that stands below `titles` rows.
pub(crate) fn score(titles: usize, columns: usize, body: &[Line]) -> Option<Score> {
    let fits =
        |row: &Line| row.fault.is_none() && (row.used()..=row.cells.len() + 1).contains(&columns);
    let is_exact = |row: &Line| fits(row) && row.cells.len() > 1 && row.cells.len() >= columns;
    let fitting_rows = body.iter().filter(|row| is_exact(row)).count();
    let is_split = |row: &Line| fits(row) && row.cells.len() > 1;
    let is_plausible = body.first().is_some_and(is_split)
        && 2 * body.iter().filter(|row| is_split(row)).count() >= body.len();
    (columns > 1).then_some(Score {
        is_plausible,
        titles: Reverse(if is_plausible { titles } else { 0 }),
        fitting_rows,
    })
}
