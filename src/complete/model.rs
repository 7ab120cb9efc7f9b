//! The learned ranker: two small networks that score each candidate, trained on a softmax over each site's.

use std::sync::{Arc, LazyLock};

use super::features::{COUNT, VERSION};
use super::merge;
use super::prior::Prior;
use crate::embed::kernels::{adam_rate, softmax};
use crate::embed::matrix::Matrix;
use crate::embed::mlp::{Mlp, Optimiser, Rule};
use crate::embed::tensors::{TensorReader, TensorWriter};
use crate::progress::Progress;

pub const CALL_SIZES: [usize; 4] = [COUNT, 160, 48, 1];
pub const MERGE_SIZES: [usize; 4] = [merge::COUNT, 96, 32, 1];
const BUILT_IN: &[u8] = include_bytes!("ranker.safetensors");
const SITES_PER_STEP: usize = 48;
pub const EPOCHS: usize = 5;
/// The rate falls evenly from this to zero.
const RATE: f32 = 0.003;
/// Each step shrinks the weights by this much times the rate.
const DECAY: f32 = 0.05;
/// Training sees at most this many of a site's candidates.
const MAX_CANDIDATES: usize = 96;

#[derive(Clone)]
pub struct RankerModel {
    /// It orders the calls.
    pub network: Mlp,
    /// It scores the other names, and corrects the logarithm of each call's probability.
    pub merger: Mlp,
    pub prior: Prior,
    /// The projects that it was trained on, which must not be used to evaluate it.
    pub projects: Vec<String>,
}

/// A site to learn from. The right candidate comes first.
pub struct Lesson {
    features: Vec<u8>,
    /// What each candidate's score starts from.
    offsets: Vec<f32>,
}

impl RankerModel {
    pub fn built_in() -> Arc<Self> {
        static MODEL: LazyLock<Arc<RankerModel>> =
            LazyLock::new(|| RankerModel::from_bytes(BUILT_IN).expect("the built-in weights suit the features").into());
        MODEL.clone()
    }

    /// The logit of each call.
    pub fn score_calls(&self, features: &Matrix) -> Vec<f32> {
        outputs(&self.network, features)
    }

    pub fn score_merged(&self, features: &Matrix) -> Vec<f32> {
        outputs(&self.merger, features)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let out = TensorWriter::default().json("features", &VERSION).json("projects", &self.projects);
        let out = self.network.save(out.bytes("prior", bytemuck::cast_slice(&self.prior.0)), "network");
        self.merger.save(out, "merger").finish()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        let tensors = TensorReader::new(bytes)?;
        if tensors.json::<u32>("features")? != VERSION {
            return Err("it was trained by another version of dendra".into());
        }
        let prior = Prior(bytemuck::pod_collect_to_vec(&tensors.bytes("prior")?));
        let network = Mlp::load(&tensors, "network", &CALL_SIZES)?;
        // Weights that were trained on calls alone have none.
        let merger = Mlp::load(&tensors, "merger", &MERGE_SIZES)
            .or_else(|_| Mlp::load(&TensorReader::new(BUILT_IN)?, "merger", &MERGE_SIZES))?;
        Ok(Self { network, merger, prior, projects: tensors.json("projects")? })
    }
}

fn outputs(network: &Mlp, features: &Matrix) -> Vec<f32> {
    features.data.chunks(256 * features.cols).flat_map(|rows| network.output(rows).data).collect()
}

impl Lesson {
    /// Of many wrong candidates, it keeps half that have most in their favour, and half at random.
    /// `offsets` may be for the first candidates only.
    pub fn new(features: &Matrix, offsets: &[f32], answer: usize, rng: &mut fastrand::Rng) -> Self {
        let mut order: Vec<usize> = (0..features.row_count()).filter(|&at| at != answer).collect();
        order.sort_by_cached_key(|&at| (at >= offsets.len(), -(100.0 * features.row(at).iter().sum::<f32>()) as i32));
        if let Some(rest) = order.get_mut(MAX_CANDIDATES / 2..) {
            rng.shuffle(rest);
        }
        order.insert(0, answer);
        order.truncate(MAX_CANDIDATES);
        Self {
            features: order.iter().flat_map(|&at| features.row(at)).map(|value| (255.0 * value + 0.5) as u8).collect(),
            offsets: order.iter().map(|&at| offsets.get(at).copied().unwrap_or_default()).collect(),
        }
    }
}

/// Also returns each epoch's mean cross-entropy.
pub fn train(
    sizes: &[usize],
    mut lessons: Vec<Lesson>,
    rng: &mut fastrand::Rng,
    progress: &dyn Progress,
) -> (Mlp, Vec<f32>) {
    let mut network = Mlp::random(sizes, rng);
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
        data.extend(lesson.features.iter().map(|&byte| f32::from(byte) * (1.0 / 255.0)));
    }
    network.step(Matrix { cols, data }, optimisers, Rule::Adam { rate }, |_, scores| {
        let mut rest = &mut scores.data[..];
        for lesson in batch {
            let own = rest.split_off_mut(..lesson.offsets.len()).expect("each candidate has a score");
            for (score, offset) in own.iter_mut().zip(&lesson.offsets) {
                *score += offset;
            }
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
        let batch = [3, 2].map(|candidates| Lesson {
            features: (0..candidates * 5).map(|_| rng.u8(..)).collect(),
            offsets: (0..candidates).map(|at| at as f32).collect(),
        });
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
