//! Works out what each test can bring about, for many tests at once, with a bit for each.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use super::node::{NONE, Node, Rule, Rules};

const WORDS: usize = 8;
pub const TESTS_AT_ONCE: usize = 64 * WORDS;
type Bits = [u64; WORDS];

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
pub struct Distances(Vec<u32>);

/// For each node, the tests of one batch that bring it about.
pub struct Reached<'g> {
    graph: &'g Graph,
    /// A position in `bits`. The first is empty, and stands for every node that no test has reached.
    slots: Vec<u32>,
    bits: Vec<Bits>,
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

    fn node(&self, number: u32) -> Node {
        self.rules.nodes[number as usize]
    }

    fn numbered(&self, nodes: &[Node]) -> impl Iterator<Item = u32> {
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

    fn step(&self, cause: u32) -> u32 {
        self.node(cause).steps()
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
        let mut reached = Reached { graph: self, slots: vec![0; self.rules.nodes.len()], bits: vec![Bits::default()] };
        reached.bits.reserve(self.rules.nodes.len());
        // Nodes are visited in sweeps, in the order that they were first reached, so that many tests' bits travel together.
        let mut nodes = vec![NONE];
        let mut is_pending = vec![false];
        let add = |reached: &mut Reached, nodes: &mut Vec<u32>, is_pending: &mut Vec<bool>, node: u32, more: Bits| {
            let slot = &mut reached.slots[node as usize];
            let before = reached.bits[*slot as usize];
            let after: Bits = std::array::from_fn(|word| before[word] | more[word]);
            // `==` on arrays would call `memcmp`, in the hottest loop of all.
            if (0..WORDS).fold(0, |news, word| news | after[word] ^ before[word]) == 0 {
                return;
            }
            if *slot == 0 {
                *slot = nodes.len() as u32;
                nodes.push(node);
                is_pending.push(true);
                reached.bits.push(after);
            }
            reached.bits[*slot as usize] = after;
            is_pending[*slot as usize] = true;
        };
        for (test, starts) in starts.iter().enumerate() {
            let mut own = Bits::default();
            own[test / 64] = 1 << (test % 64);
            for node in self.numbered(starts) {
                add(&mut reached, &mut nodes, &mut is_pending, node, own);
            }
        }
        while is_pending.contains(&true) {
            let mut slot = 0;
            while slot < nodes.len() {
                if std::mem::take(&mut is_pending[slot]) {
                    let own = reached.bits[slot];
                    for &Link { other, effect, .. } in self.forward.of(nodes[slot]) {
                        let mut more = own;
                        if other != NONE {
                            let also = reached.slots[other as usize];
                            if also == 0 {
                                continue;
                            }
                            more = std::array::from_fn(|word| own[word] & reached.bits[also as usize][word]);
                        }
                        add(&mut reached, &mut nodes, &mut is_pending, effect, more);
                    }
                }
                slot += 1;
            }
        }
        reached
    }
}

impl Reached<'_> {
    /// `test` is a position in the batch.
    pub fn includes(&self, test: usize, node: Node) -> bool {
        self.graph.rules.number_of(node).is_some_and(|node| self.has(test, node))
    }

    fn has(&self, test: usize, node: u32) -> bool {
        node == NONE || self.bits[self.slots[node as usize] as usize][test / 64] & (1 << (test % 64)) != 0
    }

    /// The shortest chain from a target back to the test, with its length. The distances guide the search, which keeps
    /// to the rules whose conditions this test meets. The targets are sorted.
    pub fn chain(
        &self,
        test: usize,
        starts: &[Node],
        targets: &[Node],
        distances: &Distances,
    ) -> Option<(Vec<Node>, u32)> {
        let graph = self.graph;
        let mut causes = FxHashMap::default();
        let mut pending = BinaryHeap::new();
        let offer = |pending: &mut BinaryHeap<_>, node: u32, cause: u32, steps: u32| {
            let left = distances.0[node as usize];
            if left != NONE {
                pending.push(Reverse((steps + left, left, node, cause)));
            }
        };
        for node in graph.numbered(starts) {
            offer(&mut pending, node, NONE, 0);
        }
        while let Some(Reverse((length, left, node, cause))) = pending.pop() {
            if causes.contains_key(&node) {
                continue;
            }
            causes.insert(node, cause);
            if targets.binary_search(&graph.node(node)).is_ok() {
                let chain = std::iter::successors(Some(node), |node| Some(causes[node]).filter(|&cause| cause != NONE));
                return Some((chain.map(|node| graph.node(node)).collect(), length));
            }
            for link in graph.forward.of(node) {
                if link.is_cause && self.has(test, link.other) && !causes.contains_key(&link.effect) {
                    offer(&mut pending, link.effect, node, length - left + graph.step(node));
                }
            }
        }
        None
    }
}
