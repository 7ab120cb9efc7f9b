//! Works out the next snapshot: surveys the sources, settles the project and the models, and runs the dataflow.

use std::sync::Arc;
use std::time::Instant;

use super::assignment::Assignment;
use super::caches::Caches;
use super::context::Context;
use super::outcome::Outcome;
use super::project;
use super::sources::{SourceUpdate, Survey};
use crate::dataflow::{self, Inputs, Next, Plan, ProjectChange, Receipts, Refresh};
use crate::error::Result;
use crate::facts::{fingerprint, to_bytes};
use crate::git::Changes;
use crate::models::tags::{Replacement, TagFolder, TagFollower};
use crate::models::{self, Choice, Split};
use crate::pipeline::Pipeline;
use crate::project::Project;
use crate::runtime::with_pool;
use crate::store::{Manifest, Object, Reading, SourceState, StoredModel, Table, now_millis};
use crate::tables::{HistoryRow, SnapshotRow};

/// `None` if `base` is already up to date. The result's files are written, but not yet durable.
pub fn next(
    context: &Context,
    base: &Manifest,
    is_first: bool,
    caches: &mut Caches,
    outcome: &mut Outcome,
) -> Result<Option<Manifest>> {
    let Context { writer, job, fetches, .. } = *context;
    let survey = Survey { store: writer, job, fetches, base };
    let mut updates = outcome.time("survey", || survey.run(&mut caches.stats))?;
    let Projects { old: old_project, new: project, stored } =
        settle_project(context, base, &mut updates, caches, outcome)?;

    let mut next = outcome.time("train", || with_models(context, base, &updates, &project))?;
    next.project = stored;
    outcome.notes.extend(notes(context, base, &next, &updates));
    let tags = tag_follower(context, base);
    if !job.once.keep_tags {
        tags.read(&mut next, &mut outcome.notes)?;
    }

    let wanted = context.resources.tables.catalog.fingerprints(&next)?;
    let starts_again = job.once.rebuild || next.recipe != base.recipe || !Refresh::is_possible(&base.computed, &wanted);
    if starts_again {
        forget_rows(&mut next, &mut updates, job.once.rebuild)?;
    } else {
        project::add_files_of_changed_dialects(&mut updates, &old_project, &project)?;
    }

    let has_changes = updates.iter().any(|update| !update.changes.is_empty());
    let has_other_project = next.project != base.project;
    if starts_again || has_changes || has_other_project || wanted != base.computed {
        let change = (has_other_project && !starts_again).then(|| ProjectChange { old: &old_project, new: &project });
        next = run_dataflow(context, next, &mut updates, &project, change, caches, outcome)?;
    } else {
        updates.retain(|update| !update.is_dropped());
        next.sources = updates.iter_mut().map(SourceUpdate::take_state).collect();
        if !is_first && says_the_same(&next, base) {
            return Ok(None);
        }
    }

    // A tag can be fitted to new models only once their activations are there.
    if tags.replacement != Replacement::None
        && with_pool(context.resources.workers, || tags.refit(&mut next, &mut outcome.notes))?
    {
        // The sources go through once more, in the same order and with no changes.
        for (update, state) in updates.iter_mut().zip(std::mem::take(&mut next.sources)) {
            update.state = state;
        }
        next = run_dataflow(context, next, &mut updates, &project, None, caches, outcome)?;
    }
    next.indexed_at = now_millis();
    *next.runs_mut::<SnapshotRow>() = writer.write(&SnapshotRow::all_of(&next))?.into_iter().collect();
    Ok(Some(next))
}

