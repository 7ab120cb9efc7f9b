//! Keeps an index up to date until it is told to stop.
//!
//! Reading a reference costs microseconds, so the watcher polls. Unlike file notifications, that works
//! on network file systems and has no queue to overflow. Commits that land during an update are
//! taken together by the next one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::request::remote;
use super::{Indexer, Outcome};
use crate::error::Error;
use crate::facts::Text;
use crate::git::{Reader, Source, SourceKind};
use crate::progress::Progress;
use crate::store::{Head, Manifest};

const MIN_PAUSE: Duration = Duration::from_millis(4);
/// Polling takes at most one part in this many of a core.
const POLL_SHARE: u32 = 50;
/// How often to look at everything else: jars, the JDK, submodules, failed sources.
const FULL_CHECK: Duration = Duration::from_secs(5);
/// Files on disk are listed at most this often, and for at most a tenth of the time.
const DISK_CHECK: Duration = Duration::from_millis(100);
const MAX_BACK_OFF: u32 = 16;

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
            scope.spawn(move || {
                let (period, mut back_off) = (Duration::from_secs(settings.poll_seconds.0 as u64), 1);
                let (requests, mut answered) = (|| fetches.requests.load(Ordering::Relaxed), 0);
                while pause(period * back_off, stop, || requests() != answered) {
                    answered = requests();
                    back_off = if fetches.fetch(&remote, settings, stop) { 1 } else { MAX_BACK_OFF.min(2 * back_off) };
                }
            });
        }
        let (mut probes, mut next_check, mut back_off) = (Probes::new(indexer), Instant::now(), 1);
        let mut seen = probes.read();
        loop {
            let started = Instant::now();
            let now = probes.read();
            let poll_time = started.elapsed();
            if now != seen || started >= next_check {
                if now != seen {
                    on_event(Event::Behind);
                }
                let retry_in = Duration::from_secs(back_off.into());
                let (published, failed) = update_all(indexer, progress, retry_in, on_event);
                on_event(Event::Finished { failed });
                let interval = match (failed, probes.reads_disk, published) {
                    (true, ..) => retry_in,
                    // A revision moved between the probe and the update, and may since have moved back.
                    (.., true) if !now.iter().flatten().all(|commit| has_commit(indexer, commit)) => Duration::ZERO,
                    (_, true, true) => DISK_CHECK,
                    (_, true, false) => DISK_CHECK.max(10 * started.elapsed()),
                    _ => FULL_CHECK,
                };
                // A repository may have been replaced, or a mirror may have appeared.
                if now == seen && !probes.reads_disk {
                    probes = Probes::new(indexer);
                }
                (seen, next_check, back_off) =
                    (now, Instant::now() + interval, if failed { (4 * MAX_BACK_OFF).min(2 * back_off) } else { 1 });
            } else if !pause(MIN_PAUSE.max(poll_time * POLL_SHARE), stop, || false) {
                return;
            }
            if stop.fetch_or(indexer.check_cluster().is_err(), Ordering::Relaxed) {
                return;
            }
        }
    });
}

/// Returns whether any head was published, and whether any failed.
fn update_all(
    indexer: &mut Indexer,
    progress: &dyn Progress,
    retry_in: Duration,
    on_event: &mut dyn FnMut(Event),
) -> (bool, bool) {
    let heads = indexer.heads();
    let update = |(published, failed): (bool, bool), head: Head| match (
        indexer.update(&head, progress),
        indexer.manifest(&head),
    ) {
        (Ok(outcome), manifest) => {
            manifest.into_iter().for_each(|manifest| on_event(Event::Updated(&outcome, manifest)));
            (published || outcome.published, failed)
        }
        (Err(error), _) => {
            on_event(Event::Failed(&error, retry_in));
            (published, true)
        }
    };
    heads.into_iter().fold((false, false), update)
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
