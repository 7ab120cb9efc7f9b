//! A snapshot at another commit or at the work tree, for one question. It is never published, and takes no lock on the
//! index, so it can be made beside a watcher and from an index that cannot be written.

use std::sync::Arc;

use tempfile::TempDir;

use super::caches::Caches;
use super::context::Context;
use super::job::Job;
use super::outcome::Outcome;
use super::request::{Request, Resources};
use super::snapshot;
use super::sources::Fetches;
use crate::dataflow::Journal;
use crate::error::{Error, IoContext, Result};
use crate::git::Source;
use crate::pipeline::SourceSettings;
use crate::progress::Progress;
use crate::store::{Head, Manifest, Store, Writer};
use crate::tables::read::Snapshot;

pub struct Preview {
    /// It has no models, and so no vectors, activations or tags.
    pub snapshot: Snapshot,
    /// Holds the files that the index does not have.
    _scratch: TempDir,
}

/// Whether this release would give its files the rows that they have.
pub fn has_current_tables(manifest: &Manifest) -> bool {
    manifest.recipe == super::job::recipe(&manifest.reading.files, &manifest.reading.limits)
}

/// `base` with one source at `commit`, or else at its work tree. It costs what an incremental run would.
pub fn preview(base: &Snapshot, repo: &str, commit: Option<&str>, progress: &dyn Progress) -> Result<Preview> {
    let scratch = tempfile::tempdir().doing("write in", &std::env::temp_dir())?;
    let resources = &Resources::default();
    let writer = Writer::assisting(scratch.path(), resources.cache_bytes, resources.disk.clone())?;
    let writer = &Arc::new(writer.on_top_of(base.store.clone()));

    let mut job = Job::new(&Request::default(), base.manifest.settings.clone())?;
    job.pipeline.embeddings.clear();
    job.pipeline.networks.clear();
    job.once.keep_tags = true;
    job.pipeline.sources.clear();
    for state in &base.manifest.sources {
        let version = &state.version;
        let unchanged = version.commit.as_deref().filter(|_| version.on_disk.is_none());
        let rev = if state.name == repo { commit } else { unchanged };
        // The survey keeps the rows of another source that cannot be read.
        let root = base.locate(state, false).map(|source: Source| source.root.join(source.subfolder()));
        job.pipeline.sources.push(SourceSettings {
            location: root.unwrap_or_else(|_| state.location.to_path()),
            name: Some(state.name.to_string()),
            rev: rev.map(String::from),
            worktree: rev.is_none(),
        });
    }

    let start = Manifest { tags: Default::default(), ..base.manifest.clone() };
    let head = &Head::default();
    let journal = &Arc::new(Journal::new(writer.dir(), 0));
    let context = Context { writer, resources, head, job: &job, fetches: &Fetches::default(), journal, progress };
    let next = snapshot::next(&context, &start, true, &mut Caches::default(), &mut Outcome::default())?;
    let manifest = next.expect("a first snapshot is always made");
    if let Some(failure) = manifest.source(repo).and_then(|state| state.failure.as_ref()) {
        return Err(Error::new(failure));
    }
    let store = Store::new(scratch.path(), resources.cache_bytes).on_top_of(base.store.clone());
    Ok(Preview { snapshot: Snapshot::new(store.into(), head.clone(), manifest), _scratch: scratch })
}
