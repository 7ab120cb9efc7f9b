//! A method as a bag of paths between the leaves of its tree, with its own name hidden.

use rustc_hash::FxHashMap;

use crate::embed::Term;
use crate::embed::words::{self, hash, label, mix};
use crate::facts::Text;
use crate::java::syntax::{Kind, Node};
use crate::java::{Method, MethodKind};
use crate::pipeline::Code2VecSettings;

const HIDDEN_NAME: &str = "METHOD_NAME";
/// A node passes on the paths of at most this many leaves, so that a huge array literal costs little.
const MAX_RISING: usize = 48;
/// A long string literal holds data, not words.
const MAX_LEAF_WORDS: usize = 8;

#[derive(Debug, Default)]
pub struct Paths {
    /// The words of each distinct leaf.
    pub leaves: Vec<Box<[Term]>>,
    pub contexts: Vec<Context>,
    /// The hidden name, as lower-case words joined by spaces. Only a method with a body has one to predict.
    pub name: Option<Text>,
}

#[derive(Debug, Clone, Copy)]
pub struct Context {
    /// Indices into `leaves`.
    pub ends: [u16; 2],
    pub path: u32,
}

/// The way from a leaf up to a child of the node at hand.
#[derive(Clone, Copy)]
struct Rising<'t> {
    leaf: Leaf<'t>,
    way: Term,
    edges: usize,
}

/// Its text, and whether that is made of words.
type Leaf<'t> = (&'t str, bool);

pub fn read(method: &Method, settings: &Code2VecSettings) -> Paths {
    let nodes: Vec<Node> = words::nodes(method.syntax).filter(|node| node.kind() != Kind::Token).collect();
    let mut rng = fastrand::Rng::with_seed(method.body_hash as u64);
    let mut seen = 0;
    let mut sample = Vec::new();
    // Backwards, each node finds its children's leaves on top of the stack, the first child's uppermost.
    let mut stack: Vec<Vec<Rising>> = Vec::new();
    for (at, &node) in nodes.iter().enumerate().rev() {
        let children = if node.kind() == Kind::String { 0 } else { node.children().count() };
        let mut below = stack.split_off(stack.len().saturating_sub(children));
        below.reverse();
        let own = label(node);
        for (first, lefts) in below.iter().enumerate() {
            let rights = below[first + 1..].iter().take(settings.path_width.0).flatten();
            for (left, right) in itertools::iproduct!(lefts, rights) {
                if left.edges + right.edges <= settings.path_length.0 {
                    // Reservoir sampling.
                    seen += 1;
                    let context = (left.leaf, mix(mix(left.way, own), right.way), right.leaf);
                    if sample.len() < settings.paths.0 {
                        sample.push(context);
                    } else {
                        if let Some(slot) = sample.get_mut(rng.usize(..seen)) {
                            *slot = context;
                        }
                    }
                }
            }
        }
        stack.push(match children {
            0 => vec![Rising { leaf: leaf(node, nodes.get(at + 1), &method.name), way: own, edges: 1 }],
            _ => (below.into_iter().flatten().filter(|it| it.edges + 1 < settings.path_length.0).take(MAX_RISING))
                .map(|it| Rising { way: mix(it.way, own), edges: it.edges + 1, ..it })
                .collect(),
        });
    }

    let mut paths = Paths::default();
    let mut numbers = FxHashMap::default();
    for (left, path, right) in sample {
        let ends = [left, right].map(|leaf| {
            *numbers.entry(leaf).or_insert_with(|| {
                paths.leaves.push(leaf_words(leaf, settings));
                paths.leaves.len() as u16 - 1
            })
        });
        paths.contexts.push(Context { ends, path: path as u32 });
    }
    let has_name = method.kind == MethodKind::Method && method.syntax.child(Kind::Block).is_some();
    paths.name = has_name.then(|| name_words(&method.name)).filter(|name| !name.is_empty());
    paths
}

fn name_words(name: &str) -> Text {
    Text::from_str_to_lowercase(&itertools::join(words::subtokens(name), " "))
}

/// The name is hidden where it is declared, and wherever it is called.
fn leaf<'t>(node: Node<'t>, next: Option<&Node>, own_name: &str) -> Leaf<'t> {
    let precedes_list = next.is_some_and(|next| matches!(next.kind(), Kind::Parameters | Kind::Arguments));
    match words::token(node) {
        Some(text) if text == own_name && precedes_list => (HIDDEN_NAME, false),
        Some(text) => (text, words::is_wordy(node)),
        // Such as `int`, `public` or an empty block.
        None => (node.children_of(Kind::Token).next().map_or("", Node::symbol_name), false),
    }
}

fn leaf_words((text, is_wordy): Leaf, settings: &Code2VecSettings) -> Box<[Term]> {
    let mut terms = Vec::new();
    if is_wordy {
        words::spell(text, settings.words, &mut |word| terms.push(hash(&Text::from_str_to_lowercase(word))));
    } else {
        terms.push(hash(text));
    }
    terms.truncate(MAX_LEAF_WORDS);
    terms.into()
}
