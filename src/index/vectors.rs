//! The vectors and activations of one shard's methods. They depend only on a method's `body_hash`, so
//! whatever an earlier snapshot computed is reused, wherever the method has moved.

use rustc_hash::FxHashMap;

use super::models::Loaded;
use crate::embed::FeatureReader;
use crate::error::Result;
use crate::facts::{Key, Text};
use crate::java::Method;
use crate::neurons::{Activation, LAYER};
use crate::store::tables::{ActivationRow, EmbeddingRow, MethodRow};
use crate::store::{Shard, Store};

pub struct Vectors<'m> {
    models: &'m Loaded,
    by_body: FxHashMap<i64, Outputs>,
    /// The bodies that are embedded, and not yet activated.
    pending: Vec<i64>,
}

/// One entry for each embedding, and one for each network.
struct Outputs {
    vectors: Vec<Vec<f32>>,
    activations: Vec<Vec<Activation>>,
    is_new: bool,
}

impl<'m> Vectors<'m> {
    pub fn new(models: &'m Loaded) -> Self {
        Self { models, by_body: FxHashMap::default(), pending: Vec::new() }
    }

    /// Takes up what a stored shard has. `methods` are that shard's.
    pub fn load(&mut self, store: &Store, shard: &Shard, methods: &[MethodRow]) -> Result<()> {
        let Loaded { embeddings, networks, .. } = self.models;
        let blank = || Outputs {
            vectors: vec![Vec::new(); embeddings.len()],
            activations: vec![Vec::new(); networks.len()],
            is_new: false,
        };
        let mut by_id: FxHashMap<_, _> =
            methods.iter().map(|method| (method.method_id, (method.body_hash, blank()))).collect();
        for row in store.read::<EmbeddingRow>(shard.table::<EmbeddingRow>())? {
            if let (Some((_, outputs)), Some(at)) =
                (by_id.get_mut(&row.method_id), embeddings.iter().position(|it| it.0 == row.embedding))
            {
                outputs.vectors[at] = row.vector;
            }
        }
        for row in store.read::<ActivationRow>(shard.table::<ActivationRow>())? {
            if let (Some((_, outputs)), Some(at)) =
                (by_id.get_mut(&row.method_id), networks.iter().position(|it| it.0 == row.network))
            {
                outputs.activations[at].push(Activation { neuron: row.neuron as usize, value: row.value });
            }
        }
        by_id.into_values().for_each(|(body, outputs)| _ = self.by_body.entry(body).or_insert(outputs));
        Ok(())
    }

    pub fn has(&self, body_hash: i64) -> bool {
        self.by_body.contains_key(&body_hash)
    }

    /// Returns whether the method needed a vector that no earlier snapshot had.
    pub fn embed(&mut self, method: &Method, reader: &mut FeatureReader) -> bool {
        let embeddings = &self.models.embeddings;
        let outputs = self.by_body.entry(method.body_hash).or_insert_with(|| {
            let features = (!embeddings.is_empty()).then(|| reader.read(method.syntax));
            self.pending.push(method.body_hash);
            let vectors =
                embeddings.iter().zip(features.iter().cycle()).map(|((_, blend), features)| blend.embed(features));
            Outputs { vectors: vectors.collect(), activations: Vec::new(), is_new: !embeddings.is_empty() }
        });
        outputs.is_new
    }

    /// Runs the networks over everything embedded since the last call, as one batch.
    pub fn activate(&mut self) {
        for (_, input, network) in &self.models.networks {
            let batch: Vec<&[f32]> = self.pending.iter().map(|body| &self.by_body[body].vectors[*input][..]).collect();
            for (body, fired) in self.pending.iter().zip(network.activate(&batch.concat())) {
                self.by_body.entry(*body).and_modify(|outputs| outputs.activations.push(fired));
            }
        }
        self.pending.clear();
    }

    /// The neurons that fire for a body, each with the bin that it falls in.
    pub fn bins(&self, body_hash: i64) -> impl Iterator<Item = (Key, i32)> {
        self.models.networks.iter().zip(&self.by_body[&body_hash].activations).enumerate().flat_map(
            |(at, ((.., network), fired))| {
                fired.iter().map(move |it| (Key::neuron(at, LAYER, it.neuron), network.bin(it.neuron, it.value)))
            },
        )
    }

    pub fn embedding_rows(&self, methods: &[MethodRow]) -> Vec<EmbeddingRow> {
        let row = |at: usize, name: &Text, method: &MethodRow| EmbeddingRow {
            embedding: name.clone(),
            method_id: method.method_id,
            vector: self.by_body[&method.body_hash].vectors[at].clone(),
        };
        self.models
            .embeddings
            .iter()
            .enumerate()
            .flat_map(|(at, (name, _))| methods.iter().map(move |method| row(at, name, method)))
            .collect()
    }

    pub fn activation_rows(&self, methods: &[MethodRow]) -> Vec<ActivationRow> {
        let mut rows = Vec::new();
        for (at, (name, ..)) in self.models.networks.iter().enumerate() {
            for &MethodRow { method_id, body_hash, .. } in methods {
                let row = |it: &Activation| ActivationRow {
                    network: name.clone(),
                    method_id,
                    layer: LAYER,
                    neuron: it.neuron as i32,
                    value: it.value,
                };
                rows.extend(self.by_body[&body_hash].activations[at].iter().map(row));
            }
        }
        rows
    }

    /// Frees what was computed for shards that are already written.
    pub fn forget_new(&mut self) {
        self.by_body.retain(|_, outputs| !outputs.is_new);
    }
}
