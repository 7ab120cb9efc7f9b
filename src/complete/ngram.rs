//! n-gram language models (Weyssow et al.), over sequences of a method's name and the names that it calls.

use rustc_hash::FxHashMap;

use crate::embed::Term;
use crate::embed::words::mix;
use crate::facts::Text;

/// Of the `call_ngrams` table, and so of the rankers.
pub const ORDER: usize = 5;

/// Jelinek-Mercer smoothing: the weight of a context against the next shorter one.
const LAMBDA: f64 = 0.5;
/// Kneser-Ney smoothing: what each count gives up.
const DISCOUNT: f64 = 0.75;

/// Names separated by spaces, and the name called after them.
pub type Ngram = (Text, Text);

/// One n-gram for each call, under its longest context. A shorter context's count is the sum over those that end with it.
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

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Smoothing {
    JelinekMercer,
    KneserNey,
}

/// The paper's cut-off of 20 suits its ten million sequences. A smaller corpus gets a lower one.
pub fn cut_off(words: usize) -> usize {
    (1 + words / 50_000).min(20)
}

/// Counts for every order up to its own. They can be taken away as well as added.
pub struct Model {
    order: usize,
    /// By the hash of a context, and by that of a context with a word.
    contexts: FxHashMap<u64, Followers>,
    grams: FxHashMap<u64, Counts>,
}

/// As a count, and as the number of different words that came before it.
type Counts = [i32; 2];

/// For each of the two ways to count: the sum over the words that followed, and how many of them there are.
#[derive(Default, Clone, Copy)]
struct Followers {
    totals: Counts,
    kinds: Counts,
}

impl Model {
    pub fn new(order: usize) -> Self {
        Self { order, contexts: FxHashMap::default(), grams: FxHashMap::default() }
    }

    /// Counts each word but the first, after those before it.
    pub fn add_sequence(&mut self, sequence: &[Term], count: i32) {
        for at in 1..sequence.len() {
            self.add(&sequence[..at], sequence[at], count);
        }
    }

    pub fn add(&mut self, context: &[Term], word: Term, count: i32) {
        let mut shorter = None;
        for context in suffixes(context, self.order) {
            let appeared = self.count(context, word, 0, count);
            if let Some(shorter) = shorter
                && appeared != 0
            {
                self.count(shorter, word, 1, appeared);
            }
            shorter = Some(context);
        }
    }

    /// Returns 1 if the count was zero before, and -1 if it is now.
    fn count(&mut self, context: u64, word: Term, way: usize, change: i32) -> i32 {
        let count = &mut self.grams.entry(mix(context, word)).or_default()[way];
        let followers = self.contexts.entry(context).or_default();
        let appeared = i32::from(*count + change > 0) - i32::from(*count > 0);
        *count += change;
        followers.totals[way] += change;
        followers.kinds[way] += appeared;
        appeared
    }

    pub fn is_empty(&self) -> bool {
        self.contexts.get(&0).is_none_or(|it| it.totals[0] == 0)
    }

    /// Under a model of this order or a lower one, where an unseen word has the chance `floor`.
    pub fn probability(&self, context: &[Term], word: Term, order: usize, smoothing: Smoothing, floor: f64) -> f64 {
        let longest = context.len().min(order - 1);
        let mut probability = floor;
        for (length, context) in suffixes(context, order).enumerate() {
            let way = usize::from(smoothing == Smoothing::KneserNey && length < longest);
            let Some(followers) = self.contexts.get(&context).filter(|it| it.totals[way] > 0) else { break };
            let count = self.grams.get(&mix(context, word)).map_or(0.0, |it| f64::from(it[way]));
            let total = f64::from(followers.totals[way]);
            probability = match smoothing {
                Smoothing::JelinekMercer => LAMBDA * count / total + (1.0 - LAMBDA) * probability,
                Smoothing::KneserNey => {
                    ((count - DISCOUNT).max(0.0) + DISCOUNT * f64::from(followers.kinds[way]) * probability) / total
                }
            };
        }
        probability
    }
}

/// The hashes of a context's ends, from the empty one up.
fn suffixes(context: &[Term], order: usize) -> impl Iterator<Item = u64> {
    let longer = context.iter().rev().take(order - 1).scan(0, |hash, &word| {
        *hash = mix(!*hash, word);
        Some(*hash)
    });
    [0].into_iter().chain(longer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probabilities_sum_to_one_and_counts_can_be_taken_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        let sequences: Vec<Vec<Term>> = (0..60).map(|_| (0..rng.usize(1..9)).map(|_| rng.u64(..5)).collect()).collect();
        let [mut direct, mut roundabout] = [4, 4].map(Model::new);
        for sequence in &sequences[..30] {
            direct.add_sequence(sequence, 1);
        }
        for sequence in &sequences {
            roundabout.add_sequence(sequence, 1);
        }
        for sequence in &sequences[30..] {
            roundabout.add_sequence(sequence, -1);
        }
        for (context, smoothing) in itertools::iproduct!(&sequences, [Smoothing::JelinekMercer, Smoothing::KneserNey]) {
            let all = |model: &Model| {
                (0..6).map(|word| model.probability(context, word, 4, smoothing, 1.0 / 6.0)).collect::<Vec<_>>()
            };
            assert!((all(&direct).iter().sum::<f64>() - 1.0).abs() < 1e-9);
            assert_eq!(all(&direct), all(&roundabout));
        }
    }

    #[test]
    fn kneser_ney_backs_off_to_words_that_follow_many_others() {
        let mut model = Model::new(2);
        model.add(&[1], 7, 10);
        for before in 2..6 {
            model.add(&[before], 8, 1);
        }
        let prefers_8 =
            |smoothing| model.probability(&[9], 8, 2, smoothing, 0.1) > model.probability(&[9], 7, 2, smoothing, 0.1);
        assert_eq!([Smoothing::JelinekMercer, Smoothing::KneserNey].map(prefers_8), [false, true]);
    }
}
