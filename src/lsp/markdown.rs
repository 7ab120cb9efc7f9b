//! Users' text, as Markdown that only shows it.

/// Keeps Markdown and HTML in it from being obeyed.
pub fn plain(text: &str) -> String {
    text.chars().flat_map(|c| r"\`*_[]<>#!|~&".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

pub fn code(text: &str) -> String {
    let fence = "`".repeat(3 + text.matches('`').count());
    format!("{fence}java\n{text}\n{fence}")
}

/// Its inline tags become their text, its paragraphs are kept, and each block tag gets a line.
pub fn javadoc(doc: &str) -> String {
    static MARKUP: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
        let inline = r"\{@(?:code|literal|link|linkplain|value)\s+#?((?:[^{}]|\{[^{}]*\})*)\}";
        let element = r"(?i:</?(p|li|ul|ol|br|pre|blockquote|h\d)\b[^<>]*>|</?(?:a|b|i|em|strong|code|tt)\b[^<>]*>)";
        regex_lite::Regex::new(&format!(r"{inline}|{element}|(\n\s*@)")).expect("a valid pattern")
    });
    let text =
        MARKUP.replace_all(doc, |found: &regex_lite::Captures| match (found.get(1), found.get(2), found.get(3)) {
            (Some(inside), ..) => inside.as_str().to_owned(),
            (_, Some(_), _) => "\n\n".into(),
            (.., Some(_)) => "\n\n@".into(),
            _ => String::new(),
        });
    let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&nbsp;", " ").replace("&amp;", "&");
    // An indented line would be read as code, in which the escapes show.
    plain(&text.trim().lines().map(str::trim_start).collect::<Vec<_>>().join("\n"))
}

pub fn document(value: String) -> serde_json::Value {
    serde_json::json!({ "kind": "markdown", "value": value })
}
