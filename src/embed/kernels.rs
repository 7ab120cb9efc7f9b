//! Kernels that take one vector against many scattered rows, several rows at a time, and the optimisers.
//!
//! Like those of [`super::matrix`], each fixes its order of operations, and gives the same bits on any CPU.

use multiversion::multiversion;

pub const LANES: usize = 16;
type Lanes = [f32; LANES];

/// A vector, and whether a logistic unit should fire for it.
#[derive(Clone, Copy)]
pub struct Example<'v> {
    pub vector: &'v [f32],
    pub label: f32,
}

/// Calls `$step::<N>` for each group of six, and once for the rest. Six rows' sums still fit in registers.
macro_rules! in_groups {
    ($len:expr, |$at:ident| $step:ident $arguments:tt) => {
        for $at in (0..$len).step_by(6) {
            match $len - $at {
                1 => $step::<1> $arguments,
                2 => $step::<2> $arguments,
                3 => $step::<3> $arguments,
                4 => $step::<4> $arguments,
                5 => $step::<5> $arguments,
                _ => $step::<6> $arguments,
            }
        }
    };
}

/// A product of probabilities, which takes a logarithm only when it must.
pub struct Likelihood {
    log: f64,
    rest: f64,
}

impl Default for Likelihood {
    fn default() -> Self {
        Self { log: 0.0, rest: 1.0 }
    }
}

impl Likelihood {
    pub fn loss(&self) -> f64 {
        -(self.log + self.rest.ln())
    }

    #[inline(always)]
    fn multiply(&mut self, chance: f32) {
        self.rest *= f64::from(chance.max(1e-30));
        if self.rest < 1e-250 {
            *self = Self { log: -self.loss(), rest: 1.0 };
        }
    }
}

/// Stochastic gradient descent on a logistic unit's `weights`. Lengths are multiples of [`LANES`].
#[multiversion(targets = "simd")]
pub fn descend(weights: &mut [f32], examples: &[Example], rate: f32, likelihood: &mut Likelihood) {
    #[inline(always)]
    fn step<const N: usize>(weights: &mut [f32], examples: &[Example], rate: f32, likelihood: &mut Likelihood) {
        let mut rows = [&[][..]; N];
        let mut scores = [0.0; 8];
        let mut steps = [0.0; N];
        let mut chance = 1.0;
        for at in 0..N {
            rows[at] = examples[at].vector;
        }
        scores[..N].copy_from_slice(&dot_each(weights, rows));
        for score in &mut scores {
            *score = sigmoid(*score);
        }
        for at in 0..N {
            let miss = examples[at].label - scores[at];
            steps[at] = rate * miss;
            chance *= 1.0 - miss.abs();
        }
        add_each(weights, rows, steps);
        likelihood.multiply(chance);
    }
    in_groups!(examples.len(), |at| step(weights, &examples[at..], rate, likelihood));
}

/// Overwrites `out` with the vector's product with each row. Lengths are multiples of [`LANES`].
#[multiversion(targets = "simd")]
pub fn dots(vector: &[f32], rows: &[&[f32]], out: &mut [f32]) {
    #[inline(always)]
    fn step<const N: usize>(vector: &[f32], rows: &[&[f32]], out: &mut [f32]) {
        out[..N].copy_from_slice(&dot_each(vector, first::<N, _>(rows)));
    }
    in_groups!(rows.len(), |at| step(vector, &rows[at..], &mut out[at..]));
}

/// Adds each row times its weight. Lengths are multiples of [`LANES`].
#[multiversion(targets = "simd")]
pub fn add_rows(sum: &mut [f32], rows: &[&[f32]], weights: &[f32]) {
    #[inline(always)]
    fn step<const N: usize>(sum: &mut [f32], rows: &[&[f32]], weights: &[f32]) {
        add_each(sum, first::<N, _>(rows), first(weights));
    }
    in_groups!(rows.len(), |at| step(sum, &rows[at..], &weights[at..]));
}

#[inline(always)]
fn first<const N: usize, T: Copy>(items: &[T]) -> [T; N] {
    *items.first_chunk().expect("the group is whole")
}

#[inline(always)]
fn in_lanes<const N: usize>(rows: [&[f32]; N], len: usize) -> [&[Lanes]; N] {
    let mut chunks = [&[][..]; N];
    for at in 0..N {
        chunks[at] = &rows[at].as_chunks::<LANES>().0[..len];
    }
    chunks
}

