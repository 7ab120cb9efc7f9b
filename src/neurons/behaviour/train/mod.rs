//! Trains a behaviour network, without labels. The result does not depend on the number of threads.

mod dictionary;
mod fragments;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Behaviours, FULL_WEIGHT, Lists, MIN_THRESHOLD};
use crate::error::{Error, Result};
use crate::java::Extractor;
use crate::java::structure::{Feature, FeatureFinder, Highlight, Occurrence, Spelled, Structure};
use crate::pipeline::BehaviourSettings;
use crate::progress::Progress;
use dictionary::Learned;
use fragments::{Fragment, Vocabulary};

/// How many features a trained neuron keeps.
const NEURON_FEATURES: usize = 48;
/// A skeleton shows the features that this share of a neuron's fragments have.
const SKELETON_SHARE: f32 = 0.6;

/// A neuron that would fire for more of the training methods gets a higher threshold, up to this one. A loose match to
/// a common pattern says little, and such matches would be most of the activations.
const COMMON_RATE: f32 = 0.002;
const MAX_THRESHOLD: u32 = FULL_WEIGHT * 3 / 4;

/// One way to look at the fragments, for which some of the neurons are trained.
struct View {
    share_of_neurons: f32,
    /// The share of the fragments with no control construct, and with one, that are kept. They are by far the commonest.
    kept_fragments: [f32; 2],
    /// What a feature counts for if it holds a name, and if it is not about control.
    with_name: f32,
    without_control: f32,
}

/// By itself, the first would spend its neurons on the many variants of what is common, such as logging. The second
/// finds the rarer shapes of control flow, such as trying again in a loop.
const VIEWS: [View; 2] = [
    View { share_of_neurons: 0.6, kept_fragments: [0.25, 1.0], with_name: 1.0, without_control: 1.0 },
    View { share_of_neurons: 0.4, kept_fragments: [0.0, 0.2], with_name: 0.3, without_control: 0.2 },
];

pub struct TrainingMethod<'m> {
    pub source: &'m str,
    /// Hashes that tell files and projects apart.
    pub file: u64,
    pub project: u64,
}

struct Neuron<'f> {
    /// Rarest first.
    features: Vec<Kept>,
    /// The fragment that its skeleton is drawn from.
    clearest: &'f Fragment,
}

/// A neuron's feature, by its number in the vocabulary.
struct Kept {
    feature: u32,
    share: f32,
    weight: f32,
}

/// How often training reports progress.
pub fn steps(settings: &BehaviourSettings) -> usize {
    VIEWS.len() * settings.epochs.0
}

/// Also returns the share of the fragments' weight that each epoch left unexplained.
pub fn train(
    methods: &[TrainingMethod],
    settings: &BehaviourSettings,
    seed: u64,
    progress: &dyn Progress,
) -> Result<(Behaviours, Vec<f32>)> {
    let read = |extractor: &mut Extractor, method: &TrainingMethod| {
        extractor.extract_member(method.source, |it| Structure::read(it.syntax)).unwrap_or_default()
    };
    let structures: Vec<Structure> = methods.par_iter().map_init(Extractor::for_text, read).collect();
    let mut vocabulary = Vocabulary::new(methods, &structures);
    let fragments = fragments::draw(methods, &structures, &mut vocabulary, seed);
    let mut random = fastrand::Rng::with_seed(seed);
    let mut neurons = Vec::new();
    let mut losses = vec![0.0; settings.epochs.0];
    for view in &VIEWS {
        let is_kept = |it: &&Fragment| view.kept_fragments.get(it.controls).is_none_or(|&share| random.f32() < share);
        let seen = fragments.iter().filter(is_kept).collect_vec();
        let weights = view.weights(&vocabulary);
        let size = (view.share_of_neurons * settings.neurons.0 as f32).round() as usize;
        let (learned, own_losses) = dictionary::learn(&seen, &weights, size, settings, &mut random, progress);
        for neuron in learned {
            let features = heaviest_features(&neuron, &weights, &vocabulary);
            neurons.push(Neuron { clearest: clearest(&neuron, &features, &seen), features });
        }
        for (loss, own) in losses.iter_mut().zip(own_losses) {
            *loss += own * view.share_of_neurons;
        }
    }
    if neurons.is_empty() {
        return Err(Error::new("its fragments of code have too little in common").hint("train on more code"));
    }

    let mut network = with_thresholds(assemble(&neurons, &vocabulary), &structures);
    let describe = |extractor: &mut Extractor, neuron: &Neuron| {
        let source = methods[neuron.clearest.method].source;
        extractor.extract_member(source, |it| skeleton(&Spelled::read(it.syntax), neuron, &vocabulary))
    };
    let skeletons = neurons.par_iter().map_init(Extractor::for_text, describe);
    network.skeletons = skeletons.map(Option::unwrap_or_default).collect();
    Ok((network, losses))
}

impl View {
    /// A feature weighs more the rarer it is.
    fn weights(&self, vocabulary: &Vocabulary) -> Vec<f32> {
        let weight = |(rarity, sample): (&f32, &Occurrence)| {
            let for_name = if sample.has_name() { self.with_name } else { 1.0 };
            let for_control = if sample.is_about_control() { 1.0 } else { self.without_control };
            rarity * rarity * for_name * for_control
        };
        vocabulary.rarities.iter().zip(&vocabulary.samples).map(weight).collect()
    }
}

