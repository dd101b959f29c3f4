//! The passes over the rows below a sheet's header: for its columns, their types, and to emit them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use arrow_array::{RecordBatch, StringArray};
use twoport_core::{Emit, Invalid, ReadError, Source};
use twoport_table::{
    MOST_COLUMNS, Notation, Survey, Table, labelled, labelled_schema, totals_message,
};

use crate::ExcelOptions;
use crate::head::Head;
use crate::spool::{Block, Row, Rows};
use crate::value::{self, ERROR, FLOAT, Stored, TEXT, UNCALCULATED};

/// A batch has no more cells than this, even where most are empty.
const MOST_CELLS: usize = 2 << 20;
pub(crate) const SHEET: &str = "_sheet";

pub(crate) struct Body<'a> {
    spool: &'a Source,
    bytes: Range<u64>,
    pub sheet: &'a str,
    /// The numbers of the rows that are data.
    rows: Range<u64>,
    /// The header's cells, and whether a row that has just these is left out.
    header: Vec<(u16, String)>,
    pub drops_header: bool,
    /// With `column_names`, a row that has a value from this column on is invalid.
    width: Option<usize>,
    /// The sheet's columns that have a name or a value.
    pub columns: Vec<u16>,
    /// For each of them, the types of its cells.
    pub stored: Vec<Stored>,
    /// The sheet's columns whose numbers are cut to the 15 digits that a spreadsheet shows.
    pub exact: Vec<u16>,
    /// Those whose stored numbers get a decimal comma, to be read like the text among them.
    pub with_commas: Vec<u16>,
    /// By [`ERROR`] and [`UNCALCULATED`]: how many there are, and which is the first.
    pub lacking: BTreeMap<Stored, (u64, String)>,
    /// See [`totals_message`].
    pub totals: Option<String>,
}

impl<'a> Body<'a> {
    /// Looks at every cell's type.
    pub fn new(
        spool: &'a Source,
        bytes: Range<u64>,
        sheet: &'a str,
        head: &Head,
        options: &ExcelOptions,
        notation: &Notation,
    ) -> Result<Self, ReadError> {
        let mut body = Self {
            spool,
            bytes,
            sheet,
            rows: head.data.into()..u64::MAX,
            header: if options.column_names.is_empty() { head.names.clone() } else { Vec::new() },
            drops_header: head.may_repeat,
            width: (!options.column_names.is_empty()).then_some(options.column_names.len()),
            columns: Vec::new(),
            stored: Vec::new(),
            exact: Vec::new(),
            with_commas: Vec::new(),
            lacking: BTreeMap::new(),
            totals: None,
        };
        body.rows.end = body.end(options.advanced.nrows, options.advanced.skipfooter)?;

        let (mut stored, mut lacking, mut totals) =
            (vec![None; MOST_COLUMNS], BTreeMap::new(), None);
        head.names.iter().for_each(|(column, _)| stored[usize::from(*column)] = Some(0));
        body.each_block(|block, rows| {
            for &row in rows.iter().filter(|&&row| body.fits(block, row)) {
                for cell in block.cells_of(row) {
                    if cell.stored & (ERROR | UNCALCULATED) != 0 {
                        lacking
                            .entry(cell.stored)
                            .or_insert_with(|| (0, address(row, cell.column)))
                            .0 += 1;
                    } else if cell.stored != 0 && !notation.is_null(block.text_of(cell)) {
                        *stored[usize::from(cell.column)].get_or_insert(0) |= cell.stored;
                    }
                }
            }
            let label = rows.last().and_then(|&row| block.cells_of(row).first());
            totals = label
                .filter(|cell| cell.stored == TEXT)
                .and_then(|cell| totals_message(block.text_of(cell)));
            Ok(ControlFlow::Continue(()))
        })?;
        (body.columns, body.stored) = (0..=u16::MAX)
            .zip(stored)
            .filter_map(|(column, stored)| Some((column, stored?)))
            .unzip();
        Ok(Self { lacking, totals, ..body })
    }

