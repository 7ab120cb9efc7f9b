//! One `dependencyManagement` list, which all the modules below its POM share.
//!
//! Each module fills in the properties for itself, so the list is searched as it is written. An entry such as
//! `core_${scala}` is found by the text around its properties.

use std::collections::{BTreeSet, HashMap};

use crate::facts::Text;
use crate::project::dependency::Dependency;

#[derive(Default)]
pub struct Managed {
    pub entries: Vec<Dependency>,
    /// Positions in `entries`, by the artifact's text before its first property and after its last.
    by_ends: HashMap<(Text, Text), Vec<usize>>,
    /// The lengths of those two, for the artifacts that have properties.
    end_lengths: BTreeSet<(usize, usize)>,
}

impl Managed {
    pub fn new(entries: Vec<Dependency>) -> Self {
        let mut managed = Self::default();
        for (position, entry) in entries.iter().enumerate() {
            let mut ends = (entry.artifact.clone(), Text::default());
            if let Some((start, rest)) = entry.artifact.split_once("${")
                && let Some((_, end)) = rest.rsplit_once('}')
            {
                managed.end_lengths.insert((start.len(), end.len()));
                ends = (start.into(), end.into());
            }
            managed.by_ends.entry(ends).or_default().push(position);
        }
        Self { entries, ..managed }
    }

    /// The entries that may be for this artifact, the last one first.
    pub fn candidates(&self, artifact: &str) -> impl Iterator<Item = &Dependency> {
        let mut positions = Vec::<usize>::new();
        for &(start, end) in self.end_lengths.iter().chain(&[(artifact.len(), 0)]) {
            if let Some(start) = artifact.get(..start)
                && let Some(end) = artifact.get(artifact.len().saturating_sub(end)..)
            {
                positions.extend(self.by_ends.get(&(start.into(), end.into())).into_iter().flatten());
            }
        }
        positions.sort_unstable();
        positions.into_iter().rev().map(|position| &self.entries[position])
    }
}
