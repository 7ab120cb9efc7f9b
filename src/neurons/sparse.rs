//! A top-k sparse autoencoder: only the strongest few neurons fire, and they must rebuild the input.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::embed::matrix::{Matrix, View, add_scaled, dot, normalise};
use crate::pipeline::NetworkSettings;

const BATCH: usize = 256;
const RATE: f32 = 0.002;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Activation {
    pub neuron: usize,
    pub value: f32,
}

#[derive(Clone)]
pub struct Encoder {
    pub weights: Matrix,
    pub bias: Vec<f32>,
    pub active: usize,
}

impl Encoder {
    pub fn activate(&self, vectors: &[f32]) -> Vec<Vec<Activation>> {
        let (inputs, neurons) = (self.weights.cols, self.bias.len());
        let mut scores = vec![0.0; (vectors.len() / inputs).min(BATCH) * neurons];
        let mut fired = Vec::with_capacity(vectors.len() / inputs);
        for batch in vectors.chunks(BATCH * inputs) {
            let scores = &mut scores[..batch.len() / inputs * neurons];
            View::of(batch, inputs).times_into(self.weights.view().transposed(), scores);
            for row in scores.chunks_exact_mut(neurons) {
                add_scaled(row, 1.0, &self.bias);
                fired.push(strongest(row, self.active));
            }
        }
        fired
    }
}

/// The `count` highest positive scores, in order of position. The earlier position wins a tie.
#[multiversion(targets = "simd")]
fn strongest(scores: &[f32], count: usize) -> Vec<Activation> {
    // The count-th highest of the lanes' maxima is a floor that few scores reach.
    let mut maxima = [0.0f32; 64];
    for chunk in scores.as_chunks::<64>().0 {
        for lane in 0..64 {
            maxima[lane] = if chunk[lane] > maxima[lane] { chunk[lane] } else { maxima[lane] };
        }
    }
    let rank = count.checked_sub(1).filter(|&rank| rank < 64);
    let floor =
        rank.map_or(0.0, |rank| *maxima.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1).max(f32::MIN_POSITIVE);

    let mut fired = Vec::with_capacity(2 * count);
    for (index, chunk) in scores.chunks(32).enumerate() {
        let mut reached =
            chunk.iter().enumerate().fold(0u32, |mask, (lane, &score)| mask | u32::from(score >= floor) << lane);
        while reached != 0 {
            let neuron = index * 32 + reached.trailing_zeros() as usize;
            fired.push(Activation { neuron, value: scores[neuron] });
            reached &= reached - 1;
        }
    }
    if fired.len() > count {
        fired.select_nth_unstable_by(count, |a, b| b.value.total_cmp(&a.value).then(a.neuron.cmp(&b.neuron)));
        fired.truncate(count);
        fired.sort_unstable_by_key(|activation| activation.neuron);
    }
    fired
}

/// Returns the encoder and the decoder, whose rows have unit length.
pub fn train(data: &Matrix, settings: &NetworkSettings, seed: u64, on_batch: &dyn Fn(usize)) -> (Encoder, Matrix) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut order: Vec<usize> = (0..data.row_count()).collect();
    rng.shuffle(&mut order);
    let mut model = Autoencoder::from_data_points(data, &order, settings, &mut rng);
    let mut moments = vec![Moments::new(data.cols); settings.neurons.0];
    for _ in 0..settings.epochs.0 {
        rng.shuffle(&mut order);
        for rows in order.chunks(BATCH) {
            model.step(&Matrix::from_rows(data.cols, rows.iter().map(|&row| data.row(row))), &mut moments);
            on_batch(rows.len());
        }
    }
    (model.encoder, model.decoder)
}

