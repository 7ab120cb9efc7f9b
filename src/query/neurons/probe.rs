//! Probes a network's neurons for a property, beside the controls that say what a score is worth.

use itertools::Itertools;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::models::labels::classes;
use crate::models::labels::observations;
use crate::models::labels::observations::deal_files;
use crate::models::labels::{Absentees, Classes, MIN_CLASS, Subject};
use crate::neurons::probe::{Accuracy, Observations};
use crate::neurons::property::Property;
use crate::tables::read::Neuron;
use crate::tables::read::Snapshot;

/// The balanced sample has at most this many methods of each class.
const MAX_CLASS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// Pick the neuron and its threshold on half of the files, and score them on the others.
    HeldOut,
    /// As in the paper, do both on the whole sample. That flatters every score.
    PickOnTest,
}

#[derive(Debug, Serialize)]
pub struct Probe {
    pub property: String,
    pub network: String,
    pub protocol: Protocol,
    /// The distinct methods that have the property.
    pub positives: usize,
    /// The size of each class in the sample.
    pub sampled: usize,
    /// Best first, by their fit.
    pub neurons: Vec<ProbedNeuron>,
    /// The best neuron for the same methods with their labels shuffled.
    pub random_labels: Accuracy,
    /// The number of lines in place of a neuron.
    pub method_length: Accuracy,
    /// The best neuron's activations for the sampled methods without the property, and with it.
    #[serde(skip)]
    pub activations: [Vec<f32>; 2],
}

#[derive(Debug, Serialize)]
pub struct ProbedNeuron {
    #[serde(flatten)]
    pub neuron: Neuron,
    pub threshold: f32,
    /// The accuracy where it was picked.
    pub fit: f64,
    pub accuracy: Accuracy,
}

/// As many methods of one class as of the other, in two halves that share no file.
pub(crate) struct Balanced<'s> {
    pub methods: Vec<&'s Subject>,
    pub labels: Vec<bool>,
    pub halves: [Vec<bool>; 2],
}

impl<'s> Balanced<'s> {
    pub fn draw(classes: &Classes<'s>) -> Result<Self> {
        let size = classes.iter().map(Vec::len).fold(MAX_CLASS, usize::min);
        let methods = [&classes[0][..size], &classes[1][..size]].concat();
        let labels = (0..2 * size).map(|at| at >= size).collect_vec();
        let folds = deal_files(&methods, &labels, 2);
        if [false, true]
            .iter()
            .any(|class| folds.iter().zip(&labels).filter(|it| it.1 == class).map(|it| it.0).all_equal())
        {
            return Err(Error::not_found("all the methods of one class are in one file, so none can be held out")
                .hint("add methods from other files"));
        }
        Ok(Self { methods, labels, halves: [0, 1].map(|half| folds.iter().map(|&fold| fold == half).collect()) })
    }
}

pub fn for_property(
    snapshot: &Snapshot,
    property: &Property,
    network: Option<&str>,
    protocol: Protocol,
) -> Result<Probe> {
    among(snapshot, &classes::subjects(snapshot)?, property, snapshot.network_name(network)?, protocol)
}

pub fn among(
    snapshot: &Snapshot,
    all: &[Subject],
    property: &Property,
    network: &str,
    protocol: Protocol,
) -> Result<Probe> {
    let classes = classes::of_property(snapshot, all, property, true, MIN_CLASS, &mut Absentees::Refuse)?;
    let Balanced { methods, labels, halves } = Balanced::draw(&classes).map_err(|error| error.about(property))?;
    let [pick, test] = if protocol == Protocol::HeldOut { halves } else { halves.map(|half| vec![true; half.len()]) };
    let (neurons, mut observed) = observations::observe(snapshot, network, &methods, labels)?;
    let probed = observed.probe(&pick, &test);

    let mut values = vec![0.0; methods.len()];
    for &(method, value) in &observed.neurons[probed[0].neuron] {
        values[method as usize] = value;
    }
    let method_length = length_control(&methods, &observed.labels).probe(&pick, &test)[0].accuracy;
    fastrand::Rng::with_seed(1).shuffle(&mut observed.labels);
    let describe = |it: &crate::neurons::probe::Probed| ProbedNeuron {
        neuron: neurons[it.neuron].clone(),
        threshold: it.threshold,
        fit: it.fit,
        accuracy: it.accuracy,
    };
    Ok(Probe {
        property: property.to_string(),
        network: network.into(),
        protocol,
        positives: classes[1].len(),
        sampled: methods.len() / 2,
        neurons: probed.iter().map(describe).collect(),
        random_labels: observed.probe(&pick, &test)[0].accuracy,
        method_length,
        activations: [values[..methods.len() / 2].into(), values[methods.len() / 2..].into()],
    })
}

/// Two stand-ins for neurons: one that fires for long methods, and one for short ones.
pub(crate) fn length_control(methods: &[&Subject], labels: &[bool]) -> Observations {
    let column = |measure: fn(f32) -> f32| (0..).zip(methods).map(|(at, it)| (at, measure(it.lines as f32))).collect();
    Observations { labels: labels.into(), neurons: vec![column(f32::ln), column(|lines| lines.sqrt().recip())] }
}
