//! Networks over embeddings and over structure, and what their neurons say about a code base.

pub mod behaviour;
pub mod correlation;
pub mod dense;
pub mod entropy;
mod foreign;
mod names;
pub mod pattern;
pub mod probe;
pub mod property;
pub mod regression;
mod sparse;
pub mod tags;

use std::sync::Arc;

use rayon::prelude::*;

use crate::embed::matrix::Matrix;
use crate::embed::onnx::proto::Graph;
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::embed::{Features, Lexicon, Term};
use crate::error::{Error, Result};
use crate::pipeline::{BehaviourSettings, NetworkSettings};
use crate::progress::Progress;
use behaviour::{Behaviours, TrainingMethod};
use correlation::Replicas;
use foreign::Foreign;
use sparse::Sparse;

/// Methods are run through a network this many at a time.
const BATCH: usize = 512;
/// See [`crate::facts::Key::neuron`].
const MAX_NEURONS: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Activation {
    /// Counted across the layers.
    pub neuron: usize,
    /// Above zero.
    pub value: f32,
}

/// A trained network, with what was frozen beside it.
pub struct Network {
    settings: NetworkSettings,
    model: Model,
    inputs: usize,
    /// The size of each layer that is mined.
    layers: Vec<usize>,
    /// The top of each neuron's histogram: its largest activation in training.
    ranges: Vec<f32>,
    /// Empty where no name holds.
    names: Vec<String>,
    /// The term that each name spells.
    terms: Vec<Term>,
}

enum Model {
    Behaviour(Behaviours),
    Sparse(Sparse),
    Dense(Replicas),
    Foreign(Foreign),
    Direct,
}

/// The methods that a network is trained on. Each field has one entry for each.
pub struct Sample<'a> {
    pub vectors: &'a Matrix,
    pub parts: Option<Parts<'a>>,
    pub features: &'a [Arc<Features>],
    /// A hash of the method's file.
    pub files: &'a [u64],
    pub lexicon: &'a Lexicon,
}

/// What an embedding that keeps name and structure apart can add to a sample.
pub struct Parts<'a> {
    /// The vectors as they would be if the methods' names said nothing.
    pub nameless: &'a Matrix,
    /// The dimensions that count a method's constructs.
    pub structure: std::ops::Range<usize>,
}

