//! Works out what each test can bring about, for many tests at once.

use std::collections::VecDeque;

use itertools::Itertools;

use super::node::{NONE, Node, Rule, Rules};
use super::test_sets::{SetId, TestSets};

pub struct Graph {
    rules: Rules,
    /// For each node, the rules that it is a premise of.
    forward: Lists<Link>,
    /// For each node, the cause and the condition of each rule that leads to it.
    backward: Lists<[u32; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Link {
    /// The rule's other premise.
    other: u32,
    effect: u32,
    is_cause: bool,
}

/// A list for each node, all in one vector.
struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// `entries` gives those of one rule to its second argument.
    fn new(rules: &Rules, entries: impl Fn(Rule, &mut dyn FnMut(u32, T))) -> Self {
        let mut starts = vec![0; rules.nodes.len() + 2];
        for &rule in &rules.list {
            entries(rule, &mut |node, _| starts[node as usize + 2] += 1);
        }
        for node in 2..starts.len() {
            starts[node] += starts[node - 1];
        }
        let mut items = vec![T::default(); starts[rules.nodes.len() + 1] as usize];
        for &rule in &rules.list {
            entries(rule, &mut |node, item| {
                let next = &mut starts[node as usize + 1];
                items[*next as usize] = item;
                *next += 1;
            });
        }
        Self { starts, items }
    }

    fn of(&self, node: u32) -> &[T] {
        &self.items[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }
}

/// How far each node is from some targets, if every condition held.
pub struct Distances(pub(super) Vec<u32>);

/// For each node, the tests of one batch that bring it about.
pub struct Reached<'g> {
    pub(super) graph: &'g Graph,
    /// By node.
    tests: Vec<SetId>,
    sets: TestSets,
}

impl Graph {
    pub fn new(mut rules: Rules) -> Self {
        let forward = || {
            Lists::new(&rules, |Rule { cause, condition, effect }, add| {
                add(cause, Link { other: condition, effect, is_cause: true });
                if condition != NONE {
                    add(condition, Link { other: cause, effect, is_cause: false });
                }
            })
        };
        let backward = || Lists::new(&rules, |rule, add| add(rule.effect, [rule.cause, rule.condition]));
        let (forward, backward) = rayon::join(forward, backward);
        rules.list = Vec::new();
        Self { rules, forward, backward }
    }

    pub(super) fn node(&self, number: u32) -> Node {
        self.rules.nodes[number as usize]
    }

    pub(super) fn numbered(&self, nodes: &[Node]) -> impl Iterator<Item = u32> {
        nodes.iter().filter_map(|&node| self.rules.number_of(node))
    }

    pub fn distances(&self, targets: &[Node]) -> Distances {
        let mut steps = vec![NONE; self.rules.nodes.len()];
        let mut pending: VecDeque<u32> = self.numbered(targets).collect();
        for &target in &pending {
            steps[target as usize] = self.node(target).doubt();
        }
        while let Some(node) = pending.pop_front() {
            for &[cause, _] in self.backward.of(node) {
                let distance = steps[node as usize] + self.step(cause);
                if distance < steps[cause as usize] {
                    steps[cause as usize] = distance;
                    pending.push_back(cause);
                }
            }
        }
        Distances(steps)
    }

    pub(super) fn step(&self, cause: u32) -> u32 {
        self.node(cause).steps()
    }

    /// The effect and the condition of each rule that the node is the cause of.
    pub(super) fn effects(&self, node: u32) -> impl Iterator<Item = (u32, u32)> {
        self.forward.of(node).iter().filter(|link| link.is_cause).map(|link| (link.effect, link.other))
    }

    /// The least distance from any of the nodes, if every condition held.
    pub fn nearest(&self, starts: &[Node], targets: &Distances) -> Option<u32> {
        self.numbered(starts).map(|node| targets.0[node as usize]).filter(|&steps| steps != NONE).min()
    }

    /// The methods that call or use the targets, directly or not, nearest first.
    pub fn callers(&self, targets: &[Node]) -> Vec<Node> {
        let mut found: Vec<u32> = self.numbered(targets).collect();
        let starts = found.len();
        let mut seen = vec![false; self.rules.nodes.len()];
        for &node in &found {
            seen[node as usize] = true;
        }
        let mut next = 0;
        while let Some(&node) = found.get(next) {
            for &[cause, _] in self.backward.of(node) {
                if !std::mem::replace(&mut seen[cause as usize], true) && self.node(cause).is_member() {
                    found.push(cause);
                }
            }
            next += 1;
        }
        found[starts..].iter().map(|&node| self.node(node)).filter(|node| node.is_method()).collect()
    }

    /// `starts` has what each test begins with.
    pub fn reach(&self, starts: &[Vec<Node>]) -> Reached<'_> {
        let mut sets = TestSets::new(starts.len());
        let mut tests = vec![SetId::EMPTY; self.rules.nodes.len()];
        let mut is_pending = vec![false; self.rules.nodes.len()];
        // Nodes are visited in sweeps, in the order that they were first reached, so that many tests travel together.
        let mut order = Vec::new();
        let numbered =
            starts.iter().enumerate().flat_map(|(test, own)| self.numbered(own).map(move |node| (node, test)));
        for (node, own) in numbered.into_group_map().into_iter().sorted_unstable() {
            tests[node as usize] = sets.with_tests(&own);
            is_pending[node as usize] = true;
            order.push(node);
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            let mut position = 0;
            while let Some(&node) = order.get(position) {
                position += 1;
                if !std::mem::take(&mut is_pending[node as usize]) {
                    continue;
                }
                let own = tests[node as usize];
                for &Link { other, effect, .. } in self.forward.of(node) {
                    let before = tests[effect as usize];
                    if before == own {
                        continue;
                    }
                    let more = if other == NONE { own } else { sets.intersection(own, tests[other as usize]) };
                    let after = sets.union(before, more);
                    if after != before {
                        if before == SetId::EMPTY {
                            order.push(effect);
                        }
                        tests[effect as usize] = after;
                        is_pending[effect as usize] = true;
                        has_changed = true;
                    }
                }
            }
        }
        Reached { graph: self, tests, sets }
    }
}

impl Reached<'_> {
    /// `test` is a position in the batch.
    pub fn includes(&self, test: usize, node: Node) -> bool {
        self.graph.rules.number_of(node).is_some_and(|node| self.has(test, node))
    }

    pub(super) fn has(&self, test: usize, node: u32) -> bool {
        node == NONE || self.sets.includes(self.tests[node as usize], test)
    }
}
