//! Searches a snapshot.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::named;
use super::page::{Page, Window};
use super::similar::Similar;
use crate::derived::names::NameIndex;
use crate::derived::search::Segments;
use crate::embed::Model;
use crate::error::{Error, ErrorKind, Result};
use crate::facts::Text;
use crate::progress::Progress;
use crate::query::similar;
use crate::search::{self, Condition, Hit, Hits, Index, Place, Query, Reason, Record, Snippet, words};
use crate::store::Embedding;
use crate::tables::read::Method;
use crate::tables::read::Neuron;
use crate::tables::read::Snapshot;
use crate::tables::read::methods;
use crate::tables::read::{neurons, pasted};

/// A word that more neurons than this are named after tells nothing.
const MAX_NEURONS_OF_A_WORD: usize = 12;
const MAX_FRAMES: usize = 100;

pub struct Searcher {
    pub snapshot: Arc<Snapshot>,
    pub(crate) index: Index,
    segments: Segments,
    names: NameIndex,
    embedding: Option<Embedding>,
    /// Those of the default network, in order.
    pub(crate) neurons: Vec<Neuron>,
    neurons_by_stem: FxHashMap<Text, Vec<Text>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Found {
    /// For a type or a field, it has no `method_id`, and its `kind` is `field` or that of the type.
    #[serde(flatten)]
    pub method: Method,
    pub end_line: i32,
    /// Only comparable within one query.
    pub score: f32,
    pub why: Vec<Reason>,
    /// The first sentence of its Javadoc.
    pub summary: Option<String>,
    pub snippet: Snippet,
}

impl From<&Record> for Method {
    fn from(record: &Record) -> Self {
        Self {
            method_id: Some(record.method_id),
            type_name: record.type_name.clone(),
            name: record.name.clone(),
            signature: record.signature.clone(),
            kind: record.kind.clone(),
            repo: Some(record.repo.clone()),
            path: Some(record.path.clone()),
            start_line: Some(record.start_line),
        }
    }
}

impl Searcher {
    /// Reads only the shards that neither `previous` nor the index's folder has a segment for.
    pub fn new(snapshot: Arc<Snapshot>, previous: Option<&Self>, progress: &dyn Progress) -> Result<Self> {
        let (index, rest) = rayon::join(
            || crate::derived::search::index(&snapshot, previous.map(|it| &it.segments), progress),
            || Self::without_index(snapshot.clone(), previous),
        );
        let (index, segments) = index?;
        let names = NameIndex::new(&snapshot, previous.map(|it| &it.names))?;
        Ok(Self { index, segments, names, ..rest? })
    }

    /// For experiments, which index altered documents.
    pub(crate) fn with_index(snapshot: Arc<Snapshot>, index: Index) -> Result<Self> {
        Ok(Self { index, ..Self::without_index(snapshot, None)? })
    }

    fn without_index(snapshot: Arc<Snapshot>, previous: Option<&Self>) -> Result<Self> {
        let load = |name: &str| {
            let stored = &snapshot.manifest.models.embeddings[name];
            let known = previous
                .and_then(|it| it.embedding.clone())
                .filter(|it| it.name == name && it.fingerprint == stored.fingerprint());
            known.map_or_else(|| snapshot.store.embedding(name, stored), Ok)
        };
        let embedding = snapshot.search_embedding().map(load).transpose()?;
        let neurons =
            snapshot.main_network().map_or(Ok(Vec::new()), |network| neurons::of_network(&snapshot, network))?;
        let named = neurons.iter().filter_map(|neuron| Some((neuron.name.as_ref()?, Text::from(neuron.id()))));
        let mut neurons_by_stem = FxHashMap::<_, Vec<_>>::default();
        for (name, id) in named {
            for stem in words::stems(name) {
                neurons_by_stem.entry(stem).or_default().push(id.clone());
            }
        }
        neurons_by_stem.retain(|_, ids| ids.len() <= MAX_NEURONS_OF_A_WORD);
        Ok(Self {
            snapshot,
            index: Index::default(),
            segments: Segments::default(),
            names: NameIndex::default(),
            embedding,
            neurons,
            neurons_by_stem,
        })
    }

    pub fn search(&self, typed: &str, window: Window, deadline: Option<Instant>) -> Result<Page<Found>> {
        window.check()?;
        let query = Query::parse(typed)?;
        let mut declarations = named::declarations(&self.snapshot, &self.names, &query, window.reach())?;
        // Declarations shift the methods down, so then those of earlier pages are needed too.
        let skipped = if declarations.is_empty() { window.offset } else { 0 };
        let own_window = Window { offset: skipped, limit: window.offset + window.limit - skipped };
        let Hits { hits, has_more, .. } = self.hits(typed, own_window, deadline)?;
        let describe = |Hit { record, score, snippet, why, .. }: Hit| Found {
            method: Method::from(&record),
            end_line: record.end_line,
            summary: record.doc.and_then(|doc| words::short_summary(&doc)),
            score,
            why,
            snippet,
        };
        let mut all = hits.into_iter().map(describe).collect_vec();

        // A method of the very same name comes before a field, which is often only what it returns.
        let is_namesake = |it: &&Found| {
            it.method.kind == "method" && declarations.first().is_some_and(|first| first.method.name == it.method.name)
        };
        let position = all.iter().take_while(is_namesake).count();
        let score = all.get(position.saturating_sub(1)).map_or(0.0, |it| it.score);
        for declaration in &mut declarations {
            declaration.score = score;
        }
        all.splice(position..position, declarations);
        let mut page = Window { offset: window.offset - skipped, limit: window.limit }.of(all);
        let has_more = has_more || page.next_offset.is_some();
        page.next_offset = (has_more && window.limit > 0).then_some(window.offset + window.limit);
        Ok(page)
    }

