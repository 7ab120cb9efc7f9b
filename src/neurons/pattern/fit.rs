//! Weighs the features that examples share, and sets the cut-off.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Census, Weights, discount};
use crate::embed::kernels::sigmoid;
use crate::java::structure::Feature;

/// The most features that are counted over the index, for the examples and again for the counterexamples.
const MAX_CANDIDATES: usize = 4000;
/// The most features that speak for a method, and against it.
const MAX_FOR: usize = 100;
const MAX_AGAINST: usize = 30;
/// What the features of counterexamples weigh together, where those of the examples weigh 1.
const WEIGHT_AGAINST: f32 = -0.2;
/// How much less a shared feature is worth if the counterexamples have it too.
const DOUBT: f32 = 0.4;
/// At most this many examples are left out in turn.
const MAX_TRIALS: usize = 10;

// The log-odds that a method is right are linear in its evidence, in how much of the pattern an example has when it is
// left out, and in the evidence of the method at a fixed rank. That last term lets a rare behaviour take weaker matches
// than a common one. docs/neurons.md says where the numbers come from.
const PER_EVIDENCE: f32 = 10.5;
const PER_AGREEMENT: f32 = -2.5;
const PER_RIVAL: f32 = -2.8;
const BASE: f32 = -2.6;
const RIVAL_RANK: usize = 20;

/// A method, or some lines of one.
pub struct Example {
    pub features: FxHashSet<Feature>,
    pub items: usize,
}

pub struct Examples {
    /// Never empty.
    pub like: Vec<Example>,
    pub unlike: Vec<Example>,
}

pub struct Fitted {
    /// With the bias, a method's evidence gives the log-odds that it is right.
    pub weights: Weights,
    pub bias: f32,
    /// The mean chance of the methods that it tags.
    pub precision: f32,
    /// The share of the examples that a fit to the others tags. Zero if there is only one.
    pub recall: f32,
}

impl Examples {
    /// The features that a fit may use, to all the examples or to all but one.
    pub fn candidates(&self) -> Weights {
        let count = |examples: &[Example]| examples.iter().flat_map(|it| it.features.iter().copied()).counts();
        let own = count(&self.like);
        let least = quorum(self.like.len() - 1);
        let shared = own.iter().map(|(&feature, &count)| (Reverse(count), feature)).filter(|it| it.0.0 >= least);
        let foreign = count(&self.unlike).into_iter().filter(|(feature, _)| !own.contains_key(feature));
        let foreign = foreign.map(|(feature, count)| (Reverse(count), feature));
        let both = shared.k_smallest(MAX_CANDIDATES).chain(foreign.k_smallest(MAX_CANDIDATES));
        Weights::new(both.map(|(_, feature)| (feature, 1.0)).collect())
    }

    /// `census` must be of the candidates, in `share` of the index's other methods.
    pub fn fit(&self, census: &Census, share: f32) -> Fitted {
        let weights = self.weigh(census, None);
        let trials = if self.like.len() > 1 { self.like.len().min(MAX_TRIALS) } else { 0 };
        let held_out = |at: usize| {
            let others = self.weigh(census, Some(at)).list;
            others.iter().filter(|(feature, _)| self.like[at].features.contains(feature)).map(|it| it.1).sum()
        };
        let held_out: Vec<f32> = (0..trials).into_par_iter().map(held_out).collect();
        let agreement = held_out.iter().sum::<f32>() / trials.max(1) as f32;

        let evidence = census.evidence(&weights);
        let rank = (RIVAL_RANK as f32 * share).ceil() as usize;
        let rival = evidence.iter().copied().k_largest_by(rank, f32::total_cmp).last().unwrap_or(0.0);
        let bias = BASE + PER_AGREEMENT * agreement + PER_RIVAL * rival;
        let log_odds = |evidence: f32| bias + PER_EVIDENCE * evidence;
        let chances = evidence.into_iter().map(log_odds).filter(|odds| *odds > 0.0).map(sigmoid).collect_vec();
        let found = held_out.iter().zip(&self.like).filter(|(sum, it)| log_odds(*sum * discount(it.items)) > 0.0);
        Fitted {
            weights: Weights::new(weights.list.iter().map(|&(it, weight)| (it, PER_EVIDENCE * weight)).collect()),
            bias,
            precision: chances.iter().sum::<f32>() / chances.len().max(1) as f32,
            recall: found.count() as f32 / trials.max(1) as f32,
        }
    }

