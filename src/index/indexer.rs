//! One process's hold on an index, and the steps around each snapshot: repairing, publishing and keeping the models.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use itertools::Itertools;

use super::caches::Caches;
use super::context::Context;
use super::job::{Job, Once};
use super::outcome::Outcome;
use super::request::{Request, Resources};
use super::sources::Fetches;
use super::{recovery, snapshot};
use crate::dataflow::Journal;
use crate::error::{Error, Result};
use crate::git::remote::Remote;
use crate::models::KeptModels;
use crate::pipeline::Remotes;
use crate::progress::Progress;
use crate::store::{Head, Manifest, Models, Store, Writer};
use crate::tables::HistoryRow;

/// Holds the index's lock, and what is worth keeping between updates.
pub struct Indexer {
    pub(super) writer: Arc<Writer>,
    pub(super) resources: Resources,
    /// The heads that this run keeps up to date.
    pub(super) heads: BTreeMap<Head, HeadState>,
    pub(super) fetches: Arc<Fetches>,
    caches: Caches,
}

pub(super) struct HeadState {
    pub job: Job,
    /// The last snapshot.
    pub manifest: Option<Arc<Manifest>>,
}

impl Indexer {
    pub fn open(dir: &Path, request: &Request, resources: Resources) -> Result<Self> {
        // A mistyped request should not leave an empty index behind.
        let unlocked = Store::new(dir, 0);
        if !unlocked.is_in_bucket() {
            Job::for_heads(request, &unlocked)?;
        }
        let writer = Writer::open(dir, resources.cache_bytes, resources.disk.clone())?;
        let mut heads = BTreeMap::new();
        for (head, job, manifest) in Job::for_heads(request, &writer)? {
            heads.insert(head, HeadState { job, manifest: manifest.map(Arc::new) });
        }
        Ok(Self::new(writer, resources, heads))
    }

    pub(super) fn new(writer: Writer, resources: Resources, heads: BTreeMap<Head, HeadState>) -> Self {
        Self { writer: writer.into(), resources, heads, fetches: Arc::default(), caches: Caches::default() }
    }

    pub fn heads(&self) -> Vec<Head> {
        self.heads.keys().cloned().collect()
    }

