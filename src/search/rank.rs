//! Answers a query: picks candidates by their postings and vectors, and orders them by their signals.

use std::time::Instant;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::explain::{self, Reason, Snippet};
use super::matching::{List, Matches};
use super::query::{Condition, Query};
use super::segment::{Field, Record, Section};
use super::signals::{Signals, Strengths, Subject, rough_prior, rough_weight};
use super::terms::{self, Intent};
use super::{Index, Part, Place, filter};
use crate::embed::nearest::Probe;
use crate::error::{Error, Result};
use crate::facts::{MethodId, Text};

/// So many of the best by their postings are ranked by their signals. The rest follow in their rough order.
pub const CANDIDATES: usize = 120;
/// An encoder's nearest vectors join them, from a shortlist this long.
const NEAREST: usize = 30;
const SHORTLIST: usize = 2000;
/// For a query that names a subject, only so many methods of one type keep their rough scores.
const METHODS_OF_A_TYPE: usize = 5;
/// What each earlier result from its file costs a method: for an action, and for a subject.
const REPETITION: [f32; 2] = [0.05, 1.5];
/// What parts one certain result from the next, and the last of them from all that is ranked.
const CERTAIN: f32 = 100.0;
/// A method that more than this many call says little about them.
const MAX_CALLERS: usize = 40;
/// A type counts as central once this many methods call it.
const MAX_USERS: usize = 500;

pub struct Request<'r> {
    pub query: &'r Query,
    /// With its quotes and filters, which may be parts of a message.
    pub typed: &'r str,
    /// Those of a stack trace in it, which come first.
    pub frames: &'r [Place],
    /// The query, embedded as the methods are.
    pub vector: Option<Vec<f32>>,
    /// Whether that was done by a model that knows English, and so may find what shares no word.
    pub is_encoded: bool,
    /// By stem, the neurons that have it in their names.
    pub neurons: &'r FxHashMap<Text, Vec<Text>>,
    pub offset: usize,
    pub limit: usize,
    pub deadline: Option<Instant>,
}

pub struct Hits {
    pub hits: Vec<Hit>,
    pub has_more: bool,
    /// Which of the signals' weights applied.
    pub is_action: bool,
}

pub struct Hit {
    pub record: Record,
    pub score: f32,
    pub signals: Signals,
    pub snippet: Snippet,
    pub why: Vec<Reason>,
}

#[derive(Clone, Copy)]
struct Candidate {
    score: f32,
    id: MethodId,
    place: Place,
}

fn best_first(a: &Candidate, b: &Candidate) -> std::cmp::Ordering {
    b.score.total_cmp(&a.score).then(a.id.cmp(&b.id))
}

