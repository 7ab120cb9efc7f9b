//! Learns a sparse dictionary for sets of features, by turns.
//!
//! Encoding picks a few neurons for each fragment, each time the one that best explains the features that are left.
//! Decoding gives each neuron the shares of the features that it was left to explain. So neurons become parts, such as
//! an empty `catch`, where a clustering would find only whole fragments.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::fragments::Fragment;
use crate::pipeline::BehaviourSettings;
use crate::progress::Progress;

/// How many features a neuron has in training.
const WIDTH: usize = 96;
/// A neuron forgets the features that fewer of its fragments have.
const MIN_SHARE: f32 = 0.4;
/// After a fragment's first neuron, another must find this share of its own weight there.
const MIN_FIT: f32 = 0.4;
/// A neuron needs this many fragments, and is estimated from at most this many.
const MIN_MEMBERS: usize = 5;
const MAX_MEMBERS: usize = 400;
/// A neuron starts as some features of one fragment that has at most this many, each with this share.
const MAX_SEED_FEATURES: usize = 600;
const SEED_SHARE: f32 = 0.7;
/// All but the last epochs read one of this many parts of the fragments.
const PARTS: usize = 3;

/// Features by their numbers, each with the share of a neuron's fragments that have it.
type Shares = Vec<(u32, f32)>;

pub struct Learned {
    pub shares: Shares,
    /// Positions among the fragments.
    pub members: Vec<usize>,
}

/// A fragment that a neuron was picked for, with the features that were then unexplained.
struct Member {
    fragment: usize,
    unexplained: Vec<u32>,
}

struct Dictionary<'d> {
    neurons: &'d [Shares],
    weights: &'d [f32],
    /// For each feature, the neurons that have it, each with what the feature adds to its match.
    postings: Vec<Vec<(u32, f32)>>,
    /// For each neuron, one over its length.
    scales: Vec<f32>,
}

/// Neurons that explain too little are left out. Also returns each epoch's share of unexplained weight.
pub fn learn(
    fragments: &[&Fragment],
    weights: &[f32],
    size: usize,
    settings: &BehaviourSettings,
    random: &mut fastrand::Rng,
    progress: &dyn Progress,
) -> (Vec<Learned>, Vec<f32>) {
    let seeds = fragments.iter().filter(|it| it.features.len() <= MAX_SEED_FEATURES).collect_vec();
    let mut neurons = vec![Shares::new(); size.min(seeds.len() / MIN_MEMBERS)];
    let mut members = Vec::new();
    let mut losses = Vec::new();
    let epochs = settings.epochs.0;
    for epoch in 0..epochs {
        let epochs_left = epochs - epoch;
        if epoch == 0 || epochs_left > 2 {
            for neuron in neurons.iter_mut().filter(|neuron| neuron.is_empty()) {
                *neuron = seeds[random.usize(..seeds.len())].features.iter().map(|&it| (it, SEED_SHARE)).collect();
                random.shuffle(neuron);
                neuron.truncate(WIDTH);
            }
        }
        let batch = (0..fragments.len()).filter(|at| epochs_left <= 2 || at % PARTS == epoch % PARTS).collect_vec();
        let loss;
        (members, loss) = Dictionary::new(&neurons, weights).encode_all(fragments, &batch, settings.active.0);
        let decode = |members: &Vec<Member>| {
            let mut shares = shares(members, fragments, |member| &member.unexplained);
            let weight = |&(feature, share): &(u32, f32)| share * share * weights[feature as usize];
            shares.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
            shares.truncate(WIDTH);
            shares
        };
        neurons = members.par_iter().map(decode).collect();
        losses.push(loss);
        progress.advance(1);
    }

    // In use, a neuron sees a whole fragment, and not what others leave of it.
    let finish = |members: &Vec<Member>| Learned {
        shares: shares(members, fragments, |member| &fragments[member.fragment].features),
        members: members.iter().map(|member| member.fragment).collect(),
    };
    (members.par_iter().map(finish).filter(|neuron| !neuron.shares.is_empty()).collect(), losses)
}

