//! A top-k sparse autoencoder: only the strongest few neurons fire, and they must rebuild the input.

use rayon::prelude::*;

use super::layer::{self, Layer};
use crate::embed::kernels::{adam, adam_rate};
use crate::embed::matrix::{Matrix, add_scaled, dot, normalise};
use crate::neurons::Activation;
use crate::progress::Progress;

const BATCH: usize = 256;
const RATE: f32 = 0.002;

pub struct Sizes {
    pub neurons: usize,
    pub active: usize,
    pub epochs: usize,
}

/// Returns the encoder, the decoder, whose rows have unit length, and each epoch's squared error for one method.
pub fn train(
    data: &Matrix,
    sizes: &Sizes,
    rng: &mut fastrand::Rng,
    progress: &dyn Progress,
) -> (Layer, Matrix, Vec<f32>) {
    let mut order: Vec<usize> = (0..data.row_count()).collect();
    rng.shuffle(&mut order);
    let mut model = Autoencoder::from_data_points(data, &order, sizes, rng);
    let mut moments = vec![Moments::new(data.cols); sizes.neurons];
    let mut losses = Vec::new();
    for epoch in 0..sizes.epochs {
        rng.shuffle(&mut order);
        let mut loss = 0.0;
        for (step, rows) in order.chunks(BATCH).enumerate() {
            // Slowing down over the last epoch averages out the noise of the batches.
            let left = if epoch + 1 == sizes.epochs { 1.0 - (step * BATCH) as f32 / order.len() as f32 } else { 1.0 };
            let batch = Matrix::from_rows(data.cols, rows.iter().map(|&row| data.row(row)));
            loss += model.step(&batch, &mut moments, RATE * left) / order.len() as f32;
            progress.advance(rows.len());
        }
        progress.loss(loss);
        losses.push(loss);
    }
    let Autoencoder { encoder, bias, active, decoder, .. } = model;
    (Layer { weights: encoder.transposed(), bias, active, is_graded: false }, decoder, losses)
}

#[derive(Clone)]
struct Autoencoder {
    /// Like the decoder, it has a row for each neuron.
    encoder: Matrix,
    bias: Vec<f32>,
    active: usize,
    decoder: Matrix,
    /// The encoder's weights start this much smaller than the decoder's, and so learn this much slower.
    gain: f32,
}

/// One neuron firing for one row of a batch.
struct Firing {
    row: usize,
    value: f32,
    /// The derivative of the loss by `value`.
    slope: f32,
}

impl Autoencoder {
    /// Points each neuron at one method, which is far closer to the goal than noise is.
    fn from_data_points(data: &Matrix, order: &[usize], sizes: &Sizes, rng: &mut fastrand::Rng) -> Self {
        let mut decoder =
            Matrix::from_rows(data.cols, order.iter().cycle().take(sizes.neurons).map(|&row| data.row(row)));
        for row in decoder.rows_mut() {
            normalise(row);
            // Noise tells apart the neurons that start from equal methods.
            for value in row.iter_mut() {
                *value += (rng.f32() - 0.5) * 0.5 / (data.cols as f32).sqrt();
            }
            normalise(row);
        }
        let mut model =
            Self { encoder: decoder.clone(), bias: vec![0.0; sizes.neurons], active: sizes.active, decoder, gain: 1.0 };

        // Neurons that fire together point the same way and overshoot: shrink them by the least-squares factor.
        let batch = Matrix::from_rows(data.cols, order.iter().rev().take(BATCH).map(|&row| data.row(row)));
        let (mut rebuilt, _) = model.errors(&batch);
        add_scaled(&mut rebuilt.data, 1.0, &batch.data);
        model.gain = (dot(&rebuilt.data, &batch.data) / dot(&rebuilt.data, &rebuilt.data).max(1e-12)).clamp(0.01, 1.0);
        for weight in &mut model.encoder.data {
            *weight *= model.gain;
        }
        model
    }

    /// The reconstruction minus the input for each row, and each neuron's firings. The loss is half
    /// the sum of the squared errors.
    fn errors(&self, batch: &Matrix) -> (Matrix, Vec<Vec<Firing>>) {
        let part = batch.row_count().div_ceil(rayon::current_num_threads()).max(16) * batch.cols;
        let activate = |rows| layer::activate(self.encoder.view().transposed(), &self.bias, self.active, rows);
        let fired: Vec<_> = batch.data.par_chunks(part).flat_map_iter(activate).collect();
        let mut errors = Matrix::zeros(batch.row_count(), batch.cols);
        let mut firings: Vec<Vec<Firing>> = (0..self.decoder.row_count()).map(|_| Vec::new()).collect();
        for (row, (error, fired)) in errors.rows_mut().zip(&fired).enumerate() {
            add_scaled(error, -1.0, batch.row(row));
            for it in fired {
                add_scaled(error, it.value, self.decoder.row(it.neuron));
            }
            for &Activation { neuron, value } in fired {
                firings[neuron].push(Firing { row, value, slope: dot(error, self.decoder.row(neuron)) });
            }
        }
        (errors, firings)
    }

