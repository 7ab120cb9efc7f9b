//! Recall@k, MRR and latency of each ranker, with the project unseen, indexed, or replayed commit by commit.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::sampling::{self, COLUMNS, Exercise};
use super::scratch::ScratchIndex;
use crate::complete::model::RankerModel;
use crate::error::{Error, Result};
use crate::facts::{FilePath, Text};
use crate::progress::Progress;
use crate::query::{Choice, Completer, Kinds, LanguageModels, Ranker, SiteIndex, Snapshot, Workspace};
use crate::tables::{CallRow, MethodRow};

const LIST: usize = 10;
/// A replayed commit gives at most this share of the sites, so that no large one decides the result.
const COMMIT_SHARE: usize = 25;
const MAX_COMMITS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Only the current file's calls are counted, and those of a corpus of other projects.
    Unseen,
    Indexed,
    /// The sites are those that a commit added, and only code committed before it is counted.
    Replay,
}

pub struct Experiment {
    pub modes: Vec<Mode>,
    pub rankers: Vec<Ranker>,
    pub sites: usize,
    pub seed: u64,
    /// An index of other projects, for the paper's rankers to count when the project is unseen.
    pub corpus: Option<Arc<Snapshot>>,
    pub model: Arc<RankerModel>,
}

#[derive(Debug, Serialize)]
pub struct Score {
    pub mode: Mode,
    pub ranker: Ranker,
    pub sites: usize,
    pub mrr: f64,
    /// At 1, 2 and so on up to 10.
    pub recall: Vec<f64>,
    pub median_ms: f64,
    pub p99_ms: f64,
}

#[derive(Debug, Default, Serialize)]
pub struct Evaluation {
    pub scores: Vec<Score>,
    pub notes: Vec<String>,
}

/// For each ranker and each site, the answer's rank if it was listed, and the milliseconds that the list took.
type Attempts = Vec<Vec<(Option<usize>, f64)>>;

pub fn evaluate(snapshot: Arc<Snapshot>, experiment: &Experiment, progress: &dyn Progress) -> Result<Evaluation> {
    let workspace = Arc::new(Workspace::new(snapshot.clone(), None)?);
    let mut found = Evaluation::default();
    let trained_on =
        snapshot.manifest.sources.iter().filter(|it| experiment.model.projects.iter().any(|name| *name == it.name));
    found.notes.extend(
        trained_on
            .map(|it| format!("the learned ranker was trained on {}, so its score here is not a fair one", it.name)),
    );
    let exercises = sampling::sample(&workspace, experiment.sites, usize::MAX, experiment.seed)?;
    for &mode in &experiment.modes {
        let mut attempts = vec![Vec::new(); experiment.rankers.len()];
        progress.begin(&format!("completing, {mode:?}").to_lowercase(), experiment.sites);
        if mode == Mode::Replay {
            match replay(&snapshot, experiment, &mut attempts, progress) {
                Err(error) if experiment.modes.len() > 1 => {
                    found.notes.push(format!("no commits were replayed: {}", error.cause));
                }
                other => other?,
            }
        } else {
            let sites = if mode == Mode::Indexed { SiteIndex::new(&snapshot, None)? } else { SiteIndex::default() };
            let mut completer = Completer::new(workspace.clone(), sites.into(), experiment.model.clone());
            if mode == Mode::Unseen {
                completer.language = LanguageModels::new(experiment.corpus.clone(), false).into();
            }
            for exercise in &exercises {
                attempt(
                    &mut completer,
                    exercise,
                    workspace.indexed_text(&exercise.file)?.as_deref(),
                    experiment,
                    &mut attempts,
                )?;
                progress.advance(exercise.calls.len());
            }
        }
        found.scores.extend(
            experiment.rankers.iter().zip(attempts).filter_map(|(&ranker, attempts)| score(mode, ranker, attempts)),
        );
    }
    let absent = |mode: &Mode| {
        experiment.rankers.iter().any(|&ranker| !found.scores.iter().any(|it| (it.mode, it.ranker) == (*mode, ranker)))
    };
    if experiment.modes.iter().any(absent) {
        found.notes.push(
            "rankers without data are left out: n-grams need --corpus when the project is unseen, and `paragraph` an \
             embedding of call sequences"
                .into(),
        );
    }
    Ok(found)
}

/// One request at a time, so that each is timed alone.
fn attempt(
    completer: &mut Completer,
    exercise: &Exercise,
    text: Option<&str>,
    experiment: &Experiment,
    attempts: &mut Attempts,
) -> Result<()> {
    text.inspect(|text| completer.prepare(&exercise.file, text));
    for (&ranker, attempts) in experiment.rankers.iter().zip(attempts) {
        if !completer.language.can_serve(ranker) {
            continue;
        }
        completer.language.prepare(ranker)?;
        attempts.extend(exercise.for_each_site(text, |buffer, answer| {
            let started = Instant::now();
            let suggestions = buffer
                .map(|buffer| completer.complete(buffer, Choice { ranker, kinds: Kinds::Calls, limit: LIST }))
                .transpose()?
                .unwrap_or_default();
            Ok((suggestions.iter().position(|it| it.name == answer), 1e3 * started.elapsed().as_secs_f64()))
        })?);
    }
    Ok(())
}

