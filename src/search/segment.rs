//! A segment: the declarations of some files, as one run of bytes that can be mapped from a file.
//!
//! Its documents are its methods, then its fields, then its types. Each of those runs is in the order of the files.
//! All that grows with the documents is read where it lies, so opening a segment costs next to nothing.

use std::cell::RefCell;
use std::ops::Range;

use bytemuck::Pod;
use bytes::Bytes;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::behaviours::Behaviour;
use super::entries::{Block, Bundle, Entry, FileEntry, Link, Span, TypeEntry};
use super::postings::{PackedList, Postings};
use crate::facts::{MethodId, Text};

/// Raised by any change to what a segment holds.
pub(super) const VERSION: u32 = 10;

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
    /// The name of a type or a field, exactly as it is written.
    Declared,
    /// A behaviour's neuron counts up to [`FIRMEST`] times, by how firmly it fires.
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
    /// That of the top-level type around it.
    WholeOuter,
    TypeSummary,
    TypeDoc,
    /// The names of its methods.
    Members,
    /// Its package, its supertypes and the types around it.
    Setting,
    /// All the code and Javadoc of a file, as if its head had them. It is summed from the others.
    Content,
}

pub(super) const FIRMEST: u32 = 4;

impl Field {
    pub const COUNT: usize = Self::Content as usize + 1;

    /// The fields that say how well each document matches, or for a neuron, how firmly it fires.
    pub(super) const WITH_VALUES: u32 = Self::Body.bit()
        | Self::Members.bit()
        | Self::Doc.bit()
        | Self::TypeDoc.bit()
        | Self::Content.bit()
        | Self::Neuron.bit();

    pub fn is_of_type(self) -> bool {
        self as u8 >= Self::TypeName as u8 && self != Self::Content
    }

    pub(super) const fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// A method, a field or a type, as results show it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// A method's id, which a field shares with its initialiser. For the others it is a hash that only orders equals.
    pub id: MethodId,
    pub repo: Text,
    pub path: Text,
    pub type_name: Text,
    pub name: Text,
    pub signature: Text,
    pub kind: Text,
    pub start_line: i32,
    pub end_line: i32,
    pub complexity: i32,
    /// For a field or a type, one line that declares it.
    pub source: Text,
    /// Where `source` starts.
    pub source_line: i32,
    pub doc: Option<Text>,
}

impl Record {
    pub fn is_method(&self) -> bool {
        matches!(self.kind.as_str(), "method" | "constructor" | "initializer")
    }
}

#[derive(Clone, Copy)]
pub(super) enum Section {
    Entries,
    /// For each document, the number of words in its body or members, and in its Javadoc.
    Lengths,
    Types,
    Files,
    Bundles,
    /// The names of the types, and the paths of the files.
    Texts,
    Ids,
    Vectors,
    Signs,
    Records,
    Blocks,
    Terms,
    Postings,
}

/// The part of a segment that is decoded when it is opened.
#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    pub(super) version: u32,
    /// For each group that was added, its positions among the files.
    pub(super) groups: FxHashMap<u64, Range<usize>>,
    pub(super) methods: usize,
    pub(super) behaviours: Vec<Behaviour>,
    pub(super) dimensions: usize,
    pub(super) sections: Vec<Range<usize>>,
}

pub struct Segment {
    pub catalogue: Catalogue,
    pub bytes: Bytes,
}

impl Segment {
    /// `None` if another version of dendra made it. The bytes must be aligned for integers.
    pub fn open(catalogue: Catalogue, bytes: Bytes) -> Option<Self> {
        (catalogue.version == VERSION).then_some(Self { catalogue, bytes })
    }

    /// Each group's key, and its number of documents.
    pub fn groups(&self) -> impl Iterator<Item = (u64, usize)> {
        let size = |files: &Range<usize>| self.documents_of(files.clone()).iter().map(Range::len).sum();
        self.catalogue.groups.iter().map(move |(key, files)| (*key, size(files)))
    }

