//! A query with its right answers, and how a list of results is scored against them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::facts::MethodId;
use crate::search::{Condition, Hit, Kind, Record};

#[derive(Deserialize)]
pub struct Judgement {
    pub(super) query: String,
    relevant: Vec<Target>,
    #[serde(default)]
    secondary: Vec<Target>,
    /// The only kind of result that is asked for.
    #[serde(skip)]
    pub kind: Option<Kind>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub(super) enum Target {
    /// The end of a path.
    File(String),
    Named {
        path: String,
        name: String,
    },
    Lines {
        path: String,
        start_line: Option<i32>,
        end_line: Option<i32>,
    },
    #[serde(skip)]
    Id(MethodId),
}

#[derive(Serialize)]
pub struct Judged {
    pub query: String,
    /// Of the first relevant result among ten, or else zero.
    pub reciprocal_rank: f64,
    pub bm25_reciprocal_rank: f64,
    /// Each target counts once, at the first result that is in it.
    pub ndcg: f64,
    /// The same, if any result from a target's file is right whatever lines it names.
    pub ndcg_by_file: f64,
}

/// One query's candidates, to fit the ranker to.
#[derive(Serialize)]
pub struct Lesson {
    task: Task,
    query: String,
    /// What each candidate is called, as `path#name`.
    names: Vec<String>,
    right: Vec<bool>,
    bonuses: Vec<f32>,
    /// In thousandths.
    signals: Vec<Vec<i32>>,
}

/// Gathers the targets of equal queries.
#[derive(Default)]
pub(super) struct Judgements(BTreeMap<String, Vec<Target>>);

impl Judgements {
    pub fn add(&mut self, query: String, target: Target) {
        self.0.entry(query).or_default().push(target);
    }

    pub fn finish(self, kind: Option<Kind>) -> Vec<Judgement> {
        self.0.into_iter().map(|(query, relevant)| Judgement { query, relevant, secondary: Vec::new(), kind }).collect()
    }
}

impl Judgement {
    pub(super) fn condition(&self) -> Option<(Condition, bool)> {
        self.kind.map(|kind| (Condition::Kind(kind), true))
    }

    pub(super) fn wants_files(&self) -> bool {
        self.relevant.iter().all(|target| matches!(target, Target::File(_) | Target::Lines { .. }))
    }

    pub(super) fn judge(&self, hits: &[Hit], baseline: &[&Record]) -> Judged {
        let found = hits.iter().take(10).map(|hit| &hit.record).collect_vec();
        let reciprocal_rank = |records: &[&Record]| {
            let rank = records.iter().position(|record| self.relevant.iter().any(|it| it.covers(record, true)));
            rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f64)
        };
        let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
        let ideal: f64 = (0..10.min(self.relevant.len() + self.secondary.len())).map(gain).sum();
        let ndcg = |by_line| {
            let targets = self.relevant.iter().chain(&self.secondary);
            let ranks = targets.filter_map(|it| found.iter().position(|record| it.covers(record, by_line)));
            ranks.unique().map(gain).sum::<f64>().abs() / ideal.max(1.0)
        };
        Judged {
            query: self.query.clone(),
            reciprocal_rank: reciprocal_rank(&found),
            bm25_reciprocal_rank: reciprocal_rank(baseline),
            ndcg: ndcg(true),
            ndcg_by_file: ndcg(false),
        }
    }

    /// It leaves out what is neither right nor wrong: a secondary result, and a member of a file that is wanted whole.
    pub(super) fn lesson(&self, task: Task, hits: &[Hit]) -> Lesson {
        let query = self.query.clone();
        let mut lesson =
            Lesson { task, query, names: Vec::new(), right: Vec::new(), bonuses: Vec::new(), signals: Vec::new() };
        for Hit { record, signals, .. } in hits {
            let Some(signals) = signals else { continue };
            let is_right = self.relevant.iter().any(|it| it.covers(record, true));
            let is_part = record.type_name.contains('$') || record.is_method() || record.kind == "field";
            let is_neutral = if is_right {
                self.wants_files() && is_part
            } else {
                self.secondary.iter().any(|it| it.covers(record, true))
            };
            if !is_neutral {
                lesson.names.push(format!("{}#{}", record.path, record.name));
                lesson.right.push(is_right);
                lesson.bonuses.push(signals.bonus);
                lesson.signals.push(signals.values().map(|value| (1000.0 * value).round() as i32).into());
            }
        }
        lesson
    }
}

impl Target {
    fn covers(&self, record: &Record, by_line: bool) -> bool {
        let is_in =
            |path: &str| record.path.strip_suffix(path).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        match self {
            Self::Id(id) => record.id == *id,
            Self::Named { path, name } => is_in(path) && (!by_line || record.name == name),
            Self::Lines { path, start_line: Some(start), end_line: Some(end) } if by_line => {
                is_in(path) && record.start_line <= *end && *start <= record.end_line
            }
            Self::File(path) | Self::Lines { path, .. } => is_in(path),
        }
    }
}
