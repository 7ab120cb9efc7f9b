//! Keeps the index and the work tree's edits current, on a thread of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender};
use serde_json::json;

use super::framing;
use crate::complete::model::RankerModel;
use crate::error::{Error, Result};
use crate::index::Subject;
use crate::progress::Silent;
use crate::query::{Completer, Fresh, Live, Searcher, SiteIndex, Snapshot, Workspace};
use crate::runtime::spawn_detached;

/// Not every change is announced, so the work tree is also looked at this often.
const MIN_PAUSE: Duration = Duration::from_secs(1);
/// That takes at most one part in this many of a core.
const POLL_SHARE: u32 = 50;
const MAX_PAUSE: Duration = Duration::from_mins(1);

type Indexed = (Arc<Workspace>, Arc<SiteIndex>);

pub struct Index {
    subject: Subject,
    fresh: Arc<Fresh<Indexed>>,
    wake: Sender<()>,
    /// A file was saved, and no answer has waited for that yet.
    is_behind: AtomicBool,
    model: Arc<RankerModel>,
    completer: Option<Completer>,
    /// For similar methods in a large index. The first hover starts making it.
    searcher: OnceLock<Arc<OnceLock<Live<Searcher>>>>,
}

impl Index {
    pub fn follow(subject: Subject, model: Arc<RankerModel>) -> Self {
        let make = |snapshot: Arc<Snapshot>, last: Option<&Indexed>| -> Result<Indexed> {
            let sites = SiteIndex::new(&snapshot, last.map(|it| &*it.1))?;
            Ok((Workspace::new(snapshot, last.map(|it| &*it.0))?.into(), sites.into()))
        };
        let fresh = Arc::new(Fresh::new(subject.clone(), make));
        let (wake, woken) = crossbeam::channel::bounded(1);
        let shared = fresh.clone();
        spawn_detached(move || keep_current(&shared, &woken));
        Self { subject, fresh, wake, is_behind: false.into(), model, completer: None, searcher: OnceLock::new() }
    }

    pub fn note_change(&self) {
        self.is_behind.store(true, Ordering::Relaxed);
        let _ = self.wake.try_send(());
    }

    /// With every file that the editor has saved.
    pub fn workspace(&self) -> Result<Arc<Workspace>> {
        let latest = self.fresh.latest().filter(|_| !self.is_behind.load(Ordering::Relaxed));
        let indexed = latest.map_or_else(|| self.fresh.get(), Ok)?;
        self.is_behind.store(false, Ordering::Relaxed);
        Ok(indexed.0.clone())
    }

    /// Typing does not wait for a saved file to be indexed, but only for the first snapshot.
    pub fn completer(&mut self) -> Result<&mut Completer> {
        if self.fresh.latest().is_none() {
            self.fresh.get()?;
        }
        Ok(self.ready_completer().expect("there is a snapshot"))
    }

    pub fn ready_completer(&mut self) -> Option<&mut Completer> {
        let (workspace, sites) = (*self.fresh.latest()?).clone();
        let make = || Completer::new(workspace.clone(), sites.clone(), self.model.clone());
        let completer = self.completer.get_or_insert_with(make);
        completer.workspace = workspace;
        completer.sites = sites;
        Some(completer)
    }

    /// Of the published snapshots. `None` until it is ready.
    pub fn searcher(&self) -> Option<Arc<Searcher>> {
        let start = || {
            let cell = Arc::new(OnceLock::new());
            let shared = cell.clone();
            let Subject { index, head, .. } = self.subject.clone();
            let follow = move || {
                let first = Arc::new(Snapshot::open(&index, &head)?);
                let searcher = Searcher::new(first.clone(), None, &Silent)?;
                let make = |next, last: &Searcher| Searcher::new(next, Some(last), &Silent);
                Ok(Live::follow(first, searcher, make, warn))
            };
            spawn_detached(move || match follow() {
                Ok(live) => drop(shared.set(live)),
                Err(error) => warn(&error),
            });
            cell
        };
        self.searcher.get_or_init(start).get().map(Live::get)
    }
}

fn keep_current(fresh: &Fresh<Indexed>, woken: &Receiver<()>) {
    let mut is_failing = false;
    loop {
        let started = Instant::now();
        let last = fresh.latest();
        let outcome = fresh.get();
        // Only a look that found nothing new tells what looking costs.
        let is_same = outcome.as_ref().ok().zip(last.as_ref()).is_some_and(|(now, last)| Arc::ptr_eq(now, last));
        let pause = if is_same { (started.elapsed() * POLL_SHARE).clamp(MIN_PAUSE, MAX_PAUSE) } else { MIN_PAUSE };
        match &outcome {
            // These are made when first needed, which should not be while someone types.
            Ok(indexed) => {
                let (workspace, sites) = &**indexed;
                workspace.library_types();
                sites.names.types();
                sites.names.users();
                sites.names.often_created();
            }
            Err(error) if !is_failing => warn(error),
            Err(_) => {}
        }
        is_failing = outcome.is_err();
        if woken.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
    }
}

fn warn(error: &Error) {
    let params = json!({ "type": 2, "message": format!("dendra: {error}") });
    framing::send(&json!({ "jsonrpc": "2.0", "method": "window/showMessage", "params": params }));
}
