//! The search index of a snapshot. Each shard is one group of a segment, and segments are kept on disk, so
//! catching up reads only the shards that no segment has.

use std::sync::Arc;

use compact_str::format_compact;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Snapshot;
use crate::error::Result;
use crate::facts::{MethodId, Text, fingerprint};
use crate::progress::Progress;
use crate::resolve::simple_name;
use crate::search::{Builder, Catalogue, Index, MethodDocument, Record, Segment, TypeDocument};
use crate::store::tables::{ActivationRow, CallRow, FileRow, MethodRow, TagRow, TypeRow};
use crate::store::{Shard, part_of};

/// About the most methods in one segment, which bounds the memory that making it takes.
const SEGMENT_METHODS: usize = 100_000;
/// A segment is made anew with the changed shards unless it has this many times their methods.
const FOLD_RATIO: usize = 3;

/// Segments, each with its file's name.
pub(super) type Segments = Vec<(String, Arc<Segment>)>;

impl Snapshot {
    /// An ONNX encoder if there is one, since it knows English.
    pub(super) fn search_embedding(&self) -> Option<&str> {
        let all = &self.manifest.models.embeddings;
        let encoder = all.iter().find(|(_, model)| model.kind() == "onnx").map(|(name, _)| name.as_str());
        encoder.or(self.embedding_name(None).ok()).or(all.keys().next().map(String::as_str))
    }

    pub(super) fn search_index(&self, previous: &Segments, progress: &dyn Progress) -> Result<(Index, Segments)> {
        let folder = format!("search-{}", self.head.name().unwrap_or("default"));
        let key = |shard: &Shard| fingerprint(&(&shard.tables, self.search_embedding(), self.main_network()));
        let shards = self.shards().into_iter().filter(|it| it.table::<MethodRow>().is_some());
        let mut missing: FxHashMap<u64, &Shard> = shards.map(|shard| (key(shard), shard)).collect();
        let size = |shard: &Shard| shard.table::<MethodRow>().map_or(0, |it| it.rows as usize);

        let open = |name: String| {
            let known = previous.iter().find(|it| it.0 == name).map(|it| it.1.clone());
            let stored = || self.store.map_derived::<Catalogue>(&name).and_then(|(it, bytes)| Segment::open(it, bytes));
            Some((name.clone(), known.or_else(|| stored().map(Arc::new))?))
        };
        let names = self.store.list_derived(&folder).into_iter().chain(previous.iter().map(|it| it.0.clone()));
        let mut known: Segments = names.unique().collect_vec().into_par_iter().filter_map(open).collect();
        known.sort_by_key(|(_, segment)| std::cmp::Reverse(segment.bytes.len()));
        let mut kept = Vec::new();
        for (name, segment) in known {
            let [live, all] = [true, false].map(|only_live| {
                segment
                    .groups()
                    .filter(|(key, _)| !only_live || missing.contains_key(key))
                    .map(|it| it.1)
                    .sum::<usize>()
            });
            if 2 * live > all {
                let groups = segment.groups().filter_map(|(key, _)| missing.remove_entry(&key)).collect_vec();
                kept.push((name, segment, groups, live));
            }
        }
        let mut fresh: usize = missing.values().map(|shard| size(shard)).sum();
        while let Some((.., groups, live)) = kept.pop_if(|it| it.3 <= FOLD_RATIO * fresh && it.3 < SEGMENT_METHODS / 2)
        {
            missing.extend(groups);
            fresh += live;
        }

        let (mut index, mut segments) = (Index::default(), Segments::new());
        let todo = self.shards().into_iter().filter_map(|shard| missing.remove_entry(&key(shard))).collect_vec();
        let threads = if fresh > 5000 { rayon::current_num_threads().min(fresh / 5000) } else { 1 };
        let (pieces, mut done) = (fresh.div_ceil(SEGMENT_METHODS).next_multiple_of(threads), 0);
        let piece = |(_, shard): &(u64, &Shard)| (done * pieces / fresh, done += size(shard)).0;
        let batches = todo.into_iter().chunk_by(piece).into_iter().map(|(_, it)| it.collect_vec()).collect_vec();
        if fresh > 0 {
            progress.begin("indexing for search", fresh);
        }
        let make = |groups: Vec<(u64, &'_ Shard)>| {
            let mut builder = Builder::default();
            for (key, shard) in &groups {
                builder.add_group(*key, self.documents(shard)?);
                progress.advance(size(shard));
            }
            let (segment, keys) = (builder.finish(), groups.iter().map(|it| it.0).collect_vec());
            let name = format!("{folder}/{:016x}", fingerprint(&keys));
            self.store.write_derived_with(&name, &segment.catalogue, &segment.bytes);
            // The allocator would keep the memory that making it took.
            Ok((open(name.clone()).unwrap_or((name, segment.into())), keys))
        };
        let made: Vec<_> = batches.into_par_iter().with_max_len(1).map(make).collect::<Result<_>>()?;
        let kept = kept
            .into_iter()
            .map(|(name, segment, groups, _)| ((name, segment), groups.iter().map(|it| it.0).collect()));
        for ((name, segment), keys) in kept.chain(made) {
            index.push(segment.clone(), &keys);
            segments.push((name, segment));
        }
        let unused =
            self.store.list_derived(&folder).into_iter().filter(|name| segments.iter().all(|it| it.0 != *name));
        unused.for_each(|name| self.store.remove_derived(&name));
        Ok((index, segments))
    }

