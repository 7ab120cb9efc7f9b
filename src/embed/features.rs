//! What an embedding reads from a method: its terms, the shapes of its tree, and counts of its structure.

use std::sync::Arc;

use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::words::{self, Term};
use crate::facts::Text;
use crate::java::Method;
use crate::java::syntax::{Kind, Node};

/// A readable spelling of each term.
pub type Lexicon = FxHashMap<Term, Text>;

pub const STRUCTURE_COUNTS: usize = 11;

/// A word of the method's own name counts this many times.
const NAME_WEIGHT: usize = 3;
/// Only the start of a string literal is read: long ones hold data, not words.
const LITERAL_BYTES: usize = 200;
const GRAM_BYTES: usize = 5;
const MAX_CACHED_NAMES: usize = 200_000;

#[derive(Debug, Default, Clone)]
pub struct Features {
    /// Sorted, each with its count.
    pub terms: Vec<(Term, u32)>,
    pub name_terms: Vec<Term>,
    /// Runs of letters within the words of the name, which related words have in common. Each word's have unit length.
    pub name_grams: Vec<(Term, f32)>,
    /// The term for a call of its own name.
    own_call: Term,
    /// Pairs of a node's kind and a child's, sorted, each with its count.
    pub shapes: Vec<(u64, u32)>,
    pub structure: [u32; STRUCTURE_COUNTS],
}

impl Features {
    /// As they would be if the method's name said nothing, wherever it is declared or called.
    #[must_use]
    pub fn without_name(&self) -> Self {
        let calls = self.terms.iter().find(|(term, _)| *term == self.own_call).map_or(0, |(_, count)| *count);
        let remaining = |&(term, count): &(Term, u32)| {
            let in_name = self.name_terms.iter().filter(|word| **word == term).count() as u32;
            let count = count.saturating_sub(in_name * (NAME_WEIGHT as u32 + calls));
            (count > 0 && term != self.own_call).then_some((term, count))
        };
        let terms = self.terms.iter().filter_map(remaining).collect();
        Self { terms, name_terms: Vec::new(), name_grams: Vec::new(), shapes: self.shapes.clone(), ..*self }
    }
}

/// Reads features, remembering how each identifier splits and stems.
pub struct FeatureReader {
    stemmer: Stemmer,
    words: FxHashMap<Text, Box<[Term]>>,
    last: (Option<i64>, Arc<Features>),
    /// Filled only for training, which names neurons.
    pub lexicon: Option<Lexicon>,
}

impl Default for FeatureReader {
    fn default() -> Self {
        Self {
            stemmer: Stemmer::create(Algorithm::English),
            words: FxHashMap::default(),
            last: Default::default(),
            lexicon: None,
        }
    }
}

impl FeatureReader {
    pub fn with_lexicon() -> Self {
        Self { lexicon: Some(Lexicon::default()), ..Self::default() }
    }

    /// Several embeddings may ask for the same method in turn, so the last answer is kept.
    pub fn read(&mut self, method: &Method) -> Arc<Features> {
        if self.last.0 != Some(method.body_hash) {
            self.last = (Some(method.body_hash), Arc::new(self.read_syntax(method.syntax)));
        }
        self.last.1.clone()
    }

    /// A query, as if it were a method's name and all of its body.
    pub fn read_query(&mut self, text: &str) -> Features {
        let mut features = self.read_name(text);
        features.terms = counted(features.name_terms.clone());
        features
    }

    fn read_name(&mut self, name: &str) -> Features {
        let mut features = Features::default();
        self.words_of(name, &mut features.name_terms);
        for word in words::subtokens(name).map(Text::from_str_to_lowercase) {
            let grams = word.as_bytes().windows(GRAM_BYTES);
            let weight = (grams.len() as f32).sqrt().recip();
            features.name_grams.extend(grams.map(|gram| (xxhash_rust::xxh3::xxh3_64(gram), weight)));
        }
        features
    }

    fn read_syntax(&mut self, method: Node) -> Features {
        let name = method.child(Kind::Declarator).unwrap_or(method).child(Kind::Identifier).map_or("", Node::text);
        let mut features = self.read_name(name);
        let mut terms = Vec::new();
        let mut shapes = Vec::new();
        features.own_call = self.term(None, &[name, "()"]);
        (1..NAME_WEIGHT).for_each(|_| terms.extend(&features.name_terms));

        // The constructs around the node at hand, each with the offset of its end.
        let mut around: Vec<(&str, usize)> = Vec::new();
        for node in method.descendants() {
            features.structure[0] += 1;
            if node.kind() == Kind::Token {
                continue;
            }
            if let Some(slot) = structure_slot(node.kind()) {
                features.structure[slot] += 1;
            }
            match node.kind() {
                Kind::Identifier => self.words_of(node.text(), &mut terms),
                Kind::String => {
                    self.words_of(&node.text()[..node.text().floor_char_boundary(LITERAL_BYTES)], &mut terms);
                }
                Kind::TypeIdentifier => {
                    self.words_of(node.text(), &mut terms);
                    terms.push(self.term(None, &[node.text()]));
                }
                _ => {}
            }
            while around.pop_if(|(_, end)| *end <= node.range().start).is_some() {}
            if let Some([before, after]) = behaviour(node) {
                terms.push(self.term(None, &[before, after]));
                terms.extend(around.last().map(|(place, _)| self.term(None, &[before, after, " in ", place])));
            }
            around.extend(place(node).map(|place| (place, node.range().end)));
            let is_telling = |child: &Node| match child.kind() {
                Kind::Token => node.kind().has_telling_tokens(),
                kind => kind != Kind::Comment,
            };
            let children = node.all_children().filter(is_telling);
            shapes.extend(children.map(|child| u64::from(node.symbol_hash()) << 32 | u64::from(child.symbol_hash())));
        }
        Features { terms: counted(terms), shapes: counted(shapes), ..features }
    }