/// `base` without its sources, and with this run's settings and the models that they call for.
fn with_models(context: &Context, base: &Manifest, updates: &[SourceUpdate], project: &Project) -> Result<Manifest> {
    let job = context.job;
    let Pipeline { training, embeddings, networks, files, limits, resolution, .. } = &job.pipeline;
    let names: Vec<_> = embeddings.keys().chain(networks.keys()).collect();
    let training_fingerprint = fingerprint(&(job.recipe(), training, &names));

    let known = base.models.or(&base.dormant_models);
    let choice = match &job.once.models {
        Some(dir) => Choice::Adopt(dir),
        None if job.once.retrain => Choice::Retrain,
        None => Choice::Keep(context.kept_models()),
    };
    // With the same code and settings, there are still too few methods.
    let may_train = !matches!(choice, Choice::Keep(_))
        || training_fingerprint != base.training_fingerprint
        || !project::has_same_build_files(base, updates)
        || updates.iter().any(|update| !update.changes.is_empty());
    let mut models = models::choose(context.writer, &job.pipeline, &known, choice)?;
    if !job.once.retrain && models.all().count() < names.len() {
        models::shipped::add_missing(context.writer, &job.pipeline, &mut models)?;
    }
    if may_train && models.all().count() < names.len() {
        let sources = updates.iter().map(|update| update.for_training(project)).collect::<Result<_>>()?;
        let split = Split { training: sources, held_out: Vec::new(), max_methods: training.max_methods.0 };
        with_pool(context.resources.workers, || context.trainer().train_missing(&mut models, &split))?;
    }

    let mut settings = job.settings.clone();
    settings.toolchain = Some(crate::project::toolchain(resolution));
    Ok(Manifest {
        settings,
        recipe: job.recipe(),
        reading: Reading { files: files.clone(), limits: *limits },
        training_fingerprint,
        dormant_models: models.or(&known).without(&models),
        models,
        tags: base.tags.clone(),
        computed: base.computed.clone(),
        tables: base.tables.clone(),
        placeholders: base.placeholders.clone(),
        ..Manifest::default()
    })
}

fn tag_follower<'c>(context: &'c Context, base: &'c Manifest) -> TagFollower<'c> {
    let Context { writer, head, job, .. } = *context;
    let replacement = match &job.once.models {
        Some(_) => Replacement::Adopted,
        None if job.once.retrain => Replacement::Retrained,
        None => Replacement::None,
    };
    TagFollower { store: writer, head, folder: TagFolder::of(writer, &job.settings, &job.pipeline), base, replacement }
}

/// The project of `base`, and that of the next snapshot with its file.
struct Projects {
    old: Arc<Project>,
    new: Arc<Project>,
    stored: Option<Object>,
}

fn settle_project(
    context: &Context,
    base: &Manifest,
    updates: &mut [SourceUpdate],
    caches: &mut Caches,
    outcome: &mut Outcome,
) -> Result<Projects> {
    let settings = &context.job.pipeline.resolution;
    let is_rebuild = context.job.once.rebuild;
    let old = if is_rebuild { Arc::default() } else { caches.project(context.writer, base)? };
    let has_same_builds = !is_rebuild
        && project::has_same_build_files(base, updates)
        && old.is_current(settings, &project::work_trees(updates, &old));
    if has_same_builds && old.outputs.are_current() {
        return Ok(Projects { new: old.clone(), old, stored: base.project.clone() });
    }
    let workers = context.resources.workers;
    let new = Arc::new(outcome.time("project", || {
        if has_same_builds {
            return Ok(with_pool(workers, || old.with_current_outputs()));
        }
        project::discover(updates, settings, &old, workers)
    })?);
    let object = context.writer.put(&to_bytes(&*new), "project", 0)?;
    caches.project = Some((object.clone(), new.clone()));
    Ok(Projects { old, new, stored: Some(object) })
}

/// Turns the update into one that adds every file to an empty index.
fn forget_rows(next: &mut Manifest, updates: &mut [SourceUpdate], is_rebuild: bool) -> Result<()> {
    // History comes from git's log rather than from the rows.
    next.tables.retain(|table, _| table == HistoryRow::INFO.name);
    next.placeholders.clear();
    next.computed.clear();
    for update in updates {
        let is_all_new = update.state.shards.is_empty() && !is_rebuild;
        if !is_all_new {
            update.changes = update.listing()?.into_iter().map(|(path, blob)| (path, Some(blob))).collect();
        }
        update.state.shards.clear();
        update.state.missing.retain(|path, _| !crate::git::is_source(path));
    }
    Ok(())
}

