//! Makes a segment.

use bytemuck::Pod;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::behaviours::Behaviour;
use super::entries::*;
use super::postings::{Occurrence, PostingsBuilder, Shape};
use super::segment::*;
use super::words;
use crate::embed::nearest;
use crate::facts::{Text, is_local_class, last_segment, qualifier, to_bytes};
use crate::resolve::simple_name;

/// Records are compressed together until they are this large.
const BLOCK_BYTES: usize = 6 << 10;
/// A bundle ends with the file that takes it to this many members.
const BUNDLE_MEMBERS: usize = 96;
/// Only so many words are read from the start of a Javadoc.
const DOC_WORDS: usize = 200;

pub struct FileDocument {
    pub module: Text,
    pub is_test: bool,
    pub is_generated: bool,
    pub lines: i32,
    /// Not empty. The first stands for the file.
    pub types: Vec<TypeDocument>,
}

#[derive(Default)]
pub struct TypeDocument {
    pub own: Document,
    pub supertypes: Vec<Text>,
    pub ancestors: Vec<Text>,
    pub methods: Vec<Document>,
    pub fields: Vec<Document>,
}

/// A method, a field or a type. Only a method has what follows `annotations`.
#[derive(Default)]
pub struct Document {
    pub record: Record,
    pub modifiers: Vec<Text>,
    pub annotations: Vec<Text>,
    /// `name`, `Type.name` and `Type.*` for each call, where a constructor's name is `new`.
    pub calls: Vec<Text>,
    /// In each of the forms that the filter `uses:` takes.
    pub uses: Vec<Text>,
    /// Each with how firmly it fires, up to 1.
    pub neurons: Vec<(Text, f32)>,
    pub tags: Vec<Text>,
    /// Empty for all methods, or for none.
    pub vector: Vec<f32>,
}

pub struct Builder {
    catalogue: Catalogue,
    terms: Terms,
    /// These come after all the methods, so they wait here.
    fields: Vec<Prepared>,
    types: Vec<Prepared>,
    entries: Vec<Entry>,
    lengths: Vec<[u16; 2]>,
    type_entries: Vec<TypeEntry>,
    files: Vec<FileEntry>,
    texts: String,
    vectors: Vec<i8>,
    unpacked: Vec<Vec<u8>>,
    records: Vec<u8>,
    blocks: Vec<Block>,
    compressor: zstd::bulk::Compressor<'static>,
}

/// A document, as it is to be stored.
struct Prepared {
    terms: Vec<Occurrence>,
    entry: Entry,
    lengths: [u16; 2],
    record: Vec<u8>,
}

#[derive(Default)]
struct Terms {
    postings: PostingsBuilder,
    /// Those of the document at hand.
    gathered: Vec<Occurrence>,
    /// The terms of each identifier's stems and, if there are several, of its whole.
    identifiers: FxHashMap<Text, (Box<[u32]>, Option<u32>)>,
    /// The term of each word's stem, with its text.
    stems: FxHashMap<Text, (u32, Text)>,
}

const IN_MEMORY: &str = "it only writes to memory";

impl Builder {
    pub fn new(behaviours: Vec<Behaviour>) -> Self {
        Self {
            catalogue: Catalogue { behaviours, ..Catalogue::default() },
            terms: Terms::default(),
            fields: Vec::new(),
            types: Vec::new(),
            entries: Vec::new(),
            lengths: Vec::new(),
            type_entries: Vec::new(),
            files: Vec::new(),
            texts: String::new(),
            vectors: Vec::new(),
            unpacked: Vec::new(),
            records: Vec::new(),
            blocks: Vec::new(),
            compressor: zstd::bulk::Compressor::new(1).expect(IN_MEMORY),
        }
    }

    /// A group is the unit that can later be declared dead. It has at least one file.
    pub fn add_group(&mut self, key: u64, files: &[FileDocument]) {
        let first = self.files.len();
        for file in files {
            let first_type = self.types.len();
            let words = file.types.iter().map(|ty| self.add_type(ty)).sum();
            self.type_entries[first_type].head = true.into();
            let Record { repo, path, .. } = &file.types[0].own.record;
            let entry = FileEntry {
                repo: self.add_text(repo),
                path: self.add_text(path),
                module: self.add_text(&file.module),
                types: Span::new(first_type..self.types.len()),
                lines: file.lines,
                words,
                test: file.is_test.into(),
                generated: file.is_generated.into(),
                padding: 0,
            };
            self.files.push(entry);
        }
        self.catalogue.groups.insert(key, first..self.files.len());
    }

