//! Says in words why each test was selected.

use rustc_hash::{FxHashMap, FxHashSet};

use super::node::Node;
use super::program::Program;
use super::seeds::Seeds;
use super::selection::{Cause, Selection};
use crate::facts::last_segment;

/// In the order of the tests.
pub fn of_all(selection: &Selection, program: &Program, seeds: &Seeds) -> Vec<Vec<String>> {
    let mut wanted = FxHashSet::default();
    for test in &selection.tests {
        if let Cause::Chain(chain) = &test.cause {
            wanted.extend(chain.iter().map(|node| node.subject()));
        }
    }
    let labels = program.labels(&wanted);
    let changes: FxHashMap<Node, &String> =
        seeds.by_roots.values().flatten().filter_map(|seed| Some((seed.node, seed.label.as_ref()?))).collect();

    let mut whys = Vec::new();
    for test in &selection.tests {
        whys.push(match &test.cause {
            Cause::Reason(position) => vec![selection.reasons[*position].clone()],
            Cause::Chain(chain) => {
                describe(chain, changes.get(&chain[0]).copied(), &labels, last_segment(&test.unit.name))
            }
        });
    }
    whys
}

fn describe(chain: &[Node], change: Option<&String>, labels: &FxHashMap<Node, &str>, test: &str) -> Vec<String> {
    let mut steps: Vec<String> = change.cloned().into_iter().collect();
    for &node in chain {
        let Some(label) = labels.get(&node.subject()).copied().or(node.description()) else { continue };
        // A type adds nothing after one of its own members.
        let is_implied = steps.last().is_some_and(|last| last.split('#').next() == Some(label));
        let step = match node.is_reflective() {
            true => &format!("{label}, by reflection"),
            false if is_implied => continue,
            false => label,
        };
        if steps.last().is_none_or(|last| last != step) {
            steps.push(step.into());
        }
    }
    if steps.last().is_none_or(|last| !last.starts_with(test)) {
        steps.push(test.into());
    }
    steps
}
