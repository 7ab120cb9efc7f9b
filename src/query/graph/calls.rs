//! Callers and callees, to any depth.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::call_sites::{self, Breadth, CallSite};
use super::{Tests, overrides};
use crate::error::{ErrorKind, Result};
use crate::facts::Text;
use crate::store::Where;
use crate::tables::CallRow;
use crate::tables::read::{Method, Snapshot, methods, users};

const METHODS_AT_ONCE: usize = 64;
const COLUMNS: &[&str] = &[
    "method_id",
    "line",
    "kind",
    "callee",
    "target_type",
    "target_parameters",
    "target_id",
    "unresolved",
    "assumed",
    "is_direct",
    "target_file",
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    Callers,
    Callees,
}

#[derive(Debug, Clone, Copy)]
pub struct Reach {
    pub direction: Direction,
    pub depth: usize,
    /// Whether a call also reaches the methods that override its target.
    pub through_overrides: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct CallGraph {
    /// The methods asked about come first.
    pub methods: Vec<Method>,
    pub roots: usize,
    pub edges: Vec<Edge>,
    /// How many edges the filter for tests took out.
    pub filtered_out: usize,
}

#[derive(Debug, Serialize)]
pub struct Edge {
    /// A position in `methods`.
    pub caller: usize,
    pub callee: usize,
    /// How many calls away from the methods asked about it leads, from 1.
    pub depth: usize,
    /// The lines of the calls, in the caller's file.
    pub lines: Vec<i32>,
    #[serde(flatten)]
    pub manner: Manner,
}

/// What is special about some calls.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Manner {
    /// The method that the calls name, when that is one that the callee overrides, or one that overrides the callee.
    pub via: Option<String>,
    /// Why the calls have no target. The callee then only has their name.
    pub unresolved: Option<Text>,
    /// A type that is missing might have a better target.
    pub assumed: bool,
    /// The calls are not written, as a `super()` or a resource's `close` need not be.
    pub implicit: bool,
}

impl Manner {
    pub(super) fn of(call: &CallRow, via: Option<String>) -> Self {
        Self { via, unresolved: call.unresolved.clone(), assumed: call.assumed, implicit: call.is_implicit() }
    }
}

/// The calls between one method and another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Link {
    other: Method,
    manner: Manner,
}

/// Breadth first, so each method appears at its least depth. It may stop once it has `enough_edges`.
pub fn call_graph(
    snapshot: &Snapshot,
    roots: Vec<Method>,
    reach: Reach,
    tests: Tests,
    enough_edges: usize,
) -> Result<CallGraph> {
    let mut positions: HashMap<Method, usize> = roots.iter().cloned().zip(0..).collect();
    let mut graph = CallGraph { roots: roots.len(), methods: roots, ..CallGraph::default() };
    let mut level = 0..0;
    let mut depth = 0;
    while graph.edges.len() < enough_edges {
        if level.is_empty() {
            level = level.end..graph.methods.len();
            depth += 1;
        }
        if level.is_empty() || depth > reach.depth {
            break;
        }
        let frontier = level.start..level.end.min(level.start + METHODS_AT_ONCE);
        let expand = |method: &Method| links_of(snapshot, method, reach, depth == 1);
        let found: Vec<_> = graph.methods[frontier.clone()].par_iter().map(expand).collect::<Result<_>>()?;
        level.start = frontier.end;
        for (from, links) in frontier.zip(found) {
            for (is_test, link, lines) in links {
                // Tests may be reached only through other code.
                if !tests.admits(is_test) && (is_test || depth == reach.depth) {
                    graph.filtered_out += 1;
                    continue;
                }
                let to = *positions.entry(link.other).or_insert_with_key(|method| {
                    graph.methods.push(method.clone());
                    graph.methods.len() - 1
                });
                let (caller, callee) = if reach.direction == Direction::Callers { (to, from) } else { (from, to) };
                graph.edges.push(Edge { caller, callee, depth, lines, manner: link.manner });
            }
        }
    }
    Ok(graph)
}

/// Each with whether it leads to a test, and its lines. Tests come last.
fn links_of(snapshot: &Snapshot, method: &Method, reach: Reach, is_root: bool) -> Result<Vec<(bool, Link, Vec<i32>)>> {
    let calls = match reach.direction {
        Direction::Callers => {
            let breadth = Breadth {
                above: reach.through_overrides,
                below: reach.through_overrides && is_root,
                unresolved: is_root,
            };
            let link =
                |CallSite { caller, row, via }| (Link { other: caller, manner: Manner::of(&row, via) }, row.line);
            call_sites::of_method(snapshot, method, breadth)?.into_iter().map(link).collect()
        }
        Direction::Callees => callees_of(snapshot, method, reach.through_overrides)?,
    };
    let mut lines = calls.iter().cloned().into_group_map();
    let mut links = Vec::new();
    for (link, lines) in calls.into_iter().filter_map(|(link, _)| lines.remove_entry(&link)) {
        let is_test = link.other.file().map_or(Ok(false), |file| users::is_test(snapshot, &file))?;
        links.push((is_test, link, lines.into_iter().dedup().collect()));
    }
    links.sort_by_key(|(is_test, ..)| *is_test);
    Ok(links)
}

/// As [`methods::find_all`], but a name that is called and never resolved stands for itself.
pub fn called_methods(snapshot: &Snapshot, name: &str) -> Result<Vec<Method>> {
    match methods::find_all(snapshot, name) {
        Err(error) if error.kind == ErrorKind::NotFound && !methods::unresolved_calls(snapshot, name)?.is_empty() => {
            Ok(vec![call_sites::undeclared(name.trim())])
        }
        other => other,
    }
}

/// A few methods that are called often, to show a newcomer.
pub fn some_called_methods(snapshot: &Snapshot) -> Result<Vec<Method>> {
    let calls = snapshot.rows::<CallRow>(snapshot.manifest.shards().map(|(_, shard)| shard).next(), COLUMNS)?;
    let called = calls
        .iter()
        .filter(|call| call.kind == "call" && call.target_id.is_some())
        .filter_map(Method::called_by)
        .counts();
    Ok(called
        .into_iter()
        .k_smallest_by_key(10, |(method, calls)| (std::cmp::Reverse(*calls), method.to_string()))
        .map(|(it, _)| it)
        .collect())
}

fn callees_of(snapshot: &Snapshot, method: &Method, through_overrides: bool) -> Result<Vec<(Link, i32)>> {
    let Some((file, id)) = method.file().zip(method.method_id) else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    let mut overriders = HashMap::new();
    for call in
        snapshot.rows_where::<CallRow>(snapshot.manifest.shard_of(&file), COLUMNS, Where::IdIs("method_id", id))?
    {
        let unknown = || Method { kind: call.kind.clone(), ..call_sites::undeclared(&call.callee) };
        let described = Method::called_by(&call).unwrap_or_else(unknown);
        let target = overrides::indexed(snapshot, described, call.target_id, call.target_file)?;
        found.push((Link { other: target.clone(), manner: Manner::of(&call, None) }, call.line));
        if !through_overrides || call.is_direct || target.kind != "method" || target.method_id.is_none() {
            continue;
        }
        if !overriders.contains_key(&target) {
            overriders.insert(target.clone(), overrides::below(snapshot, &target)?);
        }
        for other in overriders[&target].iter().cloned() {
            found.push((Link { other, manner: Manner::of(&call, Some(target.to_string())) }, call.line));
        }
    }
    Ok(found)
}
