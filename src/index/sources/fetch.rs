//! Fetching remotes, apart from indexing, so that a slow one holds up no other source.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::Error;
use crate::git::remote::{Patience, Remote};
use crate::pipeline::Remotes;
use crate::progress::Progress;

const CONCURRENT_FETCHES: usize = 8;

#[derive(Default)]
pub struct Fetches {
    /// How the last fetch of each URL ended.
    failures: Mutex<HashMap<String, Option<Error>>>,
    /// How often a fetch has been asked for ahead of its time.
    pub requests: AtomicU64,
}

impl Fetches {
    /// Returns whether it succeeded.
    pub fn fetch(&self, remote: &Remote, settings: Remotes, stop: &AtomicBool) -> bool {
        let failure =
            remote.fetch(Patience { timeout: Duration::from_secs(settings.timeout_seconds.0 as u64), stop }).err();
        let succeeded = failure.is_none();
        self.failures.lock().insert(remote.url.clone(), failure);
        succeeded
    }

    pub fn failure(&self, remote: &Remote) -> Option<Error> {
        let not_yet =
            || (!remote.mirror.exists()).then(|| Error::new(format!("{} has not been fetched yet", remote.url)));
        self.failures.lock().get(&remote.url).cloned().flatten().or_else(not_yet)
    }

    pub fn fetch_all(&self, remotes: &[(Remote, Remotes)], progress: &dyn Progress, stop: &AtomicBool) {
        if !remotes.is_empty() {
            progress.begin("fetching", remotes.len());
        }
        let taken = AtomicUsize::new(0);
        let fetch_some = || {
            while let Some((remote, settings)) = remotes.get(taken.fetch_add(1, Ordering::Relaxed)) {
                self.fetch(remote, *settings, stop);
                progress.advance(1);
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..remotes.len().min(CONCURRENT_FETCHES) {
                scope.spawn(fetch_some);
            }
        });
    }

    pub fn ask_now(&self) {
        self.requests.fetch_add(1, Ordering::Relaxed);
    }
}
