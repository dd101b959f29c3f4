//! What an element of the envelope is, from its tag and what holds it.

use crate::header::Header;
use crate::plan::{NodeId, Plan, Shape};
use crate::reader::Format;
use crate::tag::Tag;

/// What holds some elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Inside {
    File,
    /// An explicit tag of a node, by its number.
    Wrapper(NodeId, usize),
    Members(NodeId),
    Items(NodeId),
}

/// Something that holds elements, as far as it has been read.
#[derive(Debug, Clone, Copy)]
pub(super) struct Level {
    pub inside: Inside,
    /// No element goes past this offset.
    pub limit: u64,
    /// It ends with a mark.
    pub is_indefinite: bool,
    /// See [`Members::find`](crate::plan::Members::find).
    cursor: usize,
    /// An element on the way to the records has come.
    pub has_led_on: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Record,
    /// It lies on the way to the records.
    Open(Inside),
    /// A part of the envelope that lies beside that way.
    Beside(NodeId),
    Unknown,
}

impl Level {
    pub fn file(limit: u64) -> Self {
        Self { inside: Inside::File, limit, is_indefinite: false, cursor: 0, has_led_on: false }
    }

    /// For records that were found outside their list, if they are the items of one.
    pub fn of_records(format: &Format, limit: u64) -> Option<Self> {
        let list = format
            .path
            .envelope
            .first()
            .copied()
            .filter(|&parent| format.plan.item(parent).is_some())?;
        Some(Self { inside: Inside::Items(list), is_indefinite: true, ..Self::file(limit) })
    }

    /// Each level that can go on after the list of records.
    pub fn around_records(format: &Format, limit: u64) -> impl Iterator<Item = Self> {
        let at =
            move |inside, cursor| Self { inside, cursor, is_indefinite: true, ..Self::file(limit) };
        let within = format.path.envelope.windows(2).filter_map(move |pair| {
            match format.plan.nodes[pair[1]].shape {
                Shape::List(_) => Some(at(Inside::Items(pair[1]), 0)),
                Shape::Struct(..) => Some(at(
                    Inside::Members(pair[1]),
                    format.plan.children(pair[1]).partition_point(|&child| child <= pair[0]),
                )),
                _ => None,
            }
        });
        within.chain([Self::file(limit)])
    }

    /// The contents of the element at `at`, and whether they are cut short by the end of this level.
    pub fn open(&self, inside: Inside, at: u64, header: Header) -> (Self, bool) {
        let end = header.total().map(|total| at + total as u64);
        let limit = end.map_or(self.limit, |end| end.min(self.limit));
        (
            Self { inside, limit, is_indefinite: end.is_none(), cursor: 0, has_led_on: false },
            end != Some(limit),
        )
    }

    /// The node of every element, where they all have the same.
    pub fn repeats(&self) -> Option<NodeId> {
        match self.inside {
            Inside::File => Some(Plan::ROOT),
            Inside::Items(list) => Some(list + 1),
            Inside::Wrapper(..) | Inside::Members(_) => None,
        }
    }

    /// The route of the next element.
    pub fn route(&mut self, format: &Format, header: Header) -> Route {
        let (plan, tag) = (&format.plan, header.tag);
        let route = match (self.inside, self.repeats()) {
            (_, Some(node)) if plan.accepts(node, tag) => descend(format, node, 0, tag),
            (Inside::Wrapper(node, level), _) => descend(format, node, level + 1, tag),
            (Inside::Members(node), _) => member(format, node, tag, &mut self.cursor),
            _ => Route::Unknown,
        };
        let route = if matches!(route, Route::Open(_)) && !header.is_constructed {
            Route::Unknown
        } else {
            route
        };
        self.has_led_on |= matches!(route, Route::Open(_) | Route::Record);
        route
    }

    /// The same, without moving on.
    pub fn peek(mut self, format: &Format, header: Header) -> Route {
        self.route(format, header)
    }
}

fn member(format: &Format, node: NodeId, tag: Tag, cursor: &mut usize) -> Route {
    let slot = format.plan.members(node).and_then(|members| members.find(tag, cursor));
    slot.map_or(Route::Unknown, |slot| descend(format, slot.node(), 0, tag))
}

/// `tag` stands where the tag number `level` of `node` should.
fn descend(format: &Format, node: NodeId, level: usize, tag: Tag) -> Route {
    let found = &format.plan.nodes[node];
    match found.shape {
        _ if node == format.path.record => Route::Record,
        _ if !format.path.envelope.contains(&node) => Route::Beside(node),
        _ if found.tags.get(level).is_some_and(|&own| own != tag) => Route::Unknown,
        _ if level < found.wrappers => Route::Open(Inside::Wrapper(node, level)),
        Shape::Choice(_) => member(format, node, tag, &mut 0),
        Shape::List(_) => Route::Open(Inside::Items(node)),
        _ => Route::Open(Inside::Members(node)),
    }
}
