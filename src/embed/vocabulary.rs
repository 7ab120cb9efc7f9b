//! The hashes that a model knows, each standing for a row of a matrix.

use rustc_hash::FxHashMap;

use super::Term;

pub struct Vocabulary {
    pub terms: Vec<Term>,
    rows: FxHashMap<Term, u32>,
}

impl Vocabulary {
    pub fn new(terms: Vec<Term>) -> Self {
        Self { rows: terms.iter().copied().zip(0..).collect(), terms }
    }

    /// The terms that occur at least `min_count` times, commonest first, with their counts.
    pub fn commonest(terms: impl Iterator<Item = Term>, min_count: usize, limit: usize) -> (Self, Vec<u64>) {
        let mut counts = FxHashMap::<Term, u64>::default();
        for term in terms {
            *counts.entry(term).or_default() += 1;
        }
        let mut ranked: Vec<_> = counts.into_iter().filter(|&(_, count)| count >= min_count as u64).collect();
        ranked.sort_unstable_by_key(|&(term, count)| (std::cmp::Reverse(count), term));
        let (terms, counts) = ranked.into_iter().take(limit).unzip();
        (Self::new(terms), counts)
    }

    pub fn size(&self) -> usize {
        self.terms.len()
    }

    pub fn row(&self, term: Term) -> Option<u32> {
        self.rows.get(&term).copied()
    }

    /// The rows of the terms that it knows.
    pub fn rows(&self, terms: &[Term]) -> Vec<u32> {
        terms.iter().filter_map(|&term| self.row(term)).collect()
    }

    pub fn known<'a>(&'a self, counted: &'a [(Term, u32)]) -> impl Iterator<Item = (usize, u32)> + 'a {
        counted.iter().filter_map(|&(term, count)| Some((self.row(term)? as usize, count)))
    }
}