    /// A feature weighs more the more examples have it, and the rarer it is elsewhere. The positive weights sum to 1.
    pub fn weigh(&self, census: &Census, left_out: Option<usize>) -> Weights {
        let like = (0..self.like.len()).filter(|&at| Some(at) != left_out).map(|at| &self.like[at]).collect_vec();
        let is_alone = like.len() == 1;
        let sharpness = (30.0 / like.len() as f32).clamp(3.0, 6.0);
        // The rarest features of one example are accidents, and with more examples they are the point.
        let rarest = 1.0 + census.methods as f32 / 250.0 / (like.len() as f32).powi(3);
        let idiom_holders = 10.0 + census.methods as f32 / 500.0;
        let mut shared = Vec::new();
        let mut foreign = Vec::new();
        for (feature, holders) in census.counts() {
            let count = like.iter().filter(|example| example.features.contains(&feature)).count();
            let count_against = self.unlike.iter().filter(|other| other.features.contains(&feature)).count();
            let share_against = count_against as f32 / (self.unlike.len() + 1) as f32;
            let rarity = (census.methods as f32 / (holders as f32 + rarest)).ln().max(0.1);
            if count >= quorum(like.len()) && (holders > 0 || !is_alone) {
                let support = if is_alone {
                    holders as f32 / (holders as f32 + idiom_holders)
                } else {
                    (count as f32 / like.len() as f32).powf(sharpness)
                };
                let trust = (1.0 - DOUBT * share_against).powi(2);
                shared.push((feature, support * rarity.powi(3) * trust));
            } else if count == 0 && count_against > 0 && holders > 0 {
                foreign.push((feature, share_against.powi(3) * rarity));
            }
        }
        keep_heaviest(&mut shared, MAX_FOR);
        keep_heaviest(&mut foreign, MAX_AGAINST);
        // Of one example, the features that come together are all that tells an idiom from an accident.
        if !is_alone {
            divide_repeats(census, &mut shared);
        }
        divide_repeats(census, &mut foreign);
        scale(&mut shared, 1.0);
        scale(&mut foreign, WEIGHT_AGAINST);
        Weights::new([shared, foreign].concat())
    }
}

/// The fewest examples that must have a feature. A few have many accidents, and many may be of several kinds.
fn quorum(examples: usize) -> usize {
    (examples / 2 + 1).min(3 + examples / 10)
}

fn keep_heaviest(features: &mut Vec<(Feature, f32)>, most: usize) {
    features.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    features.truncate(most);
}

/// Features that mostly occur together say one thing many times, so they divide their weight.
fn divide_repeats(census: &Census, features: &mut [(Feature, f32)]) {
    let count = |one: usize, other: usize| census.count_both(features[one].0, features[other].0) as f32 + 1.0;
    let counts = (0..features.len()).map(|at| count(at, at)).collect_vec();
    let mut repeats = vec![1.0; features.len()];
    for [one, other] in (0..features.len()).array_combinations() {
        let overlap = (count(one, other) / (counts[one] * counts[other]).sqrt()).powf(1.5);
        repeats[one] += overlap;
        repeats[other] += overlap;
    }
    for ((_, weight), repeats) in features.iter_mut().zip(repeats) {
        *weight /= repeats;
    }
}

fn scale(features: &mut [(Feature, f32)], total: f32) {
    let sum: f32 = features.iter().map(|(_, weight)| weight).sum();
    for (_, weight) in features {
        *weight *= total / sum;
    }
}
