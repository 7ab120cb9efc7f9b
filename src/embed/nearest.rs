//! Nearest vectors by cosine. A scan of one bit for each dimension makes a shortlist, and a byte for each ranks it.
//!
//! A million vectors' bits take 32 MB, which is read in a few milliseconds. A graph index would answer no
//! sooner than the rest of a search does, and would take longer to build than the whole index.

use itertools::Itertools;
use multiversion::multiversion;

use super::matrix::{Matrix, add_scaled, dot, normalise};

/// Appends a vector as bytes, and returns what they must be multiplied by to have unit length.
pub fn quantise(vector: &[f32], out: &mut Vec<i8>) -> f32 {
    let step = vector.iter().fold(1e-20, |largest, value| value.abs().max(largest)) / 127.0;
    out.extend(vector.iter().map(|value| (value / step + 0.5f32.copysign(*value)) as i8));
    step / dot(vector, vector).sqrt().max(1e-12)
}

/// For each 64 dimensions, every vector's signs.
pub fn sign_columns(vectors: &[i8], dimensions: usize) -> Vec<u64> {
    let column = |start: usize| {
        vectors.chunks(dimensions).map(move |vector| bits(&vector[start..dimensions.min(start + 64)], |it| it > 0))
    };
    (0..dimensions).step_by(64).flat_map(column).collect()
}

fn bits(values: &[i8], test: impl Fn(i8) -> bool) -> u64 {
    values.iter().enumerate().fold(0, |bits, (at, &value)| bits | u64::from(test(value)) << at)
}

/// A quantised vector to compare others with.
pub struct Probe {
    pub bytes: Vec<i8>,
    pub scale: f32,
}

/// How many signs of each vector differ from a probe's.
#[derive(Default)]
pub struct Scan {
    distances: Vec<u32>,
    histogram: Vec<usize>,
}

impl Probe {
    pub fn new(vector: &[f32]) -> Self {
        let mut bytes = Vec::new();
        Self { scale: quantise(vector, &mut bytes), bytes }
    }

    pub fn cosine(&self, bytes: &[i8], scale: f32) -> f32 {
        (byte_dot(&self.bytes, bytes) as f32 * self.scale * scale).min(1.0)
    }

    /// Finds nothing if the probe is zero.
    pub fn scan(&self, sign_columns: &[u64], vectors: usize, allows: impl Fn(u32) -> bool) -> Scan {
        // A sign counts once where the probe is at all large, and once more where it is among its largest.
        let sizes = self.bytes.iter().map(|it| it.unsigned_abs()).filter(|&it| it > 0).sorted_unstable().collect_vec();
        let Some(&large) = sizes.get(sizes.len() * 2 / 3) else { return Scan::default() };
        let mut distances = vec![0; vectors];
        let mut histogram = vec![0; 2 * sizes.len() + 2];
        for (column, own) in sign_columns.chunks(vectors.max(1)).zip(self.bytes.chunks(64)) {
            let masks = [sizes[sizes.len() / 5], large].map(|least| bits(own, |it| it.unsigned_abs() >= least));
            add_differences(&mut distances, column, bits(own, |it| it > 0), masks);
        }
        for (row, distance) in (0..).zip(&mut distances) {
            if allows(row) { histogram[*distance as usize] += 1 } else { *distance = u32::MAX }
        }
        Scan { distances, histogram }
    }
}

impl Scan {
    /// The least distance within which one probe's scans hold this many vectors.
    pub fn radius(scans: &[Scan], shortlist: usize) -> u32 {
        let mut listed = 0;
        let distances = scans.first().map_or(0, |it| it.histogram.len());
        let radius = (0..distances).position(|distance| {
            listed += scans.iter().map(|scan| scan.histogram[distance]).sum::<usize>();
            listed >= shortlist
        });
        radius.unwrap_or(distances) as u32
    }

    pub fn within(&self, radius: u32) -> impl Iterator<Item = usize> {
        // Most blocks have none, and that test is vectorised.
        let blocks = self.distances.chunks(16).enumerate();
        let near = blocks.filter(move |(_, block)| block.iter().fold(false, |any, &it| any | (it <= radius)));
        near.flat_map(move |(at, block)| block.iter().positions(move |&it| it <= radius).map(move |it| 16 * at + it))
    }
}

#[multiversion(targets = "simd")]
fn add_differences(distances: &mut [u32], column: &[u64], signs: u64, [once, again]: [u64; 2]) {
    for (distance, other) in distances.iter_mut().zip(column) {
        *distance += ((signs ^ other) & once).count_ones() + ((signs ^ other) & again).count_ones();
    }
}

#[multiversion(targets = "simd")]
fn byte_dot(left: &[i8], right: &[i8]) -> i32 {
    left.iter().zip(right).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

/// To whole SIMD registers, since a product's last few bytes would otherwise cost as much as all the others.
fn pad(bytes: &mut Vec<i8>) {
    bytes.resize(bytes.len().next_multiple_of(64), 0);
}

/// Vectors in memory. They need not be centred, so their signs are taken around their mean.
pub struct Nearest {
    bytes: Vec<i8>,
    scales: Vec<f32>,
    mean: Vec<f32>,
    signs: Vec<u64>,
}

impl Nearest {
    /// The shortlist is this many times as long as the answer.
    const SHORTLIST: usize = 3;

    pub fn new(mut vectors: Matrix) -> Self {
        vectors.rows_mut().for_each(normalise);
        let mean = vectors.mean();
        let mut bytes = Vec::new();
        let mut centred = Vec::new();
        let append = |row| {
            let scale = quantise(row, &mut bytes);
            pad(&mut bytes);
            scale
        };
        let scales = vectors.rows().map(append).collect();
        for row in vectors.rows_mut() {
            add_scaled(row, -1.0, &mean);
            quantise(row, &mut centred);
        }
        Self { bytes, scales, mean, signs: sign_columns(&centred, vectors.cols) }
    }

    /// Rows with their cosines, nearest first.
    pub fn find(&self, mut query: Vec<f32>, count: usize) -> Vec<(usize, f32)> {
        normalise(&mut query);
        let mut probe = Probe::new(&query);
        pad(&mut probe.bytes);
        let width = probe.bytes.len();
        add_scaled(&mut query, -1.0, &self.mean);
        let scans = [Probe::new(&query).scan(&self.signs, self.scales.len(), |_| true)];
        let shortlist = scans[0].within(Scan::radius(&scans, Self::SHORTLIST * count));
        let cosines = shortlist.map(|row| (row, probe.cosine(&self.bytes[row * width..][..width], self.scales[row])));
        cosines.k_smallest_relaxed_by(count, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))).collect()
    }
}
