//! Takes a symbol's name out of what people paste: an import, a link in Javadoc, a declaration or a stack frame.

use std::sync::LazyLock;

use regex_lite::Regex;

/// One line of a stack trace.
#[derive(Debug, PartialEq)]
pub struct Frame<'t> {
    pub type_name: &'t str,
    /// For a lambda, that of the method around it.
    pub method: &'t str,
    pub line: Option<i32>,
}

/// Such as `at java.base/java.util.Map$Entry.lambda$of$0(Map.java:12) ~[?:?]`.
pub fn frame(text: &str) -> Option<Frame<'_>> {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| {
        let place = r"[^\s():]+\.(?:java|kt|groovy|scala)(?::(\d+))?|Native Method|Unknown Source(?::\d+)?|<generated>";
        Regex::new(&format!(r"([^\s/(]+)\.([^\s.(]+) ?\((?:{place})\)")).expect("a valid pattern")
    });
    let found = FRAME.captures(text)?;
    let method = found.get(2)?.as_str();
    let method = method.strip_prefix("lambda$").and_then(|rest| rest.split('$').next()).unwrap_or(method);
    // A proxy is named after the class that it extends.
    let type_name = found.get(1)?.as_str().split("$$").next()?;
    Some(Frame { type_name, method, line: found.get(3).and_then(|line| line.as_str().parse().ok()) })
}

/// A text without the frames of its stack traces, and those frames. They may all be on one line.
pub fn split_frames(text: &str) -> (String, Vec<Frame<'_>>) {
    let mut prose = String::new();
    let mut frames = Vec::new();
    let mut follows_frame = false;
    for mut part in text.split_inclusive(')') {
        // A logger adds each frame's jar, as in `~[app.jar:1.0]`.
        if follows_frame && let Some(jar) = part.trim_start_matches([' ', '~']).strip_prefix('[') {
            part = jar.split_once(']').map_or(part, |(_, rest)| rest);
        }
        let found = if part.contains('(') && part.contains('.') { frame(part) } else { None };
        follows_frame = found.is_some();
        let Some(found) = found else {
            prose += part;
            continue;
        };
        let before = &part[..found.type_name.as_ptr() as usize - part.as_ptr() as usize];
        // That is the name of a module or a class loader.
        let before = before.trim_end_matches(|c: char| !c.is_whitespace()).trim_end();
        prose += before.strip_suffix("at").unwrap_or(before);
        frames.push(found);
    }
    (prose, frames)
}

/// The name alone, with its parameters if it has any.
pub fn bare_name(text: &str) -> String {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "\u{FEFF}`'\"{};,".contains(c));
    // A path may have spaces.
    if text.contains(".java") && !text.contains('(') {
        return text.into();
    }
    let (head, parameters) = text.split_at(text.find('(').unwrap_or(text.len()));
    let parameters = parameters.split_inclusive(')').next().unwrap_or_default();
    let head = without_type_arguments(head.split(" extends ").next().unwrap_or(head));
    let words: Vec<&str> = head.split_whitespace().take_while(|word| !["=", "implements"].contains(word)).collect();
    let (prefix, name) = match words[..] {
        [.., "new", name] => ("new ", name),
        [.., name] => ("", name),
        [] => return text.into(),
    };
    let name = name.trim_start_matches('@').trim_end_matches(".class").trim_end_matches("[]");
    format!("{prefix}{}{parameters}", name.replace('/', "."))
}

fn without_type_arguments(text: &str) -> String {
    if text.ends_with("init>") {
        return text.into();
    }
    let mut depth = 0;
    let is_outside = |c: &char| {
        depth += i32::from(*c == '<') - i32::from(*c == '>');
        depth == 0 && *c != '>'
    };
    text.chars().filter(is_outside).collect()
}
