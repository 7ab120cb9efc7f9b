//! What the second network knows of each candidate, so that it can put calls and other names in one order.
//!
//! A call's row does not depend on the names beside it, so the calls keep their order when they are listed alone.
//! Every feature is from 0 to 1.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::{Guess, Supply};
use super::buffer::Focus;
use super::context::{Words, hash, mix, word_hash};
use super::features::{SCOPE_FEATURES, Tally, compare, name_features, saturate, situation_features};
use crate::embed::matrix::Matrix;
use crate::embed::words::subtokens;
use crate::resolve::{Expects, NameKind, NameOffer, Offer, Offers};

/// So many of the best calls are ranked again. The others follow them.
pub const CALLS: usize = 12;
pub const COUNT: usize = CALL_FEATURES + NAME_FEATURES + SHARED_FEATURES;
const CALL_FEATURES: usize = 22;
const NAME_FEATURES: usize = 2 * SCOPE_FEATURES + 30;
const SHARED_FEATURES: usize = 3 * 12 + 3 + 6 + 6 + 17 + 3;
/// How many names away in the file a name still counts as close.
const CLOSE_NAMES: f32 = 60.0;

/// A call, as the first network ranks it.
pub struct RankedCall<'r> {
    pub offer: &'r Offer<'r>,
    /// Among the calls alone.
    pub probability: f32,
    pub logit: f32,
    pub guess: &'r Guess,
    pub is_called_anywhere: bool,
}

/// How many other files use a type or a field: in the whole project, and among the file's neighbours.
pub type Usage<'u> = &'u dyn Fn(u32) -> [u32; 2];

pub fn type_key(dotted_name: &str) -> u32 {
    hash(dotted_name)
}

pub fn field_key(owner: &str, name: &str) -> u32 {
    mix(hash(owner), hash(name))
}

#[derive(Clone, Default)]
struct Evidence {
    /// In the current member, and in the others.
    scopes: [Tally; 2],
    /// In the current member: how many names ago it was last used, and declared.
    used_ago: Option<usize>,
    declared_ago: Option<usize>,
    closeness: f32,
}

/// A row for each of the calls, which are the best first, and then for each of the names.
pub fn describe(focus: &Focus, offers: &Offers, calls: &[RankedCall], supply: &Supply, usage: Usage) -> Matrix {
    let mut shared = situation_features(&focus.situation, offers).to_vec();
    shared.extend(
        [Expects::Type, Expects::Creation, Expects::Annotation].map(|it| f32::from(focus.cursor.expects == it)),
    );
    let mut data = Vec::with_capacity(COUNT * (calls.len() + offers.names.len()));
    let comments = focus.comments.each_ref().map(|text| Comment::new(text));
    let finish_row = |name: &str, data: &mut Vec<f32>| {
        name_features(name, &focus.situation, data);
        prefix_features(name, &focus.prefix, data);
        for comment in &comments {
            comment.features(name, data);
        }
        data.extend(&shared);
    };
    for call in calls {
        call_features(call, &calls[0], supply, &mut data);
        place_features(call, offers, &mut data);
        data.extend([0.0; NAME_FEATURES]);
        finish_row(call.offer.name, &mut data);
    }
    let evidence = gather(focus, &offers.names);
    let mut all = [Tally::default(), Tally::default()];
    for own in &evidence {
        all[0].include(&own.scopes[0]);
        all[1].include(&own.scopes[1]);
    }
    for (offer, own) in offers.names.iter().zip(&evidence) {
        data.extend([0.0; CALL_FEATURES]);
        own.scopes[0].features(&all[0], &mut data);
        own.scopes[1].features(&all[1], &mut data);
        history_features(offer, own, focus, &mut data);
        declaration_features(offer, usage, &mut data);
        finish_row(offer.name, &mut data);
    }
    debug_assert_eq!(data.len(), COUNT * (calls.len() + offers.names.len()));
    Matrix { cols: COUNT, data }
}

fn gather(focus: &Focus, names: &[NameOffer]) -> Vec<Evidence> {
    let mut evidence = vec![Evidence::default(); names.len()];
    let positions: FxHashMap<u32, usize> = names.iter().map(|offer| hash(offer.name)).zip(0..).collect();
    let context = &focus.situation.context;
    for (age, name) in focus.situation.member.names.iter().rev().enumerate() {
        let Some(own) = positions.get(&name.hash).map(|&at| &mut evidence[at]) else { continue };
        if name.is_declaration {
            own.declared_ago.get_or_insert(age);
        } else if own.declared_ago.is_none() {
            own.used_ago.get_or_insert(age);
            compare(&mut own.scopes[0], context, &name.context);
        }
    }
    let (before, after) = focus.others.split_at(focus.position);
    let earlier = before.iter().rev().flat_map(|member| member.names.iter().rev()).enumerate();
    for (distance, name) in earlier.chain(after.iter().flat_map(|member| &member.names).enumerate()) {
        if let Some(&at) = positions.get(&name.hash).filter(|_| !name.is_declaration) {
            let own = &mut evidence[at];
            compare(&mut own.scopes[1], context, &name.context);
            own.closeness = own.closeness.max(CLOSE_NAMES / (CLOSE_NAMES + distance as f32));
        }
    }
    for own in &mut evidence {
        own.scopes[0].settle();
        own.scopes[1].settle();
    }
    evidence
}

