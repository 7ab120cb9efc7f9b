//! The rough score of each document of one part: a weighted sum over its postings.

use multiversion::multiversion;

use super::Part;
use super::behaviours::Doing;
use super::entries::{Bundle, Span};
use super::matching::{List, Matches};
use super::segment::{Field, Section};
use super::terms::Intent;

/// What a type gains from its best member.
const BEST_MEMBER: f32 = 0.4;
/// What a behaviour that is all that the query says is worth, beside its words in a body.
const BEHAVIOUR: f32 = 8.0;

/// No score is negative.
pub(super) struct RoughScores {
    /// By document, for its own terms.
    pub own: Vec<f32>,
    /// By position among the types: for a head, the score of its whole file's text.
    pub contents: Vec<f32>,
}

impl RoughScores {
    pub fn new(part: &Part, lists: &[List], doing: &[Doing], matches: &Matches, intent: Intent) -> Self {
        let first_type = part.segment.first_type();
        let mut own = vec![0.0; part.segment.documents()];
        let mut contents = vec![0.0; part.segment.types().len()];
        for list in lists {
            let weight = field_weight(list.field, intent);
            if list.field == Field::Content {
                list.add_to(&mut contents, first_type, weight * matches.file_weights[list.word]);
            } else {
                list.add_to(&mut own, 0, weight * matches.weights[list.word]);
            }
        }
        let whole_query = matches.weights.iter().sum::<f32>().max(1.0);
        for &(method, merit, _) in doing {
            own[method as usize] += BEHAVIOUR * whole_query * merit.powi(3);
        }
        Self { own, contents }
    }

    /// By position among the types.
    pub fn of_types(&self) -> &[f32] {
        &self.own[self.own.len() - self.contents.len()..]
    }

    /// A type's whole score. For a head, the members are those of its file.
    pub fn with_members(&self, part: &Part, position: usize) -> f32 {
        let best_member = self.best_member(part, part.segment.first_type() + position as u32);
        let of_member = best_member.map_or(0.0, |member| self.own[member as usize]);
        type_score(self.of_types()[position], self.contents[position], of_member)
    }

    /// Of a type, or of the whole file if that is its head. `None` if none matches.
    pub fn best_member(&self, part: &Part, ty: u32) -> Option<u32> {
        let [methods, fields, _] = part.segment.within(ty);
        let mut best = (None, 0.0);
        for member in methods.chain(fields) {
            if self.own[member as usize] > best.1 {
                best = (Some(member), self.own[member as usize]);
            }
        }
        best.0
    }

    /// For each bundle, what none of its members can exceed, and what none of its types can.
    pub fn bounds(&self, part: &Part) -> Vec<[f32; 2]> {
        bounds(part.segment.section(Section::Bundles), &self.own, self.of_types(), &self.contents)
    }
}

fn type_score(own: f32, contents: f32, best_member: f32) -> f32 {
    own + (contents + BEST_MEMBER * best_member)
}

#[multiversion(targets = "simd")]
fn bounds(bundles: &[Bundle], own: &[f32], of_types: &[f32], contents: &[f32]) -> Vec<[f32; 2]> {
    let mut bounds = Vec::with_capacity(bundles.len());
    for bundle in bundles {
        let member = highest(own, bundle.methods).max(highest(own, bundle.fields));
        let ty = highest(of_types, bundle.types);
        bounds.push([member + ty, type_score(ty, highest(contents, bundle.types), member)]);
    }
    bounds
}

/// The scores' bits are in the order of the scores, and a maximum of integers is vectorised.
#[inline(always)]
fn highest(scores: &[f32], span: Span) -> f32 {
    f32::from_bits(scores[span.range()].iter().fold(0, |most, score| most.max(score.to_bits())))
}

fn field_weight(field: Field, intent: Intent) -> f32 {
    let [action, subject] = match field {
        Field::Name => [3.0, 2.0],
        Field::Verb | Field::NamePair | Field::TypePair => [0.8, 0.8],
        Field::WholeName | Field::WholeType if intent.is_name => [20.0, 20.0],
        Field::WholeType if intent.is_report => [4.0, 4.0],
        Field::WholeName | Field::WholeType | Field::WholeWord => [1.5, 1.5],
        Field::WholeOuter => [1.0, 1.0],
        Field::Header => [0.8, 0.5],
        Field::Body => [2.0, 1.5],
        Field::Summary | Field::Doc => [1.5, 1.0],
        Field::TypeName => [1.2, 3.0],
        Field::TypeSummary => [0.2, 0.8],
        Field::TypeDoc => [0.5, 2.0],
        Field::Members | Field::Setting => [0.2, 0.8],
        Field::Content if intent.is_report => [6.0, 6.0],
        Field::Content => [2.0, 3.0],
        _ => [0.0, 0.0],
    };
    if intent.is_action { action } else { subject }
}
