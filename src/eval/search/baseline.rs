//! Plain BM25 over the words of identifiers and Javadoc, with no stemming and no fields.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::facts::Text;
use crate::search::{FileDocument, Record, words};

const K1: f32 = 1.2;
const B: f32 = 0.75;

pub struct Baseline {
    declarations: Bm25,
    files: Bm25,
}

#[derive(Default)]
struct Bm25 {
    /// Each document, with its number of words.
    documents: Vec<(Record, u32)>,
    postings: FxHashMap<Text, Vec<(usize, u32)>>,
    words: u64,
}

impl Baseline {
    pub fn new(files: &[FileDocument]) -> Self {
        let mut baseline = Self { declarations: Bm25::default(), files: Bm25::default() };
        for file in files {
            let mut whole = FxHashMap::default();
            for document in file.types.iter().flat_map(|ty| ty.methods.iter().chain(&ty.fields).chain([&ty.own])) {
                let record = &document.record;
                let mut counts = FxHashMap::default();
                for word in plain_words(&record.source).chain(plain_words(record.doc.as_deref().unwrap_or_default())) {
                    *counts.entry(word).or_default() += 1;
                }
                for (word, count) in &counts {
                    *whole.entry(word.clone()).or_default() += count;
                }
                baseline.declarations.add(record, counts);
            }
            baseline
                .files
                .add(&Record { start_line: 1, end_line: file.lines, ..file.types[0].own.record.clone() }, whole);
        }
        baseline
    }

    /// The best ten.
    pub fn search(&self, query: &str, wants_files: bool) -> Vec<&Record> {
        if wants_files { self.files.search(query) } else { self.declarations.search(query) }
    }
}

fn plain_words(text: &str) -> impl Iterator<Item = Text> {
    words::identifiers(text).flat_map(words::parts).map(Text::from_str_to_lowercase)
}

impl Bm25 {
    fn add(&mut self, record: &Record, counts: FxHashMap<Text, u32>) {
        let length = counts.values().sum();
        for (word, count) in counts {
            self.postings.entry(word).or_default().push((self.documents.len(), count));
        }
        self.words += u64::from(length);
        self.documents.push((Record { source: Text::default(), doc: None, ..record.clone() }, length));
    }

    fn search(&self, query: &str) -> Vec<&Record> {
        let all = self.documents.len() as f32;
        let mut scores = vec![0.0; self.documents.len()];
        for postings in plain_words(query).unique().filter_map(|word| self.postings.get(&word)) {
            let holders = postings.len() as f32;
            let rarity = ((all - holders + 0.5) / (holders + 0.5)).ln_1p();
            for &(document, count) in postings {
                let length = self.documents[document].1 as f32 * all / self.words as f32;
                scores[document] += rarity * count as f32 / (count as f32 + K1 * (1.0 - B + B * length));
            }
        }
        let matching = (0..scores.len()).filter(|&document| scores[document] > 0.0);
        let best = matching.k_smallest_by(10, |&a, &b| f32::total_cmp(&scores[b], &scores[a]).then(a.cmp(&b)));
        best.map(|document| &self.documents[document].0).collect()
    }
}
