//! Which index a command uses when none is named.

use std::path::{Path, PathBuf};

use super::args::{Command, ServeArgs, WatchArgs};
use crate::query::Snapshot;
use crate::store::Head;

const INDEX_NAME: &str = ".dendra";

/// The nearest `.dendra`, or a new one at the top of the repository. A run that names its sources uses the one here.
pub fn default_index(command: &Command) -> PathBuf {
    let names_sources = match command {
        Command::Index(index)
        | Command::Watch(WatchArgs { index, .. })
        | Command::Serve(ServeArgs { watching: WatchArgs { index, .. }, .. }) => {
            !index.sources.is_empty() || index.pipeline.is_some()
        }
        _ => false,
    };
    let here = std::env::current_dir().unwrap_or_default();
    match index_for(&here) {
        Some(index) if !names_sources && index != here.join(INDEX_NAME) => index,
        _ => INDEX_NAME.into(),
    }
}

/// The nearest index, or else where one for the repository belongs.
pub fn index_for(folder: &Path) -> Option<PathBuf> {
    nearest_index(folder).or_else(|| Some(repository_around(folder)?.join(INDEX_NAME)))
}

/// Above the top of the repository, only an index of that repository counts.
fn nearest_index(from: &Path) -> Option<PathBuf> {
    let holds = |index: &Path, top: &Path| {
        let snapshot = Snapshot::open(index, &Head::default());
        snapshot.is_ok_and(|it| it.manifest.sources.iter().any(|source| source.location.to_path().starts_with(top)))
    };
    let top = repository_around(from);
    let indexes = from.ancestors().map(|folder| folder.join(INDEX_NAME));
    indexes
        .filter(|index| index.is_dir())
        .find(|index| top.is_none_or(|top| index.starts_with(top) || holds(index, top)))
}

fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}
