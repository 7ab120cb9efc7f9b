//! Queries from the titles of small commits, whose answers are what they changed.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::judgement::{Judgements, Target};
use super::{Task, Tasks};
use crate::error::Result;
use crate::git::is_java;
use crate::query::Snapshot;
use crate::query::history::changes;
use crate::search::{FileDocument, Kind};

const MAX_FILES: usize = 4;
const MIN_TITLE_WORDS: usize = 4;
/// Most commits are too large, or change no method.
const COMMITS_FOR_A_QUERY: usize = 4;

/// From the first source. There are none if it is a plain folder.
pub fn tasks(snapshot: &Snapshot, files: &[FileDocument], count: usize) -> Result<Tasks> {
    let Some(state) = snapshot.manifest.sources.first() else { return Ok(Vec::new()) };
    let Some(newest) = &state.version.commit else { return Ok(Vec::new()) };
    let comparer = changes::comparer_for(snapshot, state)?;
    let mut log = comparer.source.reader()?.ancestry(newest, count.saturating_mul(COMMITS_FOR_A_QUERY))?;
    log.retain(|commit| commit.parents.len() == 1 && commit.subject.split_whitespace().count() >= MIN_TITLE_WORDS);
    let read = log.par_iter().map(|commit| {
        let mut pairs = comparer.source.reader()?.file_pairs(Some(&commit.parents[0]), &commit.id)?;
        pairs.retain(|path, _| is_java(path));
        Ok(if pairs.len() <= MAX_FILES { comparer.diff(&pairs)?.changes } else { Vec::new() })
    });
    let changes = read.collect::<Result<Vec<_>>>()?;

    let mut is_test = FxHashMap::default();
    for file in files {
        is_test.extend(file.types.iter().flat_map(|ty| &ty.methods).map(|method| (method.record.id, file.is_test)));
    }
    let mut methods = Judgements::default();
    let mut paths = Judgements::default();
    for (commit, changes) in log.iter().zip(changes) {
        let mut versions: Vec<_> = changes.into_iter().filter_map(|change| change.new).collect();
        versions.retain(|version| is_test.contains_key(&version.method_id));
        // Tests are only the answer if nothing else changed.
        if versions.iter().any(|version| !is_test[&version.method_id]) {
            versions.retain(|version| !is_test[&version.method_id]);
        }
        // With a line's end, it is pasted text.
        let title = format!("{}\n", commit.subject);
        for version in &versions {
            methods.add(title.clone(), Target::Id(version.method_id));
        }
        versions.dedup_by(|a, b| a.path == b.path);
        for version in versions {
            paths.add(title.clone(), Target::File(version.path.to_string()));
        }
    }
    Ok(vec![
        (Task::CommitMethods, methods.finish(Some(Kind::Method))),
        (Task::CommitFiles, paths.finish(Some(Kind::File))),
    ])
}
