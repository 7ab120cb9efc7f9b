//! Inverts the terms of a segment's documents, by one counting sort.

use rustc_hash::FxHashMap;

use super::{STRONGEST, TermEntry, head_of, pack, write_number};
use crate::facts::Text;
use crate::search::segment::Field;

/// BM25's constants, and the lengths that it takes as usual. Fixed lengths keep a score from depending on other methods'.
const K1: f32 = 1.2;
const B: f32 = 0.75;
const USUAL_BODY: f32 = 60.0;
const USUAL_DOC: f32 = 30.0;
const USUAL_FILE: f32 = 600.0;
const FIELD_BITS: u32 = 5;
const BODIES: u32 = Field::Body.bit() | Field::Members.bit();
const DOCS: u32 = Field::Doc.bit() | Field::TypeDoc.bit();
/// The fields that [`Field::Content`] sums.
const CONTENTS: u32 = Field::Body.bit() | Field::WholeWord.bit() | DOCS;

/// A field, with the number of a term. Once they are inverted, it is the number of a document.
#[derive(Clone, Copy, Default)]
pub struct Occurrence(u32);

impl Occurrence {
    pub fn new(number: u32, field: Field) -> Self {
        Self(number << FIELD_BITS | field as u32)
    }

    fn number(self) -> usize {
        (self.0 >> FIELD_BITS) as usize
    }

    fn field(self) -> u32 {
        self.0 % (1 << FIELD_BITS)
    }
}

#[derive(Default)]
pub struct PostingsBuilder {
    numbers: FxHashMap<Text, u32>,
    occurrences: Vec<Occurrence>,
    /// For each document, how many of those are its own.
    sizes: Vec<u32>,
}

/// What a document's value for a term depends on, besides how often it has the term.
pub struct Shape<'s> {
    /// By document: its words in the body and in the Javadoc, and the position of its file.
    pub lengths: &'s [[u16; 2]],
    pub files: &'s [u32],
    /// By file: the document that stands for it, and its number of words.
    pub heads: &'s [(u32, u32)],
}

/// One term's documents in one field, and how often each has it.
#[derive(Clone, Default)]
struct Counted {
    documents: Vec<u32>,
    counts: Vec<u32>,
}

impl PostingsBuilder {
    pub fn term(&mut self, text: &str) -> u32 {
        if let Some(&number) = self.numbers.get(text) {
            return number;
        }
        let number = self.numbers.len() as u32;
        self.numbers.insert(text.into(), number);
        number
    }

    pub fn add_document(&mut self, occurrences: &[Occurrence]) {
        self.occurrences.extend_from_slice(occurrences);
        self.sizes.push(occurrences.len() as u32);
    }

    pub fn finish(self, shape: &Shape) -> (Vec<TermEntry>, Vec<u8>) {
        let (inverted, starts) = invert(self.occurrences, &self.sizes, self.numbers.len());
        let mut texts: Vec<_> = self.numbers.iter().map(|(text, &it)| (head_of(text.as_bytes()), text, it)).collect();
        texts.sort_unstable();

        let lists = vec![Counted::default(); Field::COUNT];
        let mut writer = TermWriter { shape, lists, by_file: vec![0; shape.heads.len()], packed: Vec::new() };
        let mut terms = Vec::with_capacity(texts.len());
        let mut bytes = Vec::new();
        for (head, text, number) in texts {
            let offset = u32::try_from(bytes.len()).expect("a segment is far smaller");
            write_number(text.len(), &mut bytes);
            bytes.extend_from_slice(text.as_bytes());
            let own = &inverted[starts[number as usize]..starts[number as usize + 1]];
            terms.push(TermEntry { head, offset, fields: writer.write(own, &mut bytes) });
        }
        (terms, bytes)
    }
}

