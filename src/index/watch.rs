//! Keeps an index up to date until it is told to stop.
//!
//! Reading a reference costs microseconds, so the watcher polls. Unlike file notifications, that works
//! on network file systems and has no queue to overflow. Commits that land during an update are
//! taken together by the next one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::indexer::Indexer;
use super::job::remote;
use super::outcome::Outcome;
use super::sources::Fetches;
use crate::error::Error;
use crate::facts::Text;
use crate::git::remote::Remote;
use crate::git::{Reader, Source, SourceKind};
use crate::pipeline::Remotes;
use crate::progress::Progress;
use crate::store::Manifest;

const MIN_PAUSE: Duration = Duration::from_millis(4);
/// Polling takes at most one part in this many of a core.
const POLL_SHARE: u32 = 50;
/// How often to look at everything else: jars, the JDK, submodules, failed sources.
const FULL_CHECK: Duration = Duration::from_secs(5);
/// Files on disk are listed at most this often, and for at most a tenth of the time.
const DISK_CHECK: Duration = Duration::from_millis(100);
/// A remote that fails is fetched at most this many times less often.
const MAX_BACK_OFF: u32 = 16;
/// After a failed update. The wait doubles with each failure.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(64);

pub enum Event<'e> {
    /// A source has moved, and an update begins.
    Behind,
    Updated(&'e Outcome, &'e Arc<Manifest>),
    /// The last snapshot stands, and the update is tried again after this long.
    Failed(&'e Error, Duration),
    /// Every head has had its turn.
    Finished {
        failed: bool,
    },
}

/// Sets `stop` if the cluster fails. Returns when that is set, after finishing the snapshot in progress.
pub fn watch(indexer: &mut Indexer, progress: &dyn Progress, stop: &AtomicBool, on_event: &mut dyn FnMut(Event)) {
    /// After a panic too, or the scope would wait for the fetching threads for ever.
    struct StopOnExit<'s>(&'s AtomicBool);
    impl Drop for StopOnExit<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let fetches = indexer.fetches.clone();
    std::thread::scope(|scope| {
        let _stop = StopOnExit(stop);
        for (remote, settings) in indexer.remotes() {
            let fetches = &*fetches;
            scope.spawn(move || keep_fetching(fetches, &remote, settings, stop));
        }
        keep_updating(indexer, progress, stop, on_event);
    });
}

fn keep_fetching(fetches: &Fetches, remote: &Remote, settings: Remotes, stop: &AtomicBool) {
    let period = Duration::from_secs(settings.poll_seconds.0 as u64);
    let requests = || fetches.requests.load(Ordering::Relaxed);
    let mut answered = 0;
    let mut back_off = 1;
    while pause(period * back_off, stop, || requests() != answered) {
        answered = requests();
        back_off = if fetches.fetch(remote, settings, stop) { 1 } else { MAX_BACK_OFF.min(2 * back_off) };
    }
}

fn keep_updating(indexer: &mut Indexer, progress: &dyn Progress, stop: &AtomicBool, on_event: &mut dyn FnMut(Event)) {
    let mut probes = Probes::new(indexer);
    let mut seen = probes.read();
    let mut next_check = Instant::now();
    let mut retry_in = FIRST_RETRY;
    loop {
        let started = Instant::now();
        let commits = probes.read();
        let has_moved = commits != seen;
        if has_moved || started >= next_check {
            if has_moved {
                on_event(Event::Behind);
            }
            let Round { published, failed } = update_all(indexer, progress, retry_in, on_event);
            on_event(Event::Finished { failed });
            let interval = if failed {
                retry_in
            } else if published && !commits.iter().flatten().all(|commit| has_commit(indexer, commit)) {
                // A revision moved between the probe and the update, and may since have moved back.
                Duration::ZERO
            } else if !probes.reads_disk {
                FULL_CHECK
            } else if published {
                DISK_CHECK
            } else {
                DISK_CHECK.max(10 * started.elapsed())
            };
            // A repository may have been replaced, or a mirror may have appeared.
            if !has_moved && !probes.reads_disk {
                probes = Probes::new(indexer);
            }
            seen = commits;
            next_check = Instant::now() + interval;
            retry_in = if failed { LONGEST_RETRY.min(2 * retry_in) } else { FIRST_RETRY };
        } else {
            pause(MIN_PAUSE.max(started.elapsed() * POLL_SHARE), stop, || false);
        }
        if stop.load(Ordering::Relaxed) || indexer.check_cluster().is_err() {
            return;
        }
    }
}

/// Each is true if it is for any head.
#[derive(Default)]
struct Round {
    published: bool,
    failed: bool,
}

fn update_all(
    indexer: &mut Indexer,
    progress: &dyn Progress,
    retry_in: Duration,
    on_event: &mut dyn FnMut(Event),
) -> Round {
    let mut round = Round::default();
    for head in indexer.heads() {
        match indexer.update(&head, progress) {
            Ok(outcome) => {
                round.published |= outcome.published;
                if let Some(manifest) = indexer.manifest(&head) {
                    on_event(Event::Updated(&outcome, manifest));
                }
            }
            Err(error) => {
                round.failed = true;
                on_event(Event::Failed(&error, retry_in));
            }
        }
    }
    round
}

fn has_commit(indexer: &Indexer, commit: &Text) -> bool {
    let mut sources = indexer.heads.values().flat_map(|state| &state.manifest).flat_map(|manifest| &manifest.sources);
    sources.any(|source| source.version.commit.as_ref() == Some(commit))
}

/// Returns false if it was cut short by `stop`.
fn pause(duration: Duration, stop: &AtomicBool, is_over: impl Fn() -> bool) -> bool {
    let until = Instant::now() + duration;
    while !stop.load(Ordering::Relaxed) && !is_over() && Instant::now() < until {
        std::thread::sleep(until.saturating_duration_since(Instant::now()).min(Duration::from_millis(50)));
    }
    !stop.load(Ordering::Relaxed)
}

/// An open repository and a revision, for each source of each head.
struct Probes {
    revisions: Vec<(Reader, Option<String>)>,
    reads_disk: bool,
}

impl Probes {
    fn new(indexer: &Indexer) -> Self {
        let mut probes = Self { revisions: Vec::new(), reads_disk: false };
        for settings in indexer.heads.values().flat_map(|state| &state.job.pipeline.sources) {
            let location =
                remote(settings, &indexer.writer).map_or_else(|| settings.location.clone(), |remote| remote.mirror);
            // The full check reports a source that cannot be opened.
            let Ok(source) = Source::locate(&location, settings.worktree) else { continue };
            probes.reads_disk |= source.kind != SourceKind::Commits;
            probes.revisions.extend(source.reader().ok().map(|reader| (reader, settings.rev.clone())));
        }
        probes
    }

    fn read(&self) -> Vec<Option<Text>> {
        self.revisions.iter().map(|(reader, rev)| reader.commit(rev.as_deref()).ok().flatten()).collect()
    }
}
