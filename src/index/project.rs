//! Keeps the stored project in step with the build files and this machine's jars.

use std::collections::BTreeMap;

use super::sources::SourceUpdate;
use crate::error::Result;
use crate::facts::FilePath;
use crate::git::Unreadable;
use crate::pipeline::Resolution;
use crate::project::{Project, WorkTrees, decode_build_file};
use crate::runtime::with_pool;
use crate::store::Manifest;

const MAX_BUILD_FILE_BYTES: usize = 4 << 20;

/// Whether the sources have the build files that the project of `base` was read from.
pub fn has_same_build_files(base: &Manifest, updates: &[SourceUpdate]) -> bool {
    let is_same = |update: &SourceUpdate| {
        let new = &update.state;
        match base.source(&new.name) {
            Some(old) => !update.is_dropped() && old.build_files == new.build_files && old.missing == new.missing,
            None => new.build_files.is_empty(),
        }
    };
    base.project.is_some() && updates.iter().all(is_same)
}

pub fn work_trees(updates: &[SourceUpdate], old: &Project) -> WorkTrees {
    let mut work_trees = WorkTrees::new();
    for update in updates.iter().filter(|update| !update.is_dropped() && !update.state.build_files.is_empty()) {
        let root = match &update.source {
            Ok(source) => source.work_tree().map(Into::into),
            // While a source is down, the project stays as it was.
            Err(_) => old.work_trees.get(&update.state.name).cloned(),
        };
        work_trees.extend(root.map(|root| (update.state.name.clone(), root)));
    }
    work_trees
}

/// Notes in the updates which build files git does not have.
pub fn discover(updates: &mut [SourceUpdate], settings: &Resolution, old: &Project, workers: usize) -> Result<Project> {
    let work_trees = work_trees(updates, old);
    let mut texts = BTreeMap::new();
    let mut problems = Vec::new();
    for update in updates {
        if update.is_dropped() || update.state.build_files.is_empty() {
            continue;
        }
        let mut reader = update.reader()?;
        let state = &mut update.state;
        let name = &state.name;
        for (path, blob) in &*state.build_files {
            match reader.read(path, blob, MAX_BUILD_FILE_BYTES) {
                Ok(bytes) => {
                    texts.insert(FilePath::new(name, path), decode_build_file(path, &bytes));
                }
                Err(Unreadable::Failed(error)) => return Err(error),
                Err(Unreadable::TooLarge) => problems.push(format!("{path} in {name} is too large to be a build file")),
                Err(Unreadable::Forbidden) => problems.push(format!("this user may not read {path} in {name}")),
                Err(Unreadable::Missing) => {
                    problems.push(format!(
                        "cannot read {path} in {name}: git does not have it; fetch the rest of the repository"
                    ));
                    state.missing.insert(path.clone(), blob.clone());
                }
            }
        }
    }
    let mut project = with_pool(workers, || Project::discover(&texts, &work_trees, settings, old))?;
    project.problems.append(&mut problems);
    Ok(project)
}

/// A file whose dialect changed counts as changed, though its bytes are the same.
pub fn add_files_of_changed_dialects(updates: &mut [SourceUpdate], old: &Project, new: &Project) -> Result<()> {
    for update in updates {
        if old.dialects.agree_on(&new.dialects, &update.state.name) {
            continue;
        }
        for (path, blob) in update.listing()? {
            let file = FilePath::new(&update.state.name, &path);
            if old.dialect_of(&file) != new.dialect_of(&file) {
                update.changes.insert(path, Some(blob));
            }
        }
    }
    Ok(())
}
