//! A method's body as tokens that are quick to compare.

use std::ops::Range;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::java::lexer::{self, Class};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A local, a parameter or an unqualified field. A copy may call it something else.
    Variable,
    /// Of a type, a method, a constant or a qualified field.
    Name,
    Literal,
    Syntax,
    /// `;`, `{` or `}`.
    StatementEnd,
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    /// Of its text.
    pub hash: u32,
    pub role: Role,
    pub start: usize,
    pub end: usize,
}

impl Token {
    /// The same for all variables.
    pub fn shape(&self) -> u32 {
        if self.role == Role::Variable { 0 } else { self.hash }
    }

    pub fn is_word(&self) -> bool {
        matches!(self.role, Role::Variable | Role::Name)
    }

    /// How much it says that two places both have it.
    pub fn weight(&self) -> f32 {
        match self.role {
            Role::Name | Role::Literal => 1.5,
            Role::Variable => 1.0,
            Role::Syntax | Role::StatementEnd => 0.4,
        }
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }
}

pub struct Body {
    /// From the opening brace, or from a field's `=`.
    pub tokens: Vec<Token>,
    /// The hashes of the words before that.
    pub header: Vec<u32>,
}

impl Body {
    pub fn of(declaration: &str) -> Self {
        let all: Vec<lexer::Token> = lexer::tokens(declaration).collect();
        let offset = lexer::start_of_body(declaration).map_or(declaration.len(), |token| token.start);
        let start = all.partition_point(|token| token.start < offset);
        let mut tokens = Vec::with_capacity(all.len() - start);
        for (at, token) in all.iter().enumerate().skip(start) {
            let role = role_of(&all, at);
            tokens.push(Token { hash: hash_of(token.text), role, start: token.start, end: token.end() });
        }
        let header = all[..start].iter().filter(|token| token.is_name()).map(|token| hash_of(token.text)).collect();
        Self { tokens, header }
    }

    pub fn has(&self, hash: u32) -> bool {
        self.header.contains(&hash) || self.tokens.iter().any(|token| token.hash == hash)
    }

    pub fn hashes(&self) -> Vec<u32> {
        self.tokens.iter().map(|token| token.hash).collect()
    }

    pub fn trigrams(&self) -> Trigrams {
        let bag = |key: fn(&Token) -> u32| {
            let mix = |[a, b, c]: &[Token; 3]| key(a).rotate_left(14) ^ key(b).rotate_left(7) ^ key(c);
            self.tokens.array_windows().map(mix).sorted_unstable().collect()
        };
        Trigrams { exact: bag(|token| token.hash), shapes: bag(Token::shape) }
    }
}

/// A hash of each three tokens in a row. Sorted.
pub struct Trigrams {
    pub exact: Vec<u32>,
    /// Whatever the variables are called.
    pub shapes: Vec<u32>,
}

pub fn hash_of(text: &str) -> u32 {
    xxh3_64(text.as_bytes()) as u32
}

fn role_of(tokens: &[lexer::Token], at: usize) -> Role {
    let token = tokens[at];
    if matches!(token.class, Class::Number | Class::Quoted) || matches!(token.text, "true" | "false") {
        return Role::Literal;
    }
    if matches!(token.text, ";" | "{" | "}") {
        return Role::StatementEnd;
    }
    if !token.is_name() {
        return Role::Syntax;
    }
    let is_qualified = at > 0 && matches!(tokens[at - 1].text, "." | "::");
    let is_called = tokens.get(at + 1).is_some_and(|next| next.text == "(");
    if is_qualified || is_called || token.text.starts_with(char::is_uppercase) { Role::Name } else { Role::Variable }
}
