//! The network that scores a candidate from its signals. `bench/fit_search.py` fits it.

use std::sync::LazyLock;

use super::signals::{SIGNALS, Signals};
use crate::embed::mlp::Mlp;
use crate::embed::tensors::TensorReader;

const SIZES: [usize; 4] = [SIGNALS.len(), 48, 16, 1];

static NETWORK: LazyLock<Mlp> = LazyLock::new(|| {
    let tensors = TensorReader::new(include_bytes!("ranker.safetensors")).expect("the built-in weights are whole");
    assert_eq!(tensors.json::<Vec<String>>("signals").unwrap_or_default(), SIGNALS, "they are fitted to the signals");
    Mlp::load(&tensors, "network", &SIZES).expect("they are of this shape")
});

/// In natural logarithms of odds, so that one more makes a candidate 2.7 times as likely.
pub(super) fn scores(candidates: &[Signals]) -> Vec<f32> {
    let inputs: Vec<f32> = candidates.iter().flat_map(Signals::values).collect();
    let learned = NETWORK.output(&inputs).data;
    learned.into_iter().zip(candidates).map(|(score, signals)| score + signals.bonus).collect()
}