    /// The methods, the fields and the types of some files, which are at least one.
    pub(super) fn documents_of(&self, files: Range<usize>) -> [Range<u32>; 3] {
        let all = self.files();
        let bundle = Bundle::of(self.types(), all[files.start].types.through(all[files.end - 1].types));
        let first_type = self.first_type();
        [
            bundle.methods.numbers(),
            bundle.fields.numbers(),
            first_type + bundle.types.start..first_type + bundle.types.end,
        ]
    }

    /// All that a type's document stands for, which for a file's head is the whole file. The type itself is among them.
    pub(super) fn within(&self, document: u32) -> [Range<u32>; 3] {
        let ty = self.type_of(document);
        if ty.head.is_set() {
            return self.documents_of(ty.file as usize..ty.file as usize + 1);
        }
        [ty.methods.numbers(), ty.fields.numbers(), document..document + 1]
    }

    pub(super) fn documents(&self) -> usize {
        self.entries().len()
    }

    /// The document of the first type.
    pub(super) fn first_type(&self) -> u32 {
        (self.documents() - self.types().len()) as u32
    }

    pub(super) fn type_of(&self, document: u32) -> &TypeEntry {
        &self.types()[self.entries()[document as usize].owner as usize]
    }

    pub(super) fn file_of(&self, document: u32) -> &FileEntry {
        &self.files()[self.type_of(document).file as usize]
    }

    pub(super) fn head_of(&self, document: u32) -> u32 {
        self.first_type() + self.file_of(document).types.start
    }

    pub(super) fn section<T: Pod>(&self, section: Section) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.catalogue.sections[section as usize].clone()])
    }

    pub(super) fn entries(&self) -> &[Entry] {
        self.section(Section::Entries)
    }

    pub(super) fn types(&self) -> &[TypeEntry] {
        self.section(Section::Types)
    }

    pub(super) fn files(&self) -> &[FileEntry] {
        self.section(Section::Files)
    }

    pub(super) fn text(&self, span: Span) -> &str {
        str::from_utf8(&self.section(Section::Texts)[span.range()]).expect("it was written as such")
    }

    pub(super) fn vector(&self, method: u32) -> &[i8] {
        &self.section(Section::Vectors)[method as usize * self.catalogue.dimensions..][..self.catalogue.dimensions]
    }

    pub(super) fn find(&self, id: MethodId) -> impl Iterator<Item = u32> {
        let links = crate::packed::with_key(self.section(Section::Ids), id, |link: &Link| link.id);
        links.iter().map(|link| link.document as u32)
    }

    pub(super) fn record(&self, document: u32) -> Record {
        let blocks = self.section::<Block>(Section::Blocks);
        let Block { first_document, bytes } = blocks[blocks.partition_point(|it| it.first_document <= document) - 1];
        let compressed = &self.section::<u8>(Section::Records)[bytes.range()];
        let size = zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten().unwrap_or_default();
        let block = DECOMPRESSOR.with_borrow_mut(|it| it.decompress(compressed, size as usize));
        let block = block.expect("a segment is checked when it is opened");
        let next = |(_, rest)| postcard::take_from_bytes::<&[u8]>(rest);
        let record = (first_document..=document).try_fold((&[][..], &block[..]), |so_far, _| next(so_far));
        record.and_then(|(record, _)| postcard::from_bytes(record)).expect("it was written as such")
    }

    pub(super) fn postings(&self) -> Postings<'_> {
        Postings { terms: self.section(Section::Terms), bytes: self.section(Section::Postings) }
    }

    /// Dead documents are among them.
    pub(super) fn list(&self, field: Field, term: &str) -> Option<PackedList<'_>> {
        let postings = self.postings();
        postings.list(postings.find(term)?, field)
    }

    /// Those that have the term, in order.
    pub(super) fn holders(&self, field: Field, term: &str) -> Vec<u32> {
        self.list(field, term).map(PackedList::documents).unwrap_or_default()
    }

    /// The terms that start with a prefix, in order.
    pub(super) fn completions(&self, field: Field, prefix: &str) -> impl Iterator<Item = Text> {
        let postings = self.postings();
        postings.starting_with(prefix, field).map(move |term| Text::from_utf8_lossy(postings.text(term)))
    }
}
