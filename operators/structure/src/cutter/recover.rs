//! After a record that is invalid: where the next one begins.

use twoport_core::ReadError;
use twoport_core::framing::Frames;

use super::examine::{Found, Trouble};
use super::{AHEAD, Cutter, Sink};

const STATED_IN_A_ROW: usize = 3;
const MOST_BAD_IN_A_ROW: usize = 64;

impl<S: Sink> Cutter<'_, S> {
    /// Reports what begins at `at`, and gives where reading goes on.
    #[cold]
    pub(super) fn recover(&mut self, at: u64, mut trouble: Trouble) -> Result<u64, ReadError> {
        // The records that follow a bad header are not those of the header before it. What cannot
        // be told after a trailer is most likely a header too.
        let header = trouble.structure.or(self
            .totals
            .state
            .closed_header()
            .filter(|_| trouble.code != "count"));
        for &(variable, _) in
            header.iter().flat_map(|&header| &self.layout.structures[header].stores)
        {
            self.totals.state.variables[variable] = None;
            self.sink.store(variable, None);
        }
        if let Some(structure) = trouble.structure {
            self.totals.state.see(structure, 1);
            self.totals.state.close_count(structure);
        }
        let stated = trouble.len.map(|len| self.body.end.min(at + len as u64));
        let is_cut = trouble.code == "truncated";
        // Without a length that could be damaged, a record that the file cuts short is just that.
        let has_length = matches!(self.layout.frames, Frames::Length(_))
            || (self.layout.frames == Frames::Plain
                && trouble
                    .structure
                    .is_some_and(|structure| self.layout.structures[structure].size.is_none()));
        let end = match stated {
            _ if self.layout.frames == Frames::Lines => return self.reject_line(at, trouble),
            _ if !self.layout.structures.iter().any(|structure| structure.is_sync) => stated,
            _ if is_cut && (self.is_growing || !has_length) => None,
            // A length that its record's fields contradict may have taken in other records.
            Some(stated) if self.leads_on(stated)? => match trouble.code {
                "length" | "too_large" => self.search(at + 1, stated)?.or(Some(stated)),
                _ => Some(stated),
            },
            _ => self.search(at + 1, self.body.end)?,
        };
        let end = end.unwrap_or(self.body.end);
        if Some(end) != stated && !(is_cut && end == self.body.end) {
            trouble.code = if is_cut { "length" } else { trouble.code };
            trouble.message += &match end == self.body.end {
                true => "; no record of a structure with `sync = true` follows, so the rest of the file is skipped".into(),
                false => format!("; reading goes on at byte {end}"),
            };
        }
        self.reject(at..end, trouble.code, trouble.message, trouble.column).map(|()| end)
    }

    fn reject_line(&mut self, at: u64, trouble: Trouble) -> Result<u64, ReadError> {
        let (breaks, window) = (self.examiner.framer.breaks, &mut self.scout.0);
        let end = window.find(at..self.body.end, |byte| breaks.contains(&byte))?;
        let next =
            self.body.end.min(end + 1 + u64::from(window.at(end, 2)?.starts_with(&breaks[..2])));
        self.totals.bytes.framing += next - end;
        self.reject(at..end, trouble.code, trouble.message, trouble.column).map(|()| next)
    }

    /// Whether records go on from `at`, so that no bytes were lost or added before it: a sound one, or the
    /// end of the file, comes after bad ones whose lengths are known.
    fn leads_on(&mut self, mut at: u64) -> Result<bool, ReadError> {
        // Stated lengths do not lead from one to the next by chance; equal sizes always do.
        let has_lengths = matches!(self.layout.frames, Frames::Length(_));
        for _ in 0..if has_lengths { STATED_IN_A_ROW } else { MOST_BAD_IN_A_ROW } {
            match if at < self.body.end { self.look(at, false)? } else { return Ok(true) } {
                Ok(()) => return Ok(true),
                Err(Some(len)) => at += len as u64,
                Err(None) => return Ok(false),
            }
        }
        Ok(has_lengths)
    }

    /// The first sync point from `from` on, before `to`.
    fn search(&mut self, from: u64, to: u64) -> Result<Option<u64>, ReadError> {
        for at in from..to {
            if self.look(at, true)?.is_ok() {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// Whether a record in which every field is sound begins at `at`. If not, its length where that is known.
    fn look(&mut self, at: u64, only_sync: bool) -> Result<Result<(), Option<usize>>, ReadError> {
        let ((window, examiner), mut wanted) = (&mut self.scout, AHEAD);
        let found = loop {
            window.at(at, wanted)?;
            match examiner.examine(window, at, 0, &self.totals.state.variables, only_sync) {
                Found::More(needed) => wanted = needed.max(2 * wanted),
                Found::Record(record) => {
                    break examiner
                        .check(window.bytes(), &record)
                        .map(drop)
                        .map_err(|trouble| trouble.len);
                }
                Found::Trouble(trouble) => break Err(trouble.len),
                Found::Blank(len) => break Err(Some(len)),
            }
        };
        examiner.walker.take_back();
        let Some(left) =
            self.work_left.checked_sub(std::mem::take(&mut examiner.walker.taken_back))
        else {
            self.flush()?;
            let message = format!(
                "so much before byte {at} looks like records, and is none, that the search for the next was given up"
            );
            return Err(ReadError::file("damaged", message));
        };
        self.work_left = left;
        Ok(found)
    }
}
