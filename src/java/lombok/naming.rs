//! How a field's name becomes a method's.

use compact_str::format_compact;

use super::annotations::Annotations;
use super::config::Config;
use crate::facts::Text;

/// The options of `@Accessors`. Each that is not given is taken from further out.
#[derive(Default)]
pub struct Style {
    pub prefixes: Option<Vec<Text>>,
    pub is_fluent: Option<bool>,
    pub is_chained: Option<bool>,
    pub is_final: Option<bool>,
}

impl Style {
    pub fn written(annotations: &Annotations) -> Self {
        let Some(accessors) = annotations.get("Accessors") else { return Self::default() };
        Self {
            prefixes: accessors.texts("prefix"),
            is_fluent: accessors.flag("fluent"),
            is_chained: accessors.flag("chain"),
            is_final: accessors.flag("makeFinal"),
        }
    }

    pub fn or(self, outer: &Self) -> Self {
        Self {
            prefixes: self.prefixes.or_else(|| outer.prefixes.clone()),
            is_fluent: self.is_fluent.or(outer.is_fluent),
            is_chained: self.is_chained.or(outer.is_chained),
            is_final: self.is_final.or(outer.is_final),
        }
    }

    /// `route` for `mRoute`. `None` if there are prefixes, and the field has none of them.
    pub fn without_prefix(&self, field: &str) -> Option<Text> {
        let prefixes = self.prefixes.as_deref().unwrap_or_default();
        if prefixes.is_empty() {
            return Some(field.into());
        }
        for prefix in prefixes {
            if prefix.is_empty() {
                return Some(field.into());
            }
            let Some(rest) = field.strip_prefix(prefix.as_str()) else { continue };
            let is_mid_word = prefix.ends_with(char::is_alphabetic) && rest.starts_with(char::is_lowercase);
            if !rest.is_empty() && !is_mid_word {
                return Some(decapitalised(rest));
            }
        }
        None
    }
}

/// `getRoute` for `get` and `route`.
pub fn joined(verb: &str, noun: &str, config: &Config) -> Text {
    let keeps_case = config.follows_bean_capitalisation && noun.chars().nth(1).is_some_and(char::is_uppercase);
    if verb.is_empty() || keeps_case {
        return format_compact!("{verb}{noun}");
    }
    format_compact!("{verb}{}", capitalised(noun))
}

/// A letter whose capital is several letters, such as `ß`, stays as it is.
pub fn capitalised(name: &str) -> Text {
    let mut letters = name.chars();
    match letters.next().map(char::to_uppercase) {
        Some(capital) if capital.len() == 1 => capital.chain(letters).collect(),
        _ => name.into(),
    }
}

pub fn decapitalised(name: &str) -> Text {
    let mut letters = name.chars();
    let first = letters.next().and_then(|first| first.to_lowercase().next());
    first.into_iter().chain(letters).collect()
}

/// `FIRST_NAME` for `firstName`.
pub fn constant_case(name: &str) -> Text {
    let mut constant = Text::default();
    for letter in name.chars() {
        if letter.is_uppercase() && !constant.is_empty() {
            constant.push('_');
        }
        constant.extend(letter.to_uppercase());
    }
    constant
}
