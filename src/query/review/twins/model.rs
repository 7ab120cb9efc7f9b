//! Boosted trees that turn a candidate's signals into a confidence. `bench/fit_twins.py` writes `model.json`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::embed::kernels::sigmoid;

static MODEL: LazyLock<Model> =
    LazyLock::new(|| serde_json::from_str(include_str!("model.json")).expect("the shipped model is valid"));

#[derive(Deserialize)]
struct Model {
    /// In the order that the trees number them.
    signals: Vec<String>,
    bias: f32,
    trees: Vec<Tree>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Tree {
    Leaf(f32),
    /// A signal and a threshold, then the tree for values up to it and the one for those above.
    Split(usize, f32, Box<Tree>, Box<Tree>),
}

impl Tree {
    fn score(&self, signals: &[(&str, f32)]) -> f32 {
        match self {
            Self::Leaf(score) => *score,
            Self::Split(signal, threshold, low, _) if signals[*signal].1 <= *threshold => low.score(signals),
            Self::Split(.., high) => high.score(signals),
        }
    }
}

pub fn confidence(signals: &[(&str, f32)]) -> f32 {
    debug_assert!(MODEL.signals.iter().eq(signals.iter().map(|(name, _)| name)), "the model must be fitted again");
    sigmoid(MODEL.bias + MODEL.trees.iter().map(|tree| tree.score(signals)).sum::<f32>())
}