    /// What in a query is probably mistyped.
    pub fn doubts(&self, typed: &str) -> Result<Vec<String>> {
        Ok(self.index.doubts(&Query::parse(typed)?))
    }

    pub(crate) fn hits(&self, typed: &str, window: Window, deadline: Option<Instant>) -> Result<Hits> {
        window.check()?;
        let mut query = Query::parse(typed)?;
        query.conditions.iter_mut().try_for_each(|(condition, _)| self.bind(condition))?;
        let model = self.embedding.as_ref().map(|it| &it.model);
        let Window { offset, limit } = window;
        let vector = model.map(|model| model.embed_query(&query.text)).transpose()?.flatten();
        let is_encoded = model.is_some_and(|it| matches!(it.model, Model::Onnx(_)));
        self.index.search(&search::Request {
            query: &query,
            typed,
            frames: &self.frames(typed)?,
            vector,
            is_encoded,
            neurons: &self.neurons_by_stem,
            offset,
            limit,
            deadline,
        })
    }

    /// The indexed methods of a stack trace, from the top.
    fn frames(&self, typed: &str) -> Result<Vec<Place>> {
        let lines = typed.split_inclusive(')').filter(|part| part.contains('(') && part.contains('.'));
        let mut places = Vec::new();
        for frame in lines.filter_map(pasted::frame).take(MAX_FRAMES) {
            if !methods::files_declaring(&self.snapshot, frame.type_name)?.is_empty() {
                let found = methods::methods_of_frame(&self.snapshot, &frame);
                let found = found
                    .or_else(|error| if error.kind == ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) })?;
                places.extend(found.iter().filter_map(|method| self.index.find(method.method_id?)));
            }
        }
        Ok(places)
    }

    /// A misspelt name is an error, where an empty result would mislead.
    fn bind(&self, condition: &mut Condition) -> Result<()> {
        let manifest = &self.snapshot.manifest;
        let unknown = |kind: &str, name: &str, choices: String| {
            let choices = if choices.is_empty() { "none" } else { &choices };
            Err(Error::usage(format!("there is no {kind} `{name}`")).hint(format!("the index has: {choices}")))
        };
        match condition {
            Condition::Repo(name) if manifest.source(name).is_none() => {
                unknown("source", name, manifest.sources.iter().map(|it| &it.name).take(20).join(", "))
            }
            Condition::Tag(name) if !manifest.tags.contains_key(name) => {
                unknown("tag", name, manifest.tags.keys().join(", "))
            }
            Condition::Neuron(ids) => {
                let typed = ids.concat();
                *ids = self.neurons.iter().filter(|it| it.answers_to(&typed)).map(Neuron::id).collect();
                if let Some(network) = self.snapshot.behaviour_network().filter(|_| ids.is_empty()) {
                    let behaviours = neurons::of_network(&self.snapshot, network)?;
                    *ids = behaviours.iter().filter(|it| it.answers_to(&typed)).map(Neuron::label).collect();
                }
                if ids.is_empty() { Err(neurons::no_such_neuron(&typed).with_kind(ErrorKind::Usage)) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }

    /// As [`Snapshot::method`], but an id is found without a scan.
    pub fn method(&self, name: &str) -> Result<Method> {
        match name.trim().parse().map(|id| self.index.find(id)) {
            Ok(Some(place)) => Ok(Method::from(&self.index.record(place))),
            Ok(None) => {
                Err(Error::not_found(format!("no method has the id {name}")).hint("it may have been renamed or moved"))
            }
            Err(_) => methods::find_one(&self.snapshot, name),
        }
    }

    pub fn record(&self, method: &Method) -> Option<Record> {
        Some(self.index.record(self.index.find(method.method_id?)?))
    }

    /// As [`Snapshot::similar`]. For the embedding that search uses it is approximate, and far faster.
    pub fn similar(&self, method: &Method, embedding: Option<&str>, limit: usize) -> Result<Vec<Similar>> {
        let is_ours = self.embedding.as_ref().is_some_and(|ours| embedding.is_none_or(|name| ours.name == name));
        let Some(place) = method.method_id.and_then(|id| self.index.find(id)).filter(|_| is_ours) else {
            return similar::nearest(&self.snapshot, method, embedding, limit);
        };
        let describe = |(place, similarity)| Similar {
            similarity,
            method: Method::from(&self.index.record(place)),
            lines: Vec::new(),
        };
        Ok(self.index.similar(place, limit).into_iter().map(describe).collect())
    }
}
