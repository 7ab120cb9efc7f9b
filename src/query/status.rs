//! What is indexed, and what is not.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::derived::digests;
use crate::error::Result;
use crate::facts::{Text, qualifier};
use crate::resolve::MISSING_TYPE;
use crate::store::{Head, Shard, Store, StoredModel};
use crate::tables::read::Snapshot;
use crate::tables::{CallRow, EXCLUDED, FileRow, MethodRow, OtherFileRow, TypeRow};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Status {
    pub snapshot: u64,
    pub format: u32,
    pub indexed_at: String,
    pub bytes: u64,
    pub heads: Vec<Head>,
    pub sources: Vec<SourceStatus>,
    pub files: u64,
    pub types: u64,
    pub methods: u64,
    pub calls: u64,
    /// How many files each other language has. They are not parsed.
    pub other_files: BTreeMap<Text, usize>,
    /// Empty until there is enough code to train on.
    pub models: Vec<ModelStatus>,
    pub excluded_files: usize,
    pub problems: Vec<Problem>,
    pub jdk: Option<String>,
    pub jars: usize,
    /// Build files and jars that could not be read.
    pub library_problems: Vec<String>,
    /// Declared dependencies that are in no local cache.
    pub absent_dependencies: Vec<Text>,
    pub unresolved_calls: usize,
    /// Those whose target is the best in sight, while a missing type might have a better one.
    pub assumed_calls: usize,
    /// The packages whose absence leaves calls unresolved, the costliest first.
    pub missing_packages: Vec<MissingPackage>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SourceStatus {
    pub name: Text,
    pub location: String,
    pub rev: Option<Text>,
    pub commit: Option<Text>,
    /// Whether the files were read from disk rather than from the commit.
    pub from_disk: bool,
    pub failure: Option<String>,
    pub absent_submodules: Vec<Text>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ModelStatus {
    pub name: String,
    pub kind: String,
    pub fingerprint: String,
    pub trained_on_methods: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub repo: Text,
    pub path: Text,
    pub problem: Text,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MissingPackage {
    /// Or a simple type name, where no import says which package it is in.
    pub package: Text,
    pub calls: usize,
}

/// The sources whose revision is now at another commit. One that cannot be read here is not among them.
pub fn moved_on(snapshot: &Snapshot) -> Vec<Text> {
    let mut names = Vec::new();
    for source in snapshot.manifest.sources.iter().filter(|source| source.version.commit.is_some()) {
        let reader = snapshot.locate(source, false).and_then(|located| located.reader());
        let now = reader.and_then(|reader| reader.commit(source.rev.as_deref()));
        if now.is_ok_and(|now| now != source.version.commit) {
            names.push(source.name.clone());
        }
    }
    names
}

/// What `status` counts in the rows of one shard, or of all.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    excluded_files: usize,
    problems: Vec<Problem>,
    unresolved_calls: usize,
    assumed_calls: usize,
    /// Calls by package, and files by language.
    missing_packages: BTreeMap<Text, usize>,
    other_files: BTreeMap<Text, usize>,
}

impl Tally {
    fn of_shard(store: &Store, shard: &Shard) -> Result<Self> {
        let mut tally = Self::default();
        for row in store.read_columns::<FileRow>(shard.table::<FileRow>(), &["repo", "path", "problem"])? {
            match row.problem {
                Some(problem) if problem.starts_with(EXCLUDED) => tally.excluded_files += 1,
                Some(problem) => tally.problems.push(Problem { repo: row.repo, path: row.path, problem }),
                None => {}
            }
        }
        for row in store.read_columns::<CallRow>(shard.table::<CallRow>(), &["unresolved", "assumed"])? {
            let Some(reason) = row.unresolved else {
                tally.assumed_calls += usize::from(row.assumed);
                continue;
            };
            tally.unresolved_calls += 1;
            if let Some(name) = reason.strip_prefix(MISSING_TYPE) {
                let package = if name.contains('.') { qualifier(name) } else { name };
                *tally.missing_packages.entry(package.into()).or_default() += 1;
            }
        }
        for row in store.read_columns::<OtherFileRow>(shard.table::<OtherFileRow>(), &["language"])? {
            *tally.other_files.entry(row.language).or_default() += 1;
        }
        Ok(tally)
    }

    fn add(&mut self, mut other: Self) {
        self.excluded_files += other.excluded_files;
        self.problems.append(&mut other.problems);
        self.unresolved_calls += other.unresolved_calls;
        self.assumed_calls += other.assumed_calls;
        for (package, calls) in other.missing_packages {
            *self.missing_packages.entry(package).or_default() += calls;
        }
        for (language, files) in other.other_files {
            *self.other_files.entry(language).or_default() += files;
        }
    }
}

pub fn of_snapshot(snapshot: &Snapshot) -> Result<Status> {
    let manifest = &snapshot.manifest;
    let project = snapshot.store.project(&snapshot.manifest)?;
    let mut tally = Tally::default();
    for part in digests::of_shards(snapshot, "status", |shard| Tally::of_shard(&snapshot.store, shard))? {
        tally.add(part);
    }
    let packages = tally.missing_packages.into_iter().map(|(package, calls)| MissingPackage { package, calls });
    let model = |(name, model): (&String, &StoredModel)| ModelStatus {
        name: name.clone(),
        fingerprint: model.fingerprint().into(),
        kind: model.kind().into(),
        trained_on_methods: model.trained_on_methods,
    };
    let sources = manifest.sources.iter().map(|source| SourceStatus {
        name: source.name.clone(),
        location: source.location.to_path().display().to_string(),
        rev: source.rev.clone(),
        commit: source.version.commit.clone(),
        from_disk: source.version.on_disk.is_some(),
        failure: source.failure.clone(),
        absent_submodules: source.submodules.iter().filter(|it| !it.present).map(|it| it.path.clone()).collect(),
    });
    let sizes: FxHashMap<_, _> = manifest.objects().map(|object| (&object.name, object.bytes)).collect();
    Ok(Status {
        snapshot: manifest.snapshot,
        format: manifest.format,
        indexed_at: format!("{:.0}", jiff::Timestamp::from_millisecond(manifest.indexed_at).unwrap_or_default()),
        bytes: sizes.values().sum(),
        heads: snapshot.store.heads()?,
        sources: sources.collect(),
        files: manifest.row_count::<FileRow>(),
        types: manifest.row_count::<TypeRow>(),
        methods: manifest.row_count::<MethodRow>(),
        calls: manifest.row_count::<CallRow>(),
        other_files: tally.other_files,
        models: manifest.models.embeddings.iter().chain(&manifest.models.networks).map(model).collect(),
        excluded_files: tally.excluded_files,
        problems: tally.problems,
        jars: project.jars.len() - project.jdk.as_ref().map_or(0, |jdk| jdk.archives.len()),
        jdk: project.jdk.map(|jdk| format!("{} in {}", jdk.version, jdk.home.display())),
        library_problems: project.problems.into_iter().chain(project.outputs.problems()).collect(),
        absent_dependencies: project.absent,
        unresolved_calls: tally.unresolved_calls,
        assumed_calls: tally.assumed_calls,
        missing_packages: packages.sorted_by_key(|missing| std::cmp::Reverse(missing.calls)).collect(),
    })
}
