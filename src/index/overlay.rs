//! Snapshots on top of an index, which are never published. They take no lock on the index, so they can be made beside
//! a watcher and from an index that cannot be written.

use std::path::Path;
use std::sync::Arc;

use super::caches::Caches;
use super::context::Context;
use super::job::Job;
use super::outcome::Outcome;
use super::request::{Request, Resources};
use super::snapshot;
use super::sources::Fetches;
use crate::dataflow::Journal;
use crate::error::Result;
use crate::pipeline::SourceSettings;
use crate::progress::Progress;
use crate::store::{Head, Manifest, SourceState, Store, Writer};
use crate::tables::read::Snapshot;

pub struct Overlay {
    /// Reads the scratch folder, and the index for all that it lacks.
    pub store: Arc<Store>,
    writer: Arc<Writer>,
    resources: Resources,
    caches: Caches,
}

impl Overlay {
    /// `scratch` gets the files that the index does not have.
    pub fn new(scratch: &Path, index: &Arc<Store>) -> Result<Self> {
        let resources = Resources::default();
        let writer = Writer::assisting(scratch, resources.cache_bytes, resources.disk.clone())?;
        Ok(Self {
            store: Store::new(scratch, resources.cache_bytes).on_top_of(index.clone()).into(),
            writer: writer.on_top_of(index.clone()).into(),
            resources,
            caches: Caches::default(),
        })
    }

    /// `None` if nothing has changed since `last`, unless this is the first.
    pub fn next(
        &mut self,
        job: &Job,
        last: &Manifest,
        is_first: bool,
        progress: &dyn Progress,
    ) -> Result<Option<Manifest>> {
        let Self { writer, resources, caches, .. } = self;
        let head = &Head::default();
        let journal = &Arc::new(Journal::new(writer.dir(), 0));
        let context = Context { writer, resources, head, job, fetches: &Fetches::default(), journal, progress };
        let next = snapshot::next(&context, last, is_first, caches, &mut Outcome::default());
        journal.clear();
        next
    }
}

/// The job that made `base`, with each source at the commit that `commit_of` gives, or else at its work tree.
pub fn job_at<'b>(base: &'b Snapshot, commit_of: impl Fn(&'b SourceState) -> Option<&'b str>) -> Result<Job> {
    let mut job = Job::new(&Request::default(), base.manifest.settings.clone())?;
    job.once.keep_tags = true;
    job.pipeline.sources.clear();
    for state in &base.manifest.sources {
        let commit = commit_of(state);
        // The survey keeps the rows of a source that cannot be read.
        let root = base.locate(state, false).map(|source| source.root.join(source.subfolder()));
        job.pipeline.sources.push(SourceSettings {
            location: root.unwrap_or_else(|_| state.location.to_path()),
            name: Some(state.name.to_string()),
            rev: commit.map(String::from),
            worktree: commit.is_none(),
        });
    }
    Ok(job)
}

/// `None` if it was read from the disk.
pub fn indexed_commit(state: &SourceState) -> Option<&str> {
    state.version.commit.as_deref().filter(|_| state.version.on_disk.is_none())
}
