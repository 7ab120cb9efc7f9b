//! All that a server keeps for one snapshot. Any number of threads may ask it at once.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::editor::complete::{Answer, Choice, Completer};
use super::editor::workspace::Workspace;
use super::live::Live;
use super::search::Searcher;
use super::status::Status;
use crate::complete::model::RankerModel;
use crate::derived::completion::SiteIndex;
use crate::derived::text::TextIndex;
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::java::Extractor;
use crate::java::structure::Spelled;
use crate::neurons::Activation;
use crate::progress::{Progress, Silent};
use crate::query::status;
use crate::search::{Record, words};
use crate::store::Shard;
use crate::tables::TagRow;
use crate::tables::read::Method;
use crate::tables::read::Snapshot;
use crate::tables::read::neurons;

const ACTIVE_NEURONS: usize = 24;

pub struct Service {
    pub searcher: Searcher,
    model: Arc<RankerModel>,
    /// Made by the first request that needs it.
    completion: OnceLock<(Arc<Workspace>, Arc<SiteIndex>)>,
    idle_completers: Mutex<Vec<Completer>>,
    status: OnceLock<Arc<Status>>,
    /// With whether it is this snapshot's. Until a request needs it, it is an earlier one's.
    text: Mutex<Option<(Arc<TextIndex>, bool)>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Description {
    #[serde(flatten)]
    pub method: Method,
    pub end_line: i32,
    pub complexity: i32,
    pub doc: Option<Text>,
    pub source: Text,
    pub tags: Vec<Text>,
    /// Those of its tags that are inferred, and may be wrong. The others are known.
    pub inferred_tags: Vec<Text>,
    /// Those that fire most strongly for it, one for each name, with behaviours, the named and the specific first.
    pub neurons: Vec<ActiveNeuron>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ActiveNeuron {
    pub network: Text,
    /// `LAYER:NUMBER`.
    pub id: String,
    /// Null if it has none, or if its name may not be true of this method.
    pub name: Option<Text>,
    pub value: f32,
    /// For a behaviour, the code that its fragments share.
    pub skeleton: Option<String>,
    /// For a behaviour, the lines of the file that made it fire.
    pub lines: Vec<i32>,
}

impl Service {
    /// Only the first snapshot's progress is reported.
    pub fn follow(
        snapshot: Snapshot,
        model: Arc<RankerModel>,
        progress: &dyn Progress,
        on_failure: fn(&Error),
    ) -> Result<Live<Self>> {
        let first = Self::new(snapshot.into(), None, model, progress)?;
        let make = |snapshot, last: &Self| Self::new(snapshot, Some(last), last.model.clone(), &Silent);
        Ok(Live::follow(first.searcher.snapshot.clone(), first, make, on_failure))
    }

    pub fn new(
        snapshot: Arc<Snapshot>,
        previous: Option<&Self>,
        model: Arc<RankerModel>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let searcher = Searcher::new(snapshot, previous.map(|it| &it.searcher), progress)?;
        let (completion, idle_completers, status) = Default::default();
        let text = previous.and_then(|it| it.text.try_lock()?.clone()).map(|(index, _)| (index, false)).into();
        let service = Self { searcher, model, completion, idle_completers, status, text };
        if let Some(previous) = previous.and_then(|it| it.completion.get()) {
            service.completion(Some(previous))?;
        }
        Ok(service)
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.searcher.snapshot
    }

    pub fn status(&self) -> Result<Arc<Status>> {
        once(&self.status, || status::of_snapshot(self.snapshot()).map(Arc::new))
    }

    pub fn text_index(&self) -> Result<Arc<TextIndex>> {
        let mut kept = self.text.lock();
        if let Some((index, true)) = &*kept {
            return Ok(index.clone());
        }
        let index = Arc::new(TextIndex::new(self.snapshot(), kept.as_ref().map(|(index, _)| &**index), &Silent)?);
        *kept = Some((index.clone(), true));
        Ok(index)
    }

    pub fn describe(&self, method: Method) -> Result<Description> {
        let snapshot = self.snapshot();
        let record = self.searcher.record(&method);
        let record = record
            .ok_or_else(|| Error::not_found(format!("{method:#} is called here, but has no source in the index")))?;
        let shard = method.file().and_then(|file| snapshot.manifest.shard_of(&file));
        let tags = snapshot.rows::<TagRow>(shard, TagRow::COLUMNS)?;
        let mut neurons = behaviours_of(snapshot, &record.source, method.start_line.unwrap_or_default())?;
        if let Some(shard) = shard {
            neurons.extend(self.word_neurons(shard, &record)?);
        }
        let own_tags = tags.iter().filter(|row| row.method_id == record.id);
        let is_inferred = |row: &&TagRow| !snapshot.manifest.tags[row.tag.as_str()].is_known(row.score);
        Ok(Description {
            method,
            end_line: record.end_line,
            complexity: record.complexity,
            doc: record.doc,
            source: record.source,
            tags: own_tags.clone().map(|row| row.tag.clone()).collect(),
            inferred_tags: own_tags.filter(is_inferred).map(|row| row.tag.clone()).collect(),
            neurons,
        })
    }

    /// A neuron keeps its name if the method has those words, or if it was named on this code and fires strongly.
    fn word_neurons(&self, shard: &Shard, record: &Record) -> Result<Vec<ActiveNeuron>> {
        let all = &self.searcher.neurons;
        let fired = neurons::kept_activations(self.snapshot(), shard, all)?;
        let Some((_, fired)) = fired.iter().find(|(id, _)| *id == record.id) else { return Ok(Vec::new()) };
        let network = &all[0].network;
        let is_pretrained = self.snapshot().manifest.models.networks[network.as_str()].is_pretrained();
        let named_here = if is_pretrained { None } else { Some(self.snapshot().network(network)?) };
        let stems: FxHashSet<Text> = words::stems(&record.source).collect();
        let mut active = Vec::new();
        for activation in fired {
            let neuron = &all[activation.neuron];
            let is_confirmed = named_here.as_ref().is_some_and(|network| network.is_strong(activation));
            let is_true = |name: &Text| is_confirmed || words::stems(name).all(|it| stems.contains(&it));
            let described = ActiveNeuron {
                network: network.clone(),
                id: neuron.id(),
                name: neuron.name.clone().filter(is_true),
                value: activation.value,
                skeleton: None,
                lines: Vec::new(),
            };
            active.push((neuron.layer, described));
        }
        // Activations compare only within a layer, and the first layer is the most specific.
        active.sort_by(|(_, a), (_, b)| b.value.total_cmp(&a.value));
        active.sort_by_key(|(layer, neuron)| (neuron.name.is_none(), *layer));
        let distinct =
            active.into_iter().map(|(_, it)| it).unique_by(|it| it.name.clone().ok_or_else(|| it.id.clone()));
        Ok(distinct.take(ACTIVE_NEURONS).collect())
    }

    /// Without `text`, the file is taken as it was indexed. Nothing else is read from the disk.
    pub fn complete(
        &self,
        path: &str,
        text: Option<String>,
        [line, col]: [usize; 2],
        choice: Choice,
    ) -> Result<Vec<Answer>> {
        let (workspace, sites) = self.completion(None)?;
        let file = workspace.file(path)?;
        let text = text.map_or_else(|| workspace.indexed_text(&file), |text| Ok(Some(text)))?;
        let text = text.ok_or_else(|| {
            Error::not_found(format!("{path} is not a file of the index")).hint("send its `text` too")
        })?;
        let idle = self.idle_completers.lock().pop();
        let mut completer = idle.unwrap_or_else(|| Completer::new(workspace, sites, self.model.clone()));
        let answers = completer.answer(&file, &text, [line, col], choice);
        self.idle_completers.lock().push(completer);
        answers
    }

    fn completion(
        &self,
        previous: Option<&(Arc<Workspace>, Arc<SiteIndex>)>,
    ) -> Result<(Arc<Workspace>, Arc<SiteIndex>)> {
        once(&self.completion, || {
            let workspace = Workspace::new(self.searcher.snapshot.clone(), previous.map(|it| &*it.0))?;
            Ok((workspace.into(), SiteIndex::new(self.snapshot(), previous.map(|it| &*it.1))?.into()))
        })
    }
}

/// The named first, then the strongest.
pub(super) fn behaviours_of(snapshot: &Snapshot, source: &str, start_line: i32) -> Result<Vec<ActiveNeuron>> {
    let Some(name) = snapshot.behaviour_network() else { return Ok(Vec::new()) };
    let network = snapshot.network(name)?;
    let Some(behaviours) = network.behaviours() else { return Ok(Vec::new()) };
    let describe = |method: &crate::java::Method| {
        let method = Spelled::read(method.syntax);
        let mut fired = behaviours.encoder().activate(&method.structure);
        let is_unnamed = |it: &Activation| network.name(it.neuron).is_none();
        fired.sort_by(|a, b| is_unnamed(a).cmp(&is_unnamed(b)).then(b.value.total_cmp(&a.value)));
        let mut neurons = Vec::new();
        for Activation { neuron, value } in fired.into_iter().take(ACTIVE_NEURONS) {
            neurons.push(ActiveNeuron {
                network: name.into(),
                id: format!("0:{neuron}"),
                name: network.name(neuron).map(Text::new),
                value,
                skeleton: Some(behaviours.skeletons[neuron].clone()),
                lines: behaviours.lines(neuron, &method).into_iter().map(|line| start_line + line as i32).collect(),
            });
        }
        neurons
    };
    Ok(Extractor::for_text().extract_member(source, describe).unwrap_or_default())
}

/// A failure is not kept, so the next request tries again.
fn once<T: Clone>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<T> {
    cell.get().cloned().map_or_else(|| make().map(|made| cell.get_or_init(|| made).clone()), Ok)
}
