//! Trains the models that a snapshot or a pack lacks, and measures how well each fits.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::sample::{Corpus, TrainingSource, Wanted, sample};
use crate::dataflow::Journal;
use crate::embed::matrix::Matrix;
use crate::embed::{Embedder, Input, Model};
use crate::error::{Error, Result};
use crate::facts::{Text, fingerprint};
use crate::neurons::behaviour::TrainingMethod;
use crate::neurons::{Network, Parts, Sample};
use crate::pipeline::{BehaviourSettings, EmbeddingSettings, NetworkSettings, Pipeline};
use crate::progress::Progress;
use crate::store::{Embedding, Models, StoredModel, Writer};

const MAX_HELD_OUT_METHODS: usize = 20_000;

/// The sources to learn from, and those that only measure the result.
pub struct Split {
    pub training: Vec<TrainingSource>,
    pub held_out: Vec<TrainingSource>,
    pub max_methods: usize,
}

/// One embedding's view of a corpus.
#[derive(Clone, Copy)]
struct Material<'c> {
    corpus: &'c Corpus,
    inputs: &'c [Input],
}

pub struct Trainer<'t> {
    pub writer: &'t Writer,
    pub pipeline: &'t Pipeline,
    pub journal: &'t Journal,
    pub progress: &'t dyn Progress,
}

