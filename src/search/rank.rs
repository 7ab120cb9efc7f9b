//! Answers a query: picks candidates by their postings and vectors, and orders them by their signals.

use std::time::Instant;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::behaviours::{Doing, Meant};
use super::candidates::{Candidate, Choice, RoughScores, best_first};
use super::explain::{self, Reason, Snippet};
use super::matching::List;
use super::messages::Quoting;
use super::query::{Condition, Kind, Query};
use super::segment::{Field, Record, Section, Traits};
use super::signals::{Asked, Signals, Strengths, Subject};
use super::{Index, Place, ranker, terms};
use crate::embed::nearest::Probe;
use crate::error::{Error, Result};
use crate::facts::{Text, file_name, folder_of, last_segment};

/// So many members and types, the best by their postings, are ranked by their signals. The rest follow in their rough
/// order. A report is about files, and so is a query that asks for them.
const CANDIDATES: [usize; 2] = [100, 25];
const CANDIDATES_FOR_FILES: [usize; 2] = [25, 100];
/// An encoder's nearest vectors join them, from a shortlist this long.
const NEAREST: usize = 30;
const SHORTLIST: usize = 2000;
/// What a cosine of 1 adds with an encoder, and a behaviour whose name is the whole query.
const ENCODER: f32 = 7.0;
const BEHAVIOUR: f32 = 16.0;
/// A behaviour that covers less of the query only counts as far as the ranker has learned.
const CLEAR_BEHAVIOUR: f32 = 0.45;
/// What a result costs the others of its file: a member, and a type or the file itself.
const REPETITION: [f32; 2] = [0.15, 2.0];
/// What parts one certain result from the next, and the last of them from all that is ranked.
const CERTAIN: f32 = 100.0;
/// A type counts as central once this many methods call it.
const MAX_USERS: usize = 500;

pub struct Request<'r> {
    pub query: &'r Query,
    /// With its quotes and filters, which may be parts of a message.
    pub typed: &'r str,
    /// Whether it is no more than a message or a stack trace, whose methods then come first.
    pub is_brief: bool,
    /// The methods of a stack trace in it, from the top.
    pub frames: &'r [Place],
    /// The classes of those frames.
    pub frame_types: &'r [&'r str],
    /// The query, embedded as the methods are.
    pub vector: Option<Vec<f32>>,
    /// Whether that was done by a model that knows English, and so may find what shares no word.
    pub is_encoded: bool,
    /// Finding the lines to show takes longer than ranking does.
    pub wants_snippets: bool,
    pub offset: usize,
    pub limit: usize,
    pub deadline: Option<Instant>,
}

pub struct Hits {
    pub hits: Vec<Hit>,
    pub has_more: bool,
    /// How many match at all. It is not known if there are more, and a phrase would have to be checked in each.
    pub total: Option<usize>,
}

pub struct Hit {
    pub record: Record,
    pub score: f32,
    /// `None` if it was certain, or too far down to be ranked.
    pub signals: Option<Signals>,
    pub snippet: Snippet,
    pub why: Vec<Reason>,
}

/// What is known of a query before any candidate is.
struct Search<'s> {
    index: &'s Index,
    request: &'s Request<'s>,
    asked: Asked<'s>,
    meant: Vec<Meant<'s>>,
    /// For each part.
    matched: Vec<(RoughScores, Vec<Doing>)>,
    quoting: Quoting,
    probe: Option<Probe>,
    /// The heads of the files of a stack trace, from the top.
    frame_files: Vec<Place>,
}

/// The candidates that are ranked, in order of place, and those that only follow.
struct Pool {
    ranked: Vec<Candidate>,
    rest: Vec<Candidate>,
    total: Option<usize>,
}

impl Index {
    pub fn search(&self, request: &Request) -> Result<Hits> {
        let (mut words, intent) = terms::analyse(&request.query.text);
        let matches = self.matches(&mut words, intent);
        let meant = self.behaviours_meant(&words);
        let matched = self.each_part(|at, part| {
            let doing = part.doing(&meant);
            (RoughScores::new(part, &matches.lists[at], &doing, &matches, intent), doing)
        });
        let search = Search {
            index: self,
            request,
            asked: Asked { words: &words, matches: &matches, intent },
            meant,
            matched,
            quoting: request.message().map(|message| self.quoting(message)).unwrap_or_default(),
            probe: request.vector.as_deref().map(Probe::new),
            frame_files: request.frame_types.iter().flat_map(|name| self.files_of_frame(name)).unique().collect(),
        };
        search.hits()
    }

    /// For each part, by document. `None` if there are no conditions.
    fn allowed(&self, conditions: &[(Condition, bool)]) -> Option<Vec<Vec<bool>>> {
        (!conditions.is_empty()).then(|| self.each_part(|_, part| part.allowed(conditions)))
    }
}

