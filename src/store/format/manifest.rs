//! The manifest: everything about one snapshot, and the names of the files that hold it.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::columns::Table;
use crate::embed::onnx::runtime;
use crate::error::Result;
pub use crate::facts::StoredPath;
use crate::facts::{FilePath, Text, fingerprint};
use crate::git::{Listing, Submodule};
use crate::neurons::pattern;
use crate::neurons::tags::Fit;
use crate::pipeline::{Files, Limits, Pipeline, Toolchain};

/// Raised by any change that an older release would misread.
pub const FORMAT: u32 = 2;
/// The one table that a rebuild cannot restore.
const HISTORY: &str = "method_history";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    /// Counts up from 1 within a head.
    pub snapshot: u64,
    /// Milliseconds since 1970.
    pub indexed_at: i64,
    /// Where the index was.
    pub home: Option<StoredPath>,
    pub settings: Settings,
    /// A hash of all that a file's own rows depend on besides the file. When it changes, nothing is reused.
    pub recipe: u64,
    /// From the pipeline, whose file a reader on another machine may not have.
    pub reading: Reading,
    pub sources: Vec<SourceState>,
    pub models: Models,
    /// Those that the pipeline no longer names, kept so that naming them again renumbers nothing.
    pub dormant_models: Models,
    /// The tags that have rows, by name.
    pub tags: BTreeMap<String, Fit>,
    /// For each table, or each part of one, a hash of all that it was computed with besides the sources.
    pub computed: BTreeMap<Text, u64>,
    /// A hash of what decides whether missing models can be trained, so that this is tried only when it might work.
    #[serde(rename = "wishes")]
    pub training_fingerprint: u64,
    pub project: Option<Object>,
    /// The files of the tables that are not sharded. Keyed tables have several.
    pub tables: BTreeMap<Text, Vec<Object>>,
    /// An empty file for each view that would otherwise have none.
    pub placeholders: BTreeMap<Text, Object>,
    pub garbage: Garbage,
    /// The files in which a large index lists its sources' build files and shards. Format 1 has none.
    #[serde(default)]
    pub pages: Vec<Object>,
}

/// How the snapshot's files were read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reading {
    pub files: Files,
    pub limits: Limits,
}

/// What a run was asked to do, kept so that a bare `dendra index` can repeat it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Empty when the pipeline lists the sources.
    pub sources: Vec<StoredPath>,
    pub rev: Option<String>,
    pub worktree: bool,
    pub pipeline: Option<StoredPath>,
    pub classpath: Option<Vec<StoredPath>>,
    pub jdk: Option<StoredPath>,
    pub tags: Option<StoredPath>,
    /// What the last run found on its machine. Release 0.1.0 did not record it.
    pub toolchain: Option<Toolchain>,
}

impl Settings {
    pub fn load_pipeline(&self) -> Result<Pipeline> {
        Pipeline::load(&self.pipeline.as_ref().map_or_else(|| "default".into(), StoredPath::to_path))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SourceState {
    pub name: Text,
    /// A folder, or a URL without credentials.
    pub location: StoredPath,
    pub rev: Option<Text>,
    pub version: Version,
    /// Why the source could not be brought up to date. Its rows are then those of `version`.
    pub failure: Option<String>,
    pub submodules: Vec<Submodule>,
    /// Files whose blobs git did not have. They are tried again.
    pub missing: Listing,
    pub build_files: Arc<Listing>,
    /// In path order.
    pub shards: Vec<Shard>,
}

/// Identifies the files that a source had.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub commit: Option<Text>,
    pub subfolder: String,
    /// A hash of the listing, when the files were read from disk.
    pub on_disk: Option<u64>,
}

/// The rows of a range of paths, from its first path up to the next shard's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Shard {
    pub first_path: Text,
    /// A table with no rows here has no file. Snapshots share this until the shard changes.
    pub tables: Arc<BTreeMap<Text, Object>>,
}

/// An immutable file in the pool. Its name starts with a hash of its content, and two are equal if that is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "(String, u64, u64)", into = "(String, u64, u64)")]
pub struct Object {
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
}

