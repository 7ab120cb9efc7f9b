//! Picks the documents that are worth ranking, by a rough sum over their postings.

use std::cmp::Ordering;
use std::sync::atomic::{self, AtomicU32};

use super::behaviours::Doing;
use super::matching::{List, Matches};
use super::segment::{Entry, Field, Section, Sketch, Traits, TypeEntry};
use super::terms::Intent;
use super::{Part, Place};
use crate::facts::MethodId;

/// For a query that names a subject, only so many members of one type keep their rough scores.
const MEMBERS_OF_A_TYPE: usize = 5;
/// What a type gains from its best member.
const BEST_MEMBER: f32 = 0.4;
/// What a behaviour that is all that the query says is worth, beside its words in a body.
const BEHAVIOUR: f32 = 8.0;
const TEST: f32 = 0.7;

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub score: f32,
    pub id: MethodId,
    pub place: Place,
}

pub(super) fn best_first(a: &Candidate, b: &Candidate) -> Ordering {
    b.score.total_cmp(&a.score).then((a.id, a.place.1).cmp(&(b.id, b.place.1)))
}

/// How well the documents of one part match.
pub(super) struct RoughScores {
    /// By document.
    own: Vec<f32>,
    /// By position in the catalogue's types: the score of its file if it is the head, and how its members match.
    contents: Vec<f32>,
    members: Vec<Members>,
}

#[derive(Clone, Copy, Default)]
struct Members {
    /// The bits of the best score, which are in the order of the scores, since none is negative.
    best: u32,
    /// How many match by themselves.
    matching: u32,
}

impl RoughScores {
    pub fn new(part: &Part, lists: &[List], doing: &[Doing], matches: &Matches, intent: Intent) -> Self {
        let first_type = part.segment.first_type();
        let types = part.segment.catalogue.types.len();
        let mut own = vec![0.0; part.segment.documents()];
        let mut contents = vec![0.0; types];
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
        let members = by_owner(&own[..first_type as usize], part.segment.section(Section::Owners), types);
        Self { own, contents, members }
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
}

fn by_owner(scores: &[f32], owners: &[u32], types: usize) -> Vec<Members> {
    let mut all = vec![Members::default(); types];
    for (scores, owners) in scores.chunks(16).zip(owners.chunks(16)) {
        if scores.iter().fold(0, |any, score| any | score.to_bits()) == 0 {
            continue;
        }
        for (score, &owner) in scores.iter().zip(owners) {
            let members = &mut all[owner as usize];
            members.best = members.best.max(score.to_bits());
            members.matching += u32::from(score.to_bits() != 0);
        }
    }
    all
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

/// How one part's candidates are chosen.
pub(super) struct Choice<'c> {
    pub part: usize,
    pub intent: Intent,
    /// Whether the conditions alone make a match. The most complex then come first.
    pub needs_no_word: bool,
    pub allowed: Option<&'c [bool]>,
    /// Of members, and of types.
    pub counts: [usize; 2],
    pub floors: &'c [Floor; 2],
}

pub(super) struct Chosen {
    /// The members, and the types. The best first.
    pub best: [Vec<Candidate>; 2],
    /// How many documents match at all.
    pub total: usize,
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
        self.found
    }
}

impl Choice<'_> {
    pub fn make(&self, part: &Part, scores: &RoughScores) -> Chosen {
        let segment = &part.segment;
        let entries = segment.entries();
        let first_type = segment.first_type() as usize;
        let [mut members, mut types] =
            [0, 1].map(|side| Best { count: self.counts[side], found: Vec::new(), floor: &self.floors[side] });
        let discounts = [1.0, if self.intent.mentions_tests { 1.0 } else { TEST }];
        let mut total = 0;
        let mut best_of_file = 0f32;
        // A file's head comes last, and by then the whole file's best member is known. Which types match cannot be
        // predicted, so this chooses by index where it could branch.
        for (position, sketch) in segment.section::<Sketch>(Section::Sketches).iter().enumerate().rev() {
            let document = first_type + position;
            let of_type = scores.own[document];
            let best_member = f32::from_bits(scores.members[position].best);
            let discount = discounts[usize::from(sketch.is_test != 0)];
            let ty = &segment.catalogue.types[position];
            let all_match = self.needs_no_word || of_type > 0.0;
            total += match self.allowed {
                None => [scores.members[position].matching, sketch.members][usize::from(all_match)] as usize,
                Some(_) if !all_match && best_member == 0.0 => 0,
                Some(allowed) => {
                    let matches = |&it: &u32| allowed[it as usize] && (all_match || scores.own[it as usize] > 0.0);
                    ty.members().filter(matches).count()
                }
            };
            if self.needs_no_word || discount * (best_member + of_type) >= members.least() {
                self.offer_members(ty, entries, &scores.own, [of_type, discount], &mut members);
            }

            best_of_file = best_of_file.max(best_member);
            let is_head = usize::from(sketch.is_head != 0);
            let of_members = scores.contents[position] + BEST_MEMBER * [best_member, best_of_file][is_head];
            best_of_file = [best_of_file, 0.0][is_head];
            let score = self.or_by_complexity(discount * (of_type + of_members), &entries[document]);
            let is_match = (score > 0.0) & (sketch.is_listed != 0) & self.allows(document);
            total += usize::from(is_match);
            if score >= types.least() && is_match {
                types.found.push(Candidate {
                    score,
                    id: entries[document].id,
                    place: Place(self.part, document as u32),
                });
                types.trim();
            }
        }
        Chosen { best: [members.in_order(), types.in_order()], total }
    }

    fn offer_members(
        &self,
        ty: &TypeEntry,
        entries: &[Entry],
        own: &[f32],
        [of_type, discount]: [f32; 2],
        best: &mut Best,
    ) {
        let before = best.found.len();
        let least = best.least();
        for member in ty.members() {
            let at_best = (own[member as usize] + of_type) * discount;
            // Most members stop here, and their entries are never fetched.
            if at_best < least && !self.needs_no_word {
                continue;
            }
            let entry = &entries[member as usize];
            let score = self.or_by_complexity(at_best * prior(entry), entry);
            if score >= least && self.allows(member as usize) {
                best.found.push(Candidate { score, id: entry.id, place: Place(self.part, member) });
            }
        }
        let new = &mut best.found[before..];
        if !self.intent.is_action && !self.needs_no_word && new.len() > MEMBERS_OF_A_TYPE {
            let (_, _, others) = new.select_nth_unstable_by(MEMBERS_OF_A_TYPE - 1, best_first);
            for other in others {
                other.score *= 0.5;
            }
        }
        best.trim();
    }

    fn or_by_complexity(&self, score: f32, entry: &Entry) -> f32 {
        if self.needs_no_word && score == 0.0 { (1 + entry.complexity) as f32 * 1e-9 } else { score }
    }

    fn allows(&self, document: usize) -> bool {
        self.allowed.is_none_or(|allowed| allowed[document])
    }
}

/// What a member's rough score is multiplied by.
fn prior(entry: &Entry) -> f32 {
    let is_lesser = entry.has(Traits::OVERRIDE | Traits::FIELD);
    (1.0 - 0.15 * f32::from(is_lesser)) * (1.0 - 0.03 * f32::from(entry.name_words.min(10)))
}
