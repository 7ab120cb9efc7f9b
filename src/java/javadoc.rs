//! Javadoc as plain text.

use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::{Captures, Regex};

/// An inline tag, whose end a summary may have lost; an element that starts a paragraph; another element; a block tag.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r"\{@(?:code|literal|link|linkplain|value)\s+#?(?<inside>(?:[^{}]|\{[^{}]*\})*)(?:\}|$)",
        r"(?<paragraph></?(?:p|li|ul|ol|br|pre|blockquote|h\d)\b[^<>]*>)",
        r"</?(?:a|b|i|em|strong|code|tt)\b[^<>]*>",
        r"(?<block>\n\s*@)",
    ];
    Regex::new(&alternatives.join("|")).expect("a valid pattern")
});

/// Its inline tags become their text, and each paragraph and block tag follows an empty line.
pub fn plain(doc: &str) -> String {
    let text = MARKUP.replace_all(doc, |found: &Captures| match found.name("inside") {
        Some(inside) => inside.as_str().to_owned(),
        None if found.name("paragraph").is_some() => "\n\n".into(),
        None if found.name("block").is_some() => "\n\n@".into(),
        None => String::new(),
    });
    let text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&nbsp;", " ").replace("&amp;", "&");
    text.trim().lines().map(str::trim).dedup_by(|a, b| a.is_empty() && b.is_empty()).join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_goes_and_type_arguments_stay() {
        let doc = "Gets a <b>{@code List<B>}</b> &amp; {@link #size}.\n <p>More.\n @param <T> it";
        assert_eq!(super::plain(doc), "Gets a List<B> & size.\n\nMore.\n\n@param <T> it");
    }
}
