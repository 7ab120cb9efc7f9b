//! Gathers the candidates of all the parts of an index.

use std::time::Instant;

use itertools::Itertools;

use super::candidates::{Candidate, Choice, best_first};
use super::query::{Condition, Kind, Query};
use super::rank::{Search, allows};
use super::rough::RoughScores;
use super::signals::Asked;
use super::{Place, total};
use crate::error::{Error, Result};

/// So many members and types, the best by their postings, are ranked by their signals. The rest follow in their rough
/// order. A report is about files, and so is a query that asks for them.
const CANDIDATES: [usize; 2] = [100, 25];
const CANDIDATES_FOR_FILES: [usize; 2] = [25, 100];
/// An encoder's nearest vectors join them, from a shortlist this long.
const NEAREST: usize = 30;
const SHORTLIST: usize = 2000;

/// The candidates that are ranked, in order of place, and those that only follow.
pub(super) struct Pool {
    pub ranked: Vec<Candidate>,
    pub rest: Vec<Candidate>,
    pub total: Option<usize>,
}

/// What one part contributes.
struct Chosen {
    /// The members, and the types. The best first.
    best: [Vec<Candidate>; 2],
    /// Its candidates that are ranked whatever their rough scores.
    others: Vec<Candidate>,
    /// Unknown if there are phrases, since only the best candidates are checked for them.
    total: Option<usize>,
}

impl Search<'_> {
    /// The first `wanted` results are among them. Those that are ranked do not depend on it, so pages agree.
    pub(super) fn pool(&self, allowed: Option<&Vec<Vec<bool>>>, certain: &[Place], wanted: usize) -> Result<Pool> {
        let index = self.index;
        let query = self.request.query;
        let has_words = !self.asked.words.is_empty();
        let has_phrases = query.has_phrases();
        let wants_phrase = query.conditions.iter().any(|it| matches!(it, (Condition::Phrase(_), true)));
        let is_about_files = query.asks_for(Kind::File) || query.asks_for(Kind::Type);
        let is_about_files = is_about_files || self.asked.intent.is_report && !query.asks_for_kind();
        let quotas = if is_about_files { CANDIDATES_FOR_FILES } else { CANDIDATES };
        let counts = quotas.map(|quota| quota.max(wanted));
        let needs_no_word = !has_words && allowed.is_some() || wants_phrase;
        let mut others = certain.to_vec();
        if has_words && !has_phrases {
            others.extend(self.found_without_words(allowed));
        }

        let floors = Default::default();
        // A part's scores are used and dropped while they are still in the processor's cache.
        let chosen = index.each_part(|number, part| {
            let Asked { matches, intent, .. } = self.asked;
            let scores = &RoughScores::new(part, &matches.lists[number], &self.doing[number], matches, intent);
            let allowed = allowed.map(|allowed| &allowed[number][..]);
            let choice = Choice { number, part, scores, intent, needs_no_word, allowed };
            let own = others.iter().filter(|place| place.0 == number);
            Chosen {
                best: choice.best(if has_phrases { [usize::MAX; 2] } else { counts }, &floors),
                others: own.map(|place| choice.candidate(place.1, 0.0)).collect(),
                total: (!has_phrases).then(|| total::count(part, scores, allowed, needs_no_word)),
            }
        });

        let total = chosen.iter().map(|it| it.total).sum();
        let mut pool = Pool { ranked: Vec::new(), rest: Vec::new(), total };
        for side in 0..2 {
            let mut found = Vec::new();
            for &candidate in chosen.iter().map(|it| &it.best[side]).kmerge_by(|a, b| best_first(a, b).is_lt()) {
                if found.len() == counts[side] {
                    break;
                }
                if !has_phrases || self.has_phrases(candidate.place, query)? {
                    found.push(candidate);
                }
            }
            pool.rest.extend(found.drain(if has_words { quotas[side].min(found.len()) } else { 0 }..));
            pool.ranked.extend(found);
        }

        pool.rest.retain(|it| !others.contains(&it.place));
        pool.ranked.extend(chosen.iter().flat_map(|it| &it.others));
        pool.ranked.sort_by_key(|it| it.place);
        pool.ranked.dedup_by_key(|it| it.place);
        Ok(pool)
    }

    /// The files of a stack trace, and an encoder's nearest methods.
    fn found_without_words(&self, allowed: Option<&Vec<Vec<bool>>>) -> Vec<Place> {
        let mut places = self.frame_files.iter().copied().filter(|&place| allows(allowed, place)).collect_vec();
        if let Some(probe) = &self.probe
            && self.request.is_encoded
        {
            let nearest = self.index.nearest(probe, NEAREST, SHORTLIST, |place| allows(allowed, place));
            places.extend(nearest.into_iter().map(|(place, _)| place));
        }
        places
    }

    fn has_phrases(&self, place: Place, query: &Query) -> Result<bool> {
        if self.request.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(
                Error::unavailable("the phrase took too long to look for").hint("add a word to it, or a filter")
            );
        }
        Ok(self.index.has_phrases(place, query))
    }
}
