//! A snapshot's models, loaded, and the tables that each one fills.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::format_compact;

use super::tables::{ActivationRow, EmbeddingRow, TagRow};
use super::{Manifest, Models, Store, StoredModel, Table};
use crate::embed::Embedder;
use crate::embed::onnx::runtime;
use crate::error::{Error, Result};
use crate::facts::{Text, fingerprint};
use crate::neurons::Network;
use crate::neurons::tags::Fit;

/// Each model has a file of its own in each shard, so that one can come or go without the others.
pub fn part_of<T: Table>(model: &str) -> Text {
    format_compact!("{}/{model}", T::INFO.name)
}

/// In order of name.
#[derive(Default, Clone)]
pub struct Loaded {
    pub embeddings: Vec<Embedding>,
    pub networks: Vec<LoadedNetwork>,
}

#[derive(Clone)]
pub struct Embedding {
    pub name: Text,
    pub fingerprint: Text,
    pub model: Arc<Embedder>,
}

#[derive(Clone)]
pub struct LoadedNetwork {
    pub name: Text,
    /// The name of the embedding that it reads.
    pub input: Text,
    pub model: Arc<Network>,
}

impl Store {
    pub fn load_models(&self, stored: &Models) -> Result<Loaded> {
        let mut loaded = Loaded::default();
        for (name, model) in &stored.embeddings {
            loaded.embeddings.push(self.embedding(name, model)?);
        }
        for (name, model) in &stored.networks {
            let (network, input) = (self.network(name, model)?, model.input());
            if !loaded.embeddings.iter().any(|it| it.name == input && it.model.dimensions() == network.inputs()) {
                let cause = format!("the network `{name}` in {} does not fit its embedding", self.dir().display());
                return Err(Error::new(cause).hint("train them together, with `dendra train` or `--retrain`"));
            }
            loaded.networks.push(LoadedNetwork { name: name.into(), input: input.into(), model: network.into() });
        }
        Ok(loaded)
    }

    pub fn embedding(&self, name: &str, stored: &StoredModel) -> Result<Embedding> {
        let model = self.load(name, stored, Embedder::from_bytes)?.into();
        Ok(Embedding { name: name.into(), fingerprint: stored.fingerprint().into(), model })
    }

    pub fn network(&self, name: &str, model: &StoredModel) -> Result<Network> {
        self.load(name, model, Network::from_bytes)
    }

    /// A damaged model cannot be rebuilt from git, so this is not the kind of damage that repairs itself.
    fn load<T>(&self, name: &str, model: &StoredModel, decode: fn(&[u8]) -> Result<T, String>) -> Result<T> {
        let bytes = self.bytes(&model.object).map_err(|error| error.cause);
        let in_file = |cause| format!("{}: {cause}", self.path(&model.object).display());
        bytes.and_then(|bytes| decode(&bytes).map_err(in_file)).map_err(|cause| {
            Error::new(format!("cannot load the model `{name}`: {cause}"))
                .hint("take it from a whole pack or index with `--models`, or train new ones with `--retrain`")
        })
    }
}

impl Loaded {
    /// The models whose tables pass the test.
    #[must_use]
    pub fn only(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.clone();
        kept.embeddings.retain(|it| is_wanted(&part_of::<EmbeddingRow>(&it.name)));
        kept.networks.retain(|it| is_wanted(&part_of::<ActivationRow>(&it.name)));
        kept
    }
}

impl Models {
    /// Whether a tag was fitted to one of these.
    pub fn suit(&self, fit: &Fit) -> bool {
        self.networks.get(&fit.network).is_some_and(|network| network.fingerprint() == fit.model)
    }
}

impl StoredModel {
    /// For a network, the name of its embedding.
    pub fn input(&self) -> &str {
        self.settings["embedding"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.settings["kind"].as_str().unwrap_or_default()
    }

    /// Tells this version of the model from any other.
    pub fn fingerprint(&self) -> &str {
        self.object.name.get(..16).unwrap_or_default()
    }
}

impl Manifest {
    /// What [`Manifest::computed`] should be for these models and tags, on this machine.
    pub fn computations(&self) -> Result<BTreeMap<Text, u64>> {
        let own = |model: &StoredModel| {
            Ok(fingerprint(&(model.fingerprint(), (model.kind() == "onnx").then(runtime::identity).transpose()?)))
        };
        let mut tables = BTreeMap::new();
        for (name, model) in &self.models.embeddings {
            tables.insert(part_of::<EmbeddingRow>(name), own(model)?);
        }
        for (name, model) in &self.models.networks {
            let input = tables.get(&part_of::<EmbeddingRow>(model.input())).copied();
            tables.insert(part_of::<ActivationRow>(name), fingerprint(&(own(model)?, input)));
        }
        if !self.tags.is_empty() {
            let inputs =
                self.tags.iter().map(|(name, fit)| (name, fit, tables.get(&part_of::<ActivationRow>(&fit.network))));
            tables.insert(TagRow::INFO.name.into(), fingerprint(&inputs.collect::<Vec<_>>()));
        }
        Ok(tables)
    }
}