impl Index {
    pub fn search(&self, request: &Request) -> Result<Hits> {
        let Query { text, conditions } = request.query;
        let wanted = request.offset + request.limit + 1;
        let (mut words, intent) = terms::analyse(text, &|stem| request.neurons.get(stem).map_or(&[], Vec::as_slice));
        let matches = self.matches(&mut words);
        let allowed = (!conditions.is_empty()).then(|| self.each_part(|_, part| part.allowed(conditions)));
        let has_phrases = conditions.iter().any(|(it, _)| matches!(it, Condition::Phrase(_)));
        let needs_no_word = words.is_empty() && allowed.is_some()
            || conditions.iter().any(|it| matches!(it, (Condition::Phrase(_), true)));

        let count = wanted.max(CANDIDATES);
        let rough = self.each_part(|at, part| {
            let scores = part.rough_scores(&matches.lists[at], &matches.rarities, intent);
            let allowed = allowed.as_ref();
            let choice =
                Choice { part: at, intent, needs_no_word, count: if has_phrases { usize::MAX } else { count } };
            choice.best(part, scores, allowed.map(|it| &it[at][..]))
        });
        let passes = |candidate: &Candidate| match request.deadline {
            _ if !has_phrases => Ok(true),
            Some(deadline) if Instant::now() > deadline => {
                Err(Error::unavailable("the phrase took too long to look for").hint("add a word to it, or a filter"))
            }
            _ => Ok(filter::has_phrases(&self.record(candidate.place), conditions)),
        };
        let passing =
            rough.into_iter().kmerge_by(|a, b| best_first(a, b).is_lt()).map(|it| Ok(passes(&it)?.then_some(it)));
        let mut pool: Vec<Candidate> = passing.flatten_ok().take(count).collect::<Result<_>>()?;
        let mut rest = pool.split_off(pool.len().min(CANDIDATES) * usize::from(!words.is_empty()));

        let probe = request.vector.as_deref().filter(|_| !words.is_empty()).map(Probe::new);
        if let Some(probe) = probe.as_ref().filter(|_| request.is_encoded && !has_phrases) {
            let allows = |Place(part, method)| allowed.as_ref().is_none_or(|it| it[part][method as usize]);
            let nearest = self.nearest(probe, NEAREST, SHORTLIST, allows).into_iter().map(|it| it.0).collect_vec();
            rest.retain(|it| !nearest.contains(&it.place));
            pool.extend(nearest.into_iter().map(|place| Candidate { score: 0.0, id: self.entry(place).id, place }));
        }
        let certain = self.certain(request);
        rest.retain(|it| !certain.contains(&it.place));
        pool.extend(certain.iter().map(|&place| Candidate { score: 0.0, id: self.entry(place).id, place }));
        pool.sort_by_key(|it| it.place);
        pool.dedup_by_key(|it| it.place);

        let strengths = self.strengths(&pool, &matches);
        let of_candidate = |at: usize| &strengths[at * words.len()..][..words.len()];
        let mut signals = (0..pool.len())
            .map(|at| Signals::of(&self.subject(pool[at].place), of_candidate(at), &matches.rarities, intent))
            .collect_vec();
        self.add_call_graph(&pool, &mut signals);
        if !intent.is_action {
            self.add_type_use(&pool, &mut signals);
        }
        // The fewer of the words that the code has, the more rests on an encoder.
        let reliance =
            1.0 + 4.0 * matches.rarities.iter().filter(|&&it| it == 0.0).count() as f32 / words.len().max(1) as f32;
        for (candidate, signals) in pool.iter_mut().zip(&mut signals) {
            let cosine = probe.as_ref().map_or(0.0, |probe| self.cosine(probe, candidate.place));
            (signals.encoder, signals.vector) =
                if request.is_encoded { (reliance * cosine, 0.0) } else { (0.0, cosine) };
            let lead = certain.iter().position(|&place| place == candidate.place).map_or(0, |at| certain.len() - at);
            candidate.score = signals.score(intent) + CERTAIN * lead as f32;
        }
        let order = self.spread(&mut pool, intent, wanted);

        let floor = order.last().map_or(0.0, |&at| pool[at].score.min(0.0));
        let ranked = order.iter().map(|&at| (pool[at], signals[at], of_candidate(at)));
        let unranked = rest.iter().map(|&it| (Candidate { score: floor, ..it }, Signals::default(), &[][..]));
        let describe = |(candidate, signals, strengths): (Candidate, Signals, &[Strengths])| {
            let record = self.record(candidate.place);
            let snippet = explain::snippet(&record, &words, conditions);
            let why = explain::reasons(&words, strengths, &signals);
            Hit { record, score: candidate.score, signals, snippet, why }
        };
        Ok(Hits {
            hits: ranked.chain(unranked).skip(request.offset).take(request.limit).map(describe).collect(),
            has_more: pool.len() + rest.len() >= wanted,
            is_action: intent.is_action,
        })
    }

