//! The entropy ranking, and the methods for which a neuron fires most.

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::{Method, Snapshot};
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::neurons::entropy::MIDDLE_FROM;
use crate::store::tables::{ActivationRow, MethodRow, NeuronRow};

#[derive(Debug, Serialize)]
pub struct Neuron {
    pub network: Text,
    pub layer: i32,
    pub neuron: i32,
    pub name: Option<Text>,
    pub entropy: f64,
    pub normalised_entropy: f64,
    pub entropy_band: Text,
    pub class: Text,
    pub fire_rate: f64,
}

#[derive(Debug, Serialize)]
pub struct TopMethod {
    pub value: f32,
    #[serde(flatten)]
    pub method: Method,
    pub source: Text,
}

impl Snapshot {
    /// The middle band comes first, since the paper finds its detectors there, then the low one, then
    /// the high one. Within a band, those nearest the middle band's lower edge come first: they are the
    /// most specific that still fire often enough to be read.
    pub fn ranked_neurons(&self, network: Option<&str>) -> Result<Vec<Neuron>> {
        let networks = &self.manifest.models.networks;
        if networks.is_empty() {
            let hint =
                "they are trained once the pipeline has a network and the sources have `min_methods` distinct methods";
            return Err(Error::new("this index has no neurons yet").hint(hint));
        }
        if let Some(unknown) = network.filter(|name| !networks.contains_key(*name)) {
            return Err(Error::usage(format!("there is no network `{unknown}`"))
                .hint(format!("choose from: {}", networks.keys().join(", "))));
        }
        let mut rows = self.store.read::<NeuronRow>(self.manifest.runs::<NeuronRow>().first())?;
        rows.retain(|row| network.is_none_or(|name| row.network == name));
        let band = |row: &NeuronRow| ["middle", "low"].iter().position(|band| row.entropy_band == *band).unwrap_or(2);
        rows.sort_by(|a, b| {
            band(a).cmp(&band(b)).then((a.entropy - MIDDLE_FROM).abs().total_cmp(&(b.entropy - MIDDLE_FROM).abs()))
        });
        let neuron = |NeuronRow {
                          network,
                          layer,
                          neuron,
                          name,
                          entropy,
                          normalised_entropy,
                          entropy_band,
                          class,
                          fire_rate,
                          ..
                      }| {
            Neuron { network, layer, neuron, name, entropy, normalised_entropy, entropy_band, class, fire_rate }
        };
        Ok(rows.into_iter().map(neuron).collect())
    }

    /// A neuron by its number, or the best ranked one of a name.
    pub fn neuron(&self, network: Option<&str>, number_or_name: &str) -> Result<Neuron> {
        let is_wanted =
            |it: &Neuron| number_or_name.parse() == Ok(it.neuron) || it.name.as_deref() == Some(number_or_name);
        let found: Vec<Neuron> = self.ranked_neurons(network)?.into_iter().filter(is_wanted).collect();
        if !found.iter().map(|neuron| &neuron.network).all_equal() {
            return Err(Error::usage(format!("several networks have a neuron `{number_or_name}`"))
                .hint("choose one with --network"));
        }
        let unknown = || {
            Error::new(format!("there is no neuron `{number_or_name}`"))
                .hint("`dendra neurons` lists their numbers and names")
        };
        found.into_iter().next().ok_or_else(unknown)
    }

    pub fn top_methods(&self, neuron: &Neuron, limit: usize) -> Result<Vec<TopMethod>> {
        let shards: Vec<_> = self.manifest.shards().map(|(_, shard)| shard).collect();
        let is_ours = |row: &ActivationRow| {
            (row.neuron, row.layer, &row.network) == (neuron.neuron, neuron.layer, &neuron.network)
        };
        let firing = shards.par_iter().map(|&shard| {
            let rows = self.store.read::<ActivationRow>(shard.table::<ActivationRow>())?;
            Ok(rows.into_iter().filter(is_ours).map(|row| (row.value, row.method_id, shard)).collect::<Vec<_>>())
        });
        let firing = firing.collect::<Result<Vec<_>>>()?.into_iter().flatten();
        let top: Vec<_> = firing.k_smallest_by(limit, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))).collect();
        let describe = |(value, id, shard): (f32, i64, &crate::store::Shard)| {
            let rows = self.store.read::<MethodRow>(shard.table::<MethodRow>())?;
            Ok(rows.into_iter().find(|row| row.method_id == id).map(|row| TopMethod {
                value,
                method: Method::from(&row),
                source: row.source,
            }))
        };
        top.into_par_iter().filter_map(|it| describe(it).transpose()).collect()
    }
}
