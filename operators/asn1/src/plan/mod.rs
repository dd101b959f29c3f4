//! The root type unfolded into a tree that has a node for each column.

mod build;
mod columns;
mod conversions;
mod defaults;
mod members;
mod paths;
mod resolve;

pub(crate) use self::columns::{ColumnId, Columns, Nulls};
pub(crate) use self::members::Members;
pub(crate) use self::paths::RecordPath;
use crate::leaf::Leaf;
use crate::tag::Tag;

/// An index of [`Plan::nodes`].
pub(crate) type NodeId = usize;

pub(crate) struct Plan {
    /// A node comes before those within it.
    pub nodes: Vec<Node>,
    pub columns: Columns,
    /// The name of the root type.
    pub name: String,
    /// Some type lies within itself.
    pub is_recursive: bool,
}

pub(crate) struct Node {
    /// Empty for the root and for the item of a list.
    pub name: String,
    pub parent: Option<NodeId>,
    /// From the outside in. A CHOICE and an open type have none but those of their `wrappers`.
    pub tags: Box<[Tag]>,
    /// How many of `tags` are explicit: each is an element around the next.
    pub wrappers: usize,
    pub shape: Shape,
    pub column: ColumnId,
}

pub(crate) enum Shape {
    Leaf(Leaf),
    /// Kept whole and undecoded. It begins with one of these tags or, if there are none, with any.
    Raw(Vec<Tag>),
    /// A SEQUENCE or a SET.
    Struct(Members, Vec<(NodeId, Preset)>),
    Choice(Members),
    /// Its one member is the item.
    List(Members),
}

/// A DEFAULT value, in the form in which the decoder would have found it.
pub(crate) enum Preset {
    Contents(Vec<u8>),
    Members(Vec<(NodeId, Preset)>),
    Items(Vec<Preset>),
}

impl Plan {
    pub const ROOT: NodeId = 0;

    pub fn members(&self, node: NodeId) -> Option<&Members> {
        match &self.nodes[node].shape {
            Shape::Struct(members, _) | Shape::Choice(members) | Shape::List(members) => {
                Some(members)
            }
            Shape::Leaf(_) | Shape::Raw(_) => None,
        }
    }

    pub fn children(&self, node: NodeId) -> &[NodeId] {
        self.members(node).map_or(&[], Members::nodes)
    }

    pub fn item(&self, node: NodeId) -> Option<NodeId> {
        matches!(self.nodes[node].shape, Shape::List(_)).then_some(node + 1)
    }

    /// The tags with which a value of `node` may begin. Empty if it may begin with any.
    pub fn first_tags(&self, node: NodeId) -> Vec<Tag> {
        let Node { tags, shape, .. } = &self.nodes[node];
        match (tags.first(), shape) {
            (Some(&tag), _) => vec![tag],
            (None, Shape::Raw(tags)) => tags.clone(),
            (None, _) => {
                let each: Vec<_> =
                    self.children(node).iter().map(|&child| self.first_tags(child)).collect();
                if each.iter().any(Vec::is_empty) { Vec::new() } else { each.concat() }
            }
        }
    }

    /// Whether a value of `node` may begin with `tag`.
    #[inline]
    pub fn accepts(&self, node: NodeId, tag: Tag) -> bool {
        let Node { tags, shape, .. } = &self.nodes[node];
        match (tags.first(), shape) {
            (Some(&first), _) => first == tag,
            (None, Shape::Raw(tags)) => tags.is_empty() || tags.contains(&tag),
            (None, Shape::Choice(members)) => members.find(tag, &mut 0).is_some(),
            (None, _) => false,
        }
    }

    /// `node`, its parent, and so on up to the root.
    pub fn lineage(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    /// The names that lead from `from` to `node`, with dots between them.
    pub fn path(&self, from: NodeId, node: NodeId) -> String {
        let below = self.lineage(node).take_while(|&node| node != from);
        let mut names: Vec<_> =
            below.map(|node| &*self.nodes[node].name).filter(|name| !name.is_empty()).collect();
        names.reverse();
        names.join(".")
    }
}
