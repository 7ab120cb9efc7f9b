//! Works out the next snapshot: surveys the sources, settles the models and the project, and runs the dataflow.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fetch::Fetches;
use super::models::dormant;
use super::request::Job;
use super::sources::SourceUpdate;
use super::{Caches, Outcome, Progress, Resources, stages};
use crate::error::Result;
use crate::facts::{FilePath, fingerprint, to_bytes};
use crate::git::Unreadable;
use crate::project::Project;
use crate::store::tables::{HistoryRow, SnapshotRow};
use crate::store::{Manifest, Models, SourceState, Table, Timestamp, Writer, now_millis};

/// Raised by any change to dendra that gives a file other rows than before.
const ROW_LOGIC: u32 = 1;
const MAX_BUILD_FILE_BYTES: usize = 4 << 20;

pub struct Context<'c> {
    pub writer: &'c Writer,
    pub resources: &'c Resources,
    pub job: &'c Job,
    pub fetches: &'c Fetches,
    pub progress: &'c dyn Progress,
}

impl Context<'_> {
    /// `None` if `base` is already up to date. The result's files are written, but not yet durable.
    pub fn next_snapshot(
        &self,
        base: &Manifest,
        is_new: bool,
        caches: &mut Caches,
        outcome: &mut Outcome,
    ) -> Result<Option<Manifest>> {
        let mut updates = outcome.time("survey", || self.survey(base, &mut caches.stats))?;
        let old_project = self.stored_project(base, caches)?;
        let has_same_builds = || {
            updates.iter().all(|it| {
                !it.is_dropped
                    && base.source(&it.state.name).map_or(it.state.build_files.is_empty(), |old| {
                        (&old.build_files, &old.missing) == (&it.state.build_files, &it.state.missing)
                    })
            })
        };
        let is_project_current = has_same_builds()
            && base.project.is_some()
            && !self.job.once.rebuild
            && old_project.is_current(&self.job.pipeline.resolution);
        let has_changes = updates.iter().any(|update| !update.changes.is_empty());
        let known_models = base.models.or(&base.dormant_models);
        let may_train = has_changes || self.recipe(&base.models) != base.recipe;
        let models = outcome.time("train", || self.settle_models(&known_models, &updates, may_train))?;
        if self.job.once.retrain && models.all().next().is_none() {
            outcome.notes.push(
                "nothing was trained: the pipeline has no model, or the sources have under `min_methods` methods"
                    .into(),
            );
        }
        let dormant_models = dormant(known_models, &models);

        let mut next = Manifest {
            settings: self.job.settings.clone(),
            recipe: self.recipe(&models),
            models,
            dormant_models,
            ..base.clone()
        };
        let from_scratch = self.job.once.rebuild || next.recipe != base.recipe;
        if from_scratch {
            self.forget_rows(&mut next, &mut updates)?;
        }
        let project = match is_project_current {
            true => old_project.clone(),
            false => {
                outcome.time("project", || self.discover_project(&mut updates, &old_project, &mut next, caches))?
            }
        };
        outcome.notes.extend(
            updates
                .iter()
                .filter(|it| it.is_dropped)
                .map(|it| format!("{} is no longer a source, and its rows are gone", it.state.name)),
        );

        if from_scratch || has_changes || next.project != base.project {
            let models = self.load_models(&next.models, caches)?;
            let old_project = (!from_scratch).then_some(&*old_project);
            let inputs = stages::Inputs {
                context: self,
                updates: &updates,
                models: &models,
                project: &project,
                old_project,
                libraries: &caches.libraries,
            };
            next = stages::run(&inputs, next, outcome)?;
        } else {
            next.sources = updates.into_iter().filter(|update| !update.is_dropped).map(|update| update.state).collect();
            let is_same = |(new, old): (&SourceState, &SourceState)| new.summary() == old.summary();
            let has_same_sources =
                next.sources.len() == base.sources.len() && next.sources.iter().zip(&base.sources).all(is_same);
            if !is_new && has_same_sources && (&next.settings, &next.models) == (&base.settings, &base.models) {
                return Ok(None);
            }
        }
        self.trim_history(&mut next, base, is_new)?;
        next.indexed_at = now_millis();
        *next.runs_mut::<SnapshotRow>() = self.writer.write(&snapshot_rows(&next))?.into_iter().collect();
        Ok(Some(next))
    }

    /// History belongs to one head, and goes with its source.
    fn trim_history(&self, next: &mut Manifest, base: &Manifest, is_new: bool) -> Result<()> {
        if is_new || base.sources.iter().any(|old| next.source(&old.name).is_none()) {
            for object in next.tables.remove(HistoryRow::INFO.name).filter(|_| !is_new).unwrap_or_default() {
                let mut rows = self.writer.read::<HistoryRow>(Some(&object))?;
                rows.retain(|row| next.source(&row.repo).is_some());
                next.runs_mut::<HistoryRow>().extend(self.writer.write(&rows)?);
            }
        }
        Ok(())
    }

    fn recipe(&self, models: &Models) -> u64 {
        let pipeline = &self.job.pipeline;
        let objects: Vec<_> = [&models.embeddings, &models.networks]
            .iter()
            .flat_map(|it| it.iter())
            .map(|(name, model)| (name, &model.object.name, model.settings.get("embedding")))
            .collect();
        // Until there are models, what decides whether to train them counts too.
        let wanted = objects.is_empty().then_some((pipeline.training, pipeline.embeddings.keys().collect::<Vec<_>>()));
        fingerprint(&(ROW_LOGIC, &pipeline.files, pipeline.limits, objects, wanted))
    }

    /// Turns the update into one that adds every file to an empty index.
    fn forget_rows(&self, next: &mut Manifest, updates: &mut [SourceUpdate]) -> Result<()> {
        // History comes from git's log rather than from the rows, so it stays if it is whole.
        next.tables.retain(|table, objects| {
            table == HistoryRow::INFO.name && objects.iter().all(|it| self.writer.bytes(it).is_ok())
        });
        next.placeholders.clear();
        for update in updates {
            let is_all_new = update.state.shards.is_empty() && !self.job.once.rebuild;
            if !is_all_new {
                update.changes = update.listing()?.into_iter().map(|(path, blob)| (path, Some(blob))).collect();
            }
            update.state.shards.clear();
            update.state.missing.retain(|path, _| !crate::git::is_java(path));
        }
        Ok(())
    }

    fn stored_project(&self, base: &Manifest, caches: &mut Caches) -> Result<Arc<Project>> {
        let Some(object) = base.project.as_ref().filter(|_| !self.job.once.rebuild) else { return Ok(Arc::default()) };
        match &caches.project {
            Some((cached, project)) if cached == object => Ok(project.clone()),
            _ => Ok(caches.project.insert((object.clone(), Arc::new(self.writer.project(object)?))).1.clone()),
        }
    }

    fn discover_project(
        &self,
        updates: &mut [SourceUpdate],
        old: &Project,
        next: &mut Manifest,
        caches: &mut Caches,
    ) -> Result<Arc<Project>> {
        let (mut texts, mut problems) = (BTreeMap::new(), Vec::new());
        for update in updates.iter_mut().filter(|update| !update.is_dropped && !update.state.build_files.is_empty()) {
            let (mut reader, state) = (update.reader()?, &mut update.state);
            for (path, blob) in &state.build_files {
                match reader.read(path, blob, MAX_BUILD_FILE_BYTES) {
                    Ok(bytes) => {
                        _ = texts
                            .insert(FilePath::new(&state.name, path), encoding_rs::UTF_8.decode(&bytes).0.into_owned())
                    }
                    Err(Unreadable::Failed(error)) => return Err(error),
                    Err(Unreadable::TooLarge(_)) => {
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
        let object = self.writer.put(&to_bytes(&project), "project", 0)?;
        next.project = Some(object.clone());
        Ok(caches.project.insert((object, Arc::new(project))).1.clone())
    }
}

impl SourceState {
    /// Everything but the rows.
    fn summary(&self) -> impl PartialEq {
        (
            &self.name,
            &self.location,
            &self.rev,
            &self.version,
            &self.failure,
            &self.submodules,
            &self.missing,
            &self.build_files,
        )
    }
}

fn snapshot_rows(manifest: &Manifest) -> Vec<SnapshotRow> {
    let row = |source: &SourceState| SnapshotRow {
        repo: source.name.clone(),
        rev: source.rev.clone().or_else(|| source.version.commit.as_ref().map(|_| "HEAD".into())),
        commit_id: source.version.commit.clone(),
        indexed_at: Timestamp(manifest.indexed_at),
    };
    manifest.sources.iter().map(row).collect()
}
