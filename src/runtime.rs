//! What dendra takes from the machine: its cores, a cache folder, whole files, and threads with stacks deep enough for
//! the deepest syntax that extraction accepts.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread::{Builder, Scope, ScopedJoinHandle};
use std::time::Duration;

use rayon::prelude::*;

use crate::error::{IoContext, Result};

/// Address space only: pages are committed as they are touched.
pub const STACK_BYTES: usize = 256 << 20;

pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).expect("the system can start a thread")
}

/// For work that ends with the process.
pub fn spawn_detached(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).expect("the system can start a thread");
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

/// What `work` makes of each item, in order. With one thread, that is the caller's.
pub fn map_on<T: Sync, R: Send>(threads: usize, items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    if threads <= 1 || items.len() <= 1 {
        return items.iter().map(work).collect();
    }
    with_pool(threads.min(items.len()), || items.par_iter().with_max_len(1).map(&work).collect())
}

/// The results of both. With one thread, they run in turn on the caller's.
pub fn both_on<A, B: Send>(threads: usize, first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    if threads <= 1 {
        return (first(), second());
    }
    std::thread::scope(|scope| {
        let other = spawn(scope, second);
        (first(), join(other))
    })
}

/// For a server, whose parallel work starts on many threads.
pub fn deepen_global_pool() {
    // It fails only if it has been done.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
}

/// The user's own, for what no one index owns.
pub fn cache_dir() -> PathBuf {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    cache.unwrap_or_else(std::env::temp_dir).join("dendra")
}

/// Writes a file, and its folder if need be, so that a reader finds either the old content or the new.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let usual = std::fs::Permissions::from_mode(0o666);
    let replace = || {
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
        write(file.as_file_mut())?;
        file.persist(path).map(drop).map_err(std::io::Error::from)
    };
    replace().doing("write", path)
}

/// How long a peer, a bucket or the holder of its lock may be silent before it is given up on.
pub fn patience() -> Duration {
    let seconds = std::env::var("DENDRA_PATIENCE").ok().and_then(|it| it.trim().parse::<f64>().ok());
    Duration::from_secs_f64(seconds.filter(|it| (0.1..1e6).contains(it)).unwrap_or(20.0))
}

/// Call this before making an HTTP client.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in a fraction of aws-lc's time")]
pub fn choose_tls_provider() {
    // It fails only if it has been done.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
