//! `missed-twin`: a method that still has the code which a change replaced in another.

pub mod body;
pub mod candidates;
pub mod edit;
pub mod evidence;
pub mod fit;
mod model;
pub mod relatives;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use self::candidates::{Candidate, Gathered};
use self::edit::EditSet;
use super::finding::{Finding, Kind, Twin};
use crate::error::Result;
use crate::facts::{FilePath, Text, last_segment};
use crate::git::log::Commit;
use crate::progress::Progress;
use crate::query::history::changes::{Comparer, Diff};
use crate::query::history::patch;
use crate::tables::FileRow;
use crate::tables::read::Snapshot;

/// Of one change. Each costs a pass over the methods that share its words.
pub const MAX_EDITS: usize = 500;
/// Of the twins of one edit, only the surest are reported.
const MAX_PER_EDIT: usize = 3;

/// `snapshot` is at the new version, and `indexed` has the models.
pub fn of_change(
    indexed: &Snapshot,
    snapshot: &Snapshot,
    diff: &Diff,
    least: f32,
    notes: &mut Vec<String>,
) -> Result<Vec<Finding>> {
    let mut set = EditSet::of(diff);
    if set.edits.len() > MAX_EDITS {
        notes.push(format!(
            "twins were looked for only for the first {MAX_EDITS} of {} edited methods",
            set.edits.len()
        ));
        set.edits.truncate(MAX_EDITS);
    }
    let sets = [set];
    let gathered = candidates::gather(indexed, snapshot, &sets)?;
    findings(snapshot, &sets[0], &gathered[0], least, None)
}

/// The twins that some commits left behind, and that still have the old code. `commits` lead to the snapshot, newest first.
pub fn of_commits(
    snapshot: &Snapshot,
    comparer: &Comparer,
    commits: &[Commit],
    least: f32,
    progress: &dyn Progress,
) -> Result<Vec<Finding>> {
    /// Commits share one pass over the methods, this many at a time.
    const BATCH: usize = 100;
    let mut found = Vec::new();
    let mut added_later = FxHashSet::default();
    progress.begin("reviewing commits", commits.len());
    for batch in commits.chunks(BATCH) {
        let sets = edit_sets(comparer, batch, &mut added_later)?;
        let gathered = candidates::gather(snapshot, snapshot, &sets)?;
        for ((commit, set), candidates) in batch.iter().zip(&sets).zip(&gathered) {
            found.extend(findings(snapshot, set, candidates, least, Some(commit))?);
        }
        progress.advance(batch.len());
    }
    Ok(found)
}

/// For commits that are not merges, newest first. A method that is newer than a commit was not left behind by it.
pub fn edit_sets(comparer: &Comparer, commits: &[Commit], added_later: &mut FxHashSet<i64>) -> Result<Vec<EditSet>> {
    let read = |commit: &Commit| {
        let files = comparer.source.reader()?.file_pairs(commit.parents.first().map(Text::as_str), &commit.id)?;
        let diff = comparer.diff(&files)?;
        let added = diff.changes.iter().filter(|change| change.old.is_none()).map(|change| change.latest().method_id);
        Ok((EditSet::of(&diff), added.collect_vec()))
    };
    let mut sets = Vec::new();
    for (mut set, added) in commits.par_iter().map(read).collect::<Result<Vec<_>>>()? {
        set.edits.truncate(MAX_EDITS);
        set.touched.extend(added_later.iter());
        added_later.extend(added);
        sets.push(set);
    }
    Ok(sets)
}

fn findings(
    snapshot: &Snapshot,
    set: &EditSet,
    candidates: &Gathered,
    least: f32,
    commit: Option<&Commit>,
) -> Result<Vec<Finding>> {
    let weighed = evidence::weigh(set, candidates).into_iter().map(|it| (it.confidence(), it.candidate));
    let mut reported = Vec::new();
    let mut found = Vec::new();
    for (confidence, candidate) in weighed.filter(|(it, _)| *it >= least).sorted_by(|a, b| b.0.total_cmp(&a.0)) {
        let file = FilePath::new(&candidate.method.repo, &candidate.method.path);
        let key = candidate.edit.key;
        if reported.iter().filter(|&&other| other == key).count() < MAX_PER_EDIT && !is_generated(snapshot, &file)? {
            reported.push(key);
            found.push(describe(candidate, confidence, commit));
        }
    }
    Ok(found)
}

fn is_generated(snapshot: &Snapshot, file: &FilePath) -> Result<bool> {
    let rows = snapshot.rows::<FileRow>(snapshot.manifest.shard_of(file), &["path", "is_generated"])?;
    Ok(rows.iter().any(|row| row.path == file.path && row.is_generated))
}

fn describe(candidate: &Candidate, confidence: f32, commit: Option<&Commit>) -> Finding {
    let Candidate { method, edit, fit, .. } = candidate;
    let edited = format!("{}#{}", last_segment(&edit.after.type_name), edit.after.signature);
    let relation = match candidate {
        _ if candidate.is_sibling => "This override",
        _ if candidate.shape_likeness >= 0.7 => "This near-copy",
        _ => "This method",
    };
    let change = commit.map_or("this change".into(), |commit| format!("commit {:.10}", commit.id));
    let part = if candidate.share < 1.0 { "some of " } else { "" };
    let message = format!("{relation} still has {part}the old code of {edited}, which {change} edited");

    let first = fit.places().map(|place| place.tokens.start).min().unwrap_or_default();
    let offset = body::Body::of(&method.source).tokens[first].start;
    let line = method.start_line + method.source[..offset].matches('\n').count() as i32;
    let start = method.start_line as u32;
    let twin = Twin {
        edited: edit.after.clone(),
        repo: edit.repo.clone(),
        commit_id: commit.map(|commit| commit.id.clone()),
        subject: commit.map(|commit| commit.subject.clone()),
        edit: patch::between(&edit.before.source, edit.before.start_line, &edit.after.source, edit.after.start_line),
        suggestion: patch::between(&method.source, start, &fit.apply(edit, &method.source), start),
    };
    let finding = Finding::on_method(Kind::MissedTwin, method, line, message, edit.key);
    Finding { confidence: Some((confidence * 100.0).round() / 100.0), twin: Some(twin), ..finding }
}
