//! Text to words, the same way for code, Javadoc and queries.

use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};

use crate::embed::words::subtokens;
use crate::facts::Text;

/// A longer run of letters is data.
const MAX_IDENTIFIER_BYTES: usize = 100;

pub fn identifiers(mut text: &str) -> impl Iterator<Item = &str> {
    let goes_on = |c: char| c == '_' || joins_word(c);
    let all = std::iter::from_fn(move || {
        let (start, first) = text.char_indices().find(|&(_, c)| c == '_' || c.is_alphanumeric())?;
        let rest = &text[start..];
        let length = if goes_on(first) { rest.find(|c| !goes_on(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let identifier;
        (identifier, text) = rest.split_at(length);
        Some(identifier)
    });
    all.filter(|it| it.len() <= MAX_IDENTIFIER_BYTES)
}

/// Chinese and Japanese have no spaces between words, and Korean joins endings to them. So each character is a word.
fn stands_alone(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Whether it makes one word with a letter beside it.
pub fn joins_word(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() } else { c.is_alphanumeric() && !stands_alone(c) }
}

/// The runs of letters and digits that are all plain letters, which are the ones that a phrase is looked up by.
pub fn plain_runs(text: &str) -> impl Iterator<Item = &str> {
    let is_plain =
        |run: &&str| (1..=MAX_IDENTIFIER_BYTES).contains(&run.len()) && run.bytes().all(|it| it.is_ascii_alphabetic());
    text.split(|c: char| !joins_word(c)).filter(is_plain)
}

/// The words of `parseHTTP2Header`: `parse`, `HTTP`, `2` and `Header`.
pub fn parts(mut identifier: &str) -> impl Iterator<Item = &str> {
    let runs = std::iter::from_fn(move || {
        let is_number = identifier.bytes().next()?.is_ascii_digit();
        let end = identifier.find(|c: char| c.is_ascii_digit() != is_number).unwrap_or(identifier.len());
        let run;
        (run, identifier) = identifier.split_at(end);
        Some((run, is_number))
    });
    runs.flat_map(|(run, is_number)| subtokens(run).chain(is_number.then_some(run)))
}

pub fn stem(word: &str) -> Text {
    Text::new(Stemmer::create(Algorithm::English).stem(&Text::from_str_to_lowercase(word)))
}

pub fn stems(text: &str) -> impl Iterator<Item = Text> {
    identifiers(text).flat_map(parts).map(stem)
}

/// An identifier as it is matched whole: `MAX_SIZE` and `maxSize` are one.
pub fn whole(identifier: &str) -> Text {
    identifier.chars().filter(|&c| c != '_').flat_map(char::to_lowercase).collect()
}

/// A Javadoc's first sentence, and the rest.
pub fn split_summary(doc: &str) -> (&str, &str) {
    let is_end = |&(at, c): &(usize, char)| match c {
        '.' => doc[at + 1..].starts_with(char::is_whitespace),
        '@' => at == 0 || doc[..at].trim_end_matches([' ', '\t']).ends_with('\n'),
        _ => false,
    };
    doc.split_at(doc.char_indices().find(is_end).map_or(doc.len(), |(at, _)| at))
}

/// A Javadoc's first sentence, on one line.
pub fn short_summary(doc: &str) -> Option<String> {
    Some(split_summary(doc).0.split_whitespace().take(60).join(" ")).filter(|summary| !summary.is_empty())
}

/// Javadoc's words, without its HTML tags and the names of its own tags.
pub fn prose(doc: &str) -> impl Iterator<Item = &str> {
    identifiers(doc).filter(move |word| {
        let before = &doc[..word.as_ptr() as usize - doc.as_ptr() as usize];
        let is_element = word.starts_with(char::is_lowercase) && (before.ends_with('<') || before.ends_with("</"));
        !is_element && !before.ends_with('@')
    })
}

/// Text as phrases are compared: in lower case, with single spaces.
pub fn flatten(text: &str) -> String {
    text.to_lowercase().split_whitespace().join(" ")
}

/// From the start of a word to the end of one. The phrase has been flattened.
pub fn has_phrase(text: &str, phrase: &str) -> bool {
    let text = flatten(text);
    let joins = |left: &str, right: &str| left.ends_with(joins_word) && right.starts_with(joins_word);
    // Matches may overlap, and the first may be the one that is inside a word.
    let next = |from: usize| Some(from + text.get(from..)?.find(phrase)?);
    let mut starts = std::iter::successors(next(0), |&at| next(text.ceil_char_boundary(at + 1)));
    starts.any(|at| !joins(&text[..at], phrase) && !joins(phrase, &text[at + phrase.len()..]))
}

/// In bytes.
pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_words_too() {
        assert_eq!(parts("parseHTTP2Header_64").join(" "), "parse HTTP 2 Header 64");
    }

    #[test]
    fn a_summary_ends_at_a_full_stop_or_a_block_tag() {
        assert_eq!(split_summary("Reads a.b {@code x}. More.").0, "Reads a.b {@code x}");
        assert_eq!(split_summary("Reads\n @param x it").0, "Reads\n ");
        assert_eq!(prose("A <b>bold</b> {@link List<T>}").join(" "), "A bold List T");
    }
}