impl Network {
    /// Trains on the current rayon pool. Also returns each epoch's loss.
    pub fn train(
        name: &str,
        sample: &Sample,
        settings: &NetworkSettings,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<(Self, Vec<f32>)> {
        let inputs = sample.vectors.cols;
        let (model, losses) = match settings {
            NetworkSettings::Sparse(it) => {
                let (model, losses) = Sparse::train(name, sample, it, seed, progress);
                (Model::Sparse(model), losses)
            }
            NetworkSettings::Dense(it) => {
                progress.begin(&format!("training {name}"), it.epochs.0 * it.models.0);
                let (models, losses) = dense::train_all(sample.vectors, it, seed, progress);
                (Model::Dense(Replicas::new(models, sample.vectors)), losses)
            }
            NetworkSettings::Onnx(it) => (Model::Foreign(Foreign::import(it, inputs)?), Vec::new()),
            NetworkSettings::Direct(_) => (Model::Direct, Vec::new()),
            NetworkSettings::Behaviour(_) => unreachable!("it reads no embedding"),
        };
        let mut network = Self::new(settings.clone(), model, inputs).map_err(Error::new)?;
        progress.begin(&format!("naming {name}'s neurons"), 0);
        let batches = sample.vectors.data.par_chunks(BATCH * inputs).map(|batch| network.activate(batch));
        let activations = batches.collect::<Result<Vec<_>>>()?.concat();
        let ranges = &mut network.ranges;
        for fired in activations.iter().flatten() {
            ranges[fired.neuron] = ranges[fired.neuron].max(fired.value);
        }
        // A neuron that never fired in training may yet fire on new code.
        let widest = ranges.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        for range in ranges.iter_mut().filter(|range| **range == 0.0) {
            *range = widest;
        }
        (network.terms, network.names) = names::name_neurons(ranges.len(), &activations, sample);
        Ok((network, losses))
    }

    /// The same for a network that reads structure. Its neurons get no names.
    pub fn train_behaviours(
        name: &str,
        methods: &[TrainingMethod],
        settings: &BehaviourSettings,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<(Self, Vec<f32>)> {
        progress.begin(&format!("training {name}"), behaviour::steps(settings));
        let (model, losses) = behaviour::train(methods, settings, seed, progress)?;
        let settings = NetworkSettings::Behaviour(settings.clone());
        let mut network = Self::new(settings, Model::Behaviour(model), 0).map_err(Error::new)?;
        network.ranges.fill(1.0);
        network.names = vec![String::new(); network.neurons()];
        Ok((network, losses))
    }

    /// The behaviour network that is built into dendra, with its names.
    pub fn shipped() -> Self {
        let mut network = Self::from_bytes(behaviour::MODEL).expect("it was written by dendra");
        let Model::Behaviour(model) = &mut network.model else { unreachable!("it was trained as one") };
        for label in behaviour::labels() {
            network.names[label.neuron] = label.name.into();
            model.topics[label.neuron] = label.topics.into();
        }
        network
    }

    /// `None` for a network that reads an embedding.
    pub fn behaviours(&self) -> Option<&Behaviours> {
        if let Model::Behaviour(model) = &self.model { Some(model) } else { None }
    }

    fn new(settings: NetworkSettings, model: Model, inputs: usize) -> Result<Self, String> {
        let layers = match &model {
            Model::Behaviour(model) => vec![model.neurons()],
            Model::Sparse(model) => model.layer_sizes(),
            Model::Dense(models) => models.first().layer_sizes(),
            Model::Foreign(model) => model.layer_sizes(),
            Model::Direct => vec![inputs],
        };
        match layers.iter().sum() {
            neurons @ 1..=MAX_NEURONS => Ok(Self {
                settings,
                model,
                inputs,
                layers,
                ranges: vec![0.0; neurons],
                names: Vec::new(),
                terms: Vec::new(),
            }),
            neurons => Err(format!("it has {neurons} neurons, and must have 1 to {MAX_NEURONS}")),
        }
    }

    pub fn neurons(&self) -> usize {
        self.ranges.len()
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// A neuron's layer, and its number within that.
    pub fn place(&self, neuron: usize) -> (i32, i32) {
        let mut layer = 0;
        let mut number = neuron;
        while number >= self.layers[layer] {
            (layer, number) = (layer + 1, number - self.layers[layer]);
        }
        (layer as i32, number as i32)
    }

    pub fn neuron_at(&self, layer: i32, number: i32) -> usize {
        self.layers.iter().take(layer as usize).sum::<usize>() + number as usize
    }

    pub fn name(&self, neuron: usize) -> Option<&str> {
        Some(self.names[neuron].as_str()).filter(|name| !name.is_empty())
    }

    /// What a method must have among its features for the neuron's name to be true of it.
    pub fn named_term(&self, neuron: usize) -> Option<Term> {
        self.name(neuron).and(self.terms.get(neuron).copied())
    }

    /// The neurons that fire for each of the concatenated vectors, in order of their number.
    pub fn activate(&self, vectors: &[f32]) -> Result<Vec<Vec<Activation>>> {
        match &self.model {
            Model::Behaviour(_) => unreachable!("it reads no embedding"),
            Model::Sparse(model) => Ok(model.activate(vectors)),
            Model::Dense(models) => Ok(models.first().mined(vectors).rows().map(positive).collect()),
            Model::Foreign(model) => {
                vectors.chunks(self.inputs).map(|vector| Ok(positive(&model.run(vector)?))).collect()
            }
            Model::Direct => Ok(vectors.chunks(self.inputs).map(positive).collect()),
        }
    }

    pub fn bin(&self, neuron: usize, value: f32) -> i32 {
        ((value / self.ranges[neuron] * entropy::BINS as f32) as i32).min(entropy::BINS - 1)
    }

    /// Whether the neuron fires as strongly as it did for the methods that its name was confirmed on.
    pub fn is_strong(&self, Activation { neuron, value }: &Activation) -> bool {
        self.bin(*neuron, *value) >= entropy::STRONG_FROM
    }

    /// The share of the vectors' variance that an autoencoder fails to rebuild.
    pub fn reconstruction_error(&self, vectors: &Matrix) -> Option<f32> {
        let rebuild = |batch| match &self.model {
            Model::Sparse(model) => Some(model.rebuild(batch).data),
            Model::Dense(models) => Some(models.first().rebuild(batch).data),
            Model::Behaviour(_) | Model::Foreign(_) | Model::Direct => None,
        };
        let rebuilt = vectors.data.par_chunks(BATCH * self.inputs).map(rebuild).collect::<Option<Vec<_>>>()?;
        let variance = squared_distance(&vectors.data, vectors.mean().iter().cycle());
        (variance > 0.0).then(|| (squared_distance(&vectors.data, rebuilt.iter().flatten()) / variance) as f32)
    }

    /// The autoencoders that the correlation ranking compares, if the network has several.
    pub fn replicas(&self) -> Option<&Replicas> {
        if let Model::Dense(models) = &self.model { Some(models).filter(|it| it.count() > 1) } else { None }
    }

    /// An autoencoder as an ONNX model, from `vector` to `layer0`, `layer1`... and `reconstruction`.
    pub fn to_onnx(&self) -> Option<Vec<u8>> {
        let mut graph = Graph::default();
        let input = graph.input("vector", self.inputs);
        let (layers, rebuilt) = match &self.model {
            Model::Sparse(model) => model.export(&mut graph, &input),
            Model::Dense(models) => models.first().export(&mut graph, &input),
            Model::Behaviour(_) | Model::Foreign(_) | Model::Direct => return None,
        };
        for (number, (tensor, &size)) in layers.iter().zip(&self.layers).enumerate() {
            graph.output(&format!("layer{number}"), size, tensor);
        }
        graph.output("reconstruction", self.inputs, &rebuilt);
        Some(graph.finish())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let out = (TensorWriter::default().json("settings", &self.settings).json("inputs", &self.inputs))
            .floats("ranges", &self.ranges)
            .lines("names", &self.names)
            .integers("terms", &self.terms);
        match &self.model {
            Model::Behaviour(model) => model.save(out),
            Model::Sparse(model) => model.save(out),
            Model::Dense(models) => models.save(out),
            Model::Foreign(model) => model.save(out),
            Model::Direct => out,
        }
        .finish()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let tensors = &TensorReader::new(bytes)?;
        let settings = tensors.json("settings")?;
        let inputs = tensors.json("inputs")?;
        let model = match &settings {
            NetworkSettings::Behaviour(_) => Model::Behaviour(Behaviours::load(tensors)?),
            NetworkSettings::Sparse(_) => Model::Sparse(Sparse::load(tensors, inputs)?),
            NetworkSettings::Dense(it) => Model::Dense(Replicas::load(tensors, it.models.0, inputs)?),
            NetworkSettings::Onnx(_) => Model::Foreign(Foreign::load(tensors)?),
            NetworkSettings::Direct(_) => Model::Direct,
        };
        let network = Self::new(settings, model, inputs)?;
        let ranges = tensors.floats("ranges", network.neurons())?;
        let names = tensors.lines("names", network.neurons())?;
        Ok(Self { ranges, names, terms: tensors.integers("terms")?, ..network })
    }
}

/// Each value above zero, as the activation of the neuron at its position.
pub fn positive(values: &[f32]) -> Vec<Activation> {
    let fired = values.iter().enumerate().filter(|(_, value)| **value > 0.0);
    fired.map(|(neuron, &value)| Activation { neuron, value }).collect()
}

fn squared_distance<'v>(left: &[f32], right: impl Iterator<Item = &'v f32>) -> f64 {
    left.iter().zip(right).map(|(left, right)| f64::from(left - right).powi(2)).sum()
}
