//! Everything that the neuron report shows.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::lines;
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
/// It goes on to the last line that fired, but no further than this.
const MAX_FIRED_BYTES: usize = 8000;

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
    /// Method ids with their activations, and the lines that fired.
    top: Vec<(String, f32, Vec<i32>)>,
}

#[derive(Serialize)]
struct Excerpt {
    #[serde(flatten)]
    method: Method,
    source: String,
    is_cut: bool,
}

impl Excerpt {
    fn new(row: &MethodRow, last_fired_line: Option<i32>) -> Self {
        let end_of_line = |line: usize| row.source.match_indices('\n').nth(line).map_or(row.source.len(), |(at, _)| at);
        let fired = last_fired_line.map_or(0, |line| end_of_line((line - row.start_line) as usize));
        let end = end_of_line(MAX_LINES - 1).min(MAX_BYTES).max(fired.min(MAX_FIRED_BYTES));
        let end = row.source.floor_char_boundary(end);
        Self { method: row.into(), source: row.source[..end].into(), is_cut: end < row.source.len() }
    }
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
    let network = snapshot.network_name(network.or(snapshot.behaviour_network()))?;
    let stored = &snapshot.manifest.models.networks[network];
    let neurons = neurons::with_skeletons(snapshot, network)?;
    let model = snapshot.network(network)?;
    let correlations =
        if model.replicas().is_some() { correlation::of_network(snapshot, network)? } else { Vec::new() };
    let firings = ranking::scan_for_strongest(snapshot, &neurons, |_| methods_each)?;
    let rows = ranking::fired_methods(snapshot, &firings, |row| row)?;
    let with_lines = |(neuron, firings): (usize, &Vec<ranking::Firing>)| {
        let mut top = Vec::new();
        for firing in firings {
            let MethodRow { source, start_line, .. } = &rows[&firing.method];
            let lines =
                model.behaviours().map(|it| lines::in_method(source, *start_line, |method| it.lines(neuron, method)));
            top.push((firing.method.to_string(), firing.value, lines.unwrap_or_default()));
        }
        top
    };
    let tops: Vec<_> = firings.par_iter().enumerate().map(with_lines).collect();
    let fired_lines = tops.iter().flatten().filter_map(|(id, _, lines)| Some((id.clone(), *lines.last()?)));
    let last_fired = fired_lines.into_grouping_map().max();
    let mut methods = BTreeMap::new();
    for row in rows.values() {
        let id = row.method_id.to_string();
        let excerpt = Excerpt::new(row, last_fired.get(&id).copied());
        methods.insert(id, excerpt);
    }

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
    let describe = |(at, (neuron, top)): (usize, _)| ReportedNeuron {
        neuron,
        correlation: correlations.get(at).copied().flatten(),
        top,
    };
    Ok(Report {
        sources: snapshot.manifest.sources.iter().map(|it| (it.name.clone(), it.version.commit.clone())).collect(),
        snapshot: snapshot.manifest.snapshot,
        method_count: snapshot.manifest.row_count::<MethodRow>(),
        network: network.into(),
        kind: stored.kind().into(),
        embedding: if stored.reads_structure() { "structure" } else { stored.input() }.into(),
        neurons: neurons.into_iter().zip(tops).enumerate().map(describe).collect(),
        methods,
        probes,
        unprobed,
    })
}
