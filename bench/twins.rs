//! Gathers the examples on which the model of `missed-twin` is fitted.

use std::path::Path;
use std::sync::Arc;

use dendra::query::Snapshot;
use dendra::query::history::changes;
use dendra::query::review::twins::body::{Body, hash_of};
use dendra::query::review::twins::candidates::{self, Candidate, Gathered};
use dendra::query::review::twins::edit::{Edit, EditSet};
use dendra::query::review::twins::fit::Fit;
use dendra::query::review::twins::{self, evidence};
use dendra::tables::MethodRow;
use itertools::Itertools;
use serde_json::{Map, json};

use crate::harness::{Scratch, output};

/// So many commits are judged against the index of the newest among them.
const BATCH: usize = 20;
const MAX_EDITS: usize = 100;
/// For each commit.
const TRIALS: usize = 4;

/// Prints a line of JSON for each commit as it was, and one for each with an edit forgotten.
pub fn print_examples(repository: &Path, commits: usize) {
    let scratch = Scratch::clone_of(repository);
    let mut random = fastrand::Rng::with_seed(0);
    for batch in scratch.java_commits(commits).chunks(BATCH) {
        scratch.move_head(batch.last().unwrap());
        output(&mut scratch.dendra("index", "index"));
        let snapshot = Snapshot::open(&scratch.path("index"), &Default::default()).unwrap();
        let comparer = changes::comparer_for(&snapshot, snapshot.source(None).unwrap()).unwrap();
        let reader = comparer.source.reader().unwrap();
        let log = batch.iter().rev().map(|id| reader.commit_by_id(id).unwrap()).collect_vec();
        let mut sets = twins::edit_sets(&comparer, &log, &mut Default::default()).unwrap();
        for set in sets.iter_mut().filter(|set| set.edits.len() > MAX_EDITS) {
            set.edits.clear();
        }
        let gathered = candidates::gather(&snapshot, &snapshot, &sets).unwrap();
        for ((commit, set), candidates) in log.iter().zip(&sets).zip(&gathered) {
            if !set.edits.is_empty() {
                print(&commit.id, set, candidates, None);
            }
            for forgotten in random.choose_multiple(groups_of(set).into_iter().flatten(), TRIALS) {
                forget(&snapshot, &commit.id, set, candidates, forgotten);
            }
        }
    }
}

/// The methods that got exactly the same edit.
fn groups_of(set: &EditSet) -> Vec<Vec<&Arc<Edit>>> {
    let text = |edit: &Edit| {
        let tokens = edit.hunks.iter().flat_map(|hunk| edit.removed(hunk).iter().chain(edit.added(hunk)));
        tokens.map(|token| token.hash).collect_vec()
    };
    let groups = set.edits.iter().into_group_map_by(|edit| text(edit)).into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    groups.map(|(_, group)| group).filter(|group| group.len() > 1).collect()
}

fn forget(snapshot: &Snapshot, commit: &str, set: &EditSet, gathered: &Gathered, forgotten: &Arc<Edit>) {
    let mut set = set.clone();
    set.altered.remove(&hash_of(&forgotten.after.name));
    set.edits.retain(|edit| !Arc::ptr_eq(edit, forgotten));
    let after = &forgotten.after;
    set.paths.remove(set.paths.iter().position(|path| *path == after.path).unwrap());
    let mut gathered = gathered.clone();
    gathered.candidates.retain(|it| !Arc::ptr_eq(&it.edit, forgotten));
    let method = Arc::new(MethodRow {
        method_id: after.method_id,
        path: after.path.clone(),
        type_name: after.type_name.clone(),
        name: after.name.clone(),
        source: (*forgotten.before.source).into(),
        ..MethodRow::default()
    });
    let body = Body::of(&method.source);
    for edit in &set.edits {
        if candidates::main_word(edit).is_some_and(|word| body.has(hash_of(word))) {
            *gathered.holders.entry(edit.after.method_id).or_default() += 1;
        }
        if let Some(fit) = Fit::of(edit, &body) {
            let is_sibling = twins::relatives::siblings(snapshot, edit).unwrap().contains(&method.method_id);
            gathered
                .candidates
                .push(Candidate { is_sibling, ..Candidate::new(method.clone(), &body.trigrams(), edit, fit) });
        }
    }
    print(commit, &set, &gathered, Some(forgotten));
}

fn print(commit: &str, set: &EditSet, gathered: &Gathered, forgotten: Option<&Edit>) {
    let mut rows = Vec::new();
    for evidence in evidence::weigh(set, gathered) {
        let signals: Map<_, _> =
            evidence.signals.iter().map(|&(name, value)| (name.to_owned(), json!(value))).collect();
        let is_forgotten = forgotten.is_some_and(|edit| edit.after.method_id == evidence.candidate.method.method_id);
        rows.push(json!({ "is_forgotten": is_forgotten, "is_near_copy": evidence.is_near_copy, "signals": signals }));
    }
    println!("{}", json!({ "commit": commit, "has_forgotten": forgotten.is_some(), "candidates": rows }));
}
