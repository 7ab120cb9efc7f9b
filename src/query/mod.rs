//! Answers from one snapshot. Every interface goes through here.

mod callgraph;
mod changes;
mod complete;
mod history;
mod impact;
mod methods;
mod neurons;
mod status;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::Result;
use crate::pipeline::Pipeline;
use crate::store::{self, Head, Manifest, Shard, Store, Table};
pub use callgraph::{CallGraph, Direction, Edge, Reach};
pub use changes::{Change, ChangeKind, Diff, Version};
pub use complete::{Ranker, Suggestion};
pub use history::Revision;
pub use impact::{Impact, TestClass};
pub use methods::Method;
pub use neurons::{Neuron, TopMethod};
pub use status::Status;

/// One snapshot of an index. It does not change when a newer one is published.
pub struct Snapshot {
    pub store: Store,
    pub manifest: Manifest,
}

impl Snapshot {
    pub fn open(dir: &Path, head: &Head) -> Result<Self> {
        let store = Store::new(dir, store::DEFAULT_CACHE_BYTES);
        Ok(Self { manifest: store.existing_manifest(head)?, store })
    }

    pub fn pipeline(&self) -> Result<Pipeline> {
        self.manifest.settings.load_pipeline()
    }

    /// Some columns of one shard's table, kept for the next question.
    fn rows<T: Table>(&self, shard: Option<&Shard>, columns: &'static [&str]) -> Result<Arc<Vec<T>>> {
        let Some(object) = shard.and_then(Shard::table::<T>) else { return Ok(Arc::default()) };
        self.store.cached(object, crate::facts::fingerprint(columns) as usize, || {
            let rows = self.store.read_columns::<T>(Some(object), columns)?;
            Ok((rows.len() * 2 * size_of::<T>(), rows))
        })
    }

    /// What `keep` makes of each row of a table, in order, reading the shards in parallel.
    fn scan<T: Table, R: Send>(&self, columns: &[&str], keep: impl Fn(T) -> Option<R> + Sync) -> Result<Vec<R>> {
        let objects: Vec<_> = self.manifest.files_of(T::INFO.name).collect();
        let read =
            |object| Ok(self.store.read_columns::<T>(Some(object), columns)?.into_iter().filter_map(&keep).collect());
        let parts: Vec<Vec<R>> = objects.into_par_iter().map(read).collect::<Result<_>>()?;
        Ok(parts.into_iter().flatten().collect())
    }
}

/// Ids exceed the integers that JavaScript can hold, so JSON has them as strings.
fn id_as_text<S: serde::Serializer>(id: &(impl Into<Option<i64>> + Copy), serializer: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&(*id).into().map(|id| id.to_string()), serializer)
}
