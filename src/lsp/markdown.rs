//! Users' text, as Markdown that only shows it.

/// Keeps Markdown and HTML in it from being obeyed.
pub fn plain(text: &str) -> String {
    text.chars().flat_map(|c| r"\`*_[]<>#!|~&".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

pub fn code(text: &str) -> String {
    let fence = "`".repeat(3 + text.matches('`').count());
    format!("{fence}java\n{text}\n{fence}")
}

pub fn javadoc(doc: &str) -> String {
    plain(&crate::java::javadoc::plain(doc))
}

pub fn document(value: String) -> serde_json::Value {
    serde_json::json!({ "kind": "markdown", "value": value })
}
