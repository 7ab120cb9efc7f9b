//! A member's declaration without its annotations and its body, on one line.

use super::lexer::{Token, tokens};

/// `source` is that of a method, or of any other declaration. Tokens are enough, and far faster than a parse.
pub fn of_method(source: &str) -> String {
    let mut header = String::new();
    let mut previous_end = 0;
    let mut rest = tokens(source).peekable();
    while let Some(token) = rest.next().filter(|token| !["{", ";"].contains(&token.text)) {
        if token.text == "@" && rest.peek().is_none_or(|next| next.text != "interface") {
            skip_annotation(&mut rest);
            continue;
        }
        let is_joined = token.start == previous_end || header.ends_with('(') || token.text == ")";
        if !header.is_empty() && !is_joined {
            header.push(' ');
        }
        header.push_str(token.text);
        previous_end = token.end();
    }
    header
}

fn skip_annotation<'t>(rest: &mut std::iter::Peekable<impl Iterator<Item = Token<'t>>>) {
    rest.next();
    while rest.next_if(|token| token.text == ".").is_some() {
        rest.next();
    }
    let mut depth = 0;
    while let Some(token) = rest.next_if(|token| depth > 0 || token.text == "(") {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
    }
}