fn score(mode: Mode, ranker: Ranker, attempts: Vec<(Option<usize>, f64)>) -> Option<Score> {
    let sites = attempts.len();
    let ranks = attempts.iter().filter_map(|it| it.0);
    let times = attempts.iter().map(|it| it.1).sorted_by(f64::total_cmp).collect_vec();
    Some(Score {
        mode,
        ranker,
        sites,
        mrr: ranks.clone().map(|rank| 1.0 / (rank + 1) as f64).sum::<f64>() / sites as f64,
        recall: (1..=LIST).map(|k| ranks.clone().filter(|&rank| rank < k).count() as f64 / sites as f64).collect(),
        median_ms: *times.get(sites / 2)?,
        p99_ms: times[sites * 99 / 100],
    })
}

/// Goes back through the history. Declarations come from each commit, as they would from the working
/// copy, and counts from its parent.
fn replay(
    snapshot: &Snapshot,
    experiment: &Experiment,
    attempts: &mut Attempts,
    progress: &dyn Progress,
) -> Result<()> {
    let source =
        snapshot.manifest.sources.iter().exactly_one().map_err(|_| Error::usage("the index must have one source"))?;
    let head = source.version.commit.as_ref().ok_or_else(|| Error::usage(format!("{} has no history", source.name)))?;
    let located = snapshot.locate(source, false)?;
    let reader = located.reader()?;
    let mut scratch = ScratchIndex::like(snapshot, located.root.join(located.subfolder()))?;
    let mut done = 0;
    let mut newer = None::<Arc<Workspace>>;
    let mut sites = None::<Arc<SiteIndex>>;
    for commit in reader.first_parents(head).take(MAX_COMMITS) {
        let commit = commit?;
        if done >= experiment.sites {
            break;
        }
        let Some(parent) = commit.parents.first().cloned() else { break };
        let changed = reader
            .file_pairs(Some(&parent), &commit.id)?
            .into_iter()
            .filter(|(path, [_, new])| crate::git::is_java(path) && new.is_some());
        let changed = changed.map(|(path, _)| path).collect_vec();
        if changed.is_empty() {
            continue;
        }
        // The commits that were skipped changed no code that could be completed, but may have deleted some.
        let after = Arc::new(Workspace::new(scratch.at(Some(&commit.id))?, newer.as_deref())?);
        let before = Arc::new(Workspace::new(scratch.at(Some(&parent))?, Some(&after))?);
        let counted = Arc::new(SiteIndex::new(&before.snapshot, sites.as_deref())?);
        let mut completer = Completer::new(after.clone(), counted.clone(), experiment.model.clone());
        completer.language = LanguageModels::new(Some(before.snapshot.clone()), true).into();
        let repo = &after.snapshot.manifest.sources[0].name;
        let added = changed
            .iter()
            .map(|path| added_calls(&before, &after, &FilePath::new(repo, path)))
            .flatten_ok()
            .try_collect()?;
        for exercise in sampling::draw(
            added,
            experiment.sites.div_ceil(COMMIT_SHARE).min(experiment.sites - done),
            usize::MAX,
            experiment.seed,
        ) {
            let text = after.indexed_text(&exercise.file)?;
            for call in exercise.calls {
                let text = text
                    .as_deref()
                    .map(|text| as_it_was_written(&before, &after, &exercise.file, text, call.line))
                    .transpose()?;
                attempt(
                    &mut completer,
                    &Exercise { file: exercise.file.clone(), calls: vec![call] },
                    text.as_deref(),
                    experiment,
                    attempts,
                )?;
                progress.advance(1);
                done += 1;
            }
        }
        newer = Some(before);
        sites = Some(counted);
    }
    Ok(())
}

/// The calls on lines that the file did not have before, in any place or indentation.
fn added_calls(before: &Workspace, after: &Workspace, file: &FilePath) -> Result<Vec<CallRow>> {
    let old = before.indexed_text(file)?.unwrap_or_default();
    let new = after.indexed_text(file)?.unwrap_or_default();
    let old: FxHashSet<&str> = old.lines().map(str::trim).collect();
    let new: Vec<&str> = new.lines().map(str::trim).collect();
    let is_new = |call: &&CallRow| new.get(call.line as usize - 1).is_some_and(|line| !old.contains(line));
    let calls = after.snapshot.rows::<CallRow>(after.snapshot.manifest.shard_of(file), COLUMNS)?;
    Ok(calls.iter().filter(|call| call.path == file.path && call.names_method()).filter(is_new).cloned().collect())
}

/// Empties the methods below a line that the commit added or changed, since they may not have been written yet.
fn as_it_was_written(before: &Workspace, after: &Workspace, file: &FilePath, text: &str, line: i32) -> Result<String> {
    let methods = |it: &Workspace| {
        it.snapshot
            .rows::<MethodRow>(it.snapshot.manifest.shard_of(file), &["path", "start_line", "body_hash", "source"])
    };
    let old: FxHashSet<i64> =
        methods(before)?.iter().filter(|row| row.path == file.path).map(|row| row.body_hash).collect();
    let split = crate::complete::buffer::line_start(text, line as usize).unwrap_or(text.len());
    let mut below = text[split..].to_owned();
    for row in methods(after)?
        .iter()
        .filter(|row| row.path == file.path && row.start_line > line && !old.contains(&row.body_hash))
    {
        let source: &Text = &row.source;
        let mut depth = 0;
        let mut tokens = crate::java::lexer::tokens(source);
        let body = tokens.find(|token| {
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            depth == 0 && token.text == "{"
        });
        if let Some(body) = body.filter(|_| source.ends_with('}')) {
            below = below.replacen(source.as_str(), &format!("{}}}", &source[..body.end()]), 1);
        }
    }
    Ok(text[..split].to_owned() + &below)
}
