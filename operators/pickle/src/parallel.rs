//! Makes a table's batches on several threads.

use std::sync::mpsc;

use crate::trouble::Result;

pub(crate) const MOST_THREADS: usize = 4;
/// Starting a thread costs more than it saves on so few batches.
const FEWEST_EACH: usize = 2;

/// Delivers `make(0)`, `make(1)` and so on below `count`, on the calling thread, which does its share.
pub(crate) fn in_order<T: Send>(
    count: usize,
    threads: usize,
    make: impl Fn(usize) -> Result<T> + Sync,
    mut deliver: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let (threads, make) = (threads.min(count / FEWEST_EACH).clamp(1, MOST_THREADS), &make);
    std::thread::scope(|scope| {
        let start = |first| {
            let (send, made) = mpsc::sync_channel(2);
            scope.spawn(move || {
                (first..count).step_by(threads).all(|at| send.send(make(at)).is_ok())
            });
            made
        };
        let others: Vec<_> = (1..threads).map(start).collect();
        (0..count).try_for_each(|at| match at % threads {
            0 => deliver(make(at)?),
            turn => deliver(others[turn - 1].recv().expect("a thread that panicked has said why")?),
        })
    })
}
