//! The Kotlin, Groovy and Scala files that may use a symbol. Only their words are known.

use schemars::JsonSchema;
use serde::Serialize;

use super::Tests;
use crate::error::Result;
use crate::facts::Text;
use crate::resolve::simple_name;
use crate::tables::OtherFileRow;
use crate::tables::read::{Snapshot, Symbol};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Mention {
    pub repo: Text,
    pub path: Text,
    /// The first line with the symbol's name.
    pub line: i32,
    pub language: Text,
    pub is_test: bool,
    /// Whether the file also has the name of the symbol's type, which makes a use likelier.
    pub names_type: bool,
}

/// The likeliest first, and tests last.
pub fn mentions(snapshot: &Snapshot, symbol: &Symbol, tests: Tests) -> Result<Vec<Mention>> {
    let type_name = simple_name(symbol.type_name());
    let property = matches!(symbol, Symbol::Method(_)).then(|| property_of(symbol.name())).flatten();
    let columns = ["repo", "path", "language", "is_test", "names", "name_lines"];
    let mut found = snapshot.scan(&columns, |row: OtherFileRow| {
        let names_type = row.line_of(type_name).is_some();
        // A property's name is mostly a common word, and says little by itself.
        let as_property = || row.line_of(property.as_ref().filter(|_| names_type)?);
        let line = row.line_of(symbol.name()).or_else(as_property).filter(|_| tests.admits(row.is_test))?;
        Some(Mention { repo: row.repo, path: row.path, line, language: row.language, is_test: row.is_test, names_type })
    })?;
    found.sort_by_key(|mention| (!mention.names_type, mention.is_test));
    Ok(found)
}

/// Kotlin and Groovy call `getSize` and `setSize` as `size`.
fn property_of(accessor: &str) -> Option<String> {
    let mut letters = ["get", "set", "is"].iter().find_map(|prefix| accessor.strip_prefix(prefix))?.chars();
    Some(letters.next().filter(|first| first.is_uppercase())?.to_lowercase().chain(letters).collect())
}
