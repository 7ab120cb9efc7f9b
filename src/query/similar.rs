//! The methods whose vectors are nearest to one method's.

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::embed::matrix::{dot, normalise};
use crate::error::{Error, Result};
use crate::facts::MethodId;
use crate::store::Shard;
use crate::tables::read::Method;
use crate::tables::read::Snapshot;
use crate::tables::read::methods;

/// A similarity, a method, and its shard.
type Candidate<'s> = (f32, MethodId, &'s Shard);

#[derive(Debug, Serialize, JsonSchema)]
pub struct Similar {
    /// The cosine between the two vectors.
    pub similarity: f32,
    #[serde(flatten)]
    pub method: Method,
}

/// Whether [`Snapshot::similar`] takes no more than some tens of milliseconds.
pub fn is_quick_to_scan(snapshot: &Snapshot) -> bool {
    snapshot.manifest.row_count::<crate::tables::MethodRow>() <= 10_000
}

/// Nearest first, without the method itself.
pub fn nearest(snapshot: &Snapshot, method: &Method, embedding: Option<&str>, limit: usize) -> Result<Vec<Similar>> {
    let embedding = snapshot.embedding_name(embedding)?;
    let own = method
        .file()
        .and_then(|file| snapshot.manifest.shard_of(&file))
        .map(|shard| snapshot.vectors(shard, embedding));
    let own = own.transpose()?.into_iter().flatten().find(|row| Some(row.method_id) == method.method_id);
    let mut own =
        own.ok_or_else(|| Error::not_found(format!("{method:#} has no source in the index, and so no vector")))?;
    normalise(&mut own.vector);

    let order = |a: &Candidate, b: &Candidate| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    let nearest_in = |shard| {
        let others = snapshot.vectors(shard, embedding)?.into_iter().filter(|row| row.method_id != own.method_id);
        let cosine = |vector: &[f32]| dot(vector, &own.vector) / dot(vector, vector).sqrt().max(1e-12);
        Ok(others.map(|row| (cosine(&row.vector), row.method_id, shard)).k_smallest_by(limit, order).collect())
    };
    let parts: Vec<Vec<Candidate>> = snapshot.shards().into_par_iter().map(nearest_in).collect::<Result<_>>()?;
    let describe = |(similarity, id, shard)| {
        Ok(methods::method_in(snapshot, Some(shard), id)?.map(|method| Similar { similarity, method }))
    };
    parts.into_iter().flatten().k_smallest_by(limit, order).map(describe).flatten_ok().collect()
}
