//! The `activations` table, with a part for each network.

use super::embeddings::EmbeddingRow;
use super::kinds::{FromModels, Modelled, Parts};
use crate::error::Result;
use crate::facts::{MethodId, Text, fingerprint};
use crate::store::{Manifest, model_of, part_of};
use crate::table;

table! {
    /// One row for each neuron that fires for a method. Zeros have no row.
    pub struct ActivationRow in "activations" {
        /// The network's name in the pipeline.
        network: Text,
        /// The method.
        method_id: MethodId,
        /// From 0.
        layer: i32 as Delta,
        /// From 0 within the layer.
        neuron: i32 as Plain,
        /// Above zero.
        value: f32 as Planes,
    }
}

impl ActivationRow {
    /// Every column but the network, which a file of activations has only one of.
    pub const VALUES: &[&str] = &["method_id", "layer", "neuron", "value"];
}

impl FromModels for ActivationRow {
    fn parts(manifest: &Manifest) -> Result<Parts> {
        let embeddings = EmbeddingRow::parts(manifest)?;
        let mut parts = Parts::new();
        for (name, network) in &manifest.models.networks {
            let input = embeddings.get(&part_of::<EmbeddingRow>(network.input()));
            parts.insert(part_of::<Self>(name), fingerprint(&(network.fingerprint_on_this_machine()?, input)));
        }
        Ok(parts)
    }

    fn rows(part: &str, shard: &Modelled) -> Vec<Self> {
        let position = shard.models.network_position(model_of(part));
        let network = &shard.models.networks[position];
        let size = shard.methods.iter().map(|(_, outputs)| outputs.fired(position).len()).sum();
        let mut rows = Vec::with_capacity(size);
        for &(method_id, outputs) in &shard.methods {
            for activation in outputs.fired(position) {
                let (layer, neuron) = network.model.place(activation.neuron);
                rows.push(Self { network: network.name.clone(), method_id, layer, neuron, value: activation.value });
            }
        }
        rows
    }
}
