//! Works on a file's blocks with several threads, and delivers the results in the file's order.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Mutex, mpsc};

use twoport_core::ReadError;

use crate::block::Block;
use crate::lines::Position;
use crate::splitter::{Cut, Splitter};

/// Reading is done by one thread at a time, so more threads than this only wait.
const MOST_THREADS: usize = 8;
/// Starting threads costs more than they save on a file of so few blocks.
const FEWEST_BLOCKS: usize = 4;
/// How many results a thread may have that are not delivered yet.
const AHEAD: usize = 3;

/// Each thread reads a block, and runs its own copy of `work` on it while it is still in its core's
/// cache. `work` sees lines counted from 0 in each block. `deliver` runs on the calling thread, and is
/// told where the block starts.
pub(crate) fn each_block<T: Send>(
    mut splitter: Splitter,
    threads: usize,
    mut work: impl FnMut(&mut Block) -> Result<T, ReadError> + Clone + Send,
    mut deliver: impl FnMut(T, Position) -> Result<ControlFlow<()>, ReadError>,
) -> Result<(), ReadError> {
    let is_alone = threads == 1 || splitter.is_within(FEWEST_BLOCKS);
    let mut block = Block::new();
    loop {
        let start = splitter.position();
        if !splitter.next(&mut block)? || deliver(work(&mut block)?, start)?.is_break() {
            return Ok(());
        } else if !is_alone {
            // Every copy of `work` starts from what the first block has taught it, which is often all.
            break;
        }
    }
    drop(block);

    // After a wrong guess at a block's end, the blocks behind it are dropped, and no more is guessed.
    for guesses in [true, false] {
        let (from, mut has_missed) = (splitter.clone(), false);
        side_by_side(from, guesses, threads.min(MOST_THREADS), &work, |done, cut| {
            let start = splitter.position();
            let is_as_guessed = splitter.pass(cut);
            let flow = deliver(done, start)?;
            has_missed = flow.is_continue() && !is_as_guessed;
            Ok(if has_missed { ControlFlow::Break(()) } else { flow })
        })?;
        if !has_missed {
            break;
        }
    }
    Ok(())
}

/// The calling thread is one of the `threads`. It works whenever it has nothing to deliver, so nobody
/// has to wake it.
fn side_by_side<'a, T: Send>(
    splitter: Splitter<'a>,
    guesses: bool,
    threads: usize,
    work: &(impl FnMut(&mut Block) -> Result<T, ReadError> + Clone + Send),
    mut deliver: impl FnMut(T, Cut<'a>) -> Result<ControlFlow<()>, ReadError>,
) -> Result<(), ReadError> {
    let (splitter, (note_taker, takers)) = (&Mutex::new(splitter), mpsc::channel());
    let worker = |helper: Option<usize>| {
        let (note_taker, mut work, mut block) = (note_taker.clone(), work.clone(), Block::new());
        move || {
            // A poisoned lock means that another thread panicked, which the scope passes on.
            let mut splitter = splitter.lock().ok()?;
            let cut = splitter.cut(&mut block, guesses).transpose()?;
            // Under the lock, so the takers are in the file's order.
            note_taker.send(helper).ok()?;
            drop(splitter);
            Some(cut.and_then(|mut cut| {
                cut.split(&mut block)?;
                Ok((work(&mut block)?, cut))
            }))
        }
    };
    std::thread::scope(|scope| {
        let start_helper = |helper| {
            let ((result, results), take_block) =
                (mpsc::sync_channel(AHEAD - 1), worker(Some(helper)));
            scope.spawn(move || {
                std::iter::from_fn(take_block).try_for_each(|done| result.send(done).ok())
            });
            results
        };
        let helpers: Vec<_> = (0..threads - 1).map(start_helper).collect();
        let (mut take_block, mut own, mut due) = (worker(None), VecDeque::new(), None);
        loop {
            due = due.or_else(|| takers.try_recv().ok());
            let mut ready = due.and_then(|taker| match taker {
                Some(helper) => helpers[helper].try_recv().ok(),
                None => own.pop_front(),
            });
            if ready.is_none() {
                if own.len() < AHEAD && take_block().map(|done| own.push_back(done)).is_some() {
                    continue;
                }
                let helper = due.or_else(|| takers.try_recv().ok()).flatten();
                ready = helper.and_then(|helper| helpers[helper].recv().ok());
            }
            let Some((done, cut)) = ready.transpose()? else { return Ok(()) };
            if deliver(done, cut)?.is_break() {
                return Ok(());
            }
            due = None;
        }
    })
}