    /// The frames of a stack trace, and the methods that make a message. A message's own quotes are no syntax.
    fn certain(&self, request: &Request) -> Vec<Place> {
        // A query that starts with a phrase, or that excludes one, means just that.
        let excludes_phrase = request.query.conditions.iter().any(|it| matches!(it, (Condition::Phrase(_), false)));
        let means_phrase = excludes_phrase
            || request.typed.trim_start().starts_with(['"', '“']) && !request.query.conditions.is_empty();
        let may_be_message = !means_phrase && request.query.text.split_whitespace().count() > 2;
        if request.frames.is_empty() && !may_be_message {
            return Vec::new();
        }

        let is_filter = |(it, _): &&(Condition, bool)| !matches!(it, Condition::Phrase(_));
        let filters = request.query.conditions.iter().filter(is_filter).cloned().collect_vec();
        let allowed = (!filters.is_empty()).then(|| self.each_part(|_, part| part.allowed(&filters)));
        let allows = |Place(part, method)| allowed.as_ref().is_none_or(|it| it[part][method as usize]);
        let mut certain = request.frames.iter().copied().filter(|&place| allows(place)).collect_vec();
        if may_be_message {
            let message = if filters.is_empty() { request.typed } else { &request.query.text };
            certain.extend(self.quoted_by(message, allows));
        }
        certain.into_iter().unique().collect()
    }

    pub(super) fn subject(&self, place: Place) -> Subject<'_> {
        let segment = &self.parts[place.0].segment;
        let entry = self.entry(place);
        let ty = &segment.catalogue.types[entry.owner as usize];
        let [body_words, _] = segment.section::<[u16; 2]>(Section::Lengths)[place.1 as usize];
        Subject { entry, ty, file: &segment.catalogue.files[ty.file as usize], body_words }
    }

    /// For each candidate, which are in order of place, those of each word.
    fn strengths(&self, pool: &[Candidate], matches: &Matches) -> Vec<Strengths> {
        let words = matches.rarities.len();
        let mut strengths = vec![Strengths::default(); pool.len() * words];
        let mut first = 0;
        for same_part in pool.chunk_by(|a, b| a.place.0 == b.place.0) {
            let part = same_part[0].place.0;
            let first_type = self.parts[part].segment.entries().len() as u32;
            let documents =
                same_part.iter().map(|it| [it.place.1, first_type + self.entry(it.place).owner]).collect_vec();
            for List { word, field, postings, .. } in &matches.lists[part] {
                let mut rest = &postings[..];
                let side = usize::from(postings[0].0 >= first_type);
                for (at, document) in (first..).zip(documents.iter().map(|it| it[side])) {
                    if rest.first().is_some_and(|posting| posting.0 < document) {
                        rest = &rest[rest.partition_point(|posting| posting.0 < document)..];
                    }
                    if let Some(&(_, strength)) = rest.first().filter(|posting| posting.0 == document) {
                        let known = &mut strengths[at * words + word][*field as usize];
                        *known = known.max(strength);
                    }
                }
            }
            first += same_part.len();
        }
        strengths
    }

    /// How many methods call each candidate, and how well the candidates that it calls or is called by match.
    fn add_call_graph(&self, pool: &[Candidate], signals: &mut [Signals]) {
        for (at, candidate) in pool.iter().enumerate() {
            let callers = self.parts.iter().enumerate().flat_map(|(number, part)| {
                let documents =
                    part.segment.linked(Section::Callers, candidate.id).iter().map(|link| link.document as u32);
                documents.filter(|&document| part.is_live(document)).map(move |document| Place(number, document))
            });
            let callers = callers.take(MAX_CALLERS).collect_vec();
            signals[at].callers = (callers.len() as f32).ln_1p() / (MAX_CALLERS as f32).ln_1p();
            if callers.len() == MAX_CALLERS {
                continue;
            }
            let in_pool = callers.iter().filter_map(|place| pool.binary_search_by_key(place, |it| it.place).ok());
            for caller in in_pool.filter(|&caller| caller != at) {
                signals[at].matching_callers = signals[at].matching_callers.max(signals[caller].anywhere);
                signals[caller].matching_callees = signals[caller].matching_callees.max(signals[at].anywhere);
            }
        }
    }

    /// How many methods call each candidate's type. Nested types share their names too often to be counted.
    fn add_type_use(&self, pool: &[Candidate], signals: &mut [Signals]) {
        let mut known = FxHashMap::default();
        for (candidate, signals) in pool.iter().zip(signals) {
            let name = crate::resolve::simple_name(&self.subject(candidate.place).ty.name);
            signals.type_use = *known.entry(name).or_insert_with(|| {
                let users = self.holders(Field::Call, &format!("{name}.*"), MAX_USERS);
                (users as f32).ln_1p() / (MAX_USERS as f32).ln_1p()
            }) * (1.0 - signals.nested);
        }
    }

    /// The positions of the best, in order. Each one lowers the scores of the others in its file.
    fn spread(&self, pool: &mut [Candidate], intent: Intent, count: usize) -> Vec<usize> {
        let files = pool.iter().map(|it| (it.place.0, self.subject(it.place).ty.file)).collect_vec();
        let mut left = (0..pool.len()).collect_vec();
        let mut order = Vec::new();
        while let Some(best) =
            left.iter().position_min_by(|&&a, &&b| best_first(&pool[a], &pool[b])).filter(|_| order.len() < count)
        {
            let best = left.swap_remove(best);
            let same_file = left.iter().filter(|&&other| files[other] == files[best]);
            for &other in same_file {
                pool[other].score -= REPETITION[usize::from(!intent.is_action)];
            }
            order.push(best);
        }
        order
    }
}

