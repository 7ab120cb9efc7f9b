//! A snapshot at another commit or at the work tree, for one question.

use tempfile::TempDir;

use super::overlay::{self, Overlay};
use crate::error::{Error, IoContext, Result};
use crate::progress::Progress;
use crate::store::{Head, Manifest};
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
    let mut overlay = Overlay::new(scratch.path(), &base.store)?;
    let mut job =
        overlay::job_at(base, |state| if state.name == repo { commit } else { overlay::indexed_commit(state) })?;
    job.pipeline.embeddings.clear();
    job.pipeline.networks.clear();

    let start = Manifest { tags: Default::default(), ..base.manifest.clone() };
    let manifest = overlay.next(&job, &start, true, progress)?.expect("a first snapshot is always made");
    if let Some(failure) = manifest.source(repo).and_then(|state| state.failure.as_ref()) {
        return Err(Error::new(failure));
    }
    Ok(Preview { snapshot: Snapshot::new(overlay.store, Head::default(), manifest), _scratch: scratch })
}
