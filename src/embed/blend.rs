//! `blend`, the default embedding. It needs no labels, and joins four blocks:
//!
//! - *topic*: the TF-IDF mean of its terms' vectors, which come from an SVD of their PPMI;
//! - *name*: a random projection of the words of its name and their runs of letters, which therefore need no vocabulary;
//! - *syntax*: an SVD of how often each kind of node has each kind of child;
//! - *structure*: the logarithms of a few counts.
//!
//! Each block is centred, and scaled so that its root-mean-square length is its weight.

use rayon::prelude::*;

use super::features::{Features, STRUCTURE_COUNTS};
use super::matrix::{Matrix, add_scaled, dot, normalise};
use super::tensors::{TensorReader, TensorWriter};
use super::{Term, Vocabulary, svd};
use crate::pipeline::BlendSettings;

const BLOCK_WEIGHTS: [f32; 4] = [1.0, 0.8, 0.4, 0.3];
/// A term or shape must occur in this many methods to be learned, or in fewer if the sample is tiny.
const MIN_METHODS: usize = 8;
/// Of a word's runs of letters, against the word itself.
const GRAM_WEIGHT: f32 = 0.7;
const MAX_TERMS: usize = 8192;
/// Terms are described by how they co-occur with this many of the commonest.
const CONTEXT_TERMS: usize = 2048;
const MAX_SHAPES: usize = 384;

pub struct Blend {
    pub terms: Vocabulary,
    /// Unit vectors, each multiplied by its term's inverse document frequency.
    term_vectors: Matrix,
    name_dimensions: usize,
    shapes: Vocabulary,
    shape_vectors: Matrix,
    mean: Vec<f32>,
    scale: Vec<f32>,
}

impl Blend {
    pub fn dimensions(&self) -> usize {
        self.block_sizes().iter().sum()
    }

    /// The dimensions of the structure block.
    pub fn structure(&self) -> std::ops::Range<usize> {
        self.dimensions() - STRUCTURE_COUNTS..self.dimensions()
    }

    pub fn embed(&self, features: &Features) -> Vec<f32> {
        let mut vector = vec![0.0; self.dimensions()];
        self.raw_blocks(features, &mut vector);
        for ((value, mean), scale) in vector.iter_mut().zip(&self.mean).zip(&self.scale) {
            *value = (*value - mean) * scale;
        }
        vector
    }

    /// A query has no syntax or structure, so those blocks are zero.
    pub fn embed_query(&self, features: &Features) -> Vec<f32> {
        let mut vector = self.embed(features);
        vector[self.term_vectors.cols + self.name_dimensions..].fill(0.0);
        vector
    }

    fn block_sizes(&self) -> [usize; 4] {
        [self.term_vectors.cols, self.name_dimensions, self.shape_vectors.cols, STRUCTURE_COUNTS]
    }

    fn raw_blocks(&self, features: &Features, mut out: &mut [f32]) {
        let [topic, name, syntax, structure] =
            self.block_sizes().map(|size| out.split_off_mut(..size).expect("sized to fit"));
        for (row, count) in self.terms.known(&features.terms) {
            add_scaled(topic, damped(count), self.term_vectors.row(row));
        }
        let grams = features.name_grams.iter().map(|&(gram, weight)| (gram, GRAM_WEIGHT * weight));
        for (mut rng, weight) in features.name_terms.iter().map(|&term| (term, 1.0)).chain(grams) {
            for chunk in name.chunks_mut(64) {
                rng = xxhash_rust::xxh3::xxh3_64(&rng.to_le_bytes());
                for (bit, value) in chunk.iter_mut().enumerate() {
                    *value += weight * ((rng >> bit & 1) as f32 - 0.5);
                }
            }
        }
        for (row, count) in self.shapes.known(&features.shapes) {
            add_scaled(syntax, damped(count), self.shape_vectors.row(row));
        }
        [topic, name, syntax].into_iter().for_each(normalise);
        for (value, count) in structure.iter_mut().zip(features.structure) {
            *value = (count as f32).ln_1p();
        }
    }

    pub fn train(sample: &[&Features], settings: &BlendSettings, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (terms, frequencies) = commonest(sample.iter().map(|method| &method.terms[..]), MAX_TERMS);
        let mut term_vectors = term_vectors(sample, &terms, settings.topic_dimensions.0, &mut rng);
        for (vector, methods) in term_vectors.rows_mut().zip(frequencies) {
            let idf = (sample.len() as f32 / methods as f32).ln_1p();
            for value in vector.iter_mut() {
                *value *= idf;
            }
        }
        let (shapes, _) = commonest(sample.iter().map(|method| &method.shapes[..]), MAX_SHAPES);
        let shape_vectors = shape_vectors(sample, &shapes, settings.syntax_dimensions.0, &mut rng);
        let name_dimensions = settings.name_dimensions.0;
        let mut blend =
            Self { terms, term_vectors, name_dimensions, shapes, shape_vectors, mean: Vec::new(), scale: Vec::new() };
        blend.standardise(sample);
        blend
    }

