//! A cluster's other processes. The first one hands them each snapshot's changes, and they check that they would
//! make the same rows of them before they start.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use super::fetch::Fetches;
use super::journal::Journal;
use super::request::{Job, remote};
use super::snapshot::{Context, recipe};
use super::sources::SourceUpdate;
use super::stages::{self, Inputs};
use super::vectors::Computation;
use super::{Caches, Outcome, Request, Resources};
use crate::cluster::Cluster;
use crate::error::{Error, Result};
use crate::facts::fingerprint;
use crate::git::{Changes, Source};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::project::Project;
use crate::store::{Manifest, SourceState, Store, Writer};

#[derive(Serialize, Deserialize)]
struct Assignment {
    /// The snapshot so far, without its sources.
    base: Manifest,
    updates: Vec<Update>,
    /// The pipeline's hash, and its number of sources.
    pipeline: (u64, usize),
    libraries: Libraries,
    /// A file that the first process has just written.
    witness: crate::store::Object,
    generation: u32,
    is_first: bool,
    is_rebuild: bool,
    is_bystander: bool,
}

#[derive(Serialize, Deserialize)]
struct Update {
    state: SourceState,
    changes: Changes,
    position: Option<usize>,
}

/// The JDK's version, a hash of it with the classpath, and one of each module's jars.
type Libraries = (Option<String>, u64, u64);

fn libraries(project: &Project) -> Libraries {
    let modules: Vec<_> = project.module_fingerprints().collect();
    (project.jdk.as_ref().map(|jdk| jdk.version.clone()), project.shared_fingerprint(), fingerprint(&modules))
}

/// Leaves out the paths, which may differ between machines.
fn identity(pipeline: &Pipeline) -> (u64, usize) {
    (
        fingerprint(&(
            recipe(pipeline),
            super::models::as_json(&(&pipeline.embeddings, &pipeline.networks)).to_string(),
        )),
        pipeline.sources.len(),
    )
}

/// Returns once every other process has agreed to the work.
pub(super) fn assign(cluster: &Cluster, inputs: &Inputs, base: &Manifest) -> Result<()> {
    let (job, writer) = (inputs.context.job, inputs.context.writer);
    let witness = writer.put(&fastrand::u128(..).to_le_bytes(), "witness", 0)?;
    writer.flush()?;
    let update =
        |it: &SourceUpdate| Update { state: it.state.clone(), changes: it.changes.clone(), position: it.position };
    let assignment = Assignment {
        base: Manifest { sources: Vec::new(), ..base.clone() },
        updates: inputs.updates.iter().map(update).collect(),
        pipeline: identity(&job.pipeline),
        libraries: libraries(inputs.project),
        witness,
        generation: writer.generation(),
        is_first: inputs.old_project.is_none(),
        is_rebuild: job.once.rebuild,
        is_bystander: job.is_bystander,
    };
    (1..cluster.size()).for_each(|process| cluster.send(process, &assignment));
    (1..cluster.size()).try_for_each(|process| cluster.receive::<()>(process))
}

/// Does this process's share of each snapshot, until the first process leaves.
pub fn assist(
    location: &Path,
    request: &Request,
    resources: &Resources,
    progress: &dyn Progress,
    on_share: &mut dyn FnMut(&Outcome),
) -> Result<()> {
    let cluster = resources.cluster.as_deref().expect("only a cluster has processes that assist");
    let (mut writer, mut caches, fetches) = (None, Caches::default(), Fetches::default());
    while let Some(assignment) = cluster.receive_or_end::<Assignment>(0)? {
        if Store::new(location, 0)
            .original(&assignment.witness)
            .is_err_and(|it| it.kind == crate::error::ErrorKind::Damaged)
        {
            return Err(Error::new(format!("{} is not the index that process 0 is writing", location.display()))
                .hint("give every process the same bucket, or the same folder on a shared file system"));
        }
        let writer = match &writer {
            Some(open) => open,
            None => writer.insert(Writer::assisting(location, resources.cache_bytes, resources.disk.clone())?),
        };
        writer.set_generation(assignment.generation);
        let request = if assignment.is_bystander { &Request::default() } else { request };
        let mut job = Job::new(request, assignment.base.settings.clone())?;
        job.once.rebuild = assignment.is_rebuild;
        let journal = Journal::new(writer.dir(), cluster.process);
        let context = Context {
            writer,
            resources,
            head: &crate::store::Head::default(),
            job: &job,
            fetches: &fetches,
            journal: &journal,
            progress,
        };
        let mut outcome = context.do_share(cluster, assignment, &mut caches)?;
        outcome.count_traffic(writer, resources);
        // Its vectors are in the store now, where receipts lead to them.
        journal.clear();
        on_share(&outcome);
    }
    Ok(())
}

