//! Embedding and activation. Both depend only on a method's `body_hash`, so whatever an earlier snapshot computed is
//! reused, wherever the method has moved.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::extract::{ExtractedShard, Unembedded};
use super::operators::{Flow, each};
use super::rows::{AnyRows, ShardRows, TableRows};
use super::run::Run;
use crate::error::Result;
use crate::facts::{MethodId, Text};
use crate::neurons::Activation;
use crate::progress::Progress;
use crate::store::{Shard, Table, part_of, table_of};
use crate::tables::kinds::{Modelled, Outputs};
use crate::tables::{ActivationRow, EmbeddingRow, MethodRow, StructureRow};

/// A table that the models fill.
#[derive(Clone)]
pub struct ModelTable {
    pub name: &'static str,
    pub rows: fn(&str, &Modelled) -> Rc<dyn AnyRows>,
}

pub struct EmbeddedShard {
    rows: ShardRows,
    /// Whether the shard has other methods or bodies than before.
    has_other_methods: bool,
    /// `None` if the tables of the models stay as they are.
    outputs: Option<ByBody>,
}

#[derive(Default)]
struct ByBody(FxHashMap<i64, Outputs>);

pub fn embed<'s>(shards: Flow<'s, ExtractedShard>, run: &Arc<Run>) -> Flow<'s, EmbeddedShard> {
    each(shards, "Embed", run, |run, shard| Ok(vec![embed_shard(run, shard)?]))
}

fn embed_shard(run: &Run, shard: ExtractedShard) -> Result<EmbeddedShard> {
    let ExtractedShard { mut rows, size, stored_methods, unembedded, moved_from } = shard;
    let methods = rows.table::<MethodRow>().current.of::<MethodRow>();
    let has_other_methods = !methods.iter().map(|it| (it.method_id, it.body_hash)).eq(stored_methods.iter().copied());
    if !has_other_methods && !run.refresh.models_all {
        run.progress.advance(size);
        return Ok(EmbeddedShard { rows, has_other_methods, outputs: None });
    }

    let mut outputs = ByBody::default();
    let is_current = |part: &str| !run.refresh.is_outdated(part);
    outputs.load(run, &rows.handle.shard, &stored_methods, &is_current)?;
    for shard in &moved_from {
        outputs.load(run, shard, &methods_of(run, shard)?, &is_current)?;
    }
    if let Some(shard) = run.receipts.find(&run.writer, run.repo(rows.handle.source), &rows.handle) {
        // What cannot be read is computed again.
        let _ = methods_of(run, &shard).and_then(|methods| outputs.load(run, &shard, &methods, &|_| true));
    }

    let mut embedded = FxHashSet::default();
    let mut reported = 0;
    let count = unembedded.len();
    for (done, (body_hash, method)) in unembedded.into_iter().enumerate() {
        if outputs.embed(run, body_hash, method)? {
            embedded.insert(body_hash);
        }
        let reached = size * done / count;
        if reached > reported {
            run.progress.advance(reached - reported);
            reported = reached;
        }
    }
    run.progress.advance(size - reported);
    rows.handle.work.embedded_methods = methods.iter().filter(|method| embedded.contains(&method.body_hash)).count();
    Ok(EmbeddedShard { rows, has_other_methods, outputs: Some(outputs) })
}

fn methods_of(run: &Run, shard: &Shard) -> Result<Vec<(MethodId, i64)>> {
    let rows = run.writer.read_columns::<MethodRow>(shard.table::<MethodRow>(), &["method_id", "body_hash"])?;
    Ok(rows.iter().map(|row| (row.method_id, row.body_hash)).collect())
}

/// Runs the networks, and adds the rows of every table that the models fill.
pub fn activate<'s>(shards: Flow<'s, EmbeddedShard>, tables: &[ModelTable], run: &Arc<Run>) -> Flow<'s, Rc<ShardRows>> {
    let tables = tables.to_vec();
    each(shards, "Activate", run, move |run, shard| {
        let EmbeddedShard { mut rows, has_other_methods, outputs } = shard;
        if let Some(mut outputs) = outputs {
            let methods = rows.table::<MethodRow>();
            outputs.activate(run, methods.current.of())?;
            let mut parts = Vec::new();
            for (table, part) in tables.iter().cartesian_product(run.manifest.computed.keys()) {
                let is_changed = has_other_methods || run.refresh.is_outdated(part);
                if table_of(part) == table.name && (is_changed || run.refresh.is_recounted(table.name)) {
                    parts.push(TableRows { is_changed, ..outputs.rows(run, table, part, methods) });
                }
            }
            rows.tables.append(&mut parts);
        }
        Ok(vec![Rc::new(rows)])
    })
}

