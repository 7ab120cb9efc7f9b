//! Follows one method back through the whole commit graph, to the commits that made each change.

use std::collections::{BinaryHeap, HashSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::changes::{Change, ChangeKind, Comparer, Version};
use super::revisions::Revision;
use super::{locate, matching};
use crate::error::Result;
use crate::facts::{Text, file_name, fingerprint, last_segment};
use crate::git::log::{Commit, FilePairs, PathInCommit};
use crate::git::{Reader, is_java};

/// In a larger commit, a method that seems new is looked for only in files that have gone or that had its name.
const MAX_FILES_TO_COMPARE: usize = 60;

/// The method as one commit has it.
struct Place {
    commit: Commit,
    file: PathInCommit,
    version: Arc<Version>,
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.commit.time, &self.commit.id).cmp(&(other.commit.time, &other.commit.id))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Place {}

/// What one parent has of the method.
enum Before {
    Same,
    Different(Box<Change>),
    /// A partial clone lacks the file.
    Unknown,
}

/// How far one method has been followed. A walk that was cut short can go on from here.
#[derive(Default)]
pub struct Trail {
    /// Newest first.
    pub revisions: Vec<Revision>,
    pending: BinaryHeap<Place>,
    /// A hash of each commit, with the method's path and signature there.
    seen: FxHashSet<u64>,
}

impl Trail {
    pub fn starting_at(comparer: &Comparer, commit: &str, version: Option<Version>) -> Result<Self> {
        let mut trail = Self::default();
        let mut walk = Walk { comparer, reader: comparer.source.reader()?, trail: &mut trail };
        if let Some(version) = version {
            walk.go_to(walk.reader.commit_by_id(commit)?, version)?;
        }
        Ok(trail)
    }

    /// Goes on until there are that many revisions, or no more.
    pub fn follow(&mut self, comparer: &Comparer, limit: usize) -> Result<()> {
        let mut walk = Walk { comparer, reader: comparer.source.reader()?, trail: self };
        while walk.trail.revisions.len() < limit
            && let Some(place) = walk.trail.pending.pop()
        {
            match comparer.check_time().and_then(|()| walk.step(&place)) {
                Ok(change) => walk.trail.revisions.extend(change.map(|change| Revision::new(place.commit, change))),
                Err(error) => {
                    walk.trail.pending.push(place);
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

struct Walk<'w> {
    comparer: &'w Comparer,
    reader: Reader,
    trail: &'w mut Trail,
}

impl Walk<'_> {
    fn go_to(&mut self, commit: Commit, version: Version) -> Result<()> {
        let file = self.reader.path_in(&commit, &version.path, None)?;
        self.push(Place { commit, file, version: version.into() });
        Ok(())
    }

    fn push(&mut self, place: Place) {
        if self.trail.seen.insert(fingerprint(&(&place.commit.id, &place.version.path, &place.version.signature))) {
            self.trail.pending.push(place);
        }
    }

    /// Goes on to the parents that the method came from. Returns the change that this commit made, if any.
    fn step(&mut self, place: &Place) -> Result<Option<Change>> {
        let mut parents = Vec::new();
        for id in &place.commit.parents {
            let commit = self.reader.commit_by_id(id)?;
            let file = self.reader.path_in(&commit, &place.version.path, Some(&place.file))?;
            let parent = Place { commit, file, version: place.version.clone() };
            if parent.file.blob() == place.file.blob() {
                self.push(parent);
                return Ok(None);
            }
            parents.push(parent);
        }
        if parents.is_empty() {
            let is_known = !self.reader.is_shallow();
            let first =
                if is_known { self.comparer.find(&mut self.reader, place.file.blob(), &place.version)? } else { None };
            return Ok(first.map(|version| self.comparer.addition(version)));
        }
        let located: Vec<Option<Version>> = parents.iter().map(|parent| self.locate(parent)).collect();
        for (position, old) in located.iter().enumerate() {
            if let Some(old) = old.as_ref().filter(|old| old.body_hash == place.version.body_hash) {
                self.push(Place { version: old.clone().into(), ..parents.swap_remove(position) });
                return Ok(None);
            }
        }

        let mut changes = Vec::new();
        for (parent, old) in parents.into_iter().zip(located) {
            let before = match old {
                Some(old) => self.edit(old, &place.version),
                None => self.compare(&parent, place)?,
            };
            match before {
                Before::Same => {
                    let old = self.comparer.find(&mut self.reader, parent.file.blob(), &place.version)?;
                    self.push(Place { version: old.map_or(parent.version, Arc::new), ..parent });
                    return Ok(None);
                }
                Before::Different(change) => changes.push((parent.commit, *change)),
                Before::Unknown => return Ok(None),
            }
        }
        let is_own = is_own_change(&changes.iter().map(|(_, change)| change).collect::<Vec<_>>());
        for (commit, change) in &changes {
            if let Some(old) = &change.old {
                self.go_to(commit.clone(), old.clone())?;
            }
        }
        if !is_own {
            return Ok(None);
        }
        Ok(changes.into_iter().map(|(_, change)| change).min_by_key(|change| change.old.is_none()))
    }

    /// Most commits to a file leave the method's header alone, and then the file need not be parsed.
    fn locate(&mut self, parent: &Place) -> Option<Version> {
        let text = self.comparer.text(&mut self.reader, &parent.version.path, &parent.file.blob()?)?;
        let range = locate::in_text(&text, &parent.version)?;
        parent.version.with_source(&text[range.clone()], locate::line_at(&text, range.start))
    }

    fn edit(&self, old: Version, new: &Version) -> Before {
        let change = ChangeKind::Changed;
        Before::Different(Change { change, old: Some(old), ..self.comparer.addition(new.clone()) }.into())
    }

    /// The method's own file is tried first, then files of the same name, and then the whole commit.
    fn compare(&mut self, parent: &Place, place: &Place) -> Result<Before> {
        let path = &place.version.path;
        let Some(version) = self.comparer.find(&mut self.reader, place.file.blob(), &place.version)? else {
            return Ok(Before::Unknown);
        };
        let mut files = FilePairs::from([(path.clone(), [parent.file.blob(), place.file.blob()])]);
        let mut before = self.change_among(&files, &version)?;
        let seems_new =
            |before: &Before| matches!(before, Before::Different(change) if change.change == ChangeKind::Added);
        if !seems_new(&before) {
            return Ok(before);
        }

        let mut all = self.reader.file_pairs(Some(&parent.commit.id), &place.commit.id)?;
        all.retain(|other, _| is_java(other) && other != path);
        let is_small = all.len() <= MAX_FILES_TO_COMPARE;
        files.extend(all.extract_if(.., |other, _| file_name(other) == file_name(path)));
        if files.len() > 1 {
            before = self.change_among(&files, &version)?;
        }
        if !seems_new(&before) {
            return Ok(before);
        }

        let still_there: HashSet<Text> =
            all.iter().filter(|(_, [old, _])| old.is_none()).map(|(it, _)| file_name(it).into()).collect();
        let name = if version.is_constructor { last_segment(&version.type_name) } else { &version.name };
        for (other, [old, new]) in all {
            self.comparer.check_time()?;
            let has_only_moved = new.is_none() && still_there.contains(file_name(&other));
            let mut had_name =
                |blob: &Text| self.comparer.text(&mut self.reader, &other, blob).is_none_or(|text| text.contains(name));
            if is_small || !has_only_moved && old.as_ref().is_some_and(|blob| new.is_none() || had_name(blob)) {
                files.insert(other, [old, new]);
            }
        }
        before = self.change_among(&files, &version)?;
        if !seems_new(&before) {
            return Ok(before);
        }

        files.retain(|other, _| other == path);
        let changes = self.comparer.diff_methods(&files)?.changes;
        Ok(matching::namesake_of(&version, &changes).map_or(before, |old| self.edit(old.clone(), &version)))
    }

    fn change_among(&self, files: &FilePairs, version: &Version) -> Result<Before> {
        let diff = self.comparer.diff_methods(files)?;
        let is_ours = |change: &Change| change.new.as_ref().is_some_and(|new| new.method_id == version.method_id);
        Ok(match diff.changes.into_iter().find(is_ours) {
            Some(change) if change.old.is_none() && diff.lacks_files => Before::Unknown,
            Some(change) => Before::Different(change.into()),
            None => Before::Same,
        })
    }
}

/// For the changes from each parent. A merge has changed the method itself only if it has a line that no parent has, or
/// lacks one that they all have.
pub fn is_own_change(changes: &[&Change]) -> bool {
    let lines = |version: &Version| -> HashSet<String> {
        version.source.lines().map(|line| line.split_whitespace().collect()).collect()
    };
    let before: Vec<HashSet<String>> = changes.iter().filter_map(|change| change.old.as_ref()).map(lines).collect();
    let (Some(after), [first, ..], [_, _, ..]) = (changes[0].new.as_ref().map(lines), &before[..], changes) else {
        return true;
    };
    let is_code = |line: &&String| !line.is_empty() && !line.starts_with("//");
    let adds = after.iter().filter(is_code).any(|line| before.iter().all(|old| !old.contains(line)));
    adds || first
        .iter()
        .filter(is_code)
        .any(|line| !after.contains(line) && before.iter().all(|old| old.contains(line)))
}
