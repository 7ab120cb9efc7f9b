//! The default network: three layers side by side, each reading the embedding, and none trained on a label.
//!
//! 0. *Specific* neurons are the code of a sparse autoencoder. Each fires for a few methods, mostly by their words.
//! 1. *Body* neurons fire when a method's body, whatever its name, is like those of a specific neuron's methods.
//! 2. *Shape* neurons fire when a method has unusually much of one mix of branches, loops, calls and so on.
//!
//! The last two need an embedding that keeps name and structure apart, as `blend` does.

mod body;
mod layer;
mod shape;
mod specific;

use super::{Activation, Sample};
use crate::embed::matrix::{Matrix, add_scaled};
use crate::embed::onnx::proto::Graph;
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::pipeline::SparseSettings;
use crate::progress::Progress;
use layer::Layer;

/// A sample of more methods than this supports twice the usual number of neurons.
const LARGE_SAMPLE: usize = 50_000;
const USUAL_NEURONS: usize = 2048;

pub struct Sparse {
    layers: Vec<Layer>,
    /// What each neuron of the first layer adds to the reconstruction.
    decoder: Matrix,
}

impl Sparse {
    pub fn train(
        name: &str,
        sample: &Sample,
        settings: &SparseSettings,
        seed: u64,
        progress: &dyn Progress,
    ) -> (Self, Vec<f32>) {
        let methods = sample.vectors.row_count();
        let mut rng = fastrand::Rng::with_seed(seed);
        let neurons = settings.neurons.map_or(USUAL_NEURONS << usize::from(methods > LARGE_SAMPLE), |it| it.0);
        progress.begin(&format!("training {name}"), settings.epochs.0 * methods);
        let sizes = specific::Sizes { neurons, active: settings.active.0, epochs: settings.epochs.0 };
        let (first, decoder, losses) = specific::train(sample.vectors, &sizes, &mut rng, progress);
        let mut layers = Vec::new();
        if let Some(parts) = sample.parts.as_ref().filter(|_| settings.broad_layers) {
            progress.begin(&format!("training {name}'s broad layers"), 0);
            layers.push(body::train(&first, sample.vectors, parts.nameless, &mut rng));
            layers.push(shape::train(sample.vectors, parts.structure.clone(), neurons, &mut rng));
        }
        layers.insert(0, first);
        (Self { layers, decoder }, losses)
    }

    pub fn layer_sizes(&self) -> Vec<usize> {
        self.layers.iter().map(|layer| layer.bias.len()).collect()
    }

    pub fn activate(&self, vectors: &[f32]) -> Vec<Vec<Activation>> {
        let mut all = self.layers[0].activate(vectors);
        let mut first = self.layers[0].bias.len();
        for layer in &self.layers[1..] {
            for (all, fired) in all.iter_mut().zip(layer.activate(vectors)) {
                all.extend(fired.into_iter().map(|it| Activation { neuron: first + it.neuron, ..it }));
            }
            first += layer.bias.len();
        }
        all
    }

    pub fn rebuild(&self, vectors: &[f32]) -> Matrix {
        let mut rebuilt = Matrix::zeros(vectors.len() / self.decoder.cols, self.decoder.cols);
        for (row, fired) in rebuilt.rows_mut().zip(self.layers[0].activate(vectors)) {
            for it in &fired {
                add_scaled(row, it.value, self.decoder.row(it.neuron));
            }
        }
        rebuilt
    }

    /// Returns the layers' tensors, and the reconstruction.
    pub fn export(&self, graph: &mut Graph, input: &str) -> (Vec<String>, String) {
        let layers: Vec<String> = self.layers.iter().map(|layer| layer.export(graph, input)).collect();
        let decoder = graph.matrix(&self.decoder);
        let rebuilt = graph.apply("MatMul", &[&layers[0], &decoder], &[]);
        (layers, rebuilt)
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        let rules: Vec<_> = self.layers.iter().map(|layer| (layer.active, layer.is_graded)).collect();
        self.layers.iter().enumerate().fold(
            out.json("layers", &rules).matrix("decoder", &self.decoder),
            |out, (at, layer)| {
                out.matrix(format!("{at}.weights"), &layer.weights).floats(format!("{at}.bias"), &layer.bias)
            },
        )
    }

    pub fn load(tensors: &TensorReader, inputs: usize) -> Result<Self, String> {
        let layer = |(at, (active, is_graded))| {
            let name = format!("{at}.weights");
            let neurons = tensors.matrix(&name, Some(inputs))?.cols;
            let bias = tensors.floats(&format!("{at}.bias"), neurons)?;
            Ok(Layer { weights: tensors.shaped(&name, inputs, neurons)?, bias, active, is_graded })
        };
        let rules: Vec<(usize, bool)> = tensors.json("layers")?;
        let layers: Vec<Layer> = rules.into_iter().enumerate().map(layer).collect::<Result<_, String>>()?;
        let decoder = tensors.shaped("decoder", layers.first().ok_or("it has no layer")?.bias.len(), inputs)?;
        Ok(Self { layers, decoder })
    }
}
