//! A cluster's other processes, which do their share of each snapshot and publish nothing.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use super::assignment::{Assignment, LibraryIdentity, pipeline_identity};
use super::caches::Caches;
use super::context::Context;
use super::job::{Job, remote};
use super::outcome::Outcome;
use super::project;
use super::request::{Request, Resources};
use super::sources::{Fetches, SourceUpdate};
use crate::dataflow::{self, Inputs, Journal, Receipts};
use crate::error::{Error, Result};
use crate::git::{Changes, Source};
use crate::models::pack;
use crate::pipeline::SourceSettings;
use crate::progress::Progress;
use crate::project::Project;
use crate::store::{Head, SourceState, Store, StoredModel, Writer};

const TRIM_INTERVAL: Duration = Duration::from_hours(1);

/// Returns when the first process leaves.
pub fn assist(
    location: &Path,
    request: &Request,
    resources: &Resources,
    progress: &dyn Progress,
    on_share: &mut dyn FnMut(&Outcome),
) -> Result<()> {
    let cluster = resources.cluster.as_deref().expect("only a cluster has processes that assist");
    let fetches = &Fetches::default();
    let mut caches = Caches::default();
    let mut writer = None;
    let mut trimmed_at = None;
    while let Some(assignment) = cluster.await_snapshot::<Assignment>()? {
        if Store::new(location, 0).original(&assignment.marker).is_err_and(|error| error.is_damage()) {
            return Err(Error::new(format!("{} is not the index that process 0 is writing", location.display()))
                .hint("give every process the same bucket, or the same folder on a shared file system"));
        }
        let writer = match &writer {
            Some(open) => open,
            None => {
                writer.insert(Arc::new(Writer::assisting(location, resources.cache_bytes, resources.disk.clone())?))
            }
        };
        writer.set_generation(assignment.generation);
        let request = if assignment.is_bystander { &Request::default() } else { request };
        let job = &Job::new(request, assignment.manifest.settings.clone())?;
        let journal = &Arc::new(Journal::new(writer.dir(), cluster.process));
        let context = Context { writer, resources, head: &Head::default(), job, fetches, journal, progress };

        if writer.is_in_bucket() && trimmed_at.is_none_or(|time: Instant| time.elapsed() > TRIM_INTERVAL) {
            trim_copies(writer);
            trimmed_at = Some(Instant::now());
        }
        let inputs = prepare(&context, assignment, &mut caches)?;
        let share = match dataflow::execute(inputs, &resources.tables, None, progress) {
            // The first process has heard of it, and goes on with a rebuild.
            Err(error) if error.is_damage() => continue,
            outcome => outcome?,
        };
        let mut outcome = Outcome::default();
        outcome.count_work(share.work);
        outcome.count_traffic(writer, Some(cluster));
        // Its vectors are in the store now, where receipts lead to them.
        journal.clear();
        on_share(&outcome);
    }
    Ok(())
}

/// This process never has a whole manifest of its own, so the published one says which copies to keep.
fn trim_copies(store: &Store) {
    let first_head = store.heads().ok().and_then(|heads| heads.into_iter().next());
    if let Ok(Some(manifest)) = store.manifest(&first_head.unwrap_or_default()) {
        store.trim_copies(&manifest);
    }
}

fn differs(what: &str, hint: &str) -> Error {
    Error::new(format!("it does not have the same {what} as process 0")).hint(hint)
}

fn prepare(context: &Context, assignment: Assignment, caches: &mut Caches) -> Result<Inputs> {
    let Context { writer, resources, job, .. } = *context;
    if pipeline_identity(job) != assignment.pipeline {
        return Err(differs(
            "pipeline and sources",
            "give every process the same arguments and the same pipeline file",
        ));
    }
    check_models(context, &assignment)?;
    let mut updates = Vec::new();
    for (state, &position) in assignment.manifest.sources.iter().zip(&assignment.positions) {
        updates.push(own_copy(context, state.clone(), position)?);
    }
    let project = own_project(context, &assignment, &mut updates, caches)?;

    let Assignment { manifest, refresh, keeps_receipts, is_rebuild, .. } = assignment;
    writer.forget_stock();
    let receipts = if keeps_receipts { Receipts::keep(writer, &manifest, !is_rebuild)? } else { Receipts::default() };
    Ok(Inputs {
        writer: writer.clone(),
        cluster: resources.cluster.clone(),
        workers: resources.workers,
        models: caches.models(writer, &manifest.models)?,
        manifest,
        sources: updates.into_iter().map(|update| update.source).collect(),
        refresh,
        project,
        libraries: caches.libraries.clone(),
        journal: context.journal.clone(),
        receipts,
    })
}

