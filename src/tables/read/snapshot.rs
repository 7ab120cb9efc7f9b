//! One snapshot, opened for reading.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::declarations::Declarations;
use crate::error::{Error, Result};
use crate::facts::{FilePath, Key};
use crate::git::Source;
use crate::git::remote::Remote;
use crate::neurons::Network;
use crate::pipeline::{Pipeline, is_url};
use crate::project::Project;
use crate::store::{self, Head, Manifest, Shard, SourceState, Store, Table, Where, part_of};
use crate::tables::EmbeddingRow;

const WHEN_TRAINED: &str =
    "add one to the pipeline and run `dendra index`; training one takes `min_methods` distinct methods";

/// One snapshot of an index. It does not change when a newer one is published.
pub struct Snapshot {
    pub store: Arc<Store>,
    pub head: Head,
    pub manifest: Manifest,
    /// The process gives one answer and exits, so it may map files that a server must copy.
    pub is_short_lived: bool,
    /// It has the edits in a work tree, and was never published.
    pub is_draft: bool,
}

impl Snapshot {
    pub fn open(dir: &Path, head: &Head) -> Result<Self> {
        Self::open_with_cache(dir, head, store::DEFAULT_CACHE_BYTES)
    }

    pub fn open_with_cache(dir: &Path, head: &Head, cache_bytes: u64) -> Result<Self> {
        let store = Store::new(dir, cache_bytes);
        let manifest = store.existing_manifest(head)?;
        Ok(Self::new(store.into(), head.clone(), manifest))
    }

    pub fn new(store: Arc<Store>, head: Head, manifest: Manifest) -> Self {
        Self { store, head, manifest, is_short_lived: false, is_draft: false }
    }

    /// The head's snapshot, if that is no longer this one. What has been read of their common files is kept.
    pub fn newer(&self) -> Result<Option<Self>> {
        let manifest = self.store.existing_manifest(&self.head)?;
        let is_new = (manifest.snapshot, manifest.indexed_at) != (self.manifest.snapshot, self.manifest.indexed_at);
        Ok(is_new.then(|| Self::new(self.store.clone(), self.head.clone(), manifest)))
    }

    pub fn pipeline(&self) -> Result<Pipeline> {
        self.manifest.settings.load_pipeline()
    }

    pub fn project(&self) -> Result<Arc<Project>> {
        let Some(object) = &self.manifest.project else { return Ok(Arc::default()) };
        self.store.cached(object, 0, || Ok((4 * object.bytes as usize, self.store.project(&self.manifest)?)))
    }

    pub fn shards(&self) -> Vec<&Shard> {
        self.manifest.shards().map(|(_, shard)| shard).collect()
    }

    /// Some columns of one shard's table, kept for the next question.
    pub fn rows<T: Table>(&self, shard: Option<&Shard>, columns: &'static [&str]) -> Result<Arc<Vec<T>>> {
        let Some(object) = shard.and_then(Shard::table::<T>) else { return Ok(Arc::default()) };
        self.store.cached(object, crate::facts::fingerprint(columns) as usize, || {
            let rows = self.store.read_columns::<T>(Some(object), columns)?;
            // Text takes about five times the room that it does in the file.
            let has_text = columns.iter().any(|column| ["source", "doc"].contains(column));
            Ok((rows.len() * 2 * size_of::<T>() + if has_text { 5 * object.bytes as usize } else { 0 }, rows))
        })
    }

    /// The same for a few of its rows, which is much quicker.
    pub fn rows_where<T: Table>(&self, shard: Option<&Shard>, columns: &[&str], condition: Where) -> Result<Vec<T>> {
        let Some(object) = shard.and_then(Shard::table::<T>) else { return Ok(Vec::new()) };
        self.store.select(object, columns, condition)
    }

