//! `callers` and `callees`, as a list, as a tree or as Graphviz.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::graph::{print_mentions, print_omissions, remarks};
use crate::api::context::Context;
use crate::api::parameters::{MAX_LIMIT, MethodName, paged};
use crate::api::printout::Printout;
use crate::api::question::{Question, Reply};
use crate::error::{ErrorKind, Result};
use crate::query::graph::calls::{call_graph, called_methods};
use crate::query::graph::other_languages::{self, Mention};
use crate::query::{CallGraph, Direction, Edge, Manner, Method, Page, Reach, Symbol, Tests, Window};

const MAX_DEPTH: usize = 4;
/// A few levels may reach most of a project, which takes seconds.
const COUNTED_CALLS: usize = 1000;

fn default_depth() -> usize {
    1
}

/// The two questions differ only in their direction.
macro_rules! calls {
    ($(#[$meta:meta])* $question:ident as $name:literal) => {
        paged! {
            $(#[$meta])*
            pub struct $question {
                /// A method_id, Type.method, 'Type#method(int, String)', File.java:LINE or a line of a stack trace.
                method: MethodName,
                /// How many calls away to look.
                #[arg(long, default_value_t = 1, value_name = "N", value_parser = parse_depth)]
                #[serde(default = "default_depth")]
                #[schemars(range(min = 1, max = MAX_DEPTH))]
                depth: usize,
                /// Take every method that the name matches, such as all its overloads.
                #[arg(long)]
                #[serde(default)]
                all: bool,
                /// Follow only the method that a call names, and not those that override it.
                #[arg(long)]
                #[serde(default)]
                no_overrides: bool,
                /// Whether to list test code last, leave it out, or list only it.
                #[arg(long, value_enum, default_value_t)]
                #[serde(default)]
                tests: Tests,
                /// Print a Graphviz graph instead of a tree.
                #[arg(long, conflicts_with = "json")]
                #[serde(skip)]
                dot: bool,
            }
            command prints 200 unless "json", "dot"
        }

        impl Question for $question {
            type Answer = Calls;
            const NAME: &str = $name;

            fn answer(&self, context: &Context) -> Result<Calls> {
                let depth = context.limited("depth", self.depth, MAX_DEPTH)?;
                let reach = Reach { direction: Direction::$question, depth, through_overrides: !self.no_overrides };
                let window = context.window(self.offset, self.limit)?;
                Calls::find(context, roots(context, &self.method, self.all)?, reach, self.tests, window)
            }

            fn print(&self, calls: &Calls, out: &mut Printout) {
                if self.dot {
                    print_graphviz(&calls.graph, out);
                } else if self.offset > 0 {
                    self.print_briefly(calls, out);
                } else {
                    Tree::new(&calls.graph, Direction::$question).print(out);
                    calls.print_rest(out);
                }
            }

            fn print_briefly(&self, calls: &Calls, out: &mut Printout) {
                calls.print_depths(out);
                for call in &calls.page.results {
                    out.line(call.describe(Direction::$question, out));
                }
                if calls.page.results.is_empty() {
                    out.note("Nothing was found.");
                }
                calls.print_rest(out);
            }

            fn print_json(&self, reply: &Reply<Calls>, out: &mut Printout) {
                let Calls { graph, mentions, total, .. } = &reply.answer;
                out.json(&WholeGraph { graph, total: *total, mentions });
            }
        }
    };
}

calls! {
    /// List the calls of a method, resolved by type, with those of the methods that it overrides or that override it, and those that no longer fit.
    Callers as "callers"
}

calls! {
    /// List the calls that a method makes, resolved by type, with the methods that override their targets.
    Callees as "callees"
}

fn parse_depth(typed: &str) -> Result<usize, &'static str> {
    typed.parse().ok().filter(|&depth| depth > 0).ok_or("give a whole number from 1")
}

fn roots(context: &Context, name: &MethodName, takes_all: bool) -> Result<Vec<Method>> {
    let roots = match context.method(&name.0) {
        Err(error) if error.kind == ErrorKind::NotFound => match called_methods(context.snapshot(), &name.0)? {
            found if takes_all || found.len() == 1 => found,
            _ => return Err(error),
        },
        only => vec![only?],
    };
    context.limited("the number of methods of that name", roots.len(), MAX_LIMIT)?;
    Ok(roots)
}

#[derive(Serialize, JsonSchema)]
pub struct Calls {
    #[serde(flatten)]
    page: Page<Call>,
    /// On all pages. A server stops counting a deeper search soon after 1,000 calls, or after the page.
    total: Option<usize>,
    /// How many were counted at each depth. They are listed in that order.
    depth_totals: Vec<usize>,
    /// How many more the filter for tests took out.
    filtered_out: usize,
    /// For callers, the Kotlin, Groovy and Scala files that have the method's name.
    mentions: Vec<Mention>,
    /// With the page's edges alone.
    #[serde(skip)]
    graph: CallGraph,
}

/// As the command's `--json` gives it.
#[derive(Serialize)]
struct WholeGraph<'c> {
    #[serde(flatten)]
    graph: &'c CallGraph,
    total: Option<usize>,
    mentions: &'c [Mention],
}

