//! Names a neuron after the term that most sets its top methods apart.
//!
//! One half of the sample chooses the name and the other must confirm it, so a name is never just a
//! description of the methods that suggested it.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Activation, Sample};
use crate::embed::Term;

const TOP_METHODS: usize = 20;
const MIN_METHODS: usize = 5;
/// The share of the top methods that must have the term, in each half.
const MIN_SHARE: f32 = 0.8;
/// A term in more of all methods than this says too little.
const MAX_FREQUENCY: f32 = 0.1;

pub fn name_neurons(neurons: usize, activations: &[Vec<Activation>], sample: &Sample) -> Vec<String> {
    let methods = sample.features;
    let mut frequencies = FxHashMap::<Term, f32>::default();
    methods.iter().flat_map(|method| &method.terms).for_each(|&(term, _)| *frequencies.entry(term).or_default() += 1.0);

    // The sample is in file order, so its halves share at most one file.
    let mut firing = vec![[Vec::new(), Vec::new()]; neurons];
    for (method, fired) in activations.iter().enumerate() {
        fired.iter().for_each(|it| firing[it.neuron][2 * method / methods.len()].push((it.value, method)));
    }
    let name = |halves: [Vec<(f32, usize)>; 2]| {
        let [choosing, confirming] = halves.map(|half| term_shares(half, sample));
        let frequency = |term: &Term| frequencies[term] / methods.len() as f32;
        let candidates =
            choosing.iter().filter(|&(term, &share)| share >= MIN_SHARE && frequency(term) <= MAX_FREQUENCY);
        let enrichment = candidates.map(|(term, share)| (share * share * (share / frequency(term)).ln(), *term));
        let (_, term) = enrichment.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        confirming.get(&term).filter(|&&share| share >= MIN_SHARE)?;
        Some(sample.lexicon.get(&term)?.to_string())
    };
    firing.into_par_iter().map(|halves| name(halves).unwrap_or_default()).collect()
}

/// For each term, the share of the top methods that have it.
fn term_shares(mut firing: Vec<(f32, usize)>, sample: &Sample) -> FxHashMap<Term, f32> {
    firing.sort_by(|a, b| b.0.total_cmp(&a.0));
    firing.truncate(if firing.len() < MIN_METHODS { 0 } else { TOP_METHODS });
    let mut shares = FxHashMap::<Term, f32>::default();
    for &(term, _) in firing.iter().flat_map(|&(_, method)| &sample.features[method].terms) {
        *shares.entry(term).or_default() += 1.0;
    }
    shares.values_mut().for_each(|count| *count /= firing.len() as f32);
    shares
}
