//! The words and filters of a query that nothing has, each with what was probably meant.

use itertools::Itertools;

use super::filter::term_of;
use super::query::{Condition, Query};
use super::segment::Field;
use super::{Index, words};
use crate::facts::Text;

const FIELDS: [Field; 7] =
    [Field::Body, Field::Name, Field::Header, Field::Summary, Field::Doc, Field::TypeName, Field::TypeDoc];
/// A shorter word is one letter away from too many others, and a longer one is not typed by hand.
const LENGTHS: std::ops::RangeInclusive<usize> = 5..=24;
/// In a longer query, a mistyped word does little harm.
const MAX_WORDS: usize = 8;
const MAX_COUNTED: usize = 200;

impl Index {
    /// The filters of a place that nothing is in. This takes a pass over the index.
    pub fn empty_filters(&self, query: &Query) -> Vec<String> {
        let mut doubts = Vec::new();
        for condition in &query.conditions {
            let filter = match condition {
                (Condition::Path(value), true) => format!("path:{value}"),
                (Condition::Module(value), true) => format!("module:{value}"),
                (Condition::Type(value), true) => format!("type:{value}"),
                _ => continue,
            };
            if !self.parts.iter().any(|part| part.allowed(std::slice::from_ref(condition)).contains(&true)) {
                let name = filter.strip_prefix("type:").and_then(|name| self.nearest_term(Field::Declared, name));
                let question = name.map(|meant| format!("; did you mean `type:{meant}`?"));
                doubts.push(format!("nothing matches `{filter}`{}", question.unwrap_or_default()));
            }
        }
        doubts
    }

    pub fn doubts(&self, query: &Query) -> Vec<String> {
        let mut doubts = query.notes.clone();
        let typed =
            words::identifiers(&query.text).flat_map(words::parts).map(str::to_lowercase).unique().collect_vec();
        if typed.len() <= MAX_WORDS {
            for (position, word) in typed.iter().enumerate() {
                if let Some(meant) = self.respelled(word, position + 1 == typed.len()) {
                    doubts.push(format!("nothing has `{word}`; did you mean `{meant}`?"));
                }
            }
        }
        for (condition, _) in &query.conditions {
            if let Some((key, field, term)) = term_of(condition)
                && self.holders(field, &term, 1) == 0
            {
                let question = self.nearest_term(field, &term).map(|meant| format!("; did you mean `{key}:{meant}`?"));
                doubts.push(format!("nothing matches `{key}:{term}`{}", question.unwrap_or_default()));
            }
        }
        doubts
    }

    /// For a word that nothing has, the commonest one that is a single edit away.
    fn respelled(&self, word: &str, is_last: bool) -> Option<String> {
        let stem = words::stem(word);
        let is_plain = LENGTHS.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_lowercase());
        if !is_plain
            || FIELDS.iter().any(|&field| self.holders(field, &stem, 1) > 0)
            || self.describes_a_behaviour(&stem)
        {
            return None;
        }
        let begins = |field| self.completions(field, word).iter().any(|term| self.holders(field, term, 1) > 0);
        if is_last && (begins(Field::Name) || begins(Field::TypeName)) {
            return None;
        }
        let holders = |other: &String| {
            let stem = words::stem(other);
            [Field::Body, Field::Name].map(|field| self.holders(field, &stem, MAX_COUNTED)).iter().sum::<usize>()
        };
        // `copie` has the stem of `copy`, but nobody writes it.
        let is_written = |other: &String| self.holders(Field::Run, other, 1) > 0 || words::stem(other) == other;
        let counted = single_edits(word).into_iter().map(|other| (holders(&other), other));
        let known = counted.filter(|(count, _)| *count > 0);
        known.min_by_key(|(count, other)| (!is_written(other), std::cmp::Reverse(*count))).map(|(_, other)| other)
    }

    /// It must be right in its first two letters.
    fn nearest_term(&self, field: Field, term: &str) -> Option<Text> {
        let others = self.completions(field, term.get(..2)?).into_iter();
        let similar = others.filter(|other| other.len().abs_diff(term.len()) <= 2);
        let near = similar.map(|other| (strsim::osa_distance(term, &other), other)).filter(|(edits, _)| *edits <= 2);
        near.sorted().map(|(_, other)| other).find(|other| self.holders(field, other, 1) > 0)
    }

    /// Dead documents' terms are among them.
    fn completions(&self, field: Field, prefix: &str) -> Vec<Text> {
        self.parts.iter().flat_map(|part| part.segment.completions(field, prefix)).collect()
    }
}

/// With two letters swapped, or one added, dropped or replaced. The word is ASCII.
fn single_edits(word: &str) -> Vec<String> {
    let mut edits = Vec::new();
    for at in 0..=word.len() {
        let (before, rest) = word.split_at(at);
        if rest.len() > 1 {
            edits.push([before, &rest[1..2], &rest[..1], &rest[2..]].concat());
        }
        edits.extend(('a'..='z').map(|letter| format!("{before}{letter}{rest}")));
        if let Some(after) = rest.get(1..) {
            edits.push([before, after].concat());
            edits.extend(('a'..='z').map(|letter| format!("{before}{letter}{after}")));
        }
    }
    edits
}
