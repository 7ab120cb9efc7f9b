//! Which output rows predicting a word involves, and what each should say.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use crate::pipeline::{Objective, ParagraphSettings};

/// The noise table has this many slots for the average word.
const SLOTS_PER_WORD: usize = 16;

pub enum Targets {
    /// The word's own row should fire, and a few drawn from `noise` should not.
    Sampled { noise: Vec<u32>, draws: usize },
    /// Each word's way down a Huffman tree: the row of each fork, and which branch is taken there.
    /// `ranks` orders the words from left to right.
    Tree { paths: Vec<Vec<(u32, bool)>>, ranks: Vec<u32> },
}

/// How often each word is drawn as noise.
pub fn noise_shares(counts: &[u64]) -> Vec<f64> {
    let weights: Vec<f64> = counts.iter().map(|&count| count as f64).map(|it| (it * it.sqrt()).sqrt()).collect();
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

impl Targets {
    pub fn new(counts: &[u64], settings: &ParagraphSettings) -> Self {
        if settings.objective == Objective::Hierarchical {
            let paths = huffman_paths(counts);
            let mut ranks = vec![0; counts.len()];
            for (word, rank) in (0..counts.len()).sorted_by_key(|&word| &paths[word]).zip(0..) {
                ranks[word] = rank;
            }
            return Self::Tree { paths, ranks };
        }
        let mut noise = Vec::new();
        let mut reached = 0.0;
        for (word, share) in noise_shares(counts).into_iter().enumerate() {
            reached += share * (SLOTS_PER_WORD * counts.len()) as f64;
            noise.resize(reached.round() as usize, word as u32);
        }
        Self::Sampled { noise, draws: settings.negative.0 }
    }

    pub fn visit(&self, word: u32, rng: &mut fastrand::Rng, mut visit: impl FnMut(u32, f32)) {
        match self {
            Self::Sampled { noise, draws } => {
                visit(word, 1.0);
                let drawn = (0..*draws).map(|_| noise[rng.u32(..noise.len() as u32) as usize]);
                for other in drawn.filter(|&other| other != word) {
                    visit(other, 0.0);
                }
            }
            Self::Tree { paths, .. } => {
                for &(row, branch) in &paths[word as usize] {
                    visit(row, f32::from(branch));
                }
            }
        }
    }
}

fn huffman_paths(counts: &[u64]) -> Vec<Vec<(u32, bool)>> {
    let words = counts.len();
    // Words come first, then the forks.
    let mut parents = vec![None; 2 * words];
    let mut roots: BinaryHeap<_> = counts.iter().copied().zip(0..).map(Reverse).collect();
    let mut fork = words;
    while let (Some(Reverse(left)), Some(Reverse(right))) = (roots.pop(), roots.pop()) {
        (parents[left.1], parents[right.1]) = (Some((fork, false)), Some((fork, true)));
        roots.push(Reverse((left.0 + right.0, fork)));
        fork += 1;
    }
    let path = |word: usize| {
        let upwards = std::iter::successors(parents[word], |&(fork, _)| parents[fork]);
        // The root gets the first row, so that busy rows come first, as they do among words.
        upwards.map(|(above, branch)| ((fork - 1 - above) as u32, branch)).collect_vec().into_iter().rev().collect()
    };
    (0..words).map(path).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn common_words_have_short_paths_and_no_two_share_one() {
        let counts = [50, 20, 10, 10, 5, 5];
        let paths = super::huffman_paths(&counts);
        assert_eq!(paths.iter().zip(counts).map(|(path, count)| path.len() as u64 * count).sum::<u64>(), 210);
        assert_eq!(paths[0].len(), 1);
        assert!(itertools::Itertools::all_unique(&mut paths.iter()));
        assert_eq!(super::huffman_paths(&[7]), [[]]);
    }
}
