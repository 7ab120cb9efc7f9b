//! The behaviour network: a sparse autoencoder over the structure of fragments of code, such as an `if` or a loop.
//!
//! A neuron is a few weighted features that tend to occur together. Its activation is the share of that weight which the
//! method's best fragment has, so it can always point to the lines that fired.

mod shipped;
mod train;

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
pub use shipped::{MODEL, labels};
pub use train::{TrainingMethod, steps, train};

use super::Activation;
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::java::structure::{Feature, FeatureFinder, Highlight, Occurrence, Spelled, Structure};

/// What each neuron's weights sum to. They are integers, so the order in which they are added changes no bit.
const FULL_WEIGHT: u32 = 1 << 14;
/// No neuron fires for a fragment that has less of its weight.
const MIN_THRESHOLD: u32 = FULL_WEIGHT * 55 / 100;
/// Activations are multiples of this weight, which keeps their tables and histograms small.
const STEP: u32 = FULL_WEIGHT / 256;
/// A neuron is found through its rarest features, its triggers, since common ones would lead to most neurons. It has
/// enough of them that it cannot fire without this much of their weight.
const TRIGGER_MARGIN: u32 = FULL_WEIGHT * 20 / 100;

pub struct Behaviours {
    /// A feature's position here is its number.
    features: Vec<Feature>,
    numbers: FxHashMap<Feature, u32>,
    /// For each neuron, the numbers of its features with their weights, rarest first.
    weights: Lists,
    /// For each neuron, the weight from which it fires.
    thresholds: Vec<u32>,
    /// For each feature, the neurons that it triggers, with its weight in each.
    triggers: Lists,
    /// For each neuron, how much weight its triggers must have in a fragment for it to have a chance.
    needed: Vec<i16>,
    /// For each neuron, the code that its fragments share.
    pub skeletons: Vec<String>,
    /// For each neuron, words for what it is about, beyond its name.
    pub topics: Vec<String>,
    /// For each neuron, the share of the training methods for which it fires.
    pub usual_rates: Vec<f32>,
}

/// Lists of pairs of a number and a weight, laid end to end.
struct Lists {
    starts: Vec<u32>,
    pairs: Vec<[u32; 2]>,
}

/// Runs the network, and keeps its buffers from one method to the next.
pub struct Encoder<'b> {
    network: &'b Behaviours,
    finder: FeatureFinder,
    /// The method's occurrences of known features, each with that feature's number in place of its hash.
    known: Vec<Occurrence>,
    /// For each feature, whether the fragment at hand has it, and a list of those that it has.
    is_present: Vec<bool>,
    present: Vec<u32>,
    /// For each neuron, the weight of triggers that it still needs in that fragment.
    lacking: Vec<i16>,
}

impl Lists {
    fn len(&self) -> usize {
        self.starts.len() - 1
    }

    fn of(&self, owner: usize) -> &[[u32; 2]] {
        &self.pairs[self.starts[owner] as usize..self.starts[owner + 1] as usize]
    }

    /// `entries` are an owner's position and one of its pairs.
    fn new(owners: usize, entries: &[(u32, [u32; 2])]) -> Self {
        let mut starts = vec![0; owners + 1];
        for &(owner, _) in entries {
            starts[owner as usize + 1] += 1;
        }
        for owner in 0..owners {
            starts[owner + 1] += starts[owner];
        }
        let mut next = starts.clone();
        let mut pairs = vec![[0; 2]; entries.len()];
        for &(owner, pair) in entries {
            pairs[next[owner as usize] as usize] = pair;
            next[owner as usize] += 1;
        }
        Self { starts, pairs }
    }
}

