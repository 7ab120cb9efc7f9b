//! The dense autoencoder of Saletta and Ferretti: five hidden ReLU layers, mean squared error, and Adadelta.

use rayon::prelude::*;

use crate::embed::kernels::adadelta;
use crate::embed::matrix::{Matrix, View, add_scaled, dot};
use crate::embed::onnx::proto::Graph;
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::pipeline::DenseSettings;
use crate::progress::{Progress, Silent};

/// Keras's default, which the paper's models were trained with.
const BATCH: usize = 32;
/// The size of each layer's input, and of the output, in quarters of the embedding.
const QUARTERS: [usize; 7] = [4, 3, 2, 1, 2, 3, 4];
/// The code layer and the decoder's two hidden ones.
const MINED: std::ops::Range<usize> = 2..5;

#[derive(Clone, Debug, PartialEq)]
pub struct Dense(Vec<Layer>);

#[derive(Clone, Debug, PartialEq)]
struct Layer {
    /// A row for each input.
    weights: Matrix,
    bias: Vec<f32>,
}

/// The first model learns from three quarters of the data, and each other one from a random quarter.
/// Also returns the first one's loss on its unseen quarter after each epoch.
pub fn train_all(
    data: &Matrix,
    settings: &DenseSettings,
    seed: u64,
    progress: &dyn Progress,
) -> (Vec<Dense>, Vec<f32>) {
    let train = |number: usize| {
        let mut rng = fastrand::Rng::with_seed(seed + number as u64);
        let mut rows: Vec<&[f32]> = data.rows().collect();
        rng.shuffle(&mut rows);
        let (most, quarter) = rows.split_at(rows.len() - rows.len() / 4);
        let (seen, unseen) = if number == 0 || quarter.is_empty() { (most, quarter) } else { (quarter, &[][..]) };
        let [seen, unseen] = [seen, unseen].map(|rows| Matrix::from_rows(data.cols, rows.iter().copied()));
        let trained =
            Dense::train(seen, unseen, settings.epochs.0, &mut rng, if number == 0 { progress } else { &Silent });
        progress.advance(if number == 0 { 0 } else { settings.epochs.0 });
        trained
    };
    let (first, losses) = train(0);
    let others: Vec<Dense> = (1..settings.models.0).into_par_iter().map(|number| train(number).0).collect();
    ([vec![first], others].concat(), losses)
}

fn sizes(inputs: usize) -> impl Iterator<Item = (usize, usize)> {
    itertools::Itertools::tuple_windows(QUARTERS.into_iter().map(move |quarters| (inputs * quarters).div_ceil(4)))
}

impl Dense {
    /// Also returns the mean squared error on `unseen` after each epoch, where the data's variance is 1.
    pub fn train(
        mut seen: Matrix,
        mut unseen: Matrix,
        epochs: usize,
        rng: &mut fastrand::Rng,
        progress: &dyn Progress,
    ) -> (Self, Vec<f32>) {
        // Embeddings differ a thousandfold in scale, and Adadelta's first steps do not.
        let mean = seen.mean();
        seen.rows_mut().chain(unseen.rows_mut()).for_each(|row| add_scaled(row, -1.0, &mean));
        let power: f64 = seen.rows().map(|row| f64::from(dot(row, row))).sum();
        let spread = ((power / seen.data.len() as f64).sqrt() as f32).max(1e-6);
        seen.data.iter_mut().chain(&mut unseen.data).for_each(|value| *value /= spread);

        let mut model = Self::random(seen.cols, rng);
        let mut optimisers: Vec<Optimiser> = model.0.iter().map(Optimiser::new).collect();
        let (mut rows, mut losses) = (seen.rows().collect::<Vec<_>>(), Vec::new());
        for _ in 0..epochs {
            rng.shuffle(&mut rows);
            for batch in rows.chunks(BATCH) {
                model.step(Matrix::from_rows(seen.cols, batch.iter().copied()), &mut optimisers);
            }
            if !unseen.data.is_empty() {
                losses.push(model.loss(&unseen));
                progress.loss(losses[losses.len() - 1]);
            }
            progress.advance(1);
        }
        model.absorb_scaling(&mean, spread);
        (model, losses)
    }

