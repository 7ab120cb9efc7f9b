//! Finds the methods and constants whose strings a pasted message was made from, with its variable parts filled in.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::segment::Field;
use super::{Index, Place};
use crate::java::lexer::{self, Class};

/// Of the query.
const MAX_PAIRS: usize = 400;
/// Of a method's strings. More than this is data.
const MAX_STORED_PAIRS: usize = 1000;
/// So many of the methods that share most with the query are read.
const READ: usize = 40;
const MAX_FOUND: usize = 5;
/// A method's strings must cover this many bytes of the query, or else this share of it.
const ENOUGH_BYTES: usize = 32;
const ENOUGH_SHARE: f32 = 0.45;
const MIN_PIECE_BYTES: usize = 3;

/// Each two neighbouring words in the strings of some code.
pub(super) fn pairs_in(source: &str) -> impl Iterator<Item = String> {
    fixed_pieces(source).flat_map(pairs).take(MAX_STORED_PAIRS)
}

fn pairs(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| (1..=40).contains(&word.len()));
    words.tuple_windows().map(|(first, second)| format!("{first}_{second}"))
}

/// The text of its strings, cut at each escape and at each placeholder, such as `{}` or `%5d`.
fn fixed_pieces(source: &str) -> impl Iterator<Item = &str> {
    let code = if source.contains('"') { source } else { "" };
    let strings = lexer::tokens(code).filter(|token| token.class == Class::Quoted && token.text.starts_with('"'));
    strings.flat_map(|token| {
        let mut rest = token.text.trim_matches('"');
        std::iter::from_fn(move || {
            let start = rest.find(['\\', '{', '%']).unwrap_or(rest.len());
            let (piece, special) = rest.split_at(start);
            let last = match special.chars().next() {
                None if piece.is_empty() => return None,
                Some('{') => special.find('}').filter(|&end| end <= 2),
                Some('%') => special.find(|c: char| c.is_ascii_alphabetic()).filter(|&end| end <= 5),
                _ => special.starts_with("\\n").then_some(1),
            };
            rest = special.get(last.unwrap_or(0) + 1..).unwrap_or_default();
            Some(piece)
        })
    })
}

/// What the strings of a method or a constant share with a text.
#[derive(Clone, Copy, Default)]
pub(super) struct Shared {
    /// Of its pairs of words, by their rarity.
    pub weight: f32,
    bytes: usize,
}

pub(super) type Quoting = FxHashMap<Place, Shared>;

impl Index {
    pub(super) fn quoting(&self, text: &str) -> Quoting {
        let mut quoting = Quoting::default();
        for pair in pairs(text).unique().take(MAX_PAIRS) {
            let holders = self.places(Field::Quoted, &pair);
            let rarity = ((1 + self.methods()) as f32 / holders.len() as f32).ln_1p();
            for place in holders {
                let shared = quoting.entry(place).or_default();
                shared.weight += rarity;
                shared.bytes += pair.len();
            }
        }
        quoting
    }

    /// Those that a message was made by: main code first, and then those that cover most of it.
    pub(super) fn makers(&self, message: &str, quoting: &Quoting, allows: impl Fn(Place) -> bool) -> Vec<Place> {
        let enough = ENOUGH_BYTES.min((ENOUGH_SHARE * message.trim().len() as f32).ceil() as usize);
        let mut ranked = Vec::new();
        for (&place, shared) in quoting {
            if 2 * shared.bytes >= enough && allows(place) {
                // A test often has the whole message, and would crowd out the code that makes it.
                let weight = if self.file_of(place).test.is_set() { shared.weight / 3.0 } else { shared.weight };
                ranked.push((Reverse(weight.to_bits()), self.entry(place).id, place));
            }
        }
        let mut found = Vec::new();
        for (_, id, place) in ranked.into_iter().k_smallest(READ) {
            let record = self.record(place);
            let covered = coverage(&record.source, message);
            if covered >= enough {
                // A method of an anonymous class is shorter than the one around it, which has the same strings.
                found.push((self.file_of(place).test.is_set(), Reverse(covered), record.source.len(), id, place));
            }
        }
        found.into_iter().k_smallest(MAX_FOUND).map(|(.., place)| place).collect()
    }
}

/// How many bytes of the text are in the strings of some code.
fn coverage(source: &str, text: &str) -> usize {
    let pieces = fixed_pieces(source).filter(|piece| piece.trim().len() >= MIN_PIECE_BYTES).take(MAX_STORED_PAIRS);
    let places = pieces.filter_map(|piece| text.find(piece.trim()).map(|start| (start, start + piece.trim().len())));
    let mut covered = 0;
    let mut done = 0;
    for (start, end) in places.sorted_unstable() {
        covered += end.saturating_sub(start.max(done));
        done = done.max(end);
    }
    covered
}

#[cfg(test)]
mod tests {
    #[test]
    fn strings_are_cut_at_their_variable_parts() {
        let source = r#"log("Took %5d ms for {} of \"{0}\"\nin é%", '"', x + " tries"); // "no""#;
        let pieces: Vec<&str> = super::fixed_pieces(source).filter(|piece| !piece.is_empty()).collect();
        assert_eq!(pieces, ["Took ", " ms for ", " of ", "\"", "\"", "in é", " tries"]);
    }
}
