//! Fits a tag to a network's neurons.

use itertools::Itertools;
use rayon::prelude::*;

use super::examples::Passage;
use super::fit::{MIN_EXAMPLES, rounded};
use crate::error::{Error, Result};
use crate::facts::Text;
use crate::models::labels::{Absentees, MIN_CLASS, Subject, classes, observations};
use crate::neurons::probe::Observations;
use crate::neurons::property::Property;
use crate::neurons::regression::{Goal, Regression};
use crate::neurons::tags::{Detector, Fit, Quality, listing_key};
use crate::tables::MethodRow;
use crate::tables::read::Snapshot;

/// A tag is fitted to at most this many methods without the property, and with it.
const MAX_NEGATIVES: usize = 20_000;
const MAX_POSITIVES: usize = 5000;
const FOLDS: usize = 5;
/// A counterexample counts as this share of all the unlabelled methods, divided by the number of examples.
const COUNTEREXAMPLE_SHARE: usize = 4;

/// Fits to all the methods, and measures by cross-validation how a fit does on those that it has not seen.
pub(super) fn fit(
    snapshot: &Snapshot,
    definition: &mut Property,
    balanced: bool,
    network: &str,
    absentees: &mut Absentees,
) -> Result<(Fit, Quality)> {
    let all = classes::subjects(snapshot)?;
    let mut least = MIN_CLASS;
    let mut counterexamples = Vec::new();
    if let Property::Examples { like, unlike } = definition {
        for name in like.iter_mut().chain(unlike.iter_mut()) {
            if Passage::names_lines(name) {
                let cause =
                    format!("`{name}` is a range of lines, and the network `{network}` reads only whole methods");
                return Err(Error::usage(cause).hint("name the method, or use a behaviour network"));
            }
            if let Some(lasting) = Passage::find(snapshot, name).ok().and_then(|it| it.lasting_name(snapshot)) {
                *name = lasting;
            }
        }
        let ids: Vec<_> = unlike.iter().filter_map(|name| classes::indexed_id(snapshot, name).ok()).collect();
        least = MIN_EXAMPLES;
        counterexamples = all.iter().filter(|subject| ids.contains(&subject.id)).collect();
    }
    let [all_negatives, all_positives] = classes::of_property(snapshot, &all, definition, false, least, absentees)?;
    let negatives = &all_negatives[..all_negatives.len().min(MAX_NEGATIVES)];
    let positives = &all_positives[..all_positives.len().min(MAX_POSITIVES)];
    let repeats = (negatives.len() / (COUNTEREXAMPLE_SHARE * positives.len())).max(1);
    let methods = [positives, negatives, &counterexamples.repeat(repeats)].concat();
    let labels = (0..methods.len()).map(|at| at < positives.len()).collect_vec();
    let share = |drawn: &[&Subject], all: &[&Subject]| drawn.len() as f32 / all.len() as f32;
    let negative_weight = share(positives, &all_positives) / share(negatives, &all_negatives);
    let (goal, folds) = match (&*definition, balanced) {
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
    let mut fit = Fit { model, bias: rounded(bias), ..Fit::default() };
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
    list_methods(snapshot, &all, definition, &mut fit)?;
    Ok((fit, held_out))
}

/// What a definition says of a method stands, whatever the neurons say.
fn list_methods(snapshot: &Snapshot, all: &[Subject], definition: &Property, fit: &mut Fit) -> Result<()> {
    let labels = classes::listed(snapshot, all, definition, &mut Absentees::Skip(Vec::new()))?.labels;
    if labels.is_empty() {
        return Ok(());
    }
    let key = |row: MethodRow| Some((*labels.get(&row.method_id)?, listing_key(&row.type_name, &row.signature)));
    for (has_tag, key) in snapshot.scan(&["method_id", "type_name", "signature"], key)? {
        let list = if has_tag { &mut fit.listed } else { &mut fit.excluded };
        list.insert(key);
    }
    Ok(())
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
