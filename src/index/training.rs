//! Trains the models that a snapshot lacks, on a bounded sample that depends only on the sources and the seed.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::models::{Loaded, as_json};
use super::snapshot::Context;
use super::sources::SourceUpdate;
use crate::embed::matrix::Matrix;
use crate::embed::{Blend, FeatureReader, Features, Lexicon};
use crate::error::{Result, contain_panic};
use crate::facts::{FilePath, Text, fingerprint};
use crate::java::Extractor;
use crate::neurons::{Network, Sample};
use crate::store::{Models, StoredModel};

/// Files are read in rounds of this many until there are enough methods.
const ROUND: usize = 256;
/// Keeps a huge generated file from filling the sample.
const MAX_METHODS_PER_FILE: usize = 500;

type Candidate<'u> = (&'u SourceUpdate, Text, Text);

impl Context<'_> {
    pub(super) fn train_missing(&self, models: &mut Models, updates: &[SourceUpdate]) -> Result<()> {
        let pipeline = &self.job.pipeline;
        let (features, lexicon) = self.sample(updates)?;
        if features.len() < pipeline.training.min_methods.0.min(pipeline.training.max_methods.0) {
            return Ok(());
        }
        let seed = u64::from(pipeline.training.seed);
        let store = |bytes: Vec<u8>, settings| {
            let object = self.writer.put(&bytes, "safetensors", 0)?;
            Ok(StoredModel { object, settings, trained_on_methods: features.len() as u64 })
        };
        for (name, settings) in &pipeline.embeddings {
            if !models.embeddings.contains_key(name) {
                self.progress.begin("training the embedding", 0);
                models.embeddings.insert(
                    name.clone(),
                    store(Blend::train(&features, settings, seed).to_bytes(), as_json(settings))?,
                );
            }
        }
        let embeddings =
            Loaded::read(self.writer, &Models { embeddings: models.embeddings.clone(), ..Models::default() })?
                .embeddings;
        for (input, blend) in &embeddings {
            let untrained = pipeline
                .networks
                .iter()
                .filter(|(name, it)| it.embedding.get_ref() == input && !models.networks.contains_key(*name));
            for (name, settings) in untrained.collect::<Vec<_>>() {
                self.progress.begin("training the neurons", features.len() * settings.epochs.0);
                let mut vectors = Matrix::zeros(features.len(), blend.dimensions());
                vectors
                    .par_rows_mut()
                    .zip(&features)
                    .for_each(|(row, method)| row.copy_from_slice(&blend.embed(method)));
                let sample = Sample { vectors: &vectors, features: &features, lexicon: &lexicon };
                let network = Network::train(&sample, settings, seed, &|methods| self.progress.advance(methods));
                models.networks.insert(name.clone(), store(network.to_bytes(), as_json(settings))?);
            }
        }
        Ok(())
    }

    /// Distinct methods from files in a pseudo-random order.
    fn sample(&self, updates: &[SourceUpdate]) -> Result<(Vec<Features>, Lexicon)> {
        let pipeline = &self.job.pipeline;
        let (filter, limit, mut files) =
            (pipeline.files.filter()?, pipeline.training.max_methods.0, Vec::<Candidate>::new());
        for update in updates {
            files.extend(
                update
                    .listing()?
                    .into_iter()
                    .filter(|(path, _)| filter.allows(path))
                    .map(|(path, blob)| (update, path, blob)),
            );
        }
        files.sort_by_cached_key(|(_, path, _)| fingerprint(&(pipeline.training.seed, path)));

        self.progress.begin("sampling methods", limit);
        let (mut sample, mut seen, mut lexicon) = (Vec::new(), FxHashSet::default(), Lexicon::default());
        for round in files.chunks(ROUND) {
            let parts: Vec<_> =
                round.par_chunks(ROUND / 16).map(|files| self.read_methods(files)).collect::<Result<_>>()?;
            for (methods, words) in parts {
                let before = sample.len();
                sample.extend(
                    methods
                        .into_iter()
                        .filter(|(hash, _)| seen.insert(*hash))
                        .map(|(_, features)| features)
                        .take(limit - before),
                );
                lexicon = FeatureReader::merge(lexicon, words);
                self.progress.advance(sample.len() - before);
            }
            if sample.len() == limit {
                break;
            }
        }
        Ok((sample, lexicon))
    }

    fn read_methods(&self, files: &[Candidate]) -> Result<(Vec<(i64, Features)>, Lexicon)> {
        let pipeline = &self.job.pipeline;
        let (mut features, mut methods, mut readers) =
            (FeatureReader::with_lexicon(), Vec::new(), super::extract::Readers::default());
        let mut extractor = Extractor::new(pipeline.files.encoding.0, pipeline.limits);
        for (update, path, blob) in files {
            // A file that cannot be read or parsed gets its problem row later.
            let Ok(bytes) = readers.of(update)?.read(path, blob, pipeline.limits.file_bytes.0) else { continue };
            let read = |file: crate::java::Extracted| {
                methods.extend(
                    file.methods
                        .iter()
                        .take(MAX_METHODS_PER_FILE)
                        .map(|method| (method.body_hash, features.read(method.syntax))),
                );
            };
            let _ = contain_panic(|| extractor.extract(&FilePath::new(&update.state.name, path), &bytes, read));
        }
        Ok((methods, features.lexicon.unwrap_or_default()))
    }
}
