//! A linear layer of which only the strongest few neurons fire.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::embed::matrix::{Matrix, View, add_scaled};
use crate::embed::onnx::proto::Graph;
use crate::neurons::Activation;

const BATCH: usize = 256;
/// A graded activation is rounded up to a multiple of one over this. Such neurons fire often, and few
/// distinct values keep their rows and their histograms small.
const GRADES_PER_UNIT: f32 = 4.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// A row for each input.
    pub weights: Matrix,
    pub bias: Vec<f32>,
    pub active: usize,
    pub is_graded: bool,
}

impl Layer {
    pub fn activate(&self, vectors: &[f32]) -> Vec<Vec<Activation>> {
        let mut fired = activate(self.weights.view(), &self.bias, self.active, vectors);
        if self.is_graded {
            for activation in fired.iter_mut().flatten() {
                activation.value = (activation.value * GRADES_PER_UNIT).ceil() / GRADES_PER_UNIT;
            }
        }
        fired
    }

    pub fn activate_in_parallel(&self, vectors: &Matrix) -> Vec<Vec<Activation>> {
        vectors.data.par_chunks(BATCH * vectors.cols).flat_map_iter(|batch| self.activate(batch)).collect()
    }

    pub fn export(&self, graph: &mut Graph, input: &str) -> String {
        let weights = graph.matrix(&self.weights);
        let bias = graph.floats(&self.bias);
        let active = graph.integer(self.active.min(self.bias.len()));
        let zero = graph.floats(&[0.0]);
        let scores = graph.apply("Gemm", &[input, &weights, &bias], &[]);
        let [top, places] = graph.apply_for("TopK", &[&scores, &active], &[]);
        let mut values = graph.apply("Relu", &[&top], &[]);
        let silent = graph.apply("Mul", &[&scores, &zero], &[]);
        if self.is_graded {
            let grades = graph.floats(&[GRADES_PER_UNIT]);
            let scaled = graph.apply("Mul", &[&values, &grades], &[]);
            let rounded = graph.apply("Ceil", &[&scaled], &[]);
            values = graph.apply("Div", &[&rounded, &grades], &[]);
        }
        graph.apply("ScatterElements", &[&silent, &places, &values], &[("axis", 1)])
    }
}

/// `weights` has a row for each input.
pub fn activate(weights: View, bias: &[f32], active: usize, vectors: &[f32]) -> Vec<Vec<Activation>> {
    let [inputs, neurons] = weights.shape();
    let mut scores = vec![0.0; (vectors.len() / inputs).min(BATCH) * neurons];
    let mut fired = Vec::with_capacity(vectors.len() / inputs);
    for batch in vectors.chunks(BATCH * inputs) {
        let scores = &mut scores[..batch.len() / inputs * neurons];
        View::of(batch, inputs).times_into(weights, scores);
        for row in scores.chunks_exact_mut(neurons) {
            add_scaled(row, 1.0, bias);
            fired.push(strongest(row, active));
        }
    }
    fired
}

/// The `count` highest positive scores, in order of position. The earlier position wins a tie.
#[multiversion(targets = "simd")]
fn strongest(scores: &[f32], count: usize) -> Vec<Activation> {
    // The count-th highest of the lanes' maxima is a floor that few scores reach.
    let mut maxima = [0.0f32; 64];
    for chunk in scores.as_chunks::<64>().0 {
        for lane in 0..64 {
            maxima[lane] = if chunk[lane] > maxima[lane] { chunk[lane] } else { maxima[lane] };
        }
    }
    let rank = count.checked_sub(1).filter(|&rank| rank < 64);
    let floor =
        rank.map_or(0.0, |rank| *maxima.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1).max(f32::MIN_POSITIVE);

    let mut fired = Vec::with_capacity(2 * count);
    for (index, chunk) in scores.chunks(32).enumerate() {
        let mut reached =
            chunk.iter().enumerate().fold(0u32, |mask, (lane, &score)| mask | u32::from(score >= floor) << lane);
        while reached != 0 {
            let neuron = index * 32 + reached.trailing_zeros() as usize;
            fired.push(Activation { neuron, value: scores[neuron] });
            reached &= reached - 1;
        }
    }
    if fired.len() > count {
        fired.select_nth_unstable_by(count, |a, b| b.value.total_cmp(&a.value).then(a.neuron.cmp(&b.neuron)));
        fired.truncate(count);
        fired.sort_unstable_by_key(|activation| activation.neuron);
    }
    fired
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_scores_are_those_a_sort_finds() {
        let mut rng = fastrand::Rng::with_seed(3);
        for (len, count) in [(2048, 16), (100, 64), (5, 3), (130, 1)] {
            let scores: Vec<f32> = (0..len).map(|_| rng.i32(-50..50) as f32).collect();
            let mut expected: Vec<usize> = (0..len).filter(|&at| scores[at] > 0.0).collect();
            expected.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            expected.truncate(count);
            expected.sort_unstable();
            assert_eq!(strongest(&scores, count).iter().map(|it| it.neuron).collect::<Vec<_>>(), expected);
        }
    }
}
