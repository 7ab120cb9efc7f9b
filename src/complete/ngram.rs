//! The 5-gram ranker with a cache (Weyssow et al.), over sequences of a method's name and its calls.
//!
//! Each call is counted once, under its longest context. A shorter context's count is the sum over
//! the contexts that end with it, so one look-up by the last name answers every order from 2 to 5.

use rustc_hash::FxHashMap;

use super::Cursor;
use crate::facts::Text;

pub const ORDER: usize = 5;

/// Jelinek-Mercer smoothing: the weight of a context against the next shorter one.
const LAMBDA: f64 = 0.5;
/// The weight of the current file against the rest of the index.
const CACHE_WEIGHT: f64 = 0.5;

/// Names separated by spaces, and the name called after them.
pub type Ngram = (Text, Text);

/// One n-gram for each call.
pub fn ngrams<'a>(name: &'a str, calls: &'a [Text]) -> impl Iterator<Item = Ngram> + 'a {
    (0..calls.len()).map(move |at| {
        let earlier = calls[at.saturating_sub(ORDER - 1)..at].iter().map(Text::as_str);
        let names = (at < ORDER - 1).then_some(name).into_iter().chain(earlier);
        (itertools::Itertools::intersperse(names, " ").collect(), calls[at].clone())
    })
}

pub fn last_name(context: &str) -> &str {
    context.rsplit(' ').next().unwrap_or(context)
}

/// For each suffix of one context, shortest first, how often each name followed it.
pub struct Counts<'a> {
    context: &'a [Text],
    by_length: [FxHashMap<Text, i64>; ORDER],
}

impl<'a> Counts<'a> {
    pub fn new(context: &'a [Text]) -> Self {
        Self { context, by_length: Default::default() }
    }

    /// Counts a name regardless of context.
    pub fn add_total(&mut self, callee: &Text, count: i64) {
        *self.by_length[0].entry(callee.clone()).or_default() += count;
    }

    /// Counts a name under each non-empty suffix that its context shares with ours.
    pub fn add_in_context(&mut self, context: &str, callee: &Text, count: i64) {
        let shared =
            context.rsplit(' ').zip(self.context.iter().rev()).take_while(|(theirs, ours)| ours == theirs).count();
        for counts in &mut self.by_length[1..=shared.min(ORDER - 1)] {
            *counts.entry(callee.clone()).or_default() += count;
        }
    }

    pub fn add_sequence(&mut self, name: &str, calls: &[Text], count: i64) {
        for (context, callee) in ngrams(name, calls) {
            self.add_total(&callee, count);
            self.add_in_context(&context, &callee, count);
        }
    }

    fn add_probabilities<'s>(&'s self, weight: f64, scores: &mut FxHashMap<&'s Text, f64>) {
        let mut remaining = weight;
        for (length, counts) in self.by_length.iter().enumerate().rev() {
            let total: i64 = counts.values().sum();
            if total > 0 {
                let share = if length == 0 { remaining } else { remaining * LAMBDA };
                for (callee, &count) in counts.iter().filter(|&(_, &count)| count > 0) {
                    *scores.entry(callee).or_default() += share * count as f64 / total as f64;
                }
                remaining -= share;
            }
        }
    }
}

/// The likeliest names that start with the cursor's prefix, best first, with their probabilities.
pub fn rank(cursor: &Cursor, indexed: &Counts, use_cache: bool, limit: usize) -> Vec<(Text, f64)> {
    let mut cache = Counts::new(&cursor.context);
    let sequences = cursor.other_sequences.iter().chain([&cursor.context]).filter(|_| use_cache);
    sequences
        .filter_map(|sequence| sequence.split_first())
        .for_each(|(name, calls)| cache.add_sequence(name, calls, 1));
    let cache_weight = if cache.by_length[0].is_empty() { 0.0 } else { CACHE_WEIGHT };

    let mut scores = FxHashMap::default();
    indexed.add_probabilities(1.0 - cache_weight, &mut scores);
    cache.add_probabilities(cache_weight, &mut scores);
    let matches =
        |name: &Text| name.get(..cursor.prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(&cursor.prefix));
    let ranked = scores.into_iter().filter(|(name, _)| matches(name));
    let best = itertools::Itertools::k_smallest_by(ranked, limit, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
    best.map(|(name, score)| (name.clone(), score)).collect()
}
