//! Finds each test's shortest chain to a change.
//!
//! The distances guide the search, which keeps to the rules whose conditions that test meets. Some nodes have thousands of
//! effects, so those are sorted once for all tests, and each is tried only after the one before it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::node::{NONE, Node};
use super::reach::{Distances, Reached};

pub struct Chains<'r> {
    reached: &'r Reached<'r>,
    distances: &'r Distances,
    /// For the nodes that some search has passed: the distance, the effect and the condition of each rule, nearest first.
    ways: FxHashMap<u32, Vec<[u32; 3]>>,
}

/// A node that a chain could go on to. The one that promises the shortest chain comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    length: u32,
    /// The part of that length which lies beyond the node.
    left: u32,
    node: u32,
    cause: u32,
    /// Among the ways of the cause.
    position: usize,
}

impl<'r> Chains<'r> {
    pub fn new(reached: &'r Reached, distances: &'r Distances) -> Self {
        Self { reached, distances, ways: FxHashMap::default() }
    }

    /// From a target back to the test, with its length. The targets are sorted.
    pub fn shortest(&mut self, test: usize, starts: &[Node], targets: &[Node]) -> Option<(Vec<Node>, u32)> {
        let graph = self.reached.graph;
        let mut causes = FxHashMap::default();
        let mut pending = BinaryHeap::new();
        for node in graph.numbered(starts) {
            let left = self.distances.0[node as usize];
            if left != NONE {
                pending.push(Reverse(Step { length: left, left, node, cause: NONE, position: 0 }));
            }
        }
        while let Some(Reverse(Step { length, left, node, cause, position })) = pending.pop() {
            let behind = length - left;
            if cause != NONE {
                pending.extend(self.next_step(test, cause, position + 1, behind, &causes));
            }
            if causes.contains_key(&node) {
                continue;
            }
            causes.insert(node, cause);
            if targets.binary_search(&graph.node(node)).is_ok() {
                let chain = std::iter::successors(Some(node), |node| Some(causes[node]).filter(|&cause| cause != NONE));
                return Some((chain.map(|node| graph.node(node)).collect(), length));
            }
            pending.extend(self.next_step(test, node, 0, behind + graph.step(node), &causes));
        }
        None
    }

    /// The first way of a cause, from a position on, that is open to the test and leads somewhere new.
    fn next_step(
        &mut self,
        test: usize,
        cause: u32,
        from: usize,
        behind: u32,
        passed: &FxHashMap<u32, u32>,
    ) -> Option<Reverse<Step>> {
        let ways = self.ways.entry(cause).or_insert_with(|| {
            let effects = self.reached.graph.effects(cause);
            let ways = effects.map(|(effect, condition)| [self.distances.0[effect as usize], effect, condition]);
            ways.filter(|&[left, ..]| left != NONE).sorted_unstable().collect()
        });
        let is_open =
            |&[_, node, condition]: &[u32; 3]| self.reached.has(test, condition) && !passed.contains_key(&node);
        let position = from + ways[from..].iter().position(is_open)?;
        let [left, node, _] = ways[position];
        Some(Reverse(Step { length: behind + left, left, node, cause, position }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::node::Rules;
    use super::super::reach::Graph;
    use super::*;

    type PlainRule = (Node, Option<Node>, Node);

    /// The fewest steps to each node that one test reaches.
    fn plain_steps(rules: &[PlainRule], start: Node) -> FxHashMap<Node, u32> {
        let mut steps = FxHashMap::from_iter([(start, 0)]);
        for _ in 0..rules.len() {
            for &(cause, condition, effect) in rules {
                if let Some(&before) = steps.get(&cause)
                    && condition.is_none_or(|condition| steps.contains_key(&condition))
                {
                    let known = steps.entry(effect).or_insert(u32::MAX);
                    *known = (before + cause.steps()).min(*known);
                }
            }
        }
        steps
    }

    #[test]
    fn many_tests_at_once_reach_what_each_would_alone_and_by_as_short_a_chain() {
        let mut random = fastrand::Rng::with_seed(1);
        let nodes = (0..30).flat_map(|id| [Node::method(id), Node::virtual_call(id)]).collect_vec();
        let mut chain_count = 0;
        for _ in 0..15 {
            let mut node = || *random.choice(&nodes).unwrap();
            let plain = (0..150).map(|rule| (node(), (rule % 3 == 0).then(&mut node), node())).collect_vec();
            let mut rules = Rules::default();
            for &(cause, condition, effect) in &plain {
                match condition {
                    Some(condition) => rules.add_if(cause, condition, effect),
                    None => rules.add(cause, effect),
                }
            }
            let graph = Graph::new(rules);
            let starts = plain[..70].iter().map(|&(cause, ..)| vec![cause]).collect_vec();
            let targets = [node()];
            let reached = graph.reach(&starts);
            let distances = graph.distances(&targets);
            let mut chains = Chains::new(&reached, &distances);
            for (test, own) in starts.iter().enumerate() {
                let expected = plain_steps(&plain, own[0]);
                assert!(nodes.iter().all(|&node| reached.includes(test, node) == expected.contains_key(&node)));
                let length = chains.shortest(test, own, &targets).map(|(_, length)| length);
                assert_eq!(length, expected.get(&targets[0]).copied());
                chain_count += usize::from(length.is_some());
            }
        }
        assert!(chain_count > 100);
    }
}
