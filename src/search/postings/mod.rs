//! A segment's inverted index, which is read where it lies.
//!
//! It has one sorted list of terms for all the fields, since a query looks each of its words up in a dozen of them.
//! Behind a term lie its text and then its lists, one for each field that has it. A list holds its number of documents,
//! their size in bytes, the documents, and for some fields a byte for each of them. Documents are packed 128 at a time,
//! and those that are left over are stored as gaps.

mod builder;

use std::ops::Range;

use bitpacking::{BitPacker, BitPacker4x};
pub(super) use builder::{Occurrence, PostingsBuilder, Shape};
use bytemuck::{Pod, Zeroable};

use super::segment::Field;

const BLOCK: usize = BitPacker4x::BLOCK_LEN;
/// The value of a document that matches as well as any can.
pub(super) const STRONGEST: u8 = u8::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TermEntry {
    /// The first bytes of its text, which order most terms without a look at the rest.
    head: u64,
    /// Where its text starts.
    offset: u32,
    /// A bit for each field that has it.
    fields: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Postings<'s> {
    pub terms: &'s [TermEntry],
    pub bytes: &'s [u8],
}

/// The documents that have one term in one field.
#[derive(Clone, Copy)]
pub(super) struct PackedList<'s> {
    pub len: usize,
    documents: &'s [u8],
    /// Empty unless the field has values.
    pub values: &'s [u8],
}

fn head_of(text: &[u8]) -> u64 {
    let mut head = [0; 8];
    let length = text.len().min(8);
    head[..length].copy_from_slice(&text[..length]);
    u64::from_be_bytes(head)
}

/// Seven bits to a byte, the lowest first.
fn write_number(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn read_number(bytes: &mut &[u8]) -> usize {
    let mut number = 0;
    let mut shift = 0;
    while let Some(&byte) = bytes.split_off_first() {
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
        shift += 7;
    }
    number
}

fn take<'b>(bytes: &mut &'b [u8], length: usize) -> &'b [u8] {
    bytes.split_off(..length).expect("it was written as such")
}

impl<'s> Postings<'s> {
    pub fn find(self, text: &str) -> Option<&'s TermEntry> {
        let text = text.as_bytes();
        self.terms.get(self.first_from(text)).filter(|term| self.text(term) == text)
    }

    /// In order.
    pub fn starting_with(self, prefix: &str, field: Field) -> impl Iterator<Item = &'s TermEntry> {
        self.terms[self.range_of(prefix.as_bytes())].iter().filter(move |term| term.fields & field.bit() != 0)
    }

    fn range_of(self, prefix: &[u8]) -> Range<usize> {
        // No text has this byte.
        self.first_from(prefix)..self.first_from(&[prefix, &[u8::MAX]].concat())
    }

    fn first_from(self, text: &[u8]) -> usize {
        let head = head_of(text);
        self.terms.partition_point(|term| term.head < head || term.head == head && self.text(term) < text)
    }

    pub fn text(self, term: &TermEntry) -> &'s [u8] {
        self.split(term).0
    }

    /// Its text, and all that follows.
    fn split(self, term: &TermEntry) -> (&'s [u8], &'s [u8]) {
        let mut rest = &self.bytes[term.offset as usize..];
        let length = read_number(&mut rest);
        rest.split_at(length)
    }

    pub fn list(self, term: &TermEntry, field: Field) -> Option<PackedList<'s>> {
        if term.fields & field.bit() == 0 {
            return None;
        }
        let mut rest = self.split(term).1;
        let mut earlier = term.fields & (field.bit() - 1);
        loop {
            let len = read_number(&mut rest);
            let size = read_number(&mut rest);
            let documents = take(&mut rest, size);
            let bit = if earlier == 0 { field.bit() } else { 1 << earlier.trailing_zeros() };
            let values = take(&mut rest, if bit & Field::WITH_VALUES == 0 { 0 } else { len });
            if earlier == 0 {
                return Some(PackedList { len, documents, values });
            }
            earlier ^= bit;
        }
    }
}

impl PackedList<'_> {
    /// In order.
    pub fn documents(self) -> Vec<u32> {
        self.first(self.len)
    }

    /// At least the first so many, if it has them.
    pub fn first(self, wanted: usize) -> Vec<u32> {
        let mut documents = vec![0; wanted.next_multiple_of(BLOCK).min(self.len)];
        let packer = BitPacker4x::new();
        let mut rest = self.documents;
        let mut last = 0;
        let (blocks, tail) = documents.as_chunks_mut::<BLOCK>();
        for block in blocks {
            let bits = take(&mut rest, 1)[0];
            rest = &rest[packer.decompress_sorted(last, rest, block, bits)..];
            last = block[BLOCK - 1];
        }
        for document in tail {
            last += read_number(&mut rest) as u32;
            *document = last;
        }
        documents
    }
}

fn pack(documents: &[u32], out: &mut Vec<u8>) {
    let packer = BitPacker4x::new();
    let mut last = 0;
    let (blocks, tail) = documents.as_chunks::<BLOCK>();
    for block in blocks {
        let bits = packer.num_bits_sorted(last, block);
        out.push(bits);
        let start = out.len();
        out.resize(start + BitPacker4x::compressed_block_size(bits), 0);
        packer.compress_sorted(last, block, &mut out[start..], bits);
        last = block[BLOCK - 1];
    }
    for &document in tail {
        write_number((document - last) as usize, out);
        last = document;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    #[test]
    fn every_list_and_every_prefix_is_found_as_it_was_added() {
        const DOCUMENTS: u32 = 700;
        let mut rng = fastrand::Rng::with_seed(1);
        let texts = ["", "a", "ab", "abcdefgh", "abcdefgh1", "abcdefgh2", "abcdefgi", "b", "é", "é\0"];
        let fields = [Field::Name, Field::Neuron, Field::Call];
        let mut builder = PostingsBuilder::default();
        let mut expected = BTreeMap::<_, BTreeMap<u32, u8>>::new();
        for document in 0..DOCUMENTS {
            let mut occurrences = Vec::new();
            for _ in 0..rng.usize(..30) {
                let text = texts[rng.usize(..texts.len()).min(rng.usize(..texts.len()))];
                let field = rng.usize(..fields.len());
                occurrences.push(Occurrence::new(builder.term(text), fields[field]));
                *expected.entry((text, field)).or_default().entry(document).or_default() += 1;
            }
            builder.add_document(&occurrences);
        }
        let (terms, bytes) = builder.finish(&Shape { lengths: &[], files: &[], heads: &[] });
        let postings = Postings { terms: &terms, bytes: &bytes };

        assert!(expected.values().any(|list| list.len() > 2 * BLOCK));
        for ((text, field), counts) in &expected {
            let list = postings.list(postings.find(text).unwrap(), fields[*field]).unwrap();
            assert!(list.documents().iter().eq(counts.keys()), "{text}");
            assert!(list.documents().starts_with(&list.first(3)));
            assert!(list.values.iter().eq(counts.values()) == (fields[*field] == Field::Neuron), "{text}");
        }
        assert!(postings.find("abc").is_none() && postings.list(&terms[0], Field::Tag).is_none());
        for prefix in ["", "ab", "abcdefgh", "abcdefgh1", "c", "é"] {
            let known = expected.keys().filter(|(text, field)| *field == 0 && text.starts_with(prefix));
            let known: BTreeSet<_> = known.map(|(text, _)| text.as_bytes()).collect();
            assert!(postings.starting_with(prefix, fields[0]).map(|term| postings.text(term)).eq(known), "{prefix}");
        }
    }
}