    fn standardise(&mut self, sample: &[&Features]) {
        let mut raw = Matrix::zeros(sample.len(), self.dimensions());
        raw.par_rows_mut().zip(sample).for_each(|(row, features)| self.raw_blocks(features, row));
        let share = 1.0 / sample.len() as f32;
        self.mean = raw.mean();
        for row in raw.rows_mut() {
            add_scaled(row, -1.0, &self.mean);
        }
        for (size, weight) in self.block_sizes().into_iter().zip(BLOCK_WEIGHTS) {
            let block = self.scale.len()..self.scale.len() + size;
            let power: f32 = raw.rows().map(|row| dot(&row[block.clone()], &row[block.clone()]) * share).sum();
            self.scale.resize(block.end, weight / power.sqrt().max(1e-2));
        }
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        out.integers("terms", &self.terms.terms)
            .matrix("term_vectors", &self.term_vectors)
            .integers("shapes", &self.shapes.terms)
            .matrix("shape_vectors", &self.shape_vectors)
            .floats("mean", &self.mean)
            .floats("scale", &self.scale)
    }

    pub fn load(tensors: &TensorReader, settings: &BlendSettings) -> Result<Self, String> {
        let terms = Vocabulary::new(tensors.integers("terms")?);
        let shapes = Vocabulary::new(tensors.integers("shapes")?);
        let term_vectors = tensors.matrix("term_vectors", Some(terms.size()))?;
        let shape_vectors = tensors.matrix("shape_vectors", Some(shapes.size()))?;
        let name_dimensions = settings.name_dimensions.0;
        let size = term_vectors.cols + name_dimensions + shape_vectors.cols + STRUCTURE_COUNTS;
        let mean = tensors.floats("mean", size)?;
        let scale = tensors.floats("scale", size)?;
        Ok(Self { terms, term_vectors, name_dimensions, shapes, shape_vectors, mean, scale })
    }
}

fn damped(count: u32) -> f32 {
    if count == 1 { 1.0 } else { 1.0 + (count as f32).ln() }
}

fn term_vectors(sample: &[&Features], terms: &Vocabulary, dimensions: usize, rng: &mut fastrand::Rng) -> Matrix {
    let ppmi = ppmi(cooccurrences(sample, terms));
    let (directions, values) = svd::leading_directions(&ppmi, dimensions, rng);
    let mut vectors = ppmi.view().times(directions.view().transposed());
    for vector in vectors.rows_mut() {
        // Projection gives U·Σ; U·√Σ keeps the first few directions from drowning the rest.
        for (value, sigma) in vector.iter_mut().zip(&values) {
            *value /= sigma.sqrt().max(1e-3);
        }
        normalise(vector);
    }
    vectors
}

/// How often each term shares a method with each context term. Long methods count for less.
fn cooccurrences(sample: &[&Features], terms: &Vocabulary) -> Matrix {
    let mut counts = Matrix::zeros(terms.size(), terms.size().clamp(1, CONTEXT_TERMS));
    let mut methods_with = vec![Vec::new(); terms.size()];
    let mut contexts = Vec::new();
    for (index, method) in sample.iter().enumerate() {
        let rows: Vec<usize> = terms.known(&method.terms).map(|(row, _)| row).collect();
        for &row in &rows {
            methods_with[row].push(index as u32);
        }
        let columns: Vec<u16> = rows.iter().filter(|&&row| row < counts.cols).map(|&row| row as u16).collect();
        contexts.push((1.0 / (rows.len() as f32).sqrt(), columns));
    }
    counts.par_rows_mut().zip(&methods_with).for_each(|(row, methods)| {
        for (weight, columns) in methods.iter().map(|&index| &contexts[index as usize]) {
            for &column in columns {
                row[usize::from(column)] += weight;
            }
        }
    });
    counts
}

/// Positive pointwise mutual information, with the usual smoothing of context counts.
fn ppmi(mut counts: Matrix) -> Matrix {
    let mut contexts = vec![0.0; counts.cols];
    for row in counts.rows() {
        add_scaled(&mut contexts, 1.0, row);
    }
    for count in &mut contexts {
        *count = count.powf(0.75);
    }
    let total: f32 = contexts.iter().sum();
    counts.par_rows_mut().for_each(|row| {
        let row_total: f32 = row.iter().sum();
        for (count, context) in row.iter_mut().zip(&contexts).filter(|(count, _)| **count > 0.0) {
            *count = (*count / row_total * total / context).ln().max(0.0);
        }
    });
    counts
}

fn shape_vectors(sample: &[&Features], shapes: &Vocabulary, dimensions: usize, rng: &mut fastrand::Rng) -> Matrix {
    let mut counts = Matrix::zeros(sample.len(), shapes.size().max(1));
    counts.par_rows_mut().zip(sample).for_each(|(row, method)| {
        for (column, count) in shapes.known(&method.shapes) {
            row[column] = damped(count);
        }
        normalise(row);
    });
    let (directions, _) = svd::leading_directions(&counts, dimensions, rng);
    let data = (0..shapes.size()).flat_map(|shape| directions.rows().map(move |direction| direction[shape]));
    Matrix { cols: dimensions, data: data.collect() }
}

/// The terms that enough methods have, and how many have each.
fn commonest<'a>(methods: impl ExactSizeIterator<Item = &'a [(Term, u32)]>, limit: usize) -> (Vocabulary, Vec<u64>) {
    let needed = MIN_METHODS.min(methods.len() / 250 + 1);
    Vocabulary::commonest(methods.flatten().map(|&(term, _)| term), needed, limit)
}
