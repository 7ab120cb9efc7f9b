//! The methods that differ between two commits. Only the changed files are parsed, straight from git,
//! so neither commit has to be indexed.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use quick_cache::sync::Cache;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::declarations::{self, Declaration, DeclarationChange};
use super::matching;
use crate::error::{Error, Result};
use crate::facts::{Dialects, FilePath, MethodId, Text, fingerprint};
use crate::git::log::FilePairs;
use crate::git::{Reader, Source, SourceKind, Unreadable, is_java};
use crate::java::syntax::Node;
use crate::java::{Extracted, Extractor, Method, MethodKind};
use crate::pipeline::FileFilter;
use crate::store::{Head, Reading, SourceState};
use crate::tables::read::Snapshot;

const KEPT_FILES: usize = 128;
const MISSING: &str = "missing from git";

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
    pub source: Arc<str>,
    #[serde(skip)]
    pub(super) is_constructor: bool,
    /// Another method of its file has the same tokens.
    #[serde(skip)]
    pub(super) has_twin: bool,
    /// Another has the same signature.
    #[serde(skip)]
    pub(super) has_namesake: bool,
    #[serde(skip)]
    pub(super) body_hash: i64,
    /// Of its tokens, with its own name left out.
    #[serde(skip)]
    pub(super) nameless_hash: u64,
    #[serde(skip)]
    pub(super) tokens: usize,
    /// A hash of each of those tokens that is a word, and of each two in a row. Sorted.
    #[serde(skip)]
    pub(super) shingles: Vec<u32>,
}

impl Version {
    pub fn end_line(&self) -> u32 {
        self.start_line + self.source.matches('\n').count() as u32
    }

    /// The same method with another body.
    pub(super) fn with_source(&self, source: &str, start_line: u32) -> Option<Self> {
        if *self.source == *source {
            return Some(Self { start_line, ..self.clone() });
        }
        let parsed = Extractor::for_text().extract_member(source, |method| Self::of(method, &self.path))?;
        let Self { source, body_hash, nameless_hash, tokens, shingles, .. } = parsed;
        Some(Self { start_line, source, body_hash, nameless_hash, tokens, shingles, ..self.clone() })
    }

    fn of(method: &Method, path: &Text) -> Self {
        let tokens = method.syntax.descendants().filter(|node| node.is_leaf()).map(Node::text);
        let nameless: Vec<&str> = tokens.filter(|&token| token != method.name).collect();
        let hashes: Vec<u32> = nameless.iter().map(|token| xxh3_64(token.as_bytes()) as u32).collect();
        let words = nameless.iter().zip(&hashes).filter(|(token, _)| token.len() > 1).map(|(_, &hash)| hash);
        let neighbours = hashes.array_windows().map(|[first, second]| first.rotate_left(7) ^ second);
        Self {
            method_id: method.id,
            path: path.clone(),
            type_name: method.type_name.clone(),
            name: method.name.clone(),
            signature: method.signature.clone(),
            start_line: method.start_line,
            source: method.source.into(),
            is_constructor: method.kind == MethodKind::Constructor,
            has_twin: false,
            has_namesake: false,
            body_hash: method.body_hash,
            nameless_hash: fingerprint(&nameless),
            tokens: nameless.len(),
            shingles: words.chain(neighbours).sorted_unstable().collect(),
        }
    }
}

impl Change {
    /// The method as it last was.
    pub fn latest(&self) -> &Version {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has at least one side")
    }

    /// The hunks of a unified diff.
    pub fn patch(&self) -> String {
        let [(old, old_start), (new, new_start)] =
            [&self.old, &self.new].map(|side| side.as_ref().map_or(("", 0), |it| (&*it.source, it.start_line)));
        super::patch::between(old, old_start, new, new_start)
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
    /// git does not have some of them.
    pub(super) lacks_files: bool,
}

/// Compares the commits of one source.
pub struct Comparer {
    pub source: Source,
    repo: Text,
    reading: Reading,
    /// Those of the snapshot, for every commit.
    dialects: Arc<Dialects>,
    filter: FileFilter,
    /// After this, nobody is waiting for the answer.
    pub deadline: Option<Instant>,
    /// The files that were parsed last, by path and blob.
    parsed: Cache<(Text, Text), Arc<Side>>,
}

#[derive(Default)]
struct Side {
    methods: Vec<Version>,
    declarations: Vec<Declaration>,
    problem: Option<String>,
}

/// `old` and `new` are revisions, or the names of heads.
pub fn between(
    snapshot: &Snapshot,
    repo: Option<&str>,
    old: &str,
    new: &str,
    deadline: Option<Instant>,
) -> Result<Diff> {
    let mut comparer = comparer_for(snapshot, snapshot.source(repo)?)?;
    comparer.deadline = deadline;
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
    let filter = reading.files.filter()?;
    Ok(Comparer {
        source,
        repo: state.name.clone(),
        filter,
        reading,
        dialects,
        deadline: None,
        parsed: Cache::new(KEPT_FILES),
    })
}

impl Comparer {
    pub fn diff(&self, files: &FilePairs) -> Result<Diff> {
        self.compare(files, true)
    }

    /// Without types and fields. One comparer is used either for this or for [`Self::diff`].
    pub(super) fn diff_methods(&self, files: &FilePairs) -> Result<Diff> {
        self.compare(files, false)
    }

