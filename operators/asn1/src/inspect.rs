//! A file's tag tree, with names and values where there is a grammar.

use std::io::Write;
use std::ops::Range;

use twoport_core::{ReadError, Source};
use twoport_encode::CellText;

use crate::Asn1Options;
use crate::file::{Piece, Pieces, Scout};
use crate::header::{Flaw, Header, MOST_NESTING, end_of};
use crate::leaf::Reading;
use crate::plan::{NodeId, Plan, Shape};
use crate::tag::Tag;

const MOST_SHOWN_BYTES: usize = 32;
const MOST_SHOWN_CHARACTERS: usize = 80;
/// A longer value is not converted, and a longer element is not looked for after damage.
const LONGEST: usize = 64 << 10;

/// What the grammar expects within an element.
#[derive(Clone, Copy)]
enum Expected {
    /// There is no grammar, or it has nothing to say here.
    Anything,
    Root,
    /// The tag of this number of a node.
    Inner(NodeId, usize),
    MemberOf(NodeId),
}

struct Tree<'a> {
    plan: Option<&'a Plan>,
    scout: Scout<'a>,
    fill: &'a [u8],
    out: &'a mut dyn Write,
    is_damaged: bool,
}

pub(crate) fn tree(
    plan: Option<&Plan>,
    options: &Asn1Options,
    source: &Source,
    out: &mut dyn Write,
) -> Result<(), ReadError> {
    writeln!(out, "{:>10} {:>9}  element", "offset", "bytes")?;
    let mut tree =
        Tree { plan, scout: Scout::new(source), fill: &options.fill, out, is_damaged: false };
    Pieces::new(source, options.framing, &options.fill, options.max_record_size)?.each(
        &mut |piece| match piece {
            Piece::Framing(span) if span.is_empty() => Ok(()),
            Piece::Framing(span) => tree.bytes(span, 0, "framing"),
            Piece::Fill(span) => tree.line(span.start, span.end - span.start, 0, "fill"),
            Piece::Values { span, .. } => tree.values(span),
            Piece::Damaged { span, message, .. } => tree.damaged(span, 0, &message),
        },
    )?;
    if tree.is_damaged {
        Err(ReadError::file("damaged", "some of it is not BER; see the lines marked `damaged`"))
    } else {
        Ok(())
    }
}

impl<'a> Tree<'a> {
    fn values(&mut self, Range { start: mut at, end: limit }: Range<u64>) -> Result<(), ReadError> {
        while at < limit {
            let fill = self.fill;
            let mut next = self.scout.window.find(at..limit, |byte| !fill.contains(&byte))?;
            // FF also begins a long, private tag.
            if next > at && self.nests(next - 1, limit)? && !self.nests(next, limit)? {
                next -= 1;
            }
            if next > at {
                self.line(at, next - at, 0, "fill")?;
            }
            at = if next < limit {
                self.element(next, limit, 0, Expected::Root, &mut 0)?
            } else {
                next
            };
        }
        Ok(())
    }

    /// Whether a constructed element in which everything nests is at `at`.
    fn nests(&mut self, at: u64, limit: u64) -> Result<bool, ReadError> {
        let has_members = self
            .scout
            .header(at, limit)?
            .is_ok_and(|header| header.is_constructed && header.length > 2);
        Ok(has_members
            && end_of(self.scout.bytes(at..limit.min(at + LONGEST as u64))?, 0, 0, true).is_ok())
    }

    /// Prints the element at `at`, and gives where the next begins.
    fn element(
        &mut self,
        at: u64,
        limit: u64,
        depth: usize,
        expected: Expected,
        cursor: &mut usize,
    ) -> Result<u64, ReadError> {
        let header = self.scout.header(at, limit)?.and_then(|header| match header.total() {
            _ if depth == MOST_NESTING => Err(Flaw::TooDeep),
            // What there is of a constructed one is still worth seeing.
            Some(total) if total as u64 > limit - at && !header.is_constructed => {
                Err(Flaw::Overrun)
            }
            _ => Ok(header),
        });
        let header = match header {
            Ok(header) => header,
            Err(flaw) => return self.skip_damage(at, limit, depth, flaw),
        };
        let (name, inner, reading) = self.name(expected, header.tag, cursor);
        let (start, stated) =
            (at + u64::from(header.size), header.total().map(|total| at + total as u64));
        if let (Some(end), false) = (stated, header.is_constructed) {
            let value = self.value(reading, at..end, header)?;
            return self
                .line(at, end - at, depth, &format!("{}{name}: {value}", header.tag))
                .map(|()| end);
        }
        // Finding each nested end anew would make a damaged file take the square of its length.
        let end = stated.or(self.scout.end(at, limit.min(at + LONGEST as u64))?.ok());
        let form = if stated.is_some() { "" } else { " (indefinite length)" };
        self.line(
            at,
            end.map_or("?".into(), |end| (end - at).to_string()),
            depth,
            &format!("{}{name}{form}", header.tag),
        )?;

        let (limit, mut next, mut cursor) = (stated.map_or(limit, |end| end.min(limit)), start, 0);
        while next < limit {
            if stated.is_none() && self.scout.is_end_of_contents(next, limit)? {
                return Ok(next + 2);
            }
            next = self.element(next, limit, depth + 1, inner, &mut cursor)?;
        }
        if stated != Some(next) {
            self.damaged(next..next, depth + 1, &format!("the element at byte {at} is cut short"))?;
        }
        Ok(next)
    }

