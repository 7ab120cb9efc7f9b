//! What is indexed, and what is not.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::facts::{Text, qualifier};
use crate::resolve::MISSING_TYPE;
use crate::store::{Head, StoredModel};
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

#[derive(Debug, Serialize, JsonSchema)]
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

pub fn of_snapshot(snapshot: &Snapshot) -> Result<Status> {
    let manifest = &snapshot.manifest;
    let project = snapshot.store.project(&snapshot.manifest)?;
    let problems = snapshot.scan(&["repo", "path", "problem"], |row: FileRow| {
        Some(Problem { problem: row.problem?, repo: row.repo, path: row.path })
    })?;
    let (excluded, problems): (Vec<_>, _) = problems.into_iter().partition(|it| it.problem.starts_with(EXCLUDED));
    let doubts = snapshot.scan(&["unresolved", "assumed"], |row: CallRow| {
        (row.assumed || row.unresolved.is_some()).then_some(row.unresolved)
    })?;
    let reasons = doubts.iter().flatten().collect_vec();
    let languages = snapshot.scan(&["language"], |row: OtherFileRow| Some(row.language))?;
    let missing = reasons.iter().filter_map(|reason| reason.strip_prefix(MISSING_TYPE));
    let packages = missing.map(|name| if name.contains('.') { qualifier(name) } else { name }).counts();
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
    Ok(Status {
        snapshot: manifest.snapshot,
        format: manifest.format,
        indexed_at: format!("{:.0}", jiff::Timestamp::from_millisecond(manifest.indexed_at).unwrap_or_default()),
        bytes: manifest.objects().map(|object| (&object.name, object.bytes)).collect::<BTreeMap<_, _>>().values().sum(),
        heads: snapshot.store.heads()?,
        sources: sources.collect(),
        files: manifest.row_count::<FileRow>(),
        types: manifest.row_count::<TypeRow>(),
        methods: manifest.row_count::<MethodRow>(),
        calls: manifest.row_count::<CallRow>(),
        other_files: languages.into_iter().counts().into_iter().collect(),
        models: manifest.models.embeddings.iter().chain(&manifest.models.networks).map(model).collect(),
        excluded_files: excluded.len(),
        problems,
        jars: project.jars.len() - project.jdk.as_ref().map_or(0, |jdk| jdk.archives.len()),
        jdk: project.jdk.map(|jdk| format!("{} in {}", jdk.version, jdk.home.display())),
        library_problems: project.problems.into_iter().chain(project.outputs.problems()).collect(),
        absent_dependencies: project.absent,
        unresolved_calls: reasons.len(),
        assumed_calls: doubts.len() - reasons.len(),
        missing_packages: (packages.into_iter().sorted_by_key(|&(package, calls)| (std::cmp::Reverse(calls), package)))
            .map(|(package, calls)| MissingPackage { package: package.into(), calls })
            .collect(),
    })
}
