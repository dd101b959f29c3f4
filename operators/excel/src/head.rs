//! The top of a sheet: what to pass over, the columns' names and where the data starts.

use std::collections::BTreeSet;
use std::ops::Range;

use twoport_core::{ReadError, Source};
use twoport_table::{SAMPLE_ROWS, TopRow, first_record_message, title_rows};

use crate::ExcelOptions;
use crate::spool::Block;

/// Cells are cut to this length to be judged, except in the header.
const JUDGED_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Head {
    pub titles: Vec<String>,
    /// Each with its column in the sheet.
    pub names: Vec<(u16, String)>,
    /// A row that has just the `names` is left out.
    pub may_repeat: bool,
    /// The number of the first row that may be data.
    pub data: u32,
    /// See [`first_record_message`].
    pub units: Option<String>,
}

/// A row's number, and its cells with their columns.
type Line = (u32, Vec<(u16, String)>);

impl Head {
    /// For a sheet that is not empty, whose blocks are `bytes` of `spool`.
    pub fn find(
        spool: &Source,
        bytes: &Range<u64>,
        options: &ExcelOptions,
    ) -> Result<Self, ReadError> {
        let skipped = options.skip_rows.unwrap_or(0);
        if !options.column_names.is_empty() {
            let names = (0..=u16::MAX).zip(options.column_names.iter().cloned()).collect();
            return Ok(Self { names, data: skipped, ..Self::default() });
        }
        let from = skipped.saturating_add(options.header_row_number.unwrap_or(0));
        let sample = lines(spool, bytes.clone(), from, SAMPLE_ROWS + 1, JUDGED_BYTES)?;
        let cells = as_table(&sample);
        let numbers = sample.iter().map(|(number, _)| *number);
        let rows: Vec<_> =
            (cells.iter().zip(numbers.clone().zip([u32::MAX].into_iter().chain(numbers))))
                .map(|(cells, (number, above))| TopRow {
                    cells,
                    follows_gap: number.saturating_sub(above) > 1,
                })
                .collect();
        let is_placed = options.skip_rows.is_some() || options.header_row_number.is_some();
        let titles = if is_placed { 0 } else { title_rows(&rows) };
        let Some(&(header, _)) = sample.get(titles) else {
            let message =
                "the sheet ends before its header; see `skip_rows` and `header_row_number`";
            return Err(ReadError::file("header", message));
        };
        let records = rows[titles].others(&rows[titles + 1..]);
        Ok(Self {
            may_repeat: rows[titles].is_unlike(&records),
            titles: rows[..titles].iter().map(|row| row.title("\t")).collect(),
            names: lines(spool, bytes.clone(), header, 1, usize::MAX)?.swap_remove(0).1,
            data: header.saturating_add(1),
            units: first_record_message(&rows[titles], &records),
        })
    }
}

fn lines(
    spool: &Source,
    mut bytes: Range<u64>,
    from: u32,
    count: usize,
    most_bytes: usize,
) -> Result<Vec<Line>, ReadError> {
    let (mut block, mut lines) = (Block::default(), Vec::new());
    while lines.len() < count && block.read(spool, &mut bytes)? {
        for &row in block.rows.iter().filter(|row| row.number >= from).take(count - lines.len()) {
            let cells = block.cells_of(row).iter().map(|cell| (cell.column, block.text_of(cell)));
            let cut = |(column, text): (u16, &str)| {
                (column, text[..text.floor_char_boundary(most_bytes)].to_owned())
            };
            lines.push((
                row.number,
                cells.filter(|(_, text)| !text.trim_ascii().is_empty()).map(cut).collect(),
            ));
        }
    }
    Ok(lines)
}

/// The rows without the columns that all of them leave empty. A lone cell above the table counts as
/// being in the first column, wherever it was put to look centred.
fn as_table(lines: &[Line]) -> Vec<Vec<String>> {
    let lone = lines.iter().take_while(|(_, cells)| cells.len() == 1).count();
    let used: BTreeSet<_> =
        lines[lone..].iter().flat_map(|(_, cells)| cells).map(|(column, _)| *column).collect();
    let used = Vec::from_iter(used);
    let row = |(index, (_, cells)): (usize, &Line)| {
        let mut row = Vec::new();
        for (column, text) in cells {
            row.resize(
                if index < lone { 0 } else { used.partition_point(|used| used < column) },
                String::new(),
            );
            row.push(text.clone());
        }
        row
    };
    lines.iter().enumerate().map(row).collect()
}