impl Context<'_> {
    fn do_share(&self, cluster: &Cluster, assignment: Assignment, caches: &mut Caches) -> Result<Outcome> {
        let (base, pipeline) = (&assignment.base, &self.job.pipeline);
        let differs = |what: &str, hint: &str| {
            Err(Error::new(format!("it does not have the same {what} as process 0")).hint(hint))
        };
        if identity(pipeline) != assignment.pipeline {
            return differs("pipeline and sources", "give every process the same arguments and the same pipeline file");
        }
        let pack = self.job.once.models.as_ref().map(|dir| Store::new(dir, 0).models()).transpose()?.flatten();
        let is_foreign = |model: &crate::store::StoredModel| {
            model.kind() != "onnx" && pack.iter().any(|it| it.all().all(|own| own.object != model.object))
        };
        let computed = base.computations()?;
        if base.models.all().any(is_foreign)
            || base.computed.iter().any(|(table, recipe)| computed.get(table) != Some(recipe))
        {
            return differs(
                "models or ONNX Runtime",
                "give every process the same --models, and install one runtime everywhere",
            );
        }
        let mut updates =
            assignment.updates.into_iter().map(|update| self.own_copy(update)).collect::<Result<Vec<_>>>()?;

        let project = match caches.project.take() {
            Some((object, own)) if Some(&object) == base.project.as_ref() && own.is_current(&pipeline.resolution) => {
                own
            }
            _ => Arc::new(self.find_project(&mut updates, &*self.stored_project(base, &mut Caches::default())?)?),
        };
        caches.project = base.project.clone().map(|object| (object, project.clone()));
        match (libraries(&project), assignment.libraries) {
            ((ours, ..), (theirs, ..)) if ours != theirs => {
                let [ours, theirs] = [ours, theirs].map(|it| it.unwrap_or("none".into()));
                return differs(
                    &format!("JDK ({ours} against {theirs})"),
                    "install one JDK everywhere, or name it with --jdk",
                );
            }
            (ours, theirs) if ours != theirs => {
                return differs(
                    "JDK and jars",
                    "give every process the same --classpath, and the same Maven and Gradle caches",
                );
            }
            _ => cluster.send(0, &()),
        }

        let (models, tags) = self.maintained(base, caches)?;
        let inputs = Inputs {
            context: self,
            updates: &updates,
            computation: Computation { models: &models, tags: &tags, journal: self.journal },
            project: &project,
            old_project: (!assignment.is_first).then_some(&*project),
            libraries: &caches.libraries,
        };
        let mut outcome = Outcome::default();
        self.writer.trim_copies(&stages::run(&inputs, assignment.base, &mut outcome)?);
        Ok(outcome)
    }

    /// The update, reading from this process's copy of its source.
    fn own_copy(&self, Update { state, changes, position }: Update) -> Result<SourceUpdate> {
        let Some(settings) = position.map(|at| &self.job.pipeline.sources[at]) else {
            return Ok(SourceUpdate::dropped(state, changes));
        };
        let remote = remote(settings, self.writer);
        let open = || {
            let source =
                Source::locate(remote.as_ref().map_or(&settings.location, |it| &it.mirror), settings.worktree)?;
            let commit = state.version.commit.as_deref().filter(|_| state.version.on_disk.is_none());
            let lacks = |_| {
                Error::new(format!(
                    "its {} lacks the commit {} that process 0 is indexing",
                    state.name,
                    commit.unwrap_or_default()
                ))
                .hint("fetch it there, or give every process the repository's URL")
            };
            commit.map(|id| source.reader()?.commit(Some(id)).map_err(lacks)).transpose().map(|_| source)
        };
        let source = open().or_else(|error| {
            let remote = remote.as_ref().ok_or(error)?;
            self.fetches.fetch(remote, self.job.pipeline.remotes, &AtomicBool::new(false));
            self.fetches.failure(remote).map_or_else(open, Err)
        });
        let update = SourceUpdate { state, source, changes, position };
        if update.state.failure.is_none() {
            let subfolder = update.source.as_ref().map_err(Error::clone)?.subfolder();
            let is_same =
                (subfolder, settings.rev.as_deref()) == (&update.state.version.subfolder, update.state.rev.as_deref());
            if !is_same || update.state.version.on_disk.is_some() && update.listing().is_err() {
                return Err(Error::new(format!(
                    "it does not have the same revision of {} as process 0",
                    update.state.name
                ))
                .hint("give every process the same sources and --rev"));
            }
            let reader = update.reader()?;
            if let Some(submodule) = update.state.submodules.iter().find(|it| it.present != reader.is_present(it)) {
                return Err(Error::new(format!(
                    "only one of it and process 0 has the submodule {} of {}",
                    submodule.path, update.state.name
                ))
                .hint("run `git submodule update --init` on every machine"));
            }
        }
        Ok(update)
    }
}
