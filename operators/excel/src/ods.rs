//! OpenDocument sheets, row by row.
//!
//! Calamine holds such a sheet as a rectangle, so that a file of one kilobyte with one far-away
//! cell would take gigabytes.

use std::collections::HashSet;
use std::io::{self, BufRead, Read, Seek, SeekFrom};

use calamine::{CellErrorType, DataRef};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use twoport_core::{ReadError, Source, Watch};
use zip::ZipArchive;

use crate::package::{damaged, protected};
use crate::spool::within_row;
use crate::workbook::{Cells, within_sheets};

/// A run of spaces is stored as a count, which must not be trusted further than a cell can be long.
const MOST_SPACES: usize = 32_767;
/// The parser keeps the name of each open element.
const DEEPEST: usize = 256;

pub(crate) struct Ods {
    content: Source,
    /// Each with the offset of its start tag in `content`.
    sheets: Vec<(String, u64)>,
    hidden: HashSet<String>,
}

impl Ods {
    pub fn open(source: &Source, watch: &Watch) -> Result<Self, ReadError> {
        let mut archive = ZipArchive::new(watch.cursor(source)).map_err(damaged)?;
        let mut manifest = Vec::new();
        let part = archive.by_name("META-INF/manifest.xml").map_err(damaged)?;
        part.take(1 << 20).read_to_end(&mut manifest).map_err(damaged)?;
        if memchr::memmem::find(&manifest, b":encryption-data").is_some() {
            return Err(protected());
        }
        let mut part = archive.by_name("content.xml").map_err(damaged)?;
        let content = source.rewritten(|out| Ok(io::copy(&mut part, out).map(drop)?))?;

        let (mut xml, mut sheets, mut is_workbook) =
            (Xml::at(&content, 0, watch)?, Vec::new(), false);
        let (mut style, mut hiding_styles, mut hidden) = (None, HashSet::new(), HashSet::new());
        loop {
            let offset = xml.reader.buffer_position();
            match xml.next()? {
                Event::Start(tag) if tag.name().0 == "table:table" => {
                    let name = attribute(&tag, "table:name")?.unwrap_or_default();
                    if attribute(&tag, "table:style-name")?
                        .is_some_and(|own| hiding_styles.contains(&own))
                    {
                        hidden.insert(name.clone());
                    }
                    sheets.push((name, offset));
                    within_sheets(sheets.len())?;
                    xml.skip()?;
                }
                Event::Start(tag) if tag.name().0 == "style:style" => {
                    style = attribute(&tag, "style:name")?
                }
                Event::Start(tag)
                    if tag.name().0 == "style:table-properties"
                        && attribute(&tag, "table:display")?
                            .is_some_and(|shown| shown == "false") =>
                {
                    hiding_styles.extend(style.take());
                    within_sheets(hiding_styles.len())?;
                }
                Event::Start(tag) => is_workbook |= tag.name().0 == "office:spreadsheet",
                Event::Eof if is_workbook => return Ok(Self { content, sheets, hidden }),
                Event::Eof => {
                    return Err(ReadError::file("format", "this document is no workbook"));
                }
                _ => {}
            }
        }
    }
}

impl Cells for Ods {
    fn sheet_names(&self) -> Vec<String> {
        self.sheets.iter().map(|(name, _)| name.clone()).collect()
    }

    fn hidden_sheets(&self) -> HashSet<String> {
        self.hidden.clone()
    }

    fn counts_from_1904(&self) -> bool {
        false
    }

    fn each_cell(
        &mut self,
        sheet: &str,
        mut take: impl FnMut((u32, u32), Option<&DataRef>) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let (_, offset) =
            self.sheets.iter().find(|(name, _)| name == sheet).expect("one of its names");
        let watch = Watch::default();
        let (mut xml, mut next) = (Xml::at(&self.content, *offset, &watch)?, 0);
        let mut rows = || loop {
            match xml.next()? {
                Event::Start(tag) if tag.name().0 == "table:table-row" => {
                    let rows = run(&mut next, &tag, "table:number-rows-repeated")?;
                    let cells = xml.row(rows.start)?;
                    // A sheet ends with a million blank rows as one element.
                    for row in rows.take_while(|_| !cells.is_empty()) {
                        for (columns, value) in &cells {
                            columns
                                .clone()
                                .try_for_each(|column| take((row, column), Some(value)))?;
                        }
                    }
                }
                // Charts have tables of their own.
                Event::Start(tag) if tag.name().0 == "table:shapes" => xml.skip()?,
                Event::End(tag) if tag.name().0 == "table:table" => return Ok(()),
                Event::Eof => return Err(cut_short()),
                _ => {}
            }
        };
        let result = rows();
        watch.check().and(result)
    }
}

type Run = std::ops::Range<u32>;

/// The rows or columns, from `next` on, that `tag` stands for.
fn run(next: &mut u32, tag: &BytesStart, repeats: &str) -> Result<Run, ReadError> {
    let count = attribute(tag, repeats)?.map_or(Ok(1), |count| count.parse()).map_err(damaged)?;
    let end =
        next.checked_add(count).ok_or_else(|| damaged("a sheet is larger than any can be"))?;
    Ok(std::mem::replace(next, end)..end)
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>, ReadError> {
    let Some(found) = tag.try_get_attribute(name).map_err(damaged)? else { return Ok(None) };
    Ok(Some(unescape(&found.value).map_err(damaged)?.into_owned()))
}

fn cut_short() -> ReadError {
    damaged("its XML is cut short")
}

struct Xml<'a> {
    reader: Reader<Box<dyn BufRead + 'a>>,
    buffer: Vec<u8>,
    depth: usize,
}

