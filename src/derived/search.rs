//! The search index of a snapshot, and the documents that it makes of each shard.

use std::collections::BTreeMap;

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::merge_policy::{Group, Limits};
use super::segments::{self, InUse};
use crate::error::Result;
use crate::facts::{MethodId, Text, file_name, fingerprint, last_segment};
use crate::progress::Progress;
use crate::resolve::simple_name;
use crate::search::{Behaviour, Builder, Document, FileDocument, Index, Record, Segment, TypeDocument};
use crate::store::{Shard, part_of};
use crate::tables::read::Snapshot;
use crate::tables::{ActivationRow, AnnotationRow, CallRow, FieldRow, FileRow, MethodRow, TagRow, TypeRow, UseRow};

const METHOD_COLUMNS: &[&str] = &[
    "method_id",
    "repo",
    "path",
    "type_name",
    "name",
    "signature",
    "kind",
    "modifiers",
    "annotations",
    "start_line",
    "end_line",
    "complexity",
    "source",
    "doc",
];

const TYPE_COLUMNS: &[&str] = &[
    "repo",
    "path",
    "name",
    "kind",
    "modifiers",
    "start_line",
    "end_line",
    "name_line",
    "supertypes",
    "ancestors",
    "doc",
];
const FIELD_COLUMNS: &[&str] = &[
    "repo",
    "path",
    "type_name",
    "name",
    "type",
    "constant",
    "modifiers",
    "start_line",
    "end_line",
    "name_line",
    "doc",
];
/// A longer constant is data.
const MAX_CONSTANT_BYTES: usize = 1000;
/// No behaviour fires with less than this value.
const WEAKEST_BEHAVIOUR: f32 = 0.55;

/// What the next snapshot's index can start from.
#[derive(Default)]
pub struct Segments(Vec<InUse<Segment>>);

pub fn index(snapshot: &Snapshot, previous: Option<&Segments>, progress: &dyn Progress) -> Result<(Index, Segments)> {
    let segments = segments::catch_up(snapshot, previous.map_or(&[], |previous| &previous.0), progress)?;
    let mut index = Index::default();
    for InUse { segment, alive, .. } in &segments {
        index.push(segment.clone(), alive);
    }
    Ok((index, Segments(segments)))
}

impl segments::Segment for Segment {
    const PURPOSE: &str = "search";
    /// One thread makes each, and its size bounds the memory that this takes.
    const LIMITS: Limits = Limits { segment_methods: 140_000, thread_methods: 5000 };

    /// Fields and types count as methods do.
    fn size(shard: &Shard) -> Option<usize> {
        let tables = [shard.table::<MethodRow>(), shard.table::<FieldRow>(), shard.table::<TypeRow>()];
        let rows = tables.into_iter().flatten().map(|table| table.rows as usize).sum();
        (rows > 0).then_some(rows)
    }

    fn key(snapshot: &Snapshot, shard: &Shard) -> u64 {
        let behaviours =
            snapshot.behaviour_network().map(|name| (name, snapshot.manifest.models.networks[name].fingerprint()));
        fingerprint(&(shard.fingerprint(), snapshot.search_embedding(), snapshot.main_network(), behaviours))
    }

    fn build(snapshot: &Snapshot, shards: &[(Group, &Shard)], progress: &dyn Progress) -> Result<Self> {
        let mut builder = Builder::new(behaviours(snapshot)?);
        for (group, shard) in shards {
            builder.add_group(group.key, &documents(snapshot, shard)?);
            progress.advance(group.methods);
        }
        Ok(builder.finish())
    }

    fn groups(&self) -> Vec<Group> {
        Self::groups(self).map(|(key, methods)| Group { key, methods }).collect()
    }

    fn write(&self, files: &Files, name: &str) {
        files.write(name, &self.catalogue, &self.bytes);
    }

    fn read(files: &Files, name: &str) -> Option<Self> {
        let (catalogue, bytes) = files.read(name)?;
        Self::open(catalogue, bytes)
    }
}

/// Those that have names.
pub fn behaviours(snapshot: &Snapshot) -> Result<Vec<Behaviour>> {
    let Some(network_name) = snapshot.behaviour_network() else { return Ok(Vec::new()) };
    let network = snapshot.network(network_name)?;
    let mut named = Vec::new();
    for (neuron, topics) in network.behaviours().iter().flat_map(|all| all.topics.iter().enumerate()) {
        if let Some(name) = network.name(neuron) {
            named.push(Behaviour::new(format_compact!("{network_name}:{neuron}"), name, topics));
        }
    }
    Ok(named)
}