#[derive(Clone)]
struct Autoencoder {
    encoder: Encoder,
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
    fn from_data_points(data: &Matrix, order: &[usize], settings: &NetworkSettings, rng: &mut fastrand::Rng) -> Self {
        let mut decoder =
            Matrix::from_rows(data.cols, order.iter().cycle().take(settings.neurons.0).map(|&row| data.row(row)));
        for row in decoder.rows_mut() {
            normalise(row);
            // Noise tells apart the neurons that start from equal methods.
            row.iter_mut().for_each(|value| *value += (rng.f32() - 0.5) * 0.5 / (data.cols as f32).sqrt());
            normalise(row);
        }
        let encoder =
            Encoder { weights: decoder.clone(), bias: vec![0.0; settings.neurons.0], active: settings.active.0 };
        let mut model = Self { encoder, decoder, gain: 1.0 };

        // Neurons that fire together point the same way and overshoot: shrink them by the least-squares factor.
        let batch = Matrix::from_rows(data.cols, order.iter().rev().take(BATCH).map(|&row| data.row(row)));
        let (mut rebuilt, _) = model.errors(&batch);
        add_scaled(&mut rebuilt.data, 1.0, &batch.data);
        model.gain = (dot(&rebuilt.data, &batch.data) / dot(&rebuilt.data, &rebuilt.data).max(1e-12)).clamp(0.01, 1.0);
        model.encoder.weights.data.iter_mut().for_each(|weight| *weight *= model.gain);
        model
    }

    /// The reconstruction minus the input for each row, and each neuron's firings. The loss is half
    /// the sum of the squared errors.
    fn errors(&self, batch: &Matrix) -> (Matrix, Vec<Vec<Firing>>) {
        let part = batch.row_count().div_ceil(rayon::current_num_threads()).max(16) * batch.cols;
        let fired: Vec<_> = batch.data.par_chunks(part).flat_map_iter(|rows| self.encoder.activate(rows)).collect();
        let mut errors = Matrix::zeros(batch.row_count(), batch.cols);
        let mut firings: Vec<Vec<Firing>> = (0..self.decoder.row_count()).map(|_| Vec::new()).collect();
        for (row, (error, fired)) in errors.rows_mut().zip(&fired).enumerate() {
            add_scaled(error, -1.0, batch.row(row));
            fired.iter().for_each(|it| add_scaled(error, it.value, self.decoder.row(it.neuron)));
            for &Activation { neuron, value } in fired {
                firings[neuron].push(Firing { row, value, slope: dot(error, self.decoder.row(neuron)) });
            }
        }
        (errors, firings)
    }

