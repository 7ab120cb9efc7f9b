//! code2vec (Alon et al.): each path with its two leaves goes through a tanh layer, and attention sums them.
//!
//! The layer is linear in the leaves and the path, so each distinct one in a batch is multiplied once,
//! and a context only adds three rows. That is several times less work, for the same result.

mod paths;
mod train;

use itertools::Itertools;
use multiversion::multiversion;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::kernels::{sigmoid, softmax};
use super::matrix::{Matrix, add_scaled, dot};
use super::tensors::{TensorReader, TensorWriter};
use super::{Term, Vocabulary};
pub use paths::{Paths, read};

const CONSIDERED_NAMES: usize = 40;
/// The model is surer of itself than it should be in a project that it has not seen.
const TEMPERATURE: f32 = 2.0;

pub struct Code2Vec {
    pub words: Vocabulary,
    paths: Vocabulary,
    names: Vec<String>,
    weights: Weights,
}

#[derive(Clone)]
struct Weights {
    /// In these two, the last row stands for everything unknown.
    words: Matrix,
    paths: Matrix,
    /// The tanh layer's three parts: for the first leaf, the path and the second leaf.
    layer: [Matrix; 3],
    attention: Vec<f32>,
    names: Matrix,
}

/// Methods, in terms of the distinct leaves and paths that they have between them.
#[derive(Default)]
struct Batch {
    /// The rows of each leaf's words.
    leaves: Vec<Vec<u32>>,
    paths: Vec<u32>,
    /// For each method's contexts, indices into `leaves`, `paths` and `leaves`.
    methods: Vec<Vec<[u32; 3]>>,
}

/// What the backward pass needs from the forward one.
struct Forward {
    leaves: Matrix,
    paths: Matrix,
    /// For each method, its contexts after the layer, and the attention that each gets.
    attended: Vec<(Matrix, Vec<f32>)>,
    vectors: Matrix,
}

impl Code2Vec {
    pub fn dimensions(&self) -> usize {
        self.weights.attention.len()
    }

    pub fn embed(&self, method: &Paths) -> Vec<f32> {
        self.weights.forward(&self.batch(&[method], &mut || true)).vectors.data
    }

    /// A name for each method, as lower-case words joined by spaces: of the likeliest few, the one that can be
    /// expected to share most words with the true one.
    pub fn predict(&self, methods: &[&Paths]) -> Vec<&str> {
        let predict = |methods| {
            let vectors = self.weights.forward(&self.batch(methods, &mut || true)).vectors;
            let scores = vectors.view().times(self.weights.names.view().transposed());
            scores.rows().map(|row| self.safest_name(row)).collect_vec()
        };
        methods.chunks(128).flat_map(predict).collect()
    }

    fn safest_name(&self, scores: &[f32]) -> &str {
        let likely =
            (0..scores.len()).k_largest_by(CONSIDERED_NAMES, |&a, &b| scores[a].total_cmp(&scores[b])).collect_vec();
        let words = |name: usize| self.names[name].split(' ');
        let expected_f1 = |&guess: &usize| {
            let f1 = |truth: usize| {
                let shared = words(guess).filter(|word| words(truth).contains(word)).count();
                shared as f32 / (words(guess).count() + words(truth).count()) as f32
            };
            likely
                .iter()
                .map(|&truth| ((scores[truth] - scores[likely[0]]) / TEMPERATURE).exp() * f1(truth))
                .sum::<f32>()
        };
        likely.iter().map(expected_f1).position_max_by(f32::total_cmp).map_or("", |at| &self.names[likely[at]])
    }

