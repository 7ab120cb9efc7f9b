//! `callers` and `callees`, as a tree, as Graphviz or as JSON.

use itertools::Itertools;

use super::Shared;
use super::args::GraphArgs;
use super::output::{self, harmless, say};
use crate::error::Result;
use crate::query::{CallGraph, Direction, Edge, Reach};

pub fn show(shared: &Shared, args: &GraphArgs, direction: Direction) -> Result<()> {
    let snapshot = shared.snapshot()?;
    let roots = if args.all { snapshot.methods(&args.method)? } else { vec![snapshot.method(&args.method)?] };
    let graph = snapshot
        .call_graph(roots, Reach { direction, depth: args.depth.get(), through_overrides: !args.no_overrides })?;
    if shared.json {
        output::json(&graph);
    } else if args.dot {
        output::verbatim(&graphviz(&graph));
    } else {
        say!("{}", Tree::new(&graph, direction).render());
    }
    Ok(())
}

fn graphviz(graph: &CallGraph) -> String {
    let quoted = |text: String| format!("\"{}\"", harmless(&text).replace('\\', "\\\\").replace('"', "\\\""));
    let nodes = graph.methods.iter().enumerate().map(|(at, method)| {
        format!(
            "  n{at} [label={}{}];\n",
            quoted(method.to_string()),
            if at < graph.roots { ", style=bold" } else { "" }
        )
    });
    let edges = graph.edges.iter().map(|edge| {
        format!("  n{} -> n{}{};\n", edge.caller, edge.callee, if edge.via.is_some() { " [style=dashed]" } else { "" })
    });
    format!("digraph calls {{\n  rankdir=LR;\n  node [shape=box];\n{}}}", nodes.chain(edges.unique()).join(""))
}

struct Tree<'g> {
    graph: &'g CallGraph,
    direction: Direction,
    /// The edges under each method, each with the method at its far end.
    branches: Vec<Vec<(&'g Edge, usize)>>,
    /// The edge under which each method is expanded: the first to reach it, which is at its least depth.
    first_edge: Vec<Option<&'g Edge>>,
}

impl<'g> Tree<'g> {
    fn new(graph: &'g CallGraph, direction: Direction) -> Self {
        let mut tree = Self {
            graph,
            direction,
            branches: vec![Vec::new(); graph.methods.len()],
            first_edge: vec![None; graph.methods.len()],
        };
        for edge in &graph.edges {
            let (near, far) =
                if direction == Direction::Callers { (edge.callee, edge.caller) } else { (edge.caller, edge.callee) };
            tree.branches[near].push((edge, far));
            if far >= graph.roots {
                tree.first_edge[far].get_or_insert(edge);
            }
        }
        tree
    }

    fn render(&self) -> String {
        let mut lines = Vec::new();
        for (root, method) in self.graph.methods[..self.graph.roots].iter().enumerate() {
            lines.push(format!("{method:#}  {}", method.location().unwrap_or_default()).trim_end().into());
            if self.branches[root].is_empty() {
                lines.push(format!(
                    "└─ no {} in the index",
                    if self.direction == Direction::Callers { "resolved callers" } else { "calls" }
                ));
            }
            self.branch(root, "", &mut lines);
        }
        lines.join("\n")
    }

    fn branch(&self, near: usize, indent: &str, lines: &mut Vec<String>) {
        for (position, &(edge, far)) in self.branches[near].iter().enumerate() {
            let (method, is_last) = (&self.graph.methods[far], position + 1 == self.branches[near].len());
            let expands = self.first_edge[far].is_some_and(|first| std::ptr::eq(first, edge));
            let place = match self.direction {
                Direction::Callers => {
                    method.path.as_ref().map(|path| format!("{path}:{}", edge.lines.iter().join(",")))
                }
                Direction::Callees => method.location(),
            };
            let remarks = [
                edge.via.as_ref().map(|via| format!("(via {via})")),
                edge.unresolved.as_ref().map(|reason| format!("({reason})")),
                (!expands && !self.branches[far].is_empty()).then(|| "(expanded elsewhere)".into()),
            ];
            let text = [method.to_string()].into_iter().chain(place).chain(remarks.into_iter().flatten()).join("  ");
            lines.push(format!("{indent}{} {text}", if is_last { "└─" } else { "├─" }));
            if expands {
                self.branch(far, &format!("{indent}{}", if is_last { "   " } else { "│  " }), lines);
            }
        }
    }
}