    fn step(&mut self, batch: &Matrix, moments: &mut [Moments]) {
        let ((errors, firings), gain) = (self.errors(batch), self.gain);
        let neurons = (
            self.encoder.weights.par_rows_mut(),
            &mut self.encoder.bias,
            self.decoder.par_rows_mut(),
            moments,
            firings,
        );
        neurons.into_par_iter().with_min_len(64).for_each(|(weights, bias, direction, moments, firings)| {
            if firings.is_empty() {
                return;
            }
            let mut gradient = Gradient::of(&firings, batch, &errors);
            // The direction keeps unit length, so only the sideways part of its gradient counts.
            let along = dot(&gradient.direction, direction);
            add_scaled(&mut gradient.direction, -along, direction);
            moments.steps += 1;
            let rate = RATE * (1.0 - 0.999f32.powi(moments.steps)).sqrt() / (1.0 - 0.9f32.powi(moments.steps));
            adam(weights, &gradient.weights, &mut moments.weights, rate * gain);
            adam(std::slice::from_mut(bias), &[gradient.bias], &mut moments.bias, rate * gain);
            adam(direction, &gradient.direction, &mut moments.direction, rate);
            normalise(direction);
        });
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
    weights: [Vec<f32>; 2],
    bias: [Vec<f32>; 2],
    direction: [Vec<f32>; 2],
}

impl Moments {
    fn new(inputs: usize) -> Self {
        let zeros = |len| [vec![0.0; len], vec![0.0; len]];
        Self { steps: 0, weights: zeros(inputs), bias: zeros(1), direction: zeros(inputs) }
    }
}

#[multiversion(targets = "simd")]
fn adam(parameters: &mut [f32], gradient: &[f32], moments: &mut [Vec<f32>; 2], rate: f32) {
    let [means, squares] = moments;
    for (((parameter, slope), mean), square) in parameters.iter_mut().zip(gradient).zip(means).zip(squares) {
        *mean = 0.9 * *mean + 0.1 * slope;
        *square = 0.999 * *square + 0.001 * slope * slope;
        *parameter -= rate * *mean / (square.sqrt() + 1e-8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::Within;

    fn settings(epochs: usize) -> NetworkSettings {
        NetworkSettings { neurons: Within(96), active: Within(3), epochs: Within(epochs), ..NetworkSettings::default() }
    }

    /// Sums of two out of forty directions.
    fn data(rows: usize) -> Matrix {
        let mut rng = fastrand::Rng::with_seed(7);
        let directions = Matrix { cols: 24, data: (0..40 * 24).map(|_| rng.f32() - 0.5).collect() };
        let mut data = Matrix::zeros(rows, 24);
        data.rows_mut()
            .for_each(|row| (0..2).for_each(|_| add_scaled(row, rng.f32() + 0.5, directions.row(rng.usize(..40)))));
        data
    }

    fn loss(model: &Autoencoder, batch: &Matrix) -> f32 {
        let (errors, _) = model.errors(batch);
        dot(&errors.data, &errors.data) / 2.0
    }

    #[test]
    fn gradients_match_finite_differences() {
        let (data, order) = (data(100), (0..100).collect::<Vec<_>>());
        let model = Autoencoder::from_data_points(&data, &order, &settings(0), &mut fastrand::Rng::with_seed(1));
        let batch = Matrix::from_rows(24, data.rows().take(2));
        let (errors, firings) = model.errors(&batch);
        let neuron = firings.iter().position(|firings| !firings.is_empty()).unwrap();
        let gradient = Gradient::of(&firings[neuron], &batch, &errors);
        let check = |expected: f32, nudge: &dyn Fn(&mut Autoencoder, f32)| {
            let [up, down] = [1e-3, -1e-3].map(|step| {
                let mut nudged = model.clone();
                nudge(&mut nudged, step);
                loss(&nudged, &batch)
            });
            assert!(((up - down) / 2e-3 - expected).abs() < 2e-3, "{} is not {expected}", (up - down) / 2e-3);
        };
        check(gradient.bias, &|model, step| model.encoder.bias[neuron] += step);
        for input in 0..24 {
            check(gradient.weights[input], &|model, step| model.encoder.weights.row_mut(neuron)[input] += step);
            check(gradient.direction[input], &|model, step| model.decoder.row_mut(neuron)[input] += step);
        }
    }

    #[test]
    fn training_lowers_the_loss_on_unseen_rows() {
        let all = data(3000);
        let (seen, unseen) =
            (Matrix::from_rows(24, all.rows().take(2500)), Matrix::from_rows(24, all.rows().skip(2500)));
        let [before, after] = [0, 30].map(|epochs| {
            let (encoder, decoder) = train(&seen, &settings(epochs), 1, &|_| {});
            loss(&Autoencoder { encoder, decoder, gain: 1.0 }, &unseen)
        });
        assert!(after < 0.7 * before, "{before} fell only to {after}");
    }

    #[test]
    fn neither_threads_nor_batch_size_change_a_bit() {
        let data = data(700);
        let [(encoder, decoder), (_, other)] =
            [1, 3].map(|threads| crate::runtime::with_pool(threads, || train(&data, &settings(2), 1, &|_| {})));
        assert_eq!(decoder, other);
        assert_eq!(encoder.activate(&data.data), data.rows().flat_map(|row| encoder.activate(row)).collect::<Vec<_>>());
    }

    #[test]
    fn the_strongest_scores_are_those_a_sort_finds() {
        let mut rng = fastrand::Rng::with_seed(3);
        for (len, count) in [(2048, 16), (100, 64), (5, 3), (130, 1)] {
            let scores: Vec<f32> = (0..len).map(|_| rng.i32(-50..50) as f32).collect();
            let mut expected: Vec<usize> = (0..len).filter(|&at| scores[at] > 0.0).collect();
            expected.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            expected.truncate(count);
            expected.sort_unstable();
            assert_eq!(strongest(&scores, count).iter().map(|it| it.neuron).collect::<Vec<_>>(), expected);
        }
    }
}
