//! Neurons for a method's shape, from a clustering of the directions in which its counts depart from the usual.

use std::ops::Range;

use itertools::Itertools;

use super::layer::Layer;
use crate::embed::matrix::{Matrix, add_scaled, dot, normalise};

/// There is one for this many specific neurons, up to a limit.
const SPECIFIC_PER_NEURON: usize = 16;
const MAX_NEURONS: usize = 64;
const ROUNDS: usize = 12;
/// A neuron fires this many standard deviations above its mean.
const ONSET: f32 = 0.9;
/// Its activation rises by this much for each further one.
const GAIN: f32 = 4.0;

pub fn train(vectors: &Matrix, dimensions: Range<usize>, specific: usize, rng: &mut fastrand::Rng) -> Layer {
    let neurons = specific.div_ceil(SPECIFIC_PER_NEURON).min(MAX_NEURONS);
    // The embedding is centred. Rare constructs should count as much as common ones.
    let mut counts = Matrix::from_rows(dimensions.len(), vectors.rows().map(|row| &row[dimensions.clone()]));
    let spreads = spreads_of(&counts);
    for row in counts.rows_mut() {
        for (value, spread) in row.iter_mut().zip(&spreads) {
            *value /= spread;
        }
    }

    let mut directions =
        Matrix::from_rows(counts.cols, (0..neurons).map(|_| counts.row(rng.usize(..counts.row_count()))));
    for value in &mut directions.data {
        *value += 0.1 * (rng.f32() - 0.5);
    }
    for _ in 0..ROUNDS {
        directions.rows_mut().for_each(normalise);
        // This is a sparse autoencoder with one active neuron, whose best weights have a closed form.
        for (scores, row) in counts.view().times(directions.view().transposed()).rows().zip(counts.rows()) {
            let nearest = scores.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or_default();
            add_scaled(directions.row_mut(nearest), scores[nearest].max(0.0), row);
        }
    }
    // Every count grows with a method's length. Squaring leaves each neuron mostly what sets its cluster apart.
    directions.rows_mut().for_each(normalise);
    for weight in &mut directions.data {
        *weight *= weight.abs();
    }

    let scales = spreads_of(&counts.view().times(directions.view().transposed()));
    let mut weights = Matrix::zeros(vectors.cols, neurons);
    for ((at, input), neuron) in itertools::iproduct!(dimensions.enumerate(), 0..neurons) {
        weights.row_mut(input)[neuron] = GAIN * directions.row(neuron)[at] / spreads[at] / scales[neuron];
    }
    Layer { weights, bias: vec![-GAIN * ONSET; neurons], active: neurons, is_graded: true }
}

/// The root mean square of each column.
fn spreads_of(matrix: &Matrix) -> Vec<f32> {
    matrix.transposed().rows().map(|column| (dot(column, column) / column.len() as f32).sqrt().max(1e-3)).collect()
}
