//! One pass over the XML.

use std::fmt::Display;
use std::io::BufRead;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{XmlVersion, escape};
use twoport_core::{ReadError, Source};

use crate::elements::{Element, Field, Kind};
use crate::stencil::{self, Places, Stencil};
use crate::window::{Lines, Window};

const DEEPEST: usize = 64;
/// Readings with and without a cost or a quality may come by turns.
const MOST_STENCILS: usize = 6;

pub(crate) struct Reading<'a> {
    /// Its bytes, and where they start in the file.
    pub raw: &'a [u8],
    pub offset: u64,
    /// Its fields, as places in `text`.
    pub fields: &'a Places,
    pub text: &'a [u8],
}

/// Whoever makes a pass takes what it needs.
#[expect(unused_variables)]
pub(crate) trait Visitor {
    fn open(&mut self, element: Element) -> Result<(), ReadError>;
    fn close(&mut self, element: Element) {}
    fn link(&mut self, rel: &str, href: &str) -> Result<(), ReadError> {
        Ok(())
    }
    /// A field outside a reading.
    fn field(&mut self, field: Field, text: &str) -> Result<(), ReadError> {
        Ok(())
    }
    fn reading(&mut self, reading: Reading) -> Result<(), ReadError>;
}

#[derive(Default)]
pub(crate) struct Document {
    /// The first element's name.
    pub root: Option<String>,
    pub names_espi: bool,
}

pub(crate) fn scan(source: &Source, visitor: &mut impl Visitor) -> Result<Document, ReadError> {
    let mut xml = quick_xml::Reader::from_reader(Window::new(source));
    // A name such as PG&E in a title costs no reading.
    xml.config_mut().allow_dangling_amp = true;
    let (mut scan, mut buffer) = (Scan { visitor, state: State::default() }, Vec::new());
    loop {
        if scan.state.open.last() == Some(&Element::Resource(Kind::Block)) {
            scan.hurry(xml.get_mut())?;
        }
        if scan.state.reading.is_none() {
            xml.get_mut().release();
        }
        buffer.clear();
        let before = xml.get_ref().position();
        let fault = match xml.read_event_into(&mut buffer) {
            Ok(Event::Eof) if scan.state.open.is_empty() => return Ok(scan.state.document),
            Ok(Event::Eof) => damaged("it was cut short"),
            Ok(event) => match scan.take(event, xml.get_ref()) {
                Ok(()) => continue,
                Err(error) => error,
            },
            Err(quick_xml::Error::Io(error)) => {
                std::sync::Arc::into_inner(error).map_or(damaged("it cannot be read"), Into::into)
            }
            Err(error) => damaged(error),
        };
        return Err(match fault {
            ReadError::File(mut failure) => {
                failure.message += &format!(" (line {})", Lines::new(source).at(before)?);
                failure.into()
            }
            other => other,
        });
    }
}

fn damaged(why: impl Display) -> ReadError {
    ReadError::file("damaged", format!("the XML is not well formed: {:.200}", why.to_string()))
}

#[derive(Default)]
struct State {
    open: Vec<Element>,
    document: Document,
    /// Where the open reading starts in the file.
    reading: Option<u64>,
    /// The text of the open field, after those of the reading's other fields.
    text: String,
    /// Where the open field starts, in `text` and in the file.
    field: (usize, u64),
    /// The open reading's fields, in `text` and in its own bytes.
    fields: Places,
    raw_fields: Places,
    stencils: Vec<Stencil>,
}

struct Scan<'a, V> {
    visitor: &'a mut V,
    state: State,
}