    /// All that search knows of a shard.
    pub(crate) fn documents(&self, shard: &Shard) -> Result<Vec<TypeDocument>> {
        let store = &self.store;
        let columns = [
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
        let mut methods =
            store.read_columns(shard.table::<MethodRow>(), &columns)?.into_iter().map(document).collect_vec();
        let positions: FxHashMap<MethodId, usize> = methods.iter().map(|it| it.record.method_id).zip(0..).collect();

        let columns = ["method_id", "kind", "callee", "receiver_type", "target_type", "target_id"];
        let calls = store.read_columns::<CallRow>(shard.table::<CallRow>(), &columns)?;
        let mut seen = FxHashSet::default();
        for call in calls
            .iter()
            .filter(|it| seen.insert((it.method_id, &it.callee, &it.receiver_type, &it.target_type, it.target_id)))
        {
            let method = &mut methods[positions[&call.method_id]];
            let member = if call.is_to_constructor() { "new" } else { &call.callee };
            let owners = [&call.target_type, &call.receiver_type].into_iter().flatten().map(|it| simple_name(it));
            let owners = owners.chain((call.kind == "new").then_some(call.callee.as_str())).sorted_unstable().dedup();
            method
                .calls
                .extend(owners.flat_map(|owner| [format_compact!("{owner}.{member}"), format_compact!("{owner}.*")]));
            method.calls.push(call.callee.clone());
            method.targets.extend(call.target_id.filter(|id| !method.targets.contains(id)));
        }
        for row in self.search_embedding().map(|name| self.vectors(shard, name)).transpose()?.into_iter().flatten() {
            methods[positions[&row.method_id]].vector = row.vector;
        }
        let activations = self.main_network().and_then(|name| shard.tables.get(&part_of::<ActivationRow>(name)));
        let mut ids = FxHashMap::<_, Text>::default();
        for rows in store
            .read_columns::<ActivationRow>(activations, &ActivationRow::VALUES[..3])?
            .chunk_by(|a, b| a.method_id == b.method_id)
        {
            let id = |it: &ActivationRow| {
                ids.entry((it.layer, it.neuron))
                    .or_insert_with(|| format_compact!("{}:{}", it.layer, it.neuron))
                    .clone()
            };
            methods[positions[&rows[0].method_id]].neurons.extend(rows.iter().map(id));
        }
        for row in store.read_columns::<TagRow>(shard.table::<TagRow>(), TagRow::COLUMNS)? {
            methods[positions[&row.method_id]].tags.push(row.tag);
        }

        let files = store.read_columns::<FileRow>(shard.table::<FileRow>(), &["path", "is_test", "is_generated"])?;
        let types = store.read_columns::<TypeRow>(shard.table::<TypeRow>(), &["path", "name", "supertypes", "doc"])?;
        let types: FxHashMap<_, _> = types.iter().map(|row| ((&row.path, &row.name), row)).collect();
        methods.sort_by(|a, b| (&a.record.path, &a.record.type_name).cmp(&(&b.record.path, &b.record.type_name)));
        let by_type = methods.into_iter().chunk_by(|it| (it.record.path.clone(), it.record.type_name.clone()));
        let describe = |((path, name), methods): ((Text, Text), _)| {
            let FileRow { is_test, is_generated, .. } = files[files.partition_point(|file| file.path < path)];
            let TypeRow { doc, mut supertypes, .. } =
                types.get(&(&path, &name)).map(|&it| it.clone()).unwrap_or_default();
            supertypes.retain(|it| it != "java.lang.Object");
            TypeDocument { name, doc, supertypes, is_test, is_generated, methods: Iterator::collect(methods) }
        };
        Ok(by_type.into_iter().map(describe).collect())
    }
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
