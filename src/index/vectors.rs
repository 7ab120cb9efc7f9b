//! The vectors, activations and tags of one shard's methods. They depend only on a method's `body_hash`,
//! so whatever an earlier snapshot computed is reused, wherever the method has moved.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::journal::Journal;
use crate::embed::{FeatureReader, Input};
use crate::error::Result;
use crate::facts::{Key, Text};
use crate::java::Method;
use crate::neurons::Activation;
use crate::neurons::tags::Fit;
use crate::store::tables::{ActivationRow, EmbeddingRow, MethodRow, TagRow};
use crate::store::{Loaded, Shard, Store, Table, Writer, part_of};

/// What is computed for each method.
#[derive(Clone, Copy)]
pub struct Computation<'m> {
    pub models: &'m Loaded,
    pub tags: &'m BTreeMap<String, Fit>,
    pub journal: &'m Journal,
}

pub struct Vectors<'m> {
    what: Computation<'m>,
    by_body: FxHashMap<i64, Outputs>,
}

/// One entry for each embedding, and one for each network. `None` is yet to be computed.
struct Outputs {
    vectors: Vec<Option<Vec<f32>>>,
    activations: Vec<Option<Vec<Activation>>>,
    is_new: bool,
}

impl Outputs {
    fn blank(models: &Loaded) -> Self {
        Self {
            vectors: vec![None; models.embeddings.len()],
            activations: vec![None; models.networks.len()],
            is_new: false,
        }
    }
}

impl<'m> Vectors<'m> {
    pub fn new(what: Computation<'m>) -> Self {
        Self { what, by_body: FxHashMap::default() }
    }

    /// Takes up a stored shard's tables, but for the stale ones. `methods` are that shard's.
    pub fn load(&mut self, store: &Store, shard: &Shard, methods: &[MethodRow], stale: &[Text]) -> Result<()> {
        let models = self.what.models;
        let mut by_id: FxHashMap<_, _> =
            methods.iter().map(|method| (method.method_id, (method.body_hash, Outputs::blank(models)))).collect();
        for (at, embedding) in models.embeddings.iter().enumerate() {
            let table = part_of::<EmbeddingRow>(&embedding.name);
            for row in store.read::<EmbeddingRow>(shard.tables.get(&table).filter(|_| !stale.contains(&table)))? {
                by_id.entry(row.method_id).and_modify(|(_, outputs)| outputs.vectors[at] = Some(row.vector));
            }
        }
        for (at, network) in models.networks.iter().enumerate() {
            let table = part_of::<ActivationRow>(&network.name);
            if stale.contains(&table) {
                continue;
            }
            by_id.values_mut().for_each(|(_, outputs)| outputs.activations[at] = Some(Vec::new()));
            let rows = store.read_columns::<ActivationRow>(shard.tables.get(&table), ActivationRow::VALUES)?;
            for rows in rows.chunk_by(|a, b| a.method_id == b.method_id) {
                let fired = |row: &ActivationRow| Activation {
                    neuron: network.model.neuron_at(row.layer, row.neuron),
                    value: row.value,
                };
                by_id
                    .entry(rows[0].method_id)
                    .and_modify(|(_, it)| it.activations[at] = Some(rows.iter().map(fired).collect()));
            }
        }
        by_id.into_values().for_each(|(body, outputs)| _ = self.by_body.entry(body).or_insert(outputs));
        Ok(())
    }

    pub fn has(&self, body_hash: i64) -> bool {
        self.by_body.get(&body_hash).is_some_and(|outputs| outputs.vectors.iter().all(Option::is_some))
    }

    /// Returns whether the method needed a vector that no earlier snapshot had.
    pub fn embed(&mut self, method: &Method, reader: &mut FeatureReader) -> Result<bool> {
        let Computation { models, journal, .. } = self.what;
        let outputs = self.by_body.entry(method.body_hash).or_insert_with(|| Outputs::blank(models));
        for (vector, embedding) in outputs.vectors.iter_mut().zip(&models.embeddings).filter(|(it, _)| it.is_none()) {
            let input = Input::read(&embedding.model.settings, method, reader);
            let subject =
                || format!("the embedding `{}` failed on {}.{}", embedding.name, method.type_name, method.name);
            *vector = Some(journal.embed(embedding, method.body_hash, &input).map_err(|error| error.about(subject()))?);
            outputs.is_new = true;
        }
        Ok(outputs.is_new)
    }

