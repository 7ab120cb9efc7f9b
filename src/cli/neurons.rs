//! `neurons`.

use serde_json::json;

use super::Shared;
use super::args::NeuronAction;
use super::output::{self, count, note, say};
use crate::error::Result;
use crate::query::Snapshot;

pub fn run(shared: &Shared, action: Option<NeuronAction>, network: Option<&str>, limit: usize) -> Result<()> {
    let snapshot = shared.snapshot()?;
    match action {
        Some(NeuronAction::Show { neuron }) => show(shared, &snapshot, network, &neuron, limit),
        Some(NeuronAction::Rank) | None => rank(shared, &snapshot, network, limit),
    }
}

fn rank(shared: &Shared, snapshot: &Snapshot, network: Option<&str>, limit: usize) -> Result<()> {
    let neurons = snapshot.ranked_neurons(network)?;
    let listed = &neurons[..limit.min(neurons.len())];
    if shared.json {
        output::json(&json!({ "neurons": listed }));
        return Ok(());
    }
    let width = listed.iter().map(|it| it.network.len()).fold("network".len(), usize::max);
    say!("{:width$}  neuron  entropy  band    fires for  name", "network");
    for it in listed {
        let (rate, name) = (100.0 * it.fire_rate, it.name.as_deref().unwrap_or("-"));
        say!(
            "{:width$}  {:>6}  {:>7.3}  {:6}  {rate:>8.2}%  {name}",
            it.network,
            it.neuron,
            it.entropy,
            it.entropy_band
        );
    }
    note!(
        "{} of {}. `dendra neurons show NUMBER` lists the methods for which one fires most.",
        listed.len(),
        count(neurons.len(), "neuron")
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
    let name = neuron.name.as_ref().map_or(String::new(), |name| format!(", \"{name}\""));
    say!(
        "Neuron {} of {}{name}: {}, entropy {:.3}, fires for {:.2}% of methods",
        neuron.neuron,
        neuron.network,
        neuron.class,
        neuron.entropy,
        100.0 * neuron.fire_rate
    );
    methods.iter().for_each(|it| say!("{:7.3}  {}  {}", it.value, it.method, it.method.location().unwrap_or_default()));
    Ok(())
}
