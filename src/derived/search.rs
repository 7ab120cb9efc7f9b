//! The search index of a snapshot, and the documents that it makes of each shard.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::Files;
use super::merge_policy::{Group, Limits};
use super::segments::{self, InUse};
use crate::error::Result;
use crate::facts::{MethodId, Text, fingerprint};
use crate::progress::Progress;
use crate::resolve::simple_name;
use crate::search::{Builder, Index, MethodDocument, Record, Segment, TypeDocument};
use crate::store::{Shard, part_of};
use crate::tables::read::Snapshot;
use crate::tables::{ActivationRow, AnnotationRow, CallRow, FileRow, MethodRow, TagRow, TypeRow, UseRow};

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
    const LIMITS: Limits = Limits { segment_methods: 100_000, thread_methods: 5000 };

    fn key(snapshot: &Snapshot, shard: &Shard) -> u64 {
        fingerprint(&(
            &shard.tables,
            snapshot.search_embedding(),
            snapshot.main_network(),
            snapshot.behaviour_network(),
        ))
    }

    fn build(snapshot: &Snapshot, shards: &[(Group, &Shard)], progress: &dyn Progress) -> Result<Self> {
        let mut builder = Builder::default();
        for (group, shard) in shards {
            builder.add_group(group.key, documents(snapshot, shard)?);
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

/// All that search knows of a shard.
pub fn documents(snapshot: &Snapshot, shard: &Shard) -> Result<Vec<TypeDocument>> {
    let store = &snapshot.store;
    let mut methods = Methods::new(store.read_columns(shard.table::<MethodRow>(), METHOD_COLUMNS)?);
    let columns = ["method_id", "kind", "callee", "receiver_type", "target_type", "target_id"];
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
        methods.add_neurons(&store.read_columns(file, &["method_id", "neuron"])?, Some(network));
    }
    for row in store.read::<TagRow>(shard.table::<TagRow>())? {
        methods.get(row.method_id).tags.push(row.tag);
    }
    let files = store.read_columns(shard.table::<FileRow>(), &["path", "module", "is_test", "is_generated"])?;
    let types = store.read_columns(shard.table::<TypeRow>(), &["path", "name", "supertypes", "ancestors", "doc"])?;
    let annotations =
        store.read_columns(shard.table::<AnnotationRow>(), &["path", "kind", "type_name", "annotation"])?;
    Ok(by_type(methods.documents, &files, &types, &annotations))
}

struct Methods {
    documents: Vec<MethodDocument>,
    positions: FxHashMap<MethodId, usize>,
}

impl Methods {
    fn new(rows: Vec<MethodRow>) -> Self {
        let positions = rows.iter().map(|row| row.method_id).zip(0..).collect();
        Self { documents: rows.into_iter().map(document).collect(), positions }
    }

    fn get(&mut self, id: MethodId) -> &mut MethodDocument {
        &mut self.documents[self.positions[&id]]
    }

    /// In each of the forms that the filter `calls:` takes.
    fn add_calls(&mut self, calls: &[CallRow]) {
        let mut seen = FxHashSet::default();
        for call in calls.iter().filter(|call| !call.is_implicit()) {
            let Some(caller) = call.method_id else { continue };
            if !seen.insert((caller, &call.callee, &call.receiver_type, &call.target_type, call.target_id)) {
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
            if let Some(target) = call.target_id
                && !method.targets.contains(&target)
            {
                method.targets.push(target);
            }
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
            for ActivationRow { layer, neuron, .. } in rows {
                let id = ids.entry((layer, neuron)).or_insert_with(|| match behaviour_network {
                    Some(network) => format_compact!("{network}:{neuron}"),
                    None => format_compact!("{layer}:{neuron}"),
                });
                method.neurons.push(id.clone());
            }
        }
    }
}

fn by_type(
    mut methods: Vec<MethodDocument>,
    files: &[FileRow],
    types: &[TypeRow],
    annotations: &[AnnotationRow],
) -> Vec<TypeDocument> {
    let on_types = annotations.iter().filter(|row| row.kind == "type");
    let mut annotations =
        on_types.map(|row| ((row.path.clone(), row.type_name.clone()), row.annotation.clone())).into_group_map();
    let types: FxHashMap<_, _> = types.iter().map(|row| ((&row.path, &row.name), row)).collect();
    methods.sort_by(|a, b| (&a.record.path, &a.record.type_name).cmp(&(&b.record.path, &b.record.type_name)));
    let mut documents = Vec::new();
    for ((path, name), methods) in
        &methods.into_iter().chunk_by(|it| (it.record.path.clone(), it.record.type_name.clone()))
    {
        let FileRow { ref module, is_test, is_generated, .. } = files[files.partition_point(|file| file.path < path)];
        let TypeRow { doc, mut supertypes, ancestors, .. } =
            types.get(&(&path, &name)).map(|&row| row.clone()).unwrap_or_default();
        supertypes.retain(|supertype| supertype != "java.lang.Object");
        let annotations = annotations.remove(&(path, Some(name.clone()))).unwrap_or_default();
        documents.push(TypeDocument {
            name,
            doc,
            supertypes,
            ancestors,
            annotations,
            module: module.clone(),
            is_test,
            is_generated,
            methods: methods.collect(),
        });
    }
    documents
}

fn document(row: MethodRow) -> MethodDocument {
    let record = Record {
        method_id: row.method_id,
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
        doc: row.doc,
    };
    MethodDocument { record, modifiers: row.modifiers, annotations: row.annotations, ..MethodDocument::default() }
}
