//! The rankings of neurons, and the methods for which a neuron fires most.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::lines;
pub use crate::derived::firings::Firing;
use crate::derived::{correlation, firings};
use crate::error::{Error, Result};
use crate::facts::{Key, MethodId, Text};
use crate::neurons::Activation;
use crate::neurons::behaviour::Behaviours;
use crate::neurons::entropy::MIDDLE_FROM;
use crate::progress::Progress;
use crate::query::page::{Page, Window};
use crate::store::Shard;
use crate::tables::read::Method;
use crate::tables::read::Snapshot;
use crate::tables::read::neurons::{Neuron, no_such_neuron};
use crate::tables::read::{methods, neurons};
use crate::tables::{BinRow, MethodRow};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Ranking {
    #[default]
    Entropy,
    /// The entropy of a softmax over the bins' counts, as the paper's algorithm is printed.
    SoftmaxEntropy,
    Correlation,
    /// Named behaviours, by how unusually much this code has of each.
    Characteristic,
    Count,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TopMethod {
    pub value: f32,
    #[serde(flatten)]
    pub method: Method,
    pub source: Text,
    /// For a behaviour, the lines of the file that made it fire.
    pub lines: Vec<i32>,
}

/// By entropy, the middle band comes first, since the paper finds its detectors there, then the low one,
/// then the high one. Within a band, those nearest the middle band's lower edge come first: they are the
/// most specific that still fire often enough to be read. By correlation, the highest come first.
pub fn ranked_neurons(snapshot: &Snapshot, network: Option<&str>, ranking: Ranking) -> Result<Vec<Neuron>> {
    let network = snapshot.network_name(network)?;
    let mut neurons = neurons::with_skeletons(snapshot, network)?;
    let scores = match ranking {
        Ranking::Characteristic => return characteristic(snapshot, network, neurons),
        Ranking::Entropy | Ranking::Count => Vec::new(),
        Ranking::SoftmaxEntropy => softmax_entropies(snapshot, network, neurons.len())?,
        Ranking::Correlation => correlation::of_network(snapshot, network)?,
    };
    for (neuron, score) in neurons.iter_mut().zip(scores) {
        neuron.score = score;
    }
    let order = |it: &Neuron| match (ranking, it.score.unwrap_or(it.entropy)) {
        (Ranking::Count, _) => (0, -it.fire_rate),
        (Ranking::Correlation, _) => (0, -it.score.unwrap_or(-1.0)),
        (_, entropy @ MIDDLE_FROM..=1.0) => (0, entropy),
        (_, entropy @ ..MIDDLE_FROM) => (1, -entropy),
        (_, entropy) => (2, entropy),
    };
    neurons.sort_by(|a, b| order(a).0.cmp(&order(b).0).then(order(a).1.total_cmp(&order(b).1)));
    Ok(neurons)
}

/// Those that fire here, with the named first. A surplus counts for more the more methods it rests on.
fn characteristic(snapshot: &Snapshot, network: &str, mut neurons: Vec<Neuron>) -> Result<Vec<Neuron>> {
    let model = snapshot.network(network)?;
    let behaviours = model.behaviours().ok_or_else(|| {
        Error::usage(format!("the network `{network}` was trained on this code, so nothing in it is unusual"))
            .hint("order its neurons by entropy or by count")
    })?;
    let methods = snapshot.manifest.row_count::<MethodRow>() as f64;
    for (neuron, &usual_rate) in neurons.iter_mut().zip(&behaviours.usual_rates) {
        neuron.score = Some((neuron.methods as f64 + 1.0) / (methods * f64::from(usual_rate) + 1.0));
    }
    neurons.retain(|neuron| neuron.methods > 0);
    let surplus = |it: &Neuron| (it.methods as f64).powf(0.25) * it.score.unwrap_or(1.0).ln();
    neurons.sort_by(|a, b| b.name.is_some().cmp(&a.name.is_some()).then(surplus(b).total_cmp(&surplus(a))));
    Ok(neurons)
}

fn softmax_entropies(snapshot: &Snapshot, network: &str, neurons: usize) -> Result<Vec<Option<f64>>> {
    let position = snapshot.manifest.models.networks.keys().position(|name| name == network).unwrap_or_default();
    let methods = snapshot.manifest.row_count::<MethodRow>() as i64;
    let entropy = |neuron| {
        let bins =
            snapshot.store.lookup::<BinRow>(snapshot.manifest.runs::<BinRow>(), Key::neuron(position, neuron))?;
        Ok(Some(BinRow::histogram(&bins).softmax_entropy(methods)))
    };
    (0..neurons).map(entropy).collect()
}

/// A neuron by its label, by its number in the first layer, or the best ranked one of a name. Without a network, a
/// behaviour is the second choice, so a number means what it would in an index that has none.
pub fn find(snapshot: &Snapshot, network: Option<&str>, id_or_name: &str) -> Result<Neuron> {
    let usual = snapshot.network_name(network)?;
    let is_number = id_or_name.chars().all(|it| it.is_ascii_digit() || it == ':');
    let behaviours = snapshot.behaviour_network().filter(|_| network.is_none() && !is_number);
    for network in std::iter::once(usual).chain(behaviours) {
        let mut all = ranked_neurons(snapshot, Some(network), Ranking::Entropy)?.into_iter();
        if let Some(neuron) = all.find(|it| it.answers_to(id_or_name)) {
            return Ok(neuron);
        }
    }
    Err(no_such_neuron(id_or_name))
}

/// For each of a network's neurons that `limit` allows any, that many distinct methods, strongest first.
pub fn scan_for_strongest(
    snapshot: &Snapshot,
    neurons: &[Neuron],
    limit: impl Fn(&Neuron) -> usize + Sync,
) -> Result<Vec<Vec<Firing>>> {
    let limits = neurons.iter().map(limit).collect_vec();
    let trim = |firings: &mut Vec<Firing>, limit: usize| {
        firings.sort_unstable_by(firings::strongest_first);
        firings.dedup_by_key(|it| it.body_hash);
        firings.truncate(limit);
    };
    let add_shard = |mut top: Vec<Vec<Firing>>, (at, shard): (usize, &Shard)| {
        let rows = snapshot.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), &["method_id", "body_hash"])?;
        let bodies: FxHashMap<_, _> = rows.iter().map(|row| (row.method_id, row.body_hash)).collect();
        for (method, fired) in neurons::activations(snapshot, shard, neurons)? {
            let body_hash = bodies[&method];
            for Activation { neuron, value } in fired.into_iter().filter(|it| limits[it.neuron] > 0) {
                top[neuron].push(Firing { value, method, body_hash, shard: at as u32 });
                if top[neuron].len() / 4 > limits[neuron] {
                    trim(&mut top[neuron], limits[neuron]);
                }
            }
        }
        Ok(top)
    };
    let shards = snapshot.shards();
    let none = || vec![Vec::new(); neurons.len()];
    let least = shards.len().div_ceil(4 * rayon::current_num_threads()).max(1);
    let parts =
        shards.into_par_iter().enumerate().with_min_len(least).try_fold(none, add_shard).collect::<Result<Vec<_>>>()?;
    let merge = |(neuron, &limit): (usize, &usize)| {
        let mut firings = parts.iter().flat_map(|part: &Vec<Vec<Firing>>| part[neuron].iter().copied()).collect();
        trim(&mut firings, limit);
        firings
    };
    Ok(limits.par_iter().enumerate().map(merge).collect())
}

