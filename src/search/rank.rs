//! Answers a query: picks candidates by their postings and vectors, and orders them by their signals.

use std::time::Instant;

use itertools::Itertools;

use super::behaviours::{Doing, Meant};
use super::candidates::Candidate;
use super::explain::{self, Reason, Snippet};
use super::messages::Quoting;
use super::pool::Pool;
use super::query::{Condition, Kind, Query};
use super::segment::Record;
use super::signals::{Asked, Signals, Strengths};
use super::{Index, Place, ranker, terms};
use crate::embed::nearest::Probe;
use crate::error::Result;
use crate::facts::{Text, file_name};

/// What parts one certain result from the next, and the last of them from all that is ranked.
pub(super) const CERTAIN: f32 = 100.0;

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
pub(super) struct Search<'s> {
    pub index: &'s Index,
    pub request: &'s Request<'s>,
    pub asked: Asked<'s>,
    pub meant: Vec<Meant<'s>>,
    /// For each part.
    pub doing: Vec<Vec<Doing>>,
    pub quoting: Quoting,
    pub probe: Option<Probe>,
    /// The heads of the files of a stack trace, from the top.
    pub frame_files: Vec<Place>,
}

impl Index {
    pub fn search(&self, request: &Request) -> Result<Hits> {
        let (mut words, intent) = terms::analyse(&request.query.text);
        let matches = self.matches(&mut words, intent);
        let meant = self.behaviours_meant(&words);
        // Most queries mean no behaviour, and need not wake the threads for it.
        let doing = if meant.is_empty() {
            vec![Vec::new(); self.parts.len()]
        } else {
            self.each_part(|_, part| part.doing(&meant))
        };
        let search = Search {
            index: self,
            request,
            asked: Asked { words: &words, matches: &matches, intent },
            meant,
            doing,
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

pub(super) fn allows(allowed: Option<&Vec<Vec<bool>>>, Place(part, document): Place) -> bool {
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

        let strengths = self.strengths(&ranked);
        let words = self.asked.words.len();
        let of_candidate = |at: usize| &strengths[at * words..][..words];
        let mut signals = Vec::new();
        for (at, candidate) in ranked.iter().enumerate() {
            signals.push(self.signals(candidate, of_candidate(at)));
        }
        self.compare(&ranked, &mut signals);
        for (candidate, score) in ranked.iter_mut().zip(ranker::scores(&signals)) {
            let lead = certain.iter().position(|&place| place == candidate.place).map(|at| certain.len() - at);
            candidate.score = lead.map_or(score, |lead| CERTAIN * lead as f32);
        }
        self.follow_namesakes(&mut ranked, &signals);
        let order = self.order(&mut ranked, &signals, wanted);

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

    fn hit(&self, candidate: Candidate, is_certain: bool, ranked: Option<(&Signals, &[Strengths])>) -> Hit {
        let Asked { words, intent, .. } = self.asked;
        let query = self.request.query;
        let Candidate { place, member, .. } = candidate;
        let mut record = self.index.record(place);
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
