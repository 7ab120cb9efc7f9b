//! What stands for a shard on its way through the graph.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::facts::Text;
use crate::git::{Changes, Listing};
use crate::store::Shard;
use crate::tables::{FileRow, OtherFileRow};

/// A shard to rewrite. Each stage replaces some of its tables.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Handle {
    /// A position among the manifest's sources.
    pub source: usize,
    /// When a shard is split, each piece starts with all of its tables, and keeps the rows in its own range.
    pub range: PathRange,
    pub shard: Shard,
    /// The files that were added, edited or deleted.
    pub changes: Changes,
    /// Unchanged files that use something that changed.
    pub stale: BTreeSet<Text>,
    /// The process that extracted it, and so must resolve it.
    pub process: Option<usize>,
    /// Where each changed file's code waits in that process's spill file.
    pub code: BTreeMap<Text, Range<u64>>,
    /// The files whose content git did not have.
    pub missing: Listing,
    /// How many threads may read and write its tables. That is more than one if there are fewer shards than workers.
    pub threads: usize,
    pub work: Work,
}

/// An absent end is open.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PathRange {
    pub from: Option<Text>,
    /// The first path that is outside.
    pub until: Option<Text>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Work {
    pub parsed_files: usize,
    pub resolved_files: usize,
    pub embedded_methods: usize,
}

impl PathRange {
    pub fn contains(&self, path: &Text) -> bool {
        self.from.as_ref().is_none_or(|from| from <= path) && self.until.as_ref().is_none_or(|until| path < until)
    }

    pub fn is_whole(&self) -> bool {
        self.from.is_none() && self.until.is_none()
    }
}

impl Handle {
    /// Keeps the paths before this one, and returns a handle for the others.
    pub fn split_off(&mut self, path: &Text) -> Self {
        let until = self.range.until.replace(path.clone());
        Self {
            source: self.source,
            range: PathRange { from: Some(path.clone()), until },
            shard: self.shard.clone(),
            changes: self.changes.split_off(path),
            ..Self::default()
        }
    }

    /// For a shard that is finished. In a first run, those lists hold every path of the repository.
    #[must_use]
    pub fn without_paths(self) -> Self {
        Self { source: self.source, shard: self.shard, work: self.work, ..Self::default() }
    }

    /// How many files a stage works on, as a measure of progress.
    pub fn size(&self, works_on_all: bool) -> usize {
        let touched = self.changes.len() + self.stale.len();
        if works_on_all { touched.max(file_count(&self.shard)) } else { touched }
    }
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.parsed_files += other.parsed_files;
        self.resolved_files += other.resolved_files;
        self.embedded_methods += other.embedded_methods;
    }
}

pub fn file_count(shard: &Shard) -> usize {
    shard.table::<FileRow>().into_iter().chain(shard.table::<OtherFileRow>()).map(|object| object.rows as usize).sum()
}
