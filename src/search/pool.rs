//! Gathers the candidates of all the parts of an index.

use std::time::Instant;

use itertools::Itertools;

use super::Place;
use super::candidates::{Candidate, Choice, best_first};
use super::query::{Condition, Kind, Query};
use super::rank::{Search, allows};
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
        let floors = Default::default();
        let chosen = index.each_part(|at, part| {
            let choice = Choice {
                part: at,
                intent: self.asked.intent,
                needs_no_word: !has_words && allowed.is_some() || wants_phrase,
                allowed: allowed.map(|allowed| &allowed[at][..]),
                counts: if has_phrases { [usize::MAX; 2] } else { counts },
                floors: &floors,
            };
            choice.make(part, &self.matched[at].0)
        });

        let total = (!has_phrases).then(|| chosen.iter().map(|it| it.total).sum());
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

        let mut more = certain.to_vec();
        if has_words && !has_phrases {
            more.extend(self.frame_files.iter().filter(|&&place| allows(allowed, place)));
            if let (Some(probe), true) = (&self.probe, self.request.is_encoded) {
                let nearest = index.nearest(probe, NEAREST, SHORTLIST, |place| allows(allowed, place));
                more.extend(nearest.into_iter().map(|(place, _)| place));
            }
        }
        pool.rest.retain(|it| !more.contains(&it.place));
        pool.ranked.extend(more.into_iter().map(|place| Candidate { score: 0.0, id: index.entry(place).id, place }));
        pool.ranked.sort_by_key(|it| it.place);
        pool.ranked.dedup_by_key(|it| it.place);
        Ok(pool)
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
