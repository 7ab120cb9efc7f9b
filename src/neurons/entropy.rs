//! The entropy of a neuron's activations (Saletta and Ferretti), kept up to date from integer histograms.
//!
//! A method for which the neuron is silent falls in the first bin. Those are not stored: their number
//! is the number of methods less the number that fired.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

/// Even bins, from zero to the neuron's largest activation in training.
pub const BINS: i32 = 1000;

/// The entropy at which the middle band starts.
pub const MIDDLE_FROM: f64 = 0.03;

/// A neuron that fires for more of the methods than this is dense.
const DENSE_RATE: f64 = 0.1;
/// A name was confirmed on a neuron's strongest methods, and is rarely true of those below this bin.
pub(super) const STRONG_FROM: i32 = BINS * 6 / 10;
/// So many methods must fire that strongly for the name to describe the top of the neuron's list.
const MIN_STRONG: i64 = 5;

/// Signed counts by bin, sorted and without zeros: a histogram, or a change to one.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Histogram(Vec<(i32, i64)>);

impl Histogram {
    pub fn new(mut counts: Vec<(i32, i64)>) -> Self {
        counts.sort_unstable_by_key(|&(bin, _)| bin);
        let mut sums = Vec::new();
        for same_bin in counts.chunk_by(|a, b| a.0 == b.0) {
            let sum = same_bin.iter().map(|&(_, count)| count).sum();
            if sum != 0 {
                sums.push((same_bin[0].0, sum));
            }
        }
        Self(sums)
    }

    pub fn counts(&self) -> &[(i32, i64)] {
        &self.0
    }

    pub fn add(&mut self, other: &Self) {
        let merged = self.0.iter().merge_join_by(&other.0, |a, b| a.0.cmp(&b.0)).map(|pair| match pair {
            EitherOrBoth::Both(a, b) => (a.0, a.1 + b.1),
            EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => *only,
        });
        self.0 = merged.filter(|&(_, count)| count != 0).collect();
    }

    /// The entropy of a softmax over the counts of the occupied bins, as the paper's algorithm is printed. One
    /// method more in the fullest bin changes it greatly, and it is zero once that bin leads by a few dozen.
    pub fn softmax_entropy(&self, methods: i64) -> f64 {
        let above_first = self.0.iter().filter(|&&(bin, _)| bin > 0).map(|&(_, count)| count);
        let counts = above_first.chain([methods - self.tally().above_first]).filter(|&count| count > 0).collect_vec();
        let leads = counts.iter().map(|count| (count - counts.iter().max().unwrap_or(count)) as f64).collect_vec();
        let total: f64 = leads.iter().map(|lead| lead.exp()).sum();
        leads.iter().map(|lead| lead.exp() / total * (total.ln() - lead)).sum()
    }

    pub fn tally(&self) -> Tally {
        let above_first = || self.0.iter().filter(|&&(bin, _)| bin > 0).map(|&(_, count)| count);
        Tally {
            fired: self.0.iter().map(|&(_, count)| count).sum(),
            above_first: above_first().sum(),
            bins_above_first: above_first().count() as i32,
            weight: above_first().map(weight).sum(),
            strong: self.0.iter().filter(|&&(bin, _)| bin >= STRONG_FROM).map(|&(_, count)| count).sum(),
        }
    }
}

/// All that entropy needs from a histogram. When methods come and go elsewhere, a neuron's entropy
/// changes but its tally does not.
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Tally {
    pub fired: i64,
    pub above_first: i64,
    pub bins_above_first: i32,
    /// The sum of `count · ln(count)` over the bins above the first.
    pub weight: f64,
    pub strong: i64,
}

impl Tally {
    /// Whether a name that was given on other code is likely to be true of the neuron's top methods in this code.
    pub fn bears_out_name(&self) -> bool {
        self.strong >= MIN_STRONG
    }

    /// In nats.
    pub fn entropy(&self, methods: i64) -> f64 {
        if self.occupied_bins(methods) < 2 {
            return 0.0;
        }
        (weight(methods) - weight(methods - self.above_first) - self.weight) / methods as f64
    }

    /// As a share of the most that its occupied bins allow.
    pub fn normalised_entropy(&self, methods: i64) -> f64 {
        self.entropy(methods) / f64::from(self.occupied_bins(methods).max(2)).ln()
    }

    pub fn fire_rate(&self, methods: i64) -> f64 {
        self.fired as f64 / methods.max(1) as f64
    }

    pub fn class(&self, methods: i64) -> &'static str {
        match self.fire_rate(methods) {
            0.0 => "dead",
            ..=DENSE_RATE => "selective",
            _ => "dense",
        }
    }

    /// The paper's three classes. It finds the neurons that detect something in the middle one.
    pub fn band(&self, methods: i64) -> &'static str {
        match self.entropy(methods) {
            ..MIDDLE_FROM => "low",
            ..=1.0 => "middle",
            _ => "high",
        }
    }

    fn occupied_bins(&self, methods: i64) -> i32 {
        self.bins_above_first + i32::from(methods > self.above_first)
    }
}

fn weight(count: i64) -> f64 {
    if count > 0 { count as f64 * (count as f64).ln() } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silent_methods_share_the_first_bin() {
        let mut histogram = Histogram::new(vec![(7, 3), (0, 1), (500, 2), (9, 1)]);
        histogram.add(&Histogram::new(vec![(7, -1), (9, -1)]));
        let expected = -(0.5 * 0.5f64.ln() + 2.0 * 0.25 * 0.25f64.ln());
        assert!((histogram.tally().entropy(8) - expected).abs() < 1e-12);
        assert!((histogram.tally().normalised_entropy(8) - expected / 3f64.ln()).abs() < 1e-12);
        assert_eq!((histogram.tally().band(8), histogram.tally().class(8)), ("high", "dense"));
        assert!((histogram.softmax_entropy(6) - 3f64.ln()).abs() < 1e-12 && histogram.softmax_entropy(60) < 1e-12);
        assert_eq!((Tally::default().band(8), Tally::default().class(8)), ("low", "dead"));
    }
}
