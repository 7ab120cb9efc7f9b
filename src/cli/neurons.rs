//! `neurons`.

use std::path::Path;

use serde_json::json;

use super::Shared;
use super::args::{NeuronAction, NeuronArgs, RankingName};
use super::output::{self, bytes, count, note, percent, say};
use crate::error::{IoContext, Result};
use crate::neurons::probe::Accuracy;
use crate::query::{Probe, Protocol, Ranking, Snapshot};

/// How many methods the report shows for each neuron.
const REPORTED_METHODS: usize = 4;

pub fn run(shared: &Shared, args: NeuronArgs) -> Result<()> {
    let (snapshot, network) = (shared.snapshot()?, args.network.as_deref());
    let limit = |usual| args.limit.unwrap_or(usual);
    match args.action.unwrap_or(NeuronAction::Rank { by: RankingName::Entropy }) {
        NeuronAction::Rank { by } => rank(shared, &snapshot, network, by, args.named, limit(20)),
        NeuronAction::Show { neuron } => show(shared, &snapshot, network, &neuron, limit(20)),
        NeuronAction::Probe { property, pick_on_test } => {
            let mut found = snapshot.probe(&property.required()?, network, protocol(pick_on_test))?;
            found.neurons.truncate(limit(5));
            if shared.json {
                output::json(&found)
            } else {
                print_probe(&found)
            }
            Ok(())
        }
        NeuronAction::Report { out } => {
            let report = snapshot.neuron_report(network, limit(REPORTED_METHODS))?;
            save(shared, &out, crate::web::neuron_report(&report).as_bytes())
        }
        NeuronAction::Export { out } => save(shared, &out, &snapshot.export_network(network)?),
    }
}

pub fn protocol(pick_on_test: bool) -> Protocol {
    if pick_on_test { Protocol::PickOnTest } else { Protocol::HeldOut }
}

fn save(shared: &Shared, path: &Path, content: &[u8]) -> Result<()> {
    std::fs::write(path, content).doing("write", path)?;
    match shared.json {
        true => output::json(&json!({ "path": path.display().to_string(), "bytes": content.len() })),
        false => say!("Wrote {} ({}).", path.display(), bytes(content.len() as u64)),
    }
    Ok(())
}

fn rank(
    shared: &Shared,
    snapshot: &Snapshot,
    network: Option<&str>,
    by: RankingName,
    only_named: bool,
    limit: usize,
) -> Result<()> {
    let (ranking, heading) = match by {
        RankingName::Entropy => (Ranking::Entropy, ""),
        RankingName::SoftmaxEntropy => (Ranking::SoftmaxEntropy, "    softmax  "),
        RankingName::Correlation => (Ranking::Correlation, "correlation  "),
    };
    let neurons = snapshot.ranked_neurons(network, ranking)?;
    let named = neurons.iter().filter(|it| it.name.is_some()).count();
    let listed: Vec<_> = neurons.iter().filter(|it| !only_named || it.name.is_some()).take(limit).collect();
    if shared.json {
        output::json(&json!({ "neurons": listed }));
        return Ok(());
    }
    say!(" neuron  {heading}entropy  band    fires for  name");
    for it in &listed {
        let score = it.score.map_or(" ".repeat(heading.len()), |score| format!("{score:>11.3}  "));
        let (rate, name) = (100.0 * it.fire_rate, it.name.as_deref().unwrap_or("-"));
        say!("{:>7}  {score}{:>7.3}  {:6}  {rate:>8.2}%  {name}", it.id(), it.entropy, it.entropy_band);
    }
    let (all, network) = (count(neurons.len(), "neuron"), snapshot.network_name(network)?);
    note!(
        "{} of {all} in {network}, of which {named} are `--named`.\n\
         `dendra neurons show NEURON` lists the methods for which one fires most.",
        listed.len()
    );
    Ok(())
}

fn show(shared: &Shared, snapshot: &Snapshot, network: Option<&str>, neuron: &str, limit: usize) -> Result<()> {
    let neuron = snapshot.neuron(network, neuron)?;
    let methods = snapshot.top_methods(&neuron, limit)?;
    if shared.json {
        output::json(&json!({ "neuron": neuron, "methods": methods }));
        return Ok(());
    }
    let (id, name) = (neuron.id(), neuron.name.as_ref().map_or(String::new(), |name| format!(", \"{name}\"")));
    let (class, entropy, rate) = (&neuron.class, neuron.entropy, 100.0 * neuron.fire_rate);
    say!("Neuron {id} of {}{name}: {class}, entropy {entropy:.3}, fires for {rate:.2}% of methods", neuron.network);
    methods.iter().for_each(|it| say!("{:7.3}  {}  {}", it.value, it.method, it.method.location().unwrap_or_default()));
    Ok(())
}

fn print_probe(probe: &Probe) {
    let interval =
        |it: &Accuracy| format!("{:>8}  {:>6} to {:<6}", percent(it.value), percent(it.low), percent(it.high));
    let (positives, sampled) = (count(probe.positives, "distinct method"), probe.sampled);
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
        let (id, name) = (it.neuron.id(), it.neuron.name.as_deref().unwrap_or("-"));
        say!("{id:>13}  {}  {:>11}  {:>9.3}  {name}", interval(&it.accuracy), percent(it.fit), it.threshold);
    }
    say!("\nmethod length  {}", interval(&probe.method_length));
    say!("random labels  {}", interval(&probe.random_labels));
}
