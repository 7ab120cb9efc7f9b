//! The commits of a source, and what each changed.

use std::collections::{BTreeMap, BinaryHeap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{ErrorCode, Oid, Repository};

use super::{BlobId, Reader, explain, hex, oid};
use crate::error::{Error, Result};
use crate::facts::Text;

#[derive(Debug, Clone)]
pub struct Commit {
    pub id: Text,
    /// None at the edge of a shallow clone.
    pub parents: Vec<Text>,
    /// Seconds since 1970.
    pub time: i64,
    pub author: Text,
    pub subject: Text,
    /// The rest of its message.
    pub body: Text,
    tree: Oid,
}

/// The old and the new blob of each file that differs.
pub type FilePairs = BTreeMap<Text, [Option<BlobId>; 2]>;

/// The ids along a path, from the root's tree to the file. It stops early where the commit lacks the path.
#[derive(Clone)]
pub struct PathInCommit {
    ids: Vec<Oid>,
    exists: bool,
}

impl PathInCommit {
    pub fn blob(&self) -> Option<BlobId> {
        if !self.exists {
            return None;
        }
        self.ids.last().map(|&id| hex(id))
    }
}

impl Reader {
    fn repository(&self) -> Result<&Repository> {
        self.repo.as_ref().ok_or_else(|| Error::not_found("a plain folder has no history"))
    }

    pub fn is_shallow(&self) -> bool {
        self.repo.as_ref().is_some_and(Repository::is_shallow)
    }

    pub fn commit_by_id(&self, id: &str) -> Result<Commit> {
        let repo = self.repository()?;
        let commit = oid(id).and_then(|id| repo.find_commit(id)).map_err(|error| explain(error, &self.source.root))?;
        Ok(Commit {
            id: id.into(),
            // By id, so that a parent that is missing is an error, and not the start of history.
            parents: commit.parent_ids().map(hex).collect(),
            time: commit.time().seconds(),
            author: Text::from_utf8_lossy(commit.author().name_bytes()),
            subject: Text::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()),
            body: Text::from_utf8_lossy(commit.body_bytes().unwrap_or_default()),
            tree: commit.tree_id(),
        })
    }

    /// Newest first.
    pub fn first_parents(&self, newest: &str) -> impl Iterator<Item = Result<Commit>> {
        std::iter::successors(Some(self.commit_by_id(newest)), |commit| {
            Some(self.commit_by_id(commit.as_ref().ok()?.parents.first()?))
        })
    }

    /// The newest commits that lead to one, on any branch. The edge of a shallow clone is left out, since what it changed
    /// is not known.
    pub fn ancestry(&self, newest: &str, limit: usize) -> Result<Vec<Commit>> {
        let mut pending = BinaryHeap::from([(0, Text::new(newest))]);
        let mut seen = HashSet::new();
        let mut log = Vec::new();
        while log.len() < limit {
            let Some((_, id)) = pending.pop() else { break };
            let commit = self.commit_by_id(&id)?;
            for parent in commit.parents.iter().filter(|&parent| seen.insert(parent.clone())) {
                pending.push((self.commit_by_id(parent)?.time, parent.clone()));
            }
            if !commit.parents.is_empty() || !self.is_shallow() {
                log.push(commit);
            }
        }
        Ok(log)
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<Text> {
        self.repo.as_ref()?.merge_base(oid(one).ok()?, oid(other).ok()?).ok().map(hex)
    }

    /// `near` is the same path in another commit. No folder is read that the two share.
    pub fn path_in(&self, commit: &Commit, path: &str, near: Option<&PathInCommit>) -> Result<PathInCommit> {
        let repo = self.repository()?;
        let path = super::disk::unescape(path);
        let mut ids = vec![commit.tree];
        for (depth, name) in path.as_bytes().split(|&byte| byte == b'/').enumerate() {
            if let Some(near) = near.filter(|near| near.ids.get(depth) == Some(&ids[depth])) {
                ids.extend(&near.ids[depth + 1..]);
                return Ok(PathInCommit { ids, exists: near.exists });
            }
            let entry = match repo.find_tree(ids[depth]) {
                Ok(tree) => tree.get_name_bytes(name).map(|entry| entry.id()),
                // A file or a submodule stands where a folder will be.
                Err(error) if error.code() == ErrorCode::NotFound && error.class() != git2::ErrorClass::Odb => None,
                Err(error) => return Err(explain(error, &self.source.root)),
            };
            match entry {
                Some(id) => ids.push(id),
                None => return Ok(PathInCommit { ids, exists: false }),
            }
        }
        Ok(PathInCommit { ids, exists: true })
    }

    /// Only the wanted files. Submodules are not entered.
    pub fn file_pairs(&self, old: Option<&str>, new: &str) -> Result<FilePairs> {
        Ok(self.difference(old, new).map_err(|error| explain(error, &self.source.root))?.files)
    }

    pub fn blob_at(&self, commit: &str, path: &str) -> Option<BlobId> {
        let tree = self.repo.as_ref()?.find_commit(oid(commit).ok()?).ok()?.tree().ok()?;
        Some(hex(tree.get_path(Path::new(&super::disk::unescape(path))).ok()?.id()))
    }
}
