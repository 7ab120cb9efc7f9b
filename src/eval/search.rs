//! How well search finds a method or a type from the first sentence of its Javadoc, once that is hidden.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::facts::{MethodId, Text, fingerprint};
use crate::java::lexer::{Class, tokens};
use crate::progress::Progress;
use crate::query::{Searcher, Snapshot, Window};
use crate::search::{Builder, CANDIDATES, Hit, Hits, Index, Record, SIGNALS, TypeDocument, words};

const QUERY_WORDS: std::ops::RangeInclusive<usize> = 4..=30;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// In code that has no comments at all.
    BareMethods,
    /// With the rest of each Javadoc in place.
    Methods,
    /// Any method of the type is right.
    Types,
    /// Queries that someone wrote, with the files that answer them.
    Judged,
}

#[derive(Serialize)]
pub struct Score {
    pub task: Task,
    pub queries: usize,
    pub mrr: f64,
    pub recall_at_10: f64,
    pub median_ms: f64,
}

/// One query's candidates, to fit the signals' weights to.
#[derive(Serialize)]
pub struct Lesson {
    task: Task,
    is_action: bool,
    right: Vec<bool>,
    /// Equal for candidates in one file.
    files: Vec<u64>,
    signals: FxHashMap<&'static str, Vec<f32>>,
}

pub type Learn<'l> = Option<&'l mut dyn FnMut(Lesson) -> Result<()>>;

impl Lesson {
    fn new(task: Task, Hits { hits, is_action, .. }: &Hits, right: Vec<bool>) -> Self {
        let column = |at: usize| hits.iter().filter_map(|hit| hit.signals.values().nth(at)).collect();
        let signals = SIGNALS.iter().enumerate().map(|(at, (name, _))| (*name, column(at))).collect();
        let files = hits.iter().map(|hit| fingerprint(&hit.record.path) >> 32).collect();
        Self { task, is_action: *is_action, right, files, signals }
    }
}

/// `learn` gets each query's lesson.
pub fn evaluate(
    snapshot: &Arc<Snapshot>,
    count: usize,
    mut learn: Learn,
    progress: &dyn Progress,
) -> Result<Vec<Score>> {
    let mut scores = Vec::new();
    for task in [Task::BareMethods, Task::Methods, Task::Types] {
        progress.begin("searching", count);
        let (searcher, answers) = hide(snapshot, task)?;
        let mut ranks = Vec::new();
        let mut times = Vec::new();
        for (query, right) in answers.iter().k_smallest_by_key(count, |(query, _)| fingerprint(query)) {
            let started = Instant::now();
            let limit = if learn.is_some() { CANDIDATES } else { 10 };
            let found = searcher.hits(query, Window { offset: 0, limit }, None)?;
            times.push(1000.0 * started.elapsed().as_secs_f64());
            let right = found.hits.iter().map(|hit| right.contains(&hit.record.method_id)).collect_vec();
            ranks.push(right.iter().take(10).position(|&is_right| is_right));
            if let Some(learn) = &mut learn {
                learn(Lesson::new(task, &found, right))?;
            }
            progress.advance(1);
        }
        times.sort_by(f64::total_cmp);
        let mean =
            |value: fn(usize) -> f64| ranks.iter().flatten().map(|&rank| value(rank)).sum::<f64>() / ranks.len() as f64;
        scores.extend(times.get(times.len() / 2).map(|&median_ms| Score {
            task,
            queries: ranks.len(),
            mrr: mean(|rank| 1.0 / (rank + 1) as f64),
            recall_at_10: mean(|_| 1.0),
            median_ms,
        }));
    }
    if scores.is_empty() {
        Err(Error::new("nothing in the index has a Javadoc sentence to ask with"))
    } else {
        Ok(scores)
    }
}

