//! The methods that are tried for an edit whatever words they have: its sibling overrides, and its nearest neighbours by
//! embedding and by behaviour. These are for the copy in which every name around the edit is different.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::edit::Edit;
use crate::embed::matrix::{dot, normalise};
use crate::error::Result;
use crate::facts::{FilePath, MethodId};
use crate::query::graph::overrides;
use crate::query::history::likeness;
use crate::store::{Shard, part_of};
use crate::tables::ActivationRow;
use crate::tables::read::{Snapshot, methods};

/// For each edit and each model.
const NEIGHBOURS: usize = 10;
/// Neighbours are looked for in an edit's own shard, and in this many on each side, which have the nearest paths.
const NEARBY_SHARDS: usize = 3;

/// The methods that it overrides, those that override it, and those that override what it does.
pub fn siblings(snapshot: &Snapshot, edit: &Edit) -> Result<Vec<MethodId>> {
    let shard = snapshot.manifest.shard_of(&FilePath::new(&edit.repo, &edit.after.path));
    let Some(method) = methods::method_in(snapshot, shard, edit.after.method_id)? else { return Ok(Vec::new()) };
    let mut family = overrides::above(snapshot, &method)?;
    // A library's method, such as `toString`, has overrides that are no kin.
    family.retain(|above| above.method_id.is_some());
    family.push(method);
    let mut ids = Vec::new();
    for member in &family {
        ids.extend(member.method_id);
        ids.extend(overrides::ids_below(snapshot, member)?);
    }
    Ok(ids)
}

/// Pairs of a method and an edit's position. An index without models has none.
pub fn neighbours(indexed: &Snapshot, edits: &[&Edit]) -> Result<Vec<(MethodId, usize)>> {
    let mut found = Vec::new();
    if let Ok(embedding) = indexed.embedding_name(None) {
        let read = |shard: &Shard| {
            let mut rows = indexed.vectors(shard, embedding)?;
            for row in &mut rows {
                normalise(&mut row.vector);
            }
            Ok(rows.into_iter().map(|row| (row.method_id, row.vector)).collect())
        };
        found.extend(nearest(indexed, edits, read, dot)?);
    }
    if let Some(network) = indexed.behaviour_network() {
        let read = |shard: &Shard| {
            let object = shard.tables.get(&part_of::<ActivationRow>(network));
            let rows = indexed.store.read_columns::<ActivationRow>(object, &["method_id", "neuron"])?;
            let fired = |own: &[ActivationRow]| own.iter().map(|row| row.neuron as u32).sorted_unstable().collect();
            Ok(rows.chunk_by(|a, b| a.method_id == b.method_id).map(|own| (own[0].method_id, fired(own))).collect())
        };
        found.extend(nearest(indexed, edits, read, likeness)?);
    }
    Ok(found)
}

/// `read` gives what one model says of each method of a shard.
fn nearest<T: Send + Sync>(
    indexed: &Snapshot,
    edits: &[&Edit],
    read: impl Fn(&Shard) -> Result<Vec<(MethodId, Vec<T>)>> + Sync,
    likeness: fn(&[T], &[T]) -> f32,
) -> Result<Vec<(MethodId, usize)>> {
    let shards = indexed.shards();
    let nearby = |edit: &&Edit| {
        let own = indexed.manifest.shard_of(&FilePath::new(&edit.repo, &edit.after.path));
        let position = shards.iter().position(|&shard| own.is_some_and(|own| std::ptr::eq(own, shard)));
        position.map_or(0..0, |at| at.saturating_sub(NEARBY_SHARDS)..shards.len().min(at + NEARBY_SHARDS + 1))
    };
    let ranges = edits.iter().map(nearby).collect_vec();
    let wanted = ranges.iter().cloned().flatten().unique().collect_vec();
    let known: FxHashMap<_, _> = wanted.into_par_iter().map(|at| Ok((at, read(shards[at])?))).collect::<Result<_>>()?;

    let of_edit = |(position, edit): (usize, &&Edit)| {
        let methods = || ranges[position].clone().flat_map(|at| &known[&at]);
        let own = methods().find(|(id, _)| [edit.after.method_id, edit.before.method_id].contains(id));
        let Some((_, own)) = own else { return Vec::new() };
        let scored = methods().map(|(id, other)| (likeness(own, other), *id));
        let best = scored.k_largest_by(NEIGHBOURS + 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        best.map(|(_, id)| (id, position)).collect()
    };
    Ok(edits.par_iter().enumerate().flat_map_iter(of_edit).collect())
}
