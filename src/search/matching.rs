//! Reads the postings of a query's words.

use super::segment::{Field, Section};
use super::terms::{Probe, Word};
use super::{Index, Part};

/// BM25's constants, and the lengths that it takes as usual. Fixed lengths keep a score from depending on other methods'.
const K1: f32 = 1.2;
const B: f32 = 0.75;
const USUAL_BODY: f32 = 60.0;
const USUAL_DOC: f32 = 30.0;
const SLIGHT_RARITY: f32 = 1.0;

/// The live documents of one part that match one word in one field.
pub(super) struct List {
    pub word: usize,
    pub field: Field,
    is_exact: bool,
    /// In order, each with how well it matches, up to 1.
    pub postings: Vec<(u32, f32)>,
}

pub(super) struct Matches {
    /// For each part.
    pub lists: Vec<Vec<List>>,
    /// Each word's inverse document frequency. Zero if nothing has it.
    pub rarities: Vec<f32>,
}

impl Index {
    pub(super) fn matches(&self, words: &mut [Word]) -> Matches {
        let mut lists = self.each_part(|_, part| part.lists(words, 0));
        // The last word may not be finished yet.
        let last = words.len().saturating_sub(1);
        let is_known = lists.iter().flatten().any(|list| list.word == last && list.is_exact);
        if let Some(word) = words.last_mut().filter(|word| !is_known && word.typed.len() > 1) {
            word.probes.clear();
            word.add_prefix(&[Field::Name, Field::TypeName], &word.typed.clone(), 0.9);
            for (lists, part) in lists.iter_mut().zip(&self.parts) {
                lists.extend(part.lists(words, last));
            }
        }

        // How many documents have each word in each field: as it was typed, or in any form.
        let mut counts = vec![[[0; Field::COUNT]; 2]; words.len()];
        for list in lists.iter().flatten().filter(|list| list.field != Field::Neuron) {
            counts[list.word][usize::from(!list.is_exact)][list.field as usize] += list.postings.len();
        }
        let rarity = |(word, counts): (&Word, &[[usize; Field::COUNT]; 2])| {
            let [exact, inexact] = counts.map(|by_field| by_field.into_iter().max().unwrap_or_default());
            match if exact > 0 { exact } else { inexact }.min(self.methods()) as f32 {
                0.0 => 0.0,
                _ if word.is_slight => SLIGHT_RARITY,
                holders => ((self.methods() as f32 - holders + 0.5) / (holders + 0.5)).ln_1p(),
            }
        };
        Matches { rarities: words.iter().zip(&counts).map(rarity).collect(), lists }
    }
}

impl Part {
    fn lists(&self, words: &[Word], first: usize) -> Vec<List> {
        let probes =
            words.iter().enumerate().skip(first).flat_map(|(at, word)| word.probes.iter().map(move |it| (at, it)));
        let mut lists: Vec<List> = Vec::new();
        for (word, probe) in probes {
            let is_exact = !probe.is_prefix && probe.term == words[word].stem;
            let completions = probe.is_prefix.then(|| self.segment.completions(probe.field, &probe.term));
            for term in completions.unwrap_or_else(|| vec![probe.term.clone()]) {
                // The word's own stem has been read already.
                if is_exact || term != words[word].stem || !probe.is_prefix {
                    lists.push(List { word, field: probe.field, is_exact, postings: self.postings(probe, &term) });
                }
            }
        }
        lists.retain(|list| !list.postings.is_empty());
        // Of a word's other forms in one field, a document's best counts.
        let kind = |list: &List| (list.word, list.field as u8, list.is_exact);
        lists.sort_by_key(kind);
        lists.dedup_by(|later, first| {
            (kind(later) == kind(first)).then(|| first.postings.append(&mut later.postings)).is_some()
        });
        for List { postings, .. } in lists.iter_mut().filter(|list| !list.is_exact) {
            postings.sort_by_key(|posting| posting.0);
            postings.dedup_by(|later, first| (later.0 == first.0).then(|| first.1 = first.1.max(later.1)).is_some());
        }
        lists
    }

    fn postings(&self, probe: &Probe, term: &str) -> Vec<(u32, f32)> {
        let mut postings = Vec::new();
        let lengths = self.segment.section::<[u16; 2]>(Section::Lengths);
        self.segment.visit(probe.field, term, |document, count| postings.push((document, count as f32)));
        if let Some(live) = &self.live {
            postings.retain(|(document, _)| live[*document as usize]);
        }
        let measure = match probe.field {
            Field::Body | Field::Members => Some((0, USUAL_BODY)),
            Field::Doc | Field::TypeDoc => Some((1, USUAL_DOC)),
            _ => None,
        };
        for (document, value) in &mut postings {
            let damping = |(at, usual): (usize, f32)| {
                K1 * (1.0 - B) + K1 * B / usual * f32::from(lengths[*document as usize][at])
            };
            *value = probe.worth * measure.map_or(1.0, |it| *value / (*value + damping(it)));
        }
        postings
    }
}
