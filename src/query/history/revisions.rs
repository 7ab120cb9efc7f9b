//! Methods over time, along the first-parent line, following them through moves and renames.

use std::collections::HashMap;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::changes::{Change, ChangeKind};
use crate::error::{Error, Result};
use crate::facts::{MethodId, Text, fingerprint};
use crate::git::log::{Commit, FilePairs};
use crate::progress::Progress;
use crate::query::history::changes;
use crate::store::Timestamp;
use crate::tables::HistoryRow;
use crate::tables::read::Method;
use crate::tables::read::Snapshot;

/// Commits are compared in parallel, this many at a time.
const BATCH: usize = 64;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Revision {
    pub commit_id: Text,
    pub committed_at: String,
    pub author: Text,
    pub subject: Text,
    #[serde(flatten)]
    pub change: Change,
}

/// The commits that changed one method, newest first.
pub fn of_method(snapshot: &Snapshot, method: &Method, limit: usize) -> Result<Vec<Revision>> {
    let (Some(mut id), Some(mut file)) = (method.method_id, method.file()) else {
        return Err(Error::not_found(format!("{method} has no source in the index, and so no history")));
    };
    let source = snapshot.source(Some(&file.repo))?;
    let comparer = changes::comparer_for(snapshot, source)?;
    let mut revisions = Vec::new();
    let reader = comparer.source.reader()?;
    let Some(newest) = &source.version.commit else { return Ok(revisions) };
    let mut blob = reader.blob_at(newest, &file.path);
    for commit in reader.first_parents(newest) {
        let commit = commit?;
        let before = commit.parent.as_ref().and_then(|parent| reader.blob_at(parent, &file.path));
        if before == blob {
            continue;
        }
        let find = |files: &FilePairs| {
            let is_ours = |change: &Change| change.new.as_ref().is_some_and(|new| new.method_id == id);
            Ok::<_, Error>(comparer.diff(files)?.changes.into_iter().find(is_ours))
        };
        let mut change = find(&[(file.path.clone(), [before.clone(), blob])].into())?;
        blob = before;
        // Only the whole commit can tell a new method from one that came from another file.
        if let Some(parent) =
            commit.parent.as_ref().filter(|_| change.as_ref().is_some_and(|it| it.change == ChangeKind::Added))
        {
            change = find(&reader.file_pairs(Some(parent), &commit.id)?)?;
            blob = change.as_ref().and_then(|change| reader.blob_at(parent, &change.old.as_ref()?.path));
        }
        let Some(change) = change else { continue };
        let earlier = change.old.as_ref().map(|old| (old.method_id, old.path.clone()));
        let committed_at = jiff::Timestamp::from_second(commit.time).unwrap_or_default().to_string();
        revisions.push(Revision {
            commit_id: commit.id,
            committed_at,
            author: commit.author,
            subject: commit.subject,
            change,
        });
        match earlier.filter(|_| revisions.len() < limit) {
            Some(earlier) => (id, file.path) = earlier,
            None => break,
        }
    }
    Ok(revisions)
}

/// The rows of `method_history` for the last `commits` commits of each source.
pub fn rows(snapshot: &Snapshot, commits: usize, progress: &dyn Progress) -> Result<Vec<HistoryRow>> {
    let mut rows = Vec::new();
    for source in &snapshot.manifest.sources {
        let Some(newest) = &source.version.commit else { continue };
        let comparer = changes::comparer_for(snapshot, source)?;
        let log: Vec<Commit> = comparer.source.reader()?.first_parents(newest).take(commits).collect::<Result<_>>()?;
        progress.begin("reading history", log.len());
        // What each id of the commit at hand is called in the newest commit that has the method.
        let mut latest_ids = HashMap::<MethodId, MethodId>::new();
        for batch in log.chunks(BATCH) {
            let diff = |commit: &Commit| {
                comparer.diff(&comparer.source.reader()?.file_pairs(commit.parent.as_deref(), &commit.id)?)
            };
            for (commit, diff) in batch.iter().zip(batch.par_iter().map(diff).collect::<Result<Vec<_>>>()?) {
                let ids: Vec<_> = diff.changes.iter().map(|change| latest_id(change, &latest_ids)).collect();
                // Before a method moved or was added, its id may have been another's.
                for new in
                    diff.changes.iter().filter(|it| it.change != ChangeKind::Added).filter_map(|it| it.new.as_ref())
                {
                    latest_ids.insert(new.method_id, (fingerprint(&(new.method_id, &commit.id)) >> 1) as MethodId);
                }
                for (change, id) in diff.changes.iter().zip(ids) {
                    latest_ids.extend(change.old.as_ref().map(|old| (old.method_id, id)));
                    rows.push(row(commit, change, id));
                }
            }
            progress.advance(batch.len());
        }
    }
    Ok(rows)
}

fn latest_id(change: &Change, latest_ids: &HashMap<MethodId, MethodId>) -> MethodId {
    let id = change.latest().method_id;
    latest_ids.get(&id).copied().unwrap_or(id)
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
