//! Finds neurons by words, in their names, their topics and their skeletons.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::facts::Text;
use crate::search::words::stems;
use crate::tables::read::{Neuron, Snapshot, neurons};

/// What a word is worth in a neuron's name, in its topics and in its skeleton.
const WORTH: [f64; 3] = [3.0, 2.0, 0.5];
const FILLERS: [&str; 12] = ["a", "an", "and", "code", "for", "in", "is", "of", "that", "the", "to", "with"];

/// Those that fire in this code, best first.
pub fn matching(snapshot: &Snapshot, network: &str, words: &str) -> Result<Vec<Neuron>> {
    let mut wanted = stems(words).unique().collect_vec();
    if wanted.iter().any(|stem| !FILLERS.contains(&stem.as_str())) {
        wanted.retain(|stem| !FILLERS.contains(&stem.as_str()));
    }
    let mut all = neurons::with_skeletons(snapshot, network)?;
    all.retain(|neuron| neuron.methods > 0);
    let model = all.first().filter(|neuron| neuron.is_behaviour).map(|_| snapshot.network(network)).transpose()?;
    let topics = model.as_ref().and_then(|model| model.behaviours()).map(|behaviours| &behaviours.topics);

    let worth_of_each_word = |neuron: &Neuron| {
        let topics = topics.map(|all| all[neuron.neuron as usize].as_str());
        let fields = [neuron.name.as_deref(), topics, neuron.skeleton.as_deref()];
        let fields = fields.map(|text| stems(text.unwrap_or_default()).collect::<FxHashSet<Text>>());
        let worth = |stem| fields.iter().zip(WORTH).filter(|(field, _)| field.contains(stem)).map(|it| it.1).sum();
        wanted.iter().map(worth).collect::<Vec<f64>>()
    };
    let worths: Vec<Vec<f64>> = all.par_iter().map(worth_of_each_word).collect();
    let rarity = |word: usize| {
        let holders = worths.iter().filter(|worths| worths[word] > 0.0).count();
        (1.0 + all.len() as f64 / holders.max(1) as f64).ln()
    };
    let rarities = (0..wanted.len()).map(rarity).collect_vec();

    let mut found = Vec::new();
    for (neuron, worths) in all.into_iter().zip(worths) {
        // The root favours a neuron that has all the words over one that has a single word everywhere.
        let merit: f64 = worths.iter().zip(&rarities).map(|(worth, rarity)| worth.sqrt() * rarity).sum();
        if merit > 0.0 {
            found.push((merit, neuron));
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.methods.cmp(&a.1.methods)));
    Ok(found.into_iter().map(|(_, neuron)| neuron).collect())
}
