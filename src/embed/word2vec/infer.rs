//! The paragraph vector of a sentence that training never saw.
//!
//! Published inference repeats training's random passes with the shared weights frozen. For PV-DBOW that
//! is a noisy way to fit a logistic regression, so [`Word2Vec::solve`] fits the regression that those
//! passes average to.

use itertools::Itertools;
use multiversion::multiversion;

use super::targets::{Targets, noise_shares};
use super::{RATES, Record, Word2Vec, rate};
use crate::embed::kernels::{add_rows, dots, sigmoid};
use crate::embed::matrix::{Matrix, add_scaled, dot};

/// The forks at the top of a hierarchical softmax are met by every word, and those below by few. That makes its
/// regression ill-conditioned, so it takes more steps.
pub(super) const STEPS: usize = 3;
pub(super) const STEPS_FOR_A_TREE: usize = 6;
/// The noise is summarised as this many of the commonest words, and this many clusters of the rest.
const COMMON_WORDS: usize = 40;
const CLUSTERS: usize = 24;
const CLUSTERING_ROUNDS: usize = 5;

/// A few vectors that stand for all the noise words, each with its share of the draws.
pub struct Noise {
    pub vectors: Matrix,
    pub shares: Vec<f32>,
}

impl Noise {
    pub fn none(width: usize) -> Self {
        Self { vectors: Matrix::zeros(0, width), shares: Vec::new() }
    }

    pub fn summarise(output: &Matrix, counts: &[u64]) -> Self {
        let shares: Vec<f32> = noise_shares(counts).into_iter().map(|share| share as f32).collect();
        let size = shares.len().min(COMMON_WORDS + CLUSTERS);
        let mut noise =
            Self { vectors: Matrix::from_rows(output.cols, output.rows().take(size)), shares: shares[..size].into() };
        // k-means, weighted by share.
        let rounds = if shares.len() > size { CLUSTERING_ROUNDS } else { 0 };
        for _ in 0..rounds {
            let centres = Matrix::from_rows(output.cols, noise.vectors.rows().skip(COMMON_WORDS));
            let halves: Vec<f32> = centres.rows().map(|centre| dot(centre, centre) / 2.0).collect();
            let products = output.view().times(centres.view().transposed());
            noise.vectors.data[COMMON_WORDS * output.cols..].fill(0.0);
            noise.shares[COMMON_WORDS..].fill(0.0);
            for (word, products) in products.rows().enumerate().skip(COMMON_WORDS) {
                let closeness = products.iter().zip(&halves).map(|(product, half)| product - half);
                let nearest = COMMON_WORDS + closeness.position_max_by(f32::total_cmp).unwrap_or_default();
                add_scaled(noise.vectors.row_mut(nearest), shares[word], output.row(word));
                noise.shares[nearest] += shares[word];
            }
            for (centre, share) in noise.vectors.rows_mut().zip(&noise.shares).skip(COMMON_WORDS) {
                for value in centre.iter_mut() {
                    *value /= share.max(1e-12);
                }
            }
        }
        noise
    }
}

/// A logistic regression: how often each row is met, and how often it should then fire.
struct Regression<'m> {
    rows: Vec<&'m [f32]>,
    trials: Vec<f32>,
    successes: Vec<f32>,
}

impl Word2Vec {
    /// The random choices are seeded from the sentence.
    pub(super) fn infer_by_descent(&self, sentence: &[u32], paragraph: &mut [f32]) {
        let mut rng = fastrand::Rng::with_seed(crate::facts::fingerprint(sentence));
        let epochs = self.variant.settings.epochs.0;
        let mut record = Record::default();
        for epoch in 0..epochs {
            self.pass(sentence, paragraph, rate(epoch as f32 / (epochs - 1).max(1) as f32), &mut rng, &mut record);
        }
    }

