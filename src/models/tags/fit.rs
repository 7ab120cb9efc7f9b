//! Fits a tag to a snapshot's neurons.

use itertools::Itertools;
use rayon::prelude::*;

use crate::error::{Error, IoContext, Result};
use crate::facts::{Text, fingerprint};
use crate::models::labels::{Absentees, MIN_CLASS, Subject, classes, observations};
use crate::neurons::probe::Observations;
use crate::neurons::property::Property;
use crate::neurons::tags::{Detector, Fit, Goal, Quality, Regression, Tag};
use crate::tables::read::{Snapshot, methods};

const MIN_EXAMPLES: usize = 3;
/// A tag is fitted to at most this many methods without the property, and with it.
const MAX_NEGATIVES: usize = 20_000;
const MAX_POSITIVES: usize = 5000;
const FOLDS: usize = 5;
/// A counterexample counts as this share of all the unlabelled methods, divided by the number of examples.
const COUNTEREXAMPLE_SHARE: usize = 4;

/// The network that a tag was last fitted to, if there still is one of that name.
pub fn network_of<'t>(snapshot: &Snapshot, tag: &'t Tag) -> Option<&'t str> {
    let models = &snapshot.manifest.models;
    let fit = tag.fits().find(|fit| models.suit(fit));
    let fit = fit.or_else(|| tag.fits().find(|fit| models.networks.contains_key(&fit.network)));
    fit.map(|fit| fit.network.as_str())
}

/// Fits a saved tag to this snapshot's network. It keeps its fits for other models.
pub fn refit_tag(snapshot: &Snapshot, tag: &Tag, network: Option<&str>, absentees: &mut Absentees) -> Result<Tag> {
    let network = network.or(network_of(snapshot, tag));
    let mut refitted = fit_tag(snapshot, tag.definition.clone(), tag.balanced, network, absentees)?;
    refitted.add_fits_of(tag.clone());
    Ok(refitted)
}

/// Fits to all the methods, and measures by cross-validation how a fit does on those that it has not seen.
pub fn fit_tag(
    snapshot: &Snapshot,
    mut definition: Property,
    balanced: bool,
    network: Option<&str>,
    absentees: &mut Absentees,
) -> Result<Tag> {
    let network = snapshot.network_name(network)?;
    let all = classes::subjects(snapshot)?;
    let mut least = MIN_CLASS;
    let mut counterexamples = Vec::new();
    if let Property::Examples { like, unlike } = &mut definition {
        for name in like.iter_mut().chain(unlike.iter_mut()) {
            spell_out(snapshot, name);
        }
        let ids: Vec<_> = unlike.iter().filter_map(|name| classes::indexed_id(snapshot, name).ok()).collect();
        least = MIN_EXAMPLES;
        counterexamples = all.iter().filter(|subject| ids.contains(&subject.id)).collect();
    }
    let [all_negatives, all_positives] = classes::of_property(snapshot, &all, &definition, false, least, absentees)?;
    let negatives = &all_negatives[..all_negatives.len().min(MAX_NEGATIVES)];
    let positives = &all_positives[..all_positives.len().min(MAX_POSITIVES)];
    let repeats = (negatives.len() / (COUNTEREXAMPLE_SHARE * positives.len())).max(1);
    let methods = [positives, negatives, &counterexamples.repeat(repeats)].concat();
    let labels = (0..methods.len()).map(|at| at < positives.len()).collect_vec();
    let share = |drawn: &[&Subject], all: &[&Subject]| drawn.len() as f32 / all.len() as f32;
    let negative_weight = share(positives, &all_positives) / share(negatives, &all_negatives);
    let (goal, folds) = match (&definition, balanced) {
        (Property::Examples { .. }, _) => {
            (Goal::Likeness, (0..methods.len()).map(|at| at % FOLDS.min(positives.len())).collect())
        }
        (_, true) => (Goal::Balance, observations::deal_files(&methods, &labels, FOLDS)),
        (_, false) => (Goal::F1 { negative_weight }, observations::deal_files(&methods, &labels, FOLDS)),
    };

    let (neurons, observed) = observations::observe(snapshot, network, &methods, labels)?;
    let [wrong, right] = cross_validate(&observed, &folds, positives.len() + negatives.len(), goal);
    let held_out = Quality {
        precision: rounded(right as f32 / (right as f32 + wrong as f32 * negative_weight).max(1.0)),
        recall: rounded(right as f32 / positives.len() as f32),
        positives: all_positives.len(),
    };

    let Regression { bias, terms } = Regression::fit(&observed, &vec![true; methods.len()], goal);
    if terms.is_empty() {
        let cause = format!("{definition}: no neuron of `{network}` speaks for it");
        return Err(Error::not_found(cause).hint("give other methods"));
    }
    let model = snapshot.manifest.models.networks[network].fingerprint().into();
    let mut fit = Fit { network: network.into(), model, bias: rounded(bias), neurons: Vec::new() };
    for (position, weight, full_at) in terms {
        let neuron = &neurons[position];
        fit.neurons.push(Detector {
            layer: neuron.layer as u16,
            neuron: neuron.neuron as u32,
            name: neuron.name.as_ref().map(Text::to_string),
            weight: rounded(weight),
            full_at: rounded(full_at),
        });
    }
    let fitted_to = Some(definition_hash(&definition, balanced)?);
    Ok(Tag { balanced, definition, fitted_to, held_out: Some(held_out), fit: Some(fit), other_fits: Vec::new() })
}

/// Gives an example its full name, if that identifies it. A name outlasts a line number.
fn spell_out(snapshot: &Snapshot, name: &mut String) {
    let Ok(method) = methods::find_one(snapshot, name) else { return };
    let full = format!("{method:#}");
    if methods::find_one(snapshot, &full).is_ok() {
        *name = full;
    }
}

/// How many of the first `scored` methods are tagged wrongly and rightly by fits that have not seen them.
fn cross_validate(observed: &Observations, folds: &[usize], scored: usize, goal: Goal) -> [usize; 2] {
    let validate = |fold: usize| {
        let seen = folds.iter().map(|&own| own != fold).collect_vec();
        let unseen = (0..folds.len()).map(|at| !seen[at] && at < scored).collect_vec();
        Regression::fit(observed, &seen, goal).tagged(observed, &unseen)
    };
    (0..FOLDS).into_par_iter().map(validate).reduce(|| [0; 2], |a, b| [a[0] + b[0], a[1] + b[1]])
}

/// To four digits, which keeps a tag's file readable.
fn rounded(value: f32) -> f32 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

/// The same in every clone, wherever a file of labels lies.
fn definition_hash(definition: &Property, balanced: bool) -> Result<String> {
    let hash = match definition {
        Property::Labels(file) => fingerprint(&(balanced, std::fs::read(file).doing("read", file)?)),
        other => fingerprint(&(balanced, other)),
    };
    Ok(format!("{hash:016x}"))
}