impl Xml<'_> {
    fn at(content: &Source, offset: u64, watch: &Watch) -> Result<Self, ReadError> {
        let mut cursor = watch.cursor(content);
        cursor.seek(SeekFrom::Start(offset))?;
        let mut reader = Reader::from_reader(Box::new(cursor) as Box<dyn BufRead>);
        reader.config_mut().expand_empty_elements = true;
        Ok(Self { reader, buffer: Vec::new(), depth: 0 })
    }

    fn next(&mut self) -> Result<Event<'_>, ReadError> {
        self.buffer.clear();
        let event = self.reader.read_event_into(&mut self.buffer).map_err(damaged)?;
        match event {
            Event::Start(_) if self.depth == DEEPEST => {
                let message = format!("the workbook's XML is nested more than {DEEPEST} deep");
                return Err(ReadError::file("too_deep", message));
            }
            Event::Start(_) => self.depth += 1,
            Event::End(_) => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        Ok(event)
    }

    /// Passes over the rest of the element that has just begun.
    fn skip(&mut self) -> Result<(), ReadError> {
        let mut depth = 1_u64;
        while depth > 0 {
            match self.next()? {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                Event::Eof => return Err(cut_short()),
                _ => {}
            }
        }
        Ok(())
    }

    /// The cells of the row that has just begun, or none if it is blank.
    fn row(&mut self, number: u32) -> Result<Vec<(Run, DataRef<'static>)>, ReadError> {
        let (mut cells, mut next, mut bytes) = (Vec::new(), 0, 0);
        loop {
            match self.next()? {
                Event::Start(tag) => {
                    let columns = run(&mut next, &tag, "table:number-columns-repeated")?;
                    let value = match stored(&tag)? {
                        Some(value) => self.skip().map(|()| value)?,
                        None => DataRef::String(self.text()?),
                    };
                    if !columns.is_empty()
                        && !matches!(&value, DataRef::String(text) if text.is_empty())
                    {
                        if let DataRef::String(text) = &value {
                            bytes += text.len();
                        }
                        cells.push((columns, value));
                        within_row(number, cells.len(), bytes)?;
                    }
                }
                Event::End(_) => break,
                Event::Eof => return Err(cut_short()),
                _ => {}
            }
        }
        if cells.iter().all(
            |(_, value)| matches!(value, DataRef::String(text) if text.trim_ascii().is_empty()),
        ) {
            cells.clear();
        }
        Ok(cells)
    }

    /// The paragraphs of the cell that has just begun.
    fn text(&mut self) -> Result<String, ReadError> {
        let (mut text, mut depth, mut paragraphs, mut spaces) = (String::new(), 0_u64, 0_u64, 0);
        loop {
            match self.next()? {
                // Comments and pictures.
                Event::Start(tag) if !tag.name().0.starts_with("text:") => self.skip()?,
                Event::Start(tag) => {
                    depth += 1;
                    match tag.name().0 {
                        "text:p" | "text:h" => {
                            paragraphs += 1;
                            text.extend((paragraphs > 1).then_some('\n'));
                        }
                        "text:line-break" => text.push('\n'),
                        "text:tab" => text.push('\t'),
                        "text:s" => text.extend(
                            run(&mut spaces, &tag, "text:c")?.take(MOST_SPACES + 1).map(|_| ' '),
                        ),
                        _ => {}
                    }
                    if spaces as usize > MOST_SPACES {
                        return Err(ReadError::file(
                            "expansion",
                            format!("a cell has more than {MOST_SPACES} spaces"),
                        ));
                    }
                }
                Event::End(_) if depth == 0 => return Ok(text),
                Event::End(_) => depth -= 1,
                Event::Text(part) if depth > 0 => text.push_str(&part.xml10_content()),
                Event::CData(part) => text.push_str(&part.xml10_content()),
                Event::GeneralRef(name) => {
                    text.push_str(
                        &unescape(&format!("&{};", name.xml10_content())).map_err(damaged)?,
                    );
                }
                Event::Eof => return Err(cut_short()),
                _ => {}
            }
        }
    }
}

/// The value that a cell's attributes hold. Text is mostly in its paragraphs instead.
fn stored(tag: &BytesStart) -> Result<Option<DataRef<'static>>, ReadError> {
    let mut stored = None;
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(damaged)?;
        let value = &*attribute.value;
        stored = Some(match attribute.key.0 {
            "office:value-type" | "calcext:value-type" if value == "error" => {
                return Ok(Some(DataRef::Error(CellErrorType::Value)));
            }
            _ if value.trim_ascii().is_empty() => continue,
            "office:value" => DataRef::Float(value.trim().parse().map_err(damaged)?),
            "office:boolean-value" => {
                DataRef::Bool(value.eq_ignore_ascii_case("true") || value == "1")
            }
            "office:date-value" => DataRef::DateTimeIso(value.into()),
            "office:time-value" => DataRef::DurationIso(value.into()),
            "office:string-value" if stored.is_none() => {
                DataRef::String(unescape(value).map_err(damaged)?.into())
            }
            _ => continue,
        });
    }
    Ok(stored)
}
