//! Picks the documents of one part that are worth ranking, by their rough scores.

use std::cmp::Ordering;
use std::sync::atomic::{self, AtomicU32};

use super::entries::{Bundle, Entry, Traits, TypeEntry};
use super::rough::RoughScores;
use super::segment::Section;
use super::terms::Intent;
use super::{Part, Place};
use crate::facts::MethodId;

/// For a query that names a subject, only so many members of one type keep their rough scores.
const MEMBERS_OF_A_TYPE: usize = 5;
/// What the scores in a test are multiplied by.
const TEST: f32 = 0.7;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub score: f32,
    pub id: MethodId,
    pub place: Place,
    /// The document itself, or for a type, the member that matches best.
    pub member: Option<Place>,
}

pub(super) fn best_first(a: &Candidate, b: &Candidate) -> Ordering {
    b.score.total_cmp(&a.score).then((a.id, a.place.1).cmp(&(b.id, b.place.1)))
}

/// How one part's candidates are chosen.
pub(super) struct Choice<'c> {
    pub number: usize,
    pub part: &'c Part,
    pub scores: &'c RoughScores,
    pub intent: Intent,
    /// Whether the conditions alone make a match. The most complex then come first.
    pub needs_no_word: bool,
    pub allowed: Option<&'c [bool]>,
}

/// No lower score has a chance. The parts share it, so that each gains from what the others have found.
pub(super) struct Floor(AtomicU32);

impl Default for Floor {
    fn default() -> Self {
        Self(f32::MIN_POSITIVE.to_bits().into())
    }
}

/// The best so many candidates that it has been offered.
struct Best<'b> {
    count: usize,
    found: Vec<Candidate>,
    floor: &'b Floor,
}

impl Best<'_> {
    fn least(&self) -> f32 {
        f32::from_bits(self.floor.0.load(atomic::Ordering::Relaxed))
    }

    fn trim(&mut self) {
        if self.found.len() / 2 > self.count {
            let least = self.found.select_nth_unstable_by(self.count - 1, best_first).1.score;
            self.floor.0.fetch_max(least.to_bits(), atomic::Ordering::Relaxed);
            self.found.truncate(self.count);
        }
    }

    fn in_order(mut self) -> Vec<Candidate> {
        self.found.sort_unstable_by(best_first);
        self.found.truncate(self.count);
        if let Some(last) = self.found.get(self.count - 1) {
            self.floor.0.fetch_max(last.score.to_bits(), atomic::Ordering::Relaxed);
        }
        self.found
    }
}

impl Choice<'_> {
    /// The best members and the best types, each in order. `counts` and `floors` are for those two.
    pub fn best(&self, counts: [usize; 2], floors: &[Floor; 2]) -> [Vec<Candidate>; 2] {
        let bundles = self.part.segment.section::<Bundle>(Section::Bundles);
        let bounds = self.scores.bounds(self.part);
        let offers = [Self::offer_members, Self::offer_type];
        [0, 1].map(|side| {
            let mut best = Best { count: counts[side], found: Vec::new(), floor: &floors[side] };
            let has_chance = |bundle: usize, best: &Best| self.needs_no_word || bounds[bundle][side] >= best.least();
            let mut hopeful: Vec<usize> = (0..bundles.len()).filter(|&bundle| has_chance(bundle, &best)).collect();
            // The most hopeful go first and raise the floor, so that few of the others are opened.
            hopeful.sort_unstable_by_key(|&bundle| std::cmp::Reverse(bounds[bundle][side].to_bits()));
            for bundle in hopeful {
                if !has_chance(bundle, &best) {
                    break;
                }
                for position in bundles[bundle].types.range() {
                    offers[side](self, position, &mut best);
                }
                best.trim();
            }
            best.in_order()
        })
    }

    pub fn candidate(&self, document: u32, score: f32) -> Candidate {
        let segment = &self.part.segment;
        let is_type = document >= segment.first_type();
        let member = if is_type { self.scores.best_member(self.part, document) } else { Some(document) };
        Candidate {
            score,
            id: segment.entries()[document as usize].id,
            place: Place(self.number, document),
            member: member.map(|member| Place(self.number, member)),
        }
    }

    fn offer_type(&self, position: usize, best: &mut Best) {
        let segment = &self.part.segment;
        let ty = &segment.types()[position];
        let document = segment.first_type() + position as u32;
        let at_best = self.scores.with_members(self.part, position);
        if at_best < best.least() && !self.needs_no_word || !ty.is_listed() || !self.allows(document) {
            return;
        }
        let score = self.or_by_complexity(self.discount(ty) * at_best, &segment.entries()[document as usize]);
        if score >= best.least() {
            best.found.push(self.candidate(document, score));
        }
    }

    fn offer_members(&self, position: usize, best: &mut Best) {
        let ty = &self.part.segment.types()[position];
        let entries = self.part.segment.entries();
        let of_type = self.scores.of_types()[position];
        let discount = self.discount(ty);
        let before = best.found.len();
        let least = best.least();
        for member in ty.members() {
            let at_best = (self.scores.own[member as usize] + of_type) * discount;
            // Most members stop here, and their entries are never fetched.
            if at_best < least && !self.needs_no_word || !self.allows(member) {
                continue;
            }
            let entry = &entries[member as usize];
            let score = self.or_by_complexity(at_best * prior(entry), entry);
            if score >= least {
                let place = Place(self.number, member);
                best.found.push(Candidate { score, id: entry.id, place, member: Some(place) });
            }
        }
        let new = &mut best.found[before..];
        if !self.intent.is_action && !self.needs_no_word && new.len() > MEMBERS_OF_A_TYPE {
            let (_, _, others) = new.select_nth_unstable_by(MEMBERS_OF_A_TYPE - 1, best_first);
            for other in others {
                other.score *= 0.5;
            }
        }
    }

    fn discount(&self, ty: &TypeEntry) -> f32 {
        let is_test = self.part.segment.files()[ty.file as usize].test.is_set();
        if is_test && !self.intent.mentions_tests { TEST } else { 1.0 }
    }

    fn or_by_complexity(&self, score: f32, entry: &Entry) -> f32 {
        if self.needs_no_word && score == 0.0 { (1 + entry.complexity) as f32 * 1e-9 } else { score }
    }

    fn allows(&self, document: u32) -> bool {
        self.allowed.is_none_or(|allowed| allowed[document as usize])
    }
}

/// What a member's rough score is multiplied by.
fn prior(entry: &Entry) -> f32 {
    let is_lesser = entry.has(Traits::OVERRIDE | Traits::FIELD);
    (1.0 - 0.15 * f32::from(is_lesser)) * (1.0 - 0.03 * f32::from(entry.name_words.min(10)))
}