    fn add_text(&mut self, text: &str) -> Span {
        let start = self.texts.len();
        self.texts.push_str(text);
        Span::new(start..self.texts.len())
    }

    /// Returns how many words it has, with its members.
    fn add_type(&mut self, ty: &TypeDocument) -> u32 {
        let own = self.prepare_type(ty);
        let mut words = u32::from(own.lengths[1]);
        let first_method = self.entries.len();
        let first_field = self.fields.len();
        for method in &ty.methods {
            self.terms.inherited(ty);
            let mut prepared = self.prepare_member(method);
            words += prepared.words();
            self.catalogue.dimensions = method.vector.len();
            prepared.entry.scale = nearest::quantise(&method.vector, &mut self.vectors);
            self.store(prepared);
        }
        for field in &ty.fields {
            self.terms.push(Field::Declared, &field.record.name);
            let prepared = self.prepare_member(field);
            words += prepared.words();
            self.fields.push(prepared);
        }
        let type_name = &ty.own.record.type_name;
        let name = self.add_text(type_name);
        self.type_entries.push(TypeEntry {
            methods: Span::new(first_method..self.entries.len()),
            fields: Span::new(first_field..self.fields.len()),
            name,
            file: self.files.len() as u32,
            name_words: own.entry.name_words,
            nested: type_name.contains('$').into(),
            local: is_local_class(type_name).into(),
            head: false.into(),
        });
        self.types.push(own);
        words
    }

    fn prepare_type(&mut self, ty: &TypeDocument) -> Prepared {
        let record = &ty.own.record;
        let terms = &mut self.terms;
        // An anonymous class goes by the name of the class around it.
        let names = last_segment(&record.type_name).split('$');
        let mut names = names.map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
        let name = names.rfind(|name| !name.is_empty()).unwrap_or_default();
        let name_words = terms.name(name, [Field::TypeName, Field::TypePair, Field::WholeType]);
        // People name the file's class when they mean a class inside it.
        let top_level = last_segment(&record.type_name).split('$').next().unwrap_or_default();
        if top_level != name {
            terms.push(Field::WholeOuter, &words::whole(top_level));
        }
        if !is_local_class(&record.type_name) {
            terms.push(Field::Declared, name);
        }
        let package = qualifier(&record.type_name).rsplit('.').take(2);
        terms.words(Field::Setting, names.chain(package).chain(ty.supertypes.iter().map(|it| simple_name(it))));
        let members = ty.methods.iter().chain(&ty.fields).map(|it| it.record.name.as_str());
        let members = terms.words(Field::Members, members.unique());
        let doc = terms.doc(record, [Field::TypeSummary, Field::TypeDoc]);
        terms.runs(&record.source);
        terms.inherited(ty);
        self.prepared(&ty.own, name_words, [members, doc])
    }

    fn prepare_member(&mut self, member: &Document) -> Prepared {
        let record = &member.record;
        let terms = &mut self.terms;
        let name_words = terms.name(&record.name, [Field::Name, Field::NamePair, Field::WholeName]);
        if record.is_method() {
            let (returned, parameters) = header(record);
            terms.words(Field::Verb, words::parts(&record.name).take(1));
            terms.words(Field::Header, words::identifiers(returned).chain(words::identifiers(parameters)));
        }
        let body = terms.words(Field::Body, words::identifiers(&record.source));
        let doc = terms.doc(record, [Field::Summary, Field::Doc]);
        for (field, all) in [(Field::Call, &member.calls), (Field::Use, &member.uses), (Field::Tag, &member.tags)] {
            for term in all {
                terms.push(field, term);
            }
        }
        for (neuron, firmness) in &member.neurons {
            for _ in 0..((firmness * FIRMEST as f32).ceil() as u32).clamp(1, FIRMEST) {
                terms.push(Field::Neuron, neuron);
            }
        }
        for annotation in &member.annotations {
            terms.push(Field::Annotation, simple_name(annotation));
        }
        let is_gap = |c: char| !c.is_alphanumeric();
        for at in memchr::memchr_iter(b'_', record.source.as_bytes()) {
            terms.runs(record.source[..at].rsplit(is_gap).next().unwrap_or_default());
            terms.runs(record.source[at + 1..].split(is_gap).next().unwrap_or_default());
        }
        for pair in super::messages::pairs_in(&record.source) {
            terms.push(Field::Quoted, &pair);
        }
        self.prepared(member, name_words, [body, doc])
    }

