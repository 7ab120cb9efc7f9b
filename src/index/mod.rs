//! Brings an index up to date with its sources. `index`, `watch` and `verify` all go through [`Indexer::update`].

mod assist;
mod exchange;
mod extract;
mod fetch;
mod journal;
mod kept_models;
mod models;
mod neurons;
mod pack;
mod plan;
mod project;
mod receipts;
mod recovery;
mod refresh;
mod request;
mod resolve;
mod sample;
mod snapshot;
mod sources;
mod stages;
mod tags;
mod training;
mod vectors;
mod verify;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

use crate::cluster::Cluster;
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::git::StatCache;
use crate::progress::Progress;
use crate::project::{Libraries, Project};
use crate::store::disk::{Disk, LocalDisk};
use crate::store::{self, Head, Loaded, Manifest, Models, Object, Traffic, Writer};
pub use assist::assist;
use fetch::Fetches;
use journal::Journal;
use kept_models::KeptModels;
pub use pack::{Training, train_pack};
use request::Job;
pub use request::Request;
pub use verify::{Verdict, verify};
pub use watch::{Event, watch};

/// How a run uses the machine. None of it changes a row.
#[derive(Clone)]
pub struct Resources {
    pub workers: usize,
    /// For decoded parts of the index.
    pub cache_bytes: u64,
    /// By default this grows with the repository, from 32 to 128.
    pub files_per_shard: Option<usize>,
    pub disk: Arc<dyn Disk>,
    /// With this, `workers` must be the cluster's.
    pub cluster: Option<Arc<Cluster>>,
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            workers: crate::runtime::cores(),
            cache_bytes: store::DEFAULT_CACHE_BYTES,
            files_per_shard: None,
            disk: Arc::new(LocalDisk),
            cluster: None,
        }
    }
}

/// What one update did to one head.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    pub snapshot: u64,
    pub head: Head,
    pub commits: BTreeMap<Text, Option<Text>>,
    /// Changed files, and those parsed again because something that they use changed.
    pub parsed_files: usize,
    pub resolved_files: usize,
    pub embedded_methods: usize,
    pub bytes_written: u64,
    /// This process's, with the index's bucket.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket: Option<Traffic>,
    /// Between this process and the rest of its cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_exchanged: Option<u64>,
    /// Seconds by stage.
    pub seconds: BTreeMap<&'static str, f64>,
    /// The sources that could not be brought up to date, and why.
    pub failures: BTreeMap<Text, String>,
    /// Things that the user may not expect.
    pub notes: Vec<String>,
    /// False if there was nothing to do.
    #[serde(skip)]
    pub published: bool,
}

/// Holds the index's lock, and what is worth keeping between updates.
pub struct Indexer {
    writer: Writer,
    resources: Resources,
    /// The heads that this run keeps up to date.
    heads: BTreeMap<Head, HeadState>,
    fetches: Arc<Fetches>,
    caches: Caches,
}

struct HeadState {
    job: Job,
    /// The last snapshot.
    manifest: Option<Arc<Manifest>>,
}

#[derive(Default)]
struct Caches {
    models: Option<(Models, Arc<Loaded>)>,
    project: Option<(Object, Arc<Project>)>,
    libraries: Libraries,
    stats: BTreeMap<Text, StatCache>,
}

impl Indexer {
    pub fn open(dir: &Path, request: &Request, resources: Resources) -> Result<Self> {
        // A mistyped request should not leave an empty index behind.
        let unlocked = store::Store::new(dir, 0);
        if !unlocked.is_in_bucket() {
            Job::for_heads(request, &unlocked)?;
        }
        let writer = Writer::open(dir, resources.cache_bytes, resources.disk.clone())?;
        let heads = Job::for_heads(request, &writer)?
            .into_iter()
            .map(|(head, job, manifest)| (head, HeadState { job, manifest: manifest.map(Arc::new) }));
        Ok(Self { heads: heads.collect(), writer, resources, fetches: Arc::default(), caches: Caches::default() })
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
        self.resources.cluster.iter().try_for_each(|cluster| cluster.check())
    }

