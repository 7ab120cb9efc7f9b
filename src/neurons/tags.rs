//! Tags: a property, and a logistic regression on the few neurons that detect it.

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::probe::{Observations, Part};
use super::property::Property;
use crate::embed::kernels::sigmoid;

pub const MAX_NEURONS: usize = 8;
/// The penalty on a weight's square, where a method that has the property counts 1.
const RIDGE: f32 = 1.5;
/// A handful of examples could not outweigh that.
const EXAMPLES_RIDGE: f32 = 0.1;
const SWEEPS: usize = 12;
/// A further neuron must explain this much, or a tenth of what the first did.
const MIN_GAIN: f32 = 4.0;

/// The content of a tag's file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tag {
    /// Whether the two classes count equally, however rare the property is. That finds more, less precisely.
    #[serde(default)]
    pub balanced: bool,
    pub definition: Property,
    /// A hash of the definition as it was when `fit` was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fitted_to: Option<String>,
    pub held_out: Option<Quality>,
    pub fit: Option<Fit>,
    /// Those for other models: another head's, a colleague's, or the ones before a retraining.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_fits: Vec<OtherFit>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OtherFit {
    pub fitted_to: Option<String>,
    pub held_out: Option<Quality>,
    pub fit: Fit,
}

impl Tag {
    pub fn fits(&self) -> impl Iterator<Item = &Fit> {
        self.fit.iter().chain(self.other_fits.iter().map(|other| &other.fit))
    }

    /// Makes the first fit that passes the test the main one.
    pub fn prefer(&mut self, is_wanted: impl Fn(&Fit) -> bool) {
        let Some(position) = self.fits().position(is_wanted) else { return };
        let mut all = self.take_fits();
        let OtherFit { fitted_to, held_out, fit } = all.remove(position);
        self.fitted_to = fitted_to;
        self.held_out = held_out;
        self.fit = Some(fit);
        self.other_fits = all;
    }

    /// Adds another version's fits, for the models that this one has none for.
    pub fn add_fits_of(&mut self, mut other: Self) {
        for candidate in other.take_fits() {
            if self.fits().all(|fit| fit.model != candidate.fit.model) {
                self.other_fits.push(candidate);
            }
        }
    }

    fn take_fits(&mut self) -> Vec<OtherFit> {
        let main =
            self.fit.take().map(|fit| OtherFit { fitted_to: self.fitted_to.take(), held_out: self.held_out, fit });
        main.into_iter().chain(std::mem::take(&mut self.other_fits)).collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quality {
    pub precision: f32,
    pub recall: f32,
    /// How many distinct methods had the property.
    pub positives: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fit {
    pub network: String,
    /// The fingerprint of the network's model. Under any other, the numbers mean nothing.
    pub model: String,
    /// A method has the tag when this and its neurons' contributions sum to more than zero.
    pub bias: f32,
    pub neurons: Vec<Detector>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Detector {
    pub layer: u16,
    pub neuron: u32,
    /// For the reader only.
    pub name: Option<String>,
    /// The contribution grows with the activation, and reaches `weight` at `full_at`.
    pub weight: f32,
    pub full_at: f32,
}

impl Fit {
    /// From a half to 1 if the method has the tag, given each neuron's activation by layer and number.
    pub fn score(&self, value: impl Fn(i32, i32) -> f32) -> Option<f32> {
        let part = |it: &Detector| it.weight * strength(value(it.layer.into(), it.neuron as i32), it.full_at);
        let sum = self.bias + self.neurons.iter().map(part).sum::<f32>();
        (sum > 0.0).then(|| sigmoid(sum))
    }
}

fn strength(value: f32, full_at: f32) -> f32 {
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
