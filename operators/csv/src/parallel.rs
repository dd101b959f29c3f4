//! Works on a file's blocks with several threads, and delivers the results in the file's order.

use std::ops::ControlFlow;
use std::sync::{Mutex, mpsc};

use twoport_core::ReadError;

use crate::block::Block;
use crate::splitter::Splitter;

/// Splitting is done by one thread at a time, so more threads than this only wait.
const MOST_THREADS: usize = 8;
/// Starting threads costs more than they save on a file of so few blocks.
const FEWEST_BLOCKS: usize = 4;

/// Each thread takes its turn at the splitter and then runs its own copy of `work` on the block,
/// while that is still in its core's cache. `deliver` runs on the calling thread.
pub(crate) fn each_block<T: Send>(
    mut splitter: Splitter,
    threads: usize,
    mut work: impl FnMut(&mut Block) -> Result<T, ReadError> + Clone + Send,
    mut deliver: impl FnMut(T) -> Result<ControlFlow<()>, ReadError>,
) -> Result<(), ReadError> {
    if threads == 1 || splitter.is_within(FEWEST_BLOCKS) {
        let mut block = Block::new();
        while splitter.next(&mut block)? && deliver(work(&mut block)?)?.is_continue() {}
        return Ok(());
    }

    // Every copy of `work` starts from what the first block has taught it, which is often all.
    let mut block = Block::new();
    if !splitter.next(&mut block)? || deliver(work(&mut block)?)?.is_break() {
        return Ok(());
    }
    drop(block);

    let threads = threads.min(MOST_THREADS);
    let splitter = &Mutex::new(splitter);
    std::thread::scope(|scope| {
        let (promise, promised) = mpsc::sync_channel(2 * threads);
        for _ in 0..threads {
            let (promise, mut work) = (promise.clone(), work.clone());
            scope.spawn(move || {
                let mut block = Block::new();
                // A poisoned lock means that another thread panicked, which the scope passes on.
                while let Ok(mut splitter) = splitter.lock() {
                    let filled = splitter.next(&mut block);
                    let (result, pending) = mpsc::sync_channel(1);
                    // Queued under the lock, so the queue has the file's order.
                    if matches!(filled, Ok(false)) || promise.send(pending).is_err() {
                        return;
                    }
                    drop(splitter);
                    let _ = result.send(filled.and_then(|_| work(&mut block)));
                }
            });
        }
        drop(promise);
        for pending in promised {
            let Ok(result) = pending.recv() else { break };
            if deliver(result?)?.is_break() {
                break;
            }
        }
        Ok(())
    })
}