fn call_features(call: &RankedCall, best: &RankedCall, supply: &Supply, out: &mut Vec<f32>) {
    let RankedCall { offer, probability, logit, guess, .. } = call;
    let squash = |logit: f32| 1.0 / (1.0 + (-logit / 5.0).exp());
    out.extend([1.0, probability.sqrt(), best.probability, squash(*logit), squash(best.logit)]);

    // How much of its subject is the name of a variable: of any, and of one that is still unused.
    let subject = Words::of(subtokens(offer.name).skip(1));
    let mut likeness = [0f32; 2];
    for variable in &supply.variables {
        let shared = subject.shared(&variable.words) as f32 / subject.with(variable.words).size().max(1) as f32;
        likeness[0] = likeness[0].max(shared);
        likeness[1] = likeness[1].max(shared * f32::from(variable.is_unused));
    }
    out.extend(likeness);

    let parameters = guess.arguments.len() as f32;
    let unfilled = guess.arguments.iter().filter(|it| it.is_none()).count() as f32;
    let unused = supply.variables.iter().filter(|it| it.is_unused).count() as f32;
    out.extend([saturate(parameters, 1.0), saturate(unfilled, 1.0), saturate(guess.merit, 3.0), saturate(unused, 1.0)]);
    out.extend([guess.takes_unused, offer.is_guess(), offer.returns_nothing()].map(f32::from));
    out.extend(offer.fit().map(f32::from));
}

/// A helper is often declared just after its only caller.
fn place_features(call: &RankedCall, offers: &Offers, out: &mut Vec<f32>) {
    let offer = call.offer;
    let current = offers.current_method.filter(|(class, _)| offer.owners.first() == Some(class));
    let step = current.map_or(0.0, |(_, position)| offer.position as f32 - position as f32);
    let ahead = if step > 0.0 { step.recip().sqrt() } else { 0.0 };
    let behind = if step < 0.0 { (-step).recip().sqrt() } else { 0.0 };
    let is_uncalled = f32::from(!call.is_called_anywhere);
    out.extend([current.is_some().into(), ahead, behind, is_uncalled, is_uncalled * ahead, offer.is_private().into()]);
}

struct Comment<'c> {
    identifiers: FxHashSet<&'c str>,
    words: FxHashSet<u32>,
}

impl<'c> Comment<'c> {
    fn new(text: &'c str) -> Self {
        let identifiers: FxHashSet<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        Self { words: identifiers.iter().flat_map(|it| subtokens(it)).map(word_hash).collect(), identifiers }
    }

    /// Whether it has the name, whether that is more than a word, and the share of the name's words that it has.
    fn features(&self, name: &str, out: &mut Vec<f32>) {
        if self.words.is_empty() {
            return out.extend([0.0; 3]);
        }
        let words = subtokens(name).count();
        let shared = subtokens(name).filter(|word| self.words.contains(&word_hash(word))).count();
        let is_named = self.identifiers.contains(name);
        out.extend([is_named.into(), (is_named && words > 1).into(), shared as f32 / words.max(1) as f32]);
    }
}

fn history_features(offer: &NameOffer, own: &Evidence, focus: &Focus, out: &mut Vec<f32>) {
    let situation = &focus.situation;
    for age in [own.used_ago, own.declared_ago] {
        out.extend([2.0, 12.0].map(|half| age.map_or(0.0, |age| half / (half + age as f32))));
    }
    let is_parameter = own.declared_ago.is_some_and(|age| situation.member.names.len() - age <= situation.header_names);
    let is_assigned = hash(offer.name) == situation.assigned;
    out.extend([is_parameter, is_assigned, own.used_ago == Some(0)].map(f32::from));
    out.push(own.closeness);
}

fn declaration_features(offer: &NameOffer, usage: Usage, out: &mut Vec<f32>) {
    let kinds = [NameKind::Variable, NameKind::Field, NameKind::Constant, NameKind::Type];
    out.extend(kinds.map(|kind| f32::from(offer.kind == kind)));
    out.extend(offer.fit.into_iter().chain(offer.traits).map(f32::from));
    let is_primitive = offer.ty.starts_with(char::is_lowercase);
    let is_exception = offer.name.ends_with("Exception") || offer.ty.ends_with("Exception");
    out.extend([offer.needs_import, is_primitive, offer.ty.ends_with("[]"), is_exception].map(f32::from));
    let [everywhere, nearby] = match offer.kind {
        NameKind::Type => usage(type_key(if offer.origin.is_empty() { offer.name } else { offer.origin })),
        NameKind::Field | NameKind::Constant => usage(field_key(offer.origin, offer.name)),
        NameKind::Variable | NameKind::Method => [0, 0],
    };
    out.extend([saturate(everywhere as f32, 3.0), saturate(everywhere as f32, 100.0), saturate(nearby as f32, 2.0)]);
    out.extend([saturate(offer.distance as f32, 1.0), saturate(offer.distance as f32, 6.0)]);
}

fn prefix_features(name: &str, prefix: &str, out: &mut Vec<f32>) {
    let is_plain = name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    let is_upper = prefix.starts_with(char::is_uppercase);
    out.extend([prefix.is_empty(), is_upper, name.starts_with(prefix), is_plain, name == prefix].map(f32::from));
    out.push(saturate(prefix.len() as f32, 2.0));
}
