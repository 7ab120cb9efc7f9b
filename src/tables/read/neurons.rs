//! A snapshot's neurons, and their stored activations.

use std::sync::Arc;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::snapshot::Snapshot;
use crate::error::{Error, Result};
use crate::facts::{MethodId, Text};
use crate::neurons::Activation;
use crate::store::{Shard, StoredModel, part_of};
use crate::tables::{ActivationRow, NeuronRow};

pub type ShardActivations = Vec<(MethodId, Vec<Activation>)>;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Neuron {
    pub network: Text,
    pub layer: i32,
    pub neuron: i32,
    pub name: Option<Text>,
    /// For a behaviour, the code that its fragments share, with `…` for what varies.
    pub skeleton: Option<String>,
    /// How many it fires for.
    pub methods: i64,
    pub entropy: f64,
    pub normalised_entropy: f64,
    pub entropy_band: Text,
    pub class: Text,
    pub fire_rate: f64,
    /// What it was ranked by, if not its entropy. For a characteristic one, how many times as often it fires here as in
    /// training.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(skip)]
    pub is_behaviour: bool,
}

impl Neuron {
    /// Within its network: `LAYER:NUMBER`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.layer, self.neuron)
    }

    /// As users type it without naming a network. For a behaviour, that is `NETWORK:NUMBER`.
    pub fn label(&self) -> String {
        if self.is_behaviour { format!("{}:{}", self.network, self.neuron) } else { self.id() }
    }

    /// Its id, its label, its name, or in the first layer its number.
    pub fn answers_to(&self, typed: &str) -> bool {
        let (prefix, number) = typed.split_once(':').unwrap_or(("0", typed));
        let is_own_prefix = prefix.parse() == Ok(self.layer) || self.is_behaviour && prefix == self.network;
        is_own_prefix && number.parse() == Ok(self.neuron) || self.name.as_deref() == Some(typed)
    }
}

pub fn no_such_neuron(typed: &str) -> Error {
    Error::not_found(format!("there is no neuron `{typed}`")).hint("`dendra neurons` lists their numbers and names")
}

impl From<NeuronRow> for Neuron {
    fn from(row: NeuronRow) -> Self {
        Self {
            network: row.network,
            layer: row.layer,
            neuron: row.neuron,
            name: row.name,
            skeleton: None,
            methods: row.fired,
            entropy: row.entropy,
            normalised_entropy: row.normalised_entropy,
            entropy_band: row.entropy_band,
            class: row.class,
            fire_rate: row.fire_rate,
            score: None,
            is_behaviour: false,
        }
    }
}

/// In order of layer and number, and without skeletons.
pub fn of_network(snapshot: &Snapshot, network: &str) -> Result<Vec<Neuron>> {
    let Some(file) = snapshot.manifest.runs::<NeuronRow>().first() else { return Ok(Vec::new()) };
    let read = || Ok((file.rows as usize * size_of::<NeuronRow>(), snapshot.store.read::<NeuronRow>(Some(file))?));
    let rows = snapshot.store.cached(file, 0, read)?;
    let is_behaviour = snapshot.manifest.models.networks.get(network).is_some_and(StoredModel::reads_structure);
    let own = rows.iter().filter(|row| row.network == network).cloned();
    Ok(own.map(|row| Neuron { is_behaviour, ..row.into() }).collect())
}

/// The same with skeletons, for which the network is loaded.
pub fn with_skeletons(snapshot: &Snapshot, network: &str) -> Result<Vec<Neuron>> {
    let mut neurons = of_network(snapshot, network)?;
    if neurons.first().is_some_and(|neuron| neuron.is_behaviour)
        && let Some(behaviours) = snapshot.network(network)?.behaviours()
    {
        for (neuron, skeleton) in neurons.iter_mut().zip(&behaviours.skeletons) {
            neuron.skeleton = Some(skeleton.clone());
        }
    }
    Ok(neurons)
}

/// Each method of a shard for which something fires. `neurons` are all of one network's, in order.
pub fn activations(snapshot: &Snapshot, shard: &Shard, neurons: &[Neuron]) -> Result<ShardActivations> {
    let table = neurons.first().and_then(|it| shard.tables.get(&part_of::<ActivationRow>(&it.network)));
    let starts = neurons.iter().positions(|it| it.neuron == 0).collect_vec();
    let fired =
        |row: &ActivationRow| Activation { neuron: starts[row.layer as usize] + row.neuron as usize, value: row.value };
    let rows = snapshot.store.read_columns::<ActivationRow>(table, ActivationRow::VALUES)?;
    Ok(rows
        .chunk_by(|a, b| a.method_id == b.method_id)
        .map(|rows| (rows[0].method_id, rows.iter().map(fired).collect()))
        .collect())
}

/// The same, kept for the next question.
pub fn kept_activations(snapshot: &Snapshot, shard: &Shard, neurons: &[Neuron]) -> Result<Arc<ShardActivations>> {
    let table = neurons.first().and_then(|it| shard.tables.get(&part_of::<ActivationRow>(&it.network)));
    let load = |table: &crate::store::Object| {
        Ok((table.rows as usize * size_of::<Activation>(), activations(snapshot, shard, neurons)?))
    };
    table.map_or_else(|| Ok(Arc::default()), |table| snapshot.store.cached(table, 0, || load(table)))
}
