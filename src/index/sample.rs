//! A bounded sample of distinct methods, which depends only on the sources and the seed. Files are
//! read a few at a time, and only what the models will read of them is kept.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::extract::Readers;
use super::snapshot::Context;
use super::sources::SourceUpdate;
use crate::embed::{FeatureReader, Features, Input, Lexicon};
use crate::error::{Result, contain_panic};
use crate::facts::{FilePath, Text, fingerprint};
use crate::java::{Extracted, Extractor};
use crate::pipeline::EmbeddingSettings;

/// Files are read in rounds of this many until there are enough methods.
const ROUND: usize = 256;
/// Keeps a huge generated file from filling the sample.
const MAX_METHODS_PER_FILE: usize = 500;

/// Each list has an entry for each method.
#[derive(Default)]
pub struct Corpus {
    pub bodies: Vec<i64>,
    pub files: Vec<u64>,
    pub sources: Vec<Text>,
    pub features: Vec<Arc<Features>>,
    /// A list for each embedding that was asked for.
    pub inputs: Vec<Vec<Input>>,
    pub lexicon: Lexicon,
}

struct Candidate<'u> {
    update: &'u SourceUpdate,
    path: Text,
    blob: Text,
}

struct Reading {
    body: i64,
    file: u64,
    source: Text,
    features: Arc<Features>,
    inputs: Vec<Input>,
}

impl Context<'_> {
    /// Leaves out the bodies in `known`.
    pub(super) fn sample(
        &self,
        updates: &[&SourceUpdate],
        embeddings: &[&EmbeddingSettings],
        limit: usize,
        known: &[i64],
    ) -> Result<Corpus> {
        let files = self.shuffled_files(updates)?;
        self.progress.begin("sampling methods", limit);
        let mut corpus = Corpus { inputs: embeddings.iter().map(|_| Vec::new()).collect(), ..Corpus::default() };
        let mut seen: FxHashSet<i64> = known.iter().copied().collect();
        for round in files.chunks(ROUND) {
            let before = corpus.bodies.len();
            let parts = round.par_chunks(ROUND / 16).map(|files| self.read_methods(files, embeddings));
            for (readings, words) in parts.collect::<Result<Vec<_>>>()? {
                for reading in readings.into_iter().filter(|it| seen.insert(it.body)).take(limit - corpus.bodies.len())
                {
                    corpus.bodies.push(reading.body);
                    corpus.files.push(reading.file);
                    corpus.sources.push(reading.source);
                    corpus.features.push(reading.features);
                    corpus.inputs.iter_mut().zip(reading.inputs).for_each(|(inputs, input)| inputs.push(input));
                }
                corpus.lexicon = FeatureReader::merge(corpus.lexicon, words);
            }
            self.progress.advance(corpus.bodies.len() - before);
            if corpus.bodies.len() == limit {
                break;
            }
        }
        Ok(corpus)
    }

    /// The sources take turns, so that a large one does not crowd out the others.
    fn shuffled_files<'u>(&self, updates: &[&'u SourceUpdate]) -> Result<Vec<Candidate<'u>>> {
        let (filter, seed) = (self.job.pipeline.files.filter()?, self.job.pipeline.training.seed);
        let mut files = Vec::new();
        for &update in updates {
            let allowed = update.listing()?.into_iter().filter(|(path, _)| filter.allows(path));
            let shuffled = allowed.sorted_by_cached_key(|(path, _)| fingerprint(&(seed, path)));
            files.extend(shuffled.map(|(path, blob)| Candidate { update, path, blob }).enumerate());
        }
        files.sort_by_key(|(turn, _)| *turn);
        Ok(files.into_iter().map(|(_, file)| file).collect())
    }

    fn read_methods(&self, files: &[Candidate], embeddings: &[&EmbeddingSettings]) -> Result<(Vec<Reading>, Lexicon)> {
        let pipeline = &self.job.pipeline;
        let (mut reader, mut readings, mut readers) = (FeatureReader::with_lexicon(), Vec::new(), Readers::default());
        let mut extractor = Extractor::new(pipeline.files.encoding.0, pipeline.limits);
        for Candidate { update, path, blob } in files {
            // A file that cannot be read or parsed gets its problem row later.
            let Ok(bytes) = readers.of(update)?.read(path, blob, pipeline.limits.file_bytes.0) else { continue };
            let read = |file: Extracted| {
                readings.extend(file.methods.iter().take(MAX_METHODS_PER_FILE).map(|method| Reading {
                    body: method.body_hash,
                    file: fingerprint(path),
                    source: update.state.name.clone(),
                    features: reader.read(method),
                    inputs: embeddings.iter().map(|settings| Input::read(settings, method, &mut reader)).collect(),
                }));
            };
            let _ = contain_panic(|| extractor.extract(&FilePath::new(&update.state.name, path), &bytes, read));
        }
        Ok((readings, reader.lexicon.unwrap_or_default()))
    }
}
