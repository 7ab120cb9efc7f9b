//! The threshold probe of Saletta and Ferretti: how well one neuron alone tells two classes of methods apart.

use rayon::prelude::*;
use serde::Serialize;

use super::Activation;

/// Evenly spaced, from zero to the neuron's largest activation.
const THRESHOLDS: usize = 10;

/// Labelled methods, and how each neuron fires for them.
#[derive(Clone)]
pub struct Observations {
    pub labels: Vec<bool>,
    /// For each neuron, the methods for which it fires, with its activations.
    pub neurons: Vec<Vec<(u32, f32)>>,
}

/// Whether each method belongs to a part of the observations.
pub type Part = [bool];

impl Observations {
    pub fn new<'a>(labels: Vec<bool>, neurons: usize, fired: impl Iterator<Item = &'a [Activation]>) -> Self {
        let mut neurons = vec![Vec::new(); neurons];
        for (method, fired) in fired.enumerate() {
            for it in fired {
                neurons[it.neuron].push((method as u32, it.value));
            }
        }
        Self { labels, neurons }
    }

    /// How many of a part's methods lack the property, and how many have it.
    pub fn class_sizes(&self, part: &Part) -> [usize; 2] {
        let mut sizes = [0; 2];
        for (&label, &is_in) in self.labels.iter().zip(part) {
            sizes[usize::from(label)] += usize::from(is_in);
        }
        sizes
    }

    /// The same, among those for which a neuron exceeds a threshold.
    fn exceeding(&self, neuron: usize, threshold: f32, part: &Part) -> [usize; 2] {
        let mut counts = [0; 2];
        for &(method, value) in &self.neurons[neuron] {
            counts[usize::from(self.labels[method as usize])] +=
                usize::from(value > threshold && part[method as usize]);
        }
        counts
    }

    /// Every neuron with its best threshold on `pick`, best first, and how that then does on `test`.
    pub fn probe(&self, pick: &Part, test: &Part) -> Vec<Probed> {
        let pick_sizes = self.class_sizes(pick);
        let test_sizes = self.class_sizes(test);
        let probe = |neuron: usize| {
            let values = self.neurons[neuron].iter().filter(|(method, _)| pick[*method as usize]);
            let highest = values.fold(0.0f32, |highest, &(_, value)| highest.max(value));
            let thresholds = (0..THRESHOLDS).rev().map(|step| highest * step as f32 / (THRESHOLDS - 1) as f32);
            let fits = thresholds.map(|it| (it, Accuracy::new(self.exceeding(neuron, it, pick), pick_sizes).value));
            let (threshold, fit) = fits.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            Probed {
                neuron,
                threshold,
                fit,
                accuracy: Accuracy::new(self.exceeding(neuron, threshold, test), test_sizes),
            }
        };
        let mut probed: Vec<Probed> = (0..self.neurons.len()).into_par_iter().map(probe).collect();
        probed.sort_by(|a, b| b.fit.total_cmp(&a.fit));
        probed
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Probed {
    pub neuron: usize,
    pub threshold: f32,
    /// The accuracy where it was picked.
    pub fit: f64,
    pub accuracy: Accuracy,
}

/// The mean of the two classes' accuracies, with its 95% confidence interval.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Accuracy {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Accuracy {
    /// From how many of each class were said to have the property, and how many there are.
    pub fn new(said: [usize; 2], sizes: [usize; 2]) -> Self {
        let rate =
            |class: usize, extra: f64| (said[class] as f64 + extra) / (sizes[class] as f64 + 2.0 * extra).max(1.0);
        let accuracy = |extra| (1.0 + rate(1, extra) - rate(0, extra)) / 2.0;
        // Agresti and Caffo: one more hit and one more miss in each class keep the interval honest near 100%.
        let variance = |class: usize| rate(class, 1.0) * (1.0 - rate(class, 1.0)) / (sizes[class] + 2) as f64;
        let margin = 1.96 * (variance(0) + variance(1)).sqrt() / 2.0;
        let value = accuracy(0.0);
        Self {
            value,
            low: (accuracy(1.0) - margin).clamp(0.0, value),
            high: (accuracy(1.0) + margin).clamp(value, 1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_neuron_that_only_fits_where_it_was_picked_scores_chance() {
        let (labels, pick): (Vec<_>, Vec<_>) = (0..400).map(|at| (at % 2 == 0, at < 200)).unzip();
        let test: Vec<bool> = pick.iter().map(|it| !it).collect();
        let lucky = (0..200).step_by(2).map(|at| (at, 1.0)).collect();
        let sound = (0..400).map(|at| (at, if at % 2 == 0 && at % 20 != 0 { 9.0 } else { 2.5 })).collect();
        let probed = Observations { labels, neurons: vec![Vec::new(), sound, lucky] }.probe(&pick, &test);
        let summary: Vec<_> = probed.iter().map(|it| (it.neuron, it.threshold, it.fit, it.accuracy.value)).collect();
        assert_eq!(summary, [(2, 0.0, 1.0, 0.5), (1, 3.0, 0.95, 0.95), (0, 0.0, 0.5, 0.5)]);
        assert!((0.90..0.92).contains(&probed[1].accuracy.low) && (0.97..0.98).contains(&probed[1].accuracy.high));
    }
}
