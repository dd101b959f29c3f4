//! Work on several threads.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

/// How many threads can work at once.
#[doc(hidden)]
pub fn cores() -> NonZeroUsize {
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

/// The results of `jobs`, in their order. Each of the `threads`, of which the caller's is one, takes
/// the next job when it is free.
#[doc(hidden)]
pub fn side_by_side<J: Send, T: Send>(
    jobs: Vec<J>,
    threads: usize,
    work: impl Fn(J) -> T + Sync,
) -> impl Iterator<Item = T> {
    let helpers = threads.min(jobs.len()).saturating_sub(1);
    let jobs = Mutex::new(jobs.into_iter().enumerate());
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    let serve = || Vec::from_iter(std::iter::from_fn(next).map(|(place, job)| (place, work(job))));
    let mut done = std::thread::scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(serve)).collect();
        let mut done = serve();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result)
}
