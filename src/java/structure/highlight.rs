//! The items of a method through which it has some features.

use itertools::Itertools;

use super::features::{Detail, Relation, SHAPE_WIDTH};
use super::{Feature, Occurrence, Spelled, children};

pub struct Highlight<'h> {
    pub(super) method: &'h Spelled<'h>,
    pub(super) ends: Vec<usize>,
    /// For each item, how much of it the features say. `None` if it plays no part.
    pub(super) details: Vec<Option<Detail>>,
    /// The innermost item that holds all the others.
    pub(super) root: usize,
}

impl<'h> Highlight<'h> {
    /// Leaves out the light features, which most code has somewhere.
    pub const TELLING: f32 = 0.8;

    /// Takes the heaviest features that the method has, until they make up a share of what they all weigh. Of each it
    /// takes one occurrence, near those that it has taken.
    pub fn new<'o>(
        method: &'h Spelled<'h>,
        occurrences: impl Iterator<Item = &'o Occurrence>,
        weight: impl Fn(Feature) -> f32,
        share: f32,
    ) -> Self {
        let structure = &method.structure;
        let mut highlight = Self { method, ends: structure.ends(), details: vec![None; structure.len()], root: 0 };
        let weighed = occurrences.map(|it| (weight(it.feature), it)).filter(|(weight, _)| *weight > 0.0);
        let weighed = weighed.sorted_by(|a, b| b.0.total_cmp(&a.0).then(a.1.feature.cmp(&b.1.feature))).collect_vec();
        let features = weighed.chunk_by(|a, b| a.1.feature == b.1.feature).collect_vec();

        // Where a feature occurs many times, the weight that each item carries settles which of them is meant.
        let mut carried = vec![0.0; structure.len()];
        for (weight, occurrence) in &weighed {
            carried[occurrence.item as usize] += weight;
        }
        let mut taken: Vec<usize> = Vec::new();
        let mut wanted = share * features.iter().map(|choices| choices[0].0).sum::<f32>();
        for choices in features {
            if wanted <= 0.0 {
                break;
            }
            wanted -= choices[0].0;
            let distance = |item: usize| taken.iter().map(|other| other.abs_diff(item)).min().unwrap_or(0);
            let merit = |it: &Occurrence| carried[it.item as usize] / (1 + distance(it.item as usize)) as f32;
            let best = choices.iter().rev().map(|(_, it)| *it).max_by(|a, b| merit(a).total_cmp(&merit(b)));
            if let Some(best) = best {
                taken.push(best.item as usize);
                highlight.take(best);
            }
        }
        highlight.connect();
        highlight
    }

    /// Counted from 0 at the method's first line.
    pub fn lines(&self) -> Vec<u32> {
        let lines = self.method.lines();
        let marked = self.details.iter().positions(Option::is_some).filter(|&item| item > 0);
        marked.map(|item| lines[item]).sorted().dedup().collect()
    }

    fn mark(&mut self, item: usize, detail: Detail) {
        self.details[item] = self.details[item].max(Some(detail));
    }

    fn mark_with_subject(&mut self, item: usize) {
        self.mark(item, Detail::Variety);
        if let Some(subject) = self.method.structure.subject(&self.ends, item) {
            self.mark(subject, Detail::Variety);
        }
    }

    fn take(&mut self, occurrence: &Occurrence) {
        let structure = &self.method.structure;
        let item = occurrence.item as usize;
        let first = occurrence.first as usize;
        let parent = structure.parent(item);
        self.mark(item, occurrence.detail);
        self.mark(first, Detail::Construct);
        match occurrence.relation {
            Relation::Alone | Relation::Control => {}
            Relation::NamedParent => self.mark(parent, Detail::Name),
            Relation::Parent | Relation::Grandparent => {
                self.mark(parent, Detail::Variety);
                self.mark(first, Detail::Variety);
            }
            Relation::Guard => self.mark_with_subject(first),
            Relation::Children => {
                for child in children(&self.ends, item).take(SHAPE_WIDTH).collect_vec() {
                    self.mark(child, Detail::Variety);
                }
            }
            Relation::Last | Relation::Only | Relation::PreviousStatement => {
                if occurrence.detail == Detail::Variety {
                    self.mark_with_subject(item);
                }
                if occurrence.relation == Relation::PreviousStatement {
                    self.mark_with_subject(first);
                }
            }
            Relation::EarlierUse => {
                self.mark(parent, Detail::Variety);
                self.mark(structure.parent(first), Detail::Variety);
            }
            Relation::Origin => {
                self.mark(parent, Detail::Variety);
                self.mark(first + 1, Detail::Construct);
                self.mark_with_subject(first);
            }
            Relation::Tested => {
                if let Some(tested) = structure.tested_use(&self.ends, first, item) {
                    self.mark(tested, Detail::Construct);
                }
            }
        }
    }

    /// Finds the root, and marks what lies between it and each marked item.
    fn connect(&mut self) {
        let structure = &self.method.structure;
        let Some((first, last)) = self.details.iter().positions(Option::is_some).minmax().into_option() else { return };
        self.root = first;
        while self.ends[self.root] <= last {
            self.root = structure.parent(self.root);
        }
        for item in (self.root + 1..=last).rev() {
            if self.details[item].is_some() {
                self.mark(structure.parent(item), Detail::Construct);
            }
        }
    }
}