/// In a neuron, a feature also weighs more the more surely its fragments have it.
fn heaviest_features(neuron: &Learned, weights: &[f32], vocabulary: &Vocabulary) -> Vec<Kept> {
    let rarity = |feature: u32| vocabulary.rarities[feature as usize];
    let weigh =
        |&(feature, share): &(u32, f32)| Kept { feature, share, weight: share.powi(3) * weights[feature as usize] };
    let mut kept = neuron.shares.iter().map(weigh).collect_vec();
    kept.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    kept.truncate(NEURON_FEATURES);
    kept.sort_by(|a, b| rarity(b.feature).total_cmp(&rarity(a.feature)));
    kept
}

fn assemble(neurons: &[Neuron], vocabulary: &Vocabulary) -> Behaviours {
    // The commonest features get the first numbers, so that what is read most lies together in memory.
    let rarity = |feature: u32| vocabulary.rarities[feature as usize];
    let used = neurons.iter().flat_map(|neuron| &neuron.features).map(|kept| kept.feature).unique();
    let used = used.sorted_by(|&a, &b| rarity(a).total_cmp(&rarity(b))).collect_vec();
    let numbers: FxHashMap<u32, u32> = used.iter().copied().zip(0..).collect();
    let mut entries = Vec::new();
    for (neuron, Neuron { features, .. }) in (0..).zip(neurons) {
        let mut weight_left: f32 = features.iter().map(|kept| kept.weight).sum();
        let mut units_left = FULL_WEIGHT;
        for (at, kept) in features.iter().enumerate() {
            let is_last = at + 1 == features.len();
            let share = if is_last { 1.0 } else { (kept.weight / weight_left).clamp(0.0, 1.0) };
            let units = (share * units_left as f32).round() as u32;
            entries.push((neuron, [numbers[&kept.feature], units]));
            weight_left -= kept.weight;
            units_left -= units;
        }
    }
    let features = used.iter().map(|&feature| vocabulary.features[feature as usize]).collect();
    Behaviours::new(features, Lists::new(neurons.len(), &entries), vec![MIN_THRESHOLD; neurons.len()])
}

/// Of a neuron's fragments, the one that has most of what they share, and little else.
fn clearest<'f>(neuron: &Learned, kept: &[Kept], fragments: &[&'f Fragment]) -> &'f Fragment {
    let merit = |fragment: &Fragment| {
        let shared = kept.iter().filter(|it| it.share >= SKELETON_SHARE);
        let present = shared.filter(|it| fragment.features.binary_search(&it.feature).is_ok());
        (present.map(|it| it.weight).sum::<f32>() + 1.0) / (fragment.items.len() as f32).powf(0.1)
    };
    let members = neuron.members.iter().map(|&member| fragments[member]);
    members.max_by(|a, b| merit(a).total_cmp(&merit(b))).expect("a neuron has fragments")
}

fn skeleton(method: &Spelled, neuron: &Neuron, vocabulary: &Vocabulary) -> String {
    let Neuron { features: kept, clearest: fragment } = neuron;
    let highest_share = kept.iter().map(|it| it.share).fold(0.0, f32::max);
    let shown = kept.iter().filter(|it| it.share >= SKELETON_SHARE * highest_share);
    let weights: FxHashMap<Feature, f32> =
        shown.map(|it| (vocabulary.features[it.feature as usize], it.weight)).collect();
    let mut finder = FeatureFinder::default();
    let occurrences = Occurrence::within(finder.find(&method.structure), fragment.items.clone());
    Highlight::new(method, occurrences, |feature| weights.get(&feature).copied().unwrap_or(0.0), 1.0).skeleton()
}

/// Also notes how often each neuron then fires.
fn with_thresholds(network: Behaviours, structures: &[Structure]) -> Behaviours {
    let fired = structures.par_iter().map_init(|| network.encoder(), |encoder, it| encoder.activate(it));
    let mut sums = vec![Vec::new(); network.neurons()];
    for activation in fired.collect::<Vec<_>>().into_iter().flatten() {
        sums[activation.neuron].push((activation.value * FULL_WEIGHT as f32) as u32);
    }
    let common = (COMMON_RATE * structures.len() as f32) as usize;
    let mut thresholds = Vec::new();
    let mut usual_rates = Vec::new();
    for mut sums in sums {
        sums.sort_unstable_by(|a, b| b.cmp(a));
        let threshold = sums.get(common).map_or(MIN_THRESHOLD, |&sum| sum.clamp(MIN_THRESHOLD, MAX_THRESHOLD));
        let firings =
            if threshold == MIN_THRESHOLD { sums.len() } else { sums.partition_point(|&sum| sum >= threshold) };
        thresholds.push(threshold);
        usual_rates.push(firings as f32 / structures.len() as f32);
    }
    Behaviours { usual_rates, ..Behaviours::new(network.features, network.weights, thresholds) }
}
