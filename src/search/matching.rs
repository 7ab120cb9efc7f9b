//! Reads the postings of a query's words.

use std::ops::Range;

use super::postings::{PackedList, STRONGEST};
use super::segment::Field;
use super::terms::{Intent, Probe, Word};
use super::{Index, Part, words};

const UNFINISHED: f32 = 0.9;
const SLIGHT_RARITY: f32 = 1.0;

/// The live documents of one part that match one word in one field.
pub(super) struct List {
    pub word: usize,
    pub field: Field,
    is_exact: bool,
    /// How well a document can match at best, up to 1.
    worth: f32,
    /// In order. No other list of the same word, field and exactness has any of them.
    pub documents: Vec<u32>,
    /// For each document, how well it matches. Empty if they all match equally.
    values: Vec<u8>,
}

impl List {
    /// How well the document at this position matches, up to 1.
    pub fn strength(&self, position: usize) -> f32 {
        self.values.get(position).map_or(self.worth, |&value| self.worth / f32::from(STRONGEST) * f32::from(value))
    }

    /// Adds each document's strength, times a weight, to its score. `scores` starts at the document `first`.
    pub fn add_to(&self, scores: &mut [f32], first: u32, weight: f32) {
        let gain = weight * self.worth;
        if self.values.is_empty() {
            for &document in &self.documents {
                scores[(document - first) as usize] += gain;
            }
        }
        let step = gain / f32::from(STRONGEST);
        for (&document, &value) in self.documents.iter().zip(&self.values) {
            scores[(document - first) as usize] += step * f32::from(value);
        }
    }

    fn retain(&mut self, mut is_kept: impl FnMut(u32) -> bool) {
        let mut kept = 0;
        for position in 0..self.documents.len() {
            self.documents[kept] = self.documents[position];
            if !self.values.is_empty() {
                self.values[kept] = self.values[position];
            }
            kept += usize::from(is_kept(self.documents[position]));
        }
        self.documents.truncate(kept);
        self.values.truncate(kept);
    }

    fn kind(&self) -> (usize, u8, bool) {
        (self.word, self.field as u8, self.is_exact)
    }
}

pub(super) struct Matches {
    /// For each part.
    pub lists: Vec<Vec<List>>,
    /// What each word weighs: its inverse document frequency, and more if it is repeated. Zero if nothing has it.
    pub weights: Vec<f32>,
    /// The same, with whole files as the documents.
    pub file_weights: Vec<f32>,
    /// Of the declarations that have the first word in their names, the share that are methods that start with it.
    pub verb_share: f32,
}

impl Index {
    pub(super) fn matches(&self, words: &mut [Word], intent: Intent) -> Matches {
        let mut lists = self.each_part(|_, part| part.lists(words, 0..words.len()));
        // The last word may not be finished yet, and nor may an identifier that is all that was typed.
        let last = words.iter().rposition(|word| !word.is_identifier);
        self.complete(last, [Field::Name, Field::TypeName], words, &mut lists);
        if intent.is_name {
            let last = words.iter().rposition(|word| word.is_identifier);
            self.complete(last, [Field::WholeName, Field::WholeType], words, &mut lists);
        }

        // How many documents have each word in each field: as it was typed, or in any form.
        let mut counts = vec![[[0; Field::COUNT]; 2]; words.len()];
        let mut files = vec![0; words.len()];
        for list in lists.iter().flatten() {
            if list.field == Field::Content {
                files[list.word] += list.documents.len();
            } else {
                counts[list.word][usize::from(!list.is_exact)][list.field as usize] += list.documents.len();
            }
        }
        let all_documents = self.parts.iter().map(|part| part.documents).sum();
        let all_files = self.parts.iter().map(|part| part.files).sum();
        let mut matches = Matches { lists, weights: Vec::new(), file_weights: Vec::new(), verb_share: 0.0 };
        for ((word, counts), files) in words.iter().zip(&counts).zip(files) {
            let [exact, inexact] = counts.map(|by_field| by_field.into_iter().max().unwrap_or_default());
            matches.weights.push(weight(word, if exact > 0 { exact } else { inexact }, all_documents));
            matches.file_weights.push(weight(word, files, all_files));
        }
        if let Some([first, _]) = counts.first() {
            let names = first[Field::Name as usize] + first[Field::TypeName as usize];
            matches.verb_share = first[Field::Verb as usize] as f32 / (names + 1) as f32;
        }
        matches
    }

    /// If nothing has that word, it matches all that starts with it.
    fn complete(&self, at: Option<usize>, fields: [Field; 2], words: &mut [Word], lists: &mut [Vec<List>]) {
        let Some(at) = at else { return };
        let word = &mut words[at];
        let has_it = |list: &List| list.word == at && list.is_exact && list.field != Field::Content;
        if word.typed.len() < 2 || lists.iter().flatten().any(has_it) {
            return;
        }
        word.probes.clear();
        word.add_prefix(&fields, &words::whole(&word.typed), UNFINISHED);
        for (lists, part) in lists.iter_mut().zip(&self.parts) {
            lists.extend(part.lists(words, at..at + 1));
        }
    }
}

fn weight(word: &Word, holders: usize, all: usize) -> f32 {
    if holders == 0 {
        return 0.0;
    }
    if word.is_slight {
        return SLIGHT_RARITY;
    }
    let rarity = ((all.saturating_sub(holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p();
    rarity * (1.0 + (word.count as f32).ln())
}

impl Part {
    fn lists(&self, words: &[Word], wanted: Range<usize>) -> Vec<List> {
        let postings = self.segment.postings();
        let mut lists = Vec::new();
        // Neighbouring probes mostly look for one term.
        let mut looked_up = (None, None);
        for at in wanted {
            let word = &words[at];
            for probe in &word.probes {
                let is_exact = !probe.is_prefix && probe.term == word.stem;
                let mut add = |list: Option<PackedList>| {
                    let Some(list) = list else { return };
                    let Probe { field, worth, .. } = *probe;
                    let values = list.values.to_vec();
                    lists.push(List { word: at, field, is_exact, worth, documents: list.documents(), values });
                };
                if probe.is_prefix {
                    // The word's own stem has been read already.
                    let others = postings.starting_with(&probe.term, probe.field);
                    for term in others.filter(|term| postings.text(term) != word.stem.as_bytes()) {
                        add(postings.list(term, probe.field));
                    }
                    continue;
                }
                if looked_up.0 != Some(&probe.term) {
                    looked_up = (Some(&probe.term), postings.find(&probe.term));
                }
                add(looked_up.1.and_then(|term| postings.list(term, probe.field)));
            }
        }
        if let Some(live) = &self.live {
            for list in &mut lists {
                list.retain(|document| live[document as usize]);
            }
        }
        self.keep_best_forms(&mut lists);
        lists.retain(|list| !list.documents.is_empty());
        lists
    }

    /// Of a word's other forms in one field, only a document's best counts. It also sorts the lists.
    fn keep_best_forms(&self, lists: &mut [List]) {
        lists.sort_by(|a, b| a.kind().cmp(&b.kind()).then(b.worth.total_cmp(&a.worth)));
        let mut seen = vec![0u64; self.segment.documents().div_ceil(64)];
        for forms in lists.chunk_by_mut(|a, b| a.kind() == b.kind()).filter(|forms| forms.len() > 1) {
            for list in forms {
                list.retain(|document| {
                    let bits = &mut seen[document as usize / 64];
                    let before = std::mem::replace(bits, *bits | 1 << (document % 64));
                    before != *bits
                });
            }
            seen.fill(0);
        }
    }
}
