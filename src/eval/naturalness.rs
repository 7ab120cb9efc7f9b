//! The completion paper's study of how predictable call sequences are: their cross-entropy under n-gram models.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::complete::ngram::{Model, Smoothing, cut_off};
use crate::embed::{Term, words};
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::pipeline::Words;
use crate::query::Snapshot;
use crate::tables::MethodRow;

pub const ORDERS: std::ops::RangeInclusive<usize> = 2..=10;
/// Without a corpus, one file in this many is held out.
const HELD_OUT_ONE_IN: u64 = 10;
/// Stands for every word under the cut-off.
const UNKNOWN: Term = 0;

#[derive(Debug, Serialize)]
pub struct Curve {
    pub project: Text,
    pub words: Words,
    /// The share of the project's words that the model knows, and of its distinct ones.
    pub coverage: f64,
    pub vocabulary_coverage: f64,
    /// In bits for each word, for the orders from 2 to 10. An unknown word gets only the share of a uniform model.
    pub with_unknown: Vec<f64>,
    pub without_unknown: Vec<f64>,
}

/// Trains on `corpus`, or without one, on nine in ten of the index's own files.
pub fn evaluate(snapshot: &Snapshot, corpus: Option<&Snapshot>, smoothing: Smoothing) -> Result<Vec<Curve>> {
    let read = |snapshot: &Snapshot| {
        snapshot.scan(&["repo", "path", "name", "call_sequence"], |row: MethodRow| {
            (!row.call_sequence.is_empty()).then_some(row)
        })
    };
    let (test, training): (Vec<_>, Vec<_>) = match corpus {
        Some(corpus) => (read(snapshot)?, read(corpus)?),
        None => read(snapshot)?
            .into_iter()
            .partition(|row| crate::facts::fingerprint(&row.path).is_multiple_of(HELD_OUT_ONE_IN)),
    };
    if test.is_empty() || training.is_empty() {
        return Err(Error::new("there are too few files with calls to train on some and test on others")
            .hint("give an index of other projects with --corpus"));
    }
    let study = |words: Words| {
        let sentence = |row: &MethodRow| words::hashed_names([&row.name].into_iter().chain(&row.call_sequence), words);
        let sentences = training.iter().map(sentence).collect_vec();
        let counts = sentences.iter().flatten().copied().counts();
        let least = cut_off(sentences.iter().map(Vec::len).sum());
        let known: FxHashSet<Term> =
            counts.iter().filter(|(_, count)| **count >= least).map(|(word, _)| *word).collect();
        let reduce =
            |sentence: &[Term]| sentence.iter().map(|word| known.get(word).copied().unwrap_or(UNKNOWN)).collect_vec();
        let mut model = Model::new(*ORDERS.end());
        for sentence in &sentences {
            model.add_sequence(&reduce(sentence), 1);
        }

        let curve = |rows: &[MethodRow]| {
            let sentences = rows.iter().map(sentence).collect_vec();
            let predicted = sentences.iter().flat_map(|it| it.iter().skip(1));
            let all = predicted.clone().count() as f64;
            let distinct = predicted.clone().unique().count() as f64;
            let covered = predicted.filter(|word| known.contains(word));
            let (covered, distinct_covered) = (covered.clone().count() as f64, covered.unique().count() as f64);
            let floor = 1.0 / (known.len() as f64 + distinct - distinct_covered);
            let entropies = ORDERS.map(|order| {
                let mut bits = [0.0; 2];
                for (sentence, reduced) in sentences.iter().map(|it| (it, reduce(it))) {
                    for (at, &word) in sentence.iter().enumerate().skip(1) {
                        bits[usize::from(known.contains(&word))] -=
                            model.probability(&reduced[..at], word, order, smoothing, floor).log2();
                    }
                }
                ((bits[0] + bits[1]) / all.max(1.0), bits[1] / covered.max(1.0))
            });
            let (with_unknown, without_unknown) = entropies.unzip();
            let coverage = covered / all.max(1.0);
            let vocabulary_coverage = distinct_covered / distinct.max(1.0);
            Curve { project: rows[0].repo.clone(), words, coverage, vocabulary_coverage, with_unknown, without_unknown }
        };
        test.par_chunk_by(|a, b| a.repo == b.repo).map(curve).collect::<Vec<_>>()
    };
    Ok([Words::Names, Words::Subtokens].into_par_iter().flat_map(study).collect())
}