    /// `keeps` is asked of each word and each context.
    fn batch(&self, methods: &[&Paths], keeps: &mut impl FnMut() -> bool) -> Batch {
        let mut batch = Batch::default();
        let mut leaves = FxHashMap::default();
        let mut paths = FxHashMap::default();
        for method in methods {
            let number_leaf = |words: &[Term]| {
                let mut rows = self.words.rows(words);
                rows.retain(|_| keeps());
                rows.resize(rows.len().max(1), self.words.size() as u32);
                *leaves.entry(rows).or_insert_with_key(|rows| {
                    batch.leaves.push(rows.clone());
                    batch.leaves.len() as u32 - 1
                })
            };
            let numbers: Vec<u32> = method.leaves.iter().map(|words| &**words).map(number_leaf).collect();
            let contexts = method.contexts.iter().filter(|_| keeps()).map(|context| {
                let row = self.paths.row(context.path.into()).unwrap_or(self.paths.size() as u32);
                let path = *paths.entry(row).or_insert_with(|| {
                    batch.paths.push(row);
                    batch.paths.len() as u32 - 1
                });
                [numbers[usize::from(context.ends[0])], path, numbers[usize::from(context.ends[1])]]
            });
            let contexts = contexts.collect();
            batch.methods.push(contexts);
        }
        batch
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        let Weights { words, paths, layer, attention, names } = &self.weights;
        let out = (out.integers("words", &self.words.terms).integers("paths", &self.paths.terms))
            .lines("names", &self.names)
            .matrix("word_vectors", words)
            .matrix("path_vectors", paths)
            .floats("attention", attention)
            .matrix("name_vectors", names);
        layer.iter().enumerate().fold(out, |out, (part, matrix)| out.matrix(format!("layer.{part}"), matrix))
    }

    pub fn load(tensors: &TensorReader, dimensions: usize) -> Result<Self, String> {
        let words = Vocabulary::new(tensors.integers("words")?);
        let paths = Vocabulary::new(tensors.integers("paths")?);
        let names = tensors.lines("names", tensors.matrix("name_vectors", None)?.row_count())?;
        let part = |part: usize| tensors.shaped(&format!("layer.{part}"), dimensions, 3 * dimensions);
        let weights = Weights {
            words: tensors.shaped("word_vectors", words.size() + 1, dimensions)?,
            paths: tensors.shaped("path_vectors", paths.size() + 1, dimensions)?,
            layer: [part(0)?, part(1)?, part(2)?],
            attention: tensors.floats("attention", 3 * dimensions)?,
            names: tensors.shaped("name_vectors", names.len(), 3 * dimensions)?,
        };
        Ok(Self { words, paths, names, weights })
    }
}

impl Weights {
    fn forward(&self, batch: &Batch) -> Forward {
        let mut leaves = Matrix::zeros(batch.leaves.len(), self.words.cols);
        for (leaf, words) in leaves.rows_mut().zip(&batch.leaves) {
            for &word in words {
                add_scaled(leaf, 1.0 / words.len() as f32, self.words.row(word as usize));
            }
        }
        let paths = Matrix::from_rows(self.paths.cols, batch.paths.iter().map(|&row| self.paths.row(row as usize)));
        let parts = [0, 1, 2].map(|part| [&leaves, &paths, &leaves][part].view().times(self.layer[part].view()));

        let mut vectors = Matrix::zeros(batch.methods.len(), self.attention.len());
        let attend = |(vector, contexts): (&mut [f32], &Vec<[u32; 3]>)| {
            let mut combined = Matrix::zeros(contexts.len(), vector.len());
            for (row, context) in combined.rows_mut().zip(contexts) {
                tanh_of_sum(row, [0, 1, 2].map(|part| parts[part].row(context[part] as usize)));
            }
            let mut attention: Vec<f32> = combined.rows().map(|row| dot(row, &self.attention)).collect();
            softmax(&mut attention);
            for (row, &share) in combined.rows().zip(&attention) {
                add_scaled(vector, share, row);
            }
            (combined, attention)
        };
        let attended = vectors.par_rows_mut().zip(&batch.methods).map(attend).collect();
        Forward { leaves, paths, attended, vectors }
    }
}

#[multiversion(targets = "simd")]
fn tanh_of_sum(out: &mut [f32], parts: [&[f32]; 3]) {
    for (out, first, second, third) in itertools::izip!(out, parts[0], parts[1], parts[2]) {
        *out = 2.0 * sigmoid(2.0 * (first + second + third)) - 1.0;
    }
}