    fn skip_damage(
        &mut self,
        at: u64,
        limit: u64,
        depth: usize,
        flaw: Flaw,
    ) -> Result<u64, ReadError> {
        let mut next = if flaw == Flaw::TooDeep { limit } else { at + 1 };
        while next < limit && !self.nests(next, limit)? {
            next += 1;
        }
        let why = match flaw {
            Flaw::Overrun => "longer than what holds it",
            Flaw::Header => "not a tag and length",
            Flaw::TooDeep => "nested too deeply",
        };
        self.damaged(at..next, depth, why).map(|()| next)
    }

    /// An element's names, what to expect within it, and how it is read if it is a simple value.
    fn name(
        &self,
        expected: Expected,
        tag: Tag,
        cursor: &mut usize,
    ) -> (String, Expected, Option<&'a Reading>) {
        let unknown = || (" (not in the grammar)".to_owned(), Expected::Anything, None);
        let member = |plan: &Plan, node, cursor: &mut usize| {
            Some(plan.members(node)?.find(tag, cursor)?.node())
        };
        let (plan, found) = match (self.plan, expected) {
            (None, _) | (_, Expected::Anything) => {
                return (String::new(), Expected::Anything, None);
            }
            (Some(plan), Expected::Root) => {
                (plan, plan.accepts(Plan::ROOT, tag).then_some((Plan::ROOT, 0)))
            }
            (Some(plan), Expected::Inner(node, level)) => (plan, Some((node, level))),
            (Some(plan), Expected::MemberOf(node)) => {
                let cursor = if plan.item(node).is_some() { &mut 0 } else { cursor };
                (plan, member(plan, node, cursor).map(|node| (node, 0)))
            }
        };
        let Some((mut id, mut level)) = found else { return unknown() };
        let mut names = Vec::new();
        let (inner, reading) = loop {
            let node = &plan.nodes[id];
            names.extend(
                [if id == Plan::ROOT { &*plan.name } else { &*node.name }]
                    .into_iter()
                    .filter(|name| level == 0 && !name.is_empty()),
            );
            match &node.shape {
                _ if node.tags.get(level).is_some_and(|&own| own != tag) => return unknown(),
                _ if level < node.wrappers => break (Expected::Inner(id, level + 1), None),
                Shape::Choice(_) => match member(plan, id, &mut 0) {
                    Some(chosen) => (id, level) = (chosen, 0),
                    None => return unknown(),
                },
                Shape::Struct(..) | Shape::List(_) => break (Expected::MemberOf(id), None),
                Shape::Leaf(leaf) => break (Expected::Anything, Some(&leaf.reading)),
                Shape::Raw(_) => break (Expected::Anything, None),
            }
        };
        (
            if names.is_empty() { String::new() } else { format!(" {}", names.join(".")) },
            inner,
            reading,
        )
    }

    /// The contents in hex, and what the reader makes of them if that is something else.
    fn value(
        &mut self,
        reading: Option<&'a Reading>,
        span: Range<u64>,
        header: Header,
    ) -> Result<String, ReadError> {
        let contents = span.start + u64::from(header.size)..span.end;
        let hex = self.hex(contents.clone())?;
        if header.length > LONGEST {
            return Ok(hex);
        }
        let bytes = self.scout.bytes(contents)?;
        let shown = match reading.map(|reading| (reading, reading.convert_one(bytes))) {
            Some((reading, None)) => format!("null, {}", reading.misfit(bytes)),
            Some((_, Some(array))) if array.data_type().is_binary() => return Ok(hex),
            Some((_, Some(array))) => {
                let (cell, mut scratch) = (CellText::new(&array)?, Vec::new());
                let text = String::from_utf8_lossy(cell.get(0, &mut scratch)?).into_owned();
                if cell.is_text() { format!("{text:?}") } else { text }
            }
            None if bytes.len() > 1 && bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) => {
                format!("{:?}", String::from_utf8_lossy(bytes))
            }
            None => return Ok(hex),
        };
        let cut = if shown.chars().count() > MOST_SHOWN_CHARACTERS { "…" } else { "" };
        Ok(format!("{hex} = {shown:.MOST_SHOWN_CHARACTERS$}{cut}"))
    }

    fn hex(&mut self, span: Range<u64>) -> Result<String, ReadError> {
        let end = span.end.min(span.start + MOST_SHOWN_BYTES as u64);
        Ok(hex::encode(self.scout.bytes(span.start..end)?)
            + if end < span.end { "…" } else { "" })
    }

    fn damaged(&mut self, span: Range<u64>, depth: usize, why: &str) -> Result<(), ReadError> {
        self.is_damaged = true;
        self.bytes(span, depth, &format!("damaged, {why}"))
    }

    fn bytes(&mut self, span: Range<u64>, depth: usize, what: &str) -> Result<(), ReadError> {
        let hex = self.hex(span.clone())?;
        self.line(
            span.start,
            span.end - span.start,
            depth,
            format!("{what}: {hex}").trim_end_matches([':', ' ']),
        )
    }

    fn line(
        &mut self,
        at: u64,
        len: impl std::fmt::Display,
        depth: usize,
        text: &str,
    ) -> Result<(), ReadError> {
        Ok(writeln!(self.out, "{at:>10} {len:>9}  {:indent$}{text}", "", indent = 2 * depth)?)
    }
}
