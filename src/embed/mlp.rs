//! A multi-layer perceptron: ReLU after every layer but the last.

use itertools::Itertools;

use super::kernels::{adadelta, adam};
use super::matrix::{Matrix, View, add_scaled};
use super::tensors::{TensorReader, TensorWriter};

#[derive(Clone, Debug, PartialEq)]
pub struct Mlp(pub Vec<Layer>);

#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// A row for each input.
    pub weights: Matrix,
    pub bias: Vec<f32>,
}

#[derive(Clone, Copy)]
pub enum Rule {
    Adadelta,
    Adam { rate: f32 },
}

/// One layer's.
pub struct Optimiser {
    /// The last step's.
    gradient: Layer,
    moments: [Vec<f32>; 2],
}

impl Mlp {
    /// With Glorot's uniform weights. `sizes` starts with the input's.
    pub fn random(sizes: &[usize], rng: &mut fastrand::Rng) -> Self {
        let layer = |(&inputs, &outputs): (&usize, &usize)| {
            let bound = (6.0 / (inputs + outputs) as f32).sqrt();
            let data = (0..inputs * outputs).map(|_| (2.0 * rng.f32() - 1.0) * bound).collect();
            Layer { weights: Matrix { cols: outputs, data }, bias: vec![0.0; outputs] }
        };
        Self(sizes.iter().tuple_windows().map(layer).collect())
    }

    pub fn optimisers(&self) -> Vec<Optimiser> {
        let moments = |layer: &Layer| [&layer.weights.data, &layer.bias].map(|it| vec![0.0; 2 * it.len()]);
        self.0.iter().map(|layer| Optimiser { gradient: layer.clone(), moments: moments(layer) }).collect()
    }

    /// The outputs of the first so many layers.
    pub fn forward(&self, vectors: &[f32], layers: usize) -> Vec<Matrix> {
        let mut outputs: Vec<Matrix> = Vec::new();
        for (number, layer) in self.0[..layers].iter().enumerate() {
            let input = View::of(outputs.last().map_or(vectors, |last| &last.data), layer.weights.row_count());
            let mut output = input.times(layer.weights.view());
            let floor = if number + 1 < self.0.len() { 0.0 } else { f32::MIN };
            for row in output.rows_mut() {
                for (value, bias) in row.iter_mut().zip(&layer.bias) {
                    *value = (*value + bias).max(floor);
                }
            }
            outputs.push(output);
        }
        outputs
    }

    pub fn output(&self, vectors: &[f32]) -> Matrix {
        self.forward(vectors, self.0.len()).swap_remove(self.0.len() - 1)
    }

    /// One step of training. `differentiate` replaces the outputs, which follow the batch, with the loss's derivatives by them.
    pub fn step(
        &mut self,
        batch: Matrix,
        optimisers: &mut [Optimiser],
        rule: Rule,
        differentiate: impl FnOnce(&Matrix, &mut Matrix),
    ) {
        let mut inputs = self.forward(&batch.data, self.0.len());
        let mut slopes = inputs.swap_remove(self.0.len() - 1);
        differentiate(&batch, &mut slopes);
        inputs.insert(0, batch);
        backward(&mut self.0, optimisers, &inputs, slopes, rule);
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>, name: &str) -> TensorWriter<'a> {
        self.0.iter().enumerate().fold(out, |out, (number, layer)| {
            out.matrix(format!("{name}.{number}.weights"), &layer.weights)
                .floats(format!("{name}.{number}.bias"), &layer.bias)
        })
    }

    pub fn load(tensors: &TensorReader, name: &str, sizes: &[usize]) -> Result<Self, String> {
        let layer = |(number, (&inputs, &outputs))| {
            let weights = tensors.shaped(&format!("{name}.{number}.weights"), inputs, outputs)?;
            Ok(Layer { weights, bias: tensors.floats(&format!("{name}.{number}.bias"), outputs)? })
        };
        sizes.iter().tuple_windows().enumerate().map(layer).collect::<Result<_, _>>().map(Self)
    }
}

/// Passes the derivatives down the layers, while another thread updates each one that they have left.
fn backward(layers: &mut [Layer], optimisers: &mut [Optimiser], inputs: &[Matrix], slopes: Matrix, rule: Rule) {
    let ([layers @ .., layer], [optimisers @ .., optimiser], [inputs @ .., input]) = (layers, optimisers, inputs)
    else {
        return;
    };
    if layers.is_empty() {
        return optimiser.update(layer, input, &slopes, rule);
    }
    let mut below = slopes.view().times(layer.weights.view().transposed());
    for (slope, &input) in below.data.iter_mut().zip(&input.data) {
        *slope = if input > 0.0 { *slope } else { 0.0 };
    }
    rayon::join(|| backward(layers, optimisers, inputs, below, rule), || optimiser.update(layer, input, &slopes, rule));
}

impl Optimiser {
    fn update(&mut self, layer: &mut Layer, input: &Matrix, slopes: &Matrix, rule: Rule) {
        let Layer { weights, bias } = &mut self.gradient;
        input.view().transposed().times_into(slopes.view(), &mut weights.data);
        bias.fill(0.0);
        for row in slopes.rows() {
            add_scaled(bias, 1.0, row);
        }
        let parts = [(&mut layer.weights.data, &weights.data), (&mut layer.bias, bias)];
        for ((parameters, gradient), moments) in parts.into_iter().zip(&mut self.moments) {
            match rule {
                Rule::Adadelta => adadelta(parameters, gradient, moments),
                Rule::Adam { rate } => adam(parameters, gradient, moments, rate),
            }
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::embed::kernels::tests::assert_slope;

    /// Checks the gradient that one `step` finds, for every weight, against the change in `loss`.
    pub fn assert_gradients(sizes: &[usize], step: impl Fn(&mut Mlp, &mut [Optimiser]), loss: impl Fn(Mlp) -> f32) {
        let mut model = Mlp::random(sizes, &mut fastrand::Rng::with_seed(1));
        // Every unit is well to one side of ReLU's corner.
        let biases = model.0.iter_mut().flat_map(|layer| layer.bias.iter_mut().enumerate());
        for (at, bias) in biases {
            *bias = if at == 2 { -50.0 } else { 1.0 };
        }
        for weight in model.0.iter_mut().flat_map(|layer| &mut layer.weights.data) {
            *weight = 0.6 * weight.abs();
        }
        if let Some(last) = model.0.last_mut() {
            last.bias.fill(0.0);
        }
        let mut optimisers = model.optimisers();
        step(&mut model.clone(), &mut optimisers);
        for (number, Optimiser { gradient, .. }) in optimisers.iter().enumerate() {
            assert!(gradient.weights.data.iter().any(|slope| slope.abs() > 0.01));
            for (at, &slope) in gradient.weights.data.iter().chain(&gradient.bias).enumerate() {
                assert_slope(slope, |by| {
                    let mut nudged = model.clone();
                    let Layer { weights, bias } = &mut nudged.0[number];
                    *weights.data.iter_mut().chain(bias).nth(at).unwrap() += by;
                    loss(nudged)
                });
            }
        }
    }
}
