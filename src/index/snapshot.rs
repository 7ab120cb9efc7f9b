//! Works out the next snapshot: surveys the sources, settles the models and the project, and runs the dataflow.

use std::collections::BTreeMap;

use super::fetch::Fetches;
use super::journal::Journal;
use super::request::Job;
use super::sources::SourceUpdate;
use super::vectors::Computation;
use super::{Caches, Outcome, Resources, stages};
use crate::error::Result;
use crate::facts::{Text, fingerprint};
use crate::neurons::tags::Fit;
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::store::tables::{EmbeddingRow, HistoryRow, SnapshotRow, TagRow};
use crate::store::{Head, Loaded, Manifest, Reading, SourceState, Table, Timestamp, Writer, now_millis};

/// Raised by any change to dendra that gives a file other rows than before.
const ROW_LOGIC: u32 = 3;

pub struct Context<'c> {
    pub writer: &'c Writer,
    pub resources: &'c Resources,
    pub head: &'c Head,
    pub job: &'c Job,
    pub fetches: &'c Fetches,
    pub journal: &'c Journal,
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
        let is_project_current = self.is_current(&old_project, base, &updates);
        let has_changes = updates.iter().any(|update| !update.changes.is_empty());
        let mut next = outcome.time("train", || self.with_models(base, &updates, has_changes))?;
        outcome.notes.extend(self.notes(base, &next, &updates));
        self.read_tags(base, &mut next, &mut outcome.notes)?;

        let wanted = next.computations()?;
        // Only the dataflow is spread over a cluster, and a new embedding is where the cluster is needed most.
        let is_new_embedding = |(table, recipe): (&Text, _)| {
            table.starts_with(EmbeddingRow::INFO.name) && base.computed.get(table) != Some(recipe)
        };
        let is_shared_out = self.resources.cluster.is_some() && wanted.iter().any(is_new_embedding);
        let from_scratch = self.job.once.rebuild || next.recipe != base.recipe || is_shared_out;
        if from_scratch {
            self.forget_rows(&mut next, &mut updates)?;
        }
        let project = match is_project_current {
            true => old_project.clone(),
            false => {
                outcome.time("project", || self.discover_project(&mut updates, &old_project, &mut next, caches))?
            }
        };
        // What the dataflow keeps up to date. The tables of new models are computed after it, for all methods at once.
        if from_scratch {
            next.computed.clone_from(&wanted);
        }
        next.computed.retain(|table, recipe| wanted.get(table) == Some(recipe));
        let is_recount_due = !from_scratch && next.computed != base.computed;
        for shard in updates.iter_mut().flat_map(|update| &mut update.state.shards).filter(|_| is_recount_due) {
            shard.tables.retain(|table, _| !base.computed.contains_key(table) || next.computed.contains_key(table));
        }

        if from_scratch || has_changes || next.project != base.project {
            let (models, tags) = self.maintained(&next, caches)?;
            let inputs = stages::Inputs {
                context: self,
                updates: &updates,
                computation: Computation { models: &models, tags: &tags, journal: self.journal },
                project: &project,
                old_project: (!from_scratch).then_some(&*old_project),
                libraries: &caches.libraries,
            };
            next = stages::run(&inputs, next, outcome)?;
        } else {
            let kept = updates.iter().filter(|update| !update.is_dropped());
            next.sources = kept.map(|update| update.state.clone()).collect();
            if !is_new && wanted == base.computed && says_the_same(&next, base) {
                return Ok(None);
            }
        }
        self.catch_up(&mut next, &updates, is_recount_due, caches, outcome)?;
        if self.job.once.retrain || self.job.once.models.is_some() {
            self.refit_tags(base, &mut next, &mut outcome.notes)?;
            self.catch_up(&mut next, &updates, false, caches, outcome)?;
        }
        next.indexed_at = now_millis();
        *next.runs_mut::<SnapshotRow>() = self.writer.write(&snapshot_rows(&next))?.into_iter().collect();
        Ok(Some(next))
    }

    /// The models and tags whose tables the dataflow keeps up to date.
    pub(super) fn maintained(&self, next: &Manifest, caches: &mut Caches) -> Result<(Loaded, BTreeMap<String, Fit>)> {
        let models = self.load_models(&next.models, caches)?.only(|table| next.computed.contains_key(table));
        Ok((models, if next.computed.contains_key(TagRow::INFO.name) { next.tags.clone() } else { BTreeMap::new() }))
    }

    /// `base`, with this run's settings and the models that they call for.
    fn with_models(&self, base: &Manifest, updates: &[SourceUpdate], has_changes: bool) -> Result<Manifest> {
        let Pipeline { training, embeddings, networks, .. } = &self.job.pipeline;
        let recipe = recipe(&self.job.pipeline);
        let wishes = fingerprint(&(recipe, training, embeddings.keys().chain(networks.keys()).collect::<Vec<_>>()));
        let known = base.models.or(&base.dormant_models);
        let models = self.settle_models(&known, updates, has_changes || wishes != base.wishes)?;
        let dormant_models = models.or(&known).without(&models);
        let mut settings = self.job.settings.clone();
        settings.toolchain = Some(crate::project::toolchain(&self.job.pipeline.resolution));
        let reading = Reading { files: self.job.pipeline.files.clone(), limits: self.job.pipeline.limits };
        Ok(Manifest { settings, recipe, reading, wishes, models, dormant_models, ..base.clone() })
    }

    /// Computes the tables that `next` lacks for its models and tags.
    fn catch_up(
        &self,
        next: &mut Manifest,
        updates: &[SourceUpdate],
        is_recount_due: bool,
        caches: &mut Caches,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let wanted = next.computations()?;
        if wanted != next.computed || is_recount_due {
            let tables = wanted.keys().chain(next.computed.keys());
            let stale: Vec<_> =
                tables.filter(|table| wanted.get(*table) != next.computed.get(*table)).cloned().collect();
            let (models, tags) = (self.load_models(&next.models, caches)?, next.tags.clone());
            let computation = Computation { models: &models, tags: &tags, journal: self.journal };
            outcome.embedded_methods += outcome.time("models", || self.refresh(next, updates, computation, &stale))?;
            next.computed = wanted;
        }
        Ok(())
    }

    fn notes(&self, base: &Manifest, next: &Manifest, updates: &[SourceUpdate]) -> Vec<String> {
        let mut notes = Vec::new();
        for update in updates.iter().filter(|update| update.is_dropped()) {
            let name = &update.state.name;
            let mut note = format!("{name} is no longer a source, and its rows are gone");
            if !base.runs::<HistoryRow>().is_empty() {
                note += &format!("; its history stays until `dendra gc --drop-history {name}`");
            }
            notes.push(note);
        }
        if self.job.once.retrain && next.models.is_empty() {
            notes.push("nothing was trained: the pipeline has no model, or there are under `min_methods`".into());
        }
        let jdk = |manifest: &Manifest| Some(manifest.settings.toolchain.as_ref()?.jdk.as_ref()?.to_path());
        if let Some(gone) = jdk(base).filter(|home| !home.exists() && self.job.pipeline.resolution.jdk.is_none()) {
            let instead = jdk(next).map_or("no JDK; give one with --jdk".into(), |home| home.display().to_string());
            notes.push(format!("the JDK in {} is gone, so calls now resolve against {instead}", gone.display()));
        }
        notes
    }

    /// Turns the update into one that adds every file to an empty index.
    fn forget_rows(&self, next: &mut Manifest, updates: &mut [SourceUpdate]) -> Result<()> {
        // History comes from git's log rather than from the rows.
        next.tables.retain(|table, _| table == HistoryRow::INFO.name);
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
}

/// A hash of all that a file's own rows depend on besides the file.
pub fn recipe(pipeline: &Pipeline) -> u64 {
    fingerprint(&(ROW_LOGIC, &pipeline.files, &pipeline.limits))
}

/// For two manifests whose rows are known to be the same.
fn says_the_same(one: &Manifest, other: &Manifest) -> bool {
    fn summary(source: &SourceState) -> impl PartialEq {
        let SourceState { name, location, rev, version, failure, submodules, missing, build_files, shards: _ } = source;
        (name, location, rev, version, failure, submodules, missing, build_files)
    }
    (&one.settings, &one.models, one.wishes) == (&other.settings, &other.models, other.wishes)
        && one.sources.iter().map(summary).eq(other.sources.iter().map(summary))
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
