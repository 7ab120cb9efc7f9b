//! The words in strings by which reflection could find a class or a member, or by which a resource could be opened.

use super::syntax::{Kind, Node};
use crate::facts::Key;

/// These find a method by its name.
pub const METHOD_LOOKUPS: [&str; 5] = ["getMethod", "getDeclaredMethod", "findVirtual", "findStatic", "findSpecial"];
/// Among a declaration's words if it has such calls, and gives each a literal.
pub const LITERAL_LOOKUPS: Key = Key(0);

/// Of the strings in a declaration. Sorted.
pub fn in_declaration(node: Node) -> Vec<Key> {
    let holds_prefix = node.child(Kind::Identifier).is_some_and(|name| name.text().contains("PREFIX"));
    let mut words = Vec::new();
    let mut are_literal = Vec::new();
    for part in node.descendants() {
        if part.kind() == Kind::Call {
            are_literal.extend(lookup_is_literal(part));
        } else if part.kind() == Kind::String {
            words.extend(quoted_words(content(part)));
            words.extend(holds_prefix.then(|| prefix_word(content(part))));
        } else if part.kind() == Kind::Binary
            && let Some(first) = part.children().next().filter(|first| first.kind() == Kind::String)
            && content(first).bytes().all(|byte| byte.is_ascii_lowercase())
        {
            words.push(prefix_word(content(first)));
        }
    }
    if !are_literal.is_empty() && !are_literal.contains(&false) {
        words.push(LITERAL_LOOKUPS);
    }
    words.sort_unstable();
    words.dedup();
    words
}

/// `None` for any other call.
fn lookup_is_literal(call: Node) -> Option<bool> {
    let name = call.children_of(Kind::Identifier).last()?;
    if !METHOD_LOOKUPS.contains(&name.text()) {
        return None;
    }
    let mut arguments = call.child(Kind::Arguments)?.children().peekable();
    arguments.peek()?;
    Some(arguments.any(|argument| argument.kind() == Kind::String))
}

fn content(string: Node<'_>) -> &str {
    string.text().trim_matches('"')
}

/// Stands for every name that starts so, as in `"get" + property`.
pub fn prefix_word(prefix: &str) -> Key {
    Key::members(prefix, "+")
}

/// Text without spaces may be a name or a path, and gives itself and each of its parts. Other text gives only its dotted
/// names and what it seems to call, as SQL or an expression language would.
pub fn quoted_words(text: &str) -> Vec<Key> {
    let is_name = !text.contains(' ');
    let mut words = Vec::new();
    for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && !"_.$-".contains(c)) {
        let dotted = piece.trim_matches(|c: char| !c.is_alphanumeric() && c != '_');
        if dotted.is_empty() || !(is_name || dotted.contains('.') || piece.ends_with('(')) {
            continue;
        }
        words.push(Key::nickname(dotted));
        if dotted.contains(['.', '$']) {
            // Alone, the start of a package's name would stand for a package of its own.
            let parts = dotted.split(['.', '$']).skip(usize::from(dotted.starts_with(char::is_lowercase)));
            words.extend(parts.map(Key::nickname));
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_paths_give_words_and_sentences_do_not() {
        let cases: [(&str, &[&str]); 5] = [
            ("a.Outer$Inner", &["a.Outer$Inner", "Outer", "Inner"]),
            ("/conf/app-beans.xml", &["conf", "app-beans.xml", "xml"]),
            ("shop.impl.", &["shop.impl", "impl"]),
            ("cannot close the stream.", &[]),
            ("call total(1) now", &["total"]),
        ];
        for (text, words) in cases {
            assert_eq!(quoted_words(text), words.iter().copied().map(Key::nickname).collect::<Vec<_>>(), "{text}");
        }
    }
}