    fn words_of(&mut self, text: &str, out: &mut Vec<Term>) {
        if let Some(known) = self.words.get(text) {
            return out.extend(known);
        }
        let stem = |word: &str| {
            let word = Text::from_str_to_lowercase(word);
            let stem = Text::new(self.stemmer.stem(&word));
            self.term(Some(&stem), &[&word])
        };
        let terms: Box<[Term]> = words::subtokens(text).filter(|word| word.len() > 1).map(stem).collect();
        out.extend(&terms);
        if self.words.len() >= MAX_CACHED_NAMES {
            self.words.clear();
        }
        self.words.insert(text.into(), terms);
    }

    /// A word's term is that of its stem. Any other is that of its spelling.
    fn term(&mut self, stem: Option<&str>, spelling: &[&str]) -> Term {
        let spelled = || spelling.iter().fold(1, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed));
        let term = stem.map_or_else(spelled, words::hash);
        if let Some(lexicon) = self.lexicon.as_mut().filter(|it| stem.is_some() || !it.contains_key(&term)) {
            spell(lexicon, term, spelling.iter().copied().collect());
        }
        term
    }

    /// Merges lexicons. The result does not depend on their order.
    pub fn merge(mut lexicon: Lexicon, other: Lexicon) -> Lexicon {
        for (term, spelling) in other {
            spell(&mut lexicon, term, spelling);
        }
        lexicon
    }
}

/// Keeps the shortest word of each stem. One of two letters is the last choice, since `added` has the stem of `ad`.
fn spell(lexicon: &mut Lexicon, term: Term, spelling: Text) {
    let known = lexicon.entry(term).or_insert_with(|| spelling.clone());
    let rank = |word: &Text| (word.len() < 3, word.len());
    if (rank(&spelling), &spelling) < (rank(known), known) {
        *known = spelling;
    }
}

/// What a node does, in two parts, such as `unlock` and `()`, or `return ` and `null`.
fn behaviour(node: Node<'_>) -> Option<[&str; 2]> {
    fn type_name(node: Node<'_>) -> &str {
        let ty = node.children().find(|child| child.kind().is_type() || child.kind() == Kind::CatchType);
        ty.and_then(|ty| ty.descendants().find(|part| part.is_leaf())).and_then(words::token).unwrap_or_default()
    }
    let last = || node.children().last();
    Some(match node.kind() {
        Kind::Call => [node.children_of(Kind::Identifier).last()?.text(), "()"],
        Kind::New => ["new ", type_name(node)],
        Kind::NewArray => ["new array of ", type_name(node)],
        Kind::Annotation => ["@", node.child(Kind::Identifier)?.text()],
        Kind::CatchParameter => ["catch ", type_name(node)],
        Kind::Catch if last()?.children().next().is_none() => ["empty catch", ""],
        Kind::Return => {
            let value = last().filter(|it| matches!(it.kind(), Kind::Null | Kind::This | Kind::True | Kind::False))?;
            ["return ", value.text()]
        }
        Kind::Binary | Kind::Assignment => {
            let operator = node.children_of(Kind::Token).next()?.symbol_name().trim_end_matches('=');
            ["^", "<<", ">>", ">>>", "&", "|", "%", "*", "/"].contains(&operator).then_some(["operator ", operator])?
        }
        Kind::Try if node.child(Kind::Resources).is_some() => ["try with resources", ""],
        Kind::Throw | Kind::Try | Kind::Break | Kind::Continue | Kind::Assert | Kind::Switch => {
            [node.children_of(Kind::Token).next()?.symbol_name(), " statement"]
        }
        Kind::InstanceOf => ["instanceof test", ""],
        Kind::Catch => return None,
        _ => [place(node)?, ""],
    })
}

/// The constructs that change what it means to do something inside them.
fn place(node: Node) -> Option<&'static str> {
    Some(match node.kind() {
        Kind::While | Kind::Do | Kind::For | Kind::ForEach => "a loop",
        Kind::Catch => "catch",
        Kind::Finally => "a finally block",
        Kind::Synchronized => "a synchronized block",
        Kind::Lambda => "a lambda",
        _ => return None,
    })
}

fn structure_slot(kind: Kind) -> Option<usize> {
    Some(match kind {
        Kind::If | Kind::Ternary | Kind::SwitchLabel => 1,
        Kind::While | Kind::Do | Kind::For | Kind::ForEach => 2,
        Kind::Call => 3,
        Kind::New | Kind::NewArray => 4,
        Kind::Local | Kind::Assignment => 5,
        Kind::Return => 6,
        Kind::Catch | Kind::Finally | Kind::Throw => 7,
        Kind::Parameter | Kind::SpreadParameter => 8,
        Kind::Binary | Kind::Unary => 9,
        Kind::Integer | Kind::Float | Kind::String | Kind::Character => 10,
        _ => return None,
    })
}

fn counted(mut items: Vec<u64>) -> Vec<(u64, u32)> {
    items.sort_unstable();
    items.into_iter().dedup_with_count().map(|(count, item)| (item, count as u32)).collect()
}
