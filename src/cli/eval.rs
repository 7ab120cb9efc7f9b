//! `eval`.

use super::Shared;
use super::args::Experiment;
use super::output::{self, Bar, count, note, say};
use crate::error::Result;
use crate::eval;

pub fn run(shared: &Shared, experiment: Experiment) -> Result<()> {
    let snapshot = shared.snapshot()?;
    match experiment {
        Experiment::Neurons { network, pick_on_test } => {
            let found = eval::neurons::evaluate(
                &snapshot,
                network.as_deref(),
                super::neurons::protocol(pick_on_test),
                &Bar::new(),
            )?;
            if shared.json {
                output::json(&found);
            } else {
                found.tables.iter().for_each(print_neurons);
                found.skipped.iter().for_each(|reason| note!("note: left out {reason}"));
            }
        }
    }
    Ok(())
}

fn print_neurons(table: &eval::neurons::Table) {
    let network = table.network.as_ref().map_or("its own dimensions".into(), |name| format!("the network {name}"));
    say!("{}, through {network}. Accuracy in %.", table.embedding);
    say!("{:42}method     one neuron       8 neurons", "");
    say!("{:26}methods  paper  length  visible  masked  visible  masked", "");
    let figures =
        |row: &eval::neurons::Row| [row.paper, row.method_length, row.neuron[0], row.neuron[1], row.tag[0], row.tag[1]];
    let print = |label: &str, methods: String, figures: [f64; 6]| {
        let [paper, length, visible, masked, tag, masked_tag] = figures.map(|share| 100.0 * share);
        say!("{label:26}{methods:>7}{paper:>7.1}{length:>8.1}{visible:>9.1}{masked:>8.1}{tag:>9.1}{masked_tag:>8.1}");
    };
    table.rows.iter().for_each(|row| print(&row.property, row.positives.to_string(), figures(row)));
    let names: Vec<_> = table.rows.iter().filter(|row| row.is_about_names).map(figures).collect();
    if !names.is_empty() {
        let mean = std::array::from_fn(|at| names.iter().map(|row| row[at]).sum::<f64>() / names.len() as f64);
        print(&format!("mean of {}", count(names.len(), "name row")), String::new(), mean);
    }
    if let Some(eval::neurons::Names { named_neurons, distinct, holding }) = &table.names {
        let (named, holding) = (count(*named_neurons, "neuron"), holding.len());
        say!(
            "{named} have names, {distinct} of them distinct; {holding} hold for 80% of a neuron's top 50 methods here."
        );
    }
    say!("");
}
