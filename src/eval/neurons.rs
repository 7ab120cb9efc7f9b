//! The neuron paper's Table I, with names visible and masked, and a count of the neuron names that hold.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::behaviours;
use crate::embed::{Embedder, FeatureReader, Input};
use crate::error::{ErrorKind, Result};
use crate::facts::{MethodId, Text};
use crate::java::Extractor;
use crate::models::labels::MIN_CLASS;
use crate::models::labels::classes;
use crate::neurons::probe::{Accuracy, Observations};
use crate::neurons::property::Property;
use crate::neurons::regression::{Goal, Regression};
use crate::neurons::{Activation, Network, positive};
use crate::progress::Progress;
use crate::query::neurons::probe::{Balanced, length_control};
use crate::query::neurons::ranking;
use crate::query::{Protocol, Snapshot};
use crate::tables::read::neurons;

/// A name holds if this many of its neuron's top methods have the term, out of this many.
const NAME_TEST: [usize; 2] = [40, 50];

#[derive(Debug, Serialize)]
pub struct Table {
    pub embedding: String,
    /// Where an embedding has no network, its own dimensions are probed.
    pub network: Option<String>,
    pub rows: Vec<Row>,
    pub names: Option<Names>,
}

/// Accuracies are from 0 to 1.
#[derive(Debug, Clone, Serialize)]
pub struct Row {
    pub property: String,
    pub is_about_names: bool,
    pub positives: usize,
    /// The paper's best, over its three embeddings.
    pub paper: f64,
    pub method_length: f64,
    /// The best neuron, with names visible and masked.
    pub neuron: [f64; 2],
    /// A balanced tag of up to eight neurons, likewise.
    pub tag: [f64; 2],
}

#[derive(Debug, Serialize)]
pub struct Names {
    pub named_neurons: usize,
    pub distinct: usize,
    /// Distinct names that hold for 80% of a neuron's top 50 methods in this index.
    pub holding: Vec<Text>,
}

#[derive(Debug, Serialize)]
pub struct Evaluation {
    pub protocol: Protocol,
    pub tables: Vec<Table>,
    /// Empty without a behaviour network.
    pub behaviours: Vec<behaviours::Row>,
    /// Why each missing row is missing.
    pub skipped: Vec<String>,
}

pub fn evaluate(
    snapshot: &Snapshot,
    network: Option<&str>,
    protocol: Protocol,
    progress: &dyn Progress,
) -> Result<Evaluation> {
    let only = network.map(|name| snapshot.network_name(Some(name))).transpose()?;
    let reads_structure = |name: &&str| snapshot.manifest.models.networks[*name].reads_structure();
    let mut behaviours = Vec::new();
    if let Some(network) = only.or(snapshot.behaviour_network()).filter(reads_structure) {
        behaviours = behaviours::evaluate(snapshot, network, progress)?;
    }
    let (tables, skipped) = if only.as_ref().is_some_and(reads_structure) {
        Default::default()
    } else {
        paper_tables(snapshot, only, protocol, progress)?
    };
    Ok(Evaluation { protocol, tables, behaviours, skipped })
}

/// Also returns why each missing row is missing.
fn paper_tables(
    snapshot: &Snapshot,
    only: Option<&str>,
    protocol: Protocol,
    progress: &dyn Progress,
) -> Result<(Vec<Table>, Vec<String>)> {
    let all = classes::subjects(snapshot)?;
    let mut samples = Vec::new();
    let mut skipped = Vec::new();
    for (property, paper) in Property::of_the_paper() {
        let classes = classes::of_property(
            snapshot,
            &all,
            &property,
            true,
            MIN_CLASS,
            &mut crate::models::labels::Absentees::Refuse,
        );
        match classes.and_then(|it| Ok((it[1].len(), Balanced::draw(&it).map_err(|error| error.about(&property))?))) {
            Ok((positives, sample)) => samples.push((property, paper, positives, sample)),
            Err(error) if error.kind == ErrorKind::Damaged => return Err(error),
            Err(error) => skipped.push(error.cause),
        }
    }
    let sampled = samples.iter().flat_map(|(.., sample)| &sample.methods).map(|it| (it.shard, it.id));
    let sources = ranking::methods_in(snapshot, sampled, |row| [row.source.to_string(), mask(&row.source, &row.name)])?;

    let models = snapshot.store.load_models(&snapshot.manifest.models)?;
    let mut tables = Vec::new();
    for embedding in &models.embeddings {
        let mut networks = models.networks.iter().filter(|it| it.input == embedding.name).map(Some).collect_vec();
        networks.resize(networks.len().max(1), None);
        networks.retain(|network| only.is_none_or(|only| network.is_some_and(|it| it.name == only)));
        if networks.is_empty() {
            continue;
        }
        progress.begin(&format!("applying {}", embedding.name), sources.len());
        let vectors = embed_both(&embedding.model, &sources, progress)?;
        for network in networks {
            progress.begin(&format!("probing {}", network.map_or(&embedding.name, |it| &it.name)), 0);
            let model = network.map(|it| &*it.model);
            let fired = activate_both(model, &vectors)?;
            let neurons = model.map_or(embedding.model.dimensions(), Network::neurons);
            let row = |(property, paper, positives, sample): &(Property, u8, usize, Balanced)| {
                let observed = [0, 1].map(|masked: usize| {
                    Observations::new(
                        sample.labels.clone(),
                        neurons,
                        sample.methods.iter().map(|it| &fired[&it.id][masked][..]),
                    )
                });
                let everything = vec![true; sample.labels.len()];
                let [first, second] =
                    if protocol == Protocol::HeldOut { sample.halves.each_ref() } else { [&everything; 2] };
                let both_ways = |score: &dyn Fn(&[bool], &[bool]) -> Accuracy| {
                    (score(first, second).value + score(second, first).value) / 2.0
                };
                let best_neuron =
                    |observed: &Observations| both_ways(&|pick, test| observed.probe(pick, test)[0].accuracy);
                let tag = |observed: &Observations| {
                    both_ways(&|pick, test| {
                        Accuracy::new(
                            Regression::fit(observed, pick, Goal::Balance).tagged(observed, test),
                            observed.class_sizes(test),
                        )
                    })
                };
                Row {
                    property: property.to_string(),
                    is_about_names: matches!(property, Property::Name(_)),
                    positives: *positives,
                    paper: f64::from(*paper) / 100.0,
                    method_length: best_neuron(&length_control(&sample.methods, &sample.labels)),
                    neuron: observed.each_ref().map(best_neuron),
                    tag: observed.each_ref().map(tag),
                }
            };
            tables.push(Table {
                embedding: embedding.name.to_string(),
                network: network.map(|it| it.name.to_string()),
                rows: samples.par_iter().map(row).collect(),
                names: network.map(|it| check_names(snapshot, &it.name, &it.model)).transpose()?,
            });
        }
    }
    Ok((tables, skipped))
}

