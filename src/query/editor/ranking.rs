//! The learned order of all that is offered at one cursor.

use itertools::Itertools;

use super::suggestion::Suggestion;
use crate::complete::arguments::{Guess, Supply};
use crate::complete::buffer::Focus;
use crate::complete::features;
use crate::complete::merge::{self, RankedCall};
use crate::complete::model::RankerModel;
use crate::complete::sites::{Neighbourhood, Place};
use crate::derived::completion::SiteIndex;
use crate::embed::kernels::softmax;
use crate::embed::matrix::Matrix;
use crate::resolve::{NameKind, NameOffer, Offers, Overload};

/// All that can be written at a cursor.
pub struct Scene<'s> {
    pub focus: &'s Focus,
    pub offers: &'s Offers<'s>,
    pub project: &'s Neighbourhood<'s>,
    pub sites: &'s SiteIndex,
}

/// The candidates after the first network, and before the second.
pub struct Shortlist<'s> {
    /// Positions among the offered methods, the best first, each with the logarithm of its probability.
    pub calls: Vec<(usize, f32)>,
    /// For the first of those calls, and then for each offered name.
    pub features: Matrix,
    /// For those calls that have features.
    guesses: Vec<(Vec<Overload>, Guess)>,
    examples: Vec<Option<Place>>,
    supply: Supply<'s>,
}

impl<'s> Scene<'s> {
    pub fn shortlist(&self, model: &RankerModel) -> Shortlist<'s> {
        let Self { focus, offers, project, sites } = *self;
        let (features, examples) = features::describe(focus, offers, project, &model.prior);
        let logits = model.score_calls(&features);
        let mut probabilities = logits.clone();
        softmax(&mut probabilities);
        let order = self.best_calls(&logits, usize::MAX);

        let supply = Supply::new(focus, &offers.in_scope);
        let guesses = order.iter().take(merge::CALLS).map(|&at| self.guess(at, &supply)).collect_vec();
        let mut ranked = Vec::new();
        for (&at, (_, guess)) in order.iter().zip(&guesses) {
            ranked.push(RankedCall {
                offer: &offers.methods[at],
                probability: probabilities[at],
                logit: logits[at],
                guess,
                is_called_anywhere: examples[at].is_some() || supply.is_called_in_file(offers.methods[at].name),
            });
        }
        let features = merge::describe(focus, offers, &ranked, &supply, &sites.names.usage_around(&focus.unit.file));
        let calls = order.into_iter().map(|at| (at, probabilities[at].max(f32::MIN_POSITIVE).ln())).collect();
        Shortlist { calls, features, guesses, examples, supply }
    }

    pub fn learned(&self, model: &RankerModel, puts_calls_first: bool, limit: usize) -> Vec<Suggestion> {
        let Shortlist { calls, features, mut guesses, examples, supply } = self.shortlist(model);
        let mut corrections = model.score_merged(&features);
        let mut of_names = corrections.split_off(guesses.len());
        let lowest = corrections.iter().copied().reduce(f32::min).unwrap_or_default();
        corrections.resize(calls.len(), lowest);
        let mut scores = calls.iter().zip(corrections).map(|((_, start), correction)| start + correction).collect_vec();
        scores.append(&mut of_names);
        let waits = |position: usize| puts_calls_first && position >= calls.len();
        let best_first = |&a: &usize, &b: &usize| waits(a).cmp(&waits(b)).then(scores[b].total_cmp(&scores[a]));
        let order = (0..scores.len()).sorted_by(best_first).take(limit).collect_vec();
        softmax(&mut scores);

        let mut suggestions = Vec::new();
        for position in order {
            let Some(&(at, _)) = calls.get(position) else {
                suggestions.push(name_suggestion(&self.offers.names[position - calls.len()], scores[position]));
                continue;
            };
            let guess = guesses.get_mut(position).map_or_else(|| self.guess(at, &supply), std::mem::take);
            let example = examples[at].map(|place| self.sites.locate(place));
            suggestions.push(Suggestion { example, ..self.call_suggestion(at, scores[position], guess) });
        }
        suggestions
    }

    /// The calls alone, by another ranker's scores.
    pub fn by_scores(&self, scores: &[f32], limit: usize) -> Vec<Suggestion> {
        let supply = Supply::new(self.focus, &self.offers.in_scope);
        let best = self.best_calls(scores, limit).into_iter();
        best.map(|at| self.call_suggestion(at, scores[at], self.guess(at, &supply))).collect()
    }

    fn best_calls(&self, scores: &[f32], limit: usize) -> Vec<usize> {
        let methods = &self.offers.methods;
        let order = |&a: &usize, &b: &usize| scores[b].total_cmp(&scores[a]).then(methods[a].name.cmp(methods[b].name));
        (0..methods.len()).sorted_by(order).take(limit).collect()
    }

    fn guess(&self, method: usize, supply: &Supply) -> (Vec<Overload>, Guess) {
        let name = self.offers.methods[method].name;
        let overloads = (self.offers.overloads)(name);
        let guess = supply.guess(name, &overloads);
        (overloads, guess)
    }

    fn call_suggestion(&self, method: usize, score: f32, (overloads, guess): (Vec<Overload>, Guess)) -> Suggestion {
        let offer = &self.offers.methods[method];
        let mut arguments = Vec::new();
        for (position, variable) in guess.arguments.into_iter().enumerate() {
            arguments.push(variable.map_or_else(|| overloads[guess.overload].parameters[position].clone(), Into::into));
        }
        Suggestion {
            name: offer.name.into(),
            kind: NameKind::Method,
            score,
            is_guess: offer.is_guess(),
            overloads,
            arguments,
            detail: None,
            import: None,
            example: None,
        }
    }
}

fn name_suggestion(offer: &NameOffer, score: f32) -> Suggestion {
    let detail = if offer.kind == NameKind::Type { offer.origin } else { &offer.ty };
    Suggestion {
        name: offer.name.into(),
        kind: offer.kind,
        score,
        is_guess: false,
        overloads: Vec::new(),
        arguments: Vec::new(),
        detail: (!detail.is_empty()).then(|| detail.into()),
        import: offer.needs_import.then(|| offer.origin.into()),
        example: None,
    }
}
