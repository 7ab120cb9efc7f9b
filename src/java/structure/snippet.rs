//! The features of code that is pasted without its surroundings.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Feature, FeatureFinder, Structure};
use crate::facts::{Dialect, FilePath};
use crate::java::Extractor;
use crate::java::syntax::{Kind, Node};

/// With the number of items. Empty if the text is neither a method nor statements.
pub fn snippet_features(text: &str) -> (FxHashSet<Feature>, usize) {
    let (text, _) = crate::java::decode(text.as_bytes(), Dialect::PLAIN, encoding_rs::UTF_8);
    let as_statements = |parameters: &str| format!("void pasted({parameters}) {{ {text}\n}}");
    let Some((mut features, items, names)) = read(&as_statements("")) else {
        return read(&text).map(|(features, items, _)| (features, items)).unwrap_or_default();
    };
    // Nothing says whether a variable that the statements do not declare is a field, so only what holds either way counts.
    let parameters = names.iter().map(|name| format!("int {name}")).join(", ");
    if let Some((as_parameters, ..)) = read(&as_statements(&parameters)) {
        features.retain(|feature| as_parameters.contains(feature));
    }
    (features, items)
}

/// The features within a method's body, its number of items, and the names that may be its variables.
fn read(method: &str) -> Option<(FxHashSet<Feature>, usize, Vec<String>)> {
    let file = format!("class Snippet {{ {method}\n}}");
    Extractor::for_text().extract_text(&FilePath::default(), Dialect::PLAIN, &file, |file| {
        let method = file.methods.first().filter(|_| file.problem.is_none())?.syntax;
        let structure = Structure::read(method);
        let mut finder = FeatureFinder::default();
        let features = finder.find(&structure).iter().filter(|it| it.first > 0).map(|it| it.feature).collect();
        let names = method.descendants().filter(|node| node.kind() == Kind::Identifier).map(Node::text);
        let names = names.filter(|name| !name.starts_with(char::is_uppercase)).unique().map(String::from).collect();
        Some((features, structure.len(), names))
    })
}
