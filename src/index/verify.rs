//! Checks every file of a snapshot, then compares its tables with a rebuild from the same commits and models.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::request::{Job, remote};
use super::{HeadState, Indexer, Request, Resources};
use crate::error::{Error, IoContext, Result};
use crate::facts::{Text, fingerprint};
use crate::pipeline::SourceSettings;
use crate::progress::Progress;
use crate::store::tables::*;
use crate::store::{Head, Keyed, Manifest, Store, Table, Writer};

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
    progress.begin("checking files", manifest.objects().count());
    let checked = manifest
        .objects()
        .unique_by(|object| &object.name)
        .inspect(|_| progress.advance(1))
        .map(|object| store.original(object));
    let mut verdict = Verdict {
        snapshot: manifest.snapshot,
        damaged: checked.filter_map(|it| Some(it.err()?.cause)).collect(),
        ..Verdict::default()
    };
    if !verdict.holds() {
        return Ok(verdict);
    }

    let scratch = tempfile::tempdir().doing("write in", &std::env::temp_dir())?;
    let writer = Writer::open(scratch.path(), resources.cache_bytes, resources.disk.clone())?;
    let mut models = manifest.models.clone();
    for model in models.all_mut() {
        model.object = writer.copy_from(&store, &model.object)?;
    }
    let seed = Manifest { models, tags: manifest.tags.clone(), ..Manifest::default() };
    let state = HeadState { job: pinned_job(&store, &manifest)?, manifest: Some(seed.into()) };
    let mut indexer = Indexer {
        writer,
        resources,
        heads: [(Head::default(), state)].into(),
        fetches: Default::default(),
        caches: Default::default(),
    };
    indexer.update(&Head::default(), progress)?;
    let rebuilt = indexer.manifest(&Head::default()).expect("an update leaves a snapshot");
    check_same_inputs((&store, &manifest), (&indexer.writer, rebuilt))?;

    progress.begin("comparing", 0);
    let (ours, theirs) = (checksums(&store, &manifest)?, checksums(&indexer.writer, rebuilt)?);
    verdict.rows = ours.values().map(|(rows, _)| rows).sum();
    verdict.different =
        ours.iter().filter(|(table, sums)| theirs.get(*table) != Some(sums)).map(|(table, _)| *table).collect();
    Ok(verdict)
}

/// The snapshot's own job, with each source held at the commit that was indexed.
fn pinned_job(store: &Store, manifest: &Manifest) -> Result<Job> {
    let mut job = Job::new(&Request::default(), manifest.settings.clone())?;
    job.once.keep_tags = true;
    let indexed = manifest.sources.iter().filter(|source| !source.shards.is_empty() || !source.build_files.is_empty());
    job.pipeline.sources = indexed
        .map(|source| {
            let (version, name) = (&source.version, Some(source.name.to_string()));
            let rev = version.commit.as_ref().filter(|_| version.on_disk.is_none()).map(Text::to_string);
            let settings =
                SourceSettings { location: source.location.to_path(), name, rev, worktree: version.on_disk.is_some() };
            SourceSettings {
                location: remote(&settings, store).map_or(settings.location.clone(), |remote| remote.mirror),
                ..settings
            }
        })
        .collect();
    Ok(job)
}

/// A rebuild from other inputs proves nothing.
fn check_same_inputs((store, ours): (&Store, &Manifest), (other, theirs): (&Store, &Manifest)) -> Result<()> {
    let libraries = |store: &Store, manifest: &Manifest| {
        let project = manifest.project.as_ref().map(|object| store.project(object)).transpose()?.unwrap_or_default();
        Ok::<_, Error>((project.shared_fingerprint(), project.module_fingerprints().collect::<Vec<_>>()))
    };
    let has_moved = |new: &&crate::store::SourceState| {
        ours.source(&new.name).is_some_and(|old| {
            (old.version.on_disk, &old.submodules, &old.missing) != (new.version.on_disk, &new.submodules, &new.missing)
        })
    };
    let changed = match theirs.sources.iter().find(has_moved) {
        Some(source) => format!("the files of {} have", source.name),
        None if (ours.recipe, &ours.computed) != (theirs.recipe, &theirs.computed) => {
            "the pipeline, ONNX Runtime or dendra has".into()
        }
        None if libraries(store, ours)? != libraries(other, theirs)? => "the JDK or a jar has".into(),
        None => return Ok(()),
    };
    Err(Error::new(format!("{changed} changed since the snapshot, so a rebuild would differ"))
        .hint("run `dendra index` first"))
}

/// For each table, its number of rows and a sum of their hashes, neither of which depends on sharding.
fn checksums(store: &Store, manifest: &Manifest) -> Result<BTreeMap<&'static str, (u64, u64)>> {
    type Checksum = Result<(&'static str, (u64, u64))>;
    fn sum<T: Table>(mut rows: impl Iterator<Item = Result<T>>) -> Checksum {
        Ok((
            T::INFO.name,
            rows.fold_ok((0, 0u64), |(count, sum), row| (count + 1, sum.wrapping_add(fingerprint(&row))))?,
        ))
    }
    fn plain<T: Table>(store: &Store, manifest: &Manifest) -> Checksum {
        sum(manifest.files_of(T::INFO.name).map(|object| store.read::<T>(Some(object))).flatten_ok())
    }
    fn keyed<T: Keyed>(store: &Store, manifest: &Manifest) -> Checksum {
        sum(store.scan::<T>(manifest.runs::<T>())?)
    }
    let tables: [fn(&Store, &Manifest) -> Checksum; _] = [
        plain::<FileRow>,
        plain::<TypeRow>,
        plain::<MethodRow>,
        plain::<CallRow>,
        plain::<OverrideRow>,
        plain::<EmbeddingRow>,
        plain::<ActivationRow>,
        plain::<NeuronRow>,
        plain::<TagRow>,
        plain::<OutlineRow>,
        keyed::<NgramRow>,
        keyed::<PlaceRow>,
        keyed::<BinRow>,
    ];
    tables.iter().map(|table| table(store, manifest)).collect()
}
