//! Tags: a property, and a fit that finds more methods like those that have it.

use std::collections::BTreeSet;

use compact_str::format_compact;
use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use super::property::Property;
use super::regression::strength;
use crate::embed::kernels::sigmoid;
use crate::facts::{Text, fingerprint};

/// The score of a method that is known to have a tag. Every inferred score is lower.
pub const KNOWN: f32 = 1.0;
const HIGHEST_INFERRED: f32 = 0.9999;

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

    /// The first fit that passes the test, as an index holds it.
    pub fn fit_for_index(&self, is_wanted: impl Fn(&Fit) -> bool) -> Option<Fit> {
        let fit = self.fits().find(|fit| is_wanted(fit))?.clone();
        Some(Fit { exact: Some(self.definition.clone()).filter(|it| !it.is_listed()), ..fit })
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
    /// For a pattern, this is estimated from its scores.
    pub precision: f32,
    pub recall: f32,
    /// How many distinct methods had the property.
    pub positives: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fit {
    pub network: String,
    /// The fingerprint of the network's model, or the version of a pattern's features. Under any other, the numbers
    /// mean nothing.
    pub model: String,
    /// A method is inferred to have the tag when this and its evidence sum to more than zero.
    pub bias: f32,
    /// The methods that the definition names as having the tag, and as lacking it. See [`listing_key`].
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub listed: BTreeSet<Text>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub excluded: BTreeSet<Text>,
    /// The definition, if it is a rule. Only an index has this, since a tag's file says it already.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact: Option<Property>,
    /// The evidence comes from these or from the pattern.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub neurons: Vec<Detector>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<Pattern>,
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
    /// What its neurons contribute, given each one's activation by layer and number.
    pub fn evidence(&self, value: impl Fn(i32, i32) -> f32) -> f32 {
        let part = |it: &Detector| it.weight * strength(value(it.layer.into(), it.neuron as i32), it.full_at);
        self.neurons.iter().map(part).sum()
    }

    /// From a half to under 1, if the method is inferred to have the tag.
    pub fn score(&self, evidence: f32) -> Option<f32> {
        let sum = self.bias + evidence;
        (sum > 0.0).then(|| (sigmoid(sum) * HIGHEST_INFERRED).max(0.5))
    }

    /// An index from before methods could be known has scores of 1 that are inferred.
    pub fn is_known(&self, score: f32) -> bool {
        score == KNOWN && (self.exact.is_some() || !self.listed.is_empty())
    }

    pub fn is_in_range(&self) -> bool {
        let of_neurons = self.neurons.iter().flat_map(|it| [it.weight, it.full_at.ln()]);
        let of_pattern = self.pattern.iter().flat_map(|pattern| pattern.weights.values().copied());
        of_neurons.chain(of_pattern).chain([self.bias]).all(f32::is_finite)
    }
}

/// As a fit lists a method. Unlike an id, it is the same in every clone.
pub fn listing_key(type_name: &str, signature: &str) -> Text {
    format_compact!("{:016x}", fingerprint(&(type_name, signature)))
}
