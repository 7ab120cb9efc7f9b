//! Divides a snapshot's work among shards. Boundaries follow history, and show in no row.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::sources::SourceUpdate;
use crate::error::Result;
use crate::facts::{FilePath, Text};
use crate::git::BlobId;
use crate::store::tables::FileRow;
use crate::store::{Manifest, Shard, Store};

/// Rewrites one old shard, or one range of it, with the changes that fall there.
pub struct ExtractJob<'u> {
    pub source: usize,
    /// The old shard, and its position in the source.
    pub parent: Option<(usize, &'u Shard)>,
    /// The paths from this one on...
    pub from: Option<Text>,
    /// ...and before this one.
    pub until: Option<Text>,
    pub changes: Vec<(&'u Text, &'u Option<BlobId>)>,
}

impl ExtractJob<'_> {
    pub fn covers(&self, path: &Text) -> bool {
        self.from.as_ref().is_none_or(|from| from <= path) && self.until.as_ref().is_none_or(|until| path < until)
    }
}

/// Small shards make a commit cheap, and large ones make a scan cheap. The square root balances them.
pub fn files_per_shard(updates: &[SourceUpdate]) -> usize {
    let stored = updates.iter().flat_map(|update| &update.state.shards).map(file_count).sum::<usize>();
    let files = stored.max(updates.iter().map(|update| update.changes.len()).sum());
    (files.isqrt() / 2).clamp(32, 128)
}

pub fn file_count(shard: &Shard) -> usize {
    shard.table::<FileRow>().map_or(0, |object| object.rows as usize)
}

pub fn extraction<'u>(
    store: &Store,
    updates: &'u [SourceUpdate],
    files_per_shard: usize,
) -> Result<Vec<ExtractJob<'u>>> {
    let mut jobs = Vec::new();
    for (source, SourceUpdate { state, changes, .. }) in updates.iter().enumerate() {
        for (position, changes) in &changes.iter().chunk_by(|(path, _)| state.shard_index(path)) {
            let (parent, changes) =
                (state.shards.get(position).map(|shard| (position, shard)), changes.collect::<Vec<_>>());
            let mut cuts = Vec::new();
            if parent.map_or(0, |(_, shard)| file_count(shard)) + changes.len() > 2 * files_per_shard {
                let stored =
                    store.read_columns::<FileRow>(parent.and_then(|(_, shard)| shard.table::<FileRow>()), &["path"])?;
                let mut paths: BTreeSet<&Text> = stored.iter().map(|row| &row.path).collect();
                changes
                    .iter()
                    .for_each(|(path, blob)| _ = if blob.is_some() { paths.insert(path) } else { paths.remove(path) });
                let size = paths.len().div_ceil((paths.len() / files_per_shard).max(1)).max(1);
                cuts = paths.into_iter().step_by(size).skip(1).cloned().map(Some).collect();
            }
            let mut changes = changes.into_iter().peekable();
            for (from, until) in [None].into_iter().chain(cuts).chain([None]).tuple_windows() {
                let mut job = ExtractJob { source, parent, from, until, changes: Vec::new() };
                job.changes = changes.peeking_take_while(|(path, _)| job.covers(path)).collect();
                jobs.push(job);
            }
        }
    }
    Ok(jobs)
}

/// A shard that extraction wrote. Its resolved tables are still its parent's.
#[derive(Serialize, Deserialize)]
pub struct NewShard {
    /// The one that wrote it.
    pub process: usize,
    pub source: usize,
    pub shard: Shard,
    /// The files that changed, each with the place of its code in the spill file.
    pub fresh: BTreeMap<Text, Range<u64>>,
}

/// Brings one shard's resolved tables up to date.
#[derive(Default, Serialize, Deserialize)]
pub struct ResolveJob {
    /// The one whose spill file has the fresh code, if there is any.
    pub process: Option<usize>,
    pub fresh: BTreeMap<Text, Range<u64>>,
    /// Unchanged files that use something that changed.
    pub stale: BTreeSet<Text>,
    pub is_all_stale: bool,
}

/// By source name and first path.
pub type ResolveJobs = BTreeMap<FilePath, ResolveJob>;

/// Puts the new shards in place of their parents, and returns a job for each.
pub fn replace_shards(
    next: &mut Manifest,
    updates: &[SourceUpdate],
    jobs: &[ExtractJob],
    new_shards: Vec<NewShard>,
) -> ResolveJobs {
    let replaced: BTreeSet<_> = jobs.iter().filter_map(|job| Some((job.source, job.parent?.0))).collect();
    next.sources = updates.iter().map(|update| update.state.clone()).collect();
    for &(source, position) in replaced.iter().rev() {
        next.sources[source].shards.remove(position);
    }
    let mut resolve_jobs = ResolveJobs::new();
    for NewShard { process, source, shard, fresh } in new_shards {
        resolve_jobs.insert(
            FilePath::new(&next.sources[source].name, &shard.first_path),
            ResolveJob { process: Some(process), fresh, ..ResolveJob::default() },
        );
        next.sources[source].shards.push(shard);
    }
    next.sources.iter_mut().for_each(|source| source.shards.sort_by(|a, b| a.first_path.cmp(&b.first_path)));
    next.sources.retain(|source| updates.iter().any(|update| update.state.name == source.name && !update.is_dropped()));
    resolve_jobs
}