/// Empty if there are too few members. A project's say grows only with the root of its number of them, so that one
/// project's habit does not become a neuron.
fn shares<'m>(members: &'m [Member], fragments: &[&Fragment], features: impl Fn(&'m Member) -> &'m Vec<u32>) -> Shares {
    if members.len() < MIN_MEMBERS {
        return Shares::new();
    }
    let project = |member: &Member| fragments[member.fragment].project;
    let project_sizes = members.iter().counts_by(project);
    let mut votes = FxHashMap::<u32, f32>::default();
    let mut all_votes = 0.0;
    for member in members {
        let vote = (project_sizes[&project(member)] as f32).sqrt().recip();
        all_votes += vote;
        for &feature in features(member) {
            *votes.entry(feature).or_default() += vote;
        }
    }
    // As if there were one more member, with no features, since a few agree by chance.
    let whole = all_votes * (1.0 + 1.0 / members.len() as f32);
    let shares = votes.into_iter().map(|(feature, votes)| (feature, votes / whole));
    shares.filter(|(_, share)| *share >= MIN_SHARE).sorted_by_key(|(feature, _)| *feature).collect()
}

impl<'d> Dictionary<'d> {
    fn new(neurons: &'d [Shares], weights: &'d [f32]) -> Self {
        let mut postings = vec![Vec::new(); weights.len()];
        let mut scales = Vec::new();
        for (neuron, shares) in (0..).zip(neurons) {
            let mut squared_length = f32::MIN_POSITIVE;
            for &(feature, share) in shares {
                postings[feature as usize].push((neuron, share * weights[feature as usize]));
                squared_length += share * share * weights[feature as usize];
            }
            scales.push(squared_length.sqrt().recip());
        }
        Self { neurons, weights, postings, scales }
    }

    /// Each neuron's members, and the share of the batch's weight that no neuron explains.
    fn encode_all(&self, fragments: &[&Fragment], batch: &[usize], active: usize) -> (Vec<Vec<Member>>, f32) {
        let mut members: Vec<Vec<Member>> = self.neurons.iter().map(|_| Vec::new()).collect();
        let weigh = |features: &[u32]| features.iter().map(|&it| f64::from(self.weights[it as usize])).sum::<f64>();
        let mut lost = 0.0;
        let mut total = f64::MIN_POSITIVE;
        for chunk in batch.chunks(10_000) {
            let codes: Vec<_> = chunk.par_iter().map(|&at| self.encode(at, fragments[at], active)).collect();
            for (&at, (picks, unexplained)) in chunk.iter().zip(codes) {
                lost += weigh(&unexplained);
                total += weigh(&fragments[at].features);
                for (neuron, member) in picks {
                    if members[neuron].len() < MAX_MEMBERS {
                        members[neuron].push(member);
                    }
                }
            }
        }
        (members, (lost / total) as f32)
    }

    /// The neurons that are picked for a fragment, and the features that they leave.
    fn encode(&self, position: usize, fragment: &Fragment, active: usize) -> (Vec<(usize, Member)>, Vec<u32>) {
        let mut matches = vec![0.0; self.neurons.len()];
        for &(neuron, gain) in fragment.features.iter().flat_map(|&feature| &self.postings[feature as usize]) {
            matches[neuron as usize] += gain;
        }
        let mut unexplained = fragment.features.clone();
        let mut picks = Vec::new();
        while picks.len() < active {
            let (mut best, mut best_projection) = (0, 0.0);
            for (neuron, (gain, scale)) in matches.iter().zip(&self.scales).enumerate() {
                if gain * scale > best_projection {
                    best = neuron;
                    best_projection = gain * scale;
                }
            }
            if best_projection == 0.0 || !picks.is_empty() && best_projection * self.scales[best] < MIN_FIT {
                break;
            }
            picks.push((best, Member { fragment: position, unexplained: unexplained.clone() }));
            for (feature, _) in &self.neurons[best] {
                let Ok(at) = unexplained.binary_search(feature) else { continue };
                unexplained.remove(at);
                for &(neuron, gain) in &self.postings[*feature as usize] {
                    matches[neuron as usize] -= gain;
                }
            }
        }
        (picks, unexplained)
    }
}
