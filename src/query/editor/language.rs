//! The completion paper's rankers, over the call sequences of a snapshot. Each model is made when first asked for.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::complete::buffer::Focus;
use crate::complete::ngram::{self, Model, ORDER, Smoothing};
use crate::complete::paragraph::Sequences;
use crate::embed::{Term, words};
use crate::error::{Error, Result};
use crate::facts::{Key, Text};
use crate::pipeline::{EmbeddingSettings, ParagraphSettings, Sequence};
use crate::tables::read::Snapshot;
use crate::tables::{MethodRow, NgramRow};

/// The weight of the current file against the corpus.
const CACHE_WEIGHT: f64 = 0.5;
/// Stands for every name under the cut-off.
const UNKNOWN: Term = 0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ranker {
    #[default]
    Learned,
    /// Alphabetical.
    Static,
    Paragraph,
    Ngram,
    NgramKn,
    NgramCache,
}

pub struct LanguageModels {
    corpus: Option<Arc<Snapshot>>,
    /// Whether the buffers are of the corpus's own files, and so replace them.
    is_own_project: bool,
    ngrams: OnceLock<Result<(Mutex<Model>, FxHashSet<Term>)>>,
    paragraphs: OnceLock<Result<Sequences>>,
}

/// Each method's name followed by its calls, with its file.
pub fn sequences(snapshot: &Snapshot) -> Result<Vec<(Vec<Text>, Key)>> {
    snapshot.scan(&["repo", "path", "name", "call_sequence"], |row: MethodRow| {
        Some((sequence_of(&row), Key::file(&row.repo, &row.path)))
    })
}

/// The embedding that the paragraph ranker uses.
pub fn call_embedding(snapshot: &Snapshot) -> Option<&str> {
    let mut embeddings = snapshot.manifest.models.embeddings.iter();
    embeddings
        .find(|(_, it)| it.kind() == "paragraph" && it.settings["sequence"] == "calls")
        .map(|(name, _)| name.as_str())
}

fn sequence_of(row: &MethodRow) -> Vec<Text> {
    [std::slice::from_ref(&row.name), &row.call_sequence].concat()
}

impl LanguageModels {
    pub fn new(corpus: Option<Arc<Snapshot>>, is_own_project: bool) -> Self {
        Self { corpus, is_own_project, ngrams: OnceLock::new(), paragraphs: OnceLock::new() }
    }

    pub fn can_serve(&self, ranker: Ranker) -> bool {
        match ranker {
            Ranker::Paragraph => self.corpus.as_ref().is_some_and(|corpus| call_embedding(corpus).is_some()),
            Ranker::Ngram | Ranker::NgramKn => self.corpus.is_some(),
            Ranker::Learned | Ranker::Static | Ranker::NgramCache => true,
        }
    }

    /// Makes the ranker's model now, so that no request waits for it.
    pub fn prepare(&self, ranker: Ranker) -> Result<()> {
        match ranker {
            Ranker::Paragraph => self.paragraphs().map(drop),
            Ranker::Ngram | Ranker::NgramKn | Ranker::NgramCache => self.ngrams().map(drop),
            Ranker::Learned | Ranker::Static => Ok(()),
        }
    }

    /// Candidates that tie are put in alphabetical order.
    pub(crate) fn score(&self, ranker: Ranker, focus: &Focus, candidates: &[&str]) -> Result<Vec<f32>> {
        match ranker {
            Ranker::Static | Ranker::Learned => Ok(vec![0.0; candidates.len()]),
            Ranker::Paragraph => {
                self.paragraphs()?.score(&focus.situation.member.sequence(), candidates, focus.unit.file.key())
            }
            Ranker::Ngram | Ranker::NgramKn | Ranker::NgramCache => self.ngram_scores(ranker, focus, candidates),
        }
    }

