//! The second phase: each node's cells as an Arrow array.

use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, StringBuilder};
use arrow_array::{ArrayRef, ListArray, StructArray, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use twoport_core::columns::Cells;

use super::unknown::{entry_field, entry_fields};
use super::{Decoder, Input, Reason, Unknown};
use crate::leaf::Reading;
use crate::plan::{Node, NodeId, Nulls, Shape};

pub(crate) struct Arrays<'a> {
    decoder: &'a Decoder<'a>,
    input: Input<'a>,
    nulls: Nulls,
    misfits: Vec<Unknown>,
}

/// The column `_unknown`, and how many of its entries are of each sort.
pub(crate) struct UnknownColumn {
    pub array: ArrayRef,
    pub elements: u64,
    pub misfits: u64,
    /// The first entry, for a message.
    pub example: Option<String>,
}

impl<'a> Arrays<'a> {
    pub(super) fn new(decoder: &'a Decoder<'a>, input: Input<'a>) -> Self {
        Self { decoder, input, nulls: Nulls::new(), misfits: Vec::new() }
    }

    /// The values of `node`, which has `rows` rows.
    pub fn array(&mut self, node: NodeId, rows: usize) -> ArrayRef {
        let (plan, cells) = (self.decoder.plan, self.decoder.cells(node));
        let Node { shape, column, tags, .. } = &plan.nodes[node];
        let mut values = Cells::new(cells, self.input, rows);
        match (shape, plan.columns.data_type(*column)) {
            _ if cells.is_empty() => plan.columns.nulls(*column, rows, &mut self.nulls),
            (Shape::Leaf(leaf), _) => {
                let array = leaf.reading.convert(&mut values);
                let misfit = |cell| Unknown { node, cell, tag: tags[0], reason: Reason::Value };
                self.misfits.extend(values.misfits.into_iter().map(misfit));
                array
            }
            (Shape::List(_), DataType::List(field)) => {
                let offsets = values.list_offsets();
                let items = self.array(node + 1, offsets[rows] as usize);
                Arc::new(ListArray::new(field.clone(), offsets, items, values.validity()))
            }
            (_, DataType::Struct(fields)) => {
                let mut arrays: Vec<_> =
                    plan.children(node).iter().map(|&child| self.array(child, rows)).collect();
                arrays.resize_with(fields.len(), || new_null_array(fields[0].data_type(), rows));
                Arc::new(StructArray::new(fields.clone(), arrays, values.validity()))
            }
            _ => Reading::Bytes.convert(&mut values),
        }
    }

    /// For `rows` values of `top`, once all their other columns have been made. Entries that begin
    /// before `counted_from` are not counted.
    pub fn unknown(mut self, top: NodeId, rows: usize, counted_from: usize) -> UnknownColumn {
        let count = |entries: &[Unknown]| {
            entries.iter().filter(|entry| entry.cell.at as usize >= counted_from).count() as u64
        };
        let (elements, misfits) = (count(&self.decoder.unknown), count(&self.misfits));
        let mut entries = std::mem::take(&mut self.misfits);
        entries.extend(&self.decoder.unknown);
        entries.sort_by_key(|entry| entry.cell.at);

        let [mut paths, mut tags, mut reasons] =
            [(); 3].map(|()| StringBuilder::with_capacity(entries.len(), 0));
        let (mut bytes, mut counts, mut example) =
            (BinaryBuilder::with_capacity(entries.len(), 0), vec![0; rows], None);
        for Unknown { node, cell, tag, reason } in entries {
            let contents = self.input.contents(cell.start as usize, cell.len as usize).exact();
            let (path, row) = self.place(top, node, cell.row);
            let reason = match &self.decoder.plan.nodes[node].shape {
                Shape::Leaf(leaf) if reason == Reason::Value => leaf.reading.misfit(contents),
                _ => reason.text().to_owned(),
            };
            example.get_or_insert_with(|| format!("{tag} at `{path}`: {reason}"));
            counts[row] += 1;
            paths.append_value(path);
            tags.append_value(tag.to_string());
            bytes.append_value(contents);
            reasons.append_value(reason);
        }
        let columns: Vec<ArrayRef> = vec![
            Arc::new(paths.finish()),
            Arc::new(tags.finish()),
            Arc::new(bytes.finish()),
            Arc::new(reasons.finish()),
        ];
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| counts[row] > 0));
        let entries = Arc::new(StructArray::new(entry_fields(), columns, None));
        let array = Arc::new(ListArray::new(
            entry_field(),
            OffsetBuffer::from_lengths(counts),
            entries,
            Some(nulls),
        ));
        UnknownColumn { array, elements, misfits, example }
    }

    /// The path from `top` to the value of `node` in `row`, as in `usage[2].uplink`, and its row of `top`.
    fn place(&self, top: NodeId, node: NodeId, mut row: u32) -> (String, usize) {
        let (plan, mut steps) = (self.decoder.plan, Vec::new());
        for (node, parent) in
            plan.lineage(node).zip(plan.lineage(node).skip(1)).take_while(|(node, _)| *node != top)
        {
            if plan.item(parent).is_some() {
                let lists = self.decoder.cells(parent);
                let list = lists[lists.partition_point(|list| list.start + list.len <= row)];
                steps.push(format!("[{}]", row - list.start));
                row = list.row;
            } else {
                steps.push(format!(".{}", plan.nodes[node].name));
            }
        }
        steps.reverse();
        (steps.concat().trim_start_matches('.').to_owned(), row as usize)
    }
}
