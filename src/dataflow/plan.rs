//! Divides a snapshot's changes among shards. Boundaries follow history, and show in no row.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::handle::{Handle, file_count};
use super::refresh::Refresh;
use super::share::Jobs;
use crate::error::Result;
use crate::facts::{Key, Text};
use crate::git::Changes;
use crate::project::Project;
use crate::store::{Manifest, Shard, SourceState, Store};
use crate::tables::{MethodRow, listed_files};

/// The graph's input.
pub struct Plan {
    pub(super) extraction: Jobs<EarlierMethods>,
    /// By source, the shards that extraction leaves alone.
    pub(super) untouched: Vec<Vec<Shard>>,
    /// What each module could see before, retracted, and what it can see now.
    pub(super) module_changes: Vec<((Key, u64), isize)>,
    /// The JDK or the classpath is another, which concerns every file.
    pub(super) has_other_libraries: bool,
}

pub struct ProjectChange<'p> {
    pub old: &'p Project,
    pub new: &'p Project,
}

/// Where the changed files' methods were, so that one that moves to another shard keeps its vectors.
#[derive(Default, Serialize, Deserialize)]
pub struct EarlierMethods {
    pub shards: Vec<Shard>,
    /// A position in `shards`, by `body_hash`.
    pub bodies: FxHashMap<i64, usize>,
}

impl Plan {
    /// Takes the shards out of the manifest. `changes` has an entry for each of its sources.
    pub fn new(
        store: &Store,
        manifest: &mut Manifest,
        changes: Vec<Changes>,
        refresh: &Refresh,
        project: Option<ProjectChange>,
        files_per_shard: Option<usize>,
    ) -> Result<Self> {
        let files_per_shard = files_per_shard.unwrap_or_else(|| balanced_shard_size(manifest, &changes));
        let mut whole = Vec::new();
        let mut untouched = Vec::new();
        for (source, (state, changes)) in manifest.sources.iter_mut().zip(changes).enumerate() {
            let mut left_alone = Vec::new();
            for handle in by_shard(source, state, changes) {
                if !handle.changes.is_empty() || refresh.visits_all_in_extraction && file_count(&handle.shard) > 0 {
                    whole.push(handle);
                } else if file_count(&handle.shard) > 0 {
                    left_alone.push(handle.shard);
                }
            }
            untouched.push(left_alone);
        }

        let mut handles = Vec::new();
        let mut earlier = EarlierMethods::default();
        let may_move = whole.len() > 1 && !manifest.models.is_empty();
        for handle in whole {
            if may_move && !handle.changes.is_empty() {
                earlier.add(store, &handle)?;
            }
            split_if_large(store, handle, files_per_shard, &mut handles)?;
        }

        let mut plan = Self {
            extraction: Jobs { common: Arc::new(earlier), handles, works_on_all: refresh.visits_all_in_extraction },
            untouched,
            module_changes: Vec::new(),
            has_other_libraries: false,
        };
        if let Some(ProjectChange { old, new }) = project {
            plan.module_changes.extend(old.module_fingerprints().map(|module| (module, -1)));
            plan.module_changes.extend(new.module_fingerprints().map(|module| (module, 1)));
            plan.has_other_libraries = old.shared_fingerprint() != new.shared_fingerprint();
        }
        Ok(plan)
    }

    pub fn shards_to_extract(&self) -> usize {
        self.extraction.handles.len()
    }
}

/// Small shards make a commit cheap, and large ones make a scan cheap. The square root balances them.
fn balanced_shard_size(manifest: &Manifest, changes: &[Changes]) -> usize {
    let stored: usize = manifest.shards().map(|(_, shard)| file_count(shard)).sum();
    let changed: usize = changes.iter().map(Changes::len).sum();
    (stored.max(changed).isqrt() / 2).clamp(32, 128)
}

/// A handle for each of the source's shards, with the changes that fall there. A new source gets one empty shard.
fn by_shard(source: usize, state: &mut SourceState, mut changes: Changes) -> Vec<Handle> {
    let mut shards = std::mem::take(&mut state.shards).into_iter();
    let first = shards.next().unwrap_or_default();
    let mut handles = Vec::new();
    for shard in shards.rev() {
        let changes = changes.split_off(&shard.first_path);
        handles.push(Handle { source, changes, shard, ..Handle::default() });
    }
    // The first shard also takes the paths before its own.
    handles.push(Handle { source, changes, shard: first, ..Handle::default() });
    handles.reverse();
    handles
}

/// A shard that has grown to twice its size is cut into even pieces.
fn split_if_large(store: &Store, mut handle: Handle, files_per_shard: usize, pieces: &mut Vec<Handle>) -> Result<()> {
    let first_piece = pieces.len();
    if !handle.changes.is_empty() && file_count(&handle.shard) + handle.changes.len() > 2 * files_per_shard {
        let stored = listed_files(store, &handle.shard)?;
        let mut paths: BTreeSet<&Text> = stored.iter().map(|(path, _)| path).collect();
        for (path, blob) in &handle.changes {
            if blob.is_some() {
                paths.insert(path);
            } else {
                paths.remove(path);
            }
        }
        let count = (paths.len() / files_per_shard).max(1);
        let size = paths.len().div_ceil(count).max(1);
        let cuts: Vec<Text> = paths.into_iter().step_by(size).skip(1).cloned().collect();
        // From the end, so that each change is moved only once.
        for cut in cuts.iter().rev() {
            pieces.push(handle.split_off(cut));
        }
    }
    pieces.push(handle);
    pieces[first_piece..].reverse();
    Ok(())
}

impl EarlierMethods {
    fn add(&mut self, store: &Store, handle: &Handle) -> Result<()> {
        for method in store.read_columns::<MethodRow>(handle.shard.table::<MethodRow>(), &["path", "body_hash"])? {
            if handle.changes.contains_key(&method.path) {
                self.bodies.insert(method.body_hash, self.shards.len());
            }
        }
        self.shards.push(handle.shard.clone());
        Ok(())
    }
}
