//! The paragraph-vector ranker (Weyssow et al.): the calls of the sequences nearest to the one being written.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::embed::matrix::Matrix;
use crate::embed::nearest::Nearest;
use crate::embed::{Embedder, Input, Term, words};
use crate::error::Result;
use crate::facts::{Key, Text};
use crate::pipeline::Words;

const NEIGHBOURS: usize = 100;
/// Sequences less alike than this suggest nothing.
const MIN_SIMILARITY: f32 = 0.1;

pub struct Sequences {
    embedder: Arc<Embedder>,
    words: Words,
    nearest: Nearest,
    /// For each distinct sequence: the hashes of its calls, and its file if only one has it.
    calls: Vec<(Vec<Term>, Option<Key>)>,
}

impl Sequences {
    /// Each sequence is a method's name and its calls, and comes with its file.
    pub fn new(embedder: Arc<Embedder>, words: Words, sequences: Vec<(Vec<Text>, Key)>) -> Result<Self> {
        let files = sequences.into_iter().filter(|(names, _)| names.len() > 1).into_group_map();
        let distinct = files.into_iter().sorted_unstable().collect_vec();
        let vectors: Vec<_> =
            distinct.par_iter().map(|(names, _)| embed(&embedder, words, names)).collect::<Result<_>>()?;
        let entry = |(names, files): (Vec<Text>, Vec<Key>)| {
            (names[1..].iter().map(|name| words::hash(name)).collect(), files.into_iter().all_equal_value().ok())
        };
        let nearest = Nearest::new(Matrix { cols: embedder.dimensions(), data: vectors.concat() });
        Ok(Self { nearest, calls: distinct.into_iter().map(entry).collect(), embedder, words })
    }

    /// A score for each candidate that a neighbour calls, and zero for the others. `file`'s own sequences do not count.
    pub fn score(&self, context: &[Text], candidates: &[&str], file: Key) -> Result<Vec<f32>> {
        let vector = embed(&self.embedder, self.words, context)?;
        let mut scores = vec![0.0; candidates.len()];
        let mut unlisted: FxHashMap<Term, usize> = candidates.iter().map(|name| words::hash(name)).zip(0..).collect();
        let neighbours =
            self.nearest.find(vector, NEIGHBOURS).into_iter().take_while(|(_, cosine)| *cosine >= MIN_SIMILARITY);
        let calls = neighbours
            .map(|(row, _)| &self.calls[row])
            .filter(|(_, own)| *own != Some(file))
            .flat_map(|(calls, _)| calls);
        for (rank, candidate) in calls.filter_map(|call| unlisted.remove(call)).enumerate() {
            scores[candidate] = 1.0 / (1 + rank) as f32;
        }
        Ok(scores)
    }
}

fn embed(embedder: &Embedder, words: Words, names: &[Text]) -> Result<Vec<f32>> {
    embedder.embed(&Input::Sentence(words::hashed_names(names, words)))
}
