//! A regular expression or a fixed text, and what any file that it matches must have.

use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct Options {
    pub is_fixed: bool,
    pub ignores_case: bool,
}

#[derive(Clone)]
pub struct Pattern {
    regex: Regex,
    /// It has `\A` or `\z`, which mean something else in a line than in a file.
    needs_single_lines: bool,
    pub(super) need: Need,
}

/// Whatever the case of its ASCII letters.
#[derive(Clone)]
pub(super) enum Need {
    Text(Vec<u8>),
    All(Vec<Need>),
    Any(Vec<Need>),
}

pub struct Line<'t> {
    pub number: u32,
    /// Of its first match, in code points.
    pub col: u32,
    pub text: &'t str,
}

impl Pattern {
    pub fn new(typed: &str, Options { is_fixed, ignores_case }: Options) -> Result<Self> {
        if typed.contains(['\n', '\r']) {
            return Err(
                Error::usage("the pattern has a line break, and matches lie within lines").hint("give one line")
            );
        }
        let source = if is_fixed { regex::escape(typed) } else { typed.into() };
        let regex =
            RegexBuilder::new(&source).case_insensitive(ignores_case).multi_line(true).build().map_err(refusal)?;
        let tree = ParserBuilder::new().case_insensitive(ignores_case).multi_line(true).build().parse(&source);
        let tree = tree.map_err(refusal)?;
        let needs_single_lines = tree.properties().look_set().contains_anchor_haystack();
        Ok(Self { regex, needs_single_lines, need: need_of(&tree) })
    }

    pub fn lines<'t>(&self, text: &'t str) -> Vec<Line<'t>> {
        let mut lines = Vec::new();
        if self.needs_single_lines || self.regex.is_match(text) {
            for (number, text) in (1..).zip(text.lines()) {
                if let Some(found) = self.regex.find(text) {
                    lines.push(Line { number, col: text[..found.start()].chars().count() as u32 + 1, text });
                }
            }
        }
        lines
    }
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::usage(cause).hint("put a backslash before a character that stands for itself, or ask for `fixed` text")
}

fn need_of(tree: &Hir) -> Need {
    match tree.kind() {
        HirKind::Capture(group) => need_of(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => need_of(&repeated.sub),
        HirKind::Alternation(choices) => Need::Any(choices.iter().map(need_of).collect()),
        HirKind::Concat(parts) => {
            let mut needs = Vec::new();
            for part in parts {
                match (text_of(part), needs.last_mut()) {
                    (Some(text), Some(Need::Text(before))) => before.extend(text),
                    (Some(text), _) => needs.push(Need::Text(text)),
                    // In a list of its own, since what follows need not be next to it.
                    (None, _) => needs.push(Need::All(vec![need_of(part)])),
                }
            }
            Need::All(needs)
        }
        _ => Need::Text(text_of(tree).unwrap_or_default()),
    }
}

/// If it matches only one text, or that text in other cases of ASCII.
fn text_of(tree: &Hir) -> Option<Vec<u8>> {
    match tree.kind() {
        HirKind::Literal(literal) => Some(literal.0.to_vec()),
        HirKind::Class(Class::Unicode(class)) => {
            let characters = class.iter().flat_map(|range| range.start()..=range.end());
            let only = characters.map(|character| character.to_ascii_lowercase()).all_equal_value().ok()?;
            Some(only.to_string().into_bytes())
        }
        _ => None,
    }
}
