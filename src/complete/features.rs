//! What the learned ranker knows of each candidate. Every feature is from 0 to 1.

use multiversion::multiversion;
use rustc_hash::FxHashMap;

use super::buffer::Focus;
use super::context::{Context, RECEIVER_TYPE, SLOTS, Situation, Words, hash};
use super::prior::{self, Prior};
use super::sites::{Key, Neighbourhood, Place};
use crate::embed::matrix::Matrix;
use crate::embed::words::subtokens;
use crate::resolve::{Offer, Offers, Receiver};

/// Raised by any change to what the features mean, since the weights are then void.
pub const VERSION: u32 = 1;
pub const COUNT: usize = 3 * SCOPE_FEATURES + 2 * SLOTS + 2 * prior::COUNTS + 3 * 12 + 7 + 22 + 17;
pub(super) const SCOPE_FEATURES: usize = SLOTS + 12;

/// How many sites are read on each side of the file: of the same method, and of the same name.
const MEMBER_REACH: usize = 128;
const NAME_REACH: usize = 16;
/// How many calls away in the file a call still counts as close.
const CLOSE_CALLS: f32 = 20.0;

/// How the cursor's context compares with those of one candidate's calls in one scope.
#[derive(Clone, Default)]
pub(super) struct Tally {
    matches: [f32; SLOTS],
    seen: f32,
    total: f32,
    /// The best site's share of equal slots, its two similarities of words, and the mean of the second.
    likeness: [f32; 4],
    best: Option<Place>,
}

/// Adds a site. Returns whether it is the most alike so far.
#[multiversion(targets = "simd")]
pub(super) fn compare(tally: &mut Tally, ours: &Context, theirs: &Context) -> bool {
    let mut equal = 0;
    for slot in 0..SLOTS {
        let is_equal = ours.slots[slot] == theirs.slots[slot];
        tally.matches[slot] += f32::from(is_equal);
        equal += u32::from(is_equal);
    }
    let shares = [
        (ours.near.shared(&theirs.near), ours.near.size() * theirs.near.size()),
        (ours.far.shared(&theirs.far), ours.far.size() * theirs.far.size()),
    ];
    let [near, far] = [
        shares[0].0 as f32 / (shares[0].1 as f32).sqrt().max(1.0),
        shares[1].0 as f32 / (shares[1].1 as f32).sqrt().max(1.0),
    ];
    let [slots, best_near, best_far, far_sum] = tally.likeness;
    let overall = 0.6 * equal as f32 / SLOTS as f32 + 0.2 * (near + far);
    tally.likeness = [slots.max(overall), best_near.max(near), best_far.max(far), far_sum + far];
    tally.seen += 1.0;
    overall > slots
}

impl Tally {
    fn gather(&mut self, project: &Neighbourhood, key: Key, reach: usize, name: u32, context: &Context) {
        let total = project.visit(key, reach, |site, place| {
            if site.name == name && compare(self, context, &site.context) {
                self.best = Some(place);
            }
        });
        self.total += total as f32;
    }

    /// Counts and similarities, as far as they compare between candidates.
    pub fn settle(&mut self) {
        self.total = self.total.max(self.seen);
        // The sites that were not read are far away, and would match less often.
        let scale = (self.total / self.seen.max(1.0)).sqrt();
        for count in &mut self.matches {
            *count *= scale;
        }
        self.likeness[3] /= self.seen.max(1.0);
    }

    /// For the tally of all candidates: counts are summed, and similarities take their highest.
    pub fn include(&mut self, other: &Self) {
        for (sum, count) in self.matches.iter_mut().zip(other.matches) {
            *sum += count;
        }
        for (best, value) in self.likeness.iter_mut().zip(other.likeness) {
            *best = best.max(value);
        }
        self.total += other.total;
    }

    pub fn features(&self, all: &Self, out: &mut Vec<f32>) {
        out.extend(self.matches.iter().zip(&all.matches).map(share));
        out.extend(self.likeness);
        out.extend(self.likeness.iter().zip(all.likeness).map(|(own, best)| (own / best.max(1e-3)).powi(4)));
        out.extend([
            share((&self.total, &all.total)),
            saturate(self.total, 1.0),
            saturate(self.total, 20.0),
            saturate(all.total, 30.0),
        ]);
    }
}

#[derive(Clone, Default)]
struct Evidence {
    /// In the file; in the project, by member; and in the project, by name.
    scopes: [Tally; 3],
    prior: [f32; prior::COUNTS],
    /// In the current method: how often it was called, how often on this receiver, and how lately.
    in_method: [f32; 3],
    /// How close the nearest of the other members' calls is.
    closeness: f32,
}

