//! One thread for all requests, so that a store can be asked from any thread, async or not.

use std::sync::{LazyLock, mpsc};

use tokio::runtime::{Builder, Handle};

static RUNTIME: LazyLock<Handle> = LazyLock::new(|| {
    let runtime =
        Builder::new_current_thread().enable_all().build().expect("a runtime can be made");
    let handle = runtime.handle().clone();
    std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    handle
});

/// Waits for `work`.
pub(crate) fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (answer, answered) = mpsc::sync_channel(1);
    RUNTIME.spawn(async move { answer.send(work.await).is_ok() });
    answered.recv().expect("a request does not panic")
}
