//! The first pass: everything but the readings.

use twoport_core::ReadError;

use crate::elements::{Element, Field, Kind};
use crate::scan::{Reading, Visitor};

/// The most that the entries' links and fields may take.
const MOST_BYTES: usize = 1 << 30;

/// An entry's links.
#[derive(Default)]
pub(crate) struct Entry {
    pub own: Option<Box<str>>,
    pub up: Option<Box<str>>,
    pub related: Vec<Box<str>>,
}

pub(crate) struct Resource {
    pub kind: Kind,
    pub entry: usize,
    /// The resource that it is nested in, as the earliest files have it.
    pub parent: Option<usize>,
    /// How many usage points have begun up to here.
    pub section: usize,
    pub fields: Vec<(Field, Box<str>)>,
    pub readings: u64,
}

impl Resource {
    pub fn field(&self, wanted: Field) -> Option<&str> {
        self.fields.iter().find(|(field, _)| *field == wanted).map(|(_, text)| &**text)
    }
}

pub(crate) struct Catalogue {
    /// The first stands for whatever is outside all entries.
    pub entries: Vec<Entry>,
    pub resources: Vec<Resource>,
    entry: usize,
    open: Vec<usize>,
    section: usize,
    bytes: usize,
}

impl Catalogue {
    pub fn new() -> Self {
        let (resources, open) = Default::default();
        Self { entries: vec![Entry::default()], resources, entry: 0, open, section: 0, bytes: 0 }
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.resources.iter().filter(|resource| resource.kind == kind).count()
    }

    fn keep(&mut self, text: &str) -> Result<Box<str>, ReadError> {
        self.bytes += text.len() + size_of::<Resource>();
        if self.bytes > MOST_BYTES {
            let message =
                format!("the entries take more than {MOST_BYTES} bytes without their readings");
            return Err(ReadError::file("too_large", message));
        }
        Ok(text.into())
    }
}

impl Visitor for Catalogue {
    fn open(&mut self, element: Element) -> Result<(), ReadError> {
        match element {
            Element::Entry => {
                self.entry = self.entries.len();
                self.entries.push(Entry::default());
            }
            Element::Resource(kind) => {
                self.section += usize::from(kind == Kind::UsagePoint);
                let (entry, parent, section) =
                    (self.entry, self.open.last().copied(), self.section);
                self.open.push(self.resources.len());
                self.resources.push(Resource {
                    kind,
                    entry,
                    parent,
                    section,
                    fields: Vec::new(),
                    readings: 0,
                });
            }
            _ => return Ok(()),
        }
        self.keep("").map(drop)
    }

    fn close(&mut self, element: Element) {
        match element {
            Element::Entry => self.entry = 0,
            Element::Resource(_) => drop(self.open.pop()),
            _ => {}
        }
    }

    fn link(&mut self, rel: &str, href: &str) -> Result<(), ReadError> {
        let href = self.keep(href)?;
        let entry = &mut self.entries[self.entry];
        match rel {
            _ if href.is_empty() => {}
            "self" => entry.own = Some(href),
            "up" => entry.up = Some(href),
            "related" => entry.related.push(href),
            _ => {}
        }
        Ok(())
    }

    fn field(&mut self, field: Field, text: &str) -> Result<(), ReadError> {
        if let Some(&open) = self.open.last().filter(|_| !text.is_empty()) {
            let text = self.keep(text)?;
            self.resources[open].fields.push((field, text));
        }
        Ok(())
    }

    #[inline]
    fn reading(&mut self, _: Reading) -> Result<(), ReadError> {
        self.open.last().into_iter().for_each(|&block| self.resources[block].readings += 1);
        Ok(())
    }
}
