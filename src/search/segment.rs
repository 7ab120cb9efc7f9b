//! A segment: some methods and their types, as one run of bytes that can be mapped from a file.
//!
//! Its documents are its methods, with those of a type together, and then its types.

use std::cell::RefCell;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use bitflags::bitflags;
use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tantivy::directory::{Directory, RamDirectory};
use tantivy::postings::BlockSegmentPostings;
use tantivy::schema::IndexRecordOption;
use tantivy::{InvertedIndexReader, SegmentReader};

use crate::facts::{MethodId, Text};

/// Raised by any change to what a segment holds.
pub(super) const VERSION: u32 = 5;
/// tantivy has one field, and a term's first letter says which of these it belongs to.
pub(super) const TERMS: tantivy::schema::Field = tantivy::schema::Field::from_field_id(0);

thread_local! {
    /// Making one costs more than using it.
    static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field {
    Name,
    /// The first word of the name.
    Verb,
    /// Neighbouring words of the name.
    NamePair,
    WholeName,
    /// The return type, the parameters and the exceptions.
    Header,
    Body,
    /// An identifier of several words in the body.
    WholeWord,
    Summary,
    Doc,
    /// For phrases: each run of letters that `Body` and `WholeWord` do not lead to, in lower case.
    Run,
    /// Neighbouring words in a string, as they are written.
    Quoted,
    Neuron,
    Call,
    /// A type's simple name, a field's, or `Type.FIELD`.
    Use,
    /// On the method, or on its type.
    Annotation,
    /// The simple name of each supertype of its type, direct or not.
    Ancestor,
    Tag,
    // The rest are those of types.
    TypeName,
    TypePair,
    WholeType,
    TypeDoc,
    /// The names of its methods.
    Members,
    /// Its package, its supertypes and the types around it.
    Setting,
}

impl Field {
    pub const COUNT: usize = Self::Setting as usize + 1;

    pub fn letter(self) -> char {
        char::from(b'a' + self as u8)
    }
}

/// A method as results show it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub method_id: MethodId,
    pub repo: Text,
    pub path: Text,
    pub type_name: Text,
    pub name: Text,
    pub signature: Text,
    pub kind: Text,
    pub start_line: i32,
    pub end_line: i32,
    pub complexity: i32,
    pub source: Text,
    pub doc: Option<Text>,
}

