//! Brings a snapshot's segments of one kind up to date, reading only the shards that none of them has.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::files::Files;
use super::merge_policy::{self, Group, Limits};
use crate::error::Result;
use crate::facts::fingerprint;
use crate::progress::Progress;
use crate::store::Shard;
use crate::tables::MethodRow;
use crate::tables::read::Snapshot;

pub trait Segment: Sized + Send + Sync {
    /// What the segments are for. Their folder is named after it.
    const PURPOSE: &str;
    const LIMITS: Limits;

    /// In methods. `None` for a shard that needs no group.
    fn size(shard: &Shard) -> Option<usize> {
        shard.table::<MethodRow>().map(|methods| methods.rows as usize)
    }

    /// A hash of all that a shard's group is made from.
    fn key(snapshot: &Snapshot, shard: &Shard) -> u64;
    fn build(snapshot: &Snapshot, shards: &[(Group, &Shard)], progress: &dyn Progress) -> Result<Self>;
    fn groups(&self) -> Vec<Group>;
    fn write(&self, files: &Files, name: &str);
    fn read(files: &Files, name: &str) -> Option<Self>;
}

/// A segment that a snapshot uses.
pub struct InUse<S> {
    name: String,
    pub segment: Arc<S>,
    /// The keys of its groups that are still in the snapshot.
    pub alive: Vec<u64>,
}

/// Uses the segments of `previous` and those on disk, and removes the files that are no longer needed.
pub fn catch_up<S: Segment>(
    snapshot: &Snapshot,
    previous: &[InUse<S>],
    progress: &dyn Progress,
) -> Result<Vec<InUse<S>>> {
    let files = Files::new(snapshot, &format!("{}-{}", S::PURPOSE, snapshot.head.name().unwrap_or("default")));
    let mut wanted = Vec::new();
    let mut shards = FxHashMap::default();
    for shard in snapshot.shards() {
        if let Some(methods) = S::size(shard) {
            let key = S::key(snapshot, shard);
            wanted.push(Group { key, methods });
            shards.insert(key, shard);
        }
    }

    let existing = existing(&files, previous);
    let contents = existing.iter().map(|(_, segment)| segment.groups()).collect_vec();
    let plan = merge_policy::plan(&wanted, &contents, S::LIMITS, rayon::current_num_threads());
    let keys = |groups: &[Group]| groups.iter().map(|group| group.key).collect_vec();
    let mut in_use = Vec::new();
    for (position, alive) in &plan.kept {
        let (name, segment) = existing[*position].clone();
        in_use.push(InUse { name, segment, alive: keys(alive) });
    }
    drop(existing);

    if !plan.new.is_empty() {
        progress.begin(&format!("indexing for {}", S::PURPOSE), merge_policy::methods(&plan.new.concat()));
    }
    let make = |groups: &Vec<Group>| {
        let alive = keys(groups);
        let name = format!("{:016x}", fingerprint(&alive));
        let built =
            S::build(snapshot, &groups.iter().map(|group| (*group, shards[&group.key])).collect_vec(), progress)?;
        built.write(&files, &name);
        // The allocator would keep the memory that making it took.
        let segment = S::read(&files, &name).unwrap_or(built).into();
        Ok(InUse { name, segment, alive })
    };
    in_use.extend(plan.new.par_iter().with_max_len(1).map(make).collect::<Result<Vec<_>>>()?);

    for name in files.list() {
        if in_use.iter().all(|used| used.name != name) {
            files.remove(&name);
        }
    }
    Ok(in_use)
}

fn existing<S: Segment>(files: &Files, previous: &[InUse<S>]) -> Vec<(String, Arc<S>)> {
    let mut unread = files.list();
    unread.retain(|name| previous.iter().all(|used| used.name != *name));
    let read = |name: String| S::read(files, &name).map(|segment| (name, Arc::new(segment)));
    let mut existing = previous.iter().map(|used| (used.name.clone(), used.segment.clone())).collect_vec();
    existing.par_extend(unread.into_par_iter().filter_map(read));
    existing
}
