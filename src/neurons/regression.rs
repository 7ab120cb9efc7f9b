//! A logistic regression on the few neurons that detect a property.

use itertools::Itertools;
use rayon::prelude::*;

use super::probe::{Observations, Part};
use crate::embed::kernels::sigmoid;

pub const MAX_NEURONS: usize = 8;
/// The penalty on a weight's square, where a method that has the property counts 1.
const RIDGE: f32 = 1.5;
/// A handful of examples could not outweigh that.
const EXAMPLES_RIDGE: f32 = 0.1;
const SWEEPS: usize = 12;
/// A further neuron must explain this much, or a tenth of what the first did.
const MIN_GAIN: f32 = 4.0;

pub(super) fn strength(value: f32, full_at: f32) -> f32 {
    (value / full_at).min(1.0)
}

/// What a fit should be good at.
#[derive(Clone, Copy)]
pub enum Goal {
    /// The mean of the two classes' accuracies.
    Balance,
    /// F1, where each observed method without the property stands for this many.
    F1 { negative_weight: f32 },
    /// Finding more like a few examples. The other methods are unlabelled, so many will rightly be tagged.
    Likeness,
}

pub struct Regression {
    pub bias: f32,
    /// A neuron, its weight, and the activation at which it has it in full.
    pub terms: Vec<(usize, f32, f32)>,
}

/// One neuron's strengths for the methods that are being fitted.
struct Column {
    full_at: f32,
    strengths: Vec<(usize, f32)>,
}

impl Regression {
    /// Adds neurons one at a time, each time the one that most helps, and refits all the weights.
    pub fn fit(observed: &Observations, part: &Part, goal: Goal) -> Self {
        let [negatives, positives] = observed.class_sizes(part).map(|size| size.max(1) as f32);
        let negative_weight = match goal {
            Goal::Balance => positives / negatives,
            Goal::F1 { negative_weight } => negative_weight.min(20.0 * positives / negatives),
            Goal::Likeness => 4.0 * positives / negatives,
        };
        let weight = |method: usize| if observed.labels[method] { 1.0 } else { negative_weight };
        // A few examples have many accidents, and only what most of them share is worth a neuron. Many may be of several kinds.
        let examples = positives as usize;
        let least = if matches!(goal, Goal::Likeness) { (examples / 2 + 1).min(3 + examples / 10) } else { 1 };
        let columns: Vec<Column> =
            observed.neurons.par_iter().map(|fired| Column::new(fired, &observed.labels, part, least)).collect();
        let everyone =
            Column { full_at: 1.0, strengths: part.iter().positions(|&is_in| is_in).map(|at| (at, 1.0)).collect() };
        let derivatives = |column: &Column, sums: &[f32], ridge: f32| {
            column.strengths.iter().fold((0.0, ridge), |(slope, curvature), &(method, strength)| {
                let chance = sigmoid(sums[method]);
                let pull = weight(method) * strength;
                (
                    slope + pull * (f32::from(observed.labels[method]) - chance),
                    curvature + pull * strength * chance * (1.0 - chance),
                )
            })
        };

        let ridge = if matches!(goal, Goal::Likeness) { EXAMPLES_RIDGE } else { RIDGE };
        let mut fit = Self { bias: (positives / (negatives * negative_weight)).ln(), terms: Vec::new() };
        let mut sums = vec![fit.bias; part.len()];
        let mut first_gain = None;
        while fit.terms.len() < MAX_NEURONS {
            let unused = (0..columns.len()).into_par_iter().filter(|neuron| fit.terms.iter().all(|it| it.0 != *neuron));
            let gains = unused.map(|neuron| (derivatives(&columns[neuron], &sums, 1.0), neuron));
            // Only a neuron that speaks for the property may join: a tag should not fire on silence.
            let gains = gains.map(|((slope, curvature), neuron)| (slope * slope.abs() / curvature, neuron));
            let Some((gain, neuron)) = gains.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1))) else { break };
            if gain <= MIN_GAIN.min(*first_gain.get_or_insert(gain) / 10.0).max(0.0) {
                break;
            }
            fit.terms.push((neuron, 0.0, columns[neuron].full_at));
            for _ in 0..SWEEPS {
                let terms = fit.terms.iter_mut().map(|(neuron, weight, _)| (&columns[*neuron], weight, ridge));
                for (column, weight, ridge) in terms.chain([(&everyone, &mut fit.bias, 1e-3)]) {
                    let (slope, curvature) = derivatives(column, &sums, ridge);
                    let step = ((slope - ridge * *weight) / curvature).clamp(-2.0, 2.0);
                    for &(method, strength) in &column.strengths {
                        sums[method] += step * strength;
                    }
                    *weight += step;
                }
            }
        }
        let scored = everyone.strengths.iter().map(|&(method, _)| (sums[method], observed.labels[method]));
        fit.bias -= match goal {
            Goal::Balance => 0.0,
            Goal::F1 { negative_weight } => best_cut(scored, positives, negative_weight),
            // The fit gives the chance of being an example, and most methods with the property are not. So a
            // method has it if its chance is over half of the examples' own (Elkan and Noto).
            Goal::Likeness => {
                let half = scored.filter(|it| it.1).map(|it| sigmoid(it.0)).sum::<f32>() / positives / 2.0;
                (half / (1.0 - half)).max(1e-6).ln()
            }
        };
        fit
    }

    /// Of a part's methods without and with the property, how many it tags.
    pub fn tagged(&self, observed: &Observations, part: &Part) -> [usize; 2] {
        let mut sums = vec![self.bias; part.len()];
        for &(neuron, weight, full_at) in &self.terms {
            for &(method, value) in &observed.neurons[neuron] {
                sums[method as usize] += weight * strength(value, full_at);
            }
        }
        observed.class_sizes(&sums.iter().zip(part).map(|(&sum, &is_in)| is_in && sum > 0.0).collect_vec())
    }
}

