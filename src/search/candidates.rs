//! Picks the documents that are worth ranking, by a rough sum over their postings.

use std::cmp::Ordering;

use super::behaviours::Doing;
use super::matching::{List, Matches};
use super::segment::{Entry, Field, Section, Traits, TypeEntry};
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
    /// By position in the catalogue's types.
    types: Vec<TypeScores>,
}

#[derive(Clone, Copy, Default)]
struct TypeScores {
    /// That of its file, if it is the head.
    content: f32,
    best_member: f32,
    /// How many of its members match by themselves.
    matching_members: u32,
}

impl RoughScores {
    pub fn new(part: &Part, lists: &[List], doing: &[Doing], matches: &Matches, intent: Intent) -> Self {
        let first_type = part.segment.first_type();
        let owners = part.segment.section::<u32>(Section::Owners);
        let own = vec![0.0; part.segment.documents()];
        let mut scores = Self { own, types: vec![TypeScores::default(); part.segment.catalogue.types.len()] };
        for list in lists {
            let weights = if list.field == Field::Content { &matches.file_weights } else { &matches.weights };
            let weight = weights[list.word] * field_weight(list.field, intent);
            for &(document, strength) in &list.postings {
                if list.field == Field::Content {
                    scores.types[(document - first_type) as usize].content += weight * strength;
                } else if document >= first_type {
                    scores.own[document as usize] += weight * strength;
                } else {
                    scores.raise(document, owners, weight * strength);
                }
            }
        }
        let whole_query = matches.weights.iter().sum::<f32>().max(1.0);
        for &(method, merit, _) in doing {
            scores.raise(method, owners, BEHAVIOUR * whole_query * merit.powi(3));
        }
        scores
    }

    /// Its type is kept up to date here, so that most types' members need never be passed.
    fn raise(&mut self, member: u32, owners: &[u32], gain: f32) {
        let own = &mut self.own[member as usize];
        let ty = &mut self.types[owners[member as usize] as usize];
        ty.matching_members += u32::from(*own == 0.0 && gain > 0.0);
        *own += gain;
        ty.best_member = ty.best_member.max(*own);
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
}

pub(super) struct Chosen {
    /// The members, and the types. The best first.
    pub best: [Vec<Candidate>; 2],
    /// How many documents match at all.
    pub total: usize,
}

/// The best so many candidates that it has been offered.
struct Best {
    count: usize,
    found: Vec<Candidate>,
    /// No lower score has a chance.
    least: f32,
}

impl Best {
    fn new(count: usize) -> Self {
        Self { count, found: Vec::new(), least: f32::MIN_POSITIVE }
    }

    fn trim(&mut self) {
        if self.found.len() / 2 > self.count {
            self.least = self.found.select_nth_unstable_by(self.count - 1, best_first).1.score;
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
        let [mut members, mut types] = self.counts.map(Best::new);
        let mut total = 0;
        for file in &segment.catalogue.files {
            let discount = if file.is_test && !self.intent.mentions_tests { TEST } else { 1.0 };
            let mut best_of_file = 0f32;
            // The head is last, and by then the whole file's best member is known.
            for position in (file.types.start as usize..file.types.end as usize).rev() {
                let document = first_type + position;
                let of_type = scores.own[document];
                let TypeScores { content, best_member, matching_members } = scores.types[position];
                if of_type + content + best_member + best_of_file == 0.0 && !self.needs_no_word {
                    continue;
                }
                let ty = &segment.catalogue.types[position];
                let all_match = self.needs_no_word || of_type > 0.0;
                total += match self.allowed {
                    None if all_match => ty.methods.len() + ty.fields.len(),
                    None => matching_members as usize,
                    Some(allowed) => {
                        let matches = |&member: &u32| {
                            allowed[member as usize] && (all_match || scores.own[member as usize] > 0.0)
                        };
                        ty.members().filter(matches).count()
                    }
                };
                if self.needs_no_word || discount * (best_member + of_type) >= members.least {
                    self.offer_members(ty, entries, &scores.own, [of_type, discount], &mut members);
                }
                best_of_file = best_of_file.max(best_member);
                let is_head = position == file.types.start as usize;
                let of_members = content + BEST_MEMBER * if is_head { best_of_file } else { best_member };
                let score = self.or_by_complexity(discount * (of_type + of_members), &entries[document]);
                if score > 0.0 && self.allows(document) && (is_head || !ty.is_local) {
                    total += 1;
                    if score >= types.least {
                        types.found.push(Candidate {
                            score,
                            id: entries[document].id,
                            place: Place(self.part, document as u32),
                        });
                        types.trim();
                    }
                }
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
        for member in ty.members() {
            let entry = &entries[member as usize];
            let score = self.or_by_complexity((own[member as usize] + of_type) * discount * prior(entry), entry);
            if score >= best.least && self.allows(member as usize) {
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
        if score == 0.0 && self.needs_no_word { (1 + entry.complexity) as f32 * 1e-9 } else { score }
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