/// The occurrences by term and then by document, and where each term's start.
fn invert(occurrences: Vec<Occurrence>, sizes: &[u32], terms: usize) -> (Vec<Occurrence>, Vec<usize>) {
    // A term's count goes two places on. The sums put its start one place on, and filling moves that to its end.
    let mut starts = vec![0; terms + 2];
    for occurrence in &occurrences {
        starts[occurrence.number() + 2] += 1;
    }
    for term in 1..starts.len() {
        starts[term] += starts[term - 1];
    }
    let mut inverted = vec![Occurrence::default(); occurrences.len()];
    let mut rest = occurrences.into_iter();
    for (document, &size) in (0..).zip(sizes) {
        for occurrence in rest.by_ref().take(size as usize) {
            let next = &mut starts[occurrence.number() + 1];
            inverted[*next] = Occurrence(document << FIELD_BITS | occurrence.field());
            *next += 1;
        }
    }
    (inverted, starts)
}

/// Writes one term's lists at a time, and keeps its buffers for the next.
struct TermWriter<'w> {
    shape: &'w Shape<'w>,
    /// By field.
    lists: Vec<Counted>,
    by_file: Vec<u32>,
    packed: Vec<u8>,
}

fn each_bit(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

fn saturated(count: u32, length: f32, usual: f32) -> u8 {
    let strength = count as f32 / (count as f32 + K1 * (1.0 - B) + K1 * B / usual * length);
    ((strength * f32::from(STRONGEST) + 0.5) as u8).max(1)
}

impl TermWriter<'_> {
    /// Returns a bit for each field that has the term.
    fn write(&mut self, occurrences: &[Occurrence], out: &mut Vec<u8>) -> u32 {
        let mut fields = 0;
        for occurrence in occurrences {
            fields |= 1 << occurrence.field();
            let Counted { documents, counts } = &mut self.lists[occurrence.field() as usize];
            let document = occurrence.number() as u32;
            match counts.last_mut() {
                Some(count) if documents.last() == Some(&document) => *count += 1,
                _ => {
                    documents.push(document);
                    counts.push(1);
                }
            }
        }
        if fields & CONTENTS != 0 {
            self.sum_by_file(fields & CONTENTS);
            fields |= Field::Content.bit();
        }
        for field in each_bit(fields) {
            self.write_list(field, out);
        }
        fields
    }

    fn sum_by_file(&mut self, fields: u32) {
        let mut content = std::mem::take(&mut self.lists[Field::Content as usize]);
        let files = &mut content.documents;
        for field in each_bit(fields) {
            let Counted { documents, counts } = &self.lists[field];
            for (&document, count) in documents.iter().zip(counts) {
                let file = self.shape.files[document as usize];
                if self.by_file[file as usize] == 0 {
                    files.push(file);
                }
                self.by_file[file as usize] += count;
            }
        }
        // They are a few sorted runs, which this sort merges.
        files.sort();
        for file in files {
            content.counts.push(std::mem::take(&mut self.by_file[*file as usize]));
            *file = self.shape.heads[*file as usize].0;
        }
        self.lists[Field::Content as usize] = content;
    }

    fn write_list(&mut self, field: usize, out: &mut Vec<u8>) {
        let Counted { documents, counts } = &mut self.lists[field];
        self.packed.clear();
        pack(documents, &mut self.packed);
        write_number(documents.len(), out);
        write_number(self.packed.len(), out);
        out.extend_from_slice(&self.packed);
        let bit = 1 << field;
        if bit & Field::WITH_VALUES != 0 {
            out.extend(documents.iter().zip(&*counts).map(|(&it, &count)| self.shape.value(bit, it as usize, count)));
        }
        documents.clear();
        counts.clear();
    }
}

impl Shape<'_> {
    fn value(&self, field_bit: u32, document: usize, count: u32) -> u8 {
        if field_bit & BODIES != 0 {
            saturated(count, self.lengths[document][0].into(), USUAL_BODY)
        } else if field_bit & DOCS != 0 {
            saturated(count, self.lengths[document][1].into(), USUAL_DOC)
        } else if field_bit == Field::Content.bit() {
            saturated(count, self.heads[self.files[document] as usize].1 as f32, USUAL_FILE)
        } else {
            count as u8
        }
    }
}
