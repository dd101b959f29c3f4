//! After a record that is invalid: where the next one begins.

use twoport_core::ReadError;
use twoport_core::framing::Frames;

use super::examine::{Found, Trouble};
use super::{AHEAD, Cutter, Sink};

impl<S: Sink> Cutter<'_, S> {
    /// Reports what begins at `at`, and gives where reading goes on.
    #[cold]
    pub(super) fn recover(&mut self, at: u64, mut trouble: Trouble) -> Result<u64, ReadError> {
        if let Some(structure) = trouble.structure {
            self.totals.state.see(structure, 1);
            self.totals.state.close_count(structure);
            // The records that follow are not those of the header before this one.
            for &(variable, _) in &self.layout.structures[structure].stores {
                self.totals.state.variables[variable] = None;
                self.sink.store(variable, None);
            }
        }
        let stated = trouble.len.map(|len| self.body.end.min(at + len as u64));
        let is_cut = trouble.code == "truncated";
        let end = match stated {
            _ if self.layout.frames == Frames::Lines => return self.reject_line(at, trouble),
            _ if !self.layout.structures.iter().any(|structure| structure.is_sync)
                || (is_cut && self.is_growing) =>
            {
                stated
            }
            // Unless a record follows, bytes were lost or added. Unless its fields bear a length out, that may be what is wrong.
            Some(stated) if stated == self.body.end || self.is_record(stated, false)? => {
                if trouble.is_whole {
                    Some(stated)
                } else {
                    self.search(at + 1, stated)?.or(Some(stated))
                }
            }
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

    /// The first sync point from `from` on, before `to`.
    fn search(&mut self, from: u64, to: u64) -> Result<Option<u64>, ReadError> {
        for at in from..to {
            if self.is_record(at, true)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// Whether a record that matches a structure begins at `at`. A sync point must also be sound throughout.
    fn is_record(&mut self, at: u64, only_sync: bool) -> Result<bool, ReadError> {
        let ((window, examiner), mut wanted) = (&mut self.scout, AHEAD);
        loop {
            window.at(at, wanted)?;
            let is_record =
                match examiner.examine(window, at, 0, &self.totals.state.variables, only_sync) {
                    Found::More(needed) => {
                        wanted = needed;
                        continue;
                    }
                    Found::Record(record) => {
                        !only_sync || examiner.check(window.bytes(), &record).is_ok()
                    }
                    Found::Trouble(trouble) => !only_sync && trouble.structure.is_some(),
                    Found::Blank(_) => false,
                };
            examiner.walker.take_back();
            return Ok(is_record);
        }
    }
}
