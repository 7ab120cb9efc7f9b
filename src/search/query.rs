//! What users type: words, `"phrases"` and `key:value` filters. Anything else is just more words, and so is all of
//! a pasted text.

use std::mem::discriminant;
use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::error::{Error, Result};

/// A longer query, or one of several lines, is taken as pasted text.
pub const MAX_QUERY_BYTES: usize = 1000;
const MAX_TYPED_WORDS: usize = 40;
pub const MAX_PASTED_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    /// All but the filters, with the phrases that are wanted.
    pub text: String,
    /// Each with whether it must hold, or must not.
    pub conditions: Vec<(Condition, bool)>,
    /// What may have been meant as a filter, and was taken as words.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    Repo(String),
    Path(String),
    Type(String),
    Module(String),
    Calls(String),
    Uses(String),
    Implements(String),
    Annotation(String),
    Tag(String),
    /// Any of these fires. As typed, it is one id or name; the caller turns that into ids.
    Neuron(Vec<String>),
    Complexity(RangeInclusive<u32>),
    Test(bool),
    Kind(Kind),
    Phrase(String),
    /// One identifier, which is only ever excluded.
    Word(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Method,
    Type,
    Field,
    File,
}

/// Whether each is wanted. A result has one repository, path, module, type and kind, so several of those are alternatives.
pub(super) fn alternatives(conditions: &[(Condition, bool)]) -> Vec<(Vec<&Condition>, bool)> {
    let mut groups: Vec<(Vec<&Condition>, bool)> = Vec::new();
    for (condition, is_wanted) in conditions {
        let has_one = matches!(
            condition,
            Condition::Repo(_) | Condition::Path(_) | Condition::Module(_) | Condition::Type(_) | Condition::Kind(_)
        );
        let is_alike = |(group, are_wanted): &&mut (Vec<&Condition>, bool)| {
            has_one && *is_wanted && *are_wanted && discriminant(group[0]) == discriminant(condition)
        };
        match groups.iter_mut().find(is_alike) {
            Some((group, _)) => group.push(condition),
            None => groups.push((vec![condition], *is_wanted)),
        }
    }
    groups
}

impl Query {
    pub fn asks_for(&self, kind: Kind) -> bool {
        self.conditions.contains(&(Condition::Kind(kind), true))
    }

    pub(super) fn has_phrases(&self) -> bool {
        self.conditions.iter().any(|(it, _)| matches!(it, Condition::Phrase(_)))
    }

    pub(super) fn asks_for_kind(&self) -> bool {
        self.conditions.iter().any(|it| matches!(it, (Condition::Kind(_), true)))
    }

    pub fn parse(typed: &str) -> Result<Self> {
        if typed.len() > MAX_PASTED_BYTES {
            let cause = format!("the query has {} bytes, and the limit is {MAX_PASTED_BYTES}", typed.len());
            return Err(Error::usage(cause).hint("keep its telling part"));
        }
        let is_long = typed.len() > MAX_QUERY_BYTES || typed.split_whitespace().count() > MAX_TYPED_WORDS;
        if is_long || typed.trim_start().contains('\n') {
            return Ok(Self::pasted(typed));
        }
        // Phones and word processors curl the quotes.
        let mut query = Self::default();
        let typed = typed.replace(['“', '”'], "\"");
        let mut rest = typed.trim_start();
        while !rest.is_empty() {
            let (is_wanted, term) = rest.strip_prefix('-').map_or((true, rest), |term| (false, term));
            let filter = term.split_once(':').filter(|(key, value)| KEYS.contains(key) && !value.starts_with(':'));
            let (value, after) = next_value(filter.map_or(term, |(_, value)| value));
            check_spelling(term)?;
            query.notes.extend(possible_filter(term));
            let condition = match filter {
                _ if value.trim().is_empty() => None,
                Some((key, _)) => Some(Condition::parse(key, value)?),
                None if !is_wanted && is_identifier(term, value) => Some(Condition::Word(value.into())),
                None => (term.starts_with('"') || !is_wanted && term.starts_with(char::is_alphabetic))
                    .then(|| Condition::Phrase(super::words::flatten(value))),
            };
            if filter.is_none() && (is_wanted || condition.is_none()) {
                query.text.extend([value, " "]);
            }
            query.conditions.extend(condition.map(|condition| (condition, is_wanted)));
            rest = after.trim_start();
        }
        Ok(query)
    }

    /// Only the filters at its very start are any.
    fn pasted(mut text: &str) -> Self {
        let mut conditions = Vec::new();
        loop {
            let term = text.trim_start();
            let (is_wanted, term) = term.strip_prefix('-').map_or((true, term), |term| (false, term));
            let Some((key, rest)) = term.split_once(':').filter(|(key, _)| KEYS.contains(key)) else { break };
            let (value, after) = next_value(rest);
            match Condition::parse(key, value) {
                Ok(condition) if !value.is_empty() => conditions.push((condition, is_wanted)),
                _ => break,
            }
            text = after;
        }
        Self { text: text.into(), conditions, notes: Vec::new() }
    }
}

const KEYS: [&str; 13] = [
    "repo",
    "path",
    "module",
    "type",
    "kind",
    "uses",
    "implements",
    "annotation",
    "calls",
    "tag",
    "neuron",
    "complexity",
    "test",
];

