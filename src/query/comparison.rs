//! The two versions that are compared, and a snapshot of the newer one.

use crate::error::{Error, Result};
use crate::facts::Text;
use crate::git::log::FilePairs;
use crate::git::{Source, SourceKind};
use crate::index::{Preview, preview};
use crate::progress::Progress;
use crate::query::history::changes::{self, Diff};
use crate::store::SourceState;
use crate::tables::read::Snapshot;

pub struct Comparison<'s> {
    pub repo: Text,
    /// It reads commits, and has every kind of file.
    pub source: Source,
    /// It reads the newer version's files.
    pub new_source: Source,
    pub old_commit: Text,
    /// `None` for the work tree.
    pub new_commit: Option<Text>,
    /// Of every kind, with submodules as files.
    pub files: FilePairs,
    pub diff: Diff,
    /// What the index has, which may be neither version.
    pub indexed: &'s Snapshot,
    new: Indexed<'s>,
}

pub enum Indexed<'s> {
    Here(&'s Snapshot),
    InOtherHead(Box<Snapshot>),
    ForNow(Box<Preview>),
}

impl<'s> Comparison<'s> {
    /// By default `old` is `HEAD`, and `new` is the work tree.
    pub fn new(
        snapshot: &'s Snapshot,
        repo: Option<&str>,
        old: Option<&str>,
        new: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let state = snapshot.source(repo)?;
        let mut comparer = changes::comparer_for(snapshot, state)?;
        let source = comparer.source.with_every_file();
        let old_commit = changes::commit_named(snapshot, &comparer, old.unwrap_or("HEAD"))?;
        let new_commit = new.map(|new| changes::commit_named(snapshot, &comparer, new)).transpose()?;
        let mut new_source = source.clone();
        let files = match &new_commit {
            Some(new_commit) => source.reader()?.file_pairs(Some(&old_commit), new_commit)?,
            None if source.work_tree().is_none() => {
                return Err(Error::usage(format!("{} has no work tree here", state.name)).hint("give two revisions"));
            }
            None => {
                new_source.kind = SourceKind::Worktree;
                comparer.source.kind = SourceKind::Worktree;
                source.reader()?.file_pairs_with_work_tree(&old_commit)?
            }
        };
        let diff = comparer.diff(&files)?;
        let new = index_at(snapshot, state, new_commit.as_deref(), progress)?;
        let repo = state.name.clone();
        Ok(Self { repo, source, new_source, old_commit, new_commit, files, diff, indexed: snapshot, new })
    }

    /// Of the newer version.
    pub fn snapshot(&self) -> &Snapshot {
        self.new.snapshot()
    }

    pub fn old_snapshot(&self, progress: &dyn Progress) -> Result<Indexed<'s>> {
        index_at(self.indexed, self.indexed.source(Some(&self.repo))?, Some(&self.old_commit), progress)
    }
}

impl Indexed<'_> {
    pub fn snapshot(&self) -> &Snapshot {
        match self {
            Indexed::Here(snapshot) => snapshot,
            Indexed::InOtherHead(snapshot) => snapshot,
            Indexed::ForNow(preview) => &preview.snapshot,
        }
    }
}

fn index_at<'s>(
    snapshot: &'s Snapshot,
    state: &SourceState,
    commit: Option<&str>,
    progress: &dyn Progress,
) -> Result<Indexed<'s>> {
    let is_there = |snapshot: &Snapshot| {
        let version = snapshot.manifest.source(&state.name).map(|source| &source.version);
        let is_at_commit = version.is_some_and(|it| it.commit.as_deref() == commit && it.on_disk.is_none());
        is_at_commit && crate::index::has_current_tables(&snapshot.manifest)
    };
    if is_there(snapshot) {
        return Ok(Indexed::Here(snapshot));
    }
    if commit.is_some() {
        for head in snapshot.store.heads()? {
            if let Ok(other) = Snapshot::open(snapshot.store.location(), &head)
                && is_there(&other)
            {
                return Ok(Indexed::InOtherHead(other.into()));
            }
        }
    }
    Ok(Indexed::ForNow(preview(snapshot, &state.name, commit, progress)?.into()))
}
