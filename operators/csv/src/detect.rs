//! Judging from a file's first rows how well a separator suits it.

use std::cmp::Reverse;

use crate::kinds::Kinds;
use crate::preview::Line;

/// In the order in which they win a tie.
pub(crate) const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];

/// A separator together with a space, if the first line has it so throughout and a quote follows it
/// somewhere. A quote opens a field only at its very start.
pub(crate) fn spaced_before_quotes(sample: &[u8], quote: Option<u8>) -> Option<&'static str> {
    let (first, quote) = (sample.split(|&byte| byte == b'\n').next()?, quote?);
    [", ", "; "].into_iter().find(|spaced| {
        let mark = spaced.as_bytes()[0];
        let mut after = first.split(|&byte| byte == mark).skip(1).peekable();
        after.peek().is_some()
            && after.all(|name| name.starts_with(b" "))
            && memchr::memmem::find(sample, &[mark, b' ', quote]).is_some()
    })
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
