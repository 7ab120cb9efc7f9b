//! The `neurons` table, from each neuron's tally and the number of methods.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::facts::{Key, Text};
use crate::neurons::entropy::{Histogram, Tally};
use crate::store::tables::{BinRow, MethodRow, NeuronRow};
use crate::store::{Loaded, LoadedNetwork, Manifest, Writer};

pub fn bin_rows<'h>(histograms: impl Iterator<Item = (Key, &'h Histogram)>) -> Vec<BinRow> {
    let rows = |(key, histogram): (Key, &'h Histogram)| {
        histogram.counts().iter().map(move |&(bin, count)| BinRow { key, bin, count })
    };
    histograms.sorted_by_key(|(key, _)| *key).flat_map(rows).collect()
}

/// Neurons that are not in `changed` keep their stored tallies.
pub fn rewrite(writer: &Writer, next: &mut Manifest, models: &Loaded, changed: &FxHashMap<Key, Tally>) -> Result<()> {
    let (old, methods) =
        (writer.read::<NeuronRow>(next.runs::<NeuronRow>().first())?, next.row_count::<MethodRow>() as i64);
    let mut rows = Vec::with_capacity(old.len());
    for (position, LoadedNetwork { name, model: network, .. }) in models.networks.iter().enumerate() {
        for neuron in 0..network.neurons() {
            let stored =
                old.get(rows.len()).map(|&NeuronRow { fired, above_first, bins_above_first, weight, .. }| Tally {
                    fired,
                    above_first,
                    bins_above_first,
                    weight,
                });
            let tally = changed.get(&Key::neuron(position, neuron)).copied().or(stored).unwrap_or_default();
            let (layer, number) = network.place(neuron);
            rows.push(NeuronRow {
                network: name.clone(),
                layer,
                neuron: number,
                entropy: tally.entropy(methods),
                normalised_entropy: tally.normalised_entropy(methods),
                class: Text::const_new(tally.class(methods)),
                entropy_band: Text::const_new(tally.band(methods)),
                fire_rate: tally.fire_rate(methods),
                name: network.name(neuron).map(Text::new),
                fired: tally.fired,
                above_first: tally.above_first,
                bins_above_first: tally.bins_above_first,
                weight: tally.weight,
            });
        }
    }
    if rows != old {
        *next.runs_mut::<NeuronRow>() = writer.write(&rows)?.into_iter().collect();
    }
    Ok(())
}
