//! The Arrow types of a plan's nodes. Nodes of one type share it, and share their empty arrays.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, StructArray, new_null_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};

pub(crate) type ColumnId = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Column {
    Leaf(DataType),
    Struct(Vec<(String, ColumnId)>),
    List(ColumnId),
}

#[derive(Default)]
pub(crate) struct Columns {
    ids: HashMap<Column, ColumnId>,
    /// Each with an array of no rows.
    columns: Vec<(Column, ArrayRef)>,
}

/// The arrays of nulls that one batch has needed so far.
pub(crate) type Nulls = HashMap<(ColumnId, usize), ArrayRef>;

impl Columns {
    pub(super) fn add(&mut self, column: Column) -> ColumnId {
        if let Some(&id) = self.ids.get(&column) {
            return id;
        }
        let field = |name: &str, id| Field::new(name, self.data_type(id).clone(), true);
        let data_type = match &column {
            Column::Leaf(data_type) => data_type.clone(),
            Column::Struct(members) => {
                DataType::Struct(members.iter().map(|(name, id)| field(name, *id)).collect())
            }
            Column::List(item) => DataType::List(field("item", *item).into()),
        };
        let empty = self.build_nulls(&column, &data_type, 0, &mut Nulls::new());
        self.ids.insert(column.clone(), self.columns.len());
        self.columns.push((column, empty));
        self.columns.len() - 1
    }

    pub fn data_type(&self, id: ColumnId) -> &DataType {
        self.columns[id].1.data_type()
    }

    /// An array of `len` nulls. This is all that a part of the grammar costs which a batch does not use.
    pub fn nulls(&self, id: ColumnId, len: usize, known: &mut Nulls) -> ArrayRef {
        let (column, empty) = &self.columns[id];
        if let Some(array) = if len == 0 { Some(empty) } else { known.get(&(id, len)) } {
            return array.clone();
        }
        let array = self.build_nulls(column, empty.data_type(), len, known);
        known.insert((id, len), array.clone());
        array
    }

    fn build_nulls(
        &self,
        column: &Column,
        data_type: &DataType,
        len: usize,
        known: &mut Nulls,
    ) -> ArrayRef {
        let nulls = || Some(NullBuffer::new_null(len));
        match (column, data_type) {
            (Column::Struct(members), DataType::Struct(fields)) => {
                let arrays = members.iter().map(|(_, id)| self.nulls(*id, len, known)).collect();
                Arc::new(StructArray::new(fields.clone(), arrays, nulls()))
            }
            (Column::List(item), DataType::List(field)) => Arc::new(ListArray::new(
                field.clone(),
                OffsetBuffer::new_zeroed(len),
                self.nulls(*item, 0, known),
                nulls(),
            )),
            _ => new_null_array(data_type, len),
        }
    }
}