    /// Glorot's uniform weights.
    fn random(inputs: usize, rng: &mut fastrand::Rng) -> Self {
        let layer = |(inputs, outputs): (usize, usize)| {
            let bound = (6.0 / (inputs + outputs) as f32).sqrt();
            let data = (0..inputs * outputs).map(|_| (2.0 * rng.f32() - 1.0) * bound).collect();
            Layer { weights: Matrix { cols: outputs, data }, bias: vec![0.0; outputs] }
        };
        Self(sizes(inputs).map(layer).collect())
    }

    /// Makes a model of standardised vectors one of the vectors themselves.
    fn absorb_scaling(&mut self, mean: &[f32], spread: f32) {
        let [first, .., last] = &mut self.0[..] else { return };
        first.weights.data.iter_mut().for_each(|weight| *weight /= spread);
        first.weights.rows().zip(mean).for_each(|(row, mean)| add_scaled(&mut first.bias, -mean, row));
        last.weights.data.iter_mut().chain(&mut last.bias).for_each(|weight| *weight *= spread);
        add_scaled(&mut last.bias, 1.0, mean);
    }

    /// The outputs of the first so many layers.
    fn forward(&self, vectors: &[f32], layers: usize) -> Vec<Matrix> {
        let mut outputs: Vec<Matrix> = Vec::new();
        for (number, layer) in self.0[..layers].iter().enumerate() {
            let input = View::of(outputs.last().map_or(vectors, |last| &last.data), layer.weights.row_count());
            let (mut output, floor) =
                (input.times(layer.weights.view()), if number + 1 < self.0.len() { 0.0 } else { f32::MIN });
            for row in output.rows_mut() {
                row.iter_mut().zip(&layer.bias).for_each(|(value, bias)| *value = (*value + bias).max(floor));
            }
            outputs.push(output);
        }
        outputs
    }

    pub fn layer_sizes(&self) -> Vec<usize> {
        self.0[MINED].iter().map(|layer| layer.bias.len()).collect()
    }

    /// For each vector, the activations of all the mined layers.
    pub fn mined(&self, vectors: &[f32]) -> Matrix {
        let outputs = &self.forward(vectors, MINED.end)[MINED];
        let parts = (0..outputs[0].row_count()).flat_map(|row| outputs.iter().map(move |output| output.row(row)));
        Matrix::from_rows(self.layer_sizes().iter().sum(), parts)
    }

    pub fn rebuild(&self, vectors: &[f32]) -> Matrix {
        self.forward(vectors, self.0.len()).swap_remove(self.0.len() - 1)
    }

    fn loss(&self, data: &Matrix) -> f32 {
        (super::squared_distance(&data.data, self.rebuild(&data.data).data.iter()) / data.data.len() as f64) as f32
    }

    fn step(&mut self, batch: Matrix, optimisers: &mut [Optimiser]) {
        let mut inputs = self.forward(&batch.data, self.0.len());
        let mut slopes = inputs.swap_remove(self.0.len() - 1);
        let scale = 2.0 / batch.data.len() as f32;
        slopes.data.iter_mut().zip(&batch.data).for_each(|(slope, wanted)| *slope = scale * (*slope - wanted));
        inputs.insert(0, batch);
        backward(&mut self.0, optimisers, &inputs, slopes);
    }

    /// Returns the mined tensors, and the reconstruction.
    pub fn export(&self, graph: &mut Graph, input: &str) -> (Vec<String>, String) {
        let (mut hidden, mut sum) = (vec![input.to_owned()], String::new());
        for (number, layer) in self.0.iter().enumerate() {
            let (weights, bias) = (graph.matrix(&layer.weights), graph.floats(&layer.bias));
            sum = graph.apply("Gemm", &[&hidden[number], &weights, &bias], &[]);
            hidden.extend((number + 1 < self.0.len()).then(|| graph.apply("Relu", &[&sum], &[])));
        }
        (hidden[1..][MINED].to_vec(), sum)
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>, model: usize) -> TensorWriter<'a> {
        self.0.iter().enumerate().fold(out, |out, (number, layer)| {
            out.matrix(format!("{model}.{number}.weights"), &layer.weights)
                .floats(format!("{model}.{number}.bias"), &layer.bias)
        })
    }

    pub fn load(tensors: &TensorReader, model: usize, inputs: usize) -> Result<Self, String> {
        let layer = |(number, (inputs, outputs))| {
            let weights = tensors.shaped(&format!("{model}.{number}.weights"), inputs, outputs)?;
            Ok(Layer { weights, bias: tensors.floats(&format!("{model}.{number}.bias"), outputs)? })
        };
        sizes(inputs).enumerate().map(layer).collect::<Result<_, _>>().map(Self)
    }
}

