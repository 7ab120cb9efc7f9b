//! Java's tokens, from any text. It is some fifty times faster than the parser, and has no errors.

use memchr::{memchr, memmem};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    /// A string or a character.
    Quoted,
    Comment,
    Symbol,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'t> {
    pub class: Class,
    pub text: &'t str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// A word that the language does not reserve.
    pub fn is_name(&self) -> bool {
        self.class == Class::Word && !is_keyword(self.text)
    }
}

pub fn is_keyword(word: &str) -> bool {
    is_primitive(word)
        || matches!(
            word,
            "abstract"
                | "assert"
                | "break"
                | "case"
                | "catch"
                | "class"
                | "continue"
                | "default"
                | "do"
                | "else"
                | "extends"
                | "false"
                | "final"
                | "finally"
                | "for"
                | "if"
                | "implements"
                | "instanceof"
                | "interface"
                | "native"
                | "new"
                | "null"
                | "private"
                | "protected"
                | "public"
                | "return"
                | "static"
                | "super"
                | "switch"
                | "synchronized"
                | "this"
                | "throw"
                | "throws"
                | "true"
                | "try"
                | "while"
        )
}

pub fn is_primitive(word: &str) -> bool {
    matches!(word, "boolean" | "byte" | "char" | "double" | "float" | "int" | "long" | "short" | "void")
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

/// Without the comments.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    tokens_from(text, 0).filter(|token| token.class != Class::Comment)
}

/// The brace that opens a declaration's body, or a field's `=`.
pub fn start_of_body(declaration: &str) -> Option<Token<'_>> {
    let mut depth = 0;
    for token in tokens(declaration) {
        match token.text {
            "(" => depth += 1,
            ")" => depth -= 1,
            "{" | "=" if depth == 0 => return Some(token),
            _ => {}
        }
    }
    None
}

pub fn tokens_from(text: &str, mut at: usize) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let token = token_at(text, at)?;
        at = token.end();
        Some(token)
    })
}

/// The first token at or after an offset. An unclosed literal ends with its line.
pub fn token_at(text: &str, at: usize) -> Option<Token<'_>> {
    let start = at + text.as_bytes()[at..].iter().position(|&byte| byte > b' ')?;
    let rest = &text.as_bytes()[start..];
    let run = |is_part: fn(u8) -> bool| rest.iter().position(|&byte| !is_part(byte)).unwrap_or(rest.len());
    let (class, len) = match rest {
        [b'0'..=b'9', ..] => (Class::Number, run(|byte| is_word_byte(byte) || byte == b'.')),
        [first, ..] if is_word_byte(*first) => (Class::Word, run(is_word_byte)),
        [b'/', b'/', ..] => (Class::Comment, memchr(b'\n', rest).unwrap_or(rest.len())),
        [b'/', b'*', body @ ..] => (Class::Comment, memmem::find(body, b"*/").map_or(rest.len(), |end| end + 4)),
        [b'"', b'"', b'"', ..] => (Class::Quoted, quoted(rest, 3)),
        [b'"' | b'\'', ..] => (Class::Quoted, quoted(rest, 1)),
        [b':', b':', ..] | [b'-', b'>' | b'-', ..] | [b'+', b'+', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => {
            (Class::Symbol, 2)
        }
        [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'|' | b'&' | b'^' | b'%', b'=', ..] => {
            (Class::Symbol, 2)
        }
        _ => (Class::Symbol, 1),
    };
    Some(Token { class, text: &text[start..start + len], start })
}

fn quoted(text: &[u8], quotes: usize) -> usize {
    let mut at = quotes;
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\n' if quotes == 1 => return at,
            b'\\' if text.get(at + 1) != Some(&b'\n') => at += 2,
            _ if byte == text[0] && text[at..].starts_with(&text[..quotes]) => return at + quotes,
            _ => at += 1,
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    #[test]
    fn literals_and_comments_hide_what_is_in_them() {
        let text = "a::é/* \" */->1.5e3 \"x\\\"//\" '}' \"\"\"\n\"a\" \"\"\" \"open\n>>=";
        let found: Vec<_> = super::tokens(text).map(|token| token.text).collect();
        assert_eq!(
            found,
            ["a", "::", "é", "->", "1.5e3", "\"x\\\"//\"", "'}'", "\"\"\"\n\"a\" \"\"\"", "\"open", ">", ">="]
        );
    }
}