    /// A few steps of conjugate gradients from zero, each with Newton's line search.
    pub(super) fn solve(&self, sentence: &[u32], paragraph: &mut [f32]) {
        let problem = self.regression(sentence);
        // Stopping after so few passes holds the vector back as this penalty on its length does.
        let penalty = 1.0 / (RATES[0] * self.variant.settings.epochs.0 as f32);
        let [mut scores, mut changes, mut slopes, mut curvatures] = [(); 4].map(|()| vec![0.0; problem.rows.len()]);
        let mut direction = vec![0.0; paragraph.len()];
        let mut last_power = f32::INFINITY;
        for _ in 0..self.solver_steps {
            derivatives(&problem, &scores, &mut slopes, &mut curvatures);
            let mut downhill: Vec<f32> = paragraph.iter().map(|value| -penalty * value).collect();
            add_rows(&mut downhill, &problem.rows, &slopes);
            let power = dot(&downhill, &downhill);
            if power < 1e-12 {
                break;
            }
            add_scaled(&mut downhill, power / last_power, &direction);
            direction = downhill;
            last_power = power;
            dots(&direction, &problem.rows, &mut changes);
            for attempt in 0..2 {
                if attempt > 0 {
                    derivatives(&problem, &scores, &mut slopes, &mut curvatures);
                }
                for (curvature, change) in curvatures.iter_mut().zip(&changes) {
                    *curvature *= change;
                }
                let slope = dot(&slopes, &changes);
                let curvature = dot(&curvatures, &changes);
                let step = (slope - penalty * dot(paragraph, &direction))
                    / (curvature + penalty * dot(&direction, &direction));
                add_scaled(paragraph, step, &direction);
                add_scaled(&mut scores, step, &changes);
            }
        }
    }

    fn regression(&self, sentence: &[u32]) -> Regression<'_> {
        let mut problem = Regression::with_capacity(256);
        let mut sorted = sentence.to_vec();
        let mut words = 0.0;
        match &self.targets {
            Targets::Sampled { .. } => sorted.sort_unstable(),
            Targets::Tree { ranks, .. } => sorted.sort_unstable_by_key(|&word| ranks[word as usize]),
        }
        // The last word's rows, with their places in the problem. In this order, no earlier word shares more.
        let mut trail: Vec<(u32, usize)> = Vec::with_capacity(32);
        for same in sorted.chunk_by(|a, b| a == b) {
            let weight = same.len() as f32 * self.survival[same[0] as usize];
            let own = [(same[0], true)];
            let path =
                if let Targets::Tree { paths, .. } = &self.targets { &paths[same[0] as usize][..] } else { &own };
            for (depth, &(row, fires)) in path.iter().enumerate() {
                if trail.get(depth).is_none_or(|&(known, _)| known != row) {
                    trail.truncate(depth);
                    trail.push((row, problem.rows.len()));
                    problem.rows.push(self.output.row(row as usize));
                    problem.trials.push(0.0);
                    problem.successes.push(0.0);
                }
                problem.trials[trail[depth].1] += weight;
                problem.successes[trail[depth].1] += weight * f32::from(fires);
            }
            words += weight;
        }
        let draws = words * self.variant.settings.negative.0 as f32;
        problem.rows.extend(self.noise.vectors.rows());
        problem.trials.extend(self.noise.shares.iter().map(|share| share * draws));
        problem.successes.resize(problem.rows.len(), 0.0);
        problem
    }
}

impl Regression<'_> {
    fn with_capacity(rows: usize) -> Self {
        Self { rows: Vec::with_capacity(rows), trials: Vec::with_capacity(rows), successes: Vec::with_capacity(rows) }
    }
}

/// The log-likelihood's derivative by each score, and its negated second derivative.
#[multiversion(targets = "simd")]
fn derivatives(problem: &Regression, scores: &[f32], slopes: &mut [f32], curvatures: &mut [f32]) {
    let rows = itertools::izip!(scores, &problem.trials, &problem.successes, slopes, curvatures);
    for (&score, trials, successes, slope, curvature) in rows {
        let chance = sigmoid(score);
        *slope = successes - trials * chance;
        *curvature = trials * chance * (1.0 - chance);
    }
}
