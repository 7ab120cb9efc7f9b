//! Trains the learned ranker: asks for completions at the calls of some projects, and learns from the answers.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::name_sites;
use super::sampling::{self, Exercise};
use super::scratch::ScratchIndex;
use crate::complete::features;
use crate::complete::merge;
use crate::complete::model::{self, CALL_SIZES, Lesson, MERGE_SIZES, RankerModel};
use crate::complete::prior::{Prior, Usage};
use crate::error::{Error, Result};
use crate::facts::{FilePath, fingerprint};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::query::editor::ranking::Scene;
use crate::query::{Completer, Kinds, SiteIndex, Workspace};
use crate::resolve::NameKind;

/// One file in this many is completed as if the rest of its project had no calls, as in a new repository.
const UNSEEN_ONE_IN: u64 = 5;
/// Keeps huge and generated files from filling the sample.
const SITES_PER_FILE: usize = 80;
/// A file's names are all resolved at once, so it pays to take many from each.
const NAMES_PER_FILE: usize = 100;
/// Calls are the hardest to order, so of the other names only one in this many is kept.
const NAME_ONE_IN: u8 = 3;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub projects: Vec<String>,
    /// The sampled calls whose answer was among the candidates, and the same for names of any kind.
    pub sites: usize,
    pub names: usize,
    pub prior_counts: usize,
    /// Each epoch's, for each network.
    pub losses: Vec<f32>,
    pub name_losses: Vec<f32>,
}

struct Project {
    workspace: Arc<Workspace>,
    sites: Arc<SiteIndex>,
    usage: Usage,
    _index: ScratchIndex,
}

impl Project {
    fn completer(&self, file: &FilePath, model: &Arc<RankerModel>) -> Completer {
        let is_unseen = fingerprint(&file.path).is_multiple_of(UNSEEN_ONE_IN);
        let sites = if is_unseen { Arc::default() } else { self.sites.clone() };
        Completer::new(self.workspace.clone(), sites, model.clone())
    }
}

/// With `kept`, only the second network is trained.
pub fn train(
    sources: &[PathBuf],
    sites: usize,
    kept: Option<&RankerModel>,
    progress: &dyn Progress,
) -> Result<(RankerModel, Summary)> {
    progress.begin("indexing the projects", sources.len());
    let mut projects = Vec::new();
    let mut summary = Summary::default();
    for source in sources {
        let mut index = ScratchIndex::new(source.clone(), &Pipeline::default())?;
        let snapshot = index.at(None)?;
        summary.projects.extend(snapshot.manifest.sources.iter().map(|it| it.name.to_string()));
        let sites = Arc::new(SiteIndex::new(&snapshot, None)?);
        let usage = Prior::usage(sites.sites());
        projects.push(Project { workspace: Workspace::new(snapshot, None)?.into(), sites, usage, _index: index });
        progress.advance(1);
    }

    let mut model =
        kept.cloned().unwrap_or_else(|| RankerModel { projects: Vec::new(), ..(*RankerModel::built_in()).clone() });
    let mut rng = fastrand::Rng::with_seed(1);
    if kept.is_none() {
        let lessons = call_lessons(&projects, sites, progress)?;
        summary.sites = lessons.len();
        progress.begin("training the ranker of calls", model::EPOCHS * lessons.len());
        (model.network, summary.losses) = model::train(&CALL_SIZES, lessons, &mut rng, progress);
        model.prior = Prior::new(projects.iter().map(|it| &it.usage));
    }
    let lessons = name_lessons(&projects, sites, &Arc::new(model.clone()), progress)?;
    summary.names = lessons.len();
    progress.begin("training the ranker of names", model::EPOCHS * lessons.len());
    (model.merger, summary.name_losses) = model::train(&MERGE_SIZES, lessons, &mut rng, progress);

    model.projects = model.projects.iter().chain(&summary.projects).unique().cloned().collect();
    summary.prior_counts = model.prior.0.len();
    Ok((model, summary))
}

