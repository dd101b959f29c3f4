//! What the metrics tuple tells people about a file that was read.

use twoport_table::ColumnType;

pub(crate) fn titles(titles: &[String]) -> Option<String> {
    let (first, count) = (titles.first()?, titles.len());
    let rows = if count == 1 { "row above the header was" } else { "rows above the header were" };
    Some(format!(
        "{count} {rows} taken for a title, from {first:?}; if that is wrong, set `header_row_number`, or `skip_rows` and `column_names`"
    ))
}

pub(crate) fn doubted_point(column: &str) -> String {
    format!(
        "column `{column}` stays text: a point as in 1.200 could be a decimal or a thousands mark; \
         if it is decimal, declare the column a float in `column_data_types`"
    )
}

pub(crate) fn widened<'a>(
    names: &'a [String],
    earlier: &'a [ColumnType],
    now: &'a [ColumnType],
) -> impl Iterator<Item = String> + 'a {
    let changed = names
        .iter()
        .zip(earlier.iter().zip(now))
        .filter(|(_, (was, is))| was != is && **was != ColumnType::Empty);
    changed.map(|(name, (was, is))| {
        format!("column `{}` widened from {was:?} to {is:?} for the new records", name.trim())
    })
}

pub(crate) fn rows_within_quotes(line: u64) -> String {
    format!(
        "the record on line {line} has a quoted field whose lines all look like rows; if a quote was left \
         open there, close it, or set `quote` to \"\" for a file that does not use quoting"
    )
}
