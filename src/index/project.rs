//! Keeps the stored project in step with the build files and this machine's jars.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Caches;
use super::snapshot::Context;
use super::sources::SourceUpdate;
use crate::error::Result;
use crate::facts::{FilePath, to_bytes};
use crate::git::Unreadable;
use crate::project::Project;
use crate::store::Manifest;

const MAX_BUILD_FILE_BYTES: usize = 4 << 20;

impl Context<'_> {
    /// Whether `project`, which is that of `base`, still holds.
    pub(super) fn is_current(&self, project: &Project, base: &Manifest, updates: &[SourceUpdate]) -> bool {
        let has_same_build = |SourceUpdate { state, position, .. }: &SourceUpdate| match base.source(&state.name) {
            Some(old) => position.is_some() && (&old.build_files, &old.missing) == (&state.build_files, &state.missing),
            None => state.build_files.is_empty(),
        };
        base.project.is_some()
            && !self.job.once.rebuild
            && updates.iter().all(has_same_build)
            && project.is_current(&self.job.pipeline.resolution)
    }

    pub(super) fn stored_project(&self, base: &Manifest, caches: &mut Caches) -> Result<Arc<Project>> {
        let Some(object) = base.project.as_ref().filter(|_| !self.job.once.rebuild) else { return Ok(Arc::default()) };
        match &caches.project {
            Some((cached, project)) if cached == object => Ok(project.clone()),
            _ => Ok(caches.project.insert((object.clone(), Arc::new(self.writer.project(object)?))).1.clone()),
        }
    }

    pub(super) fn discover_project(
        &self,
        updates: &mut [SourceUpdate],
        old: &Project,
        next: &mut Manifest,
        caches: &mut Caches,
    ) -> Result<Arc<Project>> {
        let project = self.find_project(updates, old)?;
        let object = self.writer.put(&to_bytes(&project), "project", 0)?;
        next.project = Some(object.clone());
        Ok(caches.project.insert((object, Arc::new(project))).1.clone())
    }

    pub(super) fn find_project(&self, updates: &mut [SourceUpdate], old: &Project) -> Result<Project> {
        let (mut texts, mut problems) = (BTreeMap::new(), Vec::new());
        for update in updates.iter_mut().filter(|update| !update.is_dropped() && !update.state.build_files.is_empty()) {
            let (mut reader, state) = (update.reader()?, &mut update.state);
            for (path, blob) in &state.build_files {
                match reader.read(path, blob, MAX_BUILD_FILE_BYTES) {
                    Ok(bytes) => {
                        _ = texts
                            .insert(FilePath::new(&state.name, path), encoding_rs::UTF_8.decode(&bytes).0.into_owned())
                    }
                    Err(Unreadable::Failed(error)) => return Err(error),
                    Err(Unreadable::TooLarge) => {
                        problems.push(format!("{path} in {} is too large to be a build file", state.name))
                    }
                    Err(Unreadable::Forbidden) => {
                        problems.push(format!("this user may not read {path} in {}", state.name))
                    }
                    Err(Unreadable::Missing) => _ = state.missing.insert(path.clone(), blob.clone()),
                }
            }
        }
        let mut project = Project::discover(&texts, &self.job.pipeline.resolution, old)?;
        project.problems.append(&mut problems);
        Ok(project)
    }
}
