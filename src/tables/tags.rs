//! The `tags` table, which has one part for all the tags.

use super::activations::ActivationRow;
use super::kinds::{FromModels, Modelled, Parts};
use crate::error::Result;
use crate::facts::{MethodId, Text, fingerprint};
use crate::store::{Manifest, Table, part_of};
use crate::table;

table! {
    /// One row for each method and each tag that it has.
    pub struct TagRow in "tags" {
        /// The tag's name.
        tag: Text,
        /// The method.
        method_id: MethodId as Plain,
        /// From 0.5 to 1. The higher it is, the likelier that the tag is right.
        score: f32 as Planes,
    }
}

impl TagRow {
    pub const COLUMNS: &[&str] = &["tag", "method_id", "score"];
}

impl FromModels for TagRow {
    fn parts(manifest: &Manifest) -> Result<Parts> {
        if manifest.tags.is_empty() {
            return Ok(Parts::new());
        }
        let activations = ActivationRow::parts(manifest)?;
        let mut inputs = Vec::new();
        for (name, fit) in &manifest.tags {
            inputs.push((name, fit, activations.get(&part_of::<ActivationRow>(&fit.network))));
        }
        Ok(Parts::from([(Self::INFO.name.into(), fingerprint(&inputs))]))
    }

    fn rows(_: &str, shard: &Modelled) -> Vec<Self> {
        let networks = &shard.models.networks;
        let mut rows = Vec::new();
        for (tag, fit) in shard.tags {
            let Some(position) = networks.iter().position(|network| network.name == fit.network) else { continue };
            let network = &networks[position].model;
            for &(method_id, outputs) in &shard.methods {
                let fired = outputs.fired(position);
                let value_of = |layer, neuron| {
                    let found = fired.binary_search_by_key(&network.neuron_at(layer, neuron), |it| it.neuron);
                    found.map_or(0.0, |at| fired[at].value)
                };
                if let Some(score) = fit.score(value_of) {
                    rows.push(Self { tag: tag.into(), method_id, score });
                }
            }
        }
        rows
    }
}