impl Object {
    pub fn content_hash(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn extension(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.content_hash() == other.content_hash()
    }
}

impl From<(String, u64, u64)> for Object {
    fn from((name, rows, bytes): (String, u64, u64)) -> Self {
        Self { name, rows, bytes }
    }
}

impl From<Object> for (String, u64, u64) {
    fn from(object: Object) -> Self {
        (object.name, object.rows, object.bytes)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Models {
    pub embeddings: BTreeMap<String, StoredModel>,
    pub networks: BTreeMap<String, StoredModel>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredModel {
    pub object: Object,
    /// What the pipeline said when this index took the model up.
    pub settings: serde_json::Value,
    pub trained_on_methods: u64,
    /// One for each epoch.
    pub losses: Vec<f32>,
    /// On the training sample: an embedding's share of unknown terms, or an autoencoder's of unexplained variance.
    pub misfit: Option<f32>,
    /// The same on projects that training held out.
    pub held_out_misfit: Option<f32>,
}

/// Decides when the pool is next swept.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Garbage {
    pub swept_at: i64,
    pub bytes_since: u64,
}

impl Manifest {
    pub fn shards(&self) -> impl Iterator<Item = (&SourceState, &Shard)> {
        self.sources.iter().flat_map(|source| source.shards.iter().map(move |shard| (source, shard)))
    }

    pub fn source(&self, name: &str) -> Option<&SourceState> {
        self.sources.iter().find(|source| source.name == name)
    }

    /// The shard that would hold a file.
    pub fn shard_of(&self, file: &FilePath) -> Option<&Shard> {
        let source = self.source(&file.repo)?;
        source.shards.get(source.shard_index(&file.path))
    }

    pub fn runs<T: Table>(&self) -> &[Object] {
        self.tables.get(T::INFO.name).map_or(&[], Vec::as_slice)
    }

    pub fn runs_mut<T: Table>(&mut self) -> &mut Vec<Object> {
        self.tables.entry(T::INFO.name.into()).or_default()
    }

    /// Every file with rows of a table.
    pub fn files_of<'m>(&'m self, table: &'m str) -> impl Iterator<Item = &'m Object> {
        let own = self.shards().flat_map(move |(_, shard)| {
            let from_table = shard.tables.range::<str, _>((Bound::Included(table), Bound::Unbounded));
            from_table.take_while(move |(part, _)| table_of(part) == table).map(|(_, object)| object)
        });
        own.chain(self.tables.get(table).into_iter().flatten())
    }

    pub fn row_count<T: Table>(&self) -> u64 {
        self.files_of(T::INFO.name).map(|object| object.rows).sum()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.shards().flat_map(|(_, shard)| shard.tables.values()).chain(self.unsharded_objects())
    }

    /// The same, without those of the shards that it shares with a snapshot that it was made from or into.
    pub fn objects_besides<'m>(&'m self, other: &Self) -> impl Iterator<Item = &'m Object> + use<'m> {
        let shared: FxHashSet<_> = other.shards().map(|(_, shard)| Arc::as_ptr(&shard.tables)).collect();
        let own = self.shards().filter(move |(_, shard)| !shared.contains(&Arc::as_ptr(&shard.tables)));
        own.flat_map(|(_, shard)| shard.tables.values()).chain(self.unsharded_objects())
    }

    fn unsharded_objects(&self) -> impl Iterator<Item = &Object> {
        let models = self.models.all().chain(self.dormant_models.all()).map(|model| &model.object);
        self.unsharded_table_files().chain(&self.project).chain(&self.pages).chain(models)
    }

    pub fn table_files(&self) -> impl Iterator<Item = &Object> {
        self.shards().flat_map(|(_, shard)| shard.tables.values()).chain(self.unsharded_table_files())
    }

    fn unsharded_table_files(&self) -> impl Iterator<Item = &Object> {
        self.tables.values().flatten().chain(self.placeholders.values())
    }

    /// What git cannot restore, as a snapshot without rows. Commits do not change it.
    pub fn backup(&self) -> Self {
        let identity = |source: &SourceState| SourceState::new(source.name.clone(), source.location.clone());
        let mut backup = Self {
            format: self.format,
            home: self.home.clone(),
            settings: self.settings.clone(),
            sources: self.sources.iter().map(identity).collect(),
            models: self.models.clone(),
            dormant_models: self.dormant_models.clone(),
            tags: self.tags.clone(),
            ..Self::default()
        };
        backup.tables.insert(HISTORY.into(), self.tables.get(HISTORY).cloned().unwrap_or_default());
        backup
    }

    /// An index inside a work tree follows that work tree when both are moved or copied together.
    pub(in crate::store) fn moved_to(mut self, home: &Path) -> Self {
        let Some(old_home) = self.home.as_ref().map(StoredPath::to_path).filter(|old| old != home) else { return self };
        let together = old_home
            .ancestors()
            .zip(home.ancestors())
            .take_while_inclusive(|(old, new)| old.file_name() == new.file_name());
        let is_source = |root: &Path| self.sources.iter().any(|source| source.location.to_path().starts_with(root));
        let Some((old_root, root)) = together.skip(1).find(|(old, new)| is_source(old) && new.join(".git").exists())
        else {
            return self;
        };
        let Settings { sources, pipeline, classpath, tags, .. } = &mut self.settings;
        let locations = self.sources.iter_mut().map(|source| &mut source.location);
        for stored in
            sources.iter_mut().chain(pipeline).chain(tags).chain(classpath.iter_mut().flatten()).chain(locations)
        {
            if let Ok(inside) = stored.to_path().strip_prefix(old_root) {
                *stored = root.iter().chain(inside).collect::<PathBuf>().into();
            }
        }
        self
    }
}

impl SourceState {
    pub fn new(name: Text, location: StoredPath) -> Self {
        let (missing, build_files) = Default::default();
        Self {
            name,
            location,
            rev: None,
            version: Version::default(),
            failure: None,
            submodules: Vec::new(),
            missing,
            build_files,
            shards: Vec::new(),
        }
    }

