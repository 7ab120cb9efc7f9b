//! Why a method matched, and the lines that show it.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::query::Condition;
use super::segment::{Field, Record};
use super::signals::{Signals, Strengths};
use super::terms::Word;
use super::words;
use crate::facts::Text;

const SNIPPET_LINES: usize = 8;
const LINE_BYTES: usize = 200;
/// Only the start of a huge method is searched for the best lines.
const MAX_LINES: usize = 400;

/// The lines of a method that match best.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Snippet {
    /// The number of the first line in its file.
    pub line: i32,
    pub text: String,
    /// The words of the text that matched, in lower case.
    pub marked: Vec<Text>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reason {
    /// `name`, `type`, `signature`, `Javadoc`, `type's Javadoc`, `body`, `neurons`, `vector` or `call graph`.
    pub place: &'static str,
    /// The query's words that were found there.
    pub words: Vec<Text>,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", self.place, if self.words.is_empty() { "" } else { ": " }, self.words.join(" "))
    }
}

/// Each word is listed at the most telling place that has it.
pub(super) fn reasons(words: &[Word], strengths: &[Strengths], signals: &Signals) -> Vec<Reason> {
    let places = [
        (Field::Name, "name"),
        (Field::TypeName, "type"),
        (Field::Header, "signature"),
        (Field::Doc, "Javadoc"),
        (Field::Body, "body"),
        (Field::TypeDoc, "type's Javadoc"),
        (Field::Members, "type"),
        (Field::Setting, "type"),
        (Field::Neuron, "neurons"),
    ];
    let place =
        |strengths: &Strengths| places.iter().find(|(field, _)| strengths[*field as usize] > 0.0).map(|it| it.1);
    let words_at = |wanted| {
        words
            .iter()
            .zip(strengths)
            .filter(|(_, it)| place(it) == Some(wanted))
            .map(|it| it.0.typed.clone())
            .collect_vec()
    };
    let textual = places.iter().map(|it| it.1).unique().map(|place| Reason { place, words: words_at(place) });
    let others =
        [("vector", signals.vector.max(signals.encoder) > 0.4), ("call graph", signals.matching_callers > 0.7)];
    let others = others.into_iter().filter(|it| it.1).map(|(place, _)| Reason { place, words: Vec::new() });
    textual.filter(|reason| !reason.words.is_empty()).chain(others).collect()
}

pub(super) fn snippet(record: &Record, words: &[Word], conditions: &[(Condition, bool)]) -> Snippet {
    let called =
        conditions.iter().filter_map(|it| if let (Condition::Calls(callee), true) = it { Some(callee) } else { None });
    let called = called
        .filter_map(|callee| callee.split('(').next())
        .flat_map(|callee| words::identifiers(callee).tail(2))
        .collect_vec();
    let stems = words.iter().filter(|word| !word.is_slight).map(|word| word.stem.as_str()).collect_vec();
    // Stemming is slow, so it is only done for a word that starts as a stem does.
    let starts_alike = |part: &str, stem: &str| {
        let length = stem.len().saturating_sub(1).max(2).min(stem.len());
        part.as_bytes().get(..length).is_some_and(|start| start.eq_ignore_ascii_case(&stem.as_bytes()[..length]))
    };
    let is_match =
        |part: &&str| stems.iter().any(|stem| starts_alike(part, stem) && words::stem(part).starts_with(stem));
    let marks = |line| -> Vec<&str> {
        let own = words::identifiers(line)
            .flat_map(|it| words::parts(it).filter(is_match).chain(called.contains(&it).then_some(it)));
        own.collect()
    };
    // The first line has lost its indentation, so the others lose as much as the last has.
    let margin = record.source.lines().next_back().map_or(0, words::indentation);
    let lines = record.source.lines().take(MAX_LINES).map(|line| &line[margin.min(words::indentation(line))..]);
    let lines = lines.map(|line| &line[..line.floor_char_boundary(LINE_BYTES)]).collect_vec();
    let marked =
        lines.iter().map(|line| marks(line).into_iter().map(Text::from_str_to_lowercase).collect_vec()).collect_vec();
    let window = |first: usize| first..lines.len().min(first + SNIPPET_LINES);
    let variety = |first: &usize| marked[window(*first)].iter().flatten().sorted_unstable().dedup().count();
    let starts = (0..lines.len()).filter(|&at| at == 0 || marked.get(at + 1).is_some_and(|it| !it.is_empty()));
    let first = starts
        .map(|at| at.min(lines.len().saturating_sub(SNIPPET_LINES)))
        .rev()
        .max_by_key(variety)
        .unwrap_or_default();
    Snippet {
        line: record.start_line + first as i32,
        text: lines[window(first)].join("\n"),
        marked: marked[window(first)].iter().flatten().cloned().sorted_unstable().dedup().collect(),
    }
}
