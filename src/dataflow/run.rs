//! What the workers of one process share while they make one snapshot. None of it tells them what to do next.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::journal::Journal;
use super::receipts::Receipts;
use super::refresh::Refresh;
use super::spill::Spill;
use crate::cluster::Cluster;
use crate::error::{Error, Result, contain_panic};
use crate::git::Source;
use crate::pipeline::FileFilter;
use crate::progress::Relay;
use crate::project::{Libraries, Project};
use crate::store::{Loaded, Manifest, Writer};

pub struct Inputs {
    pub writer: Arc<Writer>,
    pub cluster: Option<Arc<Cluster>>,
    /// In each process.
    pub workers: usize,
    /// With the next snapshot's settings, models and tags, the last one's aggregates, and no shards.
    pub manifest: Manifest,
    /// One for each of the manifest's. An error if it cannot be read now.
    pub sources: Vec<Result<Source>>,
    pub refresh: Refresh,
    pub models: Arc<Loaded>,
    pub project: Arc<Project>,
    pub libraries: Arc<Libraries>,
    pub journal: Arc<Journal>,
    pub receipts: Receipts,
}

pub struct Run {
    inputs: Inputs,
    pub filter: FileFilter,
    pub spill: Spill,
    pub progress: Relay,
    failure: OnceLock<Error>,
    /// A worker has died, so the others would wait for it for ever.
    is_abandoned: AtomicBool,
}

impl std::ops::Deref for Run {
    type Target = Inputs;

    fn deref(&self) -> &Inputs {
        &self.inputs
    }
}

impl Run {
    pub fn new(inputs: Inputs, progress: Relay) -> Result<Self> {
        let spill = Spill::new(inputs.writer.scratch_dir())?;
        let filter = inputs.manifest.reading.files.filter()?;
        Ok(Self { inputs, filter, spill, progress, failure: OnceLock::new(), is_abandoned: AtomicBool::new(false) })
    }

    /// This one's number in its cluster.
    pub fn process(&self) -> usize {
        self.cluster.as_ref().map_or(0, |cluster| cluster.process)
    }

    pub fn processes(&self) -> usize {
        self.cluster.as_ref().map_or(1, |cluster| cluster.size())
    }

    pub fn repo(&self, source: usize) -> &str {
        &self.manifest.sources[source].name
    }

    /// Does one step of an operator. After a failure every step is skipped, so the graph drains at once.
    pub fn attempt<T>(&self, step: impl FnOnce() -> Result<T>) -> Option<T> {
        self.check().ok()?;
        match contain_panic(step).map_err(Error::new).flatten() {
            Ok(value) => Some(value),
            Err(error) => {
                self.fail(error);
                None
            }
        }
    }

    /// Damage travels through the graph, so that the cluster is still there to repair it. Any other failure ends it.
    fn fail(&self, error: Error) {
        if let Some(cluster) = &self.cluster
            && !error.is_damage()
        {
            cluster.abort(&error);
        }
        self.failure.get_or_init(|| error);
    }

    pub fn abandon(&self, error: Error) {
        self.fail(error);
        self.is_abandoned.store(true, Ordering::Release);
    }

    /// Whether every worker is still there, in every process.
    pub fn can_drain(&self) -> bool {
        !self.is_abandoned.load(Ordering::Acquire) && self.check_cluster().is_ok()
    }

    fn check_cluster(&self) -> Result<()> {
        self.cluster.as_ref().map_or(Ok(()), |cluster| cluster.check())
    }

    /// The first failure.
    pub fn check(&self) -> Result<()> {
        self.check_cluster()?;
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}