fn allows(allowed: Option<&Vec<Vec<bool>>>, Place(part, document): Place) -> bool {
    allowed.is_none_or(|allowed| allowed[part][document as usize])
}

impl Search<'_> {
    fn hits(&self) -> Result<Hits> {
        let Request { query, offset, limit, .. } = *self.request;
        let index = self.index;
        let wanted = offset + limit + 1;
        let mut conditions = query.conditions.clone();
        // Filters alone list methods, and not every field and type besides.
        if self.asked.words.is_empty() && !conditions.is_empty() && !query.asks_for_kind() {
            conditions.push((Condition::Kind(Kind::Method), true));
        }
        let allowed = index.allowed(&conditions);
        let certain = if query.has_phrases() {
            conditions.retain(|(condition, _)| !matches!(condition, Condition::Phrase(_)));
            let allowed = index.allowed(&conditions);
            index.certain(self.request, &self.quoting, &|place| allows(allowed.as_ref(), place))
        } else {
            index.certain(self.request, &self.quoting, &|place| allows(allowed.as_ref(), place))
        };
        let Pool { mut ranked, rest, total } = self.pool(allowed.as_ref(), &certain, wanted)?;

        let members = ranked.iter().map(|it| self.member_of(it.place)).collect_vec();
        let strengths = self.strengths(&ranked, &members);
        let words = self.asked.words.len();
        let of_candidate = |at: usize| &strengths[at * words..][..words];
        let mut signals = Vec::new();
        for (at, candidate) in ranked.iter().enumerate() {
            signals.push(self.signals(candidate.place, members[at], of_candidate(at)));
        }
        self.compare(&ranked, &mut signals);
        for (candidate, score) in ranked.iter_mut().zip(ranker::scores(&signals)) {
            let lead = certain.iter().position(|&place| place == candidate.place).map(|at| certain.len() - at);
            candidate.score = lead.map_or(score, |lead| CERTAIN * lead as f32);
        }
        self.follow_namesakes(&mut ranked, &signals);
        let order = self.spread(&mut ranked, wanted);

        let floor = order.last().map_or(0.0, |&at| ranked[at].score.min(0.0));
        let mut hits = Vec::new();
        for position in (offset..offset + limit).take_while(|&it| it < order.len() + rest.len()) {
            hits.push(match order.get(position) {
                Some(&at) => {
                    let is_certain = certain.contains(&ranked[at].place);
                    self.hit(ranked[at], is_certain, Some((&signals[at], of_candidate(at))))
                }
                None => self.hit(Candidate { score: floor, ..rest[position - order.len()] }, false, None),
            });
        }
        let found = ranked.len() + rest.len();
        let total = total.map(|total| total.max(found)).or((found < wanted).then_some(found));
        Ok(Hits { hits, has_more: found >= wanted, total })
    }

    /// The first `wanted` results are among them. Those that are ranked do not depend on it, so pages agree.
    fn pool(&self, allowed: Option<&Vec<Vec<bool>>>, certain: &[Place], wanted: usize) -> Result<Pool> {
        let index = self.index;
        let query = self.request.query;
        let has_words = !self.asked.words.is_empty();
        let has_phrases = query.has_phrases();
        let wants_phrase = query.conditions.iter().any(|it| matches!(it, (Condition::Phrase(_), true)));
        let is_about_files = query.asks_for(Kind::File) || query.asks_for(Kind::Type);
        let is_about_files = is_about_files || self.asked.intent.is_report && !query.asks_for_kind();
        let quotas = if is_about_files { CANDIDATES_FOR_FILES } else { CANDIDATES };
        let counts = quotas.map(|quota| quota.max(wanted));
        let chosen = index.each_part(|at, part| {
            let choice = Choice {
                part: at,
                intent: self.asked.intent,
                needs_no_word: !has_words && allowed.is_some() || wants_phrase,
                allowed: allowed.map(|allowed| &allowed[at][..]),
                counts: if has_phrases { [usize::MAX; 2] } else { counts },
            };
            choice.make(part, &self.matched[at].0)
        });

        let total = (!has_phrases).then(|| chosen.iter().map(|it| it.total).sum());
        let mut pool = Pool { ranked: Vec::new(), rest: Vec::new(), total };
        for side in 0..2 {
            let mut found = Vec::new();
            for &candidate in chosen.iter().map(|it| &it.best[side]).kmerge_by(|a, b| best_first(a, b).is_lt()) {
                if found.len() == counts[side] {
                    break;
                }
                if !has_phrases || self.has_phrases(candidate.place, query)? {
                    found.push(candidate);
                }
            }
            pool.rest.extend(found.drain(if has_words { quotas[side].min(found.len()) } else { 0 }..));
            pool.ranked.extend(found);
        }

        let mut more = certain.to_vec();
        if has_words && !has_phrases {
            more.extend(self.frame_files.iter().filter(|&&place| allows(allowed, place)));
            if let (Some(probe), true) = (&self.probe, self.request.is_encoded) {
                let nearest = index.nearest(probe, NEAREST, SHORTLIST, |place| allows(allowed, place));
                more.extend(nearest.into_iter().map(|(place, _)| place));
            }
        }
        pool.rest.retain(|it| !more.contains(&it.place));
        pool.ranked.extend(more.into_iter().map(|place| Candidate { score: 0.0, id: index.entry(place).id, place }));
        pool.ranked.sort_by_key(|it| it.place);
        pool.ranked.dedup_by_key(|it| it.place);
        Ok(pool)
    }

    fn has_phrases(&self, place: Place, query: &Query) -> Result<bool> {
        if self.request.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(
                Error::unavailable("the phrase took too long to look for").hint("add a word to it, or a filter")
            );
        }
        Ok(self.index.has_phrases(place, query))
    }

    /// The document itself, or for a type, the member that matches best.
    fn member_of(&self, place: Place) -> Option<Place> {
        if !self.index.entry(place).has(Traits::TYPE) {
            return Some(place);
        }
        let member = self.matched[place.0].0.best_member(&self.index.parts[place.0], place.1)?;
        Some(Place(place.0, member))
    }

    fn doing(&self, Place(part, method): Place) -> Option<Doing> {
        let doing = &self.matched[part].1;
        doing.binary_search_by_key(&method, |it| it.0).ok().map(|at| doing[at])
    }

    /// For each candidate, those of each word.
    fn strengths(&self, pool: &[Candidate], members: &[Option<Place>]) -> Vec<Strengths> {
        let words = self.asked.words.len();
        let mut strengths = vec![Strengths::default(); pool.len() * words];
        for (number, part) in self.index.parts.iter().enumerate() {
            // For the member, the type and the file: each document, with the candidate that it speaks for.
            let mut levels = [Vec::new(), Vec::new(), Vec::new()];
            for (at, candidate) in pool.iter().enumerate().filter(|(_, it)| it.place.0 == number) {
                levels[0].extend(members[at].map(|member| (member.1, at)));
                levels[1].push((part.segment.first_type() + self.index.entry(candidate.place).owner, at));
                levels[2].push((part.segment.head_of(candidate.place.1), at));
            }
            for level in &mut levels {
                level.sort_unstable();
            }
            for List { word, field, postings, .. } in &self.asked.matches.lists[number] {
                let level = if *field == Field::Content { 2 } else { usize::from(field.is_of_type()) };
                let mut rest = &postings[..];
                for &(document, at) in &levels[level] {
                    if rest.first().is_some_and(|posting| posting.0 < document) {
                        rest = &rest[rest.partition_point(|posting| posting.0 < document)..];
                    }
                    match rest.first() {
                        Some(&(found, strength)) if found == document => {
                            let known = &mut strengths[at * words + word][*field as usize];
                            *known = known.max(strength);
                        }
                        Some(_) => {}
                        None => break,
                    }
                }
            }
        }
        strengths
    }

    fn signals(&self, place: Place, member: Option<Place>, strengths: &[Strengths]) -> Signals {
        let index = self.index;
        let lengths = index.parts[place.0].segment.section::<[u16; 2]>(Section::Lengths);
        let subject = Subject {
            entry: index.entry(place),
            member: member.map(|member| (index.entry(member), lengths[member.1 as usize][0])),
            ty: index.type_of(place),
            file: index.file_of(place),
            file_complexity: index.entry(index.head_of(place)).complexity,
        };
        let mut signals = Signals::of(&subject, strengths, &self.asked);
        signals.has_frames = (!self.frame_files.is_empty()).into();
        if let Some(depth) = self.frame_files.iter().position(|&head| head == index.head_of(place)) {
            signals.frame = 1.0 / (1.0 + depth as f32).sqrt();
        }
        // Nested types share their names too often to be counted.
        if subject.entry.has(Traits::TYPE) && !subject.ty.is_nested {
            let users = index.holders(Field::Call, &format!("{}.*", last_segment(&subject.ty.name)), MAX_USERS);
            signals.type_use = (users as f32).ln_1p() / (MAX_USERS as f32).ln_1p();
        }
        let Some(member) = member else { return signals };
        signals.quoted = self.quoting.get(&member).map_or(0.0, |shared| (shared.weight / 10.0).ln_1p());
        signals.behaviour = self.doing(member).map_or(0.0, |(_, merit, _)| merit);
        if member == place {
            signals.bonus += BEHAVIOUR * (signals.behaviour - CLEAR_BEHAVIOUR).max(0.0);
        }
        if let (Some(probe), false) = (&self.probe, index.entry(member).has(Traits::FIELD)) {
            let cosine = index.cosine(probe, member);
            if self.request.is_encoded {
                // The fewer of the words that the code has, the more rests on an encoder.
                let weights = &self.asked.matches.weights;
                let unknown = weights.iter().filter(|&&it| it == 0.0).count() as f32 / weights.len().max(1) as f32;
                signals.bonus += ENCODER * (1.0 + 4.0 * unknown) * cosine;
            }
            signals.vector = cosine;
        }
        signals
    }

    /// Sets the signals that take the other candidates.
    fn compare(&self, pool: &[Candidate], signals: &mut [Signals]) {
        Signals::relate(signals);
        let mut best_rough = [1e-6f32; 2];
        // In thousandths, so that the order in which they are added changes no bit.
        let mut by_folder = FxHashMap::<&str, u32>::default();
        let merit = |signals: &Signals| (1000.0 * signals.is_type * signals.relative_content.powi(4)) as u32;
        let folders = pool.iter().map(|it| folder_of(&self.index.file_of(it.place).path)).collect_vec();
        for (at, signals) in signals.iter().enumerate() {
            let best = &mut best_rough[signals.is_type as usize];
            *best = best.max(pool[at].score);
            *by_folder.entry(folders[at]).or_default() += merit(signals);
        }
        let all_folders = 1 + by_folder.values().sum::<u32>();
        for (at, signals) in signals.iter_mut().enumerate() {
            signals.relative_rough = pool[at].score / best_rough[signals.is_type as usize];
            signals.folder = (by_folder[folders[at]] - merit(signals)) as f32 / all_folders as f32;
        }
    }

    /// A field whose exact name was typed comes right after the methods of that name.
    fn follow_namesakes(&self, pool: &mut [Candidate], signals: &[Signals]) {
        if !self.asked.intent.is_name {
            return;
        }
        let is_method = |signals: &Signals| signals.is_field + signals.is_type + signals.initializer == 0.0;
        let namesakes = pool.iter().zip(signals).filter(|(_, signals)| signals.exact_name == 1.0 && is_method(signals));
        let Some(lowest) = namesakes.map(|(method, _)| method.score).min_by(f32::total_cmp) else { return };
        let fields = self.index.places(Field::Declared, self.request.query.text.trim());
        for field in pool.iter_mut().filter(|it| fields.contains(&it.place)) {
            field.score = field.score.max(lowest.next_down());
        }
    }

    /// The positions of the best, in order. Each one lowers the scores of the others in its file.
    fn spread(&self, pool: &mut [Candidate], count: usize) -> Vec<usize> {
        let files = pool.iter().map(|it| self.index.head_of(it.place)).collect_vec();
        let mut left = (0..pool.len()).collect_vec();
        let mut order = Vec::new();
        while order.len() < count {
            let Some(best) = left.iter().position_min_by(|&&a, &&b| best_first(&pool[a], &pool[b])) else { break };
            let best = left.swap_remove(best);
            let cost = REPETITION[usize::from(self.index.entry(pool[best].place).has(Traits::TYPE))];
            for &other in left.iter().filter(|&&other| files[other] == files[best]) {
                // A field and its initialiser are one declaration.
                pool[other].score -= if pool[other].id == pool[best].id { CERTAIN } else { cost };
            }
            order.push(best);
        }
        order
    }

    fn hit(&self, candidate: Candidate, is_certain: bool, ranked: Option<(&Signals, &[Strengths])>) -> Hit {
        let Asked { words, intent, .. } = self.asked;
        let query = self.request.query;
        let place = candidate.place;
        let mut record = self.index.record(place);
        let member = self.member_of(place);
        // A type that its own name does not explain is shown by the member that does.
        let is_explained = is_certain || ranked.is_some_and(|(signals, _)| signals.type_name > 0.5);
        let snippet = match member {
            _ if !self.request.wants_snippets => Snippet::default(),
            Some(member) if member != place && !is_explained => {
                explain::snippet(&self.index.record(member), words, query)
            }
            _ => explain::snippet(&record, words, query),
        };
        let behaviour: Option<&Text> = member.and_then(|it| self.doing(it)).map(|(.., at)| self.meant[at].name());
        let why = ranked.map(|(signals, strengths)| explain::reasons(words, strengths, signals, behaviour));

        let names_subject = !is_certain && !intent.is_name && !query.asks_for(Kind::Type);
        if self.index.head_of(place) == place && (names_subject || query.asks_for(Kind::File)) {
            record.name = file_name(&record.path).into();
            record.kind = "file".into();
            record.start_line = 1;
            record.end_line = self.index.file_of(place).lines;
        }
        let signals = if is_certain { None } else { ranked.map(|(signals, _)| *signals) };
        Hit { record, score: candidate.score, signals, snippet, why: why.unwrap_or_default() }
    }
}
