//! A method as a sentence. Comments and layout play no part, so equal `body_hash`es give equal sentences.

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::facts::Text;
use crate::java::Method;
use crate::java::syntax::{Kind, Node};
use crate::pipeline::{Sequence, Words};

/// The hash of a stemmed word, a type name, or something that a method does.
pub type Term = u64;

/// As in word2vec, the rest of a longer sentence is not read.
const MAX_WORDS: usize = 10_000;
/// How many of a node's children name it in an AST word.
const NAMING_CHILDREN: usize = 2;

/// The words of `parseHTTPHeader2`: `parse`, `HTTP` and `Header`.
pub fn subtokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let is_boundary = |&((_, before), (at, letter)): &((usize, char), (usize, char))| {
                let starts_word = || rest[at + letter.len_utf8()..].starts_with(char::is_lowercase);
                letter.is_uppercase() && (!before.is_uppercase() || starts_word())
            };
            let end = rest.char_indices().tuple_windows().find(is_boundary).map_or(rest.len(), |(_, (at, _))| at);
            let (word, after) = rest.split_at(end);
            rest = after;
            (!word.is_empty()).then_some(word)
        })
    })
}

pub fn hash(word: &str) -> Term {
    xxh3_64(word.as_bytes())
}

/// A name as one word, or as its subtokens in lower case.
pub fn spell(name: &str, words: Words, emit: &mut impl FnMut(&str)) {
    match words {
        Words::Names => emit(name),
        Words::Subtokens => {
            for word in subtokens(name) {
                emit(&Text::from_str_to_lowercase(word));
            }
        }
    }
}

/// Every node but comments and the insides of string literals, in order.
pub fn nodes(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut inside_literal = 0;
    root.descendants().filter(move |node| {
        let is_outside = inside_literal == 0;
        inside_literal = match is_outside {
            true if node.kind() == Kind::String => node.descendants().count() - 1,
            true => 0,
            false => inside_literal - 1,
        };
        is_outside
    })
}

/// What a node says if it is a token: a name, a literal, a keyword or punctuation.
pub fn token(node: Node<'_>) -> Option<&str> {
    match node.kind() {
        Kind::Token => Some(node.symbol_name()),
        kind => (node.is_leaf() || kind == Kind::String).then(|| node.text()),
    }
}

pub fn is_wordy(node: Node) -> bool {
    matches!(node.kind(), Kind::Identifier | Kind::TypeIdentifier | Kind::String)
}

fn tokens(method: &Method, words: Words, emit: &mut impl FnMut(&str)) {
    for (node, text) in nodes(method.syntax).filter_map(|node| Some((node, token(node)?))) {
        spell(text, if is_wordy(node) { words } else { Words::Names }, emit);
    }
}

pub fn hashed_sentence(method: &Method, sequence: Sequence, words: Words) -> Vec<Term> {
    let mut terms = Vec::new();
    match sequence {
        Sequence::Calls => terms = hashed_names([&method.name].into_iter().chain(&method.call_sequence), words),
        Sequence::Tokens => tokens(method, words, &mut |word| terms.push(hash(word))),
    }
    terms.truncate(MAX_WORDS);
    terms
}

pub fn hashed_names<'n>(names: impl IntoIterator<Item = &'n Text>, words: Words) -> Vec<Term> {
    let mut terms = Vec::new();
    for name in names {
        spell(name, words, &mut |word| terms.push(hash(word)));
    }
    terms
}

/// What a text encoder reads. One that was trained on prose does best without the punctuation.
pub fn text(method: &Method, words: Words) -> String {
    let mut text = String::new();
    tokens(method, words, &mut |word| {
        if words == Words::Names || word.contains(char::is_alphanumeric) {
            text.extend([word, " "]);
        }
    });
    text.pop();
    text
}

/// The tree in pre-order. A node's word is its kind with its first children's, and names become subtokens.
pub fn ast_sentence(method: &Method) -> Vec<Term> {
    let mut terms = Vec::new();
    for node in nodes(method.syntax).filter(|node| node.kind() != Kind::Token) {
        if is_wordy(node) {
            spell(node.text(), Words::Subtokens, &mut |word| terms.push(hash(word)));
        } else {
            let kinds = node.children().take(NAMING_CHILDREN).map(Node::symbol_hash);
            terms.push(kinds.fold(label(node), |word, kind| mix(word, kind.into())));
        }
    }
    terms.truncate(MAX_WORDS);
    terms
}

/// A node's kind, with its operator or keyword where that is not implied.
pub fn label(node: Node) -> Term {
    let own = u64::from(node.symbol_hash());
    let tokens = node.children_of(Kind::Token).take(usize::from(node.kind().has_telling_tokens()));
    tokens.fold(own, |label, token| mix(label, token.symbol_hash().into()))
}

pub fn mix(left: Term, right: Term) -> Term {
    xxhash_rust::xxh3::xxh3_64_with_seed(&right.to_le_bytes(), left)
}

#[cfg(test)]
mod tests {
    #[test]
    fn identifiers_split_at_humps_digits_and_underscores() {
        let split = |text| super::subtokens(text).collect::<Vec<_>>().join(" ");
        assert_eq!(split("parseHTTPHeader2"), "parse HTTP Header");
        assert_eq!(split("MAX_größeÄnderung$x"), "MAX größe Änderung x");
    }
}
