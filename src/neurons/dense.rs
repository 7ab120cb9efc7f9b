//! The dense autoencoder of Saletta and Ferretti: five hidden ReLU layers, mean squared error, and Adadelta.

use rayon::prelude::*;

use crate::embed::matrix::{Matrix, add_scaled, dot};
use crate::embed::mlp::{Mlp, Optimiser, Rule};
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
pub struct Dense(Mlp);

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

fn sizes(inputs: usize) -> [usize; 7] {
    QUARTERS.map(|quarters| (inputs * quarters).div_ceil(4))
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

        let mut model = Self(Mlp::random(&sizes(seen.cols), rng));
        let mut optimisers = model.0.optimisers();
        let mut rows = seen.rows().collect::<Vec<_>>();
        let mut losses = Vec::new();
        for _ in 0..epochs {
            rng.shuffle(&mut rows);
            for batch in rows.chunks(BATCH) {
                step(&mut model.0, Matrix::from_rows(seen.cols, batch.iter().copied()), &mut optimisers);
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

    /// Makes a model of standardised vectors one of the vectors themselves.
    fn absorb_scaling(&mut self, mean: &[f32], spread: f32) {
        let [first, .., last] = &mut self.0.0[..] else { return };
        for weight in &mut first.weights.data {
            *weight /= spread;
        }
        for (row, mean) in first.weights.rows().zip(mean) {
            add_scaled(&mut first.bias, -mean, row);
        }
        last.weights.data.iter_mut().chain(&mut last.bias).for_each(|weight| *weight *= spread);
        add_scaled(&mut last.bias, 1.0, mean);
    }

    pub fn layer_sizes(&self) -> Vec<usize> {
        self.0.0[MINED].iter().map(|layer| layer.bias.len()).collect()
    }

    /// For each vector, the activations of all the mined layers.
    pub fn mined(&self, vectors: &[f32]) -> Matrix {
        let outputs = &self.0.forward(vectors, MINED.end)[MINED];
        let parts = (0..outputs[0].row_count()).flat_map(|row| outputs.iter().map(move |output| output.row(row)));
        Matrix::from_rows(self.layer_sizes().iter().sum(), parts)
    }

    pub fn rebuild(&self, vectors: &[f32]) -> Matrix {
        self.0.output(vectors)
    }

    fn loss(&self, data: &Matrix) -> f32 {
        (super::squared_distance(&data.data, self.rebuild(&data.data).data.iter()) / data.data.len() as f64) as f32
    }

    /// Returns the mined tensors, and the reconstruction.
    pub fn export(&self, graph: &mut Graph, input: &str) -> (Vec<String>, String) {
        let mut hidden = vec![input.to_owned()];
        let mut sum = String::new();
        for (number, layer) in self.0.0.iter().enumerate() {
            let weights = graph.matrix(&layer.weights);
            let bias = graph.floats(&layer.bias);
            sum = graph.apply("Gemm", &[&hidden[number], &weights, &bias], &[]);
            hidden.extend((number + 1 < self.0.0.len()).then(|| graph.apply("Relu", &[&sum], &[])));
        }
        (hidden[1..][MINED].to_vec(), sum)
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>, model: usize) -> TensorWriter<'a> {
        self.0.save(out, &model.to_string())
    }

    pub fn load(tensors: &TensorReader, model: usize, inputs: usize) -> Result<Self, String> {
        Mlp::load(tensors, &model.to_string(), &sizes(inputs)).map(Self)
    }
}

fn step(network: &mut Mlp, batch: Matrix, optimisers: &mut [Optimiser]) {
    network.step(batch, optimisers, Rule::Adadelta, |batch, outputs| {
        let scale = 2.0 / batch.data.len() as f32;
        for (output, wanted) in outputs.data.iter_mut().zip(&batch.data) {
            *output = scale * (*output - wanted);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embed::mlp::tests::assert_gradients;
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
        let mut rng = fastrand::Rng::with_seed(2);
        let batch = Matrix { cols: 8, data: (0..16).map(|_| 2.0 * rng.f32()).collect() };
        assert_gradients(
            &sizes(8),
            |network, optimisers| step(network, batch.clone(), optimisers),
            |it| Dense(it).loss(&batch),
        );
    }

    #[test]
    fn it_learns_to_rebuild_unseen_rows_alike_on_any_number_of_threads() {
        let data = data(1200);
        let settings = DenseSettings { epochs: Within(30), models: Within(2), ..Default::default() };
        let [(models, losses), (others, _)] =
            [1, 3].map(|threads| crate::runtime::with_pool(threads, || train_all(&data, &settings, 1, &Silent)));
        assert_eq!(models, others);
        assert!(losses[29] < 0.05, "{losses:?}");
        let variance =
            super::super::squared_distance(&data.data, data.mean().iter().cycle()) as f32 / data.data.len() as f32;
        assert!(models[0].loss(&data) < 0.05 * variance);
    }
}
