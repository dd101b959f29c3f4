//! Python objects made fit to be cells, and the limits on what a small file may unfold to.
//!
//! A pickle holds a shared value once, and a table holds it wherever it is used. Sixty lists, each
//! with the one before it twice, would fill any memory, so every cell is weighed before it is built.

use std::collections::HashSet;
use std::ops::Range;

use twoport_core::ReadError;
use twoport_table::MOST_COLUMNS;

use crate::build;
use crate::column::Column;
use crate::heap::{Heap, Value};
use crate::numpy::Array;
use crate::shape::Shape;
use crate::trouble::{Result, deeper, too_large};

/// What a value weighs apart from its text or its items.
const VALUE: usize = size_of::<Value>();
pub(crate) const HEAVIEST_CELL: usize = 64 << 20;
/// All cells together may weigh this many times the file's size, and one heavy cell more.
const MOST_GROWTH: usize = 10_000;
/// The arrays and indexes that a column is made of count too, this many as one column.
const PARTS_A_COLUMN: usize = 16;

pub(crate) fn within_columns(count: usize) -> Result<()> {
    if count <= MOST_COLUMNS {
        return Ok(());
    }
    let message = format!("the table has more than {MOST_COLUMNS} columns");
    Err(ReadError::file("too_many_columns", message))
}

pub(crate) struct Cells<'a, 'b> {
    pub heap: &'a mut Heap<'b>,
    /// What the file's remaining cells may weigh.
    left: usize,
    /// The parts of the table at hand.
    pub parts: usize,
    /// The weight of the cell at hand, and the first thing in it that cannot be read.
    weight: usize,
    unreadable: Option<&'static &'static str>,
}

impl<'a, 'b> Cells<'a, 'b> {
    pub fn new(heap: &'a mut Heap<'b>) -> Self {
        let left =
            (heap.source.len() as usize).saturating_mul(MOST_GROWTH).saturating_add(HEAVIEST_CELL);
        Self { heap, left, parts: 0, weight: 0, unreadable: None }
    }

    #[inline]
    pub fn spend(&mut self, weight: usize) -> Result<()> {
        self.left = self.left.checked_sub(weight).ok_or_else(|| {
            too_large(format!("the pickle unfolds to more than {MOST_GROWTH} times its size"))
        })?;
        Ok(())
    }

    pub fn count_columns(&mut self, count: usize) -> Result<()> {
        self.parts = self.parts.saturating_add(count);
        within_columns(count.max(self.parts / PARTS_A_COLUMN))?;
        self.spend(count * 4096)
    }

    /// A column of the values at `range` in `list`.
    pub fn column(&mut self, list: u32, range: Range<usize>) -> Result<Column> {
        let (mut shape, mut heaviest, mut unreadable) = (Shape::Null, 0, Vec::new());
        for (row, at) in range.clone().enumerate() {
            let (weight, trouble) = self.check(list, at)?;
            heaviest = heaviest.max(weight);
            unreadable.extend(trouble.map(|what| (row, what)));
            shape.add(self.heap, self.heap.list(list)[at]);
        }
        let mut column = Column::new(range.len(), heaviest, move |heap, rows| {
            build::array(heap, &shape, &heap.list(list)[range.clone()][rows])
        });
        column.unreadable = unreadable;
        Ok(column)
    }

    /// Puts a cell in place of the value at `at` in `list`. Says what it weighs and, if it cannot
    /// be read and will come out as null, what it holds.
    #[inline]
    pub fn check(&mut self, list: u32, at: usize) -> Result<(usize, Option<&'static str>)> {
        let value = self.heap.list(list)[at];
        (self.weight, self.unreadable) = (0, None);
        let cell = self.cell(value, 0)?;
        self.heap.list_mut(list)[at] = self.unreadable.map_or(cell, Value::Unreadable);
        self.spend(self.weight)?;
        Ok((self.weight, self.unreadable.copied()))
    }