/// Passes the derivatives down the layers, while another thread updates each one that they have left.
fn backward(layers: &mut [Layer], optimisers: &mut [Optimiser], inputs: &[Matrix], slopes: Matrix) {
    let ([layers @ .., layer], [optimisers @ .., optimiser], [inputs @ .., input]) = (layers, optimisers, inputs)
    else {
        return;
    };
    if layers.is_empty() {
        return optimiser.update(layer, input, &slopes);
    }
    let mut below = slopes.view().times(layer.weights.view().transposed());
    below.data.iter_mut().zip(&input.data).for_each(|(slope, &input)| *slope = if input > 0.0 { *slope } else { 0.0 });
    rayon::join(|| backward(layers, optimisers, inputs, below), || optimiser.update(layer, input, &slopes));
}

struct Optimiser {
    /// The last step's.
    gradient: Layer,
    weight_moments: Vec<f32>,
    bias_moments: Vec<f32>,
}

impl Optimiser {
    fn new(layer: &Layer) -> Self {
        let [weight_moments, bias_moments] = [&layer.weights.data, &layer.bias].map(|it| vec![0.0; 2 * it.len()]);
        Self { gradient: layer.clone(), weight_moments, bias_moments }
    }

    fn update(&mut self, layer: &mut Layer, input: &Matrix, slopes: &Matrix) {
        let gradient = &mut self.gradient;
        input.view().transposed().times_into(slopes.view(), &mut gradient.weights.data);
        gradient.bias.fill(0.0);
        slopes.rows().for_each(|row| add_scaled(&mut gradient.bias, 1.0, row));
        adadelta(&mut layer.weights.data, &gradient.weights.data, &mut self.weight_moments);
        adadelta(&mut layer.bias, &gradient.bias, &mut self.bias_moments);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embed::kernels::tests::assert_slope;
    use crate::pipeline::Within;

    /// Two degrees of freedom in 24 dimensions, far from the origin.
    fn data(rows: usize) -> Matrix {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut random =
            |rows: usize, cols| Matrix { cols, data: (0..rows * cols).map(|_| 10.0 * rng.f32()).collect() };
        random(rows, 2).view().times(random(2, 24).view())
    }

    #[test]
    fn gradients_match_finite_differences() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut model, batch) =
            (Dense::random(8, &mut rng), Matrix { cols: 8, data: (0..16).map(|_| 2.0 * rng.f32()).collect() });
        // Every unit is well to one side of ReLU's corner.
        model
            .0
            .iter_mut()
            .flat_map(|layer| layer.bias.iter_mut().enumerate())
            .for_each(|(at, bias)| *bias = if at == 2 { -5.0 } else { 2.0 });
        let mut optimisers: Vec<_> = model.0.iter().map(Optimiser::new).collect();
        model.clone().step(batch.clone(), &mut optimisers);
        let values =
            |layer: &mut Layer| -> Vec<f32> { layer.weights.data.iter().chain(&layer.bias).copied().collect() };
        for (number, optimiser) in optimisers.iter_mut().enumerate() {
            assert!(values(&mut optimiser.gradient).iter().any(|slope| slope.abs() > 0.01));
            for (at, slope) in values(&mut optimiser.gradient).into_iter().enumerate() {
                assert_slope(slope, |by| {
                    let mut nudged = model.clone();
                    let Layer { weights, bias } = &mut nudged.0[number];
                    *weights.data.iter_mut().chain(bias).nth(at).unwrap() += by;
                    nudged.loss(&batch)
                });
            }
        }
    }

    #[test]
    fn it_learns_to_rebuild_unseen_rows_alike_on_any_number_of_threads() {
        let (data, settings) =
            (data(1200), DenseSettings { epochs: Within(30), models: Within(2), ..Default::default() });
        let [(models, losses), (others, _)] =
            [1, 3].map(|threads| crate::runtime::with_pool(threads, || train_all(&data, &settings, 1, &Silent)));
        assert_eq!(models, others);
        assert!(losses[29] < 0.05, "{losses:?}");
        let variance =
            super::super::squared_distance(&data.data, data.mean().iter().cycle()) as f32 / data.data.len() as f32;
        assert!(models[0].loss(&data) < 0.05 * variance);
    }
}
