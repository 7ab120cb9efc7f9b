//! Which models a snapshot has. They are trained or adopted once, and then frozen: retraining
//! renumbers the neurons, so it never happens unasked.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use super::Caches;
use super::kept_models::KeptModels;
use super::snapshot::Context;
use super::sources::SourceUpdate;
use super::training::Split;
use crate::error::{Error, Result};
use crate::pipeline::Pipeline;
use crate::store::{Card, Loaded, Models, Store, StoredModel};

/// The keys that say what a model is, rather than how large it is or how long it trained.
const IDENTITY: [&str; 7] = ["kind", "embedding", "architecture", "objective", "sequence", "model", "output"];

impl Context<'_> {
    /// The models that the pipeline names, or as many of them as there is yet enough code to train.
    pub(super) fn settle_models(&self, current: &Models, updates: &[SourceUpdate], may_train: bool) -> Result<Models> {
        let (pipeline, once) = (&self.job.pipeline, &self.job.once);
        let mut models = Models::default();
        if let Some(other) = &once.models {
            models = self.adopt(other)?;
        } else if !once.retrain {
            let current = self.with_kept_models(current)?;
            models.embeddings = kept("embedding", &pipeline.embeddings, &current.embeddings)?;
            models.networks = kept("network", &pipeline.networks, &current.networks)?;
        }
        let lacks_some = models.all().count() < pipeline.embeddings.len() + pipeline.networks.len();
        if lacks_some && (may_train || once.retrain || once.models.is_some()) {
            let max_methods = pipeline.training.max_methods.0;
            let split = Split { training: updates.iter().collect(), held_out: Vec::new(), max_methods };
            crate::runtime::with_pool(self.resources.workers, || self.train_missing(&mut models, &split))?;
        }
        Ok(models)
    }

    /// Takes each model of the pipeline, whatever its sizes. Only a pretrained one may be absent.
    fn adopt(&self, dir: &Path) -> Result<Models> {
        let neither = || Error::new(format!("{} is neither a model pack nor a dendra index", dir.display()));
        let other = Store::new(dir, 0);
        let theirs = other.models()?.ok_or_else(neither)?;
        other.load_models(&theirs)?;
        let theirs = self.import(&other, theirs)?;
        let take = |name: &String, settings: serde_json::Value, from: &BTreeMap<String, StoredModel>| {
            let is_alike =
                |model: &&StoredModel| IDENTITY.iter().all(|key| model.settings.get(key) == settings.get(key));
            match from.get(name) {
                None if settings["kind"] == "onnx" => None,
                found => Some(match found.filter(is_alike) {
                    Some(model) => Ok((name.clone(), StoredModel { settings, ..model.clone() })),
                    None => {
                        let has = theirs.embeddings.iter().chain(&theirs.networks);
                        let has = has.map(|(name, model)| format!("{name} ({})", model.kind())).join(", ");
                        Err(Error::new(format!(
                            "{} has no model `{name}` like the pipeline's; it has: {has}",
                            dir.display()
                        ))
                        .hint("use the pipeline that it was built with, or leave out --models to train here"))
                    }
                }),
            }
        };
        let Pipeline { embeddings, networks, .. } = &self.job.pipeline;
        Ok(Models {
            embeddings: embeddings
                .iter()
                .filter_map(|(name, it)| take(name, as_json(it), &theirs.embeddings))
                .try_collect()?,
            networks: networks
                .iter()
                .filter_map(|(name, it)| take(name, as_json(it), &theirs.networks))
                .try_collect()?,
        })
    }

    /// Adds those of the pipeline that only the pack of `--keep-models` has.
    fn with_kept_models(&self, current: &Models) -> Result<Models> {
        let Some(pack) = self.kept_models().map(|kept| kept.pack()) else { return Ok(current.clone()) };
        let Some(card) = Card::read(&pack)? else { return Ok(current.clone()) };
        let pack = Store::new(&pack, 0);
        let mut lacking = current.or(&card.models).without(current);
        lacking.embeddings.retain(|name, _| self.job.pipeline.embeddings.contains_key(name));
        lacking.networks.retain(|name, _| self.job.pipeline.networks.contains_key(name));
        for (name, model) in &lacking.embeddings {
            pack.embedding(name, model)?;
        }
        for (name, model) in &lacking.networks {
            pack.network(name, model)?;
        }
        Ok(current.or(&self.import(&pack, lacking)?))
    }

    pub(super) fn kept_models(&self) -> Option<KeptModels<'_>> {
        self.job.keep_models.as_deref().map(|dir| KeptModels { dir, head: self.head })
    }

    /// Copies models from a pack or another index into this one.
    fn import(&self, other: &Store, mut models: Models) -> Result<Models> {
        for model in models.all_mut() {
            model.object = self.writer.copy_from(other, &model.object)?;
        }
        Ok(models)
    }

    pub(super) fn load_models(&self, stored: &Models, caches: &mut Caches) -> Result<Arc<Loaded>> {
        match &caches.models {
            Some((cached, loaded)) if cached == stored => Ok(loaded.clone()),
            _ => Ok(caches.models.insert((stored.clone(), self.writer.load_models(stored)?.into())).1.clone()),
        }
    }
}

fn kept(
    kind: &str,
    wanted: &BTreeMap<String, impl Serialize>,
    current: &BTreeMap<String, StoredModel>,
) -> Result<BTreeMap<String, StoredModel>> {
    let known = wanted.iter().filter_map(|(name, settings)| Some((name, as_json(settings), current.get(name)?)));
    let check = |(name, settings, model): (&String, serde_json::Value, &StoredModel)| {
        let differs = settings
            .as_object()
            .into_iter()
            .flatten()
            .find(|(key, value)| model.settings.get(key).is_some_and(|old| old != *value));
        match differs {
            None => Ok((name.clone(), model.clone())),
            Some((key, value)) => {
                let cause = format!(
                    "the {kind} `{name}` was trained with {key} = {}, but the pipeline asks for {value}",
                    model.settings[key]
                );
                Err(Error::new(cause).hint("set it back, or run `dendra index --retrain`, which renumbers the neurons"))
            }
        }
    };
    known.map(check).collect()
}

pub fn as_json(settings: &impl Serialize) -> serde_json::Value {
    serde_json::to_value(settings).expect("settings are plain data")
}
