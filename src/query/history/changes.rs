//! The methods that differ between two commits. Only the changed files are parsed, straight from git,
//! so neither commit has to be indexed.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::declarations::{self, Declaration, DeclarationChange};
use crate::error::{Error, Result};
use crate::facts::{Dialects, FilePath, MethodId, Text, fingerprint, last_segment};
use crate::git::log::FilePairs;
use crate::git::{Source, SourceKind, Unreadable, is_java};
use crate::java::syntax::Node;
use crate::java::{Extracted, Extractor};
use crate::pipeline::FileFilter;
use crate::store::{Head, Reading, SourceState};
use crate::tables::read::Snapshot;

/// Methods with fewer tokens than this are too alike for an equal body to prove a rename.
const MIN_RENAME_TOKENS: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Removed,
    Changed,
    /// To another file or type.
    Moved,
    Renamed,
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        ["added", "removed", "changed", "moved", "renamed"][self as usize]
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Change {
    pub change: ChangeKind,
    pub repo: Text,
    /// Whether its tokens differ, apart from its name. A move may be an edit too.
    pub edited: bool,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

/// A method as one commit has it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Version {
    #[serde(serialize_with = "crate::tables::read::methods::id_as_text")]
    #[schemars(with = "String")]
    pub method_id: MethodId,
    pub path: Text,
    pub type_name: Text,
    pub name: Text,
    pub signature: Text,
    pub start_line: u32,
    #[serde(skip)]
    body_hash: i64,
    /// Of its tokens, with its own name left out.
    #[serde(skip)]
    nameless_hash: u64,
    #[serde(skip)]
    tokens: usize,
}

impl Change {
    /// The method as it last was.
    pub fn latest(&self) -> &Version {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has at least one side")
    }
}

#[derive(Debug, Default)]
pub struct Diff {
    /// In order of path and line.
    pub changes: Vec<Change>,
    /// Types and fields too, by file.
    pub declarations: Vec<DeclarationChange>,
    /// The Java files of which both sides were read in full. Sorted.
    pub whole_files: Vec<Text>,
    /// Changed files that could not be read in full, each with its problem.
    pub problems: Vec<String>,
}

/// Compares the commits of one source.
pub struct Comparer {
    pub source: Source,
    repo: Text,
    reading: Reading,
    /// Those of the snapshot, for every commit.
    dialects: Arc<Dialects>,
    filter: FileFilter,
}

#[derive(Default)]
struct Side {
    methods: Vec<Version>,
    declarations: Vec<Declaration>,
    problem: Option<String>,
}

/// `old` and `new` are revisions, or the names of heads.
pub fn between(snapshot: &Snapshot, repo: Option<&str>, old: &str, new: &str) -> Result<Diff> {
    let comparer = comparer_for(snapshot, snapshot.source(repo)?)?;
    let reader = comparer.source.reader()?;
    let [old, new] = [old, new].map(|rev| commit_named(snapshot, &comparer, rev));
    comparer.diff(&reader.file_pairs(Some(&old?), &new?)?)
}

pub fn commit_named(snapshot: &Snapshot, comparer: &Comparer, rev: &str) -> Result<Text> {
    let in_git = comparer
        .source
        .reader()?
        .commit(Some(rev))
        .transpose()
        .unwrap_or_else(|| Err(Error::not_found("there are no commits")));
    in_git.or_else(|error| {
        let manifest = Head::named(rev).ok().and_then(|head| snapshot.store.manifest(&head).ok()?);
        manifest.and_then(|manifest| manifest.source(&comparer.repo)?.version.commit.clone()).ok_or(error)
    })
}

pub fn comparer_for(snapshot: &Snapshot, state: &SourceState) -> Result<Comparer> {
    let source = snapshot.locate(state, false)?;
    let reading = snapshot.manifest.reading.clone();
    if source.kind == SourceKind::Folder {
        return Err(Error::not_found(format!("{} is a plain folder, and has no history", state.name)));
    }
    let dialects = snapshot.store.project(&snapshot.manifest)?.dialects;
    Ok(Comparer { source, repo: state.name.clone(), filter: reading.files.filter()?, reading, dialects })
}

