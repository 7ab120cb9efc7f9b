//! The learned ranker: a small network that scores each candidate, trained on a softmax over each site's.

use std::sync::{Arc, LazyLock};

use super::features::{COUNT, VERSION};
use super::prior::Prior;
use crate::embed::kernels::{adam_rate, softmax};
use crate::embed::matrix::Matrix;
use crate::embed::mlp::{Mlp, Optimiser, Rule};
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::progress::Progress;

const SIZES: [usize; 4] = [COUNT, 160, 48, 1];
const SITES_PER_STEP: usize = 48;
pub const EPOCHS: usize = 5;
/// The rate falls evenly from this to zero.
const RATE: f32 = 0.003;
/// Each step shrinks the weights by this much times the rate.
const DECAY: f32 = 0.05;
/// Training sees at most this many of a site's candidates.
const MAX_CANDIDATES: usize = 96;

pub struct RankerModel {
    pub network: Mlp,
    pub prior: Prior,
    /// The projects that it was trained on, which must not be used to evaluate it.
    pub projects: Vec<String>,
}

/// A call site to learn from. Features are kept as bytes, and the right candidate's come first.
pub struct Lesson(Vec<u8>);

impl RankerModel {
    pub fn built_in() -> Arc<Self> {
        static MODEL: LazyLock<Arc<RankerModel>> = LazyLock::new(|| {
            RankerModel::from_bytes(include_bytes!("ranker.safetensors"))
                .expect("the built-in weights suit the features")
                .into()
        });
        MODEL.clone()
    }

    /// Each candidate's probability.
    pub fn score(&self, features: &Matrix) -> Vec<f32> {
        let mut scores: Vec<f32> =
            features.data.chunks(256 * COUNT).flat_map(|rows| self.network.output(rows).data).collect();
        softmax(&mut scores);
        scores
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let out = TensorWriter::default().json("features", &VERSION).json("projects", &self.projects);
        self.network.save(out.bytes("prior", bytemuck::cast_slice(&self.prior.0)), "network").finish()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let tensors = TensorReader::new(bytes)?;
        if tensors.json::<u32>("features")? != VERSION {
            return Err("it was trained by another version of dendra".into());
        }
        let prior = Prior(bytemuck::pod_collect_to_vec(&tensors.bytes("prior")?));
        Ok(Self { network: Mlp::load(&tensors, "network", &SIZES)?, prior, projects: tensors.json("projects")? })
    }
}

impl Lesson {
    /// Of many wrong candidates, it keeps half that have most in their favour, and half at random.
    pub fn new(features: &Matrix, answer: usize, rng: &mut fastrand::Rng) -> Self {
        let mut wrong: Vec<&[f32]> =
            features.rows().enumerate().filter(|(at, _)| *at != answer).map(|(_, row)| row).collect();
        wrong.sort_by_cached_key(|row| -(100.0 * row.iter().sum::<f32>()) as i32);
        if let Some(rest) = wrong.get_mut(MAX_CANDIDATES / 2..) {
            rng.shuffle(rest);
        }
        let rows = [features.row(answer)].into_iter().chain(wrong).take(MAX_CANDIDATES);
        Self(rows.flatten().map(|value| (255.0 * value + 0.5) as u8).collect())
    }
}

/// Also returns each epoch's mean cross-entropy.
pub fn train(mut lessons: Vec<Lesson>, rng: &mut fastrand::Rng, progress: &dyn Progress) -> (Mlp, Vec<f32>) {
    let mut network = Mlp::random(&SIZES, rng);
    let mut optimisers = network.optimisers();
    let mut losses = Vec::new();
    let mut step = 0;
    let steps = EPOCHS * lessons.len().div_ceil(SITES_PER_STEP);
    for _ in 0..EPOCHS {
        rng.shuffle(&mut lessons);
        let mut loss = 0.0;
        for batch in lessons.chunks(SITES_PER_STEP) {
            let rate = RATE * (1.0 - step as f32 / steps as f32);
            step += 1;
            loss += learn(&mut network, &mut optimisers, batch, adam_rate(rate, step)) / lessons.len() as f32;
            for weight in network.0.iter_mut().flat_map(|layer| &mut layer.weights.data) {
                *weight *= 1.0 - DECAY * rate;
            }
            progress.advance(batch.len());
        }
        progress.loss(loss);
        losses.push(loss);
    }
    (network, losses)
}

/// Returns the loss before the step.
fn learn(network: &mut Mlp, optimisers: &mut [Optimiser], batch: &[Lesson], rate: f32) -> f32 {
    let cols = network.0[0].weights.row_count();
    let mut data = Vec::new();
    let mut loss = 0.0;
    for lesson in batch {
        data.extend(lesson.0.iter().map(|&byte| f32::from(byte) * (1.0 / 255.0)));
    }
    network.step(Matrix { cols, data }, optimisers, Rule::Adam { rate }, |_, scores| {
        let mut rest = &mut scores.data[..];
        for own in batch.iter().filter_map(|lesson| rest.split_off_mut(..lesson.0.len() / cols)) {
            softmax(own);
            loss -= own[0].max(1e-30).ln();
            own[0] -= 1.0;
        }
    });
    loss
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gradients_match_finite_differences() {
        let mut rng = fastrand::Rng::with_seed(5);
        let batch = [3, 2].map(|candidates| Lesson((0..candidates * 5).map(|_| rng.u8(..)).collect()));
        crate::embed::mlp::tests::assert_gradients(
            &[5, 4, 3, 1],
            |network, optimisers| _ = learn(network, optimisers, &batch, 0.0),
            |mut network| {
                let mut optimisers = network.optimisers();
                learn(&mut network, &mut optimisers, &batch, 0.0)
            },
        );
    }
}