/// All that search knows of a shard.
pub fn documents(snapshot: &Snapshot, shard: &Shard) -> Result<Vec<FileDocument>> {
    let store = &snapshot.store;
    let mut methods = Methods::new(store.read_columns(shard.table::<MethodRow>(), METHOD_COLUMNS)?);
    let columns = ["method_id", "kind", "callee", "receiver_type", "target_type"];
    methods.add_calls(&store.read_columns(shard.table::<CallRow>(), &columns)?);
    methods
        .add_uses(&store.read_columns(shard.table::<UseRow>(), &["method_id", "name", "target_type", "target_field"])?);
    if let Some(embedding) = snapshot.search_embedding() {
        for row in snapshot.vectors(shard, embedding)? {
            methods.get(row.method_id).vector = row.vector;
        }
    }
    if let Some(network) = snapshot.main_network() {
        let file = shard.tables.get(&part_of::<ActivationRow>(network));
        methods.add_neurons(&store.read_columns(file, &["method_id", "layer", "neuron"])?, None);
    }
    if let Some(network) = snapshot.behaviour_network() {
        let file = shard.tables.get(&part_of::<ActivationRow>(network));
        methods.add_neurons(&store.read_columns(file, &["method_id", "neuron", "value"])?, Some(network));
    }
    for row in store.read::<TagRow>(shard.table::<TagRow>())? {
        methods.get(row.method_id).tags.push(row.tag);
    }
    let mut types = Types::new(store.read_columns(shard.table::<TypeRow>(), TYPE_COLUMNS)?);
    let columns = ["path", "kind", "name", "type_name", "annotation"];
    let mut annotations = FxHashMap::<_, Vec<_>>::default();
    for row in store.read_columns::<AnnotationRow>(shard.table::<AnnotationRow>(), &columns)? {
        let field = match row.kind.as_str() {
            "type" => None,
            "field" => row.name,
            _ => continue,
        };
        annotations.entry((row.path, row.type_name.unwrap_or_default(), field)).or_default().push(row.annotation);
    }
    for ((path, name), ty) in &mut types.0 {
        ty.own.annotations = annotations.remove(&(path.clone(), name.clone(), None)).unwrap_or_default();
    }
    let key = |record: &Record| (record.path.clone(), record.type_name.clone(), Some(record.name.clone()));
    let mut initializers = FxHashMap::default();
    for method in methods.documents {
        if method.record.kind == "initializer" {
            initializers.insert(key(&method.record), method.record.id);
        }
        let ty = types.around(&method.record);
        ty.own.record.complexity += method.record.complexity;
        ty.methods.push(method);
    }
    for row in store.read_columns(shard.table::<FieldRow>(), FIELD_COLUMNS)? {
        let mut field = field_document(row);
        let key = key(&field.record);
        field.record.id = initializers.remove(&key).unwrap_or(field.record.id);
        field.annotations = annotations.remove(&key).unwrap_or_default();
        types.around(&field.record).fields.push(field);
    }
    let columns = ["path", "lines", "module", "is_test", "is_generated"];
    Ok(types.by_file(&store.read_columns(shard.table::<FileRow>(), &columns)?))
}

struct Methods {
    documents: Vec<Document>,
    positions: FxHashMap<MethodId, usize>,
}

impl Methods {
    fn new(rows: Vec<MethodRow>) -> Self {
        let positions = rows.iter().map(|row| row.method_id).zip(0..).collect();
        Self { documents: rows.into_iter().map(method_document).collect(), positions }
    }

    fn get(&mut self, id: MethodId) -> &mut Document {
        &mut self.documents[self.positions[&id]]
    }

    /// In each of the forms that the filter `calls:` takes.
    fn add_calls(&mut self, calls: &[CallRow]) {
        let mut seen = FxHashSet::default();
        for call in calls.iter().filter(|call| !call.is_implicit()) {
            let Some(caller) = call.method_id else { continue };
            if !seen.insert((caller, &call.callee, &call.receiver_type, &call.target_type)) {
                continue;
            }
            let method = self.get(caller);
            let member = if call.is_to_constructor() { "new" } else { &call.callee };
            let owners = [&call.target_type, &call.receiver_type].into_iter().flatten().map(|name| simple_name(name));
            let created = (call.kind == "new").then_some(call.callee.as_str());
            for owner in owners.chain(created).sorted_unstable().dedup() {
                method.calls.push(format_compact!("{owner}.{member}"));
                method.calls.push(format_compact!("{owner}.*"));
            }
            method.calls.push(call.callee.clone());
        }
    }

    fn add_uses(&mut self, uses: &[UseRow]) {
        let mut seen = FxHashSet::default();
        for used in uses.iter().filter(|used| seen.insert((used.method_id, &used.name, &used.target_type))) {
            let Some(id) = used.method_id else { continue };
            let method = self.get(id);
            method.uses.push(used.name.clone());
            if let (Some(owner), Some(field)) = (&used.target_type, &used.target_field) {
                method.uses.push(format_compact!("{}.{field}", simple_name(owner)));
            }
        }
    }

