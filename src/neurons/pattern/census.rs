//! Which of some methods have each feature that might join a pattern.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Weights, discount};
use crate::java::structure::{Feature, FeatureFinder, Structure};

#[derive(Default)]
pub struct Census {
    /// For each feature, a bit for each method.
    holders: FxHashMap<Feature, Vec<u64>>,
    /// The number of items in each method. `None` pads a part of the census to a whole word.
    sizes: Vec<Option<usize>>,
    pub(super) methods: usize,
}

impl Census {
    pub fn take(candidates: &Weights, structures: &[Structure]) -> Self {
        let words = structures.len().div_ceil(64);
        let mut bits = vec![0; words * candidates.list.len()];
        let mut sizes = vec![None; 64 * words];
        let mut finder = FeatureFinder::default();
        for (method, structure) in structures.iter().enumerate() {
            sizes[method] = Some(structure.len());
            for candidate in finder.find(structure).iter().filter_map(|it| candidates.position(it.feature)) {
                bits[candidate * words + method / 64] |= 1 << (method % 64);
            }
        }
        let mut holders = FxHashMap::default();
        for (candidate, (feature, _)) in candidates.list.iter().enumerate() {
            holders.insert(*feature, bits[candidate * words..][..words].to_vec());
        }
        Self { holders, sizes, methods: structures.len() }
    }

    /// Adds a census of other methods, for the same features.
    #[must_use]
    pub fn join(mut self, other: Self) -> Self {
        for (feature, words) in other.holders {
            self.holders.entry(feature).or_default().extend(words);
        }
        self.sizes.extend(other.sizes);
        self.methods += other.methods;
        self
    }

    /// Each feature, with the number of methods that have it.
    pub(super) fn counts(&self) -> impl Iterator<Item = (Feature, u32)> {
        self.holders.keys().map(|&feature| (feature, self.count_both(feature, feature)))
    }

    pub(super) fn count_both(&self, one: Feature, other: Feature) -> u32 {
        self.holders[&one].iter().zip(&self.holders[&other]).map(|(a, b)| (a & b).count_ones()).sum()
    }

    /// What [`Weights::evidence`] gives for each method.
    pub(super) fn evidence(&self, weights: &Weights) -> Vec<f32> {
        let mut sums = vec![0.0; self.sizes.len()];
        for (feature, weight) in &weights.list {
            for (at, &word) in self.holders[feature].iter().enumerate() {
                let mut rest = word;
                while rest != 0 {
                    sums[64 * at + rest.trailing_zeros() as usize] += weight;
                    rest &= rest - 1;
                }
            }
        }
        sums.iter().zip(&self.sizes).filter_map(|(sum, size)| Some(sum * discount((*size)?))).collect_vec()
    }
}