    /// It takes the terms that have been gathered.
    fn prepared(&mut self, document: &Document, name_words: u8, lengths: [u16; 2]) -> Prepared {
        let record = &document.record;
        let has_parameters = record.is_method() && !record.signature.ends_with("()");
        let entry = Entry {
            id: record.id,
            owner: self.type_entries.len() as u32,
            complexity: record.complexity as u32,
            scale: 0.0,
            traits: traits(document).bits(),
            name_words,
            parameters: (record.signature.matches(',').count() + usize::from(has_parameters)).min(255) as u8,
        };
        let terms = self.terms.gathered.clone();
        self.terms.gathered.clear();
        Prepared { terms, entry, lengths, record: to_bytes(record) }
    }

    fn store(&mut self, Prepared { terms, entry, lengths, record }: Prepared) {
        self.terms.postings.add_document(&terms);
        self.entries.push(entry);
        self.lengths.push(lengths);
        self.unpacked.push(record);
        if self.unpacked.iter().map(Vec::len).sum::<usize>() > BLOCK_BYTES {
            self.pack_records();
        }
    }

    fn pack_records(&mut self) {
        let first = self.entries.len() - self.unpacked.len();
        let start = self.records.len();
        // Each record follows its length, so that the others can be skipped without decoding them.
        let framed = self.unpacked.drain(..).flat_map(|record| [to_bytes(&record.len()), record]).collect_vec();
        self.records.extend(self.compressor.compress(&framed.concat()).expect(IN_MEMORY));
        self.blocks.push(Block { first_document: first as u32, bytes: Span::new(start..self.records.len()) });
    }

    pub fn finish(mut self) -> Segment {
        let methods = self.entries.len();
        for ty in &mut self.type_entries {
            ty.fields.start += methods as u32;
            ty.fields.end += methods as u32;
        }
        for prepared in std::mem::take(&mut self.fields).into_iter().chain(std::mem::take(&mut self.types)) {
            self.store(prepared);
        }
        self.pack_records();
        let files = self.entries.iter().map(|entry| self.type_entries[entry.owner as usize].file).collect_vec();
        let ids = self.entries[..methods].iter().zip(0..).map(|(entry, document)| Link { id: entry.id, document });

        let first_type = (self.entries.len() - self.type_entries.len()) as u32;
        let heads = self.files.iter().map(|file| (first_type + file.types.start, file.words)).collect_vec();
        let (terms, postings) =
            self.terms.postings.finish(&Shape { lengths: &self.lengths, files: &files, heads: &heads });

        let mut out = Vec::new();
        let sections = vec![
            append(&mut out, &self.entries),
            append(&mut out, &self.lengths),
            append(&mut out, &self.type_entries),
            append(&mut out, &self.files),
            append(&mut out, &bundles(&self.type_entries, &self.files)),
            append(&mut out, self.texts.as_bytes()),
            append(&mut out, &ids.sorted_unstable().collect_vec()),
            append(&mut out, &self.vectors),
            append(&mut out, &nearest::sign_columns(&self.vectors, self.catalogue.dimensions)),
            append(&mut out, &self.records),
            append(&mut out, &self.blocks),
            append(&mut out, &terms),
            append(&mut out, &postings),
        ];
        let catalogue = Catalogue { version: VERSION, methods, sections, ..self.catalogue };
        Segment::open(catalogue, crate::packed::aligned(out)).expect("it was just made")
    }
}

fn bundles(types: &[TypeEntry], files: &[FileEntry]) -> Vec<Bundle> {
    let mut bundles: Vec<Bundle> = Vec::new();
    for file in files {
        match bundles.last_mut() {
            Some(last) if last.methods.range().len() + last.fields.range().len() < BUNDLE_MEMBERS => {
                *last = Bundle::of(types, last.types.through(file.types));
            }
            _ => bundles.push(Bundle::of(types, file.types)),
        }
    }
    bundles
}

fn append<T: Pod>(out: &mut Vec<u64>, items: &[T]) -> std::ops::Range<usize> {
    let range = 8 * out.len()..8 * out.len() + size_of_val(items);
    out.resize(range.end.div_ceil(8), 0);
    bytemuck::cast_slice_mut(out)[range.clone()].copy_from_slice(bytemuck::cast_slice::<T, u8>(items));
    range
}

impl Prepared {
    fn words(&self) -> u32 {
        self.lengths.into_iter().map(u32::from).sum()
    }
}

impl Terms {
    fn push(&mut self, field: Field, text: &str) {
        self.gathered.push(Occurrence::new(self.postings.term(text), field));
    }

