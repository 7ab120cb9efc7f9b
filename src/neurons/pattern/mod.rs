//! What the structures of a few examples share. A tag that is made of examples scores methods by how much of it they have.
//!
//! A behaviour is a small part of a method, so what else a method does hardly counts against it.

mod census;
mod fit;

use std::collections::BTreeMap;

pub use census::Census;
pub use fit::{Example, Examples, Fitted};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::java::structure::{Feature, FeatureFinder, Highlight, Occurrence, Spelled};

/// Names the features that a pattern is made of.
pub const MODEL: &str = "structure-1";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    /// For the reader only.
    pub skeleton: String,
    /// By the hash of each feature.
    pub weights: BTreeMap<FeatureName, f32>,
}

/// Written in hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FeatureName(pub Feature);

impl TryFrom<String> for FeatureName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Feature::from_str_radix(&text, 16).map(Self).map_err(|_| format!("`{text}` is not the hash of a feature"))
    }
}

impl From<FeatureName> for String {
    fn from(name: FeatureName) -> Self {
        format!("{:08x}", name.0)
    }
}

impl Pattern {
    pub fn weights(&self) -> Weights {
        Weights::new(self.weights.iter().map(|(name, &weight)| (name.0, weight)).collect())
    }
}

/// Features with their weights, ready to be looked for.
pub struct Weights {
    pub list: Vec<(Feature, f32)>,
    positions: FxHashMap<Feature, usize>,
    /// A bit for the end of each hash. Most features of a method are not among these, and this says so quickly.
    sieve: Box<[u64; SIEVE_WORDS]>,
}

const SIEVE_WORDS: usize = 1024;

impl Weights {
    pub fn new(list: Vec<(Feature, f32)>) -> Self {
        let mut sieve = Box::new([0; SIEVE_WORDS]);
        for &(feature, _) in &list {
            sieve[feature as usize / 64 % SIEVE_WORDS] |= 1 << (feature % 64);
        }
        Self { positions: list.iter().map(|(feature, _)| *feature).zip(0..).collect(), sieve, list }
    }

    fn position(&self, feature: Feature) -> Option<usize> {
        let is_possible = self.sieve[feature as usize / 64 % SIEVE_WORDS] & (1 << (feature % 64)) != 0;
        if is_possible { self.positions.get(&feature).copied() } else { None }
    }

    /// The weight that a method has, given all its occurrences and its number of items.
    pub fn evidence(&self, occurrences: &[Occurrence], items: usize) -> f32 {
        let found = occurrences.iter().filter_map(|it| self.position(it.feature));
        found.sorted_unstable().dedup().map(|at| self.list[at].1).sum::<f32>() * discount(items)
    }

    /// The lines on which a method has the heaviest features, counted from 0 at its first.
    pub fn lines(&self, method: &Spelled) -> Vec<u32> {
        self.highlight(method, FeatureFinder::default().find(&method.structure)).lines()
    }

    pub fn highlight<'m>(&self, method: &'m Spelled, occurrences: &[Occurrence]) -> Highlight<'m> {
        let weight = |feature| self.position(feature).map_or(0.0, |at| self.list[at].1);
        Highlight::new(method, occurrences.iter(), weight, Highlight::TELLING)
    }
}

/// A long method has more features by chance. This takes the eighth root by steps, which round alike on every machine.
pub fn discount(items: usize) -> f32 {
    (50.0 / (items as f32 + 20.0)).sqrt().sqrt().sqrt()
}
