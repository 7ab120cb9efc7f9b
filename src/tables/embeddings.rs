//! The `embeddings` table, with a part for each embedding.

use super::kinds::{FromModels, Modelled, Parts};
use crate::error::Result;
use crate::facts::{MethodId, Text};
use crate::store::{Manifest, model_of, part_of};
use crate::table;

table! {
    /// One row for each method and each embedding of the pipeline.
    pub struct EmbeddingRow in "embeddings" {
        /// The embedding's name in the pipeline.
        embedding: Text,
        /// The method.
        method_id: MethodId as Plain,
        /// Compare with `list_cosine_similarity`.
        vector: Vec<f32> as Planes,
    }
}

impl FromModels for EmbeddingRow {
    fn parts(manifest: &Manifest) -> Result<Parts> {
        let mut parts = Parts::new();
        for (name, embedding) in &manifest.models.embeddings {
            parts.insert(part_of::<Self>(name), embedding.fingerprint_on_this_machine()?);
        }
        Ok(parts)
    }

    fn rows(part: &str, shard: &Modelled) -> Vec<Self> {
        let name = model_of(part);
        let position = shard.models.embedding_position(name);
        let mut rows = Vec::with_capacity(shard.methods.len());
        for &(method_id, outputs) in &shard.methods {
            rows.push(Self { embedding: name.into(), method_id, vector: outputs.vector(position).to_vec() });
        }
        rows
    }
}
