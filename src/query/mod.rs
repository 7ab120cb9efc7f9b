//! Answers from one snapshot. Every interface goes through here.

mod callgraph;
mod changes;
mod complete;
mod correlation;
mod documents;
mod drift;
mod history;
mod impact;
mod labels;
mod language;
mod live;
mod methods;
mod navigate;
mod neurons;
pub(crate) mod probe;
mod report;
mod search;
mod service;
mod similar;
mod sites;
mod status;
mod tags;
mod workspace;

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::java::Extractor;
use crate::pipeline::{Limits, Pipeline};
use crate::store::{self, Head, Manifest, Shard, Store, Table};
pub use callgraph::{CallGraph, Direction, Edge, Reach};
pub use changes::{Change, ChangeKind, Diff, Version};
pub use complete::{Answer, Buffer, Completer, Ranker, Suggestion};
pub use drift::Drift;
pub use history::Revision;
pub use impact::{Impact, TestClass};
pub use labels::Absentees;
pub use language::LanguageModels;
pub use live::Live;
pub use methods::Method;
pub use navigate::{Hover, Mention, word_at};
pub use neurons::{Neuron, Ranking, TopMethod};
pub use probe::{Probe, ProbedNeuron, Protocol};
pub use report::Report;
pub use search::{Found, MAX_RESULTS, Page, Searcher, Window};
pub use service::{Description, Service};
pub use similar::Similar;
pub use sites::SiteIndex;
pub use status::Status;
pub use tags::{Rollup, Tagged, TaggedMethod};
pub use workspace::{Details, Example, Workspace};

/// One snapshot of an index. It does not change when a newer one is published.
pub struct Snapshot {
    pub store: Arc<Store>,
    pub head: Head,
    pub manifest: Manifest,
}

impl Snapshot {
    pub fn open(dir: &Path, head: &Head) -> Result<Self> {
        let store = Store::new(dir, store::DEFAULT_CACHE_BYTES);
        Ok(Self { manifest: store.existing_manifest(head)?, store: store.into(), head: head.clone() })
    }

    /// The head's snapshot, if that is no longer this one. What has been read of their common files is kept.
    pub fn newer(&self) -> Result<Option<Self>> {
        let manifest = self.store.existing_manifest(&self.head)?;
        let is_new = (manifest.snapshot, manifest.indexed_at) != (self.manifest.snapshot, self.manifest.indexed_at);
        Ok(is_new.then(|| Self { store: self.store.clone(), head: self.head.clone(), manifest }))
    }

    pub fn pipeline(&self) -> Result<Pipeline> {
        self.manifest.settings.load_pipeline()
    }

    fn shards(&self) -> Vec<&Shard> {
        self.manifest.shards().map(|(_, shard)| shard).collect()
    }

    /// Some columns of one shard's table, kept for the next question.
    pub(crate) fn rows<T: Table>(&self, shard: Option<&Shard>, columns: &'static [&str]) -> Result<Arc<Vec<T>>> {
        let Some(object) = shard.and_then(Shard::table::<T>) else { return Ok(Arc::default()) };
        self.store.cached(object, crate::facts::fingerprint(columns) as usize, || {
            let rows = self.store.read_columns::<T>(Some(object), columns)?;
            // Text takes about five times the room that it does in the file.
            let has_text = columns.iter().any(|column| ["source", "doc"].contains(column));
            Ok((rows.len() * 2 * size_of::<T>() + if has_text { 5 * object.bytes as usize } else { 0 }, rows))
        })
    }

    /// What `keep` makes of each row of a table, in order, reading the shards in parallel.
    pub(crate) fn scan<T: Table, R: Send>(
        &self,
        columns: &[&str],
        keep: impl Fn(T) -> Option<R> + Sync,
    ) -> Result<Vec<R>> {
        let objects: Vec<_> = self.manifest.files_of(T::INFO.name).collect();
        let read =
            |object| Ok(self.store.read_columns::<T>(Some(object), columns)?.into_iter().filter_map(&keep).collect());
        let parts: Vec<Vec<R>> = objects.into_par_iter().map(read).collect::<Result<_>>()?;
        Ok(parts.into_iter().flatten().collect())
    }
}

/// For source that is already text.
pub(crate) fn extractor() -> Extractor {
    Extractor::new(encoding_rs::UTF_8, Limits::default())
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
        (.., []) => Err(Error::not_found(format!("this index has no {kind} yet"))
            .hint("it is trained once the pipeline has one and the sources have `min_methods` distinct methods")),
        (_, Some(unknown), _) => Err(Error::usage(format!("there is no {kind} `{unknown}`")).hint(choices())),
        _ => Err(Error::usage(format!("this index has several {kind}s")).hint(choices())),
    }
}

/// Ids exceed the integers that JavaScript can hold, so JSON has them as strings.
fn id_as_text<S: serde::Serializer>(id: &(impl Into<Option<i64>> + Copy), serializer: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&(*id).into().map(|id| id.to_string()), serializer)
}
