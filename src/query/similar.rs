//! The methods whose vectors are nearest to one method's, or whose structure is most like some code's.

use std::cmp::Ordering;

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::neurons::lines;
use crate::embed::matrix::{dot, normalise};
use crate::error::{Error, Result};
use crate::facts::MethodId;
use crate::java::structure::{FeatureFinder, snippet_features};
use crate::models::tags::examples::census;
use crate::neurons::pattern::{self, Example, Examples};
use crate::store::Shard;
use crate::tables::StructureRow;
use crate::tables::read::Method;
use crate::tables::read::Snapshot;
use crate::tables::read::methods;

/// A similarity, a method, and its shard.
type Candidate<'s> = (f32, MethodId, &'s Shard);

#[derive(Debug, Serialize, JsonSchema)]
pub struct Similar {
    /// The cosine between the two vectors. By behaviour, the share of the code's telling features that it has.
    pub similarity: f32,
    #[serde(flatten)]
    pub method: Method,
    /// By behaviour, the lines of the file that are alike.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<i32>,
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

    let nearest_in = |shard| {
        let others = snapshot.vectors(shard, embedding)?.into_iter().filter(|row| row.method_id != own.method_id);
        let cosine = |vector: &[f32]| dot(vector, &own.vector) / dot(vector, vector).sqrt().max(1e-12);
        Ok(others.map(|row| (cosine(&row.vector), row.method_id, shard)).k_smallest_by(limit, order).collect())
    };
    let parts: Vec<Vec<Candidate>> = snapshot.shards().into_par_iter().map(nearest_in).collect::<Result<_>>()?;
    let describe = |(similarity, id, shard)| {
        Ok(methods::method_in(snapshot, Some(shard), id)?.map(|method| Similar {
            similarity,
            method,
            lines: Vec::new(),
        }))
    };
    parts.into_iter().flatten().k_smallest_by(limit, order).map(describe).flatten_ok().collect()
}

fn order(a: &Candidate, b: &Candidate) -> Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}

/// Likest first, without the method that the example is from.
pub fn by_behaviour(
    snapshot: &Snapshot,
    example: Example,
    own: Option<MethodId>,
    limit: usize,
) -> Result<Vec<Similar>> {
    if snapshot.behaviour_network().is_none() {
        return Err(Error::not_found("this index has no behaviour network")
            .hint("run `dendra index` with a pipeline that has one, as the default does"));
    }
    let examples = Examples { like: vec![example], unlike: Vec::new() };
    let weights = examples.weigh(&census(snapshot, &examples, own.as_slice())?.0, None);
    let likest_in = |shard: &'_ Shard| {
        let mut finder = FeatureFinder::default();
        let mut found = Vec::new();
        for row in snapshot.store.read::<StructureRow>(shard.table::<StructureRow>())? {
            let structure = StructureRow::unpack(&row.structure)?;
            let evidence = weights.evidence(finder.find(&structure), structure.len());
            if evidence > 0.0 && Some(row.method_id) != own {
                found.push((evidence, row.method_id));
            }
        }
        Ok(found)
    };
    let best_in = |shard| {
        let found: Result<Vec<_>> = likest_in(shard);
        Ok(found?.into_iter().map(|(evidence, id)| (evidence, id, shard)).k_smallest_by(limit, order).collect())
    };
    let parts: Vec<Vec<Candidate>> = snapshot.shards().into_par_iter().map(best_in).collect::<Result<_>>()?;
    let mut results = Vec::new();
    for (evidence, id, shard) in parts.into_iter().flatten().k_smallest_by(limit, order) {
        let Some(method) = methods::method_in(snapshot, Some(shard), id)? else { continue };
        let source = methods::source_of(snapshot, &method)?;
        let lines = lines::in_method(&source, method.start_line.unwrap_or_default(), |it| weights.lines(it));
        results.push(Similar { similarity: evidence / pattern::discount(0), method, lines });
    }
    Ok(results)
}

/// A pasted method, or some statements.
pub fn snippet_example(text: &str) -> Result<Example> {
    let (features, items) = snippet_features(text);
    if features.is_empty() {
        return Err(Error::usage("the snippet is neither a Java method nor Java statements")
            .hint("paste whole statements, with their semicolons and braces"));
    }
    Ok(Example { features, items })
}