    /// What `keep` makes of each row of a table, in order, reading the shards in parallel.
    pub fn scan<T: Table, R: Send>(&self, columns: &[&str], keep: impl Fn(T) -> Option<R> + Sync) -> Result<Vec<R>> {
        let objects: Vec<_> = self.manifest.files_of(T::INFO.name).collect();
        let read =
            |object| Ok(self.store.read_columns::<T>(Some(object), columns)?.into_iter().filter_map(&keep).collect());
        let parts: Vec<Vec<R>> = objects.into_par_iter().map(read).collect::<Result<_>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// For a question that needs a table which an index of an earlier release does not have.
    pub fn require<T: Table>(&self) -> Result<()> {
        if self.manifest.computed.contains_key(T::INFO.name) {
            return Ok(());
        }
        Err(Error::not_found(format!("this index has no `{}` table yet", T::INFO.name)).hint("run `dendra index` once"))
    }

    pub fn places(&self, key: Key) -> Result<Vec<FilePath>> {
        Declarations::new(&self.store, &self.manifest).places(key)
    }

    pub fn source(&self, name: Option<&str>) -> Result<&SourceState> {
        let sources = &self.manifest.sources;
        let cause = match (name, &sources[..]) {
            (None, [only]) => return Ok(only),
            (None, _) => "the index has several sources".into(),
            (Some(name), _) => match self.manifest.source(name) {
                Some(source) => return Ok(source),
                None => format!("there is no source `{name}`"),
            },
        };
        let names = sources.iter().map(|source| &source.name).join(", ");
        Err(Error::usage(cause).hint(format!("give --repo one of: {names}")))
    }

    pub fn locate(&self, source: &SourceState, from_disk: bool) -> Result<Source> {
        let location = source.location.to_path();
        let mirror = is_url(&location).then(|| Remote::new(&location.to_string_lossy(), &self.store.mirrors()).mirror);
        Source::locate(&mirror.unwrap_or(location), from_disk)
    }

    /// The embedding of that name. By default `blend`, or else the only one.
    pub fn embedding_name<'s>(&'s self, name: Option<&str>) -> Result<&'s str> {
        choose("embedding", self.manifest.models.embeddings.keys(), name, "blend")
    }

    /// An ONNX encoder if there is one, since it knows English.
    pub fn search_embedding(&self) -> Option<&str> {
        let all = &self.manifest.models.embeddings;
        let encoder = all.iter().find(|(_, model)| model.kind() == "onnx").map(|(name, _)| name.as_str());
        encoder.or(self.embedding_name(None).ok()).or(all.keys().next().map(String::as_str))
    }

    /// The network of that name. By default `sparse`, or else the only one.
    pub fn network_name<'s>(&'s self, name: Option<&str>) -> Result<&'s str> {
        choose("network", self.manifest.models.networks.keys(), name, "sparse")
    }

    /// For where none can be named: of those that read an embedding, `sparse` or else the first.
    pub fn main_network(&self) -> Option<&str> {
        let networks = &self.manifest.models.networks;
        let mut names = networks.iter().filter(|(_, model)| !model.reads_structure()).map(|(name, _)| name.as_str());
        names.clone().find(|name| *name == "sparse").or(names.next())
    }

    /// The same for those that read structure.
    pub fn behaviour_network(&self) -> Option<&str> {
        self.manifest.models.behaviour_network()
    }

    /// The name must be one of the snapshot's.
    pub fn network(&self, name: &str) -> Result<Arc<Network>> {
        self.store.kept_network(name, &self.manifest.models.networks[name])
    }

    pub fn vectors(&self, shard: &Shard, embedding: &str) -> Result<Vec<EmbeddingRow>> {
        self.store.read_columns(shard.tables.get(&part_of::<EmbeddingRow>(embedding)), &["method_id", "vector"])
    }
}

/// The model that is `wanted`. If none is, the `usual` one, or else the only one.
fn choose<'n>(
    kind: &str,
    names: impl Iterator<Item = &'n String>,
    wanted: Option<&str>,
    usual: &str,
) -> Result<&'n str> {
    let names: Vec<&str> = names.map(String::as_str).collect();
    let choices = || format!("set the {kind} to one of: {}", names.iter().join(", "));
    match (names.iter().find(|name| **name == wanted.unwrap_or(usual)), wanted, &names[..]) {
        (Some(name), ..) | (_, None, [name]) => Ok(name),
        (.., []) => Err(Error::not_found(format!("this index has no {kind} yet")).hint(WHEN_TRAINED)),
        (_, Some(name), _) if name == usual => {
            Err(Error::not_found(format!("this index has no {kind} `{name}` yet")).hint(WHEN_TRAINED))
        }
        (_, Some(unknown), _) => Err(Error::usage(format!("there is no {kind} `{unknown}`")).hint(choices())),
        _ => Err(Error::usage(format!("this index has several {kind}s")).hint(choices())),
    }
}
