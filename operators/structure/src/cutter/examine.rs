//! What lies at one offset: its frame, its structure, and whether the two agree.

use std::ops::Range;

use twoport_core::framing::{Frames, Window};

use crate::Widths;
use crate::field::Value;
use crate::frames::{Frame, Framer};
use crate::layout::{Layout, Step};
use crate::walk::{Bytes, Miss, Walked, Walker};

pub(super) enum Found {
    /// Its cells have been noted.
    Record(Record),
    Trouble(Box<Trouble>),
    /// A line of this many bytes with nothing in it.
    Blank(usize),
    /// Nothing can be said until the window holds this many bytes.
    More(usize),
}

pub(super) struct Record {
    pub structure: usize,
    /// In the window.
    pub span: Range<usize>,
    /// Of its frame.
    pub len: usize,
    pub is_unfinished: bool,
}

pub(super) struct Trouble {
    pub code: &'static str,
    pub message: String,
    pub column: String,
    /// The structure whose conditions hold.
    pub structure: Option<usize>,
    /// Of the frame, if something says how long it is.
    pub len: Option<usize>,
}

impl Trouble {
    #[cold]
    fn new(
        code: &'static str,
        message: impl Into<String>,
        structure: Option<usize>,
        len: Option<usize>,
    ) -> Box<Self> {
        Box::new(Self { code, message: message.into(), column: String::new(), structure, len })
    }

    pub fn in_record(
        record: &Record,
        code: &'static str,
        message: String,
        column: &str,
    ) -> Box<Self> {
        Box::new(Self {
            column: column.to_owned(),

            ..*Self::new(code, message, Some(record.structure), Some(record.len))
        })
    }
}

pub(super) struct Examiner<'a> {
    pub walker: Walker<'a>,
    pub framer: Framer,
    /// For each structure: whether what follows depends on its fields being sound. The others'
    /// are checked when they are converted.
    pub is_checked_at_once: Vec<bool>,
    /// Of every record, if there is one structure, of one run, that nothing depends on.
    pub only_size: Option<usize>,
    layout: &'a Layout,
    body: Range<u64>,
    /// Where every structure has the same.
    common_size: Option<usize>,
    /// Records have no frames and are all text, so a line break means that they have slipped.
    refuses_breaks: bool,
    /// See [`Start`](super::Start).
    is_ragged: bool,
}

impl<'a> Examiner<'a> {
    pub fn new(layout: &'a Layout, body: Range<u64>, is_ragged: bool) -> Self {
        let (structures, framer) = (&layout.structures, Framer::new(layout));
        let may_slip = matches!(layout.frames, Frames::Plain | Frames::Fixed(_))
            && structures.iter().any(|each| each.is_sync);
        let is_checked_at_once = structures.iter().map(|each| {
            may_slip || !each.is_emitted || each.count.is_some() || !each.stores.is_empty()
        });
        let is_checked_at_once: Vec<_> = is_checked_at_once.collect();
        let is_alone = is_checked_at_once == [false]
            && structures[0].tests.is_empty()
            && matches!(structures[0].steps[..], [Step::Run { .. }]);
        let only_size = match layout.frames {
            Frames::Plain => structures[0].size,
            Frames::Fixed(size) => structures[0].size.and(Some(size.get())),
            _ => None,
        };
        Self {
            walker: Walker::new(layout),
            only_size: only_size.filter(|_| is_alone),
            is_checked_at_once,
            common_size: structures[0]
                .size
                .filter(|_| structures.iter().all(|each| each.size == structures[0].size)),
            refuses_breaks: layout.is_text
                && layout.frames != Frames::Lines
                && layout.encoding.byte_of('\n').is_some(),
            is_ragged,
            framer,
            layout,
            body,
        }
    }