/// What ranking reads of a method.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    pub id: MethodId,
    /// A position in the catalogue's types.
    pub owner: u32,
    pub complexity: u32,
    /// What its vector's bytes are multiplied by.
    pub scale: f32,
    pub traits: u16,
    pub name_words: u8,
    pub parameters: u8,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq)]
    pub(super) struct Traits: u16 {
        const PUBLIC = 1;
        const PRIVATE = 2;
        const STATIC = 4;
        const OVERRIDE = 8;
        const DEPRECATED = 16;
        const BODILESS = 32;
        const CONSTRUCTOR = 64;
        const INITIALIZER = 128;
        const BOOLEAN = 256;
        const VOID = 512;
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct TypeEntry {
    pub name: Text,
    pub name_words: u8,
    /// A position in the catalogue's files.
    pub file: u32,
    pub methods: Range<u32>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FileEntry {
    pub repo: Text,
    pub path: Text,
    pub module: Text,
    pub is_test: bool,
    pub is_generated: bool,
}

/// A method's id, and a document: the method itself, or one that calls it.
#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub(super) struct Link {
    pub id: MethodId,
    pub document: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Section {
    Entries,
    /// For each document, the number of words in its body or members, and in its Javadoc.
    Lengths,
    Ids,
    Callers,
    Vectors,
    Signs,
    Records,
}

/// The part of a segment that is decoded when it is opened.
#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    pub(super) version: u32,
    /// For each group that was added, its methods and its types.
    pub(super) groups: FxHashMap<u64, [Range<usize>; 2]>,
    pub(super) types: Vec<TypeEntry>,
    pub(super) files: Vec<FileEntry>,
    pub(super) dimensions: usize,
    /// Compressed runs of records: the first one's number, and their bytes.
    pub(super) blocks: Vec<(u32, Range<usize>)>,
    pub(super) sections: Vec<Range<usize>>,
    pub(super) postings: Vec<(PathBuf, Range<usize>)>,
}

pub struct Segment {
    pub catalogue: Catalogue,
    pub bytes: Bytes,
    postings: Arc<InvertedIndexReader>,
}

impl Segment {
    /// `None` if another version of dendra made it. The bytes must be aligned for integers.
    pub fn open(catalogue: Catalogue, bytes: Bytes) -> Option<Self> {
        let directory = (catalogue.version == VERSION).then(RamDirectory::create)?;
        for (name, range) in &catalogue.postings {
            directory.atomic_write(name, &bytes[range.clone()]).ok()?;
        }
        let segment = tantivy::Index::open(directory).ok()?.searchable_segments().ok()?.pop()?;
        Some(Self { postings: SegmentReader::open(&segment).ok()?.inverted_index(TERMS).ok()?, catalogue, bytes })
    }

    /// Each group's key, and its number of methods.
    pub fn groups(&self) -> impl Iterator<Item = (u64, usize)> {
        self.catalogue.groups.iter().map(|(key, [methods, _])| (*key, methods.len()))
    }

    /// The documents of a group's methods, and of its types.
    pub(super) fn group(&self, key: u64) -> [Range<usize>; 2] {
        let [methods, types] = self.catalogue.groups[&key].clone();
        let first_type = self.entries().len();
        [methods, first_type + types.start..first_type + types.end]
    }

    pub(super) fn documents(&self) -> usize {
        self.entries().len() + self.catalogue.types.len()
    }

    pub(super) fn section<T: Pod>(&self, section: Section) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.catalogue.sections[section as usize].clone()])
    }

    pub(super) fn entries(&self) -> &[Entry] {
        self.section(Section::Entries)
    }

    pub(super) fn vector(&self, method: u32) -> &[i8] {
        &self.section(Section::Vectors)[method as usize * self.catalogue.dimensions..][..self.catalogue.dimensions]
    }

    pub(super) fn find(&self, id: MethodId) -> impl Iterator<Item = u32> {
        self.linked(Section::Ids, id).iter().map(|link| link.document as u32)
    }

    pub(super) fn linked(&self, section: Section, id: MethodId) -> &[Link] {
        crate::packed::with_key(self.section(section), id, |link: &Link| link.id)
    }

    pub(super) fn record(&self, method: u32) -> Record {
        let blocks = &self.catalogue.blocks;
        let (first, range) = &blocks[blocks.partition_point(|(first, _)| *first <= method) - 1];
        let compressed = &self.section::<u8>(Section::Records)[range.clone()];
        let size = zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten().unwrap_or_default();
        let block = DECOMPRESSOR.with_borrow_mut(|it| it.decompress(compressed, size as usize));
        let block = block.expect("a segment is checked when it is opened");
        let next = |(_, rest)| postcard::take_from_bytes::<&[u8]>(rest);
        let record = (*first..=method).try_fold((&[][..], &block[..]), |so_far, _| next(so_far));
        record.and_then(|(record, _)| postcard::from_bytes(record)).expect("it was written as such")
    }

    /// Each document that has the term, and how often.
    pub(super) fn visit(&self, field: Field, term: &str, mut visit: impl FnMut(u32, u32)) {
        let Some(mut blocks) = self.blocks(field, term) else { return };
        while !blocks.docs().is_empty() {
            for (&document, &count) in blocks.docs().iter().zip(blocks.freqs()) {
                visit(document, count);
            }
            blocks.advance();
        }
    }

    /// How many documents that pass the test have the term, or if that is more than `enough`, at least so many.
    pub(super) fn count(&self, field: Field, term: &str, enough: usize, test: impl Fn(u32) -> bool) -> usize {
        let (Some(mut blocks), mut count) = (self.blocks(field, term), 0) else { return 0 };
        while count < enough && !blocks.docs().is_empty() {
            count += blocks.docs().iter().filter(|&&document| test(document)).count();
            blocks.advance();
        }
        count
    }

    fn blocks(&self, field: Field, term: &str) -> Option<BlockSegmentPostings> {
        let term = tantivy::Term::from_field_text(TERMS, &compact_str::format_compact!("{}{term}", field.letter()));
        self.postings.read_block_postings(&term, IndexRecordOption::WithFreqs).ok()?
    }

    /// The terms that start with a prefix, in order.
    pub(super) fn completions(&self, field: Field, prefix: &str) -> Vec<Text> {
        let from = format!("{}{prefix}", field.letter()).into_bytes();
        let mut terms = Vec::new();
        let stream = self.postings.terms().range().ge(&from).lt([&from[..], &[u8::MAX]].concat()).into_stream();
        if let Ok(mut stream) = stream {
            while stream.advance() {
                terms.push(Text::from_utf8_lossy(&stream.key()[1..]));
            }
        }
        terms
    }
}
