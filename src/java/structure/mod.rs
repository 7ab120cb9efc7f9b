//! What a method does, apart from what its variables are called: a simplified syntax tree, and features of that tree.
//!
//! Nothing here knows of any behaviour. Tag files and behaviour networks store features as hashes, so the feature that
//! a piece of code yields must never change.

mod features;
mod highlight;
mod reader;
mod skeleton;
mod snippet;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use features::{Feature, FeatureFinder, Occurrence};
pub use highlight::Highlight;
use serde::{Deserialize, Serialize};
pub use snippet::snippet_features;

use super::syntax::Node;
use reader::Reader;

/// A larger piece of code does too many things to stand for one.
const MAX_FRAGMENT_ITEMS: usize = 120;

/// A method's body, then its statements and expressions in pre-order. Blocks, brackets and types have no item.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Structure {
    items: Vec<Item>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Item {
    construct: Construct,
    slot: Slot,
    /// How many items back its parent is. The body has none.
    parent_distance: u32,
    /// A hash of its variety, such as the operator, `while`, or the first word of a callee. Zero if it has none.
    variety: u16,
    /// A hash of its callee, its type or its value. Zero if it has none.
    name: u32,
    /// The same for all uses of one variable, from 1.
    variable: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Construct {
    Body,
    If,
    Loop,
    Try,
    Catch,
    Finally,
    Synchronized,
    Switch,
    Case,
    Lambda,
    /// What an empty block holds.
    Nothing,
    /// `return`, `break` or `continue`.
    Exit,
    Throw,
    Assert,
    Assignment,
    Update,
    Call,
    New,
    NewArray,
    Reference,
    Variable,
    /// A constant, or a type as a qualifier.
    Name,
    /// A field of another object.
    Member,
    Element,
    NullTest,
    Comparison,
    Logic,
    Arithmetic,
    Bits,
    Not,
    Cast,
    InstanceOf,
    Choice,
    Number,
    Text,
    Keyword,
    Other,
}

/// What an item is to its parent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Slot {
    Body,
    Else,
    Handler,
    Condition,
    /// What is set up before a loop or a `try`.
    Start,
    Step,
    Target,
    Value,
    Receiver,
    Argument,
    Operand,
}

/// A structure with what is needed to show it.
pub struct Spelled<'t> {
    pub structure: Structure,
    spellings: Vec<Spelling<'t>>,
    method: Node<'t>,
}

/// How an item is written.
#[derive(Clone, Copy, Default)]
struct Spelling<'t> {
    start: usize,
    variety: &'t str,
    name: &'t str,
}

impl Construct {
    /// Whether it changes what it means to do something inside it.
    fn is_control(self) -> bool {
        use Construct::*;
        matches!(self, If | Loop | Try | Catch | Finally | Synchronized | Switch | Case | Lambda)
    }
}

impl Structure {
    /// `method` is the declaration of a method, a constructor or an initialiser.
    pub fn read(method: Node) -> Self {
        Spelled::read(method).structure
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether the method has no body.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The ranges of the items of the body and of each control construct, outermost first. Large ones are left out.
    pub fn fragments(&self) -> Vec<Range<usize>> {
        let ends = self.ends();
        let mut fragments = Vec::new();
        for (start, item) in self.items.iter().enumerate() {
            if (start == 0 || item.construct.is_control()) && ends[start] - start <= MAX_FRAGMENT_ITEMS {
                fragments.push(start..ends[start]);
            }
        }
        fragments
    }

    fn parent(&self, item: usize) -> usize {
        item - self.items[item].parent_distance as usize
    }

    /// For each item, the position after its last descendant.
    fn ends(&self) -> Vec<usize> {
        let mut ends: Vec<usize> = (1..=self.len()).collect();
        for item in (1..self.len()).rev() {
            let parent = self.parent(item);
            ends[parent] = ends[parent].max(ends[item]);
        }
        ends
    }
}

impl<'t> Spelled<'t> {
    pub fn read(method: Node<'t>) -> Self {
        Reader::read(method)
    }

    /// The line on which each item starts, counted from 0 at the method's first.
    pub fn lines(&self) -> Vec<u32> {
        let start = self.method.range().start;
        let breaks: Vec<usize> = self.method.text().match_indices('\n').map(|(at, _)| start + at).collect();
        self.spellings.iter().map(|item| breaks.partition_point(|&at| at < item.start) as u32).collect()
    }
}

/// The positions of an item's children, given [`Structure::ends`].
fn children(ends: &[usize], parent: usize) -> impl Iterator<Item = usize> {
    let inside = move |child: usize| (child < ends[parent]).then_some(child);
    std::iter::successors(inside(parent + 1), move |&child| inside(ends[child]))
}
