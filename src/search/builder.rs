//! Makes a segment.

use bytemuck::Pod;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use tantivy::directory::{Directory, RamDirectory};
use tantivy::schema::{IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{SingleSegmentIndexWriter, TantivyDocument};

use super::segment::*;
use super::words;
use crate::embed::nearest;
use crate::facts::{MethodId, Text, last_segment, qualifier, to_bytes};
use crate::resolve::simple_name;

/// Records are compressed together until they are this large.
const BLOCK_BYTES: usize = 6 << 10;
/// Only so many words are read from the start of a Javadoc.
const DOC_WORDS: usize = 200;
/// The size of tantivy's table of terms follows from this.
const MEMORY_BUDGET: usize = 15 << 20;

#[derive(Default)]
pub struct TypeDocument {
    pub name: Text,
    pub doc: Option<Text>,
    pub supertypes: Vec<Text>,
    pub ancestors: Vec<Text>,
    pub annotations: Vec<Text>,
    pub module: Text,
    pub is_test: bool,
    pub is_generated: bool,
    /// Not empty.
    pub methods: Vec<MethodDocument>,
}

#[derive(Default)]
pub struct MethodDocument {
    pub record: Record,
    pub modifiers: Vec<Text>,
    pub annotations: Vec<Text>,
    /// `name`, `Type.name` and `Type.*` for each call, where a constructor's name is `new`.
    pub calls: Vec<Text>,
    /// In each of the forms that the filter `uses:` takes.
    pub uses: Vec<Text>,
    pub targets: Vec<MethodId>,
    pub neurons: Vec<Text>,
    pub tags: Vec<Text>,
    /// Empty for all methods, or for none.
    pub vector: Vec<f32>,
}

pub struct Builder {
    catalogue: Catalogue,
    directory: RamDirectory,
    postings: SingleSegmentIndexWriter,
    terms: Terms,
    /// Types come after all the methods, so their terms and lengths wait here.
    types: Vec<(String, [u16; 2])>,
    entries: Vec<Entry>,
    lengths: Vec<[u16; 2]>,
    callers: Vec<Link>,
    vectors: Vec<i8>,
    unpacked: Vec<Vec<u8>>,
    records: Vec<u8>,
    compressor: zstd::bulk::Compressor<'static>,
}

/// One document's terms, between spaces.
#[derive(Default)]
struct Terms {
    text: String,
    /// Each identifier's stems and, if there are several, its whole.
    known: FxHashMap<Text, (Box<[Text]>, Option<Text>)>,
}

const IN_MEMORY: &str = "it only writes to memory";

impl Default for Builder {
    fn default() -> Self {
        let indexing = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
        let options =
            TextOptions::default().set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqs));
        let mut schema = Schema::builder();
        let directory = RamDirectory::create();
        schema.add_text_field("terms", options);
        let settings = tantivy::IndexSettings { docstore_compress_dedicated_thread: false, ..Default::default() };
        let index = tantivy::Index::builder().schema(schema.build()).settings(settings);
        let postings = index.single_segment_index_writer(directory.clone(), MEMORY_BUDGET).expect(IN_MEMORY);
        let (terms, types, entries, lengths, callers, vectors, unpacked, records) = Default::default();
        let catalogue = Catalogue::default();
        let compressor = zstd::bulk::Compressor::new(1).expect(IN_MEMORY);
        Self {
            catalogue,
            directory,
            postings,
            terms,
            types,
            entries,
            lengths,
            callers,
            vectors,
            unpacked,
            records,
            compressor,
        }
    }
}

impl Builder {
    /// A group is the unit that can later be declared dead.
    pub fn add_group(&mut self, key: u64, types: Vec<TypeDocument>) {
        let first_method = self.entries.len();
        let first_type = self.types.len();
        for ty in types {
            self.add_type(ty);
        }
        self.catalogue.groups.insert(key, [first_method..self.entries.len(), first_type..self.types.len()]);
    }