    /// By their labels, which for a behaviour network start with its name.
    fn add_neurons(&mut self, activations: &[ActivationRow], behaviour_network: Option<&str>) {
        let mut ids = FxHashMap::<_, Text>::default();
        for rows in activations.chunk_by(|a, b| a.method_id == b.method_id) {
            let method = self.get(rows[0].method_id);
            method.neurons.reserve(rows.len());
            for ActivationRow { layer, neuron, value, .. } in rows {
                let id = ids.entry((layer, neuron)).or_insert_with(|| match behaviour_network {
                    Some(network) => format_compact!("{network}:{neuron}"),
                    None => format_compact!("{layer}:{neuron}"),
                });
                let firmness = (value - WEAKEST_BEHAVIOUR) / (1.0 - WEAKEST_BEHAVIOUR);
                method.neurons.push((id.clone(), if behaviour_network.is_some() { firmness } else { 0.0 }));
            }
        }
    }
}

/// By path and name.
struct Types(BTreeMap<(Text, Text), TypeDocument>);

impl Types {
    fn new(rows: Vec<TypeRow>) -> Self {
        Self(rows.into_iter().map(|row| ((row.path.clone(), row.name.clone()), type_document(row))).collect())
    }

    /// After a syntax error, a member's type may have no row.
    fn around(&mut self, member: &Record) -> &mut TypeDocument {
        let Record { repo, path, type_name, start_line, end_line, .. } = member;
        self.0.entry((path.clone(), type_name.clone())).or_insert_with(|| {
            type_document(TypeRow {
                repo: repo.clone(),
                path: path.clone(),
                name: type_name.clone(),
                kind: "class".into(),
                start_line: *start_line,
                name_line: *start_line,
                end_line: *end_line,
                ..TypeRow::default()
            })
        })
    }

    fn by_file(self, files: &[FileRow]) -> Vec<FileDocument> {
        let mut documents = Vec::new();
        for (path, types) in &self.0.into_values().chunk_by(|ty| ty.own.record.path.clone()) {
            let mut types = types.collect_vec();
            let stem = file_name(&path).trim_end_matches(".java");
            types.sort_by_key(|ty| last_segment(&ty.own.record.type_name) != stem);
            let FileRow { ref module, is_test, is_generated, lines, .. } =
                files[files.partition_point(|file| file.path < path)];
            documents.push(FileDocument { module: module.clone(), is_test, is_generated, lines, types });
        }
        documents
    }
}

fn type_document(mut row: TypeRow) -> TypeDocument {
    row.supertypes.retain(|supertype| supertype != "java.lang.Object");
    let name = Text::new(simple_name(&row.name));
    let source = row.modifiers.iter().chain([&row.kind, &name]).join(" ");
    let record = Record {
        id: fingerprint(&(&row.repo, &row.path, &row.name)) as MethodId,
        source: source.into(),
        repo: row.repo,
        path: row.path,
        type_name: row.name,
        name,
        kind: row.kind,
        start_line: row.start_line,
        end_line: row.end_line,
        source_line: row.name_line,
        doc: row.doc,
        ..Record::default()
    };
    TypeDocument {
        own: Document { record, modifiers: row.modifiers, ..Document::default() },
        supertypes: row.supertypes,
        ancestors: row.ancestors,
        ..TypeDocument::default()
    }
}

fn field_document(row: FieldRow) -> Document {
    let modifiers = row.modifiers.iter().map(Text::as_str);
    let mut source = modifiers.chain(row.r#type.as_deref().map(simple_name)).chain([row.name.as_str()]).join(" ");
    if let Some(value) = &row.constant {
        let value = &value[..value.floor_char_boundary(MAX_CONSTANT_BYTES)];
        let is_text = row.r#type.as_deref() == Some("java.lang.String");
        source += &if is_text { format!(" = {value:?}") } else { format!(" = {}", value.escape_debug()) };
    }
    let record = Record {
        id: fingerprint(&(&row.repo, &row.path, &row.type_name, &row.name)) as MethodId,
        repo: row.repo,
        path: row.path,
        type_name: row.type_name,
        signature: row.name.clone(),
        name: row.name,
        kind: "field".into(),
        start_line: row.start_line,
        end_line: row.end_line,
        complexity: 0,
        source: source.into(),
        source_line: row.name_line,
        doc: row.doc,
    };
    Document { record, modifiers: row.modifiers, ..Document::default() }
}

fn method_document(row: MethodRow) -> Document {
    let record = Record {
        id: row.method_id,
        repo: row.repo,
        path: row.path,
        type_name: row.type_name,
        name: row.name,
        signature: row.signature,
        kind: row.kind,
        start_line: row.start_line,
        end_line: row.end_line,
        complexity: row.complexity,
        source: row.source,
        source_line: row.start_line,
        doc: row.doc,
    };
    Document { record, modifiers: row.modifiers, annotations: row.annotations, ..Document::default() }
}
