//! A bounded sample of distinct methods, which depends only on the sources and the seed. Files are
//! read a few at a time, and only what the models will read of them is kept.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::embed::{FeatureReader, Features, Input, Lexicon};
use crate::error::{Result, contain_panic};
use crate::facts::{Dialects, FilePath, Text, fingerprint};
use crate::git::{Listing, Readers, Source};
use crate::java::{Extracted, Extractor};
use crate::pipeline::{EmbeddingSettings, Pipeline};
use crate::progress::Progress;

/// Files are read in rounds of this many until there are enough methods.
const ROUND: usize = 256;
/// Keeps a huge generated file from filling the sample.
const MAX_METHODS_PER_FILE: usize = 500;

pub struct TrainingSource {
    pub name: Text,
    pub source: Result<Source>,
    /// Its Java files.
    pub files: Listing,
    pub dialects: Arc<Dialects>,
}

/// Each list has an entry for each method.
#[derive(Default)]
pub struct Corpus {
    pub bodies: Vec<i64>,
    pub files: Vec<u64>,
    pub sources: Vec<Text>,
    pub features: Vec<Arc<Features>>,
    /// Each is empty unless it was asked for.
    pub texts: Vec<String>,
    /// A list for each embedding that was asked for.
    pub inputs: Vec<Vec<Input>>,
    pub lexicon: Lexicon,
}

/// What is to be kept of each method.
pub struct Wanted<'w> {
    pub embeddings: Vec<&'w EmbeddingSettings>,
    pub text: bool,
}

struct Candidate<'s> {
    /// A position among the sources.
    source: usize,
    path: &'s Text,
    blob: &'s Text,
}

struct SampledMethod {
    body: i64,
    file: u64,
    source: Text,
    features: Arc<Features>,
    text: String,
    inputs: Vec<Input>,
}

impl Corpus {
    fn add(&mut self, method: SampledMethod) {
        self.bodies.push(method.body);
        self.files.push(method.file);
        self.sources.push(method.source);
        self.features.push(method.features);
        self.texts.push(method.text);
        for (inputs, input) in self.inputs.iter_mut().zip(method.inputs) {
            inputs.push(input);
        }
    }
}

/// Leaves out the bodies in `known`.
pub fn sample(
    pipeline: &Pipeline,
    sources: &[TrainingSource],
    wanted: &Wanted,
    limit: usize,
    known: &[i64],
    progress: &dyn Progress,
) -> Result<Corpus> {
    let files = shuffled_files(pipeline, sources)?;
    progress.begin("sampling methods", limit);
    let mut corpus = Corpus { inputs: wanted.embeddings.iter().map(|_| Vec::new()).collect(), ..Corpus::default() };
    let mut seen: FxHashSet<i64> = known.iter().copied().collect();
    for round in files.chunks(ROUND) {
        let before = corpus.bodies.len();
        let parts = round.par_chunks(ROUND / 16).map(|files| read_methods(pipeline, sources, files, wanted));
        for (methods, words) in parts.collect::<Result<Vec<_>>>()? {
            for method in methods {
                if corpus.bodies.len() < limit && seen.insert(method.body) {
                    corpus.add(method);
                }
            }
            corpus.lexicon = FeatureReader::merge(corpus.lexicon, words);
        }
        progress.advance(corpus.bodies.len() - before);
        if corpus.bodies.len() == limit {
            break;
        }
    }
    Ok(corpus)
}

/// The sources take turns, so that a large one does not crowd out the others.
fn shuffled_files<'s>(pipeline: &Pipeline, sources: &'s [TrainingSource]) -> Result<Vec<Candidate<'s>>> {
    let filter = pipeline.files.filter()?;
    let mut files = Vec::new();
    for (source, TrainingSource { files: listing, .. }) in sources.iter().enumerate() {
        let allowed = listing.iter().filter(|(path, _)| filter.allows(path));
        let shuffled = allowed.sorted_by_cached_key(|(path, _)| fingerprint(&(pipeline.training.seed, path)));
        files.extend(shuffled.map(|(path, blob)| Candidate { source, path, blob }).enumerate());
    }
    files.sort_by_key(|(turn, _)| *turn);
    Ok(files.into_iter().map(|(_, file)| file).collect())
}

fn read_methods(
    pipeline: &Pipeline,
    sources: &[TrainingSource],
    files: &[Candidate],
    wanted: &Wanted,
) -> Result<(Vec<SampledMethod>, Lexicon)> {
    let mut readers = Readers::default();
    let mut extractor = Extractor::new(pipeline.files.encoding.0, pipeline.limits);
    let mut features = FeatureReader::with_lexicon();
    let mut methods = Vec::new();
    for &Candidate { source: position, path, blob } in files {
        let TrainingSource { name, source, dialects, .. } = &sources[position];
        // A file that cannot be read or parsed gets its problem row later.
        let Ok(bytes) = readers.of(position, source)?.read(path, blob, pipeline.limits.file_bytes.0) else { continue };
        let read = |file: Extracted| {
            for method in file.methods.iter().take(MAX_METHODS_PER_FILE) {
                methods.push(SampledMethod {
                    body: method.body_hash,
                    file: fingerprint(path),
                    source: name.clone(),
                    features: features.read(method),
                    text: if wanted.text { method.source.into() } else { String::new() },
                    inputs: wanted
                        .embeddings
                        .iter()
                        .map(|settings| Input::read(settings, method, &mut features))
                        .collect(),
                });
            }
        };
        let file = FilePath::new(name, path);
        let _ = contain_panic(|| extractor.extract(&file, dialects.of(&file), &bytes, read));
    }
    Ok((methods, features.lexicon.unwrap_or_default()))
}
