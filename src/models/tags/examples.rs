//! Methods and ranges of lines as examples, and the pattern that they share.

use std::ops::RangeInclusive;

use itertools::Itertools;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::facts::{MethodId, Text};
use crate::java::Extractor;
use crate::java::structure::{FeatureFinder, Occurrence, Spelled};
use crate::neurons::pattern::{Census, Example, Examples, Weights};
use crate::store::Shard;
use crate::tables::read::{Method, Snapshot, methods};
use crate::tables::{MethodRow, StructureRow};

/// How rare a feature is comes from about this many methods.
const CENSUS_METHODS: u64 = 60_000;
/// In a saved example, this stands between a method and its lines.
const LINES_MARK: &str = ":+";

/// A method, or some lines of one.
pub struct Passage {
    pub method: Method,
    /// Counted from 0 at the method's first line.
    pub lines: Option<RangeInclusive<u32>>,
    pub source: Text,
}

impl Passage {
    /// Whether a name is of some lines, as in `File.java:12-18` or `Type#method():+2-8`.
    pub fn names_lines(name: &str) -> bool {
        split_saved_lines(name).is_some() || methods::parse_position(name).is_some_and(|_| is_range(name))
    }

    pub fn find(snapshot: &Snapshot, name: &str) -> Result<Self> {
        let (method_name, mut lines) = match split_saved_lines(name) {
            Some((method, lines)) => (method, Some(lines)),
            None => (name, None),
        };
        let method = methods::find_one(snapshot, method_name)?;
        let start_line =
            method.start_line.ok_or_else(|| Error::not_found(format!("`{name}` has no source in the index")))?;
        if let Some((_, typed)) = methods::parse_position(method_name).filter(|_| is_range(method_name)) {
            let relative = |line: i32| (line - start_line).max(0) as u32;
            lines = Some(relative(*typed.start())..=relative(*typed.end()));
        }
        Ok(Self { source: methods::source_of(snapshot, &method)?, method, lines })
    }

    /// A name that outlasts a shift of the file's lines, unless that would be ambiguous.
    pub fn lasting_name(&self, snapshot: &Snapshot) -> Option<String> {
        let mut name = format!("{:#}", self.method);
        methods::find_one(snapshot, &name).ok()?;
        if let Some(lines) = &self.lines {
            name += &format!("{LINES_MARK}{}-{}", lines.start(), lines.end());
        }
        Some(name)
    }

    pub fn example(&self) -> Result<Example> {
        let read = |method: &Spelled, occurrences: &[Occurrence]| Example {
            features: occurrences.iter().map(|it| it.feature).collect(),
            items: if self.lines.is_some() {
                occurrences.iter().map(|it| it.item).dedup().count()
            } else {
                method.structure.len()
            },
        };
        self.with_occurrences(read).filter(|example| !example.features.is_empty()).ok_or_else(|| {
            let what = if self.lines.is_some() { "no statement on those lines" } else { "no body" };
            Error::not_found(format!("{:#} has {what}", self.method)).hint("give code that does something")
        })
    }

    /// What it has of a pattern, as Java.
    pub fn skeleton(&self, weights: &Weights) -> String {
        self.with_occurrences(|method, occurrences| weights.highlight(method, occurrences).skeleton())
            .unwrap_or_default()
    }

    fn with_occurrences<T>(&self, consume: impl FnOnce(&Spelled, &[Occurrence]) -> T) -> Option<T> {
        Extractor::for_text().extract_member(&self.source, |method| {
            let method = Spelled::read(method.syntax);
            let mut occurrences = FeatureFinder::default().find(&method.structure).to_vec();
            if let Some(wanted) = &self.lines {
                let lines = method.lines();
                let is_inside = |item: u32| item > 0 && wanted.contains(&lines[item as usize]);
                occurrences.retain(|it| is_inside(it.first) && is_inside(it.item));
            }
            consume(&method, &occurrences)
        })
    }
}

fn is_range(position: &str) -> bool {
    position.rsplit_once(".java:").is_some_and(|(_, lines)| lines.contains('-'))
}

fn split_saved_lines(name: &str) -> Option<(&str, RangeInclusive<u32>)> {
    let (method, lines) = name.rsplit_once(LINES_MARK)?;
    let (first, last) = lines.split_once('-')?;
    Some((method, first.parse().ok()?..=last.parse().ok()?))
}

/// Counts the examples' features in a sample of the other methods. Also returns that sample's share of the index.
pub fn census(snapshot: &Snapshot, examples: &Examples, skipped: &[MethodId]) -> Result<(Census, f32)> {
    let candidates = examples.candidates();
    let stride = snapshot.manifest.row_count::<MethodRow>().div_ceil(CENSUS_METHODS).max(1) as usize;
    let take = |shard: &Shard| {
        let rows = snapshot.store.read::<StructureRow>(shard.table::<StructureRow>())?;
        let others = rows.iter().filter(|row| !skipped.contains(&row.method_id));
        let structures: Vec<_> = others.map(|row| StructureRow::unpack(&row.structure)).collect::<Result<_>>()?;
        Ok(Census::take(&candidates, &structures))
    };
    let parts: Vec<Census> = snapshot.shards().into_par_iter().step_by(stride).map(take).collect::<Result<_>>()?;
    Ok((parts.into_iter().fold(Census::default(), Census::join), 1.0 / stride as f32))
}
