//! How far the indexed code has moved from what the models were trained on.

use rayon::prelude::*;
use serde::Serialize;

use super::Snapshot;
use crate::embed::matrix::Matrix;
use crate::embed::{FeatureReader, Input};
use crate::error::Result;
use crate::store::tables::MethodRow;
use crate::store::{Shard, StoredModel};

/// Drift is measured on about this many methods, from at most this many shards.
const METHODS: usize = 2000;
const SHARDS: usize = 48;
/// A model has drifted once its misfit is this many times what it was, and this much more.
const DRIFT_RATIO: f32 = 1.5;
const DRIFT_MARGIN: f32 = 0.05;

#[derive(Debug, Serialize)]
pub struct Drift {
    pub model: String,
    /// `unknown_terms` for an embedding, and `reconstruction_error` for an autoencoder. Both are shares.
    pub measure: &'static str,
    pub now: f32,
    pub in_training: f32,
    /// On projects that training held out.
    pub held_out: Option<f32>,
    pub has_drifted: bool,
}

impl Snapshot {
    /// For each model that has such a measure.
    pub fn drift(&self) -> Result<Vec<Drift>> {
        let (models, all) = (&self.manifest.models, self.shards());
        let shards: Vec<&Shard> = all.iter().copied().step_by(all.len().div_ceil(SHARDS).max(1)).collect();
        let methods: u64 = shards.iter().filter_map(|shard| shard.table::<MethodRow>()).map(|it| it.rows).sum();
        let stride = (methods as usize / METHODS).max(1);
        let drift = |name: &String, model: &StoredModel, measure, now: Option<f32>| {
            let (now, in_training, held_out) = (now?, model.misfit?, model.held_out_misfit);
            let expected = held_out.unwrap_or(in_training);
            let has_drifted = now > (expected * DRIFT_RATIO).max(expected + DRIFT_MARGIN);
            Some(Drift { model: name.clone(), measure, now, in_training, held_out, has_drifted })
        };

        let mut drifts = Vec::new();
        for (name, stored) in models.embeddings.iter().filter(|(_, model)| model.misfit.is_some()) {
            let embedder = self.store.embedding(name, stored)?.model;
            let read = |shard: &&Shard| {
                let rows = self.store.read_columns::<MethodRow>(shard.table::<MethodRow>(), &["source"])?;
                let (mut extractor, mut reader) = (super::extractor(), FeatureReader::default());
                let read = |row: &MethodRow| {
                    extractor.extract_member(&row.source, |it| Input::read(&embedder.settings, it, &mut reader))
                };
                Ok(rows.iter().step_by(stride).filter_map(read).collect())
            };
            let inputs: Vec<Vec<Input>> = shards.par_iter().map(read).collect::<Result<_>>()?;
            drifts.extend(drift(name, stored, "unknown_terms", embedder.unknown_share(inputs.iter().flatten())));
        }
        for (name, stored) in models.networks.iter().filter(|(_, model)| model.misfit.is_some()) {
            let network = self.store.network(name, stored)?;
            let rows: Vec<_> =
                shards.par_iter().map(|shard| self.vectors(shard, stored.input())).collect::<Result<_>>()?;
            let vectors =
                Matrix::from_rows(network.inputs(), rows.iter().flatten().step_by(stride).map(|row| &row.vector[..]));
            drifts.extend(drift(name, stored, "reconstruction_error", network.reconstruction_error(&vectors)));
        }
        Ok(drifts)
    }
}