    /// A name as text, whatever Python had for it.
    pub fn label(&mut self, name: Value) -> Result<String> {
        let (list, mut text) = (self.heap.add_list(&[name])?, String::new());
        self.check(list, 0)?;
        build::spell(self.heap, self.heap.list(list)[0], &mut text)?;
        self.heap.charge(text.len())?;
        Ok(text)
    }

    #[inline]
    fn cell(&mut self, value: Value, depth: usize) -> Result<Value> {
        self.weight += VALUE
            + if let Value::Text(_, length) | Value::Number(_, length) = value {
                length as usize
            } else {
                0
            };
        let cell = match value {
            // It is how pandas says that a value is missing, also among words.
            Value::Float(number) if number.is_nan() => Value::Null,
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Text(..) => {
                value
            }
            _ => self.rare_cell(value, depth)?,
        };
        if self.weight > HEAVIEST_CELL {
            return Err(too_large(format!("one value unfolds to more than {HEAVIEST_CELL} bytes")));
        }
        Ok(cell)
    }

    fn rare_cell(&mut self, value: Value, depth: usize) -> Result<Value> {
        match value {
            Value::Number(..) if self.heap.text(value) == Some("NaN") => return Ok(Value::Null),
            Value::Bytes(_) => self.weight += self.heap.place(value).map_or(0, |bytes| bytes.len()),
            Value::List(list) | Value::Dict(list) => {
                let depth = deeper(depth)?;
                if let Value::Dict(_) = value {
                    let clash = self.name_keys(list, depth)?;
                    self.unreadable = self.unreadable.or(clash);
                }
                for at in 0..self.heap.list(list).len() {
                    let item = self.cell(self.heap.list(list)[at], depth)?;
                    self.heap.list_mut(list)[at] = item;
                }
            }
            Value::Object(object) => {
                let known = self.heap.object_mut(object).as_cell;
                let cell = known.map_or_else(|| self.stand_in(value), Ok)?;
                self.heap.object_mut(object).as_cell = Some(cell);
                return self.cell(cell, depth);
            }
            Value::Global(_) => self.unreadable = Some(&"a class"),
            Value::Unreadable(what) => self.unreadable = Some(what),
            _ => {}
        }
        Ok(value)
    }

    /// Makes each of a dict's keys text. If that cannot be, it stays as it is and this says why.
    #[inline]
    pub fn name_keys(&mut self, dict: u32, depth: usize) -> Result<Option<&'static &'static str>> {
        let keys = self.heap.list(dict).iter().step_by(2);
        if keys.clone().all(|key| matches!(key, Value::Text(..))) {
            return Ok(None);
        }
        let (before, mut names) = (self.unreadable.take(), Vec::new());
        for key in keys.copied().collect::<Vec<_>>() {
            let (key, mut name) = (self.cell(key, depth)?, String::new());
            if self.unreadable.is_none() {
                build::spell(self.heap, key, &mut name)?;
            }
            names.push(name);
        }
        if let Some(what) = std::mem::replace(&mut self.unreadable, before) {
            return Ok(Some(what));
        } else if names.iter().collect::<HashSet<_>>().len() < names.len() {
            return Ok(Some(&"two keys that are the same as text"));
        }
        for (at, name) in names.iter().enumerate() {
            self.heap.list_mut(dict)[2 * at] = self.heap.add_text(name)?;
        }
        Ok(None)
    }

    /// Begins a new cell, for a caller of [`name_keys`](Self::name_keys).
    pub fn begin(&mut self) {
        self.weight = 0;
    }

    fn stand_in(&mut self, object: Value) -> Result<Value> {
        let (class, _, state) = self.heap.parts(object);
        if class == "UUID" {
            let number = self.heap.get(state, "int");
            let small = number.count().map(|number| number as u128);
            if let Some(number) = small.or_else(|| self.heap.text(number)?.parse().ok()) {
                let hex = format!("{number:032x}");
                return self.heap.add_text(
                    &[0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]).join("-"),
                );
            }
        }
        Ok(match Array::new(self.heap, object) {
            Ok(array) if array.is_flat => Value::List(array.values(self.heap)?),
            _ => Value::Unreadable(&"an object that is not a plain value"),
        })
    }
}