/// Takes the states and the changes out of the updates, and leaves only those of the result's sources.
fn run_dataflow(
    context: &Context,
    mut manifest: Manifest,
    updates: &mut Vec<SourceUpdate>,
    project: &Arc<Project>,
    change: Option<ProjectChange>,
    caches: &mut Caches,
    outcome: &mut Outcome,
) -> Result<Manifest> {
    let Context { writer, resources, job, .. } = *context;
    let models = caches.models(writer, &manifest.models)?;
    let started = Instant::now();
    manifest.sources = updates.iter_mut().map(SourceUpdate::take_state).collect();
    let changes: Vec<Changes> = updates.iter_mut().map(|update| std::mem::take(&mut update.changes)).collect();
    let refresh = Refresh::begin(&resources.tables.catalog, &mut manifest)?;
    let plan = Plan::new(writer, &mut manifest, changes, &refresh, change, resources.files_per_shard)?;

    writer.forget_stock();
    let keeps_receipts = Receipts::are_worthwhile(plan.shards_to_extract(), writer, resources.cluster.is_some());
    let receipts =
        if keeps_receipts { Receipts::keep(writer, &manifest, !job.once.rebuild)? } else { Receipts::default() };
    let inputs = Inputs {
        writer: writer.clone(),
        cluster: resources.cluster.clone(),
        workers: resources.workers,
        manifest,
        sources: updates.iter().map(|update| update.source.clone()).collect(),
        refresh,
        models,
        project: project.clone(),
        libraries: caches.libraries.clone(),
        journal: context.journal.clone(),
        receipts,
    };
    if let Some(cluster) = &resources.cluster {
        cluster.announce_snapshot(&Assignment::new(job, &inputs, updates, keeps_receipts)?);
    }
    let result = dataflow::execute(inputs, &resources.tables, Some(plan), context.progress)?;
    let Next { mut manifest, work, extracted_at } = result.next.expect("the first process gets the result");
    outcome.count_work(work);
    outcome.add_time("extract", started, extracted_at);
    outcome.add_time("resolve", extracted_at, Instant::now());

    updates.retain(|update| !update.is_dropped());
    manifest.sources.retain(|source| updates.iter().any(|update| update.state.name == source.name));
    Ok(manifest)
}

fn notes(context: &Context, base: &Manifest, next: &Manifest, updates: &[SourceUpdate]) -> Vec<String> {
    let job = context.job;
    let mut notes = Vec::new();
    for update in updates.iter().filter(|update| update.is_dropped()) {
        let name = &update.state.name;
        let mut note = format!("{name} is no longer a source, and its rows are gone");
        if !base.runs::<HistoryRow>().is_empty() {
            note += &format!("; its history stays until `dendra gc --drop-history {name}`");
        }
        notes.push(note);
    }
    if job.once.retrain && next.models.all().all(StoredModel::is_pretrained) {
        notes.push("nothing was trained: the pipeline has no model to train, or there are under `min_methods`".into());
    }
    let jdk = |manifest: &Manifest| Some(manifest.settings.toolchain.as_ref()?.jdk.as_ref()?.to_path());
    if let Some(gone) = jdk(base).filter(|home| !home.exists() && job.pipeline.resolution.jdk.is_none()) {
        let instead = jdk(next).map_or("no JDK; give one with --jdk".into(), |home| home.display().to_string());
        notes.push(format!("the JDK in {} is gone, so calls now resolve against {instead}", gone.display()));
    }
    notes
}

/// For two manifests whose rows are known to be the same.
fn says_the_same(one: &Manifest, other: &Manifest) -> bool {
    fn summary(source: &SourceState) -> impl PartialEq {
        let SourceState { name, location, rev, version, failure, submodules, missing, build_files, shards: _ } = source;
        (name, location, rev, version, failure, submodules, missing, build_files)
    }
    one.settings == other.settings
        && one.models == other.models
        && one.training_fingerprint == other.training_fingerprint
        && one.sources.iter().map(summary).eq(other.sources.iter().map(summary))
}
