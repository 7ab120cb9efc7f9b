//! Trains code2vec to predict hidden names, by Adam on a sampled softmax.

use std::collections::BTreeMap;

use itertools::Itertools;
use multiversion::multiversion;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Batch, Code2Vec, Forward, Paths, Weights};
use crate::embed::Vocabulary;
use crate::embed::kernels::{adam, adam_rate, softmax};
use crate::embed::matrix::{Matrix, add_scaled, dot};
use crate::embed::words::hash;
use crate::pipeline::Code2VecSettings;
use crate::progress::Progress;

const BATCH: usize = 128;
/// The rate falls evenly from this to zero.
const RATE: f32 = 0.004;
/// The softmax is over the batch's own names and this many others.
const SAMPLED_NAMES: usize = 1024;
/// The share of contexts, and of words, that each step leaves out.
const DROPOUT: f32 = 0.25;
const MAX_ROWS: usize = 200_000;

/// The names that one step chooses between.
struct Choices {
    rows: Vec<u32>,
    /// The logarithm of each one's chance of being here, which the scores must not reward.
    offsets: Vec<f32>,
    /// For each method, the position of its own.
    answers: Vec<usize>,
}

/// The loss's derivatives. Those of a table are by row, for the rows that the step used.
struct Gradient {
    words: BTreeMap<u32, Vec<f32>>,
    paths: Matrix,
    layer: Vec<Matrix>,
    attention: Vec<f32>,
    names: Matrix,
}

impl Code2Vec {
    /// Also returns each epoch's mean cross-entropy.
    pub fn train(
        corpus: &[&Paths],
        settings: &Code2VecSettings,
        seed: u64,
        progress: &dyn Progress,
    ) -> (Self, Vec<f32>) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let min_count = settings.min_count.0;
        let words = corpus.iter().flat_map(|method| method.leaves.iter().flatten().copied().unique());
        let paths =
            corpus.iter().flat_map(|method| method.contexts.iter().map(|it| it.path.into()).sorted_unstable().dedup());
        let words = Vocabulary::commonest(words, min_count, MAX_ROWS).0;
        let paths = Vocabulary::commonest(paths, min_count, MAX_ROWS).0;
        let named = corpus.iter().filter_map(|method| Some((*method, method.name.as_ref()?)));
        let (names, counts) = Vocabulary::commonest(named.clone().map(|(_, name)| hash(name)), min_count, MAX_ROWS);
        let mut spellings = vec![String::new(); names.size().max(1)];
        let mut examples = Vec::new();
        for (method, name, row) in named.filter_map(|(method, name)| Some((method, name, names.row(hash(name))?))) {
            spellings[row as usize] = name.to_string();
            examples.push((method, row));
        }
        let weights =
            Weights::random([words.size() + 1, paths.size() + 1, spellings.len()], settings.dimensions.0, &mut rng);
        let mut moments = weights.moments();
        let mut model = Self { words, paths, names: spellings, weights };

        let total = settings.epochs.0 * examples.len().div_ceil(BATCH);
        let mut step = 0;
        let mut losses = Vec::new();
        for _ in 0..settings.epochs.0 {
            rng.shuffle(&mut examples);
            let mut loss = 0.0;
            for examples in examples.chunks(BATCH) {
                let (methods, answers): (Vec<_>, Vec<_>) = examples.iter().copied().unzip();
                let batch = model.batch(&methods, &mut || rng.f32() >= DROPOUT);
                let choices = Choices::sample(&answers, &counts, &mut rng);
                let (batch_loss, gradient) = model.weights.backward(&batch, &choices);
                let rate = adam_rate(RATE * (1.0 - step as f32 / total as f32), step + 1);
                model.weights.descend(&gradient, &batch, &choices, &mut moments, rate);
                loss += f64::from(batch_loss);
                step += 1;
                progress.advance(examples.len());
            }
            progress.advance(corpus.len() - examples.len());
            losses.push((loss / examples.len().max(1) as f64) as f32);
            progress.loss(losses[losses.len() - 1]);
        }
        (model, losses)
    }
}

