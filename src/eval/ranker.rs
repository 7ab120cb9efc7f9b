//! Trains the learned ranker: asks for completions at the calls of some projects, and learns from the answers.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::sampling::{self, Exercise};
use super::scratch::ScratchIndex;
use crate::complete::model::{self, Lesson, RankerModel};
use crate::complete::prior::Prior;
use crate::embed::mlp::Mlp;
use crate::error::{Error, Result};
use crate::facts::fingerprint;
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::query::{Completer, SiteIndex, Workspace};

/// One file in this many is completed as if the rest of its project had no calls, as in a new repository.
const UNSEEN_ONE_IN: u64 = 5;
/// Keeps huge and generated files from filling the sample.
const SITES_PER_FILE: usize = 80;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub projects: Vec<String>,
    /// The sampled sites whose answer was among the candidates.
    pub sites: usize,
    pub prior_counts: usize,
    pub losses: Vec<f32>,
}

pub fn train(sources: &[PathBuf], sites: usize, progress: &dyn Progress) -> Result<(RankerModel, Summary)> {
    progress.begin("indexing the projects", sources.len());
    let mut projects = Vec::new();
    for source in sources {
        let mut scratch = ScratchIndex::new(source.clone(), &Pipeline::default())?;
        let snapshot = scratch.at(None)?;
        let usage = Prior::usage(SiteIndex::new(&snapshot, None)?.sites());
        projects.push((snapshot, usage, scratch));
        progress.advance(1);
    }

    progress.begin("completing their calls", sites);
    let mut lessons = Vec::new();
    let untrained = Arc::new(RankerModel { network: Mlp(Vec::new()), prior: Prior::default(), projects: Vec::new() });
    for (at, (snapshot, ..)) in projects.iter().enumerate() {
        // In use, the prior will not have seen the project either.
        let prior = Prior::new(projects.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, it)| &it.1));
        let workspace = Arc::new(Workspace::new(snapshot.clone(), None)?);
        let counted = [SiteIndex::new(snapshot, None)?, SiteIndex::default()].map(Arc::new);
        let learn = |exercise: &Exercise| {
            let seed = fingerprint(&exercise.file.path);
            let sites = counted[usize::from(seed.is_multiple_of(UNSEEN_ONE_IN))].clone();
            let mut completer = Completer::new(workspace.clone(), sites, untrained.clone());
            let mut rng = fastrand::Rng::with_seed(seed);
            progress.advance(exercise.calls.len());
            exercise.for_each_site(workspace.indexed_text(&exercise.file)?.as_deref(), |buffer, answer| {
                let described = buffer.map(|buffer| completer.describe(buffer, &prior)).transpose()?.flatten();
                Ok(described.and_then(|(names, features)| {
                    Some(Lesson::new(&features, names.iter().position(|it| it == answer)?, &mut rng))
                }))
            })
        };
        let exercises = sampling::sample(&workspace, sites.div_ceil(projects.len()), SITES_PER_FILE, 1)?;
        lessons.extend(exercises.par_iter().map(learn).collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten());
    }
    if lessons.is_empty() {
        return Err(Error::new("the sources have no calls to learn from"));
    }

    let sites = lessons.len();
    progress.begin("training the ranker", model::EPOCHS * sites);
    let (network, losses) = model::train(lessons, &mut fastrand::Rng::with_seed(1), progress);
    let names = projects
        .iter()
        .flat_map(|(snapshot, ..)| &snapshot.manifest.sources)
        .map(|it| it.name.to_string())
        .collect_vec();
    let prior = Prior::new(projects.iter().map(|it| &it.1));
    let summary = Summary { projects: names.clone(), sites, prior_counts: prior.0.len(), losses };
    Ok((RankerModel { network, prior, projects: names }, summary))
}