    /// For a process that is about to exit, which freeing the caches one by one would only delay.
    pub fn close(mut self) {
        self.writer.unlock();
        std::mem::forget(self);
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
        self.writer.unlock();
        self.writer = Writer::open(self.writer.location(), self.resources.cache_bytes, self.resources.disk.clone())?;
        self.caches = Caches::default();
        for (head, state) in &mut self.heads {
            state.manifest = self.writer.manifest(head)?.map(Arc::new);
        }
        Ok(())
    }

    fn attempt(&mut self, head: &Head, progress: &dyn Progress) -> Result<Outcome> {
        let state = self.heads.get_mut(head).ok_or_else(|| Error::usage("this run does not cover that head"))?;
        let mut outcome = Outcome { head: head.clone(), ..Outcome::default() };
        let journal = Journal::new(self.writer.dir(), 0);
        let job = &state.job;
        let kept_models = job.keep_models.as_deref().map(|dir| KeptModels { dir, head });
        let mut base = match &state.manifest {
            Some(manifest) => manifest.clone(),
            None => first_base(&self.writer, kept_models.as_ref()).into(),
        };
        if job.once.rebuild {
            let pack = kept_models.as_ref().map(|kept| store::Store::new(&kept.pack(), 0));
            outcome
                .notes
                .extend(job.once.damage.iter().map(|it| format!("{it}; the index was rebuilt from its sources")));
            recovery::salvage(&self.writer, Arc::make_mut(&mut base), pack.as_ref(), &mut outcome.notes)?;
        } else if job.once.look_for_files {
            self.writer.check_sizes(&base)?;
        }
        let context = snapshot::Context {
            writer: &self.writer,
            resources: &self.resources,
            head,
            job,
            fetches: &self.fetches,
            journal: &journal,
            progress,
        };
        match context.next_snapshot(&base, state.manifest.is_none(), &mut self.caches, &mut outcome)? {
            Some(mut next) => {
                progress.begin("publishing", 0);
                let retention = job.pipeline.retention;
                let publish = || self.writer.publish(head, &mut next, state.manifest.as_deref(), retention);
                if let Some(error) = outcome.time("publish", publish)? {
                    outcome.notes.push(format!("the snapshot is published, but {}", error.cause));
                }
                state.manifest = Some(Arc::new(next));
                outcome.published = true;
                journal.clear();
            }
            None => self.writer.follow_manifest(head, &base)?,
        }
        if let (Some(kept), Some(manifest)) = (kept_models, &state.manifest) {
            outcome.notes.extend(kept.save(&self.writer, manifest, job.once.retrain)?);
        }
        state.job.once = request::Once::default();
        outcome.count_traffic(&self.writer, &self.resources);
        state.manifest.iter().for_each(|manifest| outcome.describe(manifest));
        Ok(outcome)
    }
}

/// A new head starts from the default one, and so costs only their difference. History belongs to one head.
fn first_base(writer: &Writer, kept_models: Option<&KeptModels>) -> Manifest {
    let mut base = writer.manifest(&Head::default()).ok().flatten().unwrap_or_default();
    base.runs_mut::<store::tables::HistoryRow>().clear();
    if kept_models.and_then(KeptModels::own_pack).is_some() {
        // The head had models of its own before the index was lost.
        base.models = Models::default();
        base.dormant_models = Models::default();
    }
    base
}

impl Outcome {
    fn describe(&mut self, manifest: &Manifest) {
        self.snapshot = manifest.snapshot;
        self.commits =
            manifest.sources.iter().map(|source| (source.name.clone(), source.version.commit.clone())).collect();
        self.failures =
            manifest.sources.iter().filter_map(|source| Some((source.name.clone(), source.failure.clone()?))).collect();
    }

    fn count_traffic(&mut self, writer: &Writer, resources: &Resources) {
        self.bytes_written += writer.take_bytes_written();
        (self.bucket, self.bytes_exchanged) =
            (writer.take_traffic(), resources.cluster.as_ref().map(|it| it.take_bytes()));
    }

    fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        *self.seconds.entry(stage).or_default() += started.elapsed().as_secs_f64();
        result
    }
}
