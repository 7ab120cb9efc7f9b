//! Which models a snapshot has. They are trained or adopted once, and then frozen: retraining
//! renumbers the neurons, so it never happens unasked.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::Caches;
use super::snapshot::Context;
use super::sources::SourceUpdate;
use crate::embed::Blend;
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::neurons::Network;
use crate::store::{Models, Store, StoredModel};

/// In order of name.
#[derive(Default)]
pub struct Loaded {
    stored: Models,
    pub embeddings: Vec<(Text, Blend)>,
    /// Each with the position of the embedding that it reads.
    pub networks: Vec<(Text, usize, Network)>,
}

impl Loaded {
    pub fn read(store: &Store, stored: &Models) -> Result<Self> {
        // A damaged model cannot be rebuilt from git, so this is not the kind of damage that repairs itself.
        fn load<T>(
            store: &Store,
            name: &str,
            model: &StoredModel,
            decode: fn(&[u8]) -> Result<T, String>,
        ) -> Result<T> {
            let decoded = store.bytes(&model.object).map_err(|error| error.cause).and_then(|bytes| decode(&bytes));
            decoded.map_err(|cause| {
                Error::new(format!("cannot load the model `{name}`: {cause}")).hint(
                    "restore it with `--models` and a copy of the index, or renumber the neurons with `--retrain`",
                )
            })
        }
        let mut loaded = Self { stored: stored.clone(), ..Self::default() };
        for (name, model) in &stored.embeddings {
            loaded.embeddings.push((name.into(), load(store, name, model, Blend::from_bytes)?));
        }
        for (name, model) in &stored.networks {
            let network = load(store, name, model, Network::from_bytes)?;
            let fits = |(input, blend): &(Text, Blend)| {
                model.settings["embedding"] == input.as_str() && blend.dimensions() == network.inputs()
            };
            let input = loaded.embeddings.iter().position(fits);
            let input = input.ok_or_else(|| {
                Error::new(format!("the network `{name}` does not fit its embedding")).hint("run with --retrain")
            })?;
            loaded.networks.push((name.into(), input, network));
        }
        Ok(loaded)
    }
}

impl Context<'_> {
    /// The models that the pipeline names, or as many of them as there is yet enough code to train.
    pub(super) fn settle_models(&self, current: &Models, updates: &[SourceUpdate], may_train: bool) -> Result<Models> {
        let (pipeline, once) = (&self.job.pipeline, &self.job.once);
        if let Some(other) = &once.models {
            return self.adopt(other);
        }
        let mut models = Models::default();
        if !once.retrain {
            let saved = self.job.keep_models.as_ref().map(|dir| self.import(dir, current)).transpose()?.flatten();
            let current = saved.as_ref().unwrap_or(current);
            models.embeddings = kept("embedding", &pipeline.embeddings, &current.embeddings)?;
            models.networks = kept("network", &pipeline.networks, &current.networks)?;
        }
        let lacks_some = models.all().count() < pipeline.embeddings.len() + pipeline.networks.len();
        if lacks_some && (may_train || once.retrain || current.all().next().is_some()) {
            crate::runtime::with_pool(self.resources.workers, || self.train_missing(&mut models, updates))?;
        }
        Ok(models)
    }

    fn adopt(&self, dir: &Path) -> Result<Models> {
        let neither = || Error::new(format!("{} is neither a model pack nor a dendra index", dir.display()));
        let theirs = self.import(dir, &Models::default())?.ok_or_else(neither)?;
        let take = |name: &String, settings: serde_json::Value, from: &BTreeMap<String, StoredModel>| {
            let model = from.get(name).filter(|model| model.settings.get("embedding") == settings.get("embedding"));
            let model = model.ok_or_else(|| {
                Error::new(format!("{} has no model `{name}` like the pipeline's", dir.display()))
                    .hint("use the pipeline that it was built with, or leave out --models to train here")
            })?;
            Ok((name.clone(), StoredModel { settings, ..model.clone() }))
        };
        let pipeline = &self.job.pipeline;
        Ok(Models {
            embeddings: pipeline
                .embeddings
                .iter()
                .map(|(name, it)| take(name, as_json(it), &theirs.embeddings))
                .collect::<Result<_>>()?,
            networks: pipeline
                .networks
                .iter()
                .map(|(name, it)| take(name, as_json(it), &theirs.networks))
                .collect::<Result<_>>()?,
        })
    }

    /// Checks the models of a pack or another index and copies them into this one, unless they are `current`.
    fn import(&self, dir: &Path, current: &Models) -> Result<Option<Models>> {
        let other = Store::new(dir, 0);
        let theirs = other.models()?;
        if let Some(theirs) = theirs.as_ref().filter(|theirs| *theirs != current || self.job.once.rebuild) {
            Loaded::read(&other, theirs)?;
            theirs
                .all()
                .try_for_each(|model| self.writer.put(&other.bytes(&model.object)?, "safetensors", 0).map(drop))?;
        }
        Ok(theirs)
    }

    pub(super) fn load_models(&self, stored: &Models, caches: &mut Caches) -> Result<Arc<Loaded>> {
        match &caches.models {
            Some(loaded) if loaded.stored == *stored => Ok(loaded.clone()),
            _ => Ok(caches.models.insert(Arc::new(Loaded::read(self.writer, stored)?)).clone()),
        }
    }
}

/// The known models that are not in use. A network goes for good once its embedding has been replaced.
pub fn dormant(mut known: Models, in_use: &Models) -> Models {
    let is_replaced = |name: &str| {
        in_use
            .embeddings
            .get(name)
            .is_some_and(|new| known.embeddings.get(name).is_none_or(|old| old.object != new.object))
    };
    known.networks.retain(|name, model| {
        !in_use.networks.contains_key(name) && !model.settings["embedding"].as_str().is_none_or(is_replaced)
    });
    known.embeddings.retain(|name, _| !in_use.embeddings.contains_key(name));
    known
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
