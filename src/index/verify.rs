//! Checks every file of a snapshot, then compares its tables with a rebuild from the same commits and models.

use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::assignment::LibraryIdentity;
use super::indexer::{HeadState, Indexer};
use super::job::{Job, remote};
use super::request::{Request, Resources};
use crate::error::{Error, IoContext, Result};
use crate::facts::Text;
use crate::pipeline::SourceSettings;
use crate::progress::Progress;
use crate::store::{Head, Manifest, SourceState, Store, Writer};

#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    pub snapshot: u64,
    /// Files that are missing or corrupt.
    pub damaged: Vec<String>,
    /// Tables that do not equal the rebuild's.
    pub different: Vec<&'static str>,
    /// The rows that were compared.
    pub rows: u64,
}

impl Verdict {
    pub fn holds(&self) -> bool {
        self.damaged.is_empty() && self.different.is_empty()
    }
}

/// Only reads the index. The rebuild goes to a temporary folder.
pub fn verify(dir: &Path, head: &Head, resources: Resources, progress: &dyn Progress) -> Result<Verdict> {
    let store = Store::new(dir, resources.cache_bytes);
    let manifest = store.existing_manifest(head)?;
    let mut verdict = Verdict { snapshot: manifest.snapshot, ..Verdict::default() };
    let files = manifest.objects().unique_by(|file| &file.name).collect_vec();
    progress.begin("checking files", files.len());
    for file in files {
        if let Err(error) = store.original(file) {
            verdict.damaged.push(error.cause);
        }
        progress.advance(1);
    }
    if !verdict.holds() {
        return Ok(verdict);
    }

    let scratch = tempfile::tempdir().doing("write in", &std::env::temp_dir())?;
    let indexer = rebuild(&store, &manifest, scratch.path(), resources, progress)?;
    let rebuilt = indexer.manifest(&Head::default()).expect("an update leaves a snapshot");
    check_same_inputs((&store, &manifest), (&indexer.writer, rebuilt))?;

    progress.begin("comparing", 0);
    let catalog = &indexer.resources.tables.catalog;
    let expected = catalog.checksums(&indexer.writer, rebuilt)?;
    for (table, checksum) in catalog.checksums(&store, &manifest)? {
        verdict.rows += checksum.rows;
        if checksum != expected[table] {
            verdict.different.push(table);
        }
    }
    Ok(verdict)
}

fn rebuild(
    store: &Store,
    manifest: &Manifest,
    dir: &Path,
    resources: Resources,
    progress: &dyn Progress,
) -> Result<Indexer> {
    let writer = Writer::open(dir, resources.cache_bytes, resources.disk.clone())?;
    let mut models = manifest.models.clone();
    for model in models.all_mut() {
        model.object = writer.copy_from(store, &model.object)?;
    }
    let seed = Manifest { models, tags: manifest.tags.clone(), ..Manifest::default() };
    let state = HeadState { job: pinned_job(store, manifest)?, manifest: Some(seed.into()) };
    let mut indexer = Indexer::new(writer, resources, [(Head::default(), state)].into());
    indexer.update(&Head::default(), progress)?;
    Ok(indexer)
}

/// The snapshot's own job, with each source held at the commit that was indexed.
fn pinned_job(store: &Store, manifest: &Manifest) -> Result<Job> {
    let mut job = Job::new(&Request::default(), manifest.settings.clone())?;
    job.once.keep_tags = true;
    job.pipeline.sources.clear();
    for source in &manifest.sources {
        if source.shards.is_empty() && source.build_files.is_empty() {
            continue;
        }
        let worktree = source.version.on_disk.is_some();
        let mut settings = SourceSettings {
            location: source.location.to_path(),
            name: Some(source.name.to_string()),
            rev: if worktree { None } else { source.version.commit.as_ref().map(Text::to_string) },
            worktree,
        };
        if let Some(remote) = remote(&settings, store) {
            settings.location = remote.mirror;
        }
        job.pipeline.sources.push(settings);
    }
    Ok(job)
}

/// A rebuild from other inputs proves nothing.
fn check_same_inputs((store, ours): (&Store, &Manifest), (other, theirs): (&Store, &Manifest)) -> Result<()> {
    let has_other_files = |new: &&SourceState| {
        ours.source(&new.name).is_some_and(|old| {
            old.version.on_disk != new.version.on_disk || old.submodules != new.submodules || old.missing != new.missing
        })
    };
    let changed = if let Some(source) = theirs.sources.iter().find(has_other_files) {
        format!("the files of {} have", source.name)
    } else if ours.recipe != theirs.recipe || ours.computed != theirs.computed {
        "the pipeline, ONNX Runtime or dendra has".into()
    } else if LibraryIdentity::of(&store.project(ours)?) != LibraryIdentity::of(&other.project(theirs)?) {
        "the JDK, a build's output or a jar has".into()
    } else {
        return Ok(());
    };
    Err(Error::new(format!("{changed} changed since the snapshot, so a rebuild would differ"))
        .hint("run `dendra index` first"))
}
