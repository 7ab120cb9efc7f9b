//! Nearest vectors by cosine. A scan of one bit for each dimension makes a shortlist, and a byte for each ranks it.
//!
//! A million methods' bits take 32 MB, which is read in a few milliseconds. A graph index would answer no
//! sooner than the rest of a search does, and would take longer to build than the whole index.

use itertools::Itertools;
use multiversion::multiversion;

use super::segment::Section;
use super::{Index, Place};
use crate::embed::matrix::dot;

/// Appends a vector as bytes, and returns what they must be multiplied by to have unit length.
pub(super) fn quantise(vector: &[f32], out: &mut Vec<i8>) -> f32 {
    let step = vector.iter().fold(1e-20, |largest, value| value.abs().max(largest)) / 127.0;
    out.extend(vector.iter().map(|value| (value / step + 0.5f32.copysign(*value)) as i8));
    step / dot(vector, vector).sqrt().max(1e-12)
}

fn bits(values: &[i8], test: impl Fn(i8) -> bool) -> u64 {
    values.iter().enumerate().fold(0, |bits, (at, &value)| bits | u64::from(test(value)) << at)
}

/// For each 64 dimensions, every vector's signs.
pub(super) fn sign_columns(vectors: &[i8], dimensions: usize) -> Vec<u64> {
    let column = |start: usize| {
        vectors.chunks(dimensions).map(move |vector| bits(&vector[start..dimensions.min(start + 64)], |it| it > 0))
    };
    (0..dimensions).step_by(64).flat_map(column).collect()
}

/// A vector to compare the methods' with.
pub(super) struct Probe {
    bytes: Vec<i8>,
    scale: f32,
}

impl Probe {
    pub fn new(vector: &[f32]) -> Self {
        let mut bytes = Vec::new();
        Self { scale: quantise(vector, &mut bytes), bytes }
    }
}

impl Index {
    /// The methods nearest to one, with their cosines. Empty if there are no vectors.
    pub fn similar(&self, place: Place, count: usize) -> Vec<(Place, f32)> {
        let probe = Probe { bytes: self.parts[place.0].segment.vector(place.1).into(), scale: self.entry(place).scale };
        let shortlist = (20 * count).max(2000) + self.methods() / 250;
        self.nearest(&probe, count, shortlist, |other| other != place)
    }

    pub(super) fn cosine(&self, probe: &Probe, place: Place) -> f32 {
        let product = byte_dot(&probe.bytes, self.parts[place.0].segment.vector(place.1));
        (product as f32 * probe.scale * self.entry(place).scale).min(1.0)
    }

    pub(super) fn nearest(
        &self,
        probe: &Probe,
        count: usize,
        shortlist: usize,
        allows: impl Fn(Place) -> bool + Sync,
    ) -> Vec<(Place, f32)> {
        // A sign counts once where the probe is at all large, and once more where it is among its largest.
        let sizes = probe.bytes.iter().map(|it| it.unsigned_abs()).filter(|&it| it > 0).sorted_unstable().collect_vec();
        let Some(&large) = sizes.get(sizes.len() * 2 / 3) else { return Vec::new() };
        let masks =
            |part: &[i8]| [sizes[sizes.len() / 5], large].map(|least| bits(part, |it| it.unsigned_abs() >= least));
        let scans = self.each_part(|at, part| {
            let (mut distances, mut histogram) = (vec![0; part.segment.entries().len()], vec![0; 2 * sizes.len() + 2]);
            let columns = part.segment.section::<u64>(Section::Signs).chunks(distances.len().max(1));
            for (column, own) in columns.zip(probe.bytes.chunks(64)) {
                add_differences(&mut distances, column, bits(own, |it| it > 0), masks(own));
            }
            for (method, distance) in (0..).zip(&mut distances) {
                match part.is_live(method) && allows(Place(at, method)) {
                    true => histogram[*distance as usize] += 1,
                    false => *distance = u32::MAX,
                }
            }
            (distances, histogram)
        });
        let mut listed = 0;
        let radius = (0..2 * sizes.len()).position(|distance| {
            listed += scans.iter().map(|(_, histogram)| histogram[distance]).sum::<usize>();
            listed >= shortlist
        });
        let radius = radius.map_or(u32::MAX - 1, |it| it as u32);
        let order = |a: &(Place, f32), b: &(Place, f32)| {
            b.1.total_cmp(&a.1).then_with(|| self.entry(a.0).id.cmp(&self.entry(b.0).id))
        };
        let best = self.each_part(|at, _| {
            let near = scans[at].0.iter().positions(|&distance| distance <= radius).map(|it| Place(at, it as u32));
            near.map(|place| (place, self.cosine(probe, place))).k_smallest_relaxed_by(count, order).collect_vec()
        });
        best.into_iter().flatten().k_smallest_by(count, order).collect()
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