    fn add_type(&mut self, ty: TypeDocument) {
        let Record { repo, path, .. } = &ty.methods[0].record;
        let files = &mut self.catalogue.files;
        if files.last().is_none_or(|file| (&file.repo, &file.path) != (repo, path)) {
            files.push(FileEntry {
                repo: repo.clone(),
                path: path.clone(),
                module: ty.module.clone(),
                is_test: ty.is_test,
                is_generated: ty.is_generated,
            });
        }
        // An anonymous class goes by the name of the class around it.
        let mut names = last_segment(&ty.name).split('$').map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
        let terms = &mut self.terms;
        let name = names.rfind(|name| !name.is_empty()).unwrap_or_default();
        let name_words = terms.name(name, [Field::TypeName, Field::TypePair, Field::WholeType]);
        let package = qualifier(&ty.name).rsplit('.').take(2);
        terms.words(Field::Setting, names.chain(package).chain(ty.supertypes.iter().map(|it| simple_name(it))));
        let members = terms.words(Field::Members, ty.methods.iter().map(|it| it.record.name.as_str()).unique());
        let (summary, rest) = words::split_summary(ty.doc.as_deref().unwrap_or_default());
        let doc =
            terms.words(Field::TypeDoc, [summary, summary, rest].into_iter().flat_map(words::prose).take(DOC_WORDS));
        self.types.push((std::mem::take(&mut terms.text), [members, doc]));

        let file = files.len() as u32 - 1;
        let first = self.entries.len() as u32;
        let methods = first..first + ty.methods.len() as u32;
        for method in ty.methods {
            for annotation in ty.annotations.iter().chain(&method.annotations) {
                push(&mut self.terms.text, Field::Annotation, &[simple_name(annotation)]);
            }
            for ancestor in &ty.ancestors {
                push(&mut self.terms.text, Field::Ancestor, &[simple_name(ancestor)]);
            }
            self.add_method(method);
        }
        self.catalogue.types.push(TypeEntry { name: ty.name, name_words, file, methods });
    }

    fn add_method(&mut self, method: MethodDocument) {
        let record = &method.record;
        let terms = &mut self.terms;
        let document = self.entries.len() as u64;
        let name_words = terms.name(&record.name, [Field::Name, Field::NamePair, Field::WholeName]);
        terms.words(Field::Verb, words::parts(&record.name).take(1));
        let (returned, parameters) = header(record);
        terms.words(Field::Header, words::identifiers(returned).chain(words::identifiers(parameters)));
        let body = terms.words(Field::Body, words::identifiers(&record.source));
        let (summary, rest) = words::split_summary(record.doc.as_deref().unwrap_or_default());
        terms.words(Field::Summary, words::prose(summary));
        let doc = terms.words(Field::Doc, words::prose(summary).chain(words::prose(rest)).take(DOC_WORDS));
        for (field, all) in [
            (Field::Call, &method.calls),
            (Field::Use, &method.uses),
            (Field::Neuron, &method.neurons),
            (Field::Tag, &method.tags),
        ] {
            for term in all {
                push(&mut terms.text, field, &[term]);
            }
        }
        let around = |at: usize| {
            let is_gap = |c: char| !c.is_alphanumeric();
            record.source[..at].rsplit(is_gap).take(1).chain(record.source[at + 1..].split(is_gap).take(1))
        };
        let beside_underscores = memchr::memchr_iter(b'_', record.source.as_bytes()).flat_map(around);
        for run in beside_underscores.chain(record.doc.as_deref()).flat_map(words::plain_runs) {
            let start = terms.text.len();
            push(&mut terms.text, Field::Run, &[run]);
            terms.text[start..].make_ascii_lowercase();
        }
        for pair in super::messages::pairs_in(&record.source) {
            push(&mut terms.text, Field::Quoted, &[&pair]);
        }
        add_document(&mut self.postings, &terms.text);
        terms.text.clear();

        self.catalogue.dimensions = method.vector.len();
        self.entries.push(Entry {
            id: record.method_id,
            owner: self.catalogue.types.len() as u32,
            complexity: record.complexity as u32,
            scale: nearest::quantise(&method.vector, &mut self.vectors),
            traits: traits(&method, returned).bits(),
            name_words,
            parameters: (record.signature.matches(',').count() + usize::from(!record.signature.ends_with("()")))
                .min(255) as u8,
        });
        self.lengths.push([body, doc]);
        self.callers.extend(method.targets.iter().map(|&id| Link { id, document }));
        self.unpacked.push(to_bytes(record));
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
        self.catalogue.blocks.push((first as u32, start..self.records.len()));
    }

