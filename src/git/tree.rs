//! Lists and compares commits, skipping every subtree whose id did not change.

use std::collections::BTreeMap;

use git2::{Oid, Repository};

use super::{Changes, Listing, Reader, Submodule, explain, hex, oid, path_text};
use crate::error::Result;
use crate::facts::Text;

const TREE: i32 = 0o040000;
const GITLINK: i32 = 0o160000;

/// An entry's mode and id, in the old tree and in the new one.
type Sides = [Option<(i32, Oid)>; 2];

#[derive(Default)]
pub struct Difference {
    /// The old and the new blob of each file that differs.
    pub files: BTreeMap<Text, [Option<Text>; 2]>,
    /// The new commit of each submodule that differs.
    pub gitlinks: Vec<(Text, Option<Oid>)>,
}

impl Reader {
    /// Every wanted file of a commit, and of the submodules that are present.
    pub fn list_commit(&self, commit: Option<&str>) -> Result<(Listing, Vec<Submodule>)> {
        let mut listing = Listing::new();
        let mut submodules = Vec::new();
        if let (Some(repo), Some(commit)) = (&self.repo, commit) {
            self.list_into(repo, commit, "", &mut listing, &mut submodules)
                .map_err(|error| explain(error, &self.source.root))?;
        }
        Ok((listing, submodules))
    }

    fn list_into(
        &self,
        repo: &Repository,
        commit: &str,
        prefix: &str,
        listing: &mut Listing,
        submodules: &mut Vec<Submodule>,
    ) -> Result<(), git2::Error> {
        let mut difference = Difference::default();
        self.compare(repo, [None, Some(tree_of(repo, commit)?)], prefix, &mut difference)?;
        listing.extend(difference.files.into_iter().filter_map(|(path, [_, blob])| Some((path, blob?))));
        for (path, commit) in difference.gitlinks.into_iter().filter_map(|(path, commit)| Some((path, hex(commit?)))) {
            let mut submodule = Submodule { path, commit, present: false };
            submodule.present = self.is_present(&submodule);
            if let Some(inner) = self.open_submodule(&submodule.path).filter(|_| submodule.present) {
                self.list_into(&inner, &submodule.commit, &format!("{}/", submodule.path), listing, submodules)?;
            }
            submodules.push(submodule);
        }
        Ok(())
    }

    /// The id of a folder's tree, if the commit has that folder.
    pub fn tree_at(&self, commit: &str, folder: &str) -> Option<Text> {
        match folder.strip_suffix('/') {
            Some(path) => self.blob_at(commit, path),
            None => tree_of(self.repo.as_ref()?, commit).ok().map(hex),
        }
    }

    /// The wanted files of a tree that stands at `folder`. Submodules are not entered.
    pub fn list_tree(&self, tree: &str, folder: &str) -> Result<Listing> {
        let mut difference = Difference::default();
        if let Some(repo) = &self.repo {
            let compared = oid(tree).and_then(|tree| self.compare(repo, [None, Some(tree)], folder, &mut difference));
            compared.map_err(|error| explain(error, &self.source.root))?;
        }
        Ok(difference.files.into_iter().filter_map(|(path, [_, blob])| Some((path, blob?))).collect())
    }

    /// What changed between two commits. `None` means that only a full listing can tell: the old
    /// commit is gone, or a submodule moved.
    pub fn changes(&self, old: &str, new: &str) -> Option<Changes> {
        let difference = self.difference(Some(old), new).ok().filter(|difference| difference.gitlinks.is_empty())?;
        Some(difference.files.into_iter().map(|(path, [_, blob])| (path, blob)).collect())
    }

    pub(super) fn difference(&self, old: Option<&str>, new: &str) -> Result<Difference, git2::Error> {
        let mut difference = Difference::default();
        if let Some(repo) = &self.repo {
            let trees = [old.map(|old| tree_of(repo, old)).transpose()?, Some(tree_of(repo, new)?)];
            self.compare(repo, trees, "", &mut difference)?;
        }
        Ok(difference)
    }

    fn compare(
        &self,
        repo: &Repository,
        roots: [Option<Oid>; 2],
        prefix: &str,
        out: &mut Difference,
    ) -> Result<(), git2::Error> {
        let mut pending = vec![(String::from(prefix), roots)];
        while let Some((folder, trees)) = pending.pop() {
            for (name, sides) in differing_entries(repo, trees)? {
                let path = format!("{folder}{}", path_text(&name));
                let with_mode = |wanted: fn(i32) -> bool| {
                    sides.map(|side| side.filter(|&(mode, _)| wanted(mode)).map(|(_, id)| id))
                };
                // Symbolic links have a mode of their own, and are left out.
                let mut blobs = with_mode(|mode| mode >> 12 == 0o10);
                if self.source.has_every_file {
                    blobs = with_mode(|mode| mode != TREE);
                }
                if blobs[0] != blobs[1] && self.source.wants_file(&path) {
                    out.files.insert(path.as_str().into(), blobs.map(|blob| blob.map(hex)));
                }
                let gitlinks = with_mode(|mode| mode == GITLINK);
                let subtrees = with_mode(|mode| mode == TREE);
                let as_folder = format!("{path}/");
                if gitlinks[0] != gitlinks[1] && self.source.wants_folder(&as_folder) {
                    out.gitlinks.push((path.into(), gitlinks[1]));
                }
                if subtrees[0] != subtrees[1] && self.source.wants_folder(&as_folder) {
                    pending.push((as_folder, subtrees));
                }
            }
        }
        Ok(())
    }
}

fn tree_of(repo: &Repository, commit: &str) -> Result<Oid, git2::Error> {
    Ok(repo.find_commit(oid(commit)?)?.tree_id())
}

fn differing_entries(repo: &Repository, trees: [Option<Oid>; 2]) -> Result<BTreeMap<Vec<u8>, Sides>, git2::Error> {
    let mut entries = BTreeMap::<Vec<u8>, Sides>::new();
    for (side, tree) in trees.into_iter().enumerate() {
        for entry in tree.map(|id| repo.find_tree(id)).transpose()?.iter().flat_map(git2::Tree::iter) {
            entries.entry(entry.name_bytes().to_vec()).or_default()[side] = Some((entry.filemode(), entry.id()));
        }
    }
    entries.retain(|_, [old, new]| old != new);
    Ok(entries)
}
