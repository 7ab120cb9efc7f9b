//! A snapshot's models, loaded.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Models, Store, StoredModel};
use crate::embed::Embedder;
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::neurons::Network;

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
    /// The name of the embedding that it reads. Empty for a behaviour network.
    pub input: Text,
    pub model: Arc<Network>,
}

impl Store {
    pub fn load_models(&self, stored: &Models) -> Result<Loaded> {
        let load_network = |(name, model): (&String, &StoredModel)| self.network(name, model);
        let (embeddings, networks) = rayon::join(
            || stored.embeddings.iter().map(|(name, model)| self.embedding(name, model)).collect::<Result<_>>(),
            || stored.networks.par_iter().map(load_network).collect::<Result<Vec<_>>>(),
        );
        let mut loaded = Loaded { embeddings: embeddings?, networks: Vec::new() };
        for ((name, model), network) in stored.networks.iter().zip(networks?) {
            let input = model.input();
            let fits = |it: &Embedding| it.name == input && it.model.dimensions() == network.inputs();
            if network.behaviours().is_none() && !loaded.embeddings.iter().any(fits) {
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

    /// The same, kept for the next question.
    pub fn kept_network(&self, name: &str, model: &StoredModel) -> Result<Arc<Network>> {
        self.cached(&model.object, 0, || Ok((2 * model.object.bytes as usize, self.network(name, model)?)))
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
    pub fn embedding_position(&self, name: &str) -> usize {
        self.embeddings.iter().position(|embedding| embedding.name == name).expect("it is one of the snapshot's")
    }

    pub fn network_position(&self, name: &str) -> usize {
        self.networks.iter().position(|network| network.name == name).expect("it is one of the snapshot's")
    }
}