    /// Returns the squared error before the step.
    fn step(&mut self, batch: &Matrix, moments: &mut [Moments], rate: f32) -> f32 {
        let (errors, firings) = self.errors(batch);
        let gain = self.gain;
        let neurons = (self.encoder.par_rows_mut(), &mut self.bias, self.decoder.par_rows_mut(), moments, firings);
        neurons.into_par_iter().with_min_len(64).for_each(|(weights, bias, direction, moments, firings)| {
            if firings.is_empty() {
                return;
            }
            let mut gradient = Gradient::of(&firings, batch, &errors);
            // The direction keeps unit length, so only the sideways part of its gradient counts.
            let along = dot(&gradient.direction, direction);
            add_scaled(&mut gradient.direction, -along, direction);
            moments.steps += 1;
            let rate = adam_rate(rate, moments.steps);
            adam(weights, &gradient.weights, &mut moments.weights, rate * gain);
            adam(std::slice::from_mut(bias), &[gradient.bias], &mut moments.bias, rate * gain);
            adam(direction, &gradient.direction, &mut moments.direction, rate);
            normalise(direction);
        });
        dot(&errors.data, &errors.data)
    }
}

/// The loss's derivatives by one neuron's parameters.
struct Gradient {
    weights: Vec<f32>,
    bias: f32,
    direction: Vec<f32>,
}

impl Gradient {
    fn of(firings: &[Firing], batch: &Matrix, errors: &Matrix) -> Self {
        let mut gradient = Self { weights: vec![0.0; batch.cols], bias: 0.0, direction: vec![0.0; batch.cols] };
        for firing in firings {
            add_scaled(&mut gradient.weights, firing.slope, batch.row(firing.row));
            gradient.bias += firing.slope;
            add_scaled(&mut gradient.direction, firing.value, errors.row(firing.row));
        }
        gradient
    }
}

/// Adam's running means of one neuron's gradients and of their squares.
#[derive(Clone)]
struct Moments {
    steps: i32,
    weights: Vec<f32>,
    bias: [f32; 2],
    direction: Vec<f32>,
}

impl Moments {
    fn new(inputs: usize) -> Self {
        Self { steps: 0, weights: vec![0.0; 2 * inputs], bias: [0.0; 2], direction: vec![0.0; 2 * inputs] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embed::kernels::tests::assert_slope;

    fn sizes(epochs: usize) -> Sizes {
        Sizes { neurons: 96, active: 3, epochs }
    }

    fn trained(data: &Matrix, epochs: usize) -> (Layer, Matrix, Vec<f32>) {
        train(data, &sizes(epochs), &mut fastrand::Rng::with_seed(1), &crate::progress::Silent)
    }

    /// Sums of two out of forty directions.
    fn data(rows: usize) -> Matrix {
        let mut rng = fastrand::Rng::with_seed(7);
        let directions = Matrix { cols: 24, data: (0..40 * 24).map(|_| rng.f32() - 0.5).collect() };
        let mut data = Matrix::zeros(rows, 24);
        for row in data.rows_mut() {
            (0..2).for_each(|_| add_scaled(row, rng.f32() + 0.5, directions.row(rng.usize(..40))));
        }
        data
    }

    fn loss(model: &Autoencoder, batch: &Matrix) -> f32 {
        let (errors, _) = model.errors(batch);
        dot(&errors.data, &errors.data) / 2.0
    }

    #[test]
    fn gradients_match_finite_differences() {
        let data = data(100);
        let order = (0..100).collect::<Vec<_>>();
        let model = Autoencoder::from_data_points(&data, &order, &sizes(0), &mut fastrand::Rng::with_seed(1));
        let batch = Matrix::from_rows(24, data.rows().take(2));
        let (errors, firings) = model.errors(&batch);
        let neuron = firings.iter().position(|firings| !firings.is_empty()).unwrap();
        let gradient = Gradient::of(&firings[neuron], &batch, &errors);
        let check = |expected: f32, nudge: &dyn Fn(&mut Autoencoder, f32)| {
            assert_slope(expected, |by| {
                let mut nudged = model.clone();
                nudge(&mut nudged, by);
                loss(&nudged, &batch)
            });
        };
        check(gradient.bias, &|model, step| model.bias[neuron] += step);
        for input in 0..24 {
            check(gradient.weights[input], &|model, step| model.encoder.row_mut(neuron)[input] += step);
            check(gradient.direction[input], &|model, step| model.decoder.row_mut(neuron)[input] += step);
        }
    }

    #[test]
    fn training_lowers_the_loss_on_unseen_rows() {
        let all = data(3000);
        let seen = Matrix::from_rows(24, all.rows().take(2500));
        let unseen = Matrix::from_rows(24, all.rows().skip(2500));
        let [before, after] = [0, 30].map(|epochs| {
            let (Layer { weights, bias, active, .. }, decoder, _) = trained(&seen, epochs);
            loss(&Autoencoder { encoder: weights.transposed(), bias, active, decoder, gain: 1.0 }, &unseen)
        });
        assert!(after < 0.7 * before, "{before} fell only to {after}");
    }

    #[test]
    fn neither_threads_nor_batch_size_change_a_bit() {
        let data = data(700);
        let [one, three] = [1, 3].map(|threads| crate::runtime::with_pool(threads, || trained(&data, 2)));
        assert_eq!(one, three);
        assert_eq!(one.0.activate(&data.data), data.rows().flat_map(|row| one.0.activate(row)).collect::<Vec<_>>());
    }
}