/// What `keep` makes of the row of each method that fired. It has the name, the place and the source.
pub fn fired_methods<T: Send>(
    snapshot: &Snapshot,
    firings: &[Vec<Firing>],
    keep: impl Fn(MethodRow) -> T + Sync,
) -> Result<FxHashMap<MethodId, T>> {
    methods_in(snapshot, firings.iter().flatten().map(|it| (it.shard as usize, it.method)), keep)
}

/// The same, for methods given by their shard's position and their id.
pub fn methods_in<T: Send>(
    snapshot: &Snapshot,
    wanted: impl Iterator<Item = (usize, MethodId)>,
    keep: impl Fn(MethodRow) -> T + Sync,
) -> Result<FxHashMap<MethodId, T>> {
    let shards = snapshot.shards();
    let columns = [methods::COLUMNS, &["source"]].concat();
    let read = |(shard, ids): (usize, Vec<MethodId>)| {
        let is_wanted = |row: &MethodRow| ids.contains(&row.method_id);
        let file = shards[shard].table::<MethodRow>();
        let rows = snapshot.store.read_where(file, [&["method_id"], &columns], is_wanted)?;
        Ok(rows.into_iter().map(|row| (row.method_id, keep(row))).collect_vec())
    };
    let parts: Vec<_> = wanted.unique().into_group_map().into_par_iter().map(read).collect::<Result<_>>()?;
    Ok(parts.into_iter().flatten().collect())
}

/// Of methods with the same body, only one is listed.
pub fn top_methods(
    snapshot: &Snapshot,
    neuron: &Neuron,
    window: Window,
    progress: &dyn Progress,
) -> Result<Page<TopMethod>> {
    let own = |it: &Neuron| if (it.layer, it.neuron) == (neuron.layer, neuron.neuron) { window.reach() } else { 0 };
    let firings = match firings::strongest(snapshot, neuron, window.reach(), progress)? {
        Some(kept) => kept,
        None => scan_for_strongest(snapshot, &neurons::of_network(snapshot, &neuron.network)?, own)?.concat(),
    };
    let Page { results: firings, next_offset } = window.of(firings);
    let rows = fired_methods(snapshot, std::slice::from_ref(&firings), |row| row)?;
    let network = neuron.is_behaviour.then(|| snapshot.network(&neuron.network)).transpose()?;
    let behaviours = network.as_ref().and_then(|network| network.behaviours());
    let describe = |it: &Firing| {
        let row = &rows[&it.method];
        let find = |behaviours: &Behaviours| {
            lines::in_method(&row.source, row.start_line, |method| behaviours.lines(neuron.neuron as usize, method))
        };
        let lines = behaviours.map(find).unwrap_or_default();
        TopMethod { value: it.value, method: row.into(), source: row.source.clone(), lines }
    };
    Ok(Page { results: firings.par_iter().map(describe).collect(), next_offset })
}

/// An autoencoder as an ONNX model.
pub fn export_network(snapshot: &Snapshot, network: Option<&str>) -> Result<Vec<u8>> {
    let name = snapshot.network_name(network)?;
    let model = snapshot.store.network(name, &snapshot.manifest.models.networks[name])?.to_onnx();
    model.ok_or_else(|| {
        Error::usage(format!("the network `{name}` is not one of dendra's autoencoders over an embedding"))
    })
}