fn call_lessons(projects: &[Project], sites: usize, progress: &dyn Progress) -> Result<Vec<Lesson>> {
    progress.begin("completing their calls", sites);
    let mut lessons = Vec::new();
    for (at, project) in projects.iter().enumerate() {
        // In use, the prior will not have seen the project either.
        let prior = Prior::new(projects.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, it)| &it.usage));
        let learn = |exercise: &Exercise| {
            let mut completer = project.completer(&exercise.file, &RankerModel::built_in());
            let mut rng = fastrand::Rng::with_seed(fingerprint(&exercise.file.path));
            progress.advance(exercise.calls.len());
            exercise.for_each_site(project.workspace.indexed_text(&exercise.file)?.as_deref(), |buffer, answer| {
                let Some(buffer) = buffer else { return Ok(None) };
                let lesson =
                    completer.with_scene(buffer, Kinds::Calls, |Scene { focus, offers, project, .. }| {
                        let right = offers.methods.iter().position(|offer| offer.name == answer)?;
                        Some(Lesson::new(&features::describe(focus, offers, project, &prior).0, &[], right, &mut rng))
                    })?;
                Ok(lesson.flatten())
            })
        };
        let exercises = sampling::sample(&project.workspace, sites.div_ceil(projects.len()), SITES_PER_FILE, 1)?;
        lessons.extend(exercises.par_iter().map(learn).collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten());
    }
    if lessons.is_empty() {
        return Err(Error::new("the sources have no calls to learn from"));
    }
    Ok(lessons)
}

fn name_lessons(
    projects: &[Project],
    sites: usize,
    model: &Arc<RankerModel>,
    progress: &dyn Progress,
) -> Result<Vec<Lesson>> {
    progress.begin("completing their names", sites);
    let mut lessons = Vec::new();
    for project in projects {
        let learn = |file: &FilePath| {
            let mut completer = project.completer(file, model);
            let mut rng = fastrand::Rng::with_seed(fingerprint(&file.path));
            let mut lessons = Vec::new();
            let mut sites =
                name_sites::draw(&project.workspace, file, usize::from(NAME_ONE_IN) * NAMES_PER_FILE, &mut rng)?;
            sites.retain(|site| site.is_call || rng.u8(..NAME_ONE_IN) == 0);
            rng.shuffle(&mut sites);
            for site in sites.into_iter().take(NAMES_PER_FILE) {
                let typed = *rng.choice(&[0, 0, 0, 0, 0, 1, 1, 2, 3]).expect("there are some");
                let (text, offset) = site.buffer(typed);
                let buffer = crate::query::Buffer { file, text: &text, offset };
                let lesson =
                    completer.with_scene(buffer, Kinds::All, |scene| name_lesson(scene, &site, model, &mut rng))?;
                lessons.extend(lesson.flatten());
            }
            progress.advance(NAMES_PER_FILE);
            Ok(lessons)
        };
        let files = name_sites::files(&project.workspace, sites.div_ceil(projects.len() * NAMES_PER_FILE))?;
        lessons.extend(files.par_iter().map(learn).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    if lessons.is_empty() {
        return Err(Error::new("the sources have no names to learn from"));
    }
    Ok(lessons)
}

fn name_lesson(scene: &Scene, site: &name_sites::Site, model: &RankerModel, rng: &mut fastrand::Rng) -> Option<Lesson> {
    let shortlist = scene.shortlist(model);
    let calls = &shortlist.calls[..shortlist.calls.len().min(merge::CALLS)];
    let right = if site.is_call {
        calls.iter().position(|&(at, _)| scene.offers.methods[at].name == site.name())?
    } else {
        let is_right = |offer: &crate::resolve::NameOffer| {
            let is_same_type = !offer.needs_import || site.dotted_type.as_deref() == Some(offer.origin);
            offer.name == site.name() && (offer.kind == NameKind::Type) == site.dotted_type.is_some() && is_same_type
        };
        calls.len() + scene.offers.names.iter().position(is_right)?
    };
    // The calls are that much likelier here than they are in use, which the network should not learn.
    let offsets = calls.iter().map(|&(_, start)| start + f32::from(NAME_ONE_IN).ln()).collect_vec();
    Some(Lesson::new(&shortlist.features, &offsets, right, rng))
}