impl Comparer {
    pub fn diff(&self, files: &FilePairs) -> Result<Diff> {
        let java: Vec<_> = files.iter().filter(|(path, _)| is_java(path) && self.filter.allows(path)).collect();
        let read = |files: &[(&Text, &[Option<Text>; 2])]| {
            let mut reader = self.source.reader()?;
            let mut extractor = Extractor::new(self.reading.files.encoding.0, self.reading.limits);
            let mut sides = Vec::new();
            for &(path, [old, new]) in files {
                let max_bytes = self.reading.limits.file_bytes.0;
                let old = old.as_ref().map(|blob| reader.read_from_git(path, blob, max_bytes));
                let new = new.as_ref().map(|blob| reader.read(path, blob, max_bytes));
                sides.push((
                    path.clone(),
                    self.side(&mut extractor, path, old)?,
                    self.side(&mut extractor, path, new)?,
                ));
            }
            Ok(sides)
        };
        let mut diff = Diff::default();
        let mut sides = [Vec::new(), Vec::new()];
        let chunk = java.len().div_ceil(rayon::current_num_threads()).clamp(1, 16);
        for (path, old, new) in java.par_chunks(chunk).map(read).collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            diff.declarations.extend(declarations::compare(&path, &old.declarations, &new.declarations));
            match new.problem.or(old.problem) {
                Some(problem) => diff.problems.push(format!("{path}: {problem}")),
                None => diff.whole_files.push(path),
            }
            sides[0].extend(old.methods);
            sides[1].extend(new.methods);
        }
        diff.changes = pair_up(&self.repo, sides);
        Ok(diff)
    }

    /// `bytes` is `None` where there is no such file.
    fn side(&self, extractor: &mut Extractor, path: &Text, bytes: Option<Result<Vec<u8>, Unreadable>>) -> Result<Side> {
        let Some(bytes) = bytes else { return Ok(Side::default()) };
        let bytes = match bytes {
            Ok(bytes) => bytes,
            Err(Unreadable::Failed(error)) => return Err(error),
            Err(Unreadable::Missing | Unreadable::Forbidden) => {
                return Ok(Side { problem: Some("missing from git".into()), ..Side::default() });
            }
            Err(Unreadable::TooLarge) => return Ok(Side { problem: Some("too large".into()), ..Side::default() }),
        };
        let file = FilePath::new(&self.repo, path);
        Ok(extractor.extract(&file, self.dialects.of(&file), &bytes, |file: Extracted| {
            let methods = file.methods.iter().map(|method| {
                let nameless: Vec<_> =
                    tokens(method.syntax).filter(|token| token.text() != method.name).map(Node::text).collect();
                Version {
                    method_id: method.id,
                    path: path.clone(),
                    type_name: method.type_name.clone(),
                    name: method.name.clone(),
                    signature: method.signature.clone(),
                    start_line: method.start_line,
                    body_hash: method.body_hash,
                    nameless_hash: fingerprint(&nameless),
                    tokens: nameless.len(),
                }
            });
            Side {
                methods: methods.collect(),
                declarations: declarations::of_file(&file),
                problem: file.problem.clone(),
            }
        }))
    }
}

fn tokens(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.descendants().filter(|node| node.is_leaf())
}

/// Matches old methods with new ones, from the strongest evidence to the weakest.
fn pair_up(repo: &Text, mut sides: [Vec<Version>; 2]) -> Vec<Change> {
    let simple_type = |it: &Version| Text::new(last_segment(&it.type_name));
    let mut pairs = take_pairs(&mut sides, |it| Some(it.method_id));
    pairs.extend(take_pairs(&mut sides, |it| Some((it.type_name.clone(), it.signature.clone()))));
    pairs.extend(take_pairs(&mut sides, |it| Some((simple_type(it), it.signature.clone()))));
    pairs.extend(take_pairs(&mut sides, |it| Some(it.body_hash)));
    pairs.extend(take_pairs(&mut sides, |it| (it.tokens >= MIN_RENAME_TOKENS).then_some(it.nameless_hash)));
    pairs.extend(take_pairs(&mut sides, |it| Some((it.path.clone(), it.type_name.clone(), it.name.clone()))));

    let change = |change, edited, old, new| Change { change, repo: repo.clone(), edited, old, new };
    let paired = pairs.into_iter().filter_map(|(old, new)| {
        let edited = old.nameless_hash != new.nameless_hash || old.name == new.name && old.body_hash != new.body_hash;
        // An anonymous class's number shifts without its methods going anywhere.
        let has_moved = old.method_id != new.method_id && (&old.path, &old.type_name) != (&new.path, &new.type_name);
        let kind = [
            (old.name != new.name, ChangeKind::Renamed),
            (has_moved, ChangeKind::Moved),
            (edited || old.method_id != new.method_id, ChangeKind::Changed),
        ];
        kind.into_iter().find(|(holds, _)| *holds).map(|(_, kind)| change(kind, edited, Some(old), Some(new)))
    });
    let [removed, added] = sides;
    let removed = removed.into_iter().map(|old| change(ChangeKind::Removed, true, Some(old), None));
    let added = added.into_iter().map(|new| change(ChangeKind::Added, true, None, Some(new)));
    paired
        .chain(removed)
        .chain(added)
        .sorted_by_key(|it| (it.latest().path.clone(), it.latest().start_line, it.latest().method_id))
        .collect()
}

/// Removes and returns the methods whose key exactly one method has on each side.
fn take_pairs<K: Hash + Eq>(
    sides: &mut [Vec<Version>; 2],
    key: impl Fn(&Version) -> Option<K>,
) -> Vec<(Version, Version)> {
    let mut groups = HashMap::<Option<K>, [Vec<Version>; 2]>::new();
    for (side, methods) in sides.iter_mut().enumerate() {
        for method in methods.drain(..) {
            groups.entry(key(&method)).or_default()[side].push(method);
        }
    }
    let mut pairs = Vec::new();
    for (key, [mut old, mut new]) in groups {
        if key.is_some() && old.len() == 1 && new.len() == 1 {
            pairs.extend(old.pop().zip(new.pop()));
        }
        sides[0].append(&mut old);
        sides[1].append(&mut new);
    }
    pairs
}
