//! What an embedding reads from a method: its terms, the shapes of its tree, and counts of its structure.

use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::facts::Text;
use crate::java::syntax::{Kind, Node};

/// The hash of a stemmed word, a called name or a type name.
pub type Term = u64;

/// A readable spelling of each term.
pub type Lexicon = FxHashMap<Term, Text>;

pub const STRUCTURE_COUNTS: usize = 11;

/// A word of the method's own name counts this many times.
const NAME_WEIGHT: usize = 3;
/// Only the start of a string literal is read: long ones hold data, not words.
const LITERAL_BYTES: usize = 200;
const MAX_CACHED_NAMES: usize = 200_000;

#[derive(Debug, Default, Clone)]
pub struct Features {
    /// Sorted, each with its count.
    pub terms: Vec<(Term, u32)>,
    pub name_terms: Vec<Term>,
    /// Pairs of a node's kind and a child's, sorted, each with its count.
    pub shapes: Vec<(u64, u32)>,
    pub structure: [u32; STRUCTURE_COUNTS],
}

/// Reads features, remembering how each identifier splits and stems.
pub struct FeatureReader {
    stemmer: Stemmer,
    words: FxHashMap<Text, Box<[Term]>>,
    /// Filled only for training, which names neurons.
    pub lexicon: Option<Lexicon>,
}

impl Default for FeatureReader {
    fn default() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), words: FxHashMap::default(), lexicon: None }
    }
}

impl FeatureReader {
    pub fn with_lexicon() -> Self {
        Self { lexicon: Some(Lexicon::default()), ..Self::default() }
    }

    pub fn read(&mut self, method: Node) -> Features {
        let (mut features, mut terms, mut shapes) = (Features::default(), Vec::new(), Vec::new());
        let name = method.child(Kind::Declarator).unwrap_or(method).child(Kind::Identifier);
        self.words_of(name.map_or("", Node::text), &mut features.name_terms);
        (1..NAME_WEIGHT).for_each(|_| terms.extend(&features.name_terms));

        for node in method.descendants() {
            features.structure[0] += 1;
            if let Some(slot) = structure_slot(node.kind()) {
                features.structure[slot] += 1;
            }
            match node.kind() {
                Kind::Token => continue,
                Kind::Identifier => self.words_of(node.text(), &mut terms),
                Kind::String => {
                    self.words_of(&node.text()[..node.text().floor_char_boundary(LITERAL_BYTES)], &mut terms)
                }
                Kind::TypeIdentifier => {
                    self.words_of(node.text(), &mut terms);
                    terms.push(self.term(1, node.text(), &[node.text()]));
                }
                Kind::Call => {
                    let callee = node.children_of(Kind::Identifier).last().map_or("", Node::text);
                    terms.push(self.term(2, callee, &[callee, "()"]));
                }
                _ => {}
            }
            // Operators and modifiers are tokens that say something; other tokens follow from the node's kind.
            let keeps_tokens =
                matches!(node.kind(), Kind::Binary | Kind::Unary | Kind::Assignment | Kind::Update | Kind::Modifier);
            let children = node
                .all_children()
                .filter(|child| child.kind() != Kind::Comment && (keeps_tokens || child.kind() != Kind::Token));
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
            self.term(0, &stem, &[&word])
        };
        let terms: Box<[Term]> = subtokens(text).filter(|word| word.len() > 1).map(stem).collect();
        out.extend(&terms);
        if self.words.len() >= MAX_CACHED_NAMES {
            self.words.clear();
        }
        self.words.insert(text.into(), terms);
    }

    fn term(&mut self, namespace: u64, text: &str, spelling: &[&str]) -> Term {
        let term = xxh3_64_with_seed(text.as_bytes(), namespace);
        if let Some(lexicon) = &mut self.lexicon {
            spell(lexicon, term, spelling.iter().copied().collect());
        }
        term
    }

    /// Merges lexicons. The result does not depend on their order.
    pub fn merge(mut lexicon: Lexicon, other: Lexicon) -> Lexicon {
        other.into_iter().for_each(|(term, spelling)| spell(&mut lexicon, term, spelling));
        lexicon
    }
}

/// Keeps the shortest word of each stem.
fn spell(lexicon: &mut Lexicon, term: Term, spelling: Text) {
    let known = lexicon.entry(term).or_insert_with(|| spelling.clone());
    if (spelling.len(), &spelling) < (known.len(), known) {
        *known = spelling;
    }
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

/// The words of `parseHTTPHeader2`: `parse`, `HTTP` and `Header`.
fn subtokens(text: &str) -> impl Iterator<Item = &str> {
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

#[cfg(test)]
mod tests {
    #[test]
    fn identifiers_split_at_humps_digits_and_underscores() {
        let split = |text| super::subtokens(text).collect::<Vec<_>>().join(" ");
        assert_eq!(split("parseHTTPHeader2"), "parse HTTP Header");
        assert_eq!(split("MAX_größeÄnderung$x"), "MAX größe Änderung x");
    }
}
