//! Probes a network's neurons for a property, beside the controls that say what a score is worth.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::labels::{Classes, Subject};
use super::{Neuron, Snapshot};
use crate::error::{Error, Result};
use crate::facts::MethodId;
use crate::neurons::Activation;
use crate::neurons::probe::{Accuracy, Observations};
use crate::neurons::property::Property;

/// The balanced sample has at most this many methods of each class, and at least this many.
const MAX_CLASS: usize = 1000;
pub(crate) const MIN_CLASS: usize = 10;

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

/// Each method's fold. Files go whole, each to the fold that has least of its kind.
pub(crate) fn deal_files(methods: &[&Subject], labels: &[bool], folds: usize) -> Vec<usize> {
    let mut files = FxHashMap::<u64, [usize; 2]>::default();
    methods
        .iter()
        .zip(labels)
        .for_each(|(method, &label)| files.entry(method.file).or_default()[usize::from(label)] += 1);
    let (mut sizes, mut dealt) = (vec![[0; 2]; folds], FxHashMap::default());
    for (file, own) in files.into_iter().sorted_by_key(|&(file, own)| (std::cmp::Reverse(own[1]), file)) {
        let fold = (0..folds).min_by_key(|&fold| sizes[fold][usize::from(own[1] > 0)]).unwrap_or_default();
        sizes[fold] = [sizes[fold][0] + own[0], sizes[fold][1] + own[1]];
        dealt.insert(file, fold);
    }
    methods.iter().map(|method| dealt[&method.file]).collect()
}

impl Snapshot {
    pub fn probe(&self, property: &Property, network: Option<&str>, protocol: Protocol) -> Result<Probe> {
        self.probe_among(&self.subjects()?, property, self.network_name(network)?, protocol)
    }

    pub(crate) fn probe_among(
        &self,
        all: &[Subject],
        property: &Property,
        network: &str,
        protocol: Protocol,
    ) -> Result<Probe> {
        let classes = self.classes(all, property, true, MIN_CLASS, &mut super::Absentees::Refuse)?;
        let Balanced { methods, labels, halves } = Balanced::draw(&classes).map_err(|error| error.about(property))?;
        let [pick, test] =
            if protocol == Protocol::HeldOut { halves } else { halves.map(|half| vec![true; half.len()]) };
        let (neurons, mut observed) = self.observe(network, &methods, labels)?;
        let probed = observed.probe(&pick, &test);

        let mut values = vec![0.0; methods.len()];
        observed.neurons[probed[0].neuron].iter().for_each(|&(method, value)| values[method as usize] = value);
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

    /// A network's neurons, and their stored activations for these methods.
    pub(super) fn observe(
        &self,
        network: &str,
        methods: &[&Subject],
        labels: Vec<bool>,
    ) -> Result<(Vec<Neuron>, Observations)> {
        let (neurons, shards) = (self.neurons(network)?, self.shards());
        let by_shard = methods.iter().map(|it| (it.shard, it.id)).into_group_map();
        let read = |(shard, ids): (usize, Vec<MethodId>)| {
            let fired = self.activations(shards[shard], &neurons)?.into_iter();
            Ok(fired.filter(|(id, _)| ids.contains(id)).collect_vec())
        };
        let fired: Vec<_> = by_shard.into_par_iter().map(read).collect::<Result<_>>()?;
        let fired: FxHashMap<MethodId, Vec<Activation>> = fired.into_iter().flatten().collect();
        let each = methods.iter().map(|it| fired.get(&it.id).map_or(&[][..], Vec::as_slice));
        let observed = Observations::new(labels, neurons.len(), each);
        Ok((neurons, observed))
    }
}

/// Two stand-ins for neurons: one that fires for long methods, and one for short ones.
pub(crate) fn length_control(methods: &[&Subject], labels: &[bool]) -> Observations {
    let column = |measure: fn(f32) -> f32| (0..).zip(methods).map(|(at, it)| (at, measure(it.lines as f32))).collect();
    Observations { labels: labels.into(), neurons: vec![column(f32::ln), column(|lines| lines.sqrt().recip())] }
}