    /// What begins at the offset `at`, which the window holds. A record is noted as that of `row`.
    #[inline(always)]
    pub fn examine(
        &mut self,
        window: &Window,
        at: u64,
        row: usize,
        variables: &[Option<Value>],
        only_sync: bool,
    ) -> Found {
        let (held, layout) = (window.range(), self.layout);
        let (data, start) = (
            &window.bytes()[..(held.end.min(self.body.end) - held.start) as usize],
            (at - held.start) as usize,
        );
        let is_all = held.end >= self.body.end;
        let (span, len, is_unended) = match self.framer.frame(&data[start..], is_all) {
            Frame::Open => (start..data.len(), None, false),
            Frame::Whole { len, .. } if len > layout.record_limit => {
                return Found::Trouble(self.too_large(Some(len)));
            }
            Frame::Whole { record, len } => {
                (start + record.start..start + record.end, Some(len), false)
            }
            Frame::Unended(record) => {
                (start + record.start..start + record.end, Some(record.end), true)
            }
            Frame::Blank(len) => return Found::Blank(len),
            Frame::Longer(needed) => {
                return self.longer(at, needed, None, matches!(layout.frames, Frames::Length(_)));
            }
            Frame::Broken => {
                return Found::Trouble(Trouble::new(
                    "length",
                    "no record has the length that is stated here; see `framing`",
                    None,
                    None,
                ));
            }
        };
        let mut bytes = Bytes {
            data: &data[..span.end],
            start: span.start,
            widths: layout.widths.unwrap_or(Widths::Bytes),
        };
        if layout.widths.is_none() && !data[span.clone()].is_ascii() {
            match self.widths(bytes, row, variables) {
                Some(widths) => bytes.widths = widths,
                None => return Found::Trouble(Trouble::new("widths", AMBIGUOUS, None, len)),
            }
        }
        let walked = self.walker.record(bytes, row as u32, variables, only_sync);
        let undecided = self.walker.undecided.filter(|_| len.is_none());
        if let Some(needed) = undecided.filter(|&needed| !is_all && needed <= layout.record_limit) {
            self.walker.take_back();
            return Found::More(needed);
        }
        let trouble = match walked {
            Some((structure, Ok(walked))) => {
                let span = if len.is_some() { span } else { start..walked.end };
                let record = Record {
                    structure,
                    len: len.unwrap_or(span.len()),
                    span,
                    is_unfinished: is_unended || undecided.is_some(),
                };
                match self.disagreement(data, &record, walked, is_unended) {
                    None => return Found::Record(record),
                    Some(trouble) => trouble,
                }
            }
            Some((structure, Err(Miss::Short(needed)))) if len.is_none() => {
                return self.longer(at, needed, Some(structure), false);
            }
            Some((structure, Err(Miss::Short(needed)))) => {
                let message = format!(
                    "the record has {} bytes, and `{}` needs {needed} or more",
                    span.len(),
                    layout.structures[structure].name
                );
                Trouble::new(
                    if is_unended { "truncated" } else { "length" },
                    message,
                    Some(structure),
                    len,
                )
            }
            Some((structure, Err(Miss::Amount(column, message)))) => {
                Trouble { column, ..*Trouble::new("type", message, Some(structure), len) }.into()
            }
            None if undecided.is_some() => Trouble::new(
                "truncated",
                "these bytes at the end of the file are too few for a record",
                None,
                None,
            ),
            _ => Trouble::new(
                "unknown_kind",
                "the record matches no structure",
                None,
                len.or(self.common_size),
            ),
        };
        self.walker.take_back();
        Found::Trouble(trouble)
    }

    /// Between a record's fields and its frame.
    #[inline(always)]
    fn disagreement(
        &self,
        data: &[u8],
        record: &Record,
        walked: Walked,
        is_unended: bool,
    ) -> Option<Box<Trouble>> {
        let (layout, span) = (self.layout, &record.span);
        let trouble = |code, message: String, len| {
            Some(Trouble::new(code, message, Some(record.structure), len))
        };
        let name = &layout.structures[record.structure].name;
        if walked.end < span.end
            && !matches!(layout.frames, Frames::Fixed(_))
            && !data[walked.end..span.end].iter().all(|byte| layout.padding.contains(byte))
        {
            let message = format!(
                "the record has {} bytes, and `{name}` takes {}; a last skip with the size \"rest\" passes over the others",
                span.len(),
                walked.end - span.start
            );
            trouble("length", message, Some(record.len))
        } else if walked.is_trimmed
            && layout.encoding.byte_of('\t').is_some_and(|tab| data[span.clone()].contains(&tab))
        {
            trouble(
                "length",
                "the line is short and has a tab, which may stand for several spaces".into(),
                Some(record.len),
            )
        } else if walked.is_trimmed
            && is_unended
            && !self.is_ragged
            && layout.structures[record.structure].count.is_none()
        {
            trouble(
                "truncated",
                format!("the file ends within a `{name}`, without a line break"),
                Some(record.len),
            )
        } else if record.len == 0 {
            trouble("length", format!("this `{name}` has no bytes"), None)
        } else if record.len > layout.record_limit {
            Some(self.too_large(Some(record.len)))
        } else if self.refuses_breaks && self.has_break(data, record) {
            trouble(
                "length",
                "a field holds a line break; for a file of lines, set `framing` to \"lines\""
                    .into(),
                Some(record.len),
            )
        } else {
            None
        }
    }