fn is_identifier(term: &str, value: &str) -> bool {
    term.starts_with(char::is_alphabetic) && super::words::identifiers(value).next() == Some(value)
}

/// A filter that is slightly wrong would be taken as words, and give results that look right.
fn check_spelling(term: &str) -> Result<()> {
    let Some((key, rest)) = term.split_once(':').filter(|(key, _)| key.bytes().all(|byte| byte.is_ascii_alphabetic()))
    else {
        return Ok(());
    };
    let lower = key.to_lowercase();
    // A short key is one letter away from plain words, such as `user` and `math`, so only swapped letters count there.
    let is_near = |known: &&&str| {
        known.trim_end_matches('s') == lower.trim_end_matches('s')
            || strsim::osa_distance(known, &lower) <= 1
                && (known.len() > 4 || known.bytes().sorted().eq(lower.bytes().sorted()))
    };
    let Some(meant) = KEYS.iter().find(is_near) else { return Ok(()) };
    let has_space = rest.starts_with(char::is_whitespace);
    let (value, _) = next_value(rest.trim_start());
    let is_value = !value.is_empty() && !value.starts_with(':') && Condition::parse(meant, value).is_ok();
    // Any word is a value of the other keys, and `type: mismatch` may be from a message.
    let is_mistake = if has_space { ["test", "complexity", "kind"].contains(meant) } else { key != *meant };
    if is_value && is_mistake {
        let typed = format!("{key}:{}{value}", if has_space { " " } else { "" });
        let hint = format!("write {meant}:{value}, or put it in quotes to look for that text");
        return Err(Error::usage(format!("`{typed}` is not a filter")).hint(hint));
    }
    Ok(())
}

/// These may also be parts of a message, so they are not refused.
fn possible_filter(term: &str) -> Option<String> {
    let (key, rest) = term.split_once(':')?;
    let (value, _) = next_value(rest.trim_start());
    let meant = match key {
        "file" => "path",
        "class" => "type",
        "path" | "module" | "repo" | "calls" | "uses" | "implements" | "annotation" if rest.starts_with(' ') => key,
        _ => return None,
    };
    value
        .starts_with(char::is_alphabetic)
        .then(|| format!("`{key}:` is not a filter here; did you mean `{meant}:{value}`?"))
}

/// Up to a space, or between quotes. A quote that is not closed yet runs to the end.
fn next_value(text: &str) -> (&str, &str) {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => text.split_once(char::is_whitespace).unwrap_or((text, "")),
    }
}

impl Condition {
    fn parse(key: &str, value: &str) -> Result<Self> {
        let wrong =
            |examples: &str| Error::usage(format!("cannot read `{key}:{value}`")).hint(format!("write {examples}"));
        Ok(match key {
            "repo" => Self::Repo(value.into()),
            "path" => Self::Path(value.into()),
            "type" => Self::Type(value.into()),
            "module" => Self::Module(value.trim_matches([':', '/']).replace(':', "/")),
            "uses" => Self::Uses(value.into()),
            "implements" => Self::Implements(value.into()),
            "annotation" => Self::Annotation(value.trim_start_matches('@').into()),
            "calls" => Self::Calls(value.into()),
            "kind" => Self::Kind(match value.to_lowercase().as_str() {
                "method" => Kind::Method,
                "type" | "class" => Kind::Type,
                "field" | "constant" => Kind::Field,
                "file" => Kind::File,
                _ => return Err(wrong("kind:method, kind:type, kind:field or kind:file")),
            }),
            "tag" => Self::Tag(value.into()),
            "neuron" => Self::Neuron(vec![value.into()]),
            "complexity" => Self::Complexity(
                range(value).ok_or_else(|| wrong("complexity:>10, complexity:<=3 or complexity:5..9"))?,
            ),
            _ => Self::Test(match value.to_lowercase().as_str() {
                "true" | "yes" | "only" => true,
                "false" | "no" => false,
                _ => return Err(wrong("test:true or test:false")),
            }),
        })
    }
}

fn range(text: &str) -> Option<RangeInclusive<u32>> {
    let (operator, number) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    if let ("", Some((low, high))) = (operator, number.split_once("..")) {
        return Some(low.parse().ok()?..=high.parse().ok()?);
    }
    let number: u32 = number.parse().ok()?;
    Some(match operator {
        "" | "=" => number..=number,
        ">" => number.saturating_add(1)..=u32::MAX,
        ">=" => number..=u32::MAX,
        "<" => 0..=number.saturating_sub(1),
        "<=" => 0..=number,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_and_phrases_are_told_from_code() {
        let query =
            Query::parse(r#"type::cast a?b:c -path:"my dir" complexity:>9 “Not  Found” path: -1 "open"#).unwrap();
        assert_eq!(query.text, "type::cast a?b:c Not  Found 1 open ");
        let expected = [
            (Condition::Path("my dir".into()), false),
            (Condition::Complexity(10..=u32::MAX), true),
            (Condition::Phrase("not found".into()), true),
            (Condition::Phrase("open".into()), true),
        ];
        assert_eq!(query.conditions, expected);
    }
}
