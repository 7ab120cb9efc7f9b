//! Why a declaration matched, and the lines that show it.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::query::{Condition, Query};
use super::segment::{Field, Record};
use super::signals::{Signals, Strengths};
use super::terms::Word;
use super::words;
use crate::facts::Text;

const SNIPPET_LINES: usize = 8;
const MAX_REASON_WORDS: usize = 8;
const LINE_BYTES: usize = 200;
/// Only the start of a huge method is searched for the best lines.
const MAX_LINES: usize = 400;

/// The lines of a method that match best.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Snippet {
    /// The number of the first line in its file.
    pub line: i32,
    pub text: String,
    /// The words of the text that matched, in lower case.
    pub marked: Vec<Text>,
    /// The part of the Javadoc that has a phrase of the query, if the code lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reason {
    /// `name`, `type`, `signature`, `Javadoc`, `type's Javadoc`, `body`, `file`, `behaviour`, `stack trace` or `vector`.
    pub place: &'static str,
    /// The query's words that were found there, or a behaviour's name.
    pub words: Vec<Text>,
}

impl std::fmt::Display for Reason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", self.place, if self.words.is_empty() { "" } else { ": " }, self.words.join(" "))
    }
}

/// Each word is listed at the most telling place that has it.
pub(super) fn reasons(
    words: &[Word],
    strengths: &[Strengths],
    signals: &Signals,
    behaviour: Option<&Text>,
) -> Vec<Reason> {
    let places = [
        (Field::Name, "name"),
        (Field::TypeName, "type"),
        (Field::Header, "signature"),
        (Field::Doc, "Javadoc"),
        (Field::Body, "body"),
        (Field::TypeDoc, "type's Javadoc"),
        (Field::Members, "type"),
        (Field::Setting, "type"),
        (Field::Content, "file"),
    ];
    let place =
        |strengths: &Strengths| places.iter().find(|(field, _)| strengths[*field as usize] > 0.0).map(|it| it.1);
    let words_at = |wanted| {
        words
            .iter()
            .zip(strengths)
            .filter(|(word, it)| !word.is_identifier && place(it) == Some(wanted))
            .map(|it| it.0.typed.clone())
            .take(MAX_REASON_WORDS)
            .collect_vec()
    };
    let textual = places.iter().map(|it| it.1).unique().map(|place| Reason { place, words: words_at(place) });
    let mut reasons = textual.filter(|reason| !reason.words.is_empty()).collect_vec();
    reasons.extend(behaviour.map(|name| Reason { place: "behaviour", words: vec![name.clone()] }));
    if signals.frame > 0.0 {
        reasons.push(Reason { place: "stack trace", words: Vec::new() });
    }
    if signals.vector > 0.4 {
        reasons.push(Reason { place: "vector", words: Vec::new() });
    }
    reasons
}

pub(super) fn snippet(record: &Record, words: &[Word], query: &Query) -> Snippet {
    let mut called = Vec::new();
    let mut phrases = Vec::new();
    for condition in &query.conditions {
        match condition {
            (Condition::Calls(name) | Condition::Uses(name), true) => {
                called.extend(words::identifiers(name.split('(').next().unwrap_or_default()).tail(2));
            }
            (Condition::Phrase(phrase), true) => phrases.push(phrase.as_str()),
            _ => {}
        }
    }
    let stems = words.iter().filter(|word| word.is_weighty()).map(|word| word.stem.as_str()).collect_vec();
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
    let phrase_line = phrases.iter().find_map(|phrase| line_of_phrase(&record.source, phrase));
    let skipped = phrase_line.map_or(0, |line| line.saturating_sub(SNIPPET_LINES));
    let mut lines = Vec::new();
    for line in record.source.lines().skip(skipped).take(MAX_LINES) {
        let line = &line[margin.min(words::indentation(line))..];
        lines.push(&line[..line.floor_char_boundary(LINE_BYTES)]);
    }
    let marked =
        lines.iter().map(|line| marks(line).into_iter().map(Text::from_str_to_lowercase).collect_vec()).collect_vec();
    let window = |first: usize| first..lines.len().min(first + SNIPPET_LINES);
    let variety = |first: &usize| marked[window(*first)].iter().flatten().sorted_unstable().dedup().count();
    let starts = (0..lines.len()).filter(|&at| match phrase_line {
        Some(line) => at == (line - skipped).saturating_sub(SNIPPET_LINES / 2 - 1),
        None => at == 0 || marked.get(at + 1).is_some_and(|it| !it.is_empty()),
    });
    let first = starts
        .map(|at| at.min(lines.len().saturating_sub(SNIPPET_LINES)))
        .rev()
        .max_by_key(variety)
        .unwrap_or_default();
    let mut snippet = Snippet {
        line: record.source_line + (skipped + first) as i32,
        text: lines[window(first)].join("\n"),
        marked: marked[window(first)].iter().flatten().cloned().sorted_unstable().dedup().collect(),
        doc: None,
    };
    if let (None, Some(doc)) = (phrase_line, &record.doc)
        && let Some(line) = phrases.iter().find_map(|phrase| line_of_phrase(doc, phrase))
    {
        snippet.doc = Some(doc.lines().skip(line).take(2).map(str::trim).join(" "));
    }
    snippet
}

/// Where it starts, counted from 0. It may run on into the next line.
fn line_of_phrase(text: &str, phrase: &str) -> Option<usize> {
    let lines = text.lines().collect_vec();
    let in_one = lines.iter().position(|line| words::has_phrase(line, phrase));
    in_one.or_else(|| lines.windows(2).position(|pair| words::has_phrase(&pair.join(" "), phrase)))
}