    /// How many of `bytes` come before a line break that may mean that records have slipped.
    pub fn unbroken(&self, bytes: &[u8]) -> usize {
        let [cr, lf, nl] = self.framer.breaks;
        self.refuses_breaks
            .then(|| memchr::memchr3(cr, lf, nl, bytes))
            .flatten()
            .unwrap_or(bytes.len())
    }

    fn has_break(&self, data: &[u8], record: &Record) -> bool {
        let has_break = |bytes: &[u8]| self.unbroken(bytes) < bytes.len();
        has_break(&data[record.span.clone()])
            && self.values(data, record).any(|(_, bytes)| has_break(bytes))
    }

    #[cold]
    fn longer(&self, at: u64, needed: usize, structure: Option<usize>, is_stated: bool) -> Found {
        let left = self.body.end - at;
        Found::Trouble(match needed {
            _ if needed as u64 > left => Trouble::new(
                "truncated",
                format!("the file ends {left} bytes into a record of {needed} or more"),
                structure,
                None,
            ),
            _ if needed > self.layout.record_limit => self.too_large(is_stated.then_some(needed)),
            _ => return Found::More(needed),
        })
    }

    fn too_large(&self, len: Option<usize>) -> Box<Trouble> {
        Trouble::new(
            "too_large",
            format!("a record of more than `max_record_size`, {} bytes", self.layout.record_limit),
            None,
            len,
        )
    }

    /// For a line that is not ASCII: the way of counting in which it is just as long as its structure,
    /// if the other lines are too; or either if both put its fields in the same places.
    #[cold]
    fn widths(&mut self, bytes: Bytes, row: usize, variables: &[Option<Value>]) -> Option<Widths> {
        if str::from_utf8(&bytes.data[bytes.start..]).is_err() {
            return Some(Widths::Bytes);
        }
        let [by_bytes, by_characters] = [Widths::Bytes, Widths::Characters].map(|widths| {
            let walked = self
                .walker
                .record(Bytes { widths, ..bytes }, row as u32, variables, false)
                .and_then(|(_, walked)| walked.ok());
            let walked = walked.filter(|walked| {
                bytes.data[walked.end..].iter().all(|byte| self.layout.padding.contains(byte))
            });
            let starts: Vec<_> = self
                .walker
                .noted
                .iter()
                .filter_map(|&run| self.walker.cells[run].last().map(|cell| cell.start))
                .collect();
            self.walker.take_back();
            walked.map(|walked| {
                (!self.is_ragged && !walked.is_trimmed && walked.end == bytes.data.len(), starts)
            })
        });
        match (by_bytes, by_characters) {
            (Some((_, one)), Some((_, other))) if one == other => Some(Widths::Characters),
            (Some((true, _)), Some((false, _))) | (Some(_), None) => Some(Widths::Bytes),
            (Some((false, _)), Some((true, _))) | (None, _) => Some(Widths::Characters),
            (Some(_), Some(_)) => None,
        }
    }

    /// Each value of the record that has just been noted, with its field.
    fn values<'d>(
        &self,
        data: &'d [u8],
        record: &Record,
    ) -> impl Iterator<Item = (usize, &'d [u8])> {
        let start = record.span.start;
        self.layout.structures[record.structure].fields.clone().flat_map(move |index| {
            let field = &self.layout.fields[index];
            self.walker
                .last_cells(field.run, start)
                .iter()
                .map(move |&cell| (index, field.bytes(data, cell)))
        })
    }

    /// Of a field of that record which is in no list.
    pub fn last_bytes<'d>(&self, data: &'d [u8], field: usize) -> &'d [u8] {
        let field = &self.layout.fields[field];
        field.bytes(
            data,
            *self.walker.cells[field.run].last().expect("its record has just been noted"),
        )
    }

    /// Whether all that record's fields are sound. Gives its count, if it is a trailer.
    pub fn check(&self, data: &[u8], record: &Record) -> Result<Option<Value>, Box<Trouble>> {
        let fields = &self.layout.fields;
        if let Some((field, bytes)) =
            self.values(data, record).find(|&(field, bytes)| !fields[field].fits(bytes))
        {
            return Err(Trouble::in_record(
                record,
                "type",
                fields[field].misfit(bytes),
                &fields[field].path,
            ));
        }
        let count = self.layout.structures[record.structure].count.as_ref();
        Ok(count.and_then(|&(field, _)| fields[field].value(self.last_bytes(data, field))))
    }
}

const AMBIGUOUS: &str = "this line has characters of several bytes, and its length does not show whether sizes count bytes or characters; set `widths`";
