//! Threads with stacks deep enough for the deepest syntax that extraction accepts.

use std::thread::{Builder, Scope, ScopedJoinHandle};

/// Address space only: pages are committed as they are touched.
pub const STACK_BYTES: usize = 256 << 20;

pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).expect("the system can start a thread")
}

pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| join(spawn(scope, work)))
}

/// Runs `work` with rayon's parallel iterators confined to this many deep-stacked threads.
pub fn with_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.expect("the system can start threads").install(work)
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
