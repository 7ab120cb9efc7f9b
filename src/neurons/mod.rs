//! Networks over embeddings, and what their neurons say about a code base.

pub mod entropy;
mod names;
mod sparse;

use rayon::prelude::*;

use crate::embed::matrix::Matrix;
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::embed::{Features, Lexicon};
use crate::pipeline::NetworkSettings;
pub use sparse::Activation;
use sparse::Encoder;

/// The sparse autoencoder has one hidden layer.
pub const LAYER: i32 = 0;

/// A trained network, with what was frozen beside it.
pub struct Network {
    encoder: Encoder,
    decoder: Matrix,
    /// The top of each neuron's histogram: its largest activation in training.
    ranges: Vec<f32>,
    /// Empty where no name holds.
    names: Vec<String>,
}

/// The methods that a network is trained on. `vectors` and `features` have one entry for each.
pub struct Sample<'a> {
    pub vectors: &'a Matrix,
    pub features: &'a [Features],
    pub lexicon: &'a Lexicon,
}

impl Network {
    /// Calls `on_batch` with the number of methods that each step has seen.
    pub fn train(sample: &Sample, settings: &NetworkSettings, seed: u64, on_batch: &dyn Fn(usize)) -> Self {
        let (encoder, decoder) = sparse::train(sample.vectors, settings, seed, on_batch);
        let batches = sample.vectors.data.par_chunks(512 * sample.vectors.cols);
        let activations: Vec<_> = batches.flat_map_iter(|batch| encoder.activate(batch)).collect();
        let mut ranges = vec![0.0f32; decoder.row_count()];
        activations.iter().flatten().for_each(|fired| ranges[fired.neuron] = ranges[fired.neuron].max(fired.value));
        // A neuron that never fired in training may yet fire on new code.
        let widest = ranges.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        ranges.iter_mut().filter(|range| **range == 0.0).for_each(|range| *range = widest);
        let names = names::name_neurons(ranges.len(), &activations, sample);
        Self { encoder, decoder, ranges, names }
    }

    pub fn neurons(&self) -> usize {
        self.ranges.len()
    }

    pub fn inputs(&self) -> usize {
        self.decoder.cols
    }

    pub fn name(&self, neuron: usize) -> Option<&str> {
        Some(self.names[neuron].as_str()).filter(|name| !name.is_empty())
    }

    /// The neurons that fire for each of the concatenated vectors, in order of their number.
    pub fn activate(&self, vectors: &[f32]) -> Vec<Vec<Activation>> {
        self.encoder.activate(vectors)
    }

    pub fn bin(&self, neuron: usize, value: f32) -> i32 {
        ((value / self.ranges[neuron] * entropy::BINS as f32) as i32).min(entropy::BINS - 1)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        TensorWriter::default()
            .matrix("encoder", &self.encoder.weights)
            .floats("bias", &self.encoder.bias)
            .integers("active", &[self.encoder.active as u64])
            .matrix("decoder", &self.decoder)
            .floats("ranges", &self.ranges)
            .lines("names", &self.names)
            .finish()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let tensors = TensorReader::new(bytes)?;
        let weights = tensors.matrix("encoder", None)?;
        let neurons = weights.row_count();
        let decoder = tensors.matrix("decoder", Some(neurons))?;
        if decoder.cols != weights.cols {
            return Err("its encoder and decoder differ in shape".into());
        }
        let encoder = Encoder { weights, bias: tensors.floats("bias", neurons)?, active: tensors.integer("active")? };
        Ok(Self {
            encoder,
            decoder,
            ranges: tensors.floats("ranges", neurons)?,
            names: tensors.lines("names", neurons)?,
        })
    }
}