impl Column {
    /// A neuron counts in full where it fires as strongly as it does for most methods that have the property.
    fn new(fired: &[(u32, f32)], labels: &[bool], part: &Part, least: usize) -> Self {
        let fired = fired.iter().map(|&(method, value)| (method as usize, value)).filter(|&(method, _)| part[method]);
        let positive =
            fired.clone().filter(|&(method, _)| labels[method]).map(|it| it.1).sorted_by(f32::total_cmp).collect_vec();
        match positive.get(positive.len() * 2 / 5).filter(|_| positive.len() >= least) {
            Some(&full_at) => {
                Self { full_at, strengths: fired.map(|(method, value)| (method, strength(value, full_at))).collect() }
            }
            None => Self { full_at: 1.0, strengths: Vec::new() },
        }
    }
}

/// The sum above which tagging gives the best F1.
fn best_cut(scored: impl Iterator<Item = (f32, bool)>, positives: f32, negative_weight: f32) -> f32 {
    let mut right = 0.0;
    let mut wrong = 0.0;
    let mut best = (0.0, 0.0);
    for ((sum, label), (next, _)) in scored.sorted_by(|a, b| b.0.total_cmp(&a.0)).tuple_windows() {
        if label {
            right += 1.0;
        } else {
            wrong += negative_weight;
        }
        let f1 = 2.0 * right / (positives + right + wrong);
        if next < sum && f1 > best.0 {
            best = (f1, (sum + next) / 2.0);
        }
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_property_split_between_two_neurons_takes_those_two() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut neurons: Vec<Vec<_>> =
            (0..30).map(|_| (0..2000).map(|at| (at, 20.0 * rng.f32())).filter(|it| it.1 < 1.0).collect()).collect();
        neurons[7] = (0..2000).step_by(20).map(|at| (at, 1.0 + rng.f32())).collect();
        neurons[19] = (10..2000).step_by(20).map(|at| (at, 0.1 + 0.1 * rng.f32())).collect();
        let observed = Observations { labels: (0..2000).map(|at| at % 10 == 0).collect(), neurons };
        let [seen, unseen] = [true, false].map(|is_first| (0..2000).map(|at| (at < 1000) == is_first).collect_vec());
        for goal in [Goal::Balance, Goal::F1 { negative_weight: 5.0 }, Goal::Likeness] {
            let fit = Regression::fit(&observed, &seen, goal);
            assert_eq!(fit.terms.iter().map(|it| it.0).sorted().collect_vec(), [7, 19]);
            assert_eq!(fit.tagged(&observed, &unseen), [0, 100]);
        }
    }
}
