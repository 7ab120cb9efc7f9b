//! The fixed-size rows of a segment, which are read where they lie.

use std::ops::Range;

use bitflags::bitflags;
use bytemuck::{Pod, Zeroable};

use crate::facts::MethodId;

/// What ranking reads of a document.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Entry {
    pub id: MethodId,
    /// A position among the segment's types. A type is its own owner.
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
        /// For a type: abstract, or an interface.
        const BODILESS = 32;
        const CONSTRUCTOR = 64;
        const INITIALIZER = 128;
        const FIELD = 256;
        const TYPE = 512;
        /// What a method returns.
        const BOOLEAN = 1024;
        const VOID = 2048;
    }
}

impl Entry {
    pub fn has(&self, wanted: Traits) -> bool {
        self.traits & wanted.bits() != 0
    }
}

/// A range that can be stored.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(range: Range<usize>) -> Self {
        let narrow = |end| u32::try_from(end).expect("a segment is far smaller");
        Self { start: narrow(range.start), end: narrow(range.end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn numbers(self) -> Range<u32> {
        self.start..self.end
    }

    /// From its own start to the end of a later one.
    pub fn through(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

/// A `bool` that can be stored.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Flag(u8);

impl Flag {
    pub fn is_set(self) -> bool {
        self.0 != 0
    }
}

impl From<bool> for Flag {
    fn from(is_set: bool) -> Self {
        Self(is_set.into())
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TypeEntry {
    /// Its members' documents.
    pub methods: Span,
    pub fields: Span,
    /// For `Segment::text`.
    pub name: Span,
    /// A position among the segment's files.
    pub file: u32,
    pub name_words: u8,
    pub nested: Flag,
    /// Or anonymous, or inside such a class.
    pub local: Flag,
    /// Whether it is its file's first type, which stands for the whole file.
    pub head: Flag,
}

impl TypeEntry {
    pub fn members(&self) -> impl Iterator<Item = u32> + use<> {
        self.methods.numbers().chain(self.fields.numbers())
    }

    /// Whether it may be a result.
    pub fn is_listed(&self) -> bool {
        self.head.is_set() | !self.local.is_set()
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct FileEntry {
    /// These three are for `Segment::text`.
    pub repo: Span,
    pub path: Span,
    pub module: Span,
    /// Positions among the segment's types. The first is its *head*.
    pub types: Span,
    pub lines: i32,
    /// In its members and its Javadoc.
    pub words: u32,
    pub test: Flag,
    pub generated: Flag,
    pub padding: u16,
}

/// Some neighbouring files. A search skips them together if their highest scores are too low.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Bundle {
    /// Documents.
    pub methods: Span,
    pub fields: Span,
    /// Positions among the segment's types.
    pub types: Span,
}

impl Bundle {
    /// For at least one type.
    pub fn of(all: &[TypeEntry], types: Span) -> Self {
        let first = &all[types.start as usize];
        let last = &all[types.end as usize - 1];
        Self { methods: first.methods.through(last.methods), fields: first.fields.through(last.fields), types }
    }
}

/// Records that are compressed together.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Block {
    pub first_document: u32,
    pub bytes: Span,
}

/// A method's id, and its document.
#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub(super) struct Link {
    pub id: MethodId,
    pub document: u64,
}
