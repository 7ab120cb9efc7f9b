//! `@Singular`: a collection that a builder fills one element at a time.

use compact_str::format_compact;

use super::annotations::Annotation;
use super::config::Config;
use crate::facts::Text;
use crate::facts::outline::TypeRef;

pub struct Singular {
    /// Of one element.
    pub name: Text,
    /// One type for a list or a set, two for a map, three for a table.
    pub elements: Vec<TypeRef>,
    /// The simple name of the Guava class whose builder gathers the elements, if one does.
    guava: Option<&'static str>,
}

impl Singular {
    /// `None` for a type that Lombok does not support.
    pub fn new(annotation: Annotation, plural: &str, ty: &TypeRef, config: &Config) -> Option<Self> {
        let TypeRef::Named(segments) = ty else { return None };
        let written = segments.last()?;
        let (guava, count) = match written.name.as_str() {
            "Iterable" | "Collection" | "List" | "ImmutableCollection" | "ImmutableList" => ("ImmutableList", 1),
            "Set" | "ImmutableSet" => ("ImmutableSet", 1),
            "SortedSet" | "NavigableSet" | "ImmutableSortedSet" => ("ImmutableSortedSet", 1),
            "Map" | "ImmutableMap" => ("ImmutableMap", 2),
            "SortedMap" | "NavigableMap" | "ImmutableSortedMap" => ("ImmutableSortedMap", 2),
            "ImmutableBiMap" => ("ImmutableBiMap", 2),
            "ImmutableTable" => ("ImmutableTable", 3),
            _ => return None,
        };
        let uses_guava = config.singular_uses_guava || written.name.starts_with("Immutable");
        Some(Self {
            name: annotation.name("value").map_or_else(|| singular_of(plural), Text::new),
            elements: (0..count).map(|position| element(written.args.get(position))).collect(),
            guava: uses_guava.then_some(guava),
        })
    }

    /// The parameter of the method that adds many elements.
    pub fn many(&self) -> TypeRef {
        let name = match self.elements.len() {
            1 if self.guava.is_some() => "java.lang.Iterable",
            1 => "java.util.Collection",
            2 => "java.util.Map",
            _ => "com.google.common.collect.Table",
        };
        let bounds = self.elements.iter().map(|element| TypeRef::Extends(Box::new(element.clone())));
        TypeRef::Binary(name.into(), bounds.collect())
    }

    /// Where the builder gathers the elements.
    pub fn fields(&self, plural: &str) -> Vec<(Text, TypeRef)> {
        if let Some(guava) = self.guava {
            let builder = format_compact!("com.google.common.collect.{guava}$Builder");
            return vec![(plural.into(), TypeRef::Binary(builder, self.elements.clone()))];
        }
        let suffixes: &[&str] = if self.elements.len() == 1 { &[""] } else { &["$key", "$value"] };
        let mut fields = Vec::new();
        for (suffix, element) in suffixes.iter().zip(&self.elements) {
            let list = TypeRef::Binary("java.util.ArrayList".into(), vec![element.clone()]);
            fields.push((format_compact!("{plural}{suffix}"), list));
        }
        fields
    }
}

fn element(argument: Option<&TypeRef>) -> TypeRef {
    match argument {
        None | Some(TypeRef::Wildcard | TypeRef::Super(_)) => TypeRef::binary("java.lang.Object"),
        Some(TypeRef::Extends(bound)) => (**bound).clone(),
        Some(other) => other.clone(),
    }
}

/// The singular that Lombok derives, which is not always English: `curves` gives `curf`. For a name that it refuses,
/// the code does not compile, so any answer will do.
fn singular_of(plural: &str) -> Text {
    let lower = plural.to_ascii_lowercase();
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| lower.ends_with(ending));
    let ends_with_word = |words: &[&str]| {
        words.iter().filter(|word| lower.ends_with(*word)).any(|word| {
            let start = plural.len() - word.len();
            start == 0 || plural[start..].starts_with(char::is_uppercase)
        })
    };
    let (dropped, added) = if ends_with(&["quizzes", "children"]) {
        (3, "")
    } else if ends_with(&["matrices"]) {
        (3, "x")
    } else if ends_with(&["indices", "vertices"]) {
        (4, "ex")
    } else if ends_with(&["octopodes"]) {
        (4, "us")
    } else if ends_with_word(&["mice", "lice"]) {
        (3, "ouse")
    } else if ends_with_word(&["men", "women"]) {
        (2, "an")
    } else if ends_with(&["synopses", "gnoses", "theses", "analyses"]) || ends_with_word(&["crises", "testes"]) {
        (2, "is")
    } else if ends_with(&["movies", "zombies", "shoes", "axes", "minutiae"]) {
        (1, "")
    } else if ends_with(&["ies"]) {
        (3, "y")
    } else if ends_with(&["lves", "rves"]) || ends_with_word(&["leaves"]) {
        (3, "f")
    } else if ends_with(&["statuses", "aliases", "buses", "oes", "sses", "ches", "shes", "xes"]) {
        (2, "")
    } else {
        (usize::from(ends_with(&["s"])), "")
    };
    format_compact!("{}{added}", &plural[..plural.len() - dropped])
}
