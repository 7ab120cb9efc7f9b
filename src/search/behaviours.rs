//! Matches a query with the names of the behaviours, so that it finds code that does what it says in other words.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::segment::{FIRMEST, Field};
use super::terms::Word;
use super::{Index, Part, words};
use crate::facts::Text;

/// What a word is worth among a behaviour's topics, where one in its name is worth 1.
const TOPIC: f32 = 0.7;
const SYNONYM: f32 = 0.7;
/// A behaviour must cover this share of the query, and only so many are looked up.
const MIN_MERIT: f32 = 0.25;
const MAX_BEHAVIOURS: usize = 6;
/// A longer query is about more than one behaviour.
const MAX_WORDS: usize = 10;

/// A named neuron.
#[derive(Clone, Serialize, Deserialize)]
pub struct Behaviour {
    /// As in [`Field::Neuron`].
    label: Text,
    name: Text,
    /// Those of its name and its topics, each with its worth.
    stems: Vec<(Text, f32)>,
}

/// A behaviour that a query may mean.
pub(super) struct Meant<'b> {
    behaviour: &'b Behaviour,
    /// The share of the query that it covers.
    pub merit: f32,
}

impl Behaviour {
    pub fn new(label: Text, name: &str, topics: &str) -> Self {
        let mut stems = Vec::new();
        for (text, worth) in [(name, 1.0), (topics, TOPIC)] {
            let american = text.replace("ise", "ize").replace("isation", "ization");
            stems.extend(words::stems(text).chain(words::stems(&american)).map(|stem| (stem, worth)));
        }
        Self { label, name: name.into(), stems: stems.into_iter().unique_by(|it| it.0.clone()).collect() }
    }

    fn worth(&self, word: &Word, synonyms: &[Text]) -> f32 {
        let mut best = 0f32;
        for (stem, worth) in &self.stems {
            if *stem == word.stem {
                best = best.max(*worth);
            } else if synonyms.contains(stem) {
                best = best.max(SYNONYM * worth);
            }
        }
        best
    }
}

impl Meant<'_> {
    pub fn name(&self) -> &Text {
        &self.behaviour.name
    }
}

impl Index {
    pub(super) fn describes_a_behaviour(&self, stem: &str) -> bool {
        let behaviours = self.parts.first().map_or(&[][..], |part| &part.segment.catalogue.behaviours);
        behaviours.iter().flat_map(|behaviour| &behaviour.stems).any(|(own, _)| own == stem)
    }

    /// The best first.
    pub(super) fn behaviours_meant(&self, words: &[Word]) -> Vec<Meant<'_>> {
        let words = words.iter().filter(|word| word.is_weighty()).map(|word| (word, word.synonyms())).collect_vec();
        let Some(part) = self.parts.first() else { return Vec::new() };
        if words.is_empty() || words.len() > MAX_WORDS {
            return Vec::new();
        }
        let mut meant = Vec::new();
        for behaviour in &part.segment.catalogue.behaviours {
            let merit =
                words.iter().map(|(word, synonyms)| behaviour.worth(word, synonyms)).sum::<f32>() / words.len() as f32;
            if merit >= MIN_MERIT {
                meant.push(Meant { behaviour, merit });
            }
        }
        // Of equals, a short name says least that was not asked for.
        meant.sort_by(|a, b| b.merit.total_cmp(&a.merit).then(a.name().len().cmp(&b.name().len())));
        meant.truncate(MAX_BEHAVIOURS);
        meant
    }
}

/// A method, how well it does what was asked, up to 1, and which of the behaviours that were meant that is.
pub(super) type Doing = (u32, f32, usize);

impl Part {
    /// In the order of the methods, each with its best behaviour.
    pub(super) fn doing(&self, meant: &[Meant]) -> Vec<Doing> {
        let mut found = Vec::new();
        for (position, Meant { behaviour, merit }) in meant.iter().enumerate() {
            let Some(list) = self.segment.list(Field::Neuron, &behaviour.label) else { continue };
            for (method, &firmness) in list.documents().into_iter().zip(list.values) {
                if self.is_live(method) {
                    found.push((method, merit * (0.5 + 0.5 * f32::from(firmness) / FIRMEST as f32), position));
                }
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        found.dedup_by_key(|doing| doing.0);
        found
    }
}