impl<V: Visitor> Scan<'_, V> {
    /// Takes the readings that fit a stencil, up to the first thing that does not.
    fn hurry(&mut self, window: &mut Window) -> Result<(), ReadError> {
        let State { stencils, fields, .. } = &mut self.state;
        loop {
            window.release();
            let position = window.position();
            let ahead = window.ahead(2 * stencil::LONGEST)?;
            let bytes = ahead.trim_ascii_start();
            let Some(length) = stencils.iter().rev().find_map(|stencil| stencil.fit(bytes, fields))
            else {
                return Ok(());
            };
            let (blank, raw) = (ahead.len() - bytes.len(), &bytes[..length]);
            self.visitor.reading(Reading {
                raw,
                offset: position + blank as u64,
                fields,
                text: raw,
            })?;
            window.consume(blank + length);
        }
    }

    fn take(&mut self, event: Event, window: &Window) -> Result<(), ReadError> {
        let after = window.position();
        match event {
            Event::Start(tag) => {
                self.open(&tag, after - tag.len() as u64 - "<>".len() as u64, after)
            }
            Event::Empty(tag) => {
                self.open(&tag, after - tag.len() as u64 - "</>".len() as u64, after)?;
                self.close(window, after)
            }
            Event::End(_) => {
                let read = window.since(self.state.reading.unwrap_or(after));
                let tag = memchr::memrchr(b'<', read).map_or(0, |start| read.len() - start);
                self.close(window, after - tag as u64)
            }
            Event::Text(text) => self.text(&text),
            Event::CData(text) => self.text(&text),
            Event::GeneralRef(name) => match name.resolve_char_ref().map_err(damaged)? {
                Some(character) => self.text(character.encode_utf8(&mut [0; 4])),
                // Passing over it could pass over readings.
                None => self.text(escape::resolve_xml_entity(&name).ok_or_else(|| {
                    let message = format!(
                        "the file uses the entity `&{:.40};`, and none is ever expanded",
                        &*name
                    );
                    ReadError::file("entity", message)
                })?),
            },
            _ => Ok(()),
        }
    }

    fn text(&mut self, text: &str) -> Result<(), ReadError> {
        match self.state.open.last() {
            Some(Element::Field(_)) if self.state.text.len() < 1 << 20 => self.state.text += text,
            Some(Element::Field(_)) => {
                return Err(ReadError::file("too_large", "a field has more than 1 MiB"));
            }
            Some(Element::Content) if text.contains("IntervalReading") => {
                return Err(ReadError::file(
                    "not_green_button",
                    "an entry has its readings as text, not as elements",
                ));
            }
            None if !text
                .trim_matches(|each: char| each.is_whitespace() || each == '\0')
                .is_empty() =>
            {
                return Err(damaged("there is text outside the root element"));
            }
            _ => {}
        }
        Ok(())
    }

    /// The tag lies between `start` and `end`.
    fn open(&mut self, tag: &BytesStart, start: u64, end: u64) -> Result<(), ReadError> {
        let (state, name) = (&mut self.state, tag.local_name().into_inner());
        if state.open.len() == DEEPEST {
            return Err(ReadError::file(
                "too_deep",
                format!("elements are nested more than {DEEPEST} deep"),
            ));
        }
        let element = state.open.last().unwrap_or(&Element::Outside).child(name);
        let Document { root, names_espi } = &mut state.document;
        root.get_or_insert_with(|| name.to_owned());
        *names_espi = *names_espi || tag.attributes_raw().contains("naesb.org/espi");
        state.open.push(element);
        match element {
            Element::Reading => {
                state.reading = Some(start);
                state.fields.clear();
                state.raw_fields.clear();
            }
            _ if name == "IntervalReading" => {
                return Err(ReadError::file(
                    "not_green_button",
                    "a reading is not directly within an IntervalBlock",
                ));
            }
            Element::Field(_) => state.field = (state.text.len(), end),
            Element::Link => {
                let (mut rel, mut href) = Default::default();
                for attribute in tag.attributes().with_checks(false) {
                    let attribute = attribute.map_err(damaged)?;
                    let value = attribute.normalized_value(XmlVersion::default());
                    match attribute.key.into_inner() {
                        "rel" => rel = value.unwrap_or(attribute.value),
                        "href" => href = value.unwrap_or(attribute.value),
                        _ => {}
                    }
                }
                self.visitor.link(rel.trim(), href.trim())?;
            }
            _ => self.visitor.open(element)?,
        }
        Ok(())
    }

    /// Within a reading, the end tag begins at `start`.
    fn close(&mut self, window: &Window, start: u64) -> Result<(), ReadError> {
        let state = &mut self.state;
        match (state.open.pop(), state.reading) {
            (Some(Element::Field(field)), Some(reading)) => {
                state.fields.push((field, state.field.0..state.text.len()));
                state
                    .raw_fields
                    .push((field, (state.field.1 - reading) as usize..(start - reading) as usize));
            }
            (Some(Element::Field(field)), None) => {
                self.visitor.field(field, state.text.trim())?;
                state.text.clear();
            }
            (Some(Element::Reading), Some(offset)) => {
                let raw = window.since(offset);
                self.visitor.reading(Reading {
                    raw,
                    offset,
                    fields: &state.fields,
                    text: state.text.as_bytes(),
                })?;
                state.stencils.extend(Stencil::new(raw, &state.raw_fields));
                if state.stencils.len() > MOST_STENCILS {
                    state.stencils.remove(0);
                }
                state.reading = None;
                state.text.clear();
            }
            (element, _) => element.into_iter().for_each(|element| self.visitor.close(element)),
        }
        Ok(())
    }
}