/// A searcher that lacks the answers, and each query with the methods that are right for it.
fn hide(snapshot: &Arc<Snapshot>, task: Task) -> Result<(Searcher, FxHashMap<String, FxHashSet<MethodId>>)> {
    let mut builder = Builder::default();
    let mut answers = FxHashMap::<_, FxHashSet<_>>::default();
    let mut take_summary = |doc: &mut Option<Text>, right: Option<Vec<MethodId>>| {
        let Some(whole) = doc.take() else { return };
        let (summary, rest) = words::split_summary(&whole);
        if let Some(right) = right.filter(|_| QUERY_WORDS.contains(&words::prose(summary).count())) {
            answers.entry(words::prose(summary).join(" ")).or_default().extend(right);
        }
        *doc = (task != Task::BareMethods).then(|| rest.into());
    };
    let shards = snapshot.manifest.shards().map(|(_, shard)| shard).collect_vec();
    for (key, shard) in (0..).zip(&shards) {
        let mut types = crate::derived::search::documents(snapshot, shard)?;
        for TypeDocument { doc, methods, is_test, .. } in &mut types {
            take_summary(
                doc,
                (task == Task::Types && !*is_test).then(|| methods.iter().map(|it| it.record.method_id).collect()),
            );
            for Record { doc, source, method_id, .. } in methods.iter_mut().map(|it| &mut it.record) {
                take_summary(doc, (task != Task::Types && !*is_test).then(|| vec![*method_id]));
                // The Javadoc of a class inside a method is in that method's source too.
                let is_hidden = |text: &str| task == Task::BareMethods || text.starts_with("/**");
                let comments = tokens(source).filter(|it| it.class == Class::Comment && is_hidden(it.text));
                let ranges = comments.map(|it| it.start..it.end()).collect_vec();
                for range in ranges.into_iter().rev() {
                    source.replace_range(range, " ");
                }
            }
        }
        builder.add_group(key, types);
    }
    let mut index = Index::default();
    index.push(builder.finish().into(), &(0..shards.len() as u64).collect_vec());
    Ok((Searcher::with_index(snapshot.clone(), index)?, answers))
}

#[derive(Deserialize)]
pub struct Judgement {
    query: String,
    relevant: Vec<Target>,
    #[serde(default)]
    secondary: Vec<Target>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Target {
    File(String),
    Lines { path: String, start_line: Option<i32>, end_line: Option<i32> },
}

#[derive(Serialize)]
pub struct Judged {
    pub query: String,
    /// Each target counts once, at the first result that is in it.
    pub ndcg: f64,
    /// The same, if any method of a target's file is right whatever lines it names.
    pub ndcg_by_file: f64,
}

/// NDCG@10 of each query.
pub fn judge(searcher: &Searcher, judgements: Vec<Judgement>, mut learn: Learn) -> Result<Vec<Judged>> {
    let score = |Judgement { query, relevant, secondary }| {
        let found = searcher.hits(&query, Window { offset: 0, limit: CANDIDATES }, None)?;
        if let Some(learn) = &mut learn {
            let right = found.hits.iter().map(|hit| relevant.iter().any(|it| it.covers(hit, false))).collect();
            learn(Lesson::new(Task::Judged, &found, right))?;
        }
        let hits = &found.hits[..found.hits.len().min(10)];
        let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
        let ideal: f64 = (0..10.min(relevant.len() + secondary.len())).map(gain).sum();
        let [ndcg, ndcg_by_file] = [true, false].map(|by_line| {
            let ranks =
                relevant.iter().chain(&secondary).filter_map(|it| hits.iter().position(|hit| it.covers(hit, by_line)));
            ranks.unique().map(gain).sum::<f64>().abs() / ideal.max(1.0)
        });
        Ok(Judged { query, ndcg, ndcg_by_file })
    };
    judgements.into_iter().map(score).collect()
}

impl Target {
    fn covers(&self, Hit { record, .. }: &Hit, by_line: bool) -> bool {
        let (path, lines) = match self {
            Self::File(path) => (path, None),
            Self::Lines { path, start_line, end_line } => (path, start_line.zip(*end_line).filter(|_| by_line)),
        };
        format!("/{}", record.path).ends_with(&format!("/{path}"))
            && lines.is_none_or(|(start, end)| record.start_line <= end && start <= record.end_line)
    }
}
