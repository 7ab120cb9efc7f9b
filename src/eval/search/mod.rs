//! How well search answers queries whose answers are known, beside plain BM25.

mod baseline;
mod commits;
mod javadoc;
mod judgement;
mod names;

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use serde::Serialize;

use crate::derived::search as derived;
use crate::error::{Error, Result};
use crate::facts::fingerprint;
use crate::progress::Progress;
use crate::query::{Searcher, Snapshot, Window};
use crate::search::{Builder, FileDocument, Index, Query};
use baseline::Baseline;
use javadoc::Hidden;
pub use judgement::{Judged, Judgement, Lesson};

/// More than are ever ranked.
const LESSON_RESULTS: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// The first sentence of a method's Javadoc, in code that has no comments at all.
    BareMethods,
    /// The same, with the rest of each Javadoc in place. So are the next three.
    Methods,
    /// Any result from the type's file is right.
    Types,
    Fields,
    /// Two to four words of a method's or a type's sentence.
    Keywords,
    /// Some words of a first sentence that stays in the index. Without these, the ranker would learn to ignore it.
    Summaries,
    /// A method's name in several forms, or a type's name as separate words.
    Names,
    TypeNames,
    ConstantNames,
    /// That of an exception or a log call, with made-up values filled in.
    Messages,
    /// The title of a commit, for the methods that it changed.
    CommitMethods,
    CommitFiles,
    /// Queries from a file.
    Judged,
}

#[derive(Serialize)]
pub struct Score {
    pub task: Task,
    pub queries: usize,
    /// The share whose first result is right.
    pub first: f64,
    pub mrr: f64,
    pub recall_at_10: f64,
    pub ndcg: f64,
    pub ndcg_by_file: f64,
    pub bm25_mrr: f64,
    pub median_ms: f64,
}

pub type Learn<'l> = Option<&'l mut dyn FnMut(Lesson) -> Result<()>>;

/// Each task's queries.
type Tasks = Vec<(Task, Vec<Judgement>)>;

/// A searcher and its baseline, over the same documents.
struct Contest {
    searcher: Searcher,
    baseline: Baseline,
}

/// With up to `count` queries for each task that the index has any for. `learn` gets each query's lesson.
pub fn evaluate(
    snapshot: &Arc<Snapshot>,
    count: usize,
    mut learn: Learn,
    progress: &dyn Progress,
) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for hidden in [Some(Hidden::Comments), Some(Hidden::Summaries), None] {
        let mut files = documents(snapshot)?;
        let tasks = match hidden {
            Some(hidden) => javadoc::hide(&mut files, hidden),
            None => {
                let mut tasks = javadoc::excerpts(&files);
                tasks.extend(names::tasks(&files));
                tasks.extend(commits::tasks(snapshot, &files, count)?);
                tasks
            }
        };
        let contest = Contest::new(snapshot, &files)?;
        for (task, judgements) in tasks.into_iter().filter(|(_, judgements)| !judgements.is_empty()) {
            let sample = judgements.into_iter().k_smallest_by_key(count, |it| fingerprint(&it.query)).collect_vec();
            scores.push(contest.run(task, &sample, &mut learn, progress)?.0);
        }
    }
    if scores.is_empty() {
        return Err(Error::new("the index has nothing to ask about"));
    }
    Ok(scores)
}

pub fn judge(
    snapshot: &Arc<Snapshot>,
    judgements: &[Judgement],
    mut learn: Learn,
    progress: &dyn Progress,
) -> Result<(Score, Vec<Judged>)> {
    Contest::new(snapshot, &documents(snapshot)?)?.run(Task::Judged, judgements, &mut learn, progress)
}

fn documents(snapshot: &Snapshot) -> Result<Vec<FileDocument>> {
    snapshot.shards().into_iter().map(|shard| derived::documents(snapshot, shard)).flatten_ok().collect()
}

impl Contest {
    fn new(snapshot: &Arc<Snapshot>, files: &[FileDocument]) -> Result<Self> {
        let behaviours = derived::behaviours(snapshot)?;
        let index = || {
            let mut index = Index::default();
            if !files.is_empty() {
                let mut builder = Builder::new(behaviours);
                builder.add_group(0, files);
                index.push(builder.finish().into(), &[0]);
            }
            index
        };
        let (index, baseline) = rayon::join(index, || Baseline::new(files));
        Ok(Self { searcher: Searcher::with_index(snapshot.clone(), index)?, baseline })
    }

    fn run(
        &self,
        task: Task,
        all: &[Judgement],
        learn: &mut Learn,
        progress: &dyn Progress,
    ) -> Result<(Score, Vec<Judged>)> {
        progress.begin("searching", all.len());
        let limit = if learn.is_some() { LESSON_RESULTS } else { 10 };
        let mut judged = Vec::new();
        let mut times = Vec::new();
        for judgement in all {
            let started = Instant::now();
            let mut query = Query::parse(&judgement.query)?;
            let plain = query.text.clone();
            query.conditions.extend(judgement.condition());
            let hits =
                self.searcher.hits(&judgement.query, query, Window { offset: 0, limit }, learn.is_none(), None)?.hits;
            times.push(1000.0 * started.elapsed().as_secs_f64());
            judged.push(judgement.judge(&hits, &self.baseline.search(&plain, judgement.wants_files())));
            if let Some(learn) = learn {
                learn(judgement.lesson(task, &hits))?;
            }
            progress.advance(1);
        }
        times.sort_by(f64::total_cmp);
        let mean = |value: fn(&Judged) -> f64| judged.iter().map(value).sum::<f64>() / judged.len().max(1) as f64;
        let score = Score {
            task,
            queries: judged.len(),
            first: mean(|it| f64::from(it.reciprocal_rank == 1.0)),
            mrr: mean(|it| it.reciprocal_rank),
            recall_at_10: mean(|it| f64::from(it.reciprocal_rank > 0.0)),
            ndcg: mean(|it| it.ndcg),
            ndcg_by_file: mean(|it| it.ndcg_by_file),
            bm25_mrr: mean(|it| it.bm25_reciprocal_rank),
            median_ms: times.get(times.len() / 2).copied().unwrap_or_default(),
        };
        Ok((score, judged))
    }
}
