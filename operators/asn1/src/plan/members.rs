//! From a tag to the member of a SEQUENCE, SET, CHOICE or list that it stands for.

use super::NodeId;
use crate::tag::Tag;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Slot {
    tag: Tag,
    node: u32,
    pub is_required: bool,
    /// A primitive element with this tag is the member's whole value.
    pub is_plain: bool,
}

impl Slot {
    const EMPTY: Self = Self { tag: Tag::END, node: 0, is_required: false, is_plain: false };

    pub fn new(node: NodeId, is_required: bool, is_plain: bool) -> Self {
        Self { tag: Tag::END, node: node as u32, is_required, is_plain }
    }

    #[inline(always)]
    pub fn node(self) -> NodeId {
        self.node as NodeId
    }
}

pub(crate) struct Members {
    nodes: Vec<NodeId>,
    /// Open addressing, at most half full. Empty where tags alone do not tell the members apart.
    table: Box<[Slot]>,
    /// Each member with its first tags, or with none if it takes any.
    in_order: Vec<(Slot, Vec<Tag>)>,
    required: usize,
}

impl Members {
    pub fn new(in_order: Vec<(Slot, Vec<Tag>)>, is_sequence: bool) -> Self {
        // A later version may add another INTEGER, which is then no second value of the first.
        let goes_by_order =
            is_sequence && in_order.iter().flat_map(|(_, tags)| tags).any(|tag| tag.is_universal());
        Self {
            nodes: in_order.iter().map(|(slot, _)| slot.node()).collect(),
            table: table(&in_order).filter(|_| !goes_by_order).unwrap_or_default(),
            required: in_order.iter().filter(|(slot, _)| slot.is_required).count(),
            in_order,
        }
    }

    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    #[inline(always)]
    pub fn required_count(&self) -> usize {
        self.required
    }

    pub fn required(&self) -> impl Iterator<Item = NodeId> {
        self.in_order.iter().filter(|(slot, _)| slot.is_required).map(|(slot, _)| slot.node())
    }

    /// Where tags are distinct, members may come in any order, as some switches send them. Where
    /// they are not, `cursor` keeps the place in the SEQUENCE.
    #[inline(always)]
    pub fn find(&self, tag: Tag, cursor: &mut usize) -> Option<Slot> {
        let (mask, mut at) = (self.table.len().wrapping_sub(1), tag.spread());
        loop {
            match self.table.get(at & mask) {
                None => return self.find_in_order(tag, cursor),
                Some(slot) if slot.tag == Tag::END => return None,
                Some(slot) if slot.tag == tag => return Some(*slot),
                Some(_) => at += 1,
            }
        }
    }

    fn find_in_order(&self, tag: Tag, cursor: &mut usize) -> Option<Slot> {
        let takes = |(_, tags): &(Slot, Vec<Tag>)| {
            tag != Tag::END && (tags.is_empty() || tags.contains(&tag))
        };
        let rest = self.in_order.get(*cursor..)?;
        // Passing over a required member would give its value to a later one with the same tag.
        let next = rest.iter().position(|member| takes(member) || member.0.is_required)?;
        takes(&rest[next]).then(|| {
            *cursor += next + 1;
            rest[next].0
        })
    }
}

fn table(members: &[(Slot, Vec<Tag>)]) -> Option<Box<[Slot]>> {
    let count: usize = members.iter().map(|(_, tags)| tags.len()).sum();
    let mut table = vec![Slot::EMPTY; (4 * count + 1).next_power_of_two()];
    let mask = table.len() - 1;
    for (slot, tags) in members {
        tags.first()?;
        for &tag in tags {
            let free = (tag.spread()..)
                .map(|at| at & mask)
                .find(|&at| [Tag::END, tag].contains(&table[at].tag))?;
            if table[free].tag == tag {
                return None;
            }
            table[free] = Slot { tag, ..*slot };
        }
    }
    Some(table.into())
}