    fn paragraphs(&self) -> Result<&Sequences> {
        let make = || {
            let found = self.corpus.as_ref().and_then(|corpus| Some((corpus, call_embedding(corpus)?)));
            let (corpus, name) = found.ok_or_else(|| {
                Error::not_found("the paragraph ranker needs paragraph vectors of call sequences, and this index has none")
                    .hint("add an embedding with `kind = \"paragraph\"` and `sequence = \"calls\"`, as in the `papers` pipeline")
            })?;
            let embedder = corpus.store.embedding(name, &corpus.manifest.models.embeddings[name])?.model;
            match embedder.settings {
                EmbeddingSettings::Paragraph(ParagraphSettings { sequence: Sequence::Calls, words, .. }) => {
                    Sequences::new(embedder, words, sequences(corpus)?)
                }
                _ => Err(Error::new(format!("the embedding `{name}` is not what the index says it is"))),
            }
        };
        self.paragraphs.get_or_init(make).as_ref().map_err(Error::clone)
    }

    /// The counts, and the names that reach the cut-off.
    fn ngrams(&self) -> Result<&(Mutex<Model>, FxHashSet<Term>)> {
        let make = || {
            let rows = self.corpus.iter().flat_map(|corpus| corpus.store.scan(corpus.manifest.runs::<NgramRow>()));
            let rows: Vec<NgramRow> = rows.try_collect()?;
            let (totals, rows): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.context.is_empty());
            let least = ngram::cut_off(totals.iter().map(|row| row.count as usize).sum()) as i64;
            let known = totals.iter().filter(|row| row.count >= least).map(|row| words::hash(&row.callee)).collect();
            let mut model = Model::new(ORDER);
            for row in rows {
                let context = row.context.split(' ').map(|name| term(&known, name)).collect_vec();
                model.add(&context, term(&known, &row.callee), row.count as i32);
            }
            Ok((Mutex::new(model), known))
        };
        self.ngrams.get_or_init(make).as_ref().map_err(Error::clone)
    }

    fn ngram_scores(&self, ranker: Ranker, focus: &Focus, candidates: &[&str]) -> Result<Vec<f32>> {
        let (model, known) = self.ngrams()?;
        let file = &focus.unit.file;
        let context = focus.situation.member.sequence();
        let others = focus.others.iter().map(|it| it.sequence()).collect_vec();
        let mut changes = Vec::new();
        if let Some(corpus) = self.corpus.as_ref().filter(|_| self.is_own_project) {
            let indexed =
                corpus.rows::<MethodRow>(corpus.manifest.shard_of(file), &["path", "name", "call_sequence"])?;
            changes.extend(indexed.iter().filter(|row| row.path == file.path).map(|row| (sequence_of(row), -1)));
            changes.extend(others.iter().map(|sequence| (sequence.clone(), 1)));
        }
        let terms = |names: &[Text]| names.iter().map(|name| term(known, name)).collect_vec();
        let exact = |names: &[Text]| names.iter().map(|name| words::hash(name)).collect_vec();
        let mut cache = Model::new(ORDER);
        if ranker == Ranker::NgramCache {
            for sequence in others.iter().chain([&context]) {
                cache.add_sequence(&exact(sequence), 1);
            }
        }

        let smoothing = if ranker == Ranker::NgramKn { Smoothing::KneserNey } else { Smoothing::JelinekMercer };
        let cache_weight = if cache.is_empty() { 0.0 } else { CACHE_WEIGHT };
        let contexts = [terms(&context), exact(&context)];
        let mut model = model.lock();
        for (sequence, count) in &changes {
            model.add_sequence(&terms(sequence), *count);
        }
        let score = |name: &&str| {
            let word = words::hash(name);
            let overall =
                if known.contains(&word) { model.probability(&contexts[0], word, ORDER, smoothing, 0.0) } else { 0.0 };
            ((1.0 - cache_weight) * overall
                + cache_weight * cache.probability(&contexts[1], word, ORDER, smoothing, 0.0)) as f32
        };
        let scores = candidates.iter().map(score).collect();
        for (sequence, count) in changes.iter().rev() {
            model.add_sequence(&terms(sequence), -count);
        }
        Ok(scores)
    }
}

fn term(known: &FxHashSet<Term>, name: &str) -> Term {
    Some(words::hash(name)).filter(|term| known.contains(term)).unwrap_or(UNKNOWN)
}
