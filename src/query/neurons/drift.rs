//! How far the indexed code has moved from what the models were trained on.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::derived::digests;
use crate::embed::matrix::Matrix;
use crate::embed::{FeatureReader, Input};
use crate::error::Result;
use crate::java::Extractor;
use crate::store::{Shard, StoredModel};
use crate::tables::MethodRow;
use crate::tables::read::Snapshot;

/// Drift is measured on about this many methods, from at most this many shards.
const METHODS: usize = 2000;
const SHARDS: usize = 48;
/// A model has drifted once its misfit is this many times what it was, and this much more.
const DRIFT_RATIO: f32 = 1.5;
const DRIFT_MARGIN: f32 = 0.05;

#[derive(Debug, Serialize, Deserialize)]
pub struct Drift {
    pub model: String,
    /// `unknown_terms` for an embedding, and `reconstruction_error` for an autoencoder. Both are shares.
    pub measure: String,
    pub now: f32,
    pub in_training: f32,
    /// On projects that training held out.
    pub held_out: Option<f32>,
    pub has_drifted: bool,
}

/// For each model that has such a measure.
pub fn of_models(snapshot: &Snapshot) -> Result<Vec<Drift>> {
    let all = snapshot.shards();
    let shards: Vec<&Shard> = all.iter().copied().step_by(all.len().div_ceil(SHARDS).max(1)).collect();
    let inputs = (&shards, serde_json::json!(snapshot.manifest.models).to_string());
    digests::of_inputs(snapshot, "drift", &inputs, || measure_on(snapshot, &shards))
}

fn measure_on(snapshot: &Snapshot, shards: &[&Shard]) -> Result<Vec<Drift>> {
    let models = &snapshot.manifest.models;
    let methods: u64 = shards.iter().filter_map(|shard| shard.table::<MethodRow>()).map(|it| it.rows).sum();
    let stride = (methods as usize / METHODS).max(1);
    let drift = |name: &String, model: &StoredModel, measure: &str, now: Option<f32>| {
        let now = now?;
        let in_training = model.misfit?;
        let held_out = model.held_out_misfit;
        let expected = held_out.unwrap_or(in_training);
        let has_drifted = now > (expected * DRIFT_RATIO).max(expected + DRIFT_MARGIN);
        Some(Drift { model: name.clone(), measure: String::from(measure), now, in_training, held_out, has_drifted })
    };

    let mut drifts = Vec::new();
    for (name, stored) in models.embeddings.iter().filter(|(_, model)| model.misfit.is_some()) {
        let embedder = snapshot.store.embedding(name, stored)?.model;
        let read = |shard: &&Shard| {
            let rows = snapshot.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), &["source"])?;
            let mut extractor = Extractor::for_text();
            let mut reader = FeatureReader::default();
            let read = |row: &MethodRow| {
                extractor.extract_member(&row.source, |it| Input::read(&embedder.settings, it, &mut reader))
            };
            Ok(rows.iter().step_by(stride).filter_map(read).collect())
        };
        let inputs: Vec<Vec<Input>> = shards.par_iter().map(read).collect::<Result<_>>()?;
        drifts.extend(drift(name, stored, "unknown_terms", embedder.unknown_share(inputs.iter().flatten())));
    }
    for (name, stored) in models.networks.iter().filter(|(_, model)| model.misfit.is_some()) {
        let network = snapshot.store.network(name, stored)?;
        let rows: Vec<_> =
            shards.par_iter().map(|shard| snapshot.vectors(shard, stored.input())).collect::<Result<_>>()?;
        let vectors =
            Matrix::from_rows(network.inputs(), rows.iter().flatten().step_by(stride).map(|row| &row.vector[..]));
        drifts.extend(drift(name, stored, "reconstruction_error", network.reconstruction_error(&vectors)));
    }
    Ok(drifts)
}