fn check_models(context: &Context, assignment: &Assignment) -> Result<()> {
    let manifest = &assignment.manifest;
    let mut agrees = context.resources.tables.catalog.fingerprints(manifest)? == manifest.computed;
    if let Some(dir) = &context.job.once.models
        && let Some(own) = pack::models_in(&Store::new(dir, 0))?
    {
        let is_ours = |model: &StoredModel| model.kind() == "onnx" || own.all().any(|own| own.object == model.object);
        agrees &= manifest.models.all().all(is_ours);
    }
    if !agrees {
        let hint = "give every process the same --models, and install one runtime everywhere";
        return Err(differs("models or ONNX Runtime", hint));
    }
    Ok(())
}

/// The project with this machine's paths, which must hold the same libraries.
fn own_project(
    context: &Context,
    assignment: &Assignment,
    updates: &mut [SourceUpdate],
    caches: &mut Caches,
) -> Result<Arc<Project>> {
    let manifest = &assignment.manifest;
    let settings = &context.job.pipeline.resolution;
    let workers = context.resources.workers;
    let is_current = |known: &Project| {
        known.is_current(settings, &project::work_trees(updates, known)) && known.outputs.are_current()
    };
    let project = match caches.project.take() {
        Some((object, own)) if Some(&object) == manifest.project.as_ref() && is_current(&own) => own,
        _ if assignment.is_rebuild => project::discover(updates, settings, &Project::default(), workers)?.into(),
        _ => {
            let stored = context.writer.project(manifest)?;
            // The build files of a source that is down cannot be read.
            let has_failed_source = updates.iter().any(|update| update.state.failure.is_some());
            if has_failed_source && is_current(&stored) {
                stored.into()
            } else {
                project::discover(updates, settings, &stored, workers)?.into()
            }
        }
    };
    caches.project = manifest.project.clone().map(|object| (object, project.clone()));

    let ours = LibraryIdentity::of(&project);
    let theirs = &assignment.libraries;
    if ours.jdk_version != theirs.jdk_version {
        let [ours, theirs] = [&ours, theirs].map(|identity| identity.jdk_version.as_deref().unwrap_or("none"));
        let what = format!("JDK ({ours} against {theirs})");
        return Err(differs(&what, "install one JDK everywhere, or name it with --jdk"));
    }
    if ours != *theirs {
        let hint = "give every process the same --classpath, and the same Maven and Gradle caches; if only some have \
                    built the sources, set `build_outputs = false` under [resolution]";
        return Err(differs("JDK and jars", hint));
    }
    Ok(project)
}

/// The source, as this process has it.
fn own_copy(context: &Context, state: SourceState, position: Option<usize>) -> Result<SourceUpdate> {
    let Some(settings) = position.map(|position| &context.job.pipeline.sources[position]) else {
        return Ok(SourceUpdate::dropped(state, Changes::new()));
    };
    let source = open_with_commit(context, settings, &state);
    let update = SourceUpdate { state, source, changes: Changes::new(), position };
    let state = &update.state;
    if state.failure.is_some() {
        return Ok(update);
    }
    let source = update.source.as_ref().map_err(Error::clone)?;
    let has_other_files = state.version.on_disk.is_some() && update.listing().is_err();
    if source.subfolder() != state.version.subfolder
        || settings.rev.as_deref() != state.rev.as_deref()
        || has_other_files
    {
        return Err(differs(&format!("revision of {}", state.name), "give every process the same sources and --rev"));
    }
    let reader = update.reader()?;
    if let Some(submodule) = state.submodules.iter().find(|it| it.present != reader.is_present(it)) {
        let cause = format!("only one of it and process 0 has the submodule {} of {}", submodule.path, state.name);
        return Err(Error::new(cause).hint("run `git submodule update --init` on every machine"));
    }
    Ok(update)
}

/// Fetches a remote only if its mirror lacks the commit.
fn open_with_commit(context: &Context, settings: &SourceSettings, state: &SourceState) -> Result<Source> {
    let Some(remote) = remote(settings, context.writer) else { return open(&settings.location, settings, state) };
    if let Ok(source) = open(&remote.mirror, settings, state) {
        return Ok(source);
    }
    context.fetches.fetch(&remote, context.job.pipeline.remotes, &AtomicBool::new(false));
    match context.fetches.failure(&remote) {
        Some(error) => Err(error),
        None => open(&remote.mirror, settings, state),
    }
}

fn open(folder: &Path, settings: &SourceSettings, state: &SourceState) -> Result<Source> {
    let source = Source::locate(folder, settings.worktree)?;
    if let Some(commit) = &state.version.commit
        && state.version.on_disk.is_none()
        && source.reader()?.commit(Some(commit)).is_err()
    {
        let cause = format!("its {} lacks the commit {commit} that process 0 is indexing", state.name);
        return Err(Error::new(cause).hint("fetch it there, or give every process the repository's URL"));
    }
    Ok(source)
}
