//! The first-parent history of a source, and what each commit changed.

use std::collections::BTreeMap;
use std::path::Path;

use super::{BlobId, Reader, explain, hex, oid};
use crate::error::Result;
use crate::facts::Text;

#[derive(Debug, Clone)]
pub struct Commit {
    pub id: Text,
    pub parent: Option<Text>,
    /// Seconds since 1970.
    pub time: i64,
    pub author: Text,
    pub subject: Text,
}

/// The old and the new blob of each file that differs.
pub type FilePairs = BTreeMap<Text, [Option<BlobId>; 2]>;

impl Reader {
    /// Newest first. The edge of a shallow clone is left out, since what it changed is not known.
    pub fn first_parents(&self, from: &str) -> impl Iterator<Item = Result<Commit>> {
        let mut next = Some(Text::new(from));
        let commits = std::iter::from_fn(move || {
            let repo = self.repo.as_ref()?;
            let id = next.take()?;
            let text = |bytes: &[u8]| Text::from_utf8_lossy(bytes);
            let commit = oid(&id).and_then(|id| repo.find_commit(id)).map(|commit| Commit {
                // By id, so that a parent that is missing is an error, and not the start of history.
                parent: commit.parent_id(0).ok().map(hex),
                time: commit.time().seconds(),
                author: text(commit.author().name_bytes()),
                subject: text(commit.summary_bytes().unwrap_or_default()),
                id,
            });
            next = commit.as_ref().ok().and_then(|commit| commit.parent.clone());
            Some(commit.map_err(|error| explain(error, &self.source.root)))
        });
        let is_shallow = self.repo.as_ref().is_some_and(git2::Repository::is_shallow);
        commits.filter(move |commit| !commit.as_ref().is_ok_and(|commit| commit.parent.is_none() && is_shallow))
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
