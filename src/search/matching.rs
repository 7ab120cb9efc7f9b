//! Reads the postings of a query's words.

use std::ops::Range;

use super::segment::{Field, Section};
use super::terms::{Intent, Probe, Word};
use super::{Index, Part, words};

/// BM25's constants, and the lengths that it takes as usual. Fixed lengths keep a score from depending on other methods'.
const K1: f32 = 1.2;
const B: f32 = 0.75;
const USUAL_BODY: f32 = 60.0;
const USUAL_DOC: f32 = 30.0;
const USUAL_FILE: f32 = 600.0;
const UNFINISHED: f32 = 0.9;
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
                files[list.word] += list.postings.len();
            } else {
                counts[list.word][usize::from(!list.is_exact)][list.field as usize] += list.postings.len();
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
        if word.typed.len() < 2 || lists.iter().flatten().any(|list| list.word == at && list.is_exact) {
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

fn saturated(count: f32, length: f32, usual: f32) -> f32 {
    count / (count + K1 * (1.0 - B) + K1 * B / usual * length)
}

impl Part {
    fn lists(&self, words: &[Word], wanted: Range<usize>) -> Vec<List> {
        let mut lists: Vec<List> = Vec::new();
        let mut by_file = vec![0; self.segment.catalogue.files.len()];
        for at in wanted {
            let word = &words[at];
            for probe in &word.probes {
                let is_exact = !probe.is_prefix && probe.term == word.stem;
                let mut add = |term: &str| {
                    let postings = self.postings(probe, term, &mut by_file);
                    lists.push(List { word: at, field: probe.field, is_exact, postings });
                };
                if !probe.is_prefix {
                    add(&probe.term);
                    continue;
                }
                // The word's own stem has been read already.
                for term in self.segment.completions(probe.field, &probe.term).iter().filter(|&it| *it != word.stem) {
                    add(term);
                }
            }
            lists.push(List { word: at, field: Field::Content, is_exact: true, postings: self.contents(&mut by_file) });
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

    /// It also adds to each file's count of the word.
    fn postings(&self, probe: &Probe, term: &str, by_file: &mut [u32]) -> Vec<(u32, f32)> {
        let mut postings = Vec::new();
        self.segment.visit(probe.field, term, |document, count| postings.push((document, count as f32)));
        if let Some(live) = &self.live {
            postings.retain(|(document, _)| live[*document as usize]);
        }
        if matches!(probe.field, Field::Body | Field::WholeWord | Field::Doc | Field::TypeDoc) {
            let files = self.segment.section::<u32>(Section::Files);
            for &(document, count) in &postings {
                by_file[files[document as usize] as usize] += count as u32;
            }
        }
        let measure = match probe.field {
            Field::Body | Field::Members => Some((0, USUAL_BODY)),
            Field::Doc | Field::TypeDoc => Some((1, USUAL_DOC)),
            _ => None,
        };
        let lengths = self.segment.section::<[u16; 2]>(Section::Lengths);
        for (document, value) in &mut postings {
            let strength = |(at, usual): (usize, f32)| saturated(*value, lengths[*document as usize][at].into(), usual);
            *value = probe.worth * measure.map_or(1.0, strength);
        }
        postings
    }

    /// The postings of [`Field::Content`]. It clears the counts.
    fn contents(&self, by_file: &mut [u32]) -> Vec<(u32, f32)> {
        let first_type = self.segment.first_type();
        let mut postings = Vec::new();
        for (count, file) in by_file.iter_mut().zip(&self.segment.catalogue.files) {
            if *count > 0 {
                postings.push((first_type + file.types.start, saturated(*count as f32, file.words as f32, USUAL_FILE)));
                *count = 0;
            }
        }
        postings
    }
}