/// A row for each candidate, and the project's call of it that is most like the cursor.
pub fn describe(
    focus: &Focus,
    offers: &Offers,
    project: &Neighbourhood,
    prior: &Prior,
) -> (Matrix, Vec<Option<Place>>) {
    let mut context = focus.situation.context;
    context.slots[RECEIVER_TYPE] = hash(&offers.receiver_type) as u16;
    let mut evidence = vec![Evidence::default(); offers.methods.len()];
    gather_in_file(focus, offers, &mut evidence);
    for (offer, evidence) in offers.methods.iter().zip(&mut evidence) {
        let name = hash(offer.name);
        for owner in &offer.owners {
            evidence.scopes[1].gather(project, Key::Member(hash(owner), name), MEMBER_REACH, name, &context);
            if prior::covers(owner) {
                prior.add(hash(owner), name, &context, &mut evidence.prior);
            }
        }
        evidence.scopes[2].gather(project, Key::Name(name), NAME_REACH, name, &context);
        evidence.scopes.iter_mut().for_each(Tally::settle);
    }

    let mut all = Evidence::default();
    for own in &evidence {
        for (all, own) in all.scopes.iter_mut().zip(&own.scopes) {
            all.include(own);
        }
        for (sum, count) in all.prior.iter_mut().zip(own.prior) {
            *sum += count;
        }
    }
    let situation = &focus.situation;
    let mut data = Vec::with_capacity(COUNT * evidence.len());
    let shared = situation_features(situation, offers);
    let last_call =
        situation.member.calls.iter().rev().find_map(|call| offers.methods.iter().find(|it| it.name == call.name));
    for (offer, own) in offers.methods.iter().zip(&evidence) {
        count_features(own, &all, &mut data);
        name_features(offer.name, situation, &mut data);
        declaration_features(offer, last_call, &mut data);
        data.extend(shared);
    }
    debug_assert_eq!(data.len(), COUNT * evidence.len());
    (Matrix { cols: COUNT, data }, evidence.iter().map(|it| it.scopes[1].best).collect())
}

fn gather_in_file(focus: &Focus, offers: &Offers, evidence: &mut [Evidence]) {
    let positions: FxHashMap<u32, usize> = offers.methods.iter().map(|offer| hash(offer.name)).zip(0..).collect();
    let Situation { context, member, receiver, .. } = &focus.situation;
    for (age, call) in member.calls.iter().rev().enumerate() {
        let Some(own) = positions.get(&call.hash).map(|&at| &mut evidence[at]) else { continue };
        compare(&mut own.scopes[0], context, &call.context);
        let [count, on_receiver, recency] = own.in_method;
        own.in_method =
            [count + 1.0, on_receiver + f32::from(call.receiver == *receiver), recency.max(2.0 / (2 + age) as f32)];
    }
    let (before, after) = focus.others.split_at(focus.position);
    let earlier = before.iter().rev().flat_map(|member| member.calls.iter().rev()).enumerate();
    for (distance, call) in earlier.chain(after.iter().flat_map(|member| &member.calls).enumerate()) {
        let Some(own) = positions.get(&call.hash).map(|&at| &mut evidence[at]) else { continue };
        compare(&mut own.scopes[0], context, &call.context);
        own.closeness = own.closeness.max(CLOSE_CALLS / (CLOSE_CALLS + distance as f32));
    }
}

/// From 0 up towards 1, with a half at `half`.
pub(super) fn saturate(value: f32, half: f32) -> f32 {
    value / (value + half)
}

/// The root spreads out the small shares, among which most of the ranking happens.
fn share((count, sum): (&f32, &f32)) -> f32 {
    (count / (sum + 0.5)).sqrt()
}

fn count_features(own: &Evidence, all: &Evidence, out: &mut Vec<f32>) {
    for (own, all) in own.scopes.iter().zip(&all.scopes) {
        own.features(all, out);
    }
    out.extend(own.scopes[..2].iter().flat_map(|tally| tally.matches.map(|count| count / (tally.total + 1.0))));
    out.extend(own.prior.iter().zip(&all.prior).map(share));
    out.extend(own.prior.map(|count| saturate(count, 20.0)));
    out.extend([saturate(own.in_method[0], 1.0), saturate(own.in_method[1], 1.0), own.in_method[2], own.closeness]);
}

pub(super) fn name_features(name: &str, situation: &Situation, out: &mut Vec<f32>) {
    // The first word is often a bare verb, such as `get`, and the rest say what the method is about.
    let whole = Words::of(subtokens(name));
    let subject = Words::of(subtokens(name).skip(1));
    for neighbour in &situation.neighbours {
        let share = |words: &Words, of: &Words| words.shared(neighbour) as f32 / of.size().max(1) as f32;
        out.extend([share(&whole, &whole), share(&subject, &subject).powi(2), share(&whole, neighbour)]);
    }
    let is_own_name = name == situation.member.name;
    out.extend([f32::from(is_own_name), saturate(whole.size() as f32, 3.0), f32::from(name.starts_with("get"))]);
}

fn declaration_features(offer: &Offer, last_call: Option<&Offer>, out: &mut Vec<f32>) {
    let step = last_call
        .filter(|last| last.owners.first() == offer.owners.first())
        .map(|last| offer.position as f32 - last.position as f32);
    let ahead = step.filter(|it| *it > 0.0).map_or(0.0, f32::recip);
    let behind = step.filter(|it| *it < 0.0).map_or(0.0, |it| -it.recip());
    out.extend(offer.traits.map(f32::from));
    out.extend([
        saturate(offer.depth as f32, 2.0),
        saturate(offer.overloads as f32, 2.0),
        saturate(offer.least_arity as f32, 1.0),
    ]);
    out.extend([offer.arguments_at_hand, offer.takes_latest_variable, ahead, behind]);
}

pub(super) fn situation_features(situation: &Situation, offers: &Offers) -> [f32; 17] {
    let kinds = [Receiver::None, Receiver::Type, Receiver::Super].map(|kind| offers.receiver == kind);
    let flags = situation.traits.into_iter().chain(kinds).chain([situation.is_reference, offers.expects_type]);
    let sizes = [saturate(offers.methods.len() as f32, 40.0), saturate(situation.member.calls.len() as f32, 5.0)];
    let mut features = flags.map(f32::from).chain(sizes);
    std::array::from_fn(|_| features.next().unwrap_or_default())
}
