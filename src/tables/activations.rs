//! The `activations` table, with a part for each network.

use super::embeddings::EmbeddingRow;
use super::kinds::{FromModels, Modelled, Outputs, Parts};
use super::structures::StructureRow;
use crate::error::Result;
use crate::facts::{MethodId, Text, fingerprint};
use crate::neurons::Activation;
use crate::store::{Loaded, LoadedNetwork, Manifest, model_of, part_of};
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

    /// The neurons of one network that fire for each method.
    pub fn activate(models: &Loaded, network: &LoadedNetwork, methods: &[&Outputs]) -> Result<Vec<Vec<Activation>>> {
        if let Some(behaviours) = network.model.behaviours() {
            let mut encoder = behaviours.encoder();
            let structures = methods.iter().map(|method| StructureRow::unpack(method.structure()));
            return structures.map(|structure| Ok(encoder.activate(&structure?))).collect();
        }
        let input = models.embedding_position(&network.input);
        let vectors: Vec<&[f32]> = methods.iter().map(|method| method.vector(input)).collect();
        network.model.activate(&vectors.concat())
    }
}

impl FromModels for ActivationRow {
    fn parts(manifest: &Manifest) -> Result<Parts> {
        let embeddings = EmbeddingRow::parts(manifest)?;
        let structures = StructureRow::parts(manifest)?;
        let mut parts = Parts::new();
        for (name, network) in &manifest.models.networks {
            let input = if network.reads_structure() {
                structures.values().next()
            } else {
                embeddings.get(&part_of::<EmbeddingRow>(network.input()))
            };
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
