//! `_unknown`: elements that have no column, and values that do not fit theirs.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields};

use super::Cell;
use crate::plan::NodeId;
use crate::tag::Tag;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Unknown {
    /// What holds the element or, where it is known whose value it would be, that node.
    pub node: NodeId,
    /// With the row of `node`, and the element's contents.
    pub cell: Cell,
    pub tag: Tag,
    pub reason: Reason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reason {
    Tag,
    Primitive,
    Constructed,
    /// An explicit tag around something other than one value of its type.
    Wrapped,
    Value,
}

impl Reason {
    pub fn text(self) -> &'static str {
        match self {
            Self::Tag => "not in the grammar",
            Self::Primitive => "primitive where the grammar has it constructed",
            Self::Constructed => "constructed where the grammar has it primitive",
            Self::Wrapped => "not one value of its type",
            Self::Value => "not a value of its type",
        }
    }
}

pub(super) fn entry_fields() -> Fields {
    let types = [
        ("path", DataType::Utf8),
        ("tag", DataType::Utf8),
        ("bytes", DataType::Binary),
        ("reason", DataType::Utf8),
    ];
    types.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

pub(super) fn entry_field() -> FieldRef {
    Arc::new(Field::new_list_field(DataType::Struct(entry_fields()), true))
}

pub(crate) fn unknown_field() -> Field {
    Field::new("_unknown", DataType::List(entry_field()), true)
}
