//! Finds a method in another version of its file by its text, so that the file need not be parsed.

use std::ops::Range;

use memchr::memmem;

use super::changes::Version;
use crate::java::lexer;
use crate::resolve::simple_name;

/// Where the file has exactly this method, or else one with exactly its header. `None` if that is not certain.
pub fn in_text(text: &str, known: &Version) -> Option<Range<usize>> {
    if known.has_twin || !text.contains(simple_name(&known.type_name)) {
        return None;
    }
    if let Some(start) = only_member(text, &known.source) {
        return Some(start..start + known.source.len());
    }
    if known.has_namesake {
        return None;
    }
    let body = lexer::start_of_body(&known.source).filter(|token| token.text == "{")?;
    let start = only_member(text, &known.source[..body.start])?;
    let mut depth = 0;
    for token in lexer::tokens_from(text, start + body.start) {
        match token.text {
            "{" => depth += 1,
            "}" if depth == 1 => return Some(start..token.end()),
            "}" => depth -= 1,
            _ if depth == 0 => return None,
            _ => {}
        }
    }
    None
}

fn only_member(text: &str, wanted: &str) -> Option<usize> {
    let mut places = memmem::find_iter(text.as_bytes(), wanted);
    let start = places.next()?;
    if places.next().is_some() {
        return None;
    }
    // An annotation or a modifier before that text would be part of the method.
    let before = text[..start].trim_end();
    let follows_member = before.ends_with(['}', ';', '{']) || before.ends_with("*/");
    let line = text[..start].rsplit('\n').next().unwrap_or_default();
    (follows_member && !line.contains("//")).then_some(start)
}

pub fn line_at(text: &str, offset: usize) -> u32 {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() as u32 + 1
}
