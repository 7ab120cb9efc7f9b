//! Where members start and end in code whose braces cannot be trusted.
//!
//! There is one rule: a line that is indented no deeper than a member's first line is no longer inside its body.
//! Extraction uses it to keep a syntax error within one member, and completion to find the member around a cursor.

use std::ops::Range;

use super::lexer::token_at;

/// Far enough for any real line, and short enough for a file that is all one.
const MAX_LOOK_BACK: usize = 400;

/// The number of spaces and tabs that the text starts with.
pub fn indentation(text: &str) -> usize {
    text.len() - text.trim_start_matches([' ', '\t']).len()
}

/// The indentation of the line that holds an offset.
pub fn margin_at(text: &str, offset: usize) -> usize {
    let near = &text[text.ceil_char_boundary(offset.saturating_sub(MAX_LOOK_BACK))..offset];
    indentation(near.rsplit('\n').next().unwrap_or_default())
}

/// The code on the text's first line, if there is any and it stands at the margin or before it.
fn code_at_margin(text: &str, margin: usize) -> Option<&str> {
    let depth = indentation(text);
    let code = &text[depth..];
    let is_code =
        !code.is_empty() && !code.starts_with(['\n', '\r']) && !code.starts_with("//") && !code.starts_with("/*");
    (depth <= margin && is_code).then_some(code)
}

/// The members of a class's body, in code without comments and literals. The first line sets the margin.
pub fn members(code: &str, body: Range<usize>) -> Vec<Range<usize>> {
    let mut members = Vec::<Range<usize>>::new();
    let mut margin = None;
    let mut follows_annotation = false;
    for range in lines(code, body) {
        let line = code[range.clone()].trim_end();
        if line.is_empty() {
            continue;
        }
        let margin = *margin.get_or_insert(indentation(line));
        let opening =
            code_at_margin(line, margin).map(str::trim_start).filter(|code| !code.starts_with(['{', '}', ')']));
        let end = range.start + line.len();
        match members.last_mut() {
            Some(member) if opening.is_none() || follows_annotation => member.end = end,
            _ => members.push(range.start..end),
        }
        follows_annotation = opening.is_some_and(|code| code.starts_with('@') && !code.ends_with([';', '}']));
    }
    members
}

/// The offset of the `}` that closes a body. With a `margin`, a body of several lines ends only at the next code that
/// stands there, with or without its brace.
pub fn body_end(text: &str, start: usize, margin: Option<usize>) -> usize {
    let bytes = text.as_bytes();
    let is_notable =
        |byte: &u8| matches!(byte, b'{' | b'}' | b'"' | b'\'' | b'/') || *byte == b'\n' && margin.is_some();
    let mut at = start;
    let mut depth = 1;
    let mut trusts_braces = true;
    while let Some(distance) = bytes[at..].iter().position(is_notable) {
        let found = at + distance;
        at = found + 1;
        match (bytes[found], margin) {
            (b'{', _) => depth += 1,
            (b'}', _) if depth == 1 && trusts_braces => return found,
            (b'}', _) => depth -= 1,
            (b'\n', Some(margin)) => match code_at_margin(&text[at..], margin) {
                Some(code) => return text.len() - code.len(),
                None => trusts_braces = false,
            },
            _ => at = token_at(text, found).map_or(at, |token| token.end()),
        }
    }
    text.len()
}

/// Each with its line break.
pub fn lines(text: &str, region: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    text[region.clone()].split_inclusive('\n').scan(region.start, |start, line| {
        *start += line.len();
        Some(*start - line.len()..*start)
    })
}
