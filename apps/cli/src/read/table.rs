//! Records as a table for people.

use std::io::Write;

use arrow_array::RecordBatch;
use comfy_table::{CellAlignment, Table, presets};
use twoport::encode::CellText;

use crate::console::printable;

/// Columns are as wide as their widest cell, so rows are held until a page of this many is full.
const PAGE: usize = 1000;

#[derive(Default)]
pub(super) struct Pages {
    /// With the batch that gave it its header.
    page: Option<(Table, RecordBatch)>,
}

impl Pages {
    pub fn add(&mut self, batch: &RecordBatch, out: &mut impl Write) -> anyhow::Result<()> {
        if self.page.as_ref().is_some_and(|(_, first)| first.schema_ref() != batch.schema_ref()) {
            self.print(out)?;
        }
        let columns = batch.columns().iter().map(CellText::new).collect::<Result<Vec<_>, _>>()?;
        let mut scratch = Vec::new();
        for row in 0..batch.num_rows() {
            let cell = |column: &CellText| {
                column.get(row, &mut scratch).map(|cell| printable(&String::from_utf8_lossy(cell)))
            };
            let cells = columns.iter().map(cell).collect::<Result<Vec<_>, _>>()?;
            let (table, _) = self.page.get_or_insert_with(|| (empty_page(batch), batch.clone()));
            if table.add_row(cells).row_count() == PAGE {
                self.print(out)?;
            }
        }
        Ok(())
    }

    /// False if there was nothing to print.
    pub fn print(&mut self, out: &mut impl Write) -> std::io::Result<bool> {
        self.page.take().map_or(Ok(false), |(table, _)| writeln!(out, "{table}").map(|()| true))
    }
}

fn empty_page(batch: &RecordBatch) -> Table {
    let fields = batch.schema_ref().fields();
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_header(fields.iter().map(|field| printable(field.name())));
    for (column, _) in
        table.column_iter_mut().zip(fields).filter(|(_, field)| field.data_type().is_numeric())
    {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table
}
