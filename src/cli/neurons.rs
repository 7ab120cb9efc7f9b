//! `neurons`.

use std::path::Path;

use serde_json::json;

use super::args::{NeuronAction, NeuronArgs, RankingName};
use super::output::{self, say};
use super::questions::ask;
use super::shared::Shared;
use crate::api::questions::neuron::TopMethods;
use crate::api::questions::neurons::Neurons;
use crate::api::words::{bytes, count, percent};
use crate::error::{IoContext, Result};
use crate::neurons::probe::Accuracy;
use crate::query::neurons::probe;
use crate::query::neurons::ranking;
use crate::query::neurons::report;
use crate::query::{Probe, Protocol, Ranking};

/// How many neurons or methods are listed by default.
const LISTED: usize = 20;
const PROBED_NEURONS: usize = 5;
/// How many methods the report shows for each neuron.
const REPORTED_METHODS: usize = 4;

pub fn run(shared: &Shared, args: NeuronArgs) -> Result<()> {
    let NeuronArgs { action, words, network, named, limit } = args;
    let list = |words, by| {
        let network = network.clone();
        ask(shared, &Neurons { words, network, named, order: None, by, offset: 0, limit: limit.unwrap_or(LISTED) })
    };
    let Some(action) = action else { return list(Some(words.join(" ")), None) };
    match action {
        NeuronAction::Rank { by } => list(None, Some(by.into())),
        NeuronAction::Show { neuron } => {
            ask(shared, &TopMethods { neuron, network, offset: 0, limit: limit.unwrap_or(LISTED) })
        }
        NeuronAction::Probe { property, pick_on_test } => {
            let snapshot = shared.snapshot()?;
            let mut found =
                probe::for_property(&snapshot, &property.required()?, network.as_deref(), protocol(pick_on_test))?;
            found.neurons.truncate(limit.unwrap_or(PROBED_NEURONS));
            if shared.json {
                output::json(&found);
            } else {
                print_probe(&found);
            }
            Ok(())
        }
        NeuronAction::Report { out } => {
            let report =
                report::of_network(&shared.snapshot()?, network.as_deref(), limit.unwrap_or(REPORTED_METHODS))?;
            save(shared, &out, crate::web::neuron_report(&report).as_bytes())
        }
        NeuronAction::Export { out } => {
            save(shared, &out, &ranking::export_network(&shared.snapshot()?, network.as_deref())?)
        }
    }
}

impl From<RankingName> for Ranking {
    fn from(name: RankingName) -> Self {
        match name {
            RankingName::Entropy => Self::Entropy,
            RankingName::SoftmaxEntropy => Self::SoftmaxEntropy,
            RankingName::Correlation => Self::Correlation,
        }
    }
}

pub fn protocol(pick_on_test: bool) -> Protocol {
    if pick_on_test { Protocol::PickOnTest } else { Protocol::HeldOut }
}

fn save(shared: &Shared, path: &Path, content: &[u8]) -> Result<()> {
    std::fs::write(path, content).doing("write", path)?;
    if shared.json {
        output::json(&json!({ "path": path.display().to_string(), "bytes": content.len() }));
    } else {
        say!("Wrote {} ({}).", path.display(), bytes(content.len() as u64));
    }
    Ok(())
}

fn print_probe(probe: &Probe) {
    let interval =
        |it: &Accuracy| format!("{:>8}  {:>6} to {:<6}", percent(it.value), percent(it.low), percent(it.high));
    let positives = count(probe.positives, "distinct method");
    let sampled = probe.sampled;
    say!("{}: {positives}. The sample has {sampled} of each class.", probe.property);
    say!(
        "{}",
        match probe.protocol {
            Protocol::HeldOut => "Neurons and thresholds are picked on half of its files, and scored on the others.\n",
            Protocol::PickOnTest => "Neurons and thresholds are picked and scored on all of it, which flatters them.\n",
        }
    );
    say!("       neuron  accuracy    95% interval    when picked  threshold  name");
    for it in &probe.neurons {
        let id = it.neuron.id();
        let name = it.neuron.name.as_deref().unwrap_or("-");
        say!("{id:>13}  {}  {:>11}  {:>9.3}  {name}", interval(&it.accuracy), percent(it.fit), it.threshold);
    }
    say!("\nmethod length  {}", interval(&probe.method_length));
    say!("random labels  {}", interval(&probe.random_labels));
}