    fn compare(&self, files: &FilePairs, with_declarations: bool) -> Result<Diff> {
        let java: Vec<_> = files.iter().filter(|(path, _)| is_java(path) && self.filter.allows(path)).collect();
        // Each side is a job of its own, since most changes have few files.
        let jobs: Vec<_> =
            java.iter().flat_map(|&(path, [old, new])| [(path, old, true), (path, new, false)]).collect();
        let read = |jobs: &[(&Text, &Option<Text>, bool)]| {
            let mut reader = self.source.reader()?;
            let mut sides = Vec::new();
            for &(path, blob, is_old) in jobs {
                self.check_time()?;
                sides.push(self.side(&mut reader, path, blob.as_ref(), is_old, with_declarations)?);
            }
            Ok(sides)
        };
        let chunk = jobs.len().div_ceil(rayon::current_num_threads()).clamp(1, 32);
        let read: Vec<Vec<Arc<Side>>> = jobs.par_chunks(chunk).map(read).collect::<Result<_>>()?;

        let mut diff = Diff::default();
        let mut sides = [Vec::new(), Vec::new()];
        for (&(path, _), (old, new)) in java.iter().zip(read.iter().flatten().tuples()) {
            diff.declarations.extend(declarations::compare(path, &old.declarations, &new.declarations));
            diff.lacks_files |= [old, new].iter().any(|side| side.problem.as_deref() == Some(MISSING));
            match new.problem.as_ref().or(old.problem.as_ref()) {
                Some(problem) => diff.problems.push(format!("{path}: {problem}")),
                None => diff.whole_files.push(path.clone()),
            }
            sides[0].extend(old.methods.iter().cloned());
            sides[1].extend(new.methods.iter().cloned());
        }
        diff.changes = pair_up(&self.repo, sides);
        Ok(diff)
    }

    pub(super) fn check_time(&self) -> Result<()> {
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(Error::new("reading git's history took too long").hint("ask again, or from the command line"));
        }
        Ok(())
    }

    pub(super) fn methods_in(&self, reader: &mut Reader, path: &Text, blob: Option<Text>) -> Result<Vec<Version>> {
        Ok(self.side(reader, path, blob.as_ref(), true, false)?.methods.clone())
    }

    /// The same method in another version of its file, in which it is unchanged.
    pub(super) fn find(&self, reader: &mut Reader, blob: Option<Text>, known: &Version) -> Result<Option<Version>> {
        let side = self.side(reader, &known.path, blob.as_ref(), true, false)?;
        let by_id = side.methods.iter().find(|it| it.method_id == known.method_id);
        Ok(by_id.or(side.methods.iter().find(|it| it.body_hash == known.body_hash)).cloned())
    }

    pub(super) fn addition(&self, version: Version) -> Change {
        Change { change: ChangeKind::Added, repo: self.repo.clone(), edited: true, old: None, new: Some(version) }
    }

    /// `None` if it cannot be read.
    pub(super) fn text(&self, reader: &mut Reader, path: &Text, blob: &str) -> Option<String> {
        let bytes = reader.read_from_git(path, blob, self.reading.limits.file_bytes.0).ok()?;
        let dialect = self.dialects.of(&FilePath::new(&self.repo, path));
        Some(crate::java::decode(&bytes, dialect, self.reading.files.encoding.0).0)
    }

    /// `blob` is `None` where there is no such file. One that is not in git is in the work tree.
    fn side(
        &self,
        reader: &mut Reader,
        path: &Text,
        blob: Option<&Text>,
        is_in_git: bool,
        with_declarations: bool,
    ) -> Result<Arc<Side>> {
        let Some(blob) = blob else { return Ok(Arc::default()) };
        let key = (path.clone(), blob.clone());
        if let Some(side) = self.parsed.get(&key) {
            return Ok(side);
        }
        let max_bytes = self.reading.limits.file_bytes.0;
        let read =
            if is_in_git { reader.read_from_git(path, blob, max_bytes) } else { reader.read(path, blob, max_bytes) };
        let refused = |problem: &str| Side { problem: Some(problem.into()), ..Side::default() };
        let side = Arc::new(match read {
            Ok(bytes) => self.parse(path, &bytes, with_declarations),
            Err(Unreadable::Failed(error)) => return Err(error),
            Err(Unreadable::Missing | Unreadable::Forbidden) => refused(MISSING),
            Err(Unreadable::TooLarge) => refused("too large"),
        });
        self.parsed.insert(key, side.clone());
        Ok(side)
    }

    fn parse(&self, path: &Text, bytes: &[u8], with_declarations: bool) -> Side {
        let file = FilePath::new(&self.repo, path);
        let mut extractor = Extractor::new(self.reading.files.encoding.0, self.reading.limits);
        extractor.extract(&file, self.dialects.of(&file), bytes, |file: Extracted| {
            let counts = file.methods.iter().counts_by(|method| method.body_hash);
            let signatures = file.methods.iter().counts_by(|method| &method.signature);
            let version = |method: &Method| Version {
                has_twin: counts[&method.body_hash] > 1,
                has_namesake: signatures[&method.signature] > 1,
                ..Version::of(method, path)
            };
            Side {
                methods: file.methods.iter().map(version).collect(),
                declarations: if with_declarations { declarations::of_file(&file) } else { Vec::new() },
                problem: file.problem.clone(),
            }
        })
    }
}

fn pair_up(repo: &Text, mut sides: [Vec<Version>; 2]) -> Vec<Change> {
    let pairs = matching::take_matches(&mut sides);
    let change = |change, edited, old, new| Change { change, repo: repo.clone(), edited, old, new };
    let paired = pairs.into_iter().filter_map(|(old, new)| {
        let edited = old.nameless_hash != new.nameless_hash || old.name == new.name && old.body_hash != new.body_hash;
        // An anonymous class's number shifts without its methods going anywhere.
        let has_moved = old.method_id != new.method_id && (&old.path, &old.type_name) != (&new.path, &new.type_name);
        let kind = [
            (old.name != new.name && !new.is_constructor, ChangeKind::Renamed),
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