impl Calls {
    fn find(context: &Context, roots: Vec<Method>, reach: Reach, tests: Tests, window: Window) -> Result<Self> {
        let snapshot = context.snapshot();
        let mentions = match reach.direction {
            Direction::Callers => other_languages::mentions(snapshot, &Symbol::Method(roots[0].clone()), tests)?,
            Direction::Callees => Vec::new(),
        };
        let enough =
            if context.is_server() && reach.depth > 1 { window.reach().max(COUNTED_CALLS) } else { usize::MAX };
        let mut graph = call_graph(snapshot, roots, reach, tests, enough)?;
        let total = Some(graph.edges.len()).filter(|total| *total < enough);
        let depth_totals = graph.edges.chunk_by(|a, b| a.depth == b.depth).map(<[_]>::len).collect();
        let Page { results, next_offset } = window.of(std::mem::take(&mut graph.edges));
        let page = Page { results: results.iter().map(|edge| Call::new(&graph, edge)).collect(), next_offset };
        // Methods are numbered as the edges reach them.
        let reached = results.iter().map(|edge| edge.caller.max(edge.callee) + 1).max().unwrap_or(0);
        graph.methods.truncate(reached.max(graph.roots));
        graph.edges = results;
        Ok(Self { page, total, depth_totals, filtered_out: graph.filtered_out, mentions, graph })
    }

    /// With the offset at which each starts, since the first depth may fill the page.
    fn print_depths(&self, out: &mut Printout) {
        if self.depth_totals.len() < 2 && self.total.is_some() {
            return;
        }
        let mut parts = Vec::new();
        let mut offset = 0;
        for (depth, total) in (1..).zip(&self.depth_totals) {
            parts.push(format!("{total} at depth {depth} (from offset {offset})"));
            offset += total;
        }
        out.note(format!(
            "Calls: {}{}",
            parts.join(", "),
            if self.total.is_none() { ", and more that are not counted" } else { "" }
        ));
    }

    fn print_rest(&self, out: &mut Printout) {
        print_mentions(&self.mentions, out);
        print_omissions(self.page.results.len(), self.total, self.page.next_offset, self.filtered_out, out);
    }
}

/// The calls from one method to another.
#[derive(Serialize, JsonSchema)]
struct Call {
    caller: Method,
    callee: Method,
    /// From 1.
    depth: usize,
    /// In the caller's file.
    lines: Vec<i32>,
    #[serde(flatten)]
    manner: Manner,
}

impl Call {
    fn new(graph: &CallGraph, edge: &Edge) -> Self {
        Self {
            caller: graph.methods[edge.caller].clone(),
            callee: graph.methods[edge.callee].clone(),
            depth: edge.depth,
            lines: edge.lines.clone(),
            manner: edge.manner.clone(),
        }
    }

    fn describe(&self, direction: Direction, out: &Printout) -> String {
        let lines = self.lines.iter().join(", ");
        let call = match direction {
            Direction::Callers => format!("{} calls {} at line {lines}", out.place(&self.caller), self.callee),
            Direction::Callees => format!("{}:{lines} calls {}", self.caller.name, out.place(&self.callee)),
        };
        [call].into_iter().chain(remarks(&self.manner)).join(" ")
    }
}

fn print_graphviz(graph: &CallGraph, out: &mut Printout) {
    out.line("digraph calls {\n  rankdir=LR;\n  node [shape=box];");
    for (position, method) in graph.methods.iter().enumerate() {
        let label = method.to_string().replace('\\', "\\\\").replace('"', "\\\"");
        let style = if position < graph.roots { ", style=bold" } else { "" };
        out.line(format!("  n{position} [label=\"{label}\"{style}];"));
    }
    for (caller, callee, is_override) in
        graph.edges.iter().map(|edge| (edge.caller, edge.callee, edge.manner.via.is_some())).unique()
    {
        let style = if is_override { " [style=dashed]" } else { "" };
        out.line(format!("  n{caller} -> n{callee}{style};"));
    }
    out.line("}");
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
        let mut branches = vec![Vec::new(); graph.methods.len()];
        let mut first_edge = vec![None; graph.methods.len()];
        for edge in &graph.edges {
            let (near, far) = match direction {
                Direction::Callers => (edge.callee, edge.caller),
                Direction::Callees => (edge.caller, edge.callee),
            };
            branches[near].push((edge, far));
            if far >= graph.roots {
                first_edge[far].get_or_insert(edge);
            }
        }
        Self { graph, direction, branches, first_edge }
    }

    fn print(&self, out: &mut Printout) {
        for (root, method) in self.graph.methods[..self.graph.roots].iter().enumerate() {
            out.line(format!("{method:#}  {}", method.location().unwrap_or_default()).trim_end());
            if self.branches[root].is_empty() {
                let absent = if self.direction == Direction::Callers { "resolved callers" } else { "calls" };
                out.line(format!("└─ no {absent} in the index"));
            }
            self.print_branches(root, "", out);
        }
    }

    fn print_branches(&self, near: usize, indent: &str, out: &mut Printout) {
        for (position, &(edge, far)) in self.branches[near].iter().enumerate() {
            let is_last = position + 1 == self.branches[near].len();
            let (connector, deeper) = if is_last { ("└─", "   ") } else { ("├─", "│  ") };
            let is_expanded = self.first_edge[far].is_some_and(|first| std::ptr::eq(first, edge));
            let mut parts = self.describe(edge, &self.graph.methods[far]);
            if !is_expanded && !self.branches[far].is_empty() {
                parts.push("(expanded elsewhere)".into());
            }
            out.line(format!("{indent}{connector} {}", parts.join("  ")));
            if is_expanded {
                self.print_branches(far, &format!("{indent}{deeper}"), out);
            }
        }
    }

    fn describe(&self, edge: &Edge, method: &Method) -> Vec<String> {
        let mut parts = vec![method.to_string()];
        parts.extend(match self.direction {
            Direction::Callers => method.path.as_ref().map(|path| format!("{path}:{}", edge.lines.iter().join(","))),
            Direction::Callees => method.location(),
        });
        parts.extend(remarks(&edge.manner));
        parts
    }
}
