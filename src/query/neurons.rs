//! The rankings of neurons, and the methods for which a neuron fires most.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Method, Snapshot};
use crate::error::{Error, Result};
use crate::facts::{Key, MethodId, Text};
use crate::neurons::Activation;
use crate::neurons::entropy::{Histogram, MIDDLE_FROM};
use crate::store::tables::{ActivationRow, BinRow, MethodRow, NeuronRow};
use crate::store::{Shard, part_of};

type ShardActivations = Vec<(MethodId, Vec<Activation>)>;

#[derive(Debug, Clone, Serialize, JsonSchema)]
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
    /// What it was ranked by, if not its entropy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

impl Neuron {
    /// As users type it: `LAYER:NUMBER`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.layer, self.neuron)
    }

    /// Its id, its name, or in the first layer its number.
    pub fn answers_to(&self, typed: &str) -> bool {
        let (layer, number) = typed.split_once(':').unwrap_or(("0", typed));
        (layer.parse(), number.parse()) == (Ok(self.layer), Ok(self.neuron)) || self.name.as_deref() == Some(typed)
    }
}

pub(super) fn no_such_neuron(typed: &str) -> Error {
    Error::not_found(format!("there is no neuron `{typed}`")).hint("`dendra neurons` lists their numbers and names")
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ranking {
    Entropy,
    /// The entropy of a softmax over the bins' counts, as the paper's algorithm is printed.
    SoftmaxEntropy,
    Correlation,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TopMethod {
    pub value: f32,
    #[serde(flatten)]
    pub method: Method,
    pub source: Text,
}

/// One method firing one neuron.
#[derive(Clone, Copy)]
pub(crate) struct Firing {
    pub value: f32,
    pub method: MethodId,
    body_hash: i64,
    shard: usize,
}

impl Snapshot {
    /// The network of that name. By default `sparse`, or else the only one.
    pub fn network_name<'s>(&'s self, name: Option<&str>) -> Result<&'s str> {
        super::choose("network", self.manifest.models.networks.keys(), name, "sparse")
    }

    /// For where none can be named: `sparse`, or else the first.
    pub fn main_network(&self) -> Option<&str> {
        self.network_name(None).ok().or(self.manifest.models.networks.keys().next().map(String::as_str))
    }

    /// In order of layer and number.
    pub fn neurons(&self, network: &str) -> Result<Vec<Neuron>> {
        let rows = self.store.read::<NeuronRow>(self.manifest.runs::<NeuronRow>().first())?;
        let neuron = |row: NeuronRow| {
            let NeuronRow {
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
            } = row;
            Neuron {
                network,
                layer,
                neuron,
                name,
                entropy,
                normalised_entropy,
                entropy_band,
                class,
                fire_rate,
                score: None,
            }
        };
        Ok(rows.into_iter().filter(|row| row.network == network).map(neuron).collect())
    }

    /// By entropy, the middle band comes first, since the paper finds its detectors there, then the low one,
    /// then the high one. Within a band, those nearest the middle band's lower edge come first: they are the
    /// most specific that still fire often enough to be read. By correlation, the highest come first.
    pub fn ranked_neurons(&self, network: Option<&str>, ranking: Ranking) -> Result<Vec<Neuron>> {
        let network = self.network_name(network)?;
        let mut neurons = self.neurons(network)?;
        let scores = match ranking {
            Ranking::Entropy => Vec::new(),
            Ranking::SoftmaxEntropy => self.softmax_entropies(network, neurons.len())?,
            Ranking::Correlation => self.correlations(network)?,
        };
        neurons.iter_mut().zip(scores).for_each(|(neuron, score)| neuron.score = score);
        let order = |it: &Neuron| match (ranking, it.score.unwrap_or(it.entropy)) {
            (Ranking::Correlation, _) => (0, -it.score.unwrap_or(-1.0)),
            (_, entropy @ MIDDLE_FROM..=1.0) => (0, entropy),
            (_, entropy @ ..MIDDLE_FROM) => (1, -entropy),
            (_, entropy) => (2, entropy),
        };
        neurons.sort_by(|a, b| order(a).0.cmp(&order(b).0).then(order(a).1.total_cmp(&order(b).1)));
        Ok(neurons)
    }

    fn softmax_entropies(&self, network: &str, neurons: usize) -> Result<Vec<Option<f64>>> {
        let position = self.manifest.models.networks.keys().position(|name| name == network).unwrap_or_default();
        let methods = self.manifest.row_count::<MethodRow>() as i64;
        let entropy = |neuron| {
            let bins = self.store.lookup::<BinRow>(self.manifest.runs::<BinRow>(), Key::neuron(position, neuron))?;
            Ok(Some(Histogram::new(bins.iter().map(|row| (row.bin, row.count)).collect()).softmax_entropy(methods)))
        };
        (0..neurons).map(entropy).collect()
    }

    /// A neuron by `LAYER:NUMBER`, by its number in the first layer, or the best ranked one of a name.
    pub fn neuron(&self, network: Option<&str>, id_or_name: &str) -> Result<Neuron> {
        let mut all = self.ranked_neurons(network, Ranking::Entropy)?.into_iter();
        all.find(|it| it.answers_to(id_or_name)).ok_or_else(|| no_such_neuron(id_or_name))
    }

    /// Each method of a shard for which something fires. `neurons` are all of one network's, in order.
    pub(super) fn activations(&self, shard: &Shard, neurons: &[Neuron]) -> Result<ShardActivations> {
        let table = neurons.first().and_then(|it| shard.tables.get(&part_of::<ActivationRow>(&it.network)));
        let starts = neurons.iter().positions(|it| it.neuron == 0).collect_vec();
        let fired = |row: &ActivationRow| Activation {
            neuron: starts[row.layer as usize] + row.neuron as usize,
            value: row.value,
        };
        let rows = self.store.read_columns::<ActivationRow>(table, ActivationRow::VALUES)?;
        Ok(rows
            .chunk_by(|a, b| a.method_id == b.method_id)
            .map(|rows| (rows[0].method_id, rows.iter().map(fired).collect()))
            .collect())
    }

    /// The same, kept for the next question.
    pub(super) fn kept_activations(&self, shard: &Shard, neurons: &[Neuron]) -> Result<Arc<ShardActivations>> {
        let table = neurons.first().and_then(|it| shard.tables.get(&part_of::<ActivationRow>(&it.network)));
        let load = |table: &crate::store::Object| {
            Ok((table.rows as usize * size_of::<Activation>(), self.activations(shard, neurons)?))
        };
        table.map_or_else(|| Ok(Arc::default()), |table| self.store.cached(table, 0, || load(table)))
    }

    /// For each of a network's neurons that `limit` allows any, that many distinct methods, strongest first.
    pub(crate) fn strongest(
        &self,
        neurons: &[Neuron],
        limit: impl Fn(&Neuron) -> usize + Sync,
    ) -> Result<Vec<Vec<Firing>>> {
        let limits = neurons.iter().map(limit).collect_vec();
        let trim = |firings: &mut Vec<Firing>, limit: usize| {
            firings.sort_unstable_by(|a, b| {
                b.value.total_cmp(&a.value).then((a.body_hash, a.method).cmp(&(b.body_hash, b.method)))
            });
            firings.dedup_by_key(|it| it.body_hash);
            firings.truncate(limit);
        };
        let add_shard = |mut top: Vec<Vec<Firing>>, (at, shard): (usize, &Shard)| {
            let rows = self.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), &["method_id", "body_hash"])?;
            let bodies: FxHashMap<_, _> = rows.iter().map(|row| (row.method_id, row.body_hash)).collect();
            for (method, fired) in self.activations(shard, neurons)? {
                let body_hash = bodies[&method];
                for Activation { neuron, value } in fired.into_iter().filter(|it| limits[it.neuron] > 0) {
                    top[neuron].push(Firing { value, method, body_hash, shard: at });
                    if top[neuron].len() / 4 > limits[neuron] {
                        trim(&mut top[neuron], limits[neuron]);
                    }
                }
            }
            Ok(top)
        };
        let (shards, none) = (self.shards(), || vec![Vec::new(); neurons.len()]);
        let least = shards.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        let parts = shards
            .into_par_iter()
            .enumerate()
            .with_min_len(least)
            .try_fold(none, add_shard)
            .collect::<Result<Vec<_>>>()?;
        let merge = |(neuron, &limit): (usize, &usize)| {
            let mut firings = parts.iter().flat_map(|part: &Vec<Vec<Firing>>| part[neuron].iter().copied()).collect();
            trim(&mut firings, limit);
            firings
        };
        Ok(limits.par_iter().enumerate().map(merge).collect())
    }

    /// What `keep` makes of the whole row of each method that fired.
    pub(crate) fn fired_methods<T: Send>(
        &self,
        firings: &[Vec<Firing>],
        keep: impl Fn(MethodRow) -> T + Sync,
    ) -> Result<FxHashMap<MethodId, T>> {
        self.methods_in(firings.iter().flatten().map(|it| (it.shard, it.method)), keep)
    }

    /// The same, for methods given by their shard's position and their id.
    pub(crate) fn methods_in<T: Send>(
        &self,
        methods: impl Iterator<Item = (usize, MethodId)>,
        keep: impl Fn(MethodRow) -> T + Sync,
    ) -> Result<FxHashMap<MethodId, T>> {
        let shards = self.shards();
        let read = |(shard, ids): (usize, Vec<MethodId>)| {
            let rows = self.store.read::<MethodRow>(shards[shard].table::<MethodRow>())?.into_iter();
            Ok(rows.filter(|row| ids.contains(&row.method_id)).map(|row| (row.method_id, keep(row))).collect_vec())
        };
        let parts: Vec<_> = methods.unique().into_group_map().into_par_iter().map(read).collect::<Result<_>>()?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// Of methods with the same body, only one is listed.
    pub fn top_methods(&self, neuron: &Neuron, limit: usize) -> Result<Vec<TopMethod>> {
        let own = |it: &Neuron| if (it.layer, it.neuron) == (neuron.layer, neuron.neuron) { limit } else { 0 };
        let firings = self.strongest(&self.neurons(&neuron.network)?, own)?;
        let mut rows = self.fired_methods(&firings, |row| row)?;
        let describe = |it: &Firing| {
            rows.remove(&it.method).map(|row| TopMethod {
                value: it.value,
                method: Method::from(&row),
                source: row.source,
            })
        };
        Ok(firings.iter().flatten().filter_map(describe).collect())
    }

    /// An autoencoder as an ONNX model.
    pub fn export_network(&self, network: Option<&str>) -> Result<Vec<u8>> {
        let name = self.network_name(network)?;
        let model = self.store.network(name, &self.manifest.models.networks[name])?.to_onnx();
        model.ok_or_else(|| Error::usage(format!("the network `{name}` is not one of dendra's autoencoders")))
    }
}
