//! Searches a snapshot.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::page::{Page, Window};
use super::similar::Similar;
use crate::derived::search::Segments;
use crate::embed::Model;
use crate::error::{Error, ErrorKind, Result};
use crate::facts::last_segment;
use crate::progress::Progress;
use crate::query::similar;
use crate::search::{self, Condition, Hit, Hits, Index, Place, Query, Reason, Record, Snippet, words};
use crate::store::Embedding;
use crate::tables::read::Method;
use crate::tables::read::Neuron;
use crate::tables::read::Snapshot;
use crate::tables::read::methods;
use crate::tables::read::neurons;
use crate::tables::read::pasted::{self, Frame};

/// With more words than this around them, frames and messages are only part of a report.
const MAX_OTHER_WORDS: usize = 40;
const MAX_FRAMES: usize = 100;
/// The names in so many of a stack trace's frames count as words.
const NAMED_FRAMES: usize = 6;

pub struct Searcher {
    pub snapshot: Arc<Snapshot>,
    pub(crate) index: Index,
    segments: Segments,
    embedding: Option<Embedding>,
    /// Those of the default network, in order.
    pub(crate) neurons: Vec<Neuron>,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    #[serde(flatten)]
    pub page: Page<Found>,
    /// How many match any of the words. With a phrase, it is only known on the last page.
    pub total: Option<usize>,
    /// What in the query is probably mistyped.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Found {
    /// Only a method has a `method_id`. The `kind` of another is `field`, `file`, or that of the type.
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
            method_id: record.is_method().then_some(record.id),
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
        Ok(Self { index, segments, ..rest? })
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
        Ok(Self { snapshot, index: Index::default(), segments: Segments::default(), embedding, neurons })
    }

    pub fn search(&self, typed: &str, window: Window, deadline: Option<Instant>) -> Result<Page<Found>> {
        Ok(self.results(typed, Query::parse(typed)?, window, deadline)?.page)
    }

    /// `query` is what was typed, with any conditions that the caller adds.
    pub fn results(&self, typed: &str, query: Query, window: Window, deadline: Option<Instant>) -> Result<Results> {
        let mut notes = self.index.doubts(&query);
        let Hits { hits, has_more, total } = self.hits(typed, query.clone(), window, true, deadline)?;
        if total == Some(0) {
            notes.extend(self.index.empty_filters(&query));
        }
        let describe = |Hit { record, score, snippet, why, .. }: Hit| Found {
            method: Method::from(&record),
            end_line: record.end_line,
            summary: record.doc.and_then(|doc| words::short_summary(&doc)),
            score,
            why,
            snippet,
        };
        let next_offset = (has_more && window.limit > 0).then_some(window.offset + window.limit);
        Ok(Results { page: Page { results: hits.into_iter().map(describe).collect(), next_offset }, total, notes })
    }

    pub(crate) fn hits(
        &self,
        typed: &str,
        mut query: Query,
        window: Window,
        wants_snippets: bool,
        deadline: Option<Instant>,
    ) -> Result<Hits> {
        window.check()?;
        query.conditions.iter_mut().try_for_each(|(condition, _)| self.bind(condition))?;
        let whole = std::mem::take(&mut query.text);
        let (prose, mut frames) = pasted::split_frames(&whole);
        frames.retain(|frame| self.index.has_class(frame.type_name));
        frames.truncate(MAX_FRAMES);
        let is_brief = prose.split_whitespace().nth(MAX_OTHER_WORDS).is_none();
        let names = frames.iter().map(|frame| format!("\n{}.{}", last_segment(frame.type_name), frame.method));
        query.text = prose + &names.unique().take(NAMED_FRAMES).join("");

        let model = self.embedding.as_ref().map(|it| &it.model);
        self.index.search(&search::Request {
            query: &query,
            typed,
            is_brief,
            frames: &if is_brief { self.methods_of(&frames)? } else { Vec::new() },
            frame_types: &frames.iter().map(|frame| frame.type_name).unique().collect_vec(),
            vector: model.map(|model| model.embed_query(&query.text)).transpose()?.flatten(),
            is_encoded: model.is_some_and(|it| matches!(it.model, Model::Onnx(_))),
            wants_snippets,
            offset: window.offset,
            limit: window.limit,
            deadline,
        })
    }

    fn methods_of(&self, frames: &[Frame]) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        for frame in frames {
            match methods::methods_of_frame(&self.snapshot, frame) {
                Ok(found) => places.extend(found.iter().filter_map(|method| self.index.find(method.method_id?))),
                Err(error) if error.kind == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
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