impl Trainer<'_> {
    /// Adds nothing that needs training while there are too few methods. Returns how many each source gave.
    pub fn train_missing(&self, models: &mut Models, split: &Split) -> Result<BTreeMap<Text, usize>> {
        let pipeline = self.pipeline;
        let untrained_networks = |models: &Models, input: &str| -> Vec<&String> {
            let networks = pipeline.networks.iter().filter(|(_, settings)| settings.embedding() == Some(input));
            networks.map(|(name, _)| name).filter(|name| !models.networks.contains_key(*name)).collect()
        };
        // The embeddings that are to be trained or are read by a network that is, each with the model if there is one.
        let mut needed = Vec::new();
        for (name, settings) in &pipeline.embeddings {
            if !models.embeddings.contains_key(name) && matches!(settings, EmbeddingSettings::Onnx(_)) {
                self.train_embedding(models, name, [&[], &[]])?;
            }
            match models.embeddings.get(name) {
                None => needed.push((name, None)),
                Some(_) if untrained_networks(models, name).is_empty() => {}
                Some(stored) => needed.push((name, Some(self.writer.embedding(name, stored)?))),
            }
        }
        let behaviour_networks = self.add_shipped_networks(models)?;
        if needed.is_empty() && behaviour_networks.is_empty() {
            return Ok(BTreeMap::new());
        }
        let settings = needed
            .iter()
            .map(|(name, known)| known.as_ref().map_or(&pipeline.embeddings[*name], |it| &it.model.settings));
        let wanted = Wanted { embeddings: settings.collect(), text: !behaviour_networks.is_empty() };
        let training = sample(pipeline, &split.training, &wanted, split.max_methods, &[], self.progress)?;
        if training.bodies.len() < pipeline.training.min_methods.0.min(split.max_methods) {
            return Ok(BTreeMap::new());
        }
        let held_out =
            sample(pipeline, &split.held_out, &wanted, MAX_HELD_OUT_METHODS, &training.bodies, self.progress)?;

        for (at, (name, known)) in needed.into_iter().enumerate() {
            let materials = [&training, &held_out].map(|corpus| Material { corpus, inputs: &corpus.inputs[at] });
            let embedding =
                known.map_or_else(|| self.train_embedding(models, name, materials.map(|it| it.inputs)), Ok)?;
            let networks = untrained_networks(models, name);
            if !networks.is_empty() {
                self.train_networks(models, &networks, &embedding, materials)?;
            }
        }
        for (name, settings) in behaviour_networks {
            self.train_behaviours(models, name, settings, &training)?;
        }
        Ok(training.sources.into_iter().chain(held_out.sources).counts().into_iter().collect())
    }

    /// Returns the behaviour networks that must be trained instead.
    fn add_shipped_networks(&self, models: &mut Models) -> Result<Vec<(&str, &BehaviourSettings)>> {
        let mut untrained = Vec::new();
        for (name, network) in &self.pipeline.networks {
            let NetworkSettings::Behaviour(settings) = network else { continue };
            if models.networks.contains_key(name) {
                continue;
            }
            if settings.shipped {
                let bytes = Network::shipped().to_bytes();
                let stored = self.store_model(name, &bytes, serde_json::json!(network), 0, Vec::new(), [None; 2])?;
                models.networks.insert(name.clone(), stored);
            } else {
                untrained.push((name.as_str(), settings));
            }
        }
        Ok(untrained)
    }

    fn train_behaviours(
        &self,
        models: &mut Models,
        name: &str,
        settings: &BehaviourSettings,
        corpus: &Corpus,
    ) -> Result<()> {
        let mut methods = Vec::new();
        for (source, &file, project) in itertools::izip!(&corpus.texts, &corpus.files, &corpus.sources) {
            methods.push(TrainingMethod { source, file, project: fingerprint(project) });
        }
        let trained =
            Network::train_behaviours(name, &methods, settings, self.pipeline.training.seed.into(), self.progress);
        let (network, losses) = trained.map_err(|error| error.about(format!("the network `{name}`")))?;
        let settings = serde_json::json!(self.pipeline.networks[name]);
        let stored = self.store_model(name, &network.to_bytes(), settings, methods.len(), losses, [None; 2])?;
        models.networks.insert(name.into(), stored);
        Ok(())
    }

    fn train_embedding(&self, models: &mut Models, name: &str, inputs: [&[Input]; 2]) -> Result<Embedding> {
        let settings = &self.pipeline.embeddings[name];
        let seed = self.pipeline.training.seed.into();
        let trained = Embedder::train(name, settings, inputs[0], seed, self.progress);
        let (model, losses) = trained.map_err(|error| error.about(format!("the embedding `{name}`")))?;
        let misfits = inputs.map(|inputs| model.unknown_share(inputs.iter()));
        let stored =
            self.store_model(name, &model.to_bytes(), serde_json::json!(settings), inputs[0].len(), losses, misfits)?;
        let embedding = Embedding { name: name.into(), fingerprint: stored.fingerprint().into(), model: model.into() };
        models.embeddings.insert(name.into(), stored);
        Ok(embedding)
    }

    fn train_networks(
        &self,
        models: &mut Models,
        names: &[&String],
        embedding: &Embedding,
        materials: [Material; 2],
    ) -> Result<()> {
        let pipeline = self.pipeline;
        let Material { corpus, inputs } = materials[0];
        self.progress.begin(&format!("applying {}", embedding.name), materials.iter().map(|it| it.inputs.len()).sum());
        let vectors_of = |Material { corpus, inputs }| {
            embed_all(embedding, inputs.len(), |at| {
                self.progress.advance(1);
                self.journal.embed(embedding, corpus.bodies[at], &inputs[at])
            })
        };
        let vectors = vectors_of(materials[0])?;
        let unseen = vectors_of(materials[1])?;
        let without_name =
            |at: usize| embedding.model.embed(&Input::Features(Arc::new(corpus.features[at].without_name())));
        let structure = if let Model::Blend(blend) = &embedding.model.model { Some(blend.structure()) } else { None };
        let nameless = structure.as_ref().map(|_| embed_all(embedding, inputs.len(), without_name)).transpose()?;
        let parts = nameless.as_ref().zip(structure).map(|(nameless, structure)| Parts { nameless, structure });
        let Corpus { features, files, lexicon, .. } = corpus;
        let sample = Sample { vectors: &vectors, parts, features, files, lexicon };
        for &name in names {
            let settings = &pipeline.networks[name];
            let trained = Network::train(name, &sample, settings, pipeline.training.seed.into(), self.progress);
            let (network, losses) = trained.map_err(|error| error.about(format!("the network `{name}`")))?;
            let misfits = [&vectors, &unseen].map(|vectors| network.reconstruction_error(vectors));
            let stored = self.store_model(
                name,
                &network.to_bytes(),
                serde_json::json!(settings),
                inputs.len(),
                losses,
                misfits,
            )?;
            models.networks.insert(name.clone(), stored);
        }
        Ok(())
    }

    fn store_model(
        &self,
        name: &str,
        bytes: &[u8],
        settings: serde_json::Value,
        methods: usize,
        losses: Vec<f32>,
        [misfit, held_out_misfit]: [Option<f32>; 2],
    ) -> Result<StoredModel> {
        if !losses.iter().chain(&misfit).chain(&held_out_misfit).all(|value| value.is_finite()) {
            return Err(
                Error::new(format!("the training of `{name}` diverged")).hint("try another `seed`, and report it")
            );
        }
        let object = self.writer.put(bytes, "safetensors", 0)?;
        Ok(StoredModel { object, settings, trained_on_methods: methods as u64, losses, misfit, held_out_misfit })
    }
}

fn embed_all(
    embedding: &Embedding,
    methods: usize,
    embed: impl Fn(usize) -> Result<Vec<f32>> + Sync,
) -> Result<Matrix> {
    let mut vectors = Matrix::zeros(methods, embedding.model.dimensions());
    let done =
        vectors.par_rows_mut().enumerate().try_for_each(|(at, row)| embed(at).map(|it| row.copy_from_slice(&it)));
    done.map(|()| vectors).map_err(|error| error.about(format!("the embedding `{}` failed", embedding.name)))
}