    pub fn finish(mut self) -> Segment {
        self.pack_records();
        for (terms, lengths) in &self.types {
            add_document(&mut self.postings, terms);
            self.lengths.push(*lengths);
        }
        let ids = self.entries.iter().zip(0..).map(|(entry, document)| Link { id: entry.id, document });
        self.callers.sort_unstable();

        let mut out = Vec::new();
        let sections = vec![
            append(&mut out, &self.entries),
            append(&mut out, &self.lengths),
            append(&mut out, &ids.sorted_unstable().collect_vec()),
            append(&mut out, &self.callers),
            append(&mut out, &self.vectors),
            append(&mut out, &nearest::sign_columns(&self.vectors, self.catalogue.dimensions)),
            append(&mut out, &self.records),
        ];
        let files = self.postings.finalize().expect(IN_MEMORY).directory().list_managed_files().into_iter().sorted();
        let postings =
            files.filter_map(|name| Some((append(&mut out, &self.directory.atomic_read(&name).ok()?), name)));
        let postings = postings.map(|(range, name)| (name, range)).collect();
        let catalogue = Catalogue { version: VERSION, sections, postings, ..self.catalogue };
        Segment::open(catalogue, crate::packed::aligned(out)).expect("it was just made")
    }
}

fn append<T: Pod>(out: &mut Vec<u64>, items: &[T]) -> std::ops::Range<usize> {
    let range = 8 * out.len()..8 * out.len() + size_of_val(items);
    out.resize(range.end.div_ceil(8), 0);
    bytemuck::cast_slice_mut(out)[range.clone()].copy_from_slice(bytemuck::cast_slice::<T, u8>(items));
    range
}

fn add_document(postings: &mut SingleSegmentIndexWriter, terms: &str) {
    let mut document = TantivyDocument::with_capacity(terms.len() + 16);
    document.add_text(TERMS, terms);
    postings.add_document(document).expect(IN_MEMORY);
}

fn push(text: &mut String, field: Field, pieces: &[&str]) {
    text.push(field.letter());
    text.extend(pieces.iter().copied());
    text.push(' ');
}

impl Terms {
    /// Returns how many words they had.
    fn words<'t>(&mut self, field: Field, identifiers: impl Iterator<Item = &'t str>) -> u16 {
        let mut count = 0usize;
        for identifier in identifiers {
            let (stems, whole) = match self.known.get(identifier) {
                Some(known) => known,
                None => {
                    let stems: Box<[Text]> = words::parts(identifier).map(words::stem).collect();
                    let whole = (stems.len() > 1).then(|| words::whole(identifier));
                    &*self.known.entry(identifier.into()).or_insert((stems, whole))
                }
            };
            for stem in stems {
                push(&mut self.text, field, &[stem]);
            }
            if let Some(whole) = whole
                && field == Field::Body
            {
                push(&mut self.text, Field::WholeWord, &[whole]);
            }
            count += stems.len();
        }
        count.min(u16::MAX.into()) as u16
    }

    fn name(&mut self, name: &str, [field, pair, whole]: [Field; 3]) -> u8 {
        let count = self.words(field, [name].into_iter());
        for (one, next) in self.known[name].0.iter().tuple_windows() {
            push(&mut self.text, pair, &[one, "_", next]);
        }
        push(&mut self.text, whole, &[&words::whole(name)]);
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

fn traits(method: &MethodDocument, returned: &str) -> Traits {
    let record = &method.record;
    let has = |names: &[Text], name: &str| names.iter().any(|it| it == name);
    let is_bodiless = record.kind == "method" && record.source.ends_with(';');
    let facts = [
        (Traits::PUBLIC, has(&method.modifiers, "public") || has(&method.modifiers, "default") || is_bodiless),
        (Traits::PRIVATE, has(&method.modifiers, "private")),
        (Traits::STATIC, has(&method.modifiers, "static")),
        (Traits::OVERRIDE, has(&method.annotations, "Override")),
        (Traits::DEPRECATED, has(&method.annotations, "Deprecated")),
        (Traits::BODILESS, is_bodiless),
        (Traits::CONSTRUCTOR, record.kind == "constructor"),
        (Traits::INITIALIZER, record.kind == "initializer"),
        (Traits::BOOLEAN, returned.ends_with("boolean")),
        (Traits::VOID, returned.ends_with("void")),
    ];
    facts.into_iter().filter_map(|(it, holds)| holds.then_some(it)).collect()
}