impl ByBody {
    fn entry(&mut self, run: &Run, body_hash: i64) -> &mut Outputs {
        self.0.entry(body_hash).or_insert_with(|| Outputs::blank(&run.models))
    }

    /// Takes up the wanted parts of a stored shard. `methods` are that shard's, each with its `body_hash`.
    fn load(
        &mut self,
        run: &Run,
        shard: &Shard,
        methods: &[(MethodId, i64)],
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let bodies: FxHashMap<MethodId, i64> = methods.iter().copied().collect();
        for (position, embedding) in run.models.embeddings.iter().enumerate() {
            let part = part_of::<EmbeddingRow>(&embedding.name);
            if !is_wanted(&part) {
                continue;
            }
            for row in run.writer.read_columns::<EmbeddingRow>(shard.tables.get(&part), &["method_id", "vector"])? {
                self.entry(run, bodies[&row.method_id]).vectors[position] = Some(row.vector);
            }
        }
        if is_wanted(StructureRow::INFO.name) {
            for row in run.writer.read::<StructureRow>(shard.table::<StructureRow>())? {
                self.entry(run, bodies[&row.method_id]).structure = Some(row.structure);
            }
        }
        for (position, network) in run.models.networks.iter().enumerate() {
            let part = part_of::<ActivationRow>(&network.name);
            if !is_wanted(&part) {
                continue;
            }
            let rows = run.writer.read_columns::<ActivationRow>(shard.tables.get(&part), ActivationRow::VALUES)?;
            let activation = |row: &ActivationRow| Activation {
                neuron: network.model.neuron_at(row.layer, row.neuron),
                value: row.value,
            };
            // A method for which nothing fires has no rows.
            for &(_, body_hash) in methods {
                self.entry(run, body_hash).activations[position].get_or_insert_default();
            }
            for rows in rows.chunk_by(|a, b| a.method_id == b.method_id) {
                let fired = rows.iter().map(activation).collect();
                self.entry(run, bodies[&rows[0].method_id]).activations[position] = Some(fired);
            }
        }
        Ok(())
    }

    /// Returns whether the method needed a vector that no earlier run had.
    fn embed(&mut self, run: &Run, body_hash: i64, method: Unembedded) -> Result<bool> {
        let Outputs { vectors, structure, .. } = self.entry(run, body_hash);
        if structure.is_none() {
            *structure = method.structure;
        }
        let mut is_new = false;
        for (vector, embedding, input) in itertools::izip!(vectors, &run.models.embeddings, &method.inputs) {
            let (None, Some(input)) = (&vector, input) else { continue };
            let computed = run.journal.embed(embedding, body_hash, input).map_err(|error| {
                error
                    .about(format!("the embedding `{}` failed on {}.{}", embedding.name, method.type_name, method.name))
            })?;
            *vector = Some(computed);
            is_new = true;
        }
        Ok(is_new)
    }

    /// Runs each network over those of the methods that it has not yet seen, as one batch.
    fn activate(&mut self, run: &Run, methods: &[MethodRow]) -> Result<()> {
        let bodies = methods.iter().map(|method| method.body_hash).unique().collect_vec();
        for (position, network) in run.models.networks.iter().enumerate() {
            let pending = bodies.iter().filter(|body| self.0[body].activations[position].is_none()).collect_vec();
            let inputs = pending.iter().map(|body| &self.0[body]).collect_vec();
            let fired = ActivationRow::activate(&run.models, network, &inputs);
            let fired = fired.map_err(|error| error.about(format!("the network `{}` failed", network.name)))?;
            for (&body_hash, fired) in pending.into_iter().zip(fired) {
                self.entry(run, body_hash).activations[position] = Some(fired);
            }
        }
        Ok(())
    }

    /// One part's rows follow those of `methods`. Its changes are worked out only if an aggregate wants them.
    fn rows(&self, run: &Run, table: &ModelTable, part: &Text, methods: &TableRows) -> TableRows {
        let rows_of = |methods: &[MethodRow]| {
            let methods = methods.iter().map(|method| (method.method_id, &self.0[&method.body_hash])).collect();
            (table.rows)(part, &Modelled { models: &run.models, methods })
        };
        let current = rows_of(methods.current.of());
        let (removed, added) = if !run.refresh.is_followed(table.name) {
            (rows_of(&[]), rows_of(&[]))
        } else if methods.is_all_new() {
            (rows_of(&[]), current.clone())
        } else {
            (rows_of(methods.removed.of()), rows_of(methods.added.of()))
        };
        TableRows { part: part.clone(), current, removed, added, is_changed: true }
    }
}
