//! What to send of a file that was seen before.

use twoport_core::{Data, Earlier, Failure, ReadError, Source, Stopped, read_file};
use twoport_transforms::Step;

use super::rotation::is_compressed;
use super::{Delivery, HashedFile, Mark, Sight, Stage};
use crate::Parser;

pub(crate) enum Verdict {
    /// The same bytes: nothing.
    Duplicate,
    /// It begins with the tuples up to this mark: those after it.
    Continue(Mark),
    /// Other records: all, as a new generation.
    Replace,
}

/// Compares the file in `source`, whose content is `file` and has not been read yet, with what was
/// sent as `before`.
pub(crate) fn judge(
    before: &Delivery,
    parser: &Parser,
    source: &Source,
    file: &HashedFile,
    sight: &Sight,
) -> Result<Verdict, ReadError> {
    let same_parser = before.parser.as_ref() == Some(&parser.fingerprint);
    let (begins_alike, same_bytes) = match &before.content {
        Some(old) if old.length <= source.len() && file.prefix_to(source, old.length)? == *old => {
            (true, old.length == source.len())
        }
        _ => (false, false),
    };
    if same_bytes && before.stage == Stage::Done {
        return Ok(Verdict::Duplicate);
    } else if before.sent.records() == 0 {
        // Another file must not take the place of one that may have been rotated with rows in it.
        let is_other = before.identity.is_some_and(|old| sight.identity() != Some(old));
        return Ok(if is_other { Verdict::Replace } else { Verdict::Continue(before.sent) });
    } else if begins_alike && !same_parser && !before.was_complete {
        return Err(parser_changed().into());
    }

    // An unfinished record has grown only if its bytes are still there. Otherwise any file of one
    // line without an end would supersede the one before it.
    // Once they are compressed, the records before it have to vouch for them.
    let was_compressed = is_compressed(&source.origin().file.name) && !is_compressed(before.name());
    let may_have_grown = |mark: &&Mark| begins_alike || (was_compressed && mark.records() > 0);
    let unfinished = before.before_unfinished.iter().rev().filter(may_have_grown);
    let marks: Vec<Mark> = [&before.sent].into_iter().chain(unfinished).copied().collect();
    let mut pinned = source.clone();
    (pinned.earlier, pinned.growing) = (before.earlier(parser, false), false);
    match first_that_holds(&marks, parser, &pinned)? {
        Some(mark)
            if before.stamp == Some(sight.stamp()) || flows_alike(mark, parser, &pinned)? =>
        {
            Ok(Verdict::Continue(mark))
        }
        Some(_) => Ok(Verdict::Replace),
        // The same bytes read differently, so there is no telling which records were sent.
        None if begins_alike && (!same_parser || before.stamp == Some(sight.stamp())) => {
            Err(parser_changed().into())
        }
        None => Ok(Verdict::Replace),
    }
}

impl Delivery {
    /// What `parser` detected when it made the tuples that were sent, if it did.
    pub(crate) fn earlier(&self, parser: &Parser, may_widen: bool) -> Option<Earlier> {
        let applies = self.sent.records() > 0 && self.parser.as_ref() == Some(&parser.fingerprint);
        let detected =
            serde_json::from_str(self.detected.as_ref().filter(|_| applies)?.get()).ok()?;
        Some(Earlier { detected, may_widen })
    }
}

fn parser_changed() -> Failure {
    Failure::new(
        "parser_changed",
        "the parser has changed since part of this file was sent; to send the rest, restore the parser and \
         touch the file, or use `twoport replay` to send all of it the new way",
    )
}

/// Whether the transforms make the same of the records up to `mark` with the types that the file needs
/// now as with the `pinned` ones. If not, going on would continue from rows that were never sent.
fn flows_alike(mark: Mark, parser: &Parser, pinned: &Source) -> Result<bool, ReadError> {
    let Some(earlier) =
        pinned.earlier.as_ref().filter(|_| !parser.flow.is_plain() && mark.parsed > 0)
    else {
        return Ok(true);
    };
    let flowed = |source: &Source| {
        let (mut flow, mut seen) = (parser.flow.start(&source.origin().file), Mark::default());
        let (mut rows, mut trouble) = (Mark::default(), None);
        // Only a merged row depends on the values of old records. Of other rows, the counts do.
        let mut take = |step: Step| {
            step.tuples.iter().try_for_each(|data| match data {
                Data::Parsed(parsed) if parser.flow.merges() => Ok(rows.add_parsed(parsed)?),
                _ => Ok(()),
            })
        };
        let (report, result) = read_file(&*parser.reader, source, |data, _| {
            if let Data::Parsed(parsed) = data {
                let old = parsed.slice(0..seen.rows_within(mark, parsed.len()));
                seen.parsed += old.len() as u64;
                trouble = flow.push(old, &mut take).err();
            }
            if seen.parsed >= mark.parsed || trouble.is_some() { Err(Stopped) } else { Ok(()) }
        });
        let is_whole = trouble.is_none() && flow.finish(&mut take).is_ok();
        match result {
            Err(ReadError::Stopped) if seen.parsed >= mark.parsed || !is_whole => {}
            Ok(()) | Err(ReadError::File(_)) => {}
            Err(error) => return Err(error),
        }
        Ok((report.detected, (flow.counts().clone(), rows, is_whole)))
    };
    let mut widened = pinned.clone();
    widened.earlier = Some(Earlier { may_widen: true, ..earlier.clone() });
    let (detected, now) = flowed(&widened)?;
    // A reader that has detected nothing has failed, which the pass itself will report.
    let is_unchanged = detected
        .is_none_or(|detected| detected == earlier.detected && detected.get("member").is_none());
    Ok(is_unchanged || flowed(pinned)?.1 == now)
}

/// Reads only as far as the longest mark.
fn first_that_holds(
    marks: &[Mark],
    parser: &Parser,
    source: &Source,
) -> Result<Option<Mark>, ReadError> {
    let mut seen: Vec<Mark> =
        marks.iter().map(|mark| Mark { too_large: mark.too_large, ..Mark::default() }).collect();
    let (_, result) = read_file(&*parser.reader, source, |data, _| {
        for (seen, &mark) in seen.iter_mut().zip(marks) {
            match &data {
                Data::Parsed(parsed) => {
                    seen.add_parsed(&parsed.slice(0..seen.rows_within(mark, parsed.len())))
                        .map_err(|_| Stopped)?;
                }
                Data::Invalid(rejected) if seen.invalid < mark.invalid => {
                    seen.add_invalid(rejected)
                }
                _ => {}
            }
        }
        if seen[0].has_reached(marks[0]) { Err(Stopped) } else { Ok(()) }
    });
    match result {
        Err(ReadError::Stopped) if seen[0].has_reached(marks[0]) => {}
        // Damage that comes before the marks makes this another file.
        Ok(()) | Err(ReadError::File(_)) => {}
        Err(error) => return Err(error),
    }
    Ok(marks.iter().zip(seen).find(|(mark, seen)| *mark == seen).map(|(mark, _)| *mark))
}