impl Choices {
    fn sample(answers: &[u32], counts: &[u64], rng: &mut fastrand::Rng) -> Self {
        let others = (0..SAMPLED_NAMES).map(|_| rng.u32(..counts.len() as u32));
        let rows: Vec<u32> = answers.iter().copied().chain(others).unique().collect();
        let positions: FxHashMap<u32, usize> = rows.iter().copied().zip(0..).collect();
        let total = counts.iter().sum::<u64>() as f64;
        let undrawn = (1.0 - 1.0 / counts.len() as f64).powi(SAMPLED_NAMES as i32);
        let absent = |row: u32| (1.0 - counts[row as usize] as f64 / total).powi(answers.len() as i32) * undrawn;
        let offsets = rows.iter().map(|&row| (1.0 - absent(row)).ln() as f32).collect();
        Self { answers: answers.iter().map(|row| positions[row]).collect(), rows, offsets }
    }
}

impl Weights {
    fn random([words, paths, names]: [usize; 3], size: usize, rng: &mut fastrand::Rng) -> Self {
        let mut random = |rows: usize, cols: usize, inputs: usize| {
            let bound = (3.0 / inputs as f32).sqrt();
            Matrix { cols, data: (0..rows * cols).map(|_| (2.0 * rng.f32() - 1.0) * bound).collect() }
        };
        Self {
            words: random(words, size, size),
            paths: random(paths, size, size),
            layer: [(); 3].map(|()| random(size, 3 * size, 3 * size)),
            attention: random(1, 3 * size, 3 * size).data,
            names: random(names, 3 * size, 3 * size),
        }
    }

    /// Room for Adam's two means of each weight.
    fn moments(&self) -> Self {
        let doubled = |matrix: &Matrix| Matrix::zeros(matrix.row_count(), 2 * matrix.cols);
        Self {
            words: doubled(&self.words),
            paths: doubled(&self.paths),
            layer: self.layer.each_ref().map(doubled),
            attention: vec![0.0; 2 * self.attention.len()],
            names: doubled(&self.names),
        }
    }

    /// The summed loss, and its gradient.
    fn backward(&self, batch: &Batch, choices: &Choices) -> (f32, Gradient) {
        let Forward { leaves, paths, mut attended, vectors } = self.forward(batch);
        let names = Matrix::from_rows(self.names.cols, choices.rows.iter().map(|&row| self.names.row(row as usize)));
        let mut by_score = vectors.view().times(names.view().transposed());
        let choose = |(scores, &answer): (&mut [f32], &usize)| {
            add_scaled(scores, -1.0, &choices.offsets);
            softmax(scores);
            let loss = -scores[answer].max(1e-30).ln();
            scores[answer] -= 1.0;
            loss
        };
        let losses: Vec<f32> = by_score.par_rows_mut().zip(&choices.answers).map(choose).collect();
        let (by_vector, by_name) =
            rayon::join(|| by_score.view().times(names.view()), || by_score.view().transposed().times(vectors.view()));

        // Each context's row becomes the derivative by the layer's input.
        let attend = |(method, (contexts, attention)): (usize, &mut (Matrix, Vec<f32>))| {
            let by_vector = by_vector.row(method);
            let mut by_attention = vec![0.0; contexts.cols];
            let mean = dot(by_vector, vectors.row(method));
            for (context, &share) in contexts.rows_mut().zip(&*attention) {
                let by_logit = share * (dot(by_vector, context) - mean);
                add_scaled(&mut by_attention, by_logit, context);
                through_tanh(context, (share, by_vector), (by_logit, &self.attention));
            }
            by_attention
        };
        let mut attention = vec![0.0; self.attention.len()];
        let by_attention: Vec<_> = attended.par_iter_mut().enumerate().map(attend).collect();
        for part in &by_attention {
            add_scaled(&mut attention, 1.0, part);
        }

        let through_part = |part: usize| {
            let inputs = [&leaves, &paths, &leaves][part];
            let mut by_output = Matrix::zeros(inputs.row_count(), self.attention.len());
            for (contexts, (slopes, _)) in batch.methods.iter().zip(&attended) {
                for (context, slope) in contexts.iter().zip(slopes.rows()) {
                    add_scaled(by_output.row_mut(context[part] as usize), 1.0, slope);
                }
            }
            rayon::join(
                || inputs.view().transposed().times(by_output.view()),
                || by_output.view().times(self.layer[part].view().transposed()),
            )
        };
        let (layer, mut by_input): (Vec<_>, Vec<_>) = (0..3).into_par_iter().map(through_part).unzip();
        let mut words = BTreeMap::new();
        for (leaf, rows) in batch.leaves.iter().enumerate() {
            for &row in rows {
                let slope = words.entry(row).or_insert_with(|| vec![0.0; self.words.cols]);
                for part in [0, 2] {
                    add_scaled(slope, 1.0 / rows.len() as f32, by_input[part].row(leaf));
                }
            }
        }
        (losses.iter().sum(), Gradient { words, paths: by_input.swap_remove(1), layer, attention, names: by_name })
    }

