//! Puts scored candidates in order, so that one file or one reading of the query does not fill the page.

use itertools::Itertools;

use super::candidates::{Candidate, best_first};
use super::entries::Traits;
use super::rank::{CERTAIN, Search};
use super::segment::Field;
use super::signals::Signals;

/// What a result costs the others of its file: a member, and a type or the file itself.
const REPETITION: [f32; 2] = [0.15, 2.0];
/// A query may be asking for a behaviour that covers this much of it.
const ASKED_BEHAVIOUR: f32 = 0.65;
/// The methods that show such a behaviour come first, unless the best result's names say nearly as much of the query.
const NEARLY: f32 = 0.25;

impl Search<'_> {
    /// The positions of the best, in order. Each one lowers the scores of the others in its file.
    ///
    /// `retry with backoff` may mean what is named so, or what does so. The ranker cannot tell, so they take turns.
    pub(super) fn order(&self, pool: &mut [Candidate], signals: &[Signals], count: usize) -> Vec<usize> {
        let files = pool.iter().map(|it| self.index.head_of(it.place)).collect_vec();
        let merits = (0..pool.len()).map(|at| self.asked_merit(&pool[at], &signals[at])).collect_vec();
        let mut left = (0..pool.len()).collect_vec();
        let mut order: Vec<usize> = Vec::new();
        while order.len() < count {
            let by_score = |a: &usize, b: &usize| best_first(&pool[*a], &pool[*b]);
            let Some(mut best) = left.iter().copied().min_by(by_score) else { break };
            if let Some(doer) = left.iter().copied().filter(|&at| merits[at] > 0.0).min_by(by_score) {
                let is_its_turn = match order.last() {
                    Some(&last) => merits[last] == 0.0,
                    None => signals[best].named_words + NEARLY < merits[doer],
                };
                if is_its_turn && pool[best].score < CERTAIN / 2.0 {
                    pool[doer].score = pool[best].score;
                    best = doer;
                }
            }
            left.retain(|&other| other != best);
            let cost = REPETITION[usize::from(self.index.entry(pool[best].place).has(Traits::TYPE))];
            for &other in left.iter().filter(|&&other| files[other] == files[best]) {
                // A field and its initialiser are one declaration.
                pool[other].score -= if pool[other].id == pool[best].id { CERTAIN } else { cost };
            }
            order.push(best);
        }
        order
    }

    /// The share of the query that a method's behaviour covers, if that is much. It is zero for a test.
    fn asked_merit(&self, candidate: &Candidate, signals: &Signals) -> f32 {
        let merit = self.doing(candidate.place).map_or(0.0, |(.., at)| self.meant[at].merit);
        if merit < ASKED_BEHAVIOUR || signals.test == 1.0 || self.asked.intent.is_name { 0.0 } else { merit }
    }

    /// A field whose exact name was typed comes right after the methods of that name.
    pub(super) fn follow_namesakes(&self, pool: &mut [Candidate], signals: &[Signals]) {
        if !self.asked.intent.is_name {
            return;
        }
        let is_method = |signals: &Signals| signals.is_field + signals.is_type + signals.initializer == 0.0;
        let namesakes = pool.iter().zip(signals).filter(|(_, signals)| signals.exact_name == 1.0 && is_method(signals));
        let Some(lowest) = namesakes.map(|(method, _)| method.score).min_by(f32::total_cmp) else { return };
        let fields = self.index.places(Field::Declared, self.request.query.text.trim());
        for field in pool.iter_mut().filter(|it| fields.contains(&it.place)) {
            field.score = field.score.max(lowest.next_down());
        }
    }
}
