//! Neurons for what methods do, whatever they are called.
//!
//! Many specific neurons fire mostly because of a word in the method's name. For each of those, a logistic
//! unit learns to tell from the nameless vector whether it will fire. So the unit learns what the bodies of,
//! say, `hash` methods have in common, and then fires for any body that does the same.

use itertools::Itertools;
use multiversion::multiversion;

use super::layer::Layer;
use crate::embed::kernels::{adam, adam_rate, sigmoid};
use crate::embed::matrix::{Matrix, add_scaled, dot};

/// There is one for this many specific neurons, up to a limit.
const SPECIFIC_PER_NEURON: usize = 4;
const MAX_NEURONS: usize = 1024;
/// One in this many may fire. In a small layer, twice as many as there may be specific neurons.
const NEURONS_PER_ACTIVE: usize = 16;
/// A specific neuron counts as firing above this share of its strongest activation.
const CLEAR_FIRING: f32 = 0.2;
const BATCH: usize = 512;
const EPOCHS: usize = 3;
const RATE: f32 = 0.02;

pub fn train(specific: &Layer, vectors: &Matrix, nameless: &Matrix, rng: &mut fastrand::Rng) -> Layer {
    let neurons = specific.bias.len().div_ceil(SPECIFIC_PER_NEURON).min(MAX_NEURONS);
    let answers = answers(specific, vectors, nameless, neurons);
    let methods = vectors.row_count();
    // A neuron's few methods count for as much as all the others.
    let mut emphasis = vec![0.0f32; neurons];
    for &neuron in answers.iter().flatten() {
        emphasis[neuron] += 1.0;
    }
    for count in &mut emphasis {
        *count = (methods as f32 - *count) / count.max(1.0);
    }

    let weights = Matrix::zeros(vectors.cols, neurons);
    let bias = vec![0.0; neurons];
    let active = (neurons / NEURONS_PER_ACTIVE).max(2 * specific.active);
    let mut layer = Layer { weights, bias, active, is_graded: true };
    let mut moments = [&layer.weights.data, &layer.bias].map(|it| vec![0.0; 2 * it.len()]);
    let mut order = (0..methods).collect_vec();
    let mut step = 0;
    let steps = EPOCHS * methods.div_ceil(BATCH);
    for _ in 0..EPOCHS {
        rng.shuffle(&mut order);
        for rows in order.chunks(BATCH) {
            let batch = Matrix::from_rows(vectors.cols, rows.iter().map(|&row| nameless.row(row)));
            let (by_weight, by_bias) = gradient(&layer, &batch, rows.iter().map(|&row| &answers[row][..]), &emphasis);
            let rate = adam_rate(RATE * (1.0 - step as f32 / steps as f32), step + 1);
            adam(&mut layer.weights.data, &by_weight.data, &mut moments[0], rate);
            adam(&mut layer.bias, &by_bias, &mut moments[1], rate);
            step += 1;
        }
    }
    layer
}

/// Picks the specific neurons that owe most to names, and lists for each method those that clearly fire.
fn answers(specific: &Layer, vectors: &Matrix, nameless: &Matrix, neurons: usize) -> Vec<Vec<usize>> {
    let fired = specific.activate_in_parallel(vectors);
    let directions = specific.weights.transposed();
    let [mut owed, mut strongest] = [(); 2].map(|()| vec![0.0f32; specific.bias.len()]);
    for (fired, nameless) in fired.iter().zip(nameless.rows()) {
        for it in fired {
            let without_name = (dot(directions.row(it.neuron), nameless) + specific.bias[it.neuron]).max(0.0);
            owed[it.neuron] += (it.value - without_name).max(0.0).powi(2);
            strongest[it.neuron] = strongest[it.neuron].max(it.value);
        }
    }
    let mut numbers = vec![None; owed.len()];
    let chosen = (0..owed.len()).sorted_by(|&a, &b| owed[b].total_cmp(&owed[a])).take(neurons);
    for (number, neuron) in chosen.enumerate() {
        numbers[neuron] = Some(number);
    }
    let clear =
        |it: &crate::neurons::Activation| numbers[it.neuron].filter(|_| it.value > CLEAR_FIRING * strongest[it.neuron]);
    fired.iter().map(|fired| fired.iter().filter_map(clear).collect()).collect()
}

/// Of the cross-entropy, in which a neuron that should fire is weighted by its emphasis.
fn gradient<'a>(
    layer: &Layer,
    batch: &Matrix,
    answers: impl Iterator<Item = &'a [usize]>,
    emphasis: &[f32],
) -> (Matrix, Vec<f32>) {
    let mut slopes = batch.view().times(layer.weights.view());
    let mut by_bias = vec![0.0; layer.bias.len()];
    for (slopes, answers) in slopes.rows_mut().zip(answers) {
        to_chances(slopes, &layer.bias);
        for &neuron in answers {
            slopes[neuron] = emphasis[neuron] * (slopes[neuron] - 1.0);
        }
        add_scaled(&mut by_bias, 1.0, slopes);
    }
    (batch.view().transposed().times(slopes.view()), by_bias)
}

#[multiversion(targets = "simd")]
fn to_chances(scores: &mut [f32], bias: &[f32]) {
    for (score, bias) in scores.iter_mut().zip(bias) {
        *score = sigmoid(*score + bias);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embed::kernels::tests::assert_slope;

    #[test]
    fn gradients_match_finite_differences() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random = |rows: usize, cols| Matrix { cols, data: (0..rows * cols).map(|_| rng.f32() - 0.5).collect() };
        let layer = Layer { weights: random(4, 3), bias: random(1, 3).data, active: 1, is_graded: true };
        let batch = random(2, 4);
        let answers: [&[usize]; 2] = [&[0, 2], &[1]];
        let emphasis = [3.0, 1.0, 7.0];
        let loss = |layer: Layer| {
            let scores = batch.view().times(layer.weights.view());
            let term = |(row, neuron): (usize, usize)| match sigmoid(scores.row(row)[neuron] + layer.bias[neuron]) {
                chance if answers[row].contains(&neuron) => -emphasis[neuron] * chance.ln(),
                chance => -(1.0 - chance).ln(),
            };
            itertools::iproduct!(0..2, 0..3).map(term).sum()
        };
        let (by_weight, by_bias) = gradient(&layer, &batch, answers.into_iter(), &emphasis);
        for (at, &slope) in by_weight.data.iter().chain(&by_bias).enumerate() {
            assert_slope(slope, |by| {
                let mut nudged = layer.clone();
                *nudged.weights.data.iter_mut().chain(&mut nudged.bias).nth(at).unwrap() += by;
                loss(nudged)
            });
        }
    }
}
