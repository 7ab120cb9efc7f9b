//! The `neurons` table, from each neuron's tally and the number of methods.

use rustc_hash::FxHashMap;

use super::models::Loaded;
use crate::error::Result;
use crate::facts::{Key, Text};
use crate::neurons::LAYER;
use crate::neurons::entropy::Tally;
use crate::store::tables::{MethodRow, NeuronRow};
use crate::store::{Manifest, Writer};

/// Neurons that are not in `changed` keep their stored tallies.
pub fn rewrite(writer: &Writer, next: &mut Manifest, models: &Loaded, changed: &FxHashMap<Key, Tally>) -> Result<()> {
    let (old, methods) =
        (writer.read::<NeuronRow>(next.runs::<NeuronRow>().first())?, next.row_count::<MethodRow>() as i64);
    let mut rows = Vec::with_capacity(old.len());
    for (position, (name, _, network)) in models.networks.iter().enumerate() {
        for neuron in 0..network.neurons() {
            let stored =
                old.get(rows.len()).map(|&NeuronRow { fired, above_first, bins_above_first, weight, .. }| Tally {
                    fired,
                    above_first,
                    bins_above_first,
                    weight,
                });
            let tally = changed.get(&Key::neuron(position, LAYER, neuron)).copied().or(stored).unwrap_or_default();
            rows.push(NeuronRow {
                network: name.clone(),
                layer: LAYER,
                neuron: neuron as i32,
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