impl Part {
    /// By document.
    fn rough_scores(&self, lists: &[List], rarities: &[f32], intent: Intent) -> Vec<f32> {
        let mut scores = vec![0.0; self.segment.documents()];
        // A neuron's name alone should not make a match.
        for list in lists.iter().filter(|list| list.field != Field::Neuron) {
            let weight = rarities[list.word] * rough_weight(list.field, intent);
            for &(document, strength) in &list.postings {
                scores[document as usize] += weight * strength;
            }
        }
        scores
    }
}

/// How one part's candidates are chosen.
struct Choice {
    part: usize,
    intent: Intent,
    /// Whether the conditions alone make a match. The most complex methods then come first.
    needs_no_word: bool,
    count: usize,
}

impl Choice {
    fn best(&self, part: &Part, scores: Vec<f32>, allowed: Option<&[bool]>) -> Vec<Candidate> {
        let entries = part.segment.entries();
        let catalogue = &part.segment.catalogue;
        let mut best = Vec::<Candidate>::new();
        let mut least = f32::MIN_POSITIVE;
        for (ty, &of_type) in catalogue.types.iter().zip(&scores[entries.len()..]) {
            let before = best.len();
            let own = &scores[ty.methods.start as usize..ty.methods.end as usize];
            for (method, &own) in
                ty.methods.clone().zip(own).filter(|(_, own)| self.needs_no_word || *own + of_type >= least)
            {
                let entry = &entries[method as usize];
                let is_test = catalogue.files[ty.file as usize].is_test;
                let score = match (own + of_type) * rough_prior(entry) {
                    0.0 => entry.complexity as f32 * 1e-9,
                    score if is_test && !self.intent.mentions_tests => 0.7 * score,
                    score => score,
                };
                if score >= least && allowed.is_none_or(|it| it[method as usize]) {
                    best.push(Candidate { score, id: entry.id, place: Place(self.part, method) });
                }
            }
            if !self.intent.is_action && !self.needs_no_word && best.len() > before + METHODS_OF_A_TYPE {
                let (_, _, others) = best[before..].select_nth_unstable_by(METHODS_OF_A_TYPE - 1, best_first);
                for it in others.iter_mut() {
                    it.score *= 0.5;
                }
            }
            if best.len() / 2 > self.count {
                least = best.select_nth_unstable_by(self.count - 1, best_first).1.score;
                best.truncate(self.count);
            }
        }
        best.sort_unstable_by(best_first);
        best.truncate(self.count);
        best
    }
}
