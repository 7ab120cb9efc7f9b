//! Names a neuron after the term that most sets its top methods apart.
//!
//! Half of the sample's files choose the name and the other half must confirm it, so a name is never just a
//! description of the methods that suggested it.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Activation, Sample};
use crate::embed::Term;

/// In each half.
const TOP_METHODS: usize = 20;
const MIN_METHODS: usize = 5;
/// The share of the top methods that must have the term, in each half.
const MIN_SHARE: f32 = 0.8;
/// A term in more of all methods than this says too little.
const MAX_FREQUENCY: f32 = 0.1;
/// A term that already names other neurons must be this much better than one that does not, for each of them.
const REPEAT_PENALTY: f32 = 1.25;

/// Each neuron's term and its spelling, which is empty where no name holds.
pub fn name_neurons(neurons: usize, activations: &[Vec<Activation>], sample: &Sample) -> (Vec<Term>, Vec<String>) {
    let methods = sample.features;
    let mut frequencies = FxHashMap::<Term, f32>::default();
    for &(term, _) in methods.iter().flat_map(|method| &method.terms) {
        *frequencies.entry(term).or_default() += 1.0;
    }

    let mut firing = vec![[Vec::new(), Vec::new()]; neurons];
    for (method, fired) in activations.iter().enumerate() {
        for it in fired {
            firing[it.neuron][sample.files[method] as usize % 2].push((it.value, method as u32));
        }
    }
    let survey = |halves: [Vec<(f32, u32)>; 2]| {
        let [choosing, confirming] = halves.map(|half| common_terms(half, sample));
        let enrichment = |(term, share): (Term, f32)| {
            let frequency = frequencies[&term] / methods.len() as f32;
            (frequency <= MAX_FREQUENCY).then(|| (term, share.powi(4) * (share / frequency).ln()))
        };
        [choosing.into_iter().filter_map(enrichment).collect_vec(), confirming]
    };
    let surveys: Vec<_> = firing.into_par_iter().map(survey).collect();
    let mut uses = FxHashMap::<Term, i32>::default();
    let name = |[candidates, confirming]: [Vec<(Term, f32)>; 2]| {
        let worth = |&(term, enrichment): &(Term, f32)| {
            enrichment / REPEAT_PENALTY.powi(uses.get(&term).map_or(0, |it| 3.min(*it)))
        };
        let &(term, _) = candidates.iter().max_by(|a, b| worth(a).total_cmp(&worth(b)))?;
        confirming.iter().find(|(confirmed, _)| *confirmed == term)?;
        *uses.entry(term).or_default() += 1;
        Some((term, sample.lexicon.get(&term)?.to_string()))
    };
    surveys.into_iter().map(name).map(Option::unwrap_or_default).unzip()
}

/// The terms that enough of the top methods have, in order, each with that share.
fn common_terms(firing: Vec<(f32, u32)>, sample: &Sample) -> Vec<(Term, f32)> {
    let count = if firing.len() < MIN_METHODS { 0 } else { TOP_METHODS.min(firing.len()) };
    let top = firing.into_iter().k_smallest_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let terms = top.flat_map(|(_, method)| &sample.features[method as usize].terms).map(|&(term, _)| term);
    let shares =
        terms.sorted_unstable().dedup_with_count().map(|(methods, term)| (term, methods as f32 / count as f32));
    shares.filter(|&(_, share)| share >= MIN_SHARE).collect()
}