    pub fn manifest(&self, head: &Head) -> Option<&Arc<Manifest>> {
        self.heads.get(head)?.manifest.as_ref()
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    /// An error once the cluster has failed, after which nothing more can be published.
    pub fn check_cluster(&self) -> Result<()> {
        self.resources.cluster.as_ref().map_or(Ok(()), |cluster| cluster.check())
    }

    /// For a process that is about to exit, which freeing the caches one by one would only delay.
    pub fn close(mut self) {
        self.unlock();
        std::mem::forget(self);
    }

    fn unlock(&mut self) {
        Arc::get_mut(&mut self.writer).expect("no dataflow is running").unlock();
    }

    /// Brings the mirror of every remote source up to date. The next update reports those that failed.
    pub fn fetch(&self, progress: &dyn Progress, stop: &AtomicBool) {
        self.fetches.fetch_all(&self.remotes(), progress, stop);
    }

    /// A function that makes a watcher fetch every remote now.
    pub fn fetch_trigger(&self) -> Box<dyn Fn() + Send + Sync> {
        let fetches = self.fetches.clone();
        Box::new(move || fetches.ask_now())
    }

    pub(super) fn remotes(&self) -> Vec<(Remote, Remotes)> {
        let jobs = self.heads.values().map(|state| &state.job);
        let all = jobs.flat_map(|job| job.remotes(&self.writer).map(|remote| (remote, job.pipeline.remotes)));
        all.unique_by(|(remote, _)| remote.url.clone()).collect()
    }

    /// Publishes a snapshot of the head, unless it is already up to date. Remotes are not fetched here.
    pub fn update(&mut self, head: &Head, progress: &dyn Progress) -> Result<Outcome> {
        self.check_cluster()?;
        if !self.writer.holds_lock() {
            self.reopen()?;
        }
        let mut outcome = self.attempt(head, progress);
        if let Err(error) = &outcome
            && error.is_damage()
            && self.check_cluster().is_ok()
            && let Some(state) = self.heads.get_mut(head)
        {
            state.job.repair(error);
            self.caches = Caches::default();
            self.writer.forget_stock();
            outcome = self.attempt(head, progress);
        }
        if outcome.is_err() && self.writer.holds_lock() {
            // The failure may have come after the commit point, so only the disk knows the snapshot.
            if let (Some(state), Ok(manifest)) = (self.heads.get_mut(head), self.writer.manifest(head)) {
                state.manifest = manifest.map(Arc::new);
            }
            // If this fails too, the next run does it.
            let _ = self.writer.clear_scratch();
        }
        outcome
    }

    /// For a watcher whose index was deleted under it, as by `git clean`.
    fn reopen(&mut self) -> Result<()> {
        self.unlock();
        let Resources { cache_bytes, disk, .. } = &self.resources;
        self.writer = Writer::open(self.writer.location(), *cache_bytes, disk.clone())?.into();
        self.caches = Caches::default();
        for (head, state) in &mut self.heads {
            state.manifest = self.writer.manifest(head)?.map(Arc::new);
        }
        Ok(())
    }

    fn attempt(&mut self, head: &Head, progress: &dyn Progress) -> Result<Outcome> {
        let Self { writer, resources, heads, fetches, caches } = self;
        let state = heads.get_mut(head).ok_or_else(|| Error::usage("this run does not cover that head"))?;
        let job = &state.job;
        let journal = &Arc::new(Journal::new(writer.dir(), 0));
        let context = Context { writer, resources, head, job, fetches, journal, progress };
        let mut outcome = Outcome { head: head.clone(), ..Outcome::default() };

        let base = whole_base(&context, state.manifest.as_ref(), &mut outcome.notes)?;
        let views = resources.tables.catalog.views();
        match snapshot::next(&context, &base, state.manifest.is_none(), caches, &mut outcome)? {
            Some(mut next) => {
                progress.begin("publishing", 0);
                let previous = state.manifest.as_deref();
                let publish = || writer.publish(head, &mut next, previous, &views, job.pipeline.retention);
                if let Some(error) = outcome.time("publish", publish)? {
                    outcome.notes.push(format!("the snapshot is published, but {}", error.cause));
                }
                state.manifest = Some(Arc::new(next));
                outcome.published = true;
                journal.clear();
            }
            None => writer.follow_manifest(head, &base, &views)?,
        }

        let manifest = state.manifest.as_ref().expect("a new head is always published");
        if let Some(kept) = context.kept_models() {
            outcome.notes.extend(kept.save(writer, manifest, job.once.retrain)?);
        }
        if job.once.look_for_files {
            writer.note_check(head, manifest);
        }
        outcome.describe(manifest);
        outcome.count_traffic(writer, resources.cluster.as_deref());
        state.job.once = Once::default();
        Ok(outcome)
    }
}

/// The snapshot to go on from, checked or salvaged as the job asks.
fn whole_base(context: &Context, last: Option<&Arc<Manifest>>, notes: &mut Vec<String>) -> Result<Arc<Manifest>> {
    let once = &context.job.once;
    let kept_models = context.kept_models();
    let mut base = match last {
        Some(manifest) => manifest.clone(),
        None => first_base(context.writer, kept_models.as_ref()).into(),
    };
    if once.rebuild {
        if let Some(damage) = &once.damage {
            notes.push(format!("{damage}; the index was rebuilt from its sources"));
        }
        let pack = kept_models.map(|kept| Store::new(&kept.pack(), 0));
        recovery::salvage(context.writer, Arc::make_mut(&mut base), pack.as_ref(), notes)?;
    } else if once.look_for_files {
        context.writer.check_sizes(context.head, &base)?;
    }
    Ok(base)
}

/// A new head starts from the default one, and so costs only their difference. History belongs to one head.
fn first_base(writer: &Writer, kept_models: Option<&KeptModels>) -> Manifest {
    let mut base = writer.manifest(&Head::default()).ok().flatten().unwrap_or_default();
    base.runs_mut::<HistoryRow>().clear();
    if kept_models.and_then(KeptModels::own_pack).is_some() {
        // The head had models of its own before the index was lost.
        base.models = Models::default();
        base.dormant_models = Models::default();
    }
    base
}
