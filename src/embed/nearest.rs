//! Nearest vectors by cosine. A scan of their signs makes a shortlist, and the vectors themselves rank it.

use itertools::Itertools;
use multiversion::multiversion;

use super::matrix::{Matrix, add_scaled, dot, normalise};

/// The shortlist is this many times as long as the answer.
const SHORTLIST: usize = 6;

pub struct Nearest {
    /// Of unit length.
    vectors: Matrix,
    mean: Vec<f32>,
    /// For each 64 dimensions, every vector's bits: whether it lies above the mean there.
    signs: Vec<Vec<u64>>,
}

impl Nearest {
    pub fn new(mut vectors: Matrix) -> Self {
        vectors.rows_mut().for_each(normalise);
        let mut nearest = Self { mean: vectors.mean(), signs: vec![Vec::new(); vectors.cols.div_ceil(64)], vectors };
        for row in nearest.vectors.rows() {
            nearest.signs.iter_mut().zip(signs(row, &nearest.mean)).for_each(|(column, bits)| column.push(bits));
        }
        nearest
    }

    /// Rows with their cosines, nearest first.
    pub fn find(&self, mut query: Vec<f32>, count: usize) -> Vec<(usize, f32)> {
        normalise(&mut query);
        let mut distances = vec![0; self.vectors.row_count()];
        self.signs
            .iter()
            .zip(signs(&query, &self.mean))
            .for_each(|(column, bits)| add_differences(&mut distances, column, bits));
        let mut histogram = vec![0; self.vectors.cols + 1];
        distances.iter().for_each(|&distance| histogram[usize::from(distance)] += 1);
        let mut listed = 0;
        let radius =
            histogram.iter().position(|rows| (listed += rows, listed >= SHORTLIST * count).1).unwrap_or(usize::MAX);
        let shortlist = distances.iter().positions(|&distance| usize::from(distance) <= radius);
        let cosines = shortlist.map(|row| (row, dot(&query, self.vectors.row(row))));
        cosines.k_smallest_relaxed_by(count, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))).collect()
    }
}

fn signs(vector: &[f32], mean: &[f32]) -> Vec<u64> {
    let mut centred = vector.to_vec();
    add_scaled(&mut centred, -1.0, mean);
    centred.chunks(64).map(|part| part.iter().fold(0, |bits, &value| bits << 1 | u64::from(value > 0.0))).collect()
}

#[multiversion(targets = "simd")]
fn add_differences(distances: &mut [u16], column: &[u64], bits: u64) {
    for (distance, other) in distances.iter_mut().zip(column) {
        *distance += (bits ^ other).count_ones() as u16;
    }
}
