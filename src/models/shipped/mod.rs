//! The embedding and the sparse network that are built into dendra, so that a first run trains nothing.
//!
//! The three files beside this one are a model pack. docs/models.md has the command that makes it.

use serde_json::json;

use super::pack::Card;
use crate::error::Result;
use crate::pipeline::{BlendSettings, EmbeddingSettings, NetworkSettings, Pipeline, SparseSettings, Training};
use crate::store::{Models, StoredModel, Writer};

const CARD: &str = include_str!("card.json");
const BLEND: &[u8] = include_bytes!("blend.safetensors");
const SPARSE: &[u8] = include_bytes!("sparse.safetensors");

/// Adds them wherever the pipeline lacks a model and leaves its settings, and those of training, at their defaults.
pub fn add_missing(writer: &Writer, pipeline: &Pipeline, models: &mut Models) -> Result<()> {
    if pipeline.training != Training::default() {
        return Ok(());
    }
    let Card { models: shipped, .. } = serde_json::from_str(CARD).expect("it was written by `train`");
    let blend = &shipped.embeddings["blend"];
    let take = |model: &StoredModel, bytes, settings| {
        let object = writer.put(bytes, "safetensors", 0)?;
        Result::Ok(StoredModel { object, settings, trained_on_methods: 0, ..model.clone() })
    };
    for (name, settings) in &pipeline.embeddings {
        if !models.embeddings.contains_key(name) && *settings == EmbeddingSettings::Blend(BlendSettings::default()) {
            models.embeddings.insert(name.clone(), take(blend, BLEND, json!(settings))?);
        }
    }
    for (name, settings) in &pipeline.networks {
        let NetworkSettings::Sparse(sparse) = settings else { continue };
        let is_default = *sparse == SparseSettings { embedding: sparse.embedding.clone(), ..SparseSettings::default() };
        let reads_shipped = models.embeddings.get(&sparse.embedding).is_some_and(|input| input.object == blend.object);
        if is_default && reads_shipped && !models.networks.contains_key(name) {
            models.networks.insert(name.clone(), take(&shipped.networks["sparse"], SPARSE, json!(settings))?);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_card_names_the_files_beside_it() {
        let card: Card = serde_json::from_str(CARD).unwrap();
        let hashes = [BLEND, SPARSE].map(|bytes| format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes)));
        assert!(card.models.all().map(|model| model.object.content_hash()).eq(&hashes));
    }
}