    fn descend(&mut self, gradient: &Gradient, batch: &Batch, choices: &Choices, moments: &mut Self, rate: f32) {
        fn by_row<'g>(
            table: &mut Matrix,
            moments: &mut Matrix,
            slopes: impl Iterator<Item = (&'g u32, &'g [f32])>,
            rate: f32,
        ) {
            for (&row, slope) in slopes {
                adam(table.row_mut(row as usize), slope, moments.row_mut(row as usize), rate);
            }
        }
        rayon::scope(|scope| {
            let words = gradient.words.iter().map(|(row, slope)| (row, &slope[..]));
            scope.spawn(|_| by_row(&mut self.words, &mut moments.words, words, rate));
            scope.spawn(|_| {
                by_row(&mut self.paths, &mut moments.paths, batch.paths.iter().zip(gradient.paths.rows()), rate);
            });
            scope.spawn(|_| {
                by_row(&mut self.names, &mut moments.names, choices.rows.iter().zip(gradient.names.rows()), rate);
            });
            for (part, slope, moments) in itertools::izip!(&mut self.layer, &gradient.layer, &mut moments.layer) {
                adam(&mut part.data, &slope.data, &mut moments.data, rate);
            }
            adam(&mut self.attention, &gradient.attention, &mut moments.attention, rate);
        });
    }
}

/// Replaces tanh's outputs with the derivative by its inputs, given that by its outputs as two scaled vectors.
#[multiversion(targets = "simd")]
fn through_tanh(outputs: &mut [f32], first: (f32, &[f32]), second: (f32, &[f32])) {
    for (output, one, other) in itertools::izip!(outputs, first.1, second.1) {
        *output = (first.0 * one + second.0 * other) * (1.0 - *output * *output);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embed::kernels::tests::assert_slope;

    #[test]
    fn gradients_match_finite_differences() {
        let weights = Weights::random([3, 2, 3], 4, &mut fastrand::Rng::with_seed(1));
        let methods = vec![vec![[0, 0, 1], [1, 1, 1], [1, 0, 0]], vec![[0, 1, 0]], vec![]];
        let batch = Batch { leaves: vec![vec![0, 2], vec![1]], paths: vec![0, 1], methods };
        let choices = Choices { rows: vec![0, 1, 2], offsets: vec![0.0, -0.5, -1.0], answers: vec![2, 0, 1] };
        let (_, gradient) = weights.backward(&batch, &choices);
        let check = |slopes: &[f32], part: &dyn Fn(&mut Weights) -> &mut Vec<f32>| {
            assert!(slopes.iter().any(|slope| slope.abs() > 0.01));
            for (at, &slope) in slopes.iter().enumerate() {
                assert_slope(slope, |by| {
                    let mut nudged = weights.clone();
                    part(&mut nudged)[at] += by;
                    nudged.backward(&batch, &choices).0
                });
            }
        };
        check(&gradient.words.values().flatten().copied().collect::<Vec<_>>(), &|it| &mut it.words.data);
        check(&gradient.paths.data, &|it| &mut it.paths.data);
        for part in 0..3 {
            check(&gradient.layer[part].data, &|it| &mut it.layer[part].data);
        }
        check(&gradient.attention, &|it| &mut it.attention);
        check(&gradient.names.data, &|it| &mut it.names.data);
    }
}
