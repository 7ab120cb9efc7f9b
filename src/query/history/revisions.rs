//! The commits that changed one method, or all of them.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use parking_lot::Mutex;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::changes::{self, Change, ChangeKind, Comparer};
use super::trail::{self, Trail};
use crate::error::{Error, Result};
use crate::facts::{MethodId, Text, fingerprint};
use crate::git::log::Commit;
use crate::progress::Progress;
use crate::store::{Shard, Timestamp};
use crate::tables::read::{Method, Snapshot};
use crate::tables::{HistoryRow, MethodRow};

/// Commits are compared in parallel, this many at a time.
const BATCH: usize = 64;
/// What a long trail takes in memory.
const TRAIL_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Revision {
    pub commit_id: Text,
    pub committed_at: String,
    pub author: Text,
    pub subject: Text,
    /// The rest of the commit's message.
    pub body: Text,
    #[serde(flatten)]
    pub change: Change,
    /// A unified diff of the method, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

impl Revision {
    pub(super) fn new(commit: Commit, change: Change) -> Self {
        let committed_at = jiff::Timestamp::from_second(commit.time).unwrap_or_default().to_string();
        Self {
            commit_id: commit.id,
            committed_at,
            author: commit.author,
            subject: commit.subject,
            body: commit.body,
            change,
            patch: None,
        }
    }
}

/// The commits that changed one method, newest first.
pub fn of_method(
    snapshot: &Snapshot,
    method: &Method,
    limit: usize,
    deadline: Option<Instant>,
) -> Result<Vec<Revision>> {
    let (Some(id), Some(file)) = (method.method_id, method.file()) else {
        return Err(Error::not_found(format!("{method} has no source in the index, and so no history")));
    };
    let source = snapshot.source(Some(&file.repo))?;
    let mut comparer = changes::comparer_for(snapshot, source)?;
    comparer.deadline = deadline;
    let Some(newest) = &source.version.commit else { return Ok(Vec::new()) };
    let Some(object) = snapshot.manifest.shard_of(&file).and_then(Shard::table::<MethodRow>) else {
        return Ok(Vec::new());
    };
    // It is kept, so that the next page, or a second try after the time limit, goes on where this stops.
    let trail = snapshot.store.cached(object, fingerprint(&(newest, id)) as usize, || {
        let mut reader = comparer.source.reader()?;
        let blob = reader.blob_at(newest, &file.path);
        let version = comparer.methods_in(&mut reader, &file.path, blob)?.into_iter().find(|it| it.method_id == id);
        Ok((TRAIL_BYTES, Mutex::new(Trail::starting_at(&comparer, newest, version)?)))
    })?;
    let mut trail = trail.lock();
    trail.follow(&comparer, limit)?;
    Ok(trail.revisions.iter().take(limit).cloned().collect())
}

/// The rows of `method_history` for the last `commits` commits of each source.
pub fn rows(snapshot: &Snapshot, commits: usize, progress: &dyn Progress) -> Result<Vec<HistoryRow>> {
    let mut rows = Vec::new();
    for source in &snapshot.manifest.sources {
        let Some(newest) = &source.version.commit else { continue };
        let comparer = changes::comparer_for(snapshot, source)?;
        let log = comparer.source.reader()?.ancestry(newest, commits)?;
        progress.begin("reading history", log.len());
        let mut ids = LatestIds::default();
        let first_row = rows.len();
        for batch in log.chunks(BATCH) {
            let changes: Vec<_> =
                batch.par_iter().map(|commit| own_changes(&comparer, commit)).collect::<Result<_>>()?;
            for (commit, changes) in batch.iter().zip(changes) {
                let latest = ids.pass(commit, &changes);
                rows.extend(changes.iter().zip(latest).map(|(change, id)| row(commit, change, id)));
            }
            progress.advance(batch.len());
        }
        ids.mend(&mut rows[first_row..]);
    }
    Ok(rows)
}

/// For a merge, only what it changed itself.
fn own_changes(comparer: &Comparer, commit: &Commit) -> Result<Vec<Change>> {
    let reader = comparer.source.reader()?;
    let mut files = reader.file_pairs(commit.parents.first().map(Text::as_str), &commit.id)?;
    let others = commit.parents.get(1..).unwrap_or_default();
    for parent in others {
        files.retain(|path, [_, new]| reader.blob_at(parent, path) != *new);
    }
    let diff = comparer.diff_methods(&files)?;
    let mut changes = diff.changes;
    // What a missing file had is not known.
    changes.retain(|change| !diff.lacks_files || change.old.is_some() && change.new.is_some());

    let mut from_others = Vec::new();
    for parent in others {
        for (path, [old, _]) in &mut files {
            *old = reader.blob_at(parent, path);
        }
        let changes = comparer.diff_methods(&files)?.changes;
        from_others
            .push(changes.into_iter().map(|change| (change.latest().method_id, change)).collect::<HashMap<_, _>>());
    }
    changes.retain(|change| {
        let all = from_others.iter().map(|other| other.get(&change.latest().method_id)).chain([Some(change)]);
        all.collect::<Option<Vec<_>>>().is_some_and(|all| trail::is_own_change(&all))
    });
    Ok(changes)
}

/// What each id is called in the newest commit that has the method. Commits pass from the newest to the oldest.
#[derive(Default)]
struct LatestIds {
    of: HashMap<MethodId, MethodId>,
    /// The ids that were given up for others.
    left: HashMap<MethodId, MethodId>,
    /// Those that some method came to have, or that went with their methods.
    reused: HashSet<MethodId>,
}

impl LatestIds {
    fn pass(&mut self, commit: &Commit, changes: &[Change]) -> Vec<MethodId> {
        let own_ids = changes.iter().map(|change| change.latest().method_id);
        let latest: Vec<MethodId> = own_ids.map(|id| self.of.get(&id).copied().unwrap_or(id)).collect();
        for (change, &id) in changes.iter().zip(&latest) {
            let [old, new] = [&change.old, &change.new].map(|side| side.as_ref().map(|version| version.method_id));
            if let Some(new) = new.filter(|&new| change.change != ChangeKind::Added && Some(new) != old) {
                // Before a method moved, its id may have been another's.
                self.of.insert(new, (fingerprint(&(new, &commit.id)) >> 1) as MethodId);
            }
            if let (Some(old), Some(new)) = (old, new)
                && old != new
            {
                self.left.entry(old).or_insert(id);
            }
            if old != new && !self.left.contains_key(&change.latest().method_id) {
                self.reused.insert(change.latest().method_id);
            }
        }
        for (change, &id) in changes.iter().zip(&latest) {
            self.of.extend(change.old.as_ref().map(|old| (old.method_id, id)));
        }
        latest
    }

    /// One branch may edit a method while another renames it, and the edit may be the later commit.
    fn mend(&self, rows: &mut [HistoryRow]) {
        for row in rows.iter_mut().filter(|row| !self.reused.contains(&row.method_id)) {
            row.method_id = self.left.get(&row.method_id).copied().unwrap_or(row.method_id);
        }
    }
}

fn row(commit: &Commit, change: &Change, method_id: MethodId) -> HistoryRow {
    let version = change.latest().clone();
    HistoryRow {
        method_id,
        repo: change.repo.clone(),
        commit_id: commit.id.clone(),
        committed_at: Timestamp(commit.time.saturating_mul(1000)),
        author: commit.author.clone(),
        subject: commit.subject.clone(),
        change: change.change.name().into(),
        path: version.path,
        type_name: version.type_name,
        signature: version.signature,
    }
}
