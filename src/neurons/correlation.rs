//! The correlation ranking: a neuron's largest absolute Pearson correlation with any neuron of other
//! autoencoders that were trained alike.
//!
//! Activations are rounded to 8 bits and their products summed as integers. So methods can be added
//! and taken away in any order, and the result is that of starting afresh.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::dense::Dense;
use crate::embed::matrix::Matrix;
use crate::embed::tensors::{TensorReader, TensorWriter};

const LEVELS: f32 = 255.0;
/// The products of this many rows sum to under 2²⁴, which a float holds exactly.
const BATCH: usize = 256;

/// Autoencoders of one design. The first is the one that is mined.
pub struct Replicas {
    models: Vec<Dense>,
    /// For each model, each neuron's largest activation in training.
    ranges: Matrix,
}

/// Sums over methods.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sums {
    methods: i64,
    models: Vec<ModelSums>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
struct ModelSums {
    values: Vec<i64>,
    squares: Vec<i64>,
    /// Of each of the first model's neurons with each of this one's.
    products: Vec<i64>,
}

impl Replicas {
    pub fn new(models: Vec<Dense>, vectors: &Matrix) -> Self {
        let neurons = models[0].layer_sizes().iter().sum();
        let mut ranges = Matrix::zeros(models.len(), neurons);
        ranges.par_rows_mut().zip(&models).for_each(|(ranges, model)| {
            for mined in vectors.data.chunks(BATCH * vectors.cols).map(|batch| model.mined(batch)) {
                for row in mined.rows() {
                    for (range, value) in ranges.iter_mut().zip(row) {
                        *range = range.max(*value);
                    }
                }
            }
        });
        Self { models, ranges }
    }

    pub fn first(&self) -> &Dense {
        &self.models[0]
    }

    pub fn count(&self) -> usize {
        self.models.len()
    }

    /// Counts these methods in, or with a `sign` of -1, out.
    pub fn add(&self, sums: &mut Sums, vectors: &Matrix, sign: i64) {
        let neurons = self.ranges.cols;
        let zeros =
            || ModelSums { values: vec![0; neurons], squares: vec![0; neurons], products: vec![0; neurons * neurons] };
        sums.models.resize_with(self.count(), zeros);
        sums.methods += sign * vectors.row_count() as i64;
        for batch in vectors.data.chunks(BATCH * vectors.cols) {
            let first = self.levels(0, batch);
            sums.models.par_iter_mut().enumerate().for_each(|(model, sums)| {
                let levels = self.levels(model, batch);
                for row in levels.rows() {
                    for (&level, value, square) in itertools::izip!(row, &mut sums.values, &mut sums.squares) {
                        *value += sign * level as i64;
                        *square += sign * (level * level) as i64;
                    }
                }
                let products = first.view().transposed().times(levels.view());
                for (sum, product) in sums.products.iter_mut().zip(products.data) {
                    *sum += sign * i64::from(product as i32);
                }
            });
        }
    }

    fn levels(&self, model: usize, vectors: &[f32]) -> Matrix {
        let mut levels = self.models[model].mined(vectors);
        for row in levels.rows_mut() {
            for (value, range) in row.iter_mut().zip(self.ranges.row(model)) {
                *value = f32::from((*value * LEVELS / range.max(f32::MIN_POSITIVE) + 0.5) as u8);
            }
        }
        levels
    }

    pub fn save<'a>(&'a self, out: TensorWriter<'a>) -> TensorWriter<'a> {
        self.models
            .iter()
            .enumerate()
            .fold(out.matrix("model_ranges", &self.ranges), |out, (at, model)| model.save(out, at))
    }

    pub fn load(tensors: &TensorReader, count: usize, inputs: usize) -> Result<Self, String> {
        let models: Vec<Dense> = (0..count).map(|at| Dense::load(tensors, at, inputs)).collect::<Result<_, _>>()?;
        Ok(Self { ranges: tensors.shaped("model_ranges", count, models[0].layer_sizes().iter().sum())?, models })
    }
}

impl Sums {
    /// For each neuron of the first model. One that never varies has none.
    pub fn correlations(&self) -> Vec<Option<f64>> {
        let scatter = |product: i64, left: i64, right: i64| {
            (i128::from(self.methods) * i128::from(product) - i128::from(left) * i128::from(right)) as f64
        };
        let spreads = |sums: &ModelSums| -> Vec<f64> {
            sums.squares
                .iter()
                .zip(&sums.values)
                .map(|(&square, &value)| scatter(square, value, value).sqrt())
                .collect()
        };
        let Some((first, others)) = self.models.split_first() else { return Vec::new() };
        let ours = spreads(first);
        let theirs: Vec<_> = others.iter().map(spreads).collect();
        let best = |neuron: usize| {
            let pairs = others.iter().zip(&theirs).flat_map(|(other, spreads)| {
                itertools::izip!(&other.products[neuron * ours.len()..], &other.values, spreads)
            });
            let varying = pairs.filter(|(.., spread)| **spread * ours[neuron] > 0.0);
            let correlations = varying.map(|(&product, &value, spread)| {
                scatter(product, first.values[neuron], value) / (ours[neuron] * spread)
            });
            correlations.map(f64::abs).max_by(f64::total_cmp)
        };
        (0..ours.len()).into_par_iter().map(best).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::{DenseSettings, Within};

    #[test]
    fn sums_give_pearsons_correlation_whatever_came_and_went() {
        let mut rng = fastrand::Rng::with_seed(1);
        let [data, passing] =
            [700, 300].map(|rows| Matrix { cols: 12, data: (0..rows * 12).map(|_| rng.f32()).collect() });
        let settings = DenseSettings { epochs: Within(2), models: Within(3), ..Default::default() };
        let replicas =
            Replicas::new(crate::neurons::dense::train_all(&data, &settings, 1, &crate::progress::Silent).0, &data);
        let mut direct = Sums::default();
        let mut roundabout = Sums::default();
        replicas.add(&mut direct, &data, 1);
        for (rows, sign) in [(&passing, 1), (&data, 1), (&passing, -1)] {
            replicas.add(&mut roundabout, rows, sign);
        }
        assert_eq!(direct, roundabout);

        let standardised = |model: &Dense| {
            let mut neurons = model.mined(&data.data).transposed();
            for values in neurons.rows_mut() {
                let mean = values.iter().sum::<f32>() / 700.0;
                for value in values.iter_mut() {
                    *value -= mean;
                }
                crate::embed::matrix::normalise(values);
            }
            neurons
        };
        let neurons: Vec<Matrix> = replicas.models.iter().map(standardised).collect();
        for (own, found) in neurons[0].rows().zip(direct.correlations()) {
            let others = neurons[1..].iter().flat_map(Matrix::rows);
            let expected = others.map(|other| crate::embed::matrix::dot(own, other).abs()).fold(0.0, f32::max);
            assert!((found.unwrap_or(0.0) - f64::from(expected)).abs() < 0.01, "{found:?} is not {expected}");
        }
    }
}