    /// Runs each network over all that it has not yet seen, as one batch.
    pub fn activate(&mut self) -> Result<()> {
        let models = self.what.models;
        for (at, network) in models.networks.iter().enumerate() {
            let input = models.embeddings.iter().position(|it| it.name == network.input).expect("checked when loaded");
            let pending: Vec<_> = self.by_body.values_mut().filter(|it| it.activations[at].is_none()).collect();
            let batch: Vec<&[f32]> =
                pending.iter().map(|it| it.vectors[input].as_deref().expect("embedded first")).collect();
            let fired = network.model.activate(&batch.concat());
            let fired = fired.map_err(|error| error.about(format!("the network `{}` failed", network.name)))?;
            pending.into_iter().zip(fired).for_each(|(outputs, fired)| outputs.activations[at] = Some(fired));
        }
        Ok(())
    }

    fn fired(&self, body_hash: i64, network: usize) -> &[Activation] {
        self.by_body[&body_hash].activations[network].as_deref().expect("activated first")
    }

    /// The neurons that fire for a body, each with the bin that it falls in.
    pub fn bins(&self, body_hash: i64) -> impl Iterator<Item = (Key, i32)> {
        self.what.models.networks.iter().enumerate().flat_map(move |(at, network)| {
            let bin = move |it: &Activation| (Key::neuron(at, it.neuron), network.model.bin(it.neuron, it.value));
            self.fired(body_hash, at).iter().map(bin)
        })
    }

    /// Writes those of the shard's tables that pass the test.
    pub fn write(
        &self,
        writer: &Writer,
        shard: &mut Shard,
        methods: &[MethodRow],
        is_wanted: impl Fn(&Text) -> bool,
    ) -> Result<()> {
        for (at, embedding) in self.what.models.embeddings.iter().enumerate() {
            let table = part_of::<EmbeddingRow>(&embedding.name);
            let row = |method: &MethodRow| EmbeddingRow {
                embedding: embedding.name.clone(),
                method_id: method.method_id,
                vector: self.by_body[&method.body_hash].vectors[at].clone().expect("embedded first"),
            };
            if is_wanted(&table) {
                shard.set(table, writer.write(&methods.iter().map(row).collect::<Vec<_>>())?);
            }
        }
        for (at, network) in self.what.models.networks.iter().enumerate() {
            let table = part_of::<ActivationRow>(&network.name);
            if is_wanted(&table) {
                shard.set(table, writer.write(&self.activation_rows(at, methods))?);
            }
        }
        if is_wanted(&TagRow::INFO.name.into()) {
            shard.set_table::<TagRow>(writer.write(&self.tag_rows(methods))?);
        }
        Ok(())
    }

    fn activation_rows(&self, at: usize, methods: &[MethodRow]) -> Vec<ActivationRow> {
        let network = &self.what.models.networks[at];
        let mut rows = Vec::with_capacity(methods.iter().map(|it| self.fired(it.body_hash, at).len()).sum());
        for &MethodRow { method_id, body_hash, .. } in methods {
            rows.extend(self.fired(body_hash, at).iter().map(|it| {
                let (layer, neuron) = network.model.place(it.neuron);
                ActivationRow { network: network.name.clone(), method_id, layer, neuron, value: it.value }
            }));
        }
        rows
    }

    fn tag_rows(&self, methods: &[MethodRow]) -> Vec<TagRow> {
        let mut rows = Vec::new();
        for (tag, fit) in self.what.tags {
            let mut networks = self.what.models.networks.iter().enumerate();
            let Some((at, network)) = networks.find(|(_, it)| it.name == fit.network) else { continue };
            for &MethodRow { method_id, body_hash, .. } in methods {
                let fired = self.fired(body_hash, at);
                let value = |layer, neuron| {
                    let found = fired.binary_search_by_key(&network.model.neuron_at(layer, neuron), |it| it.neuron);
                    found.map_or(0.0, |at| fired[at].value)
                };
                rows.extend(fit.score(value).map(|score| TagRow { tag: tag.into(), method_id, score }));
            }
        }
        rows
    }

    /// Frees what was computed for shards that are already written.
    pub fn forget_new(&mut self) {
        self.by_body.retain(|_, outputs| !outputs.is_new);
    }
}