    /// The first shard also takes the paths before its own.
    pub fn shard_index(&self, path: &str) -> usize {
        self.shards.partition_point(|shard| shard.first_path.as_str() <= path).saturating_sub(1)
    }
}

impl Shard {
    /// A hash of all its rows, and of the names of their tables.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = 0;
        for (part, file) in self.tables.iter() {
            hash = xxh3_64_with_seed(part.as_bytes(), hash);
            hash = xxh3_64_with_seed(file.name.as_bytes(), hash);
        }
        hash
    }

    pub fn table<T: Table>(&self) -> Option<&Object> {
        self.tables.get(T::INFO.name)
    }

    pub fn set_table<T: Table>(&mut self, object: Option<Object>) {
        self.set(T::INFO.name.into(), object);
    }

    pub fn set(&mut self, table: Text, object: Option<Object>) {
        let tables = Arc::make_mut(&mut self.tables);
        match object {
            Some(object) => tables.insert(table, object),
            None => tables.remove(&table),
        };
    }
}

/// Each model has a file of its own in each shard, so that one can come or go without the others.
pub fn part_of<T: Table>(model: &str) -> Text {
    compact_str::format_compact!("{}/{model}", T::INFO.name)
}

pub fn table_of(part: &str) -> &str {
    part.split_once('/').map_or(part, |(table, _)| table)
}

pub fn model_of(part: &str) -> &str {
    part.split_once('/').map_or("", |(_, model)| model)
}

impl Models {
    /// Whether a tag was fitted to one of these. A pattern needs only the structures that a behaviour network reads.
    pub fn suit(&self, fit: &Fit) -> bool {
        if fit.pattern.is_some() {
            return fit.model == pattern::MODEL && self.behaviour_network().is_some();
        }
        self.networks.get(&fit.network).is_some_and(|network| network.fingerprint() == fit.model)
    }

    /// The first network that reads structure.
    pub fn behaviour_network(&self) -> Option<&str> {
        self.networks.iter().find(|(_, network)| network.reads_structure()).map(|(name, _)| name.as_str())
    }

    /// These, and those of `other` that have other names. A network goes for good once its embedding is another.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        let mut both = self.clone();
        for (name, embedding) in &other.embeddings {
            both.embeddings.entry(name.clone()).or_insert_with(|| embedding.clone());
        }
        for (name, network) in &other.networks {
            let input = |models: &Self| models.embeddings.get(network.input()).map(|model| model.object.clone());
            if input(other).is_none() || input(other) == input(&both) {
                both.networks.entry(name.clone()).or_insert_with(|| network.clone());
            }
        }
        both
    }

    /// Those whose names `other` does not have.
    #[must_use]
    pub fn without(mut self, other: &Self) -> Self {
        self.embeddings.retain(|name, _| !other.embeddings.contains_key(name));
        self.networks.retain(|name, _| !other.networks.contains_key(name));
        self
    }

    /// Whether some name stands for different models in the two.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let differ = |ours: &BTreeMap<String, StoredModel>, theirs: &BTreeMap<String, StoredModel>| {
            ours.iter().any(|(name, model)| theirs.get(name).is_some_and(|it| it.object != model.object))
        };
        differ(&self.embeddings, &other.embeddings) || differ(&self.networks, &other.networks)
    }

    pub fn is_empty(&self) -> bool {
        self.embeddings.is_empty() && self.networks.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &StoredModel> {
        self.embeddings.values().chain(self.networks.values())
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut StoredModel> {
        self.embeddings.values_mut().chain(self.networks.values_mut())
    }
}

impl StoredModel {
    /// Whether it came with dendra, or from a file.
    pub fn is_pretrained(&self) -> bool {
        self.trained_on_methods == 0
    }

    pub fn reads_structure(&self) -> bool {
        self.kind() == "behaviour"
    }

    /// For a network, the name of its embedding, if it reads one.
    pub fn input(&self) -> &str {
        self.settings["embedding"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.settings["kind"].as_str().unwrap_or_default()
    }

    /// Tells this version of the model from any other.
    pub fn fingerprint(&self) -> &str {
        self.object.name.get(..16).unwrap_or_default()
    }

    /// The same, but an ONNX model's also covers the runtime, since that decides the last bits of its results.
    pub fn fingerprint_on_this_machine(&self) -> Result<u64> {
        let runtime = (self.kind() == "onnx").then(runtime::identity).transpose()?;
        Ok(fingerprint(&(self.fingerprint(), runtime)))
    }
}
