//! Looks up what the signals of each candidate are made from.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Place;
use super::behaviours::Doing;
use super::candidates::Candidate;
use super::entries::Traits;
use super::rank::Search;
use super::segment::{Field, Section};
use super::signals::{Signals, Strengths, Subject};
use crate::facts::{folder_of, last_segment};

/// What a cosine of 1 adds with an encoder, and a behaviour whose name is the whole query.
const ENCODER: f32 = 7.0;
const BEHAVIOUR: f32 = 16.0;
/// A behaviour that covers less of the query only counts as far as the ranker has learned.
const CLEAR_BEHAVIOUR: f32 = 0.45;
/// A type counts as central once this many methods call it.
const MAX_USERS: usize = 500;

impl Search<'_> {
    pub(super) fn doing(&self, Place(part, method): Place) -> Option<Doing> {
        let doing = &self.doing[part];
        doing.binary_search_by_key(&method, |it| it.0).ok().map(|at| doing[at])
    }

    /// For each candidate, those of each word.
    pub(super) fn strengths(&self, pool: &[Candidate]) -> Vec<Strengths> {
        let words = self.asked.words.len();
        let mut strengths = vec![Strengths::default(); pool.len() * words];
        for (number, part) in self.index.parts.iter().enumerate() {
            // For the member, the type and the file: each document, with the candidate that it speaks for.
            let mut levels = [Vec::new(), Vec::new(), Vec::new()];
            for (at, candidate) in pool.iter().enumerate().filter(|(_, it)| it.place.0 == number) {
                levels[0].extend(candidate.member.map(|member| (member.1, at)));
                levels[1].push((part.segment.first_type() + self.index.entry(candidate.place).owner, at));
                levels[2].push((part.segment.head_of(candidate.place.1), at));
            }
            for level in &mut levels {
                level.sort_unstable();
            }
            for list in &self.asked.matches.lists[number] {
                let level = if list.field == Field::Content { 2 } else { usize::from(list.field.is_of_type()) };
                let documents = &list.documents;
                let mut position = 0;
                for &(document, at) in &levels[level] {
                    if documents[position] < document {
                        position += documents[position..].partition_point(|&other| other < document);
                    }
                    match documents.get(position) {
                        Some(&found) if found == document => {
                            let known = &mut strengths[at * words + list.word][list.field as usize];
                            *known = known.max(list.strength(position));
                        }
                        Some(_) => {}
                        None => break,
                    }
                }
            }
        }
        strengths
    }

    pub(super) fn signals(&self, candidate: &Candidate, strengths: &[Strengths]) -> Signals {
        let Candidate { place, member, .. } = *candidate;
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
        if subject.entry.has(Traits::TYPE) && !subject.ty.nested.is_set() {
            let users = index.holders(Field::Call, &format!("{}.*", last_segment(index.type_name(place))), MAX_USERS);
            signals.type_use = (users as f32).ln_1p() / (MAX_USERS as f32).ln_1p();
        }
        let Some(member) = member else { return signals };
        signals.quoted = self.quoting.get(&member).map_or(0.0, |shared| (shared.weight / 10.0).ln_1p());
        signals.behaviour = self.doing(member).map_or(0.0, |(_, merit, _)| merit);
        if member == place {
            signals.bonus += BEHAVIOUR * (signals.behaviour - CLEAR_BEHAVIOUR).max(0.0) * (1.0 - signals.test / 2.0);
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
    pub(super) fn compare(&self, pool: &[Candidate], signals: &mut [Signals]) {
        Signals::relate(signals);
        let mut best_rough = [1e-6f32; 2];
        // In thousandths, so that the order in which they are added changes no bit.
        let mut by_folder = FxHashMap::<&str, u32>::default();
        let merit = |signals: &Signals| (1000.0 * signals.is_type * signals.relative_content.powi(4)) as u32;
        let folders = pool.iter().map(|it| folder_of(self.index.path(it.place))).collect_vec();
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
}