    /// The number of the first row that `nrows` or `skipfooter` leaves out.
    fn end(&self, nrows: Option<u64>, skipfooter: u64) -> Result<u64, ReadError> {
        let (mut after_last, mut after_wanted, mut count) = (0, None, 0);
        if nrows.is_none() && skipfooter == 0 {
            return Ok(u64::MAX);
        }
        self.each_block(|_, rows| {
            for row in rows {
                if nrows == Some(count) {
                    after_wanted = Some(row.number.into());
                }
                (after_last, count) = (u64::from(row.number) + 1, count + 1);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(after_last.saturating_sub(skipfooter).min(after_wanted.unwrap_or(u64::MAX)))
    }

    fn fits(&self, block: &Block, row: Row) -> bool {
        self.width.is_none_or(|width| {
            let mut beyond = block
                .cells_of(row)
                .iter()
                .rev()
                .take_while(|cell| usize::from(cell.column) >= width);
            beyond.all(|cell| cell.stored == 0)
        })
    }

    fn is_header(&self, block: &Block, row: Row) -> bool {
        let cells = block.cells_of(row).iter().filter(|cell| cell.stored != 0);
        let cells = cells.map(|cell| (cell.column, block.text_of(cell)));
        !self.header.is_empty()
            && cells.eq(self.header.iter().map(|(column, name)| (*column, name.as_str())))
    }

    /// Hands over the rows of data, a few at a time and never none. Gives how many were just like the header.
    fn each_block(
        &self,
        mut take: impl FnMut(&Block, &[Row]) -> Result<ControlFlow<()>, ReadError>,
    ) -> Result<u64, ReadError> {
        let (mut block, mut bytes, mut repeats) = (Block::default(), self.bytes.clone(), 0);
        while block.read(self.spool, &mut bytes)? {
            let mut rows = std::mem::take(&mut block.rows);
            rows.retain(|row| self.rows.contains(&row.number.into()));
            rows.retain(|&row| {
                let is_header = self.is_header(&block, row);
                repeats += u64::from(is_header);
                !(is_header && self.drops_header)
            });
            block.rows = rows;
            self.cut_digits(&mut block);
            self.put_commas(&mut block);
            for rows in block.rows.chunks(MOST_CELLS / self.columns.len().max(1)) {
                if take(&block, rows)?.is_break() {
                    return Ok(repeats);
                }
            }
        }
        Ok(repeats)
    }

    /// The sum that a sheet shows as 0.3 is stored as 0.30000000000000004.
    fn cut_digits(&self, Block { cells, text, .. }: &mut Block) {
        if self.exact.is_empty() {
            return;
        }
        for cell in cells.iter_mut().filter(|cell| cell.stored == FLOAT && cell.span.len() > 15) {
            let shown = |stored: f64| format!("{stored:.14e}").parse();
            if self.exact.contains(&cell.column)
                && let Ok(shown) = text[cell.span.range()].parse().and_then(shown)
            {
                cell.span.start = text.len() as u32;
                value::number(shown, text);
                cell.span.end = text.len() as u32;
            }
        }
    }

    fn put_commas(&self, Block { cells, text, .. }: &mut Block) {
        if self.with_commas.is_empty() {
            return;
        }
        for cell in cells
            .iter()
            .filter(|cell| cell.stored == FLOAT && self.with_commas.contains(&cell.column))
        {
            let spelt = text[cell.span.range()].replace('.', ",");
            text.replace_range(cell.span.range(), &spelt);
        }
    }

    pub fn survey(&self, survey: Survey) -> Result<Table, ReadError> {
        survey.settle(|survey| {
            self.each_block(|block, rows| {
                let rows: Vec<_> =
                    rows.iter().copied().filter(|&row| self.fits(block, row)).collect();
                survey.look_at(&Rows { block, rows: &rows, columns: &self.columns });
                Ok(if survey.is_open() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            })
            .map(drop)
        })
    }

    /// With `is_one_of_several`, each row says which sheet it is from. Gives how many rows were just like the header.
    pub fn emit(
        &self,
        table: &Table,
        is_one_of_several: bool,
        emit: &mut Emit,
    ) -> Result<u64, ReadError> {
        let schema = Arc::new(labelled_schema(SHEET, table.schema()));
        let label = |batch: RecordBatch| match is_one_of_several {
            true => {
                labelled(StringArray::new_repeated(self.sheet, batch.num_rows()), &batch, &schema)
            }
            false => batch,
        };
        if is_one_of_several {
            emit.kind(self.sheet);
        }
        let (mut next, mut passed) = (self.rows.start, 0);
        let repeats = self.each_block(|block, rows| {
            let fitting: Vec<_> =
                rows.iter().copied().filter(|&row| self.fits(block, row)).collect();
            let converted = table.convert(&Rows { block, rows: &fitting, columns: &self.columns });
            let (mut misfits, mut invalid) = (VecDeque::from(converted.misfits), Vec::new());
            let mut place = 0;
            for (index, &row) in rows.iter().enumerate() {
                passed += u64::from(row.number).saturating_sub(next);
                next = u64::from(row.number) + 1;
                let fault = if self.fits(block, row) {
                    place += 1;
                    let misfit = misfits.pop_front_if(|misfit| misfit.row + 1 == place);
                    misfit.map(|misfit| {
                        let invalid = self.invalid("type", &misfit.message, block, row);
                        let cell = bytes_of(block, row, self.columns[misfit.index]);
                        invalid.in_column(misfit.column).at_cell(cell)
                    })
                } else {
                    let last = block
                        .cells_of(row)
                        .iter()
                        .rfind(|cell| cell.stored != 0)
                        .map_or(0, |cell| cell.column);
                    let message = format!(
                        "cell {} has a value, and `column_names` has {} names",
                        address(row, last),
                        self.columns.len()
                    );
                    Some(self.invalid("field_count", &message, block, row))
                };
                invalid.extend(fault.map(|fault| (index - invalid.len(), fault)));
            }
            emit.mixed(label(converted.batch), invalid)?;
            Ok(ControlFlow::Continue(()))
        })?;
        emit.blank(passed.saturating_sub(if self.drops_header { repeats } else { 0 }));
        if next == self.rows.start {
            emit.batch(label(RecordBatch::new_empty(table.schema().clone())))?;
        }
        Ok(repeats)
    }

    /// Its `raw` has the cells from column A on, with tabs between them.
    fn invalid(&self, code: &'static str, message: &str, block: &Block, row: Row) -> Invalid {
        let (mut raw, mut column) = (String::new(), 0);
        for cell in block.cells_of(row) {
            raw.extend((column..cell.column).map(|_| '\t'));
            raw.push_str(block.text_of(cell));
            column = cell.column;
        }
        Invalid::new(code, format!("sheet `{}`: {message}", self.sheet), raw.as_bytes())
            .at_line(u64::from(row.number) + 1)
    }
}

/// Where a cell lies in the `raw` of its row, which has a tab for each column before it.
fn bytes_of(block: &Block, row: Row, column: u16) -> std::ops::Range<usize> {
    let length = |wanted: std::cmp::Ordering| {
        let cells = block.cells_of(row).iter().filter(|cell| cell.column.cmp(&column) == wanted);
        cells.map(|cell| block.text_of(cell).len()).sum::<usize>()
    };
    let start = usize::from(column) + length(std::cmp::Ordering::Less);
    start..start + length(std::cmp::Ordering::Equal)
}

/// Such as `AB12`.
fn address(row: Row, column: u16) -> String {
    let mut address = (u64::from(row.number) + 1).to_string();
    let mut rest = column + 1;
    while rest > 0 {
        address.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    address
}
