//! Fetching remotes, apart from indexing, so that a slow one holds up no other source.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use itertools::Itertools;
use parking_lot::Mutex;

use super::Indexer;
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
}

impl Indexer {
    /// Brings the mirror of every remote source up to date. The next update reports those that failed.
    pub fn fetch(&self, progress: &dyn Progress, stop: &AtomicBool) {
        let remotes = self.remotes();
        let (sender, queue) = crossbeam::channel::unbounded();
        remotes.iter().for_each(|remote| _ = sender.send(remote));
        drop(sender);
        if !remotes.is_empty() {
            progress.begin("fetching", remotes.len());
        }
        let fetches = &*self.fetches;
        std::thread::scope(|scope| {
            for _ in 0..remotes.len().min(CONCURRENT_FETCHES) {
                scope.spawn(|| {
                    for (remote, settings) in &queue {
                        fetches.fetch(remote, *settings, stop);
                        progress.advance(1);
                    }
                });
            }
        });
    }

    /// A function that makes a watcher fetch every remote now.
    pub fn fetch_trigger(&self) -> Box<dyn Fn() + Send + Sync> {
        let fetches = self.fetches.clone();
        Box::new(move || _ = fetches.requests.fetch_add(1, Ordering::Relaxed))
    }

    pub(super) fn remotes(&self) -> Vec<(Remote, Remotes)> {
        let jobs = self.heads.values().map(|state| &state.job);
        let all = jobs.flat_map(|job| job.remotes(&self.writer).map(|remote| (remote, job.pipeline.remotes)));
        all.unique_by(|(remote, _)| remote.url.clone()).collect()
    }
}
