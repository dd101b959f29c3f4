//! A table's rows on their way out, good and bad.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{Field, Schema, SchemaRef};
use twoport_core::{Emit, Invalid, Parsed};
use twoport_table::column_names;

use crate::build;
use crate::cells::{Cells, HEAVIEST_CELL, within_columns};
use crate::column::Column;
use crate::heap::{Heap, Value};
use crate::parallel::in_order;
use crate::shape::Members;
use crate::trouble::Result;

const MOST_ROWS: usize = 16_384;
const BATCH_BYTES: usize = 4 << 20;
/// A batch may pass `BATCH_BYTES` to get this many rows, as far as one heavy cell would.
const FEWEST_ROWS: usize = 512;

type Make = dyn Fn(&Heap, Range<usize>) -> Result<Vec<ArrayRef>> + Sync;

enum Bad {
    /// The column, and what the cell is.
    Cell(usize, &'static str),
    /// What the row is, and the row.
    Row(&'static str, Value),
}

pub(crate) struct Table {
    pub schema: SchemaRef,
    len: usize,
    /// Roughly the most bytes that one row takes.
    weight: usize,
    bad: BTreeMap<usize, Bad>,
    make: Box<Make>,
}

fn schema(names: Vec<String>, empty: Vec<ArrayRef>) -> SchemaRef {
    let field = |(name, array): (_, ArrayRef)| Field::new(name, array.data_type().clone(), true);
    Schema::new(names.into_iter().zip(empty).map(field).collect::<Vec<_>>()).into()
}

impl Table {
    pub fn new(cells: &mut Cells, len: usize, columns: Vec<(String, Column)>) -> Result<Self> {
        // A range or a column of nulls may state any length, and needs no bytes for it.
        cells.spend(len.saturating_mul(columns.len() * size_of::<Value>()))?;
        let (names, columns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut bad = BTreeMap::new();
        for (at, column) in columns.iter().enumerate().rev() {
            bad.extend(column.unreadable.iter().map(|&(row, what)| (row, Bad::Cell(at, what))));
        }
        let weight = columns.iter().fold(0, |sum, column| column.weight.saturating_add(sum));
        let make: Box<Make> = Box::new(move |heap, rows| {
            columns.iter().map(|column| column.rows(heap, rows.clone())).collect()
        });
        Ok(Self { schema: schema(names, make(cells.heap, 0..0)?), len, weight, bad, make })
    }

    /// A row for each of `dicts`, and a column for each key that any of them has.
    pub fn of_records(cells: &mut Cells, mut dicts: Vec<Value>) -> Result<Self> {
        let (mut members, mut bad, mut heaviest) = (Members::default(), BTreeMap::new(), 0);

        for (row, record) in dicts.iter_mut().enumerate() {
            cells.begin();
            let trouble = match *record {
                Value::Dict(dict) => cells.name_keys(dict, 0)?.copied(),
                _ => Some("something other than a dict"),
            };
            let (None, Value::Dict(dict)) = (trouble, *record) else {
                let alone = cells.heap.add_list(&[std::mem::replace(record, Value::Null)])?;
                cells.check(alone, 0)?;
                bad.insert(row, Bad::Row(trouble.unwrap_or_default(), cells.heap.list(alone)[0]));
                continue;
            };
            let mut weight = 0;
            for guess in 0..cells.heap.entries(*record).len() {
                let [key, _] = cells.heap.entries(*record)[guess];
                let known = members.all.len();
                let at = members.position(cells.heap.text(key).unwrap_or_default(), guess);
                if at == known {
                    cells.heap.charge(2 * members.all[at].0.len())?;
                    within_columns(known + 1)?;
                }
                let (own, trouble) = cells.check(dict, 2 * guess + 1)?;
                weight += own;
                members.all[at].1.add(cells.heap, cells.heap.list(dict)[2 * guess + 1]);
                if let Some(what) = trouble {
                    bad.entry(row).or_insert(Bad::Cell(at, what));
                }
            }
            heaviest = heaviest.max(weight);
        }
        let names: Vec<_> = members.all.iter().map(|(name, _)| name).collect();
        let (names, len) = (column_names(&names)?, dicts.len());
        let weight = heaviest + names.len() * size_of::<Value>();
        let make: Box<Make> =
            Box::new(move |heap, rows| build::members(heap, &members, &dicts[rows]));
        Ok(Self { schema: schema(names, make(cells.heap, 0..0)?), len, weight, bad, make })
    }

    pub fn emit(&self, heap: &Heap, emit: &mut Emit) -> Result<()> {
        if self.schema.fields().is_empty() {
            emit.blank((self.len - self.bad.len()) as u64);
            let mut rows = self.bad.values();
            return rows.try_for_each(|bad| emit.invalid(self.invalid(heap, bad, None)?));
        }
        heap.has_room(self.weight)?;
        let rows_in = |bytes: usize| bytes / self.weight.max(1);
        let step =
            rows_in(BATCH_BYTES).max(rows_in(HEAVIEST_CELL).min(FEWEST_ROWS)).clamp(1, MOST_ROWS);
        // A table without rows still makes its columns known.
        let rows = |batch: usize| batch * step..self.len.min((batch + 1) * step);
        let make = |batch| self.batch(heap, rows(batch));
        let count = self.len.div_ceil(step).max(1);
        in_order(count, heap.source.threads.get(), make, |(batch, invalid)| {
            emit.mixed(batch, invalid)
        })
    }

    /// The good ones of `rows`, and the bad ones, each with how many good ones precede it.
    fn batch(
        &self,
        heap: &Heap,
        rows: Range<usize>,
    ) -> Result<(RecordBatch, Vec<(usize, Invalid)>)> {
        let mut batch =
            RecordBatch::try_new(self.schema.clone(), (self.make)(heap, rows.clone())?)?;
        let mut invalid = Vec::new();
        for (&row, bad) in self.bad.range(rows.clone()) {
            let at = row - rows.start;
            invalid.push((at - invalid.len(), self.invalid(heap, bad, Some(batch.slice(at, 1)))?));
        }
        if !invalid.is_empty() {
            let good: BooleanArray = rows.map(|row| Some(!self.bad.contains_key(&row))).collect();
            batch = arrow_select::filter::filter_record_batch(&batch, &good)?;
        }
        Ok((batch, invalid))
    }

    /// A row has no bytes of its own in a pickle, so `raw` is what can be read of it, in JSON.
    fn invalid(&self, heap: &Heap, bad: &Bad, rest: Option<RecordBatch>) -> Result<Invalid> {
        Ok(match *bad {
            Bad::Row(what, row) => {
                let mut raw = String::new();
                build::json(heap, row, &mut raw)?;
                Invalid::new("record", format!("the list has {what} here"), raw.as_bytes())
            }
            Bad::Cell(column, what) => {
                let batch = rest.expect("a table with a bad cell has columns");
                let rest = Parsed::new(batch);
                let raw = twoport_encode::records(&rest, None)?;
                Invalid::new(
                    "value",
                    format!("the cell holds {what}"),
                    raw.as_bytes().trim_ascii_end(),
                )
                .in_column(self.schema.field(column).name())
            }
        })
    }
}