impl Behaviours {
    fn new(features: Vec<Feature>, weights: Lists, thresholds: Vec<u32>) -> Self {
        let mut triggers = Vec::with_capacity(weights.pairs.len());
        let mut needed = Vec::with_capacity(weights.len());
        for (neuron, &threshold) in thresholds.iter().enumerate() {
            let mut untriggered = FULL_WEIGHT;
            for &[feature, weight] in weights.of(neuron) {
                if untriggered + TRIGGER_MARGIN <= threshold {
                    break;
                }
                untriggered -= weight;
                triggers.push((feature, [neuron as u32, weight]));
            }
            needed.push((threshold - untriggered) as i16);
        }
        Self {
            numbers: features.iter().copied().zip(0..).collect(),
            triggers: Lists::new(features.len(), &triggers),
            thresholds,
            needed,
            skeletons: vec![String::new(); weights.len()],
            topics: vec![String::new(); weights.len()],
            usual_rates: vec![0.0; weights.len()],
            features,
            weights,
        }
    }

    pub fn neurons(&self) -> usize {
        self.weights.len()
    }

    pub fn encoder(&self) -> Encoder<'_> {
        Encoder {
            network: self,
            finder: FeatureFinder::default(),
            known: Vec::new(),
            is_present: vec![false; self.features.len()],
            present: Vec::new(),
            lacking: self.needed.clone(),
        }
    }

    /// The lines on which a neuron finds its features in the method's best fragment, counted from 0 at the first.
    pub fn lines(&self, neuron: usize, method: &Spelled) -> Vec<u32> {
        let pairs = self.weights.of(neuron).iter();
        let weights: FxHashMap<Feature, u32> =
            pairs.map(|&[feature, weight]| (self.features[feature as usize], weight)).collect();
        let mut finder = FeatureFinder::default();
        let all = finder.find(&method.structure);
        let sum_in = |fragment: &Range<usize>| -> u32 {
            let features = Occurrence::within(all, fragment.clone()).map(|it| it.feature);
            features.filter(|feature| weights.contains_key(feature)).unique().map(|feature| weights[&feature]).sum()
        };
        // Of equals this takes the last, which is the innermost.
        let Some(best) = method.structure.fragments().into_iter().max_by_key(sum_in) else { return Vec::new() };
        let weight = |feature| weights.get(&feature).map_or(0.0, |&weight| weight as f32);
        Highlight::new(method, Occurrence::within(all, best), weight, Highlight::TELLING).lines()
    }

    pub(super) fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        out.words("features", &self.features)
            .words("starts", &self.weights.starts)
            .words("weights", self.weights.pairs.as_flattened())
            .words("thresholds", &self.thresholds)
            .json("skeletons", &self.skeletons)
            .lines("topics", &self.topics)
            .floats("usual_rates", &self.usual_rates)
    }

    pub(super) fn load(tensors: &TensorReader) -> Result<Self, String> {
        let features = tensors.words("features")?;
        let pairs = tensors.words("weights")?.as_chunks().0.to_vec();
        let weights = Lists { starts: tensors.words("starts")?, pairs };
        let skeletons: Vec<String> = tensors.json("skeletons")?;
        let thresholds = tensors.words("thresholds")?;
        let neurons = skeletons.len();
        let is_whole = |neuron: usize| {
            weights.of(neuron).iter().map(|&[_, weight]| u64::from(weight)).sum::<u64>() == u64::from(FULL_WEIGHT)
        };
        let is_sound = weights.starts.len() == neurons + 1
            && thresholds.len() == neurons
            && thresholds.iter().all(|threshold| (MIN_THRESHOLD..=FULL_WEIGHT).contains(threshold))
            && weights.starts.is_sorted()
            && weights.starts[neurons] as usize == weights.pairs.len()
            && weights.pairs.iter().all(|&[feature, _]| (feature as usize) < features.len())
            && (0..neurons).all(is_whole);
        if !is_sound {
            return Err("its weights do not fit its neurons".into());
        }
        Ok(Self {
            skeletons,
            topics: tensors.lines("topics", neurons)?,
            usual_rates: tensors.floats("usual_rates", neurons)?,
            ..Self::new(features, weights, thresholds)
        })
    }
}