#[inline(always)]
fn dot_each<const N: usize>(vector: &[f32], rows: [&[f32]; N]) -> [f32; N] {
    let vector = vector.as_chunks::<LANES>().0;
    let rows = in_lanes(rows, vector.len());
    let mut sums = [[0.0; LANES]; N];
    for (chunk, ours) in vector.iter().enumerate() {
        for at in 0..N {
            for lane in 0..LANES {
                sums[at][lane] += ours[lane] * rows[at][chunk][lane];
            }
        }
    }
    // Otherwise the compiler vectorises across the rows, to suit the sums below, and the loop above crawls.
    let sums = std::hint::black_box(sums);
    let mut totals = [0.0; N];
    for at in 0..N {
        let quarter = |lane: usize| (sums[at][lane] + sums[at][lane + 8]) + (sums[at][lane + 4] + sums[at][lane + 12]);
        totals[at] = (quarter(0) + quarter(2)) + (quarter(1) + quarter(3));
    }
    totals
}

#[inline(always)]
fn add_each<const N: usize>(sum: &mut [f32], rows: [&[f32]; N], weights: [f32; N]) {
    let sum = sum.as_chunks_mut::<LANES>().0;
    let rows = in_lanes(rows, sum.len());
    for (chunk, sum) in sum.iter_mut().enumerate() {
        let mut lanes = *sum;
        for at in 0..N {
            for lane in 0..LANES {
                lanes[lane] += weights[at] * rows[at][chunk][lane];
            }
        }
        // Likewise, this keeps the compiler from vectorising across the chunks.
        std::hint::black_box(());
        *sum = lanes;
    }
}

/// To a relative error of 4e-6. Unlike the system's, it vectorises and is the same everywhere.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let power = x.clamp(-80.0, 80.0) * std::f32::consts::LOG2_E;
    let rounded = power + ROUNDER;
    let r = (power - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// Turns scores into probabilities.
#[multiversion(targets = "simd")]
pub fn softmax(scores: &mut [f32]) {
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    for score in scores.iter_mut() {
        *score = exp(*score - highest);
    }
    let scale = 1.0 / scores.iter().sum::<f32>();
    for score in scores.iter_mut() {
        *score *= scale;
    }
}

/// Adam's rate after this many steps, which corrects for its means starting at zero.
pub fn adam_rate(rate: f32, steps: i32) -> f32 {
    rate * (1.0 - 0.999f32.powi(steps)).sqrt() / (1.0 - 0.9f32.powi(steps))
}

/// One step of Adam. `moments` holds the running means of the gradient, then those of its square.
#[multiversion(targets = "simd")]
pub fn adam(parameters: &mut [f32], gradient: &[f32], moments: &mut [f32], rate: f32) {
    let (means, squares) = moments.split_at_mut(parameters.len());
    for (((parameter, slope), mean), square) in parameters.iter_mut().zip(gradient).zip(means).zip(squares) {
        *mean = flush(0.9 * *mean + 0.1 * slope);
        *square = flush(0.999 * *square + 0.001 * slope * slope);
        *parameter -= rate * *mean / (square.sqrt() + 1e-8);
    }
}

/// One step of Adadelta, at rate 1. `moments` holds the mean squares of the gradient, then those of the step.
#[multiversion(targets = "simd")]
pub fn adadelta(parameters: &mut [f32], gradient: &[f32], moments: &mut [f32]) {
    const DECAY: f32 = 0.95;
    const EPSILON: f32 = 1e-7;
    let (slopes, steps) = moments.split_at_mut(parameters.len());
    for (((parameter, slope), slopes), steps) in parameters.iter_mut().zip(gradient).zip(slopes).zip(steps) {
        *slopes = flush(DECAY * *slopes + (1.0 - DECAY) * slope * slope);
        let step = ((*steps + EPSILON) / (*slopes + EPSILON)).sqrt() * slope;
        *steps = flush(DECAY * *steps + (1.0 - DECAY) * step * step);
        *parameter -= step;
    }
}

/// The running means of an idle weight decay into subnormal numbers, which are very slow.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

#[cfg(test)]
pub mod tests {
    /// Checks a derivative against the change in `loss` when it is given a small nudge.
    #[track_caller]
    pub fn assert_slope(expected: f32, loss: impl Fn(f32) -> f32) {
        let measured = (loss(4e-3) - loss(-4e-3)) / 8e-3;
        assert!((measured - expected).abs() < 1e-3 + 0.02 * expected.abs(), "{measured} is not {expected}");
    }

    #[test]
    fn exp_agrees_with_the_standard_one() {
        for x in (-700..700).map(|tenths| tenths as f32 / 10.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 2e-5, "{x}");
        }
    }
}
