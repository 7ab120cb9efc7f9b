//! Puts the tests that are likeliest to fail first.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::Cache;
use super::test_classes::{TestUnit, stem_of};
use crate::error::Result;
use crate::facts::{Key, Text, folder_of, last_segment};
use crate::git::is_source;
use crate::git::log::Commit;
use crate::query::comparison::Comparison;

/// How far back to look for files that changed together.
const COMMITS: usize = 400;
/// A commit with more files than this says little about any two of them.
const MAX_FILES_IN_COMMIT: usize = 30;

/// What the graph says of one test.
#[derive(Clone, Copy, Default)]
pub struct Closeness {
    /// The length of its chain to a changed declaration.
    pub to_change: Option<u32>,
    pub to_addition: Option<u32>,
    pub is_in_changed_module: bool,
}

pub struct Ranker {
    changed: FxHashSet<Key>,
    /// Of each changed file: its name without the ending, and the words of that.
    names: Vec<(Text, Vec<String>)>,
    folders: Vec<Text>,
    /// For each file, the share of the changed files' earlier commits that changed it too.
    together: FxHashMap<Key, f32>,
}

impl Ranker {
    pub fn new(comparison: &Comparison, cache: &Cache) -> Result<Self> {
        let paths = || comparison.files.keys();
        let changed: FxHashSet<Key> = paths().map(|path| Key::file(&comparison.repo, path)).collect();
        let mut together = FxHashMap::<Key, f32>::default();
        let commits = recent_commits(comparison, cache)?;
        let related: Vec<_> = commits.iter().filter(|files| files.iter().any(|file| changed.contains(file))).collect();
        for &files in &related {
            for &file in files {
                *together.entry(file).or_default() += 1.0 / (related.len() + 1) as f32;
            }
        }
        Ok(Self {
            changed,
            names: paths().map(|path| (stem_of(path).into(), words_of(stem_of(path)))).collect(),
            folders: paths().map(|path| folder_of(path).into()).collect(),
            together,
        })
    }

    /// The weights were fitted to the tests that commits edited, in seven projects.
    pub fn score(&self, test: &TestUnit, closeness: Closeness) -> f32 {
        let flag = |holds: bool| if holds { 1.0 } else { 0.0 };
        let near = |steps: Option<u32>| steps.map_or(0.0, |steps| 3.0 / steps.max(3) as f32);
        let simple_name = last_segment(&test.name);
        let words = words_of(simple_name);
        let likeness = self.names.iter().map(|(_, own)| overlap(own, &words)).fold(0.0, f32::max);
        let package = folder_of(&test.file.path).strip_prefix(test.root.folder.as_str()).unwrap_or_default();
        let mentions: u32 =
            test.mentions.iter().filter(|(file, _)| self.changed.contains(file)).map(|(_, count)| count).sum();
        let weighted = [
            20.0 * flag(self.changed.contains(&test.file.key())),
            0.7 * flag(self.names.iter().any(|(name, _)| simple_name.contains(name.as_str()))),
            1.7 * likeness,
            5.1 * near(closeness.to_change),
            4.0 * near(closeness.to_addition),
            0.7 * flag(closeness.is_in_changed_module),
            1.6 * flag(self.folders.iter().any(|folder| folder.ends_with(package))),
            0.2 * (mentions as f32).ln_1p(),
            2.7 * self.together.get(&test.file.key()).map_or(0.0, |share| share.sqrt()),
            0.5 * (test.lines as f32).ln_1p(),
        ];
        weighted.iter().sum()
    }
}

/// In lower case, and without those that only say that it is a test.
fn words_of(name: &str) -> Vec<String> {
    let words = crate::embed::words::subtokens(name).map(str::to_lowercase);
    words
        .filter(|word| !["test", "tests", "case", "it", "abstract", "impl", "default"].contains(&word.as_str()))
        .collect()
}

/// Dice's coefficient.
fn overlap(one: &[String], other: &[String]) -> f32 {
    let shared = one.iter().filter(|word| other.contains(word)).count();
    2.0 * shared as f32 / (one.len() + other.len()).max(1) as f32
}

/// The source files of each, from the old commit backwards.
fn recent_commits(comparison: &Comparison, cache: &Cache) -> Result<Vec<Vec<Key>>> {
    let Comparison { source, repo, old_commit, .. } = comparison;
    cache
        .update(&("commits", repo), |known: &FxHashMap<Text, (Option<Text>, Vec<Key>)>| {
            let reader = source.reader()?;
            let mut log = Vec::new();
            let mut unread = Vec::new();
            let mut next = Some(old_commit.clone());
            while let Some(id) = next.take().filter(|_| log.len() + unread.len() < COMMITS) {
                if let Some((parent, files)) = known.get(&id) {
                    next = parent.clone();
                    log.push((id, (parent.clone(), files.clone())));
                } else if let Ok(commit) = reader.commit_by_id(&id) {
                    next = commit.parents.first().cloned();
                    unread.push(commit);
                }
            }
            let read = |commits: &[Commit]| {
                let reader = source.reader()?;
                let mut rows = Vec::new();
                for Commit { id, parents, .. } in commits {
                    let parent = parents.first().cloned();
                    // A partial clone may lack the trees, and history only orders the tests.
                    let pairs =
                        parent.as_ref().and_then(|parent| reader.file_pairs(Some(parent), id).ok()).unwrap_or_default();
                    let paths = pairs.keys().filter(|path| is_source(path) && pairs.len() <= MAX_FILES_IN_COMMIT);
                    rows.push((id.clone(), (parent.clone(), paths.map(|path| Key::file(repo, path)).collect())));
                }
                Ok(rows)
            };
            log.extend(unread.par_chunks(100).map(read).collect::<Result<Vec<_>>>()?.into_iter().flatten());
            Ok(log.into_iter().collect())
        })
        .map(|commits| commits.into_values().map(|(_, files)| files).collect())
}
