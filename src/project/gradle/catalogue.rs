//! Reads a version catalogue, such as `gradle/libs.versions.toml`.

use std::collections::HashMap;

use toml::{Table, Value};

use super::names::Names;
use crate::facts::Text;

/// Defines its entries for the scripts under `folder`. An entry that is wrong does not hide the others.
pub fn read(text: &str, folder: &str, names: &mut Names) -> Result<(), String> {
    let catalogue: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
        format!("{} at line {line}", error.message())
    })?;
    let section = |name| catalogue.get(name).and_then(Value::as_table).into_iter().flatten();
    for (name, version) in section("versions") {
        names.define(folder, &format!("versions.{name}"), &version_of(version).unwrap_or_default());
    }

    let mut result = Ok(());
    let mut libraries = HashMap::new();
    for (name, library) in section("libraries") {
        match notation_of(library, &catalogue) {
            Ok(notation) => {
                names.define_libraries(folder, name, vec![notation.clone()]);
                libraries.insert(normalised(name), notation);
            }
            Err(cause) => result = result.and(Err(format!("the library `{name}` {cause}"))),
        }
    }
    for (name, members) in section("bundles") {
        let mut notations = Vec::new();
        for member in members.as_array().into_iter().flatten().filter_map(Value::as_str) {
            match libraries.get(&normalised(member)) {
                Some(notation) => notations.push(notation.clone()),
                None => result = result.and(Err(format!("the bundle `{name}` names `{member}`, which is no library"))),
            }
        }
        names.define_libraries(folder, &format!("bundles.{name}"), notations);
    }
    result
}

fn notation_of(library: &Value, catalogue: &Table) -> Result<Text, String> {
    if let Some(notation) = library.as_str() {
        return Ok(notation.into());
    }
    let field = |key| library.get(key).and_then(Value::as_str);
    let module = field("module").map(String::from).or_else(|| Some(format!("{}:{}", field("group")?, field("name")?)));
    let module = module.ok_or("has neither a module, nor a group and a name")?;
    let mut version = library.get("version");
    if let Some(name) = version.and_then(|version| version.get("ref")?.as_str()) {
        let mut versions = catalogue.get("versions").and_then(Value::as_table).into_iter().flatten();
        let exact = catalogue.get("versions").and_then(|versions| versions.get(name));
        let referenced = exact.or_else(|| Some(versions.find(|(other, _)| normalised(other) == normalised(name))?.1));
        version = Some(referenced.ok_or_else(|| format!("refers to the version `{name}`, which is not defined"))?);
    }
    Ok(format!("{module}:{}", version.and_then(version_of).unwrap_or_default()).into())
}

/// As a notation would have it, where `!!` marks a strict version.
fn version_of(version: &Value) -> Option<String> {
    let field = |key| version.get(key).and_then(Value::as_str);
    if let Some(strict) = field("strictly") {
        return Some(format!("{strict}!!{}", field("prefer").unwrap_or_default()));
    }
    version.as_str().or(field("require")).or(field("prefer")).map(String::from)
}

fn normalised(name: &str) -> String {
    name.replace(['-', '_'], ".")
}