/// Replaces the name with `m` wherever a parenthesis follows it.
fn mask(source: &str, name: &str) -> String {
    let mut masked = String::new();
    let mut done = 0;
    for (at, _) in source.match_indices(name) {
        let is_whole = !source[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '$');
        if is_whole && source[at + name.len()..].trim_start().starts_with('(') {
            masked.extend([&source[done..at], "m"]);
            done = at + name.len();
        }
    }
    masked + &source[done..]
}

type Both<T> = FxHashMap<MethodId, [T; 2]>;

fn embed_both(embedder: &Embedder, sources: &Both<String>, progress: &dyn Progress) -> Result<Both<Vec<f32>>> {
    let embed = |(extractor, reader): &mut (crate::java::Extractor, FeatureReader),
                 (&id, sources): (&MethodId, &[String; 2])| {
        let [visible, masked] = sources.each_ref().map(|source| {
            let input = extractor.extract_member(source, |method| Input::read(&embedder.settings, method, reader));
            input.map_or_else(|| Ok(vec![0.0; embedder.dimensions()]), |input| embedder.embed(&input))
        });
        progress.advance(1);
        Ok((id, [visible?, masked?]))
    };
    sources.par_iter().map_init(|| (Extractor::for_text(), FeatureReader::default()), embed).collect()
}

fn activate_both(network: Option<&Network>, vectors: &Both<Vec<f32>>) -> Result<Both<Vec<Activation>>> {
    let activate = |batch: &[(&MethodId, &[Vec<f32>; 2])]| {
        let vectors = batch.iter().flat_map(|(_, both)| both.iter().map(Vec::as_slice)).collect_vec();
        let fired = network
            .map_or_else(|| Ok(vectors.iter().copied().map(positive).collect()), |it| it.activate(&vectors.concat()))?;
        Ok(batch
            .iter()
            .zip(fired.into_iter().tuples())
            .map(|((id, _), (visible, masked))| (**id, [visible, masked]))
            .collect_vec())
    };
    let batches: Vec<_> = vectors.iter().collect_vec().par_chunks(128).map(activate).collect::<Result<_>>()?;
    Ok(batches.into_iter().flatten().collect())
}

fn check_names(snapshot: &Snapshot, name: &str, network: &Network) -> Result<Names> {
    let neurons = neurons::of_network(snapshot, name)?;
    let firings =
        ranking::scan_for_strongest(snapshot, &neurons, |it| if it.name.is_some() { NAME_TEST[1] } else { 0 })?;
    let sources = ranking::fired_methods(snapshot, &firings, |row| row.source)?;
    let read = |(extractor, reader): &mut (crate::java::Extractor, FeatureReader), (id, source): (MethodId, Text)| {
        (id, extractor.extract_member(&source, |method| reader.read(method)).unwrap_or_default())
    };
    let features: FxHashMap<_, _> =
        sources.into_par_iter().map_init(|| (Extractor::for_text(), FeatureReader::default()), read).collect();
    let holds = |&neuron: &usize| {
        let has_term = |term| {
            firings[neuron].iter().filter(|it| features[&it.method].terms.iter().any(|own| own.0 == term)).count()
        };
        network.named_term(neuron).is_some_and(|term| has_term(term) >= NAME_TEST[0])
    };
    let names = neurons.iter().filter_map(|it| it.name.as_ref());
    let holding =
        (0..neurons.len()).filter(holds).filter_map(|neuron| neurons[neuron].name.clone()).sorted().dedup().collect();
    Ok(Names { named_neurons: names.clone().count(), distinct: names.unique().count(), holding })
}

#[cfg(test)]
mod tests {
    #[test]
    fn masking_hides_the_declaration_and_its_calls_only() {
        let masked = super::mask("int size (int size) { return resize(size) + other.size(); }", "size");
        assert_eq!(masked, "int m (int size) { return resize(size) + other.m(); }");
    }
}
