//! Trains a model pack on many projects, without indexing them.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use itertools::Itertools;

use super::indexer::Indexer;
use super::project;
use super::request::{Request, Resources};
use super::sources::{SourceUpdate, Survey};
use crate::dataflow::Journal;
use crate::error::{Error, IoContext, Result};
use crate::facts::{Text, fingerprint};
use crate::models::{Card, CorpusEntry, Split, Trainer};
use crate::pipeline::Resolution;
use crate::progress::Progress;
use crate::project::Project;
use crate::store::{Head, Manifest, Models};

pub struct Training {
    /// By default, those of the pipeline.
    pub sources: Vec<PathBuf>,
    pub pipeline: Option<PathBuf>,
    pub max_methods: usize,
    /// The sources that only measure the models. By default a tenth of them, if there are at least three.
    pub held_out: Option<Vec<String>>,
}

pub fn train_pack(training: &Training, out: &Path, resources: Resources, progress: &dyn Progress) -> Result<Card> {
    Card::check_folder(out)?;
    // An empty index lends its pool, and a place for the mirrors of remotes.
    let scratch = tempfile::tempdir().doing("write in", &std::env::temp_dir())?;
    let request =
        Request { sources: training.sources.clone(), pipeline: training.pipeline.clone(), ..Request::default() };
    let indexer = Indexer::open(scratch.path(), &request, resources)?;
    indexer.fetch(progress, &AtomicBool::new(false));
    let Indexer { writer, resources, fetches, heads, .. } = &indexer;
    let job = &heads[&Head::default()].job;

    let mut updates = Survey { store: writer, job, fetches, base: &Manifest::default() }.run(&mut Default::default())?;
    let for_dialects = Resolution { build_outputs: false, ..job.pipeline.resolution.clone() };
    let project = project::discover(&mut updates, &for_dialects, &Project::default(), resources.workers)?;
    let held_out = held_out(&updates, training.held_out.as_deref())?;
    let mut split = Split { training: Vec::new(), held_out: Vec::new(), max_methods: training.max_methods };
    for update in &updates {
        let name = &update.state.name;
        if let Some(failure) = &update.state.failure {
            return Err(Error::new(failure).about(format!("cannot read {name}")));
        }
        let side = if held_out.contains(name) { &mut split.held_out } else { &mut split.training };
        side.push(update.for_training(&project)?);
    }

    let trainer = Trainer { writer, pipeline: &job.pipeline, journal: &Journal::new(scratch.path(), 0), progress };
    let mut models = Models::default();
    let methods = crate::runtime::with_pool(resources.workers, || trainer.train_missing(&mut models, &split))?;
    if models.all().count() < (job.pipeline.embeddings.len() + job.pipeline.networks.len()).max(1) {
        let least = job.pipeline.training.min_methods.0;
        return Err(Error::new(format!(
            "the pipeline has no model, or the sources have under {least} distinct methods to train on"
        ))
        .hint("add sources, or hold fewer out"));
    }
    let entry = |SourceUpdate { state, .. }: &SourceUpdate| CorpusEntry {
        name: state.name.clone(),
        commit: state.version.commit.clone(),
        methods: Some(methods.get(&state.name).copied().unwrap_or_default()),
        held_out: held_out.contains(&state.name),
    };
    let card = Card::new(updates.iter().map(entry).collect(), Some(job.pipeline.training.seed), models);
    card.save(writer, out)?;
    Ok(card)
}

fn held_out(updates: &[SourceUpdate], chosen: Option<&[String]>) -> Result<Vec<Text>> {
    let mut names = updates.iter().map(|update| update.state.name.clone());
    let Some(chosen) = chosen else {
        let count = if updates.len() < 3 { 0 } else { (updates.len() / 10).max(1) };
        return Ok(names.sorted_by_key(fingerprint).take(count).collect());
    };
    match chosen.iter().find(|wanted| !names.clone().any(|name| name == wanted)) {
        Some(unknown) => {
            Err(Error::usage(format!("no source is named `{unknown}`"))
                .hint(format!("choose from: {}", names.join(", "))))
        }
        None => Ok(chosen.iter().map(Text::new).collect()),
    }
}
