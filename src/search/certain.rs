//! What comes before all that is ranked: the declaration of an exact name, a stack trace's frames and a message's maker.

use itertools::Itertools;

use super::entries::Traits;
use super::messages::Quoting;
use super::query::Condition;
use super::rank::Request;
use super::segment::Field;
use super::{Index, Place, words};
use crate::facts::last_segment;

/// Unless the query asks for their kind. Hundreds of classes may be called `Builder`.
const MAX_NAMESAKES: usize = 10;

impl Request<'_> {
    /// What may be a message, whose own quotes are then no syntax.
    pub(super) fn message(&self) -> Option<&str> {
        let conditions = &self.query.conditions;
        // A query that starts with a phrase, or that excludes one, means just that.
        let excludes_phrase = conditions.iter().any(|it| matches!(it, (Condition::Phrase(_), false)));
        let starts_with_phrase = self.typed.trim_start().starts_with(['"', '“']) && !conditions.is_empty();
        if excludes_phrase || starts_with_phrase || self.query.text.split_whitespace().nth(2).is_none() {
            return None;
        }
        Some(if self.query.has_phrases() { self.typed } else { &self.query.text })
    }
}

impl Index {
    /// In order. `allows` ignores the phrases.
    pub(super) fn certain(&self, request: &Request, quoting: &Quoting, allows: &dyn Fn(Place) -> bool) -> Vec<Place> {
        let mut certain = Vec::new();
        if request.is_brief {
            certain.extend(request.frames.iter().copied().filter(|&place| allows(place)));
            if let Some(message) = request.message() {
                certain.extend(self.makers(message, quoting, allows));
            }
        }
        if !request.query.has_phrases() {
            certain.extend(self.declarations(request, allows));
        }
        certain.into_iter().unique().collect()
    }

    /// The types and fields whose name the query is, with as much of what is around them as it gives.
    fn declarations(&self, request: &Request, allows: &dyn Fn(Place) -> bool) -> Vec<Place> {
        let typed = request.query.text.trim().trim_start_matches('@').trim_end_matches(".java");
        let dotted = typed.replace(['#', '$'], ".");
        let asks_for_kind = request.query.asks_for_kind();
        // A plain word such as `retry` asks for what code does, though some field is bound to have that name.
        if dotted.contains(char::is_whitespace) || !asks_for_kind && dotted.chars().all(char::is_lowercase) {
            return Vec::new();
        }
        let name = last_segment(&dotted);
        let mut found = self.places(Field::Declared, name);
        found.retain(|&place| allows(place) && self.has_name(place, name, &dotted));
        // A field is often only what the method of that name returns.
        if !asks_for_kind && name.starts_with(char::is_lowercase) && !found.is_empty() {
            let is_method = |&place: &Place| {
                let is_other = self.entry(place).has(Traits::FIELD | Traits::INITIALIZER);
                !is_other && allows(place) && self.has_name(place, name, &dotted)
            };
            if self.places(Field::WholeName, &words::whole(name)).iter().any(is_method) {
                return Vec::new();
            }
        }
        found.sort_by_cached_key(|&place| {
            let entry = self.entry(place);
            (
                self.file_of(place).test.is_set(),
                entry.has(Traits::FIELD),
                self.type_of(place).nested.is_set(),
                !entry.has(Traits::PUBLIC),
                self.repo(place),
                self.path(place),
                place.1,
            )
        });
        if !asks_for_kind {
            found.truncate(MAX_NAMESAKES);
        }
        found
    }

    /// Whether a declaration of that simple name has a full name that ends with `dotted`.
    fn has_name(&self, place: Place, name: &str, dotted: &str) -> bool {
        if name == dotted {
            return true;
        }
        let mut full = self.type_name(place).replace('$', ".");
        if !self.entry(place).has(Traits::TYPE) {
            full = format!("{full}.{name}");
        }
        full.strip_suffix(dotted).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// The heads of the files that declare a class of a stack frame.
    pub(super) fn files_of_frame(&self, type_name: &str) -> Vec<Place> {
        let top_level = type_name.split('$').next().unwrap_or_default();
        let mut found = self.places(Field::Declared, last_segment(top_level));
        found.retain(|&place| self.entry(place).has(Traits::TYPE) && self.type_name(place) == top_level);
        found.into_iter().map(|place| self.head_of(place)).collect()
    }

    pub fn has_class(&self, type_name: &str) -> bool {
        !self.files_of_frame(type_name).is_empty()
    }
}
