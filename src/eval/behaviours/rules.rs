//! Ten behaviours, as rules over a method's syntax. They only mark the right answers: nothing that is measured sees them.

use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::{Regex, escape};

use crate::java::syntax::{Kind, Node};

pub type Rule = fn(Node) -> bool;

pub const RULES: [(&str, Rule); 10] = [
    ("swallows an exception", swallows),
    ("wraps and rethrows", wraps),
    ("initialises lazily", initialises_lazily),
    ("checks twice around a lock", checks_twice),
    ("gets or creates in a map", gets_or_creates),
    ("searches a collection", searches),
    ("tries again in a loop", retries),
    ("restores state afterwards", restores),
    ("joins with a separator", joins),
    ("packs bytes into numbers", packs_bytes),
];

const OPEN_LOOPS: &[Kind] = &[Kind::While, Kind::For, Kind::Do];
const LOOPS: &[Kind] = &[Kind::While, Kind::For, Kind::Do, Kind::ForEach];

/// A regular expression that is compiled once.
macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("it is valid"));
        &*REGEX
    }};
}

fn swallows(method: Node) -> bool {
    catch_bodies(method).any(|body| body.children().next().is_none())
}

fn wraps(method: Node) -> bool {
    catch_bodies(method)
        .any(|body| regex!(r"^\{ throw new [\w.]+\(.*\b(e|ex|t|\w*[eE]x\w*)\); \}$").is_match(&text(body)))
}

fn initialises_lazily(method: Node) -> bool {
    null_tests(method).any(|(name, branch)| {
        let whole = text(method);
        has_match(&format!(r"\b{name} = "), &text(branch))
            && has_match(&format!(r"return (this\.)?{name}; \}}$"), &whole)
            && !has_match(&format!(r"[\w>\]] {name}\b ?[=,;)]"), &whole.replace("return ", "return."))
    })
}

fn checks_twice(method: Node) -> bool {
    let mut locks = null_tests(method).flat_map(|(_, branch)| inside(branch, &[Kind::Synchronized]));
    locks.any(|lock| null_tests(lock).next().is_some())
}

fn gets_or_creates(method: Node) -> bool {
    null_tests(method).any(|(name, branch)| {
        calls(branch, regex!("^(put|putIfAbsent)$"))
            && has_match(&format!(r"\b{name} = [\w.()]+\.get\("), &text(method))
    })
}

fn searches(method: Node) -> bool {
    branches_in_loops(method).any(|branch| has(branch, &[Kind::Return]))
        && regex!(r"\} return (null|-1|false); \}$").is_match(&text(method))
}

fn retries(method: Node) -> bool {
    inside(method, OPEN_LOOPS).flat_map(|repeated| inside(repeated, &[Kind::Try])).any(|attempt| {
        let leaves = attempt.child(Kind::Block).is_some_and(|body| has(body, &[Kind::Return, Kind::Break]));
        leaves && has(attempt, &[Kind::Catch])
    })
}

fn restores(method: Node) -> bool {
    inside(method, &[Kind::Finally]).any(|last| calls(last, regex!("^set[A-Z]")) && calls(method, regex!("^get[A-Z]")))
}

fn joins(method: Node) -> bool {
    let mut bodies = branches_in_loops(method).filter_map(|branch| branch.children().nth(1));
    bodies.any(|body| regex!(r#"append\(("[^"]{1,2}"|'.')\)"#).is_match(&text(body)))
}

fn packs_bytes(method: Node) -> bool {
    method.text().contains("<<") && regex!(r"& 0x[fF]{2}L?\)? ?<<").is_match(&text(method))
}

fn inside<'t>(node: Node<'t>, kinds: &'static [Kind]) -> impl Iterator<Item = Node<'t>> {
    node.descendants().skip(1).filter(|inner| kinds.contains(&inner.kind()))
}

fn has(node: Node, kinds: &'static [Kind]) -> bool {
    inside(node, kinds).next().is_some()
}

/// With single spaces.
fn text(node: Node) -> String {
    node.text().split_whitespace().join(" ")
}

fn has_match(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|regex| regex.is_match(text))
}

fn calls(node: Node, name: &Regex) -> bool {
    let mut callees = inside(node, &[Kind::Call]).filter_map(|call| call.children_of(Kind::Identifier).last());
    callees.any(|callee| name.is_match(callee.text()))
}

fn catch_bodies(method: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    inside(method, &[Kind::Catch]).filter_map(|clause| clause.child(Kind::Block))
}

fn branches_in_loops(method: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    inside(method, LOOPS).flat_map(|repeated| inside(repeated, &[Kind::If]))
}

/// The name, as a pattern, and the first branch of each `if (name == null)`.
fn null_tests(node: Node<'_>) -> impl Iterator<Item = (String, Node<'_>)> {
    inside(node, &[Kind::If]).filter_map(|branch| {
        let (condition, then) = branch.children().next_tuple()?;
        let condition = text(condition);
        let found = regex!(r"^\((?:this\.)?(\w+) == null\)$").captures(&condition)?;
        Some((escape(&found[1]), then))
    })
}
