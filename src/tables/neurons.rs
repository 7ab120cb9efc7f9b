//! The `neurons` table. Its internal columns hold each neuron's tally, so a commit reads only the histograms that it changes.

use rustc_hash::FxHashMap;

use super::histograms::BinRow;
use super::kinds::Summary;
use super::methods::MethodRow;
use crate::facts::{Key, Text};
use crate::neurons::entropy::Tally;
use crate::store::{Loaded, Manifest};
use crate::table;

table! {
    /// One row for each neuron, with its statistics over all methods.
    pub struct NeuronRow in "neurons" {
        /// The network's name in the pipeline.
        network: Text,
        /// From 0.
        layer: i32 as Delta,
        /// From 0 within the layer.
        neuron: i32 as Delta,
        /// In nats, over 1,000 even bins from zero to the neuron's largest activation in training.
        entropy: f64 as Plain,
        /// The entropy divided by the logarithm of the number of occupied bins.
        normalised_entropy: f64 as Plain,
        /// `dead` (never fires), `selective`, or `dense` (fires for more than a tenth of the methods).
        class: Text,
        /// `low` (under 0.03), `middle` or `high` (over 1). The rarest detectors are `low`, and not dead.
        entropy_band: Text,
        /// The share of methods for which it fires.
        fire_rate: f64 as Plain,
        /// The word, call, type or construct that its top methods share. NULL if none held in training, or if a pretrained neuron does not fire strongly here.
        name: Option<Text> as Plain,
        fired: i64 as Plain,
        above_first: i64 as Plain,
        bins_above_first: i32 as Plain,
        weight: f64 as Plain,
        strong: i64 as Plain,
    }
}

impl NeuronRow {
    fn tally(&self) -> Tally {
        let Self { fired, above_first, bins_above_first, weight, strong, .. } = *self;
        Tally { fired, above_first, bins_above_first, weight, strong }
    }
}

impl Summary for NeuronRow {
    type Of = BinRow;
    type Digest = Tally;

    fn digest(bins: &[BinRow]) -> Tally {
        // An empty sum is minus zero, which would tell a neuron that fell silent from one that never fired.
        if bins.is_empty() { Tally::default() } else { BinRow::histogram(bins).tally() }
    }

    fn rows(stored: &[Self], changed: &FxHashMap<Key, Tally>, manifest: &Manifest, models: &Loaded) -> Vec<Self> {
        let methods = manifest.row_count::<MethodRow>() as i64;
        let mut rows = Vec::with_capacity(stored.len());
        for (position, network) in models.networks.iter().enumerate() {
            let stored_model = &manifest.models.networks[network.name.as_str()];
            // Its names are words of other projects, many of which this code may never use.
            let has_foreign_names = stored_model.is_pretrained() && !stored_model.reads_structure();
            for neuron in 0..network.model.neurons() {
                let tally = match changed.get(&Key::neuron(position, neuron)) {
                    Some(tally) => *tally,
                    None => stored.get(rows.len()).map(Self::tally).unwrap_or_default(),
                };
                let (layer, number) = network.model.place(neuron);
                let name = if has_foreign_names && !tally.bears_out_name() { None } else { network.model.name(neuron) };
                rows.push(Self {
                    network: network.name.clone(),
                    layer,
                    neuron: number,
                    entropy: tally.entropy(methods),
                    normalised_entropy: tally.normalised_entropy(methods),
                    class: Text::const_new(tally.class(methods)),
                    entropy_band: Text::const_new(tally.band(methods)),
                    fire_rate: tally.fire_rate(methods),
                    name: name.map(Text::new),
                    fired: tally.fired,
                    above_first: tally.above_first,
                    bins_above_first: tally.bins_above_first,
                    weight: tally.weight,
                    strong: tally.strong,
                });
            }
        }
        rows
    }
}