    fn stem(&mut self, word: &str) -> &(u32, Text) {
        self.stems.entry(word.into()).or_insert_with(|| {
            let stem = words::stem(word);
            (self.postings.term(&stem), stem)
        })
    }

    /// Returns how many words they had.
    fn words<'t>(&mut self, field: Field, identifiers: impl Iterator<Item = &'t str>) -> u16 {
        let mut count = 0usize;
        for identifier in identifiers {
            let (stems, whole) = match self.identifiers.get(identifier) {
                Some(known) => known,
                None => {
                    let stems: Box<[u32]> = words::parts(identifier).map(|word| self.stem(word).0).collect();
                    let whole = (stems.len() > 1).then(|| self.postings.term(&words::whole(identifier)));
                    &*self.identifiers.entry(identifier.into()).or_insert((stems, whole))
                }
            };
            self.gathered.extend(stems.iter().map(|&stem| Occurrence::new(stem, field)));
            if let Some(whole) = *whole
                && field == Field::Body
            {
                self.gathered.push(Occurrence::new(whole, Field::WholeWord));
            }
            count += stems.len();
        }
        count.min(u16::MAX.into()) as u16
    }

    /// Returns how many words of the Javadoc were read.
    fn doc(&mut self, record: &Record, [summary_field, field]: [Field; 2]) -> u16 {
        let Some(doc) = &record.doc else { return 0 };
        let (summary, rest) = words::split_summary(doc);
        self.words(summary_field, words::prose(summary));
        self.runs(doc);
        self.words(field, words::prose(summary).chain(words::prose(rest)).take(DOC_WORDS))
    }

    fn runs(&mut self, text: &str) {
        for run in words::plain_runs(text) {
            let mut run = Text::new(run);
            run.make_ascii_lowercase();
            self.push(Field::Run, &run);
        }
    }

    /// What filters find a type and its methods by.
    fn inherited(&mut self, ty: &TypeDocument) {
        for annotation in &ty.own.annotations {
            self.push(Field::Annotation, simple_name(annotation));
        }
        for ancestor in &ty.ancestors {
            self.push(Field::Ancestor, simple_name(ancestor));
        }
    }

    fn name(&mut self, name: &str, [field, pair, whole]: [Field; 3]) -> u8 {
        let count = self.words(field, [name].into_iter());
        let stems = words::parts(name).map(|word| self.stem(word).1.clone()).collect_vec();
        for (one, next) in stems.iter().tuple_windows() {
            self.push(pair, &compact_str::format_compact!("{one}_{next}"));
        }
        self.push(whole, &words::whole(name));
        count.min(u8::MAX.into()) as u8
    }
}

/// The return type with its modifiers, and all from the parameters up to the body.
fn header(record: &Record) -> (&str, &str) {
    let is_declaration = |&(at, name): &(usize, &str)| record.source[at + name.len()..].trim_start().starts_with('(');
    let Some((at, name)) = record.source.match_indices(record.name.as_str()).find(is_declaration) else {
        return ("", "");
    };
    let before = record.source[..at].trim_end();
    let after = &record.source[at + name.len()..];
    (before.rsplit(['\n', ')']).next().unwrap_or_default(), after.split(['{', ';']).next().unwrap_or_default())
}

fn traits(document: &Document) -> Traits {
    let record = &document.record;
    let is = |modifier: &str| document.modifiers.iter().any(|it| it == modifier);
    let has = |annotation: &str| document.annotations.iter().any(|it| simple_name(it) == annotation);
    let lacks_body = record.kind == "method" && record.source.ends_with(';');
    let returned = if record.is_method() { header(record).0.trim_end() } else { "" };
    let facts = [
        (Traits::PUBLIC, is("public") || is("default") || lacks_body),
        (Traits::PRIVATE, is("private")),
        (Traits::STATIC, is("static")),
        (Traits::OVERRIDE, has("Override")),
        (Traits::DEPRECATED, has("Deprecated")),
        (Traits::BODILESS, lacks_body || is("abstract") || record.kind == "interface"),
        (Traits::CONSTRUCTOR, record.kind == "constructor"),
        (Traits::INITIALIZER, record.kind == "initializer"),
        (Traits::FIELD, record.kind == "field"),
        (Traits::TYPE, record.kind != "field" && !record.is_method()),
        (Traits::BOOLEAN, returned.ends_with("boolean")),
        (Traits::VOID, returned.ends_with("void")),
    ];
    facts.into_iter().filter_map(|(it, holds)| holds.then_some(it)).collect()
}