impl Encoder<'_> {
    /// The neurons that fire for a method, in order of their number.
    pub fn activate(&mut self, structure: &Structure) -> Vec<Activation> {
        self.known.clear();
        for occurrence in self.finder.find(structure) {
            if let Some(&number) = self.network.numbers.get(&occurrence.feature) {
                let mut numbered = *occurrence;
                numbered.feature = number;
                self.known.push(numbered);
            }
        }
        let mut fired = Vec::new();
        for fragment in structure.fragments() {
            self.activate_fragment(fragment, &mut fired);
        }
        fired.sort_unstable_by(|a, b| a.neuron.cmp(&b.neuron).then(b.value.total_cmp(&a.value)));
        fired.dedup_by_key(|it| it.neuron);
        fired
    }

    fn activate_fragment(&mut self, fragment: Range<usize>, fired: &mut Vec<Activation>) {
        let Self { network, known, is_present, present, lacking, .. } = self;
        for occurrence in Occurrence::within(known, fragment) {
            if !std::mem::replace(&mut is_present[occurrence.feature as usize], true) {
                present.push(occurrence.feature);
            }
        }
        let mut candidates = Vec::new();
        for &feature in present.iter() {
            for &[neuron, weight] in network.triggers.of(feature as usize) {
                let lacking = &mut lacking[neuron as usize];
                *lacking -= weight as i16;
                if *lacking <= 0 {
                    candidates.push(neuron as usize);
                    // All its other triggers cannot bring this back to zero.
                    *lacking = i16::MAX;
                }
            }
        }
        for neuron in candidates {
            let pairs = network.weights.of(neuron).iter();
            let sum: u32 = pairs.map(|&[feature, weight]| weight * u32::from(is_present[feature as usize])).sum();
            if sum >= network.thresholds[neuron] {
                fired.push(Activation { neuron, value: (sum / STEP * STEP) as f32 / FULL_WEIGHT as f32 });
            }
        }
        lacking.copy_from_slice(&network.needed);
        for feature in present.drain(..) {
            is_present[feature as usize] = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::FilePath;
    use crate::java::Extractor;
    use crate::neurons::Network;

    /// Every neuron on every fragment, without triggers.
    fn activate_plainly(network: &Behaviours, structure: &Structure) -> Vec<Activation> {
        let mut finder = FeatureFinder::default();
        let all = finder.find(structure);
        let mut best = vec![0; network.neurons()];
        for fragment in structure.fragments() {
            let present: rustc_hash::FxHashSet<_> = Occurrence::within(all, fragment).map(|it| it.feature).collect();
            for (neuron, best) in best.iter_mut().enumerate() {
                let pairs = network.weights.of(neuron).iter();
                let found = pairs.filter(|[feature, _]| present.contains(&network.features[*feature as usize]));
                *best = found.map(|[_, weight]| weight).sum::<u32>().max(*best);
            }
        }
        let fired = best.into_iter().enumerate().filter(|&(neuron, sum)| sum >= network.thresholds[neuron]);
        fired.map(|(neuron, sum)| Activation { neuron, value: (sum / STEP) as f32 / 256.0 }).collect()
    }

    #[test]
    fn triggers_miss_no_neuron() {
        let shipped = Network::shipped();
        let network = shipped.behaviours().unwrap();
        let mut encoder = network.encoder();
        let mut activations = 0;
        let java = include_str!("../../../bench/agreement/CallOracle.java");
        Extractor::for_text().extract_text(&FilePath::default(), crate::facts::Dialect::PLAIN, java, |file| {
            for method in &file.methods {
                let structure = Structure::read(method.syntax);
                let fired = encoder.activate(&structure);
                assert_eq!(fired, activate_plainly(network, &structure), "{}", method.name);
                activations += fired.len();
            }
        });
        assert!(activations > 100, "{activations}");
    }

    #[test]
    fn the_shipped_network_is_small_and_has_distinct_names() {
        assert!(MODEL.len() < 10_000_000);
        assert!(labels().count() >= 300);
        assert!(labels().map(|label| label.name).all_unique() && labels().map(|label| label.neuron).all_unique());
    }
}
