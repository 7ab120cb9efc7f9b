//! Everything that the neuron report shows.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::probe::Probe;
use super::probe::Protocol;
use crate::derived::correlation;
use crate::error::Result;
use crate::facts::Text;
use crate::models::labels::classes;
use crate::neurons::property::Property;
use crate::query::neurons::probe;
use crate::query::neurons::ranking;
use crate::tables::MethodRow;
use crate::tables::read::Method;
use crate::tables::read::Neuron;
use crate::tables::read::Snapshot;
use crate::tables::read::neurons;

/// A method is shown up to this many lines and bytes.
const MAX_LINES: usize = 24;
const MAX_BYTES: usize = 1600;

#[derive(Serialize)]
pub struct Report {
    sources: BTreeMap<Text, Option<Text>>,
    snapshot: u64,
    method_count: u64,
    network: String,
    kind: String,
    embedding: String,
    neurons: Vec<ReportedNeuron>,
    /// By id.
    methods: BTreeMap<String, Excerpt>,
    probes: Vec<ReportedProbe>,
    /// The paper's properties that too few methods have.
    unprobed: Vec<String>,
}

#[derive(Serialize)]
struct ReportedNeuron {
    #[serde(flatten)]
    neuron: Neuron,
    correlation: Option<f64>,
    /// Method ids with their activations.
    top: Vec<(String, f32)>,
}

#[derive(Serialize)]
struct Excerpt {
    #[serde(flatten)]
    method: Method,
    source: String,
    is_cut: bool,
}

#[derive(Serialize)]
struct ReportedProbe {
    #[serde(flatten)]
    probe: Probe,
    paper: u8,
    /// Of every neuron, in percent.
    accuracies: Vec<u8>,
    activations: [Vec<f32>; 2],
}

pub fn of_network(snapshot: &Snapshot, network: Option<&str>, methods_each: usize) -> Result<Report> {
    let network = snapshot.network_name(network)?;
    let stored = &snapshot.manifest.models.networks[network];
    let neurons = neurons::of_network(snapshot, network)?;
    let has_replicas = snapshot.store.network(network, stored)?.replicas().is_some();
    let correlations = if has_replicas { correlation::of_network(snapshot, network)? } else { Vec::new() };
    let firings = ranking::strongest(snapshot, &neurons, |_| methods_each)?;
    let methods = ranking::fired_methods(snapshot, &firings, |row| {
        let lines = row.source.match_indices('\n').nth(MAX_LINES - 1).map_or(row.source.len(), |(at, _)| at);
        let end = row.source.floor_char_boundary(lines.min(MAX_BYTES));
        Excerpt { method: Method::from(&row), source: row.source[..end].into(), is_cut: end < row.source.len() }
    })?;

    let all = classes::subjects(snapshot)?;
    let mut probes = Vec::new();
    let mut unprobed = Vec::new();
    for (property, paper) in Property::of_the_paper() {
        match probe::among(snapshot, &all, &property, network, Protocol::HeldOut) {
            Ok(mut probe) => {
                let accuracies = probe.neurons.iter().map(|it| (100.0 * it.accuracy.value).round() as u8).collect();
                probe.neurons.truncate(1);
                probes.push(ReportedProbe {
                    activations: std::mem::take(&mut probe.activations),
                    probe,
                    paper,
                    accuracies,
                });
            }
            Err(error) if error.kind == crate::error::ErrorKind::Damaged => return Err(error),
            Err(_) => unprobed.push(property.to_string()),
        }
    }
    let describe = |(at, (neuron, top)): (usize, (Neuron, Vec<ranking::Firing>))| ReportedNeuron {
        neuron,
        correlation: correlations.get(at).copied().flatten(),
        top: top.iter().map(|it| (it.method.to_string(), it.value)).collect_vec(),
    };
    Ok(Report {
        sources: snapshot.manifest.sources.iter().map(|it| (it.name.clone(), it.version.commit.clone())).collect(),
        snapshot: snapshot.manifest.snapshot,
        method_count: snapshot.manifest.row_count::<MethodRow>(),
        network: network.into(),
        kind: stored.kind().into(),
        embedding: stored.input().into(),
        neurons: neurons.into_iter().zip(firings).enumerate().map(describe).collect(),
        methods: methods.into_iter().map(|(id, excerpt)| (id.to_string(), excerpt)).collect(),
        probes,
        unprobed,
    })
}
